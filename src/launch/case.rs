//! The launch of a generated case.

use super::{
    Address, Attribute, Data, Declaration, Expectations, Expected, Kind, Launch, Output, Readback,
    Resource, Sampler, TexelFormat, Texture, View, Work,
};
use crate::emit::{self, Interface, ResourceKind, Results, Slot, TextureInfo};
use crate::interpret::Run;
use crate::ir::{self, Case, Dim, Format, Sampling, Scalar, Stage};

impl From<&Case> for Launch {
    fn from(case: &Case) -> Self {
        Self::from(&Interface::new(case))
    }
}

impl From<&Interface> for Launch {
    fn from(interface: &Interface) -> Self {
        let mut launch = Self::new(Work::of(interface.stage, interface.launch));
        launch.resources = interface.resources.iter().flat_map(resources).collect();
        let locations = |list: &[emit::Attribute]| {
            list.chunk_by(|a, b| a.location == b.location).map(attribute).collect()
        };
        (launch.inputs, launch.outputs) =
            (locations(&interface.inputs), locations(&interface.outputs));
        (launch.clip_distances, launch.cull_distances) =
            (interface.clip_distances, interface.cull_distances);
        launch.depth = interface.depth.is_some();
        if let Some(pushed) =
            interface.resources.iter().find(|r| Some(r.binding) == interface.pushed)
        {
            launch.push_constants = Data(pushed.bytes.clone());
        }
        for constant in interface.constants.iter().filter(|constant| constant.is_overridden) {
            launch.specialization.insert(constant.id, Data(constant.bytes()));
        }
        for &binding in &interface.addressed {
            let offset = launch.push_constants.len() as u32;
            let of = launch.resources.partition_point(|resource| resource.binding < Some(binding));
            launch.addresses.push(Address { within: None, offset, of });
            launch.push_constants.extend([0; 8]);
        }
        launch
    }
}

impl Interface {
    /// Converts what a run of this interface's [`Launch`] gave back to the form that
    /// [`Self::decode`] takes.
    pub fn results(&self, readback: Readback) -> Results {
        let bindings = self.resources.iter().flat_map(|r| r.elements().map(|_| r.binding));
        let (bindings, mut results) = (Vec::from_iter(bindings), Results::new());
        for (output, bytes) in readback {
            let slot = match output {
                Output::Resource(index) => bindings.get(index).copied().map(Slot::Binding),
                Output::Location(location) => Some(Slot::Location(location)),
                Output::Depth => Some(Slot::Depth),
                Output::Position => None,
            };
            if let Some(slot) = slot {
                results.entry(slot).or_default().extend(bytes);
            }
        }
        results
    }

    /// What a run of this interface's [`Launch`] must give back, going by the interpreter's `run`.
    pub fn expected(&self, run: &Run) -> Expectations {
        let mut expected = Expectations::new();
        let mut add = |output, offset, scalar, (bits, tolerance)| {
            let scalar = if scalar == Scalar::Bool { Scalar::U32 } else { scalar };
            expected.entry(output).or_default().push(Expected { offset, scalar, bits, tolerance });
        };
        let mut first = 0;
        for resource in &self.resources {
            let count = resource.elements().count();
            let size = (resource.bytes.len() / count) as u32;
            for (&(at, scalar), lane) in resource.lanes.iter().zip(run.lanes(resource.var)) {
                add(Output::Resource(first + (at / size) as usize), at % size, scalar, lane);
            }
            first += count;
        }
        let pixels = || (0..self.invocations).map(|number| number * Launch::PIXEL as u32);
        for parts in self.outputs.chunk_by(|a, b| a.var == b.var) {
            let mut lanes = run.lanes(parts[0].var);
            for (pixel, part) in pixels().flat_map(|pixel| parts.iter().map(move |p| (pixel, p))) {
                let components = (u32::from(part.io.component)..).take(part.lanes.len());
                for (component, lane) in components.zip(&mut lanes) {
                    let output = Output::Location(part.location);
                    add(output, pixel + 4 * component, part.shape.scalar, lane);
                }
            }
        }
        for (pixel, lane) in pixels().zip(self.depth.into_iter().flat_map(|var| run.lanes(var))) {
            add(Output::Depth, pixel, Scalar::F32, lane);
        }
        for values in expected.values_mut() {
            values.sort_by_key(|value| value.offset);
        }
        expected
    }
}

