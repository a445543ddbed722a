//! The function under construction.

use std::mem;

use super::Generator;
use crate::ir::{
    BlockId, Construct, ConstructKind, Function, Inst, InstId, InstKind, Region, Value,
};

pub struct Draft {
    pub function: Function,
    /// The block being appended to.
    pub block: BlockId,
    /// The constructs before that block in its region.
    constructs: Vec<Construct>,
}

impl Draft {
    /// Starts a function that will have about `values` registers.
    pub fn new(mut function: Function, values: usize) -> Self {
        function.insts.reserve(values);
        Self { block: function.body.entry, function, constructs: Vec::new() }
    }

    pub fn finish(mut self) -> Function {
        self.function.body.constructs = self.constructs;
        self.function
    }
}

impl Generator<'_> {
    /// Appends an instruction. Constants and derefs do not count against the budget.
    pub fn append(&mut self, dest: Option<Value>, kind: InstKind) -> InstId {
        if !matches!(kind, InstKind::Const(_) | InstKind::Deref(_)) {
            self.budget.spend(self.context.repeats);
        }
        let function = &mut self.draft.function;
        let inst = function.insts.push(Inst::new(dest, kind));
        let insts = &mut function.blocks[self.draft.block].insts;
        if insts.is_empty() {
            insts.reserve(16);
        }
        insts.push(inst);
        inst
    }

    /// Appends an instruction with no result.
    pub fn effect(&mut self, kind: InstKind) {
        self.append(None, kind);
    }

    /// Builds a region in a new block.
    pub fn region(&mut self, build: impl FnOnce(&mut Self)) -> Region {
        let entry = self.draft.function.new_block();
        let outer = mem::take(&mut self.draft.constructs);
        self.draft.block = entry;
        build(self);
        Region { entry, constructs: mem::replace(&mut self.draft.constructs, outer) }
    }

    /// Appends a construct whose regions are built, and moves on to its merge block.
    pub fn append_construct(&mut self, kind: ConstructKind) {
        self.budget.spend(self.context.repeats);
        let merge = self.draft.function.new_block();
        self.draft.constructs.push(Construct::new(kind, merge));
        self.draft.block = merge;
    }

    /// Starts a region's scope. The values and locals that it declares are forgotten at its end.
    pub fn open_scope(&mut self) {
        self.values.open_scope();
        self.memory.open_scope();
    }

    /// Ends the innermost scope, and gives the values that were visible only within it.
    pub fn close_scope(&mut self) -> Vec<Value> {
        self.memory.close_scope(self.values.first_of_scope());
        self.values.close_scope()
    }
}
