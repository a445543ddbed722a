//! Appending instructions that have a result, and recording what is known about it.

use smallvec::SmallVec;

use super::Facts;
use crate::generate::Generator;
use crate::generate::policy::Topic;
use crate::generate::policy::operations::HAS_EXACT_FORM;
use crate::generate::policy::weights::*;
use crate::ir::analysis::Range;
use crate::ir::{Alu, Constant, InstKind, Op, Scalar, Shape, Src, Type, Value, ValueType};

impl Generator<'_> {
    /// Appends an instruction whose result is hidden.
    pub fn define(
        &mut self,
        ty: impl Into<ValueType>,
        kind: InstKind,
        range: Range,
        uniform: bool,
    ) -> Value {
        let value = self.draft.function.new_value(ty);
        let inst = self.append(Some(value), kind);
        self.values.facts.push(Facts { ty: value.ty, range, uniform, inst });
        value
    }

    /// Appends an instruction whose result comes from memory, a texture or a call. It is visible.
    pub fn fetch(&mut self, ty: Type, kind: InstKind) -> Src {
        let range = self.stored_range(ty.scalar().expect("the result has lanes"));
        let value = self.define(ty, kind, range, false);
        self.values.show(value)
    }

    /// Appends a plain operation whose result is hidden, since it may be poison or approximate.
    pub fn hidden_op(&mut self, op: Op, ty: impl Into<Type>, operands: &[Src]) -> Src {
        self.define(ty.into(), InstKind::alu(op, operands), Range::UNKNOWN, false).src()
    }

    pub fn result_range(&self, op: Op, ty: Type, operands: &[Src]) -> Range {
        let mut ranges = [Range::UNKNOWN; 4];
        for (range, &src) in ranges.iter_mut().zip(operands) {
            *range = self.range(src);
        }
        let scalar = ty.scalar().expect("an operation's result has lanes");
        Range::of_op(op, self.type_of(operands[0]), scalar, &ranges[..operands.len()])
    }

    /// Appends an operation on operands that are known to be in its domain. Its result is visible.
    pub fn op(&mut self, op: Op, ty: impl Into<Type>, operands: &[Src]) -> Src {
        let ty = ty.into();
        let range = self.result_range(op, ty, operands);
        let uniform = operands.iter().all(|&src| self.facts(src).uniform);
        let exact = HAS_EXACT_FORM.contains(op)
            && (self.scalar(operands[0]).is_float() || ty.scalar().is_some_and(Scalar::is_float))
            && (self.policy.has(Topic::Ieee)
                || operands.iter().any(|&src| self.range(src).is_unknown())
                || self.policy.has(Topic::ExactFlags) && self.chance(NEEDLESS_EXACT));
        let kind = InstKind::Alu(Alu { op, exact, operands: SmallVec::from_slice(operands) });
        let value = self.define(ty, kind, range, uniform);
        self.values.show(value)
    }

    /// [`Self::op`] where the result has the type of the last operand.
    pub fn simple_op(&mut self, op: Op, operands: &[Src]) -> Src {
        self.op(op, self.type_of(operands[operands.len() - 1]), operands)
    }

    /// `a op constant`, of `a`'s type.
    pub fn with_int(&mut self, op: Op, a: Src, constant: impl Into<i64>) -> Src {
        let constant = self.int(self.shape(a), constant);
        self.simple_op(op, &[a, constant])
    }

    pub fn with_float(&mut self, op: Op, a: Src, constant: f64) -> Src {
        let constant = self.float(self.shape(a), constant);
        self.simple_op(op, &[a, constant])
    }

    pub fn compare(&mut self, op: Op, a: Src, b: Src) -> Src {
        self.op(op, Scalar::Bool.by(self.shape(a).lanes), &[a, b])
    }

    pub fn compare_with(&mut self, op: Op, a: Src, constant: impl Into<i64>) -> Src {
        let constant = self.int(self.shape(a), constant);
        self.compare(op, a, constant)
    }

    /// A vector of these scalars, or the scalar itself if there is only one.
    pub fn vector(&mut self, lanes: &[Src]) -> Src {
        match *lanes {
            [only] => only,
            _ => {
                let count = lanes.len() as u8;
                self.op(Op::vector(count), self.scalar(lanes[0]).by(count), lanes)
            }
        }
    }

    pub fn constant(&mut self, ty: Type, lanes: Constant) -> Src {
        let scalar = ty.scalar().expect("constants are scalars, vectors and matrices");
        let ranges = lanes.chunk_by(u64::eq).map(|run| Range::of_bits(scalar, run[0]));
        let range = ranges.reduce(Range::union).expect("a constant has a lane");
        self.define(ty, InstKind::Const(lanes), range, true).src()
    }

    pub fn splat(&mut self, shape: Shape, bits: u64) -> Src {
        let constant = InstKind::Const(Constant::from_elem(bits, shape.lanes.into()));
        self.define(shape, constant, Range::of_bits(shape.scalar, bits), true).src()
    }

    /// A constant whole number in every lane.
    pub fn int(&mut self, shape: Shape, value: impl Into<i64>) -> Src {
        self.splat(shape, shape.scalar.encode_int(value.into()))
    }

    pub fn float(&mut self, shape: Shape, value: f64) -> Src {
        self.splat(shape, shape.scalar.encode_float(value))
    }

    /// A constant that the policy draws.
    pub fn literal(&mut self, ty: Type) -> Src {
        let lanes = self.literal_lanes(ty);
        self.constant(ty, lanes)
    }
}
