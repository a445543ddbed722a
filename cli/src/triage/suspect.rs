//! A failing case or module that is not yet reduced, and what little it takes to recognise its bug.

use std::path::{Path, PathBuf};

use anyhow::Result;
use shadersmith::Case;
use shadersmith::check::{Failure, Signature};
use shadersmith::text::Document;

use super::{Failing, FailingModule, Triage};
use crate::files::Format;
use crate::files::input::{self, CaseFile};
use crate::finding::{Bug, Cause, Group};
use crate::worker::{Setup, Worker};

#[derive(Clone)]
pub enum Suspect {
    Case(Box<Failing>),
    Module(Box<FailingModule>),
}

impl Suspect {
    pub fn failure(&self) -> &Failure {
        match self {
            Self::Case(failing) => &failing.failure,
            Self::Module(failing) => &failing.failure,
        }
    }

    pub fn passes(&self) -> &[String] {
        match self {
            Self::Case(failing) => &failing.case.passes,
            Self::Module(failing) => &failing.case.passes,
        }
    }
}

/// A stored program that has shown a failure.
#[derive(Clone)]
pub(super) enum Witness {
    Case(Box<Document>),
    /// A module's file, since its passes and inputs lie beside that.
    Module(PathBuf),
}

impl Witness {
    pub fn open(file: &Path) -> Result<Self> {
        Ok(match Format::of_path(file) {
            Some(Format::Spv) => input::read_module(file).map(|_| Self::Module(file.into()))?,
            _ => Self::Case(Box::new(CaseFile::open(file)?.document)),
        })
    }
}

impl Failing {
    /// Whether it is an outside compiler's failure, on which experiments can be made.
    pub fn is_outside(&self) -> bool {
        self.setup.subject.is_outside() && self.failure.signature.phase().is_none()
    }
}

impl Triage {
    /// A stored program's failure, if it still has this signature.
    pub(super) fn fails_again(
        &mut self,
        setup: &Setup,
        witness: &Witness,
        signature: &Signature,
    ) -> Result<Option<Suspect>> {
        Ok(match witness {
            Witness::Case(document) => {
                self.revisit(setup, document, signature)?.map(|it| Suspect::Case(it.into()))
            }
            Witness::Module(path) => Self::revisit_module(setup, path, signature)?
                .map(|(_, it)| Suspect::Module(it.into())),
        })
    }

    /// Cuts a case's passes off after the guilty one, and gives a crash its backtrace. With `may_differ`,
    /// the failure becomes that of the first pass that goes wrong in any way.
    pub fn trace_case(&mut self, failing: &mut Failing, may_differ: bool) -> Result<()> {
        let origin =
            |worker: &mut Worker| worker.origin(&failing.case, &failing.failure, may_differ);
        if let Some((passes, failure)) = self.experiment(&failing.setup, origin)? {
            (failing.case.passes, failing.failure) = (passes, failure);
        }
        Ok(())
    }

    /// Follows a failure back to where it begins, in a few runs of the compiler, and gives what that
    /// shows of its bug.
    pub fn trace(&mut self, setup: &Setup, suspect: &mut Suspect) -> Result<Bug> {
        match suspect {
            Suspect::Case(failing) if failing.is_outside() => self.trace_case(failing, true)?,
            Suspect::Module(failing) if failing.failure.signature.phase().is_none() => {
                self.for_modules(setup)?.trace(failing, true)?;
            }
            Suspect::Case(_) | Suspect::Module(_) => return self.glance(setup, suspect),
        }
        let (target, failure) = (self.worker(setup)?.target.as_ref(), suspect.failure());
        let guilty =
            target.and_then(|target| target.guilty_pass(suspect.passes(), &failure.signature));
        let cause = Some(Cause::of(failure, guilty));
        Ok(Bug { cause, ..self.glance(setup, suspect)? })
    }

    /// What a failure shows of its bug with no experiment: its signature, and what its program contains.
    pub fn glance(&mut self, setup: &Setup, suspect: &Suspect) -> Result<Bug> {
        let signature = suspect.failure().signature.clone();
        let target = self.worker(setup)?.target.as_ref();
        let expand =
            |passes: &[String]| target.map_or(passes.into(), |it| it.expand_passes(passes));
        let group = match suspect {
            Suspect::Case(failing) => {
                let passes = expand(&failing.case.passes);
                Group::of(&signature, &Case { passes, ..failing.case.clone() })
            }
            Suspect::Module(failing) => {
                Group::of_module(&signature, &failing.case.module, &expand(&failing.case.passes))
            }
        };
        Ok(Bug { signature, cause: None, group, is_reduced: false })
    }
}
