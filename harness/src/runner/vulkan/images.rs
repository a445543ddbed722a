//! Images and samplers. Every image stays in the general layout.

use ash::prelude::VkResult;
use ash::vk;
use shadersmith::emit::TextureInfo;
use shadersmith::ir::{Dim, Format, Wrap};

use super::frame::{Buffer, Frame};
use crate::runner::protocol::Problem;

pub const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// An image, and a view of all of it.
#[derive(Clone, Copy)]
pub struct Image {
    handle: vk::Image,
    pub view: vk::ImageView,
    info: TextureInfo,
}

impl Image {
    pub fn new(
        frame: &Frame,
        info: TextureInfo,
        usage: vk::ImageUsageFlags,
    ) -> Result<Self, Problem> {
        let (image_type, view_type) = match info.dim {
            Dim::D1 => (vk::ImageType::TYPE_1D, vk::ImageViewType::TYPE_1D),
            Dim::D2 | Dim::D2Multisample => (vk::ImageType::TYPE_2D, vk::ImageViewType::TYPE_2D),
            Dim::D2Array => (vk::ImageType::TYPE_2D, vk::ImageViewType::TYPE_2D_ARRAY),
            Dim::D3 => (vk::ImageType::TYPE_3D, vk::ImageViewType::TYPE_3D),
        };
        let (extent, layers) = extent(info.dim, info.size);
        let create = vk::ImageCreateInfo::default()
            .image_type(image_type)
            .format(format(info.format))
            .extent(extent)
            .mip_levels(info.levels)
            .array_layers(layers)
            .samples(samples(info.dim == Dim::D2Multisample))
            .usage(usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST);
        if !is_supported(frame, &create) {
            let TextureInfo { dim, format, .. } = info;
            return Err(Problem::Unsupported(format!(
                "the device lacks such a {dim} {format} image"
            )));
        }
        let range = vk::ImageSubresourceRange::default()
            .aspect_mask(aspect(info.format))
            .level_count(info.levels)
            .layer_count(layers);
        let device = frame.device;
        // SAFETY: the device supports this image, and the memory meets its requirements.
        unsafe {
            let handle =
                frame.keep(device.create_image(&create, None)?, ash::Device::destroy_image);
            let needs = device.get_image_memory_requirements(handle);
            device.bind_image_memory(handle, frame.allocate(needs, Default::default())?, 0)?;
            let barriers = [vk::ImageMemoryBarrier2::default()
                .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
                .dst_access_mask(vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE)
                .new_layout(LAYOUT)
                .image(handle)
                .subresource_range(range)];
            let dependency = vk::DependencyInfo::default().image_memory_barriers(&barriers);
            device.cmd_pipeline_barrier2(frame.commands, &dependency);
            let view = vk::ImageViewCreateInfo::default()
                .image(handle)
                .view_type(view_type)
                .format(create.format)
                .subresource_range(range);
            let view = device.create_image_view(&view, None)?;
            Ok(Self { handle, view: frame.keep(view, ash::Device::destroy_image_view), info })
        }
    }

    /// Fills each level, given its size and bytes, from a buffer that holds them end to end.
    pub fn upload(&self, frame: &Frame, buffer: Buffer, levels: &[([u32; 3], &[u8])]) {
        let mut offset = 0;
        for (&(size, bytes), level) in levels.iter().zip(0..) {
            let regions = [self.region(level, size).buffer_offset(offset)];
            let (from, to) = (buffer.handle, self.handle);
            // SAFETY: the frame is recording, and the buffer holds this level at `offset`.
            unsafe {
                frame.device.cmd_copy_buffer_to_image(frame.commands, from, to, LAYOUT, &regions)
            };
            offset += bytes.len() as u64;
        }
    }

    /// Copies the first level to `buffer`.
    pub fn download(&self, frame: &Frame, buffer: Buffer) {
        let (from, to, regions) = (self.handle, buffer.handle, [self.region(0, self.info.size)]);
        // SAFETY: the frame is recording, and the buffer has room for the first level.
        unsafe {
            frame.device.cmd_copy_image_to_buffer(frame.commands, from, LAYOUT, to, &regions)
        };
    }

    fn region(&self, level: u32, size: [u32; 3]) -> vk::BufferImageCopy {
        let (extent, layers) = extent(self.info.dim, size);
        let subresource = vk::ImageSubresourceLayers::default()
            .aspect_mask(aspect(self.info.format))
            .mip_level(level)
            .layer_count(layers);
        vk::BufferImageCopy::default().image_subresource(subresource).image_extent(extent)
    }

    /// A sampler for it. The default filters are nearest.
    pub fn sampler(&self, frame: &Frame) -> VkResult<vk::Sampler> {
        let wrap = match self.info.wrap {
            Wrap::Clamp => vk::SamplerAddressMode::CLAMP_TO_EDGE,
            Wrap::Repeat => vk::SamplerAddressMode::REPEAT,
        };
        let info = vk::SamplerCreateInfo::default()
            .address_mode_u(wrap)
            .address_mode_v(wrap)
            .address_mode_w(wrap)
            .compare_enable(self.info.shadow)
            .compare_op(vk::CompareOp::LESS_OR_EQUAL)
            .max_lod(vk::LOD_CLAMP_NONE);
        // SAFETY: the sampler uses no optional feature.
        let sampler = unsafe { frame.device.create_sampler(&info, None) }?;
        Ok(frame.keep(sampler, ash::Device::destroy_sampler))
    }
}

fn is_supported(frame: &Frame, image: &vk::ImageCreateInfo) -> bool {
    // SAFETY: the physical device belongs to the instance.
    let most = unsafe {
        frame.vulkan.instance.get_physical_device_image_format_properties(
            frame.vulkan.physical,
            image.format,
            image.image_type,
            image.tiling,
            image.usage,
            image.flags,
        )
    };
    most.is_ok_and(|most| {
        most.sample_counts.contains(image.samples)
            && image.mip_levels <= most.max_mip_levels
            && image.array_layers <= most.max_array_layers
            && image.extent.width <= most.max_extent.width
            && image.extent.height <= most.max_extent.height
            && image.extent.depth <= most.max_extent.depth
    })
}

/// A size as an extent and a count of layers.
fn extent(dim: Dim, [width, height, third]: [u32; 3]) -> (vk::Extent3D, u32) {
    let (depth, layers) = if dim == Dim::D2Array { (1, third) } else { (third, 1) };
    (vk::Extent3D { width, height, depth }, layers)
}

fn aspect(format: Format) -> vk::ImageAspectFlags {
    match format {
        Format::D32f => vk::ImageAspectFlags::DEPTH,
        _ => vk::ImageAspectFlags::COLOR,
    }
}

pub fn samples(multisampled: bool) -> vk::SampleCountFlags {
    if multisampled { vk::SampleCountFlags::TYPE_4 } else { vk::SampleCountFlags::TYPE_1 }
}

pub fn format(format: Format) -> vk::Format {
    match format {
        Format::R32ui => vk::Format::R32_UINT,
        Format::R32i => vk::Format::R32_SINT,
        Format::R32f => vk::Format::R32_SFLOAT,
        Format::Rgba32ui => vk::Format::R32G32B32A32_UINT,
        Format::Rgba32i => vk::Format::R32G32B32A32_SINT,
        Format::Rgba32f => vk::Format::R32G32B32A32_SFLOAT,
        Format::Rgba16ui => vk::Format::R16G16B16A16_UINT,
        Format::Rgba8i => vk::Format::R8G8B8A8_SINT,
        Format::D32f => vk::Format::D32_SFLOAT,
    }
}
