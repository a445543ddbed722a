//! Removing variables that nothing reads, with the writes to them.

use super::derefs::{for_each_mention, remove_unused, roots};
use crate::Fault;
use crate::ir::{InstKind, Mode, Module, SecondaryMap, Src, Type, VarId, Variable};
use crate::opt::values::precise::mark_exact;
use crate::opt::{Builtin, Context};

/// The `dead-variables` pass.
pub const PASS: Builtin = Builtin {
    name: "dead-variables",
    summary: "Removes variables that nothing reads and that are not results.",
    faults: &[ATOMIC_READ, SELECTED_POINTER],
    run,
};

const ATOMIC_READ: Fault =
    Fault::new("dead-variables-atomic", "An atomic does not count as a read of its variable.");
const SELECTED_POINTER: Fault = Fault::new(
    "dead-variables-select",
    "A variable that is read only through `select_pointer` counts as never read.",
);

fn run(module: &mut Module, context: &mut Context) -> bool {
    let roots: Vec<_> = module.functions.values().map(roots).collect();
    let mut needed = SecondaryMap::<VarId, bool>::new();
    for (id, variable) in &module.variables {
        needed[id] = is_result(variable);
    }
    for (function, roots) in module.functions.values().zip(&roots) {
        function.params.iter().for_each(|param| needed[param.var] = true);
        let mut read = |src: Src| roots[src.value].into_iter().for_each(|var| needed[var] = true);
        function.for_each_inst(|_, _, inst| match inst.kind {
            InstKind::Deref(_) | InstKind::Store { .. } => {}
            InstKind::Copy { from, .. } => read(from),
            InstKind::Atomic { .. } if context.planted(ATOMIC_READ) => {}
            InstKind::SelectPointer { .. } if context.planted(SELECTED_POINTER) => {}
            ref kind => kind.for_each_src(&mut read),
        });
    }

    let mut mentioned = SecondaryMap::<VarId, bool>::new();
    let mut changed = false;
    for (function, roots) in module.functions.values_mut().zip(&roots) {
        let dead = |pointer| roots[pointer].filter(|&var| !needed[var]);
        let dead_write = |kind: &InstKind| match *kind {
            InstKind::Store { pointer: to, .. } | InstKind::Copy { to, .. } => dead(to.value),
            _ => None,
        };
        let mut precise = false;
        function.for_each_inst(|_, _, inst| {
            precise |= dead_write(&inst.kind).is_some_and(|var| module.variables[var].precise);
        });
        changed |= precise && mark_exact(function, &module.variables);
        changed |= function.retain_insts(|_, inst| dead_write(&inst.kind).is_none());
        changed |= remove_unused(function, |pointer| dead(pointer).is_some());
        for_each_mention(function, |var| mentioned[var] = true);
    }
    module.retain_variables(|id, _| {
        let keep = needed[id] || mentioned[id];
        changed |= !keep;
        keep
    });
    changed
}

/// Whether a case reads the variable back.
fn is_result(variable: &Variable) -> bool {
    matches!(
        (variable.mode, variable.ty),
        (Mode::ShaderOut | Mode::Ssbo, _) | (Mode::Uniform, Type::Image(_))
    )
}
