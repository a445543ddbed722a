//! A case's right answer, against which compilers' outputs and drivers' results are judged.

use crate::emit::{self, Interface};
use crate::interpret::{self, Difference, Run, Undefined, spirv};
use crate::ir::{Case, Semantics};
use crate::launch::{Bindings, Launch, Readback};
use crate::spirv::Module;

/// Why a compiler's results, or its SPIR-V, were refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum VerifyError {
    /// The results are wrong.
    #[error(transparent)]
    Wrong(#[from] Difference),
    /// What was read back does not fit the case's interface.
    #[error(transparent)]
    Malformed(#[from] emit::DecodeError),
    /// The case has no right answer for an outside compiler. A generated case always has one.
    #[error("the case has undefined behaviour: {0}")]
    Undefined(#[from] Undefined),
    /// The compiler's SPIR-V could not be run to its end. It is the compiler's fault unless this is
    /// [`spirv::Error::Unsupported`].
    #[error("in the compiler's output, {0}")]
    Compiled(#[from] spirv::Error),
}

impl spirv::Verdict for VerifyError {
    fn mark_undefined(&mut self) {
        if let Self::Wrong(difference) = self {
            difference.is_undefined = true;
        }
    }
}

/// A case's launch and its right answer. Keep an oracle to check several outputs of the same case.
#[derive(Clone, Debug)]
pub struct Oracle {
    interface: Interface,
    launch: Launch,
    expected: Run,
}

impl Oracle {
    /// Interprets a valid case under portable semantics, to find the answer that an outside
    /// compiler must give.
    pub fn new(case: &Case) -> Result<Self, Undefined> {
        Ok(Self::with_run(case, interpret::run(case, Semantics::Portable)?))
    }

    /// As `new`, but takes a run of the case under [`Semantics::Portable`] that has already been
    /// made.
    pub fn with_run(case: &Case, expected: Run) -> Self {
        let interface = Interface::new(case);
        Self { launch: Launch::from(&interface), interface, expected }
    }

    /// What to bind and launch.
    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    /// Compares what a run of the launch gave back with the right answer.
    pub fn verify(&self, actual: Readback) -> Result<(), VerifyError> {
        self.verify_results(&self.interface.results(actual))
    }

    fn verify_results(&self, actual: &emit::Results) -> Result<(), VerifyError> {
        Ok(self.expected.compare(&self.interface.decode(actual)?)?)
    }

    /// Interprets the SPIR-V that a compiler made of the case, and compares its results.
    pub fn verify_spirv(&self, compiled: &Module, bindings: Bindings) -> Result<(), VerifyError> {
        let compare = |readback| self.verify(readback);
        spirv::verify_compiled(compiled, &self.launch, bindings, self.expected.executed, compare)
    }
}

impl Case {
    /// Compares the bytes read back from each of [`Interface::slots`] with the right answer.
    pub fn verify(&self, actual: &emit::Results) -> Result<(), VerifyError> {
        Oracle::new(self)?.verify_results(actual)
    }

    /// Runs the SPIR-V that a compiler made of this case, with no driver, and compares its results with
    /// the right answer. The compiler must keep the case's bindings and locations.
    pub fn verify_spirv(&self, words: &[u32]) -> Result<(), VerifyError> {
        let compiled = Module::from_words(words).map_err(spirv::Error::from)?;
        Oracle::new(self)?.verify_spirv(&compiled, Bindings::Numbers)
    }
}
