//! Moves that simplify control flow.

use rspirv::spirv::Op;
use shadersmith::spirv::edit::Draft;
use shadersmith::spirv::{At, Block, BlockId, Dominators, Flow, Hold, Id, Inst, Module, Operand};

use super::{Aftermath, Rule, Site, release, sites_where};
use crate::spirv::probes::Form;

pub(super) const JOIN_BLOCKS: Rule = Rule::new(
    "join blocks",
    |module| sites_where(module.code(), |inst| inst.hold == Hold::Unjoined),
    release,
);

pub(super) const KEEP_LARGEST_ARM: Rule =
    Rule::new("keep the largest arm", |module| arms(module, 0..1), keep_arm).choosing_instruction();

pub(super) const KEEP_OTHER_ARM: Rule =
    Rule::new("keep another arm", |module| arms(module, 1..usize::MAX), keep_arm)
        .choosing_instruction()
        .one_at_a_time();

pub(super) const KEEP_ARM_AND_CONDITION: Rule =
    Rule::new("keep an arm and its condition", |module| arms(module, 0..usize::MAX), keep_arm)
        .choosing_instruction()
        .one_at_a_time()
        .then(Aftermath::KeepAlive(Form::Bare));

pub(super) const RUN_LOOPS_ONCE: Rule = Rule::new(
    "run loops once",
    |module| sites_where(module.code(), |inst| inst.op == Op::LoopMerge),
    |draft, sites| {
        for site in sites {
            run_once(draft, site.at);
        }
    },
);

pub(super) const RUN_BOTH_ARMS: Rule =
    Rule::new("run both arms", first_arm_ends, |draft, sites| {
        let module = draft.module;
        for &Site { at, choice } in sites {
            draft.remove(block_at(module, at).tail);
            draft.set(at, Inst::branch(module[at].word(1)));
            draft.set(choice, Inst::branch(module[at].word(2)));
        }
    })
    .choosing_instruction()
    .one_at_a_time();

pub(super) const REMOVE_JUMPS: Rule = Rule::new("remove jumps", jumps, |draft, sites| {
    for &Site { at, choice } in sites {
        match draft.module[at].op {
            Op::BranchConditional => draft.set(at, Inst::branch(draft.module[at].word(choice))),
            _ => fall_through(draft, at),
        }
    }
});

pub(super) const REMOVE_CASES: Rule = Rule::new("remove switch cases", cases, |draft, sites| {
    // A switch's cases are listed last first, so removing one does not shift those still to come.
    for &Site { at, choice } in sites {
        draft.change(at, |switch| {
            let is_id = |operand: &Operand| matches!(operand, Operand::Id(_));
            let previous = switch.operands[..choice].iter().rposition(is_id).unwrap_or(0);
            switch.operands.drain(previous + 1..=choice);
        });
    }
});

fn block_at(module: &Module, at: At) -> &Block {
    &module.flow[module.flow.block_at(at).expect("it is code")]
}

fn cases(module: &Module) -> Vec<Site> {
    let switches = module.code().rev().filter(|(_, inst)| inst.op == Op::Switch);
    let labels = switches.flat_map(|(at, inst)| {
        let is_label = |&choice: &usize| matches!(inst.operands[choice], Operand::Id(_));
        (2..inst.operands.len()).rev().filter(is_label).map(move |choice| Site { at, choice })
    });
    labels.collect()
}

