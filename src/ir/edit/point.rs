//! A place in a module, for the edits that choose their place at random.

use super::Builder;
use crate::ir::{BlockId, ConstructKind, FunctionId, Inst, InstId, Module};

/// A place between two instructions.
#[derive(Clone, Copy)]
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

    /// Splits the block here, puts a construct between the halves, and moves to just after it.
    /// Gives the first half.
    pub fn insert_construct(&mut self, module: &mut Module, kind: ConstructKind) -> BlockId {
        let position = std::mem::take(&mut self.position);
        module.functions[self.function].edit(|cursor| {
            cursor.go_to(self.block, position);
            cursor.insert_construct(kind)
        })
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
