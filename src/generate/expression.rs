//! Expressions. Each is built for a use that is already chosen, so none is dead.

use enumset::EnumSet;
use smallvec::SmallVec;

use super::choices::when;
use super::operations::{self, COMMON};

use super::swarm::Topic;
use super::{Context, Generator};
use crate::ir::{Constant, InstKind, Instance, Op, Scalar, Shape, Src, Swizzle, Type};

#[derive(Clone, Copy)]
enum Node {
    Leaf,
    Operation,
    Swizzle,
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
        let (shallow, deep) =
            (self.swarm.weight(Topic::Nesting, 8), self.swarm.weight(Topic::Arithmetic, 3));
        let depth =
            self.choose.weighted(&[(2 + shallow, 0), (6 + shallow, 1), (6, 2), (2 + deep, 3)]);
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
            (weight(ty.shape().is_some(), Topic::Vectors, 5), Node::Swizzle),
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
            Node::Swizzle => ty.shape().map(|shape| self.swizzled(shape, depth, preferred)),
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

    /// Some lanes of another vector, read in place or through a `mov`.
    fn swizzled(&mut self, shape: Shape, depth: u8, preferred: EnumSet<Op>) -> Src {
        let wide = shape.scalar.by(self.choose.between(shape.lanes.max(2).into(), 4) as u8);
        let vector =
            self.expression_among(wide.into(), depth - u8::from(preferred.is_empty()), preferred);
        let picked = self.adapt(vector, shape.into());
        if self.choose.percent(50) { self.same(Op::Mov, &[picked]) } else { picked }
    }

    /// An expression whose operation is drawn before its type, so that one with a rare type of
    /// result gets its share.
    pub(super) fn any_operation(&mut self, depth: u8) -> Option<Src> {
        let liked = if self.choose.percent(50) { self.swarm.favourites } else { self.swarm.ops };
        let op = self.choose.member(liked)?;
        let result = self.free_result(op);
        self.apply(op, result, depth)
    }

    /// Some type that `op` can give.
    pub(super) fn free_result(&mut self, op: Op) -> Type {
        let signature = op.signature();
        let scalar = match signature.scalars.is_disjoint(self.swarm.scalars - Scalar::Bool) {
            true => Scalar::Bool,
            false => self.any_scalar(signature.scalars - Scalar::Bool),
        };
        let counts = [self.any_lanes(), 2, 2].map(|count| count.max(signature.min_count));
        signature.result_type(Instance { scalar, target: self.any_scalar(EnumSet::all()), counts })
    }

    fn operation(&mut self, ty: Type, depth: u8, preferred: EnumSet<Op>) -> Option<Src> {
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
        let free = !self.context.only_uniform && !self.context.only_literals && !self.context.pure;
        if free
            && self.choose.percent(self.swarm.weight(Topic::Repeats, 4))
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
            have >= wanted.lanes && !self.choose.percent(if have > wanted.lanes { 65 } else { 35 });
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
}
