//! A module laid flat: steps that name slots of a frame, and jumps between them.

use std::ops::Range;

use cranelift_entity::entity_impl;
use strum::VariantArray;

use super::lane::Lane;
use crate::ir::{
    AtomicOp, Axis, BlockId, FunctionId, InstId, Location, Mask, Op, PrimaryMap, Scalar, Swizzle,
    TextureOp, TextureOperand, Type, ValueType,
};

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

/// The start of a block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Label(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct LoopId(u32);
entity_impl!(LoopId);

pub(super) struct Loop {
    pub function: FunctionId,
    pub merge: BlockId,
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

/// What an atomic does to its place.
pub(super) struct Update {
    pub op: AtomicOp,
    pub value: Operand,
    pub comparand: Option<Operand>,
}

pub(super) struct TextureStep {
    pub op: TextureOp,
    pub sampler: Operand,
    /// By role.
    pub operands: [Option<Operand>; TextureOperand::VARIANTS.len()],
}

pub(super) struct ImageStep {
    pub image: Operand,
    /// The coordinate, and what to do there; `None` asks for the size.
    pub texel: Option<(Operand, TexelAction)>,
}

pub(super) enum TexelAction {
    Load,
    Store(Operand),
    Atomic(Update),
}

pub(super) struct Switch {
    pub selector: Operand,
    /// Sorted by value.
    pub cases: Vec<(u32, Label)>,
    pub default: Label,
}

/// A step at which an invocation waits for the rest of its workgroup or quad.
pub(super) enum Meeting {
    Barrier,
    Derivative(Axis, Operand),
    Texture(Box<TextureStep>),
}

pub(super) enum Action<'m> {
    Const(&'m [u64]),
    Undef,
    Alu(Operation),
    Move(Operand),
    /// A move into or out of a call.
    Pass(Operand),
    Perturb,
    /// A pointer to a variable.
    Address {
        start: u32,
        private: bool,
        precise: bool,
    },
    Element {
        parent: Operand,
        index: Operand,
        stride: u32,
        length: u32,
    },
    Offset {
        parent: Operand,
        lanes: u32,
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
    ReadTemp(TempElement),
    WriteTemp {
        to: TempElement,
        value: Operand,
        mask: Mask,
    },
    Texture(Box<TextureStep>),
    Image(Box<ImageStep>),
    Meet(Meeting),
    Nothing,
    /// Gives a function's variables their starting values.
    Reset(Range<u32>),
    Call(Label),
    Return,
    Discard,
    Goto(Label),
    Branch {
        condition: Operand,
        otherwise: Label,
    },
    Switch(Box<Switch>),
    Enter(LoopId),
    /// Goes back to a loop's header, or on to its merge block.
    Repeat {
        id: LoopId,
        header: Label,
        break_if: Option<Operand>,
    },
}

pub(super) struct Step<'m> {
    pub action: Action<'m>,
    pub dest: Operand,
    /// How many instructions and branches it completes, with the invariants just before it.
    pub weight: u32,
}

/// Where a step came from.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub location: Location,
    pub innermost_loop: Option<LoopId>,
}

/// The step after which an instruction is done.
pub(super) struct Completion {
    pub inst: (FunctionId, InstId),
    pub step: usize,
    /// Its result, if that is a scalar, vector or matrix.
    pub number: Option<Operand>,
}

pub(super) struct Program<'m> {
    pub steps: Vec<Step<'m>>,
    /// Constants and variables' addresses, which need to be put in each frame only once.
    pub invariants: Vec<Step<'m>>,
    /// One for each step.
    pub origins: Vec<Origin>,
    /// One for each instruction in the order of their steps, if the run is profiled.
    pub completions: Vec<Completion>,
    /// The step that each label stands for.
    pub labels: Vec<usize>,
    pub loops: PrimaryMap<LoopId, Loop>,
    pub entry: Label,
    /// The lanes of a frame.
    pub frame: u32,
    /// Whether any step is a [`Meeting`], so that invocations need a frame each.
    pub meets: bool,
}

impl Program<'_> {
    #[inline]
    pub fn step_at(&self, label: Label) -> usize {
        self.labels[label.0 as usize]
    }

    /// The counters of the loops around a step.
    pub fn counters_around(&self, step: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.origins[step].innermost_loop, |&id| self.loops[id].outer)
            .map(|id| self.loops[id].counter as usize)
    }
}
