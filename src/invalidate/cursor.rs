//! Random choices, and a cursor that finds instructions and inserts new ones before them.

use arbitrary::Unstructured;

use crate::ir::edit::Point;
use crate::ir::{
    BlockId, Builder, Case, ConstructKind, Defs, EntityRef, Function, FunctionId, Inst, InstKind,
    Module, Region, Src, Stage, Value, ValueType, VarId, Variable,
};

/// A case that is being broken, with the bytes that choose how, and a cursor into it.
pub(super) struct Breaker<'a, 'data> {
    u: &'a mut Unstructured<'data>,
    pub case: &'a mut Case,
    /// Where the cursor is.
    pub at: Point,
}

impl<'a, 'data> Breaker<'a, 'data> {
    pub fn new(u: &'a mut Unstructured<'data>, case: &'a mut Case) -> Self {
        let function = case.module.entry;
        let block = case.module.functions[function].body.entry;
        Self { u, case, at: Point { function, block, position: 0 } }
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.u.choose_index(count).expect("there is something to choose")
    }

    pub fn flip(&mut self) -> bool {
        self.below(2) == 1
    }

    pub fn pick<T>(&mut self, items: impl IntoIterator<Item = T>) -> T {
        let mut items = Vec::from_iter(items);
        items.swap_remove(self.below(items.len()))
    }

    /// Picks one of `items`. Gives `None` if there are none, and one time in eight anyway, so that
    /// the caller's fallback of adding new code is tested too.
    pub fn prefer<T>(&mut self, items: Vec<T>) -> Option<T> {
        (!items.is_empty() && self.below(8) != 7).then(|| self.pick(items))
    }

    pub fn module(&mut self) -> &mut Module {
        &mut self.case.module
    }

    pub fn is_compute(&self) -> bool {
        matches!(self.case.module.stage, Stage::Compute { .. })
    }

    pub fn is_fragment(&self) -> bool {
        self.case.module.stage == Stage::Fragment
    }

    /// The function that the cursor is in.
    pub fn function(&mut self) -> &mut Function {
        &mut self.case.module.functions[self.at.function]
    }

    /// The instruction just after the cursor.
    pub fn inst(&mut self) -> &mut Inst {
        let Point { block, position, .. } = self.at;
        let function = self.function();
        &mut function.insts[function.blocks[block].insts[position]]
    }

    /// The type that an operand of the cursor's function yields.
    pub fn type_of(&mut self, src: Src) -> ValueType {
        Defs::new(self.function()).src_type(src)
    }

    pub fn go_anywhere(&mut self) {
        let function = self.pick(self.case.module.functions.keys());
        self.go_into_function(function);
    }

    pub fn go_into_function(&mut self, function: FunctionId) {
        self.at.function = function;
        let blocks = self.function().body.blocks();
        let block = self.pick(blocks);
        self.go_into(block);
    }

    /// Goes anywhere between the phis and the jump of a block of the cursor's function.
    pub fn go_into(&mut self, block: BlockId) {
        self.go_to_end(block);
        let first = self.function().phis(block).len();
        self.at.position = first + self.below(self.at.position - first + 1);
    }

    pub fn go_to_start(&mut self, block: BlockId) {
        self.at = Point { block, position: 0, ..self.at };
    }

    /// Goes to the end of a block, but before its jump.
    pub fn go_to_end(&mut self, block: BlockId) {
        let position = Builder::at_end(self.function(), block).position;
        self.at = Point { block, position, ..self.at };
    }

    /// Moves the cursor to just before an instruction that is `wanted`. If none is picked, calls
    /// `add` and moves to just before the last instruction that `add` inserted.
    pub fn seek<T>(
        &mut self,
        wanted: impl Fn(&Inst, &Defs) -> bool,
        add: impl FnOnce(&mut Self) -> T,
    ) {
        let mut points = Vec::new();
        let defs = Vec::from_iter(self.case.module.functions.values().map(Defs::new));
        self.case.module.for_each_point(|point, _, inst| {
            if wanted(inst, &defs[point.function.index()]) {
                points.push(point);
            }
        });
        self.at = self.prefer(points).unwrap_or_else(|| {
            add(self);
            Point { position: self.at.position - 1, ..self.at }
        });
    }

