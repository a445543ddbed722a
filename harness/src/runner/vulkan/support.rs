//! Enabling what a device has, and knowing which SPIR-V it then accepts.
//!
//! The two tables here are those of the Vulkan specification's appendix "Vulkan Environment for
//! SPIR-V", for Vulkan 1.3. A module may declare only what they allow (VUIDs 08739 to 08742), and a
//! driver may do anything with one that declares more. So whatever they leave out is unsupported.

use std::collections::BTreeSet;
use std::ffi::CStr;

use ash::prelude::VkResult;
use ash::{amd, ext, google, khr, vk};
use enumset::EnumSet;
use rspirv::spirv::Capability;
use shadersmith::ir::Feature;

use crate::runner::protocol::Problem;

/// The SPIR-V extensions that every Vulkan 1.3 device accepts.
const CORE_EXTENSIONS: [&str; 16] = [
    "SPV_EXT_demote_to_helper_invocation",
    "SPV_EXT_descriptor_indexing",
    "SPV_EXT_shader_viewport_index_layer",
    "SPV_KHR_16bit_storage",
    "SPV_KHR_8bit_storage",
    "SPV_KHR_device_group",
    "SPV_KHR_float_controls",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_multiview",
    "SPV_KHR_non_semantic_info",
    "SPV_KHR_physical_storage_buffer",
    "SPV_KHR_shader_draw_parameters",
    "SPV_KHR_storage_buffer_storage_class",
    "SPV_KHR_terminate_invocation",
    "SPV_KHR_variable_pointers",
    "SPV_KHR_vulkan_memory_model",
];

/// The device extensions that are enabled where they exist, and the SPIR-V extensions of each.
const DEVICE_EXTENSIONS: [(&CStr, &[&str]); 19] = [
    (amd::shader_trinary_minmax::NAME, &["SPV_AMD_shader_trinary_minmax"]),
    (ext::shader_atomic_float::NAME, &["SPV_EXT_shader_atomic_float_add"]),
    (ext::shader_image_atomic_int64::NAME, &["SPV_EXT_shader_image_int64"]),
    (ext::shader_stencil_export::NAME, &["SPV_EXT_shader_stencil_export"]),
    (ext::shader_subgroup_ballot::NAME, &["SPV_KHR_shader_ballot"]),
    (ext::shader_subgroup_vote::NAME, &["SPV_KHR_subgroup_vote"]),
    (google::decorate_string::NAME, &["SPV_GOOGLE_decorate_string"]),
    (google::hlsl_functionality1::NAME, &["SPV_GOOGLE_hlsl_functionality1"]),
    (google::user_type::NAME, &["SPV_GOOGLE_user_type"]),
    (khr::fragment_shading_rate::NAME, &["SPV_KHR_fragment_shading_rate"]),
    (khr::maintenance5::NAME, &[]),
    // A portability driver, such as MoltenVK, requires this one to be enabled.
    (khr::portability_subset::NAME, &[]),
    (khr::shader_expect_assume::NAME, &["SPV_KHR_expect_assume"]),
    (khr::shader_float_controls2::NAME, &["SPV_KHR_float_controls2"]),
    (khr::shader_maximal_reconvergence::NAME, &["SPV_KHR_maximal_reconvergence"]),
    (khr::shader_quad_control::NAME, &["SPV_KHR_quad_control"]),
    (khr::shader_subgroup_rotate::NAME, &["SPV_KHR_subgroup_rotate"]),
    (khr::shader_subgroup_uniform_control_flow::NAME, &["SPV_KHR_subgroup_uniform_control_flow"]),
    (khr::workgroup_memory_explicit_layout::NAME, &["SPV_KHR_workgroup_memory_explicit_layout"]),
];

/// The device extension that a SPIR-V extension needs, if Vulkan 1.3 does not include it.
pub fn device_extension(spirv_extension: &str) -> Option<&'static str> {
    let (name, _) = DEVICE_EXTENSIONS.iter().find(|row| row.1.contains(&spirv_extension))?;
    name.to_str().ok()
}

