//! The built-in optimizer: one pass to a file, grouped by what it works on.

mod control;
mod memory;
mod pass;
mod ssa;
mod values;
mod variables;

use pass::Run;
pub use pass::{Builtin, Context, Pass};
// Exported only for the test that checks each algebraic rule against the interpreter.
#[doc(hidden)]
pub use values::algebraic::{Expr, Number, RULES, Rule};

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

/// In a list of passes, this stands for all but the lowerings, repeated until nothing changes.
pub const OPTIMIZE: &str = "-O";

/// Whether a list of built-in passes may hold this name.
pub fn is_known(name: &str) -> bool {
    name == OPTIMIZE || find(name).is_some()
}

/// Whether a pass turns one kind of code into another, such as loops into straight code or variables
/// into registers. The others move, merge or remove code within its kind.
pub(crate) fn changes_form(pass: &Builtin) -> bool {
    #[rustfmt::skip]
    const NAMES: [&str; 11] = [
        "const-fold", "scalarize", "var-copy-prop", "split-aggregates", "if-to-select", "inline",
        "unroll", "dead-cf", "vars-to-ssa", "regs-to-ssa", "out-of-ssa",
    ];
    NAMES.contains(&pass.name)
}

/// The passes of one round of `-O`: all but the lowerings, which the others would undo.
pub(crate) fn round() -> impl Iterator<Item = &'static Builtin> {
    const LOWERINGS: [&str; 4] = ["out-of-ssa", "sink", "scalarize", "lower-returns"];
    passes().filter(|pass| !LOWERINGS.contains(&pass.name))
}
