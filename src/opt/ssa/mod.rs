//! Passes into and out of SSA form.

mod out_of_ssa;
mod phi_simplify;
mod regs_to_ssa;
mod vars_to_ssa;

use super::Builtin;

pub(super) const PASSES: &[Builtin] =
    &[vars_to_ssa::PASS, phi_simplify::PASS, out_of_ssa::PASS, regs_to_ssa::PASS];
