//! Deciding which spellings of variables take effect.
//!
//! A case has one [`Interface`] for all targets, though a target ignores the spellings that it
//! lacks. So the interface serves a shader whether or not it follows them: pushed data is bound as
//! well, and a pipeline may be given values for specialization constants that its shader lacks.

use cranelift_entity::SecondaryMap;
use enumset::EnumSet;

use super::Interface;
use crate::ir::analysis::{DECLARATION_FORMS, separable_buffers, suitable_forms};
use crate::ir::{Case, List, Mode, Module, Profile, Spelling, VarId};

/// For each variable, those of its [`DECLARATION_FORMS`] that take effect. The first uniform that
/// asks for the push constants gets them, unless they are taken by addresses.
pub(super) fn forms(
    module: &Module,
    has_addresses: bool,
) -> SecondaryMap<VarId, EnumSet<Spelling>> {
    let asked = |var: VarId| module.variables[var].spelling & DECLARATION_FORMS;
    if module.declared().all(|var| asked(var).is_empty()) {
        return SecondaryMap::new();
    }
    let (mut forms, mut are_taken) = (suitable_forms(module), has_addresses);
    for var in module.declared() {
        forms[var] &= asked(var);
        if forms[var].contains(Spelling::PushConstant) && std::mem::replace(&mut are_taken, true) {
            forms[var] -= Spelling::PushConstant;
        }
    }
    forms
}

/// The buffers that are bound as arrays of descriptors.
pub(super) fn buffer_arrays(module: &Module) -> Vec<VarId> {
    let asks = |var: &VarId| {
        let variable = &module.variables[*var];
        variable.descriptors.is_some() && !variable.ty.is_handle()
    };
    if !module.list(List::Uniforms).iter().any(asks) {
        return Vec::new();
    }
    separable_buffers(module, false).into_iter().filter(asks).collect()
}

/// The length and the stride of a resource that is declared as a runtime array.
pub(super) fn runtime_array(case: &Case, var: VarId) -> Option<(u32, u32)> {
    let (types, variable) = (&case.module.types, &case.module.variables[var]);
    let (element, length) = match variable.mode {
        Mode::ShaderOut => (variable.ty, case.invocations()),
        _ => types.elements(variable.ty)?,
    };
    Some((length, variable.buffer_layout().stride(types, element)))
}

impl Interface {
    /// The interface of a case, without the specialization constants that `profile` lacks.
    pub(super) fn for_target(case: &Case, profile: &Profile) -> Self {
        let (mut interface, allowed) = (Self::new(case), profile.spellings());
        interface.constants.retain(|constant| allowed.contains(constant.spelling()));
        interface
    }

    /// Removes from the module that this is the interface of each form of declaration that takes no
    /// effect, so that an emitter can follow all that are left.
    pub(super) fn drop_unsuitable_forms(&self, module: &mut Module) {
        for (var, variable) in &mut module.variables {
            variable.spelling -= DECLARATION_FORMS - self.forms[var];
        }
        for resource in &self.resources {
            // An array of descriptors that becomes one buffer frees bindings, which must stay free.
            let variable = &mut module.variables[resource.var];
            (variable.descriptors, variable.binding) =
                (resource.descriptors, Some(resource.binding));
        }
    }
}
