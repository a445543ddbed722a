//! From a failing case to a finding: reducing it with its signature fixed, and writing it up.

use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;
use shadersmith::check::{self, Breakable, Checker, Error, Failure, Kind, Signature};
use shadersmith::ir::Semantics;
use shadersmith::{Case, generate, text};
use shadersmith_reducer::engine::Event;
use shadersmith_reducer::{self as reducer, Limits};

use crate::finding::{self, Dossier, Finding, Group};
use crate::input::CaseFile;
use crate::interrupt;
use crate::subject::{Outcome, Setup, is_preset};
use crate::worker::Worker;

/// How often a candidate is tried before a flaky failure is taken to be gone.
const FLAKY_TRIES: usize = 6;

/// How many other places the rule breaker tries on each candidate.
const BREAK_TRIES: u64 = 100;

/// A case that fails.
pub struct Failing {
    pub case: Case,
    /// For the validator, what the case was broken from. Only valid cases can be reduced.
    pub breakable: Option<Breakable>,
    pub failure: Failure,
    pub flaky: bool,
    /// Its position in its run.
    pub index: u64,
}

/// How far one reduction may go.
#[derive(Clone, Copy, Default)]
pub struct Budget {
    pub time: Option<Duration>,
    pub steps: Option<u64>,
}

impl Budget {
    /// The limits of a reduction that starts now, and that Ctrl-C stops.
    pub fn limits(self, jobs: usize) -> Limits<'static> {
        let deadline = self.time.and_then(|time| Instant::now().checked_add(time));
        Limits { jobs, steps: self.steps, deadline, stop: Some(&interrupt::REQUESTED) }
    }
}

/// Is told of each smaller case that still fails.
type OnBetter<'a> = &'a mut dyn FnMut(&Case);

/// Reduces cases for one target.
pub struct Shrinker {
    workers: Vec<Mutex<Worker>>,
    setup: Setup,
    budget: Budget,
}

impl Shrinker {
    pub fn start(setup: &Setup, jobs: usize, budget: Budget) -> Result<Self> {
        // A built-in check takes less time than handing it to another thread does.
        let jobs = if setup.is_outside() { jobs } else { 1 };
        let workers =
            (0..jobs).map(|_| Worker::start(setup).map(Mutex::new)).collect::<Result<_>>()?;
        Ok(Self { workers, setup: setup.clone(), budget })
    }

    pub fn worker(&mut self) -> &mut Worker {
        self.workers[0].get_mut().expect("no test panics")
    }

    /// Whether a stored finding shows a bug that is there now. One that cannot be tried here may.
    pub fn still_shows(&mut self, folder: &Path, finding: &Finding) -> bool {
        let Ok(CaseFile { case, .. }) = CaseFile::open(&folder.join(finding::REDUCED)) else {
            return false;
        };
        let is_comparable = finding.fault == self.setup.fault;
        let worker = self.worker();
        let is_uncertain = finding.flaky || case.target != worker.greeting.name;
        let fails = |outcome| same(outcome, &finding.signature).is_some();
        is_comparable && (is_uncertain || worker.check(&case).is_ok_and(fails))
    }

    pub fn write_up(&mut self, failing: Failing, on_better: OnBetter<'_>) -> Result<Dossier> {
        match self.for_blamed_driver(&failing)? {
            Some((mut shrinker, case)) => shrinker.write_up(Failing { case, ..failing }, on_better),
            None => self.write_up_here(failing, on_better),
        }
    }

    /// A driver's bug that turned up behind a tool is reduced and reported without the tool.
    fn for_blamed_driver(&self, failing: &Failing) -> Result<Option<(Self, Case)>> {
        let blamed = &failing.failure.signature.target;
        if !self.setup.is_outside()
            || failing.case.target.as_ref() == Some(blamed)
            || !is_preset(blamed)
        {
            return Ok(None);
        }
        let setup = Setup { target: blamed.clone(), ..self.setup.clone() };
        let mut shrinker = Self::start(&setup, self.workers.len(), self.budget)?;
        let case =
            Case { target: Some(blamed.clone()), passes: Vec::new(), ..failing.case.clone() };
        let repeats = shrinker.failure_of(&case, failing)?.is_some();
        Ok(repeats.then_some((shrinker, case)))
    }

    fn write_up_here(&mut self, failing: Failing, on_better: OnBetter<'_>) -> Result<Dossier> {
        let candidate = match &failing.breakable {
            Some(breakable) => self.reduce_broken(breakable, &failing.failure.signature),
            // Any valid case would seem to hide the break, so there is no telling what may go.
            None if failing.case.breaks.is_some() => failing.case.clone(),
            None => self.reduce(&failing, on_better)?,
        };
        // Only a case that fails again under the full check is reported.
        let (reduced, failure) = match self.failure_of(&candidate, &failing)? {
            Some(failure) => (candidate, failure),
            None => (failing.case.clone(), failing.failure.clone()),
        };
        let Failure { signature, mut detail } = failure;
        let exhibits = match signature.pass.as_deref() {
            Some("generate" | "emit") => Default::default(),
            _ => self.worker().exhibits(&reduced, signature.pass.clone())?,
        };
        let culprit = exhibits.culprit.filter(|_| signature.kind == Kind::Miscompile);
        if let Some(step) = &culprit {
            detail += &format!("\n{step} gets it wrong without the steps before it too.");
        }
        let guilty = match &reduced.passes[..] {
            _ if culprit.is_some() => culprit,
            [only] if self.setup.is_outside() => Some(only.clone()),
            _ => signature.pass.clone(),
        };
        let finding = Finding {
            format: finding::FORMAT,
            kind: signature.kind,
            pass: guilty,
            group: Group::of(&signature, &reduced),
            signature,
            first_case: failing.index,
            count: 1,
            instructions: reduced.module.instruction_count(),
            original_instructions: failing.case.module.instruction_count(),
            passes: reduced.passes.clone(),
            flaky: failing.flaky,
            detail,
            tool: env!("CARGO_PKG_VERSION").into(),
            versions: self.worker().greeting.versions.clone(),
            fault: self.setup.fault.clone(),
            commands: [self.replay_command()].into_iter().chain(exhibits.commands).collect(),
        };
        let cases = [(finding::ORIGINAL, &failing.case), (finding::REDUCED, &reduced)];
        let cases = cases.map(|(name, case)| (name.into(), text::print(case).into()));
        Ok(Dossier { finding, files: cases.into_iter().chain(exhibits.files).collect() })
    }

