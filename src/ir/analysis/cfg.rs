//! The edges and dominators that a function's tree implies.
//!
//! Control flow is structured, so one walk in program order finds the dominators. Every edge into a
//! block comes from an earlier block, except a loop's back edge. That edge comes from a block that
//! the header dominates, so it cannot change the header's dominator. When the walk reaches a block,
//! the block's immediate dominator is therefore the nearest common dominator of the predecessors
//! seen so far. In `b0; if { b1 } else { b2 }; b3`, the immediate dominator of `b3` is `b0`, or
//! `b2` if `b1` returns.

use std::ops::Range;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

use crate::ir::{BlockId, Construct, ConstructKind, Function, Jump, Region};

#[derive(Clone, Debug, Default)]
struct Node {
    predecessors: SmallVec<[BlockId; 2]>,
    successors: SmallVec<[BlockId; 2]>,
    dominator: Option<BlockId>,
    loop_header: Option<BlockId>,
    reachable: bool,
    position: u32,
    /// Its number in a preorder walk of the dominator tree.
    preorder: u32,
    /// How many blocks it dominates, itself included. Their preorder numbers are consecutive,
    /// starting at its own.
    subtree: u32,
}

/// Where jumps go from the place being walked.
#[derive(Clone, Copy, Default)]
struct Targets {
    break_to: Option<BlockId>,
    continue_to: Option<BlockId>,
    loop_header: Option<BlockId>,
}

/// A function's control-flow graph.
///
/// Unreachable blocks have edges like any other, so they count as predecessors. A block with no
/// predecessor is dominated by the block before its construct, or, if it starts a continuing part,
/// by the loop's header. So every block has a dominator, and dead code obeys the usual rules.
#[derive(Clone, Debug)]
pub struct Cfg {
    order: Vec<BlockId>,
    nodes: PrimaryMap<BlockId, Node>,
}

impl Cfg {
    /// Builds the graph. The ids in the tree must be in range and distinct; nothing else is assumed.
    pub fn new(function: &Function) -> Self {
        let order = Vec::with_capacity(function.blocks.len());
        let mut cfg =
            Self { order, nodes: function.blocks.keys().map(|_| Node::default()).collect() };
        cfg.nodes[function.body.entry].reachable = true;
        cfg.walk(function, &function.body, None, Targets::default());
        cfg.number_dominator_tree();
        cfg
    }

    /// A table with a default entry for each block.
    pub fn table<T: Clone + Default>(&self) -> SecondaryMap<BlockId, T> {
        let mut table = SecondaryMap::new();
        table.resize(self.nodes.len());
        table
    }

    /// Every block, in program order.
    pub fn order(&self) -> &[BlockId] {
        &self.order
    }

    /// The blocks in program order from `range.start`, up to but not including `range.end`.
    pub fn blocks_between(&self, range: Range<BlockId>) -> &[BlockId] {
        &self.order[self.position(range.start) as usize..self.position(range.end) as usize]
    }

    /// A block's index in [`Self::order`].
    pub fn position(&self, block: BlockId) -> u32 {
        self.nodes[block].position
    }

