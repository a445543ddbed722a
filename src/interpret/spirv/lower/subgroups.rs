//! Instructions at which invocations meet: barriers, derivatives and subgroup operations.

use rspirv::spirv::{GroupOperation, MemorySemantics, Op as Spv, Scope};

use super::arithmetic::{Direct, PLAIN, SIGNED};
use super::{Lowering, Mode, word};
use crate::interpret::program::{
    Action, Derivative, Extent, Grain, Operand, Source, SubgroupOp, SubgroupStep, SyncPoint,
};
use crate::interpret::spirv::error::{Result, invalid, require, unsupported};
use crate::ir::{Axis, Op, Scalar, Shape};
use crate::launch::Work;
use crate::spirv::Inst;

/// The operation with which an instruction joins the values of a subgroup.
fn combination(op: Spv) -> Option<Direct> {
    Some(match op {
        Spv::GroupNonUniformIAdd => (Op::Iadd, PLAIN),
        Spv::GroupNonUniformIMul => (Op::Imul, PLAIN),
        Spv::GroupNonUniformSMin => (Op::Imin, SIGNED),
        Spv::GroupNonUniformUMin => (Op::Imin, PLAIN),
        Spv::GroupNonUniformSMax => (Op::Imax, SIGNED),
        Spv::GroupNonUniformUMax => (Op::Imax, PLAIN),
        Spv::GroupNonUniformFAdd => (Op::Fadd, PLAIN),
        Spv::GroupNonUniformFMul => (Op::Fmul, PLAIN),
        Spv::GroupNonUniformFMin => (Op::Fmin, PLAIN),
        Spv::GroupNonUniformFMax => (Op::Fmax, PLAIN),
        Spv::GroupNonUniformBitwiseAnd => (Op::Iand, PLAIN),
        Spv::GroupNonUniformBitwiseOr => (Op::Ior, PLAIN),
        Spv::GroupNonUniformBitwiseXor => (Op::Ixor, PLAIN),
        Spv::GroupNonUniformLogicalAnd => (Op::And, PLAIN),
        Spv::GroupNonUniformLogicalOr => (Op::Or, PLAIN),
        Spv::GroupNonUniformLogicalXor => (Op::Xor, PLAIN),
        _ => return None,
    })
}

