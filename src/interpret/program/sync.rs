//! The steps at which invocations wait for each other.

use super::{Operand, TextureStep};
use crate::ir::{Axis, Op};

/// A step at which an invocation waits for the rest of its workgroup, subgroup or quad.
pub enum SyncPoint {
    /// It always orders accesses to shared memory, and may order those to buffers and images too.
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
    /// The fragment's own.
    Fine,
    /// The same one for the whole quad.
    Coarse,
    /// Whichever of those the implementation chooses.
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
    /// Whether it is the first that takes part.
    Elect,
    /// The value of the first that takes part.
    First,
    /// The value of another.
    Shuffle(Source),
    /// Four words, with a bit for each whose value is true.
    Ballot,
    /// One bit of its own ballot: that at the index, or else its own.
    BallotBit,
    /// How many bits of its own ballot are set.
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

/// How a shuffle's index names the invocation to read from.
#[derive(Clone, Copy)]
pub enum Source {
    Index,
    Xor,
    Up,
    Down,
    InQuad,
    /// So many places on, within clusters of this size.
    Rotate(u32),
}

/// The invocations that contribute to one invocation's result.
#[derive(Clone, Copy)]
pub enum Extent {
    All,
    /// Itself and those before it.
    Inclusive,
    /// Those before it.
    Exclusive,
    /// Those in its cluster of this size.
    Cluster(u32),
}