    /// The blocks that lead to `block`, in program order.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.nodes[block].predecessors
    }

    /// The blocks that `block` leads to.
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        &self.nodes[block].successors
    }

    /// Whether some path from the entry leads to `block`.
    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.nodes[block].reachable
    }

    /// The immediate dominator; `None` for the entry.
    pub fn dominator(&self, block: BlockId) -> Option<BlockId> {
        self.nodes[block].dominator
    }

    /// Whether every path to `block` passes `dominator`. A block dominates itself.
    #[inline]
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        let outer = &self.nodes[dominator];
        self.nodes[block].preorder.wrapping_sub(outer.preorder) < outer.subtree
    }

    /// The nearest block that dominates both.
    pub fn common_dominator(&self, a: BlockId, b: BlockId) -> BlockId {
        // Climbing from the earlier block is short, however far apart the two are.
        let (mut earlier, later) =
            if self.position(a) < self.position(b) { (a, b) } else { (b, a) };
        while !self.dominates(earlier, later) {
            earlier = self.dominator(earlier).expect("the entry dominates every block");
        }
        earlier
    }

    /// As [`Self::common_dominator`], while the dominator tree is not yet numbered.
    fn meet(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            let later = if self.position(a) > self.position(b) { &mut a } else { &mut b };
            *later = self.dominator(*later).expect("only the entry has no dominator");
        }
        a
    }

    /// The header of the innermost loop that holds `block`. A header is in its own loop.
    pub fn loop_header(&self, block: BlockId) -> Option<BlockId> {
        self.nodes[block].loop_header
    }

    fn walk(
        &mut self,
        function: &Function,
        region: &Region,
        parent: Option<BlockId>,
        targets: Targets,
    ) {
        self.enter(function, region.entry, parent, targets);
        for (index, construct) in region.constructs.iter().enumerate() {
            let before = region.block_before(index);
            self.walk_construct(function, before, construct, targets);
            self.enter(function, construct.merge, Some(before), targets);
        }
    }

    fn walk_construct(
        &mut self,
        function: &Function,
        before: BlockId,
        construct: &Construct,
        outer: Targets,
    ) {
        let merge = construct.merge;
        let mut arm = |region: &Region, next: BlockId, targets: Targets| {
            self.fall(function, before, region.entry);
            self.walk(function, region, Some(before), targets);
            self.fall(function, region.exit(), next);
        };
        match &construct.kind {
            ConstructKind::If { then, otherwise, .. } => {
                arm(then, merge, outer);
                arm(otherwise, merge, outer);
            }
            ConstructKind::Switch { cases, default, .. } => {
                let targets = Targets { break_to: Some(merge), ..outer };
                for (case, next) in cases.iter().zip(construct.kind.regions().skip(1)) {
                    arm(&case.body, if case.falls_through { next.entry } else { merge }, targets);
                }
                arm(default, merge, targets);
                for region in construct.kind.regions() {
                    // Put the predecessors in program order: a fallthrough edge from the previous
                    // arm was added before the edge from the switch itself.
                    self.nodes[region.entry].predecessors.reverse();
                }
            }
            ConstructKind::Loop { body, continuing, break_if } => {
                let loop_header = Some(body.entry);
                let continue_to = Some(continuing.entry);
                arm(
                    body,
                    continuing.entry,
                    Targets { break_to: Some(merge), continue_to, loop_header },
                );
                self.walk(
                    function,
                    continuing,
                    loop_header,
                    Targets { loop_header, ..Targets::default() },
                );
                self.fall(function, continuing.exit(), body.entry);
                if break_if.is_some() {
                    self.fall(function, continuing.exit(), merge);
                }
            }
        }
    }

    /// Places a block whose forward edges have all been added, and adds the edge of its jump.
    fn enter(
        &mut self,
        function: &Function,
        block: BlockId,
        parent: Option<BlockId>,
        targets: Targets,
    ) {
        let predecessors = self.predecessors(block).iter().copied();
        let dominator = predecessors.reduce(|a, b| self.meet(a, b)).or(parent);
        let node = &mut self.nodes[block];
        node.dominator = dominator;
        node.loop_header = targets.loop_header;
        node.position = self.order.len() as u32;
        self.order.push(block);
        let target = match function.jump(block) {
            Some(Jump::Break) => targets.break_to,
            Some(Jump::Continue) => targets.continue_to,
            _ => None,
        };
        if let Some(target) = target {
            self.link(block, target);
        }
    }

    /// Adds the edge that control takes at the end of `from`, unless a jump takes it elsewhere.
    fn fall(&mut self, function: &Function, from: BlockId, to: BlockId) {
        if function.jump(from).is_none() {
            self.link(from, to);
        }
    }

    fn link(&mut self, from: BlockId, to: BlockId) {
        self.nodes[from].successors.push(to);
        self.nodes[to].predecessors.push(from);
        self.nodes[to].reachable |= self.nodes[from].reachable;
    }

    fn number_dominator_tree(&mut self) {
        // The backward loop sums the sizes of subtrees, and sets each block's `preorder` to its
        // offset from its dominator's number. The forward loop turns the offsets into numbers.
        for &block in self.order.iter().rev() {
            self.nodes[block].subtree += 1;
            if let Some(dominator) = self.nodes[block].dominator {
                self.nodes[block].preorder = self.nodes[dominator].subtree + 1;
                self.nodes[dominator].subtree += self.nodes[block].subtree;
            }
        }
        for &block in &self.order {
            if let Some(dominator) = self.nodes[block].dominator {
                self.nodes[block].preorder += self.nodes[dominator].preorder;
            }
        }
    }
}
