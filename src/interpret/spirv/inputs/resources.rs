//! Fills a launch with resources and inputs that fit a module's interface.

use std::collections::BTreeMap;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rspirv::spirv::StorageClass;

use super::Plan;
use super::style::Style;
use super::usage::Usage;
use crate::interpret::spirv::contents::pack;
use crate::interpret::spirv::error::{Result, unsupported};
use crate::interpret::spirv::interface::{Binding, Component, Elements};
use crate::interpret::spirv::lower::Lowered;
use crate::interpret::spirv::types::{self, ImageType, TypeId};
use crate::ir::Scalar;
use crate::launch::{
    Address, Attribute, Data, Kind, Launch, Output, Resource, Sampler, TexelFormat, Texture, View,
    Work,
};
use crate::spirv::{DescriptorType, Module};

/// The most bytes that are made up for one launch.
const MAX_BYTES: u64 = 8 << 20;

/// Makes launches for one entry point.
pub struct Maker<'a> {
    lowered: &'a Lowered,
    blank: Launch,
    usage: Usage,
    /// Whether specialization constants may be given other values than their defaults.
    specializes: bool,
}

/// One launch while it is being made.
struct Draft<'a> {
    maker: &'a Maker<'a>,
    style: Style,
    random: ChaCha8Rng,
    launch: Launch,
    bytes: u64,
    /// Each pointer type found in the buffers (`None` for 64-bit integers used as addresses), and
    /// the places that hold such a pointer. All pointers of a type lead to one buffer.
    addressed: Vec<(Option<TypeId>, Vec<Address>)>,
}

impl<'a> Maker<'a> {
    pub fn new(module: &Module, lowered: &'a Lowered, blank: Launch, specializes: bool) -> Self {
        Self { lowered, blank, usage: Usage::new(module), specializes }
    }

    pub fn launch(&self, plan: &Plan) -> Result<Launch> {
        let interface = &self.lowered.interface;
        let mut seeds = plan.seeds[1..].iter().cycle().map(|&seed| ChaCha8Rng::seed_from_u64(seed));
        let mut next = || seeds.next().expect("a cycle does not end");
        // Nothing says which vertices or quads share a subgroup, so a vertex or fragment shader
        // that uses subgroups gets only one vertex or pixel.
        let is_alone = interface.uses_subgroups && !matches!(self.blank.work, Work::Dispatch(_));
        let mut random = ChaCha8Rng::seed_from_u64(plan.seeds[0]);
        let mut style = Style::draw(
            &mut random,
            self.blank.work,
            interface.workgroup_size,
            &self.usage.constants,
            is_alone,
        );
        style.scale = plan.scale;
        let launch = Launch { work: style.work, ..self.blank.clone() };
        let mut draft =
            Draft { maker: self, style, random: next(), launch, bytes: 0, addressed: Vec::new() };
        draft.stage_variables();
        draft.random = next();
        for &(id, is_boolean) in self.usage.switches.iter().filter(|_| self.specializes) {
            if draft.random.random() {
                let value: u32 = draft.random.random_range(0..if is_boolean { 2 } else { 5 });
                draft.launch.specialization.insert(id, Data(value.to_le_bytes().into()));
            }
        }

        // Several variables may share a binding, and one of them decides what is bound there. Prefer a
        // variable that is used, and then an image, since an image brings a sampler with it.
        let mut bindings: Vec<&Binding> = interface.bindings.iter().collect();
        bindings.sort_by_key(|Binding { descriptor: d, .. }| {
            (
                d.set,
                d.binding,
                !interface.used.contains(&d.variable),
                d.ty == Some(DescriptorType::Sampler),
            )
        });
        bindings.dedup_by_key(|binding| (binding.descriptor.set, binding.descriptor.binding));
        for binding in bindings {
            draft.random = next();
            for _ in 0..binding.count {
                draft.bind(binding)?;
            }
        }
        draft.random = next();
        if let Some(&(_, ty)) =
            interface.push_constants.iter().max_by_key(|(id, _)| interface.used.contains(id))
        {
            draft.launch.push_constants = draft.block(ty, 1, None)?;
            draft
                .launch
                .push_constants
                .truncate(self.lowered.types[ty].bytes.next_multiple_of(4) as usize);
        }
        draft.addressed_buffers()?;
        Ok(draft.launch)
    }
}

/// An attribute with no data for each location that has components.
fn attributes(components: &[Component]) -> Vec<Attribute> {
    let mut attributes = BTreeMap::new();
    for component in components {
        if let Output::Location(location) = component.place {
            let (scalar, index) = (component.attribute_type(), component.index);
            let new =
                Attribute { location, scalar, lanes: 0, data: Data::default(), declared: None };
            let lanes = &mut attributes.entry(location).or_insert(new).lanes;
            *lanes = (*lanes).max(index as u8 + 1);
        }
    }
    attributes.into_values().collect()
}

