//! Rewrites that take out of a valid module what shading languages cannot say.
//!
//! Each keeps the module valid, its results the same, and the ids of its variables. None takes a
//! planted fault, or our mistakes would be blamed on outside compilers.

mod arguments;
mod dispatch;
mod handles;
mod pointers;
mod points_to;

pub use arguments::{Argument, arguments};
pub use handles::handles;
pub use pointers::pointers;
pub(super) use pointers::pointers_except;
pub(super) use points_to::Derivation;
