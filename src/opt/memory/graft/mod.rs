//! Tree grafting, after Mesa's `opt_tree_grafting`.
//!
//! A variable that is written once, and read once later in the same block, is bypassed: the stored
//! expression tree moves to the read, loads included, and the store goes. The search stops at a
//! write to anything that the tree reads, at a call or barrier, and at the end of the block. So
//! `t = a + 1; b = 2; c = t` becomes `b = 2; c = a + 1`, but `t = a + 1; a = 2; c = t` stays.

mod candidates;
mod plan;

use self::plan::{Edit, Planner};
use crate::Fault;
use crate::ir::analysis::for_each_named_variable;
use crate::ir::{
    Function, FunctionId, InstKind, Module, SecondaryMap, Src, Substitution, TextureOperand,
    ValueId, VarId,
};
use crate::opt::{Builtin, Context, Run};

/// The `graft` pass.
pub const PASS: Builtin = Builtin {
    name: "graft",
    summary: "Moves the expression stored in a single-use variable to its use.",
    faults: &[
        OUTPUT,
        PAST_WRITE,
        OUT_ARGUMENT,
        SHARED,
        SSBO,
        PRECISE,
        IMAGE,
        TEXTURE_OPERAND,
        MASKED_STORE,
        COPY_SOURCE,
        INOUT_PARAMETER,
        POINTER_PHI,
    ],
    run: Run::Module(run),
};

const OUTPUT: Fault =
    Fault::new("graft-output", "The store to an output that is read once is grafted away.");
const PAST_WRITE: Fault =
    Fault::new("graft-past-write", "A tree moves past a write to a variable that it reads.");
const OUT_ARGUMENT: Fault =
    Fault::new("graft-out-argument", "An expression replaces an out or inout argument.");
const SHARED: Fault = Fault::new(
    "graft-shared",
    "The store to a shared variable is grafted into an atomic on it, and so is lost.",
);
const SSBO: Fault =
    Fault::new("graft-ssbo", "The store to a storage buffer that is read once is grafted away.");
const PRECISE: Fault = Fault::new(
    "graft-precise",
    "A precise variable is grafted, so what fed it is no longer exact.",
);
const IMAGE: Fault =
    Fault::new("graft-image", "An image variable is grafted, and its format is lost.");
const TEXTURE_OPERAND: Fault = Fault::new(
    "graft-texture-operand",
    "The store is dropped, but a texture's gradient or comparator still reads the variable.",
);
const MASKED_STORE: Fault = Fault::new(
    "graft-masked-store",
    "A store to some lanes of a vector is grafted as if it wrote them all.",
);
const COPY_SOURCE: Fault =
    Fault::new("graft-copy-source", "A copy is grafted past a write to its source.");
const INOUT_PARAMETER: Fault = Fault::new(
    "graft-inout-parameter",
    "The store to an inout parameter that is read once is grafted away.",
);
const POINTER_PHI: Fault = Fault::new(
    "graft-pointer-phi",
    "A pointer phi is not counted as a reference to its variables.",
);

fn run(module: &mut Module, context: &mut Context) -> bool {
    let candidates = candidates::find(module, context);
    let mut changed = false;
    for id in module.functions.keys() {
        let mut has_candidate = false;
        for_each_named_variable(&module.functions[id], |var| has_candidate |= candidates[var]);
        changed |= has_candidate && graft_function(module, id, &candidates, context);
    }
    changed
}

fn graft_function(
    module: &mut Module,
    id: FunctionId,
    candidates: &SecondaryMap<VarId, bool>,
    context: &mut Context,
) -> bool {
    let plan = Planner::new(module, id, candidates, context).plan();
    let function = &mut module.functions[id];
    let mut dropped = SecondaryMap::new();
    let mut substitution = Substitution::default();
    for graft in &plan.grafts {
        dropped[graft.store] = true;
        match graft.edit {
            Edit::Result { load, .. }
                if context.planted(TEXTURE_OPERAND) && feeds_rare_operand(function, load) => {}
            Edit::Result { load, value } => substitution.insert(load, value),
            Edit::Operand { user, pointer, source } => {
                function.insts[user]
                    .kind
                    .for_each_src_mut(|src| *src = if *src == pointer { source } else { *src });
            }
        }
    }
    for graft in plan.grafts.chunk_by(|a, b| a.block == b.block) {
        function.blocks[graft[0].block].insts.sort_by_key(|&inst| plan.positions[inst]);
    }
    function.substitute(&substitution) | function.retain_insts(|inst, _| !dropped[inst])
}

/// Whether a register is a gradient or comparator of a texture instruction.
fn feeds_rare_operand(function: &Function, value: ValueId) -> bool {
    let is_use = |&(role, src): &(TextureOperand, Src)| {
        src.value == value
            && matches!(
                role,
                TextureOperand::Ddx | TextureOperand::Ddy | TextureOperand::Comparator
            )
    };
    function.any_inst(|inst| match &inst.kind {
        InstKind::Texture(access) => access.operands.iter().any(is_use),
        _ => false,
    })
}
