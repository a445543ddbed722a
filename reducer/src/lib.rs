//! Shrinks failing cases and SPIR-V modules to minimal reproducers.

pub mod case;
pub mod engine;
pub mod spirv;
pub mod tool;

pub use engine::Limits;
