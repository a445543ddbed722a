//! What a pipeline must bind and feed to run an emitted shader. `docs/interface.md` has the rules.

use std::sync::Arc;

use enumset::EnumSet;
use rustc_hash::FxHashSet;

use super::{SpecConstant, constants, declarations};
use crate::ir::analysis::escaped_variables;
use crate::ir::{
    BuiltinOutput, Case, Defs, Dim, Format, Function, Input, Io, Lanes, List, Mode, Module, Scalar,
    SecondaryMap, Shape, Spelling, Stage, Texture, Type, VarId, Variable, Wrap,
};

/// Everything that running a case takes besides the shader, as bytes ready to upload.
///
/// Bind the [`resources`](Self::resources), launch, read back each of the
/// [`slots`](Self::slots), and [`decode`](Self::decode) them.
#[derive(Clone, Debug, PartialEq)]
pub struct Interface {
    /// The stage of the entry point, `main`.
    pub stage: Stage,
    /// Workgroups along x, y and z; or `[vertices, 1, 1]`; or `[width, height, 1]`.
    pub launch: [u32; 3],
    /// How many invocations run.
    pub invocations: u32,
    /// The buffers and textures of set 0, in order of binding. In a generated case, the bindings run
    /// from 0, and the only gaps are those that arrays of descriptors take.
    pub resources: Vec<Resource>,
    /// A vertex or fragment shader's inputs, in order of location, from 0.
    pub inputs: Vec<Attribute>,
    /// A vertex or fragment shader's outputs, in order of location, from 0.
    pub outputs: Vec<Attribute>,
    /// How many clip distances a vertex shader writes. OpenGL must be told to enable them.
    pub clip_distances: u32,
    /// How many cull distances a vertex shader writes.
    pub cull_distances: u32,
    /// The variable that is a fragment shader's depth.
    pub depth: Option<VarId>,
    /// The bindings of the storage buffers whose device addresses, each a `u64`, are the push
    /// constants. Only SPIR-V with [`BufferAddresses`](crate::ir::Feature) reads them.
    pub addressed: Vec<u32>,
    /// The binding of the uniform buffer whose bytes are also the push constants. There is none if
    /// any buffer is `addressed`.
    pub pushed: Option<u32>,
    /// The specialization constants. The pipeline must supply those that are overridden.
    pub constants: Vec<SpecConstant>,
    /// The spellings of each variable's declaration that take effect.
    pub(super) forms: SecondaryMap<VarId, EnumSet<Spelling>>,
}

/// A buffer or texture.
#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    /// The variable that it holds.
    pub var: VarId,
    /// That variable's name.
    pub name: Arc<str>,
    /// Its binding.
    pub binding: u32,
    /// How it is bound.
    pub kind: ResourceKind,
    /// What it starts with, little-endian. A buffer is padded to a multiple of 16 bytes. A texture
    /// is packed by level, then z, y, x, sample and channel; see [`Self::levels`].
    pub bytes: Vec<u8>,
    /// The length of an array of descriptors. See [`Self::elements`].
    pub descriptors: Option<u32>,
    /// The length of a runtime array. Its `bytes` are not padded, and exactly they must be bound.
    pub runtime_length: Option<u32>,
    /// The offset and type of each lane in `bytes`.
    pub lanes: Vec<(u32, Scalar)>,
}

/// How a resource is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceKind {
    /// A uniform buffer, laid out as std140.
    UniformBuffer,
    /// A storage buffer, laid out as std430 unless its variable says otherwise. It is read back.
    StorageBuffer,
    /// A texture combined with a sampler that filters to the nearest texel and level.
    Sampler(TextureInfo),
    /// A storage image. It is read back.
    Image(TextureInfo),
}

/// How to create a texture and its sampler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextureInfo {
    /// How it is addressed.
    pub dim: Dim,
    /// How texels are stored.
    pub format: Format,
    /// Width, height, and depth, layers or cubes; 1 where unused.
    pub size: [u32; 3],
    /// How many levels there are.
    pub levels: u32,
    /// How a coordinate outside the texture is treated.
    pub wrap: Wrap,
    /// Whether the sampler compares, with "less than or equal".
    pub shadow: bool,
}

/// One location of a stage input or output. A compact array takes a four-lane location for every
/// four elements, and several variables may share a location by their components.
#[derive(Clone, Debug, PartialEq)]
pub struct Attribute {
    /// The variable that it holds, or holds part of.
    pub var: VarId,
    /// Its location.
    pub location: u32,
    /// Its type in the shader.
    pub shape: Shape,
    /// Its first component, and its other qualifiers.
    pub io: Io,
    /// An input's value, packed: one for each vertex, or one for all fragments. An output has none.
    pub bytes: Vec<u8>,
    /// The variable's lanes that it holds.
    pub(crate) lanes: std::ops::Range<u32>,
}

