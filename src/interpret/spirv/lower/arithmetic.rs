//! SPIR-V's own arithmetic, logic and comparisons.

use rspirv::spirv::Op as Spv;
use smallvec::SmallVec;

use super::builder::integer;
use super::{Lowering, Mode, words};
use crate::interpret::program::Operand;
use crate::interpret::spirv::error::{Result, require, unsupported};
use crate::ir::{Op, Scalar};
use crate::spirv::Inst;

/// An IR operation, and whether it reads integers as signed.
pub type Direct = (Op, bool);

pub const SIGNED: bool = true;
pub const PLAIN: bool = false;

/// The IR operation for an instruction that maps to exactly one, with the same operands.
fn direct(op: Spv) -> Option<Direct> {
    Some(match op {
        Spv::SNegate => (Op::Ineg, SIGNED),
        Spv::IAdd => (Op::Iadd, PLAIN),
        Spv::ISub => (Op::Isub, PLAIN),
        Spv::IMul => (Op::Imul, PLAIN),
        Spv::UDiv => (Op::Idiv, PLAIN),
        Spv::SDiv => (Op::Idiv, SIGNED),
        Spv::UMod => (Op::Irem, PLAIN),
        Spv::SRem => (Op::Irem, SIGNED),
        Spv::Not => (Op::Inot, PLAIN),
        Spv::BitwiseOr => (Op::Ior, PLAIN),
        Spv::BitwiseXor => (Op::Ixor, PLAIN),
        Spv::BitwiseAnd => (Op::Iand, PLAIN),
        Spv::BitReverse => (Op::BitReverse, PLAIN),
        Spv::IEqual => (Op::Ieq, PLAIN),
        Spv::INotEqual => (Op::Ine, PLAIN),
        Spv::ULessThan => (Op::Ilt, PLAIN),
        Spv::SLessThan => (Op::Ilt, SIGNED),
        Spv::ULessThanEqual => (Op::Ile, PLAIN),
        Spv::SLessThanEqual => (Op::Ile, SIGNED),
        Spv::UGreaterThan => (Op::Igt, PLAIN),
        Spv::SGreaterThan => (Op::Igt, SIGNED),
        Spv::UGreaterThanEqual => (Op::Ige, PLAIN),
        Spv::SGreaterThanEqual => (Op::Ige, SIGNED),
        _ => (direct_without_integers(op)?, PLAIN),
    })
}

fn direct_without_integers(op: Spv) -> Option<Op> {
    Some(match op {
        Spv::LogicalNot => Op::Not,
        Spv::LogicalAnd => Op::And,
        Spv::LogicalOr => Op::Or,
        Spv::LogicalEqual => Op::Xnor,
        Spv::LogicalNotEqual => Op::Xor,
        Spv::Any => Op::Any,
        Spv::All => Op::All,
        Spv::FNegate => Op::Fneg,
        Spv::FAdd => Op::Fadd,
        Spv::FSub => Op::Fsub,
        Spv::FMul => Op::Fmul,
        Spv::FDiv => Op::Fdiv,
        Spv::FMod => Op::Fmod,
        Spv::FmaKHR => Op::Ffma,
        Spv::Dot => Op::Fdot,
        Spv::VectorTimesScalar => Op::Fscale,
        Spv::MatrixTimesScalar => Op::MatScale,
        Spv::VectorTimesMatrix => Op::VecMulMat,
        Spv::MatrixTimesVector => Op::MatMulVec,
        Spv::MatrixTimesMatrix => Op::MatMul,
        Spv::OuterProduct => Op::OuterProduct,
        Spv::Transpose => Op::Transpose,
        Spv::IsNan => Op::IsNan,
        Spv::IsInf => Op::IsInf,
        Spv::FOrdEqual => Op::Feq,
        Spv::FUnordNotEqual => Op::Fne,
        Spv::FOrdLessThan => Op::Flt,
        Spv::FOrdLessThanEqual => Op::Fle,
        Spv::FOrdGreaterThan => Op::Fgt,
        Spv::FOrdGreaterThanEqual => Op::Fge,
        _ => return None,
    })
}

/// For an unordered comparison, which is true of a NaN, the ordered comparison that it negates.
fn opposite(op: Spv) -> Option<Op> {
    Some(match op {
        Spv::FUnordLessThan => Op::Fge,
        Spv::FUnordLessThanEqual => Op::Fgt,
        Spv::FUnordGreaterThan => Op::Fle,
        Spv::FUnordGreaterThanEqual => Op::Flt,
        _ => return None,
    })
}

