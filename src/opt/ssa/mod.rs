//! Passes into and out of SSA form, and the repair of it after other edits.

mod handles;
pub mod out_of_ssa;
pub mod phi_simplify;
pub mod regs_to_ssa;
mod repair;
mod slots;
pub mod vars_to_ssa;

pub use handles::pin_handles;
pub use repair::repair;
pub(super) use repair::{StandIn, repair_with_stand_ins};
pub(super) use slots::{Slot, Slots};

use super::Builtin;

pub(super) const PASSES: &[Builtin] =
    &[vars_to_ssa::PASS, phi_simplify::PASS, out_of_ssa::PASS, regs_to_ssa::PASS];
