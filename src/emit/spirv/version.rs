//! The version of SPIR-V that a module is written in.
//!
//! A case chooses a version with a spelling. If something in it needs a later one, the emitter says
//! so with [`Writer::require_version`], and the module is written again in that version.

use enumset::EnumSet;
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Op, StorageClass};

use super::writer::{Writer, instruction, operands};
use crate::ir::Spelling;

/// A version of SPIR-V. Its discriminant is its minor number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Version {
    V1_0,
    V1_1,
    V1_2,
    V1_3,
    V1_4,
    V1_5,
    V1_6,
}

impl Version {
    /// The latest version that a module's spellings name, or else 1.3.
    pub fn chosen(spellings: EnumSet<Spelling>) -> Self {
        let named = [
            (Spelling::Spirv16, Self::V1_6),
            (Spelling::Spirv15, Self::V1_5),
            (Spelling::Spirv14, Self::V1_4),
            (Spelling::Spirv12, Self::V1_2),
            (Spelling::Spirv11, Self::V1_1),
            (Spelling::Spirv10, Self::V1_0),
        ];
        let found = named.into_iter().find(|&(spelling, _)| spellings.contains(spelling));
        found.map_or(Self::V1_3, |(_, version)| version)
    }
}

/// The first version in which a capability can be declared.
fn earliest(capability: Capability) -> Version {
    use Capability::*;
    match capability {
        GroupNonUniform
        | GroupNonUniformVote
        | GroupNonUniformArithmetic
        | GroupNonUniformBallot
        | GroupNonUniformShuffle
        | GroupNonUniformShuffleRelative
        | GroupNonUniformClustered
        | GroupNonUniformQuad
        | VulkanMemoryModel => Version::V1_3,
        _ => Version::V1_0,
    }
}

/// The extension that a capability comes from, and the version that took it in.
fn extension(capability: Capability) -> Option<(&'static str, Version)> {
    use Capability::*;
    Some(match capability {
        StorageBuffer16BitAccess
        | UniformAndStorageBuffer16BitAccess
        | StoragePushConstant16
        | StorageInputOutput16 => ("SPV_KHR_16bit_storage", Version::V1_3),
        VariablePointers | VariablePointersStorageBuffer => {
            ("SPV_KHR_variable_pointers", Version::V1_3)
        }
        StorageBuffer8BitAccess | UniformAndStorageBuffer8BitAccess | StoragePushConstant8 => {
            ("SPV_KHR_8bit_storage", Version::V1_5)
        }
        PhysicalStorageBufferAddresses => ("SPV_KHR_physical_storage_buffer", Version::V1_5),
        VulkanMemoryModel => ("SPV_KHR_vulkan_memory_model", Version::V1_5),
        ShaderNonUniform
        | RuntimeDescriptorArray
        | UniformTexelBufferArrayDynamicIndexing
        | StorageTexelBufferArrayDynamicIndexing
        | UniformBufferArrayNonUniformIndexing
        | SampledImageArrayNonUniformIndexing
        | StorageBufferArrayNonUniformIndexing
        | StorageImageArrayNonUniformIndexing
        | UniformTexelBufferArrayNonUniformIndexing
        | StorageTexelBufferArrayNonUniformIndexing => {
            ("SPV_EXT_descriptor_indexing", Version::V1_5)
        }
        DemoteToHelperInvocation => ("SPV_EXT_demote_to_helper_invocation", Version::V1_6),
        _ => return None,
    })
}

impl Writer<'_> {
    /// Makes the module's version at least `version`. If that raises it, all that has been written
    /// is thrown away, so the caller can go on as if the version had been there from the start.
    pub fn require_version(&mut self, version: Version) {
        self.needed_version = self.needed_version.max(version);
    }

    /// Declares an extension, unless the module's version is `core` or later, which includes it.
    pub fn require_extension(&mut self, name: &'static str, core: Version) {
        if self.version < core {
            self.extensions.insert(name);
        }
    }

    /// Declares the version or extension that a capability needs.
    pub(super) fn require_support_for(&mut self, capability: Capability) {
        self.require_version(earliest(capability));
        if let Some((name, core)) = extension(capability) {
            self.require_extension(name, core);
        }
    }

    /// Adds what the version asks of the finished module, and its extensions.
    pub(super) fn conform_to_version(&mut self) {
        let storage_buffer = Operand::from(StorageClass::StorageBuffer);
        let mut declarations = self.module.types_global_values.iter();
        if declarations.any(|inst| inst.operands.first() == Some(&storage_buffer)) {
            self.require_extension("SPV_KHR_storage_buffer_storage_class", Version::V1_3);
        }
        for &name in &self.extensions {
            self.module.extensions.push(instruction(Op::Extension, None, None, operands![name]));
        }
        // Before 1.4 an entry point lists only its inputs and outputs. From then on it lists every
        // global variable that it uses, and may list more.
        if self.version < Version::V1_4 {
            return;
        }
        for entry in &mut self.module.entry_points {
            for inst in &self.module.types_global_values {
                if let (Op::Variable, Some(id)) = (inst.class.opcode, inst.result_id)
                    && !entry.operands.contains(&Operand::IdRef(id))
                {
                    entry.operands.push(Operand::IdRef(id));
                }
            }
        }
    }
}
