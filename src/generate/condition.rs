//! Conditions, which should go both ways among a case's invocations.

use super::choices::when;
use super::range::Range;
use super::{Context, Generator};
use crate::ir::{Op, Scalar, Src};

/// A condition, and the range that it proves for a register when it is true.
#[derive(Clone, Copy)]
pub(super) struct Test {
    pub condition: Src,
    pub proves: Option<(Src, Range)>,
}

impl From<Src> for Test {
    fn from(condition: Src) -> Self {
        Self { condition, proves: None }
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Bit,
    Expression,
    Comparison,
    Earlier,
    Unused,
    Literal,
    Opaque,
}

impl Generator<'_> {
    /// An integer whose low bits differ between invocations, where they may.
    pub(super) fn varying_word(&mut self) -> Src {
        let shape = self.index_shape();
        let depth = self.choose.between(0, 1) as u8;
        let word = self.expression(shape, depth);
        if self.context.only_uniform
            || !self.choose.percent(if self.facts(word).uniform { 90 } else { 65 })
        {
            return word;
        }
        let invocation = self.invocation();
        let invocation = self.convert(invocation, shape.scalar);
        self.combine(word, invocation)
    }

    pub(super) fn condition(&mut self) -> Src {
        let unused = self.frame.unused.iter().rposition(|value| value.ty == Scalar::Bool.into());
        let unused = unused.filter(|_| !self.context.only_uniform);
        let condition = match self.choose.weighted(&[
            (20, Kind::Bit),
            (8, Kind::Expression),
            (6, Kind::Comparison),
            (4, Kind::Earlier),
            (when(unused.is_some(), 60), Kind::Unused),
            (2, Kind::Literal),
            (1, Kind::Opaque),
        ]) {
            Kind::Bit => None,
            Kind::Expression => Some(self.expression(Scalar::Bool, 2)),
            Kind::Comparison => {
                let word = self.varying_word();
                let op = self.choose.one_of(&[Op::Ilt, Op::Ige, Op::Igt, Op::Ile]);
                let other = self.leaf(self.type_of(word));
                Some(self.compare(op, word, other))
            }
            Kind::Earlier => self.recent_value(|facts| facts.ty == Scalar::Bool.into()),
            Kind::Unused => unused.map(|index| self.frame.unused.remove(index).src()),
            Kind::Literal => Some(self.literal(Scalar::Bool.into())),
            Kind::Opaque => {
                let truth = self.choose.between(0, 1) as i32;
                Some(self.opaque(Scalar::Bool, truth))
            }
        };
        let condition = condition.unwrap_or_else(|| {
            let (mask, op) =
                self.choose.one_of(&[(1, Op::Ine), (1, Op::Ieq), (2, Op::Ine), (2, Op::Ieq)]);
            self.low_bits(mask, op)
        });
        self.maybe_through_temporary(condition)
    }

    fn low_bits(&mut self, mask: u32, op: Op) -> Src {
        let word = self.varying_word();
        let bits = self.with_int(Op::Iand, word, mask);
        self.compare_with(op, bits, 0)
    }

    /// A condition that is mostly false, so that the code after an exit still runs.
    pub(super) fn rare_condition(&mut self) -> Src {
        let counter = self.frame.targets.iter().rev().find_map(|target| target.counter);
        match (self.choose.below(16), counter) {
            (15, _) => self.int(Scalar::Bool.by(1), 0),
            (9..=14, Some(counter)) => self.near_the_end(counter),
            _ => self.low_bits(3, Op::Ieq),
        }
    }

    /// The condition of an `if`. Some guard an index or a divisor, which is then safe only within.
    pub(super) fn test(&mut self) -> Test {
        if !self.choose.percent(22) {
            return self.condition().into();
        }
        let word = self.varying_word();
        let shape = self.shape(word);
        let mask = self.choose.one_of(&[3, 3, 7]);
        let guarded = self.with_int(Op::Iand, word, mask);
        let (condition, range) = if self.choose.percent(25) {
            (self.compare_with(Op::Ine, guarded, 0), Range::whole(1.0, mask.into()))
        } else {
            let count = self.choose.between(2, mask.min(4));
            let limit = self.int(shape, count);
            (self.compare(Op::Ilt, guarded, limit), Range::whole(0.0, (count - 1).into()))
        };
        Test { condition, proves: Some((guarded, range)) }
    }

    /// Builds something from values that all invocations agree on.
    pub(super) fn uniformly<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        self.within(Context { only_uniform: true, ..self.context }, build)
    }
}
