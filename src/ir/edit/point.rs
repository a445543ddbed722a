//! A place in a module, for the edits that choose their place at random.

use std::mem::take;

use super::Builder;
use crate::ir::{BlockId, ConstructKind, Function, FunctionId, Inst, InstId, Module, Region};

/// A place between two instructions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Point {
    pub function: FunctionId,
    pub block: BlockId,
    pub position: usize,
}

impl Point {
    /// Inserts here, and moves past what was inserted.
    pub fn build<T>(&mut self, module: &mut Module, insert: impl FnOnce(&mut Builder) -> T) -> T {
        let function = &mut module.functions[self.function];
        let mut builder = Builder::at(function, self.block, self.position);
        let result = insert(&mut builder);
        self.position = builder.position;
        result
    }

    /// Keeps this point's place after instructions were inserted from `start` up to `end`.
    pub fn follow(&mut self, start: Self, end: Self) {
        if self.block == start.block && self.position >= start.position {
            self.position += end.position - start.position;
        }
    }

    /// Splits the block here, puts a construct between the halves, and moves to just after it.
    /// Gives the first half.
    pub fn insert_construct(&mut self, module: &mut Module, kind: ConstructKind) -> BlockId {
        let position = take(&mut self.position);
        module.functions[self.function].edit(|cursor| {
            cursor.go_to(self.block, position);
            cursor.insert_construct(kind)
        })
    }

    /// Takes the code from here to `end` out of the tree, and stays where it was. Gives `None` if
    /// `end` is not at or after this point in the same region. SSA form then needs repair.
    pub fn cut(&mut self, end: Self, module: &mut Module) -> Option<Region> {
        let (start, function) = (*self, &mut module.functions[self.function]);
        let (mut body, mut cut) = (take(&mut function.body), None);
        body.for_each_region_mut(&mut |region| {
            let index =
                |block| (0..=region.constructs.len()).find(|&i| region.block_before(i) == block);
            if let (Some(first), Some(last), None) = (index(start.block), index(end.block), &cut)
                && first <= last
            {
                let later = region.constructs.split_off(last);
                let constructs = region.constructs.split_off(first);
                let (mut code, exit) =
                    (Region { entry: start.block, constructs }, function.new_block());
                function.blocks[exit].insts =
                    function.blocks[end.block].insts.drain(..end.position).collect();
                *code.exit_mut() = exit;
                // What comes before the cut joins what comes after it, whose block keeps its id.
                let before =
                    Vec::from_iter(function.blocks[code.entry].insts.drain(..start.position));
                function.blocks[end.block].insts.splice(..0, before);
                *region.exit_mut() = end.block;
                region.constructs.extend(later);
                cut = Some(code);
            }
        });
        function.body = body;
        self.block = end.block;
        cut
    }

    /// Puts the code from here to `end` in a construct, as [`Self::cut`] and
    /// [`Self::insert_construct`] do, and gives the block that precedes the construct.
    pub fn wrap(
        &mut self,
        end: Self,
        module: &mut Module,
        construct: impl FnOnce(&mut Function, Region) -> ConstructKind,
    ) -> Option<BlockId> {
        let code = self.cut(end, module)?;
        let kind = construct(&mut module.functions[self.function], code);
        Some(self.insert_construct(module, kind))
    }
}

impl Module {
    /// Visits every instruction, with the point just before it.
    pub(crate) fn for_each_point(&self, mut visit: impl FnMut(Point, InstId, &Inst)) {
        for (id, function) in &self.functions {
            function.body.for_each_block(&mut |block| {
                for (position, &inst) in function.blocks[block].insts.iter().enumerate() {
                    visit(Point { function: id, block, position }, inst, &function.insts[inst]);
                }
            });
        }
    }
}