/// Some arms of each selection, by their rank in size: the largest has rank 0.
fn arms(module: &Module, ranks: std::ops::Range<usize>) -> Vec<Site> {
    let (flow, mut sites) = (&module.flow, Vec::new());
    for header in flow.blocks.iter().rev().filter(|block| block.continues.is_none()) {
        let Some(merge) = header.merge else { continue };
        // An arm's size is estimated as the distance from its label to the next arm's label, or to
        // the merge block.
        let mut starts: Vec<_> = header.successors.iter().map(|&arm| flow[arm].label).collect();
        starts.sort_unstable();
        let ends = starts.iter().skip(1).chain([&flow[merge].label]);
        let mut sized: Vec<_> = starts
            .iter()
            .zip(ends)
            .map(|(&start, end)| (end.saturating_sub(start), start))
            .collect();
        sized.sort_unstable();
        let chosen = sized.into_iter().rev().take(ranks.end).skip(ranks.start);
        sites.extend(chosen.map(|(_, choice)| Site { at: header.terminator, choice }));
    }
    sites
}

fn keep_arm(draft: &mut Draft<'_>, sites: &[Site]) {
    let module = draft.module;
    let flow = &module.flow;
    for &Site { at, choice } in sites {
        let header = flow.block_at(at).expect("it is code");
        // A construct whose branch another site has changed is left for the next candidate.
        if !draft.is_changed(at) && remove_early_exits(draft, header, flow[header].merge) {
            draft.remove(flow[header].tail);
            draft.set(at, Inst::branch(module[choice].id));
        }
    }
}

/// Turns the loop with its merge instruction at `at` into straight code, by sending its back edge to
/// its merge block.
fn run_once(draft: &mut Draft<'_>, at: At) -> Option<()> {
    let flow = &draft.module.flow;
    let header = flow.block_at(at)?;
    let (merge, continues) = (flow[header].merge?, flow[header].continues?);
    let is_back_edge = |&&before: &&BlockId| flow.scope(before) == Some(header);
    let latch = *flow[header].predecessors.iter().find(is_back_edge)?;
    let continues = Some(continues).filter(|&target| target != header);
    if remove_early_exits(draft, header, continues.into_iter().chain([merge])) {
        draft.remove(at);
        draft.set(flow[latch].terminator, Inst::branch(flow[merge].id));
        let stay = flow[header].successors.iter().find(|&&next| next != merge);
        if let Some(&next) = stay.filter(|_| latch != header) {
            draft.set(flow[header].terminator, Inst::branch(flow[next].id));
        }
    }
    Some(())
}

/// Removes the early jumps to a construct's `exits`, which are illegal once the construct is gone.
/// If another site has already changed one of them, it does nothing and gives `false`.
fn remove_early_exits(
    draft: &mut Draft<'_>,
    header: BlockId,
    exits: impl IntoIterator<Item = BlockId>,
) -> bool {
    let flow = &draft.module.flow;
    let jumps = exits
        .into_iter()
        .flat_map(|exit| flow[exit].predecessors.iter().map(move |&from| (from, exit)));
    // An exit may be the header of a loop that follows, whose back edge is no jump of ours.
    let is_back_edge = |from: BlockId, exit: BlockId| {
        flow[exit].continues.is_some()
            && std::iter::successors(Some(from), |&block| flow[block].parent)
                .any(|block| block == exit)
    };
    let jumps: Vec<_> =
        jumps.filter(|&(from, exit)| from != header && !is_back_edge(from, exit)).collect();
    let is_disturbed = |&(from, _): &(BlockId, BlockId)| {
        let nested_in = flow[from].parent.filter(|&parent| parent != header);
        let mut involved = nested_in.into_iter().chain([from]);
        involved.any(|block| {
            draft.is_changed(flow[block].tail) || draft.is_changed(flow[block].terminator)
        })
    };
    if jumps.iter().any(is_disturbed) {
        return false;
    }
    for (from, exit) in jumps {
        let (block, exit) = (&flow[from], flow[exit].id);
        let Some(terminator) = draft.get(block.terminator) else { continue };
        let other = terminator.ids().skip(1).find(|&target| target != exit);
        let own_merge = block.merge.map(|merge| flow[merge].id);
        let onward = enclosing_merge(flow, from).filter(|_| block.parent != Some(header));
        match (own_merge, other) {
            (Some(merge), _) => retarget(draft, block.terminator, exit, merge),
            (None, other) => {
                draft.set(block.terminator, Inst::branch(other.or(onward).unwrap_or(exit)))
            }
        }
    }
    true
}

