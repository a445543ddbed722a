//! Variables and the storage that they live in.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use enumset::EnumSet;
use strum::{Display, EnumString, VariantArray};

use super::{
    Dim, Feature, Format, Io, Layout, List, Pointer, Scalar, Shape, Spelling, Texture, Type,
};

/// A variable in [`Module::variables`](super::Module::variables).
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VarId(u32);
entity_impl!(VarId, "var");

/// A module's arena of variables.
pub type Variables = PrimaryMap<VarId, Variable>;

/// A kind of storage.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Display, EnumString, VariantArray,
)]
#[strum(serialize_all = "snake_case")]
pub enum Mode {
    /// A vertex attribute or a fragment's input.
    ShaderIn,
    /// One invocation's result. It starts at zero.
    ShaderOut,
    /// A loose uniform, sampler or image.
    Uniform,
    /// A uniform buffer.
    Ubo,
    /// A storage buffer.
    Ssbo,
    /// Memory of one workgroup.
    Shared,
    /// A global of one invocation.
    ShaderTemp,
    /// A local or parameter of one call.
    FunctionTemp,
    /// A value that the pipeline supplies.
    SystemValue,
    /// A storage buffer reached by address. Only a cast has this mode.
    Global,
    /// A storage buffer read by address. Only a cast has this mode.
    Constant,
}

impl Mode {
    /// Whether stores through this mode are forbidden.
    pub fn is_read_only(self) -> bool {
        matches!(
            self,
            Self::ShaderIn | Self::Uniform | Self::Ubo | Self::SystemValue | Self::Constant
        )
    }

    /// The mode of the variables that a pointer of this mode can point into.
    pub fn storage(self) -> Self {
        match self {
            Self::Global | Self::Constant => Self::Ssbo,
            mode => mode,
        }
    }

    /// Whether a pointer of this mode can be made into an address.
    pub fn has_addresses(self) -> bool {
        matches!(self.storage(), Self::Ssbo | Self::Shared | Self::ShaderTemp | Self::FunctionTemp)
    }

    /// The module-level list for variables of this mode, if there is one.
    pub fn list(self) -> Option<List> {
        match self {
            Self::Uniform | Self::Ubo | Self::Ssbo => Some(List::Uniforms),
            Self::ShaderIn => Some(List::Inputs),
            Self::ShaderOut => Some(List::Outputs),
            Self::Shared => Some(List::Shared),
            Self::ShaderTemp => Some(List::Globals),
            Self::SystemValue => Some(List::SystemValues),
            Self::FunctionTemp | Self::Global | Self::Constant => None,
        }
    }
}

/// What a variable of mode `system_value` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum SystemValue {
    /// Compute: the position in the workgroup.
    LocalInvocationId,
    /// Compute: the position in the workgroup, laid flat with x fastest.
    LocalInvocationIndex,
    /// Compute: the position in the launch.
    GlobalInvocationId,
    /// Compute: the workgroup's position in the launch.
    WorkgroupId,
    /// Compute: the launch size.
    NumWorkgroups,
    /// Compute: the number of places in a subgroup, which is a power of two up to 128.
    SubgroupSize,
    /// Compute: the place in the subgroup.
    SubgroupInvocationId,
    /// Compute: the subgroup's number in the workgroup.
    SubgroupId,
    /// Compute: how many subgroups the workgroup has.
    NumSubgroups,
    /// Vertex: the vertex's number, from 0.
    VertexIndex,
    /// Vertex: always 0.
    InstanceIndex,
    /// Fragment: `(x + 0.5, y + 0.5)`.
    FragCoord,
    /// Fragment: always true.
    FrontFacing,
}

impl SystemValue {
    /// The feature that a target needs for it, if it tells of subgroups.
    pub fn subgroup_feature(self) -> Option<Feature> {
        match self {
            Self::SubgroupSize | Self::SubgroupInvocationId => Some(Feature::Subgroups),
            Self::SubgroupId | Self::NumSubgroups => Some(Feature::SubgroupExtras),
            _ => None,
        }
    }

