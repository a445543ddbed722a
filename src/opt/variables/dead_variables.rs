//! Removing variables that nothing reads, with the writes to them.

use crate::Fault;
use crate::ir::analysis::named_variables;
use crate::ir::edit::sweep_derefs;
use crate::ir::{
    Defs, Function, InstKind, Mode, Module, SecondaryMap, Src, Type, VarId, Variable, Variables,
};
use crate::opt::{Builtin, Context, Run};

/// The `dead-variables` pass.
pub const PASS: Builtin = Builtin {
    name: "dead-variables",
    summary: "Removes variables that nothing reads and that are not results.",
    faults: &[ATOMIC_READ, SELECTED_POINTER, COPIED_PART, ARGUMENT],
    run: Run::Module(run),
};

const ATOMIC_READ: Fault =
    Fault::new("dead-variables-atomic", "An atomic does not count as a read of its variable.");
const SELECTED_POINTER: Fault = Fault::new(
    "dead-variables-select",
    "A variable that is read only through `select_pointer` counts as never read.",
);
const COPIED_PART: Fault = Fault::new(
    "dead-variables-copied-part",
    "A copy from an element or member does not count as a read of its variable.",
);
const ARGUMENT: Fault = Fault::new(
    "dead-variables-argument",
    "Passing a pointer to a call does not count as a read of its variable.",
);

fn run(module: &mut Module, context: &mut Context) -> bool {
    let defs: Vec<Defs> = module.functions.values().map(Defs::new).collect();
    let is_needed = needed_variables(module, &defs, context);
    let mut changed = false;
    for (function, defs) in module.functions.values_mut().zip(&defs) {
        changed |= remove_writes(function, defs, &module.variables, &is_needed);
    }
    let is_named = named_variables(module);
    module.retain_variables(|id, _| {
        let keep = is_needed[id] || is_named[id];
        changed |= !keep;
        keep
    });
    changed
}

/// The variables that are results or parameters, or that something may read.
fn needed_variables(
    module: &Module,
    defs: &[Defs],
    context: &Context,
) -> SecondaryMap<VarId, bool> {
    let mut is_needed = SecondaryMap::with_capacity(module.variables.len());
    for (id, variable) in &module.variables {
        is_needed[id] = is_result(variable);
    }
    for (function, defs) in module.functions.values().zip(defs) {
        for param in &function.params {
            is_needed[param.var] = true;
        }
        let mut read = |src: Src| {
            if let Some(var) = defs.root(function, src.value) {
                is_needed[var] = true;
            }
        };
        function.for_each_inst(|_, _, inst| match inst.kind {
            InstKind::Alu(_) | InstKind::Deref(_) | InstKind::Store { .. } => {}
            InstKind::Copy { from, .. }
                if context.planted(COPIED_PART)
                    && defs.whole_variable(function, from.value).is_none() => {}
            InstKind::Copy { from, .. } => read(from),
            InstKind::Atomic { .. } if context.planted(ATOMIC_READ) => {}
            InstKind::SelectPointer { .. } if context.planted(SELECTED_POINTER) => {}
            InstKind::Call { .. } if context.planted(ARGUMENT) => {}
            ref kind => kind.for_each_src(&mut read),
        });
    }
    is_needed
}

/// Removes the writes to the variables that are not needed, and the derefs of them.
fn remove_writes(
    function: &mut Function,
    defs: &Defs,
    variables: &Variables,
    is_needed: &SecondaryMap<VarId, bool>,
) -> bool {
    // For each deref that leads into a variable that is not needed, that variable.
    let mut dead_root = SecondaryMap::<_, Option<VarId>>::new();
    let mut feeds_precise = false;
    let dead_target = |kind: &InstKind, dead_root: &SecondaryMap<_, _>| match *kind {
        InstKind::Store { pointer: to, .. } | InstKind::Copy { to, .. } => dead_root[to.value],
        _ => None::<VarId>,
    };
    function.for_each_inst(|_, _, inst| {
        if let (InstKind::Deref(_), Some(dest)) = (&inst.kind, inst.dest)
            && let Some(var) = defs.root(function, dest.id).filter(|&var| !is_needed[var])
        {
            dead_root[dest.id] = Some(var);
        }
        feeds_precise |=
            dead_target(&inst.kind, &dead_root).is_some_and(|var| variables[var].precise);
    });
    if dead_root.is_empty() {
        return false;
    }
    (feeds_precise && function.mark_exact(variables))
        | function.retain_insts(|_, inst| dead_target(&inst.kind, &dead_root).is_none())
        | sweep_derefs(function, |pointer| dead_root[pointer].is_some())
}

/// Whether a case reads the variable back.
fn is_result(variable: &Variable) -> bool {
    matches!(
        (variable.mode, variable.ty),
        (Mode::ShaderOut | Mode::Ssbo, _) | (Mode::Uniform, Type::Image(_))
    )
}
