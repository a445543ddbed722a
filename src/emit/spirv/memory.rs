//! Pointers, and the accesses through them.

use rspirv::dr::Operand;
use rspirv::spirv::{
    Capability, GlslStd450Op, MemoryAccess, MemorySemantics, Op, Scope, StorageClass,
};
use smallvec::SmallVec;

use super::function::Body;
use super::globals::Home;
use super::writer::{Id, ids, operands};
use crate::ir::{
    AtomicOp, Barrier, Deref, InstKind, Layout, Mask, Scalar, Spelling, Src, TempRef, Type, VarId,
    Variable,
};

/// A pointer. An access chain that is out of range is undefined behaviour in SPIR-V even if nothing
/// goes through it, so it is only put together where it is used.
#[derive(Clone, Debug)]
pub(super) struct Place {
    base: Id,
    /// Each index, and the count that it might not be below.
    indices: SmallVec<[(Id, Option<u32>); 4]>,
    pub class: StorageClass,
    pub ty: Type,
    /// The explicit layout of the buffer that it points into, if it points into one.
    layout: Option<Layout>,
}

impl Place {
    /// A pointer to a whole `ty`, in the usual layout of its storage class.
    pub fn new(base: Id, class: StorageClass, ty: Type) -> Self {
        Self { base, indices: SmallVec::new(), class, ty, layout: usual_layout(class) }
    }

    /// The part, of type `ty`, at an index that is in range wherever the pointer is used.
    pub fn part(mut self, index: Id, ty: Type) -> Self {
        self.indices.push((index, None));
        Self { ty, ..self }
    }
}

fn usual_layout(class: StorageClass) -> Option<Layout> {
    match class {
        StorageClass::Uniform => Some(Layout::Std140),
        StorageClass::StorageBuffer | StorageClass::PhysicalStorageBuffer => Some(Layout::Std430),
        _ => None,
    }
}

impl Body<'_, '_> {
    pub fn pointer(&self, src: Src) -> Place {
        self.places[src.value].clone().expect("a pointer is defined before it is used")
    }

    /// The result of a deref or a select, which points at a `ty`.
    pub fn place(&mut self, kind: &InstKind, ty: Type) -> Place {
        match *kind {
            InstKind::Deref(Deref::Var(var)) => self.variable(var),
            InstKind::Deref(Deref::Field { parent, member }) => {
                self.pointer(parent).part(self.writer.index(member), ty)
            }
            InstKind::Deref(Deref::Element { parent, index }) => {
                let mut place = self.pointer(parent);
                let (element, count) = self.writer.types.elements(place.ty).expect("has elements");
                place.indices.push(match self.literal(index) {
                    Some(index) => (self.writer.index(index.min(count - 1)), None),
                    None => (self.src(index), Some(count)),
                });
                Place { ty: element, ..place }
            }
            InstKind::Deref(Deref::Cast { parent }) => {
                // A logical pointer keeps its type. Only an atomic sees it as another.
                let place = self.pointer(parent);
                if place.class != StorageClass::PhysicalStorageBuffer || place.ty == ty {
                    return place;
                }
                let operands = operands![self.src(parent)];
                self.merge_pointers(Op::Bitcast, place.class, ty, operands)
            }
            InstKind::SelectPointer { condition, then, otherwise } => {
                let operands = ids([condition, then, otherwise].map(|src| self.src(src)));
                self.merge_pointers(Op::Select, self.pointer(then).class, ty, operands)
            }
            _ => unreachable!("an undefined pointer has been lowered"),
        }
    }

    /// Adds an instruction that makes a pointer to a `ty` from whole pointers.
    pub fn merge_pointers(
        &mut self,
        op: Op,
        class: StorageClass,
        ty: Type,
        operands: Vec<Operand>,
    ) -> Place {
        if class != StorageClass::PhysicalStorageBuffer {
            self.writer.require(Capability::VariablePointers);
        }
        let pointer = self.writer.pointer_to(class, ty, usual_layout(class));
        Place::new(self.typed(op, pointer, operands), class, ty)
    }

