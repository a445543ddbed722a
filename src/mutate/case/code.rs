//! Mutations of where instructions are.

use super::mutant::Mutant;
use crate::choose::Choose;
use crate::ir::analysis::{CallGraph, named_variables};
use crate::ir::edit::{Point, sweep};
use crate::ir::{Inst, InstId, InstKind};

/// Whether an instruction can stand anywhere in a block, and does some work there.
pub(super) fn is_movable(inst: &Inst) -> bool {
    !matches!(
        inst.kind,
        InstKind::Phi(_) | InstKind::Jump(_) | InstKind::Const(_) | InstKind::Deref(_)
    )
}

/// Deletes a store, a barrier, a jump or anything else that has no result.
pub fn delete(mutant: &mut Mutant) -> Option<()> {
    let (at, _) = mutant.instruction(|inst| inst.dest.is_none())?;
    mutant.function(at).blocks[at.block].insts.remove(at.position);
    mutant.repair(at);
    Some(())
}

/// Moves an instruction within its function.
pub fn move_elsewhere(mutant: &mut Mutant) -> Option<()> {
    let (from, id) = mutant.instruction(is_movable)?;
    mutant.function(from).blocks[from.block].insts.remove(from.position);
    let mut to = mutant.point_near(from)?;
    mutant.build(&mut to, |builder| builder.place(id));
    mutant.repair(to);
    Some(())
}

/// Runs an instruction a second time, somewhere in its function, and often a little differently.
pub fn copy(mutant: &mut Mutant) -> Option<()> {
    let (from, id) = mutant.instruction(is_movable)?;
    let mut to = mutant.point_near(from)?;
    let function = mutant.function(from);
    let mut copy = function.insts[id].clone();
    copy.dest = copy.dest.map(|dest| function.new_value(dest.ty));
    let (before, dest) = (to, copy.dest);
    let copy = mutant.build(&mut to, |builder| builder.add(copy));
    if !mutant.one_in(3) {
        mutant.vary(before, copy)?;
    }
    if let Some(dest) = dest {
        let mut after = mutant.after(to.function, copy)?;
        mutant.observe(&mut after, dest)?;
    }
    mutant.repair(to);
    Some(())
}

/// Removes the code, functions and variables that nothing needs, which makes room for more.
pub fn remove_unused(mutant: &mut Mutant) -> Option<()> {
    let module = &mut mutant.case.module;
    let before = (module.instruction_count(), module.declared().count());
    let calls = CallGraph::new(module);
    module.retain_functions(|id| calls.is_reachable(id));
    for function in module.functions.values_mut() {
        sweep(function, |_, inst| inst.kind.has_effect());
    }
    let named = named_variables(module);
    module.retain_variables(|var, _| named[var]);
    let is_changed = before != (module.instruction_count(), module.declared().count());
    mutant.case.compact();
    is_changed.then_some(())
}

impl Mutant<'_, '_> {
    /// Changes one thing about the instruction just after a point.
    pub(super) fn vary(&mut self, at: Point, id: InstId) -> Option<()> {
        if self.one_in(2) && self.change_operation(at, id).is_some() {
            return Some(());
        }
        let operand = self.operand_of(at, id, |_| true)?;
        self.replace(operand)
    }
}
