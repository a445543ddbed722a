//! Writes that may reach a `const_in` parameter.
//!
//! A write is refused if any path through phis and selects leads to such a parameter. If it were
//! refused only when every path does, a pass could make a valid function invalid by removing a branch.

use super::body::Body;
use crate::ir::{Deref, Direction, Function, InstKind, SecondaryMap, ValueId, VarId};

pub(super) fn check(body: &Body) -> Option<()> {
    let (cx, writes) = (body.cx, body.writes.as_ref()?.borrow());
    if writes.is_empty() {
        return Some(());
    }
    let leads_to = trace(body.function);
    for &(pointer, location) in writes.iter() {
        if let Some(parameter) = leads_to[pointer] {
            cx.at(location);
            let name = cx.variable_name(parameter);
            report!(cx, ConstInWrite, "this may write {name}, which is `const_in`");
        }
    }
    Some(())
}

/// For each pointer, a `const_in` parameter that it may lead to.
fn trace(function: &Function) -> SecondaryMap<ValueId, Option<VarId>> {
    let is_const_in = |var| {
        let mut params = function.params.iter();
        params.any(|param| param.var == var && param.direction == Direction::ConstIn)
    };
    let (mut pending, mut edges) = (Vec::new(), Vec::new());
    function.for_each_inst(|_, _, inst| {
        let pointer = inst.dest.filter(|dest| dest.ty.pointer().is_some());
        let Some(dest) = pointer.filter(|dest| dest.id.as_u32() < function.value_count) else {
            return;
        };
        match inst.kind {
            InstKind::Deref(Deref::Var(var)) if is_const_in(var) => pending.push((dest.id, var)),
            ref kind => kind.for_each_src(|src| edges.push((src.value, dest.id))),
        }
    });
    edges.sort_unstable();

    let mut leads_to = SecondaryMap::<ValueId, Option<VarId>>::new();
    while let Some((pointer, parameter)) = pending.pop() {
        if leads_to[pointer].replace(parameter).is_none() {
            let first = edges.partition_point(|&(from, _)| from < pointer);
            let derived = edges[first..].iter().take_while(|&&(from, _)| from == pointer);
            pending.extend(derived.map(|&(_, to)| (to, parameter)));
        }
    }
    leads_to
}
