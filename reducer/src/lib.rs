//! Shrinks failing cases and SPIR-V modules to minimal reproducers.

pub mod engine;

pub use engine::Limits;
pub mod case;