/// What is enabled on a device. The features of an extension that it lacks are all false.
#[derive(Default)]
pub struct Support {
    extensions: BTreeSet<&'static CStr>,
    pub v10: vk::PhysicalDeviceFeatures,
    v11: vk::PhysicalDeviceVulkan11Features<'static>,
    v12: vk::PhysicalDeviceVulkan12Features<'static>,
    v13: vk::PhysicalDeviceVulkan13Features<'static>,
    properties11: vk::PhysicalDeviceVulkan11Properties<'static>,
    properties12: vk::PhysicalDeviceVulkan12Properties<'static>,
    atomic_float: vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'static>,
    expect_assume: vk::PhysicalDeviceShaderExpectAssumeFeaturesKHR<'static>,
    explicit_layout: vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR<'static>,
    float_controls2: vk::PhysicalDeviceShaderFloatControls2FeaturesKHR<'static>,
    image_int64: vk::PhysicalDeviceShaderImageAtomicInt64FeaturesEXT<'static>,
    maintenance5: vk::PhysicalDeviceMaintenance5FeaturesKHR<'static>,
    portability: vk::PhysicalDevicePortabilitySubsetFeaturesKHR<'static>,
    quad_control: vk::PhysicalDeviceShaderQuadControlFeaturesKHR<'static>,
    reconvergence: vk::PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR<'static>,
    rotate: vk::PhysicalDeviceShaderSubgroupRotateFeaturesKHR<'static>,
    shading_rate: vk::PhysicalDeviceFragmentShadingRateFeaturesKHR<'static>,
    uniform_flow: vk::PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR<'static>,
}

/// Opens a Vulkan 1.3 device with one queue of `family`, and with all that it has enabled but
/// robustness, whose bounds checks would hide a miscompiled address.
pub fn create_device(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
    family: u32,
) -> VkResult<(ash::Device, Support)> {
    let mut support = Support::default();
    let mut properties = vk::PhysicalDeviceProperties2::default()
        .push_next(&mut support.properties11)
        .push_next(&mut support.properties12);
    // SAFETY: `physical` belongs to `instance`, and its version has both structures.
    let available = unsafe {
        instance.get_physical_device_properties2(physical, &mut properties);
        instance.enumerate_device_extension_properties(physical)?
    };
    for (name, _) in DEVICE_EXTENSIONS {
        if available.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name)) {
            support.extensions.insert(name);
        }
    }

    let mut chain = vk::PhysicalDeviceFeatures2::default()
        .push_next(&mut support.v11)
        .push_next(&mut support.v12);
    macro_rules! chain_if_available {
        ($($extension:path => $features:ident,)*) => {$(
            if support.extensions.contains($extension) {
                chain = chain.push_next(&mut support.$features);
            }
        )*};
    }
    chain_if_available! {
        ext::shader_atomic_float::NAME => atomic_float,
        ext::shader_image_atomic_int64::NAME => image_int64,
        khr::fragment_shading_rate::NAME => shading_rate,
        khr::maintenance5::NAME => maintenance5,
        khr::portability_subset::NAME => portability,
        khr::shader_expect_assume::NAME => expect_assume,
        khr::shader_float_controls2::NAME => float_controls2,
        khr::shader_maximal_reconvergence::NAME => reconvergence,
        khr::shader_quad_control::NAME => quad_control,
        khr::shader_subgroup_rotate::NAME => rotate,
        khr::shader_subgroup_uniform_control_flow::NAME => uniform_flow,
        khr::workgroup_memory_explicit_layout::NAME => explicit_layout,
    }
    // The 1.3 features are read apart, because one of them must change before it is chained.
    let mut v13 = vk::PhysicalDeviceFeatures2::default().push_next(&mut support.v13);
    // SAFETY: each chained structure belongs to the device's version or to one of its extensions.
    unsafe {
        instance.get_physical_device_features2(physical, &mut chain);
        instance.get_physical_device_features2(physical, &mut v13);
    }
    chain.features.robust_buffer_access = vk::FALSE;
    support.v13.robust_image_access = vk::FALSE;
    support.v10 = chain.features;

    let names: Vec<_> = support.extensions.iter().map(|name| name.as_ptr()).collect();
    let queues =
        [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
    let info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&names)
        .push_next(&mut chain)
        .push_next(&mut support.v13);
    // SAFETY: only features and extensions that the device reported are asked for.
    let device = unsafe { instance.create_device(physical, &info, None) }?;
    Ok((device, support))
}

impl Support {
    /// Refuses a module that declares a capability which is not enabled.
    pub fn check_capability(&self, number: u32) -> Result<(), Problem> {
        match Capability::from_u32(number) {
            Some(capability) if self.has(capability) => Ok(()),
            Some(capability) => Err(Problem::lacks(format_args!("the capability {capability:?}"))),
            None => Err(Problem::lacks(format_args!("capability {number}"))),
        }
    }

