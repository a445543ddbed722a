//! Choices among ways of writing the same code.

use enumset::{EnumSet, EnumSetType, enum_set};
use strum::{Display, EnumString, VariantArray};

use super::{Alu, Feature, Location, Module, Op, Profile, Src};

/// A hint, or one of several equivalent forms, for an instruction, construct, function, variable
/// or whole module.
///
/// Real front ends differ in these, and a compiler's bug may need one of them. They are kept in the
/// case so that editing one part of it never changes how another part is emitted.
///
/// A spelling does not affect results. Any set is valid anywhere, an emitter ignores the spellings
/// that do not apply or whose feature the target lacks, and a pass may keep or drop them.
#[derive(EnumSetType, Debug, Hash, Display, EnumString, VariantArray)]
#[enumset(repr = "array")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Spelling {
    /// A module is in SPIR-V 1.0, unless it needs a later version.
    Spirv10,
    /// A module is in SPIR-V 1.1, unless it needs a later version.
    Spirv11,
    /// A module is in SPIR-V 1.2, unless it needs a later version.
    Spirv12,
    /// A module is in SPIR-V 1.4, unless it needs a later version.
    Spirv14,
    /// A module is in SPIR-V 1.5, unless it needs a later version.
    Spirv15,
    /// A module is in SPIR-V 1.6, unless it needs a later version.
    Spirv16,
    /// A module's storage buffers are `Uniform` variables of `BufferBlock` types, if it is in
    /// SPIR-V 1.3 or earlier and needs nothing that only the `StorageBuffer` class has.
    BufferBlock,
    /// A module in SPIR-V 1.6 gives the size of its workgroup with constants.
    LocalSizeId,
    /// A module has the Vulkan memory model.
    VulkanMemoryModel,
    /// In the Vulkan memory model, barriers make writes available and visible, instead of each access
    /// doing so.
    AvailableAtBarriers,
    /// A module writes each decoration that is used more than once as a group.
    DecorationGroups,
    /// A module describes its types, variables and functions to a debugger.
    DebugInfo,
    /// An instruction starts a new line of source.
    Line,
    /// An instruction, and those up to the next line, come from no line of source.
    NoLine,
    /// With debug information, each part of a construct is a lexical block.
    Scope,
    /// With debug information, each part of a construct is the body of an inlined function.
    Inlined,
    /// With debug information, an instruction's result is a variable of the source. On a local, each
    /// store reports the new value, and the local is not declared.
    DebugValue,
    /// With debug information, a local is declared as a value that is found by following a pointer.
    DebugDeref,
    /// From SPIR-V 1.4, a select whose condition is the same in each lane takes it as a scalar.
    ScalarCondition,
    /// From SPIR-V 1.4, and in a kernel, an integer operation promises not to wrap, if its operands'
    /// ranges prove it.
    NoWrap,
    /// An operation may be done in 16 bits, if its operands' ranges prove that this changes nothing.
    Relaxed,
    /// An element's constant index, or the computed indices of an access, are signed.
    SignedIndex,
    /// Those indices have 8 bits, where they fit.
    Index8,
    /// Those indices have 16 bits, where they fit.
    Index16,
    /// Those indices have 64 bits.
    Index64,
    /// Asks for an `if` or `switch` to run without branching.
    Flatten,
    /// Asks for an `if` or `switch` to stay a branch.
    DontFlatten,
    /// Asks for a loop to be unrolled.
    Unroll,
    /// Asks for a loop not to be unrolled.
    DontUnroll,
    /// An `if` with an arm that only breaks or continues is one conditional branch, with no
    /// `OpSelectionMerge`.
    ConditionalJump,
    /// If a loop starts with such a branch, the branch ends the loop's header, and not a block of
    /// its own.
    TestInHeader,
    /// A phi or other result is stored in a variable, and loaded at each use.
    InMemory,
    /// A function's blocks that nothing branches to keep their instructions.
    DeadCode,
    /// A `discard` is `OpTerminateInvocation` or `terminateInvocation`.
    Terminate,
    /// A subgroup shuffle by a constant is `OpGroupNonUniformBroadcast`.
    Broadcast,
    /// Asks for a function to be inlined.
    Inline,
    /// Asks for a function not to be inlined.
    DontInline,
    /// A uniform is the push constants.
    PushConstant,
    /// A sampler is declared as a texture and a sampler.
    SeparateSampler,
    /// A storage buffer or an output is declared as an array with no length.
    RuntimeArray,
    /// An operation asks a runtime array for a literal that equals its length or its last index.
    ArrayLength,
    /// The literals of an operation or index, the length of an array variable or the size of a
    /// workgroup are specialization constants. So is the result of an operation on constants.
    Specializable,
    /// As `Specializable`, but the defaults are wrong, and the pipeline supplies the values.
    Overridden,
    /// A function's literals and constant expressions are named constants. A variable that has an
    /// initializer, and that nothing writes, is one too.
    Constants,
    /// In a function, an `if` that chooses a value is `?:`.
    Conditional,
    /// In a function, an `if` is `&&` or `||` where it can be.
    ShortCircuit,
    /// In a function, assignments, increments and calls with effects are inside the expressions that
    /// use them.
    NestedEffects,
    /// A function leaves out the conversions that GLSL or HLSL makes unasked.
    ImplicitConversions,
    /// A function's literals have WGSL's abstract types where their context gives them one.
    AbstractLiterals,
    /// A function's locals take the names of outer declarations.
    Shadowing,
    /// A function reaches the places that it assigns through WGSL's `let p = &x`.
    PointerLets,
    /// A function shares its name with the others that have this spelling.
    Overloaded,
    /// A function is a method of an HLSL struct.
    Method,
    /// A function is an HLSL template over the type of one parameter.
    Template,
    /// A module names its types with WGSL's `alias`.
    Aliases,
    /// A storage buffer is HLSL's `RWStructuredBuffer`.
    StructuredBuffer,
    /// A storage buffer is HLSL's `RWByteAddressBuffer`.
    ByteAddressBuffer,
    /// An access to memory promises that its indices are in range, with `OpInBoundsAccessChain`.
    InBounds,
    /// A masked write to private memory loads, shuffles and stores the whole vector, instead of
    /// storing lane by lane.
    WholeVector,
    /// A copy is one `OpCopyMemory`, instead of a load and a store.
    CopyMemory,
    /// The members of a buffer's struct are the members of its block, which otherwise has the
    /// struct as its one member.
    BlockMembers,
    /// A vertex shader's output is invariant. On a module, its position is.
    Invariant,
    /// A vertex shader's built-in outputs are members of one block, like GLSL's `gl_PerVertex`.
    PerVertexBlock,
    /// The entry point takes its inputs and system values in one struct.
    InputStruct,
    /// The entry point gives its outputs in one struct, even where it need not.
    OutputStruct,
    /// The entry point returns its outputs. A single output needs no struct.
    ReturnedOutputs,
    /// From SPIR-V 1.4 on, a module changes the layout of an array or struct by `OpCopyLogical`,
    /// instead of member by member.
    CopyLogical,
    /// A value that is loaded, built or taken apart goes through an `OpCopyObject`.
    CopyObject,
    /// A module holds its buffer device addresses, or a kernel all its addresses, as 64-bit integers
    /// instead of as pointers.
    IntegerAddresses,
    /// A module holds its buffer device addresses as pairs of words, instead of as pointers.
    WordAddresses,
    /// A float comparison is the negation of the opposite one.
    Negated,
    /// An atomic addition subtracts the negated value.
    Subtract,
    /// A memory barrier has the scope of the device, instead of the workgroup.
    DeviceScope,
}

