//! Instructions, and the one description of what each reads, writes and needs.
//!
//! A new kind of instruction must say which operands it has, in `visit_srcs`, and what it does, in
//! [`InstKind::describe`]. Neither has a default case, and passes, lowerings and the reducer go by
//! them alone, so none of those can treat it wrongly by omission.

use cranelift_entity::entity_impl;
use enumset::EnumSet;
use smallvec::SmallVec;
use strum::{Display, EnumString, VariantArray};

use super::{
    BlockId, Feature, FunctionId, ImageAccess, ImageOp, Mask, Op, Property, Spelling, Src, TempId,
    TextureAccess, Value, VarId,
};

/// An instruction in [`Function::insts`](super::Function::insts).
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InstId(u32);
entity_impl!(InstId, "inst");

/// The bits of each lane of a scalar, vector or matrix.
pub type Constant = SmallVec<[u64; 4]>;

/// An operation from the table, applied to operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Alu {
    /// Which operation.
    pub op: Op,
    /// Whether float arithmetic must be IEEE, bit for bit.
    pub exact: bool,
    /// Its operands.
    pub operands: SmallVec<[Src; 4]>,
}

/// A step that yields a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the fields are operands, named for their role")]
pub enum Deref {
    /// A whole variable.
    Var(VarId),
    /// An array's element, a matrix's column or a vector's lane, by an `i32` or `u32` index.
    Element { parent: Src, index: Src },
    /// A struct's member.
    Field { parent: Src, member: u32 },
    /// The same place under another mode, or with its integers' signedness changed.
    Cast { parent: Src },
}

impl Deref {
    /// The variable, if this is a deref of a whole one.
    pub fn variable(self) -> Option<VarId> {
        match self {
            Self::Var(var) => Some(var),
            Self::Element { .. } | Self::Field { .. } | Self::Cast { .. } => None,
        }
    }

    /// The pointer that this step starts from.
    pub fn parent(self) -> Option<Src> {
        match self {
            Self::Var(_) => None,
            Self::Element { parent, .. } | Self::Field { parent, .. } | Self::Cast { parent } => {
                Some(parent)
            }
        }
    }
}

/// How an atomic updates its place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "the names are GLSL's own")]
pub enum AtomicOp {
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
    Exchange,
    CompareExchange,
}

/// What a barrier waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Barrier {
    /// The whole workgroup, whose earlier writes to any memory it makes visible to itself.
    Workgroup,
    /// Nothing: it only orders this invocation's own accesses.
    Memory,
}

/// A direction across the render target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Axis {
    /// Along a row.
    X,
    /// Along a column.
    Y,
}

/// A transfer of control, last in its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Jump {
    /// Leaves the innermost loop or switch.
    Break,
    /// Goes to the innermost loop's continuing part.
    Continue,
    /// Leaves the function, with its result if it has one.
    Return(Option<Src>),
    /// Ends a fragment and leaves its outputs zero.
    Discard,
}

/// The value that a phi takes when control comes from one predecessor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PhiSource {
    /// The predecessor.
    pub block: BlockId,
    /// The value, read at the end of that block.
    pub src: Src,
}

/// A temp register, or an element of an array of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TempRef {
    /// The register.
    pub temp: TempId,
    /// The element; 0 for a register that is not an array.
    pub offset: u32,
    /// An `i32` or `u32` added to `offset`, wrapping.
    pub relative: Option<Src>,
}

/// What an instruction does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the fields are operands, named for their role")]
pub enum InstKind {
    /// A scalar, vector or matrix literal.
    Const(Constant),
    /// Poison in every lane, or a pointer that must not be accessed.
    Undef,
    /// An operation from the table.
    Alu(Alu),
    /// Takes the source of the predecessor that control came from. A block's phis act at once.
    Phi(SmallVec<[PhiSource; 2]>),
    /// A step that yields a pointer.
    Deref(Deref),
    /// One of two pointers.
    SelectPointer { condition: Src, then: Src, otherwise: Src },
    /// Reads a scalar, vector, matrix or handle.
    Load { pointer: Src },
    /// Writes the masked lanes of `value`, which has the pointee's type.
    Store { pointer: Src, value: Src, mask: Mask },
    /// Reads all of `from`, then writes all of `to`.
    Copy { to: Src, from: Src },
    /// Updates a 32-bit integer. Its result, which it need not have, is the old value.
    Atomic { op: AtomicOp, pointer: Src, value: Src, comparand: Option<Src> },
    /// Reads a temp register.
    ReadTemp(TempRef),
    /// Writes the masked lanes of `value`, which has the register's shape.
    WriteTemp { to: TempRef, value: Src, mask: Mask },
    /// Calls a function. See [`Param`](super::Param) for which arguments are pointers.
    Call { callee: FunctionId, args: SmallVec<[Src; 4]> },
    /// Reads a texture.
    Texture(TextureAccess),
    /// Reads or writes an image.
    Image(ImageAccess),
    /// The difference of an `f32` value between the two fragments of a quad's row or column.
    Derivative { axis: Axis, value: Src },
    /// A barrier.
    Barrier(Barrier),
    /// A transfer of control.
    Jump(Jump),
}

