//! Images, texel buffers and samplers. Every image stays in the general layout.

use ash::vk;
use shadersmith::ir::Wrap;
use shadersmith::launch::{Sampler, TexelFormat, Texture, View};

use super::batch::{Batch, Buffer};
use crate::runner::protocol::Problem;

pub const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// An image, and a view of all of it.
#[derive(Clone, Copy)]
pub struct Image {
    handle: vk::Image,
    pub view: vk::ImageView,
    pub texture: Texture,
}

impl Image {
    pub fn new(
        batch: &Batch,
        texture: Texture,
        usage: vk::ImageUsageFlags,
    ) -> Result<Self, Problem> {
        use vk::{ImageType as Type, ImageViewType as ViewType};
        let (image_type, view_type) = match texture.view {
            View::D1 => (Type::TYPE_1D, ViewType::TYPE_1D),
            View::D1Array => (Type::TYPE_1D, ViewType::TYPE_1D_ARRAY),
            View::D2 => (Type::TYPE_2D, ViewType::TYPE_2D),
            View::D2Array => (Type::TYPE_2D, ViewType::TYPE_2D_ARRAY),
            View::D3 => (Type::TYPE_3D, ViewType::TYPE_3D),
            View::Cube => (Type::TYPE_2D, ViewType::CUBE),
            View::CubeArray => (Type::TYPE_2D, ViewType::CUBE_ARRAY),
            View::Buffer => unreachable!("a texel buffer has no image"),
        };
        let mut create = vk::ImageCreateInfo::default()
            .image_type(image_type)
            .format(format(texture.format))
            .extent(extent(texture, 0))
            .mip_levels(texture.levels)
            .array_layers(texture.layers())
            .samples(vk::SampleCountFlags::from_raw(texture.samples))
            .usage(usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST);
        if texture.view.is_cube() {
            create.flags = vk::ImageCreateFlags::CUBE_COMPATIBLE;
        }
        if !is_supported(batch, &create, texture.view) {
            return Err(Problem::lacks(format_args!(
                "such a {:?} {} image",
                texture.view, texture.format
            )));
        }
        let range = vk::ImageSubresourceRange::default()
            .aspect_mask(aspect(texture.format))
            .level_count(texture.levels)
            .layer_count(texture.layers());
        let device = batch.device;
        // SAFETY: the device supports this image, and the memory meets its requirements.
        unsafe {
            let handle =
                batch.keep(device.create_image(&create, None)?, ash::Device::destroy_image);
            let needs = device.get_image_memory_requirements(handle);
            device.bind_image_memory(handle, batch.allocate(needs, Default::default())?, 0)?;
            let barriers = [vk::ImageMemoryBarrier2::default()
                .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
                .dst_access_mask(vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE)
                .new_layout(LAYOUT)
                .image(handle)
                .subresource_range(range)];
            let dependency = vk::DependencyInfo::default().image_memory_barriers(&barriers);
            device.cmd_pipeline_barrier2(batch.commands, &dependency);
            let view = vk::ImageViewCreateInfo::default()
                .image(handle)
                .view_type(view_type)
                .format(create.format)
                .subresource_range(range);
            let view = device.create_image_view(&view, None)?;
            Ok(Self { handle, view: batch.keep(view, ash::Device::destroy_image_view), texture })
        }
    }

    /// Fills it from a buffer that holds its levels end to end.
    pub fn upload(&self, batch: &Batch, buffer: Buffer) {
        let (from, to, regions) = (buffer.handle, self.handle, self.regions(buffer));
        // SAFETY: the batch is recording, and the regions lie within the buffer and the image.
        unsafe {
            batch.device.cmd_copy_buffer_to_image(batch.commands, from, to, LAYOUT, &regions)
        };
    }

    /// Copies its levels, end to end, to a buffer.
    pub fn download(&self, batch: &Batch, buffer: Buffer) {
        let (from, to, regions) = (self.handle, buffer.handle, self.regions(buffer));
        // SAFETY: the batch is recording, and the regions lie within the buffer and the image.
        unsafe {
            batch.device.cmd_copy_image_to_buffer(batch.commands, from, LAYOUT, to, &regions)
        };
    }

