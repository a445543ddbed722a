//! Pointers, and the accesses through them.

use rspirv::dr::Operand;
use rspirv::spirv::{
    Capability, GlslStd450Op, MemoryAccess, MemorySemantics, Op, Scope, StorageClass,
};
use smallvec::SmallVec;

use super::flavour::Flavour;
use super::function::FunctionWriter;
use super::globals::Home;
use super::version::Version;
use super::writer::{Id, ids, operands};
use crate::ir::{
    Address, AtomicOp, Barrier, Deref, InstKind, Layout, Mask, Packing, Scalar, Spelling, Src,
    TempRef, Type, VarId, Variable,
};

/// A pointer, as a base and the indices that lead from it.
///
/// In SPIR-V an access chain that is out of range is undefined even if it is never accessed, while
/// the IR allows that. So a deref emits nothing, and each access emits the whole chain.
#[derive(Clone, Debug)]
pub(super) struct AccessChain {
    base: Id,
    /// Each index. One that may be out of range comes with the length of what it indexes.
    indices: SmallVec<[(Id, Option<u32>); 4]>,
    pub class: StorageClass,
    pub ty: Type,
    /// The explicit layout of the buffer that it points into, if it points into one.
    pub layout: Option<Layout>,
    /// Whether invocations may disagree on which of an array of descriptors it points into.
    is_non_uniform: bool,
}

