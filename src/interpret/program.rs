//! What the machine runs: steps that name slots of a frame, and jumps between them.

use std::ops::Range;
use std::rc::Rc;

use cranelift_entity::entity_impl;
use enumset::EnumSetType;
use strum::VariantArray;

use super::UndefinedKind;
use super::lane::Lane;
use crate::ir::{
    AtomicOp, Axis, Mask, Op, PrimaryMap, Scalar, Swizzle, TextureOp, TextureOperand, Type,
    ValueType,
};

/// Hands out consecutive slots. It saturates, so sizes can be checked once, at the end.
#[derive(Clone, Copy, Default)]
pub(super) struct Slots(pub u32);

impl Slots {
    pub fn take(&mut self, lanes: u32) -> u32 {
        let start = self.0;
        self.0 = start.saturating_add(lanes);
        start
    }
}

/// Lanes of a frame, seen through a swizzle.
#[derive(Clone, Copy, Debug)]
pub(super) struct Operand {
    slot: u32,
    /// Two bits for each of four lanes. A scalar repeats, and a matrix takes each four in order.
    picks: u8,
    count: u8,
    rows: u8,
    /// The lane type; `u64` for a pointer or handle.
    pub scalar: Scalar,
}

impl Operand {
    /// No lanes.
    pub const NONE: Self = Self { slot: 0, picks: 0, count: 0, rows: 0, scalar: Scalar::Bool };

    /// All of a value that starts at `slot`.
    pub fn whole(slot: u32, ty: ValueType) -> Self {
        let (shape, columns) = match ty {
            ValueType::Data(Type::Shape(shape)) => (shape, 1),
            ValueType::Data(Type::Matrix(matrix)) => (matrix.column, matrix.columns),
            _ => (Scalar::U64.by(1), 1),
        };
        let picks = if shape.lanes == 1 { 0 } else { 0b11_10_01_00 };
        Self { slot, picks, count: shape.lanes * columns, rows: shape.lanes, scalar: shape.scalar }
    }

    /// Some lanes of a whole vector.
    pub fn swizzled(self, swizzle: Swizzle) -> Self {
        let count = swizzle.count();
        let picks = (0..4).fold(0, |picks, i| picks | swizzle.lane(i.min(count - 1)) << (2 * i));
        Self { picks, count, rows: count, ..self }
    }

    /// A value of the same type at another slot.
    pub fn at(self, slot: u32) -> Self {
        Self { slot, ..self }
    }

    #[inline]
    pub fn count(self) -> usize {
        self.count.into()
    }

    /// The lanes of a vector, or of a matrix's column.
    #[inline]
    pub fn rows(self) -> usize {
        self.rows.into()
    }

    /// Where its lanes lie, if it is whole.
    #[inline]
    pub fn slots(self) -> Range<usize> {
        self.slot as usize..self.slot as usize + self.count()
    }

    #[inline]
    pub fn read(self, frame: &[Lane], lane: usize) -> Lane {
        let pick = usize::from(self.picks >> (2 * (lane & 3)) & 3);
        frame[self.slot as usize + (lane & !3) + pick]
    }

    /// The bits of a scalar, unless it is poison.
    #[inline]
    pub fn known(self, frame: &[Lane]) -> Option<u64> {
        self.read(frame, 0).known()
    }
}

/// Sets each lane of a register.
#[inline(always)]
pub(super) fn fill(frame: &mut [Lane], dest: Operand, lane: impl Fn(&[Lane], usize) -> Lane) {
    for (index, slot) in dest.slots().enumerate() {
        frame[slot] = lane(frame, index);
    }
}

/// The start of a block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Label(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct LoopId(u32);
entity_impl!(LoopId);

/// A loop, whose steps follow each other from its header on.
pub(super) struct Loop {
    pub header: Label,
    pub outer: Option<LoopId>,
    /// The slot that holds the number of the current iteration, from 1.
    pub counter: u32,
}

/// An operation from the table.
pub(super) struct Operation {
    pub op: Op,
    pub exact: bool,
    pub operands: [Operand; 4],
}

/// A temp register, or an element of an array of them.
pub(super) struct TempElement {
    pub slot: u32,
    pub length: u32,
    pub offset: u32,
    pub relative: Option<Operand>,
}

/// A way to touch memory. Accesses of one kind, other than writes, give one result in any order.
#[derive(EnumSetType, Debug)]
#[enumset(repr = "u16")]
pub(super) enum Access {
    Read,
    Write,
    Add,
    SignedMin,
    SignedMax,
    UnsignedMin,
    UnsignedMax,
    And,
    Or,
    Xor,
    /// Any atomic, in a run that takes whatever order it gets.
    Atomic,
}

