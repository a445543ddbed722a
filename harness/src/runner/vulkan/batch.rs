//! The command buffer of one job, and the objects that live as long as it.

use std::cell::RefCell;
use std::marker::PhantomData;

use ash::prelude::VkResult;
use ash::vk;
use shadersmith::ir::Feature;

use super::Vulkan;

/// One of `ash`'s `destroy_*` methods.
type Destroy<T> = unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks<'_>>);

/// Records a job's commands, and destroys all that the job made when it is dropped.
///
/// Every handle comes from [`Batch::keep`], and so is alive until the queue is idle. The command
/// buffer is recording from [`Batch::begin`] until [`Batch::submit`].
pub struct Batch<'a> {
    pub vulkan: &'a Vulkan,
    pub device: &'a ash::Device,
    pub commands: vk::CommandBuffer,
    cleanups: RefCell<Vec<Box<dyn FnOnce() + 'a>>>,
}

/// A buffer that stays mapped.
#[derive(Clone, Copy)]
pub struct Buffer<'b> {
    pub handle: vk::Buffer,
    mapping: *mut u8,
    pub length: usize,
    _batch: PhantomData<&'b ()>,
}

impl Buffer<'_> {
    /// A copy of its first `length` bytes.
    pub fn read(&self, length: usize) -> Vec<u8> {
        // SAFETY: the batch keeps it mapped, and the device only runs within `Batch::submit`.
        unsafe { std::slice::from_raw_parts(self.mapping, length.min(self.length)) }.to_vec()
    }

    /// Overwrites the bytes at `offset`.
    pub fn write(&self, offset: usize, bytes: &[u8]) {
        assert!(offset + bytes.len() <= self.length);
        // SAFETY: the batch keeps it mapped, and the device only runs within `Batch::submit`.
        unsafe { self.mapping.add(offset).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }
}

impl<'a> Batch<'a> {
    pub fn begin(vulkan: &'a Vulkan) -> VkResult<Self> {
        let device = &vulkan.device;
        let commands = vk::CommandBuffer::null();
        let mut batch = Self { vulkan, device, commands, cleanups: RefCell::default() };
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(vulkan.family);
        // SAFETY: the device has a queue of this family, and the buffer is new.
        unsafe {
            let pool = device.create_command_pool(&info, None)?;
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(batch.keep(pool, ash::Device::destroy_command_pool))
                .command_buffer_count(1);
            batch.commands = device.allocate_command_buffers(&info)?[0];
            device.begin_command_buffer(batch.commands, &Default::default())?;
        }
        Ok(batch)
    }

    /// Arranges for `handle` to be destroyed with the batch, and gives it back.
    pub fn keep<T: Copy + 'a>(&self, handle: T, destroy: Destroy<T>) -> T {
        let device = self.device;
        // SAFETY: this runs once, when the queue is idle, and after all that was made later is gone.
        let cleanup = move || unsafe { destroy(device, handle, None) };
        self.cleanups.borrow_mut().push(Box::new(cleanup));
        handle
    }

    pub fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        properties: vk::MemoryPropertyFlags,
    ) -> VkResult<vk::DeviceMemory> {
        let types = self.vulkan.memory.memory_types_as_slice().iter().zip(0..);
        let mut fitting = types.filter(|(ty, index)| {
            needs.memory_type_bits >> index & 1 == 1 && ty.property_flags.contains(properties)
        });
        let (_, index) = fitting.next().ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
        let mut flags = vk::MemoryAllocateFlagsInfo::default();
        if self.has_addresses() {
            flags.flags = vk::MemoryAllocateFlags::DEVICE_ADDRESS;
        }
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(index)
            .push_next(&mut flags);
        // SAFETY: the memory type is the device's, and addresses are asked for only if enabled.
        let memory = unsafe { self.device.allocate_memory(&info, None) }?;
        Ok(self.keep(memory, ash::Device::free_memory))
    }

    fn has_addresses(&self) -> bool {
        self.vulkan.description.features.contains(Feature::BufferAddresses)
    }

    /// A buffer's device address. It is 0 on a device without addresses, where no shader reads one.
    pub fn address(&self, buffer: Buffer) -> vk::DeviceAddress {
        if !self.has_addresses() {
            return 0;
        }
        let info = vk::BufferDeviceAddressInfo::default().buffer(buffer.handle);
        // SAFETY: addresses are enabled, so every buffer was made to have one.
        unsafe { self.device.get_buffer_device_address(&info) }
    }

    /// A buffer that holds `bytes`, and is fit for any use.
    pub fn buffer(&self, bytes: &[u8]) -> VkResult<Buffer<'_>> {
        use vk::BufferUsageFlags as Usage;
        let mut usage = Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST
            | Usage::UNIFORM_BUFFER
            | Usage::STORAGE_BUFFER
            | Usage::UNIFORM_TEXEL_BUFFER
            | Usage::STORAGE_TEXEL_BUFFER
            | Usage::INDEX_BUFFER
            | Usage::VERTEX_BUFFER;
        if self.has_addresses() {
            usage |= Usage::SHADER_DEVICE_ADDRESS;
        }
        // Vulkan has no empty buffers.
        let info = vk::BufferCreateInfo::default().size(bytes.len().max(1) as u64).usage(usage);
        let host = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let device = self.device;
        // SAFETY: the memory meets the buffer's requirements, so all of `bytes` fits its mapping.
        unsafe {
            let handle = self.keep(device.create_buffer(&info, None)?, ash::Device::destroy_buffer);
            let memory = self.allocate(device.get_buffer_memory_requirements(handle), host)?;
            device.bind_buffer_memory(handle, memory, 0)?;
            let mapping = device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())?;
            mapping.cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            Ok(Buffer { handle, mapping: mapping.cast(), length: bytes.len(), _batch: PhantomData })
        }
    }

    /// Makes everything recorded so far visible to everything after it, the host included.
    pub fn barrier(&self) {
        let barriers = [vk::MemoryBarrier2::default()
            .src_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS)
            .src_access_mask(vk::AccessFlags2::MEMORY_WRITE)
            .dst_stage_mask(vk::PipelineStageFlags2::ALL_COMMANDS | vk::PipelineStageFlags2::HOST)
            .dst_access_mask(vk::AccessFlags2::MEMORY_READ | vk::AccessFlags2::MEMORY_WRITE)];
        let info = vk::DependencyInfo::default().memory_barriers(&barriers);
        // SAFETY: the batch is recording, outside any render pass.
        unsafe { self.device.cmd_pipeline_barrier2(self.commands, &info) };
    }

    /// Runs what was recorded, and waits for it.
    pub fn submit(&self) -> VkResult<()> {
        self.barrier();
        let commands = [self.commands];
        let submits = [vk::SubmitInfo::default().command_buffers(&commands)];
        // SAFETY: the commands are complete, and only this thread uses the queue.
        let done = unsafe {
            self.device.end_command_buffer(self.commands)?;
            let queue = self.device.get_device_queue(self.vulkan.family, 0);
            self.device.queue_submit(queue, &submits, vk::Fence::null())?;
            self.device.queue_wait_idle(queue)
        };
        if done == Err(vk::Result::ERROR_DEVICE_LOST) {
            // The device worked until it ran this shader. That is how a crash shows on a GPU, so
            // it is reported in the same way as the crash of a software driver.
            eprintln!("error: the device was lost");
            std::process::abort();
        }
        done
    }
}

impl Drop for Batch<'_> {
    fn drop(&mut self) {
        for cleanup in self.cleanups.take().into_iter().rev() {
            cleanup();
        }
    }
}
