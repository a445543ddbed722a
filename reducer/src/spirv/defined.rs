//! Keeping a module defined under [`Options::no_undef`](super::Options).
//!
//! Removing a store can leave a variable that is read before it is written, and removing a branch can
//! leave a loop with no end. The first is mended with an initializer where SPIR-V allows one. A
//! candidate that cannot be mended is dropped.

use rspirv::spirv::{Op, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};
use shadersmith::spirv::edit::Draft;
use shadersmith::spirv::{At, Id, Inst, Module};

/// Starts at zero each variable that has lost a write since `base`.
pub(super) fn start_at_zero(draft: &mut Draft<'_>, base: &Module) {
    let module = draft.module;
    for at in variables_with_lost_writes(base, module) {
        let pointee = module.def(module[at].ty).and_then(|ty| ty.operands.get(1));
        if let Some(pointee) = pointee.filter(|_| takes_initializer(&module[at])) {
            draft.initialize(at, pointee.word());
        }
    }
}

/// Whether a move has left a read of unwritten shared memory, or a loop with no way out.
pub(super) fn has_become_undefined(base: &Module, module: &Module) -> bool {
    let is_shared = |&at: &At| module[at].class() == Some(StorageClass::Workgroup);
    let uses = Uses::new(module);
    variables_with_lost_writes(base, module)
        .into_iter()
        .filter(is_shared)
        .any(|at| uses.read.contains(&module[at].id))
        || !endless_loops(module).is_subset(&endless_loops(base))
}

fn takes_initializer(variable: &Inst) -> bool {
    use StorageClass::{Function, Output, Private};
    matches!(variable.class(), Some(Function | Private | Output))
}

/// The variables with no initializer that fewer instructions write than did in `base`.
fn variables_with_lost_writes(base: &Module, module: &Module) -> Vec<At> {
    let (before, after) = (Uses::new(base), Uses::new(module));
    let lost = |id: &Id| after.writes.get(id) < before.writes.get(id);
    // A write through a parameter may have been to any variable that is passed.
    let is_parameter = |id: &Id| base.def(*id).is_some_and(|def| def.op == Op::FunctionParameter);
    let lost_in_callee = before.writes.keys().any(|id| is_parameter(id) && lost(id));
    let has_lost_write = |inst: &Inst| {
        inst.op == Op::Variable
            && inst.operands.len() == 1
            && (lost(&inst.id) || (lost_in_callee && after.passed.contains(&inst.id)))
    };
    module.iter().filter(|(_, inst)| has_lost_write(inst)).map(|(at, _)| at).collect()
}

/// What is done through each variable and pointer parameter.
#[derive(Default)]
struct Uses {
    writes: FxHashMap<Id, usize>,
    read: FxHashSet<Id>,
    passed: FxHashSet<Id>,
}

impl Uses {
    fn new(module: &Module) -> Self {
        let (mut uses, mut roots) = (Self::default(), FxHashMap::default());
        for (_, inst) in module.iter() {
            let mut pointed = inst.ids().filter_map(|id| roots.get(&id).copied());
            match inst.op {
                Op::Variable | Op::FunctionParameter => _ = roots.insert(inst.id, inst.id),
                _ if inst.is_access_chain() => {
                    let root = inst.ids().next().and_then(|base| roots.get(&base).copied());
                    roots.extend(root.map(|root| (inst.id, root)));
                }
                Op::Store => {
                    if let Some(root) = pointed.next() {
                        uses.write(root);
                    }
                }
                Op::Load => uses.read.extend(pointed),
                Op::FunctionCall => {
                    for root in pointed {
                        uses.passed.insert(root);
                        uses.update(root);
                    }
                }
                _ if inst.target().is_none()
                    && inst.op != Op::EntryPoint
                    && module.has_effect(inst) =>
                {
                    for root in pointed {
                        uses.update(root);
                    }
                }
                _ => {}
            }
        }
        uses
    }

    fn write(&mut self, root: Id) {
        *self.writes.entry(root).or_default() += 1;
    }

    /// Records an instruction that may both read and write, such as an atomic or a call.
    fn update(&mut self, root: Id) {
        self.read.insert(root);
        self.write(root);
    }
}

/// The merge blocks of loops that nothing leaves, by a branch or by ending the function.
fn endless_loops(module: &Module) -> FxHashSet<Id> {
    let flow = &module.flow;
    let mut is_left = vec![false; flow.blocks.len()];
    for block in flow.blocks.iter().filter(|block| block.successors.is_empty()) {
        let ends = module[block.terminator].op != Op::Unreachable;
        let mut around = block.parent.filter(|_| ends);
        while let Some(header) = around.filter(|&header| !is_left[header]) {
            is_left[header] = true;
            around = flow[header].parent;
        }
    }
    let loops = flow.blocks.iter().zip(is_left).filter(|(b, left)| b.continues.is_some() && !left);
    let merges = loops.filter_map(|(header, _)| Some(&flow[header.merge?]));
    merges.filter(|merge| merge.predecessors.is_empty()).map(|merge| merge.id).collect()
}