/// An instruction, and the SSA register that it defines.
#[derive(Clone, Debug, PartialEq)]
pub struct Inst {
    /// Its result.
    pub dest: Option<Value>,
    /// What it does.
    pub kind: InstKind,
    /// How it is written.
    pub spelling: EnumSet<Spelling>,
}

impl Inst {
    /// An instruction with no spellings.
    pub fn new(dest: Option<Value>, kind: InstKind) -> Self {
        Self { dest, kind, spelling: EnumSet::empty() }
    }
}

/// The name of a kind of instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "each names a case of `InstKind`")]
#[non_exhaustive]
#[rustfmt::skip]
pub enum Opcode {
    Const, Undef, Alu, Phi, Var, Element, Field, Cast, SelectPointer, Load, Store, Copy, Atomic,
    ReadTemp, WriteTemp, Call, Texture, ImageLoad, ImageStore, ImageAtomic, ImageSize, Derivative,
    WorkgroupBarrier, MemoryBarrier, Jump,
}

/// Something that an instruction may read or write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// What this operand points at.
    Pointee(Src),
    /// A temp register.
    Temp(TempId),
    /// The texels of some image.
    Images,
    /// All that other invocations can write. After a barrier, their writes may have become visible.
    Shared,
    /// All that a callee can reach: everything but the caller's locals and temp registers, and what
    /// pointer arguments point at, as far as their [`Direction`](super::Direction)s say.
    Callee,
}

/// Whether an instruction may be run on a path where the program did not run it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speculation {
    /// Yes: it has no effect, and is defined whatever its operands are.
    Safe,
    /// Only if this pointer is in bounds, and no other invocation can write what it points at.
    IfReadable(Src),
    /// No.
    Unsafe,
}

/// What an instruction does besides computing a result from its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Description {
    /// Its name.
    pub opcode: Opcode,
    /// What it may read. Textures never change, so reading one does not count.
    pub reads: Option<Memory>,
    /// What it may write.
    pub writes: Option<Memory>,
    /// The feature that a target needs for it, besides those that its types need.
    pub needs: Option<Feature>,
    /// Whether other invocations must reach it too, so that it cannot move into or out of a branch.
    pub is_convergent: bool,
    /// Whether it may be run needlessly.
    pub speculation: Speculation,
}

/// Visits operands through shared or mutable references, so that both walks share one list.
macro_rules! visit_srcs {
    ($kind:expr, $visit:ident) => {
        match $kind {
            InstKind::Const(_) | InstKind::Undef | InstKind::Barrier(_) => {}
            InstKind::Deref(Deref::Var(_)) => {}
            InstKind::Jump(Jump::Break | Jump::Continue | Jump::Discard) => {}
            InstKind::Alu(Alu { operands: srcs, .. }) | InstKind::Call { args: srcs, .. } => {
                srcs.into_iter().for_each($visit)
            }
            InstKind::Phi(sources) => {
                sources.into_iter().for_each(|PhiSource { src, .. }| $visit(src))
            }
            InstKind::Deref(Deref::Field { parent: src, .. } | Deref::Cast { parent: src })
            | InstKind::Load { pointer: src }
            | InstKind::Derivative { value: src, .. } => $visit(src),
            InstKind::Deref(Deref::Element { parent: first, index: second })
            | InstKind::Store { pointer: first, value: second, .. }
            | InstKind::Copy { to: first, from: second } => {
                [first, second].into_iter().for_each($visit)
            }
            InstKind::SelectPointer { condition, then, otherwise } => {
                [condition, then, otherwise].into_iter().for_each($visit)
            }
            InstKind::Atomic { pointer, value, comparand, .. } => {
                [pointer, value].into_iter().chain(comparand).for_each($visit)
            }
            InstKind::ReadTemp(TempRef { relative: src, .. })
            | InstKind::Jump(Jump::Return(src)) => src.into_iter().for_each($visit),
            InstKind::WriteTemp { to: TempRef { relative, .. }, value, .. } => {
                relative.into_iter().chain([value]).for_each($visit)
            }
            InstKind::Texture(TextureAccess { sampler, operands, .. }) => {
                $visit(sampler);
                operands.into_iter().for_each(|(_, src)| $visit(src))
            }
            InstKind::Image(ImageAccess { image, op, .. }) => {
                $visit(image);
                match op {
                    ImageOp::Size => {}
                    ImageOp::Load { coord } => $visit(coord),
                    ImageOp::Store { coord, texel } => [coord, texel].into_iter().for_each($visit),
                    ImageOp::Atomic { coord, value, comparand, .. } => {
                        [coord, value].into_iter().chain(comparand).for_each($visit)
                    }
                }
            }
        }
    };
}

impl InstKind {
    /// An operation from the table that is not `exact`.
    pub fn alu(op: Op, operands: &[Src]) -> Self {
        Self::Alu(Alu { op, exact: false, operands: operands.into() })
    }

    /// Visits each operand.
    pub fn for_each_src(&self, mut visit: impl FnMut(Src)) {
        let mut visit = |src: &Src| visit(*src);
        visit_srcs!(self, visit)
    }

