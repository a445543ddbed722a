//! Reducing a module's failure with no script, and writing it up.
//!
//! A reducer's moves freely make a module undefined, and then any result is "wrong". So each
//! candidate is first run as the reference, on the original's inputs. One that is no longer defined
//! is dropped, and any other is compared with its own right answer, not with the original's.

use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result};
use shadersmith::check::Kind;
use shadersmith::interpret::spirv::Reference;
use shadersmith::launch::{Launch, Work};
use shadersmith::spirv::Module;
use shadersmith_harness::export::{self, Suite};
use shadersmith_harness::{Session, Validator, Verdict};
use shadersmith_reducer::Limits;
use shadersmith_reducer::engine::{Ending, Event};
use shadersmith_reducer::spirv::{self, Candidate, Options};

use super::{FailingModule, ModuleReplayed, ModuleTriage};
use crate::console::interrupt::unless_stopped;
use crate::files::launch;
use crate::finding::{self, Bug, Finding, Group, Record};
use crate::triage::neighbours::Neighbours;
use crate::triage::{FLAKY_TRIES, check_beside, is_like, is_over, replay_command, with_a_free};
use crate::worker::{Evidence, ModuleCase};

/// A callback for each smaller module that still fails.
type OnBetter<'a> = &'a mut dyn FnMut(&ModuleCase);

/// The failure of `case`, if it is still that of `like`.
fn fails_like(
    session: &mut Session,
    like: &FailingModule,
    case: &ModuleCase,
) -> Option<FailingModule> {
    fails_among(session, like, case, &Neighbours::default())
}

/// Like [`fails_like`], and notes any other failure among the `neighbours`.
fn fails_among(
    session: &mut Session,
    like: &FailingModule,
    case: &ModuleCase,
    neighbours: &Neighbours,
) -> Option<FailingModule> {
    let tries = if like.is_flaky { FLAKY_TRIES } else { 1 };
    let failures = (0..tries).filter_map(|_| check_beside(session, case.sample(), &like.failure));
    let failure = failures
        .inspect(|failure| neighbours.note(failure, &like.failure))
        .find(|failure| is_like(failure, &like.failure))?;
    Some(FailingModule { case: case.clone(), failure, is_flaky: like.is_flaky })
}

/// Leaves one workgroup, one vertex, or the one quad of fragments that derivatives need.
fn shrink_work(launch: &mut Launch) {
    launch.work = match launch.work {
        Work::Dispatch(_) => Work::Dispatch([1; 3]),
        Work::Vertices(_) => Work::Vertices(1),
        Work::Fragments(size) => Work::Fragments(size.map(|side| side.min(2))),
    };
    for input in &mut launch.inputs {
        input.data.truncate(usize::from(input.lanes) * size_of::<u32>());
    }
}

impl ModuleCase {
    /// Another module on the same inputs, if it is defined on them.
    fn with_module(&self, module: &Module) -> Option<Self> {
        let reference = match &self.reference {
            Some(reference) => Some(reference.admits(module)?.into()),
            None => None,
        };
        Some(Self { module: module.clone(), passes: self.passes.clone(), reference })
    }

    /// The module's file, and that of its inputs if it has any, under names that start with `stem`.
    pub fn files(&self, stem: &str) -> Result<Vec<(String, Vec<u8>)>> {
        let name = format!("{stem}.spv");
        let mut files = vec![(name.clone(), self.module.to_bytes())];
        if let Some(inputs) = self.launch() {
            let name = launch::path_beside(Path::new(&name)).display().to_string();
            files.push((name, launch::render(inputs)?));
        }
        Ok(files)
    }
}

impl ModuleTriage {
    /// Whether a module from an earlier run shows the same failure, on the same inputs and passes.
    pub fn shows(&mut self, like: &FailingModule, module: &Module) -> bool {
        matches!(self.session.target().objection(&module.to_bytes()), Ok(None))
            && like
                .case
                .with_module(module)
                .is_some_and(|case| fails_like(&mut self.session, like, &case).is_some())
    }

