//! The extended instructions of `GLSL.std.450`.
//!
//! An instruction that has no IR operation is lowered to the formula in its specification. Vulkan
//! defines the instruction's precision by that formula.

use rspirv::spirv::GlslStd450Op as Glsl;
use smallvec::SmallVec;

use super::arithmetic::{Direct, PLAIN, SIGNED};
use super::{Def, InstructionSet, Lowering, Mode, word};
use crate::interpret::program::Operand;
use crate::interpret::spirv::error::{Result, invalid, require, unsupported};
use crate::ir::{Matrix, Op, Scalar};
use crate::spirv::Inst;

/// The index of the first argument of an `OpExtInst`, after its set and its instruction number.
const FIRST: usize = 2;

/// The IR operation for an instruction that maps to exactly one, with the same operands.
fn direct(op: Glsl) -> Option<Direct> {
    Some(match op {
        Glsl::SAbs => (Op::Iabs, SIGNED),
        Glsl::SSign => (Op::Isign, SIGNED),
        Glsl::UMin => (Op::Imin, PLAIN),
        Glsl::SMin => (Op::Imin, SIGNED),
        Glsl::UMax => (Op::Imax, PLAIN),
        Glsl::SMax => (Op::Imax, SIGNED),
        Glsl::UClamp => (Op::Iclamp, PLAIN),
        Glsl::SClamp => (Op::Iclamp, SIGNED),
        Glsl::FindILsb => (Op::FindLsb, PLAIN),
        Glsl::FindUMsb => (Op::FindMsb, PLAIN),
        Glsl::FindSMsb => (Op::FindMsb, SIGNED),
        _ => (direct_on_floats(op)?, PLAIN),
    })
}

fn direct_on_floats(op: Glsl) -> Option<Op> {
    Some(match op {
        Glsl::RoundEven => Op::FroundEven,
        Glsl::Trunc => Op::Ftrunc,
        Glsl::FAbs => Op::Fabs,
        Glsl::FSign => Op::Fsign,
        Glsl::Floor => Op::Ffloor,
        Glsl::Ceil => Op::Fceil,
        Glsl::Fract => Op::Ffract,
        Glsl::Radians => Op::Fradians,
        Glsl::Degrees => Op::Fdegrees,
        Glsl::Sin => Op::Fsin,
        Glsl::Cos => Op::Fcos,
        Glsl::Tan => Op::Ftan,
        Glsl::Asin => Op::Fasin,
        Glsl::Acos => Op::Facos,
        Glsl::Atan => Op::Fatan,
        Glsl::Sinh => Op::Fsinh,
        Glsl::Cosh => Op::Fcosh,
        Glsl::Tanh => Op::Ftanh,
        Glsl::Atan2 => Op::Fatan2,
        Glsl::Pow => Op::Fpow,
        Glsl::Exp => Op::Fexp,
        Glsl::Log => Op::Flog,
        Glsl::Exp2 => Op::Fexp2,
        Glsl::Log2 => Op::Flog2,
        Glsl::Sqrt => Op::Fsqrt,
        Glsl::InverseSqrt => Op::Frsq,
        Glsl::Determinant => Op::Determinant,
        // The IR's min, max and clamp ignore a NaN operand, as `NMin`, `NMax` and `NClamp` must.
        Glsl::FMin | Glsl::NMin => Op::Fmin,
        Glsl::FMax | Glsl::NMax => Op::Fmax,
        Glsl::FClamp | Glsl::NClamp => Op::Fclamp,
        Glsl::FMix => Op::Fmix,
        Glsl::Step => Op::Fstep,
        Glsl::SmoothStep => Op::Fsmoothstep,
        Glsl::Fma => Op::Ffma,
        Glsl::Cross => Op::Fcross,
        Glsl::PackSnorm4x8 => Op::PackSnorm8,
        Glsl::PackUnorm4x8 => Op::PackUnorm8,
        Glsl::PackSnorm2x16 => Op::PackSnorm16,
        Glsl::PackUnorm2x16 => Op::PackUnorm16,
        Glsl::PackHalf2x16 => Op::PackHalf,
        Glsl::UnpackSnorm4x8 => Op::UnpackSnorm8,
        Glsl::UnpackUnorm4x8 => Op::UnpackUnorm8,
        Glsl::UnpackSnorm2x16 => Op::UnpackSnorm16,
        Glsl::UnpackUnorm2x16 => Op::UnpackUnorm16,
        Glsl::UnpackHalf2x16 => Op::UnpackHalf,
        _ => return None,
    })
}

