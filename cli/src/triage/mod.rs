//! From a case to a finding: trying it again, reducing it with its signature fixed, and writing it up.

mod known;
mod module;
mod neighbours;
mod polish;
mod reduce;
mod replay;
mod suspect;
mod write_up;

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;
use shadersmith::Case;
use shadersmith::check::{self, Breakable, Failure, Kind, Signature};
use shadersmith::text::Document;
use shadersmith_harness::{Sample, Session, Target, Verdict, process, site};
use shadersmith_reducer::Limits;

use crate::finding::{self, REDUCED, Stored};
use crate::worker::{self, Certainty, Effort, Outcome, Setup, Subject, Worker};
pub use known::{Excuse, Known, Unused};
pub use module::{FailingModule, Inputs, ModuleReplayed, ModuleTriage};
pub use replay::Replayed;
pub use suspect::Suspect;
use suspect::Witness;
pub use write_up::{Polish, Reduction};

/// How often a case is tried before a failure that may be flaky is taken to be gone.
const FLAKY_TRIES: usize = 6;

/// A regression says nothing of whether it was reduced. One with more instructions than this is taken not to be.
const LARGEST_REDUCED: usize = 40;

/// A case that fails.
#[derive(Clone)]
pub struct Failing {
    pub case: Case,
    /// For a failure of the validator, the valid case and the choices that made it invalid. They are
    /// kept because only valid cases can be reduced.
    pub breakable: Option<Breakable>,
    /// The target and settings that the case fails on.
    pub setup: Setup,
    pub failure: Failure,
    pub certainty: Certainty,
    /// Its position in its run.
    pub index: u64,
}

impl Failing {
    /// How often it is tried before its failure is taken to be gone.
    fn tries(&self) -> usize {
        if self.certainty == Certainty::Flaky { FLAKY_TRIES } else { 1 }
    }
}

/// How far one reduction may go.
#[derive(Clone, Copy, Default)]
pub struct Budget {
    pub time: Option<Duration>,
    pub steps: Option<u64>,
}

impl Budget {
    /// The limits of a reduction that starts now, and that a signal stops.
    pub fn limits(self, jobs: usize) -> Limits<'static> {
        let deadline = self.time.and_then(|time| Instant::now().checked_add(time));
        Limits { jobs, steps: self.steps, deadline, stop: Some(&process::STOP) }
    }
}

/// The workers that cases are tried on. Each is started when a case first needs it.
pub struct Triage {
    /// How many of a reduction's candidates an outside compiler is given at once.
    jobs: usize,
    budget: Budget,
    workers: HashMap<Setup, Vec<Mutex<Worker>>>,
    modules: HashMap<Setup, ModuleTriage>,
}

impl Triage {
    pub fn new(jobs: usize, budget: Budget) -> Self {
        check::catch_panics();
        Self { jobs, budget, workers: HashMap::new(), modules: HashMap::new() }
    }

    /// Whether there is any time for experiments on a failure.
    pub fn has_time(&self) -> bool {
        !is_over(&self.budget.limits(1))
    }

    /// Has a worker make an experiment, which may take as long as a reduction may.
    fn experiment<T>(
        &mut self,
        setup: &Setup,
        work: impl FnOnce(&mut Worker) -> Result<T>,
    ) -> Result<T> {
        let deadline = self.budget.limits(1).deadline;
        let worker = self.worker(setup)?;
        worker.deadline = deadline;
        let result = work(worker);
        worker.deadline = None;
        result
    }

    /// Adds a worker that is already running.
    pub fn add_worker(&mut self, worker: Worker) {
        self.workers.entry(worker.setup.clone()).or_default().push(Mutex::new(worker));
    }

    pub fn worker(&mut self, setup: &Setup) -> Result<&mut Worker> {
        Ok(self.pool(setup, 1)?[0].get_mut().expect("no test panics"))
    }

    fn pool(&mut self, setup: &Setup, size: usize) -> Result<&mut [Mutex<Worker>]> {
        let pool = self.workers.entry(setup.clone()).or_default();
        while pool.len() < size {
            pool.push(Mutex::new(Worker::start(setup)?));
        }
        Ok(pool)
    }

    /// Whether a stored finding shows a bug that is there now.
    pub fn still_fails(&mut self, setup: &Setup, Stored { folder, record }: &Stored) -> bool {
        let Ok(witness) = Witness::open(&finding::reduced_in(folder)) else { return false };
        if record.fault != setup.fault {
            return false;
        }
        match self.fails_again(setup, &witness, &record.signature) {
            Ok(fails) => fails.is_some(),
            // When nothing can be run, as after a signal, the same compiler is taken to have the same bug.
            Err(_) => {
                self.worker(setup).is_ok_and(|worker| worker.greeting.versions == record.versions)
            }
        }
    }