    /// Reduces the passes, the module and its inputs. There is no finding unless it fails again.
    pub fn write_up(
        &mut self,
        original: &FailingModule,
        limits: &Limits<'_>,
        on_better: OnBetter<'_>,
    ) -> Result<Option<Finding>> {
        let mut best = original.clone();
        let mut is_traced =
            !is_over(limits) && unless_stopped(self.trace(&mut best, false))?.is_some();
        self.session.set_deadline(limits.deadline);
        // A failure that comes before anything is run needs no inputs, and no defined module.
        let unrun = ModuleCase { reference: None, ..best.case.clone() };
        self.try_instead(&mut best, unrun, limits);
        // With fewer invocations every test is quicker, and fewer moves make a race.
        self.try_launch(&mut best, limits, shrink_work);
        let neighbours = Neighbours::default();
        let mut is_complete;
        loop {
            self.drop_passes(&mut best, limits);
            is_complete = self.reduce_module(&mut best, limits, &neighbours, on_better)?;
            // A pass that only set up the bug may be unnecessary on the smaller module. If one can
            // be dropped, the module may shrink further, so go round again.
            let size = |best: &FailingModule| {
                (best.case.passes.len(), best.case.launch().map(|launch| launch.work))
            };
            let before = size(&best);
            self.drop_passes(&mut best, limits);
            self.try_launch(&mut best, limits, shrink_work);
            if !is_complete || size(&best) == before {
                break;
            }
        }
        self.drop_inputs(&mut best, limits);
        self.session.set_deadline(None);
        match unless_stopped(self.retry(&best))? {
            Some(Some(again)) => best = again,
            // The reduced module no longer fails, so fall back to the original. For example, a
            // compiler that is only slow looks hung under the reduction's shorter time limit.
            Some(None) => match self.retry(original)? {
                Some(again) => (best, is_complete, is_traced) = (again, false, false),
                None => return Ok(None),
            },
            None => is_complete = false,
        }
        let identified = is_traced.then(|| unless_stopped(self.identify(&mut best))).transpose()?;
        let mut bug = identified.flatten().unwrap_or_else(|| {
            let signature = best.failure.signature.clone();
            let group = Group::of_module(&signature, &best.case.module, &best.case.passes);
            Bug { signature, cause: None, group, is_reduced: false }
        });
        bug.is_reduced = is_complete;
        neighbours.add_to(&mut bug);
        self.describe(original, best, bug).map(Some)
    }

    /// Reduces the module that was emitted from a reduced case. It keeps its passes, and stays defined
    /// even if it fails before it is run. `None` if it does not fail as a module of its own.
    pub fn polish(
        &mut self,
        start: &FailingModule,
        limits: &Limits<'_>,
    ) -> Result<Option<FailingModule>> {
        let Some(mut best) = fails_like(&mut self.session, start, &start.case) else {
            return Ok(None);
        };
        self.session.set_deadline(limits.deadline);
        let reduced = self.reduce_module(&mut best, limits, &Neighbours::default(), &mut |_| {});
        self.drop_inputs(&mut best, limits);
        self.session.set_deadline(None);
        reduced.map(|_| fails_like(&mut self.session, &best, &best.case))
    }

    /// Runs a failing module again with the full time limit. `None` unless it fails in the same way.
    fn retry(&mut self, failing: &FailingModule) -> Result<Option<FailingModule>> {
        if failing.failure.signature.kind == Kind::Hang {
            let verdict = self.session.check(failing.case.sample())?;
            let is_hung =
                matches!(verdict, Verdict::Fail(f) if f.signature == failing.failure.signature);
            return Ok(is_hung.then(|| failing.clone()));
        }
        Ok(match self.attempt(&failing.case)? {
            ModuleReplayed::Failed(again) => {
                Some(*again).filter(|again| again.failure.signature == failing.failure.signature)
            }
            _ => None,
        })
    }

    fn try_instead(&mut self, best: &mut FailingModule, case: ModuleCase, limits: &Limits<'_>) {
        if !is_over(limits)
            && let Some(failing) = fails_like(&mut self.session, best, &case)
        {
            *best = failing;
        }
    }

    /// Drops each pass that the failure does not need. The last is the guilty one, so it stays while
    /// any other does.
    fn drop_passes(&mut self, best: &mut FailingModule, limits: &Limits<'_>) {
        let none = ModuleCase { passes: Vec::new(), ..best.case.clone() };
        if !best.case.passes.is_empty() {
            self.try_instead(best, none, limits);
        }
        for index in (0..best.case.passes.len().saturating_sub(1)).rev() {
            let mut fewer = best.case.clone();
            fewer.passes.remove(index);
            self.try_instead(best, fewer, limits);
        }
    }

    fn try_launch(
        &mut self,
        best: &mut FailingModule,
        limits: &Limits<'_>,
        edit: impl Fn(&mut Launch),
    ) {
        let Some(mut launch) = best.case.launch().cloned() else { return };
        edit(&mut launch);
        if best.case.launch() != Some(&launch)
            && let Ok(reference) = Reference::new(&best.case.module, &launch)
        {
            let case = ModuleCase { reference: Some(reference.into()), ..best.case.clone() };
            self.try_instead(best, case, limits);
        }
    }

