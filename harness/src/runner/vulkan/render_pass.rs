//! Recording a [`Drawing`].

use std::collections::BTreeMap;

use ash::prelude::VkResult;
use ash::vk;
use shadersmith::launch::{Output, TexelFormat};

use super::batch::Batch;
use super::descriptors::Bound;
use super::images::{self, Image, LAYOUT};
use super::pipeline::{self, Stage};
use super::{Pending, passthrough};
use crate::runner::drawing::{Drawing, Purpose};
use crate::runner::protocol::Problem;

/// Draws with the shader under test, and copies each target to a buffer for the output of that name.
pub fn run<'b>(
    batch: &'b Batch,
    drawing: &Drawing,
    shader: &Stage,
    bound: &Bound,
    names: &[Output],
) -> Result<Vec<Pending<'b>>, Problem> {
    let mut targets = Vec::new();
    for target in &drawing.targets {
        let texture = drawing.texture(target.format);
        targets.push(Image::new(batch, texture, vk::ImageUsageFlags::COLOR_ATTACHMENT)?);
    }
    if drawing.has_depth {
        let usage = vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT;
        targets.push(Image::new(batch, drawing.texture(TexelFormat::D32f), usage)?);
    }
    if drawing.purpose == Purpose::Vertex {
        let fragment = Stage::passthrough(passthrough::fragment(drawing));
        record(batch, drawing, [shader, &fragment], bound, &targets)?;
    } else {
        let vertex = Stage::passthrough(passthrough::vertex(drawing));
        record(batch, drawing, [&vertex, shader], bound, &targets)?;
    }
    batch.barrier();
    let mut pending = Vec::new();
    let names = names[..drawing.targets.len()].iter().chain([&Output::Depth]);
    for (target, &name) in targets.iter().zip(names) {
        let buffer = batch.buffer(&vec![0; target.texture.bytes() as usize])?;
        target.download(batch, buffer);
        pending.push((name, buffer, drawing.result_bytes().min(buffer.length)));
    }
    Ok(pending)
}

/// Fills a multisampled image.
pub fn fill(batch: &Batch, drawing: &Drawing, image: Image) -> Result<(), Problem> {
    let stages =
        [passthrough::vertex(drawing), passthrough::fragment(drawing)].map(Stage::passthrough);
    let layout = pipeline::layout(batch, &[], &[])?;
    let bound = Bound { layout, input_attachments: BTreeMap::new() };
    record(batch, drawing, stages.each_ref(), &bound, &[image])
}

/// Clears the targets to zero, and draws on them. A depth target comes last.
fn record(
    batch: &Batch,
    drawing: &Drawing,
    stages: [&Stage; 2],
    bound: &Bound,
    targets: &[Image],
) -> Result<(), Problem> {
    check_limits(batch, drawing, bound)?;
    let (pass, framebuffer) = create(batch, drawing, targets, &bound.input_attachments)?;
    pipeline::bind_graphics(batch, drawing, stages, bound.layout, pass)?;
    let zeros = vec![vk::ClearValue::default(); targets.len()];
    let begin = vk::RenderPassBeginInfo::default()
        .render_pass(pass)
        .framebuffer(framebuffer)
        .render_area(pipeline::area(drawing))
        .clear_values(&zeros);
    let (device, commands) = (batch.device, batch.commands);
    // SAFETY: the batch is recording, and keeps the buffers and targets alive.
    unsafe {
        for (binding, stream) in (0..).zip(&drawing.streams) {
            let buffers = [batch.buffer(&stream.bytes)?.handle];
            device.cmd_bind_vertex_buffers(commands, binding, &buffers, &[0]);
        }
        let indices = batch.buffer(&drawing.indices())?.handle;
        device.cmd_bind_index_buffer(commands, indices, 0, vk::IndexType::UINT32);
        device.cmd_begin_render_pass(commands, &begin, vk::SubpassContents::INLINE);
    }
    let draw = |corner: [u32; 2], size: [u32; 2], first, count| {
        let ([x, y], [width, height]) = (corner.map(|n| n as f32), size.map(|n| n as f32));
        let viewport = vk::Viewport { x, y, width, height, min_depth: 0.0, max_depth: 1.0 };
        // SAFETY: the pass has begun, and the bound buffers hold these vertices.
        unsafe {
            device.cmd_set_viewport(commands, 0, &[viewport]);
            device.cmd_draw_indexed(commands, count, 1, first, 0, 0);
        }
    };
    if drawing.purpose == Purpose::Fragment {
        draw([0, 0], drawing.size, 0, drawing.vertices);
    } else {
        for vertex in 0..drawing.vertices {
            draw(drawing.pixel(vertex), [1, 1], vertex, 1);
        }
    }
    // SAFETY: the pass was begun above.
    unsafe { device.cmd_end_render_pass(commands) };
    Ok(())
}

