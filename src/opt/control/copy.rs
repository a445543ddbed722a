//! Copying a region under fresh names.

use rustc_hash::FxHashMap;

use crate::ir::{BlockId, Function, InstKind, Region, Src, ValueId};

/// What the registers and blocks of an original are called in its latest copy.
#[derive(Default)]
pub(super) struct Copier {
    pub values: FxHashMap<ValueId, Src>,
    pub blocks: FxHashMap<BlockId, BlockId>,
}

impl Copier {
    /// Copies `region` of `source` into the arenas of `target`; with no `source`, of `target`.
    pub fn region(
        &mut self,
        source: Option<&Function>,
        target: &mut Function,
        region: &Region,
    ) -> Region {
        let mut copy = region.clone();
        region.for_each_block(&mut |block| {
            let new = target.new_block();
            self.blocks.insert(block, new);
            let mut insts = source.unwrap_or(target).blocks[block].insts.clone();
            for id in &mut insts {
                let mut inst = source.unwrap_or(target).insts[*id].clone();
                if let Some(dest) = &mut inst.dest {
                    let original = std::mem::replace(dest, target.new_value(dest.ty));
                    self.values.insert(original.id, dest.src());
                }
                *id = target.insts.push(inst);
            }
            target.blocks[new].insts = insts;
        });
        copy.map_blocks(&mut |block| self.block(block));
        copy.for_each_condition_mut(&mut |src| *src = self.src(*src));
        copy.for_each_block(&mut |block| {
            for &id in &target.blocks[block].insts {
                let kind = &mut target.insts[id].kind;
                kind.for_each_src_mut(|src| *src = self.src(*src));
                if let InstKind::Phi(sources) = kind {
                    sources.iter_mut().for_each(|source| source.block = self.block(source.block));
                }
            }
        });
        copy
    }

    /// The copy of an operand. One defined outside the original is unchanged.
    pub fn src(&self, src: Src) -> Src {
        self.values.get(&src.value).map_or(src, |&copy| src.through(copy))
    }

    /// The copy of a block. One outside the original is unchanged.
    pub fn block(&self, block: BlockId) -> BlockId {
        self.blocks.get(&block).copied().unwrap_or(block)
    }
}