    /// Tries without each resource, input, output and constant.
    fn drop_inputs(&mut self, best: &mut FailingModule, limits: &Limits<'_>) {
        let Some(whole) = best.case.launch().cloned() else { return };
        let mut try_edit = |edit: &dyn Fn(&mut Launch)| self.try_launch(best, limits, edit);
        try_edit(&|launch| launch.specialization.clear());
        try_edit(&|launch| launch.addresses.clear());
        try_edit(&|launch| launch.push_constants.clear());
        // An address names a resource by its index, which removing another would change.
        for index in (0..whole.resources.len()).rev() {
            try_edit(&|launch| {
                if launch.addresses.is_empty() {
                    launch.resources.remove(index);
                }
            });
        }
        for index in (0..whole.inputs.len()).rev() {
            try_edit(&|launch| _ = launch.inputs.remove(index));
        }
        for index in (0..whole.outputs.len()).rev() {
            try_edit(&|launch| _ = launch.outputs.remove(index));
        }
    }

    /// Gives whether the search ran to its end.
    fn reduce_module(
        &mut self,
        best: &mut FailingModule,
        limits: &Limits<'_>,
        neighbours: &Neighbours,
        on_better: OnBetter<'_>,
    ) -> Result<bool> {
        if is_over(limits) {
            return Ok(false);
        }
        let validator = self.session.target().validator().map_or_else(Validator::for_vulkan, Ok)?;
        // A copy of the target has the session's deadline too.
        let start = |_| Session::start(self.session.target().clone(), &self.setup.options());
        let sessions = (0..limits.jobs).map(start).map(|session| session.map(Mutex::new));
        let sessions = match sessions.collect::<Result<Vec<_>, _>>() {
            Err(_) if is_over(limits) => return Ok(false),
            started => started?,
        };
        let like = best.clone();
        // Each candidate that failed, until the search says which of them is the new best.
        let failed = Mutex::new(Vec::new());
        let test = |Candidate { module, .. }: &Candidate| {
            let Some(case) = like.case.with_module(module) else { return false };
            let is_valid = matches!(validator.objection(&module.to_bytes()), Ok(None));
            let check = |session: &mut Session| fails_among(session, &like, &case, neighbours);
            let Some(failing) = is_valid.then(|| with_a_free(&sessions, check)).flatten() else {
                return false;
            };
            failed.lock().expect("no test panics").push(failing);
            true
        };
        let mut watch = |event: Event<'_, Candidate>| {
            let Event::Improved(_, Candidate { module, .. }) = event else { return };
            let mut failed = failed.lock().expect("no test panics");
            let is_best =
                |failing: &FailingModule| failing.case.module.fingerprint() == module.fingerprint();
            if let Some(index) = failed.iter().position(is_best) {
                *best = failed.swap_remove(index);
                neighbours.forget();
                on_better(&best.case);
            }
        };
        // When results are compared, the reducer may not add `OpUndef`, which would only make the
        // outputs unknown.
        let options = Options { no_undef: like.case.reference.is_some(), ..Options::default() };
        let reduced = spirv::reduce(like.case.module.clone(), &options, limits, test, &mut watch);
        Ok(reduced.ending == Ending::Minimal && !is_over(limits))
    }

    fn describe(
        &mut self,
        original: &FailingModule,
        FailingModule { case, failure, is_flaky }: FailingModule,
        bug: Bug,
    ) -> Result<Finding> {
        let (session, sample) = (&mut self.session, case.sample());
        let evidence = unless_stopped(Evidence::gather(session, sample, &failure))?;
        let attachments = [original.case.files("original")?, case.files("reduced")?].concat();
        let mut replay = replay_command(&self.setup, finding::REDUCED_MODULE);
        if !case.passes.is_empty() {
            replay.push(format!("--passes={}", case.passes.join(",")));
        }
        let target = self.session.target();
        let commands = target.commands(sample.stage(), &case.passes, finding::REDUCED_MODULE);
        let versions = unless_stopped(self.session.versions().context("cannot get versions"))?;
        let record = Record {
            instructions: case.module.instruction_count(),
            original_instructions: original.case.module.instruction_count(),
            flaky: is_flaky,
            versions: versions.unwrap_or_default(),
            commands: [replay].into_iter().chain(commands).collect(),
            ..Record::of_bug(bug, failure.detail, case.passes.clone())
        };
        let mut finding = Finding { record, attachments };
        if let (Some(suite), Some(reference)) = (Suite::of_target(target), &case.reference) {
            finding.add_test(suite, export::module(&case.module, reference));
        }
        finding.add_evidence(evidence.unwrap_or_default());
        Ok(finding)
    }
}
