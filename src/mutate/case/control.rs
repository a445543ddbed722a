//! Mutations of control flow.

use super::code::is_movable;
use super::mutant::Mutant;
use crate::choose::Choose;
use crate::ir::edit::{Copier, Keep, Point, StandIn, repair_with_stand_ins, splice};
use crate::ir::{
    BlockId, Builder, Construct, ConstructKind, Function, InstKind, Jump, Op, PhiSource, Region,
    Scalar, Src, Stage, SwitchCase,
};

/// How far a short stretch of code reaches to each side of its middle, in instructions.
const LONGEST_STRETCH: usize = 8;

/// Puts some code in an arm of a new `if` or `switch`. The other arms are empty, or hold copies of
/// the code, which may differ a little.
pub fn wrap_in_branch(mutant: &mut Mutant) -> Option<()> {
    let (mut at, mut end) = mutant.stretch()?;
    let (is_switch, start) = (mutant.one_in(3), at);
    let selector = match is_switch {
        true => mutant.value(&mut at, Scalar::U32.into())?,
        false => mutant.condition(&mut at)?,
    };
    let label = mutant.first_lanes(at, selector).map_or(0, |lanes| lanes[0] as u32);
    end.follow(start, at);
    let arm_count = 2 + usize::from(is_switch);
    let (copies, first_arm) = (mutant.below(arm_count), mutant.below(arm_count));
    let falls_through = [mutant.one_in(2), mutant.one_in(2)];

    let (mut stand_ins, mut copied) = (Vec::new(), None);
    at.wrap(end, &mut mutant.case.module, |function, code| {
        let mut arms = Vec::new();
        for _ in 0..copies {
            let mut copier = Copier::default();
            let copy = copier.region(None, function, &code);
            let block = copy.exit();
            stand_ins.extend(copier.values().map(|(original, value)| StandIn {
                original,
                block,
                value,
            }));
            copied = Some(copy.entry);
            arms.push(copy);
        }
        arms.resize_with(arm_count - 1, || Region::new(function.new_block()));
        arms.insert(first_arm, code);
        let last = arms.pop().expect("there are two arms or more");
        if !is_switch {
            return ConstructKind::If {
                condition: selector,
                then: arms.remove(0),
                otherwise: last,
            };
        }
        let cases =
            arms.into_iter().zip(falls_through).zip(0..).map(|((body, falls_through), step)| {
                SwitchCase { values: vec![label.wrapping_add(step)], body, falls_through }
            });
        ConstructKind::Switch { selector, cases: cases.collect(), default: last }
    })?;
    // The copier's table has no order, and equal bytes must give equal cases.
    stand_ins.sort_by_key(|stand_in| (stand_in.block, stand_in.original));
    mutant.repair_with(at, |function| repair_with_stand_ins(function, stand_ins));

    if let Some(block) = copied.filter(|_| !mutant.one_in(3)) {
        let function = mutant.function(at);
        let insts = function.blocks[block].insts.iter().copied().enumerate();
        let movable = Vec::from_iter(insts.filter(|&(_, id)| is_movable(&function.insts[id])));
        let (position, id) = mutant.pick(movable)?;
        mutant.vary(Point { block, position, ..at }, id)?;
    }
    Some(())
}