impl Access {
    /// The access of an atomic. If its result is used, the order matters whatever the operation.
    pub fn of_atomic(op: AtomicOp, scalar: Scalar, result_is_used: bool) -> Self {
        match op {
            _ if result_is_used => Self::Write,
            AtomicOp::Add => Self::Add,
            AtomicOp::Min if scalar.is_signed() => Self::SignedMin,
            AtomicOp::Max if scalar.is_signed() => Self::SignedMax,
            AtomicOp::Min => Self::UnsignedMin,
            AtomicOp::Max => Self::UnsignedMax,
            AtomicOp::And => Self::And,
            AtomicOp::Or => Self::Or,
            AtomicOp::Xor => Self::Xor,
            AtomicOp::Exchange | AtomicOp::CompareExchange => Self::Write,
        }
    }
}

/// What an atomic does to its place.
pub(super) struct Update {
    pub op: AtomicOp,
    pub access: Access,
    pub value: Operand,
    pub comparand: Option<Operand>,
}

/// A value of any size that moves between a buffer and a frame.
pub(super) struct Transfer {
    pub pointer: Operand,
    /// Where the value starts in the frame.
    pub slot: u32,
    /// For each of its lanes, the offset from the pointer in bytes, and the type.
    pub lanes: Rc<[(u32, Scalar)]>,
}

pub(super) struct TextureStep {
    pub op: TextureOp,
    pub sampler: Operand,
    /// By role.
    pub operands: [Option<Operand>; TextureOperand::VARIANTS.len()],
    /// The least level of detail, for which the IR has no role.
    pub min_lod: Option<Operand>,
}

impl TextureStep {
    /// A step with no operands yet.
    pub fn new(op: TextureOp, sampler: Operand) -> Box<Self> {
        Box::new(Self { op, sampler, operands: [None; _], min_lod: None })
    }

    pub fn into_action<'m>(self: Box<Self>) -> Action<'m> {
        if self.op.needs_derivatives() {
            Action::Sync(SyncPoint::Texture(self))
        } else {
            Action::Texture(self)
        }
    }
}

/// An access to one texel of a storage image.
pub(super) struct ImageStep {
    pub image: Operand,
    pub coord: Operand,
    /// [`Operand::NONE`] unless the image is multisampled.
    pub sample: Operand,
    pub action: ImageAction,
}

pub(super) enum ImageAction {
    Load,
    Store(Operand),
    Atomic(Update),
}

pub(super) struct Switch {
    pub selector: Operand,
    /// Sorted by value.
    pub cases: Vec<(u64, Label)>,
    pub default: Label,
}

/// A step at which an invocation waits for the rest of its workgroup, subgroup or quad.
pub(super) enum SyncPoint {
    /// It always orders accesses to shared memory, and may order those to buffers and images too.
    Barrier {
        orders_buffers: bool,
    },
    Derivative(Derivative),
    Texture(Box<TextureStep>),
    Subgroup(Box<SubgroupStep>),
}

pub(super) struct Derivative {
    pub axis: Axis,
    pub grain: Grain,
    pub value: Operand,
}

/// Which row or column of its quad a derivative is taken from.
#[derive(Clone, Copy)]
pub(super) enum Grain {
    /// The fragment's own.
    Fine,
    /// The same one for the whole quad.
    Coarse,
    /// Whichever of those the implementation chooses.
    Either,
}

pub(super) struct SubgroupStep {
    pub op: SubgroupOp,
    /// A scalar or vector from each invocation.
    pub value: Operand,
    pub index: Option<Operand>,
}

