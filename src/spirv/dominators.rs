//! Dominance, by Cooper, Harvey and Kennedy's iteration over reverse postorder.

use std::ops::Range;

use super::flow::{BlockId, Flow};
use super::module::{At, Module};

/// Which blocks dominate which, for all functions of a module.
pub struct Dominators {
    /// Each reachable block's subtree, in a preorder numbering of the dominator tree.
    subtrees: Vec<Option<Range<usize>>>,
}

impl Dominators {
    /// Finds the dominators.
    pub fn new(flow: &Flow) -> Self {
        let order = reverse_postorder(flow);
        let parents = immediate_dominators(flow, &order);
        // Below, blocks go by their rank in `order`, and the last rank is the root above all entries.
        let mut sizes = vec![1; order.len() + 1];
        for rank in (0..order.len()).rev() {
            sizes[parents[rank]] += sizes[rank];
        }
        let (mut free, mut subtrees) = (vec![0; order.len() + 1], vec![None; flow.blocks.len()]);
        for (rank, &block) in order.iter().enumerate() {
            let start = free[parents[rank]];
            free[parents[rank]] += sizes[rank];
            free[rank] = start + 1;
            subtrees[block] = Some(start..start + sizes[rank]);
        }
        Self { subtrees }
    }

    /// Whether every path to `below` passes `above`. That is so if no path reaches `below` at all.
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        let Some(below) = &self.subtrees[below] else { return true };
        self.subtrees[above].as_ref().is_some_and(|above| above.contains(&below.start))
    }

    /// Whether the instruction at `user` may use the result of the one at `def`.
    pub fn reaches(&self, module: &Module, def: At, user: At) -> bool {
        let flow = &module.flow;
        let start = |at| flow.function_at(at).map(|function| function.start);
        let blocks = flow.block_at(def).zip(flow.block_at(user));
        def < user
            && start(def).is_none_or(|function| Some(function) == start(user))
            && blocks.is_none_or(|(def, user)| self.dominates(def, user))
    }
}

fn reverse_postorder(flow: &Flow) -> Vec<BlockId> {
    let (mut seen, mut order) = (vec![false; flow.blocks.len()], Vec::new());
    let mut pending: Vec<_> = flow.entries().map(|entry| (entry, false)).collect();
    while let Some((block, is_finished)) = pending.pop() {
        if is_finished {
            order.push(block);
        } else if !std::mem::replace(&mut seen[block], true) {
            pending.push((block, true));
            pending.extend(flow[block].successors.iter().map(|&next| (next, false)));
        }
    }
    order.reverse();
    order
}

/// For each block of `order`, the index in `order` of its immediate dominator. A function's entry
/// block gets `order.len()`.
fn immediate_dominators(flow: &Flow, order: &[BlockId]) -> Vec<usize> {
    // Here ranks start at 1, so that the root comes before all.
    let mut ranks = vec![0; flow.blocks.len()];
    for (&block, rank) in order.iter().zip(1..) {
        ranks[block] = rank;
    }
    let mut parents: Vec<Option<usize>> = vec![None; order.len() + 1];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (&block, rank) in order.iter().zip(1..) {
            let known = flow[block].predecessors.iter().rev().map(|&before| ranks[before]);
            let common =
                known.filter(|&before| parents[before].is_some()).reduce(|mut a, mut b| {
                    while a != b {
                        let later = if a > b { &mut a } else { &mut b };
                        *later = parents[*later].unwrap_or(0);
                    }
                    a
                });
            let parent = Some(common.filter(|&common| common < rank).unwrap_or(0));
            changed |= std::mem::replace(&mut parents[rank], parent) != parent;
        }
    }
    let from_zero = |parent: &Option<usize>| parent.and_then(|rank| rank.checked_sub(1));
    parents[1..].iter().map(|parent| from_zero(parent).unwrap_or(order.len())).collect()
}
