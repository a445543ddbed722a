//! Trying stored cases and fuzzers' artifacts again, each on the target that it is for.

use std::path::Path;

use anyhow::{Result, bail};
use shadersmith::check::{Breakable, Checker, Error, Failure, Unusable};
use shadersmith::text::KnownFailure;
use shadersmith::{Case, opt, text};
use shadersmith_harness::Comparison;

use super::{Failing, Triage};
use crate::files::input::{self, CaseFile, Input};
use crate::finding::Record;
use crate::worker::{self, Certainty, Effort, Outcome, Selection, Setup, Subject};

/// The `--target` under which a file is the `parse` fuzz target's input.
const PARSE: &str = "parse";

/// What came of one file.
pub enum Replayed {
    Passed(Comparison),
    /// The file is not `.shir` text, and the fuzz targets pass on its bytes.
    PassedAsBytes,
    Skipped(String),
    /// The failure, and the known failures that the file itself records.
    Failed(Box<Failing>, Vec<KnownFailure>),
    /// The bytes fail the `parse` fuzz target's check, and give no case to reduce.
    FailedAsText(Failure),
}

impl Triage {
    pub fn replay(&mut self, selection: &Selection, path: &Path) -> Result<Replayed> {
        if selection.setup.subject == Subject::Outside(PARSE.into()) {
            return self.replay_as_text(&selection.setup, &input::read(path)?);
        }
        match Input::open(path)? {
            Input::Text(file) => Ok(match self.replay_text(selection, path, &file)? {
                Replayed::Failed(how, _) => Replayed::Failed(how, file.document.known_failures),
                other => other,
            }),
            Input::Artifact(bytes) => self.replay_artifact(selection, &bytes),
        }
    }

    fn replay_text(
        &mut self,
        selection: &Selection,
        path: &Path,
        file: &CaseFile,
    ) -> Result<Replayed> {
        let (mut setup, case) = (selection.setup_for(&file.document)?, &file.document.case);
        if let Ok(record) = Record::open(&path.with_file_name("")) {
            setup = selection.for_failure(setup, &record.signature);
        }
        if setup.subject == Subject::Validator {
            // Reducing an invalid case needs the valid case that it was made from, so try to
            // regenerate that from the seed.
            let is_same = |breakable: &Breakable| {
                text::print(&Case { origin: case.origin.clone(), ..breakable.broken() })
                    == text::print(case)
            };
            return match case.origin.seed.map(Breakable::from_seed).filter(is_same) {
                Some(breakable) => Ok(replay_broken(setup, breakable)),
                None => self.attempt(setup, case.clone()),
            };
        }
        let expected = Checker::default().expected(case, setup.subject.semantics());
        match expected {
            // Whatever a compiler makes of such a case is right, so it can show no bug.
            Err(Error::Unusable(reason @ Unusable::Undefined(_))) if setup.subject.is_outside() => {
                let explanation = file.explain(&reason);
                return Ok(Replayed::Skipped(format!("it has no one right answer\n{explanation}")));
            }
            Err(Error::Unusable(reason)) => return file.refuse(&reason),
            Ok(_) | Err(Error::Failed(_)) => {}
        }
        let case = worker::adopt(&file.document, &self.worker(&setup)?.name());
        let case = selection.with_passes(case);
        if setup.subject == Subject::Optimizer
            && let Some(name) = case.passes.iter().find(|name| !opt::is_known(name))
        {
            return file.refuse(&Unusable::UnknownPass(name.clone()));
        }
        self.attempt(setup, case)
    }

    /// An artifact does not say which fuzz target it is from, so each gets a try unless one is named.
    fn replay_artifact(&mut self, selection: &Selection, bytes: &[u8]) -> Result<Replayed> {
        let subjects = if selection.is_named {
            vec![selection.setup.subject.clone()]
        } else {
            vec![Subject::Optimizer, Subject::Validator]
        };
        for subject in subjects {
            let setup = selection.setup.with(subject.clone());
            let replayed = match subject {
                Subject::Validator => replay_broken(setup, Breakable::decode(bytes)),
                _ => self.attempt(setup, selection.with_passes(subject.decode(bytes)?))?,
            };
            if subject.is_outside() || !matches!(replayed, Replayed::Passed(_)) {
                return Ok(replayed);
            }
        }
        if !selection.is_named
            && let failed @ Replayed::FailedAsText(_) =
                self.replay_as_text(&selection.setup, bytes)?
        {
            return Ok(failed);
        }
        Ok(Replayed::PassedAsBytes)
    }

    fn replay_as_text(&mut self, setup: &Setup, bytes: &[u8]) -> Result<Replayed> {
        let failure = self.worker(&setup.with(Subject::Optimizer))?.check_text(bytes)?;
        Ok(failure.map_or(Replayed::Passed(Comparison::Made), Replayed::FailedAsText))
    }

    fn attempt(&mut self, setup: Setup, case: Case) -> Result<Replayed> {
        let worker = self.worker(&setup)?;
        let (failure, certainty) = match worker.check(&case, Effort::Confirm)? {
            Outcome::Passed { .. } => {
                return Ok(Replayed::Passed(worker.greeting.comparison.clone()));
            }
            Outcome::Skipped(reason) => return Ok(Replayed::Skipped(reason)),
            Outcome::Failed(failure, certainty) => (failure, certainty),
            Outcome::Unusable(failure) if setup.subject == Subject::Validator => {
                bail!(failure.detail)
            }
            Outcome::Unusable(failure) => (failure, Certainty::Sure),
        };
        let failing = Failing { case, breakable: None, setup, failure, certainty, index: 0 };
        Ok(Replayed::Failed(Box::new(failing), Vec::new()))
    }
}

/// Checks the validator on an invalid case. This runs in this process, because workers get cases as
/// text, which cannot express every invalid case.
fn replay_broken(setup: Setup, breakable: Breakable) -> Replayed {
    let case = breakable.broken();
    let Err(error) = Checker::default().with_fault(setup.fault()).check_broken(&case) else {
        return Replayed::Passed(Comparison::Made);
    };
    let (failure, breakable, certainty) =
        (error.blame_generator(), Some(breakable), Certainty::Sure);
    let failing = Failing { case, breakable, setup, failure, certainty, index: 0 };
    Replayed::Failed(Box::new(failing), Vec::new())
}
