//! Applying operations, to operands of the kinds that rewrite rules look for.

use enumset::EnumSet;
use smallvec::SmallVec;

use crate::generate::policy::operations::COMMON;
use crate::generate::policy::weights::*;
use crate::generate::policy::{Topic, operations};
use crate::generate::{Context, Generator};
use crate::ir::{Constant, InstKind, Instance, Op, Scalar, Shape, Src, Swizzle, Type};

impl Generator<'_> {
    /// An expression whose operation is drawn before its type, so that operations with rare result
    /// types are generated often enough.
    pub fn any_operation(&mut self, depth: u8) -> Option<Src> {
        let liked = if self.choose.flip() { self.policy.favourites } else { self.policy.ops };
        let op = self.choose.member(liked)?;
        let result = self.free_result(op);
        self.apply(op, result, depth)
    }

    /// Loads a value and applies a few operations of one family to it, mostly with literals as the
    /// other operands. Nearly every rewrite rule that spans several operations matches such a chain.
    pub fn chain(&mut self) -> Option<Src> {
        // Rewrite rules are written with 32 bits in mind, so other widths are favoured.
        let unusual =
            self.policy.scalars - (Scalar::Bool | Scalar::I32 | Scalar::U32 | Scalar::F32);
        let prefers = !unusual.is_empty() && self.choose.flip();
        let shape = self.any_shape(if prefers { unusual } else { !Scalar::Bool });
        let possible = operations::giving(shape.into()) & self.policy.ops;
        let common = self.choose.member((possible & COMMON) - Op::Select - Op::Convert)?;
        let family = operations::family(&mut self.choose, common) & possible;
        let input = self.load_some(shape.scalar)?;
        let mut value = self.adapt(input, shape.into());
        for _ in 0..self.choose.between(2, 4) {
            let op = self.choose.member(family)?;
            let Some(instance) = self.instance(op, shape.into()) else { continue };
            let context = Context { only_literals: self.chance(CHAIN_LITERAL), ..self.context };
            let mut operands = SmallVec::<[Src; 4]>::new();
            for ty in op.signature().operand_types(instance) {
                operands.push(if operands.is_empty() && ty == shape.into() {
                    self.reswizzle(value)
                } else {
                    self.within(context, |this| this.operand(op, ty, 0, &operands))
                });
            }
            value = self.guarded(op, shape.into(), &mut operands);
        }
        Some(value)
    }

    /// Some type that `op` can give.
    fn free_result(&mut self, op: Op) -> Type {
        let signature = op.signature();
        let scalar = if signature.scalars.is_disjoint(self.policy.scalars - Scalar::Bool) {
            Scalar::Bool
        } else {
            self.any_scalar(signature.scalars - Scalar::Bool)
        };
        let counts = [self.any_lanes(), 2, 2].map(|count| count.max(signature.min_count));
        signature.result_type(Instance { scalar, target: self.any_scalar(EnumSet::all()), counts })
    }

    /// An operation that gives `ty`: one of `preferred`, if any of those does.
    pub fn operation(&mut self, ty: Type, depth: u8, preferred: EnumSet<Op>) -> Option<Src> {
        let possible = operations::giving(ty) & self.policy.ops;
        let liked = match self.choose.below(8) {
            _ if !preferred.is_disjoint(possible) => preferred,
            _ if self.policy.favourites.is_disjoint(possible) && self.chance(COMMON_OP) => COMMON,
            0..=2 => COMMON,
            3..=6 => self.policy.favourites,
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
        let repeats = if op.is_lanewise() { REPEAT_LANEWISE } else { REPEAT_MIXING };
        let free = self.context.is_unrestricted() && !self.context.pure;
        if free
            && self.topic_chance(Topic::Repeats, repeats)
            && let Some(copy) = self.near_copy(result)
        {
            self.leave_over(copy);
        }
        Some(result)
    }

    /// Chooses the operand types that `op`'s signature leaves open, once its result has type
    /// `result`.
    fn instance(&mut self, op: Op, result: Type) -> Option<Instance> {
        let (signature, target) = (op.signature(), result.scalar()?);
        let mut scalars = signature.scalars & self.policy.scalars;
        if matches!(op, Op::Convert | Op::Bitcast) {
            let fits = |other: &Scalar| op == Op::Convert || other.bits() == target.bits();
            scalars = (scalars - target).iter().filter(fits).collect();
        }
        let main = Some(self.policy.main_scalar).filter(|&main| scalars.contains(main));
        let scalar = main
            .filter(|_| self.chance(MAIN_OPERAND_SCALAR))
            .or_else(|| self.choose.member(scalars))?;
        let sizes = self.choose.byte();
        let counts = [0, 2, 4].map(|shift| 1 + (sizes >> shift & 3));
        signature.giving(result, Instance { scalar, target, counts })
    }

    /// The next operand of `op`, after the `earlier` ones.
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
                return self.number_below(shape, count);
            }
        }
        if op == Op::Select && earlier.is_empty() && self.chance(ONE_CONDITION) {
            let lanes = ty.shape().map_or(1, |shape| shape.lanes);
            return self.expression(ty, depth).swizzled(Swizzle::new((0..lanes).map(|_| 0)));
        }
        let previous = earlier.last().copied().filter(|&other| self.type_of(other) == ty);
        let has_literal = earlier.iter().any(|&other| self.is_literal(other));
        let numeric = ty.scalar() != Some(Scalar::Bool);
        // Rewrite rules most often match `x op constant`, then `x op x`, and then an operand that
        // comes from another operation of the same family.
        match (self.choose.below(32), previous) {
            (31, Some(previous)) => self.reswizzle(previous),
            (21..=30, _) if numeric && !earlier.is_empty() && !has_literal => self.literal(ty),
            (20, _) if numeric && op.signature().arity() > 1 && !has_literal => self.literal(ty),
            (6..=19, _) => {
                let family = operations::family(&mut self.choose, op);
                self.expression_among(ty, depth, family)
            }
            _ => self.expression(ty, depth),
        }
    }

    pub fn is_literal(&self, src: Src) -> bool {
        matches!(self.definition(src), InstKind::Const(_))
    }

    /// An integer in `0..count`, such as a shift or a bit position. It is a literal or is computed.
    pub fn number_below(&mut self, shape: Shape, count: u32) -> Src {
        if !self.context.only_literals && self.chance(DYNAMIC_NUMBER) {
            return self.computed_below(shape, count);
        }
        let lanes = if shape.lanes > 1 && self.chance(NUMBER_PER_LANE) { shape.lanes } else { 1 };
        let drawn: Constant = (0..lanes).map(|_| self.literal_below(count)).collect();
        let lanes = drawn.iter().copied().cycle().take(shape.lanes.into());
        self.constant(shape.into(), lanes.collect())
    }

    /// An integer in `0..count` that is not a literal. Values that need no guard come first: a loop
    /// counter, an index that was used before, or one that a branch has tested.
    pub fn computed_below(&mut self, shape: Shape, count: u32) -> Src {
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
