//! The OpenGL runner.

mod context;
mod frame;
mod programs;
mod textures;

use glow::HasContext;
use shadersmith::emit::{Interface, ResourceKind};
use shadersmith::ir::Stage;

pub(super) use context::OpenGl;

use super::drawing::Drawing;
use super::protocol::{Device, Job, Problem, Reply};
use super::server::Driver;
use frame::Frame;

impl Driver for OpenGl {
    fn device(&self) -> Device {
        self.description.clone()
    }

    fn run(&self, job: &Job, interface: &Interface) -> Reply {
        let source = String::from_utf8_lossy(&job.program);
        self.check_extensions(&source)?;
        self.check_limits(interface)?;
        let frame = Frame::new(&self.gl);
        let bound = interface.resources.iter().map(|resource| frame.bind(resource));
        let bound = bound.collect::<Result<Vec<_>, _>>()?;
        frame.check()?;
        let targets = match interface.stage {
            Stage::Compute { .. } => {
                programs::dispatch(&frame, &source, interface.launch)?;
                Vec::new()
            }
            Stage::Vertex => programs::render(&frame, &Drawing::vertex(interface), &source)?,
            Stage::Fragment => programs::render(&frame, &Drawing::fragment(interface), &source)?,
        };
        // SAFETY: the context is current.
        unsafe { self.gl.memory_barrier(glow::ALL_BARRIER_BITS) };
        let results = interface.resources.iter().zip(&bound).filter(|(r, _)| r.is_read_back());
        let objects = results.map(|(_, object)| object).chain(&targets);
        let read = objects.zip(interface.slots()).map(|(object, (_, n))| frame.read(object, n));
        let read = read.collect();
        frame.check()?;
        Ok(read)
    }
}

impl OpenGl {
    /// Refusing an extension that it never offered is no fault of the driver's.
    fn check_extensions(&self, source: &str) -> Result<(), Problem> {
        let mut required = required_extensions(source).into_iter();
        let lacked = required.find(|&name| !self.gl.supported_extensions().contains(name));
        lacked.map_or(Ok(()), |name| Err(Problem::lacks(name)))
    }

    /// A program past these limits fails to link, and rightly.
    fn check_limits(&self, interface: &Interface) -> Result<(), Problem> {
        use glow::*;
        let stage = match interface.stage {
            Stage::Compute { .. } => 0,
            Stage::Vertex => 1,
            Stage::Fragment => 2,
        };
        // SAFETY: the context is current, and each limit is one integer.
        let limit = |name| unsafe { self.gl.get_parameter_i32(name) } as u32;
        for resource in &interface.resources {
            let (what, by_stage) = match resource.kind {
                ResourceKind::UniformBuffer => {
                    let (length, most) = (resource.bytes.len(), limit(MAX_UNIFORM_BLOCK_SIZE));
                    Problem::check_limit("bytes to a uniform buffer", length, most)?;
                    let names = [
                        MAX_COMPUTE_UNIFORM_BLOCKS,
                        MAX_VERTEX_UNIFORM_BLOCKS,
                        MAX_FRAGMENT_UNIFORM_BLOCKS,
                    ];
                    ("uniform buffers", names)
                }
                ResourceKind::StorageBuffer => (
                    "storage buffers",
                    [
                        MAX_COMPUTE_SHADER_STORAGE_BLOCKS,
                        MAX_VERTEX_SHADER_STORAGE_BLOCKS,
                        MAX_FRAGMENT_SHADER_STORAGE_BLOCKS,
                    ],
                ),
                ResourceKind::Sampler(_) => (
                    "samplers",
                    [
                        MAX_COMPUTE_TEXTURE_IMAGE_UNITS,
                        MAX_VERTEX_TEXTURE_IMAGE_UNITS,
                        MAX_TEXTURE_IMAGE_UNITS,
                    ],
                ),
                ResourceKind::Image(_) => (
                    "storage images",
                    [
                        MAX_COMPUTE_IMAGE_UNIFORMS,
                        MAX_VERTEX_IMAGE_UNIFORMS,
                        MAX_FRAGMENT_IMAGE_UNIFORMS,
                    ],
                ),
            };
            let kind = std::mem::discriminant(&resource.kind);
            let alike =
                interface.resources.iter().filter(|r| std::mem::discriminant(&r.kind) == kind);
            Problem::check_limit(what, alike.count(), limit(by_stage[stage]))?;
        }
        if let Stage::Compute { workgroup_size } = interface.stage {
            let all = workgroup_size.iter().product::<u32>() as usize;
            let most = limit(MAX_COMPUTE_WORK_GROUP_INVOCATIONS);
            Problem::check_limit("invocations to a workgroup", all, most)?;
        }
        Ok(())
    }
}

/// The extensions that GLSL requires of OpenGL, which are those outside `#ifdef VULKAN`.
fn required_extensions(source: &str) -> Vec<&str> {
    let (mut required, mut for_vulkan) = (Vec::new(), false);
    for line in source.lines().map(str::trim) {
        match line {
            "#ifdef VULKAN" => for_vulkan = true,
            "#else" | "#endif" => for_vulkan = false,
            _ => {}
        }
        if let Some((name, behaviour)) =
            line.strip_prefix("#extension").and_then(|rest| rest.split_once(':'))
            && behaviour.trim() == "require"
            && !for_vulkan
        {
            required.push(name.trim());
        }
    }
    required
}

#[test]
fn extensions_for_vulkan_are_not_asked_of_opengl() {
    let source = "#ifdef VULKAN\n#extension GL_EXT_a : require\n#else\n#extension GL_AMD_b : require\n\
                  #endif\n#extension GL_EXT_c : enable\n#extension GL_ARB_d : require";
    assert_eq!(required_extensions(source), ["GL_AMD_b", "GL_ARB_d"]);
}
