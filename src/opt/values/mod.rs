//! Passes over SSA values.

pub mod copy_prop;
pub mod dce;
pub mod precise;

use super::Builtin;
use crate::ir::{Function, Module, PrimaryMap, VarId, Variable};

pub(super) const PASSES: &[Builtin] = &[copy_prop::PASS, dce::PASS];

/// Runs `transform` on every function, and says whether it changed any.
fn each_function(
    module: &mut Module,
    mut transform: impl FnMut(&mut Function, &PrimaryMap<VarId, Variable>) -> bool,
) -> bool {
    let functions = module.functions.values_mut();
    functions.fold(false, |changed, function| changed | transform(function, &module.variables))
}
