//! What the machine runs: steps that name slots of a frame, and jumps between them.

mod arrays;
mod operand;
mod sync;

use std::ops::Range;
use std::rc::Rc;

pub(super) use arrays::Arrays;
use cranelift_entity::entity_impl;
use enumset::EnumSetType;
pub(super) use operand::{Operand, Slots, fill};
use strum::VariantArray;
pub(super) use sync::{Derivative, Extent, Grain, Source, SubgroupOp, SubgroupStep, SyncPoint};

use super::UndefinedKind;
use crate::ir::{AtomicOp, Mask, Op, PrimaryMap, Scalar, TextureOp, TextureOperand};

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

/// An arithmetic or logic operation of the IR, with its operands.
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

/// A kind of memory access. Accesses of the same kind do not race with each other, except writes.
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
    /// Any atomic in a concrete run of SPIR-V, where atomics may happen in any order without racing.
    Atomic,
}

impl Access {
    /// The kind of access that an atomic makes. An atomic whose result is used counts as a write,
    /// since that result depends on the order.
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

/// The change that an atomic makes to memory.
pub(super) struct Update {
    pub op: AtomicOp,
    pub access: Access,
    pub value: Operand,
    pub comparand: Option<Operand>,
}

/// For each lane of a value in a buffer, its offset in bytes and its type.
pub(super) type BufferLayout = Rc<[(u32, Scalar)]>;

/// A value of any size that moves between a buffer and a frame.
pub(super) struct Transfer {
    pub pointer: Operand,
    /// Where the value starts in the frame.
    pub slot: u32,
    pub lanes: BufferLayout,
}

pub(super) struct TextureStep {
    pub op: TextureOp,
    pub sampler: Operand,
    /// The operands, indexed by their `TextureOperand` role.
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
    /// [`Operand::NONE`] unless the handle is that of an array of descriptors.
    pub descriptor: Operand,
    pub coord: Operand,
    /// [`Operand::NONE`] unless the image is multisampled.
    pub sample: Operand,
    pub action: ImageAction,
}

impl ImageStep {
    /// The step for a handle that stands for one image, and not for an array of them.
    pub fn of_one(
        image: Operand,
        coord: Operand,
        sample: Operand,
        action: ImageAction,
    ) -> Action<'static> {
        Action::Image(Box::new(Self { image, descriptor: Operand::NONE, coord, sample, action }))
    }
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
    /// A pointer that is further on by a signed number of elements, in one of `arrays`.
    Advance {
        pointer: Operand,
        count: Operand,
        arrays: Rc<Arrays>,
    },
    /// The signed number of elements between two pointers into one of `arrays`.
    Distance {
        from: Operand,
        to: Operand,
        arrays: Rc<Arrays>,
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
    /// How many source instructions and branches this step counts for. Those that became
    /// `Program::invariants` have no step of their own, so the next step counts them.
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
