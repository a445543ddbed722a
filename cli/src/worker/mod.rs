//! Supervised workers. Cases are checked in another process, so that an abort, a stack overflow or
//! an endless loop costs one case and becomes a finding.

mod identify;
mod investigate;
mod modules;
mod process;
mod protocol;
mod serve;
mod setup;
mod steer;
mod tester;
mod variations;
mod work;

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde::de::DeserializeOwned;
use shadersmith::check::Failure;
use shadersmith::generate::Config;
use shadersmith::{Case, text};
use shadersmith_harness::process::Limit;
use shadersmith_harness::{self as harness, Target};

use crate::finding::Bug;
pub use modules::{ModuleCase, fit};
pub use process::SUBCOMMAND;
use process::{Answer, Process};
pub use protocol::{
    Batch, Certainty, Change, Checked, DID_NOT_REPEAT, Effort, Entry, Evidence, Greeting,
    ModuleEntry, Outcome, Rule, Terms, Work,
};
use protocol::{Request, Start};
pub use serve::serve;
pub use setup::{Selection, Setup, Subject, adopt, arbitrary_case, document};
pub use tester::Tester;

/// The processor time after which a built-in pass on a case of default size is taken to hang:
/// thousands of times what it needs. Outside targets keep their own limits.
const HANG: Duration = Duration::from_secs(3);

/// A worker process, restarted whenever it dies.
pub struct Worker {
    pub setup: Setup,
    /// The description of an outside compiler.
    pub target: Option<Target>,
    pub greeting: Greeting,
    /// When set, a request that is still open at this moment fails as stopped.
    pub deadline: Option<Instant>,
    process: Option<Process>,
}

/// An answer, or the failure of a worker that died or hung by its own doing.
type OrLost<T> = Result<T, Failure>;

impl Worker {
    /// Fails if the target cannot run here.
    pub fn start(setup: &Setup) -> Result<Self> {
        let (target, greeting) = (setup.subject.target()?, Greeting::default());
        let mut worker =
            Self { setup: setup.clone(), target, greeting, deadline: None, process: None };
        match harness::retrying(|| worker.spawn())? {
            Ok(process) => worker.process = Some(process),
            Err(message) => bail!(message),
        }
        Ok(worker)
    }

    /// What findings and cases call the subject.
    pub fn name(&self) -> String {
        self.target.as_ref().map_or(self.setup.subject.to_string(), |target| target.name.clone())
    }

    fn spawn(&mut self) -> harness::Result<Result<Process, String>> {
        let mut process = Process::spawn()?;
        let start = Start { setup: self.setup.clone(), log_level: log::max_level() };
        Ok(match process.call(&start, Limit { own_time: None, deadline: self.deadline })? {
            Answer::Done(greeting) => {
                self.greeting = greeting;
                Ok(process)
            }
            Answer::Error(message) => Err(message),
            Answer::Lost(failure) => Err(format!("cannot start a worker: {}", failure.detail)),
        })
    }

    /// Sends a request to the worker. If the worker is killed or held up from outside, the request
    /// is sent again to a new process.
    fn call<T: DeserializeOwned>(
        &mut self,
        request: &Request,
        announce: bool,
        own_time: Duration,
    ) -> Result<OrLost<T>> {
        let own_time = self.target.is_none().then_some(own_time);
        let limit = Limit { own_time, deadline: self.deadline };
        let answer = harness::retrying(|| {
            let mut process =
                match self.process.take().map_or_else(|| self.spawn(), |old| Ok(Ok(old)))? {
                    Ok(process) => process,
                    // The target did start before, so it is the machine that has changed.
                    Err(message) => return Err(harness::Error::Disturbed(message)),
                };
            let answer = process.call(&(request, announce), limit)?;
            if !matches!(answer, Answer::Lost(_)) {
                self.process = Some(process);
            }
            Ok(answer)
        });
        match answer? {
            Answer::Done(answer) => Ok(Ok(answer)),
            Answer::Error(message) => bail!(message),
            Answer::Lost(failure) => Ok(Err(failure)),
        }
    }

