//! Moves on the choices that change only how a case is emitted.

use shadersmith::ir::{Input, Location, Module, Spelling};

use super::{Edit, edit};
use crate::case::Candidate;

/// Turns off `derives_spellings`. A case from a `shir 1` file derives its spellings from positions
/// in the code, so any edit can change them and hide the bug. This move succeeds if the bug does
/// not depend on those spellings.
pub(super) fn stop_deriving(base: &Candidate) -> Vec<Edit> {
    if !base.case.derives_spellings {
        return Vec::new();
    }
    vec![edit(|draft| draft.case.derives_spellings = false)]
}

/// Removes spellings, layouts, arrays of descriptors and the qualifiers of inputs and outputs, and
/// lets resources take the lowest bindings that are free.
pub(super) fn simplify(base: &Candidate) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (location, spelling) in spellings(&base.case.module) {
        edits.push(edit(move |draft| remove(&mut draft.case.module, location, spelling)));
    }
    for (var, variable) in &base.case.module.variables {
        if variable.descriptors.is_some() {
            edits.push(edit(move |draft| {
                let variable = &mut draft.case.module.variables[var];
                variable.descriptors = None;
                if let Some(Input::Texture(texture)) = draft.case.data.get_mut(&var) {
                    texture.texels.0.truncate(variable.texel_lanes(texture) as usize);
                }
            }));
        }
        if variable.binding.is_some() {
            edits.push(edit(move |draft| draft.case.module.variables[var].binding = None));
        }
        for simpler in variable.io.simpler() {
            edits.push(edit(move |draft| draft.case.module.variables[var].io = simpler));
        }
        if let Some(layout) = variable.layout {
            for simpler in [None].into_iter().chain(layout.simpler().into_iter().map(Some)) {
                edits.push(edit(move |draft| draft.case.module.variables[var].layout = simpler));
            }
        }
    }
    edits
}

/// Each spelling in the module, with its place.
pub(in crate::case) fn spellings(module: &Module) -> Vec<(Location, Spelling)> {
    let mut all = Vec::new();
    module.for_each_spelling(|location, set| all.extend(set.iter().map(|one| (location, one))));
    all
}

fn remove(module: &mut Module, location: Location, spelling: Spelling) {
    if let Some(set) = module.spelling_mut(location) {
        *set -= spelling;
    }
}
