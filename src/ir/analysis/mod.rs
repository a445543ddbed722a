//! Questions about a valid module, each answered in one place.
//!
//! | Question | Ask |
//! |---|---|
//! | Which blocks lead to which, and which dominate which? | [`Cfg`] |
//! | Where is a register defined, and where does a pointer lead? | [`Defs`] |
//! | Which variables are used? | [`named_variables`] |
//! | Which variables can be reached by address? | [`escaped_variables`] |
//! | Which instructions does anything need? | [`Liveness`] |
//! | Which functions call which? | [`CallGraph`] |
//! | Which features and operations does a module use? | [`Usage`] |
//!
//! Within the crate, `structure` tells what surrounds a block and which jumps leave a region, `uses`
//! where registers are read, and `precise` what feeds a `precise` variable. `indexing` tells
//! which indices are dynamically uniform, `declarations` which forms a variable can take, and
//! `range` what bounds a value.
//!
//! An answer describes the code as it was when the question was asked. Nothing here is updated by
//! an edit.

mod calls;
mod cfg;
mod declarations;
mod defs;
mod escapes;
mod indexing;
mod ingredients;
mod liveness;
mod pointers;
mod precise;
mod range;
mod structure;
mod usage;
mod uses;

pub use calls::CallGraph;
pub use cfg::Cfg;
pub(crate) use declarations::{DECLARATION_FORMS, separable_buffers, suitable_forms};
pub use defs::Defs;
pub use escapes::escaped_variables;
pub(crate) use indexing::{Use, variable_uses};
pub use ingredients::{Control, Descriptors, Ingredient, Qualifier, TypeKind};
pub use liveness::Liveness;
pub(crate) use precise::Precise;
pub(crate) use range::{Range, power_of_two};
pub(crate) use structure::{
    Loop, Nesting, conditional_jump, depth, leaving_jumps, nesting, returns_early,
};
pub use usage::Usage;
pub use uses::named_variables;
pub(crate) use uses::{for_each_named_variable, use_counts};