impl Draft<'_> {
    fn stage_variables(&mut self) {
        let interface = &self.maker.lowered.interface;
        let values = match self.style.work {
            Work::Dispatch(_) => return,
            Work::Vertices(count) => count,
            Work::Fragments(_) => 1,
        };
        (self.launch.inputs, self.launch.outputs) =
            (attributes(&interface.inputs), attributes(&interface.outputs));
        for input in &mut self.launch.inputs {
            for _ in 0..values * u32::from(input.lanes) {
                input.data.extend(
                    (self.style.scalar(&mut self.random, input.scalar) as u32).to_le_bytes(),
                );
            }
        }
    }

    fn zeros(&mut self, bytes: u64) -> Result<Data> {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes > MAX_BYTES {
            return Err(unsupported(format!(
                "room to make up more than {} MiB of inputs",
                MAX_BYTES >> 20
            )));
        }
        Ok(Data(vec![0; bytes as usize]))
    }

    /// Adds the resource for one element of a binding.
    fn bind(&mut self, Binding { descriptor, elements, .. }: &Binding) -> Result {
        let sampler = Sampler {
            wrap: self.style.wrap,
            compare: self.maker.usage.comparing.contains(&descriptor.variable),
        };
        let (kind, data) = match (*elements, descriptor.ty) {
            (Elements::Buffers(block), ty) => {
                let is_uniform = ty == Some(DescriptorType::UniformBuffer);
                let kind = if is_uniform { Kind::UniformBuffer } else { Kind::StorageBuffer };
                (kind, self.block(block, 1, Some(self.launch.resources.len()))?)
            }
            (Elements::Handles { image: None, .. }, _) => (Kind::Sampler(sampler), Data::default()),
            (Elements::Handles { image: Some(image), .. }, ty) => {
                let is_storage = matches!(
                    ty,
                    Some(DescriptorType::StorageImage | DescriptorType::StorageTexelBuffer)
                );
                let texture = self.texture(image, is_storage, sampler.compare);
                let kind = match texture {
                    _ if is_storage => Kind::Storage(texture),
                    _ if image.is_attachment => Kind::InputAttachment(texture),
                    _ => Kind::Sampled { texture, sampler },
                };
                (kind, self.texels(texture)?)
            }
        };
        let (name, set, binding) =
            (descriptor.name.clone(), descriptor.set, Some(descriptor.binding));
        self.launch.resources.push(Resource { name, set, binding, kind, data });
        Ok(())
    }

    fn texture(&self, image: ImageType, is_storage: bool, is_depth: bool) -> Texture {
        let format = image.format.unwrap_or(match image.scalar {
            Scalar::F32 if is_depth => TexelFormat::D32f,
            Scalar::F32 => TexelFormat::Rgba32f,
            // Atomics need a format of one channel.
            Scalar::I32 if is_storage => TexelFormat::R32i,
            Scalar::I32 => TexelFormat::Rgba32i,
            _ if is_storage => TexelFormat::R32ui,
            _ => TexelFormat::Rgba32ui,
        });
        // Storage images and attachments are mostly addressed by an invocation's own position.
        let (view, extent) = (image.view, self.style.work.extent());
        let workgroup = self.maker.lowered.interface.workgroup_size;
        let mut size = [1; 3];
        for axis in 0..view.axes() {
            size[axis] = match view {
                View::Buffer => self.style.elements,
                _ if image.is_attachment => extent[axis],
                _ if is_storage && !view.is_cube() => {
                    extent[axis].saturating_mul(workgroup[axis]).min(254) + 2
                }
                View::D1 | View::D1Array | View::D2 | View::D2Array => self.style.texture_size,
                View::D3 | View::Cube | View::CubeArray => self.style.texture_size.min(8),
            };
        }
        if view.is_array() || view.is_cube() {
            size[view.axes()] = self.style.texture_size.min(1 + u32::from(view.is_array()))
                * if view.is_cube() { 6 } else { 1 };
        }
        let is_plain =
            !is_storage && !image.is_attachment && !image.is_multisampled && view != View::Buffer;
        let levels = if is_plain && self.style.has_levels { size[0].ilog2() + 1 } else { 1 };
        Texture { view, format, size, levels, samples: if image.is_multisampled { 4 } else { 1 } }
    }

    fn texels(&mut self, texture: Texture) -> Result<Data> {
        let (format, mut data) = (texture.format, self.zeros(texture.bytes())?);
        for index in 0..texture.texels() as usize * format.channels().len() {
            let mut bits = self.style.scalar(&mut self.random, format.scalar());
            if format == TexelFormat::D32f {
                bits = Scalar::F32.encode_float(Scalar::F32.decode_float(bits).abs().fract());
            }
            pack(format, &mut data, index, bits);
        }
        Ok(data)
    }

    /// The data of a buffer that holds `copies` of a type, which may end in a runtime array. `holder` is
    /// the index that its resource will have.
    fn block(&mut self, ty: TypeId, copies: u32, holder: Option<usize>) -> Result<Data> {
        let types = &self.maker.lowered.types;
        let stride = u64::from(types.natural_stride(ty));
        // Each run is a type, a count of values, the offset of the first, and their stride.
        let mut runs = vec![(ty, copies, 0, stride)];
        let last = types.part_count(ty).checked_sub(1).and_then(|index| types.part(ty, index).ok());
        let (tail, start) = last.map_or((ty, 0), |member| (member.ty, member.offset));
        if let types::Kind::Sequence { element, length: None, stride } = types[tail].kind {
            let count = self.style.elements.min((MAX_BYTES / 8 / stride.max(1)) as u32).max(1);
            runs = vec![(ty, 1, 0, 0), (element, count, start.into(), stride)];
        }
        let end = |&(ty, count, start, stride): &(TypeId, u32, u64, u64)| {
            start + u64::from(count - 1) * stride + stride.max(types[ty].bytes.into())
        };
        let mut data =
            self.zeros(runs.iter().map(end).max().unwrap_or(0).max(1).next_multiple_of(16))?;
        for (ty, count, start, stride) in runs {
            // Count the scalars against the size limit too, since overlapping members could make a
            // small buffer hold any number of them.
            self.zeros(u64::from(types[ty].lanes) * u64::from(count) / 4)?;
            for index in 0..u64::from(count) {
                types.visit(ty, (start + index * stride) as u32, &mut |at, leaf| {
                    self.fill(&mut data, at, leaf, holder)
                });
            }
        }
        Ok(data)
    }

    /// Gives one scalar or pointer of a buffer its value.
    fn fill(&mut self, data: &mut Data, at: u32, leaf: TypeId, holder: Option<usize>) {
        let pointer = match self.maker.lowered.types[leaf].kind {
            types::Kind::Scalar(Scalar::U64) if self.maker.usage.casts_to_pointers => None,
            types::Kind::Scalar(scalar) => {
                let (bits, width) =
                    (self.style.scalar(&mut self.random, scalar), scalar.bytes() as usize);
                data[at as usize..][..width].copy_from_slice(&bits.to_le_bytes()[..width]);
                return;
            }
            types::Kind::Pointer { class: StorageClass::PhysicalStorageBuffer, .. } => Some(leaf),
            _ => return,
        };
        if self.addressed.iter().map(|(_, places)| places.len()).sum::<usize>()
            == Launch::MAX_ADDRESSES
        {
            return;
        }
        // `addressed_buffers` sets `of`, once it has made the buffer that this address points at.
        let address = Address { within: holder, offset: at, of: 0 };
        match self.addressed.iter_mut().find(|(ty, _)| *ty == pointer) {
            Some((_, places)) => places.push(address),
            None => self.addressed.push((pointer, vec![address])),
        }
    }

    /// Adds one buffer for each type of pointer that was met. These may hold pointers in turn.
    fn addressed_buffers(&mut self) -> Result {
        let (types, first) = (&self.maker.lowered.types, self.launch.resources.len());
        while let Some(&(pointer, _)) = self.addressed.get(self.launch.resources.len() - first) {
            let holder = Some(self.launch.resources.len());
            let pointee = pointer.and_then(|pointer| match types[pointer].kind {
                types::Kind::Pointer { pointee, .. } => types.named(pointee),
                _ => None,
            });
            let data = match pointee {
                // A pointer may be indexed as if it led to an array.
                Some(ty) => self.block(
                    ty,
                    if types[ty].bytes <= 256 { self.style.elements } else { 1 },
                    holder,
                )?,
                None => {
                    let size = [self.style.elements * 4, 1, 1];
                    self.texels(Texture {
                        view: View::Buffer,
                        format: TexelFormat::R32f,
                        size,
                        levels: 1,
                        samples: 1,
                    })?
                }
            };
            let resource = Resource {
                name: String::new(),
                set: 0,
                binding: None,
                kind: Kind::StorageBuffer,
                data,
            };
            self.launch.resources.push(resource);
        }
        for (of, (_, places)) in (first..).zip(&self.addressed) {
            let aligned = places.iter().filter(|address| address.offset % 8 == 0);
            self.launch.addresses.extend(aligned.map(|&address| Address { of, ..address }));
        }
        Ok(())
    }
}