impl Spelling {
    /// Whether a set asks for specialization constants of either kind.
    pub(crate) fn specializes(set: EnumSet<Self>) -> bool {
        !set.is_disjoint(Self::Specializable | Self::Overridden)
    }

    /// The feature without which a target is never given this form.
    pub fn needs(self) -> Option<Feature> {
        match self {
            Self::Spirv10 | Self::Spirv11 | Self::Spirv12 => Some(Feature::EarlySpirv),
            Self::BufferBlock => Some(Feature::EarlySpirv),
            Self::LocalSizeId | Self::ScalarCondition => Some(Feature::LateSpirv),
            Self::VulkanMemoryModel | Self::AvailableAtBarriers => Some(Feature::VulkanMemoryModel),
            Self::DecorationGroups => Some(Feature::DecorationGroups),
            Self::Line | Self::NoLine => Some(Feature::Lines),
            Self::DebugInfo | Self::Scope | Self::Inlined | Self::DebugValue | Self::DebugDeref => {
                Some(Feature::DebugInfo)
            }
            Self::NoWrap => Some(Feature::NoWrap),
            Self::Relaxed => Some(Feature::RelaxedPrecision),
            Self::SignedIndex | Self::Index8 | Self::Index16 | Self::Index64 => {
                Some(Feature::IndexTypes)
            }
            Self::Spirv14 | Self::Spirv15 | Self::Spirv16 => Some(Feature::LateSpirv),
            Self::CopyLogical => Some(Feature::LateSpirv),
            Self::CopyObject => Some(Feature::AggregateValues),
            Self::IntegerAddresses => Some(Feature::Int64),
            Self::WordAddresses => Some(Feature::BufferAddresses),
            Self::BlockMembers => Some(Feature::BlockMembers),
            Self::PushConstant => Some(Feature::PushConstants),
            Self::SeparateSampler => Some(Feature::SeparateSamplers),
            Self::RuntimeArray | Self::ArrayLength => Some(Feature::RuntimeArrays),
            Self::Specializable => Some(Feature::SpecializationConstants),
            Self::Overridden => Some(Feature::SpecializationOverrides),
            Self::ConditionalJump | Self::TestInHeader => Some(Feature::ConditionalJumps),
            Self::InMemory => Some(Feature::ValuesInMemory),
            Self::DeadCode => Some(Feature::Unreachable),
            Self::Terminate => Some(Feature::Terminate),
            Self::Broadcast => Some(Feature::SubgroupExtras),
            Self::Invariant => Some(Feature::Invariant),
            Self::PerVertexBlock => Some(Feature::IoBlocks),
            Self::InputStruct | Self::OutputStruct | Self::ReturnedOutputs => {
                Some(Feature::EntryParameters)
            }
            Self::Flatten
            | Self::DontFlatten
            | Self::Unroll
            | Self::DontUnroll
            | Self::Inline
            | Self::DontInline
            | Self::InBounds
            | Self::WholeVector
            | Self::CopyMemory
            | Self::Negated
            | Self::Subtract
            | Self::DeviceScope => None,
            Self::Constants => Some(Feature::ConstantExpressions),
            Self::Conditional => Some(Feature::ConditionalOperator),
            Self::ShortCircuit => Some(Feature::ShortCircuits),
            Self::NestedEffects => Some(Feature::NestedEffects),
            Self::ImplicitConversions => Some(Feature::ImplicitConversions),
            Self::AbstractLiterals => Some(Feature::AbstractLiterals),
            Self::Shadowing => Some(Feature::Shadowing),
            Self::PointerLets => Some(Feature::PointerLets),
            Self::Overloaded => Some(Feature::Overloads),
            Self::Method => Some(Feature::Methods),
            Self::Template => Some(Feature::Templates),
            Self::Aliases => Some(Feature::Aliases),
            Self::StructuredBuffer => Some(Feature::StructuredBuffers),
            Self::ByteAddressBuffer => Some(Feature::ByteAddressBuffers),
        }
    }
}

