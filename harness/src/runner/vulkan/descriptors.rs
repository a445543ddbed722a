//! Giving a shader its resources and push constants.

use std::collections::BTreeMap;

use ash::prelude::VkResult;
use ash::vk::{self, DescriptorType as Type};
use rspirv::spirv::Decoration;
use shadersmith::launch::{Bindings, TexelFormat, Work};
use shadersmith::spirv::DescriptorType;

use super::batch::Batch;
use super::bindings::Binding;
use super::images::{self, Image, LAYOUT};
use super::pipeline;
use super::resources::Uploaded;
use super::shader::Shader;
use crate::runner::protocol::Problem;

/// How many bytes of push constants every device has.
const GUARANTEED_PUSH_CONSTANTS: usize = 128;

/// What a pipeline must agree with, once the descriptor sets are bound.
pub struct Bound {
    pub layout: vk::PipelineLayout,
    /// The image for each `InputAttachmentIndex`.
    pub input_attachments: BTreeMap<u32, Image>,
}

/// Binds each of a shader's descriptors to its resource, and sets the push constants.
pub fn bind(
    batch: &Batch,
    shader: &Shader,
    numbering: Bindings,
    uploaded: &[Uploaded],
) -> Result<Bound, Problem> {
    let (mut sets, mut input_attachments) = (Vec::new(), BTreeMap::new());
    let may_store = batch.vulkan.support.has_stores_in(shader.stage());
    for ((set, number), binding) in shader.bindings(numbering).map_err(Problem::Unsupported)? {
        for descriptor in &binding.descriptors {
            if !may_store && shader.may_write(descriptor) {
                return Err(Problem::lacks("writable buffers and images in this stage"));
            }
            let index =
                shader.annotations.get(descriptor.variable, Decoration::InputAttachmentIndex);
            if let Some(first) = index {
                let images = binding.resources.iter().filter_map(|&index| uploaded[index].image);
                input_attachments.extend((first..).zip(images));
            }
        }
        let (set, most) = (set as usize, batch.vulkan.limits.max_bound_descriptor_sets);
        Problem::check_limit("descriptor sets", set + 1, most)?;
        sets.resize_with(sets.len().max(set + 1), BTreeMap::new);
        sets[set].insert(number, binding);
    }
    check_counts(batch, &sets)?;

    let (mut layouts, mut handles) = (Vec::new(), Vec::new());
    for bindings in &sets {
        let (layout, set) = allocate(batch, bindings, shader.stage())?;
        for (&number, Binding { ty, resources, .. }) in bindings {
            for (element, &index) in (0..).zip(resources) {
                let place = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(number);
                write(
                    batch,
                    place.dst_array_element(element).descriptor_type(vulkan_type(*ty)),
                    &uploaded[index],
                )?;
            }
        }
        layouts.push(layout);
        handles.push(set);
    }

    let (constants, stage) = (push_constants(batch, shader, uploaded)?, shader.stage());
    let range =
        vk::PushConstantRange { stage_flags: stage, offset: 0, size: constants.len() as u32 };
    let layout = pipeline::layout(batch, &layouts, &[range])?;
    let point = match shader.launch.work {
        Work::Dispatch(_) => vk::PipelineBindPoint::COMPUTE,
        Work::Vertices(_) | Work::Fragments(_) => vk::PipelineBindPoint::GRAPHICS,
    };
    // SAFETY: the batch is recording, and `layout` was made for these sets and constants.
    unsafe {
        if !handles.is_empty() {
            batch.device.cmd_bind_descriptor_sets(batch.commands, point, layout, 0, &handles, &[]);
        }
        batch.device.cmd_push_constants(batch.commands, layout, stage, 0, &constants);
    }
    Ok(Bound { layout, input_attachments })
}

fn vulkan_type(ty: DescriptorType) -> Type {
    match ty {
        DescriptorType::Sampler => Type::SAMPLER,
        DescriptorType::CombinedImageSampler => Type::COMBINED_IMAGE_SAMPLER,
        DescriptorType::SampledImage => Type::SAMPLED_IMAGE,
        DescriptorType::StorageImage => Type::STORAGE_IMAGE,
        DescriptorType::UniformTexelBuffer => Type::UNIFORM_TEXEL_BUFFER,
        DescriptorType::StorageTexelBuffer => Type::STORAGE_TEXEL_BUFFER,
        DescriptorType::UniformBuffer => Type::UNIFORM_BUFFER,
        DescriptorType::StorageBuffer => Type::STORAGE_BUFFER,
        DescriptorType::InputAttachment => Type::INPUT_ATTACHMENT,
    }
}

