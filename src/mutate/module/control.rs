//! Mutations that add control flow.
//!
//! Each splits a block. The first part keeps the label, so the branches to the block stay as they
//! are, and the phis after it are told the label of the last part.

use rspirv::spirv::{ExecutionModel, LoopControl, Op};
use rustc_hash::FxHashMap;

use super::mutant::Mutant;
use crate::choose::Choose;
use crate::ir::Scalar;
use crate::spirv::{Block, Id, Inst, Operand};

/// The most times that a new loop runs.
const MOST_TRIPS: usize = 4;

/// Puts some instructions in an arm of a new selection or switch. Each other arm has a copy of
/// them, or is empty.
pub fn wrap_in_branch(mutant: &mut Mutant) -> Option<()> {
    let stretch = mutant.stretch(|_, _| true)?;
    let (block, escapes, merge) = (mutant.block(), mutant.escapes(&stretch), mutant.draft.fresh());
    let is_switch = mutant.u.one_in(3);
    let count = 1 + mutant.u.below(if is_switch { 4 } else { 2 });
    let arms = Vec::from_iter((0..count).map(|_| mutant.draft.fresh()));
    let has_empty_arm = if is_switch { mutant.u.one_in(2) } else { count == 1 };
    let (last, others) =
        if has_empty_arm { (merge, &arms[..]) } else { (arms[count - 1], &arms[..count - 1]) };
    // For each value that escapes, the operands of its phi.
    let mut sources = vec![Vec::new(); escapes.len()];
    for (escape, sources) in escapes.iter().zip(&mut sources).filter(|_| has_empty_arm) {
        sources.extend([mutant.value(escape.ty), block.id]);
    }

    if is_switch {
        let selector = mutant.unknown(Scalar::U32.by(1));
        let mut operands = [selector, last].map(Operand::Id).to_vec();
        for (number, &arm) in (0..).zip(others) {
            operands.extend([Operand::Literal(number), Operand::Id(arm)]);
        }
        mutant.begin_selection(merge);
        mutant.insert(Op::Switch, &operands);
    } else {
        mutant.branch_on_any_condition(merge, [arms[0], last]);
    }
    for (index, &arm) in arms.iter().enumerate() {
        let (next, mut names) = (arms.get(index + 1).copied(), FxHashMap::default());
        mutant.label(arm);
        if next.is_some() {
            for at in stretch.clone() {
                let copy = mutant.copy(at, &mut names);
                mutant.draft.insert(stretch.start, copy);
            }
        } else {
            mutant.cursor = stretch.end;
        }
        let target = next.filter(|_| is_switch && mutant.u.one_in(4)).unwrap_or(merge);
        mutant.branch(target);
        for (escape, sources) in escapes.iter().zip(&mut sources).filter(|_| target == merge) {
            sources.extend([*names.get(&escape.id).unwrap_or(&escape.id), arm]);
        }
    }
    mutant.resume(merge);
    for (escape, sources) in escapes.iter().zip(sources) {
        let phi = mutant.emit(Op::Phi, escape.ty, &sources);
        mutant.redirect(&stretch, escape.id, phi);
    }
    Some(())
}

/// Puts some instructions in a new counted loop, and may have them use its counter.
pub fn wrap_in_loop(mutant: &mut Mutant) -> Option<()> {
    let stretch = mutant.stretch(|_, _| true)?;
    let (block, escapes) = (mutant.block(), mutant.escapes(&stretch));
    let [header, body, latch, merge, counter, next] = [(); 6].map(|()| mutant.draft.fresh());
    let shape = mutant.u.pick([Scalar::I32, Scalar::U32])?.by(1);
    let (ty, boolean) = (mutant.ty(shape), mutant.ty(Scalar::Bool.by(1)));
    let (step, trips) = (1 + mutant.u.below(2), 1 + mutant.u.below(MOST_TRIPS));
    let low = 1 + mutant.u.below(2);
    let high = low + step * trips;
    let (first, advance, test, limit) = mutant.u.pick([
        (low - 1, Op::IAdd, Op::SLessThan, high - 1),
        (low - 1, Op::IAdd, Op::ULessThan, high - 1),
        (low, Op::IAdd, Op::SLessThanEqual, high - 1),
        (low, Op::IAdd, Op::INotEqual, high),
        (high, Op::ISub, Op::SGreaterThan, low),
        (high, Op::ISub, Op::UGreaterThanEqual, low + 1),
    ])?;
    let [first, step, limit] = [first, step, limit].map(|n| mutant.constant_of(shape, &[n as u64]));
    let initial = Vec::from_iter(escapes.iter().map(|escape| mutant.value(escape.ty)));
    let tests_first = !mutant.u.one_in(3);
    // Unrolling loops within loops takes time that grows exponentially with their depth.
    let is_unrolled = mutant.loops_around().next().is_none() && mutant.u.one_in(2);
    let control = if is_unrolled { LoopControl::UNROLL } else { LoopControl::NONE };

    mutant.branch(header);
    mutant.label(header);
    let sources = [first, block.id, next, latch].map(Operand::Id);
    mutant.draft.insert(stretch.start, Inst::new(Op::Phi, ty, counter, &sources));
    let mut carried = Vec::new();
    for (escape, initial) in escapes.iter().zip(initial) {
        let phi = mutant.emit(Op::Phi, escape.ty, &[initial, block.id, escape.id, latch]);
        carried.push((phi, escape.ty));
        if tests_first {
            mutant.redirect(&stretch, escape.id, phi);
        }
    }
    let goes_on = tests_first.then(|| mutant.emit(test, boolean, &[counter, limit]));
    mutant.insert(
        Op::LoopMerge,
        &[Operand::Id(merge), Operand::Id(latch), Operand::Literal(control.bits())],
    );
    mutant.branch_while(goes_on, body, merge);
    mutant.label(body);

    let (changing, changing_type) = mutant.u.pick(carried.into_iter().chain([(counter, ty)]))?;
    let operand = mutant.operand(|_, operand| stretch.contains(&operand.user));
    if let Some(operand) = operand
        && let Some((from, to)) = mutant.shape(changing_type).zip(mutant.shape(operand.ty))
    {
        let value = mutant.adapt(changing, from, to);
        let value = mutant.combine(operand.value, value, to);
        mutant.set_operand(operand, value);
    }

    mutant.cursor = stretch.end;
    mutant.branch(latch);
    mutant.label(latch);
    mutant
        .draft
        .insert(stretch.end, Inst::new(advance, ty, next, &[counter, step].map(Operand::Id)));
    let goes_on = (!tests_first).then(|| mutant.emit(test, boolean, &[next, limit]));
    mutant.branch_while(goes_on, header, merge);
    mutant.resume(merge);
    Some(())
}