    pub fn variable(&mut self, var: VarId) -> Place {
        let Variable { ty, layout, .. } = self.globals.module.variables[var];
        let place = match self.globals.homes[var] {
            None => Place::new(self.locals[&var], StorageClass::Function, ty),
            Some(Home::Direct(id, class)) => Place::new(id, class, ty),
            Some(Home::Block(id, class)) => {
                Place::new(id, class, ty).part(self.writer.index(0), ty)
            }
            Some(Home::Slot(id)) => Place::new(id, StorageClass::StorageBuffer, ty)
                .part(self.writer.index(0), ty)
                .part(self.invocation, ty),
            Some(Home::Addressed { index, block }) => {
                let class = StorageClass::PhysicalStorageBuffer;
                let address = self.writer.pointer(class, block);
                let constant = self.writer.pointer(StorageClass::PushConstant, address);
                let operands = operands![self.globals.addresses, self.writer.index(index)];
                let constant = self.typed(Op::AccessChain, constant, operands);
                let address = self.typed(Op::Load, address, operands![constant]);
                Place::new(address, class, ty).part(self.writer.index(0), ty)
            }
        };
        Place { layout: layout.or(place.layout), ..place }
    }

    pub fn temp(&mut self, TempRef { temp, offset, relative }: TempRef) -> Place {
        let declared = self.function.temps[temp];
        let ty = declared.shape.into();
        let place = Place::new(self.temps[temp], StorageClass::Function, ty);
        if declared.length.is_none() {
            return place;
        }
        let mut index = self.writer.index(offset);
        if let Some(relative) = relative {
            let operands = operands![self.src(relative), index];
            index = self.op(Op::IAdd, Scalar::U32, operands);
        }
        place.part(index, ty)
    }

    /// The pointer for an access.
    fn address(&mut self, place: &Place) -> Id {
        if place.indices.is_empty() {
            return place.base;
        }
        let op = if self.is_spelled(Spelling::InBounds) {
            Op::InBoundsAccessChain
        } else {
            Op::AccessChain
        };
        let ty = self.writer.pointer_to(place.class, place.ty, place.layout);
        let indices = place.indices.iter().map(|&(index, _)| index);
        self.typed(op, ty, ids([place.base].into_iter().chain(indices)))
    }

    /// The pointer as a value, which may never be accessed, with its indices brought into range.
    pub fn safe_address(&mut self, mut place: Place) -> Id {
        for (index, count) in &mut place.indices {
            if let Some(count) = *count {
                let (ty, last) = (self.writer.ty(Scalar::U32), self.writer.index(count - 1));
                *index = self.extended(GlslStd450Op::UMin, ty, &[*index, last]);
            }
        }
        self.address(&place)
    }

    /// What an access through a physical pointer must say of itself.
    fn alignment(&self, place: &Place) -> Vec<Operand> {
        match place.class {
            StorageClass::PhysicalStorageBuffer => {
                let alignment = Layout::Std430.alignment(self.writer.types, place.ty);
                // Only 16 bytes are promised of a buffer's address.
                operands![MemoryAccess::ALIGNED, alignment.min(16)]
            }
            _ => operands![],
        }
    }

    pub fn load(&mut self, place: &Place) -> Id {
        let mut operands = operands![self.address(place)];
        operands.extend(self.alignment(place));
        let ty = self.writer.laid_out(place.ty, place.layout);
        self.typed(Op::Load, ty, operands)
    }

    pub fn store(&mut self, place: &Place, value: Id) {
        let mut operands = operands![self.address(place), value];
        operands.extend(self.alignment(place));
        self.effect(Op::Store, operands);
    }

    pub fn masked_store(&mut self, place: Place, value: Src, mask: Mask) {
        let (shape, value) = (self.shape(value), self.src(value));
        if mask == Mask::whole(place.ty) {
            return self.store(&place, value);
        }
        // To write the other lanes back could race, unless no other invocation sees them.
        let private = matches!(place.class, StorageClass::Function | StorageClass::Private);
        if private && self.is_spelled(Spelling::WholeVector) {
            let pick = |lane| lane + if mask.contains(lane) { shape.lanes } else { 0 };
            let old = self.load(&place);
            let mixed = self.shuffle(shape, [old, value], (0..shape.lanes).map(pick));
            return self.store(&place, mixed);
        }
        for lane in mask.lanes().map(u32::from) {
            let scalar = self.extract(shape.scalar, value, lane);
            let part = place.clone().part(self.writer.index(lane), shape.scalar.into());
            self.store(&part, scalar);
        }
    }

