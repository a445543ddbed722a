//! Dead code elimination. Everything starts dead, so cycles of unused phis go too.

use super::each_function;
use crate::Fault;
use crate::ir::{ConstructKind, Defs, Function, ImageOp, InstId, InstKind, SecondaryMap, TempId};
use crate::opt::{Builtin, Context};

/// The `dce` pass.
pub const PASS: Builtin = Builtin {
    name: "dce",
    summary: "Removes instructions that no effect or branch depends on.",
    faults: &[IMAGE_ATOMIC, BREAK_IF],
    run: |module, context| each_function(module, |function, _| run(function, context)),
};

const IMAGE_ATOMIC: Fault =
    Fault::new("dce-image-atomic", "An image atomic whose result is unused is taken for a read.");
const BREAK_IF: Fault =
    Fault::new("dce-break-if", "The condition that ends a loop is not counted as a use.");

fn run(function: &mut Function, context: &Context) -> bool {
    let live = live_instructions(function, context);
    function.retain_insts(|id, _| live[id])
}

fn live_instructions(function: &Function, context: &Context) -> SecondaryMap<InstId, bool> {
    let defs = Defs::new(function);
    let mut pending = Vec::new();
    // A write to a temp register matters only once a read of that register does.
    let mut temp_writes = SecondaryMap::<TempId, Vec<InstId>>::new();
    function.for_each_inst(|_, id, inst| match &inst.kind {
        InstKind::WriteTemp { to, .. } => temp_writes[to.temp].push(id),
        InstKind::Image(access)
            if context.planted(IMAGE_ATOMIC) && matches!(access.op, ImageOp::Atomic { .. }) => {}
        kind if kind.has_effect() => pending.push(id),
        _ => {}
    });
    function.body.for_each_construct(&mut |_, construct| match &construct.kind {
        ConstructKind::Loop { .. } if context.planted(BREAK_IF) => {}
        kind => pending.extend(kind.condition().map(|src| defs.inst(src.value))),
    });

    let mut live = SecondaryMap::with_capacity(function.insts.len());
    while let Some(id) = pending.pop() {
        if std::mem::replace(&mut live[id], true) {
            continue;
        }
        let kind = &function.insts[id].kind;
        kind.for_each_src(|src| pending.push(defs.inst(src.value)));
        if let InstKind::ReadTemp(from) = kind {
            pending.append(&mut temp_writes[from.temp]);
        }
    }
    live
}
