//! Running compiled shaders on a Vulkan or OpenGL driver, which is loaded at run time.
//!
//! The driver lives in a child process, `shadersmith __runner`, so that a crash or a hang costs one
//! case. `client` is the parent's side, `server` the child's, and `protocol` what passes between.

mod client;
mod drawing;
mod opengl;
mod protocol;
mod server;
mod vulkan;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

pub(crate) use client::{Outcome, Runner};
pub use server::host;
pub(crate) use shadersmith::launch::Bindings;

/// The hidden subcommand that makes a process a runner.
const SUBCOMMAND: &str = "__runner";

/// The status of a Rust program that panicked: in a runner, our own fault and not the driver's.
pub(crate) const PANICKED: i32 = 101;

/// A graphics API that can run cases. Its name is also that of the preset that tests its driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Api {
    /// Vulkan 1.3, which takes SPIR-V.
    Vulkan,
    /// OpenGL 4.5 through EGL, which takes GLSL.
    Opengl,
}
