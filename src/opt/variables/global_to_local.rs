//! Turning globals that only the entry point uses into its locals.

use crate::Fault;
use crate::ir::edit::update_pointer_types;
use crate::ir::{Defs, FunctionId, InstKind, List, Mode, Module, SecondaryMap, VarId};
use crate::opt::{Builtin, Context, Run};

/// The `global-to-local` pass.
pub const PASS: Builtin = Builtin {
    name: "global-to-local",
    summary: "Makes a global that only the entry point uses into one of its locals.",
    faults: &[WRONG_LIST, SELECTED, ANY_FUNCTION, FORGOTTEN_USER],
    run: Run::Module(run),
};

const WRONG_LIST: Fault = Fault::new(
    "variable-wrong-list",
    "A global with an initializer gets a local's mode, but stays in the list of globals.",
);
const SELECTED: Fault = Fault::new(
    "global-to-local-select",
    "A global becomes a local, but a `select_pointer` that it feeds keeps the old mode.",
);
const ANY_FUNCTION: Fault = Fault::new(
    "global-to-local-callee",
    "A global moves into its only user, though that function is called more than once.",
);
const FORGOTTEN_USER: Fault = Fault::new(
    "global-to-local-forgotten-user",
    "A global that is known to have several users is given to the next function that names it.",
);

/// The functions that use a variable.
#[derive(Clone, Copy, Default, PartialEq)]
enum Users {
    #[default]
    None,
    One(FunctionId),
    /// Several functions, or a phi, select or address whose type would need the new mode too.
    Several,
}

fn run(module: &mut Module, context: &mut Context) -> bool {
    if module.list(List::Globals).is_empty() {
        return false;
    }
    let defs: Vec<Defs> = module.functions.values().map(Defs::new).collect();
    let users = users(module, &defs, context);
    let mut changed = false;
    for var in std::mem::take(module.list_mut(List::Globals)) {
        // Only the entry point may take a global. Any other function may be called twice, and
        // expect the global to keep its value between the calls.
        let list = match users[var] {
            Users::One(user) if user == module.entry || context.planted(ANY_FUNCTION) => {
                module.variables[var].mode = Mode::FunctionTemp;
                changed = true;
                if context.planted(WRONG_LIST) && module.variables[var].initializer.is_some() {
                    module.list_mut(List::Globals)
                } else {
                    &mut module.functions[user].locals
                }
            }
            _ => module.list_mut(List::Globals),
        };
        list.push(var);
    }
    if changed {
        for function in module.functions.values_mut() {
            update_pointer_types(function, &module.variables);
        }
    }
    changed
}

fn users(module: &Module, defs: &[Defs], context: &Context) -> SecondaryMap<VarId, Users> {
    let mut users = SecondaryMap::new();
    for ((id, function), defs) in module.functions.iter().zip(defs) {
        function.for_each_inst(|_, _, inst| match inst.kind {
            InstKind::Deref(deref) if let Some(var) = deref.variable() => {
                let is_alone = [Users::None, Users::One(id)].contains(&users[var])
                    || users[var] == Users::Several && context.planted(FORGOTTEN_USER);
                users[var] = if is_alone { Users::One(id) } else { Users::Several };
            }
            InstKind::SelectPointer { .. } if context.planted(SELECTED) => {}
            ref kind if kind.hides_pointers() => kind.for_each_src(|src| {
                if let Some(var) = defs.root(function, src.value) {
                    users[var] = Users::Several;
                }
            }),
            _ => {}
        });
    }
    users
}