    /// Visits each operand, to change it.
    pub fn for_each_src_mut(&mut self, mut visit: impl FnMut(&mut Src)) {
        visit_srcs!(self, visit)
    }

    /// The operands, in the order of [`Self::for_each_src`].
    pub fn srcs(&self) -> SmallVec<[Src; 4]> {
        let mut srcs = SmallVec::new();
        self.for_each_src(|src| srcs.push(src));
        srcs
    }

    /// What it reads, writes and needs, and how it may be moved.
    // Inlined, the fields that a caller does not ask for are never computed.
    #[inline(always)]
    #[rustfmt::skip]
    pub fn describe(&self) -> Description {
        use {Feature as F, Memory::*, Opcode as O, Speculation::*};
        let safe_if = |is_safe| if is_safe { Safe } else { Unsafe };
        let (opcode, reads, writes, needs, is_convergent, speculation) = match *self {
            Self::Const(_) =>                     (O::Const, None, None, None, false, Safe),
            Self::Undef =>                        (O::Undef, None, None, None, false, Safe),
            Self::Phi(_) =>                       (O::Phi, None, None, None, false, Unsafe),
            Self::Deref(Deref::Var(_)) =>         (O::Var, None, None, None, false, Safe),
            Self::Deref(Deref::Element { .. }) => (O::Element, None, None, None, false, Safe),
            Self::Deref(Deref::Field { .. }) =>   (O::Field, None, None, None, false, Safe),
            Self::Deref(Deref::Cast { .. }) =>    (O::Cast, None, None, None, false, Safe),
            Self::SelectPointer { .. } =>         (O::SelectPointer, None, None, None, false, Unsafe),
            Self::Jump(_) =>                      (O::Jump, None, None, None, false, Unsafe),
            Self::Alu(Alu { op, .. }) =>
                (O::Alu, None, None, None, false, safe_if(!op.is(Property::Traps))),
            Self::Load { pointer } =>
                (O::Load, Some(Pointee(pointer)), None, None, false, IfReadable(pointer)),
            Self::Store { pointer, .. } =>
                (O::Store, None, Some(Pointee(pointer)), None, false, Unsafe),
            Self::Copy { to, from } =>
                (O::Copy, Some(Pointee(from)), Some(Pointee(to)), None, false, Unsafe),
            Self::Atomic { pointer: at, .. } =>
                (O::Atomic, Some(Pointee(at)), Some(Pointee(at)), Some(F::Atomics), false, Unsafe),
            Self::ReadTemp(TempRef { temp, relative, .. }) =>
                (O::ReadTemp, Some(Temp(temp)), None, None, false, safe_if(relative.is_none())),
            Self::WriteTemp { to, .. } =>
                (O::WriteTemp, None, Some(Temp(to.temp)), None, false, Unsafe),
            Self::Call { .. } =>
                (O::Call, Some(Callee), Some(Callee), None, false, Unsafe),
            Self::Texture(TextureAccess { op, .. }) =>
                (O::Texture, None, None, Some(op.needs()), op.needs_derivatives(), Unsafe),
            Self::Image(ImageAccess { op: ImageOp::Size, .. }) =>
                (O::ImageSize, None, None, Some(F::Images), false, Unsafe),
            Self::Image(ImageAccess { op: ImageOp::Load { .. }, .. }) =>
                (O::ImageLoad, Some(Images), None, Some(F::Images), false, Unsafe),
            Self::Image(ImageAccess { op: ImageOp::Store { .. }, .. }) =>
                (O::ImageStore, None, Some(Images), Some(F::Images), false, Unsafe),
            Self::Image(ImageAccess { op: ImageOp::Atomic { .. }, .. }) =>
                (O::ImageAtomic, Some(Images), Some(Images), Some(F::ImageAtomics), false, Unsafe),
            Self::Derivative { .. } =>
                (O::Derivative, None, None, Some(F::Derivatives), true, Unsafe),
            Self::Barrier(Barrier::Workgroup) =>
                (O::WorkgroupBarrier, Some(Shared), Some(Shared), Some(F::Barriers), true, Unsafe),
            Self::Barrier(Barrier::Memory) =>
                (O::MemoryBarrier, Some(Shared), Some(Shared), Some(F::Barriers), false, Unsafe),
        };
        Description { opcode, reads, writes, needs, is_convergent, speculation }
    }

    /// Whether it matters even when its result is unused: it writes something, or it is a jump.
    pub fn has_effect(&self) -> bool {
        let Description { writes, opcode, .. } = self.describe();
        writes.is_some() || opcode == Opcode::Jump
    }

    /// See [`Description::is_convergent`].
    pub fn is_convergent(&self) -> bool {
        self.describe().is_convergent
    }

    /// Whether this is a phi or a select of pointers, which yields one of several operands.
    pub fn is_merge(&self) -> bool {
        matches!(self, Self::Phi(_) | Self::SelectPointer { .. })
    }

    /// Whether this is a phi.
    pub fn is_phi(&self) -> bool {
        matches!(self, Self::Phi(_))
    }
}
