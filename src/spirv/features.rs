//! Which of a target's optional features a module uses, whichever tool wrote it.

use enumset::EnumSet;
use rspirv::spirv::{BuiltIn, Capability, Decoration, Dim, ExecutionModel, Op, StorageClass};

use super::{Annotations, DescriptorType, Inst, Module};
use crate::ir::Feature;

impl Module {
    /// The features that its version, stages, declarations and opcodes show. Those that only an
    /// analysis would find, such as a layout or a shape of loop, are never among them.
    pub fn features(&self) -> EnumSet<Feature> {
        let mut features = EnumSet::new();
        features.extend(match self.header.version {
            ..0x0001_0300 => Some(Feature::EarlySpirv),
            0x0001_0400.. => Some(Feature::LateSpirv),
            _ => None,
        });
        features.extend(self.capabilities().flatten().filter_map(of_capability));
        features.extend(self.insts.iter().filter_map(|inst| self.feature_of(inst)));
        let descriptors = self.descriptors(&Annotations::new(self));
        for array in descriptors.iter().filter(|descriptor| descriptor.is_array) {
            features |= match array.ty {
                Some(DescriptorType::UniformBuffer | DescriptorType::StorageBuffer) => {
                    Feature::BufferArrays
                }
                _ => Feature::DescriptorArrays,
            };
        }
        features
    }

    fn feature_of(&self, inst: &Inst) -> Option<Feature> {
        let is_between = |first: Op, last: Op| (first as u16..=last as u16).contains(&inst.opcode);
        Some(match inst.op {
            Op::EntryPoint => match ExecutionModel::from_u32(inst.word(0))? {
                ExecutionModel::Vertex => Feature::Vertex,
                ExecutionModel::Fragment => Feature::Fragment,
                _ => return None,
            },
            Op::ExtInstImport if inst.string(0).contains("DebugInfo") => Feature::DebugInfo,
            Op::Line | Op::NoLine => Feature::Lines,
            Op::Decorate => of_decoration(inst, 1)?,
            Op::MemberDecorate => of_decoration(inst, 2)?,
            Op::DecorationGroup => Feature::DecorationGroups,
            Op::TypeInt | Op::TypeFloat => self.shape(inst.id)?.scalar.needs()?,
            Op::TypeMatrix => Feature::Matrices,
            Op::TypeRuntimeArray => Feature::RuntimeArrays,
            Op::TypeSampler => Feature::SeparateSamplers,
            Op::TypeSampledImage => Feature::Textures,
            Op::TypeImage => match Dim::from_u32(inst.word(1))? {
                Dim::Dim1D => Feature::Textures1d,
                Dim::DimCube => Feature::CubeMaps,
                Dim::DimBuffer => Feature::TexelBuffers,
                _ if inst.word(4) == 1 => Feature::Multisample,
                _ => return None,
            },
            Op::Variable => match inst.class()? {
                StorageClass::Workgroup => Feature::SharedMemory,
                StorageClass::PushConstant => Feature::PushConstants,
                _ => return None,
            },
            Op::ControlBarrier | Op::MemoryBarrier => Feature::Barriers,
            Op::ImageRead | Op::ImageWrite => Feature::Images,
            Op::ImageTexelPointer => Feature::ImageAtomics,
            Op::ImageGather | Op::ImageDrefGather => Feature::Gather,
            Op::ImageSampleDrefImplicitLod | Op::ImageSampleDrefExplicitLod => {
                Feature::ShadowSamplers
            }
            Op::ImageQueryLod => Feature::QueryLod,
            Op::ImageQueryLevels => Feature::QueryLevels,
            Op::TerminateInvocation => Feature::Terminate,
            _ if is_between(Op::AtomicLoad, Op::AtomicXor) => Feature::Atomics,
            _ if is_between(Op::DPdx, Op::FwidthCoarse) => Feature::Derivatives,
            _ => return None,
        })
    }
}

fn of_capability(capability: Capability) -> Option<Feature> {
    use Capability::*;
    Some(match capability {
        ClipDistance => Feature::ClipDistances,
        CullDistance => Feature::CullDistances,
        SampleRateShading => Feature::SampleShading,
        ShaderNonUniform => Feature::NonUniformIndexing,
        VulkanMemoryModel => Feature::VulkanMemoryModel,
        DemoteToHelperInvocation => Feature::Demote,
        VariablePointers | VariablePointersStorageBuffer => Feature::VariablePointers,
        PhysicalStorageBufferAddresses => Feature::BufferAddresses,
        GroupNonUniform
        | GroupNonUniformVote
        | GroupNonUniformArithmetic
        | GroupNonUniformBallot
        | GroupNonUniformShuffle => Feature::Subgroups,
        GroupNonUniformShuffleRelative | GroupNonUniformClustered => Feature::SubgroupExtras,
        _ => return None,
    })
}

/// The feature of the decoration that starts at an operand.
fn of_decoration(inst: &Inst, operand: usize) -> Option<Feature> {
    Some(match Decoration::from_u32(inst.word(operand))? {
        Decoration::SpecId => Feature::SpecializationConstants,
        Decoration::RowMajor => Feature::RowMajor,
        Decoration::Component => Feature::Components,
        Decoration::Invariant => Feature::Invariant,
        Decoration::RelaxedPrecision => Feature::RelaxedPrecision,
        Decoration::NoSignedWrap | Decoration::NoUnsignedWrap => Feature::NoWrap,
        Decoration::BuiltIn if inst.word(operand + 1) == BuiltIn::FragDepth as u32 => {
            Feature::DepthOutput
        }
        _ => return None,
    })
}
