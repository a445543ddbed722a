//! Copying a region under fresh names.

use rustc_hash::FxHashMap;

use crate::ir::{BlockId, Function, InstKind, Region, Src, ValueId};

/// Copies regions, and maps each original register and block to its latest copy.
#[derive(Debug, Default)]
pub struct Copier {
    values: FxHashMap<ValueId, Src>,
    blocks: FxHashMap<BlockId, BlockId>,
}

impl Copier {
    /// Copies `region` into the arenas of `target`. The original is in `source`, or else in `target`.
    pub fn region(
        &mut self,
        source: Option<&Function>,
        target: &mut Function,
        region: &Region,
    ) -> Region {
        region.for_each_block(&mut |block| {
            let mut insts = source.unwrap_or(target).blocks[block].insts.clone();
            for id in &mut insts {
                let mut inst = source.unwrap_or(target).insts[*id].clone();
                if let Some(dest) = &mut inst.dest {
                    let original = std::mem::replace(dest, target.new_value(dest.ty));
                    self.values.insert(original.id, dest.src());
                }
                *id = target.insts.push(inst);
            }
            let copy = target.new_block();
            target.blocks[copy].insts = insts;
            self.blocks.insert(block, copy);
        });

        // A loop's phis read later definitions, so operands are renamed once all have been copied.
        let mut copy = region.clone();
        copy.map_blocks(&mut |block| self.block(block));
        copy.for_each_condition_mut(&mut |src| *src = self.src(*src));
        copy.for_each_block(&mut |block| {
            for &id in &target.blocks[block].insts {
                let kind = &mut target.insts[id].kind;
                kind.for_each_src_mut(|src| *src = self.src(*src));
                if let InstKind::Phi(sources) = kind {
                    for source in sources {
                        source.block = self.block(source.block);
                    }
                }
            }
        });
        copy
    }

    /// The copy of an operand. An operand defined outside the copied region is unchanged.
    pub fn src(&self, src: Src) -> Src {
        self.values.get(&src.value).map_or(src, |&copy| src.through(copy))
    }

    /// The copy of a block. A block outside the copied region is unchanged.
    pub fn block(&self, block: BlockId) -> BlockId {
        self.blocks.get(&block).copied().unwrap_or(block)
    }

    /// Each register that was copied, with its latest copy.
    pub fn values(&self) -> impl Iterator<Item = (ValueId, Src)> {
        self.values.iter().map(|(&original, &copy)| (original, copy))
    }
}
