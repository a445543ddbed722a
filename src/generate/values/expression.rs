//! Expressions. Each is built for a use that is already chosen, so none is dead.

use std::mem;

use enumset::EnumSet;

use crate::generate::policy::weights::*;
use crate::generate::policy::{Topic, when};
use crate::generate::{Context, Generator};
use crate::ir::{Op, Scalar, Shape, Src, Swizzle, Type};

#[derive(Clone, Copy)]
enum Node {
    Leaf,
    Operation,
    Swizzle,
    Repeat,
    Foldable,
    Temporary,
    ShortCircuit,
    Update,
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
    pub fn any_expression(&mut self, ty: impl Into<Type>) -> Src {
        let (shallow, deep) =
            (self.policy.weight(Topic::Nesting, 8), self.policy.weight(Topic::Arithmetic, 3));
        let depth =
            self.choose.weighted(&[(2 + shallow, 0), (6 + shallow, 1), (6, 2), (2 + deep, 3)]);
        self.expression(ty.into(), depth)
    }

    /// An expression whose operations nest at most `depth` deep.
    pub fn expression(&mut self, ty: impl Into<Type>, depth: u8) -> Src {
        self.expression_among(ty.into(), depth, EnumSet::empty())
    }

    /// Like `expression`, but the outermost operation is among `preferred` if any of them fits.
    pub fn expression_among(&mut self, ty: Type, depth: u8, preferred: EnumSet<Op>) -> Src {
        if depth == 0 || self.budget.left() == 0 {
            return self.leaf(ty);
        }
        let free = self.context.is_unrestricted();
        let (shape, effects) = (free && ty.shape().is_some(), free && !self.context.pure);
        let branches = ty == Scalar::Bool.into() && self.context.depth < Context::MOST_DEPTH;
        let int = ty.shape().map(|shape| shape.scalar).filter(|scalar| scalar.is_int());
        let weight = |possible, topic, weight| when(possible, self.policy.weight(topic, weight));
        let node = self.choose.weighted(&[
            (when(preferred.is_empty(), 12), Node::Leaf),
            (70, Node::Operation),
            (weight(ty.shape().is_some(), Topic::Vectors, 5), Node::Swizzle),
            (weight(free, Topic::Repeats, 9), Node::Repeat),
            (weight(free, Topic::Folding, 4), Node::Foldable),
            (weight(effects, Topic::Temporaries, 4), Node::Temporary),
            (weight(effects && branches, Topic::Ifs, 16), Node::ShortCircuit),
            (weight(effects && int.is_some(), Topic::Locals, 4), Node::Update),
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
            Node::ShortCircuit => Some(self.short_circuit(depth)),
            Node::Update => int.and_then(|scalar| self.update(scalar)),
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
        if self.choose.flip() { self.simple_op(Op::Mov, &[picked]) } else { picked }
    }

    /// An operand with no new operation behind it, except to convert it.
    pub fn leaf(&mut self, ty: Type) -> Src {
        if self.context.only_literals {
            return self.literal(ty);
        }
        let Type::Shape(Shape { scalar, .. }) = ty else { return self.matrix_leaf(ty) };
        let varying = !self.context.only_uniform;
        if varying && let Some(unused) = self.take_leftover(scalar) {
            return self.adapt(unused, ty);
        }
        let found = match self.choose.weighted(&[
            (36, Leaf::Recent),
            (4, Leaf::Literal),
            (36, Leaf::Load),
            (when(varying && scalar != Scalar::Bool, 7), Leaf::Invocation),
            (when(varying && self.memory.has_registers(), 15), Leaf::Register),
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

    /// May take a leftover to use as an operand. A leftover whose lane type is `scalar` is usually
    /// taken, and one of another type less often.
    fn take_leftover(&mut self, scalar: Scalar) -> Option<Src> {
        let unused = &self.values.leftovers;
        let lane_type = |index: usize| unused[index].ty.shape().map(|shape| shape.scalar);
        let same = (0..unused.len()).rfind(|&index| lane_type(index) == Some(scalar));
        let any = || (0..unused.len()).rfind(|&index| lane_type(index).is_some());
        // A leftover of another type is never used as a `bool`, which would lose most of its bits.
        let (index, percent) = match same {
            Some(index) => (index, USE_LEFTOVER),
            None => (any().filter(|_| scalar != Scalar::Bool)?, CONVERT_LEFTOVER),
        };
        self.chance(percent).then(|| self.values.leftovers.remove(index).src())
    }

    /// Makes a value of type `ty` from any scalar or vector, or from a matrix of that type.
    pub fn adapt(&mut self, src: Src, ty: Type) -> Src {
        let Type::Shape(wanted) = ty else { return src };
        let have = self.shape(src).lanes;
        if have == 1 {
            let lane = self.convert(src, wanted.scalar);
            let mut lanes = [lane; 4];
            if wanted.lanes > 1 && self.choose.flip() {
                let other = self.choose.below(wanted.lanes.into());
                lanes[other] = self.leaf(wanted.scalar.into());
            }
            return self.vector(&lanes[..wanted.lanes.into()]);
        }
        let in_order = have >= wanted.lanes
            && !self.chance(if have > wanted.lanes { SWIZZLE_PART } else { SWIZZLE_WHOLE });
        let swizzle = if in_order {
            Swizzle::identity(wanted.lanes)
        } else {
            self.swizzle(have, wanted.lanes)
        };
        self.convert(src.swizzled(swizzle), wanted.scalar)
    }

    /// Picks `count` lanes out of `lanes`: by rotation, which loses none, or freely.
    pub fn swizzle(&mut self, lanes: u8, count: u8) -> Swizzle {
        let [style, picks] = self.choose.pair();
        Swizzle::new((0..count).map(|index| match style {
            0..=127 => (picks % 4 + index) % lanes,
            _ => (picks >> (2 * index) & 3) % lanes,
        }))
    }

    /// The same operand, or other lanes of its register.
    pub fn reswizzle(&mut self, src: Src) -> Src {
        match (src.swizzle(), self.facts(src).ty.shape()) {
            (Some(old), Some(shape)) if self.chance(RESWIZZLE) => {
                Src::vector(src.value, self.swizzle(shape.lanes, old.count()))
            }
            _ => src,
        }
    }

    /// The next value of a variable or phi that holds `old`: `old` with its lanes shuffled, or
    /// combined with a new expression.
    pub fn updated(&mut self, old: Src) -> Src {
        let shape = self.shape(old);
        if shape.lanes > 1 && self.chance(UPDATE_BY_SWIZZLE) {
            return old.swizzled(self.swizzle(shape.lanes, shape.lanes));
        }
        let depth = self.choose.between(0, 2) as u8;
        let other = self.expression(shape, depth);
        self.combine(old, other)
    }

    /// An operation on two values of one shape, whose result depends on both.
    pub fn combine(&mut self, a: Src, b: Src) -> Src {
        let shape = self.shape(a);
        if shape.scalar == Scalar::Bool {
            let flipped = self.simple_op(Op::Not, &[a]);
            return self.simple_op(Op::Select, &[b, flipped, a]);
        }
        let op = if shape.scalar.is_float() {
            self.choose.one_of(&[Op::Fadd, Op::Fsub])
        } else {
            self.choose.one_of(&[Op::Iadd, Op::Iadd, Op::Isub, Op::Ixor])
        };
        self.guarded(op, shape.into(), &mut [a, b])
    }

    /// A value that is used later, perhaps past other statements or only within a branch.
    pub fn let_statement(&mut self) {
        let depth = self.choose.between(1, 3) as u8;
        let value = self.chance(OP_BEFORE_TYPE).then(|| self.any_operation(depth)).flatten();
        let value = value.unwrap_or_else(|| {
            let ty = self.value_type();
            self.expression(ty, depth)
        });
        self.leave_over(value);
    }

    /// A few operations on literals alone, which cost little and try constant folding on edge
    /// values.
    pub fn fold_statement(&mut self) {
        for _ in 0..3 {
            let context = Context { only_literals: true, ..self.context };
            if let Some(value) = self.within(context, |this| this.any_operation(1)) {
                self.leave_over(value);
            }
        }
    }

    /// Appends a value, a statement that may overwrite the value's inputs, and an `if` that holds
    /// the value's only use. This invites a pass to sink the value past that statement.
    pub fn deferred_statement(&mut self) {
        let (ty, visible) = (self.value_type(), self.values.visible.len());
        let unused = mem::take(&mut self.values.leftovers);
        let value = match self.choose.below(4) {
            1 | 2 if self.may_take_derivatives() && self.policy.has(Topic::Derivatives) => {
                Some(self.derivative())
            }
            0 | 1 => ty.scalar().and_then(|scalar| self.load_some(scalar)),
            2 => self.sample(),
            _ => None,
        };
        let value = value.unwrap_or_else(|| self.expression(ty, 1));
        self.values.leftovers.extend(unused);
        self.values.visible.truncate(visible);
        self.interfere();
        self.choose.next_record();
        let condition = self.condition();
        self.only_if(condition, |this| this.observe(&[value]));
    }
}
