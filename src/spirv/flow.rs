//! Functions, blocks, edges and the nesting of constructs.

use std::ops::{Index, RangeInclusive};

use rspirv::spirv::Op;
use rustc_hash::FxHashMap;

use super::inst::{Id, Inst};
use super::module::At;

/// The number of a block in its module.
pub type BlockId = usize;

/// Where a function lies in its module.
#[derive(Clone)]
pub struct Function {
    /// Its `OpFunction`.
    pub start: At,
    /// Its `OpFunctionEnd`.
    pub end: At,
    /// Its blocks, with the entry first.
    pub blocks: std::ops::Range<BlockId>,
}

/// A basic block.
#[derive(Clone, Default)]
pub struct Block {
    /// The id of its label.
    pub id: Id,
    /// Its `OpLabel`.
    pub label: At,
    /// Its last instruction.
    pub terminator: At,
    /// Its merge instruction, if it is a header; or else its terminator.
    pub tail: At,
    /// The blocks that it branches to, each once.
    pub successors: Vec<BlockId>,
    /// The blocks that branch to it, each once.
    pub predecessors: Vec<BlockId>,
    /// Its merge block, if it is a header.
    pub merge: Option<BlockId>,
    /// Its continue target, if it is a loop header.
    pub continues: Option<BlockId>,
    /// The header of the innermost construct around this block, not counting one that it heads.
    pub parent: Option<BlockId>,
    /// The other header that names it as a merge block or a continue target.
    pub named_by: Option<BlockId>,
}

impl Block {
    /// The positions of its instructions.
    pub fn insts(&self) -> RangeInclusive<At> {
        self.label..=self.terminator
    }
}

/// The control flow of all of a module's functions.
#[derive(Clone, Default)]
pub struct Flow {
    /// The functions, in order.
    pub functions: Vec<Function>,
    /// The blocks of all functions, in order.
    pub blocks: Vec<Block>,
    /// The function and the block of each instruction.
    owners: Vec<(Option<u32>, Option<u32>)>,
    labels: FxHashMap<Id, BlockId>,
}

impl Index<BlockId> for Flow {
    type Output = Block;

    fn index(&self, block: BlockId) -> &Block {
        &self.blocks[block]
    }
}

impl Flow {
    pub(super) fn new(insts: &[Inst]) -> Self {
        let mut flow = Self::default();
        flow.split(insts);
        for block in 0..flow.blocks.len() {
            flow.link(insts, block);
        }
        flow.nest();
        flow
    }

    /// The function that holds an instruction.
    pub fn function_at(&self, at: At) -> Option<&Function> {
        Some(&self.functions[self.owners[at].0? as usize])
    }

    /// The block that holds an instruction.
    pub fn block_at(&self, at: At) -> Option<BlockId> {
        Some(self.owners[at].1? as usize)
    }

    /// The block with this label.
    pub fn block_named(&self, label: Id) -> Option<BlockId> {
        self.labels.get(&label).copied()
    }

    /// The header of the innermost construct that decides whether a block's instructions run.
    pub fn scope(&self, block: BlockId) -> Option<BlockId> {
        if self[block].continues.is_some() { Some(block) } else { self[block].parent }
    }

    /// For each block, whether it can be reached from a function's entry or from one of `roots`.
    pub fn reachable(&self, roots: impl Iterator<Item = BlockId>) -> Vec<bool> {
        let mut seen = vec![false; self.blocks.len()];
        let mut pending: Vec<_> = self.entries().chain(roots).collect();
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut seen[block], true) {
                pending.extend(&self[block].successors);
            }
        }
        seen
    }

    /// The first block of each function.
    pub fn entries(&self) -> impl Iterator<Item = BlockId> {
        self.functions.iter().filter_map(|function| function.blocks.clone().next())
    }

    fn split(&mut self, insts: &[Inst]) {
        let (mut function, mut block) = (None, None);
        for (at, inst) in insts.iter().enumerate() {
            let count = self.blocks.len();
            match inst.op {
                Op::Function => {
                    (function, block) = (Some(self.functions.len()), None);
                    self.functions.push(Function { start: at, end: at, blocks: count..count });
                }
                Op::Label if function.is_some() => {
                    block = Some(count);
                    self.labels.insert(inst.id, count);
                    self.blocks.push(Block {
                        id: inst.id,
                        label: at,
                        tail: at,
                        ..Block::default()
                    });
                }
                Op::FunctionEnd => block = None,
                _ => {}
            }
            self.owners.push((function.map(|index| index as u32), block.map(|index| index as u32)));
            if let Some(function) = function.map(|index| &mut self.functions[index]) {
                (function.end, function.blocks.end) = (at, self.blocks.len());
            }
            if let Some(block) = block.map(|index| &mut self.blocks[index]) {
                block.terminator = at;
                block.tail = if insts[block.tail].is_merge() { block.tail } else { at };
            }
            block = block.filter(|_| !inst.is_terminator());
            function = function.filter(|_| inst.op != Op::FunctionEnd);
        }
    }

    fn link(&mut self, insts: &[Inst], block: BlockId) {
        let targets = insts[self[block].terminator].mentions();
        for successor in targets.filter_map(|id| self.labels.get(&id).copied()) {
            if self.blocks[successor].predecessors.last() != Some(&block) {
                self.blocks[successor].predecessors.push(block);
                self.blocks[block].successors.push(successor);
            }
        }
        let tail = &insts[self[block].tail];
        let merge = tail.is_merge().then(|| self.block_named(tail.word(0))).flatten();
        let is_loop = merge.is_some() && tail.op == Op::LoopMerge;
        let continues = is_loop.then(|| self.block_named(tail.word(1))).flatten();
        // A loop that is its own continue target may be another header's merge block as well.
        for named in merge.into_iter().chain(continues).filter(|&named| named != block) {
            self.blocks[named].named_by = Some(block);
        }
        (self.blocks[block].merge, self.blocks[block].continues) = (merge, continues);
    }

    /// Sets each block's parent, by a walk in which a block takes its parent from whichever block
    /// reaches it first. A header claims its merge block and continue target before its body is
    /// walked, so a `break` from deep inside does not pull the merge block into an inner construct.
    fn nest(&mut self) {
        let (mut placed, mut pending) = (vec![false; self.blocks.len()], Vec::new());
        let roots: Vec<_> = self.entries().chain(0..self.blocks.len()).collect();
        for root in roots {
            if !std::mem::replace(&mut placed[root], true) {
                pending.push(root);
            }
            while let Some(block) = pending.pop() {
                let Block { merge, continues, parent, ref successors, .. } = self[block];
                let inner = merge.map_or(parent, |_| Some(block));
                let inside = continues.iter().chain(successors).map(|&next| (next, inner));
                let next: Vec<_> =
                    merge.map(|merge| (merge, parent)).into_iter().chain(inside).collect();
                for (next, parent) in next {
                    if !std::mem::replace(&mut placed[next], true) {
                        self.blocks[next].parent = parent;
                        pending.push(next);
                    }
                }
            }
        }
    }
}
