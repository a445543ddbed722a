//! Small valid pieces to insert at the cursor, and types that differ slightly from a given type.

use enumset::EnumSet;
use smallvec::smallvec;

use super::Breaker;
use crate::ir::{
    BlockId, ConstructKind, Deref, Direction, Function, FunctionId, InstKind, Jump, Matrix, Mode,
    Op, Param, PhiSource, Pointer, Scalar, Shape, Src, Stage, SwitchCase, SystemValue, Type, Value,
    ValueType, VarId, Variable,
};

/// Types and constants.
impl Breaker<'_, '_> {
    pub fn shape_of(&mut self, scalars: impl Into<EnumSet<Scalar>>) -> Shape {
        self.pick(scalars.into()).by(self.pick(1..=4))
    }

    pub fn shape(&mut self) -> Shape {
        self.shape_of(EnumSet::all())
    }

    /// A type that a register can hold.
    pub fn value_type(&mut self) -> Type {
        match self.below(4) {
            0..3 => self.shape().into(),
            _ => Matrix { column: Scalar::F32.by(self.pick(2..=4)), columns: self.pick(2..=4) }
                .into(),
        }
    }

    /// An array or struct that holds `inner`.
    pub fn aggregate_of(&mut self, inner: impl Into<Type>) -> Type {
        let (inner, other) = (inner.into(), Scalar::U32.into());
        let (way, length) = (self.below(3), self.pick(1..=3));
        let types = &mut self.module().types;
        match way {
            0 => types.array(inner, length),
            1 => types.structure(&[other, inner]),
            _ => types.structure(&[inner, other]),
        }
    }

    /// `inner`, perhaps inside arrays and structs.
    pub fn nested(&mut self, inner: impl Into<Type>) -> Type {
        (0..self.below(3)).fold(inner.into(), |ty, _| self.aggregate_of(ty))
    }

    /// A shape that is not `ty`. If `ty` is a shape, only the lane type or the lane count differs.
    pub fn other_shape(&mut self, ty: impl Into<ValueType>) -> Shape {
        match ty.into().shape() {
            Some(Shape { scalar, lanes }) if self.flip() => {
                scalar.by(self.pick((1..=4).filter(|&other| other != lanes)))
            }
            Some(Shape { scalar, lanes }) => self.pick(!scalar).by(lanes),
            None => self.shape(),
        }
    }

    /// A constant with every lane zero. An address has no constants, so it gets an `undef`.
    pub fn zero(&mut self, ty: impl Into<Type>) -> Value {
        let ty = ty.into();
        if ty.is_address() {
            return self.value(ty, InstKind::Undef);
        }
        let lanes = vec![0; self.case.module.types.lane_count(ty) as usize];
        self.build(|builder| builder.constant(ty, &lanes))
    }

    /// A constant that is not of type `ty`.
    pub fn other_than(&mut self, ty: impl Into<ValueType>) -> Src {
        let shape = self.other_shape(ty);
        self.zero(shape).src()
    }

    /// A constant that is neither an `i32` nor a `u32`.
    pub fn non_index(&mut self) -> Src {
        let indices = Scalar::I32 | Scalar::U32;
        let shape = if self.flip() {
            self.pick(indices).by(self.pick(2..=4))
        } else {
            self.pick(!indices).by(1)
        };
        self.zero(shape).src()
    }

    /// Gives one operand of the instruction after the cursor another type.
    pub fn retype_operand(&mut self, index: usize) {
        let src = self.inst().kind.srcs()[index];
        let ty = self.type_of(src);
        let other = self.other_than(ty);
        self.set_operand(index, other);
    }

    /// Gives any one operand of the instruction after the cursor another type.
    pub fn retype_any_operand(&mut self) {
        let count = self.inst().kind.srcs().len();
        let index = self.below(count);
        self.retype_operand(index);
    }

    /// Repeats the instruction after the cursor, with a result of another type than it has.
    pub fn retype_result(&mut self) {
        let ty = self.inst().dest.expect("an instruction with a result").ty;
        let other = self.other_shape(ty);
        self.repeat_as(other);
    }

    /// Repeats the instruction after the cursor, with a result of type `ty`.
    pub fn repeat_as(&mut self, ty: impl Into<ValueType>) {
        let kind = self.inst().kind.clone();
        self.value(ty, kind);
    }

    pub fn mov(&mut self, value: Value) -> Value {
        self.value(value.ty, InstKind::alu(Op::Mov, &[value.src()]))
    }

    pub fn add_mov(&mut self) -> Value {
        let shape = self.shape();
        let value = self.zero(shape);
        self.mov(value)
    }
}

