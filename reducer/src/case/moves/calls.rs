//! Moves on functions and calls.

use shadersmith::ir::edit::inline_call;
use shadersmith::ir::{Direction, FunctionId, Inst, InstKind, Jump, Module, VarId};

use super::{Edit, Site, edit, instructions};
use crate::case::Candidate;
use crate::case::draft::{Draft, before};

fn for_each_call(module: &mut Module, callee: FunctionId, mut visit: impl FnMut(&mut Inst)) {
    for function in module.functions.values_mut() {
        function.for_each_inst_mut(|inst| {
            if matches!(inst.kind, InstKind::Call { callee: other, .. } if other == callee) {
                visit(inst);
            }
        });
    }
}

/// Turns a parameter into a local that starts with `number` in every lane.
fn demote(module: &mut Module, id: FunctionId, index: usize, number: i64) {
    let function = &mut module.functions[id];
    let var: VarId = function.params.remove(index).var;
    function.locals.push(var);
    let lanes = module.types.lane_types(module.variables[var].ty);
    module.variables[var].initializer =
        Some(lanes.iter().map(|scalar| scalar.encode_int(number)).collect());
    for_each_call(module, id, |inst| {
        if let InstKind::Call { args, .. } = &mut inst.kind {
            args.remove(index);
        }
    });
}

fn remove_result(draft: &mut Draft<'_>, id: FunctionId) {
    draft.function(id).result = None;
    draft.function(id).for_each_inst_mut(|inst| {
        if let InstKind::Jump(Jump::Return(value)) = &mut inst.kind {
            *value = None;
        }
    });
    for Site { function, block, id: call, inst } in instructions(draft.base) {
        if matches!(inst.kind, InstKind::Call { callee, .. } if callee == id) {
            before(draft.function(function), block, call).effect(inst.kind.clone());
            draft.remove(function, call);
        }
    }
}

pub(super) fn remove_parameters(base: &Candidate) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (id, function) in &base.case.module.functions {
        edits.extend(function.result.map(|_| edit(move |draft| remove_result(draft, id))));
        for (index, param) in function.params.iter().enumerate() {
            edits.extend([0, 1].map(|number| {
                edit(move |draft| demote(&mut draft.case.module, id, index, number))
            }));
            if param.direction == Direction::InOut {
                edits.push(edit(move |draft| {
                    draft.function(id).params[index].direction = Direction::Out
                }));
            }
        }
    }
    edits
}

/// Inlines one call. That adds copies of the arguments, so each call is tried both with and without
/// the passes that remove such copies.
pub(super) fn inline(base: &Candidate) -> Vec<Edit> {
    let calls = instructions(base).filter(|site| matches!(site.inst.kind, InstKind::Call { .. }));
    let each = |Site { function, id, .. }: Site<'_>| {
        [true, false].map(|forwards| {
            edit(move |draft| {
                if inline_call(&mut draft.case.module, function, id) && forwards {
                    draft.tidy = vec!["vars-to-ssa", "phi-simplify", "copy-prop"];
                }
            })
        })
    };
    calls.flat_map(each).collect()
}

/// Makes another function the entry point, with 1 for each parameter.
pub(super) fn start_at_callee(base: &Candidate) -> Vec<Edit> {
    let module = &base.case.module;
    let each = |id: FunctionId| {
        edit(move |draft| {
            if draft.function(id).result.is_some() {
                remove_result(draft, id);
            }
            while !draft.function(id).params.is_empty() {
                demote(&mut draft.case.module, id, 0, 1);
            }
            draft.function(id).name = "main".into();
            draft.case.module.entry = id;
        })
    };
    module.functions.keys().filter(|&id| id != module.entry).map(each).collect()
}
