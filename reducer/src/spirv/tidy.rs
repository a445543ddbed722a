//! The steps that follow every move, once the control flow is mended: sweep what died, and join blocks.

use rspirv::spirv::Op;
use shadersmith::spirv::edit::Draft;
use shadersmith::spirv::{BlockId, Hold, Inst, Module};

use super::liveness::Liveness;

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