/// Variables and pointers.
impl Breaker<'_, '_> {
    /// Declares a variable. A local belongs to the cursor's function.
    pub fn declare(&mut self, mode: Mode, ty: impl Into<Type>) -> VarId {
        let id = self.module().declare(Variable::new("", mode, ty));
        if mode == Mode::FunctionTemp {
            self.function().locals.push(id);
        }
        id
    }

    pub fn variable(&mut self, id: VarId) -> &mut Variable {
        &mut self.module().variables[id]
    }

    /// The system values of the case's stage.
    pub fn builtins(&self) -> &'static [SystemValue] {
        use SystemValue::*;
        match self.case.module.stage {
            Stage::Compute { .. } => &[
                LocalInvocationId,
                LocalInvocationIndex,
                GlobalInvocationId,
                WorkgroupId,
                NumWorkgroups,
                SubgroupSize,
                SubgroupInvocationId,
                SubgroupId,
                NumSubgroups,
            ],
            Stage::Vertex => &[VertexIndex, InstanceIndex],
            Stage::Fragment => &[FragCoord, FrontFacing],
        }
    }

    pub fn declare_builtin(&mut self, builtin: SystemValue, ty: impl Into<Type>) -> VarId {
        let id = self.declare(Mode::SystemValue, ty);
        self.variable(id).builtin = Some(builtin);
        id
    }

    /// A module-level variable of this mode that is no handle.
    ///
    /// It declares one only if there is none, since locations and system values run out.
    pub fn variable_in(&mut self, mode: Mode) -> VarId {
        let module = &self.case.module;
        let fits = |variable: &Variable| {
            variable.mode == mode && !variable.ty.is_handle() && !variable.ty.is_address()
        };
        let found: Vec<_> = module.listed().filter(|&id| fits(&module.variables[id])).collect();
        if !found.is_empty() {
            self.pick(found)
        } else if mode == Mode::SystemValue {
            let builtin = *self.pick(self.builtins());
            self.declare_builtin(builtin, builtin.shape())
        } else {
            self.declare(mode, Scalar::U32)
        }
    }

    pub fn pointer_to(&mut self, id: VarId) -> Value {
        let pointer = self.variable(id).pointer();
        self.value(pointer, InstKind::Deref(Deref::Var(id)))
    }

    /// A pointer to a new variable.
    pub fn pointer_to_new(&mut self, mode: Mode, ty: impl Into<Type>) -> Value {
        let id = self.declare(mode, ty);
        self.pointer_to(id)
    }

    /// A pointer of this mode, to a module-level variable that is no handle.
    pub fn pointer_in(&mut self, mode: Mode) -> Value {
        let id = self.variable_in(mode.storage());
        let pointer = self.pointer_to(id);
        if mode == mode.storage() { pointer } else { self.cast(pointer, mode) }
    }

    pub fn pointer_to_local(&mut self) -> Value {
        let shape = self.shape();
        self.pointer_to_new(Mode::FunctionTemp, shape)
    }

    pub fn cast(&mut self, pointer: Value, mode: Mode) -> Value {
        let ty = Pointer { mode, pointee: pointee(pointer) };
        self.value(ty, InstKind::Deref(Deref::Cast { parent: pointer.src() }))
    }

    /// A pointer to the first part of what `pointer` points at, or `pointer` if that has no parts.
    pub fn descend(&mut self, pointer: Value) -> Value {
        let (types, ty) = (&self.case.module.types, pointee(pointer));
        match (types.member(ty, 0), types.elements(ty)) {
            (Some(member), _) => self.build(|builder| builder.field(pointer, 0, member)),
            (_, Some((element, _))) => self.build(|builder| {
                let index = builder.index(0).src();
                builder.element(pointer, index, element)
            }),
            _ => pointer,
        }
    }

    pub fn select(&mut self, then: Value, otherwise: Value) -> Value {
        let condition = self.zero(Scalar::Bool).src();
        let kind =
            InstKind::SelectPointer { condition, then: then.src(), otherwise: otherwise.src() };
        self.value(then.ty, kind)
    }

    /// Either of two pointers, by a select or a phi.
    pub fn merge(&mut self, first: Value, second: Value) -> Value {
        if self.below(3) == 2 { self.select(first, second) } else { self.phi(first, second) }
    }

    pub fn load(&mut self, pointer: Value) -> Value {
        self.build(|builder| builder.load(pointer))
    }

    pub fn store_zero(&mut self, pointer: Value) {
        let value = self.zero(pointee(pointer)).src();
        self.build(|builder| builder.store(pointer, value));
    }

    pub fn add_store(&mut self) {
        let pointer = self.pointer_to_local();
        self.store_zero(pointer);
    }

    /// Writes through a pointer to data: by a store, a copy or a call.
    pub fn write_through(&mut self, pointer: Value) {
        let ty = pointee(pointer);
        match self.below(3) {
            0 if !ty.is_aggregate() => self.store_zero(pointer),
            0 | 1 => {
                let from = self.pointer_to_new(Mode::FunctionTemp, ty).src();
                self.effect(InstKind::Copy { to: pointer.src(), from });
            }
            _ => {
                let (callee, direction) =
                    (self.add_function(), self.pick([Direction::Out, Direction::InOut]));
                self.add_parameter(callee, direction, ty);
                self.effect(InstKind::Call { callee, args: smallvec![pointer.src()] });
            }
        }
    }
}

