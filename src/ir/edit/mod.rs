//! Changes to a function, each written once for passes, lowerings, the rule breaker and the reducer.
//!
//! | To | Use |
//! |---|---|
//! | insert instructions at one place | [`Builder`] |
//! | replace instructions or constructs, or split a block | [`Cursor`] |
//! | replace the uses of registers | [`Substitution`] |
//! | keep one arm of a construct | [`splice`] |
//! | inline a call | [`inline_call`] |
//! | restore SSA form after changing control flow | [`repair`] |
//! | remove what nothing needs | [`sweep`] |
//!
//! Within the crate there are also `Copier`, which copies a region, `EarlyReturns`, which leaves a
//! function with one `return`, and `Slots`, which turns reads and writes into phis.
//!
//! A phi names the block that an edge leaves. So when a block is split or two are joined, the later
//! part keeps its id, and no phi elsewhere needs to change.

mod builder;
mod composites;
mod copy;
mod cursor;
mod handles;
mod inline;
mod point;
mod repair;
mod returns;
mod retype;
mod slots;
mod substitution;
mod sweep;
mod tree;

pub use builder::Builder;
pub(crate) use copy::Copier;
pub use cursor::Cursor;
pub use handles::pin_handles;
pub use inline::inline_call;
pub(crate) use inline::{CallSite, Inlining, inline_calls};
pub(crate) use point::Point;
pub use repair::repair;
pub(crate) use repair::{StandIn, is_repeatable, repair_with_stand_ins};
pub(crate) use returns::EarlyReturns;
pub(crate) use retype::update_pointer_types;
pub(crate) use slots::{Slot, Slots};
pub use substitution::Substitution;
pub(crate) use sweep::sweep_derefs;
pub use sweep::{sweep, sweep_temps};
pub use tree::{Keep, Replacement, splice};
pub(crate) use tree::{MAX_DEPTH, remove_unreachable};
