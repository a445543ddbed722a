//! Inserting instructions.

use crate::ir::{
    BlockId, Constant, Deref, Function, Inst, InstId, InstKind, Jump, Mask, Op, Part, Pointer,
    Scalar, Shape, Src, Type, Value, ValueType, VarId, Variable, Variables,
};

/// Inserts instructions, one after another, at one place in a block.
pub struct Builder<'f> {
    /// The function being edited.
    pub function: &'f mut Function,
    /// The block being edited.
    pub block: BlockId,
    /// The index that the next instruction gets.
    pub position: usize,
}

impl<'f> Builder<'f> {
    /// Inserts before the instruction at `position`.
    pub fn at(function: &'f mut Function, block: BlockId, position: usize) -> Self {
        Self { function, block, position }
    }

    /// Inserts last, but before the block's jump.
    pub fn at_end(function: &'f mut Function, block: BlockId) -> Self {
        let position =
            function.blocks[block].insts.len() - usize::from(function.jump(block).is_some());
        Self::at(function, block, position)
    }

    /// Inserts an instruction that is already in the arena.
    pub fn place(&mut self, inst: InstId) {
        self.function.blocks[self.block].insts.insert(self.position, inst);
        self.position += 1;
    }

    /// Inserts a new instruction.
    pub fn insert(&mut self, dest: Option<Value>, kind: InstKind) -> InstId {
        self.add(Inst::new(dest, kind))
    }

    /// Inserts a new instruction, with its spellings.
    pub fn add(&mut self, inst: Inst) -> InstId {
        let inst = self.function.insts.push(inst);
        self.place(inst);
        inst
    }

    /// Inserts an instruction that has no result.
    pub fn effect(&mut self, kind: InstKind) -> InstId {
        self.insert(None, kind)
    }

    /// Inserts a jump.
    pub fn jump(&mut self, jump: Jump) -> InstId {
        self.effect(InstKind::Jump(jump))
    }

    /// Inserts an instruction that defines a fresh register.
    pub fn value(&mut self, ty: impl Into<ValueType>, kind: InstKind) -> Value {
        let value = self.function.new_value(ty);
        self.insert(Some(value), kind);
        value
    }

    /// A constant with these lanes.
    pub fn constant(&mut self, ty: impl Into<Type>, lanes: &[u64]) -> Value {
        self.value(ty.into(), InstKind::Const(lanes.into()))
    }

    /// A constant with the same bits in every lane.
    pub fn splat(&mut self, shape: Shape, bits: u64) -> Value {
        self.value(shape, InstKind::Const(Constant::from_elem(bits, shape.lanes.into())))
    }

    /// A `u32` constant.
    pub fn index(&mut self, index: u32) -> Value {
        self.constant(Scalar::U32, &[index.into()])
    }

    /// An operation from the table that is not `exact`.
    pub fn alu(&mut self, op: Op, ty: impl Into<Type>, operands: &[Src]) -> Value {
        self.value(ty.into(), InstKind::alu(op, operands))
    }

    /// A pointer to a whole variable.
    pub fn var(&mut self, id: VarId, variable: &Variable) -> Value {
        self.value(variable.pointer(), InstKind::Deref(Deref::Var(id)))
    }

    /// Declares a local of the function, and gives a pointer to it.
    pub fn local(&mut self, variables: &mut Variables, variable: Variable) -> Value {
        let id = variables.push(variable);
        self.function.locals.push(id);
        self.var(id, &variables[id])
    }

    /// A pointer to an element, of type `pointee`, of what `parent` points at.
    pub fn element(&mut self, parent: Value, index: Src, pointee: Type) -> Value {
        let deref = Deref::Element { parent: parent.src(), index };
        self.value(Pointer { pointee, ..pointer_type(parent) }, InstKind::Deref(deref))
    }

    /// A pointer to a member, of type `pointee`, of what `parent` points at.
    pub fn field(&mut self, parent: Value, member: u32, pointee: Type) -> Value {
        let deref = Deref::Field { parent: parent.src(), member };
        self.value(Pointer { pointee, ..pointer_type(parent) }, InstKind::Deref(deref))
    }

    /// A pointer to a member or element of what `parent` points at.
    pub fn part(&mut self, parent: Value, part: Part) -> Value {
        if let Type::Struct(_) = pointer_type(parent).pointee {
            return self.field(parent, part.index, part.ty);
        }
        let index = self.index(part.index);
        self.element(parent, index.src(), part.ty)
    }

    /// What `pointer` points at.
    pub fn load(&mut self, pointer: Value) -> Value {
        self.value(pointer_type(pointer).pointee, InstKind::Load { pointer: pointer.src() })
    }

    /// Writes all of what `pointer` points at.
    pub fn store(&mut self, pointer: Value, value: Src) -> InstId {
        let mask = Mask::whole(pointer_type(pointer).pointee);
        self.effect(InstKind::Store { pointer: pointer.src(), value, mask })
    }
}

fn pointer_type(value: Value) -> Pointer {
    value.ty.pointer().expect("the builder was given a pointer")
}
