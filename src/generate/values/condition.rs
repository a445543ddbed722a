//! Conditions, which should go both ways among a case's invocations.

use crate::generate::Generator;
use crate::generate::policy::weights::*;
use crate::generate::policy::when;
use crate::ir::analysis::Range;
use crate::ir::{Op, Scalar, Src};

/// A condition, and the range that it proves for a register when it is true.
#[derive(Clone, Copy)]
pub struct Test {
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
    /// A test of one bit of a word that varies between invocations.
    Bit,
    Expression,
    Comparison,
    Earlier,
    Leftover,
    Literal,
    Opaque,
}

impl Generator<'_> {
    /// An integer whose low bits mostly differ between invocations, if the context allows that.
    pub fn varying_word(&mut self) -> Src {
        let shape = self.index_shape();
        let depth = self.choose.between(0, 1) as u8;
        let word = self.expression(shape, depth);
        if self.context.only_uniform
            || !self.chance(if self.facts(word).uniform { VARY_UNIFORM_WORD } else { VARY_WORD })
        {
            return word;
        }
        let invocation = self.invocation();
        let invocation = self.convert(invocation, shape.scalar);
        self.combine(word, invocation)
    }

    pub fn condition(&mut self) -> Src {
        let unused =
            self.values.leftovers.iter().rposition(|value| value.ty == Scalar::Bool.into());
        let unused = unused.filter(|_| !self.context.only_uniform);
        let condition = match self.choose.weighted(&[
            (20, Kind::Bit),
            (8, Kind::Expression),
            (6, Kind::Comparison),
            (4, Kind::Earlier),
            (when(unused.is_some(), 60), Kind::Leftover),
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
            Kind::Leftover => unused.map(|index| self.values.leftovers.remove(index).src()),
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

    /// Compares some low bits of a varying word with zero.
    pub fn low_bits(&mut self, mask: u32, op: Op) -> Src {
        let word = self.varying_word();
        let bits = self.with_int(Op::Iand, word, mask);
        self.compare_with(op, bits, 0)
    }

    /// Draws the condition of an `if`. Some conditions prove that a value is a safe index or divisor
    /// on the `then` side.
    pub fn test(&mut self) -> Test {
        if !self.chance(GUARDING_TEST) {
            return self.condition().into();
        }
        let word = self.varying_word();
        let shape = self.shape(word);
        let mask = self.choose.one_of(&[3, 3, 7]);
        let guarded = self.with_int(Op::Iand, word, mask);
        let (condition, range) = if self.chance(GUARD_DIVISOR) {
            (self.compare_with(Op::Ine, guarded, 0), Range::whole(1.0, mask.into()))
        } else {
            let count = self.choose.between(2, mask.min(4));
            let limit = self.int(shape, count);
            (self.compare(Op::Ilt, guarded, limit), Range::whole(0.0, (count - 1).into()))
        };
        Test { condition, proves: Some((guarded, range)) }
    }
}