/// Adds a selection around a return, a break, a continue or a discard.
pub fn add_jump(mutant: &mut Mutant) -> Option<()> {
    let (module, flow, points) = (mutant.module, &mutant.module.flow, mutant.all_points());
    mutant.cursor = mutant.u.pick(points).filter(|&at| mutant.is_seam(at))?;
    let here = flow.block_at(mutant.cursor)?;
    // A continue construct may be left only at its end.
    let mut targets = mutant.loops_around().filter_map(|header| header.continues);
    if targets.any(|target| mutant.dominators.dominates(target, here)) {
        return None;
    }
    let mut jumps = Vec::new();
    let returned = module[mutant.function().start].ty;
    if module.is_void(returned) {
        jumps.push(Inst::new(Op::Return, 0, 0, &[]));
    } else if mutant.draft.has_constants(returned) {
        jumps.push(Inst::new(Op::ReturnValue, 0, 0, &[Operand::Id(mutant.value(returned))]));
    }
    if module.entry_points().all(|entry| entry.model == Some(ExecutionModel::Fragment)) {
        jumps.push(Inst::new(Op::Kill, 0, 0, &[]));
    }
    if let Some(header) = mutant.loops_around().next() {
        let targets = header.merge.into_iter().chain(header.continues);
        jumps.extend(targets.map(|target| Inst::branch(flow[target].id)));
    }
    let jump = mutant.u.pick(jumps)?;
    let [arm, merge] = [(); 2].map(|()| mutant.draft.fresh());
    mutant.has_new_edge = jump.op == Op::Branch;
    mutant.branch_on_any_condition(merge, [arm, merge]);
    mutant.label(arm);
    mutant.draft.insert(mutant.cursor, jump);
    mutant.resume(merge);
    Some(())
}

impl<'m> Mutant<'_, 'm, '_> {
    /// The headers of the loops around the cursor, from the inside out.
    fn loops_around(&self) -> impl Iterator<Item = &'m Block> + use<'m> {
        let flow = &self.module.flow;
        let around = std::iter::successors(Some(self.block()), |block| Some(&flow[block.parent?]));
        around.filter(|block| block.continues.is_some())
    }

    fn label(&mut self, id: Id) {
        self.draft.insert(self.cursor, Inst::label(id));
    }

    /// Starts the last part of the block that is being split.
    fn resume(&mut self, id: Id) {
        self.label(id);
        self.draft.hand_over_edges(self.block(), id);
    }

    fn branch(&mut self, target: Id) {
        self.draft.insert(self.cursor, Inst::branch(target));
    }

    /// Branches to `target`, unless there is a condition and it is false.
    fn branch_while(&mut self, condition: Option<Id>, target: Id, exit: Id) {
        match condition {
            Some(holds) => {
                self.insert(Op::BranchConditional, &[holds, target, exit].map(Operand::Id))
            }
            None => self.branch(target),
        }
    }

    fn begin_selection(&mut self, merge: Id) {
        self.insert(Op::SelectionMerge, &[Operand::Id(merge), Operand::Literal(0)]);
    }

    fn branch_on_any_condition(&mut self, merge: Id, mut arms: [Id; 2]) {
        let condition = self.condition(1);
        arms.rotate_left(self.u.below(2));
        self.begin_selection(merge);
        self.branch_while(Some(condition), arms[0], arms[1]);
    }
}
