//! Turning globals that only the entry point uses into its locals.

use super::derefs::roots;
use crate::Fault;
use crate::ir::{FunctionId, InstKind, List, Mode, Module, SecondaryMap, ValueType, VarId};
use crate::opt::{Builtin, Context};

/// The `global-to-local` pass.
pub const PASS: Builtin = Builtin {
    name: "global-to-local",
    summary: "Makes a global that only the entry point uses into one of its locals.",
    faults: &[WRONG_LIST, SELECTED],
    run,
};

const WRONG_LIST: Fault = Fault::new(
    "variable-wrong-list",
    "A global with an initializer gets a local's mode, but stays in the list of globals.",
);
const SELECTED: Fault = Fault::new(
    "global-to-local-select",
    "A global becomes a local, but a `select_pointer` that it feeds keeps the old mode.",
);

#[derive(Clone, Copy, Default, PartialEq)]
enum Users {
    #[default]
    None,
    One(FunctionId),
    /// Several functions, or a phi or select whose other pointers would need the new mode too.
    Tangled,
}

fn run(module: &mut Module, context: &mut Context) -> bool {
    if module.list(List::Globals).is_empty() {
        return false;
    }
    let users = users(module, context);
    let mut changed = false;
    for var in std::mem::take(module.list_mut(List::Globals)) {
        // Any other function may run twice, and expect the global to keep its value.
        let moves = users[var] == Users::One(module.entry);
        if moves {
            module.variables[var].mode = Mode::FunctionTemp;
            changed = true;
        }
        let stays = context.planted(WRONG_LIST) && module.variables[var].initializer.is_some();
        if moves && !stays {
            module.functions[module.entry].locals.push(var);
        } else {
            module.list_mut(List::Globals).push(var);
        }
    }
    if changed {
        update_pointer_modes(module);
    }
    changed
}

fn users(module: &Module, context: &Context) -> SecondaryMap<VarId, Users> {
    let mut users = SecondaryMap::new();
    for (id, function) in &module.functions {
        let roots = roots(function);
        function.for_each_inst(|_, _, inst| {
            if let Some(var) = inst.dest.and_then(|dest| roots[dest.id]) {
                let alone = [Users::None, Users::One(id)].contains(&users[var]);
                users[var] = if alone { Users::One(id) } else { Users::Tangled };
            } else if inst.kind.is_phi()
                || matches!(inst.kind, InstKind::SelectPointer { .. }) && !context.planted(SELECTED)
            {
                let merged = inst.kind.srcs().into_iter().filter_map(|src| roots[src.value]);
                merged.for_each(|var| users[var] = Users::Tangled);
            }
        });
    }
    users
}

fn update_pointer_modes(module: &mut Module) {
    let function = &mut module.functions[module.entry];
    let roots = roots(function);
    function.for_each_inst_mut(|inst| {
        if let Some(dest) = &mut inst.dest
            && let (Some(var), ValueType::Pointer(pointer)) = (roots[dest.id], &mut dest.ty)
            && pointer.mode == Mode::ShaderTemp
        {
            pointer.mode = module.variables[var].mode;
        }
    });
}
