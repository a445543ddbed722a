//! Running compiled shaders on a Vulkan, OpenGL or OpenCL driver, which is loaded at run time.
//!
//! The driver lives in a child process, `shadersmith __runner`, so that a crash or a hang costs one
//! case. `client` is the parent's side, `server` the child's, and `protocol` what passes between.

#![warn(clippy::undocumented_unsafe_blocks)]

mod client;
pub(crate) mod drawing;
mod opencl;
pub(crate) mod opengl;
mod protocol;
mod server;
pub(crate) mod vulkan;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantNames};

pub(crate) use client::{Outcome, Runner};
pub(crate) use protocol::Job;
pub use server::host;

use crate::Language;

/// The hidden subcommand that makes a process a runner.
const SUBCOMMAND: &str = "__runner";

/// The status of a Rust program that panicked: in a runner, our own fault and not the driver's.
pub(crate) const PANICKED: i32 = 101;

/// What runs the program that a target's steps write.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Display,
    EnumString,
    VariantNames,
    Serialize,
    Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum RunnerKind {
    /// Our own SPIR-V interpreter, in this process.
    Interpreter,
    /// A Vulkan 1.3 driver. A driver's name is also that of the preset that tests it.
    Vulkan,
    /// An OpenGL 4.5 driver, through EGL.
    Opengl,
    /// An OpenCL driver that takes SPIR-V.
    Opencl,
    /// Nothing, so no results are compared.
    None,
}

impl RunnerKind {
    /// The language of the programs that the runner takes.
    pub(crate) fn language(self) -> Option<Language> {
        match self {
            Self::Interpreter | Self::Vulkan => Some(Language::Spirv),
            Self::Opengl => Some(Language::Glsl),
            Self::Opencl => Some(Language::Kernel),
            Self::None => None,
        }
    }

    pub(crate) fn api(self) -> Option<Api> {
        match self {
            Self::Vulkan => Some(Api::Vulkan),
            Self::Opengl => Some(Api::Opengl),
            Self::Opencl => Some(Api::Opencl),
            Self::Interpreter | Self::None => None,
        }
    }
}

/// The runners that are drivers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Api {
    Vulkan,
    Opengl,
    Opencl,
}
