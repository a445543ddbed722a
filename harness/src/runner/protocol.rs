//! The messages between a runner and its parent.

use enumset::EnumSet;
use serde::{Deserialize, Serialize};
use shadersmith::ir::Feature;
use shadersmith::launch::{Bindings, Launch, Readback};

/// The device that a runner opened.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Device {
    pub name: String,
    pub driver: String,
    pub features: EnumSet<Feature>,
    /// The invocations in a subgroup, if the API has subgroups.
    pub subgroup_size: Option<u32>,
}

/// A runner's first message: its device, or why it has none.
pub type Greeting = Result<Device, String>;

/// A request to run one shader.
#[derive(Serialize, Deserialize)]
pub struct Job {
    /// What to bind and launch. It has passed [`Launch::validate`].
    pub launch: Launch,
    /// SPIR-V or GLSL.
    pub program: Vec<u8>,
    pub bindings: Bindings,
    /// Whether the program comes from one of our emitters, and so already keeps the rules for
    /// drawing in `docs/interface.md`. The Vulkan runner adapts any other module to them.
    pub is_emitted: bool,
}

/// A runner's answer to a job.
pub type Reply = Result<Readback, Problem>;

/// Why a job gave no results.
#[derive(Debug, Serialize, Deserialize)]
pub enum Problem {
    /// The driver's compiler refused the program.
    Refused(String),
    /// The case cannot be set up on this device, which says nothing about the compiler.
    Unsupported(String),
    /// The host or the device ran out of memory, or the device was lost while no shader ran. That
    /// is no fault of the compiler's, and the process is not to be trusted afterwards.
    Exhausted(String),
}

impl Problem {
    /// Says that the device lacks `what`.
    pub fn lacks(what: impl std::fmt::Display) -> Self {
        Self::Unsupported(format!("the device lacks {what}"))
    }

    /// Refuses to go on if a case needs more of something than the device has.
    pub fn check_limit(what: &str, needed: usize, limit: u32) -> Result<(), Self> {
        if needed > limit as usize {
            return Err(Self::Unsupported(format!("the device has only {limit} {what}")));
        }
        Ok(())
    }
}
