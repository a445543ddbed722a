//! Passes over SSA values.

pub mod algebraic;
pub mod const_fold;
pub mod copy_prop;
pub mod cse;
pub mod dce;
pub mod fuse_fma;
pub mod precise;
pub mod scalarize;

use super::Builtin;
use crate::ir::{
    Function, Module, PrimaryMap, SecondaryMap, Substitution, ValueId, VarId, Variable,
};

pub(super) const PASSES: &[Builtin] = &[
    const_fold::PASS,
    algebraic::PASS,
    copy_prop::PASS,
    cse::PASS,
    dce::PASS,
    scalarize::PASS,
    fuse_fma::PASS,
];

/// Runs `transform` on every function, and says whether it changed any.
fn each_function(
    module: &mut Module,
    mut transform: impl FnMut(&mut Function, &PrimaryMap<VarId, Variable>) -> bool,
) -> bool {
    let functions = module.functions.values_mut();
    functions.fold(false, |changed, function| changed | transform(function, &module.variables))
}

/// Rewrites the uses of the replaced registers and removes their instructions. Says whether there
/// were any.
pub(super) fn replace(function: &mut Function, substitution: &Substitution) -> bool {
    function.substitute(substitution);
    !substitution.is_empty()
        && function
            .retain_insts(|_, inst| inst.dest.is_none_or(|dest| !substitution.contains(dest.id)))
}

/// How many operands read each register.
pub(super) fn use_counts(function: &Function) -> SecondaryMap<ValueId, u32> {
    let mut uses = SecondaryMap::with_capacity(function.value_count as usize);
    function.for_each_src(|src| uses[src.value] += 1);
    uses
}