impl Lowering<'_> {
    pub(super) fn sync(&mut self, inst: &Inst) -> Result<bool> {
        let (axes, grain): (&[Axis], _) = match inst.op {
            Spv::DPdx => (&[Axis::X], Grain::Either),
            Spv::DPdy => (&[Axis::Y], Grain::Either),
            Spv::Fwidth => (&[Axis::X, Axis::Y], Grain::Either),
            Spv::DPdxFine => (&[Axis::X], Grain::Fine),
            Spv::DPdyFine => (&[Axis::Y], Grain::Fine),
            Spv::FwidthFine => (&[Axis::X, Axis::Y], Grain::Fine),
            Spv::DPdxCoarse => (&[Axis::X], Grain::Coarse),
            Spv::DPdyCoarse => (&[Axis::Y], Grain::Coarse),
            Spv::FwidthCoarse => (&[Axis::X, Axis::Y], Grain::Coarse),
            Spv::ControlBarrier | Spv::MemoryBarrier => {
                self.barrier(inst)?;
                return Ok(true);
            }
            _ => return self.subgroup(inst),
        };
        if !matches!(self.launch.work, Work::Fragments(_)) {
            return Err(unsupported("derivatives outside fragment shaders"));
        }
        let value = self.vector(inst, 0)?;
        require(value.scalar.is_float(), "a float is needed")?;
        let mut derivatives = [Operand::NONE; 2];
        for (dest, &axis) in derivatives.iter_mut().zip(axes) {
            *dest = self.register(value.ty())?;
            self.push(
                *dest,
                Action::Sync(SyncPoint::Derivative(Derivative { axis, grain, value })),
            );
        }
        let [mut result, y] = derivatives;
        if axes.len() == 2 {
            let sizes = [self.apply(Op::Fabs, [result])?, self.apply(Op::Fabs, [y])?];
            result = self.apply(Op::Fadd, sizes)?;
        }
        self.finish(inst, result)?;
        Ok(true)
    }

    /// An operand that must be a scalar or a vector.
    fn vector(&mut self, inst: &Inst, index: usize) -> Result<Operand> {
        let value = self.operand(inst, index)?;
        require(value.count() == value.rows(), "a scalar or vector is needed")?;
        Ok(value)
    }

    /// A control barrier orders buffers and images only if it says so, or follows a memory barrier that
    /// does, as in GLSL's `memoryBarrierBuffer(); barrier();`.
    fn barrier(&mut self, inst: &Inst) -> Result {
        let semantics = self.literal(inst, inst.operands.len() - 1)?;
        let buffers = MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY;
        self.is_fenced |= semantics & buffers.bits() != 0;
        if inst.op == Spv::ControlBarrier && self.literal(inst, 0)? == Scope::Workgroup as u32 {
            // In a compiler's output every barrier orders buffers, since the compiler may have
            // moved the memory barrier to another block.
            let orders_buffers =
                std::mem::take(&mut self.is_fenced) || self.mode != Mode::Reference;
            self.push(Operand::NONE, Action::Sync(SyncPoint::Barrier { orders_buffers }));
        }
        Ok(())
    }

    /// Adds a subgroup operation whose result has this shape.
    fn exchange(
        &mut self,
        op: SubgroupOp,
        value: Operand,
        index: Option<Operand>,
        shape: Shape,
    ) -> Result<Operand> {
        let dest = self.register(shape.into())?;
        self.push(
            dest,
            Action::Sync(SyncPoint::Subgroup(Box::new(SubgroupStep { op, value, index }))),
        );
        self.out.interface.uses_subgroups = true;
        Ok(dest)
    }

    /// Adds a subgroup operation whose result has the type of its value.
    fn pass_around(
        &mut self,
        op: SubgroupOp,
        value: Operand,
        index: Option<Operand>,
    ) -> Result<Operand> {
        self.exchange(op, value, index, value.scalar.by(value.count() as u8))
    }

    fn combine(&mut self, op: Op, extent: Extent, value: Operand) -> Result<Operand> {
        require(op.signature().scalars.contains(value.scalar), "the value has the wrong type")?;
        self.pass_around(SubgroupOp::combine(op, extent, value.scalar), value, None)
    }

    /// The group operation in operand 1, with the cluster size in operand 3.
    fn extent(&self, inst: &Inst) -> Result<Extent> {
        Ok(match GroupOperation::from_u32(word(inst, 1)?) {
            Some(GroupOperation::Reduce) => Extent::All,
            Some(GroupOperation::InclusiveScan) => Extent::Inclusive,
            Some(GroupOperation::ExclusiveScan) => Extent::Exclusive,
            Some(GroupOperation::ClusteredReduce) => Extent::Cluster(self.cluster_size(inst)?),
            _ => return Err(unsupported("this group operation")),
        })
    }

    fn cluster_size(&self, inst: &Inst) -> Result<u32> {
        let size = self.literal(inst, 3)?;
        require(size.is_power_of_two(), "a cluster size must be a power of two")?;
        if size > self.launch.subgroup_size {
            return Err(unsupported("clusters that are larger than the launch's subgroups"));
        }
        Ok(size)
    }

    fn subgroup(&mut self, inst: &Inst) -> Result<bool> {
        // The instructions of the older extensions have no scope before their value.
        let is_older = matches!(
            inst.op,
            Spv::SubgroupBallotKHR
                | Spv::SubgroupFirstInvocationKHR
                | Spv::SubgroupReadInvocationKHR
                | Spv::SubgroupAllKHR
                | Spv::SubgroupAnyKHR
                | Spv::SubgroupAllEqualKHR
        );
        let first = usize::from(!is_older);
        let (boolean, word) = (Scalar::Bool.by(1), Scalar::U32.by(1));
        let (op, shape, has_index) = match inst.op {
            Spv::GroupNonUniformElect => {
                let result = self.exchange(SubgroupOp::Elect, Operand::NONE, None, boolean)?;
                return self.finish(inst, result).map(|()| true);
            }
            Spv::GroupNonUniformBallot | Spv::SubgroupBallotKHR => {
                (SubgroupOp::Ballot, Some(Scalar::U32.by(4)), false)
            }
            Spv::GroupNonUniformInverseBallot => (SubgroupOp::BallotBit, Some(boolean), false),
            Spv::GroupNonUniformBallotBitExtract => (SubgroupOp::BallotBit, Some(boolean), true),
            Spv::GroupNonUniformBallotFindLSB => (SubgroupOp::BallotLowest, Some(word), false),
            Spv::GroupNonUniformBallotFindMSB => (SubgroupOp::BallotHighest, Some(word), false),
            Spv::GroupNonUniformBroadcastFirst | Spv::SubgroupFirstInvocationKHR => {
                (SubgroupOp::First, None, false)
            }
            Spv::GroupNonUniformBroadcast
            | Spv::GroupNonUniformShuffle
            | Spv::SubgroupReadInvocationKHR => (SubgroupOp::Shuffle(Source::Index), None, true),
            Spv::GroupNonUniformShuffleXor => (SubgroupOp::Shuffle(Source::Xor), None, true),
            Spv::GroupNonUniformShuffleUp => (SubgroupOp::Shuffle(Source::Up), None, true),
            Spv::GroupNonUniformShuffleDown => (SubgroupOp::Shuffle(Source::Down), None, true),
            Spv::GroupNonUniformQuadBroadcast => (SubgroupOp::Shuffle(Source::InQuad), None, true),
            Spv::GroupNonUniformRotateKHR => {
                let size = if inst.operands.len() > 3 {
                    self.cluster_size(inst)?
                } else {
                    self.launch.subgroup_size
                };
                (SubgroupOp::Shuffle(Source::Rotate(size)), None, true)
            }
            _ => {
                let Some(result) = self.derived_subgroup(inst, first)? else { return Ok(false) };
                return self.finish(inst, result).map(|()| true);
            }
        };
        let value = self.vector(inst, first)?;
        let index = if has_index { Some(self.index(super::word(inst, first + 1)?)?) } else { None };
        let result = match shape {
            Some(shape) => self.exchange(op, value, index, shape)?,
            None => self.pass_around(op, value, index)?,
        };
        self.finish(inst, result)?;
        Ok(true)
    }

    /// Lowers the subgroup instructions that need more than their operands passed on, such as votes
    /// and reductions. `first` is the index of the operand that follows the scope.
    fn derived_subgroup(&mut self, inst: &Inst, first: usize) -> Result<Option<Operand>> {
        Ok(Some(match inst.op {
            Spv::GroupNonUniformAll | Spv::SubgroupAllKHR => {
                let vote = self.vector(inst, first)?;
                self.combine(Op::And, Extent::All, vote)?
            }
            Spv::GroupNonUniformAny | Spv::SubgroupAnyKHR => {
                let vote = self.vector(inst, first)?;
                self.combine(Op::Or, Extent::All, vote)?
            }
            Spv::GroupNonUniformQuadAllKHR | Spv::GroupNonUniformQuadAnyKHR => {
                let op = if inst.op == Spv::GroupNonUniformQuadAllKHR { Op::And } else { Op::Or };
                let vote = self.vector(inst, 0)?;
                self.combine(op, Extent::Cluster(4), vote)?
            }
            Spv::GroupNonUniformAllEqual | Spv::SubgroupAllEqualKHR => {
                let value = self.vector(inst, first)?;
                let leader = self.pass_around(SubgroupOp::First, value, None)?;
                let equals = [Op::Feq, Op::Ieq, Op::Xnor];
                let equals =
                    equals.into_iter().find(|op| op.signature().scalars.contains(value.scalar));
                let mut vote = self.test(equals.expect("one fits each type"), value, leader)?;
                if vote.count() > 1 {
                    vote = self.emit(Op::All, &[vote], vote.lane(0))?;
                }
                self.combine(Op::And, Extent::All, vote)?
            }
            Spv::GroupNonUniformQuadSwap => {
                // The directions are horizontal, vertical and diagonal.
                let (value, direction) = (self.vector(inst, 1)?, self.literal(inst, 2)?);
                if direction > 2 {
                    return Err(invalid("no such direction"));
                }
                let mask =
                    self.splat(Operand::whole(0, Scalar::U32.into()), u64::from(direction) + 1)?;
                self.pass_around(SubgroupOp::Shuffle(Source::Xor), value, Some(mask))?
            }
            Spv::GroupNonUniformBallotBitCount => {
                let (op, ballot) =
                    (SubgroupOp::BallotCount(self.extent(inst)?), self.vector(inst, 2)?);
                self.exchange(op, ballot, None, Scalar::U32.by(1))?
            }
            op => {
                let Some((op, is_signed)) = combination(op) else { return Ok(None) };
                let value = self.vector(inst, 2)?.with_sign(is_signed);
                self.combine(op, self.extent(inst)?, value)?
            }
        }))
    }
}