    /// The type that the variable must have.
    pub fn shape(self) -> Shape {
        match self {
            Self::LocalInvocationId
            | Self::GlobalInvocationId
            | Self::WorkgroupId
            | Self::NumWorkgroups => Scalar::U32.by(3),
            Self::LocalInvocationIndex | Self::VertexIndex | Self::InstanceIndex => {
                Scalar::U32.by(1)
            }
            Self::SubgroupSize
            | Self::SubgroupInvocationId
            | Self::SubgroupId
            | Self::NumSubgroups => Scalar::U32.by(1),
            Self::FragCoord => Scalar::F32.by(2),
            Self::FrontFacing => Scalar::Bool.by(1),
        }
    }
}

/// A named piece of storage.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// A name for people. It need not be unique, and may be empty.
    pub name: Arc<str>,
    /// Where it lives.
    pub mode: Mode,
    /// What it holds.
    pub ty: Type,
    /// Float arithmetic that feeds a store to it is IEEE, as if marked `exact`.
    pub precise: bool,
    /// A stage input or output that is an array of scalars packed four to a location.
    pub compact: bool,
    /// The other qualifiers of a vertex or fragment shader's input or output.
    pub io: Io,
    /// Which system value it is.
    pub builtin: Option<SystemValue>,
    /// An image's format. A uniform image may have none, if the locals that hold its handle give
    /// the format.
    pub format: Option<Format>,
    /// A resource's binding in set 0. See [`Module::bindings`](super::Module::bindings).
    pub binding: Option<u32>,
    /// The length of an array of descriptors, which takes that many bindings.
    ///
    /// A sampler or image then stands for that many textures of one description, and each
    /// instruction picks one. A buffer must be an array of this length, and each element is bound
    /// by itself, as long as the module only indexes the buffer.
    pub descriptors: Option<u32>,
    /// A buffer's layout, if it is not left to [`Self::buffer_layout`].
    pub layout: Option<Layout>,
    /// Every lane's starting bits, for a global or local.
    pub initializer: Option<Arc<[u64]>>,
    /// How it is written.
    pub spelling: EnumSet<Spelling>,
}

impl Variable {
    /// How many bindings a variable may choose from. In WGSL, higher bindings are reserved for
    /// samplers.
    pub const BINDINGS: u32 = 32;

    /// A variable with no qualifiers.
    pub fn new(name: impl Into<Arc<str>>, mode: Mode, ty: impl Into<Type>) -> Self {
        Self {
            name: name.into(),
            mode,
            ty: ty.into(),
            precise: false,
            compact: false,
            io: Io::default(),
            builtin: None,
            format: None,
            binding: None,
            descriptors: None,
            layout: None,
            initializer: None,
            spelling: EnumSet::empty(),
        }
    }

    /// The layout that it has when it is held in a buffer.
    pub fn buffer_layout(&self) -> Layout {
        let is_uniform = matches!(self.mode, Mode::Uniform | Mode::Ubo);
        let layout =
            self.layout.unwrap_or(if is_uniform { Layout::Std140 } else { Layout::Std430 });
        match self.ty {
            Type::Struct(id)
                if self.spelling.contains(Spelling::BlockMembers) && self.is_buffer() =>
            {
                Layout { block: Some(id), ..layout }
            }
            _ => layout,
        }
    }

    /// Whether it is a uniform or storage buffer.
    pub fn is_buffer(&self) -> bool {
        matches!(self.mode, Mode::Uniform | Mode::Ubo | Mode::Ssbo) && !self.ty.is_handle()
    }

    /// How many descriptors and bindings it takes, if it is a resource.
    pub fn descriptor_count(&self) -> u32 {
        self.descriptors.unwrap_or(1)
    }

    /// How many channels a sampler or image holds in all its descriptors, saturating.
    pub fn texel_lanes(&self, texture: &Texture) -> u32 {
        let dim = self.ty.dim().unwrap_or(Dim::D2);
        texture.lane_count(dim).saturating_mul(self.descriptor_count())
    }

    /// The type of a deref of the whole variable.
    pub fn pointer(&self) -> Pointer {
        Pointer { mode: self.mode, pointee: self.ty }
    }
}
