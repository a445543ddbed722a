//! Where registers and variables are used.

use crate::ir::{Deref, Function, InstKind, Module, SecondaryMap, ValueId, VarId};

/// How many operands read each register.
pub fn use_counts(function: &Function) -> SecondaryMap<ValueId, u32> {
    let mut counts = function.value_table();
    function.for_each_src(|src| counts[src.value] += 1);
    counts
}

/// Visits the variable of each deref of a whole variable.
pub fn for_each_named_variable(function: &Function, mut visit: impl FnMut(VarId)) {
    function.for_each_inst(|_, _, inst| {
        if let InstKind::Deref(Deref::Var(var)) = inst.kind {
            visit(var);
        }
    });
}

/// For each variable, whether an instruction of any function names it.
pub fn named_variables(module: &Module) -> SecondaryMap<VarId, bool> {
    let mut named = SecondaryMap::new();
    named.resize(module.variables.len());
    for function in module.functions.values() {
        for_each_named_variable(function, |var| named[var] = true);
    }
    named
}