impl Lowering<'_> {
    pub(super) fn arithmetic(&mut self, inst: &Inst) -> Result<bool> {
        if let Some(direct) = direct(inst.op) {
            self.direct(inst, direct, 0)?;
            return Ok(true);
        } else if let Some(opposite) = opposite(inst.op) {
            let [a, b] = self.operands(inst, 0)?;
            let ordered = self.test(opposite, a, b)?;
            let result = self.apply(Op::Not, [ordered])?;
            self.finish(inst, result)?;
            return Ok(true);
        }
        let result = match inst.op {
            Spv::FOrdNotEqual | Spv::FUnordEqual => {
                let [a, b] = self.operands(inst, 0)?;
                let either = [self.test(Op::Flt, a, b)?, self.test(Op::Fgt, a, b)?];
                let differ = self.apply(Op::Or, either)?;
                if inst.op == Spv::FOrdNotEqual { differ } else { self.apply(Op::Not, [differ])? }
            }
            Spv::FRem => {
                let [a, b] = self.operands(inst, 0)?;
                let sizes = [self.apply(Op::Fabs, [a])?, self.apply(Op::Fabs, [b])?];
                let factors = [self.apply(Op::Fsign, [a])?, self.apply(Op::Fmod, sizes)?];
                self.apply(Op::Fmul, factors)?
            }
            Spv::SMod => self.signed_modulo(inst)?,
            Spv::ShiftLeftLogical => self.shift(inst, (Op::Ishl, PLAIN))?,
            Spv::ShiftRightLogical => self.shift(inst, (Op::Ishr, PLAIN))?,
            Spv::ShiftRightArithmetic => self.shift(inst, (Op::Ishr, SIGNED))?,
            Spv::BitCount => {
                let base = self.operand(inst, 0)?.unsigned();
                let count = self.apply(Op::BitCount, [base])?;
                self.convert(count, self.result_like(inst)?.scalar)?
            }
            Spv::BitFieldSExtract | Spv::BitFieldUExtract => {
                let [base, start, count] = self.operands(inst, 0)?;
                let base = base.with_sign(inst.op == Spv::BitFieldSExtract);
                let args = [base, self.small(start)?, self.small(count)?];
                self.apply(Op::BitfieldExtract, args)?
            }
            Spv::BitFieldInsert => {
                let [base, field, start, count] = self.operands(inst, 0)?;
                let args =
                    [base.unsigned(), field.unsigned(), self.small(start)?, self.small(count)?];
                self.apply(Op::BitfieldInsert, args)?
            }
            Spv::SDot | Spv::SDotAccSat => self.integer_dot(inst, [SIGNED, SIGNED])?,
            Spv::UDot | Spv::UDotAccSat => self.integer_dot(inst, [PLAIN, PLAIN])?,
            Spv::SUDot | Spv::SUDotAccSat => self.integer_dot(inst, [SIGNED, PLAIN])?,
            Spv::IAddCarry | Spv::ISubBorrow | Spv::UMulExtended | Spv::SMulExtended => {
                let pair = self.extended_arithmetic(inst)?;
                self.finish_pair(inst, pair)?;
                return Ok(true);
            }
            _ => return Ok(false),
        };
        self.finish(inst, result)?;
        Ok(true)
    }

    /// Lowers an instruction to one operation on its operands from `first` on.
    pub(super) fn direct(&mut self, inst: &Inst, (op, is_signed): Direct, first: usize) -> Result {
        let mut args = SmallVec::<[Operand; 4]>::new();
        for id in words(inst, first) {
            args.push(self.number(id)?.with_sign(is_signed));
        }
        require(!args.is_empty(), "an operand is missing")?;
        let result = self.emit(op, &args, self.result_like(inst)?.with_sign(is_signed))?;
        self.finish(inst, result)
    }

    /// Converts a bit count or an index to `u32`. A 64-bit value is first capped at 255, so that an
    /// out-of-range value cannot wrap into range.
    pub(super) fn small(&mut self, count: Operand) -> Result<Operand> {
        require(count.scalar.is_int(), "an integer is needed")?;
        let mut count = count.unsigned();
        if count.scalar == Scalar::U64 {
            let most = self.splat(count, u8::MAX.into())?;
            count = self.apply(Op::Imin, [count, most])?;
        }
        self.convert(count, Scalar::U32)
    }

    fn shift(&mut self, inst: &Inst, (op, is_signed): Direct) -> Result<Operand> {
        let [base, count] = self.operands(inst, 0)?;
        let count = self.small(count)?;
        self.apply(op, [base.with_sign(is_signed), count])
    }

    /// The remainder with the sign of the divisor.
    fn signed_modulo(&mut self, inst: &Inst) -> Result<Operand> {
        let [a, b] = self.operands(inst, 0)?.map(Operand::signed);
        let remainder = self.apply(Op::Irem, [a, b])?;
        if self.mode == Mode::Reference {
            // Vulkan leaves the result undefined if either operand is negative, as `Irem` does.
            return Ok(remainder);
        }
        let (zero, signs) = (self.splat(a, 0)?, self.apply(Op::Ixor, [remainder, b])?);
        let tests = [self.test(Op::Ilt, signs, zero)?, self.test(Op::Ine, remainder, zero)?];
        let has_wrong_sign = self.apply(Op::And, tests)?;
        let corrected = self.apply(Op::Iadd, [remainder, b])?;
        self.select(has_wrong_sign, corrected, remainder)
    }

    /// The low and the high half of a sum, difference or product.
    fn extended_arithmetic(&mut self, inst: &Inst) -> Result<[Operand; 2]> {
        let is_signed = inst.op == Spv::SMulExtended;
        let [a, b] = self.operands(inst, 0)?.map(|operand| operand.with_sign(is_signed));
        let (low, wrapped) = match inst.op {
            Spv::IAddCarry => {
                let sum = self.apply(Op::Iadd, [a, b])?;
                (sum, self.test(Op::Ilt, sum, a)?)
            }
            Spv::ISubBorrow => (self.apply(Op::Isub, [a, b])?, self.test(Op::Ilt, a, b)?),
            _ => {
                let low = self.apply(Op::Imul, [a, b])?;
                let wide = integer(2 * a.scalar.bits(), is_signed);
                let wide = wide.ok_or_else(|| unsupported("128-bit products"))?;
                let factors = [self.convert(a, wide)?, self.convert(b, wide)?];
                let product = self.apply(Op::Imul, factors)?;
                let width = self.splat(a.cast(Scalar::U32), a.scalar.bits().into())?;
                let high = self.apply(Op::Ishr, [product, width])?;
                return Ok([low, self.convert(high, a.scalar)?]);
            }
        };
        Ok([low, self.convert(wrapped, a.scalar)?])
    }

    /// The dot product of integer vectors, or of words that each pack four bytes.
    fn integer_dot(&mut self, inst: &Inst, signs: [bool; 2]) -> Result<Operand> {
        let like = self.result_like(inst)?.with_sign(signs[0]);
        let mut factors: [Operand; 2] = self.operands(inst, 0)?;
        for (factor, is_signed) in factors.iter_mut().zip(signs) {
            if factor.count() == 1 {
                let bytes = Operand::whole(0, Scalar::U8.by(4).into());
                *factor = self.emit(Op::UnpackBytes, &[factor.unsigned()], bytes)?;
            }
            require(factor.scalar.is_int(), "an integer is needed")?;
            *factor = self.convert(factor.with_sign(is_signed), like.scalar)?;
        }
        let products = self.apply(Op::Imul, factors)?;
        let mut sum = products.lane(0);
        for lane in 1..products.count() {
            sum = self.apply(Op::Iadd, [sum, products.lane(lane)])?;
        }
        if matches!(inst.op, Spv::SDot | Spv::UDot | Spv::SUDot) {
            return Ok(sum);
        } else if like.scalar.bits() == 64 {
            return Err(unsupported("64-bit sums that saturate"));
        }
        // The last sum saturates. It is done in 64 bits, where it cannot wrap.
        let accumulator = self.operand(inst, 2)?.with_sign(signs[0]);
        let terms = [self.convert(sum, Scalar::I64)?, self.convert(accumulator, Scalar::I64)?];
        let total = self.apply(Op::Iadd, terms)?;
        let most = like.scalar.mask() >> u8::from(signs[0]);
        let least = if signs[0] { !most } else { 0 };
        let args = [total, self.splat(total, least)?, self.splat(total, most)?];
        let clamped = self.apply(Op::Iclamp, args)?;
        self.convert(clamped, like.scalar)
    }
}