/// Puts some code in the body or the continuing part of a new loop, which counts a few iterations.
pub fn wrap_in_loop(mutant: &mut Mutant) -> Option<()> {
    let (mut at, mut end) = mutant.stretch()?;
    let start = at;
    if mutant.one_in(8) {
        at.wrap(end, &mut mutant.case.module, Function::run_once)?;
        mutant.repair(at);
        return Some(());
    }
    let scalar = mutant.scalar(at, Scalar::INTS)?;
    let first = if mutant.one_in(3) { mutant.edge(scalar) as i64 } else { 0 };
    let first = first.wrapping_add([0, 0, 1, -1, -3][mutant.below(5)]);
    let (step, trips) =
        ([1, 1, 1, 2, -1][mutant.below(5)], [0, 1, 2, 2, 2, 2, 3, 3, 4][mutant.below(9)]);
    let [first, step_src, limit] = [first, step, first.wrapping_add(step * trips)].map(|number| {
        mutant
            .build(&mut at, |builder| builder.constant(scalar, &[scalar.encode_int(number)]))
            .src()
    });
    let tests = if step > 0 { [Op::Ige, Op::Igt, Op::Ieq] } else { [Op::Ile, Op::Ilt, Op::Ieq] };
    let (test, tests_at_top) = (tests[mutant.below(3)], mutant.one_in(2));
    let is_continuing = mutant.one_in(4);
    end.follow(start, at);

    let counter = mutant.function(at).new_value(scalar);
    let (mut back_edge, mut header, mut wrapped) = (None, at.block, at.block);
    let before = at.wrap(end, &mut mutant.case.module, |function, code| {
        wrapped = code.entry;
        let mut parts = [code, Region::new(function.new_block())];
        parts.rotate_left(is_continuing.into());
        let [mut body, continuing] = parts;
        let mut builder = Builder::at_end(function, continuing.exit());
        let next = builder.alu(Op::Iadd, scalar, &[counter.src(), step_src]).src();
        back_edge = Some(PhiSource { block: builder.block, src: next });
        let break_if =
            (!tests_at_top).then(|| builder.alu(test, Scalar::Bool, &[next, limit]).src());
        if tests_at_top {
            let entry = function.new_block();
            let is_done =
                Builder::at_end(function, entry).alu(test, Scalar::Bool, &[counter.src(), limit]);
            body.constructs
                .insert(0, Construct::new(function.break_when(is_done.src()), body.entry));
            body.entry = entry;
        }
        header = body.entry;
        ConstructKind::Loop { body, continuing, break_if }
    })?;
    let sources = [PhiSource { block: before, src: first }, back_edge?];
    Builder::at(mutant.function(at), header, 0)
        .insert(Some(counter), InstKind::Phi(sources.into()));
    if mutant.one_in(2) {
        let position = mutant.function(at).phis(wrapped).len();
        // Nothing in the loop may have the counter's type, and the loop is of use all the same.
        let _ = mutant.replace_later_operand(Point { block: wrapped, position, ..at }, counter);
    }
    mutant.repair(at);
    Some(())
}

/// Ends a block with a jump, or adds an `if` around one.
pub fn add_jump(mutant: &mut Mutant) -> Option<()> {
    let mut at = mutant.point()?;
    if mutant.one_in(4) {
        at = mutant.end_of(at);
        let jump = mutant.jump(&mut at)?;
        mutant.function(at).remove_jump(at.block);
        mutant.build(&mut at, |builder| builder.effect(jump));
    } else {
        let (condition, jump) = (mutant.condition(&mut at)?, mutant.jump(&mut at)?);
        let is_taken_when = mutant.one_in(2);
        mutant.branch_to(&mut at, condition, is_taken_when, jump);
    }
    mutant.repair(at);
    Some(())
}

/// Replaces the condition or selector of a construct, or changes which arm follows which.
pub fn change_construct(mutant: &mut Mutant) -> Option<()> {
    let (before, merge) = mutant.construct()?;
    let mut kind = mutant.function(before).body.find_construct_mut(merge)?.1.kind.clone();
    let mut at = mutant.end_of(Point { block: kind.condition_block(before.block), ..before });
    match &mut kind {
        ConstructKind::If { then, otherwise, .. } if mutant.one_in(4) => {
            std::mem::swap(then, otherwise)
        }
        ConstructKind::If { condition, .. } => *condition = mutant.condition(&mut at)?,
        ConstructKind::Loop { break_if, .. } => *break_if = Some(mutant.condition(&mut at)?),
        ConstructKind::Switch { selector, cases, .. } => {
            let case = mutant.pick(cases)?;
            match mutant.below(3) {
                0 => case.falls_through = !case.falls_through,
                1 => case.values.push(mutant.lane(Scalar::U32) as u32),
                _ => {
                    let ty = mutant.defs(at).src_type(*selector);
                    *selector = mutant.value(&mut at, ty)?;
                }
            }
        }
    }
    mutant.function(at).body.find_construct_mut(merge)?.1.kind = kind;
    mutant.repair(at);
    Some(())
}

