//! Shrinks failing cases and SPIR-V modules to minimal reproducers.

pub mod case;
pub mod engine;
pub mod spirv;

pub use engine::Limits;
