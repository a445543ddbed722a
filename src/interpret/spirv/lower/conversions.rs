//! Conversions between numbers, bits and physical pointers.

use rspirv::spirv::{Op as Spv, StorageClass};
use smallvec::SmallVec;

use super::builder::{integer, word_at};
use super::{Def, Lowering, Mode, Value, word};
use crate::interpret::UndefinedKind;
use crate::interpret::program::{Action, Operand};
use crate::interpret::spirv::error::{Result, invalid, require};
use crate::interpret::spirv::types::{Kind, TypeId};
use crate::ir::{Op, Scalar};
use crate::spirv::Inst;

impl Lowering<'_> {
    pub(super) fn conversion(&mut self, inst: &Inst) -> Result<bool> {
        // Whether the source and the result are floats, and whether an integer among them is signed.
        let (from_float, to_float, is_signed) = match inst.op {
            Spv::ConvertFToU => (true, false, false),
            Spv::ConvertFToS => (true, false, true),
            Spv::ConvertUToF => (false, true, false),
            Spv::ConvertSToF => (false, true, true),
            Spv::UConvert => (false, false, false),
            Spv::SConvert => (false, false, true),
            Spv::FConvert | Spv::QuantizeToF16 => (true, true, false),
            Spv::Bitcast | Spv::ConvertPtrToU | Spv::ConvertUToPtr => {
                self.reinterpret(inst)?;
                return Ok(true);
            }
            _ => return Ok(false),
        };
        let mut from = self.operand(inst, 0)?.with_sign(is_signed);
        let like = self.result_like(inst)?.with_sign(is_signed);
        let fits = (from.scalar.is_float(), like.scalar.is_float()) == (from_float, to_float);
        require(fits, "an operand or the result has the wrong type")?;
        if inst.op == Spv::QuantizeToF16 {
            from = self.convert(from, Scalar::F16)?;
        }
        let result = self.emit(Op::Convert, &[from], like)?;
        if from_float && !to_float && self.mode != Mode::Reference {
            // A float that does not fit gives poison in a concrete run, but SPIR-V makes the conversion
            // itself undefined behaviour.
            self.push(Operand::NONE, Action::Require(result, UndefinedKind::ConversionOverflow));
        }
        self.finish(inst, result)?;
        Ok(true)
    }

    fn is_physical_pointer(&self, ty: TypeId) -> bool {
        let class = StorageClass::PhysicalStorageBuffer;
        matches!(self.out.types[ty].kind, Kind::Pointer { class: own, .. } if own == class)
    }

    /// Lowers a bitcast, or a conversion between an integer and a physical pointer, which is a `u64`.
    fn reinterpret(&mut self, inst: &Inst) -> Result {
        let (source, ty) = (self.value(word(inst, 0)?)?, self.ty(inst.ty)?);
        let from = if self.is_physical_pointer(source.ty) {
            word_at(source.slot)
        } else {
            self.operand(inst, 0)?
        };
        let like = if self.is_physical_pointer(ty) { word_at(0) } else { self.result_like(inst)? };
        let result = match inst.op {
            Spv::Bitcast => self.bitcast(from, like)?,
            _ => self.emit(Op::Convert, &[from.unsigned()], like)?,
        };
        let slot = result.slots().start as u32;
        self.define(inst.id, Def::Value(Value { ty, slot, is_constant: false }))
    }

    /// The same bits with the type of `like`. Where the widths differ, the first narrow lanes are the
    /// low bits of the first wide one.
    pub(super) fn bitcast(&mut self, from: Operand, like: Operand) -> Result<Operand> {
        let size = |operand: Operand| operand.scalar.bits() as usize * operand.count();
        let bits_of = |operand: Operand| {
            let is_vector = operand.count() == operand.rows();
            integer(operand.scalar.bits(), false).filter(|_| is_vector && size(from) == size(like))
        };
        let (Some(from_bits), Some(to_bits)) = (bits_of(from), bits_of(like)) else {
            return Err(invalid("a bitcast must keep the number of bits"));
        };
        if from.scalar == like.scalar {
            return Ok(from);
        }
        let mut bits = from.unsigned();
        if from.scalar.is_float() {
            bits = self.emit(Op::Bitcast, &[from], from.cast(from_bits))?;
        }
        if from_bits != to_bits {
            let mut lanes = SmallVec::<[Operand; 4]>::new();
            for lane in 0..like.count() {
                lanes.push(self.bit_range(bits, lane as u32 * to_bits.bits(), to_bits)?);
            }
            bits = self.gather(&lanes)?;
        }
        if like.scalar.is_float() { self.emit(Op::Bitcast, &[bits], like) } else { Ok(bits) }
    }

    /// The integer of type `to` that starts at bit `start` of a vector of unsigned integers.
    fn bit_range(&mut self, from: Operand, start: u32, to: Scalar) -> Result<Operand> {
        let width = from.scalar.bits();
        let first = (start / width) as usize;
        let count = Operand::whole(0, Scalar::U32.into());
        let skipped = self.splat(count, (start % width).into())?;
        let low = self.apply(Op::Ishr, [from.lane(first), skipped])?;
        let mut bits = self.convert(low, to)?;
        for more in 1..to.bits() / width {
            let part = [
                self.convert(from.lane(first + more as usize), to)?,
                self.splat(count, (more * width).into())?,
            ];
            let shifted = self.apply(Op::Ishl, part)?;
            bits = self.apply(Op::Ior, [bits, shifted])?;
        }
        Ok(bits)
    }
}