/// Replaces a construct by one of its parts. That drops a guard, if the construct was one.
pub fn unwrap(mutant: &mut Mutant) -> Option<()> {
    let (at, merge) = mutant.construct()?;
    let keep = Keep::Region(mutant.below(2));
    mutant.repair_with(at, |function| {
        splice(function, |construct| (construct.merge == merge).then_some(keep));
    });
    Some(())
}

impl Mutant<'_, '_> {
    /// A point in the block before some construct, and the construct's merge block.
    fn construct(&mut self) -> Option<(Point, BlockId)> {
        let mut found = Vec::new();
        for (function, body) in &self.case.module.functions {
            body.body.for_each_construct(&mut |block, construct| {
                found.push((Point { function, block, position: 0 }, construct.merge));
            });
        }
        self.pick(found)
    }

    /// A jump, or a demotion, that may stand at a point.
    pub(super) fn jump(&mut self, at: &mut Point) -> Option<InstKind> {
        let result = match self.function(*at).result {
            Some(ty) => Some(self.value(at, ty.into())?),
            None => None,
        };
        let mut jumps = vec![Jump::Return(result)];
        self.function(*at).body.for_each_construct(&mut |_, Construct { kind, .. }| {
            if kind.regions().any(|region| region.blocks().contains(&at.block)) {
                jumps.extend(
                    [Jump::Break, Jump::Continue].into_iter().filter(|&jump| kind.catches(jump)),
                );
            }
        });
        if self.case.module.stage == Stage::Fragment && self.one_in(2) {
            return Some(if self.one_in(4) {
                InstKind::Demote
            } else {
                InstKind::Jump(Jump::Discard)
            });
        }
        self.pick(jumps).map(InstKind::Jump)
    }

    /// Inserts an `if` that runs `jump` when its condition is `truth`.
    pub(super) fn branch_to(
        &mut self,
        at: &mut Point,
        condition: Src,
        truth: bool,
        jump: InstKind,
    ) {
        let function = self.function(*at);
        let arms = [function.new_block(), function.new_block()];
        Builder::at_end(function, arms[usize::from(truth)]).effect(jump);
        let [otherwise, then] = arms.map(Region::new);
        at.insert_construct(
            &mut self.case.module,
            ConstructKind::If { condition, then, otherwise },
        );
    }

    /// Two points of one region, with an instruction that does some work between them. They may be
    /// an instruction apart, or have the whole region between them.
    pub(super) fn stretch(&mut self) -> Option<(Point, Point)> {
        let (middle, _) = self.instruction(is_movable)?;
        let mut regions = Vec::new();
        self.function(middle).body.for_each_region_mut(&mut |region| {
            if region.blocks().contains(&middle.block) {
                let indices = 0..=region.constructs.len();
                regions.push(Vec::from_iter(indices.map(|index| region.block_before(index))));
            }
        });
        let is_wide = self.one_in(2);
        let blocks = if is_wide { self.pick(regions)? } else { regions.pop()? };
        let mut points = Vec::new();
        for block in blocks {
            let first = self.function(middle).phis(block).len();
            let last = self.end_of(Point { block, ..middle }).position;
            points.extend((first..=last).map(|position| Point { block, position, ..middle }));
        }
        let (first, last) = match points.iter().position(|&point| point == middle) {
            Some(index) if !is_wide => {
                let reach = [1, 3, LONGEST_STRETCH][self.below(3)];
                (index.saturating_sub(self.below(reach)), index + 1 + self.below(reach))
            }
            _ => {
                let margin = points.len() / 2;
                let margins = [(); 2].map(|()| if self.one_in(2) { 0 } else { self.below(margin) });
                (margins[0], points.len() - 1 - margins[1])
            }
        };
        Some((points[first], points[last.min(points.len() - 1)]))
    }
}
