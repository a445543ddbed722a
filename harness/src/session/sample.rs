//! What a session checks: a case or anyone's module, with its right answer.

use rspirv::spirv::ExecutionModel;
use shadersmith::check::{Oracle, VerifyError};
use shadersmith::emit::KernelInterface;
use shadersmith::interpret::spirv::{self, CompareError, Reference};
use shadersmith::ir::analysis::Usage;
use shadersmith::ir::{Case, Profile, Stage};
use shadersmith::launch::{Bindings, Launch, Readback};
use shadersmith::spirv::Module;

use crate::Language;

/// A valid program, the passes to compile it with, and what it must compute.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    program: Program<'a>,
    /// The passes to compile it with.
    pub passes: &'a [String],
    /// The program as a compiler of this language is to be given it, in place of what is emitted.
    text: Option<(Language, &'a [u8])>,
}

#[derive(Clone, Copy)]
enum Program<'a> {
    Case(&'a Case, &'a Oracle),
    Module(&'a Module, Option<&'a Reference>),
}

impl<'a> Sample<'a> {
    /// A case, with its right answer.
    pub fn of_case(case: &'a Case, oracle: &'a Oracle) -> Self {
        Self { program: Program::Case(case, oracle), passes: &case.passes, text: None }
    }

    /// A module, with its run as the reference. Without one, it is compiled and not run.
    pub fn of_module(
        module: &'a Module,
        reference: Option<&'a Reference>,
        passes: &'a [String],
    ) -> Self {
        Self { program: Program::Module(module, reference), passes, text: None }
    }

    /// The same program, to be compiled with other passes.
    pub fn with_passes(self, passes: &'a [String]) -> Self {
        Self { passes, ..self }
    }

    /// The same program in other words, such as a reduction of its emitted source. It must have the
    /// same interface and the same right answer.
    pub fn written_as(self, language: Language, text: &'a (impl AsRef<[u8]> + ?Sized)) -> Self {
        Self { text: Some((language, text.as_ref())), ..self }
    }

    /// Whether shadersmith emits the program from a case, and so is at fault if it is invalid.
    pub(super) fn is_ours(self) -> bool {
        matches!(self.program, Program::Case(..))
    }

    /// The program's stage. `None` for a module that is not a compute, vertex or fragment shader.
    pub fn stage(self) -> Option<Stage> {
        let (module, reference) = match self.program {
            Program::Case(case, _) => return Some(case.module.stage),
            Program::Module(module, reference) => (module, reference),
        };
        let is_launched = |name: &str| reference.is_none_or(|run| run.launch().entry == name);
        match module.entry_points().find(|entry| is_launched(&entry.name))?.model? {
            ExecutionModel::GLCompute => Some(Stage::Compute { workgroup_size: [1; 3] }),
            ExecutionModel::Vertex => Some(Stage::Vertex),
            ExecutionModel::Fragment => Some(Stage::Fragment),
            _ => None,
        }
    }

    /// The program in a language, or why a compiler with that profile cannot be given it.
    pub(super) fn emit(self, language: Language, profile: &Profile) -> Result<Vec<u8>, String> {
        if let Some((_, text)) = self.text.filter(|&(own, _)| own == language) {
            return Ok(text.into());
        }
        match self.program {
            // A case that was written for another target may use what this one is right to refuse.
            Program::Case(case, _) => match Usage::of(&case.module).beyond(profile) {
                Some(what) => Err(format!("the target lacks {what}")),
                None => language.emit(case, profile).map_err(|error| error.to_string()),
            },
            Program::Module(module, _) if language == Language::Spirv => Ok(module.to_bytes()),
            Program::Module(..) => Err(format!("the target reads {language}, and not SPIR-V")),
        }
    }

    /// The inputs and work to run the program with. `None` for a module with no reference run.
    pub(super) fn launch(self) -> Option<&'a Launch> {
        match self.program {
            Program::Case(_, oracle) => Some(oracle.launch()),
            Program::Module(_, reference) => reference.map(Reference::launch),
        }
    }

    /// How a kernel that was emitted from the program is given its buffers.
    pub(super) fn kernel_interface(self) -> Option<KernelInterface> {
        match self.program {
            Program::Case(case, _) => Some(KernelInterface::new(case)),
            Program::Module(..) => None,
        }
    }

    /// Judges the results of a run of its launch.
    pub(super) fn verify(self, actual: Readback) -> Result<(), Mismatch> {
        match self.program {
            Program::Case(_, oracle) => Ok(oracle.verify(actual)?),
            Program::Module(_, Some(reference)) => Ok(reference.compare(&actual)?),
            Program::Module(_, None) => unreachable!("it has no launch to run"),
        }
    }

    /// Runs what a compiler made of it on the interpreter, and judges the results.
    pub(super) fn verify_spirv(self, compiled: &[u8], bindings: Bindings) -> Result<(), Mismatch> {
        let compiled = Module::parse(compiled).map_err(|error| Mismatch::Stopped(error.into()))?;
        match self.program {
            Program::Case(_, oracle) => Ok(oracle.verify_spirv(&compiled, bindings)?),
            Program::Module(_, Some(reference)) => Ok(reference.verify(&compiled)?),
            Program::Module(_, None) => unreachable!("it has no launch to run"),
        }
    }
}

/// Why a compiled program does not give the right answer.
pub(super) enum Mismatch {
    /// This is the first value that differs.
    Wrong(String),
    /// The interpreter could not run it to its end.
    Stopped(spirv::Error),
}

impl From<VerifyError> for Mismatch {
    fn from(error: VerifyError) -> Self {
        match error {
            VerifyError::Compiled(error) => Self::Stopped(error),
            wrong => Self::Wrong(wrong.to_string()),
        }
    }
}

impl From<CompareError> for Mismatch {
    fn from(error: CompareError) -> Self {
        match error {
            CompareError::Compiled(error) => Self::Stopped(error),
            wrong => Self::Wrong(wrong.to_string()),
        }
    }
}
