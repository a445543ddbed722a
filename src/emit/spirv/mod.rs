//! SPIR-V for Vulkan, in version 1.3 unless the case chooses or needs another.
//!
//! Where SPIR-V has several ways to say a thing, the case chooses one with a
//! [`Spelling`](crate::ir::Spelling).

mod address;
mod alu;
mod composite;
mod constants;
mod control;
mod debug;
mod descriptors;
mod flavour;
mod format1;
mod function;
mod globals;
mod in_memory;
mod indices;
mod kernel;
mod memory;
mod promises;
mod rewrite;
mod stage;
mod subgroup;
mod texture;
mod types;
mod version;
mod writer;

use enumset::EnumSet;

use super::lower::{self, Derivation};
use super::{Error, Interface};
use crate::ir::{Case, Direction, Feature, Layout, Mode, Profile, Spelling, VarId};
use address::AddressForms;
use flavour::Flavour;
use function::FunctionWriter;
use globals::Globals;
pub use kernel::{KERNEL, kernel};
use version::Version;
use writer::Writer;

/// Translates a valid case into the words of a module that follows its [`Interface`].
///
/// Fails if the case needs a type that `profile` lacks, or more than an instruction can hold.
pub fn emit(case: &Case, profile: &Profile) -> Result<Vec<u32>, Error> {
    let interface = Interface::for_target(case, profile);
    let mut addressed = Vec::new();
    if profile.has(Feature::BufferAddresses) {
        let resource = |&binding| interface.resources.iter().find(|r| r.binding == binding);
        addressed.extend(interface.addressed.iter().filter_map(resource).map(|r| r.var));
    }
    let (mut case, forms) = lowered(case, profile, Flavour::Shader, &addressed)?;
    interface.drop_unsuitable_forms(&mut case.module);

    let version = Version::chosen(case.module.spelling);
    let writer = write(&case, &interface, &addressed, &forms, Flavour::Shader, version);
    if writer.version > Version::V1_3 && !profile.has(Feature::LateSpirv) {
        return Err(Error::unsupported("SPIR-V", "versions after 1.3"));
    }
    match writer.scalars.iter().find(|&scalar| !profile.has_scalar(scalar)) {
        Some(scalar) => Err(Error::unsupported("SPIR-V", format_args!("the type {scalar}"))),
        None => writer.finish(),
    }
}

/// Writes a lowered case in `version`, or in the first later one that has all that it needs.
fn write<'m>(
    case: &'m Case,
    interface: &'m Interface,
    addressed: &[VarId],
    forms: &AddressForms,
    flavour: Flavour,
    mut version: Version,
) -> Writer<'m> {
    loop {
        let mut writer = Writer::new(case, flavour, version);
        writer.addresses = forms.clone();
        if case.module.spelling.contains(Spelling::DebugInfo) {
            writer.start_debug_info();
        }
        let globals = Globals::declare(&mut writer, &case.module, interface, addressed);
        writer.let_escaped_alias(&globals);
        for id in case.module.functions.keys() {
            FunctionWriter::emit(&mut writer, &globals, id);
        }
        writer.finish_debug_info();
        writer.rewrite(case.module.spelling);
        if writer.needed_version == version {
            return writer;
        }
        version = writer.needed_version;
    }
}

/// A copy of the case that uses only what SPIR-V can express, and how it holds its addresses.
fn lowered(
    case: &Case,
    profile: &Profile,
    flavour: Flavour,
    addressed: &[VarId],
) -> Result<(Case, AddressForms), Error> {
    let mut lowered = case.clone();
    lowered.module.retain_spellings(profile.spellings());
    let is_variable = |var: &VarId| {
        let mode = case.module.variables.get(*var).map(|variable| variable.mode);
        matches!(mode, Some(Mode::Ssbo | Mode::Shared)) && !addressed.contains(var)
    };
    // Vulkan requires all invocations to access a buffer through the same descriptor, so a pointer
    // may choose between buffers only if there is one invocation. A `shir 1` case is as it was.
    let is_uniform = |roots: &[VarId]| {
        let mut buffers =
            roots.iter().filter(|&&var| case.module.variables[var].mode == Mode::Ssbo);
        let first = buffers.next();
        buffers.all(|var| Some(var) == first) || case.invocations() == 1 || case.derives_spellings
    };
    let keeps = |derivations: EnumSet<Derivation>, roots: &[VarId]| {
        if flavour == Flavour::Kernel {
            return !derivations.contains(Derivation::Undef);
        }
        // Pointers that involve a matrix are lowered. SPIR-V puts a matrix's stride on its struct
        // member, so a pointer to the matrix loses the stride.
        let physical = roots.iter().all(|var| addressed.contains(var))
            && derivations.is_disjoint(Derivation::Undef | Derivation::Matrix);
        let variable = profile.has(Feature::VariablePointers)
            && roots.iter().all(is_variable)
            && is_uniform(roots)
            && derivations.is_subset(Derivation::Merge | Derivation::Cast);
        // One pointer type cannot serve two layouts, so only pointers into std430 are kept.
        let is_usual = |&var| {
            case.module.variables.get(var).is_some_and(|v| v.buffer_layout() == Layout::Std430)
        };
        (physical || variable) && roots.iter().all(is_usual)
    };
    let forms = match flavour {
        Flavour::Shader => AddressForms::choose(&lowered.module, profile, addressed, keeps),
        Flavour::Kernel => AddressForms::of_kernel(&lowered.module),
    };
    lower::addresses(&mut lowered.module, &forms.kept, "SPIR-V")?;
    // A pointer parameter takes only a whole `Function` variable, and the callee works on it in place.
    lower::arguments(&mut lowered.module, |argument| {
        let is_local = argument.root.is_some_and(|root| root.mode == Mode::FunctionTemp);
        is_local && argument.whole && !argument.aliased && argument.direction != Direction::In
    });
    lower::pointers_except(&mut lowered.module, keeps);
    lower::handles(&mut lowered);
    // SPIR-V has no precise variables, only operations that may not be contracted.
    for function in lowered.module.functions.values_mut() {
        function.mark_exact(&lowered.module.variables);
    }
    Ok((lowered, forms))
}