    pub fn copy(&mut self, to: Place, from: Place) {
        let layouts =
            [from.layout, to.layout].map(|layout| layout.filter(|_| to.ty.is_aggregate()));
        // Before SPIR-V 1.4, a copy cannot give an alignment for each side.
        let logical = ![from.class, to.class].contains(&StorageClass::PhysicalStorageBuffer);
        if layouts[0] == layouts[1] && logical && self.is_spelled(Spelling::CopyMemory) {
            let operands = operands![self.address(&to), self.address(&from)];
            return self.effect(Op::CopyMemory, operands);
        }
        let value = self.load(&from);
        let value = self.relayout(value, to.ty, layouts);
        self.store(&to, value);
    }

    /// Rebuilds a value of one layout in another.
    fn relayout(&mut self, value: Id, ty: Type, [from, to]: [Option<Layout>; 2]) -> Id {
        if from == to || !ty.is_aggregate() {
            return value;
        }
        let parts = (0u32..).zip(self.writer.parts(ty)).map(|(index, part)| {
            let old = self.writer.laid_out(part, from);
            let old = self.typed(Op::CompositeExtract, old, operands![value, index]);
            self.relayout(old, part, [from, to])
        });
        let parts = ids(parts);
        let ty = self.writer.laid_out(ty, to);
        self.typed(Op::CompositeConstruct, ty, parts)
    }

    /// An atomic takes the type of its place, and its signedness from its opcode.
    pub fn atomic(
        &mut self,
        op: AtomicOp,
        place: &Place,
        value: Src,
        comparand: Option<Src>,
    ) -> Id {
        let seen = self.shape(value);
        let step = self.literal(value).map(u32::cast_signed);
        let opcode = match (op, seen.scalar.is_signed()) {
            (AtomicOp::Add, _) if step == Some(1) => Op::AtomicIIncrement,
            (AtomicOp::Add, _) if step == Some(-1) => Op::AtomicIDecrement,
            (AtomicOp::Add, _) if self.is_spelled(Spelling::Subtract) => Op::AtomicISub,
            (AtomicOp::Add, _) => Op::AtomicIAdd,
            (AtomicOp::Min, true) => Op::AtomicSMin,
            (AtomicOp::Min, false) => Op::AtomicUMin,
            (AtomicOp::Max, true) => Op::AtomicSMax,
            (AtomicOp::Max, false) => Op::AtomicUMax,
            (AtomicOp::And, _) => Op::AtomicAnd,
            (AtomicOp::Or, _) => Op::AtomicOr,
            (AtomicOp::Xor, _) => Op::AtomicXor,
            (AtomicOp::Exchange, _) => Op::AtomicExchange,
            (AtomicOp::CompareExchange, _) => Op::AtomicCompareExchange,
        };
        let shared = place.class == StorageClass::Workgroup;
        let scope = if shared { Scope::Workgroup } else { Scope::Device };
        let relaxed = self.writer.index(MemorySemantics::empty().bits());
        let mut operands = operands![self.address(place), self.writer.index(scope as u32), relaxed];
        operands.extend(comparand.map(|_| relaxed.into()));
        if !matches!(opcode, Op::AtomicIIncrement | Op::AtomicIDecrement) {
            for src in [value].into_iter().chain(comparand) {
                let mut id = self.src(src);
                if opcode == Op::AtomicISub {
                    id = self.op(Op::SNegate, seen, operands![id]);
                }
                operands.push(self.bitcast(id, seen.into(), place.ty).into());
            }
        }
        let old = self.op(opcode, place.ty, operands);
        self.bitcast(old, place.ty, seen.into())
    }

    pub fn barrier(&mut self, barrier: Barrier) {
        let semantics = MemorySemantics::ACQUIRE_RELEASE
            | MemorySemantics::UNIFORM_MEMORY
            | MemorySemantics::WORKGROUP_MEMORY
            | MemorySemantics::IMAGE_MEMORY;
        let [group, device, semantics] =
            [Scope::Workgroup as u32, Scope::Device as u32, semantics.bits()]
                .map(|word| self.writer.index(word));
        match barrier {
            Barrier::Workgroup => {
                self.effect(Op::ControlBarrier, operands![group, group, semantics])
            }
            Barrier::Memory => {
                let scope = if self.is_spelled(Spelling::DeviceScope) { device } else { group };
                self.effect(Op::MemoryBarrier, operands![scope, semantics]);
            }
        }
    }
}
