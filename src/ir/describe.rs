//! The one description of what each instruction reads, writes and needs.
//!
//! [`InstKind::describe`] has no default case, so a new kind of instruction does not compile until
//! it is described. Passes, lowerings and the reducer ask the description whether they may move,
//! merge or remove an instruction, so none of them can treat a new kind wrongly by omission.

use strum::{Display, VariantArray};

use super::{
    Address, Alu, Barrier, Composite, Deref, Feature, ImageAccess, ImageOp, InstKind, Jump,
    Property, Src, TempId, TempRef, TextureAccess,
};

/// The name of a kind of instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, VariantArray)]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "each names a case of `InstKind`")]
#[non_exhaustive]
#[rustfmt::skip]
pub enum Opcode {
    Const, Undef, Alu, Phi, Var, Element, Field, Cast, SelectPointer, Load, Store, Copy, Atomic,
    CompositeConstruct, CompositeExtract, CompositeInsert, CompositeIndex, CompositeSelect,
    AddressOf, AddressTarget, AddressAdd, AddressDistance, AddressEq,
    ReadTemp, WriteTemp, Call, Texture, ImageLoad, ImageStore, ImageAtomic, ImageSize, Derivative,
    WorkgroupBarrier, MemoryBarrier, Subgroup, Demote, Jump,
}

/// Something that an instruction may read or write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Memory {
    /// What this operand points at.
    Pointee(Src),
    /// A temp register.
    Temp(TempId),
    /// The texels of some image.
    Images,
    /// All that other invocations can write. After a barrier, their writes may have become visible.
    Shared,
    /// All that a callee can reach. That excludes the caller's locals and temp registers, except
    /// for what pointer arguments point at, which is read or written as their
    /// [`Direction`](super::Direction)s say.
    Callee,
}

/// Whether an instruction may be run on a path where the program did not run it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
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
    /// Whether it may be run on a path where the program did not run it.
    pub speculation: Speculation,
}

impl InstKind {
    /// What it reads, writes and needs, and how it may be moved.
    // Always inlined, so that the fields that a caller does not ask for are never computed.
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
            Self::Jump(Jump::Unreachable) =>
                (O::Jump, None, None, Some(F::Unreachable), false, Unsafe),
            Self::Jump(_) =>                      (O::Jump, None, None, None, false, Unsafe),
            Self::Alu(Alu { op, .. }) =>
                (O::Alu, None, None, None, false, safe_if(!op.is(Property::Traps))),
            Self::Composite(Composite::Construct(_)) =>
                (O::CompositeConstruct, None, None, Some(F::AggregateValues), false, Safe),
            Self::Composite(Composite::Extract { .. }) =>
                (O::CompositeExtract, None, None, Some(F::AggregateValues), false, Safe),
            Self::Composite(Composite::Insert { .. }) =>
                (O::CompositeInsert, None, None, Some(F::AggregateValues), false, Safe),
            Self::Composite(Composite::Index { .. }) =>
                (O::CompositeIndex, None, None, Some(F::AggregateValues), false, Unsafe),
            Self::Composite(Composite::Select { .. }) =>
                (O::CompositeSelect, None, None, Some(F::AggregateValues), false, Safe),
            Self::Address(Address::Of { .. }) =>
                (O::AddressOf, None, None, Some(F::Addresses), false, Safe),
            Self::Address(Address::Target { .. }) =>
                (O::AddressTarget, None, None, Some(F::Addresses), false, Safe),
            Self::Address(Address::Add { .. }) =>
                (O::AddressAdd, None, None, Some(F::AddressArithmetic), false, Unsafe),
            Self::Address(Address::Distance { .. }) =>
                (O::AddressDistance, None, None, Some(F::AddressArithmetic), false, Unsafe),
            Self::Address(Address::Equal { .. }) =>
                (O::AddressEq, None, None, Some(F::AddressArithmetic), false, Safe),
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
            Self::Subgroup { op, scan, .. } =>
                (O::Subgroup, None, None, Some(op.needs(scan)), true, Unsafe),
            // It decides whether others see the fragment's writes.
            Self::Demote =>
                (O::Demote, None, Some(Shared), Some(F::Demote), false, Unsafe),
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
}
