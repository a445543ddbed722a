//! Tests in the formats of drivers' own suites, which hold their inputs and expected values.
//!
//! A test sets a shader up as the [`runner`](crate::runner) for its API does, with the same
//! drawing and the same pass-through shaders. `docs/exporting.md` lists what each format lacks.

mod amber;
mod number;
mod piglit;

use shadersmith::emit::{self, Interface};
use shadersmith::interpret::spirv::Reference;
use shadersmith::interpret::{self, Undefined};
use shadersmith::ir::{Case, Feature, Profile, Semantics};
use shadersmith::launch::Expectations;
use shadersmith::spirv::Module;

use crate::runner::opengl;
use crate::{Language, RunnerKind, Target};

/// A format of tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Suite {
    /// AmberScript, for Vulkan. The Vulkan CTS takes these.
    Amber,
    /// A `shader_test` for piglit's `shader_runner`, for OpenGL.
    Piglit,
}

/// An exported test.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Test {
    /// The contents of its file.
    pub text: String,
    /// Each way in which the case had to be changed for the format, as a sentence that is also in
    /// the text. It computes the same values, but may no longer meet the same bugs.
    pub changes: Vec<&'static str>,
}

/// Why there is no test.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The format cannot express something.
    #[error("{tool} cannot {what}")]
    Inexpressible {
        /// The program that runs the format.
        tool: &'static str,
        /// What it would have to do.
        what: String,
    },
    /// The format's language cannot express the case.
    #[error(transparent)]
    Emit(#[from] emit::Error),
    /// The case has no right answer for a driver.
    #[error("the case has undefined behaviour: {0}")]
    Undefined(#[from] Undefined),
    /// The module cannot be read, or does not fit its launch.
    #[error("{0}")]
    Module(String),
}

type Result<T> = std::result::Result<T, Error>;

impl Suite {
    /// The format for the failures of a target, if that is a driver with no tool before it.
    pub fn of_target(target: &Target) -> Option<Self> {
        match target.runner {
            _ if !target.is_driver() => None,
            RunnerKind::Vulkan => Some(Self::Amber),
            RunnerKind::Opengl => Some(Self::Piglit),
            RunnerKind::Interpreter | RunnerKind::Opencl | RunnerKind::None => None,
        }
    }

    /// The extension of its files, with no dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Amber => "amber",
            Self::Piglit => "shader_test",
        }
    }

    /// The command that runs a test, and fails if the driver is wrong.
    pub fn command(self, file_name: &str) -> Vec<String> {
        let words: &[&str] = match self {
            // `-d` does without the validation layer, which need not be installed.
            Self::Amber => &["amber", "-d", "-v", "1.3", file_name],
            Self::Piglit => &["shader_runner", file_name, "-auto", "-fbo"],
        };
        words.iter().map(|&word| word.into()).collect()
    }

    /// The features of its language, less those that it can never run.
    pub fn profile(self) -> Profile {
        use Feature::*;
        Profile::portable(match self {
            Self::Amber => Language::Spirv.profile().features - CubeMaps - Multisample,
            Self::Piglit => {
                let textures = Multisample | ShadowSamplers | TexelBuffers;
                let buffers = Int16 | Float16 | ScalarLayout;
                Language::Glsl.profile().features - opengl::LACKS - textures - buffers
            }
        })
    }

    /// The test of a valid case, whose shader is the one that a target with `profile` is given.
    pub fn export(self, case: &Case, profile: &Profile) -> Result<Test> {
        match self {
            Self::Amber => amber::of_case(case, profile),
            Self::Piglit => piglit::of_case(case, profile),
        }
    }

    fn cannot(self, what: impl ToString) -> Error {
        let tool = match self {
            Self::Amber => "Amber",
            Self::Piglit => "shader_runner",
        };
        Error::Inexpressible { tool, what: what.to_string() }
    }

    /// The comment at the top of a test. Both formats start comments with `#`.
    fn header(self, changes: &[&str]) -> Vec<String> {
        let command = self.command("FILE").join(" ");
        let first = format!("# Written by shadersmith. To run it: {command}");
        [first].into_iter().chain(changes.iter().map(|change| format!("# {change}"))).collect()
    }
}

/// The Amber script of anyone's module, on the launch of its reference run.
pub fn module(module: &Module, reference: &Reference) -> Result<Test> {
    amber::of_module(module, reference)
}

/// The interface of a valid case, and the values that a driver must leave in it.
fn right_answer(case: &Case) -> Result<(Interface, Expectations)> {
    let interface = Interface::new(case);
    let expected = interface.expected(&interpret::run(case, Semantics::Portable)?);
    Ok((interface, expected))
}

/// Groups of lines, with a blank line between those that are not empty.
fn paragraphs(groups: impl IntoIterator<Item = Vec<String>>) -> String {
    let groups = groups.into_iter().filter(|lines| !lines.is_empty());
    groups.map(|lines| lines.join("\n") + "\n").collect::<Vec<_>>().join("\n")
}
