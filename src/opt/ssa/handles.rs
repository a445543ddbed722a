//! Making handle loads safe to repeat.

use crate::ir::{
    Builder, Deref, Function, InstKind, PrimaryMap, SecondaryMap, ValueId, VarId, Variable,
};

/// Makes every handle load give the same handle if it is repeated at one of its uses.
///
/// A load from a local that is overwritten further on goes through a fresh local instead.
pub fn pin_handles(function: &mut Function, variables: &mut PrimaryMap<VarId, Variable>) {
    if !function.variables().any(|var| variables[var].ty.is_handle()) {
        return;
    }
    let mut root = SecondaryMap::<ValueId, Option<VarId>>::new();
    let mut loads = SecondaryMap::<VarId, Vec<_>>::new();
    let mut overtaken = Vec::new();
    function.for_each_inst(|block, id, inst| match (&inst.kind, inst.dest) {
        (&InstKind::Deref(Deref::Var(var)), Some(dest)) if variables[var].ty.is_handle() => {
            root[dest.id] = Some(var);
        }
        (InstKind::Deref(Deref::Cast { parent }), Some(dest)) => root[dest.id] = root[parent.value],
        (InstKind::Load { pointer }, Some(dest)) => {
            root[pointer.value].into_iter().for_each(|var| loads[var].push((block, id, dest, var)));
        }
        (InstKind::Store { pointer: to, .. } | InstKind::Copy { to, .. }, _) => {
            root[to.value].into_iter().for_each(|var| overtaken.append(&mut loads[var]));
        }
        _ => {}
    });
    for (block, load, dest, var) in overtaken {
        let pinned = variables.push(variables[var].clone());
        function.locals.push(pinned);
        let position = function.blocks[block].insts.iter().take_while(|&&id| id != load).count();
        let original = function.insts[load].kind.clone();
        let mut builder = Builder::at(function, block, position);
        let handle = builder.value(dest.ty, original);
        let pointer = builder.var(pinned, &variables[pinned]);
        builder.store(pointer, handle.src());
        function.insts[load].kind = InstKind::Load { pointer: pointer.src() };
    }
}
