//! Float arithmetic that rounds, and is defined only because it feeds a `precise` variable.

use crate::generate::Generator;
use crate::generate::policy::Topic;
use crate::generate::policy::weights::*;
use crate::ir::analysis::Range;
use crate::ir::{Mode, Op, Scalar, Semantics, Shape, Src};

impl Generator<'_> {
    /// Stores the result of float arithmetic in one or two `precise` variables. Under portable
    /// semantics `precise` promises nothing, so there the arithmetic is chosen not to round.
    pub fn precise_statement(&mut self) {
        let shape = self.any_shape(Scalar::FLOATS);
        let mut value = None;
        for _ in 0..self.choose.between(1, 2) {
            self.choose.next_record();
            let result = match self.policy.profile.semantics {
                Semantics::Strict => self.rounded_arithmetic(shape, value),
                Semantics::Portable => self.any_expression(shape),
            };
            let var = match self.choose.below(8) {
                6 => self.declare(Mode::ShaderTemp, shape.into()),
                7 if self.has_room_for_result() && self.suits_output(shape.into()) => {
                    self.declare(Mode::ShaderOut, shape.into())
                }
                _ => self.local_variable(shape.into()),
            };
            self.case.module.variables[var].precise = true;
            let pointer = self.pointer_to(var);
            self.store_whole(pointer, result);
            let loaded = self.hidden_load(pointer);
            value = Some(self.assume(loaded, self.range(result)));
            if self.policy.profile.semantics == Semantics::Portable {
                self.leave_over(loaded);
            }
        }
        if let Some(value) = value.filter(|_| self.policy.profile.semantics == Semantics::Strict) {
            let op = self.choose.one_of(&[Op::Mov, Op::Mov, Op::Fadd, Op::Fadd, Op::Fmul]);
            let other = (op != Op::Mov).then(|| self.rounded_operand(shape));
            self.observe_rounded(|this| {
                other.map_or(value, |other| this.simple_op(op, &[value, other]))
            });
        }
    }

    /// Observes a value that may be any float, even a NaN. Only `exact` operations may touch such a
    /// value, so it is hidden afterwards.
    fn observe_rounded(&mut self, compute: impl FnOnce(&mut Self) -> Src) {
        let visible = self.values.visible.len();
        let value = compute(self);
        self.observe(&[value]);
        self.values.visible.truncate(visible);
    }

    fn rounded_operand(&mut self, shape: Shape) -> Src {
        if !self.chance(INEXACT_OPERAND) {
            return self.leaf(shape.into());
        }
        self.inexact_literal(shape)
    }

    /// A chain of plain operations, mostly the products and sums that invite fusing.
    fn rounded_arithmetic(&mut self, shape: Shape, first: Option<Src>) -> Src {
        let mut value = first.unwrap_or_else(|| self.leaf(shape.into()));
        let mut op = self.choose.one_of(&[Op::Fadd, Op::Fmul]);
        for step in 0..self.choose.between(1, 4) {
            let other = self.rounded_operand(shape);
            let operands = self.choose.one_of(&[[value, other], [other, value]]);
            value = match op {
                Op::Select => self.either(value, other),
                Op::Fneg => self.hidden_op(op, shape, &[value]),
                _ => self.hidden_op(op, shape, &operands),
            };
            let rounds = operands.iter().any(|&src| self.range(src).is_unknown());
            if step == 0 && rounds && self.topic_chance(Topic::Repeats, EXACT_COPY) {
                // The same operation again, but `exact`.
                self.observe_rounded(|this| this.simple_op(op, &operands));
            }
            value = self.reswizzle(value);
            op = match op {
                Op::Fmul => {
                    self.choose.one_of(&[Op::Fadd, Op::Fadd, Op::Fadd, Op::Fsub, Op::Select])
                }
                _ => self.choose.one_of(&[Op::Fmul, Op::Fmul, Op::Fmul, Op::Fneg, Op::Select]),
            };
        }
        self.assume(value, Range::UNKNOWN)
    }
}