impl Profile {
    /// The spellings that the target may be given.
    pub fn spellings(&self) -> EnumSet<Spelling> {
        let is_allowed = |spelling: &Spelling| spelling.needs().is_none_or(|need| self.has(need));
        let mut allowed: EnumSet<_> = EnumSet::all().iter().filter(is_allowed).collect();
        for (spelling, ty) in [
            (Spelling::Index8, Feature::Int8),
            (Spelling::Index16, Feature::Int16),
            (Spelling::Index64, Feature::Int64),
        ] {
            if !self.has(ty) {
                allowed -= spelling;
            }
        }
        allowed
    }
}

impl Op {
    /// The operations that [`Spelling::NoWrap`] applies to.
    pub(crate) const MAY_WRAP: EnumSet<Self> =
        enum_set!(Self::Iadd | Self::Isub | Self::Imul | Self::Ishl | Self::Ineg);

    /// The operations that [`Spelling::Relaxed`] applies to.
    #[rustfmt::skip]
    pub(crate) const MAY_RELAX: EnumSet<Self> = enum_set!(
        Self::Iadd | Self::Isub | Self::Imul | Self::Iand | Self::Ior | Self::Ixor | Self::Imin
            | Self::Imax | Self::Fadd | Self::Fsub | Self::Fmul | Self::Fneg | Self::Fabs
            | Self::Fmin | Self::Fmax | Self::Ffloor | Self::Fceil | Self::Ftrunc
    );
}

