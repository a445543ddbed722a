//! Expressions. Each is built for a use that is already chosen, so none is dead.

use enumset::EnumSet;

use super::choices::when;

use super::swarm::Topic;
use super::{Context, Generator};
use crate::ir::{Op, Scalar, Shape, Src, Swizzle, Type};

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
    pub(super) fn expression_among(&mut self, ty: Type, depth: u8, preferred: EnumSet<Op>) -> Src {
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
