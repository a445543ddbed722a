//! Dead code elimination. Everything starts dead, so cycles of unused phis go too.

use crate::Fault;
use crate::ir::analysis::Liveness;
use crate::ir::{ConstructKind, FunctionId, Inst, Module, Opcode};
use crate::opt::{Builtin, Context, Run};

/// The `dce` pass.
pub const PASS: Builtin = Builtin {
    name: "dce",
    summary: "Removes instructions that no effect or branch depends on.",
    faults: &[IMAGE_ATOMIC, BREAK_IF, UNUSED_CALL],
    run: Run::EachFunction(run),
};

const IMAGE_ATOMIC: Fault =
    Fault::new("dce-image-atomic", "An image atomic whose result is unused is taken for a read.");
const BREAK_IF: Fault =
    Fault::new("dce-break-if", "The condition that ends a loop is not counted as a use.");
const UNUSED_CALL: Fault = Fault::new(
    "dce-unused-call",
    "A call whose result is unused is removed, whatever else the callee does.",
);

fn run(module: &mut Module, id: FunctionId, context: &mut Context) -> bool {
    let function = &mut module.functions[id];
    let is_root = |_, inst: &Inst| match inst.kind.describe().opcode {
        // A write to a temp register matters only once a read of that register does.
        Opcode::WriteTemp => false,
        Opcode::ImageAtomic if context.planted(IMAGE_ATOMIC) => false,
        Opcode::Call if inst.dest.is_some() && context.planted(UNUSED_CALL) => false,
        _ => inst.kind.has_effect(),
    };
    let liveness = Liveness::with_constructs(function, is_root, |kind| {
        !(matches!(kind, ConstructKind::Loop { .. }) && context.planted(BREAK_IF))
    });
    function.retain_insts(|id, _| liveness.is_live(id))
}
