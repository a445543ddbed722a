//! The OpenGL runner. It runs GLSL with the resources that a generated case can have.

mod batch;
mod context;
pub mod passthrough;
mod programs;
mod textures;

use glow::HasContext;
use shadersmith::launch::{Kind, Launch, Output, Readback, Work};

pub use context::LACKS;
pub(super) use context::OpenGl;

use super::drawing::{Drawing, depth_pixels};
use super::protocol::{Device, Job, Problem, Reply};
use super::server::Driver;
use batch::Batch;

/// For each kind of resource, the limits on how many a compute, vertex and fragment shader has.
#[rustfmt::skip]
const RESOURCE_LIMITS: [(&str, [u32; 3]); 4] = {
    use glow::*;
    [
        ("uniform buffers", [MAX_COMPUTE_UNIFORM_BLOCKS, MAX_VERTEX_UNIFORM_BLOCKS, MAX_FRAGMENT_UNIFORM_BLOCKS]),
        ("storage buffers", [MAX_COMPUTE_SHADER_STORAGE_BLOCKS, MAX_VERTEX_SHADER_STORAGE_BLOCKS, MAX_FRAGMENT_SHADER_STORAGE_BLOCKS]),
        ("samplers", [MAX_COMPUTE_TEXTURE_IMAGE_UNITS, MAX_VERTEX_TEXTURE_IMAGE_UNITS, MAX_TEXTURE_IMAGE_UNITS]),
        ("storage images", [MAX_COMPUTE_IMAGE_UNIFORMS, MAX_VERTEX_IMAGE_UNIFORMS, MAX_FRAGMENT_IMAGE_UNIFORMS]),
    ]
};

impl Driver for OpenGl {
    fn device(&self) -> Device {
        self.description.clone()
    }

    fn run(&self, Job { launch, program, .. }: &Job) -> Reply {
        let source = String::from_utf8_lossy(program);
        self.check_extensions(&source)?;
        self.check_limits(launch)?;
        let batch = Batch::new(&self.gl);
        let objects = launch
            .resources
            .chunk_by(|a, b| a.binding == b.binding)
            .flat_map(|array| (0..).zip(array));
        let objects = objects.map(|(element, resource)| batch.bind(resource, element));
        let objects = objects.collect::<Result<Vec<_>, _>>()?;
        batch.check()?;
        let render = |drawing| programs::render(&batch, &drawing, &source);
        let targets = match launch.work {
            Work::Dispatch(groups) => {
                programs::dispatch(&batch, &source, groups)?;
                Vec::new()
            }
            Work::Vertices(count) => render(Drawing::vertex(count, launch, &launch.outputs))?,
            Work::Fragments(size) => render(Drawing::fragment(size, launch))?,
        };
        // SAFETY: the context is current.
        unsafe { self.gl.memory_barrier(glow::ALL_BARRIER_BITS) };
        let (mut readback, mut targets) = (Readback::new(), targets.iter());
        for (output, length) in launch.read_back() {
            let object = match output {
                Output::Resource(index) => &objects[index],
                _ => targets.next().expect("each output has a target, in order"),
            };
            let bytes = match output {
                Output::Depth => depth_pixels(&batch.read(object, length / Launch::PIXEL * 4)),
                _ => batch.read(object, length),
            };
            readback.insert(output, bytes);
        }
        batch.check()?;
        Ok(readback)
    }
}

impl OpenGl {
    /// Reports a shader as unsupported if it requires an extension that the driver lacks, since the
    /// driver's refusal would be no bug.
    fn check_extensions(&self, source: &str) -> Result<(), Problem> {
        let source = without_vulkan(source);
        let mut required = required_extensions(&source);
        let lacked = required.find(|&name| !self.gl.supported_extensions().contains(name));
        lacked.map_or(Ok(()), |name| Err(Problem::lacks(name)))
    }

    /// Reports a launch as unsupported if it exceeds the device's resource limits, since a failure
    /// to link would be no bug.
    fn check_limits(&self, launch: &Launch) -> Result<(), Problem> {
        // SAFETY: the context is current, and each limit is one integer.
        let limit = |name| unsafe { self.gl.get_parameter_i32(name) } as u32;
        let stage = match launch.work {
            Work::Dispatch(_) => 0,
            Work::Vertices(_) => 1,
            Work::Fragments(_) => 2,
        };
        let mut counts = [0; RESOURCE_LIMITS.len()];
        for resource in &launch.resources {
            let row = match resource.kind {
                Kind::UniformBuffer => {
                    let most = limit(glow::MAX_UNIFORM_BLOCK_SIZE);
                    Problem::check_limit("bytes to a uniform buffer", resource.data.len(), most)?;
                    0
                }
                Kind::StorageBuffer => 1,
                Kind::Sampled { .. } | Kind::Sampler(_) => 2,
                Kind::Storage(_) | Kind::InputAttachment(_) => 3,
            };
            counts[row] += 1;
        }
        for (count, (what, by_stage)) in counts.into_iter().zip(RESOURCE_LIMITS) {
            Problem::check_limit(what, count, limit(by_stage[stage]))?;
        }
        Ok(())
    }
}

/// GLSL as OpenGL sees it, with each `#ifdef VULKAN` replaced by its `#else` part.
pub fn without_vulkan(source: &str) -> String {
    // Within such a conditional, this says whether the line is kept.
    let (mut text, mut keeps) = (String::new(), None);
    for line in source.split_inclusive('\n') {
        match (line.trim(), keeps) {
            ("#ifdef VULKAN", _) => keeps = Some(false),
            ("#else", Some(_)) => keeps = Some(true),
            ("#endif", Some(_)) => keeps = None,
            (_, Some(false)) => {}
            _ => text += line,
        }
    }
    text
}

/// The extensions that GLSL requires.
pub fn required_extensions(source: &str) -> impl Iterator<Item = &str> {
    let directives = source.lines().filter_map(|line| line.trim().strip_prefix("#extension"));
    let directives = directives.filter_map(|rest| rest.split_once(':'));
    directives.filter(|(_, behaviour)| behaviour.trim() == "require").map(|(name, _)| name.trim())
}

#[test]
fn extensions_for_vulkan_are_not_asked_of_opengl() {
    let source = "#ifdef VULKAN\n#extension GL_EXT_a : require\n#else\n#extension GL_AMD_b : require\n\
                  #endif\n#extension GL_EXT_c : enable\n#extension GL_ARB_d : require";
    let source = without_vulkan(source);
    assert_eq!(Vec::from_iter(required_extensions(&source)), ["GL_AMD_b", "GL_ARB_d"]);
}
