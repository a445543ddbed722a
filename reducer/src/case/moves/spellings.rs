//! Moves on the choices that change only how a case is emitted.

use shadersmith::ir::{Location, Module, Spelling};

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

/// Removes spellings and layouts, and lets resources take the lowest bindings that are free.
pub(super) fn simplify(base: &Candidate) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (location, spelling) in spellings(&base.case.module) {
        edits.push(edit(move |draft| remove(&mut draft.case.module, location, spelling)));
    }
    for (var, variable) in &base.case.module.variables {
        if variable.binding.is_some() {
            edits.push(edit(move |draft| draft.case.module.variables[var].binding = None));
        }
        if variable.layout.is_some() {
            edits.push(edit(move |draft| draft.case.module.variables[var].layout = None));
        }
    }
    edits
}

/// Each spelling of each function, construct and instruction.
pub(in crate::case) fn spellings(module: &Module) -> Vec<(Location, Spelling)> {
    let mut sets = Vec::new();
    for (id, function) in &module.functions {
        sets.push((Location::Function(id), function.spelling));
        function.body.for_each_construct(&mut |_, construct| {
            sets.push((Location::Construct(id, construct.merge), construct.spelling));
        });
        function.for_each_inst(|_, inst_id, inst| {
            sets.push((Location::Inst(id, inst_id), inst.spelling))
        });
    }
    sets.into_iter()
        .flat_map(|(location, set)| set.iter().map(move |one| (location, one)))
        .collect()
}

fn remove(module: &mut Module, location: Location, spelling: Spelling) {
    match location {
        Location::Function(id) => module.functions[id].spelling -= spelling,
        Location::Inst(id, inst) => module.functions[id].insts[inst].spelling -= spelling,
        Location::Construct(id, merge) => {
            module.functions[id].body.for_each_region_mut(&mut |region| {
                for construct in
                    region.constructs.iter_mut().filter(|construct| construct.merge == merge)
                {
                    construct.spelling -= spelling;
                }
            })
        }
        _ => unreachable!("nothing else has spellings"),
    }
}
