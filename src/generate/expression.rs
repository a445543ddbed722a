//! Expressions. Each is built for a use that is already chosen, so none is dead.

use enumset::EnumSet;
use smallvec::SmallVec;

use super::choices::when;
use super::operations::{self, COMMON};
use super::range::Range;
use super::swarm::Topic;
use super::{Context, Generator};
use crate::ir::{Constant, InstKind, Instance, Op, Scalar, Shape, Src, Swizzle, Type};

#[derive(Clone, Copy)]
enum Node {
    Leaf,
    Operation,
    Repeat,
    Foldable,
    Temporary,
    Call,
    Texture,
    Image,
    Derivative,
    Undef,
}

#[derive(Clone, Copy)]
enum Leaf {
    Recent,
    Literal,
    Load,
    Invocation,
    Register,
}

impl Generator<'_> {
    /// An expression of the size that a statement usually has.
    pub(super) fn any_expression(&mut self, ty: impl Into<Type>) -> Src {
        let depth = self.choose.weighted(&[(2, 0), (6, 1), (6, 2), (2, 3)]);
        self.expression(ty.into(), depth)
    }

    /// An expression whose operations nest at most `depth` deep.
    pub(super) fn expression(&mut self, ty: impl Into<Type>, depth: u8) -> Src {
        self.expression_among(ty.into(), depth, EnumSet::empty())
    }

    /// The same, but its outermost operation is among `preferred` if one of those fits.
    fn expression_among(&mut self, ty: Type, depth: u8, preferred: EnumSet<Op>) -> Src {
        if depth == 0 || self.spent >= self.size {
            return self.leaf(ty);
        }
        let free = !self.context.only_uniform && !self.context.only_literals;
        let (shape, effects) = (free && ty.shape().is_some(), free && !self.context.pure);
        let weight = |possible, topic, weight| when(possible, self.swarm.weight(topic, weight));
        let node = self.choose.weighted(&[
            (when(preferred.is_empty(), 12), Node::Leaf),
            (70, Node::Operation),
            (weight(free, Topic::Repeats, 9), Node::Repeat),
            (weight(free, Topic::Folding, 4), Node::Foldable),
            (weight(effects, Topic::Temporaries, 4), Node::Temporary),
            (weight(effects && shape, Topic::Calls, 3), Node::Call),
            (weight(shape, Topic::Textures, 4), Node::Texture),
            (weight(shape, Topic::Images, 3), Node::Image),
            (weight(shape && self.may_take_derivatives(), Topic::Derivatives, 5), Node::Derivative),
            (weight(effects && shape, Topic::Undef, 3), Node::Undef),
        ]);
        let found = match node {
            Node::Leaf => Some(self.leaf(ty)),
            Node::Operation => None,
            Node::Repeat => self.repeat(ty),
            Node::Foldable => {
                let context = Context { only_literals: true, ..self.context };
                self.within(context, |this| this.operation(ty, depth.min(2), preferred))
            }
            Node::Temporary => {
                let value = self.expression(ty, depth - 1);
                Some(self.through_temporary(value))
            }
            Node::Call => self.call_expression(),
            Node::Texture => self.sample(),
            Node::Image => self.read_image(),
            Node::Derivative => Some(self.derivative()),
            Node::Undef => ty.shape().map(|shape| self.beside_undef(shape)),
        };
        match found.or_else(|| self.operation(ty, depth, preferred)) {
            Some(src) => self.adapt(src, ty),
            None => self.leaf(ty),
        }
    }

    fn operation(&mut self, ty: Type, depth: u8, preferred: EnumSet<Op>) -> Option<Src> {
        let possible = operations::giving(ty) & self.swarm.ops;
        let liked = match self.choose.below(8) {
            _ if !preferred.is_disjoint(possible) => preferred,
            0..=3 => COMMON,
            4..=6 => self.swarm.favourites,
            _ => possible,
        };
        let op = self.choose.member(if liked.is_disjoint(possible) {
            possible
        } else {
            liked & possible
        })?;
        let instance = self.instance(op, ty)?;
        let mut operands = SmallVec::<[Src; 4]>::new();
        for operand_type in op.signature().operand_types(instance) {
            operands.push(self.operand(op, operand_type, depth - 1, &operands));
        }
        Some(self.guarded(op, ty, &mut operands))
    }

    /// Fills the blanks of `op`'s signature that `result` leaves open.
    fn instance(&mut self, op: Op, result: Type) -> Option<Instance> {
        let (signature, target) = (op.signature(), result.scalar()?);
        let mut scalars = signature.scalars & self.swarm.scalars;
        if matches!(op, Op::Convert | Op::Bitcast) {
            let fits = |other: &Scalar| op == Op::Convert || other.bits() == target.bits();
            scalars = (scalars - target).iter().filter(fits).collect();
        }
        let scalar = self.choose.member(scalars)?;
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
            (8..=19, _) => {
                let families = operations::families(op);
                let family = families.clone().nth(self.choose.below(families.count().max(1)));
                self.expression_among(ty, depth, family.unwrap_or_default())
            }
            _ => self.expression(ty, depth),
        }
    }

    fn is_literal(&self, src: Src) -> bool {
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
        self.last_literal = match self.choose.below(16) {
            _ if count < 8 => any,
            0..=4 => any,
            5..=6 => any % 4,
            7..=10 => any / 8 * 8,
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

    pub(super) fn leaf(&mut self, ty: Type) -> Src {
        if self.context.only_literals {
            return self.literal(ty);
        }
        let Type::Shape(Shape { scalar, .. }) = ty else { return self.matrix_leaf(ty) };
        let varying = !self.context.only_uniform;
        if varying && let Some(unused) = self.take_unused(scalar) {
            return self.adapt(unused, ty);
        }
        let found = match self.choose.weighted(&[
            (36, Leaf::Recent),
            (4, Leaf::Literal),
            (36, Leaf::Load),
            (when(varying && scalar != Scalar::Bool, 7), Leaf::Invocation),
            (when(varying && !self.frame.registers.is_empty(), 15), Leaf::Register),
        ]) {
            Leaf::Recent => self
                .recent_value(|facts| facts.ty.shape().is_some_and(|shape| shape.scalar == scalar)),
            Leaf::Literal => Some(self.literal(ty)),
            Leaf::Load => None,
            Leaf::Invocation => Some(self.invocation()),
            Leaf::Register => Some(self.read_any_register()),
        };
        match found.or_else(|| self.load_some(scalar)) {
            Some(src) => self.adapt(src, ty),
            None => self.literal(ty),
        }
    }

    fn matrix_leaf(&mut self, ty: Type) -> Src {
        let found = match self.choose.below(4) {
            0 => self.recent_value(|facts| facts.ty == ty.into()),
            _ => None,
        };
        found.or_else(|| self.load_exactly(ty)).unwrap_or_else(|| self.literal(ty))
    }

    /// Mostly gives a value that still needs a use, if there is one.
    fn take_unused(&mut self, scalar: Scalar) -> Option<Src> {
        let unused = &self.frame.unused;
        let lane_type = |index: usize| unused[index].ty.shape().map(|shape| shape.scalar);
        let same = (0..unused.len()).rfind(|&index| lane_type(index) == Some(scalar));
        let any = || (0..unused.len()).rfind(|&index| lane_type(index).is_some());
        // A `bool` would keep too little of another type.
        let (index, percent) = match same {
            Some(index) => (index, 70),
            None => (any().filter(|_| scalar != Scalar::Bool)?, 25),
        };
        self.choose.percent(percent).then(|| self.frame.unused.remove(index).src())
    }

    /// Makes a value of type `ty` from any scalar or vector, or from a matrix of that type.
    pub(super) fn adapt(&mut self, src: Src, ty: Type) -> Src {
        let Type::Shape(wanted) = ty else { return src };
        let have = self.shape(src).lanes;
        if have == 1 {
            let lane = self.convert(src, wanted.scalar);
            let mut lanes = [lane; 4];
            if wanted.lanes > 1 && self.choose.percent(50) {
                let other = self.choose.below(wanted.lanes.into());
                lanes[other] = self.leaf(wanted.scalar.into());
            }
            return self.vector(&lanes[..wanted.lanes.into()]);
        }
        let in_order =
            have >= wanted.lanes && !self.choose.percent(if have > wanted.lanes { 65 } else { 25 });
        let swizzle = if in_order {
            Swizzle::identity(wanted.lanes)
        } else {
            self.swizzle(have, wanted.lanes)
        };
        self.convert(src.swizzled(swizzle), wanted.scalar)
    }

    /// Picks `count` lanes out of `lanes`: by rotation, which loses none, or freely.
    pub(super) fn swizzle(&mut self, lanes: u8, count: u8) -> Swizzle {
        let [style, picks] = self.choose.pair();
        Swizzle::new((0..count).map(|index| match style {
            0..=127 => (picks % 4 + index) % lanes,
            _ => (picks >> (2 * index) & 3) % lanes,
        }))
    }

    /// The same operand, or other lanes of its register.
    pub(super) fn reswizzle(&mut self, src: Src) -> Src {
        match (src.swizzle(), self.facts(src).ty.shape()) {
            (Some(old), Some(shape)) if self.choose.percent(60) => {
                Src::vector(src.value, self.swizzle(shape.lanes, old.count()))
            }
            _ => src,
        }
    }

    /// A recent operation again: as it was, for a pass to merge, or with one detail changed, for a
    /// pass to merge by mistake.
    fn repeat(&mut self, ty: Type) -> Option<Src> {
        let original = self.recent_operation(ty.shape().is_none().then_some(ty))?;
        let InstKind::Alu(alu) = &self.frame.function.insts[self.facts(original).inst].kind else {
            return None;
        };
        let (mut op, mut operands) = (alu.op, alu.operands.clone());
        let result = self.type_of(original);
        let changed = self.choose.below(operands.len());
        let operand_type = self.type_of(operands[changed]);
        match self.choose.below(10) {
            0..=1 => {}
            2..=3 if changed > 0 && self.type_of(operands[changed - 1]) == operand_type => {
                operands.swap(changed - 1, changed);
            }
            2..=6 if operands[changed].swizzle().is_some() => {
                operands[changed] = self.change_one_lane(operands[changed]);
            }
            2..=7 if self.is_literal(operands[changed]) => {
                operands[changed] = self.nearly(operands[changed]);
            }
            2..=7 => operands[changed] = self.leaf(operand_type),
            _ => op = self.sibling(op, &operands, result),
        }
        Some(self.guarded(op, result, &mut operands))
    }

    /// A recent operation's result, of type `matrix` or else any scalar or vector.
    fn recent_operation(&mut self, matrix: Option<Type>) -> Option<Src> {
        let skip = self.choose.below(6);
        let suits = |src: &Src| {
            let facts = self.facts(*src);
            matches!(&self.frame.function.insts[facts.inst].kind, InstKind::Alu(alu)
                if !matches!(alu.op, Op::Mov | Op::Convert | Op::Bitcast))
                && matrix.map_or(facts.ty.shape().is_some(), |ty| facts.ty == ty.into())
        };
        let recent = self.frame.values.iter().rev().take(16).map(|value| value.src());
        recent.filter(suits).take(skip + 1).last()
    }

    fn change_one_lane(&mut self, src: Src) -> Src {
        let (Some(old), Some(shape)) = (src.swizzle(), self.facts(src).ty.shape()) else {
            return src;
        };
        let changed = self.choose.below(old.count().into());
        let step = self.choose.between(1, u32::from(shape.lanes) - 1) as u8;
        let lanes = old.lanes().enumerate();
        let lanes =
            lanes.map(|(at, lane)| if at == changed { (lane + step) % shape.lanes } else { lane });
        Src::vector(src.value, Swizzle::new(lanes))
    }

    /// A constant that differs from a scalar literal in one bit, or in its sign if it is a float.
    fn nearly(&mut self, literal: Src) -> Src {
        let ty = self.type_of(literal);
        let InstKind::Const(lanes) = &self.frame.function.insts[self.facts(literal).inst].kind
        else {
            return literal;
        };
        let (mut lanes, scalar) = (lanes.clone(), self.scalar(literal));
        let any = self.choose.below(scalar.bits() as usize) as u32;
        lanes[0] ^= 1 << if scalar.is_float() { scalar.bits() - 1 } else { any };
        self.constant(ty, lanes)
    }

    /// Another operation of `op`'s family that takes and gives the same types.
    fn sibling(&mut self, op: Op, operands: &[Src], result: Type) -> Op {
        let types: SmallVec<[_; 4]> =
            operands.iter().map(|&src| self.type_of(src).into()).collect();
        let kin = operations::families(op).fold(EnumSet::empty(), |all, family| all | family);
        let fits = |other: &Op| other.signature().check(&types, result.into()).is_ok();
        let siblings = ((kin & self.swarm.ops) - op).iter().filter(fits).collect();
        self.choose.member(siblings).unwrap_or(op)
    }

    /// A defined value that a poison one passes close by.
    fn beside_undef(&mut self, shape: Shape) -> Src {
        let value = self.expression(shape, 1);
        let undef = |this: &mut Self, shape: Shape| {
            this.define(shape, InstKind::Undef, Range::WILD, false).src()
        };
        let range = self.range(value);
        if shape.lanes < 4 && self.choose.percent(35) {
            let mut lanes: SmallVec<[Src; 4]> = (0..shape.lanes).map(|at| value.lane(at)).collect();
            lanes.insert(0, undef(self, shape.scalar.by(1)));
            let wide = self.private_op(
                Op::vector(shape.lanes + 1),
                shape.scalar.by(shape.lanes + 1),
                &lanes,
            );
            return self.hidden_copy(wide.swizzled(Swizzle::new(1..=shape.lanes)), range);
        }
        // What is defined only under a condition is used only under it.
        let condition = self.condition();
        let partial = if self.choose.percent(50) {
            self.diamond(condition, |this, taken| if taken { value } else { undef(this, shape) })
        } else {
            let pointer = self.fresh_local(shape.into());
            self.only_if(condition, |this| this.store_whole(pointer, value));
            self.private_load(pointer)
        };
        let other = self.leaf(shape.into());
        let conditions = self.vector(&[condition; 4][..shape.lanes.into()]);
        let chosen = self.private_op(Op::Select, shape, &[conditions, partial, other]);
        self.hidden_copy(chosen, range.union(self.range(other)))
    }

    /// A published copy of defined lanes, which leads no later expression to the poison near them.
    fn hidden_copy(&mut self, src: Src, range: Range) -> Src {
        let copy = self.private_op(Op::Mov, self.type_of(src), &[src]);
        self.assume(copy, range);
        self.publish(self.register(copy))
    }
}
