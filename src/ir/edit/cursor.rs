//! The cursor through which instructions are replaced and blocks are split.

use std::mem::take;
use std::ops::{Deref, DerefMut};

use super::{Builder, Substitution};
use crate::ir::{
    BlockId, Construct, ConstructKind, Function, InstId, Region, SecondaryMap, Src, ValueId,
};

/// A [`Builder`] that can also walk a function, remove instructions, and insert control flow.
///
/// It exists only within [`Function::edit`], which finishes what the edits began: the parts of
/// split blocks are linked into the tree, and the uses of replaced registers are rewritten. Each of
/// those takes one walk of the function, however many edits there were.
///
/// ```
/// # use shadersmith::ir::{Function, InstKind, Op};
/// # let mut function = Function::new("main");
/// // Replaces each `mov` by its operand.
/// function.rewrite(|cursor, id| {
///     let inst = &cursor.function.insts[id];
///     if let (InstKind::Alu(alu), Some(dest)) = (&inst.kind, inst.dest)
///         && alu.op == Op::Mov
///     {
///         let operand = alu.operands[0];
///         cursor.replace(dest.id, operand);
///     }
/// });
/// ```
pub struct Cursor<'f> {
    builder: Builder<'f>,
    /// For each block, the parts that were split off its front, each with the construct after it.
    splits: SecondaryMap<BlockId, Vec<(BlockId, Construct)>>,
    substitution: Substitution,
    /// The instructions of the block that is being walked. It is kept here to reuse its memory.
    unvisited: Vec<InstId>,
}

impl Function {
    /// Gives `edit` a cursor at the start of the function, and then finishes its edits.
    pub fn edit<T>(&mut self, edit: impl FnOnce(&mut Cursor<'_>) -> T) -> T {
        let (entry, splits, substitution) =
            (self.body.entry, Default::default(), Default::default());
        let builder = Builder::at(self, entry, 0);
        let mut cursor = Cursor { builder, splits, substitution, unvisited: Vec::new() };
        let result = edit(&mut cursor);
        cursor.link_splits();
        cursor.builder.function.substitute(&cursor.substitution);
        result
    }

    /// Visits every instruction in program order, as [`Cursor::rewrite_block`] does.
    pub fn rewrite(&mut self, mut visit: impl FnMut(&mut Cursor<'_>, InstId)) {
        self.edit(|cursor| {
            for block in cursor.function.blocks_in_order() {
                cursor.rewrite_block(block, &mut visit);
            }
        });
    }
}

impl Cursor<'_> {
    /// Goes to just before the instruction at `position`.
    pub fn go_to(&mut self, block: BlockId, position: usize) {
        debug_assert!(position <= self.function.blocks[block].insts.len());
        (self.builder.block, self.builder.position) = (block, position);
    }

    /// Goes to just after a block's phis.
    pub fn go_to_start(&mut self, block: BlockId) {
        self.go_to(block, self.function.phis(block).len());
    }

    /// Goes to the end of a block, but before its jump.
    pub fn go_to_end(&mut self, block: BlockId) {
        let position = Builder::at_end(self.function, block).position;
        self.go_to(block, position);
    }

    /// Steps over the next instruction, so that what is inserted comes after it.
    pub fn advance(&mut self) {
        self.go_to(self.block, self.position + 1);
    }

    /// Removes the next instruction. It stays in the arena.
    pub fn remove(&mut self) {
        let Builder { function, block, position } = &mut self.builder;
        function.blocks[*block].insts.remove(*position);
    }

    /// Makes the uses of `value` read `src`, and removes its definition, when the edit finishes.
    pub fn replace(&mut self, value: ValueId, src: Src) {
        self.substitution.insert(value, src);
    }

    /// What `src` will become, by the replacements so far.
    pub fn resolve(&self, src: Src) -> Src {
        self.substitution.resolve(src)
    }

    /// Rewrites the operands of one instruction now, by the replacements so far.
    pub fn resolve_operands(&mut self, inst: InstId) {
        self.substitution.apply(&mut self.builder.function.insts, inst);
    }

    /// Calls `visit` with the cursor just before each instruction of `block`.
    ///
    /// What `visit` inserts is not visited. A phi may be turned into another instruction, or have
    /// other instructions inserted before it; these non-phis are then moved to after the block's
    /// phis. While `visit` runs, the block ends at the visited instruction, so that no insertion
    /// has to shift the rest.
    pub fn rewrite_block(&mut self, block: BlockId, mut visit: impl FnMut(&mut Self, InstId)) {
        let phi_count = self.function.phis(block).len();
        let mut unvisited = take(&mut self.unvisited);
        unvisited.append(&mut self.function.blocks[block].insts);
        for (index, id) in unvisited.drain(..).enumerate() {
            let insts = &mut self.builder.function.blocks[block].insts;
            (self.builder.block, self.builder.position) = (block, insts.len());
            insts.push(id);
            visit(self, id);
            if index + 1 == phi_count {
                self.function.move_phis_first(block);
            }
        }
        self.unvisited = unvisited;
    }

    /// Splits the block at the cursor, puts a construct between the halves, and stays just after it.
    ///
    /// Gives the first half, which is a new block; the cursor's block becomes the construct's merge
    /// block. Call [`repair`](super::repair) if the construct holds jumps that leave it.
    pub fn insert_construct(&mut self, kind: ConstructKind) -> BlockId {
        let head = self.function.new_block();
        self.split(head, Construct::new(kind, self.block));
        head
    }

    /// Inserts the code of a region that is not in the tree, and stays just after it.
    pub fn insert_region(&mut self, region: Region) {
        let mut part = region.entry;
        for construct in region.constructs {
            self.take_insts(part);
            // Phis within the region name its blocks, so the half that ends with a block's
            // instructions takes that block's id.
            let head = std::mem::replace(&mut part, construct.merge);
            self.split(head, construct);
        }
        self.take_insts(part);
    }

    fn take_insts(&mut self, from: BlockId) {
        for inst in take(&mut self.function.blocks[from].insts) {
            self.place(inst);
        }
    }

    /// Moves what precedes the cursor to the empty block `head`, which `construct` is to follow.
    pub(super) fn split(&mut self, head: BlockId, construct: Construct) {
        let Builder { function, block, position } = &mut self.builder;
        debug_assert!(function.blocks[head].insts.is_empty());
        debug_assert!(*position >= function.phis(*block).len(), "phis stay at the join");
        function.blocks[head].insts =
            function.blocks[*block].insts.drain(..take(position)).collect();
        self.splits[*block].push((head, construct));
    }

    fn link_splits(&mut self) {
        if self.splits.is_empty() {
            return;
        }
        let mut link_exit = |region: &mut Region| {
            let merge = region.exit();
            for (head, construct) in take(&mut self.splits[merge]) {
                *region.exit_mut() = head;
                region.constructs.push(Construct { merge, ..construct });
            }
        };
        self.builder.function.body.for_each_region_mut(&mut |region| {
            let constructs = take(&mut region.constructs);
            link_exit(region);
            for construct in constructs {
                region.constructs.push(construct);
                link_exit(region);
            }
        });
    }
}

impl<'f> Deref for Cursor<'f> {
    type Target = Builder<'f>;

    fn deref(&self) -> &Builder<'f> {
        &self.builder
    }
}

impl DerefMut for Cursor<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.builder
    }
}
