//! Changes a case into another one that is valid and defined, with [`case()`]; or changes anyone's
//! SPIR-V, with [`module()`].
//!
//! The generator must prove that what it writes is defined, so it guards every index and every
//! divisor. A mutation proves nothing. Its result is validated and run, and dropped unless both
//! succeed. That admits programs which are defined only because of their data or their control
//! flow, and those are the programs on which an optimizer's own proofs go wrong.
//!
//! A mutation need not keep what the case computes: the interpreter gives the new right answer.
//!
//! [`module`] changes SPIR-V in the same spirit, but leaves it to its caller to judge the result.

mod case;
mod module;
mod seeded;

pub use case::{Mutated, case, names, repeatedly, unproven_feature};
pub use module::module;
pub(crate) use seeded::grown;
pub use seeded::{bytes, from_seed};

/// One way to change a case or a module.
struct Mutation<Apply> {
    name: &'static str,
    /// How often it is drawn, beside the others in its table.
    weight: usize,
    /// Gives `None` if it finds no place to apply, and may then leave its subject half changed.
    apply: Apply,
}
