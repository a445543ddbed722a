//! The steps that follow every move: mend the control flow, sweep what died, and join blocks.

use rspirv::spirv::Op;
use rustc_hash::FxHashSet;
use shadersmith::spirv::{
    At, Block, BlockId, Dominators, Hold, Id, Inst, Module, Operand, Operands,
};

use super::draft::Draft;
use super::liveness::Liveness;

/// Removes the blocks that can no longer be reached, and fits phis to the edges that are left.
pub(super) fn prune(draft: &mut Draft<'_>) {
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
pub(super) fn stub_terminator(header: &Block, stub: Id, module: &Module) -> Inst {
    if header.continues.is_some_and(|target| module.flow[target].id == stub) {
        Inst::branch(header.id)
    } else {
        Inst::new(Op::Unreachable, 0, 0, &[])
    }
}

pub(super) fn phis(module: &Module, block: &Block) -> impl Iterator<Item = At> {
    block.insts().filter(|&at| module[at].op == Op::Phi)
}

/// Gives each phi of a block exactly one value for each of `parents`, the labels of its predecessors.
fn fit_phis(draft: &mut Draft<'_>, block: &Block, parents: &[Id]) {
    let module = draft.module;
    for at in phis(module, block) {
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
pub(super) fn restore_dominance(draft: &mut Draft<'_>) {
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

/// A computed index may be negative, but a constant one may not. Where a move has made such a
/// constant of an index of `base`, this makes it zero.
pub(super) fn mend_indices(draft: &mut Draft<'_>, base: &Module) {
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

/// Removes dead instructions, constructs, functions and declarations.
pub(super) fn sweep(draft: &mut Draft<'_>) {
    let module = draft.module;
    let (flow, liveness) = (&module.flow, Liveness::new(module));
    for (at, inst) in module.iter() {
        let Some(block) = flow.block_at(at).map(|block| &flow[block]) else {
            if !liveness.is_live(at) && inst.target().is_none() {
                draft.remove(at);
            }
            continue;
        };
        let function = flow.function_at(at).map(|function| function.start);
        let around = block.parent.map(|header| flow[header].terminator).or(function);
        if !around.is_some_and(|around| liveness.is_live(around)) {
            draft.remove(at);
        } else if at != block.label && !liveness.is_live(at) {
            // A dead construct is bypassed by a branch from its header to its merge block.
            match block.merge.filter(|_| at == block.terminator) {
                Some(merge) => draft.set(at, Inst::branch(flow[merge].id)),
                None => draft.remove(at),
            }
        }
    }
}

/// The runs of two or more blocks that could be one.
pub(super) fn chains(module: &Module) -> Vec<Vec<BlockId>> {
    let (flow, mut chains) = (&module.flow, Vec::new());
    let mut is_taken = vec![false; flow.blocks.len()];
    for head in 0..flow.blocks.len() {
        let mut chain = Vec::new();
        let mut next = Some(head);
        while let Some(block) = next.filter(|&block| !is_taken[block]) {
            is_taken[block] = true;
            chain.push(block);
            next = sole_successor(module, head, block);
        }
        if chain.len() > 1 {
            chains.push(chain);
        }
    }
    chains
}

/// The block that could be added to the chain from `head` to `last`.
fn sole_successor(module: &Module, head: BlockId, last: BlockId) -> Option<BlockId> {
    let flow = &module.flow;
    let &[next] = &flow[last].successors[..] else { return None };
    let block = &flow[next];
    // A loop's merge instruction has to stay just before a branch.
    let suits_loop = block.merge.is_none()
        && matches!(module[block.terminator].op, Op::Branch | Op::BranchConditional);
    // Joining a continue target makes the head the new target, which is only legal if the head is
    // the loop's header or an ordinary block directly inside that loop.
    let may_continue = |header: BlockId| {
        let is_plain = flow[head].named_by.is_none() && flow[head].parent == Some(header);
        flow[header].continues == Some(next) && (head == header || is_plain)
    };
    let can_join = module[flow[last].terminator].op == Op::Branch
        && module[block.label].hold == Hold::Free
        && block.predecessors.len() == 1
        && block.continues.is_none()
        && block.named_by.is_none_or(may_continue)
        && (flow[head].merge.is_none() || suits_loop);
    can_join.then_some(next)
}

/// Makes one block of each chain.
pub(super) fn join(draft: &mut Draft<'_>) {
    let module = draft.module;
    let flow = &module.flow;
    for chain in chains(module) {
        let (head, last) = (&flow[chain[0]], &flow[chain[chain.len() - 1]]);
        for block in chain[1..].iter().map(|&block| &flow[block]) {
            draft.replace(block.label, head.id);
            for at in block.insts().skip(1) {
                match module[at].operands.first().filter(|_| module[at].op == Op::Phi) {
                    Some(value) => draft.replace(at, value.word()),
                    None if at == block.terminator => draft.remove(at),
                    None => {
                        draft.remove(at);
                        draft.insert(head.tail, module[at].clone());
                    }
                }
            }
        }
        draft.set(head.terminator, module[last.terminator].clone());
    }
}
