//! Subgroup operations.

use rspirv::spirv::{Capability, GroupOperation, Op, Scope};

use super::function::FunctionWriter;
use super::writer::{Id, ids, operands};
use crate::ir::{Scan, Spelling, Src, SubgroupOp, Type};

impl FunctionWriter<'_, '_> {
    #[rustfmt::skip]
    pub fn subgroup(&mut self, op: SubgroupOp, scan: Scan, srcs: &[Src], ty: Type) -> Id {
        use {Capability as C, SubgroupOp::*};
        let is_signed = ty.scalar().is_some_and(|scalar| scalar.is_signed());
        let (opcode, capability) = match op {
            Elect => (Op::GroupNonUniformElect, C::GroupNonUniform),
            All => (Op::GroupNonUniformAll, C::GroupNonUniformVote),
            Any => (Op::GroupNonUniformAny, C::GroupNonUniformVote),
            AllEqual => (Op::GroupNonUniformAllEqual, C::GroupNonUniformVote),
            Ballot => (Op::GroupNonUniformBallot, C::GroupNonUniformBallot),
            InverseBallot => (Op::GroupNonUniformInverseBallot, C::GroupNonUniformBallot),
            BallotBit => (Op::GroupNonUniformBallotBitExtract, C::GroupNonUniformBallot),
            BallotCount => (Op::GroupNonUniformBallotBitCount, C::GroupNonUniformBallot),
            BallotLsb => (Op::GroupNonUniformBallotFindLSB, C::GroupNonUniformBallot),
            BallotMsb => (Op::GroupNonUniformBallotFindMSB, C::GroupNonUniformBallot),
            First => (Op::GroupNonUniformBroadcastFirst, C::GroupNonUniformBallot),
            // Before SPIR-V 1.5, a broadcast can name its invocation only by a constant.
            Shuffle if self.is_spelled(Spelling::Broadcast) && self.literal(srcs[1]).is_some() => {
                (Op::GroupNonUniformBroadcast, C::GroupNonUniformBallot)
            }
            Shuffle => (Op::GroupNonUniformShuffle, C::GroupNonUniformShuffle),
            ShuffleXor => (Op::GroupNonUniformShuffleXor, C::GroupNonUniformShuffle),
            ShuffleUp => (Op::GroupNonUniformShuffleUp, C::GroupNonUniformShuffleRelative),
            ShuffleDown => (Op::GroupNonUniformShuffleDown, C::GroupNonUniformShuffleRelative),
            Add => (Op::GroupNonUniformIAdd, C::GroupNonUniformArithmetic),
            Mul => (Op::GroupNonUniformIMul, C::GroupNonUniformArithmetic),
            Min if is_signed => (Op::GroupNonUniformSMin, C::GroupNonUniformArithmetic),
            Min => (Op::GroupNonUniformUMin, C::GroupNonUniformArithmetic),
            Max if is_signed => (Op::GroupNonUniformSMax, C::GroupNonUniformArithmetic),
            Max => (Op::GroupNonUniformUMax, C::GroupNonUniformArithmetic),
            And => (Op::GroupNonUniformBitwiseAnd, C::GroupNonUniformArithmetic),
            Or => (Op::GroupNonUniformBitwiseOr, C::GroupNonUniformArithmetic),
            Xor => (Op::GroupNonUniformBitwiseXor, C::GroupNonUniformArithmetic),
            LogicalAnd => (Op::GroupNonUniformLogicalAnd, C::GroupNonUniformArithmetic),
            LogicalOr => (Op::GroupNonUniformLogicalOr, C::GroupNonUniformArithmetic),
            LogicalXor => (Op::GroupNonUniformLogicalXor, C::GroupNonUniformArithmetic),
        };
        self.writer.require(capability);
        let mut operands = operands![self.writer.index(Scope::Subgroup as u32)];
        if op.can_scan() {
            operands.push(match scan {
                Scan::Reduce => GroupOperation::Reduce,
                Scan::Inclusive => GroupOperation::InclusiveScan,
                Scan::Exclusive => GroupOperation::ExclusiveScan,
            }.into());
        }
        operands.extend(ids(srcs.first().map(|&value| self.src(value))));
        operands.extend(ids(srcs.get(1).map(|&index| match self.literal(index) {
            Some(number) => self.writer.index(number),
            None => self.src(index),
        })));
        self.op(opcode, ty, operands)
    }
}
