//! Moves on a case as a whole: its passes, launch, stage and declarations.

use shadersmith::ir::analysis::{CallGraph, named_variables};
use shadersmith::ir::{Input, Lanes, List, Mode, Semantics, Stage, ValueType, Variable};

use super::{Edit, edit};
use crate::case::{Candidate, passes};

pub(super) fn remove_passes(base: &Candidate) -> Vec<Edit> {
    // List the last pass first, so that one removal does not shift the indices that later edits
    // use.
    (0..base.case.passes.len())
        .rev()
        .map(|index| edit(move |draft| _ = draft.case.passes.remove(index)))
        .collect()
}

/// Tries each built-in pass on the module, since a pass may shrink the case and keep the failure.
pub(super) fn apply_pass(_: &Candidate) -> Vec<Edit> {
    passes::names().map(|name| edit(move |draft| draft.tidy = vec![name])).collect()
}

/// Applies the case's first pass to the module and drops it from the list. This removes a pass that
/// only sets up the code on which a later pass fails.
pub(super) fn bake_first_pass(base: &Candidate) -> Vec<Edit> {
    let first = base
        .case
        .passes
        .first()
        .and_then(|name| passes::names().find(|known| known == name))
        .filter(|_| base.semantics == Semantics::Strict);
    let bake = |name: &'static str| {
        edit(move |draft| {
            draft.case.passes.remove(0);
            passes::run(name, &mut draft.case.module);
            draft.is_rewritten = true;
        })
    };
    first.map(bake).into_iter().collect()
}

pub(super) fn shrink_launch(base: &Candidate) -> Vec<Edit> {
    let (stage, launch) = (base.case.module.stage, base.case.launch);
    let least = stage.smallest_launch();
    let smaller = |sizes: [u32; 3], least: [u32; 3]| {
        let halved = (0..3).map(move |axis| {
            std::array::from_fn(|i| if i == axis { (sizes[i] / 2).max(least[i]) } else { sizes[i] })
        });
        [least].into_iter().chain(halved)
    };
    let mut shapes: Vec<_> = smaller(launch, least).map(|launch| (stage, launch)).collect();
    if let Stage::Compute { workgroup_size } = stage {
        shapes.insert(0, (Stage::Compute { workgroup_size: [1; 3] }, least));
        shapes.extend(
            smaller(workgroup_size, least)
                .map(|workgroup_size| (Stage::Compute { workgroup_size }, launch)),
        );
    }
    let each = |(stage, launch)| {
        edit(move |draft| {
            (draft.case.module.stage, draft.case.launch) = (stage, launch);
            let (module, vertices) = (&draft.case.module, draft.case.invocations());
            for &var in module.list(List::Inputs) {
                if let Some(Input::Lanes(Lanes(lanes))) = draft.case.data.get_mut(&var) {
                    lanes.truncate(
                        (module.types.lane_count(module.variables[var].ty) * vertices) as usize,
                    );
                }
            }
        })
    };
    shapes.into_iter().map(each).collect()
}

/// Turns a vertex or fragment shader into a compute shader. Stage inputs become uniform buffers,
/// with the first vertex's data.
pub(super) fn to_compute(base: &Candidate) -> Vec<Edit> {
    let convert = edit(|draft| {
        let module = &mut draft.case.module;
        (module.stage, draft.case.launch) = (Stage::Compute { workgroup_size: [1; 3] }, [1; 3]);
        for variable in module.variables.values_mut() {
            (variable.compact, variable.io) = Default::default();
        }
        for var in std::mem::take(module.list_mut(List::Inputs)) {
            module.variables[var].mode = Mode::Ubo;
            module.list_mut(List::Uniforms).push(var);
            if let Some(Input::Lanes(Lanes(lanes))) = draft.case.data.get_mut(&var) {
                lanes.truncate(module.types.lane_count(module.variables[var].ty) as usize);
            }
        }
        let dests = module
            .functions
            .values_mut()
            .flat_map(|f| f.insts.values_mut())
            .filter_map(|inst| inst.dest.as_mut());
        for dest in dests {
            if let ValueType::Pointer(pointer) = &mut dest.ty
                && pointer.mode == Mode::ShaderIn
            {
                pointer.mode = Mode::Ubo;
            }
        }
    });
    if matches!(base.case.module.stage, Stage::Compute { .. }) { Vec::new() } else { vec![convert] }
}

pub(super) fn remove_unused(base: &Candidate) -> Vec<Edit> {
    let module = &base.case.module;
    let (calls, named) = (CallGraph::new(module), named_variables(module));
    let functions = module
        .functions
        .keys()
        .any(|id| !calls.is_reachable(id))
        .then(|| edit(|draft| draft.drops_orphans = true));
    let variables = module.variables.keys().filter(|&var| !named[var]);
    let variables = variables.map(|var| edit(move |draft| draft.release_variable(var)));
    functions.into_iter().chain(variables).collect()
}

pub(super) fn remove_qualifiers(base: &Candidate) -> Vec<Edit> {
    const REMOVALS: [fn(&mut Variable); 2] =
        [|variable| variable.precise = false, |variable| variable.initializer = None];
    let mut edits = Vec::new();
    for (var, variable) in &base.case.module.variables {
        for remove in REMOVALS {
            let mut plain = variable.clone();
            remove(&mut plain);
            if plain != *variable {
                edits.push(edit(move |draft| remove(&mut draft.case.module.variables[var])));
            }
        }
    }
    edits
}
