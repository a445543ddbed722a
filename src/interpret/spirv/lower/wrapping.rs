//! `NoSignedWrap` and `NoUnsignedWrap`. An operation that breaks its promise gives poison.

use rspirv::spirv::{Decoration, Op as Spv};

use super::arithmetic::{PLAIN, SIGNED};
use super::{Def, Lowering};
use crate::interpret::program::{Action, Operand};
use crate::interpret::spirv::error::Result;
use crate::ir::{Op, Scalar};
use crate::spirv::Inst;

impl Lowering<'_> {
    /// Adds the check to an instruction that has been lowered. The operation is done again in 64
    /// bits, where it cannot wrap, so one that already has 64 bits is not checked.
    pub(super) fn check_wrapping(&mut self, inst: &Inst) -> Result {
        let op = match inst.op {
            Spv::IAdd => Op::Iadd,
            Spv::ISub => Op::Isub,
            Spv::IMul => Op::Imul,
            Spv::ShiftLeftLogical => Op::Ishl,
            Spv::SNegate => Op::Ineg,
            _ => return Ok(()),
        };
        for (promise, is_signed, wide) in [
            (Decoration::NoSignedWrap, SIGNED, Scalar::I64),
            (Decoration::NoUnsignedWrap, PLAIN, Scalar::U64),
        ] {
            if self.annotations.get(inst.id, promise).is_none() {
                continue;
            }
            let result = self.number(inst.id)?.with_sign(is_signed);
            let mut args = Vec::new();
            for index in 0..inst.operands.len() {
                let arg = self.operand(inst, index)?.with_sign(is_signed);
                let is_count = op == Op::Ishl && index == 1;
                args.push(if is_count { self.small(arg)? } else { self.convert(arg, wide)? });
            }
            let (exact, actual) = (self.emit(op, &args, args[0])?, self.convert(result, wide)?);
            let (holds, poison) = (self.test(Op::Ieq, exact, actual)?, self.register(result.ty())?);
            let slots = poison.slots();
            self.push(Operand::NONE, Action::Undef(slots.start as u32..slots.end as u32));
            let checked = self.select(holds, result, poison)?;
            let checked = self.typed(checked, self.ty(inst.ty)?)?;
            self.defs.insert(inst.id, Def::Value(checked));
        }
        Ok(())
    }
}
