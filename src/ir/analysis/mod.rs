//! Questions about a valid module, each answered in one place.
//!
//! | Question | Ask |
//! |---|---|
//! | Which blocks lead to which, and which dominate which? | [`Cfg`] |
//! | What constructs surround a block, and which jumps leave a region? | [`nesting`], [`Loop`], [`leaving_jumps`] |
//! | Where is a register defined, and where does a pointer lead? | [`Defs`] |
//! | Where is a register or variable used? | [`for_each_use`], [`use_counts`], [`named_variables`] |
//! | Which instructions does anything need? | [`Liveness`] |
//! | Which functions call which? | [`CallGraph`] |
//! | Which features and operations does a module use? | [`Usage`] |
//!
//! An answer describes the code as it was when the question was asked. Nothing here is updated by
//! an edit.

mod calls;
mod cfg;
mod defs;
mod ingredients;
mod liveness;
mod pointers;
mod precise;
mod structure;
mod usage;
mod uses;

pub use calls::CallGraph;
pub use cfg::Cfg;
pub use defs::Defs;
pub use ingredients::{Control, Ingredient, Qualifier, TypeKind};
pub use liveness::Liveness;
pub(crate) use precise::Precise;
pub use structure::{Loop, Nesting, depth, leaving_jumps, nesting, returns_early};
pub use usage::Usage;
pub use uses::{for_each_named_variable, for_each_use, named_variables, use_counts};
