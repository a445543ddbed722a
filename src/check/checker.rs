//! What the checks share: their settings, their errors, and the test that a case is valid and
//! defined.

use super::{Failure, Kind, OPTIMIZER, Phase, Signature, panics};
use crate::interpret::{self, Run, Undefined};
use crate::ir::{Case, Semantics};
use crate::opt::Pass;
use crate::{Fault, validate};

/// Checks cases against the built-in passes and any of your own.
#[derive(Clone, Default)]
pub struct Checker<'a> {
    pub(super) fault: Option<Fault>,
    pub(super) own_passes: Vec<&'a dyn Pass>,
    observer: Option<&'a dyn Fn(&str)>,
}

/// How much work a check that passed did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// Passes run.
    pub passes: u64,
    /// Instructions that the original executed, over all invocations.
    pub executed: u64,
}

/// Why a case cannot test anything.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Unusable {
    /// It breaks these rules, of which there is at least one.
    #[error("the case is not valid: {}", .0[0])]
    Invalid(Vec<validate::Error>),
    /// It has no right answer.
    #[error("the case has undefined behaviour: {0}")]
    Undefined(Undefined),
    /// It names a pass that does not exist.
    #[error("there is no pass `{0}`")]
    UnknownPass(String),
    /// It names no rule to break, or names a rule that does not exist.
    #[error("the case does not break a rule `{0}`")]
    UnbrokenRule(String),
}

/// Why a check did not pass.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// What is being tested went wrong.
    #[error(transparent)]
    Failed(#[from] Box<Failure>),
    /// The case is at fault.
    #[error(transparent)]
    Unusable(#[from] Unusable),
}

impl Error {
    /// Turns this error into a failure. Use it for generated cases, where an unusable case is a bug
    /// in the generator.
    pub fn blame_generator(self) -> Failure {
        let (symptom, detail) = match self {
            Self::Failed(failure) => return *failure,
            Self::Unusable(Unusable::Invalid(errors)) => {
                (errors[0].rule.to_string(), errors[0].to_string())
            }
            Self::Unusable(Unusable::Undefined(error)) => {
                (error.kind.to_string(), error.to_string())
            }
            Self::Unusable(other) => ("unusable case".into(), other.to_string()),
        };
        *failure(Kind::Invalid, Phase::Generate.name(), symptom, detail)
    }
}

/// A failure of the built-in compiler.
pub(super) fn failure(
    kind: Kind,
    pass: &str,
    symptom: impl ToString,
    detail: String,
) -> Box<Failure> {
    let (target, pass) = (OPTIMIZER.into(), Some(pass.into()));
    Box::new(Failure {
        signature: Signature { kind, target, pass, symptom: symptom.to_string() },
        detail,
    })
}

impl<'a> Checker<'a> {
    /// Switches a planted fault on.
    pub fn with_fault(self, fault: Option<Fault>) -> Self {
        Self { fault, ..self }
    }

    /// Adds a pass that [`Case::passes`] may name.
    pub fn with_pass(mut self, pass: &'a dyn Pass) -> Self {
        self.own_passes.push(pass);
        self
    }

    /// Calls `observer` with the name of each step before it starts, so that an abort or an endless
    /// loop can be blamed from outside.
    pub fn with_observer(self, observer: &'a dyn Fn(&str)) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// Runs one named step. A panic in it is a failure if [`catch_panics`](super::catch_panics) is on.
    pub fn step<T>(&self, name: &str, work: impl FnOnce() -> T) -> Result<T, Box<Failure>> {
        if let Some(observer) = self.observer {
            observer(name);
        }
        panics::guard(work).map_err(|panic| {
            let detail = panic.to_string();
            failure(Kind::Crash, name, panic.site, detail)
        })
    }

    /// The right answer for a case, which must be valid and defined under `semantics`.
    pub fn expected(&self, case: &Case, semantics: Semantics) -> Result<Run, Error> {
        self.step(Phase::Validate.name(), || validate::case(case))?.map_err(Unusable::Invalid)?;
        Ok(self
            .step(Phase::Interpret.name(), || interpret::run(case, semantics))?
            .map_err(Unusable::Undefined)?)
    }
}
