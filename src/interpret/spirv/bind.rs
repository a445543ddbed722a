//! Puts a launch's resources where a lowered entry point expects them.

use std::borrow::Cow;

use super::error::{Error, Result, unsupported};
use super::interface::{BufferSource, Elements, Interface};
use super::types::ImageType;
use crate::interpret::lane::Lane;
use crate::interpret::machine::{
    BoundTexture, Buffer, Buffers, Machine, MemoryMap, Texels, decode, handle, unpack,
};
use crate::interpret::program::Slots;
use crate::ir::Wrap;
use crate::launch::{Bindings, Launch, Resource, TexelFormat, Texture, View, Work};
use crate::spirv::DescriptorType;

/// Where each resource lies in the machine's memory.
pub struct Placement<'a> {
    launch: &'a Launch,
    interface: &'a Interface,
    /// For each of the interface's bindings, the resources of its elements.
    bound: Vec<Vec<usize>>,
    /// The first lane of each resource that is kept in memory. Sampled textures are not.
    starts: Vec<Option<usize>>,
    /// The texture that each resource is seen as, if any.
    textures: Vec<Option<Texture>>,
    push_constants: usize,
    /// The first lane of each of the interface's buffers that is in shared memory.
    shared: Vec<usize>,
    pub map: MemoryMap,
}

/// Describes a buffer as a texel buffer of 32-bit words, which is how compiled HLSL may see it.
fn as_words(resource: &Resource) -> Texture {
    let size = [(resource.data.len() / 4) as u32, 1, 1];
    Texture { view: View::Buffer, format: TexelFormat::R32ui, size, levels: 1, samples: 1 }
}

fn fits(image: ImageType, texture: Texture) -> bool {
    image.view == texture.view
        && image.is_multisampled == (texture.samples > 1)
        && image.scalar.is_float() == texture.format.scalar().is_float()
}

fn saturate(lanes: u64) -> u32 {
    lanes.try_into().unwrap_or(u32::MAX)
}

impl<'a> Placement<'a> {
    pub fn new(launch: &'a Launch, interface: &'a Interface, bindings: Bindings) -> Result<Self> {
        let mut placement = Self {
            launch,
            interface,
            bound: Vec::new(),
            starts: vec![None; launch.resources.len()],
            textures: launch.resources.iter().map(|resource| resource.kind.texture()).collect(),
            push_constants: 0,
            shared: vec![0; interface.buffers.len()],
            map: MemoryMap { shared: 0..0, common: 0, results: 0 },
        };
        placement.match_descriptors(bindings)?;
        placement.place();
        Ok(placement)
    }

    /// Finds the resources of each descriptor that the entry point uses. Unused descriptors get none.
    fn match_descriptors(&mut self, bindings: Bindings) -> Result {
        let mut seen_as_buffers = Vec::new();
        for binding in &self.interface.bindings {
            let mut found = Vec::new();
            if self.interface.used.contains(&binding.descriptor.variable) {
                found = self.launch.resources_for(&binding.descriptor, bindings)?;
                found.truncate(binding.count as usize);
            }
            for &index in &found {
                let resource = &self.launch.resources[index];
                match binding.elements {
                    Elements::Buffers(_) => seen_as_buffers.push(index),
                    Elements::Handles { image: Some(image), .. } => {
                        if !fits(
                            image,
                            *self.textures[index].get_or_insert_with(|| as_words(resource)),
                        ) {
                            return Err(Error::Launch(format!(
                                "{resource} is not the kind of image that the module declares"
                            )));
                        }
                    }
                    Elements::Handles { image: None, .. } => {}
                }
            }
            self.bound.push(found);
        }
        if seen_as_buffers.iter().any(|&index| self.textures[index].is_some()) {
            return Err(unsupported("buffers that are also bound as texel buffers"));
        }
        Ok(())
    }

    fn cells(&self, bytes: usize) -> u32 {
        saturate(bytes as u64 / u64::from(self.interface.narrowest))
    }

    fn place(&mut self) {
        let mut memory = Slots::default();
        let resources = self.launch.resources.iter().enumerate();
        for (index, resource) in resources.clone().filter(|(_, r)| r.kind.is_writable()) {
            let channels =
                |t: Texture| saturate(t.texels().saturating_mul(t.format.channels().len() as u64));
            let lanes = self.textures[index].map_or(self.cells(resource.data.len()), channels);
            self.starts[index] = Some(memory.take(lanes) as usize);
        }
        let shared_start = memory.0;
        for (index, source) in self.interface.buffers.iter().enumerate() {
            if let BufferSource::Shared { variable, bytes, is_block, .. } = *source
                && self.interface.used.contains(&variable)
            {
                // Blocks in shared memory overlap, and take the room of the largest.
                let start = if is_block { shared_start } else { memory.0 };
                self.shared[index] = start as usize;
                memory.0 = memory.0.max(start.saturating_add(self.cells(bytes as usize)));
            }
        }
        let shared = shared_start..memory.0;
        for (index, resource) in resources.filter(|(_, r)| !r.kind.is_writable()) {
            if self.textures[index].is_none() {
                self.starts[index] = Some(memory.take(self.cells(resource.data.len())) as usize);
            }
        }
        self.push_constants = memory.take(self.cells(self.launch.push_constants.len())) as usize;
        let attachments = self.launch.outputs.len() as u64 + 2;
        let is_drawn = !matches!(self.launch.work, Work::Dispatch(_));
        let results = if is_drawn { self.launch.work.count() * attachments * 4 } else { 0 };
        self.map = MemoryMap { shared, common: memory.0, results };
    }

