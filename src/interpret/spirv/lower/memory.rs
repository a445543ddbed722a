//! Pointers, loads, stores and atomics.

use std::rc::Rc;

use rspirv::spirv::{Op as Spv, StorageClass};
use rustc_hash::FxHashSet;

use super::builder::word_at;
use super::{Def, Lowering, Mode, Pointer, Target, Value, word, words};
use crate::interpret::machine::Buffers;
use crate::interpret::program::{
    Access, Action, ImageAction, ImageStep, Operand, Transfer, Update,
};
use crate::interpret::spirv::error::{Result, invalid, require, unsupported};
use crate::interpret::spirv::types::{Kind, Member, is_in_buffer};
use crate::ir::{AtomicOp, Op, Scalar, Type};
use crate::spirv::{Id, Inst, Module};

impl Lowering<'_> {
    pub(super) fn memory(&mut self, inst: &Inst) -> Result<bool> {
        match inst.op {
            Spv::Variable => self.local_variable(inst)?,
            // Atomic loads and stores are treated as plain ones. They then race with another
            // invocation's write, which is right, since the outcome depends on the order.
            Spv::Load | Spv::AtomicLoad | Spv::AtomicStore if self.is_texel(word(inst, 0)?) => {
                self.access_texel(inst)?;
            }
            Spv::Load | Spv::AtomicLoad => {
                let pointer = self.pointer(word(inst, 0)?)?;
                self.load(inst, pointer)?;
            }
            Spv::Store | Spv::AtomicStore => {
                let pointer = self.pointer(word(inst, 0)?)?;
                let value = self.value(word(inst, if inst.op == Spv::Store { 1 } else { 3 })?)?;
                self.store(pointer, value)?;
            }
            Spv::CopyMemory => {
                let (to, from) = (self.pointer(word(inst, 0)?)?, self.pointer(word(inst, 1)?)?);
                let value = self.read(from)?;
                self.store(to, value)?;
            }
            Spv::AccessChain | Spv::InBoundsAccessChain => {
                let base = self.pointer(word(inst, 0)?)?;
                self.access_chain(inst, base, 1)?;
            }
            Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain => {
                let base = self.step_pointer(inst)?;
                self.access_chain(inst, base, 2)?;
            }
            Spv::ArrayLength => self.array_length(inst)?,
            Spv::PtrEqual | Spv::PtrNotEqual | Spv::PtrDiff => self.compare_pointers(inst)?,
            _ => return self.atomic(inst),
        }
        Ok(true)
    }

    /// The distance between the addresses of a value's lanes in a storage class; `None` if the
    /// module's layout decorations decide it.
    ///
    /// Any layout will do for plain shared memory, so each lane gets room for the widest scalar. Some
    /// compilers leave decorations on its types, and those mean nothing there.
    pub(super) fn lane_spacing(&self, class: StorageClass) -> Option<u32> {
        match class {
            StorageClass::Workgroup if !self.has_shared_blocks => Some(8),
            _ if is_in_buffer(class) => None,
            _ => Some(1),
        }
    }

    fn is_texel(&self, id: Id) -> bool {
        matches!(self.def(id), Ok(Def::Texel { .. }))
    }

    /// A register that holds a pointer.
    pub(super) fn address(&mut self, target: Target) -> Result<Operand> {
        match target {
            Target::Register(register) => Ok(register),
            Target::Slot(start) => {
                let register = word_at(self.allocate(1)?);
                self.push(register, Action::Address { start, private: true, precise: false });
                Ok(register)
            }
        }
    }

    /// Makes what a pointer points at the result of an instruction.
    pub(super) fn load(&mut self, inst: &Inst, pointer: Pointer) -> Result {
        let ty = self.ty(inst.ty)?;
        self.check_type(pointer.pointee, ty)?;
        let value = self.read(pointer)?;
        self.define(inst.id, Def::Value(Value { ty, ..value }))
    }

    fn read(&mut self, pointer: Pointer) -> Result<Value> {
        let value = self.new_value(self.out.types[pointer.pointee].declared)?;
        match pointer.target {
            Target::Slot(slot) => self.copy(value.slot, Value { slot, ..value }),
            Target::Register(from) if is_in_buffer(pointer.class) => {
                let transfer = self.transfer(from, pointer, value)?;
                self.push(Operand::NONE, Action::LoadBuffer(transfer));
            }
            Target::Register(from) => {
                let (to, lanes) =
                    (self.address(Target::Slot(value.slot))?, self.out.types[value.ty].lanes);
                self.push(Operand::NONE, Action::Copy { to, from, lanes });
            }
        }
        Ok(value)
    }

    pub(super) fn store(&mut self, pointer: Pointer, value: Value) -> Result {
        self.check_type(value.ty, pointer.pointee)?;
        match pointer.target {
            Target::Slot(slot) => self.copy(slot, value),
            Target::Register(to) if is_in_buffer(pointer.class) => {
                let transfer = self.transfer(to, pointer, value)?;
                self.push(Operand::NONE, Action::StoreBuffer(transfer));
            }
            Target::Register(to) => {
                let (from, lanes) =
                    (self.address(Target::Slot(value.slot))?, self.out.types[value.ty].lanes);
                self.push(Operand::NONE, Action::Copy { to, from, lanes });
            }
        }
        Ok(())
    }

    /// Describes a move between a value and what `pointer` points at. `address` holds that pointer.
    fn transfer(&mut self, address: Operand, pointer: Pointer, value: Value) -> Result<Transfer> {
        let key @ (ty, spacing) = (pointer.pointee, self.lane_spacing(pointer.class));
        if !self.buffer_layouts.contains_key(&key) {
            require(self.out.types[ty].is_plain, "a buffer cannot hold this type")?;
            // Allocate unused slots, so that cached layouts count against the frame's size limit.
            self.allocate(self.out.types[ty].lanes / 4)?;
            let (types, mut lanes) = (&self.out.types, Vec::new());
            types.visit(ty, 0, &mut |offset, leaf| {
                let offset = spacing.map_or(offset, |spacing| spacing * lanes.len() as u32);
                lanes.push((
                    offset,
                    types[leaf].number.and_then(Type::scalar).unwrap_or(Scalar::U64),
                ));
            });
            for &(_, scalar) in &lanes {
                self.out.interface.note_in_buffer(scalar);
            }
            self.buffer_layouts.insert(key, lanes.into());
        }
        Ok(Transfer {
            pointer: address,
            slot: value.slot,
            lanes: Rc::clone(&self.buffer_layouts[&key]),
        })
    }

    /// Follows the indices of an access chain, from operand `first` on. Constant indices are added up,
    /// and only the others take a step.
    fn access_chain(&mut self, inst: &Inst, base: Pointer, first: usize) -> Result {
        let spacing = self.lane_spacing(base.class);
        let (mut ty, mut target, mut distance) = (base.pointee, base.target, 0u32);
        for id in words(inst, first) {
            let types = &self.out.types;
            let fixed =
                self.constant(id).and_then(|index| types.part(ty, index.try_into().ok()?).ok());
            let offset = |part: Member| {
                spacing.map_or(part.offset, |spacing| part.lane.saturating_mul(spacing))
            };
            // The elements of an array of buffers are too far apart for an offset.
            if let Some(part) = fixed.filter(|&part| offset(part) < u32::MAX) {
                (ty, distance) = (part.ty, distance.saturating_add(offset(part)));
                continue;
            }
            let Kind::Sequence { element, length, stride } = types[ty].kind else {
                return Err(invalid("an index does not lead into a composite"));
            };
            let stride = spacing
                .map_or(stride, |spacing| types[element].lanes.saturating_mul(spacing).into());
            let length = match length {
                Some(length) => length,
                // A runtime array's real end is checked on access. This limit only keeps the
                // address from running into another buffer.
                None if spacing.is_none() => (i32::MAX as u64 / stride.max(1)) as u32,
                None => return Err(unsupported("runtime arrays outside buffers")),
            };
            let parent = self.offset(target, std::mem::take(&mut distance))?;
            let (parent, mut index) = (self.address(parent)?, self.index(id)?);
            if index.scalar.bits() < 32 {
                index = self.convert(index.signed(), Scalar::I32)?;
            }
            let register = word_at(self.allocate(1)?);
            self.push(register, Action::Element { parent, index, stride, length });
            (ty, target) = (element, Target::Register(register));
        }
        let target = self.offset(target, distance)?;
        let result = self.pointer_to(self.ty(inst.ty)?, target)?;
        self.check_type(ty, result.pointee)?;
        require(result.class == base.class, "an access chain changes the storage class")?;
        self.define(inst.id, Def::Pointer(Pointer { pointee: ty, ..result }))
    }

    fn offset(&mut self, target: Target, distance: u32) -> Result<Target> {
        Ok(match target {
            _ if distance == 0 => target,
            Target::Slot(slot) => Target::Slot(slot + distance),
            Target::Register(parent) => {
                let register = word_at(self.allocate(1)?);
                self.push(register, Action::Offset { parent, distance });
                Target::Register(register)
            }
        })
    }

    /// The distance in bytes between consecutive pointees, for pointer arithmetic.
    fn pointer_stride(&mut self, pointer: Pointer) -> Result<Operand> {
        require(is_in_buffer(pointer.class), "this storage class has no pointer arithmetic")?;
        let types = &self.out.types;
        let stride = match (self.lane_spacing(pointer.class), &types[pointer.ty].kind) {
            (Some(spacing), _) => types[pointer.pointee].lanes.saturating_mul(spacing),
            (None, &Kind::Pointer { stride: Some(stride), .. }) => stride,
            (None, _) => return Err(invalid("the pointer's type has no array stride")),
        };
        self.splat(word_at(0).signed(), stride.into())
    }

    /// Applies the first index of an `OpPtrAccessChain`, which is a signed count of whole pointees.
    fn step_pointer(&mut self, inst: &Inst) -> Result<Pointer> {
        let (base, count) = (self.pointer(word(inst, 0)?)?, self.index(word(inst, 1)?)?);
        let factors = [self.convert(count.signed(), Scalar::I64)?, self.pointer_stride(base)?];
        let terms = [self.address(base.target)?, self.apply(Op::Imul, factors)?.unsigned()];
        Ok(Pointer { target: Target::Register(self.apply(Op::Iadd, terms)?), ..base })
    }

    fn compare_pointers(&mut self, inst: &Inst) -> Result {
        let (a, b) = (self.pointer(word(inst, 0)?)?, self.pointer(word(inst, 1)?)?);
        let (x, y) = (self.address(a.target)?, self.address(b.target)?);
        let result = match inst.op {
            Spv::PtrEqual => self.test(Op::Ieq, x, y)?,
            Spv::PtrNotEqual => self.test(Op::Ine, x, y)?,
            _ => {
                let args = [self.apply(Op::Isub, [x, y])?.signed(), self.pointer_stride(a)?];
                let count = self.apply(Op::Idiv, args)?;
                self.convert(count, self.result_like(inst)?.scalar)?
            }
        };
        self.finish(inst, result)
    }

    fn array_length(&mut self, inst: &Inst) -> Result {
        let block = self.pointer(word(inst, 0)?)?;
        let member = self.out.types.part(block.pointee, word(inst, 1)?)?;
        let Kind::Sequence { length: None, stride, .. } = self.out.types[member.ty].kind else {
            return Err(invalid("a runtime array is needed"));
        };
        require(is_in_buffer(block.class), "a buffer is needed")?;
        let start = self.offset(block.target, member.offset)?;
        let (start, bytes) = (self.address(start)?, word_at(self.allocate(1)?));
        self.push(bytes, Action::MeasureBuffer(start));
        let stride = self.splat(bytes, stride)?;
        let length = self.apply(Op::Idiv, [bytes, stride])?;
        let length = self.convert(length, self.result_like(inst)?.scalar)?;
        self.finish(inst, length)
    }

    /// Lowers an atomic that reads and writes, if `inst` is one.
    fn atomic(&mut self, inst: &Inst) -> Result<bool> {
        let op = match inst.op {
            Spv::AtomicExchange => AtomicOp::Exchange,
            Spv::AtomicCompareExchange => AtomicOp::CompareExchange,
            Spv::AtomicIAdd | Spv::AtomicISub | Spv::AtomicFAddEXT => AtomicOp::Add,
            Spv::AtomicIIncrement | Spv::AtomicIDecrement => AtomicOp::Add,
            Spv::AtomicSMin | Spv::AtomicUMin | Spv::AtomicFMinEXT => AtomicOp::Min,
            Spv::AtomicSMax | Spv::AtomicUMax | Spv::AtomicFMaxEXT => AtomicOp::Max,
            Spv::AtomicAnd => AtomicOp::And,
            Spv::AtomicOr => AtomicOp::Or,
            Spv::AtomicXor => AtomicOp::Xor,
            _ => return Ok(false),
        };
        let like = self.result_like(inst)?;
        if like.count() > 1 || like.scalar == Scalar::Bool {
            return Err(unsupported("atomics on vectors or Booleans"));
        }
        let (value, comparand) = match inst.op {
            Spv::AtomicIIncrement => (self.splat(like, 1)?, None),
            Spv::AtomicIDecrement => (self.splat(like, u64::MAX)?, None),
            Spv::AtomicCompareExchange => (self.operand(inst, 4)?, Some(self.operand(inst, 5)?)),
            Spv::AtomicISub => {
                let amount = self.operand(inst, 3)?.signed();
                (self.apply(Op::Ineg, [amount])?, None)
            }
            _ => (self.operand(inst, 3)?, None),
        };
        self.typed(value, self.ty(inst.ty)?)?;
        let value = value.with_sign(matches!(inst.op, Spv::AtomicSMin | Spv::AtomicSMax));
        let access = match self.mode {
            Mode::Reference => {
                let used = self.used_results.get_or_insert_with(|| used_results(self.module));
                Access::of_atomic(op, value.scalar, used.contains(&inst.id))
            }
            // The reference run has shown that order does not matter, so atomics may overlap freely.
            Mode::Concrete | Mode::Frozen(_) => Access::Atomic,
        };
        let (update, dest) = (Update { op, access, value, comparand }, self.register(like.ty())?);
        if let Def::Texel { image, coord, sample } = *self.def(word(inst, 0)?)? {
            require(like.scalar.bits() == 32, "the result does not have the image's type")?;
            let action = ImageAction::Atomic(update);
            self.push(dest, ImageStep::of_one(image, coord, sample, action));
        } else {
            let pointer = self.pointer(word(inst, 0)?)?;
            self.typed(dest, pointer.pointee)?;
            require(is_in_buffer(pointer.class), "this storage class has no atomics")?;
            self.out.interface.note_in_buffer(value.scalar);
            let pointer = self.address(pointer.target)?;
            self.push(dest, Action::UpdateBuffer { pointer, update });
        }
        self.finish(inst, dest)?;
        Ok(true)
    }

    /// Lowers an atomic load or store through a texel pointer.
    fn access_texel(&mut self, inst: &Inst) -> Result {
        let Def::Texel { image, coord, sample } = *self.def(word(inst, 0)?)? else {
            unreachable!("the caller has looked")
        };
        let step = |action| ImageStep::of_one(image, coord, sample, action);
        if inst.op == Spv::AtomicStore {
            let value = self.operand(inst, 3)?;
            require(value.scalar.bits() == 32, "the value does not have the image's type")?;
            self.push(Operand::NONE, step(ImageAction::Store(value)));
            return Ok(());
        }
        let dest = self.texel_register(self.ty(inst.ty)?)?;
        self.push(dest, step(ImageAction::Load));
        self.finish(inst, dest)
    }

    fn local_variable(&mut self, inst: &Inst) -> Result {
        let mut pointer = self.pointer_to(self.ty(inst.ty)?, Target::Slot(0))?;
        require(
            pointer.class == StorageClass::Function,
            "a function's variable has another class",
        )?;
        let contents = self.new_value(pointer.pointee)?;
        pointer.target = Target::Slot(contents.slot);
        match words(inst, 1).next() {
            Some(initializer) => {
                let value = self.value(initializer)?;
                self.store(pointer, value)?;
            }
            None => self.undefine(contents),
        }
        self.define(inst.id, Def::Pointer(pointer))
    }

    /// A pointer to the start of the buffer with this index.
    pub(super) fn buffer_address(&mut self, index: usize) -> Result<Target> {
        Ok(Target::Register(self.splat(word_at(0), Buffers::address(index))?))
    }
}

/// The ids that some instruction reads. A store to a local variable that is never otherwise used
/// does not count, since shader compilers store every atomic's result in such a variable.
fn used_results(module: &Module) -> FxHashSet<Id> {
    let code = module.code().map(|(_, inst)| inst).filter(|inst| !module.is_non_semantic(inst));
    let (stores, others): (Vec<_>, Vec<_>) = code.partition(|inst| inst.op == Spv::Store);
    let mut used: FxHashSet<Id> = others.into_iter().flat_map(Inst::ids).collect();
    for store in stores {
        let is_local =
            module.def(store.word(0)).and_then(Inst::class) == Some(StorageClass::Function);
        if !is_local || used.contains(&store.word(0)) {
            used.insert(store.word(1));
        }
    }
    used
}
