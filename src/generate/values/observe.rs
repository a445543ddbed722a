//! The checksum, an output that takes every value which would otherwise have no use.

use smallvec::SmallVec;

use crate::generate::Generator;
use crate::ir::{InstKind, Mask, Op, Scalar, Src, Swizzle, Type, Value};

/// How many leftovers may wait for a use.
const MOST_WAITING: usize = 5;

impl Generator<'_> {
    /// A `u32` scalar or vector that changes whenever `src` does, or nearly.
    fn digest(&mut self, src: Src) -> Src {
        let shape = match self.type_of(src) {
            Type::Matrix(matrix) => {
                let index = self.number_below(Scalar::U32.by(1), matrix.columns.into());
                let column = self.op(Op::Column, matrix.column, &[src, index]);
                return self.digest(column);
            }
            _ => self.shape(src),
        };
        let word = match shape.scalar {
            Scalar::F32 => {
                return self.guarded(Op::Bitcast, Scalar::U32.by(shape.lanes).into(), &mut [src]);
            }
            Scalar::F64 if self.policy.profile.has_scalar(Scalar::U64) => {
                let bits =
                    self.guarded(Op::Bitcast, Scalar::U64.by(shape.lanes).into(), &mut [src]);
                return self.digest(bits);
            }
            Scalar::F16 | Scalar::F64 => {
                let single = self.convert(src, Scalar::F32);
                return self.digest(single);
            }
            Scalar::I64 | Scalar::U64 => {
                // A shift by 32 would make equal halves, such as those of -1, cancel.
                let distance = self.int(Scalar::U32.by(shape.lanes), 31);
                let high = self.op(Op::Ishr, shape, &[src, distance]);
                self.simple_op(Op::Iadd, &[src, high])
            }
            _ => src,
        };
        self.convert(word, Scalar::U32)
    }

    /// Adds values to the checksum, which has four lanes.
    pub fn observe(&mut self, values: &[Src]) {
        let mut scalar = None;
        let mut vector = None;
        for &value in values {
            let digest = self.digest(value);
            let (sum, digest) = match self.shape(digest).lanes {
                1 => (&mut scalar, digest),
                lanes => (&mut vector, digest.swizzled(Swizzle::new((0..4).map(|at| at % lanes)))),
            };
            *sum = Some(sum.map_or(digest, |sum| self.combine(sum, digest)));
        }
        for digest in [scalar, vector].into_iter().flatten() {
            self.add_to_checksum(digest);
        }
    }

    fn add_to_checksum(&mut self, digest: Src) {
        let var = self.checksum();
        let mut pointer = self.pointer_to(var);
        if self.shape(digest).lanes == 1 {
            let lane = self.choose.between(0, 3);
            pointer = self.constant_element(pointer, lane);
        }
        let shape = self.shape(digest);
        let mut sum = self.hidden_load(pointer);
        if self.context.repeats > 1 && self.choose.flip() {
            // Multiplying first makes the checksum depend on the order of a loop's iterations.
            let factor = self.int(shape, 3);
            sum = self.hidden_op(Op::Imul, shape, &[sum, factor]);
        }
        let value = self.hidden_op(Op::Iadd, shape, &[sum, digest]);
        self.effect(InstKind::Store { pointer: pointer.src(), value, mask: Mask::whole(shape) });
    }

    /// Takes the leftovers of the innermost scope.
    pub fn take_leftovers(&mut self) -> SmallVec<[Src; 8]> {
        let first = self.values.first_of_scope();
        self.values.leftovers.extract_if(.., |value| value.id >= first).map(Value::src).collect()
    }

    pub fn observe_leftovers(&mut self) {
        let leftovers = self.take_leftovers();
        self.observe(&leftovers);
    }

    /// Observes this scope's leftovers if too many are waiting.
    pub fn limit_leftovers(&mut self) {
        if self.values.leftovers.len() > MOST_WAITING && !self.context.pure {
            self.observe_leftovers();
        }
    }
}