    /// The bytes of a resource, or of the push constants, with addresses written in.
    pub fn bytes(&self, resource: Option<usize>) -> Cow<'a, [u8]> {
        let data = resource.map_or(&self.launch.push_constants, |i| &self.launch.resources[i].data);
        let mut bytes = Cow::Borrowed(&data[..]);
        for address in self.launch.addresses.iter().filter(|address| address.within == resource) {
            let place = &mut bytes.to_mut()[address.offset as usize..][..8];
            place.copy_from_slice(&Buffers::address(address.of).to_le_bytes());
        }
        bytes
    }

    /// A resource as a buffer. One that is not kept as a buffer has no bytes.
    pub fn buffer(&self, index: usize) -> Buffer {
        let resource = &self.launch.resources[index];
        let start = self.starts[index].filter(|_| self.textures[index].is_none());
        let bytes = start.map_or(0, |_| saturate(resource.data.len() as u64));
        Buffer { start: start.unwrap_or(0), bytes, is_writable: resource.kind.is_writable() }
    }

    /// A resource as a texture, if it is seen as one.
    pub fn texture(&self, index: usize) -> Option<BoundTexture<'a>> {
        let bytes = Texels::Bytes(&self.launch.resources[index].data);
        Some(BoundTexture {
            texture: self.textures[index]?,
            texels: self.starts[index].map_or(bytes, Texels::Memory),
        })
    }

    /// Loads everything into a machine that was made with this placement's map.
    pub fn load(&self, machine: &mut Machine<'a>) {
        for (index, resource) in self.launch.resources.iter().enumerate() {
            let Some(start) = self.starts[index] else { continue };
            let Some(texture) = self.textures[index] else {
                self.load_cells(&mut machine.memory[start..], &self.bytes(Some(index)));
                continue;
            };
            let count = texture.texels() as usize * texture.format.channels().len();
            for (at, channel) in (0..count).zip(texture.format.channels().cycle()) {
                machine.memory[start + at] =
                    decode(channel, unpack(texture.format, &resource.data, at));
            }
        }
        self.load_cells(&mut machine.memory[self.push_constants..], &self.bytes(None));
        machine.buffers.cell_bytes = self.interface.narrowest;
        machine.buffers.stored_as = vec![None; self.map.shared.end as usize];
        for (index, &source) in self.interface.buffers.iter().enumerate() {
            let buffer = self.load_buffer(index, source, &mut machine.memory);
            machine.buffers.list.push(buffer);
        }
        self.load_handles(machine);
    }

    fn load_cells(&self, cells: &mut [Lane], bytes: &[u8]) {
        for (cell, bytes) in
            cells.iter_mut().zip(bytes.chunks_exact(self.interface.narrowest as usize))
        {
            *cell = Lane::new(little_endian(bytes));
        }
    }

    fn load_buffer(&self, index: usize, source: BufferSource, memory: &mut [Lane]) -> Buffer {
        let unbound = Buffer { start: 0, bytes: 0, is_writable: false };
        match source {
            BufferSource::Resource(resource) => self.buffer(resource),
            BufferSource::Descriptor { binding, element } => {
                self.bound[binding].get(element).map_or(unbound, |&resource| self.buffer(resource))
            }
            BufferSource::PushConstants => {
                let bytes = saturate(self.launch.push_constants.len() as u64);
                Buffer { start: self.push_constants, bytes, is_writable: false }
            }
            BufferSource::Shared { variable, .. } if !self.interface.used.contains(&variable) => {
                unbound
            }
            BufferSource::Shared { bytes, is_zeroed, .. } => {
                let start = self.shared[index];
                if is_zeroed {
                    memory[start..][..self.cells(bytes as usize) as usize].fill(Lane::new(0));
                }
                Buffer { start, bytes, is_writable: true }
            }
        }
    }

    /// Puts the handles of images and samplers in the blank frame. An unbound handle stays poison.
    fn load_handles(&self, machine: &mut Machine<'a>) {
        for (binding, resources) in self.interface.bindings.iter().zip(&self.bound) {
            let Elements::Handles { slot, image } = binding.elements else { continue };
            let has_sampler = binding.descriptor.ty != Some(DescriptorType::SampledImage);
            for (slot, &resource) in (slot as usize..).zip(resources) {
                let sampler =
                    self.launch.resources[resource].kind.sampler().filter(|_| has_sampler);
                let mut number = 0;
                if let Some(texture) = image.and_then(|_| self.texture(resource)) {
                    number = machine.textures.len();
                    machine.textures.push(texture);
                }
                machine.blank_frame[slot] =
                    Lane::new(handle(number, sampler.map_or(Wrap::Clamp, |s| s.wrap)));
            }
        }
    }
}

/// The number in up to eight bytes.
pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}
