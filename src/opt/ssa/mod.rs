//! Passes into and out of SSA form, and the repair of it after other edits.

mod handles;
mod repair;
mod slots;

pub use handles::pin_handles;
pub use repair::repair;
pub(super) use repair::{StandIn, repair_with_stand_ins};
pub(super) use slots::{Slot, Slots};

use super::Builtin;

pub(super) const PASSES: &[Builtin] = &[];