/// Constructs and functions. Each `add` of a construct leaves the cursor just after it.
impl Breaker<'_, '_> {
    /// Inserts an empty `if`, and gives the blocks of its two arms.
    pub fn add_if(&mut self) -> [BlockId; 2] {
        let condition = self.zero(Scalar::Bool).src();
        let (then, otherwise) = (self.region(), self.region());
        let blocks = [then.entry, otherwise.entry];
        self.construct(ConstructKind::If { condition, then, otherwise });
        blocks
    }

    /// Inserts an empty `switch`, and gives the blocks of its one case and its default.
    pub fn add_switch(&mut self) -> [BlockId; 2] {
        let selector = self.zero(Scalar::U32).src();
        let (body, default) = (self.region(), self.region());
        let blocks = [body.entry, default.entry];
        let cases = vec![SwitchCase { values: vec![1, 2], body, falls_through: false }];
        self.construct(ConstructKind::Switch { selector, cases, default });
        blocks
    }

    /// Inserts an empty loop that runs once, and gives the blocks of its body and continuing part.
    pub fn add_loop(&mut self) -> [BlockId; 2] {
        let break_if = Some(self.build(|builder| builder.constant(Scalar::Bool, &[1])).src());
        let (body, continuing) = (self.region(), self.region());
        let blocks = [body.entry, continuing.entry];
        self.construct(ConstructKind::Loop { body, continuing, break_if });
        blocks
    }

    /// Inserts an `if`, a `switch` or a loop, and gives the blocks of its two regions.
    pub fn add_construct(&mut self) -> [BlockId; 2] {
        self.pick([Self::add_if, Self::add_switch, Self::add_loop])(self)
    }

    /// Goes into one arm of a new `if`.
    pub fn enter_if(&mut self) {
        let arms = self.add_if();
        let arm = self.pick(arms);
        self.go_to_start(arm);
    }

    /// A phi of the type of `first`, after a new `if` or `switch` or in a new loop's header.
    pub fn phi(&mut self, first: Value, second: Value) -> Value {
        let predecessors = match self.below(3) {
            0 => self.add_if(),
            1 => self.add_switch(),
            _ => {
                let [header, continuing] = self.add_loop();
                let before = self.block_before(self.at.block);
                self.go_to_start(header);
                [before, continuing]
            }
        };
        let sources = predecessors.into_iter().zip([first, second]);
        let sources = sources.map(|(block, value)| PhiSource { block, src: value.src() });
        self.value(first.ty, InstKind::Phi(sources.collect()))
    }

    pub fn add_phi(&mut self) -> Value {
        let ty = self.value_type();
        let (first, second) = (self.zero(ty), self.zero(ty));
        self.phi(first, second)
    }

    /// A `return` that suits the cursor's function.
    pub fn add_return(&mut self) {
        let value = self.function().result.map(|ty| self.zero(ty).src());
        self.effect(InstKind::Jump(Jump::Return(value)));
    }

    /// An empty function that nothing calls.
    pub fn add_function(&mut self) -> FunctionId {
        self.module().functions.push(Function::new(""))
    }

    pub fn add_parameter(&mut self, function: FunctionId, direction: Direction, ty: Type) -> VarId {
        let var = self.module().declare(Variable::new("", Mode::FunctionTemp, ty));
        self.module().functions[function].params.push(Param { var, direction });
        var
    }

    /// A call with arguments and result that fit.
    pub fn call(&mut self, callee: FunctionId) {
        let Function { params, result, .. } = &self.case.module.functions[callee];
        let result = *result;
        let args = params.clone().into_iter().map(|param| {
            let ty = self.variable(param.var).ty;
            if param.direction.takes_pointer(ty) {
                self.pointer_to_new(Mode::FunctionTemp, ty).src()
            } else {
                self.zero(ty).src()
            }
        });
        let kind = InstKind::Call { callee, args: args.collect() };
        let dest = result.map(|ty| self.function().new_value(ty));
        self.build(|builder| builder.insert(dest, kind));
    }
}

pub(super) fn pointee(pointer: Value) -> Type {
    pointer.ty.pointer().expect("a pointer").pointee
}