impl AccessChain {
    /// A pointer to a whole `ty`, in the usual layout of its storage class.
    pub fn new(base: Id, class: StorageClass, ty: Type) -> Self {
        Self {
            base,
            indices: SmallVec::new(),
            class,
            ty,
            layout: usual_layout(class),
            is_non_uniform: false,
        }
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

impl FunctionWriter<'_, '_> {
    pub fn pointer(&self, src: Src) -> AccessChain {
        self.chains[src.value].clone().expect("a pointer is defined before it is used")
    }

    /// The result of a deref or a select, which points at a `ty`.
    pub fn derive(&mut self, kind: &InstKind, ty: Type) -> AccessChain {
        match *kind {
            InstKind::Deref(Deref::Var(var)) => self.variable(var),
            InstKind::Deref(Deref::Field { parent, member }) => {
                self.pointer(parent).part(self.writer.index(member), ty)
            }
            InstKind::Deref(Deref::Element { parent, index })
                if let Some(var) = self.defs.whole_variable(self.function, parent.value)
                    && self.globals.module.variables[var].descriptors.is_some() =>
            {
                let (index, is_non_uniform) = self.descriptor_index(var, Some(index));
                let block = AccessChain { is_non_uniform, ..self.pointer(parent) }.part(index, ty);
                block.part(self.writer.index(0), ty)
            }
            InstKind::Deref(Deref::Element { parent, index }) => {
                let mut chain = self.pointer(parent);
                let (element, count) = self.writer.types.elements(chain.ty).expect("has elements");
                chain.indices.push(match self.literal(index) {
                    Some(at)
                        if at < count
                            && let Some(id) = self.disguised_literal(index) =>
                    {
                        (id, None)
                    }
                    Some(index) => (self.constant_index(index.min(count - 1)), None),
                    None => (self.src(index), Some(count)),
                });
                AccessChain { ty: element, ..chain }
            }
            InstKind::Deref(Deref::Cast { parent }) => {
                // A logical pointer cannot be cast. Lowering has left such a cast only before an
                // atomic, which takes its signedness from its opcode, or in a kernel, whose types
                // have none.
                let chain = self.pointer(parent);
                if chain.class != StorageClass::PhysicalStorageBuffer || chain.ty == ty {
                    return chain;
                }
                let operands = operands![self.src(parent)];
                self.merge_pointers(Op::Bitcast, chain.class, ty, operands)
            }
            InstKind::SelectPointer { condition, then, otherwise } => {
                let operands = ids([condition, then, otherwise].map(|src| self.src(src)));
                self.merge_pointers(Op::Select, self.pointer(then).class, ty, operands)
            }
            InstKind::Address(Address::Target { address }) => self.address_target(address),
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
    ) -> AccessChain {
        if self.writer.flavour == Flavour::Shader && class != StorageClass::PhysicalStorageBuffer {
            self.writer.require(Capability::VariablePointers);
        }
        let pointer = self.writer.pointer_to(class, ty, usual_layout(class));
        AccessChain::new(self.typed(op, pointer, operands), class, ty)
    }

    pub fn variable(&mut self, var: VarId) -> AccessChain {
        let declared = &self.globals.module.variables[var];
        let (ty, layout) = (declared.ty, declared.is_buffer().then(|| declared.buffer_layout()));
        let chain = match self.globals.homes[var] {
            None => AccessChain::new(self.locals[&var], StorageClass::Function, ty),
            Some(Home::Direct(id, class)) => AccessChain::new(id, class, ty),
            Some(Home::Passed(class)) => return self.passed_variable(var, class),
            Some(home @ Home::Member(..)) => self.stage_pointer(home, ty),
            Some(Home::Block(id, class)) => {
                self.within_block(AccessChain::new(id, class, ty), declared)
            }
            Some(Home::Slot(id)) => AccessChain::new(id, StorageClass::StorageBuffer, ty)
                .part(self.writer.index(0), ty)
                .part(self.invocation, ty),
            Some(Home::Addressed { index, block }) => {
                let class = StorageClass::PhysicalStorageBuffer;
                let address = self.writer.pointer(class, block);
                let constant = self.writer.pointer(StorageClass::PushConstant, address);
                let operands = operands![self.globals.addresses, self.writer.index(index)];
                let constant = self.typed(Op::AccessChain, constant, operands);
                let address = self.typed(Op::Load, address, operands![constant]);
                self.within_block(AccessChain::new(address, class, ty), declared)
            }
        };
        AccessChain { layout: layout.or(chain.layout), ..chain }
    }

    /// A pointer to a buffer's contents, given one to its block.
    fn within_block(&mut self, block: AccessChain, buffer: &Variable) -> AccessChain {
        match buffer.buffer_layout().block {
            // An array of descriptors is indexed before its blocks are entered.
            _ if buffer.descriptors.is_some() => block,
            Some(_) => block,
            None => block.part(self.writer.index(0), buffer.ty),
        }
    }

    pub fn temp(&mut self, TempRef { temp, offset, relative }: TempRef) -> AccessChain {
        let declared = self.function.temps[temp];
        let ty = declared.shape.into();
        let chain = AccessChain::new(self.temps[temp], StorageClass::Function, ty);
        if declared.length.is_none() {
            return chain;
        }
        let mut index = self.writer.index(offset);
        if let Some(relative) = relative {
            let operands = operands![self.src(relative), index];
            index = self.op(Op::IAdd, Scalar::U32, operands);
        }
        chain.part(index, ty)
    }

    /// Emits the chain, for an access that keeps its indices in range.
    fn address(&mut self, chain: &AccessChain) -> Id {
        if chain.indices.is_empty() {
            return chain.base;
        }
        let op = if self.is_spelled(Spelling::InBounds) {
            Op::InBoundsAccessChain
        } else {
            Op::AccessChain
        };
        let ty = self.writer.pointer_to(chain.class, chain.ty, chain.layout);
        let mut operands = operands![chain.base];
        for &(index, count) in &chain.indices {
            operands.push(count.map_or(index, |count| self.computed_index(index, count)).into());
        }
        let address = self.typed(op, ty, operands);
        self.mark(address, chain.is_non_uniform)
    }

    /// Emits the chain as a value for a phi, select or call. The program may never access it, so
    /// its indices may be out of range, and they are clamped.
    pub fn safe_address(&mut self, mut chain: AccessChain) -> Id {
        for (index, count) in &mut chain.indices {
            if let Some(count) = *count {
                let (ty, last) = (self.writer.ty(Scalar::U32), self.writer.index(count - 1));
                *index = self.extended(GlslStd450Op::UMin, ty, &[*index, last]);
            }
        }
        self.address(&chain)
    }

    /// The memory operands of an access. One through a physical pointer must give its alignment.
    fn alignment(&self, chain: &AccessChain) -> Vec<Operand> {
        match chain.class {
            StorageClass::PhysicalStorageBuffer => {
                // The column of a row-major matrix is aligned only as its lanes are.
                let is_loose =
                    |layout: Layout| layout.row_major || layout.packing == Packing::Scalar;
                let least = if chain.layout.is_some_and(is_loose) {
                    Layout::Scalar
                } else {
                    Layout::Std430
                };
                let alignment = least.alignment(self.writer.types, chain.ty);
                // A buffer's address is only guaranteed to be aligned to 16 bytes.
                operands![MemoryAccess::ALIGNED, alignment.min(16)]
            }
            _ => operands![],
        }
    }

    pub fn load(&mut self, chain: &AccessChain) -> Id {
        if chain.ty.is_address() && self.address_parameters.contains(&chain.base) {
            return chain.base;
        }
        let mut operands = operands![self.address(chain)];
        operands.extend(self.alignment(chain));
        let ty = self.writer.laid_out(chain.ty, chain.layout);
        self.typed(Op::Load, ty, operands)
    }

    pub fn store(&mut self, chain: &AccessChain, value: Id) {
        let mut operands = operands![self.address(chain), value];
        operands.extend(self.alignment(chain));
        self.effect(Op::Store, operands);
    }

    pub fn masked_store(&mut self, chain: AccessChain, value: Src, mask: Mask) {
        if chain.ty.is_aggregate() || chain.ty.is_address() {
            return self.store_whole(&chain, value);
        }
        let (shape, value) = (self.shape(value), self.src(value));
        if mask == Mask::whole(chain.ty) {
            return self.store(&chain, value);
        }
        // Writing the whole vector also rewrites the other lanes, which could race in shared memory.
        let private = matches!(chain.class, StorageClass::Function | StorageClass::Private);
        if private && self.is_spelled(Spelling::WholeVector) {
            let pick = |lane| lane + if mask.contains(lane) { shape.lanes } else { 0 };
            let old = self.load(&chain);
            let mixed = self.shuffle(shape, [old, value], (0..shape.lanes).map(pick));
            return self.store(&chain, mixed);
        }
        for lane in mask.lanes().map(u32::from) {
            let scalar = self.extract(shape.scalar, value, lane);
            let part = chain.clone().part(self.writer.index(lane), shape.scalar.into());
            self.store(&part, scalar);
        }
    }

    pub fn copy(&mut self, to: AccessChain, from: AccessChain) {
        let layouts =
            [from.layout, to.layout].map(|layout| layout.filter(|_| to.ty.is_aggregate()));
        // Before SPIR-V 1.4, a copy cannot give an alignment for each side.
        let logical = ![from.class, to.class].contains(&StorageClass::PhysicalStorageBuffer);
        if layouts[0] == layouts[1]
            && logical
            && !to.ty.is_address()
            && self.is_spelled(Spelling::CopyMemory)
        {
            let operands = operands![self.address(&to), self.address(&from)];
            return self.effect(Op::CopyMemory, operands);
        }
        let value = self.load(&from);
        let value = self.relayout(value, to.ty, layouts);
        self.store(&to, value);
    }

    /// Rebuilds a value of one layout in another.
    pub fn relayout(&mut self, value: Id, ty: Type, [from, to]: [Option<Layout>; 2]) -> Id {
        if from == to || !ty.is_aggregate() {
            return value;
        }
        if self.writer.version >= Version::V1_4
            && self.globals.module.spelling.contains(Spelling::CopyLogical)
        {
            let ty = self.writer.laid_out(ty, to);
            return self.typed(Op::CopyLogical, ty, operands![value]);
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

    /// Emits an atomic operation. Its operands are bitcast to the type that `chain` points at, and
    /// the opcode carries the signedness.
    pub fn atomic(
        &mut self,
        op: AtomicOp,
        chain: &AccessChain,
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
        let shared = chain.class == StorageClass::Workgroup;
        let scope = if shared { Scope::Workgroup } else { Scope::Device };
        let relaxed = self.writer.index(MemorySemantics::empty().bits());
        let mut operands = operands![self.address(chain), self.writer.index(scope as u32), relaxed];
        operands.extend(comparand.map(|_| relaxed.into()));
        if !matches!(opcode, Op::AtomicIIncrement | Op::AtomicIDecrement) {
            for src in [value].into_iter().chain(comparand) {
                let mut id = self.src(src);
                if opcode == Op::AtomicISub {
                    id = self.op(Op::SNegate, seen, operands![id]);
                }
                operands.push(self.bitcast(id, seen.into(), chain.ty).into());
            }
        }
        let old = self.op(opcode, chain.ty, operands);
        self.bitcast(old, chain.ty, seen.into())
    }

    pub fn barrier(&mut self, barrier: Barrier) {
        let semantics = MemorySemantics::ACQUIRE_RELEASE | self.writer.flavour.shared_memory();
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
