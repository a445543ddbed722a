//! Compiling pipelines, and recording their dispatches and draws.

use ash::prelude::VkResult;
use ash::vk;
use shadersmith::emit::TextureInfo;
use shadersmith::ir::{Dim, Scalar, Shape, Wrap};

use super::frame::{Buffer, Frame};
use super::images::{self, Image, LAYOUT};
use super::passthrough;
use crate::runner::drawing::{Drawing, Purpose};
use crate::runner::protocol::Problem;

pub fn layout(
    frame: &Frame,
    sets: &[vk::DescriptorSetLayout],
    constants: &[vk::PushConstantRange],
) -> VkResult<vk::PipelineLayout> {
    let info =
        vk::PipelineLayoutCreateInfo::default().set_layouts(sets).push_constant_ranges(constants);
    // SAFETY: the set layouts are alive, and the range fits every device.
    let layout = unsafe { frame.device.create_pipeline_layout(&info, None) }?;
    Ok(frame.keep(layout, ash::Device::destroy_pipeline_layout))
}

/// Runs a compute shader.
pub fn dispatch(
    frame: &Frame,
    code: &[u32],
    layout: vk::PipelineLayout,
    [x, y, z]: [u32; 3],
) -> Result<(), Problem> {
    let stage = stage(frame, vk::ShaderStageFlags::COMPUTE, code)?;
    let infos = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout)];
    // SAFETY: the layout has every descriptor that the module declares.
    let created =
        unsafe { frame.device.create_compute_pipelines(Default::default(), &infos, None) };
    bind(frame, vk::PipelineBindPoint::COMPUTE, created)?;
    // SAFETY: the frame is recording, with the pipeline and its resources bound.
    unsafe { frame.device.cmd_dispatch(frame.commands, x, y, z) };
    Ok(())
}

/// Runs a vertex or fragment shader, and gives the buffers that its targets will be copied to.
pub fn render<'f>(
    frame: &'f Frame,
    drawing: &Drawing,
    code: &[u32],
    layout: vk::PipelineLayout,
) -> Result<Vec<Buffer<'f>>, Problem> {
    let target = |&format| {
        let (dim, size) = (Dim::D2, [drawing.size[0], drawing.size[1], 1]);
        let info = TextureInfo { dim, format, size, levels: 1, wrap: Wrap::Clamp, shadow: false };
        Image::new(frame, info, vk::ImageUsageFlags::COLOR_ATTACHMENT)
    };
    let targets = drawing.targets.iter().map(target).collect::<Result<Vec<_>, _>>()?;
    match drawing.purpose {
        Purpose::Vertex => compile(frame, drawing, code, &passthrough::fragment(drawing), layout)?,
        _ => compile(frame, drawing, &passthrough::vertex(drawing), code, layout)?,
    }
    draw(frame, drawing, &targets)?;
    frame.barrier();
    let download = |target: &Image| {
        let buffer = frame.buffer(&vec![0; drawing.target_bytes()])?;
        target.download(frame, buffer);
        Ok(buffer)
    };
    targets.iter().map(download).collect()
}

/// Fills a multisampled image.
pub fn fill(frame: &Frame, drawing: &Drawing, image: Image) -> Result<(), Problem> {
    let (vertex, fragment) = (passthrough::vertex(drawing), passthrough::fragment(drawing));
    compile(frame, drawing, &vertex, &fragment, layout(frame, &[], &[])?)?;
    Ok(draw(frame, drawing, &[image])?)
}

fn stage(
    frame: &Frame,
    stage: vk::ShaderStageFlags,
    code: &[u32],
) -> Result<vk::PipelineShaderStageCreateInfo<'static>, Problem> {
    let info = vk::ShaderModuleCreateInfo::default().code(code);
    // SAFETY: the module declares only what the device has enabled.
    let module = unsafe { frame.device.create_shader_module(&info, None) }.map_err(refusal)?;
    let module = frame.keep(module, ash::Device::destroy_shader_module);
    Ok(vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main"))
}

/// An error from compiling is the compiler's refusal, unless the machine is to blame.
fn refusal(error: vk::Result) -> Problem {
    match error.into() {
        exhausted @ Problem::Exhausted(_) => exhausted,
        _ => Problem::Refused(format!("error: no pipeline was created: {error:?}")),
    }
}

fn bind(
    frame: &Frame,
    point: vk::PipelineBindPoint,
    created: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>,
) -> Result<(), Problem> {
    let pipeline = created.map_err(|(_, error)| refusal(error))?[0];
    let pipeline = frame.keep(pipeline, ash::Device::destroy_pipeline);
    // SAFETY: the frame is recording, and the pipeline was made for this bind point.
    unsafe { frame.device.cmd_bind_pipeline(frame.commands, point, pipeline) };
    Ok(())
}

