//! Choosing the calls to inline. [`inline_calls`] does the work.

use crate::Fault;
use crate::ir::analysis::CallGraph;
use crate::ir::edit::{CallSite, Inlining, inline_calls};
use crate::ir::{Defs, Direction, Function, FunctionId, InstKind, Module, SecondaryMap, VarId};
use crate::opt::{Builtin, Context, Run};

/// The `inline` pass.
pub const PASS: Builtin = Builtin {
    name: "inline",
    summary: "Replaces calls by their callees' bodies, and removes functions that nothing calls.",
    faults: &[
        COPY_BACK_ORDER,
        AGGREGATE_COPY_BACK,
        INITIALIZER_ONCE,
        SHARED_TEMPS,
        UNSTORED_PARAMETER,
    ],
    run: Run::Module(run),
};

const COPY_BACK_ORDER: Fault = Fault::new(
    "inline-copy-back-order",
    "Parameters are copied back right to left, which shows when arguments alias.",
);
const AGGREGATE_COPY_BACK: Fault = Fault::new(
    "inline-aggregate-copy-back",
    "An inout array or struct is taken for an in parameter, and never copied back.",
);
const INITIALIZER_ONCE: Fault = Fault::new(
    "inline-initializer-once",
    "A callee's local is initialized once, though the call is in a loop.",
);
const SHARED_TEMPS: Fault = Fault::new(
    "inline-shared-temps",
    "A callee's temp registers are not renumbered where the caller has ones of the same type.",
);
const UNSTORED_PARAMETER: Fault = Fault::new(
    "inline-unstored-parameter",
    "A parameter is copied back only if the callee has a store to it, so a copy or call is missed.",
);

/// How many instructions the extra copies of one function may add.
const GROWTH_BUDGET: usize = 400;

fn run(module: &mut Module, context: &mut Context) -> bool {
    if module.functions.len() == 1 {
        return false;
    }
    let graph = CallGraph::new(module);
    let mut affordable = SecondaryMap::<FunctionId, bool>::new();
    let mut changed = false;
    // A callee's size is known only once its own calls have been inlined.
    for &id in graph.callees_first() {
        changed |= inline_calls(module, id, |site| {
            affordable[site.callee_id].then(|| steps(site, context))
        });
        let function = &module.functions[id];
        let growth = graph.call_count(id).saturating_sub(1) * function.instruction_count();
        affordable[id] = growth <= GROWTH_BUDGET;
        if !affordable[id] {
            context.note(|| format!("kept {}: it would add {growth} instructions", function.name));
        }
    }
    let graph = CallGraph::new(module);
    if graph.callees_first().len() < module.functions.len() {
        module.retain_functions(|id| graph.is_reachable(id));
        changed = true;
    }
    changed
}

/// The steps that inline a call, with the planted mistake if there is one.
fn steps(site: &CallSite<'_>, context: &Context) -> Inlining {
    let mut steps = site.inlining();
    if context.planted(COPY_BACK_ORDER) {
        steps.copied_out.reverse();
    } else if context.planted(AGGREGATE_COPY_BACK) {
        steps.copied_out.retain(|&index| {
            let param = site.callee.params[index];
            param.direction != Direction::InOut || !site.variables[param.var].ty.is_aggregate()
        });
    } else if context.planted(UNSTORED_PARAMETER) {
        steps.copied_out.retain(|&index| has_store(site.callee, site.callee.params[index].var));
    } else if context.planted(INITIALIZER_ONCE) {
        steps.resets_locals = false;
    } else if context.planted(SHARED_TEMPS) {
        for (id, temp) in &site.callee.temps {
            steps.temps[id] = (site.caller.temps.get(id) == Some(temp)).then_some(id);
        }
    }
    steps
}

fn has_store(function: &Function, var: VarId) -> bool {
    let defs = Defs::new(function);
    function.any_inst(|inst| match inst.kind {
        InstKind::Store { pointer, .. } => defs.root(function, pointer.value) == Some(var),
        _ => false,
    })
}
