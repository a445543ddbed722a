//! The Vulkan runner.

mod descriptors;
mod device;
mod frame;
mod images;
mod passthrough;
mod pipeline;
mod reflect;
mod support;

use ash::vk;
use shadersmith::emit::{Interface, ResourceKind};
use shadersmith::ir::Stage;

pub(super) use device::Vulkan;

use super::drawing::Drawing;
use super::protocol::{Device, Job, Problem, Reply};
use super::server::Driver;
use descriptors::Bound;
use frame::Frame;
use reflect::Reflection;

impl From<vk::Result> for Problem {
    fn from(error: vk::Result) -> Self {
        let message = format!("a Vulkan call failed: {error:?}");
        match error {
            vk::Result::ERROR_OUT_OF_HOST_MEMORY
            | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
            | vk::Result::ERROR_MEMORY_MAP_FAILED
            | vk::Result::ERROR_TOO_MANY_OBJECTS
            | vk::Result::ERROR_DEVICE_LOST => Self::Exhausted(message),
            _ => Self::Unsupported(message),
        }
    }
}

impl Driver for Vulkan {
    fn device(&self) -> Device {
        self.description.clone()
    }

    fn run(&self, job: &Job, interface: &Interface) -> Reply {
        let mut code = ash::util::read_spv(&mut std::io::Cursor::new(&job.program))
            .map_err(|error| Problem::Refused(error.to_string()))?;
        let module =
            rspirv::dr::load_words(&code).map_err(|_| reflect::unreadable("instructions"))?;
        for declared in &module.capabilities {
            self.support.check_capability(declared.operands[0].unwrap_capability() as u32)?;
        }
        for declared in &module.extensions {
            self.support.check_extension(declared.operands[0].unwrap_literal_string())?;
        }
        let reflection = Reflection::new(&module, job.bindings, interface.stage)?;
        if interface.stage == Stage::Vertex && !self.support.has_default_point_size() {
            code = passthrough::with_point_size(module).unwrap_or(code);
        }
        self.check_limits(interface)?;

        let frame = Frame::begin(self)?;
        let bound = interface.resources.iter().map(|resource| Bound::new(&frame, resource));
        let bound = bound.collect::<Result<Vec<_>, _>>()?;
        let layout = descriptors::bind(&frame, interface, &reflection.descriptors, &bound)?;
        frame.barrier();
        let targets = match interface.stage {
            Stage::Compute { .. } => {
                pipeline::dispatch(&frame, &code, layout, interface.launch)?;
                Vec::new()
            }
            Stage::Vertex => pipeline::render(&frame, &Drawing::vertex(interface), &code, layout)?,
            Stage::Fragment => {
                pipeline::render(&frame, &Drawing::fragment(interface), &code, layout)?
            }
        };
        frame.barrier();

        let results = interface.resources.iter().zip(&bound).filter(|(r, _)| r.is_read_back());
        let buffers: Vec<_> = results.map(|(_, bound)| bound.read_back(&frame)).collect();
        frame.submit()?;
        let slots = buffers.iter().chain(&targets).zip(interface.slots());
        Ok(slots.map(|(buffer, (_, length))| buffer.read(length)).collect())
    }
}

impl Vulkan {
    fn check_limits(&self, interface: &Interface) -> Result<(), Problem> {
        let limits = &self.limits;
        let mut counts = [0; 4];
        for resource in &interface.resources {
            let length = resource.bytes.len();
            match resource.kind {
                ResourceKind::UniformBuffer => {
                    let limit = limits.max_uniform_buffer_range;
                    Problem::check_limit("bytes to a uniform buffer", length, limit)?;
                    counts[0] += 1;
                }
                ResourceKind::StorageBuffer => counts[1] += 1,
                ResourceKind::Sampler(_) => counts[2] += 1,
                ResourceKind::Image(_) => counts[3] += 1,
            }
        }
        let most = [
            ("uniform buffers", limits.max_per_stage_descriptor_uniform_buffers),
            ("storage buffers", limits.max_per_stage_descriptor_storage_buffers),
            ("samplers", limits.max_per_stage_descriptor_samplers),
            ("storage images", limits.max_per_stage_descriptor_storage_images),
        ];
        for (count, (what, limit)) in counts.into_iter().zip(most) {
            Problem::check_limit(what, count, limit)?;
        }
        if let Stage::Compute { workgroup_size: size } = interface.stage {
            let (all, limit) =
                (size.iter().product::<u32>(), limits.max_compute_work_group_invocations);
            Problem::check_limit("invocations to a workgroup", all as usize, limit)?;
            for (size, limit) in size.into_iter().zip(limits.max_compute_work_group_size) {
                Problem::check_limit("invocations along an axis", size as usize, limit)?;
            }
        }
        Problem::check_limit("targets", interface.outputs.len(), limits.max_color_attachments)
    }
}