/// Makes and binds the pipeline for a drawing.
fn compile(
    frame: &Frame,
    drawing: &Drawing,
    vertex: &[u32],
    fragment: &[u32],
    layout: vk::PipelineLayout,
) -> Result<(), Problem> {
    let stages = [
        stage(frame, vk::ShaderStageFlags::VERTEX, vertex)?,
        stage(frame, vk::ShaderStageFlags::FRAGMENT, fragment)?,
    ];
    let (mut bindings, mut attributes) = (Vec::new(), Vec::new());
    for (stream, binding) in drawing.streams.iter().zip(0..) {
        let (stride, format) = (4 * u32::from(stream.shape.lanes), attribute_format(stream.shape));
        bindings.push(vk::VertexInputBindingDescription::default().binding(binding).stride(stride));
        let location = binding;
        attributes.push(vk::VertexInputAttributeDescription {
            location,
            binding,
            format,
            offset: 0,
        });
    }
    let input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_binding_descriptions(&bindings)
        .vertex_attribute_descriptions(&attributes);
    let assembly =
        vk::PipelineInputAssemblyStateCreateInfo::default().topology(match drawing.purpose {
            Purpose::Fragment => vk::PrimitiveTopology::TRIANGLE_LIST,
            Purpose::Vertex | Purpose::Samples => vk::PrimitiveTopology::POINT_LIST,
        });
    let scissors = [area(drawing)];
    let viewport =
        vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissors(&scissors);
    let dynamic =
        vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&[vk::DynamicState::VIEWPORT]);
    let rasterization = vk::PipelineRasterizationStateCreateInfo::default()
        .front_face(vk::FrontFace::CLOCKWISE)
        .line_width(1.0);
    let multisample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(images::samples(drawing.purpose == Purpose::Samples));
    let formats: Vec<_> = drawing.targets.iter().copied().map(images::format).collect();
    let write = vk::PipelineColorBlendAttachmentState::default()
        .color_write_mask(vk::ColorComponentFlags::RGBA);
    let writes = vec![write; formats.len()];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&writes);
    let mut rendering =
        vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&formats);
    let infos = [vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(&input)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .dynamic_state(&dynamic)
        .rasterization_state(&rasterization)
        .multisample_state(&multisample)
        .color_blend_state(&blend)
        .layout(layout)
        .push_next(&mut rendering)];
    // SAFETY: the layout has every descriptor that the modules declare.
    let created =
        unsafe { frame.device.create_graphics_pipelines(Default::default(), &infos, None) };
    bind(frame, vk::PipelineBindPoint::GRAPHICS, created)
}

/// Clears the targets to zero and draws on them.
fn draw(frame: &Frame, drawing: &Drawing, targets: &[Image]) -> VkResult<()> {
    let attachment = |target: &Image| {
        vk::RenderingAttachmentInfo::default()
            .image_view(target.view)
            .image_layout(LAYOUT)
            .load_op(vk::AttachmentLoadOp::CLEAR)
            .store_op(vk::AttachmentStoreOp::STORE)
    };
    let attachments: Vec<_> = targets.iter().map(attachment).collect();
    let rendering = vk::RenderingInfo::default()
        .render_area(area(drawing))
        .layer_count(1)
        .color_attachments(&attachments);
    let (device, commands) = (frame.device, frame.commands);
    let draw_in = |corner: [u32; 2], size: [u32; 2], first, count| {
        let ([x, y], [width, height]) = (corner.map(|n| n as f32), size.map(|n| n as f32));
        let viewport = vk::Viewport { x, y, width, height, min_depth: 0.0, max_depth: 1.0 };
        // SAFETY: rendering has begun, and the bound buffers hold these vertices.
        unsafe {
            device.cmd_set_viewport(commands, 0, &[viewport]);
            device.cmd_draw_indexed(commands, count, 1, first, 0, 0);
        }
    };
    // SAFETY: the frame is recording, and keeps the buffers and targets alive.
    unsafe {
        for (stream, binding) in drawing.streams.iter().zip(0..) {
            let buffers = [frame.buffer(&stream.bytes)?.handle];
            device.cmd_bind_vertex_buffers(commands, binding, &buffers, &[0]);
        }
        let indices = frame.buffer(&drawing.indices())?.handle;
        device.cmd_bind_index_buffer(commands, indices, 0, vk::IndexType::UINT32);
        device.cmd_begin_rendering(commands, &rendering);
    }
    match drawing.purpose {
        Purpose::Fragment => draw_in([0, 0], drawing.size, 0, drawing.vertices),
        _ => (0..drawing.vertices).for_each(|i| draw_in(drawing.pixel(i), [1, 1], i, 1)),
    }
    // SAFETY: rendering was begun above.
    unsafe { device.cmd_end_rendering(commands) };
    Ok(())
}

fn area(drawing: &Drawing) -> vk::Rect2D {
    vk::Extent2D { width: drawing.size[0], height: drawing.size[1] }.into()
}

fn attribute_format(shape: Shape) -> vk::Format {
    use vk::Format as F;
    let by_lanes = match shape.scalar {
        Scalar::F32 => {
            [F::R32_SFLOAT, F::R32G32_SFLOAT, F::R32G32B32_SFLOAT, F::R32G32B32A32_SFLOAT]
        }
        Scalar::I32 => [F::R32_SINT, F::R32G32_SINT, F::R32G32B32_SINT, F::R32G32B32A32_SINT],
        _ => [F::R32_UINT, F::R32G32_UINT, F::R32G32B32_UINT, F::R32G32B32A32_UINT],
    };
    by_lanes[usize::from(shape.lanes) - 1]
}
