//! Compiling and binding pipelines.

use std::collections::BTreeMap;
use std::ffi::CString;

use ash::prelude::VkResult;
use ash::vk;
use shadersmith::ir::{Scalar, Shape};
use shadersmith::launch::{Data, Launch};

use super::batch::Batch;
use crate::runner::drawing::{Drawing, Purpose};
use crate::runner::protocol::Problem;

/// The code for one stage of a pipeline.
pub struct Stage {
    words: Vec<u32>,
    entry: CString,
    /// Where each specialization constant is in `constant_bytes`.
    constants: Vec<vk::SpecializationMapEntry>,
    constant_bytes: Vec<u8>,
}

impl Stage {
    /// The shader under test.
    pub fn of(launch: &Launch, words: Vec<u32>) -> Self {
        Self::new(words, &launch.entry, &launch.specialization)
    }

    /// One of the runner's own shaders.
    pub fn passthrough(words: Vec<u32>) -> Self {
        Self::new(words, "main", &BTreeMap::new())
    }

    fn new(words: Vec<u32>, entry: &str, specialization: &BTreeMap<u32, Data>) -> Self {
        let (mut constants, mut constant_bytes) = (Vec::new(), Vec::new());
        for (&constant_id, data) in specialization {
            let offset = constant_bytes.len() as u32;
            constants.push(vk::SpecializationMapEntry { constant_id, offset, size: data.len() });
            constant_bytes.extend_from_slice(data);
        }
        let entry = CString::new(entry).expect("a name in a module ends at its first null");
        Self { words, entry, constants, constant_bytes }
    }

    fn specialization(&self) -> vk::SpecializationInfo<'_> {
        vk::SpecializationInfo::default().map_entries(&self.constants).data(&self.constant_bytes)
    }

    fn create<'a>(
        &'a self,
        batch: &Batch,
        stage: vk::ShaderStageFlags,
        specialization: &'a vk::SpecializationInfo,
    ) -> Result<vk::PipelineShaderStageCreateInfo<'a>, Problem> {
        let info = vk::ShaderModuleCreateInfo::default().code(&self.words);
        // SAFETY: the module declares only what the device has enabled.
        let module = unsafe { batch.device.create_shader_module(&info, None) }.map_err(refusal)?;
        let module = batch.keep(module, ash::Device::destroy_shader_module);
        let info = vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module);
        Ok(info.name(&self.entry).specialization_info(specialization))
    }
}

pub fn layout(
    batch: &Batch,
    sets: &[vk::DescriptorSetLayout],
    constants: &[vk::PushConstantRange],
) -> VkResult<vk::PipelineLayout> {
    let info =
        vk::PipelineLayoutCreateInfo::default().set_layouts(sets).push_constant_ranges(constants);
    // SAFETY: the set layouts are alive, and they and the range are within the device's limits.
    let layout = unsafe { batch.device.create_pipeline_layout(&info, None) }?;
    Ok(batch.keep(layout, ash::Device::destroy_pipeline_layout))
}

/// Compiles a compute shader, and records its dispatch.
pub fn dispatch(
    batch: &Batch,
    shader: &Stage,
    layout: vk::PipelineLayout,
    [x, y, z]: [u32; 3],
) -> Result<(), Problem> {
    let specialization = shader.specialization();
    let stage = shader.create(batch, vk::ShaderStageFlags::COMPUTE, &specialization)?;
    let infos = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout)];
    // SAFETY: the layout has every descriptor that the shader uses.
    let created =
        unsafe { batch.device.create_compute_pipelines(Default::default(), &infos, None) };
    bind(batch, vk::PipelineBindPoint::COMPUTE, created)?;
    // SAFETY: the batch is recording, with the pipeline and its resources bound.
    unsafe { batch.device.cmd_dispatch(batch.commands, x, y, z) };
    Ok(())
}

/// Compiles and binds the pipeline for a drawing. Stream *i* comes from vertex buffer *i*.
pub fn bind_graphics(
    batch: &Batch,
    drawing: &Drawing,
    [vertex, fragment]: [&Stage; 2],
    layout: vk::PipelineLayout,
    render_pass: vk::RenderPass,
) -> Result<(), Problem> {
    let specializations = [vertex, fragment].map(Stage::specialization);
    let stages = [
        vertex.create(batch, vk::ShaderStageFlags::VERTEX, &specializations[0])?,
        fragment.create(batch, vk::ShaderStageFlags::FRAGMENT, &specializations[1])?,
    ];
    let (mut bindings, mut attributes) = (Vec::new(), Vec::new());
    for (binding, stream) in (0..).zip(&drawing.streams) {
        let (stride, format) = (4 * u32::from(stream.shape.lanes), attribute_format(stream.shape));
        bindings.push(vk::VertexInputBindingDescription::default().binding(binding).stride(stride));
        let attribute = vk::VertexInputAttributeDescription::default().binding(binding);
        attributes.push(attribute.location(stream.location).format(format));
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
        .rasterization_samples(vk::SampleCountFlags::from_raw(drawing.samples));
    let write = vk::PipelineColorBlendAttachmentState::default()
        .color_write_mask(vk::ColorComponentFlags::RGBA);
    let writes = vec![write; drawing.target_locations()];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&writes);
    let depth = vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(drawing.has_depth)
        .depth_write_enable(drawing.has_depth)
        .depth_compare_op(vk::CompareOp::ALWAYS);
    let infos = [vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(&input)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .dynamic_state(&dynamic)
        .rasterization_state(&rasterization)
        .multisample_state(&multisample)
        .depth_stencil_state(&depth)
        .color_blend_state(&blend)
        .layout(layout)
        .render_pass(render_pass)];
    // SAFETY: the layout has every descriptor that the shaders use, and the pass has their targets.
    let created =
        unsafe { batch.device.create_graphics_pipelines(Default::default(), &infos, None) };
    bind(batch, vk::PipelineBindPoint::GRAPHICS, created)
}

fn bind(
    batch: &Batch,
    point: vk::PipelineBindPoint,
    created: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>,
) -> Result<(), Problem> {
    let pipeline = created.map_err(|(_, error)| refusal(error))?[0];
    let pipeline = batch.keep(pipeline, ash::Device::destroy_pipeline);
    // SAFETY: the batch is recording, and the pipeline was made for this bind point.
    unsafe { batch.device.cmd_bind_pipeline(batch.commands, point, pipeline) };
    Ok(())
}

/// An error from compiling is the compiler's refusal, unless the machine ran out of something.
fn refusal(error: vk::Result) -> Problem {
    match error.into() {
        exhausted @ Problem::Exhausted(_) => exhausted,
        _ => Problem::Refused(format!("error: no pipeline was created: {error:?}")),
    }
}

pub fn area(drawing: &Drawing) -> vk::Rect2D {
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
