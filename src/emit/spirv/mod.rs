//! SPIR-V 1.3 for Vulkan 1.1 and later.
//!
//! Where front ends differ in how they say a thing, the choice here follows from the ids, so that
//! modules vary as widely as real ones do while each case has one translation.

mod alu;
mod control;
mod function;
mod globals;
mod memory;
mod texture;
mod types;
mod writer;

use super::lower::{self, Derivation};
use super::{Error, Interface};
use crate::ir::{Case, Direction, Feature, Mode, Profile, VarId};
use function::Body;
use globals::Globals;
use writer::Writer;

/// Translates a valid case into the words of a module that follows its [`Interface`].
///
/// Fails if the case needs a type that `profile` lacks, or more than an instruction can hold.
pub fn emit(case: &Case, profile: &Profile) -> Result<Vec<u32>, Error> {
    let interface = Interface::new(case);
    let addressed = interface.addressed.iter().filter(|_| profile.has(Feature::BufferAddresses));
    let addressed: Vec<VarId> = addressed.map(|&i| interface.resources[i as usize].var).collect();
    let case = lowered(case, profile, &addressed);

    let mut writer = Writer::new(&case.module.types);
    let globals = Globals::declare(&mut writer, &case.module, &interface, &addressed);
    for id in case.module.functions.keys() {
        Body::emit(&mut writer, &globals, id);
    }
    match writer.scalars.iter().find(|&scalar| !profile.has_scalar(scalar)) {
        Some(scalar) => Err(Error::unsupported("SPIR-V", format_args!("the type {scalar}"))),
        None => writer.finish(),
    }
}

/// A copy of the case with only what SPIR-V can say.
fn lowered(case: &Case, profile: &Profile, addressed: &[VarId]) -> Case {
    let mut lowered = case.clone();
    // A pointer parameter takes only a whole `Function` variable, and the callee works on it in place.
    lower::arguments(&mut lowered.module, |argument| {
        let is_local = argument.root.is_some_and(|root| root.mode == Mode::FunctionTemp);
        is_local && argument.whole && !argument.aliased && argument.direction != Direction::In
    });
    let is_variable = |var: &VarId| {
        let mode = case.module.variables.get(*var).map(|variable| variable.mode);
        matches!(mode, Some(Mode::Ssbo | Mode::Shared)) && !addressed.contains(var)
    };
    lower::pointers_except(&mut lowered.module, |derivations, roots| {
        // A matrix's stride belongs to its struct member, which such a pointer would forget.
        let physical = roots.iter().all(|var| addressed.contains(var))
            && derivations.is_disjoint(Derivation::Undef | Derivation::Matrix);
        let variable = profile.has(Feature::VariablePointers)
            && roots.iter().all(is_variable)
            && derivations.is_subset(Derivation::Merge | Derivation::Cast);
        physical || variable
    });
    lower::handles(&mut lowered);
    // SPIR-V has no precise variables, only operations that may not be contracted.
    for function in lowered.module.functions.values_mut() {
        function.mark_exact(&lowered.module.variables);
    }
    lowered
}
