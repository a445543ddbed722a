//! Cases in the languages of outside compilers.

pub mod source;
pub mod spirv;
