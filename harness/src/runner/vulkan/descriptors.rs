//! Giving a shader its resources.

use std::collections::BTreeMap;

use ash::prelude::VkResult;
use ash::vk::{self, DescriptorType};
use shadersmith::emit::{Interface, Resource, ResourceKind};
use shadersmith::ir::{Dim, Stage};

use super::frame::{Buffer, Frame};
use super::images::{Image, LAYOUT};
use super::pipeline;
use super::reflect::Descriptor;
use crate::runner::drawing::Drawing;
use crate::runner::protocol::Problem;

/// A resource on the device. It exists even if a compiler removed its descriptor.
pub struct Bound<'f> {
    /// The resource itself, or what its image is copied from and to.
    buffer: Buffer<'f>,
    image: Option<Image>,
}

impl<'f> Bound<'f> {
    pub fn new(frame: &'f Frame, resource: &Resource) -> Result<Self, Problem> {
        use vk::ImageUsageFlags as Usage;
        let buffer = frame.buffer(&resource.bytes)?;
        let Some(info) = resource.texture() else { return Ok(Self { buffer, image: None }) };
        let usage = if resource.is_read_back() { Usage::STORAGE } else { Usage::SAMPLED };
        let image = if info.dim == Dim::D2Multisample {
            let drawing = Drawing::samples(info, &resource.bytes)?;
            let image = Image::new(frame, info, usage | Usage::COLOR_ATTACHMENT)?;
            pipeline::fill(frame, &drawing, image)?;
            image
        } else {
            let image = Image::new(frame, info, usage)?;
            image.upload(frame, buffer, &resource.levels());
            image
        };
        Ok(Self { buffer, image: Some(image) })
    }

    /// The buffer that will hold its contents once the frame has run.
    pub fn read_back(&self, frame: &Frame) -> Buffer<'f> {
        if let Some(image) = &self.image {
            image.download(frame, self.buffer);
        }
        self.buffer
    }

    fn write(&self, frame: &Frame, write: vk::WriteDescriptorSet) -> VkResult<()> {
        let device = frame.device;
        // SAFETY: the set is not in use yet, and the write names live objects.
        let update = |write| unsafe { device.update_descriptor_sets(&[write], &[]) };
        if let Some(image) = &self.image {
            let sampler = image.sampler(frame)?;
            let images =
                [vk::DescriptorImageInfo { sampler, image_view: image.view, image_layout: LAYOUT }];
            update(write.image_info(&images));
            return Ok(());
        }
        let (buffer, range) = (self.buffer.handle, vk::WHOLE_SIZE);
        let buffers = [vk::DescriptorBufferInfo { buffer, offset: 0, range }];
        let words = vk::BufferViewCreateInfo::default()
            .buffer(buffer)
            .format(vk::Format::R32_UINT)
            .range(range);
        let views = match write.descriptor_type {
            DescriptorType::UNIFORM_TEXEL_BUFFER | DescriptorType::STORAGE_TEXEL_BUFFER => {
                // SAFETY: every device has texel buffers of this format.
                let view = unsafe { device.create_buffer_view(&words, None) }?;
                [frame.keep(view, ash::Device::destroy_buffer_view)]
            }
            _ => [vk::BufferView::null()],
        };
        // The descriptor's type says which of the two is read.
        let write = write.buffer_info(&buffers).texel_buffer_view(&views);
        // SAFETY: the set is not in use yet, and the write names live objects.
        unsafe { device.update_descriptor_sets(&[write], &[]) };
        Ok(())
    }
}

fn fits(ty: DescriptorType, kind: ResourceKind) -> bool {
    match ty {
        DescriptorType::SAMPLER
        | DescriptorType::SAMPLED_IMAGE
        | DescriptorType::COMBINED_IMAGE_SAMPLER => matches!(kind, ResourceKind::Sampler(_)),
        DescriptorType::STORAGE_IMAGE => matches!(kind, ResourceKind::Image(_)),
        _ => matches!(kind, ResourceKind::UniformBuffer | ResourceKind::StorageBuffer),
    }
}

