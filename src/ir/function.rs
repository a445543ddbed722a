//! Functions, and the walks over their instructions and operands.

use std::sync::Arc;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use enumset::EnumSet;
use strum::{Display, EnumString, VariantArray};

use super::{
    ConstructKind, Inst, InstId, InstKind, Insts, Jump, Region, Shape, Spelling, Src, Type, Value,
    ValueId, ValueType, VarId,
};

/// A block in [`Function::blocks`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(u32);
entity_impl!(BlockId, "b");

/// Instructions that run in order: phis first, and a jump, if any, last.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    /// The instructions.
    pub insts: Vec<InstId>,
}

/// A temp register in [`Function::temps`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TempId(u32);
entity_impl!(TempId, "r");

/// A mutable register. It starts as poison in each call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Temp {
    /// What it, or each element, holds.
    pub shape: Shape,
    /// Its length, if it is an array.
    pub length: Option<u32>,
}

/// Which way a parameter is copied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Direction {
    /// In, before the call.
    In,
    /// In, and never written.
    #[strum(serialize = "const_in")]
    ConstIn,
    /// As `In`, but even an array or struct is passed in a register.
    #[strum(serialize = "value_in")]
    ValueIn,
    /// Out, after the call. It starts as poison.
    Out,
    /// Both ways.
    InOut,
}

impl Direction {
    /// Whether the argument is read before the call.
    pub fn copies_in(self) -> bool {
        self != Self::Out
    }

    /// Whether the argument for a parameter of type `ty` is a pointer, and not a value.
    pub fn takes_pointer(self, ty: Type) -> bool {
        self.copies_out() || ty.is_aggregate() && self != Self::ValueIn
    }

    /// Whether the argument is written after the call.
    pub fn copies_out(self) -> bool {
        matches!(self, Self::Out | Self::InOut)
    }
}

/// A parameter: a `function_temp` variable that calls copy in and out, left to right.
///
/// [`Direction::takes_pointer`] says whether its argument is a pointer or a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Param {
    /// The variable that the body uses. It is not among the function's locals.
    pub var: VarId,
    /// Which way it is copied.
    pub direction: Direction,
}

/// A function. Its arenas may hold blocks and instructions that `body` no longer reaches.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Function {
    /// A name for people. It need not be unique, and may be empty.
    pub name: Arc<str>,
    /// Its parameters.
    pub params: Vec<Param>,
    /// The type that it returns.
    pub result: Option<Type>,
    /// Its `function_temp` variables.
    pub locals: Vec<VarId>,
    /// Its temp registers.
    pub temps: PrimaryMap<TempId, Temp>,
    /// Its control flow.
    pub body: Region,
    /// The arena of blocks.
    pub blocks: PrimaryMap<BlockId, Block>,
    /// The arena of instructions.
    pub insts: Insts,
    /// Every SSA register's index is below this.
    pub value_count: u32,
    /// How it is written.
    pub spelling: EnumSet<Spelling>,
}

impl Function {
    /// A function of one empty block.
    pub fn new(name: impl Into<Arc<str>>) -> Self {
        let mut blocks = PrimaryMap::new();
        Self {
            name: name.into(),
            params: Vec::new(),
            result: None,
            locals: Vec::new(),
            temps: PrimaryMap::new(),
            body: Region::new(blocks.push(Block::default())),
            blocks,
            insts: Insts::default(),
            value_count: 0,
            spelling: EnumSet::empty(),
        }
    }

    /// A fresh SSA register.
    pub fn new_value(&mut self, ty: impl Into<ValueType>) -> Value {
        self.value_count += 1;
        Value { id: ValueId::from_u32(self.value_count - 1), ty: ty.into() }
    }

    /// A fresh, empty block, not yet in the tree.
    pub fn new_block(&mut self) -> BlockId {
        self.blocks.push(Block::default())
    }

    /// A table with a default entry for each SSA register.
    pub fn value_table<T: Clone + Default>(&self) -> SecondaryMap<ValueId, T> {
        table(self.value_count as usize)
    }

    /// A table with a default entry for each instruction.
    pub fn inst_table<T: Clone + Default>(&self) -> SecondaryMap<InstId, T> {
        table(self.insts.len())
    }

    /// A table with a default entry for each block.
    pub fn block_table<T: Clone + Default>(&self) -> SecondaryMap<BlockId, T> {
        table(self.blocks.len())
    }