    fn replay_command(&self) -> Vec<String> {
        let Setup { target, fault, device, .. } = &self.setup;
        // A case names only presets, so that opening one never runs a stranger's commands.
        let is_file = self.setup.is_outside() && !is_preset(target);
        let file = std::path::absolute(target)
            .ok()
            .filter(|_| is_file)
            .map(|path| path.display().to_string());
        let options =
            [("--target", file), ("--plant", fault.clone()), ("--device", device.clone())];
        let options =
            options.into_iter().filter_map(|(flag, value)| Some([flag.into(), value?])).flatten();
        ["shadersmith", "replay", finding::REDUCED]
            .map(String::from)
            .into_iter()
            .chain(options)
            .collect()
    }

    /// How `case` fails under the full check, if that is as `failing` does.
    fn failure_of(&mut self, case: &Case, failing: &Failing) -> Result<Option<Failure>> {
        for _ in 0..tries(failing) {
            if let Some(failure) = same(self.worker().check(case)?, &failing.failure.signature) {
                return Ok(Some(failure));
            }
        }
        Ok(None)
    }

    fn reduce(&mut self, failing: &Failing, on_better: OnBetter<'_>) -> Result<Case> {
        let signature = &failing.failure.signature;
        if matches!(signature.pass.as_deref(), Some("generate" | "validate" | "interpret")) {
            // The reducer itself validates and interprets, so it cannot take such a case.
            return Ok(failing.case.clone());
        }
        let limits = self.budget.limits(self.workers.len());
        let expanded =
            Case { passes: self.worker().expand_passes(&failing.case)?, ..failing.case.clone() };
        let keeps_failure = expanded.passes != failing.case.passes
            && self.failure_of(&expanded, failing)?.is_some();
        let mut start = if keeps_failure { expanded } else { failing.case.clone() };

        // Each step of a hang's reduction waits out the limit, so most are taken under a shorter
        // one. A compiler that is only slow passes that too, and then the result is of no use.
        if signature.kind == Kind::Hang && self.setup.is_outside() {
            let setup = Setup { is_hurried: true, ..self.setup.clone() };
            let hurried = Self::start(&setup, self.workers.len(), self.budget)?;
            let smaller = hurried.search(&start, failing, &limits, &mut |_| {});
            if self.failure_of(&smaller, failing)?.is_some() {
                start = smaller;
            }
        }
        Ok(self.search(&start, failing, &limits, on_better))
    }

    fn search(
        &self,
        start: &Case,
        failing: &Failing,
        limits: &Limits<'_>,
        on_better: OnBetter<'_>,
    ) -> Case {
        let signature = &failing.failure.signature;
        let test = |candidate: &Case| {
            // There are as many workers as tests in flight, so one is free.
            let mut worker = self
                .workers
                .iter()
                .cycle()
                .find_map(|worker| worker.try_lock().ok())
                .expect("the cycle is endless");
            (0..tries(failing)).any(|_| {
                worker
                    .check_quickly(candidate)
                    .is_ok_and(|outcome| same(outcome, signature).is_some())
            })
        };
        let mut watch = |event: Event<'_, reducer::case::Candidate>| {
            if let Event::Improved(_, best) = event {
                on_better(&best.case);
            }
        };
        reducer::case::reduce_watched(start, self.setup.semantics(), limits, test, &mut watch)
            .best
            .case
    }

    /// Shrinks the valid case for as long as some break of it is missed, then breaks it.
    fn reduce_broken(&self, breakable: &Breakable, signature: &Signature) -> Case {
        check::catch_panics();
        let missed = |valid: &Case| {
            let checker = Checker::default().with_fault(self.setup.fault());
            let variants =
                (0..BREAK_TRIES).map(|seed| breakable.elsewhere(&generate::bytes(seed, 1)));
            let choices = [breakable.choices.clone()].into_iter().chain(variants);
            let cases = choices.map(|choices| Breakable { valid: valid.clone(), choices }.broken());
            let fails = |case: &Case| matches!(checker.check_broken(case), Err(Error::Failed(f)) if f.signature == *signature);
            let cases = cases
                .filter(fails)
                .filter_map(|case| text::parse(&text::print(&case)).ok())
                .filter(fails);
            cases.min_by_key(|case| case.module.instruction_count())
        };
        let valid = reducer::case::reduce(
            &breakable.valid,
            Semantics::Strict,
            &self.budget.limits(1),
            |case| missed(case).is_some(),
        );
        missed(&valid).unwrap_or_else(|| breakable.broken())
    }
}

fn tries(failing: &Failing) -> usize {
    if failing.flaky { FLAKY_TRIES } else { 1 }
}

fn same(outcome: Outcome, signature: &Signature) -> Option<Failure> {
    match outcome {
        Outcome::Failed { failure, .. } => {
            Some(failure).filter(|failure| failure.signature == *signature)
        }
        _ => None,
    }
}
