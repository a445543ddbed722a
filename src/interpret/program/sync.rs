//! The steps at which invocations wait for each other.

use super::{Operand, TextureStep};
use crate::ir::{Axis, Op, Scalar};

/// A step at which an invocation waits for the rest of its workgroup, subgroup or quad.
pub enum SyncPoint {
    /// A workgroup barrier. It always orders accesses to shared memory, and with `orders_buffers`
    /// also accesses to buffers and images.
    Barrier {
        orders_buffers: bool,
    },
    Derivative(Derivative),
    Texture(Box<TextureStep>),
    Subgroup(Box<SubgroupStep>),
}

pub struct Derivative {
    pub axis: Axis,
    pub grain: Grain,
    pub value: Operand,
}

/// Which row or column of its quad a derivative is taken from.
#[derive(Clone, Copy)]
pub enum Grain {
    /// The fragment's own row or column.
    Fine,
    /// The same row or column for the whole quad.
    Coarse,
    /// `Fine` or `Coarse`, as the implementation chooses.
    Either,
}

pub struct SubgroupStep {
    pub op: SubgroupOp,
    /// A scalar or vector from each invocation.
    pub value: Operand,
    pub index: Option<Operand>,
}

/// What each invocation gets from the values of its subgroup.
#[derive(Clone, Copy)]
pub enum SubgroupOp {
    /// Whether this invocation is the first active one.
    Elect,
    /// The value of the first active invocation.
    First,
    /// The value of the invocation that the index operand names.
    Shuffle(Source),
    /// Four words, with a bit set for each active invocation whose value is true.
    Ballot,
    /// One bit of the ballot given as the value: the bit at the index, or else this invocation's bit.
    BallotBit,
    /// How many bits are set in the ballot given as the value.
    BallotCount(Extent),
    BallotLowest,
    BallotHighest,
    /// The values joined by an operation, or `identity` if there are none.
    Combine {
        op: Op,
        extent: Extent,
        identity: u64,
    },
}

impl SubgroupOp {
    /// Joins values with lanes of type `scalar` by `op`.
    pub fn combine(op: Op, extent: Extent, scalar: Scalar) -> Self {
        let most = scalar.mask() >> u8::from(scalar.is_signed());
        let identity = match op {
            Op::Imul | Op::Fmul => scalar.encode_int(1),
            Op::Iand | Op::And => scalar.mask(),
            Op::Imin => most,
            Op::Imax => !most & scalar.mask(),
            Op::Fmin => scalar.encode_float(f64::INFINITY),
            Op::Fmax => scalar.encode_float(f64::NEG_INFINITY),
            _ => 0,
        };
        Self::Combine { op, extent, identity }
    }
}

/// How a shuffle's index names the invocation to read from.
#[derive(Clone, Copy)]
pub enum Source {
    Index,
    Xor,
    Up,
    Down,
    InQuad,
    /// The invocation `index` places later, wrapping around within clusters of this size.
    Rotate(u32),
}

/// The invocations that contribute to one invocation's result.
#[derive(Clone, Copy)]
pub enum Extent {
    All,
    /// The invocation itself and all earlier invocations.
    Inclusive,
    /// Only the earlier invocations.
    Exclusive,
    /// The invocations in the same cluster of this size.
    Cluster(u32),
}
