//! Cases as GLSL, HLSL and WGSL, written as a person would so that front ends get real work.
//!
//! `build` turns the IR into a `tree` of statements and expressions that the language can say, and
//! `print` writes that in one of three dialects. The text is defined whenever the case is, under
//! [`Semantics::Portable`](crate::ir::Semantics).

mod addresses;
mod build;
mod glsl;
mod hlsl;
mod print;
mod subgroups;
mod tree;
mod wgsl;

use enumset::{EnumSet, enum_set, enum_set_difference, enum_set_union};

use self::print::Dialect;
use super::{Error, Interface, lower};
use crate::ir::analysis::Usage;
use crate::ir::{Case, Feature, Io, Layout, Module, Profile};

/// A language's profile: the features of [`Feature::VERSION_1`] without those that it lacks or that
/// concern only SPIR-V's pointers, and with the later ones that it has.
macro_rules! profile {
    (lacks: [$($lacked:ident),* $(,)?], has: [$($later:ident),* $(,)?] $(,)?) => {{
        const LACKED: EnumSet<Feature> =
            enum_set!(Feature::VariablePointers | Feature::BufferAddresses $(| Feature::$lacked)*);
        const EARLY: EnumSet<Feature> = enum_set_difference!(Feature::VERSION_1, LACKED);
        const LATER: EnumSet<Feature> = enum_set!($(Feature::$later |)*);
        Profile::portable(enum_set_union!(EARLY, LATER))
    }};
}

/// The most that GLSL can express. Types of 8 and 16 bits need extensions that Mesa's OpenGL lacks.
pub const GLSL: Profile = profile! {
    lacks: [],
    has: [
        Components, Interpolation, SampleShading, Invariant, IoBlocks,
        ClipDistances, CullDistances, DepthOutput,
        ConstantExpressions, ConditionalOperator, ShortCircuits, NestedEffects, ImplicitConversions,
        Shadowing, Overloads,
        BlockMembers, ExplicitOffsets, RowMajor, ScalarLayout,
        PushConstants, SpecializationConstants, SpecializationOverrides, RuntimeArrays,
        SeparateSamplers, CubeMaps, TexelBuffers, DescriptorArrays, BufferArrays, NonUniformIndexing,
        Demote, Terminate, DynamicUniformity, Subgroups, SubgroupExtras, LoopNests,
        AggregateValues, Addresses, AddressVariables, AddressArithmetic, BufferAddresses,
    ],
};

/// The most that HLSL can express. It has no 8-bit types.
/// Its compilers refuse an index that they can prove out of range, even in code that never runs.
pub const HLSL: Profile = profile! {
    lacks: [Int8, Traps],
    has: [
        Interpolation, SampleShading, ClipDistances, CullDistances, DepthOutput, EntryParameters,
        ConstantExpressions, ConditionalOperator, ShortCircuits, NestedEffects, ImplicitConversions,
        Shadowing, Overloads, Methods, Templates, StructuredBuffers, ByteAddressBuffers,
        AliasedArguments,
        BlockMembers, ExplicitOffsets, ExplicitStrides, RowMajor, ScalarLayout,
        SpecializationConstants, SpecializationOverrides, CubeMaps, TexelBuffers,
        DescriptorArrays, NonUniformIndexing, RuntimeArrays,
        Demote, Subgroups, LoopNests,
        AggregateValues,
    ],
};

/// The most that WGSL can express.
pub const WGSL: Profile = profile! {
    lacks: [Int8, Int16, Int64, Float64, ImageAtomics],
    has: [
        Interpolation, SampleShading, Invariant, ClipDistances, DepthOutput, EntryParameters,
        ConstantExpressions, ShortCircuits, NestedEffects, AbstractLiterals, Shadowing, PointerLets,
        Aliases,
        BlockMembers, ExplicitOffsets,
        PushConstants, SpecializationConstants, SpecializationOverrides, RuntimeArrays, CubeMaps,
        Demote, Subgroups, LoopNests,
        AggregateValues, Addresses,
    ],
};

/// A valid case as GLSL 4.50, for OpenGL and for Vulkan.
pub fn glsl(case: &Case, profile: &Profile) -> Result<String, Error> {
    emit::<glsl::Glsl>(case, profile, GLSL)
}

/// A valid case as HLSL.
pub fn hlsl(case: &Case, profile: &Profile) -> Result<String, Error> {
    emit::<hlsl::Hlsl>(case, profile, HLSL)
}

/// A valid case as WGSL.
pub fn wgsl(case: &Case, profile: &Profile) -> Result<String, Error> {
    emit::<wgsl::Wgsl>(case, profile, WGSL)
}

fn emit<D: Dialect>(case: &Case, target: &Profile, language: Profile) -> Result<String, Error> {
    let profile = Profile::portable(target.features & language.features);
    if let Some(what) = missing(&case.module, profile) {
        return Err(Error::unsupported(D::LANGUAGE.name, what));
    }
    // Names are made from ids. Compacting gives a case the same ids before and after it is saved.
    let mut case = case.clone();
    case.compact();
    let interface = Interface::for_target(&case, &profile);
    case.module.retain_spellings(profile.spellings());
    let kept = addresses::kept(&case.module, &interface, &profile, &D::LANGUAGE);
    lower::addresses(&mut case.module, &kept, D::LANGUAGE.name)?;
    interface.drop_unsuitable_forms(&mut case.module);
    let may_alias = !(language.features - profile.features).contains(Feature::AliasedArguments);
    let language = tree::Language { may_alias, ..D::LANGUAGE };
    Ok(print::print::<D>(&build::program(&case, interface, &language)))
}

/// The kinds of resource that nothing can stand in for.
const RESOURCE_KINDS: EnumSet<Feature> = enum_set!(
    Feature::CubeMaps | Feature::TexelBuffers | Feature::DescriptorArrays | Feature::BufferArrays
);

/// Something in the module that cannot be written at all without a feature that `profile` lacks.
fn missing(module: &Module, profile: Profile) -> Option<String> {
    let usage = Usage::of(module);
    if let Some(scalar) = usage.scalars().iter().find(|&scalar| !profile.has_scalar(scalar)) {
        return Some(format!("the type {scalar}"));
    }
    let essential = Layout::FEATURES
        | Io::FEATURES
        | RESOURCE_KINDS
        | Feature::Demote
        | Feature::Subgroups
        | Feature::SubgroupExtras;
    if let Some(feature) = ((usage.features() & essential) - profile.features).iter().next() {
        return Some(format!("the feature {feature}"));
    }
    let lacks_atomics = (usage.features() - profile.features).contains(Feature::ImageAtomics);
    lacks_atomics.then(|| "image atomics".into())
}