/// What each invocation gets from the values of its subgroup.
#[derive(Clone, Copy)]
pub(super) enum SubgroupOp {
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
pub(super) enum Source {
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
pub(super) enum Extent {
    All,
    /// Itself and those before it.
    Inclusive,
    /// Those before it.
    Exclusive,
    /// Those in its cluster of this size.
    Cluster(u32),
}

/// What a step does. A *pointer* holds the index of a lane of memory, except in the steps that have
/// `Buffer` in their names, where it holds the address of a byte.
pub(super) enum Action<'m> {
    Const(&'m [u64]),
    /// Sets every lane to the same bits.
    Splat(u64),
    /// Makes these slots poison.
    Undef(Range<u32>),
    /// Replaces poison, in place, by these bits.
    Freeze(u64),
    /// Traps if any lane is poison.
    Require(Operand, UndefinedKind),
    Alu(Operation),
    Move(Operand),
    /// Copies any number of slots within the frame.
    MoveSlots {
        to: u32,
        from: u32,
        lanes: u32,
    },
    /// A move into or out of a call.
    Pass(Operand),
    /// Adds one to each lane, in place.
    Perturb,
    /// A pointer to a variable. The `start` of a `private` one counts from the frame.
    Address {
        start: u32,
        private: bool,
        precise: bool,
    },
    /// A pointer to an element, or poison if the index is out of range.
    Element {
        parent: Operand,
        index: Operand,
        stride: u64,
        length: u32,
    },
    /// A pointer that is further on by a fixed distance.
    Offset {
        parent: Operand,
        distance: u32,
    },
    Load {
        pointer: Operand,
    },
    Store {
        pointer: Operand,
        value: Operand,
        mask: Mask,
    },
    Copy {
        to: Operand,
        from: Operand,
        lanes: u32,
    },
    Atomic {
        pointer: Operand,
        update: Update,
    },
    LoadBuffer(Transfer),
    StoreBuffer(Transfer),
    UpdateBuffer {
        pointer: Operand,
        update: Update,
    },
    /// The number of bytes from a pointer to the end of its buffer.
    MeasureBuffer(Operand),
    ReadTemp(TempElement),
    WriteTemp {
        to: TempElement,
        value: Operand,
        mask: Mask,
    },
    Texture(Box<TextureStep>),
    Image(Box<ImageStep>),
    Sync(SyncPoint),
    Nothing,
    /// Gives these slots the values that they have in a blank frame.
    Reset(Range<u32>),
    Call(Label),
    Return,
    Discard,
    /// Discards a fragment, which runs on as a helper.
    Demote,
    /// Whether the fragment is a helper.
    IsHelper,
    Unreachable,
    Goto(Label),
    /// Goes on to the next step if the condition is true.
    Branch {
        condition: Operand,
        otherwise: Label,
    },
    Switch(Box<Switch>),
    /// Begins a loop's first iteration.
    Enter(LoopId),
    /// Goes back to a loop's header, unless the condition says to go on to the next step.
    Repeat {
        id: LoopId,
        break_if: Option<Operand>,
    },
}

pub(super) struct Step<'m> {
    pub action: Action<'m>,
    pub dest: Operand,
    /// How many instructions and branches of the source it completes. An invariant has no step of its
    /// own, so the step after it counts it.
    pub weight: u32,
}

/// A step whose runs are counted for a profile.
pub(super) struct Watch {
    pub step: usize,
    /// A register whose first contents after that step are kept.
    pub value: Option<Operand>,
}

pub(super) struct Program<'m> {
    pub steps: Vec<Step<'m>>,
    /// Constants and variables' addresses, which need to be put in each frame only once.
    pub invariants: Vec<Step<'m>>,
    /// The innermost loop around each step.
    pub innermost_loops: Vec<Option<LoopId>>,
    /// In the order of their steps.
    pub watches: Vec<Watch>,
    /// The step that each label stands for.
    pub labels: Vec<usize>,
    pub loops: PrimaryMap<LoopId, Loop>,
    pub entry: Label,
    /// The lanes of a frame.
    pub frame: u32,
    /// Whether any step is a [`SyncPoint`], so that invocations need a frame each.
    pub has_sync_points: bool,
    /// Whether a texel out of range, or a derivative that part of its quad does not reach, only gives
    /// poison, as in Vulkan. In the IR, which must suit every API, both are undefined behaviour.
    pub follows_vulkan: bool,
}

impl<'m> Program<'m> {
    /// A program with no steps yet, but with room for about `capacity`.
    pub fn new(labels: usize, capacity: usize) -> Self {
        Self {
            steps: Vec::with_capacity(capacity),
            invariants: Vec::with_capacity(capacity / 2),
            innermost_loops: Vec::with_capacity(capacity),
            watches: Vec::new(),
            labels: vec![0; labels],
            loops: PrimaryMap::new(),
            entry: Label(0),
            frame: 0,
            has_sync_points: false,
            follows_vulkan: false,
        }
    }

    pub fn push(&mut self, step: Step<'m>, innermost_loop: Option<LoopId>) {
        self.has_sync_points |= matches!(step.action, Action::Sync(_));
        self.steps.push(step);
        self.innermost_loops.push(innermost_loop);
    }

    /// Makes a label stand for the next step.
    pub fn place(&mut self, label: Label) {
        self.labels[label.0 as usize] = self.steps.len();
    }

    #[inline]
    pub fn step_at(&self, label: Label) -> usize {
        self.labels[label.0 as usize]
    }

    /// The loops around a step, innermost first.
    pub fn loops_around(&self, step: usize) -> impl Iterator<Item = &Loop> {
        std::iter::successors(self.innermost_loops[step], |&id| self.loops[id].outer)
            .map(|id| &self.loops[id])
    }
}
