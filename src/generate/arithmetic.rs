//! Applying operations, to operands of the kinds that rewrite rules look for.

use enumset::EnumSet;
use smallvec::SmallVec;

use super::operations::{self, COMMON};
use super::swarm::Topic;
use super::{Context, Generator};
use crate::ir::{Constant, InstKind, Instance, Op, Scalar, Shape, Src, Type};

impl Generator<'_> {
    /// An expression whose operation is drawn before its type, so that one with a rare type of
    /// result gets its share.
    pub(super) fn any_operation(&mut self, depth: u8) -> Option<Src> {
        let liked = if self.choose.percent(50) { self.swarm.favourites } else { self.swarm.ops };
        let op = self.choose.member(liked)?;
        let result = self.free_result(op);
        self.apply(op, result, depth)
    }

    /// An input put through a few operations of one family, mostly with literals, which is the
    /// shape of nearly every rewrite rule that looks past one operation.
    pub(super) fn chain(&mut self) -> Option<Src> {
        // Rules are written with 32 bits in mind, so other widths get more than their share.
        let unusual = self.swarm.scalars - (Scalar::Bool | Scalar::I32 | Scalar::U32 | Scalar::F32);
        let prefers = !unusual.is_empty() && self.choose.percent(50);
        let shape = self.any_shape(if prefers { unusual } else { !Scalar::Bool });
        let possible = operations::giving(shape.into()) & self.swarm.ops;
        let common = self.choose.member((possible & COMMON) - Op::Select - Op::Convert)?;
        let family = operations::family(&mut self.choose, common) & possible;
        let input = self.load_some(shape.scalar)?;
        let mut value = self.adapt(input, shape.into());
        for _ in 0..self.choose.between(2, 4) {
            let op = self.choose.member(family)?;
            let Some(instance) = self.instance(op, shape.into()) else { continue };
            let context = Context { only_literals: self.choose.percent(70), ..self.context };
            let mut operands = SmallVec::<[Src; 4]>::new();
            for ty in op.signature().operand_types(instance) {
                operands.push(match operands.is_empty() && ty == shape.into() {
                    true => self.reswizzle(value),
                    false => self.within(context, |this| this.operand(op, ty, 0, &operands)),
                });
            }
            value = self.guarded(op, shape.into(), &mut operands);
        }
        Some(value)
    }

    /// Some type that `op` can give.
    fn free_result(&mut self, op: Op) -> Type {
        let signature = op.signature();
        let scalar = match signature.scalars.is_disjoint(self.swarm.scalars - Scalar::Bool) {
            true => Scalar::Bool,
            false => self.any_scalar(signature.scalars - Scalar::Bool),
        };
        let counts = [self.any_lanes(), 2, 2].map(|count| count.max(signature.min_count));
        signature.result_type(Instance { scalar, target: self.any_scalar(EnumSet::all()), counts })
    }

    /// An operation that gives `ty`: one of `preferred`, if any of those does.
    pub(super) fn operation(&mut self, ty: Type, depth: u8, preferred: EnumSet<Op>) -> Option<Src> {
        let possible = operations::giving(ty) & self.swarm.ops;
        let liked = match self.choose.below(8) {
            _ if !preferred.is_disjoint(possible) => preferred,
            _ if self.swarm.favourites.is_disjoint(possible) && self.choose.percent(60) => COMMON,
            0..=2 => COMMON,
            3..=6 => self.swarm.favourites,
            _ => possible,
        };
        let op = self.choose.member(if liked.is_disjoint(possible) {
            possible
        } else {
            liked & possible
        })?;
        self.apply(op, ty, depth)
    }

    /// Applies `op` to new operands, if it can give `ty` here.
    fn apply(&mut self, op: Op, ty: Type, depth: u8) -> Option<Src> {
        let instance = self.instance(op, ty)?;
        let mut operands = SmallVec::<[Src; 4]>::new();
        for operand_type in op.signature().operand_types(instance) {
            operands.push(self.operand(op, operand_type, depth - 1, &operands));
        }
        let result = self.guarded(op, ty, &mut operands);
        // Where lanes mix, there are more ways for two operations to look alike and differ.
        let twin_percent = if op.is_lanewise() { 3 } else { 20 };
        let free = !self.context.only_uniform && !self.context.only_literals && !self.context.pure;
        if free
            && self.choose.percent(self.swarm.weight(Topic::Repeats, twin_percent))
            && let Some(twin) = self.twin(result)
        {
            self.leave_unused(twin);
        }
        Some(result)
    }

    /// Fills the blanks of `op`'s signature that `result` leaves open.
    fn instance(&mut self, op: Op, result: Type) -> Option<Instance> {
        let (signature, target) = (op.signature(), result.scalar()?);
        let mut scalars = signature.scalars & self.swarm.scalars;
        if matches!(op, Op::Convert | Op::Bitcast) {
            let fits = |other: &Scalar| op == Op::Convert || other.bits() == target.bits();
            scalars = (scalars - target).iter().filter(fits).collect();
        }
        let main = Some(self.swarm.main_scalar).filter(|&main| scalars.contains(main));
        let scalar =
            main.filter(|_| self.choose.percent(40)).or_else(|| self.choose.member(scalars))?;
        let sizes = self.choose.byte();
        let counts = [0, 2, 4].map(|shift| 1 + (sizes >> shift & 3));
        signature.giving(result, Instance { scalar, target, counts })
    }

    /// The operand of `op` that follows `earlier`.
    fn operand(&mut self, op: Op, ty: Type, depth: u8, earlier: &[Src]) -> Src {
        if let (Some(&first), Some(shape)) = (earlier.first(), ty.shape()) {
            let limit = match (op, earlier.len()) {
                (Op::BitfieldExtract, 1) | (Op::BitfieldInsert, 2) => Some(32),
                (Op::BitfieldExtract, 2) | (Op::BitfieldInsert, 3) => {
                    Some(33 - self.range(earlier[earlier.len() - 1]).hi as u32)
                }
                (_, position) => self.limit(op, position, self.type_of(first)),
            };
            if let Some(count) = limit {
                return self.natural(shape, count);
            }
        }
        let twin = earlier.last().copied().filter(|&other| self.type_of(other) == ty);
        let has_literal = earlier.iter().any(|&other| self.is_literal(other));
        let numeric = ty.scalar() != Some(Scalar::Bool);
        // Rules match `x op constant` most of all, then `x op x` and an operation on its kin.
        match (self.choose.below(32), twin) {
            (31, Some(twin)) => self.reswizzle(twin),
            (21..=30, _) if numeric && !earlier.is_empty() && !has_literal => self.literal(ty),
            (20, _) if numeric && op.signature().arity() > 1 && !has_literal => self.literal(ty),
            (6..=19, _) => {
                let family = operations::family(&mut self.choose, op);
                self.expression_among(ty, depth, family)
            }
            _ => self.expression(ty, depth),
        }
    }

    pub(super) fn is_literal(&self, src: Src) -> bool {
        matches!(self.frame.function.insts[self.facts(src).inst].kind, InstKind::Const(_))
    }

    /// An integer in `0..count`: a shift, a bit position or the like.
    pub(super) fn natural(&mut self, shape: Shape, count: u32) -> Src {
        if !self.context.only_literals && self.choose.percent(35) {
            return self.dynamic_natural(shape, count);
        }
        let lanes = if shape.lanes > 1 && self.choose.percent(25) { shape.lanes } else { 1 };
        let drawn: Constant = (0..lanes).map(|_| self.natural_literal(count)).collect();
        let lanes = drawn.iter().copied().cycle().take(shape.lanes.into());
        self.constant(shape.into(), lanes.collect())
    }

    fn natural_literal(&mut self, count: u32) -> u64 {
        let (count, any) = (u64::from(count), self.choose.below(count as usize) as u64);
        self.last_was_position = count >= 8;
        self.last_literal = match self.choose.below(16) {
            _ if count < 8 => any,
            0..=2 => any,
            3..=4 => any % 32,
            5..=6 => any % 4,
            7 => any / 8 * 8,
            8..=10 => any % 32 / 8 * 8,
            11..=12 => count - 1,
            13..=14 => self.last_literal % count,
            _ => (count - self.last_literal % count) % count,
        };
        self.last_literal
    }

    /// An integer in `0..count` that is not a literal. Values that need no guard come first: a loop
    /// counter, an index that was used before, or one that a branch has tested.
    pub(super) fn dynamic_natural(&mut self, shape: Shape, count: u32) -> Src {
        let choice = self.choose.below(16);
        let fitting = (choice < 10).then(|| {
            self.recent_value(|facts| facts.ty == shape.into() && facts.range.is_below(count))
        });
        fitting.flatten().unwrap_or_else(|| {
            if choice == 15 {
                let number = self.choose.below(count as usize) as i32;
                let opaque = self.opaque(shape.scalar, number);
                return self.adapt(opaque, shape.into());
            }
            let any = self.expression(shape, u8::from(choice % 4 == 3));
            self.keep_below(any, count)
        })
    }
}
