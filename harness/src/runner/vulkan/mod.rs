//! The Vulkan runner.
//!
//! A job goes through these files in order. `shader` checks the module against what the device
//! `support`s. `resources` and `images` upload the launch's data, and `descriptors` binds it.
//! `pipeline` compiles the module and records a dispatch, or a draw in a `render_pass` with a shader
//! from `passthrough`. The `batch` owns all of these objects, and runs the commands.

mod batch;
mod bindings;
mod descriptors;
mod device;
mod editor;
mod fixups;
mod images;
pub mod passthrough;
mod pipeline;
mod render_pass;
mod resources;
mod shader;
mod support;

use ash::vk;
pub(super) use device::Vulkan;
use shadersmith::launch::{Output, Work};
use shadersmith::spirv::Module;

use super::drawing::{Drawing, depth_pixels};
use super::protocol::{Device, Job, Problem, Reply};
use super::server::Driver;
use batch::{Batch, Buffer};
pub use bindings::Binding;
use descriptors::Bound;
use passthrough::locations;
use pipeline::Stage;
pub use shader::Shader;
pub use support::device_extension;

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

/// The buffer that will hold an output once the batch has run, and how many of its bytes count.
type Pending<'b> = (Output, Buffer<'b>, usize);

impl Driver for Vulkan {
    fn device(&self) -> Device {
        self.description.clone()
    }

    fn run(&self, job: &Job) -> Reply {
        let launch = &job.launch;
        let mut module = Module::parse(&job.program).map_err(|error| {
            Problem::Refused(format!("error: the module is unreadable: {error}"))
        })?;
        if job.is_emitted {
            module = fixups::apply(&module, job, &self.support)?;
        }
        let shader = Shader::new(&module, launch)?;
        shader.check(self, job.bindings)?;

        let batch = Batch::begin(self)?;
        let uploaded = resources::upload(&batch, launch)?;
        let bound = descriptors::bind(&batch, &shader, job.bindings, &uploaded)?;
        batch.barrier();
        let mut pending = match launch.work {
            Work::Dispatch(groups) => {
                let stage = Stage::of(launch, module.words().collect());
                pipeline::dispatch(&batch, &stage, bound.layout, groups)?;
                Vec::new()
            }
            Work::Vertices(count) => draw_vertices(&batch, job, &shader, &bound, count)?,
            Work::Fragments(size) => draw_fragments(&batch, job, &shader, &bound, size)?,
        };
        batch.barrier();
        for (output, length) in launch.read_back() {
            if let Output::Resource(index) = output {
                pending.push((output, uploaded[index].download(&batch)?, length));
            }
        }
        batch.submit()?;
        let read = |&(output, buffer, length): &Pending| match output {
            Output::Depth => (output, depth_pixels(&buffer.read(length))),
            _ => (output, buffer.read(length)),
        };
        Ok(pending.iter().map(read).collect())
    }
}

fn draw_vertices<'b>(
    batch: &'b Batch,
    job: &Job,
    shader: &Shader,
    bound: &Bound,
    count: u32,
) -> Result<Vec<Pending<'b>>, Problem> {
    let outputs = &job.launch.outputs;
    let (words, attributes, names) = if !job.is_emitted {
        passthrough::with_position_as_output(shader)
    } else if batch.vulkan.support.has_default_point_size() {
        (shader.module.words().collect(), outputs.clone(), locations(outputs))
    } else {
        (passthrough::with_point_size(shader), outputs.clone(), locations(outputs))
    };
    let stage = Stage::of(&job.launch, words);

    // A shader may have more outputs than a device has targets. It is then drawn several times,
    // which is sound because Vulkan may run a vertex shader any number of times for one vertex.
    let most = batch.vulkan.limits.max_color_attachments as usize;
    let mut pending = Vec::new();
    for first in (0..attributes.len().max(1)).step_by(most) {
        let outputs = &attributes[first..attributes.len().min(first + most)];
        let drawing = Drawing::vertex(count, &job.launch, outputs);
        pending.extend(render_pass::run(batch, &drawing, &stage, bound, &names[first..])?);
    }
    Ok(pending)
}

fn draw_fragments<'b>(
    batch: &'b Batch,
    job: &Job,
    shader: &Shader,
    bound: &Bound,
    size: [u32; 2],
) -> Result<Vec<Pending<'b>>, Problem> {
    let words = if job.is_emitted {
        shader.module.words().collect()
    } else {
        passthrough::with_flat_inputs(shader)
    };
    let (drawing, stage) = (Drawing::fragment(size, &job.launch), Stage::of(&job.launch, words));
    render_pass::run(batch, &drawing, &stage, bound, &locations(&job.launch.outputs))
}
