//! The features and extensions that a script asks of a Vulkan 1.3 device.

use std::collections::BTreeSet;

use rspirv::spirv::{Capability, Op, StorageClass};
use shadersmith::launch::Work;

use super::{Subject, shaders};
use crate::runner::vulkan::{Shader, device_extension};

/// Something that a device must have.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Extension(&'static str),
    /// A feature, by Amber's name for it.
    Feature(&'static str),
    /// A capability or feature that Amber cannot enable. The Vulkan CTS enables all that a device has.
    Unnamed(&'static str),
}

use Need::{Extension, Feature, Unnamed};

/// The lines that state a script's needs. A subgroup size goes into the `pipeline`.
pub fn of(subject: &Subject, shader: &Shader, pipeline: &mut Vec<String>) -> Vec<String> {
    let (module, launch) = (&subject.module, &subject.launch);
    let (mut needs, mut unnamed) = (BTreeSet::new(), BTreeSet::new());
    let declared: Vec<_> = module.capabilities().flatten().collect();
    for &capability in &declared {
        match of_capability(capability) {
            Some(own) => needs.extend(own),
            None => _ = unnamed.insert(format!("{capability:?}")),
        }
    }
    for (_, inst) in module.globals() {
        match inst.op {
            Op::Extension => needs.extend(device_extension(&inst.string(0)).map(Extension)),
            Op::ExecutionModeId => needs.extend([Unnamed("maintenance4")]),
            Op::Variable
                if inst.class() == Some(StorageClass::Workgroup) && inst.operands.len() > 1 =>
            {
                needs.insert(Feature(
                    "ZeroInitializeWorkgroupMemoryFeatures.shaderZeroInitializeWorkgroupMemory",
                ));
            }
            _ => {}
        }
    }
    if subject.has_scalar_layout {
        needs.extend([Extension("VK_EXT_scalar_block_layout"), Unnamed("scalarBlockLayout")]);
    }
    let (stores, subgroups) = match launch.work {
        Work::Dispatch(_) => (None, "SubgroupSupportedStages.compute"),
        Work::Vertices(_) => {
            (Some("vertexPipelineStoresAndAtomics"), "SubgroupSupportedStages.vertex")
        }
        Work::Fragments(_) => {
            (Some("fragmentStoresAndAtomics"), "SubgroupSupportedStages.fragment")
        }
    };
    if module.descriptors(&shader.annotations).iter().any(|descriptor| shader.may_write(descriptor))
    {
        needs.extend(stores.map(Feature));
    }
    let is_subgroup =
        |need: &Need| matches!(need, Feature(name) if name.starts_with("SubgroupSupported"));
    if needs.iter().any(is_subgroup) {
        use Capability::{Float16, Int8, Int16, Int64};
        needs.insert(Feature(subgroups));
        if [Int8, Int16, Int64, Float16].iter().any(|other| declared.contains(other)) {
            needs
                .insert(Feature("ShaderSubgroupExtendedTypesFeatures.shaderSubgroupExtendedTypes"));
        }
        // A case has the same results at every size, and anyone's module only at that of its launch.
        if !subject.is_emitted {
            needs.insert(Extension("VK_EXT_subgroup_size_control"));
            needs.insert(Feature("SubgroupSizeControl.subgroupSizeControl"));
            let size = format!("  REQUIRED_SIZE {}", launch.subgroup_size);
            pipeline.extend([format!("SUBGROUP {}", shaders::TESTED), size, "END".into()]);
        }
    }

    let mut lines = Vec::new();
    for need in needs {
        match need {
            Extension(name) => lines.push(format!("DEVICE_EXTENSION {name}")),
            Feature(name) => lines.push(format!("DEVICE_FEATURE {name}")),
            Unnamed(name) => _ = unnamed.insert(name.into()),
        }
    }
    if !unnamed.is_empty() {
        let names = Vec::from_iter(unnamed).join(", ");
        lines.push(format!("# The device also needs what Amber cannot enable: {names}."));
    }
    lines
}

/// What a capability needs; `None` if Amber has no name for that.
#[rustfmt::skip]
fn of_capability(capability: Capability) -> Option<Vec<Need>> {
    use Capability::*;
    let core = |feature| vec![Feature(feature)];
    let from = |extension, feature| vec![Extension(extension), Feature(feature)];
    Some(match capability {
        Matrix | Shader | InputAttachment | Sampled1D | Image1D | SampledBuffer | ImageBuffer
        | ImageQuery | DerivativeControl | StorageImageExtendedFormats | DeviceGroup
        | StorageImageReadWithoutFormat | StorageImageWriteWithoutFormat | ShaderNonUniform => Vec::new(),

        Geometry => core("geometryShader"),
        Tessellation => core("tessellationShader"),
        Float64 => core("shaderFloat64"),
        Int64 => core("shaderInt64"),
        Int16 => core("shaderInt16"),
        ImageGatherExtended => core("shaderImageGatherExtended"),
        UniformBufferArrayDynamicIndexing => core("shaderUniformBufferArrayDynamicIndexing"),
        SampledImageArrayDynamicIndexing => core("shaderSampledImageArrayDynamicIndexing"),
        StorageBufferArrayDynamicIndexing => core("shaderStorageBufferArrayDynamicIndexing"),
        StorageImageArrayDynamicIndexing => core("shaderStorageImageArrayDynamicIndexing"),
        ClipDistance => core("shaderClipDistance"),
        CullDistance => core("shaderCullDistance"),
        ImageCubeArray | SampledCubeArray => core("imageCubeArray"),
        SampleRateShading | InterpolationFunction => core("sampleRateShading"),
        MinLod => core("shaderResourceMinLod"),

        GroupNonUniform => core("SubgroupSupportedOperations.basic"),
        GroupNonUniformVote => core("SubgroupSupportedOperations.vote"),
        GroupNonUniformArithmetic => core("SubgroupSupportedOperations.arithmetic"),
        GroupNonUniformBallot => core("SubgroupSupportedOperations.ballot"),
        GroupNonUniformShuffle => core("SubgroupSupportedOperations.shuffle"),
        GroupNonUniformShuffleRelative => core("SubgroupSupportedOperations.shuffleRelative"),
        GroupNonUniformClustered => core("SubgroupSupportedOperations.clustered"),
        GroupNonUniformQuad => core("SubgroupSupportedOperations.quad"),

        Int8 => from("VK_KHR_shader_float16_int8", "Float16Int8Features.shaderInt8"),
        Float16 => from("VK_KHR_shader_float16_int8", "Float16Int8Features.shaderFloat16"),
        StorageBuffer8BitAccess => from("VK_KHR_8bit_storage", "Storage8BitFeatures.storageBuffer8BitAccess"),
        UniformAndStorageBuffer8BitAccess => from("VK_KHR_8bit_storage", "Storage8BitFeatures.uniformAndStorageBuffer8BitAccess"),
        StoragePushConstant8 => from("VK_KHR_8bit_storage", "Storage8BitFeatures.storagePushConstant8"),
        StorageBuffer16BitAccess => from("VK_KHR_16bit_storage", "Storage16BitFeatures.storageBuffer16BitAccess"),
        UniformAndStorageBuffer16BitAccess => from("VK_KHR_16bit_storage", "Storage16BitFeatures.uniformAndStorageBuffer16BitAccess"),
        StoragePushConstant16 => from("VK_KHR_16bit_storage", "Storage16BitFeatures.storagePushConstant16"),
        StorageInputOutput16 => from("VK_KHR_16bit_storage", "Storage16BitFeatures.storageInputOutput16"),
        // Amber has names for these two, but its program misspells them when it opens a device, and
        // then fails every script that asks for one.
        VariablePointers => vec![Extension("VK_KHR_variable_pointers"), Unnamed("variablePointers")],
        VariablePointersStorageBuffer => vec![Extension("VK_KHR_variable_pointers"), Unnamed("variablePointersStorageBuffer")],
        VulkanMemoryModel => from("VK_KHR_vulkan_memory_model", "VulkanMemoryModelFeatures.vulkanMemoryModel"),
        VulkanMemoryModelDeviceScope => from("VK_KHR_vulkan_memory_model", "VulkanMemoryModelFeatures.vulkanMemoryModelDeviceScope"),
        PhysicalStorageBufferAddresses => from("VK_KHR_buffer_device_address", "BufferDeviceAddressFeatures.bufferDeviceAddress"),
        _ => return None,
    })
}
