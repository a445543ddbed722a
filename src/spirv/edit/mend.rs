//! Steps that make a module valid again after an edit has changed its edges or its indices.

use rspirv::spirv::Op;
use rustc_hash::FxHashSet;

use super::Draft;
use crate::spirv::{Block, BlockId, Dominators, Hold, Id, Inst, Module, Operand, Operands};

/// Removes the blocks that can no longer be reached, and fits phis to the edges that are left.
pub fn prune(draft: &mut Draft<'_>) {
    let module = draft.module;
    let flow = &module.flow;
    let is_held =
        |&block: &BlockId| matches!(module[flow[block].label].hold, Hold::Dead | Hold::Frozen);
    let kept = flow.reachable((0..flow.blocks.len()).filter(is_held));
    for (index, block) in flow.blocks.iter().enumerate() {
        if kept[index] {
            let parents = block.predecessors.iter().copied().filter(|&before| kept[before]);
            let stub = block.continues.filter(|&target| !kept[target]);
            fit_phis(
                draft,
                block,
                &parents.chain(stub).map(|before| flow[before].id).collect::<Vec<_>>(),
            );
        } else if let Some(header) = block.named_by.filter(|&header| kept[header]) {
            // A header must name its merge block and continue target even if nothing reaches them.
            for at in block.insts().skip(1) {
                draft.remove(at);
            }
            draft.set(block.terminator, stub_terminator(&flow[header], block.id, module));
        } else {
            for at in block.insts() {
                draft.remove(at);
            }
        }
    }
}

/// The one instruction of an unreachable merge block or continue target. The latter must still branch
/// back to its header.
pub fn stub_terminator(header: &Block, stub: Id, module: &Module) -> Inst {
    if header.continues.is_some_and(|target| module.flow[target].id == stub) {
        Inst::branch(header.id)
    } else {
        Inst::new(Op::Unreachable, 0, 0, &[])
    }
}

/// Gives each phi of a block exactly one value for each of `parents`, the labels of its predecessors.
fn fit_phis(draft: &mut Draft<'_>, block: &Block, parents: &[Id]) {
    let module = draft.module;
    for at in module.phis(block) {
        let (phi, mut missing) = (&module[at], parents.iter().copied().collect::<FxHashSet<_>>());
        let pairs = phi.operands.chunks_exact(2).filter(|pair| missing.remove(&pair[1].word()));
        let mut operands: Operands = pairs.flatten().copied().collect();
        for &parent in parents.iter().filter(|parent| missing.contains(parent)) {
            if let Some(value) = draft.stand_in(phi.ty) {
                operands.extend([value, parent].map(Operand::Id));
            }
        }
        if operands.len() != 2 * parents.len() || parents.is_empty() {
            draft.remove(at);
        } else if operands != phi.operands {
            draft.change(at, |phi| phi.operands = operands);
        }
    }
}

/// Gives stand-ins to the uses that a new edge has cut off from their definitions.
pub fn restore_dominance(draft: &mut Draft<'_>) {
    let module = draft.module;
    let (flow, dominators) = (&module.flow, Dominators::new(&module.flow));
    for (at, inst) in module.code() {
        for (index, operand) in inst.operands.iter().enumerate() {
            let &Operand::Id(id) = operand else { continue };
            let Some(def) = module.position(id).filter(|&def| module[def].ty != 0) else {
                continue;
            };
            let user = match inst.operands.get(index + 1).filter(|_| inst.op == Op::Phi) {
                Some(parent) => flow.block_named(parent.word()),
                None => flow.block_at(at),
            };
            if flow
                .block_at(def)
                .zip(user)
                .is_some_and(|(def, user)| !dominators.dominates(def, user))
            {
                match draft.stand_in(module[def].ty) {
                    Some(value) => {
                        draft.change(at, |inst| inst.operands[index] = Operand::Id(value))
                    }
                    None => draft.remove(at),
                }
            }
        }
    }
}

/// A computed index may be negative, but a constant one may not. Where an edit has made such a
/// constant of an index of `base`, this makes it zero.
pub fn mend_indices(draft: &mut Draft<'_>, base: &Module) {
    let module = draft.module;
    for (at, chain) in module.code().filter(|(_, inst)| inst.is_access_chain()) {
        for (operand, index) in chain.operands.iter().enumerate().skip(1) {
            let is_new =
                base.def(chain.id).is_none_or(|old| old.operands.get(operand) != Some(index));
            let is_negative = |constant: &&Inst| {
                constant.op == Op::Constant
                    && constant.operands.last().is_some_and(|high| high.word() >> 31 == 1)
            };
            if let Some(constant) = module.def(index.word()).filter(is_negative).filter(|_| is_new)
                && let Some(zero) = draft.zero(constant.ty)
            {
                draft.change(at, |chain| chain.operands[operand] = Operand::Id(zero));
            }
        }
    }
}
