//! The one place where the reducer runs built-in passes.
//!
//! The reducer does not trust a pass to be correct. A pass runs with no fault planted, and its
//! result is validated, interpreted and tested like any other candidate.

use shadersmith::ir::Module;
use shadersmith::opt::{self, Context, Pass};

/// The names of the built-in passes.
pub(super) fn names() -> impl Iterator<Item = &'static str> {
    opt::passes().map(|pass| pass.name)
}

/// Runs a built-in pass on a valid module.
pub(super) fn run(name: &str, module: &mut Module) {
    opt::find(name).expect("a built-in pass").run(module, &mut Context::default());
}

/// How much an entry of a case's list of passes adds to its size. `-O` stands for many passes.
pub(super) fn weight(name: &str) -> usize {
    if name == opt::OPTIMIZE { 1000 } else { 1 }
}
