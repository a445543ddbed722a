//! Cases in the languages of outside compilers.
//!
//! Every emitter takes a valid [`Case`](crate::Case) and follows one [`Interface`].

mod constants;
mod declarations;
mod interface;
mod kernel_interface;
pub mod lower;
mod results;
pub mod source;
pub mod spirv;

pub use constants::SpecConstant;
pub use interface::{Attribute, Interface, Resource, ResourceKind, TextureInfo};
pub use kernel_interface::KernelInterface;
pub use results::{DecodeError, Results, Slot};

pub use crate::ir::Layout;

/// Why a valid case could not be emitted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The case uses something that the language, or the target's profile, lacks.
    #[error("the {language} target lacks {what}")]
    Unsupported {
        /// The language, such as `WGSL`.
        language: &'static str,
        /// What it lacks, such as `64-bit floats`.
        what: String,
    },
}

impl Error {
    /// Says that `language` lacks `what`.
    pub fn unsupported(language: &'static str, what: impl ToString) -> Self {
        Self::Unsupported { language, what: what.to_string() }
    }
}
