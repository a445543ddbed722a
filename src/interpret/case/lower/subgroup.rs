//! Subgroup operations as steps.

use super::Lowering;
use crate::interpret::program::{
    self, Action, Extent, Operand, Operation, Source, SubgroupStep, SyncPoint,
};
use crate::ir::{Op, Scan, Src, SubgroupOp};

fn step<'m>(op: program::SubgroupOp, value: Operand, index: Option<Operand>) -> Action<'m> {
    Action::Sync(SyncPoint::Subgroup(Box::new(SubgroupStep { op, value, index })))
}

impl<'m> Lowering<'m, '_> {
    pub(super) fn subgroup(
        &mut self,
        op: SubgroupOp,
        scan: Scan,
        operands: &[Src],
        dest: Operand,
    ) -> Action<'m> {
        use {SubgroupOp::*, program::SubgroupOp as Step};
        let mut value = operands.first().map_or(Operand::NONE, |&src| self.operand(src));
        let index = operands.get(1).map(|&src| self.operand(src));
        let extent = match scan {
            Scan::Reduce => Extent::All,
            Scan::Inclusive => Extent::Inclusive,
            Scan::Exclusive => Extent::Exclusive,
        };
        let combine = |op| Step::combine(op, extent, dest.scalar);
        let op = match op {
            Elect => Step::Elect,
            All => combine(Op::And),
            Any => combine(Op::Or),
            AllEqual => {
                let first = self.register(value.scalar.into());
                self.push(first, step(Step::First, value, None));
                let operands = [value, first, Operand::NONE, Operand::NONE];
                value = self.register(dest.scalar.into());
                self.push(value, Action::Alu(Operation { op: Op::Ieq, exact: false, operands }));
                combine(Op::And)
            }
            Ballot => Step::Ballot,
            InverseBallot | BallotBit => Step::BallotBit,
            BallotCount => Step::BallotCount(extent),
            BallotLsb => Step::BallotLowest,
            BallotMsb => Step::BallotHighest,
            First => Step::First,
            Shuffle => Step::Shuffle(Source::Index),
            ShuffleXor => Step::Shuffle(Source::Xor),
            ShuffleUp => Step::Shuffle(Source::Up),
            ShuffleDown => Step::Shuffle(Source::Down),
            Add | Mul | Min | Max | And | Or | Xor | LogicalAnd | LogicalOr | LogicalXor => {
                combine(op.joins_with().expect("it is a reduction"))
            }
        };
        step(op, value, index)
    }
}