/// A resource, or each element of an array of descriptors.
fn resources(resource: &emit::Resource) -> impl Iterator<Item = Resource> {
    let texture = |info: TextureInfo| Texture::of(info.dim, info.format, info.size, info.levels);
    let kind = match resource.kind {
        ResourceKind::UniformBuffer => Kind::UniformBuffer,
        ResourceKind::StorageBuffer => Kind::StorageBuffer,
        ResourceKind::Image(info) => Kind::Storage(texture(info)),
        ResourceKind::Sampler(info) => {
            let sampler = Sampler { wrap: info.wrap, compare: info.shadow };
            Kind::Sampled { texture: texture(info), sampler }
        }
    };
    resource.elements().map(move |bytes| {
        let (name, data) = (resource.name.to_string(), Data(bytes.into()));
        Resource { name, set: 0, binding: Some(resource.binding), kind, data }
    })
}

/// The location that these variables share.
fn attribute(sharing: &[emit::Attribute]) -> Attribute {
    let components =
        |part: &emit::Attribute| part.io.component..part.io.component + part.shape.lanes;
    let variables: Vec<_> = sharing.iter().map(components).collect();
    let emit::Attribute { location, shape, io, ref bytes, .. } = sharing[0];
    let lanes = variables[variables.len() - 1].end;
    let size = |lanes: u8| 4 * usize::from(lanes);
    let mut data = vec![0; bytes.len() / size(shape.lanes) * size(lanes)];
    for part in sharing {
        let values = part.bytes.chunks(size(part.shape.lanes));
        for (whole, value) in data.chunks_mut(size(lanes)).zip(values) {
            whole[size(part.io.component)..][..value.len()].copy_from_slice(value);
        }
    }
    let declared = (io.in_block || lanes > shape.lanes || io.sampling != Sampling::Center)
        .then_some(Declaration { variables, in_block: io.in_block, sampling: io.sampling });
    Attribute { location, scalar: shape.scalar, lanes, data: Data(data), declared }
}

impl Work {
    /// The work of a case with this stage and [`Case::launch`].
    pub(crate) fn of(stage: Stage, [x, y, z]: [u32; 3]) -> Self {
        match stage {
            Stage::Compute { .. } => Self::Dispatch([x, y, z]),
            Stage::Vertex => Self::Vertices(x),
            Stage::Fragment => Self::Fragments([x, y]),
        }
    }
}

impl Texture {
    /// Converts a case's description of a texture, which has fewer dimensionalities and formats.
    pub(crate) fn of(dim: Dim, format: Format, mut size: [u32; 3], levels: u32) -> Self {
        let (view, samples) = match dim {
            Dim::D1 => (View::D1, 1),
            Dim::D2 => (View::D2, 1),
            Dim::D2Array => (View::D2Array, 1),
            Dim::D2Multisample => (View::D2, ir::Texture::SAMPLES),
            Dim::D3 => (View::D3, 1),
            Dim::Cube => (View::Cube, 1),
            Dim::CubeArray => (View::CubeArray, 1),
            Dim::Buffer => (View::Buffer, 1),
        };
        if dim.is_cube() {
            size[2] *= ir::Texture::FACES;
        }
        Self { view, format: format.into(), size, levels, samples }
    }
}

impl From<Format> for TexelFormat {
    fn from(format: Format) -> Self {
        match format {
            Format::R32ui => Self::R32ui,
            Format::R32i => Self::R32i,
            Format::R32f => Self::R32f,
            Format::Rgba32ui => Self::Rgba32ui,
            Format::Rgba32i => Self::Rgba32i,
            Format::Rgba32f => Self::Rgba32f,
            Format::Rgba16ui => Self::Rgba16ui,
            Format::Rgba8i => Self::Rgba8i,
            Format::D32f => Self::D32f,
        }
    }
}
