//! Mutations of where instructions are, and of the control flow around them.

use super::mutant::Mutant;
use crate::choose::Choose;
use crate::ir::edit::{Copier, Point, StandIn, repair, repair_with_stand_ins};
use crate::ir::{
    BlockId, Builder, ConstructKind, Inst, InstKind, Jump, Op, PhiSource, Region, Scalar, Src,
    Stage,
};

/// The most instructions that are wrapped in a new construct.
const LONGEST_STRETCH: usize = 8;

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
    let function = mutant.function(at);
    function.blocks[at.block].insts.remove(at.position);
    repair(function);
    Some(())
}

/// Moves an instruction within its function. A use that it no longer reaches reads poison.
pub fn move_elsewhere(mutant: &mut Mutant) -> Option<()> {
    let (from, id) = mutant.instruction(is_movable)?;
    mutant.function(from).blocks[from.block].insts.remove(from.position);
    let mut to = mutant.point_near(from)?;
    mutant.build(&mut to, |builder| builder.place(id));
    repair(mutant.function(to));
    Some(())
}

/// Runs an instruction a second time, somewhere in its function.
pub fn copy(mutant: &mut Mutant) -> Option<()> {
    let (from, id) = mutant.instruction(is_movable)?;
    let mut to = mutant.point_near(from)?;
    let function = mutant.function(from);
    let mut copy = function.insts[id].clone();
    copy.dest = copy.dest.map(|dest| function.new_value(dest.ty));
    let dest = copy.dest;
    mutant.build(&mut to, |builder| builder.add(copy));
    if let Some(dest) = dest {
        mutant.observe(&mut to, dest)?;
    }
    repair(mutant.function(to));
    Some(())
}

/// Puts some instructions in one arm of a new `if`, or in both.
pub fn wrap_in_branch(mutant: &mut Mutant) -> Option<()> {
    let mut at = mutant.instruction(is_movable)?.0;
    let condition = mutant.condition(&mut at)?;
    let (then, has_copy) = (mutant.take_stretch(at), !mutant.one_in(3));
    let (function, mut copier) = (mutant.function(at), Copier::default());
    let otherwise = match has_copy {
        true => copier.region(None, function, &then),
        false => Region::new(function.new_block()),
    };
    let block = otherwise.entry;
    let mut copies = Vec::from_iter(copier.values());
    copies.sort();
    let stand_ins = copies.into_iter().map(|(original, value)| StandIn { original, block, value });
    at.insert_construct(&mut mutant.case.module, ConstructKind::If { condition, then, otherwise });
    repair_with_stand_ins(mutant.function(at), stand_ins.collect());
    Some(())
}

/// Puts some instructions in a new loop, which runs them up to three times.
pub fn wrap_in_loop(mutant: &mut Mutant) -> Option<()> {
    let mut at = mutant.instruction(is_movable)?.0;
    let trips = mutant.below(4) as u32;
    let [one, limit] = [1, trips].map(|n| mutant.build(&mut at, |builder| builder.index(n)).src());
    let body = mutant.take_stretch(at);
    let (header, function) = (body.entry, mutant.function(at));
    if trips == 0 {
        let kind = function.run_once(body);
        at.insert_construct(&mut mutant.case.module, kind);
    } else {
        let (counter, latch) = (function.new_value(Scalar::U32), function.new_block());
        let mut builder = Builder::at_end(function, latch);
        let next = builder.alu(Op::Iadd, Scalar::U32, &[counter.src(), one]).src();
        let is_done = builder.alu(Op::Ige, Scalar::Bool, &[counter.src(), limit]).src();
        let kind =
            ConstructKind::Loop { body, continuing: Region::new(latch), break_if: Some(is_done) };
        let before = at.insert_construct(&mut mutant.case.module, kind);
        let sources = [(before, one), (latch, next)].map(|(block, src)| PhiSource { block, src });
        Builder::at(mutant.function(at), header, 0)
            .insert(Some(counter), InstKind::Phi(sources.into()));
    }
    repair(mutant.function(at));
    Some(())
}

/// Adds an `if` around a jump.
pub fn add_jump(mutant: &mut Mutant) -> Option<()> {
    let mut at = mutant.point()?;
    let condition = mutant.condition(&mut at)?;
    let result = match mutant.function(at).result {
        Some(ty) => Some(mutant.value(&mut at, ty.into())?),
        None => None,
    };
    let discard = (mutant.case.module.stage == Stage::Fragment).then_some(Jump::Discard);
    let jumps = [Jump::Break, Jump::Continue, Jump::Return(result)].into_iter().chain(discard);
    let jump = mutant.pick(jumps)?;
    let function = mutant.function(at);
    let arms: [BlockId; 2] = [function.new_block(), function.new_block()];
    Builder::at_end(function, arms[0]).jump(jump);
    let [then, otherwise] = arms.map(Region::new);
    at.insert_construct(&mut mutant.case.module, ConstructKind::If { condition, then, otherwise });
    repair(mutant.function(at));
    Some(())
}

impl Mutant<'_, '_> {
    fn condition(&mut self, at: &mut Point) -> Option<Src> {
        let depth = self.below(2);
        self.expression(at, Scalar::Bool.into(), depth, &mut None)
    }

    /// Takes some instructions from just after a point, as a region that is not in the tree.
    fn take_stretch(&mut self, at: Point) -> Region {
        let length = 1 + self.below(LONGEST_STRETCH);
        let function = self.function(at);
        let end = Builder::at_end(function, at.block).position.min(at.position + length);
        let block = function.new_block();
        function.blocks[block].insts =
            function.blocks[at.block].insts.drain(at.position..end).collect();
        Region::new(block)
    }
}
