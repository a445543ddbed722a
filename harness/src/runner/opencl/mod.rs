//! The OpenCL runner. It runs a SPIR-V kernel whose arguments are the launch's buffers, in order.

mod device;

use std::ptr;

use opencl3::error_codes::{self, ClError};
use opencl3::kernel::Kernel;
use opencl3::memory::{self, Buffer, ClMem};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;
use shadersmith::launch::{Kind, Launch, Output, Readback, Resource, Work};

pub(super) use device::OpenCl;

use super::protocol::{Device, Job, Problem, Reply};
use super::server::Driver;

/// What an error from `call` says of a case that is within the device's limits.
fn failed(call: &'static str) -> impl Fn(ClError) -> Problem {
    move |error| match error.0 {
        error_codes::CL_OUT_OF_HOST_MEMORY | error_codes::CL_MEM_OBJECT_ALLOCATION_FAILURE => {
            Problem::Exhausted(format!("{call} failed with {error}"))
        }
        error_codes::CL_OUT_OF_RESOURCES => Problem::lacks(format!("the resources for {call}")),
        _ => Problem::Refused(format!("error: {call} failed with {error}")),
    }
}

impl Driver for OpenCl {
    fn device(&self) -> Device {
        self.description.clone()
    }

    fn run(&self, Job { launch, program, .. }: &Job) -> Reply {
        let Work::Dispatch(groups) = launch.work else { return Err(Problem::lacks("drawing")) };
        self.check_uniforms(launch)?;
        let program = self.build(program)?;
        let kernel = Kernel::create(&program, &launch.entry).map_err(failed("clCreateKernel"))?;
        let mut buffers = Vec::new();
        for (index, resource) in (0..).zip(&launch.resources) {
            let buffer = self.upload(resource)?;
            // SAFETY: each argument of an emitted kernel is a buffer, and this one outlives the run.
            unsafe { kernel.set_arg(index, &buffer.get()) }.map_err(failed("clSetKernelArg"))?;
            buffers.push(buffer);
        }
        self.dispatch(&kernel, groups)?;
        let mut readback = Readback::new();
        for (output, length) in launch.read_back() {
            let Output::Resource(index) = output else { continue };
            let mut bytes = vec![0; length];
            // SAFETY: the buffer has `length` bytes, and the read ends before the call returns.
            unsafe {
                self.queue.enqueue_read_buffer(&buffers[index], CL_BLOCKING, 0, &mut bytes, &[])
            }
            .map_err(failed("clEnqueueReadBuffer"))?;
            readback.insert(output, bytes);
        }
        Ok(readback)
    }
}

impl OpenCl {
    /// Reports a launch as unsupported if it exceeds the device's constant memory.
    fn check_uniforms(&self, launch: &Launch) -> Result<(), Problem> {
        let uniforms = launch.resources.iter().filter(|r| r.kind == Kind::UniformBuffer);
        let count = self.device.max_constant_args().map_err(failed("clGetDeviceInfo"))?;
        Problem::check_limit("constant arguments", uniforms.clone().count(), count)?;
        let bytes = self.device.max_constant_buffer_size().map_err(failed("clGetDeviceInfo"))?;
        let largest = uniforms.map(|uniform| uniform.data.len()).max().unwrap_or(0);
        Problem::check_limit("bytes to a constant buffer", largest, saturated(bytes))
    }

    fn build(&self, module: &[u8]) -> Result<Program, Problem> {
        let mut program = Program::create_from_il(&self.context, module)
            .map_err(failed("clCreateProgramWithIL"))?;
        match program.build(&[self.device.id()], "").map_err(failed("clBuildProgram")) {
            Ok(()) => Ok(program),
            Err(Problem::Refused(error)) => {
                let log = program.get_build_log(self.device.id()).unwrap_or_default();
                Err(Problem::Refused(if log.trim().is_empty() { error } else { log }))
            }
            Err(problem) => Err(problem),
        }
    }

    fn upload(&self, Resource { kind, data, .. }: &Resource) -> Result<Buffer<u8>, Problem> {
        let access = match kind {
            Kind::UniformBuffer => memory::CL_MEM_READ_ONLY,
            Kind::StorageBuffer => memory::CL_MEM_READ_WRITE,
            _ => return Err(Problem::Unsupported("the OpenCL runner binds only buffers".into())),
        };
        let (flags, bytes) = (access | memory::CL_MEM_COPY_HOST_PTR, data.as_ptr().cast_mut());
        // SAFETY: with `CL_MEM_COPY_HOST_PTR`, the driver only reads the bytes, during the call.
        unsafe { Buffer::create(&self.context, flags, data.len(), bytes.cast()) }
            .map_err(failed("clCreateBuffer"))
    }

    /// Runs workgroups of the size that the kernel declares, and waits for them.
    fn dispatch(&self, kernel: &Kernel, groups: [u32; 3]) -> Result<(), Problem> {
        let (id, query) = (self.device.id(), failed("clGetKernelWorkGroupInfo"));
        let local = kernel.get_compile_work_group_size(id).map_err(&query)?;
        let most = kernel.get_work_group_size(id).map_err(&query)? as u64;
        Problem::check_limit("work-items to a group", local.iter().product(), saturated(most))?;
        let used = kernel.get_local_mem_size(id).map_err(&query)? as usize;
        let most = self.device.local_mem_size().map_err(failed("clGetDeviceInfo"))?;
        Problem::check_limit("bytes of local memory", used, saturated(most))?;
        let global = [0, 1, 2].map(|axis| local[axis] * groups[axis] as usize);
        let (global, local) = (global.as_ptr(), local.as_ptr());
        // SAFETY: both sizes have three dimensions, and every argument has been set.
        unsafe {
            self.queue.enqueue_nd_range_kernel(kernel.get(), 3, ptr::null(), global, local, &[])
        }
        .and_then(|event| event.wait())
        .map_err(failed("clEnqueueNDRangeKernel"))
    }
}

fn saturated(limit: u64) -> u32 {
    limit.try_into().unwrap_or(u32::MAX)
}
