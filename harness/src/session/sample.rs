//! What a session checks: a case or anyone's module, with its right answer.

use rspirv::spirv::ExecutionModel;
use shadersmith::emit::Interface;
use shadersmith::interpret::Run;
use shadersmith::interpret::spirv::Reference;
use shadersmith::ir::{Case, Profile, Stage};
use shadersmith::launch::{Launch, Readback};
use shadersmith::spirv::Module;

use crate::Language;
use crate::target::needs;

/// A valid program, the passes to compile it with, and what it must compute.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    program: Program<'a>,
    pub(crate) passes: &'a [String],
}

#[derive(Clone, Copy)]
enum Program<'a> {
    Case(&'a Case, &'a Run),
    Module(&'a Module, Option<&'a Reference>),
}

impl<'a> Sample<'a> {
    /// A case, with the interpreter's run of it under portable semantics.
    pub fn of_case(case: &'a Case, expected: &'a Run) -> Self {
        Self { program: Program::Case(case, expected), passes: &case.passes }
    }

    /// A module, with its run as the reference. Without one, it is compiled and not run.
    pub fn of_module(
        module: &'a Module,
        reference: Option<&'a Reference>,
        passes: &'a [String],
    ) -> Self {
        Self { program: Program::Module(module, reference), passes }
    }

    /// The same program, to be compiled with other passes.
    pub(super) fn with_passes(self, passes: &'a [String]) -> Self {
        Self { passes, ..self }
    }

    /// Whether shadersmith writes the program, and so answers for it.
    pub(super) fn is_ours(self) -> bool {
        matches!(self.program, Program::Case(..))
    }

    /// Whether it can be run and judged.
    pub(super) fn has_answer(self) -> bool {
        !matches!(self.program, Program::Module(_, None))
    }

    /// Its stage, if that is one which a case could have.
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
        match self.program {
            Program::Case(case, _) => match needs::lacking(case, profile) {
                Some(what) => Err(format!("the target lacks {what}")),
                None => language.emit(case, profile).map_err(|error| error.to_string()),
            },
            Program::Module(module, _) if language == Language::Spirv => Ok(module.to_bytes()),
            Program::Module(..) => Err(format!("the target reads {language}, and not SPIR-V")),
        }
    }

    /// What to run it on, if it has a right answer.
    pub(super) fn launch(self) -> Option<Launch> {
        match self.program {
            Program::Case(case, _) => Some(case.into()),
            Program::Module(_, reference) => reference.map(|run| run.launch().clone()),
        }
    }

    /// The first value in a run's results that is wrong, if one is.
    pub(super) fn difference(self, actual: Readback) -> Option<String> {
        match self.program {
            Program::Case(case, expected) => {
                let interface = Interface::new(case);
                match interface.decode(&interface.results(actual)) {
                    Ok(actual) => expected.compare(&actual).err().map(|wrong| wrong.to_string()),
                    Err(malformed) => Some(malformed.to_string()),
                }
            }
            Program::Module(_, reference) => {
                reference?.compare(&actual).err().map(|wrong| wrong.to_string())
            }
        }
    }
}