impl Interface {
    /// How many addresses fit in the 128 bytes of push constants that every device has. If a case
    /// would need more, it uses no addresses, and reaches all its buffers through their bindings.
    pub const MAX_ADDRESSED: usize = 16;

    /// What is added to a texture's binding to give that of its sampler, if that is separate.
    pub const SAMPLER_OFFSET: u32 = 32;

    /// The interface of a valid case.
    pub fn new(case: &Case) -> Self {
        let module = &case.module;
        let addressed = addressed_variables(module);
        let forms = declarations::forms(module, !addressed.is_empty());
        let pushed = module.listed().find(|&var| forms[var].contains(Spelling::PushConstant));
        let (bindings, arrays) =
            (module.bindings().into_iter(), declarations::buffer_arrays(module));
        let mut resources: Vec<_> = bindings
            .map(|(var, binding)| Resource::new(case, var, binding, forms[var], &arrays))
            .collect();
        resources.sort_by_key(|resource| resource.binding);
        let binding = |var| resources.iter().find(|r| r.var == var).map(|r| r.binding);
        Self {
            stage: module.stage,
            launch: case.launch,
            invocations: case.invocations(),
            inputs: attributes(case, List::Inputs),
            outputs: attributes(case, List::Outputs),
            clip_distances: distances(module, BuiltinOutput::ClipDistance),
            cull_distances: distances(module, BuiltinOutput::CullDistance),
            depth: module.builtin_output(BuiltinOutput::FragDepth),
            addressed: addressed.into_iter().filter_map(binding).collect(),
            pushed: pushed.and_then(binding),
            constants: constants::spec_constants(module),
            forms,
            resources,
        }
    }

    /// The resource that holds a variable.
    pub fn resource(&self, var: VarId) -> Option<&Resource> {
        self.resources.iter().find(|resource| resource.var == var)
    }

    /// The first location of a vertex or fragment shader's input or output.
    pub fn location(&self, var: VarId) -> Option<u32> {
        let mut attributes = self.inputs.iter().chain(&self.outputs);
        attributes.find(|attribute| attribute.var == var).map(|attribute| attribute.location)
    }
}

impl Resource {
    fn new(
        case: &Case,
        var: VarId,
        binding: u32,
        forms: EnumSet<Spelling>,
        buffer_arrays: &[VarId],
    ) -> Self {
        let is_runtime = forms.contains(Spelling::RuntimeArray);
        let runtime = declarations::runtime_array(case, var).filter(|_| is_runtime);
        let (types, variable) = (&case.module.types, &case.module.variables[var]);
        let descriptors = variable
            .descriptors
            .filter(|_| variable.ty.is_handle() || buffer_arrays.contains(&var));
        let (kind, lanes, size) = match (case.data.get(&var), variable.mode) {
            (Some(Input::Texture(texture)), _) => texture_parts(variable, texture),
            (_, mode) => {
                let kind = if mode.is_read_only() {
                    ResourceKind::UniformBuffer
                } else {
                    ResourceKind::StorageBuffer
                };
                let layout = variable.buffer_layout();
                let (ty, copies) = match descriptors.and(types.elements(variable.ty)) {
                    Some(elements) => elements,
                    None => {
                        (variable.ty, if mode == Mode::ShaderOut { case.invocations() } else { 1 })
                    }
                };
                // Each element of an array of descriptors is a buffer, so each is padded.
                let stride =
                    layout.stride(types, ty).next_multiple_of(descriptors.map_or(1, |_| 16));
                let one = layout.lanes(types, ty);
                let copy = |i| one.iter().map(move |&(at, scalar)| (at + i * stride, scalar));
                let padded = (copies * stride).next_multiple_of(16);
                let size = runtime.map_or(padded, |(length, stride)| length * stride);
                (kind, (0..copies).flat_map(copy).collect(), size)
            }
        };
        let mut bytes = vec![0; size as usize];
        if let Some(data) = data(case, var) {
            for (index, &(offset, scalar)) in lanes.iter().enumerate() {
                let lane = &data.get(index).to_le_bytes()[..scalar.bytes() as usize];
                bytes[offset as usize..][..lane.len()].copy_from_slice(lane);
            }
        }
        let runtime_length = runtime.map(|(length, _)| length);
        Self {
            var,
            name: variable.name.clone(),
            binding,
            kind,
            bytes,
            descriptors,
            runtime_length,
            lanes,
        }
    }

    /// The bytes of each of its descriptors. What is read back from them is joined in this order.
    pub fn elements(&self) -> impl Iterator<Item = &[u8]> {
        self.bytes.chunks(self.bytes.len() / self.descriptors.unwrap_or(1) as usize)
    }

    /// Whether it is part of the results.
    pub fn is_read_back(&self) -> bool {
        matches!(self.kind, ResourceKind::StorageBuffer | ResourceKind::Image(_))
    }