impl Alu {
    /// The one lane of the condition, if this is a select of vectors that repeats it for each lane.
    pub(crate) fn scalar_condition(&self) -> Option<Src> {
        let condition = *self.operands.first().filter(|_| self.op == Op::Select)?;
        let swizzle = condition.swizzle().filter(|swizzle| swizzle.count() > 1)?;
        swizzle.lanes().all(|lane| lane == swizzle.lane(0)).then(|| condition.lane(0))
    }
}

impl Module {
    /// Visits the spellings of the module and of each variable, function, construct and instruction.
    pub fn for_each_spelling(&self, mut visit: impl FnMut(Location, EnumSet<Spelling>)) {
        visit(Location::Module, self.spelling);
        for var in self.declared() {
            visit(Location::Variable(var), self.variables[var].spelling);
        }
        for (id, function) in &self.functions {
            visit(Location::Function(id), function.spelling);
            function.body.for_each_construct(&mut |_, construct| {
                visit(Location::Construct(id, construct.merge), construct.spelling);
            });
            function.for_each_inst(|_, inst_id, inst| {
                visit(Location::Inst(id, inst_id), inst.spelling);
            });
        }
    }

    /// The spellings that the module has anywhere.
    pub fn all_spellings(&self) -> EnumSet<Spelling> {
        let mut all = EnumSet::empty();
        self.for_each_spelling(|_, spellings| all |= spellings);
        all
    }

    /// The spellings at a location, to change them, if that kind of location has any.
    pub fn spelling_mut(&mut self, location: Location) -> Option<&mut EnumSet<Spelling>> {
        Some(match location {
            Location::Module => &mut self.spelling,
            Location::Variable(var) => &mut self.variables[var].spelling,
            Location::Function(id) => &mut self.functions[id].spelling,
            Location::Inst(id, inst) => &mut self.functions[id].insts[inst].spelling,
            Location::Construct(id, merge) => {
                &mut self.functions[id].body.find_construct_mut(merge)?.1.spelling
            }
            Location::Launch | Location::Input(_) | Location::Temp(..) => return None,
        })
    }

    /// Removes every spelling but those in `kept`.
    pub fn retain_spellings(&mut self, kept: EnumSet<Spelling>) {
        self.spelling &= kept;
        for variable in self.variables.values_mut() {
            variable.spelling &= kept;
        }
        for function in self.functions.values_mut() {
            function.spelling &= kept;
            function.body.for_each_region_mut(&mut |region| {
                for construct in &mut region.constructs {
                    construct.spelling &= kept;
                }
            });
            function.for_each_inst_mut(|inst| inst.spelling &= kept);
        }
    }
}
