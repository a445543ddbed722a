//! Generates valid shader programs whose right answer is known, to find bugs in shader compilers.

pub mod check;
pub mod emit;
mod fault;
pub mod generate;
pub mod interpret;
pub mod ir;
pub mod opt;
pub mod text;
pub mod validate;

pub use fault::Fault;
pub use ir::Case;
