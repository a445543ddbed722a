//! Rewrites that take out of a valid module what shading languages cannot say.
//!
//! Each rewrite keeps the module valid, its results the same, and the ids of its variables. No
//! rewrite has a planted fault, because the failure would be blamed on an outside compiler.

mod address_uses;
mod addresses;
mod arguments;
mod dispatch;
mod handles;
mod pointers;
mod points_to;

pub(super) use address_uses::AddressUses;
pub use addresses::addresses;
pub use arguments::{Argument, arguments};
pub use handles::handles;
pub use pointers::pointers;
pub(super) use pointers::pointers_except;
pub(super) use points_to::Derivation;
