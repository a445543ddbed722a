//! Trying stored cases and fuzzers' artifacts again, each on the target that it is for.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;

use anyhow::{Result, bail};
use shadersmith::check::{self, Breakable, Checker, Error, Failure};
use shadersmith::generate::Config;
use shadersmith::{Case, Fault, text};

use crate::commands::options::TargetOptions;
use crate::input::{self, Diagnostic, Specimen};
use crate::shrink::{Budget, Failing, Shrinker};
use crate::subject::{Outcome, Setup};

/// The `--target` under which a file is the `parse` fuzz target's input.
pub const PARSE: &str = "parse";

/// What came of one file.
pub enum Trial {
    Passed {
        not_compared: Option<String>,
    },
    /// The file is not `.shir` text, and the fuzz targets pass on its bytes.
    PassedAsBytes,
    Skipped(String),
    Failed(Box<Failing>, Setup),
    /// The bytes upset the parser, or what follows it, and give no case to reduce.
    FailedAsText(Failure),
}

/// Starts each target when a file first needs it.
pub struct Trials<'a> {
    options: &'a TargetOptions,
    fault: Option<Fault>,
    jobs: usize,
    budget: Budget,
    shrinkers: HashMap<Setup, Shrinker>,
}

impl<'a> Trials<'a> {
    pub fn new(
        options: &'a TargetOptions,
        fault: Option<Fault>,
        jobs: usize,
        budget: Budget,
    ) -> Self {
        check::catch_panics();
        Self { options, fault, jobs, budget, shrinkers: HashMap::new() }
    }

    pub fn shrinker(&mut self, setup: &Setup) -> Result<&mut Shrinker> {
        Ok(match self.shrinkers.entry(setup.clone()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Shrinker::start(setup, self.jobs, self.budget)?),
        })
    }

    pub fn run(&mut self, path: &Path) -> Result<Trial> {
        if self.options.target.as_deref() == Some(PARSE) {
            return self.as_text(&input::read(path)?);
        }
        let file = match Specimen::open(path)? {
            Specimen::Text(file) => file,
            Specimen::Artifact(bytes) => return self.artifact(&bytes),
        };
        let setup = self.options.setup_for(&file.case, self.fault)?;
        if setup.target == check::VALIDATOR {
            // A broken case can be reduced only by way of the valid one that its seed gives.
            let breakable = file.case.origin.seed.map(Breakable::from_seed);
            let is_same = |breakable: &Breakable| {
                text::print(&Case { origin: file.case.origin.clone(), ..breakable.broken() })
                    == text::print(&file.case)
            };
            return match breakable.filter(is_same) {
                Some(breakable) => self.broken(breakable),
                None => self.attempt(setup, file.case.clone()),
            };
        }
        if let Err(Error::Unusable(reason)) =
            Checker::default().expected(&file.case, setup.semantics())
        {
            return input::refuse(&file, &reason);
        }
        let case = self.shrinker(&setup)?.worker().adopt(file.case.clone());
        if let Some(name) =
            case.passes.iter().find(|name| !setup.is_outside() && !shadersmith::opt::is_known(name))
        {
            bail!(Diagnostic(file.explain(&check::Unusable::UnknownPass(name.clone()))));
        }
        self.attempt(setup, case)
    }

    /// An artifact does not say which fuzz target it is from, so each gets a try unless one is named.
    fn artifact(&mut self, bytes: &[u8]) -> Result<Trial> {
        let named = self.options.target.as_deref();
        if named.is_some() && self.options.setup(None).is_outside() {
            bail!(
                "a fuzzer's artifact is for `builtin`, `validator` or `{PARSE}`; reduce it to a .shir case first"
            );
        }
        let mut trial = Trial::Passed { not_compared: None };
        if named != Some(check::VALIDATOR) {
            let case = Checker::default()
                .step("generate", || check::decode(bytes, Config::default().size))?;
            trial = self.attempt(self.options.setup_or(check::OPTIMIZER, self.fault), case)?;
        }
        if named != Some(check::OPTIMIZER) && matches!(trial, Trial::Passed { .. }) {
            trial = self.broken(Breakable::decode(bytes))?;
        }
        if named.is_none() && matches!(trial, Trial::Passed { .. }) {
            trial = self.as_text(bytes)?;
        }
        Ok(if matches!(trial, Trial::Passed { .. }) { Trial::PassedAsBytes } else { trial })
    }

    fn as_text(&mut self, bytes: &[u8]) -> Result<Trial> {
        let setup = Setup { target: check::OPTIMIZER.into(), ..self.options.setup(self.fault) };
        let failure = self.shrinker(&setup)?.worker().check_text(bytes)?;
        Ok(failure.map_or(Trial::Passed { not_compared: None }, Trial::FailedAsText))
    }

    /// Text cannot spell every break, so this check does not go through a worker.
    fn broken(&self, breakable: Breakable) -> Result<Trial> {
        let case = breakable.broken();
        let Err(error) = Checker::default().with_fault(self.fault).check_broken(&case) else {
            return Ok(Trial::Passed { not_compared: None });
        };
        let (failure, breakable) = (error.blame_generator(), Some(breakable));
        let failing = Failing { case, breakable, failure, flaky: false, index: 0 };
        Ok(Trial::Failed(Box::new(failing), self.options.setup_or(check::VALIDATOR, self.fault)))
    }

    fn attempt(&mut self, setup: Setup, case: Case) -> Result<Trial> {
        let worker = self.shrinker(&setup)?.worker();
        let (failure, flaky) = match worker.check(&case)? {
            Outcome::Passed { .. } => {
                return Ok(Trial::Passed { not_compared: worker.greeting.not_compared.clone() });
            }
            Outcome::Skipped(reason) => return Ok(Trial::Skipped(reason)),
            Outcome::Failed { failure, flaky } => (failure, flaky),
            Outcome::Unusable(failure) if setup.target == check::VALIDATOR => bail!(failure.detail),
            Outcome::Unusable(failure) => (failure, false),
        };
        let failing = Failing { case, breakable: None, failure, flaky, index: 0 };
        Ok(Trial::Failed(Box::new(failing), setup))
    }
}
