//! Random choices, and a cursor that finds instructions and inserts new ones before them.

use arbitrary::Unstructured;

use crate::ir::{
    BlockId, Builder, Case, Construct, ConstructKind, Defs, Function, FunctionId, Inst, InstKind,
    Module, Region, Src, Stage, Value, ValueType, VarId, Variable,
};

/// A place between two instructions.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub function: FunctionId,
    pub block: BlockId,
    pub position: usize,
}

pub(super) struct Breaker<'a, 'data> {
    u: &'a mut Unstructured<'data>,
    pub case: &'a mut Case,
    pub place: Place,
}

impl<'a, 'data> Breaker<'a, 'data> {
    pub fn new(u: &'a mut Unstructured<'data>, case: &'a mut Case) -> Self {
        let function = case.module.entry;
        let block = case.module.functions[function].body.entry;
        Self { u, case, place: Place { function, block, position: 0 } }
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

    /// One of `items`. Now and then it is none, so that the caller's own sample gets a turn too.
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
        &mut self.case.module.functions[self.place.function]
    }

    /// The instruction just after the cursor.
    pub fn inst(&mut self) -> &mut Inst {
        let Place { block, position, .. } = self.place;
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
        self.place.function = function;
        let blocks = self.function().body.blocks();
        let block = self.pick(blocks);
        self.go_into(block);
    }

    /// Goes anywhere between the phis and the jump of a block of the cursor's function.
    pub fn go_into(&mut self, block: BlockId) {
        self.go_to_end(block);
        let first = self.function().phis(block).len();
        self.place.position = first + self.below(self.place.position - first + 1);
    }

    pub fn go_to_start(&mut self, block: BlockId) {
        self.place = Place { block, position: 0, ..self.place };
    }

    /// Goes to the end of a block, but before its jump.
    pub fn go_to_end(&mut self, block: BlockId) {
        let position = Builder::at_end(self.function(), block).position;
        self.place = Place { block, position, ..self.place };
    }

    /// Goes to just before an instruction that is `wanted`, or else to the last that `add` inserts.
    pub fn seek<T>(
        &mut self,
        wanted: impl Fn(&Inst, &Defs) -> bool,
        add: impl FnOnce(&mut Self) -> T,
    ) {
        let mut places = Vec::new();
        for (id, function) in &self.case.module.functions {
            let defs = Defs::new(function);
            function.body.for_each_block(&mut |block| {
                for (position, &inst) in function.blocks[block].insts.iter().enumerate() {
                    if wanted(&function.insts[inst], &defs) {
                        places.push(Place { function: id, block, position });
                    }
                }
            });
        }
        self.place = self.prefer(places).unwrap_or_else(|| {
            add(self);
            Place { position: self.place.position - 1, ..self.place }
        });
    }

    /// As [`Self::seek`], by what the instruction does alone.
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
        let Place { block, position, .. } = self.place;
        let mut builder = Builder::at(self.function(), block, position);
        let result = insert(&mut builder);
        self.place.position = builder.position;
        result
    }

    pub fn value(&mut self, ty: impl Into<ValueType>, kind: InstKind) -> Value {
        self.build(|builder| builder.value(ty, kind))
    }

    pub fn effect(&mut self, kind: InstKind) {
        self.build(|builder| builder.effect(kind));
    }

    /// Replaces one operand of the instruction after the cursor, counting as `srcs` does.
    pub fn set_operand(&mut self, index: usize, new: Src) {
        let mut indices = 0..;
        self.inst().kind.for_each_src_mut(|src| {
            if indices.next() == Some(index) {
                *src = new;
            }
        });
    }

    /// Puts a copy of the instruction after the cursor before it, with a result that nothing reads.
    pub fn fork(&mut self) {
        let Inst { dest, kind, .. } = self.inst().clone();
        self.build(|builder| {
            let dest = dest.map(|dest| builder.function.new_value(dest.ty));
            builder.insert(dest, kind)
        });
        self.place.position -= 1;
    }

    /// A region of one empty block, not yet in the tree.
    pub fn region(&mut self) -> Region {
        Region::new(self.function().new_block())
    }

    /// Splits the block at the cursor, puts a construct between, and goes to just after it.
    pub fn construct(&mut self, kind: ConstructKind) {
        let Place { block, position, .. } = self.place;
        let function = self.function();
        let merge = function.new_block();
        function.blocks[merge].insts = function.blocks[block].insts.split_off(position);
        for inst in function.insts.values_mut() {
            if let InstKind::Phi(sources) = &mut inst.kind {
                let moved = sources.iter_mut().filter(|source| source.block == block);
                moved.for_each(|source| source.block = merge);
            }
        }
        let (region, index) = function.body.locate_mut(block).expect("the cursor is in the tree");
        region.constructs.insert(index, Construct::new(kind, merge));
        self.go_to_start(merge);
    }

    /// The construct that ends at `merge`, in the cursor's function.
    pub fn construct_before(&mut self, merge: BlockId) -> &mut ConstructKind {
        let (region, index) = self.function().body.locate_mut(merge).expect("a merge block");
        &mut region.constructs[index - 1].kind
    }

    /// The merge block of a construct that is `wanted`, or else of the one that `add` inserts.
    /// Goes to where its operand is read.
    pub fn seek_construct<T>(
        &mut self,
        wanted: impl Fn(&ConstructKind) -> bool,
        add: impl FnOnce(&mut Self) -> T,
    ) -> BlockId {
        let mut found = Vec::new();
        for (id, function) in &self.case.module.functions {
            function.body.for_each_construct(&mut |_, construct| {
                found.extend(wanted(&construct.kind).then_some((id, construct.merge)));
            });
        }
        let (function, merge) = self.prefer(found).unwrap_or_else(|| {
            add(self);
            (self.place.function, self.place.block)
        });
        self.place.function = function;
        let (region, index) = self.function().body.locate_mut(merge).expect("a merge block");
        let before = region.block_before(index - 1);
        let block = region.constructs[index - 1].kind.condition_block(before);
        self.go_to_end(block);
        merge
    }
}
