//! Removing what nothing needs.

use crate::ir::analysis::Liveness;
use crate::ir::{Function, Inst, InstId, InstKind, SecondaryMap, TempId, ValueId};

/// Keeps the instructions that `is_root` accepts, and all that they or any construct need, and
/// removes the rest. Says whether it removed any.
pub fn sweep(function: &mut Function, is_root: impl FnMut(InstId, &Inst) -> bool) -> bool {
    let liveness = Liveness::new(function, is_root);
    function.retain_insts(|id, _| liveness.is_live(id))
}

/// Removes the derefs that `may_go` accepts and nothing needs. Says whether there were any.
pub fn sweep_derefs(function: &mut Function, may_go: impl Fn(ValueId) -> bool) -> bool {
    sweep(function, |_, inst| match (&inst.kind, inst.dest) {
        (InstKind::Deref(_), Some(dest)) => !may_go(dest.id),
        _ => true,
    })
}

/// Removes the temp registers that no instruction names, and renumbers the rest.
pub fn sweep_temps(function: &mut Function) {
    if function.temps.is_empty() {
        return;
    }
    let mut is_named = SecondaryMap::<TempId, bool>::new();
    let mut accesses = Vec::new();
    function.for_each_inst(|_, id, inst| {
        if let Some(access) = inst.kind.temp() {
            is_named[access.temp] = true;
            accesses.push(id);
        }
    });
    let mut renamed = SecondaryMap::with_default(TempId::from_u32(0));
    for (id, temp) in std::mem::take(&mut function.temps) {
        if is_named[id] {
            renamed[id] = function.temps.push(temp);
        }
    }
    for id in accesses {
        if let Some(access) = function.insts[id].kind.temp_mut() {
            access.temp = renamed[access.temp];
        }
    }
}
