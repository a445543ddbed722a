//! Floats that must be rounded: approximate results, which go to outputs of their own, and
//! arithmetic that a `precise` variable makes IEEE.
//!
//! The values on the way are never published, since no other use of them would be defined.

use smallvec::{SmallVec, smallvec};

use super::Generator;
use super::literals::inexact_float;
use super::operations::{self, APPROXIMATE};
use super::range::{Range, power_of_two};
use super::swarm::Topic;
use crate::ir::{
    Axis, InstKind, Instance, Mask, Mode, Op, Scalar, Semantics, Shape, Src, Swizzle, VarId,
};

impl Generator<'_> {
    /// An output of four lanes that nothing reads back, if there is one or room for one.
    pub(super) fn approximate_output(&mut self, scalar: Scalar) -> Option<VarId> {
        let (variables, ty) = (&self.case.module.variables, scalar.by(4).into());
        let known = self.approximate_outputs.iter().copied().find(|&var| variables[var].ty == ty);
        known.or_else(|| {
            let var = self.has_room_for_result().then(|| self.declare(Mode::ShaderOut, ty))?;
            self.approximate_outputs.push(var);
            Some(var)
        })
    }

    /// Stores a value in as many lanes of such an output.
    pub(super) fn store_approximate(&mut self, output: VarId, value: Src) {
        let lanes = self.shape(value).lanes;
        let first = self.choose.between(0, (4 - lanes).into()) as u8;
        let pointer = self.pointer_to(output);
        if lanes == 1 {
            let lane = self.constant_element(pointer, first.into());
            return self.store_whole(lane, value);
        }
        let value = value.swizzled(Swizzle::new((0..4).map(|at| (at + 12 - first) % lanes)));
        let mask = Mask(((1 << lanes) - 1) << first);
        self.effect(InstKind::Store { pointer: pointer.src(), value, mask });
    }

    pub(super) fn approximate_statement(&mut self) -> Option<()> {
        let scalar = self.choose.member(self.swarm.floats()).filter(|_| self.is_compute());
        let scalar = scalar.unwrap_or(Scalar::F32);
        let ops = (operations::working_on(scalar) & *APPROXIMATE) - self.profile.missing_ops;
        // Division and remainder have more rewrite rules than all the others together.
        let dividing =
            self.choose.percent(20).then(|| self.choose.member(ops & (Op::Fdiv | Op::Fmod)));
        let op = dividing.flatten().or_else(|| self.choose.member(ops))?;
        let counts = [self.any_lanes().max(op.signature().min_count); 3];
        let shape =
            op.signature().result_type(Instance { scalar, target: scalar, counts }).shape()?;
        let ops = ops & operations::giving(shape.into());
        let output = self.approximate_output(shape.scalar)?;
        let mut value = self.approximation(op, shape, true);
        if self.choose.percent(50) {
            self.choose.next_record();
            let other = match self.choose.below(4) {
                0 => self.float_between(shape, -4.0, 4.0),
                1 => self.inexact_literal(shape),
                2 => self.approximation(op, shape, false),
                _ => {
                    let second = self.choose.member(ops)?;
                    self.approximation(second, shape, false)
                }
            };
            // A product of halves could overflow.
            let product = if shape.scalar == Scalar::F16 { Op::Fadd } else { Op::Fmul };
            let joins = [Op::Fadd, product, Op::Fsub, Op::Fmin, Op::Fmax, Op::Select];
            value = match self.choose.one_of(&joins) {
                Op::Select => self.either(value, other),
                op => self.private_op(op, shape, &[value, other]),
            };
        }
        value = match self.choose.below(8) {
            5 => self.private_op(Op::Fneg, shape, &[value]),
            6 => self.private_op(Op::Fabs, shape, &[value]),
            7 => {
                let pointer = self.fresh_local(shape.into());
                self.store_whole(pointer, value);
                self.private_load(pointer)
            }
            _ => value,
        };
        self.store_approximate(output, value);
        Some(())
    }

    /// One of two private values, by a select or a phi.
    fn either(&mut self, a: Src, b: Src) -> Src {
        let (shape, condition) = (self.shape(a), self.condition());
        if self.choose.percent(60) {
            return self.diamond(condition, |_, taken| if taken { a } else { b });
        }
        let conditions = self.vector(&[condition; 4][..shape.lanes.into()]);
        self.private_op(Op::Select, shape, &[conditions, a, b])
    }

    /// A float between two bounds, with no arithmetic behind it that could widen an error bound.
    fn float_between(&mut self, shape: Shape, lo: f64, hi: f64) -> Src {
        if self.choose.percent(20) {
            let eighths = f64::from(self.choose.between(0, 8)) / 8.0;
            return self.float(shape, lo + ((hi - lo) * eighths * 4.0).floor() / 4.0);
        }
        let any = self.expression(shape, 1);
        let mut value = self.tame(any, Range::ordinary(shape.scalar));
        if hi <= 1.0 {
            value = self.with_float(Op::Fmul, value, 0.125);
        } else if lo > 0.0 {
            value = self.same(Op::Fabs, &[value]);
        }
        self.clamp(value, lo, hi)
    }

    /// Applies `op` where it is well conditioned. Only the `first` of two may be the logarithm of a huge
    /// number, since a compiler may merge two into the logarithm of their product.
    fn approximation(&mut self, op: Op, result: Shape, first: bool) -> Src {
        let free = Instance {
            scalar: result.scalar,
            target: result.scalar,
            counts: [self.choose.between(2, 4) as u8; 3],
        };
        let instance = op.signature().giving(result.into(), free).expect("the op gives this shape");
        let shape = op.signature().operand_types(instance).next().and_then(|ty| ty.shape());
        let shape = shape.expect("an approximate op takes a scalar or vector");
        let domains: &[(f64, f64)] = match op {
            Op::Fmod => return self.modulo(shape),
            Op::Flog | Op::Flog2
                if first && shape.scalar == Scalar::F32 && self.choose.percent(30) =>
            {
                let extreme = self.extreme(shape);
                return self.private_op(op, result, &[extreme]);
            }
            Op::Fdiv => &[(-8.0, 8.0), (0.5, 8.0)],
            Op::Fsqrt | Op::Frsq | Op::Flog | Op::Flog2 => &[(0.25, 16.0)],
            Op::Flength | Op::Fnormalize => &[(0.5, 4.0)],
            Op::Fdistance => &[(1.0, 3.0), (-1.0, 0.5)],
            Op::Fsmoothstep => &[(-1.0, -0.5), (0.5, 1.0), (-1.0, 1.0)],
            Op::Fpow => &[(0.5, 4.0), (-2.0, 2.0)],
            Op::Fsin | Op::Fcos | Op::Fsinh | Op::Fcosh | Op::Ftanh => &[(-3.0, 3.0)],
            Op::Ftan | Op::Fasin | Op::Facos => &[(-0.875, 0.875)],
            Op::Fatan2 => &[(0.5, 8.0), (0.5, 8.0)],
            _ if shape.scalar.is_float() => &[(-4.0, 4.0)],
            _ => &[],
        };
        let mut operands: SmallVec<[Src; 4]> =
            domains.iter().map(|&(lo, hi)| self.float_between(shape, lo, hi)).collect();
        match op {
            _ if operands.is_empty() => operands = smallvec![self.expression(shape, 1)],
            Op::Fdiv | Op::Fatan2 if self.choose.percent(40) => {
                let negated = self.choose.below(2);
                operands[negated] = self.same(Op::Fneg, &[operands[negated]]);
            }
            _ => {}
        }
        self.private_op(op, result, &operands)
    }

    /// A remainder whose quotient is far from a whole number.
    fn modulo(&mut self, shape: Shape) -> Src {
        let any = self.float_between(shape, -4.0, 4.0);
        let whole = self.same(Op::Ffloor, &[any]);
        let dividend = self.with_float(Op::Fadd, whole, 0.5);
        let divisor = if self.choose.percent(40) {
            let any = self.float_between(shape, 1.0, 4.0);
            self.same(Op::Ffloor, &[any])
        } else {
            let divisor = self.choose.one_of(&[1, 1, 2, 3, 4, -1, -2]);
            self.int(shape, divisor)
        };
        self.private_op(Op::Fmod, shape, &[dividend, divisor])
    }

    /// A tiny or huge power of two, whose square is out of range.
    fn extreme(&mut self, shape: Shape) -> Src {
        let sign = self.choose.one_of(&[-1, -1, 1]);
        let [a, b] = [80, 100].map(|exponent| self.float(shape, power_of_two(sign * exponent)));
        self.either(a, b)
    }

    /// Plain arithmetic that a store to a `precise` variable makes exact.
    pub(super) fn precise_statement(&mut self) {
        let shape = self.any_shape(Scalar::FLOATS);
        let mut value = None;
        for _ in 0..self.choose.between(1, 2) {
            self.choose.next_record();
            let result = match self.profile.semantics {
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
            let loaded = self.private_load(pointer);
            value = Some(self.assume(loaded, self.range(result)));
            if self.profile.semantics == Semantics::Portable {
                self.leave_unused(loaded);
            }
        }
        if let Some(value) = value.filter(|_| self.profile.semantics == Semantics::Strict) {
            let op = self.choose.one_of(&[Op::Mov, Op::Mov, Op::Fadd, Op::Fadd, Op::Fmul]);
            let other = (op != Op::Mov).then(|| self.rounded_operand(shape));
            self.observe_rounded(|this| {
                other.map_or(value, |other| this.same(op, &[value, other]))
            });
        }
    }

    /// Observes a value that may be any float. Only `exact` operations may touch it, which not
    /// every case's are, so it stays out of other expressions.
    fn observe_rounded(&mut self, compute: impl FnOnce(&mut Self) -> Src) {
        let visible = self.frame.values.len();
        let value = compute(self);
        self.observe(&[value]);
        self.frame.values.truncate(visible);
    }

    fn rounded_operand(&mut self, shape: Shape) -> Src {
        if !self.choose.percent(70) {
            return self.leaf(shape.into());
        }
        self.inexact_literal(shape)
    }

    fn inexact_literal(&mut self, shape: Shape) -> Src {
        let bits = inexact_float(shape.scalar, self.choose.pair());
        self.splat(shape, bits)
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
                Op::Fneg => self.private_op(op, shape, &[value]),
                _ => self.private_op(op, shape, &operands),
            };
            let rounds = operands.iter().any(|&src| self.range(src).is_wild());
            if step == 0 && rounds && self.choose.percent(self.swarm.weight(Topic::Repeats, 25)) {
                // The same operation again, but `exact`.
                self.observe_rounded(|this| this.same(op, &operands));
            }
            value = self.reswizzle(value);
            op = match op {
                Op::Fmul => {
                    self.choose.one_of(&[Op::Fadd, Op::Fadd, Op::Fadd, Op::Fsub, Op::Select])
                }
                _ => self.choose.one_of(&[Op::Fmul, Op::Fmul, Op::Fmul, Op::Fneg, Op::Select]),
            };
        }
        self.assume(value, Range::WILD)
    }

    /// A derivative, where [`Self::may_take_derivatives`].
    pub(super) fn derivative(&mut self) -> Src {
        let shape = Scalar::F32.by(self.any_lanes());
        let any = self.expression(shape, 1);
        let invocation = self.invocation();
        let varying = self.adapt(invocation, shape.into());
        let any = self.guarded(Op::Fmul, shape.into(), &mut [any, varying]);
        let value = self.storable(any);
        if !self.may_take_derivatives() {
            // The operand called a function that discards.
            return value;
        }
        self.frame.convergent = true;
        let axis = self.choose.one_of(&[Axis::X, Axis::Y]);
        let difference = self.fetch(shape.into(), InstKind::Derivative { axis, value });
        self.assume(difference, self.range(value).plus(self.range(value)))
    }
}
