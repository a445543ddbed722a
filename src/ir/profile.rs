//! What a target supports, which bounds what is generated and how it is emitted.

use enumset::{EnumSet, EnumSetType, enum_set};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::{Op, Scalar};

/// How much a compiler promises about arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Semantics {
    /// The IR's own: `exact` floats are IEEE bit for bit, and a remainder may have negative operands.
    Strict,
    /// Only what Vulkan, GLSL, HLSL and WGSL all define.
    Portable,
}

/// Something that a target may lack. The rest of the IR is lowered for every language.
#[derive(EnumSetType, Debug, Hash, Display, EnumString, Serialize, Deserialize)]
#[enumset(repr = "u128", serialize_repr = "list")]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Feature {
    /// 8-bit integers, in buffers too.
    Int8,
    /// 16-bit integers, in buffers too.
    Int16,
    /// 64-bit integers.
    Int64,
    /// 16-bit floats, in buffers too.
    Float16,
    /// 64-bit floats.
    Float64,
    /// Matrices.
    Matrices,
    /// Row-major matrices in buffers.
    RowMajor,
    /// Buffers in scalar layout, and uniform buffers in std430.
    ScalarLayout,
    /// Blocks of several members.
    BlockMembers,
    /// Padding before the members of a buffer's outermost struct.
    ExplicitOffsets,
    /// Padding within a buffer's arrays, matrices and inner structs.
    ExplicitStrides,
    /// Arrays and structs in registers.
    AggregateValues,
    /// Addresses of locals and globals as parameters.
    Addresses,
    /// With `Addresses`, those of buffers and shared memory too, also in variables, phis and results.
    AddressVariables,
    /// With `AddressVariables`, sums, differences and comparisons of addresses.
    AddressArithmetic,
    /// Variables of mode `shared`.
    SharedMemory,
    /// Barriers.
    Barriers,
    /// Atomics on buffers and shared memory.
    Atomics,
    /// Samplers, with `tex`, `txb`, `txl`, `txd`, `txf` and `txs`.
    Textures,
    /// One-dimensional samplers and images.
    Textures1d,
    /// Cube maps, and arrays of them.
    CubeMaps,
    /// Samplers and images that are texel buffers.
    TexelBuffers,
    /// Shadow samplers.
    ShadowSamplers,
    /// Sampling integer textures; without it they are only fetched.
    IntegerSampling,
    /// Multisampled textures and `txf_ms`.
    Multisample,
    /// `tg4`.
    Gather,
    /// `lod`.
    QueryLod,
    /// `query_levels`.
    QueryLevels,
    /// Storage images.
    Images,
    /// Atomics on images.
    ImageAtomics,
    /// A uniform may be the push constants.
    PushConstants,
    /// Specialization constants that keep their defaults.
    SpecializationConstants,
    /// Specialization constants that the pipeline gives other values than their defaults.
    SpecializationOverrides,
    /// Storage buffers whose length the shader does not declare, but asks for.
    RuntimeArrays,
    /// Textures that are declared apart from their samplers.
    SeparateSamplers,
    /// Arrays of samplers and of images, with constant and dynamically uniform indices.
    DescriptorArrays,
    /// Arrays of uniform buffers and of storage buffers, with such indices.
    BufferArrays,
    /// Indices into either that may differ between invocations.
    NonUniformIndexing,
    /// Vertex shaders.
    Vertex,
    /// Fragment shaders.
    Fragment,
    /// Inputs and outputs that start at any component, and so may share a location.
    Components,
    /// Varyings that are not flat, and their `centroid` qualifier.
    Interpolation,
    /// The `sample` qualifier of varyings.
    SampleShading,
    /// Invariant outputs.
    Invariant,
    /// Interface blocks of varyings, and of a vertex shader's built-in outputs.
    IoBlocks,
    /// A vertex shader's clip distances.
    ClipDistances,
    /// A vertex shader's cull distances.
    CullDistances,
    /// A fragment shader's depth.
    DepthOutput,
    /// Entry points that take structs, or return their outputs.
    EntryParameters,
    /// Derivative instructions.
    Derivatives,
    /// SPIR-V 1.0 to 1.2.
    EarlySpirv,
    /// SPIR-V 1.4 to 1.6.
    LateSpirv,
    /// SPIR-V's `OpLine`, `OpNoLine` and `OpSource`.
    Lines,
    /// SPIR-V's `NonSemantic.Shader.DebugInfo.100`.
    DebugInfo,
    /// SPIR-V in the Vulkan memory model.
    VulkanMemoryModel,
    /// SPIR-V's decoration groups.
    DecorationGroups,
    /// SPIR-V's `NoSignedWrap` and `NoUnsignedWrap`.
    NoWrap,
    /// SPIR-V's `RelaxedPrecision`.
    RelaxedPrecision,
    /// SPIR-V indexes with any integer type that the target has, and not only `u32`.
    IndexTypes,
    /// The `demote` instruction.
    Demote,
    /// `discard` may be spelled as a termination, which no compiler may take for a demotion.
    Terminate,
    /// The subgroup operations and system values that SPIR-V, GLSL, HLSL and WGSL all have.
    Subgroups,
    /// The other subgroup operations and system values. They are used only beside `Subgroups`.
    SubgroupExtras,
    /// Counted loops over arrays with affine subscripts, nested and side by side.
    LoopNests,
    /// SPIR-V may leave a loop or switch by a conditional branch with no merge block of its own.
    ConditionalJumps,
    /// SPIR-V may keep phis and other values in variables.
    ValuesInMemory,
    /// The `unreachable` jump, and in SPIR-V instructions in blocks that nothing branches to.
    Unreachable,
    /// SPIR-V keeps phis and selects of pointers into buffers and shared memory.
    VariablePointers,
    /// SPIR-V reaches modes `global` and `constant` by buffer device address, and GLSL keeps their
    /// addresses as buffer references.
    BufferAddresses,
    /// Code that never runs may branch on poison, index out of range, or loop for ever.
    Traps,
    /// A workgroup barrier may stand wherever all invocations happen to reach it. Without this, a
    /// compiler must be able to prove that they do, so a case that has one is not mutated.
    DynamicUniformity,
    /// Named constants, whose values may be expressions of other constants, and constant arrays.
    ConstantExpressions,
    /// `?:` that evaluates only one side, which may have effects and the comma operator.
    ConditionalOperator,
    /// `&&` and `||` that skip their second operand, which may have effects.
    ShortCircuits,
    /// `++`, assignments and calls with effects, inside expressions.
    NestedEffects,
    /// Conversions that the language makes unasked.
    ImplicitConversions,
    /// WGSL's literals with no suffix.
    AbstractLiterals,
    /// Locals that hide outer declarations of the same name.
    Shadowing,
    /// WGSL's pointers in `let` declarations.
    PointerLets,
    /// In HLSL, a global is an `out` or `inout` argument, though the callee may use it too.
    AliasedArguments,
    /// Functions that share a name.
    Overloads,
    /// HLSL's methods.
    Methods,
    /// HLSL 2021's function templates.
    Templates,
    /// WGSL's `alias`.
    Aliases,
    /// HLSL's `RWStructuredBuffer`.
    StructuredBuffers,
    /// HLSL's `RWByteAddressBuffer`.
    ByteAddressBuffers,
}