fn check_limits(batch: &Batch, drawing: &Drawing, bound: &Bound) -> Result<(), Problem> {
    let limits = &batch.vulkan.limits;
    Problem::check_limit("targets", drawing.target_locations(), limits.max_color_attachments)?;
    Problem::check_limit(
        "pixels to a row",
        drawing.size[0] as usize,
        limits.max_framebuffer_width,
    )?;
    Problem::check_limit(
        "rows of pixels",
        drawing.size[1] as usize,
        limits.max_framebuffer_height,
    )?;
    Problem::check_limit(
        "vertex buffers",
        drawing.streams.len(),
        limits.max_vertex_input_bindings,
    )?;
    for stream in &drawing.streams {
        let most = limits.max_vertex_input_attributes;
        Problem::check_limit("vertex attributes", stream.location as usize + 1, most)?;
    }
    for varying in &drawing.varyings {
        let most =
            limits.max_vertex_output_components.min(limits.max_fragment_input_components) / 4;
        Problem::check_limit("locations between stages", varying.location as usize + 1, most)?;
    }
    for (&index, image) in &bound.input_attachments {
        let most = limits.max_per_stage_descriptor_input_attachments;
        Problem::check_limit("input attachments", index as usize + 1, most)?;
        if image.texture != drawing.texture(image.texture.format) {
            return Err(Problem::Unsupported(
                "an input attachment is not shaped like the target".into(),
            ));
        }
    }
    Ok(())
}

/// A pass with one subpass, and its framebuffer.
fn create(
    batch: &Batch,
    drawing: &Drawing,
    targets: &[Image],
    inputs: &BTreeMap<u32, Image>,
) -> VkResult<(vk::RenderPass, vk::Framebuffer)> {
    let (mut attachments, mut views) = (Vec::new(), Vec::new());
    // Puts an image at a shader's location or input index. Gaps before it stay unused.
    let mut attach =
        |references: &mut Vec<vk::AttachmentReference>, slot: u32, image: &Image, load| {
            let unused =
                vk::AttachmentReference { attachment: vk::ATTACHMENT_UNUSED, layout: LAYOUT };
            references.resize(references.len().max(slot as usize + 1), unused);
            references[slot as usize].attachment = views.len() as u32;
            views.push(image.view);
            attachments.push(
                vk::AttachmentDescription::default()
                    .format(images::format(image.texture.format))
                    .samples(vk::SampleCountFlags::from_raw(image.texture.samples))
                    .load_op(load)
                    .store_op(vk::AttachmentStoreOp::STORE)
                    .initial_layout(LAYOUT)
                    .final_layout(LAYOUT),
            );
        };
    let (mut written, mut depth, mut read) = (Vec::new(), Vec::new(), Vec::new());
    for (target, image) in drawing.targets.iter().zip(targets) {
        attach(&mut written, target.location, image, vk::AttachmentLoadOp::CLEAR);
    }
    if let Some(image) = targets.get(drawing.targets.len()) {
        attach(&mut depth, 0, image, vk::AttachmentLoadOp::CLEAR);
    }
    for (&index, image) in inputs {
        attach(&mut read, index, image, vk::AttachmentLoadOp::LOAD);
    }
    let subpass =
        vk::SubpassDescription::default().color_attachments(&written).input_attachments(&read);
    let subpasses =
        [depth.first().map_or(subpass, |depth| subpass.depth_stencil_attachment(depth))];
    let pass = vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses);
    let [width, height] = drawing.size;
    let framebuffer = vk::FramebufferCreateInfo::default()
        .attachments(&views)
        .width(width)
        .height(height)
        .layers(1);
    let device = batch.device;
    // SAFETY: each attachment was made for its use here, with the framebuffer's size.
    unsafe {
        let pass =
            batch.keep(device.create_render_pass(&pass, None)?, ash::Device::destroy_render_pass);
        let framebuffer = device.create_framebuffer(&framebuffer.render_pass(pass), None)?;
        Ok((pass, batch.keep(framebuffer, ash::Device::destroy_framebuffer)))
    }
}