    /// Its parameters' variables, then its locals.
    pub fn variables(&self) -> impl Iterator<Item = VarId> {
        self.params.iter().map(|param| param.var).chain(self.locals.iter().copied())
    }

    /// The phis that lead a block.
    pub fn phis(&self, block: BlockId) -> &[InstId] {
        let insts = &self.blocks[block].insts;
        &insts[..insts.iter().take_while(|&&inst| self.insts[inst].kind.is_phi()).count()]
    }

    /// The jump that ends a block.
    pub fn jump(&self, block: BlockId) -> Option<Jump> {
        match self.insts[*self.blocks[block].insts.last()?].kind {
            InstKind::Jump(jump) => Some(jump),
            _ => None,
        }
    }

    /// The blocks of the body, in program order.
    pub fn blocks_in_order(&self) -> Vec<BlockId> {
        let mut blocks = Vec::with_capacity(self.blocks.len());
        self.body.for_each_block(&mut |block| blocks.push(block));
        blocks
    }

    /// Visits every instruction of the body in program order.
    pub fn for_each_inst<'a>(&'a self, mut visit: impl FnMut(BlockId, InstId, &'a Inst)) {
        self.body.for_each_block(&mut |block| {
            for &id in &self.blocks[block].insts {
                visit(block, id, &self.insts[id]);
            }
        });
    }

    /// Whether `test` accepts any instruction of the body.
    pub fn any_inst(&self, mut test: impl FnMut(&Inst) -> bool) -> bool {
        let mut found = false;
        self.body.for_each_block(&mut |block| {
            found = found || self.blocks[block].insts.iter().any(|&id| test(&self.insts[id]));
        });
        found
    }

    /// Visits every instruction of the body in program order, to change it.
    pub fn for_each_inst_mut(&mut self, mut visit: impl FnMut(&mut Inst)) {
        self.body.for_each_block(&mut |block| {
            for &id in &self.blocks[block].insts {
                visit(&mut self.insts[id]);
            }
        });
    }

    /// Visits every operand: those of instructions, then those of constructs.
    pub fn for_each_src(&self, mut visit: impl FnMut(Src)) {
        self.for_each_inst(|_, _, inst| inst.kind.for_each_src(&mut visit));
        self.for_each_condition(|_, _, src| visit(src));
    }

    /// Visits each construct that has an operand, with the block at whose end it is read.
    pub fn for_each_condition(&self, mut visit: impl FnMut(&ConstructKind, BlockId, Src)) {
        self.body.for_each_construct(&mut |before, construct| {
            if let Some(src) = construct.kind.condition() {
                visit(&construct.kind, construct.kind.condition_block(before), src);
            }
        });
    }

    /// Visits every operand, to change it.
    pub fn for_each_src_mut(&mut self, mut visit: impl FnMut(&mut Src)) {
        self.for_each_inst_mut(|inst| inst.kind.for_each_src_mut(&mut visit));
        self.body.for_each_condition_mut(&mut visit);
    }

    /// Removes the jump that ends a block, if one does, and gives it.
    pub fn remove_jump(&mut self, block: BlockId) -> Option<Jump> {
        let jump = self.jump(block)?;
        self.blocks[block].insts.pop();
        Some(jump)
    }

    /// Puts a block's phis back before its other instructions, keeping the order within each kind.
    pub fn move_phis_first(&mut self, block: BlockId) {
        self.blocks[block].insts.sort_by_key(|&inst| !self.insts[inst].kind.is_phi());
    }

    /// Removes the instructions that `keep` refuses, and says whether there were any.
    pub fn retain_insts(&mut self, mut keep: impl FnMut(InstId, &Inst) -> bool) -> bool {
        let mut removed = false;
        self.body.for_each_block(&mut |block| {
            let insts = &mut self.blocks[block].insts;
            let before = insts.len();
            insts.retain(|&id| keep(id, &self.insts[id]));
            removed |= insts.len() != before;
        });
        removed
    }

    /// The size that findings report: operations, phis, constructs and jumps, but not constants
    /// and derefs.
    pub fn instruction_count(&self) -> usize {
        let mut count = 0;
        self.for_each_inst(|_, _, inst| {
            count += usize::from(!matches!(inst.kind, InstKind::Const(_) | InstKind::Deref(_)));
        });
        self.body.for_each_construct(&mut |_, _| count += 1);
        count
    }
}

fn table<K: EntityRef, T: Clone + Default>(length: usize) -> SecondaryMap<K, T> {
    let mut table = SecondaryMap::new();
    table.resize(length);
    table
}
