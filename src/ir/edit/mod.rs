//! Changes to a function, each written once for passes, lowerings, the rule breaker and the reducer.
//!
//! | To | Use |
//! |---|---|
//! | insert instructions at one place | [`Builder`] |
//! | replace instructions or constructs, or split a block | [`Cursor`] |
//! | replace the uses of registers | [`Substitution`] |
//! | keep one arm of a construct | [`splice`] |
//! | copy a region | [`Copier`] |
//! | inline calls | [`inline_calls`] |
//! | leave a function with one `return` | [`EarlyReturns`] |
//! | turn reads and writes into phis | [`Slots`] |
//! | restore SSA form after changing control flow | [`repair`] |
//! | remove what nothing needs | [`sweep`] |
//!
//! A phi names the block that an edge leaves. So when a block is split or two are joined, the later
//! part keeps its id, and no phi elsewhere needs to change.

mod builder;
mod copy;
mod cursor;
mod handles;
mod inline;
mod repair;
mod returns;
mod slots;
mod substitution;
mod sweep;
mod tree;

pub use builder::Builder;
pub use copy::Copier;
pub use cursor::Cursor;
pub use handles::pin_handles;
pub use inline::{CallSite, Inlining, inline_call, inline_calls};
pub use repair::repair;
pub(crate) use repair::{StandIn, repair_with_stand_ins};
pub use returns::EarlyReturns;
pub use slots::{Slot, Slots};
pub use substitution::Substitution;
pub use sweep::{sweep, sweep_derefs, sweep_temps};
pub(crate) use tree::MAX_DEPTH;
pub use tree::{Keep, Replacement, remove_unreachable, splice};