    fn regions(&self, buffer: Buffer) -> Vec<vk::BufferImageCopy> {
        let texture = self.texture;
        assert!(buffer.length as u64 >= texture.bytes());
        let (mut regions, mut offset) = (Vec::new(), 0);
        for level in 0..texture.levels {
            let subresource = vk::ImageSubresourceLayers::default()
                .aspect_mask(aspect(texture.format))
                .mip_level(level)
                .layer_count(texture.layers());
            let region = vk::BufferImageCopy::default().image_subresource(subresource);
            regions.push(region.image_extent(extent(texture, level)).buffer_offset(offset));
            offset += texture.level_texels(level) * texture.format.bytes();
        }
        regions
    }
}

/// A sampler. Vulkan's default filters are the nearest texel and level.
pub fn sampler(batch: &Batch, Sampler { wrap, compare }: Sampler) -> Result<vk::Sampler, Problem> {
    if compare && !batch.vulkan.support.has_comparing_samplers() {
        return Err(Problem::lacks("samplers that compare"));
    }
    let wrap = match wrap {
        Wrap::Clamp => vk::SamplerAddressMode::CLAMP_TO_EDGE,
        Wrap::Repeat => vk::SamplerAddressMode::REPEAT,
    };
    let info = vk::SamplerCreateInfo::default()
        .address_mode_u(wrap)
        .address_mode_v(wrap)
        .address_mode_w(wrap)
        .compare_enable(compare)
        .compare_op(vk::CompareOp::LESS_OR_EQUAL)
        .max_lod(vk::LOD_CLAMP_NONE);
    // SAFETY: the sampler uses no optional feature.
    let sampler = unsafe { batch.device.create_sampler(&info, None) }?;
    Ok(batch.keep(sampler, ash::Device::destroy_sampler))
}

/// A view of a whole buffer as texels, for a descriptor of type `ty`.
pub fn buffer_view(
    batch: &Batch,
    buffer: Buffer,
    texel: TexelFormat,
    ty: vk::DescriptorType,
) -> Result<vk::BufferView, Problem> {
    let vulkan = batch.vulkan;
    // SAFETY: the physical device belongs to the instance.
    let properties = unsafe {
        vulkan.instance.get_physical_device_format_properties(vulkan.physical, format(texel))
    };
    let needed = match ty {
        vk::DescriptorType::STORAGE_TEXEL_BUFFER => vk::FormatFeatureFlags::STORAGE_TEXEL_BUFFER,
        _ => vk::FormatFeatureFlags::UNIFORM_TEXEL_BUFFER,
    };
    if !properties.buffer_features.contains(needed) {
        return Err(Problem::lacks(format_args!("such a {texel} texel buffer")));
    }
    let texels = buffer.length / texel.bytes() as usize;
    Problem::check_limit("texels to a buffer", texels, vulkan.limits.max_texel_buffer_elements)?;
    let info = vk::BufferViewCreateInfo::default().buffer(buffer.handle).format(format(texel));
    // SAFETY: the device supports this format and size.
    let view = unsafe { batch.device.create_buffer_view(&info.range(vk::WHOLE_SIZE), None) }?;
    Ok(batch.keep(view, ash::Device::destroy_buffer_view))
}

fn is_supported(batch: &Batch, image: &vk::ImageCreateInfo, view: View) -> bool {
    if view == View::CubeArray && batch.vulkan.support.v10.image_cube_array == vk::FALSE {
        return false;
    }
    // SAFETY: the physical device belongs to the instance.
    let most = unsafe {
        batch.vulkan.instance.get_physical_device_image_format_properties(
            batch.vulkan.physical,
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

/// The size of a level, without its layers.
fn extent(texture: Texture, level: u32) -> vk::Extent3D {
    let mut size = texture.level_size(level);
    size[texture.view.axes()..].fill(1);
    vk::Extent3D { width: size[0], height: size[1], depth: size[2] }
}

fn aspect(format: TexelFormat) -> vk::ImageAspectFlags {
    match format {
        TexelFormat::D32f => vk::ImageAspectFlags::DEPTH,
        _ => vk::ImageAspectFlags::COLOR,
    }
}

pub fn format(format: TexelFormat) -> vk::Format {
    vk::Format::from_raw(format.to_vulkan())
}