    /// Tries whether a stored case still fails with `signature`. It is tried on the preset that it
    /// names, such as a driver that was blamed behind a tool, and otherwise on `setup`.
    pub fn revisit(
        &mut self,
        setup: &Setup,
        document: &Document,
        signature: &Signature,
    ) -> Result<Option<Failing>> {
        let setup = match Subject::of(document) {
            Subject::Outside(name) if Target::is_preset(&name) && name == signature.target => {
                setup.with(Subject::Outside(name))
            }
            _ => setup.clone(),
        };
        let worker = self.worker(&setup)?;
        let case = worker::adopt(document, &worker.name());
        let (tries, effort) = match (setup.subject.is_outside(), signature.kind) {
            (false, _) => (1, Effort::Once),
            // A compiler that finishes a reduced case at all does so at once.
            (true, Kind::Hang) if case.module.instruction_count() <= LARGEST_REDUCED => {
                (1, Effort::Hurried)
            }
            (true, Kind::Hang) => (1, Effort::Once),
            (true, _) => (FLAKY_TRIES, Effort::Once),
        };
        for attempt in 0..tries {
            if let Some((failure, _)) = fails_as(worker.check(&case, effort)?, signature) {
                let certainty =
                    if attempt == 0 { Certainty::Unconfirmed } else { Certainty::Flaky };
                let (breakable, index) = (None, 0);
                return Ok(Some(Failing { case, breakable, setup, failure, certainty, index }));
            }
        }
        Ok(None)
    }
}

/// Whether a signal or the deadline has stopped a reduction. Candidates are then rejected untested,
/// so the result may not be minimal.
fn is_over(limits: &Limits<'_>) -> bool {
    process::is_stopped() || limits.deadline.is_some_and(|deadline| Instant::now() >= deadline)
}

/// Runs `work` on a free member of a pool. The pool has a member for each test that runs at once.
pub fn with_a_free<T, R>(pool: &[Mutex<T>], work: impl FnOnce(&mut T) -> R) -> R {
    let free = pool.iter().cycle().find_map(|member| member.try_lock().ok());
    work(&mut free.expect("the cycle is endless"))
}

/// The command that tries a finding's `file` again, in its folder.
fn replay_command(setup: &Setup, file: &str) -> Vec<String> {
    let target = match &setup.subject {
        // A case names only presets, so that opening one never runs a stranger's commands.
        Subject::Outside(name) if !Target::is_preset(name) => {
            std::path::absolute(name).ok().map(|path| path.display().to_string())
        }
        // A SPIR-V module, unlike a case, does not record its target, so even a preset is named.
        Subject::Outside(name) if file != REDUCED => Some(name.clone()),
        _ => None,
    };
    let mut words: Vec<String> = ["shadersmith", "replay", file].map(Into::into).into();
    let runner = setup.runner.map(|runner| runner.to_string());
    let options = [
        ("--target", &target),
        ("--plant", &setup.fault),
        ("--runner", &runner),
        ("--device", &setup.device),
    ];
    for (flag, value) in options {
        if let Some(value) = value {
            words.extend([flag.into(), value.clone()]);
        }
    }
    if setup.compile_only {
        words.push("--compile-only".into());
    }
    words
}

/// Whether a smaller program's failure is still that of the original. Crashes with one signal could
/// otherwise slip from a rare bug to a common one.
fn is_like(failure: &Failure, original: &Failure) -> bool {
    let place = site(&original.detail);
    failure.signature == original.signature && (place.is_empty() || place == site(&failure.detail))
}

/// A sample's failure, if it is still that of the original.
fn check_like(session: &mut Session, sample: Sample<'_>, original: &Failure) -> Option<Failure> {
    check_beside(session, sample, original).filter(|failure| is_like(failure, original))
}

/// A sample's failure, in a form that can be compared with the original's. A hang gets a tenth of the
/// time limit.
fn check_beside(session: &mut Session, sample: Sample<'_>, original: &Failure) -> Option<Failure> {
    let check = |session: &mut Session| session.check(sample);
    let verdict = match original.signature.kind {
        Kind::Hang => session.hurried(check),
        _ if site(&original.detail).is_empty() => check(session),
        _ => session.tracing(check).flatten(),
    };
    match verdict {
        Ok(Verdict::Fail(failure)) => Some(failure),
        _ => None,
    }
}

/// The failure in an outcome, if it has this signature.
fn fails_as(outcome: Outcome, signature: &Signature) -> Option<(Failure, Certainty)> {
    failure_in(outcome).filter(|(failure, _)| failure.signature == *signature)
}

fn failure_in(outcome: Outcome) -> Option<(Failure, Certainty)> {
    match outcome {
        Outcome::Failed(failure, certainty) => Some((failure, certainty)),
        Outcome::Unusable(failure) => Some((failure, Certainty::Sure)),
        Outcome::Passed { .. } | Outcome::Skipped(_) => None,
    }
}
