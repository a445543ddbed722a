//! Operations among the invocations of a subgroup.

use strum::{Display, EnumString, VariantArray};

use super::{Feature, List, Module, Op, Scalar, Shape};

/// What each invocation gets from the operands of all invocations in its subgroup. A *word* is an
/// `i32` or `u32`, and a *ballot* is a `u32x4` with a bit for each invocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum SubgroupOp {
    /// Whether this invocation has the lowest number in its subgroup.
    Elect,
    /// Whether a `bool` is true in every invocation.
    All,
    /// Whether a `bool` is true in some invocation.
    Any,
    /// Whether a word is the same in every invocation.
    AllEqual,
    /// The ballot of the invocations in which a `bool` is true.
    Ballot,
    /// This invocation's bit of a ballot that all invocations agree on.
    InverseBallot,
    /// The bit of a ballot at a `u32` index.
    BallotBit,
    /// How many bits a ballot has set.
    BallotCount,
    /// The index of a ballot's lowest set bit.
    BallotLsb,
    /// The index of a ballot's highest set bit.
    BallotMsb,
    /// The words of the invocation with the lowest number.
    First,
    /// The words of the invocation that a `u32` names, or poison if there is none.
    Shuffle,
    /// A shuffle from this invocation's number, exclusive-or a `u32`.
    ShuffleXor,
    /// A shuffle from this invocation's number, less a `u32`.
    ShuffleUp,
    /// A shuffle from this invocation's number, plus a `u32`.
    ShuffleDown,
    /// The sum of words.
    Add,
    /// The product of words.
    Mul,
    /// The least of words.
    Min,
    /// The greatest of words.
    Max,
    /// The bitwise and of words.
    And,
    /// The bitwise or of words.
    Or,
    /// The bitwise exclusive or of words.
    Xor,
    /// The and of `bool`s.
    LogicalAnd,
    /// The or of `bool`s.
    LogicalOr,
    /// The exclusive or of `bool`s.
    LogicalXor,
}

/// Which invocations contribute to an operation that [can scan](SubgroupOp::can_scan).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Scan {
    /// All of the subgroup. Every other operation has this.
    Reduce,
    /// This invocation, and those with lower numbers.
    Inclusive,
    /// Only those with lower numbers.
    Exclusive,
}

impl SubgroupOp {
    /// For a reduction, the operation that joins two of its values.
    #[rustfmt::skip]
    pub fn joins_with(self) -> Option<Op> {
        use SubgroupOp::*;
        Some(match self {
            Add => Op::Iadd,
            Mul => Op::Imul,
            Min => Op::Imin,
            Max => Op::Imax,
            And => Op::Iand,
            Or => Op::Ior,
            Xor => Op::Ixor,
            LogicalAnd => Op::And,
            LogicalOr => Op::Or,
            LogicalXor => Op::Xor,
            Elect | All | Any | AllEqual | Ballot | InverseBallot | BallotBit | BallotCount
            | BallotLsb | BallotMsb | First | Shuffle | ShuffleXor | ShuffleUp | ShuffleDown => {
                return None;
            }
        })
    }

    /// Whether it may be an inclusive or exclusive scan.
    pub fn can_scan(self) -> bool {
        self.joins_with().is_some() || self == Self::BallotCount
    }

    /// The shape of its result, if it takes operands of these shapes.
    pub fn result(self, operands: &[Shape]) -> Option<Shape> {
        use SubgroupOp::*;
        let (flag, index, ballot) = (Scalar::Bool.by(1), Scalar::U32.by(1), Scalar::U32.by(4));
        // Other types need an optional feature of Vulkan, or may round.
        let first = operands.first().copied();
        let words = first.filter(|shape| matches!(shape.scalar, Scalar::I32 | Scalar::U32));
        let (taken, result): (&[Shape], _) = match self {
            Elect => (&[], flag),
            All | Any => (&[flag], flag),
            AllEqual => (&[words?.scalar.by(1)], flag),
            Ballot => (&[flag], ballot),
            InverseBallot => (&[ballot], flag),
            BallotBit => (&[ballot, index], flag),
            BallotCount | BallotLsb | BallotMsb => (&[ballot], index),
            Shuffle | ShuffleXor | ShuffleUp | ShuffleDown => (&[words?, index], words?),
            First | Add | Mul | Min | Max | And | Or | Xor => (&[words?], words?),
            LogicalAnd | LogicalOr | LogicalXor => (&[flag], flag),
        };
        (taken == operands).then_some(result)
    }

    /// The feature that a target needs for it.
    pub fn needs(self, scan: Scan) -> Feature {
        use SubgroupOp::*;
        match (self, scan) {
            (Elect | All | Any | Ballot | First | Shuffle, _)
            | (Add | Mul, Scan::Reduce | Scan::Exclusive)
            | (Min | Max | And | Or | Xor, Scan::Reduce) => Feature::Subgroups,
            _ => Feature::SubgroupExtras,
        }
    }
}

impl Module {
    /// Whether it declares a system value that tells of subgroups.
    pub(crate) fn has_subgroup_values(&self) -> bool {
        let declared = self.list(List::SystemValues).iter();
        declared.filter_map(|&var| self.variables[var].builtin?.subgroup_feature()).next().is_some()
    }
}