/// Binds each descriptor to its resource and pushes the addresses, for a pipeline of the layout
/// that is returned.
pub fn bind(
    frame: &Frame,
    interface: &Interface,
    descriptors: &BTreeMap<u32, Descriptor>,
    bound: &[Bound],
) -> Result<vk::PipelineLayout, Problem> {
    for &Descriptor { ty, resource } in descriptors.values() {
        if !interface.resources.get(resource as usize).is_some_and(|found| fits(ty, found.kind)) {
            return Err(Problem::Unsupported(format!("no resource fits the module's {ty:?}")));
        }
    }
    let (stage, point) = match interface.stage {
        Stage::Compute { .. } => (vk::ShaderStageFlags::COMPUTE, vk::PipelineBindPoint::COMPUTE),
        Stage::Vertex => (vk::ShaderStageFlags::VERTEX, vk::PipelineBindPoint::GRAPHICS),
        Stage::Fragment => (vk::ShaderStageFlags::FRAGMENT, vk::PipelineBindPoint::GRAPHICS),
    };
    let (set_layout, set) = allocate(frame, descriptors, stage)?;
    for (&binding, &Descriptor { ty, resource }) in descriptors {
        let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding);
        bound[resource as usize].write(frame, write.descriptor_type(ty))?;
    }

    let size = (Interface::MAX_ADDRESSED * size_of::<vk::DeviceAddress>()) as u32;
    let constants = [vk::PushConstantRange { stage_flags: stage, offset: 0, size }];
    let layout = pipeline::layout(frame, &[set_layout], &constants)?;
    let (device, commands) = (frame.device, frame.commands);
    // SAFETY: the frame is recording, and `layout` was made from the set's layout.
    unsafe { device.cmd_bind_descriptor_sets(commands, point, layout, 0, &[set], &[]) };
    if frame.has_addresses() && !interface.addressed.is_empty() {
        let address = |&binding: &u32| {
            let buffer = bound[binding as usize].buffer.handle;
            let info = vk::BufferDeviceAddressInfo::default().buffer(buffer);
            // SAFETY: addresses are enabled, so every buffer was made to have one.
            unsafe { device.get_buffer_device_address(&info) }.to_le_bytes()
        };
        let addresses: Vec<_> = interface.addressed.iter().flat_map(address).collect();
        // SAFETY: the layout's range has room for the most addresses that a case has.
        unsafe { device.cmd_push_constants(commands, layout, stage, 0, &addresses) };
    }
    Ok(layout)
}

fn allocate(
    frame: &Frame,
    descriptors: &BTreeMap<u32, Descriptor>,
    stage: vk::ShaderStageFlags,
) -> VkResult<(vk::DescriptorSetLayout, vk::DescriptorSet)> {
    let (mut bindings, mut sizes) = (Vec::new(), Vec::new());
    for (&binding, &Descriptor { ty, .. }) in descriptors {
        let binding = vk::DescriptorSetLayoutBinding::default().binding(binding);
        bindings.push(binding.descriptor_type(ty).descriptor_count(1).stage_flags(stage));
        sizes.push(vk::DescriptorPoolSize { ty, descriptor_count: 1 });
    }
    let layout = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
    let pool = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
    let device = frame.device;
    // SAFETY: the pool has room for exactly this set.
    unsafe {
        let layout = device.create_descriptor_set_layout(&layout, None)?;
        let layouts = [frame.keep(layout, ash::Device::destroy_descriptor_set_layout)];
        let pool = device.create_descriptor_pool(&pool, None)?;
        let pool = frame.keep(pool, ash::Device::destroy_descriptor_pool);
        let info =
            vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
        Ok((layout, device.allocate_descriptor_sets(&info)?[0]))
    }
}