impl Feature {
    /// The features that `base = "full"` stands for in a target file of version 1. The commands in
    /// such a file were written for these alone.
    #[rustfmt::skip]
    pub const VERSION_1: EnumSet<Self> = enum_set!(
        Self::Int8 | Self::Int16 | Self::Int64 | Self::Float16 | Self::Float64 | Self::Matrices
            | Self::SharedMemory | Self::Barriers | Self::Atomics | Self::Textures
            | Self::Textures1d | Self::ShadowSamplers | Self::IntegerSampling | Self::Multisample
            | Self::Gather | Self::QueryLod | Self::QueryLevels | Self::Images | Self::ImageAtomics
            | Self::Vertex | Self::Fragment | Self::Derivatives | Self::VariablePointers
            | Self::BufferAddresses | Self::Traps
    );

    /// The features that are ways of writing source, and so mean nothing to SPIR-V.
    #[rustfmt::skip]
    pub const IDIOMS: EnumSet<Self> = enum_set!(
        Self::ConstantExpressions | Self::ConditionalOperator | Self::ShortCircuits
            | Self::NestedEffects | Self::ImplicitConversions | Self::AbstractLiterals
            | Self::Shadowing | Self::PointerLets | Self::Overloads | Self::Methods | Self::Templates
            | Self::Aliases | Self::StructuredBuffers | Self::ByteAddressBuffers
            | Self::AliasedArguments
    );
}

/// What generated programs may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Profile {
    /// Under which semantics they must be defined.
    pub semantics: Semantics,
    /// The optional features that they may use.
    pub features: EnumSet<Feature>,
    /// Operations that the target lacks.
    pub missing_ops: EnumSet<Op>,
}

impl Profile {
    /// Everything, for the built-in optimizer.
    pub const FULL: Self = Self { semantics: Semantics::Strict, ..Self::portable(EnumSet::all()) };

    /// Compute shaders over buffers, which any Vulkan 1.1 compiler takes.
    pub const BASELINE: Self = Self::portable(enum_set!(
        Feature::Matrices | Feature::SharedMemory | Feature::Barriers | Feature::Atomics
    ));

    /// For an outside compiler with these features.
    pub const fn portable(features: EnumSet<Feature>) -> Self {
        Self { semantics: Semantics::Portable, features, missing_ops: EnumSet::empty() }
    }

    /// Whether `feature` may be used.
    pub fn has(&self, feature: Feature) -> bool {
        self.features.contains(feature)
    }

    /// Whether lanes of this type may be used.
    pub fn has_scalar(&self, scalar: Scalar) -> bool {
        scalar.needs().is_none_or(|feature| self.has(feature))
    }
}

impl Scalar {
    /// The feature that a target needs for lanes of this type.
    pub fn needs(self) -> Option<Feature> {
        match self {
            Self::Bool | Self::I32 | Self::U32 | Self::F32 => None,
            Self::I8 | Self::U8 => Some(Feature::Int8),
            Self::I16 | Self::U16 => Some(Feature::Int16),
            Self::I64 | Self::U64 => Some(Feature::Int64),
            Self::F16 => Some(Feature::Float16),
            Self::F64 => Some(Feature::Float64),
        }
    }
}
