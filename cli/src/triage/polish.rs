//! Reducing a finding's program further, in the language that the compiler's maintainers read.
//!
//! The emitter wraps even a one-line case in an entry point that copies its outputs. The reducers of
//! SPIR-V and source remove that, but know nothing of what is valid or defined. So each candidate
//! needs a second opinion. For SPIR-V that is `spirv-val` and the interpreter. For source it is
//! another compiler, which must compute the case's right answer from it.

use std::sync::Mutex;

use anyhow::Result;
use shadersmith::check::{Failure, Kind, Oracle};
use shadersmith::interpret::spirv::Reference;
use shadersmith::spirv::Module;
use shadersmith_harness::export::{self, Suite};
use shadersmith_harness::message::wrong_result;
use shadersmith_harness::{Comparison, Language, Options, Sample, Session, Target, Verdict};
use shadersmith_reducer::engine::Event;
use shadersmith_reducer::source::{self, Candidate};

use super::{Failing, FailingModule, Triage, check_like};
use crate::files::launch;
use crate::finding::Finding;
use crate::worker::{Certainty, Evidence, ModuleCase};

impl Triage {
    /// Puts a smaller program in place of `emitted` in a finding, and gives the evidence on it. If
    /// there is none to be had, the finding stays as it is.
    pub(super) fn polish(
        &mut self,
        failing: &Failing,
        target: &Target,
        emitted: &[u8],
        finding: &mut Finding,
    ) -> Result<Option<Evidence>> {
        // Each test of a hang or of a flaky failure costs many times as much.
        if failing.failure.signature.kind == Kind::Hang || failing.certainty == Certainty::Flaky {
            return Ok(None);
        }
        let oracle = Oracle::new(&failing.case)?;
        match source::Language::of_extension(target.language.extension()) {
            // A second compiler that accepts a program is no proof that the first must.
            Some(_) if failing.failure.signature.kind == Kind::Rejected => Ok(None),
            Some(language) => {
                let start = Candidate::new(String::from_utf8_lossy(emitted).into(), language);
                self.polish_source(failing, target, &oracle, start, finding)
            }
            None if target.language == Language::Spirv && target.validator().is_some() => {
                self.polish_module(failing, &oracle, Module::parse(emitted)?, finding)
            }
            None => Ok(None),
        }
    }

    fn polish_module(
        &mut self,
        Failing { case, setup, failure, .. }: &Failing,
        oracle: &Oracle,
        module: Module,
        finding: &mut Finding,
    ) -> Result<Option<Evidence>> {
        let Ok(reference) = Reference::new(&module, oracle.launch()) else { return Ok(None) };
        let case =
            ModuleCase { module, passes: case.passes.clone(), reference: Some(reference.into()) };
        let start = FailingModule { case, failure: failure.clone(), is_flaky: false };
        let limits = self.budget.limits(self.jobs);
        let triage = self.for_modules(setup)?;
        let Some(FailingModule { case, failure, .. }) = triage.polish(&start, &limits)? else {
            return Ok(None);
        };
        let evidence = Evidence::gather(&mut triage.session, case.sample(), &failure)?;
        for (name, bytes) in case.files("reduced")? {
            finding.attach(name, bytes);
        }
        if let Some((suite, run)) =
            Suite::of_target(triage.session.target()).zip(case.reference.as_ref())
            && let test @ Ok(_) = export::module(&case.module, run)
        {
            finding.add_test(suite, test);
        }
        // A crash's detail names no instruction, and the case's has the backtrace.
        if failure.signature.kind != Kind::Crash {
            finding.record.detail = failure.detail;
        }
        Ok(Some(evidence))
    }

    fn polish_source(
        &mut self,
        Failing { case, setup, failure, .. }: &Failing,
        target: &Target,
        oracle: &Oracle,
        start: Candidate,
        finding: &mut Finding,
    ) -> Result<Option<Evidence>> {
        let (sample, language) = (Sample::of_case(case, oracle), target.language);
        let Some(referee) = referee(target, sample.with_passes(&[])) else { return Ok(None) };
        let name = referee.target().name.clone();
        let mut session = Session::start(target.clone(), &setup.options())?;
        let limits = self.budget.limits(1);
        session.set_deadline(limits.deadline);
        // A maintainer who sees a variable that may not be set blames that first, often rightly.
        let uninitialized = Mutex::new(start.uninitialized_variables());
        let sessions = Mutex::new((referee, session));
        let test = |candidate: &Candidate| {
            let (referee, session) = &mut *sessions.lock().expect("no test panics");
            let most = *uninitialized.lock().expect("no test panics");
            let sample = sample.written_as(language, candidate.text());
            let on_referee = |referee: &mut Session| referee.check(sample.with_passes(&[]));
            // Another wrong value may come of behaviour that the referee defines and the language does not.
            let is_same = |other: Failure| {
                failure.signature.kind != Kind::Miscompile
                    || wrong_result(&other) == wrong_result(failure)
            };
            candidate.uninitialized_variables().into_iter().zip(most).all(|(own, most)| own <= most)
                && matches!(referee.hurried(on_referee), Ok(Verdict::Pass))
                && check_like(session, sample, failure).is_some_and(is_same)
        };
        let mut watch = |event: Event<'_, Candidate>| {
            if let Event::Improved(_, best) = event {
                *uninitialized.lock().expect("no test panics") = best.uninitialized_variables();
            }
        };
        let best =
            source::reduce(start, &source::Options::default(), &limits, test, &mut watch).best;

        let (_, mut session) = sessions.into_inner().expect("no test panics");
        session.set_deadline(None);
        let sample = sample.written_as(language, best.text());
        let Some(failure) = check_like(&mut session, sample, failure) else { return Ok(None) };
        let evidence = Evidence::gather(&mut session, sample, &failure)?;
        finding.attach(format!("reduced.{}", language.extension()), best.text().into());
        if failure.signature.kind == Kind::Miscompile && !target.is_driver() {
            finding.attach("reduced.inputs.json".into(), launch::render(oracle.launch())?);
        }
        finding.record.detail =
            format!("The same source is right on `{name}`.\n{}", failure.detail);
        Ok(Some(evidence))
    }
}

/// Another preset for the target's language that runs here and gets a sample right. One that runs on the
/// interpreter comes before a driver, since it also sees undefined behaviour.
fn referee(target: &Target, sample: Sample<'_>) -> Option<Session> {
    let mut presets = Target::presets();
    presets.retain(|preset| preset.language == target.language && preset.name != target.name);
    presets.sort_by_key(Target::is_driver);
    presets.into_iter().find_map(|preset| {
        let mut session = Session::start(preset, &Options::default()).ok()?;
        let is_right = *session.comparison() == Comparison::Made
            && matches!(session.check(sample), Ok(Verdict::Pass));
        is_right.then_some(session)
    })
}