    /// The description of a sampler's or image's texture.
    pub fn texture(&self) -> Option<TextureInfo> {
        match self.kind {
            ResourceKind::Sampler(info) | ResourceKind::Image(info) => Some(info),
            ResourceKind::UniformBuffer | ResourceKind::StorageBuffer => None,
        }
    }

    /// The size and bytes of each level of a texture, largest first, for each of its descriptors in
    /// turn. A buffer has none.
    pub fn levels(&self) -> Vec<([u32; 3], &[u8])> {
        let Some(TextureInfo { dim, format, size, levels, wrap, .. }) = self.texture() else {
            return Vec::new();
        };
        let texture = Texture { format, size, levels, wrap, texels: Lanes::default() };
        let mut rest = &self.bytes[..];
        let level = |level| {
            let length = texture.level_lanes(dim, level) * format.channel().bytes();
            let (bytes, smaller) = rest.split_at(length as usize);
            rest = smaller;
            (texture.level_size(dim, level), bytes)
        };
        self.elements().flat_map(|_| 0..levels).map(level).collect()
    }
}

fn data(case: &Case, var: VarId) -> Option<&Lanes> {
    case.data
        .get(&var)
        .map(|(Input::Lanes(lanes) | Input::Texture(Texture { texels: lanes, .. }))| lanes)
}

fn texture_parts(
    variable: &Variable,
    texture: &Texture,
) -> (ResourceKind, Vec<(u32, Scalar)>, u32) {
    let Texture { format, size, levels, wrap, .. } = *texture;
    let info = |dim, shadow| TextureInfo { dim, format, size, levels, wrap, shadow };
    let kind = match variable.ty {
        Type::Sampler(ty) => ResourceKind::Sampler(info(ty.dim, ty.shadow)),
        Type::Image(ty) => ResourceKind::Image(info(ty.dim, false)),
        _ => unreachable!("only a handle is given a texture"),
    };
    let (count, channel) = (variable.texel_lanes(texture), format.channel());
    let lanes = (0..count).map(|lane| (lane * channel.bytes(), channel));
    (kind, lanes.collect(), count * channel.bytes())
}

fn distances(module: &Module, builtin: BuiltinOutput) -> u32 {
    module
        .builtin_output(builtin)
        .map_or(0, |var| module.types.lane_count(module.variables[var].ty))
}

fn attributes(case: &Case, list: List) -> Vec<Attribute> {
    let module = &case.module;
    let values = match module.stage {
        Stage::Compute { .. } => return Vec::new(),
        _ if list == List::Outputs => 0,
        Stage::Vertex => case.invocations(),
        Stage::Fragment => 1,
    };
    let mut attributes = Vec::new();
    for (var, location) in module.locations(list) {
        let (ty, io) = (module.variables[var].ty, module.variables[var].io);
        let count = module.types.lane_count(ty);
        let shape = ty.shape().unwrap_or_else(|| module.types.lane_types(ty)[0].by(4));
        for first in (0..count).step_by(4) {
            let lane = |value: u32, lane: u32| match data(case, var) {
                Some(data) if lane < count => data.get((value * count + lane) as usize) as u32,
                _ => 0,
            };
            let places = first..first + u32::from(shape.lanes);
            let words = (0..values).flat_map(|value| places.clone().map(move |i| lane(value, i)));
            let bytes = words.flat_map(u32::to_le_bytes).collect();
            let (location, lanes) = (location + first / 4, first..count.min(first + 4));
            attributes.push(Attribute { var, location, shape, io, bytes, lanes });
        }
    }
    attributes
}

/// The storage buffers that a pointer of mode `global` or `constant` may point into.
fn addressed_variables(module: &Module) -> Vec<VarId> {
    let mut roots: FxHashSet<VarId> = module.functions.values().flat_map(addressed_by).collect();
    // An address may lead into any buffer that escapes, so all of those are reached in one way.
    let mut escaped = escaped_variables(module);
    escaped.retain(|&var| module.variables[var].mode == Mode::Ssbo);
    if escaped.iter().any(|var| roots.contains(var)) {
        roots.extend(escaped);
    }
    let fit = roots.len() <= Interface::MAX_ADDRESSED;
    module.list(List::Uniforms).iter().copied().filter(|var| fit && roots.contains(var)).collect()
}

fn addressed_by(function: &Function) -> FxHashSet<VarId> {
    let mut pending = Vec::new();
    function.for_each_inst(|_, _, inst| {
        let mode = inst.dest.and_then(|dest| dest.ty.pointer()).map(|pointer| pointer.mode);
        if matches!(mode, Some(Mode::Global | Mode::Constant)) {
            pending.extend(inst.dest.map(|dest| dest.id));
        }
    });
    Defs::new(function).possible_roots(function, pending)
}