    /// As [`Self::seek`], but `wanted` sees only the instruction's kind.
    pub fn seek_kind<T>(
        &mut self,
        wanted: impl Fn(&InstKind) -> bool,
        add: impl FnOnce(&mut Self) -> T,
    ) {
        self.seek(|inst, _| wanted(&inst.kind), add);
    }

    /// A declared variable that is `wanted`, or else the one that `add` declares.
    pub fn seek_variable(
        &mut self,
        wanted: impl Fn(&Variable) -> bool,
        add: impl FnOnce(&mut Self) -> VarId,
    ) -> VarId {
        let module = &self.case.module;
        let locals = module.functions.values().flat_map(|function| function.locals.clone());
        let found = module.listed().chain(locals).filter(|&id| wanted(&module.variables[id]));
        self.prefer(found.collect()).unwrap_or_else(|| add(self))
    }

    /// Inserts at the cursor.
    pub fn build<T>(&mut self, insert: impl FnOnce(&mut Builder) -> T) -> T {
        self.at.build(&mut self.case.module, insert)
    }

    pub fn value(&mut self, ty: impl Into<ValueType>, kind: InstKind) -> Value {
        self.build(|builder| builder.value(ty, kind))
    }

    pub fn effect(&mut self, kind: InstKind) {
        self.build(|builder| builder.effect(kind));
    }

    /// Replaces one operand of the instruction after the cursor, counting as `srcs` does.
    pub fn set_operand(&mut self, index: usize, new: Src) {
        self.inst().kind.set_src(index, new);
    }

    /// Duplicates the instruction after the cursor, and leaves the cursor just before the copy. The
    /// copy comes first, and nothing reads its result.
    pub fn fork(&mut self) {
        let Inst { dest, kind, .. } = self.inst().clone();
        self.build(|builder| {
            let dest = dest.map(|dest| builder.function.new_value(dest.ty));
            builder.insert(dest, kind)
        });
        self.at.position -= 1;
    }

    /// A region of one empty block, not yet in the tree.
    pub fn region(&mut self) -> Region {
        Region::new(self.function().new_block())
    }

    /// Splits the block at the cursor, puts a construct between, and goes to just after it.
    pub fn construct(&mut self, kind: ConstructKind) {
        self.at.insert_construct(&mut self.case.module, kind);
    }

    /// The construct that ends at `merge`, in the cursor's function.
    pub fn construct_before(&mut self, merge: BlockId) -> &mut ConstructKind {
        &mut self.function().body.find_construct_mut(merge).expect("a merge block").1.kind
    }

    /// The block that precedes the construct that ends at `merge`.
    pub fn block_before(&mut self, merge: BlockId) -> BlockId {
        self.function().body.find_construct_mut(merge).expect("a merge block").0
    }

    /// Gives the merge block of a construct that is `wanted`, or else of the construct that `add`
    /// inserts. Moves the cursor to where the construct's condition or selector is read.
    pub fn seek_construct<T>(
        &mut self,
        wanted: impl Fn(&ConstructKind) -> bool,
        add: impl FnOnce(&mut Self) -> T,
    ) -> BlockId {
        let mut found = Vec::new();
        for (id, function) in &self.case.module.functions {
            function.body.for_each_construct(&mut |_, construct| {
                if wanted(&construct.kind) {
                    found.push((id, construct.merge));
                }
            });
        }
        let (function, merge) = self.prefer(found).unwrap_or_else(|| {
            add(self);
            (self.at.function, self.at.block)
        });
        self.at.function = function;
        let before = self.block_before(merge);
        let block = self.construct_before(merge).condition_block(before);
        self.go_to_end(block);
        merge
    }
}
