//! Storage buffers as SPIR-V 1.0 has them: `Uniform` variables whose type is a `BufferBlock`.

use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Decoration, Op, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::emit::spirv::version::Version;
use crate::emit::spirv::writer::{Id, Writer};

/// These apply to the `StorageBuffer` class only.
const NEED_STORAGE_BUFFERS: [Capability; 3] = [
    Capability::VariablePointers,
    Capability::VariablePointersStorageBuffer,
    Capability::StorageBuffer8BitAccess,
];

impl Writer<'_> {
    /// Changes nothing if the module cannot do without the `StorageBuffer` class.
    pub(super) fn use_buffer_blocks(&mut self) {
        if self.version > Version::V1_3 || NEED_STORAGE_BUFFERS.iter().any(|&c| self.declares(c)) {
            return;
        }
        let blocks = self.blocks_in(StorageClass::StorageBuffer);
        // A struct that other variables have too must stay a `Block`.
        let others = [StorageClass::Uniform, StorageClass::PushConstant];
        if others.into_iter().any(|class| !self.blocks_in(class).is_disjoint(&blocks)) {
            return;
        }
        for inst in &mut self.module.annotations {
            if let [Operand::IdRef(ty), Operand::Decoration(what @ Decoration::Block)] =
                &mut inst.operands[..]
                && blocks.contains(&Id(*ty))
            {
                *what = Decoration::BufferBlock;
            }
        }
        // A pointer into a storage buffer may now have the type of one into a uniform buffer.
        let (mut pointers, mut twins) = (FxHashMap::default(), FxHashMap::default());
        self.module.types_global_values.retain_mut(|inst| {
            if let Some(Operand::StorageClass(class @ StorageClass::StorageBuffer)) =
                inst.operands.first_mut()
            {
                *class = StorageClass::Uniform;
            }
            let (Op::TypePointer, Some(id)) = (inst.class.opcode, inst.result_id) else {
                return true;
            };
            let first = *pointers.entry(inst.operands.clone()).or_insert(id);
            twins.insert(id, first);
            first == id
        });
        for inst in self.module.all_inst_iter_mut() {
            let operands = inst.operands.iter_mut().filter_map(Operand::id_ref_any_mut);
            for id in operands.chain(&mut inst.result_type) {
                *id = twins.get(id).copied().unwrap_or(*id);
            }
        }
    }

    /// The struct of each buffer in a storage class, and of each array of them.
    fn blocks_in(&self, class: StorageClass) -> FxHashSet<Id> {
        let mut blocks = FxHashSet::default();
        for inst in &self.module.types_global_values {
            if inst.class.opcode != Op::Variable || inst.operands[0] != class.into() {
                continue;
            }
            let mut ty = inst.result_type.and_then(|ty| self.declaration(Id(ty)));
            while let Some(outer) = ty.filter(|ty| ty.class.opcode != Op::TypeStruct) {
                let inner = outer.operands.iter().find_map(Operand::id_ref_any);
                ty = inner.and_then(|inner| self.declaration(Id(inner)));
            }
            blocks.extend(ty.and_then(|ty| ty.result_id).map(Id));
        }
        blocks
    }
}
