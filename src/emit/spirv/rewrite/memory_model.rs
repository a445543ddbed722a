//! The Vulkan memory model, in place of GLSL's.
//!
//! That model has no `Coherent` decoration. For a barrier to order two accesses, both must be marked
//! as not private, and the write must be made available and then visible. Either each access does
//! that for itself, or the barrier does it for all of them. Atomics always do it for themselves.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{
    Capability, Decoration, ImageOperands, MemoryAccess, MemorySemantics, Op, Scope, StorageClass,
};
use rustc_hash::FxHashMap;

use crate::emit::spirv::writer::{Id, Writer, instruction};

/// A pointer to memory that invocations share.
#[derive(Clone, Copy)]
struct Shared {
    /// The invocations that share it.
    scope: Scope,
    pointee: Id,
}

impl Writer<'_> {
    pub(super) fn use_vulkan_memory_model(&mut self, available_at_barriers: bool) {
        self.require(Capability::VulkanMemoryModel);
        self.module
            .annotations
            .retain(|inst| !inst.operands.contains(&Decoration::Coherent.into()));
        let has_barrier =
            self.module.all_inst_iter().any(|inst| inst.class.opcode == Op::ControlBarrier);
        let shared = self.shared_pointers();
        let mut functions = std::mem::take(&mut self.module.functions);
        for block in functions.iter_mut().flat_map(|function| &mut function.blocks) {
            if has_barrier {
                block.instructions = self.split_copies(&block.instructions, &shared);
            }
            for inst in &mut block.instructions {
                self.update_synchronization(inst, available_at_barriers);
                if has_barrier {
                    self.update_access(inst, &shared, available_at_barriers);
                }
            }
        }
        self.module.functions = functions;
    }

    fn shared_pointers(&self) -> FxHashMap<Id, Shared> {
        let (mut types, mut pointers) = (FxHashMap::default(), FxHashMap::default());
        for inst in self.module.all_inst_iter() {
            let Some(id) = inst.result_id else { continue };
            if let (Op::TypePointer, &[Operand::StorageClass(class), Operand::IdRef(pointee)]) =
                (inst.class.opcode, &inst.operands[..])
            {
                let scope = match class {
                    StorageClass::Workgroup => Scope::Workgroup,
                    StorageClass::StorageBuffer | StorageClass::PhysicalStorageBuffer => {
                        Scope::QueueFamily
                    }
                    _ => continue,
                };
                types.insert(id, Shared { scope, pointee: Id(pointee) });
            } else if let Some(&shared) = inst.result_type.and_then(|ty| types.get(&ty)) {
                pointers.insert(Id(id), shared);
            }
        }
        pointers
    }

    /// Makes a load and a store of each copy that touches shared memory, since its two sides need
    /// different operands.
    fn split_copies(
        &mut self,
        code: &[Instruction],
        shared: &FxHashMap<Id, Shared>,
    ) -> Vec<Instruction> {
        let mut split = Vec::new();
        for inst in code {
            let sides =
                inst.operands.iter().take(2).filter(|_| inst.class.opcode == Op::CopyMemory);
            let mut sides = sides.filter_map(|side| shared.get(&Id(side.unwrap_id_ref())));
            let Some(&Shared { pointee, .. }) = sides.next() else {
                split.push(inst.clone());
                continue;
            };
            // A copy has no memory operands, one set for both sides, or the target's and the source's.
            let sets = &inst.operands[2..];
            let last = sets.iter().rposition(|operand| matches!(operand, Operand::MemoryAccess(_)));
            let (writes, reads) =
                last.filter(|&at| at > 0).map_or((sets, sets), |at| sets.split_at(at));
            let value = self.id();
            let load = [&inst.operands[1..2], reads].concat();
            split.push(instruction(Op::Load, Some(pointee), Some(value), load));
            let store = [&[inst.operands[0].clone(), value.into()], writes].concat();
            split.push(instruction(Op::Store, None, None, store));
        }
        split
    }

    /// Gives an atomic or a barrier the scope and semantics that it needs in the Vulkan model.
    fn update_synchronization(&mut self, inst: &mut Instruction, available_at_barriers: bool) {
        let (scope, is_barrier) = match inst.class.opcode {
            Op::MemoryBarrier => (0, true),
            Op::ControlBarrier => (1, true),
            _ if inst.class.opname.starts_with("Atomic") => (1, false),
            _ => return,
        };
        let word = |index: usize| self.constant_word(Id(inst.operands[index].unwrap_id_ref()));
        let (old_scope, semantics) = (word(scope), word(scope + 1));
        // What GLSL's model calls the device is the queue family here.
        if old_scope == Some(Scope::Device as u32) {
            inst.operands[scope] = self.index(Scope::QueueFamily as u32).into();
        }
        let semantics = MemorySemantics::from_bits_retain(semantics.unwrap_or(0));
        if is_barrier
            && available_at_barriers
            && semantics.contains(MemorySemantics::ACQUIRE_RELEASE)
        {
            let more = MemorySemantics::MAKE_AVAILABLE | MemorySemantics::MAKE_VISIBLE;
            inst.operands[scope + 1] = self.index((semantics | more).bits()).into();
        }
    }

    /// Marks an access to shared memory or a storage image as one that barriers order.
    fn update_access(
        &mut self,
        inst: &mut Instruction,
        shared: &FxHashMap<Id, Shared>,
        available_at_barriers: bool,
    ) {
        let (op, operands) = (inst.class.opcode, &mut inst.operands);
        let scope = match op {
            Op::Load | Op::Store => {
                let Some(pointer) = shared.get(&Id(operands[0].unwrap_id_ref())) else { return };
                let (at, own) = match op {
                    Op::Load => (1, MemoryAccess::MAKE_POINTER_VISIBLE),
                    _ => (2, MemoryAccess::MAKE_POINTER_AVAILABLE),
                };
                operands.resize(operands.len().max(at + 1), MemoryAccess::NONE.into());
                let mut mask =
                    operands[at].unwrap_memory_access() | MemoryAccess::NON_PRIVATE_POINTER;
                mask.set(own, !available_at_barriers);
                operands[at] = mask.into();
                pointer.scope
            }
            Op::ImageRead | Op::ImageWrite => {
                let (at, own) = match op {
                    Op::ImageRead => (2, ImageOperands::MAKE_TEXEL_VISIBLE),
                    _ => (3, ImageOperands::MAKE_TEXEL_AVAILABLE),
                };
                operands.resize(operands.len().max(at + 1), ImageOperands::NONE.into());
                let mut mask =
                    operands[at].unwrap_image_operands() | ImageOperands::NON_PRIVATE_TEXEL;
                mask.set(own, !available_at_barriers);
                operands[at] = mask.into();
                Scope::QueueFamily
            }
            _ => return,
        };
        if !available_at_barriers {
            operands.push(self.index(scope as u32).into());
        }
    }
}