    /// Refuses a module that declares a SPIR-V extension which is not enabled.
    pub fn check_extension(&self, name: &str) -> Result<(), Problem> {
        let enabled = DEVICE_EXTENSIONS.iter().filter(|row| self.extensions.contains(row.0));
        let mut allowed = CORE_EXTENSIONS.iter().chain(enabled.flat_map(|row| row.1));
        if allowed.any(|&allowed| allowed == name) { Ok(()) } else { Err(Problem::lacks(name)) }
    }

    /// Whether a point has size 1 when its vertex shader sets none, which HLSL and WGSL cannot.
    pub fn has_default_point_size(&self) -> bool {
        self.maintenance5.maintenance5 == vk::TRUE
    }

    /// Whether shaders of a stage may write to buffers and images.
    pub fn has_stores_in(&self, stage: vk::ShaderStageFlags) -> bool {
        match stage {
            vk::ShaderStageFlags::VERTEX => self.v10.vertex_pipeline_stores_and_atomics == vk::TRUE,
            vk::ShaderStageFlags::FRAGMENT => self.v10.fragment_stores_and_atomics == vk::TRUE,
            _ => true,
        }
    }

    pub fn subgroup_size(&self) -> u32 {
        self.properties11.subgroup_size
    }

    /// Whether a sampler that compares may be written to a descriptor. A portability driver may
    /// allow only those that are fixed in a layout.
    pub fn has_comparing_samplers(&self) -> bool {
        !self.extensions.contains(khr::portability_subset::NAME)
            || self.portability.mutable_comparison_samplers == vk::TRUE
    }

    /// What generated cases may use.
    pub fn features(&self) -> EnumSet<Feature> {
        use Capability::*;
        let storage8 = [StorageBuffer8BitAccess, UniformAndStorageBuffer8BitAccess];
        let subgroups = [GroupNonUniformBallot, GroupNonUniformShuffle, GroupNonUniformArithmetic];
        let storage16 = [StorageBuffer16BitAccess, UniformAndStorageBuffer16BitAccess];
        let needs: [(Feature, Capability, &[Capability]); _] = [
            (Feature::Int8, Int8, &storage8),
            (Feature::Int16, Int16, &storage16),
            (Feature::Int64, Int64, &[]),
            (Feature::Float16, Float16, &storage16),
            (Feature::Float64, Float64, &[]),
            (Feature::Demote, DemoteToHelperInvocation, &[]),
            (Feature::Subgroups, GroupNonUniformVote, &subgroups),
            (Feature::SubgroupExtras, GroupNonUniformShuffleRelative, &subgroups),
            (Feature::SampleShading, SampleRateShading, &[]),
            (Feature::ClipDistances, ClipDistance, &[]),
            (Feature::CullDistances, CullDistance, &[]),
            (Feature::Gather, ImageGatherExtended, &[]),
            (Feature::CubeMaps, SampledCubeArray, &[]),
            (
                Feature::DescriptorArrays,
                SampledImageArrayDynamicIndexing,
                &[
                    StorageImageArrayDynamicIndexing,
                    UniformTexelBufferArrayDynamicIndexing,
                    StorageTexelBufferArrayDynamicIndexing,
                ],
            ),
            (
                Feature::BufferArrays,
                UniformBufferArrayDynamicIndexing,
                &[StorageBufferArrayDynamicIndexing],
            ),
            (
                Feature::NonUniformIndexing,
                SampledImageArrayNonUniformIndexing,
                &[
                    StorageImageArrayNonUniformIndexing,
                    UniformTexelBufferArrayNonUniformIndexing,
                    StorageTexelBufferArrayNonUniformIndexing,
                    UniformBufferArrayNonUniformIndexing,
                    StorageBufferArrayNonUniformIndexing,
                ],
            ),
            (Feature::VariablePointers, VariablePointers, &[]),
            (Feature::BufferAddresses, PhysicalStorageBufferAddresses, &[]),
        ];
        let mut features = EnumSet::all();
        for (feature, capability, storage) in needs {
            if !self.has(capability) || !storage.iter().all(|&capability| self.has(capability)) {
                features.remove(feature);
            }
        }
        if self.v12.scalar_block_layout == vk::FALSE {
            features.remove(Feature::ScalarLayout);
        }
        if !self.has(VulkanMemoryModel) {
            features.remove(Feature::VulkanMemoryModel);
        }
        if !self.has_comparing_samplers() {
            features.remove(Feature::ShadowSamplers);
        }
        features
    }

