//! Approximate operations, on operands for which their error bounds are tight.
//!
//! Their results stay hidden, and go to outputs that nothing reads back, because comparing or
//! converting an approximate value might not be defined.

use smallvec::SmallVec;

use crate::generate::Generator;
use crate::generate::policy::operations::APPROXIMATE;
use crate::generate::policy::weights::*;
use crate::generate::policy::{inexact_float, operations};
use crate::ir::analysis::{Range, power_of_two};
use crate::ir::{Axis, InstKind, Instance, Mask, Op, Scalar, Shape, Src, Swizzle, VarId};

impl Generator<'_> {
    /// Stores a value in some lanes of an [`Self::approximate_output`].
    pub fn store_approximate(&mut self, output: VarId, value: Src) {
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

    /// Stores the result of an approximate operation, which may first be joined with another float.
    pub fn approximate_statement(&mut self) -> Option<()> {
        let scalar = self.choose.member(self.policy.floats()).filter(|_| self.is_compute());
        let scalar = scalar.unwrap_or(Scalar::F32);
        let ops = (operations::working_on(scalar) & *APPROXIMATE) - self.policy.profile.missing_ops;
        let dividing =
            self.chance(DIVIDING).then(|| self.choose.member(ops & (Op::Fdiv | Op::Fmod)));
        let op = dividing.flatten().or_else(|| self.choose.member(ops))?;
        let counts = [self.any_lanes().max(op.signature().min_count); 3];
        let shape =
            op.signature().result_type(Instance { scalar, target: scalar, counts }).shape()?;
        let ops = ops & operations::giving(shape.into());
        let output = self.approximate_output(shape.scalar)?;
        let mut value = self.approximation(op, shape, true);
        if self.choose.flip() {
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
            // A product of `f16` values could overflow, so they are added instead.
            let product = if shape.scalar == Scalar::F16 { Op::Fadd } else { Op::Fmul };
            let joins = [Op::Fadd, product, Op::Fsub, Op::Fmin, Op::Fmax, Op::Select];
            value = match self.choose.one_of(&joins) {
                Op::Select => self.either(value, other),
                op => self.hidden_op(op, shape, &[value, other]),
            };
        }
        value = match self.choose.below(8) {
            5 => self.hidden_op(Op::Fneg, shape, &[value]),
            6 => self.hidden_op(Op::Fabs, shape, &[value]),
            7 => {
                let pointer = self.fresh_local(shape.into());
                self.store_whole(pointer, value);
                self.hidden_load(pointer)
            }
            _ => value,
        };
        self.store_approximate(output, value);
        Some(())
    }

    /// One of two hidden values, by a select or a phi.
    pub fn either(&mut self, a: Src, b: Src) -> Src {
        let (shape, condition) = (self.shape(a), self.condition());
        if self.chance(PHI_NOT_SELECT) {
            return self.diamond(condition, |_, taken| if taken { a } else { b });
        }
        let conditions = self.vector(&[condition; 4][..shape.lanes.into()]);
        self.hidden_op(Op::Select, shape, &[conditions, a, b])
    }

    /// A float between two bounds, with no arithmetic behind it that could widen an error bound.
    fn float_between(&mut self, shape: Shape, lo: f64, hi: f64) -> Src {
        if self.chance(LITERAL_OPERAND) {
            let eighths = f64::from(self.choose.between(0, 8)) / 8.0;
            return self.float(shape, lo + ((hi - lo) * eighths * 4.0).floor() / 4.0);
        }
        let any = self.expression(shape, 1);
        let mut value = self.confine(any, Range::ordinary(shape.scalar));
        if hi <= 1.0 {
            value = self.with_float(Op::Fmul, value, 0.125);
        } else if lo > 0.0 {
            value = self.simple_op(Op::Fabs, &[value]);
        }
        self.clamp(value, lo, hi)
    }

    /// Applies `op` to operands for which it is well conditioned. When two results are combined,
    /// only the `first` may have a tiny or huge operand, since a compiler may merge two logarithms
    /// into the logarithm of a product, which could overflow.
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
            Op::Fsqrt | Op::Frsq | Op::Flog | Op::Flog2
                if first && shape.scalar != Scalar::F16 && self.chance(EXTREME_OPERAND) =>
            {
                let extreme = self.extreme(shape);
                return self.hidden_op(op, result, &[extreme]);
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
            _ => {
                let packed = self.expression(shape, 1);
                return self.hidden_op(op, result, &[packed]);
            }
        };
        let mut operands: SmallVec<[Src; 4]> =
            domains.iter().map(|&(lo, hi)| self.float_between(shape, lo, hi)).collect();
        if matches!(op, Op::Fdiv | Op::Fatan2) && self.chance(NEGATED_OPERAND) {
            let negated = self.choose.below(2);
            operands[negated] = self.simple_op(Op::Fneg, &[operands[negated]]);
        }
        self.hidden_op(op, result, &operands)
    }

    /// A remainder whose quotient is far from a whole number.
    fn modulo(&mut self, shape: Shape) -> Src {
        let any = self.float_between(shape, -4.0, 4.0);
        let whole = self.simple_op(Op::Ffloor, &[any]);
        let dividend = self.with_float(Op::Fadd, whole, 0.5);
        let divisor = if self.chance(DYNAMIC_MODULUS) {
            let any = self.float_between(shape, 1.0, 4.0);
            self.simple_op(Op::Ffloor, &[any])
        } else {
            let divisor = self.choose.one_of(&[1, 2, 3, 4, -1, -2]);
            self.int(shape, divisor)
        };
        self.hidden_op(Op::Fmod, shape, &[dividend, divisor])
    }

    /// A tiny or huge power of two that is not a literal.
    fn extreme(&mut self, shape: Shape) -> Src {
        let [a, b] = [(); 2].map(|()| {
            let exponent = self.choose.between(32, 100) as i32 * self.choose.one_of(&[-1, 1]);
            self.float(shape, power_of_two(exponent))
        });
        self.either(a, b)
    }

    /// A literal with as many digits as its type holds.
    pub fn inexact_literal(&mut self, shape: Shape) -> Src {
        let bits = inexact_float(shape.scalar, self.choose.pair());
        self.splat(shape, bits)
    }

    /// A derivative. The caller has checked [`Self::may_take_derivatives`].
    pub fn derivative(&mut self) -> Src {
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
        self.require_convergence();
        let axis = self.choose.one_of(&[Axis::X, Axis::Y]);
        let difference = self.fetch(shape.into(), InstKind::Derivative { axis, value });
        self.assume(difference, self.range(value).plus(self.range(value)))
    }
}