    /// Makes and checks the case of each piece of work.
    pub fn search(&mut self, works: &[Work], terms: &Terms) -> Result<Batch> {
        let limit = limit(works.iter().map(Work::size).fold(terms.size, usize::max));
        let search = |works: &[Work]| Request::Search { works: works.into(), terms: terms.clone() };
        match self.call(&search(works), false, limit) {
            Ok(Ok(batch)) => return Ok(batch),
            Ok(Err(_)) => {}
            Err(error) => {
                let checked = vec![skip_for(error)?.into(); works.len()];
                return Ok(Batch { checked, ..Batch::default() });
            }
        }
        // The loss of a worker counts only if it repeats, so go again case by case, watching each step.
        let mut batch = Batch::default();
        for work in works {
            match self.call::<Batch>(&search(std::slice::from_ref(work)), true, limit) {
                Ok(Ok(single)) => batch.checked.extend(single.checked),
                Ok(Err(failure)) => {
                    let entry = self.make(work, terms)?;
                    let outcome = Outcome::Failed(failure, Certainty::Sure);
                    batch.checked.push(Checked { entry, ..outcome.into() });
                }
                Err(error) => batch.checked.push(skip_for(error)?.into()),
            }
        }
        Ok(batch)
    }

    /// What a piece of work stands for, unless making it fails.
    pub fn make(&mut self, work: &Work, terms: &Terms) -> Result<Option<Entry>> {
        let request = Request::Make { work: work.clone(), terms: terms.clone() };
        Ok(self.call(&request, false, limit(work.size().max(terms.size)))?.unwrap_or(None))
    }

    pub fn check(&mut self, case: &Case, effort: Effort) -> Result<Outcome> {
        let limit = limit(size(case)) / if effort == Effort::Hurried { 10 } else { 1 };
        let request = Request::Check { case: text::print(case), effort };
        let first = match self.call(&request, true, limit) {
            Ok(Ok(outcome)) => return Ok(outcome),
            Ok(Err(failure)) => failure,
            Err(error) => return skip_for(error),
        };
        if effort != Effort::Confirm {
            return Ok(Outcome::Failed(first, Certainty::Unconfirmed));
        }
        Ok(match self.call(&request, true, limit)? {
            Ok(outcome) => outcome,
            Err(second) if second.signature == first.signature => {
                Outcome::Failed(second, Certainty::Sure)
            }
            Err(_) => Outcome::Skipped(DID_NOT_REPEAT.into()),
        })
    }

    /// Checks a fuzzer's input as the `parse` fuzz target does.
    pub fn check_text(&mut self, bytes: &[u8]) -> Result<Option<Failure>> {
        let request = Request::CheckText { bytes: bytes.into() };
        Ok(self.call(&request, true, limit(bytes.len() / 16))?.unwrap_or_else(Some))
    }

    /// The case's passes with groups such as `-O` spelled out, if the worker survives that.
    pub fn expand_passes(&mut self, case: &Case) -> Result<Vec<String>> {
        let request = Request::ExpandPasses { case: text::print(case) };
        Ok(self.call(&request, false, limit(size(case)))?.unwrap_or_else(|_| case.passes.clone()))
    }

    /// Runs a failing case again to find the guilty pass. The evidence is empty if the worker dies.
    pub fn investigate(&mut self, case: &Case, failure: &Failure) -> Result<Evidence> {
        let request = Request::Investigate { case: text::print(case), failure: failure.clone() };
        Ok(self.call(&request, false, limit(size(case)))?.unwrap_or_default())
    }

    /// An outside compiler's passes up to the guilty one and their failure, if the worker survives.
    pub fn origin(
        &mut self,
        case: &Case,
        failure: &Failure,
        may_differ: bool,
    ) -> Result<Option<(Vec<String>, Failure)>> {
        let request =
            Request::Origin { case: text::print(case), failure: failure.clone(), may_differ };
        Ok(self.call(&request, false, limit(size(case)))?.ok())
    }

    /// The bug of a reduced case and its failure with any backtrace, if the worker survives.
    pub fn identify(&mut self, case: &Case, failure: &Failure) -> Result<Option<(Bug, Failure)>> {
        let request = Request::Identify { case: text::print(case), failure: failure.clone() };
        Ok(self.call(&request, false, limit(size(case)))?.ok())
    }
}

/// Turns trouble on the machine that outlasted every retry into a skipped case. Any other error is
/// passed on.
fn skip_for(error: anyhow::Error) -> Result<Outcome> {
    match error.downcast_ref() {
        Some(harness::Error::Disturbed(_)) => Ok(Outcome::Skipped(error.to_string())),
        _ => Err(error),
    }
}

/// About the `--size` that would give a case like this one.
fn size(case: &Case) -> usize {
    case.module.functions.values().map(|function| function.insts.len()).sum::<usize>() / 2
}

fn limit(size: usize) -> Duration {
    HANG.mul_f64((size as f64 / Config::default().size as f64).max(1.0))
}