    /// Whether a module may declare `capability`.
    #[rustfmt::skip]
    pub fn has(&self, capability: Capability) -> bool {
        use Capability::*;
        use vk::SubgroupFeatureFlags as Subgroup;
        let Self { v10, v11, v12, v13, properties12: floats, atomic_float, explicit_layout, .. } = self;
        let extension = |name| self.extensions.contains(name).into();
        let subgroup = |flag| self.properties11.subgroup_supported_operations.contains(flag).into();
        let enabled: vk::Bool32 = match capability {
            Matrix | Shader | InputAttachment | Sampled1D | Image1D | SampledBuffer | ImageBuffer
            | ImageQuery | DerivativeControl | StorageImageExtendedFormats | DeviceGroup
            | StorageImageReadWithoutFormat | StorageImageWriteWithoutFormat | ShaderNonUniform => vk::TRUE,

            Geometry => v10.geometry_shader,
            Tessellation => v10.tessellation_shader,
            TessellationPointSize | GeometryPointSize => v10.shader_tessellation_and_geometry_point_size,
            Float64 => v10.shader_float64,
            Int64 => v10.shader_int64,
            Int16 => v10.shader_int16,
            ImageGatherExtended => v10.shader_image_gather_extended,
            StorageImageMultisample | ImageMSArray => v10.shader_storage_image_multisample,
            UniformBufferArrayDynamicIndexing => v10.shader_uniform_buffer_array_dynamic_indexing,
            SampledImageArrayDynamicIndexing => v10.shader_sampled_image_array_dynamic_indexing,
            StorageBufferArrayDynamicIndexing => v10.shader_storage_buffer_array_dynamic_indexing,
            StorageImageArrayDynamicIndexing => v10.shader_storage_image_array_dynamic_indexing,
            ClipDistance => v10.shader_clip_distance,
            CullDistance => v10.shader_cull_distance,
            ImageCubeArray | SampledCubeArray => v10.image_cube_array,
            SampleRateShading | InterpolationFunction => v10.sample_rate_shading,
            SparseResidency => v10.shader_resource_residency,
            MinLod => v10.shader_resource_min_lod,
            MultiViewport => v10.multi_viewport,

            DrawParameters => v11.shader_draw_parameters,
            MultiView => v11.multiview,
            VariablePointersStorageBuffer => v11.variable_pointers_storage_buffer,
            VariablePointers => v11.variable_pointers,
            StorageBuffer16BitAccess => v11.storage_buffer16_bit_access,
            UniformAndStorageBuffer16BitAccess => v11.uniform_and_storage_buffer16_bit_access,
            StoragePushConstant16 => v11.storage_push_constant16,
            StorageInputOutput16 => v11.storage_input_output16,
            GroupNonUniform => subgroup(Subgroup::BASIC),
            GroupNonUniformVote => subgroup(Subgroup::VOTE),
            GroupNonUniformArithmetic => subgroup(Subgroup::ARITHMETIC),
            GroupNonUniformBallot => subgroup(Subgroup::BALLOT),
            GroupNonUniformShuffle => subgroup(Subgroup::SHUFFLE),
            GroupNonUniformShuffleRelative => subgroup(Subgroup::SHUFFLE_RELATIVE),
            GroupNonUniformClustered => subgroup(Subgroup::CLUSTERED),
            GroupNonUniformQuad => subgroup(Subgroup::QUAD),

            Int8 => v12.shader_int8,
            Float16 => v12.shader_float16,
            Int64Atomics => v12.shader_buffer_int64_atomics | v12.shader_shared_int64_atomics | self.image_int64.shader_image_int64_atomics,
            StorageBuffer8BitAccess => v12.storage_buffer8_bit_access,
            UniformAndStorageBuffer8BitAccess => v12.uniform_and_storage_buffer8_bit_access,
            StoragePushConstant8 => v12.storage_push_constant8,
            ShaderViewportIndex => v12.shader_output_viewport_index,
            ShaderLayer => v12.shader_output_layer,
            RuntimeDescriptorArray => v12.runtime_descriptor_array,
            InputAttachmentArrayDynamicIndexing => v12.shader_input_attachment_array_dynamic_indexing,
            UniformTexelBufferArrayDynamicIndexing => v12.shader_uniform_texel_buffer_array_dynamic_indexing,
            StorageTexelBufferArrayDynamicIndexing => v12.shader_storage_texel_buffer_array_dynamic_indexing,
            UniformBufferArrayNonUniformIndexing => v12.shader_uniform_buffer_array_non_uniform_indexing,
            SampledImageArrayNonUniformIndexing => v12.shader_sampled_image_array_non_uniform_indexing,
            StorageBufferArrayNonUniformIndexing => v12.shader_storage_buffer_array_non_uniform_indexing,
            StorageImageArrayNonUniformIndexing => v12.shader_storage_image_array_non_uniform_indexing,
            InputAttachmentArrayNonUniformIndexing => v12.shader_input_attachment_array_non_uniform_indexing,
            UniformTexelBufferArrayNonUniformIndexing => v12.shader_uniform_texel_buffer_array_non_uniform_indexing,
            StorageTexelBufferArrayNonUniformIndexing => v12.shader_storage_texel_buffer_array_non_uniform_indexing,
            VulkanMemoryModel => v12.vulkan_memory_model,
            VulkanMemoryModelDeviceScope => v12.vulkan_memory_model_device_scope,
            PhysicalStorageBufferAddresses => v12.buffer_device_address,
            DenormPreserve => floats.shader_denorm_preserve_float16 | floats.shader_denorm_preserve_float32 | floats.shader_denorm_preserve_float64,
            DenormFlushToZero => floats.shader_denorm_flush_to_zero_float16 | floats.shader_denorm_flush_to_zero_float32 | floats.shader_denorm_flush_to_zero_float64,
            SignedZeroInfNanPreserve => floats.shader_signed_zero_inf_nan_preserve_float16 | floats.shader_signed_zero_inf_nan_preserve_float32 | floats.shader_signed_zero_inf_nan_preserve_float64,
            RoundingModeRTE => floats.shader_rounding_mode_rte_float16 | floats.shader_rounding_mode_rte_float32 | floats.shader_rounding_mode_rte_float64,
            RoundingModeRTZ => floats.shader_rounding_mode_rtz_float16 | floats.shader_rounding_mode_rtz_float32 | floats.shader_rounding_mode_rtz_float64,

            DemoteToHelperInvocation => v13.shader_demote_to_helper_invocation,
            DotProduct | DotProductInputAll | DotProductInput4x8Bit | DotProductInput4x8BitPacked => v13.shader_integer_dot_product,

            AtomicFloat32AddEXT => atomic_float.shader_buffer_float32_atomic_add | atomic_float.shader_shared_float32_atomic_add | atomic_float.shader_image_float32_atomic_add,
            AtomicFloat64AddEXT => atomic_float.shader_buffer_float64_atomic_add | atomic_float.shader_shared_float64_atomic_add,
            ExpectAssumeKHR => self.expect_assume.shader_expect_assume,
            FloatControls2 => self.float_controls2.shader_float_controls2,
            FragmentShadingRateKHR => self.shading_rate.pipeline_fragment_shading_rate | self.shading_rate.primitive_fragment_shading_rate | self.shading_rate.attachment_fragment_shading_rate,
            GroupNonUniformRotateKHR => self.rotate.shader_subgroup_rotate,
            Int64ImageEXT => self.image_int64.shader_image_int64_atomics,
            QuadControlKHR => self.quad_control.shader_quad_control,
            StencilExportEXT => extension(ext::shader_stencil_export::NAME),
            SubgroupBallotKHR => extension(ext::shader_subgroup_ballot::NAME),
            SubgroupVoteKHR => extension(ext::shader_subgroup_vote::NAME),
            WorkgroupMemoryExplicitLayoutKHR => explicit_layout.workgroup_memory_explicit_layout,
            WorkgroupMemoryExplicitLayout8BitAccessKHR => explicit_layout.workgroup_memory_explicit_layout8_bit_access,
            WorkgroupMemoryExplicitLayout16BitAccessKHR => explicit_layout.workgroup_memory_explicit_layout16_bit_access,
            _ => vk::FALSE,
        };
        enabled == vk::TRUE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_capability_needs_its_feature() {
        let mut support = Support::default();
        assert!(support.check_capability(Capability::Shader as u32).is_ok());
        assert!(support.check_capability(Capability::StorageInputOutput16 as u32).is_err());
        support.v11.storage_input_output16 = vk::TRUE;
        assert!(support.check_capability(Capability::StorageInputOutput16 as u32).is_ok());
    }

    #[test]
    fn a_spirv_extension_needs_its_device_extension() {
        let mut support = Support::default();
        assert!(support.check_extension("SPV_KHR_8bit_storage").is_ok());
        assert!(support.check_extension("SPV_GOOGLE_user_type").is_err());
        support.extensions.insert(google::user_type::NAME);
        assert!(support.check_extension("SPV_GOOGLE_user_type").is_ok());
    }

    #[test]
    fn what_the_tables_leave_out_is_unsupported() {
        let support = Support::default();
        assert!(support.check_capability(Capability::Kernel as u32).is_err());
        assert!(support.check_capability(0xffff_fff0).is_err());
        assert!(support.check_extension("SPV_KHR_not_yet_written").is_err());
    }
}
