//! The built-in optimizer: one pass to a file, grouped by what it works on.

pub mod control;
pub mod memory;
mod pass;
pub mod ssa;
pub mod values;
pub mod variables;

pub use pass::{Builtin, Context, Pass};

/// Every built-in pass.
pub fn passes() -> impl Iterator<Item = &'static Builtin> {
    [values::PASSES, memory::PASSES, variables::PASSES, control::PASSES, ssa::PASSES]
        .into_iter()
        .flatten()
}

/// The built-in pass with this name.
pub fn find(name: &str) -> Option<&'static Builtin> {
    passes().find(|pass| pass.name == name)
}
