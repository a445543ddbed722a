//! Shrinks failing cases, SPIR-V modules and shader source to minimal reproducers.

pub mod case;
pub mod engine;
pub mod source;
pub mod spirv;

pub use engine::Limits;
