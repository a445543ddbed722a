//! Bringing the types of pointers up to date with their variables.

use crate::ir::{Defs, Deref, Function, InstKind, Pointer, ValueType, Variables};

/// Gives each deref of a whole variable the type that the variable has now, and each deref that
/// leads from it the variable's mode. A cast to another mode keeps that mode.
pub fn update_pointer_types(function: &mut Function, variables: &Variables) {
    let defs = Defs::new(function);
    function.rewrite(|cursor, id| {
        let inst = &cursor.function.insts[id];
        if let Some(mut dest) = inst.dest
            && let ValueType::Pointer(old) = dest.ty
            && old.mode == old.mode.storage()
            && let Some(var) = defs.root(cursor.function, dest.id)
        {
            let new = match inst.kind {
                InstKind::Deref(Deref::Var(_)) => variables[var].pointer(),
                _ => Pointer { mode: variables[var].mode, ..old },
            };
            if new != old {
                dest.ty = new.into();
                cursor.function.insts[id].dest = Some(dest);
            }
        }
    });
}