fn retarget(draft: &mut Draft<'_>, terminator: At, old: Id, new: Id) {
    draft.change(terminator, |inst| inst.rename(|id| if id == old { new } else { id }));
}

fn enclosing_merge(flow: &Flow, block: BlockId) -> Option<Id> {
    Some(flow[flow[flow[block].parent?].merge?].id)
}

/// Makes a block go on to the end of its construct or its function.
pub(super) fn fall_through(draft: &mut Draft<'_>, terminator: At) {
    let module = draft.module;
    let flow = &module.flow;
    let Some(function) = flow.function_at(terminator) else { return };
    let returns = module[function.start].ty;
    if let Some(merge) = flow.block_at(terminator).and_then(|block| enclosing_merge(flow, block)) {
        draft.set(terminator, Inst::branch(merge));
    } else if module.is_void(returns) {
        draft.set(terminator, Inst::new(Op::Return, 0, 0, &[]));
    } else if let Some(value) = draft.stand_in(returns) {
        draft.set(terminator, Inst::new(Op::ReturnValue, 0, 0, &[Operand::Id(value)]));
    }
}

/// Early returns, breaks and continues, and each way of a conditional branch that heads no selection.
fn jumps(module: &Module) -> Vec<Site> {
    let (flow, mut sites) = (&module.flow, Vec::new());
    for (index, block) in flow.blocks.iter().enumerate().rev() {
        let (at, inst) = (block.terminator, &module[block.terminator]);
        let own_loop = flow.scope(index).filter(|&header| flow[header].continues.is_some());
        let back_edge = own_loop.filter(|header| block.successors.contains(header));
        let leaves = |&next: &BlockId| {
            flow[next]
                .named_by
                .is_some_and(|header| Some(header) != flow.scope(index) && header != next)
        };
        if inst.op == Op::BranchConditional && module[block.tail].op != Op::SelectionMerge {
            let keeps_loop = |&choice: &usize| {
                back_edge.is_none_or(|header| flow[header].id == inst.word(choice))
            };
            sites.extend([1, 2].into_iter().filter(keeps_loop).map(|choice| Site { at, choice }));
        } else if inst.op == Op::Unreachable
            || (inst.is_return() && block.parent.is_some())
            || (inst.op == Op::Branch
                && block.merge.is_none()
                && back_edge.is_none()
                && block.successors.iter().any(leaves))
        {
            sites.push(Site { at, choice: 0 });
        }
    }
    sites
}

/// The `if`s whose arms each end in one plain branch to the merge block. The choice is the branch that
/// ends the first arm, which can then lead on to the second.
fn first_arm_ends(module: &Module) -> Vec<Site> {
    let (flow, dominators) = (&module.flow, Dominators::new(&module.flow));
    let site = |(index, header): (BlockId, &Block)| {
        let is_if = module[header.tail].op == Op::SelectionMerge
            && module[header.terminator].op == Op::BranchConditional;
        let (&[first, second], merge) = (&header.successors[..], header.merge.filter(|_| is_if)?)
        else {
            return None;
        };
        let &[one, other] = &flow[merge].predecessors[..] else { return None };
        let (end, rest) =
            if dominators.dominates(first, one) { (one, other) } else { (other, one) };
        let is_plain = |block: BlockId| {
            flow[block].parent == Some(index)
                && flow[block].merge.is_none()
                && module[flow[block].terminator].op == Op::Branch
        };
        let is_in_order = end < second && !dominators.dominates(first, rest);
        (is_plain(end) && is_plain(rest) && is_in_order)
            .then(|| Site { at: header.terminator, choice: flow[end].terminator })
    };
    flow.blocks.iter().enumerate().rev().filter_map(site).collect()
}