impl Lowering<'_> {
    /// Lowers an `OpExtInst`.
    pub(super) fn extended(&mut self, inst: &Inst) -> Result {
        match self.def(word(inst, 0)?)? {
            Def::InstructionSet(InstructionSet::Glsl) => {}
            Def::InstructionSet(InstructionSet::NonSemantic) => return Ok(()),
            _ => return Err(invalid("an instruction set is needed")),
        }
        let op = Glsl::from_u32(word(inst, 1)?).ok_or_else(|| invalid("no such instruction"))?;
        if let Some(direct) = direct(op) {
            return self.direct(inst, direct, FIRST);
        }
        let result = match op {
            Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset => {
                // A launch gives all fragments the same inputs, so the position makes no difference.
                let input = self.pointer(word(inst, FIRST)?)?;
                return self.load(inst, input);
            }
            Glsl::Modf | Glsl::ModfStruct | Glsl::Frexp | Glsl::FrexpStruct => {
                return self.split_float(inst, op);
            }
            Glsl::Length => self.geometric::<1>(inst, Op::Flength)?,
            Glsl::Distance => self.geometric::<2>(inst, Op::Fdistance)?,
            Glsl::Normalize => self.geometric::<1>(inst, Op::Fnormalize)?,
            Glsl::Reflect => self.geometric::<2>(inst, Op::Freflect)?,
            Glsl::FaceForward => self.geometric::<3>(inst, Op::FfaceForward)?,
            Glsl::Refract => self.refract(inst)?,
            Glsl::MatrixInverse => self.inverse(inst)?,
            Glsl::Round => self.round(inst)?,
            Glsl::Asinh | Glsl::Acosh | Glsl::Atanh => self.inverse_hyperbolic(inst, op)?,
            Glsl::Ldexp => {
                let [x, exponent] = self.operands(inst, FIRST)?;
                let exponent = self.convert(exponent.signed(), Scalar::I32)?;
                self.apply(Op::Fldexp, [x, exponent])?
            }
            Glsl::PackDouble2x32 | Glsl::UnpackDouble2x32 => {
                let from = self.operand(inst, FIRST)?;
                self.bitcast(from, self.result_like(inst)?)?
            }
            _ => return Err(unsupported(format!("GLSL.std.450 {op:?}"))),
        };
        self.finish(inst, result)
    }

    /// Lowers a geometric function such as `length`. The IR has these only for vectors, so a scalar
    /// is given a second lane of zero.
    fn geometric<const N: usize>(&mut self, inst: &Inst, op: Op) -> Result<Operand> {
        let (mut args, like) = (self.operands::<N>(inst, FIRST)?, self.result_like(inst)?);
        if args[0].count() > 1 {
            return self.emit(op, &args, like);
        }
        for arg in &mut args {
            let lanes = [arg.lane(0), self.splat(arg.lane(0), 0)?];
            *arg = self.gather(&lanes)?;
        }
        let like = if matches!(op, Op::Flength | Op::Fdistance) { like } else { args[0] };
        Ok(self.emit(op, &args, like)?.lane(0))
    }

    /// With `d = dot(n, i)` and `k = 1 - eta * eta * (1 - d * d)`, the result is zero if `k < 0`, and
    /// otherwise `eta * i - (eta * d + sqrt(k)) * n`.
    fn refract(&mut self, inst: &Inst) -> Result<Operand> {
        let [i, n, eta] = self.operands(inst, FIRST)?;
        let eta = self.convert(eta, i.scalar)?;
        let d = self.emit(if i.count() == 1 { Op::Fmul } else { Op::Fdot }, &[n, i], eta)?;
        let (zero, one) = (self.real(eta, 0.0)?, self.real(eta, 1.0)?);
        let (d_squared, eta_squared) =
            (self.apply(Op::Fmul, [d, d])?, self.apply(Op::Fmul, [eta, eta])?);
        let sine_squared = self.apply(Op::Fsub, [one, d_squared])?;
        let scaled = self.apply(Op::Fmul, [eta_squared, sine_squared])?;
        let k = self.apply(Op::Fsub, [one, scaled])?;
        let terms = [self.apply(Op::Fmul, [eta, d])?, self.apply(Op::Fsqrt, [k])?];
        let along_normal = self.apply(Op::Fadd, terms)?;
        let terms = [
            self.apply(Op::Fmul, [i, eta.spread(i)])?,
            self.apply(Op::Fmul, [n, along_normal.spread(n)])?,
        ];
        let refracted = self.apply(Op::Fsub, terms)?;
        let is_reflected = self.test(Op::Flt, k, zero)?;
        self.select(is_reflected, zero.spread(i), refracted)
    }

    /// Inverts a matrix: its transposed cofactors, each divided by the determinant.
    fn inverse(&mut self, inst: &Inst) -> Result<Operand> {
        let matrix = self.operand(inst, FIRST)?;
        let (size, determinant) =
            (matrix.rows(), self.emit(Op::Determinant, &[matrix], matrix.lane(0))?);
        let others = |left_out: usize| (0..size).filter(move |&index| index != left_out);
        let mut columns = SmallVec::<[Operand; 4]>::new();
        for row in 0..size {
            let mut entries = SmallVec::<[Operand; 4]>::new();
            for column in 0..size {
                let mut rest = SmallVec::<[Operand; 4]>::new();
                for kept in others(column) {
                    let lanes: Vec<_> = others(row).map(|r| matrix.lane(kept * size + r)).collect();
                    rest.push(self.gather(&lanes)?);
                }
                let mut minor = rest[0];
                if size > 2 {
                    let smaller = self.matrix_of(Op::matrix(size - 1), &rest)?;
                    minor = self.emit(Op::Determinant, &[smaller], determinant)?;
                }
                let cofactor =
                    if (row + column) % 2 == 0 { minor } else { self.apply(Op::Fneg, [minor])? };
                entries.push(self.apply(Op::Fdiv, [cofactor, determinant])?);
            }
            columns.push(self.gather(&entries)?);
        }
        self.matrix_of(Op::matrix(size), &columns)
    }

    fn matrix_of(&mut self, op: Op, columns: &[Operand]) -> Result<Operand> {
        let column = columns[0].scalar.by(columns[0].count() as u8);
        let ty = Matrix { column, columns: columns.len() as u8 };
        let dest = self.register(ty.into())?;
        self.push_operation(op, columns, dest);
        Ok(dest)
    }

    /// Lowers `Round`. A tie gives poison in a reference run, since it may be rounded either way.
    fn round(&mut self, inst: &Inst) -> Result<Operand> {
        let x = self.operand(inst, FIRST)?;
        let rounded = self.apply(Op::FroundEven, [x])?;
        if self.mode != Mode::Reference {
            return Ok(rounded);
        }
        let (fraction, half) = (self.apply(Op::Fsub, [x, rounded])?, self.real(x, 0.5)?);
        let distance = self.apply(Op::Fabs, [fraction])?;
        let (is_tie, poison) = (self.test(Op::Feq, distance, half)?, self.register(x.ty())?);
        self.select(is_tie, poison, rounded)
    }

    /// `log(x + sqrt(x * x + 1))`, `log(x + sqrt(x * x - 1))` or `log((1 + x) / (1 - x)) / 2`.
    fn inverse_hyperbolic(&mut self, inst: &Inst, op: Glsl) -> Result<Operand> {
        let x = self.operand(inst, FIRST)?;
        let one = self.real(x, 1.0)?;
        if op == Glsl::Atanh {
            let sides = [self.apply(Op::Fadd, [one, x])?, self.apply(Op::Fsub, [one, x])?];
            let ratio = self.apply(Op::Fdiv, sides)?;
            let factors = [self.apply(Op::Flog, [ratio])?, self.real(x, 0.5)?];
            return self.apply(Op::Fmul, factors);
        }
        let square = self.apply(Op::Fmul, [x, x])?;
        let radicand =
            self.apply(if op == Glsl::Asinh { Op::Fadd } else { Op::Fsub }, [square, one])?;
        let root = self.apply(Op::Fsqrt, [radicand])?;
        let sum = self.apply(Op::Fadd, [x, root])?;
        self.apply(Op::Flog, [sum])
    }

    /// `modf` and `frexp`, whose second result is a member of a struct or goes through a pointer.
    fn split_float(&mut self, inst: &Inst, op: Glsl) -> Result {
        let x = self.operand(inst, FIRST)?;
        let pair = if matches!(op, Glsl::Modf | Glsl::ModfStruct) {
            let whole = self.apply(Op::Ftrunc, [x])?;
            [self.apply(Op::Fsub, [x, whole])?, whole]
        } else {
            [self.apply(Op::Fmantissa, [x])?, self.emit(Op::Fexponent, &[x], x.cast(Scalar::I32))?]
        };
        if matches!(op, Glsl::ModfStruct | Glsl::FrexpStruct) {
            return self.finish_pair(inst, pair);
        }
        require(inst.operands.len() == FIRST + 2, "an operand is missing")?;
        let pointer = self.pointer(word(inst, FIRST + 1)?)?;
        let second = self.typed(pair[1], pointer.pointee)?;
        self.store(pointer, second)?;
        self.finish(inst, pair[0])
    }
}
