//! Making handle loads safe to repeat.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Defs, Function, InstId, InstKind, VarId, Variables};

/// Makes every load of a sampler or image give the same handle if it is repeated at one of its uses.
///
/// A handle may not pass through a phi, so [`repair`](super::repair) repeats its load instead. That
/// goes wrong in `h = load a; store a, other; use h`. So if a local is written after a handle is
/// loaded from it, the handle is first copied to a fresh local that nothing else writes, and is
/// loaded from there.
pub fn pin_handles(function: &mut Function, variables: &mut Variables) {
    if !function.variables().any(|var| variables[var].ty.is_handle()) {
        return;
    }
    let defs = Defs::new(function);
    let mut loads = FxHashMap::<VarId, Vec<InstId>>::default();
    let mut overwritten = FxHashSet::default();
    function.for_each_inst(|_, id, inst| {
        let (InstKind::Load { pointer }
        | InstKind::Store { pointer, .. }
        | InstKind::Copy { to: pointer, .. }) = inst.kind
        else {
            return;
        };
        let holder = defs.whole_variable(function, pointer.value);
        if let Some(var) = holder.filter(|&var| variables[var].ty.is_handle()) {
            let earlier_loads = loads.entry(var).or_default();
            if inst.kind.has_effect() {
                overwritten.extend(earlier_loads.drain(..));
            } else {
                earlier_loads.push(id);
            }
        }
    });
    function.rewrite(|cursor, id| {
        if let InstKind::Load { pointer } = cursor.function.insts[id].kind
            && overwritten.contains(&id)
            && let Some(var) = defs.whole_variable(cursor.function, pointer.value)
        {
            let handle = cursor.load(defs.value(pointer));
            let variable = variables[var].clone();
            let pinned = cursor.local(variables, variable);
            cursor.store(pinned, handle.src());
            cursor.function.insts[id].kind = InstKind::Load { pointer: pinned.src() };
        }
    });
}