fn check_counts(batch: &Batch, sets: &[BTreeMap<u32, Binding>]) -> Result<(), Problem> {
    let limits = &batch.vulkan.limits;
    let combined = Type::COMBINED_IMAGE_SAMPLER;
    #[rustfmt::skip]
    let rows: [(&str, u32, &[Type]); 6] = [
        ("samplers", limits.max_per_stage_descriptor_samplers, &[Type::SAMPLER, combined]),
        ("sampled images", limits.max_per_stage_descriptor_sampled_images, &[Type::SAMPLED_IMAGE, Type::UNIFORM_TEXEL_BUFFER, combined]),
        ("storage images", limits.max_per_stage_descriptor_storage_images, &[Type::STORAGE_IMAGE, Type::STORAGE_TEXEL_BUFFER]),
        ("uniform buffers", limits.max_per_stage_descriptor_uniform_buffers, &[Type::UNIFORM_BUFFER]),
        ("storage buffers", limits.max_per_stage_descriptor_storage_buffers, &[Type::STORAGE_BUFFER]),
        ("input attachments", limits.max_per_stage_descriptor_input_attachments, &[Type::INPUT_ATTACHMENT]),
    ];
    for (what, most, types) in rows {
        let bindings =
            sets.iter().flat_map(BTreeMap::values).filter(|b| types.contains(&vulkan_type(b.ty)));
        Problem::check_limit(what, bindings.map(|binding| binding.resources.len()).sum(), most)?;
    }
    Ok(())
}

fn allocate(
    batch: &Batch,
    bindings: &BTreeMap<u32, Binding>,
    stage: vk::ShaderStageFlags,
) -> VkResult<(vk::DescriptorSetLayout, vk::DescriptorSet)> {
    let (mut entries, mut sizes) = (Vec::new(), Vec::new());
    for (&number, Binding { ty, resources, .. }) in bindings {
        let (ty, count) = (vulkan_type(*ty), resources.len() as u32);
        let entry = vk::DescriptorSetLayoutBinding::default().binding(number);
        entries.push(entry.descriptor_type(ty).descriptor_count(count).stage_flags(stage));
        sizes.push(vk::DescriptorPoolSize { ty, descriptor_count: count });
    }
    let layout = vk::DescriptorSetLayoutCreateInfo::default().bindings(&entries);
    let pool = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
    let device = batch.device;
    // SAFETY: the pool has room for exactly this set.
    unsafe {
        let layout = device.create_descriptor_set_layout(&layout, None)?;
        let layouts = [batch.keep(layout, ash::Device::destroy_descriptor_set_layout)];
        let pool = device.create_descriptor_pool(&pool, None)?;
        let pool = batch.keep(pool, ash::Device::destroy_descriptor_pool);
        let info =
            vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
        Ok((layout, device.allocate_descriptor_sets(&info)?[0]))
    }
}

/// Points one descriptor at a resource.
fn write(batch: &Batch, place: vk::WriteDescriptorSet, resource: &Uploaded) -> Result<(), Problem> {
    let (limits, buffer) = (&batch.vulkan.limits, resource.buffer);
    let buffers =
        [vk::DescriptorBufferInfo { buffer: buffer.handle, offset: 0, range: vk::WHOLE_SIZE }];
    let (views, images);
    let write = match place.descriptor_type {
        Type::UNIFORM_BUFFER => {
            Problem::check_limit(
                "bytes to a uniform buffer",
                buffer.length,
                limits.max_uniform_buffer_range,
            )?;
            place.buffer_info(&buffers)
        }
        Type::STORAGE_BUFFER => {
            Problem::check_limit(
                "bytes to a storage buffer",
                buffer.length,
                limits.max_storage_buffer_range,
            )?;
            place.buffer_info(&buffers)
        }
        ty @ (Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER) => {
            // HLSL sees a case's storage buffer as a texel buffer of words.
            let format =
                resource.kind.texture().map_or(TexelFormat::R32ui, |texture| texture.format);
            views = [images::buffer_view(batch, buffer, format, ty)?];
            place.texel_buffer_view(&views)
        }
        _ => {
            let sampler = resource.kind.sampler().map(|sampler| images::sampler(batch, sampler));
            let sampler = sampler.transpose()?.unwrap_or_default();
            let image_view = resource.image.map(|image| image.view).unwrap_or_default();
            images = [vk::DescriptorImageInfo { sampler, image_view, image_layout: LAYOUT }];
            place.image_info(&images)
        }
    };
    // SAFETY: the set is not in use yet, and the write names live objects that suit its type.
    unsafe { batch.device.update_descriptor_sets(&[write], &[]) };
    Ok(())
}

/// The launch's push constants with their addresses, padded in case the shader declares more.
fn push_constants(
    batch: &Batch,
    shader: &Shader,
    uploaded: &[Uploaded],
) -> Result<Vec<u8>, Problem> {
    let mut bytes = shader.launch.push_constants.to_vec();
    for address in shader.launch.addresses.iter().filter(|address| address.within.is_none()) {
        let value = batch.address(uploaded[address.of].buffer).to_le_bytes();
        bytes[address.offset as usize..][..value.len()].copy_from_slice(&value);
    }
    bytes.resize(bytes.len().next_multiple_of(4).max(GUARANTEED_PUSH_CONSTANTS), 0);
    let most = batch.vulkan.limits.max_push_constants_size;
    Problem::check_limit("bytes of push constants", bytes.len(), most)?;
    Ok(bytes)
}
