//! Rewriting each function so that its only `return` is at its end. [`EarlyReturns`] does the work.

use crate::Fault;
use crate::ir::analysis::{depth, returns_early};
use crate::ir::edit::{EarlyReturns, MAX_DEPTH};
use crate::ir::{ConstructKind, FunctionId, Module};
use crate::opt::{Builtin, Context, Run};

/// The `lower-returns` pass.
pub const PASS: Builtin = Builtin {
    name: "lower-returns",
    summary: "Turns early returns into breaks, so that a function returns only at its end.",
    faults: &[LOOP_IN_IF, SWITCH_IN_LOOP, SWITCH_IN_SWITCH],
    run: Run::EachFunction(run),
};

const LOOP_IN_IF: Fault = Fault::new(
    "return-loop-in-if",
    "After a return from a loop inside an if, the code that follows still runs.",
);
const SWITCH_IN_LOOP: Fault = Fault::new(
    "return-switch-in-loop",
    "A return from a switch inside a loop leaves only the switch.",
);
const SWITCH_IN_SWITCH: Fault = Fault::new(
    "return-switch-in-switch",
    "A return from a switch inside another leaves only the inner one.",
);

fn run(module: &mut Module, id: FunctionId, context: &mut Context) -> bool {
    let function = &mut module.functions[id];
    if !returns_early(function) || depth(&function.body) >= MAX_DEPTH {
        return false;
    }
    let mut returns = EarlyReturns::find(function);
    function.body.for_each_construct(&mut |_, outer| {
        for inner in outer.kind.regions().flat_map(|region| &region.constructs) {
            if is_forgotten(&inner.kind, &outer.kind, context) {
                returns.flag_tests.retain(|&merge| merge != inner.merge);
            }
        }
    });
    returns.lower(function, &mut module.variables);
    true
}

/// Whether a planted fault leaves out the test of the flag after `inner`.
fn is_forgotten(inner: &ConstructKind, outer: &ConstructKind, context: &Context) -> bool {
    match (inner, outer) {
        (ConstructKind::Loop { .. }, ConstructKind::If { .. }) => context.planted(LOOP_IN_IF),
        (ConstructKind::Switch { .. }, ConstructKind::Loop { .. }) => {
            context.planted(SWITCH_IN_LOOP)
        }
        (ConstructKind::Switch { .. }, ConstructKind::Switch { .. }) => {
            context.planted(SWITCH_IN_SWITCH)
        }
        _ => false,
    }
}
