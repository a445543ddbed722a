//! Supervised workers. Cases are checked in another process, so that an abort, a stack overflow or
//! an endless loop costs one case and becomes a finding.

mod process;
mod protocol;
mod serve;

use std::time::Duration;

use anyhow::Result;
use serde::de::DeserializeOwned;
use shadersmith::check::Failure;
use shadersmith::generate::Config;
use shadersmith::{Case, text};

use crate::subject::{Exhibits, Outcome, Setup, adopt};
use process::Process;
pub use process::SUBCOMMAND;
use protocol::Request;
pub use protocol::{Batch, Greeting};
pub use serve::serve;

/// The time after which a built-in check of default size is taken to hang: thousands of times what
/// one needs. Outside targets keep their own limits.
const HANG: Duration = Duration::from_secs(3);

/// A worker process, restarted whenever it dies.
pub struct Worker {
    pub setup: Setup,
    pub greeting: Greeting,
    process: Option<Process>,
}

impl Worker {
    /// Fails if the target cannot run here.
    pub fn start(setup: &Setup) -> Result<Self> {
        let mut worker =
            Self { setup: setup.clone(), greeting: Greeting::default(), process: None };
        worker.process()?;
        Ok(worker)
    }

    fn process(&mut self) -> Result<&mut Process> {
        let process = match self.process.take() {
            Some(process) => process,
            None => {
                let mut process = Process::spawn()?;
                self.greeting =
                    process.call(&Request::Start(self.setup.clone()), false, None)??;
                process
            }
        };
        Ok(self.process.insert(process))
    }

    fn call<T: DeserializeOwned>(
        &mut self,
        request: &Request,
        announce: bool,
        limit: Duration,
    ) -> Result<Result<T, Failure>> {
        let limit = (!self.setup.is_outside()).then_some(limit);
        let answer = self.process()?.call(request, announce, limit)?;
        if answer.is_err() {
            self.process = None;
        }
        Ok(answer)
    }

    /// Generates and checks the case of each seed.
    pub fn search(&mut self, seeds: &[u64], size: usize) -> Result<Batch> {
        let search = |seeds: &[u64]| Request::Search { seeds: seeds.into(), size };
        if let Ok(batch) = self.call(&search(seeds), false, limit(size))? {
            return Ok(batch);
        }
        // A death counts only if it repeats, so go again one case at a time, watching each step.
        let mut batch = Batch::default();
        for &seed in seeds {
            match self.call::<Batch>(&search(&[seed]), true, limit(size))? {
                Ok(single) => batch.outcomes.extend(single.outcomes),
                Err(failure) => batch.outcomes.push(Outcome::Failed { failure, flaky: false }),
            }
        }
        Ok(batch)
    }

    /// See [`adopt`].
    pub fn adopt(&self, case: Case) -> Case {
        adopt(case, self.greeting.name.clone())
    }

    /// The case that a seed stands for.
    pub fn generate(&mut self, seed: u64, size: usize) -> Result<Case> {
        let text: String = self.call(&Request::Generate { seed, size }, false, limit(size))??;
        Ok(text::parse(&text)?)
    }

    /// Checks a case, and repeats an outside failure before it counts.
    pub fn check(&mut self, case: &Case) -> Result<Outcome> {
        self.check_within(case, true, limit(size(case)))
    }

    /// Checks one of a reducer's candidates: once, and with a tenth of the patience for a hang.
    pub fn check_quickly(&mut self, case: &Case) -> Result<Outcome> {
        self.check_within(case, false, limit(size(case)) / 10)
    }

    fn check_within(&mut self, case: &Case, confirm: bool, limit: Duration) -> Result<Outcome> {
        let answer =
            self.call(&Request::Check { case: text::print(case), confirm }, true, limit)?;
        Ok(answer.unwrap_or_else(|failure| Outcome::Failed { failure, flaky: false }))
    }

    /// Checks a fuzzer's input as the `parse` fuzz target does.
    pub fn check_text(&mut self, bytes: &[u8]) -> Result<Option<Failure>> {
        let answer =
            self.call(&Request::CheckText { bytes: bytes.into() }, true, limit(bytes.len() / 16))?;
        Ok(answer.unwrap_or_else(Some))
    }

    /// The case's passes with groups such as `-O` spelled out, if the worker survives that.
    pub fn expand_passes(&mut self, case: &Case) -> Result<Vec<String>> {
        let answer = self.call(
            &Request::ExpandPasses { case: text::print(case) },
            false,
            limit(size(case)),
        )?;
        Ok(answer.unwrap_or_else(|_| case.passes.clone()))
    }

    /// What a report shows of a case; nothing if the case kills the worker.
    pub fn exhibits(&mut self, case: &Case, guilty: Option<String>) -> Result<Exhibits> {
        let request = Request::Exhibits { case: text::print(case), guilty };
        Ok(self.call(&request, false, limit(size(case)))?.unwrap_or_default())
    }
}

fn size(case: &Case) -> usize {
    case.module.functions.values().map(|function| function.insts.len()).sum::<usize>() / 2
}

fn limit(size: usize) -> Duration {
    HANG.mul_f64((size as f64 / Config::default().size as f64).max(1.0))
}
