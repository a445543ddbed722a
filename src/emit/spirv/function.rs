//! A function: its variables, its values, and what the entry point does first and last.

use cranelift_entity::SecondaryMap;
use enumset::EnumSet;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{BuiltIn, Capability, FunctionControl, Op, StorageClass};
use rustc_hash::FxHashMap;

use super::control::Flow;
use super::flavour::Flavour;
use super::globals::Globals;
use super::memory::AccessChain;
use super::writer::{Id, Writer, ids, instruction, operands};
use crate::ir::{
    Axis, Defs, Direction, Function, FunctionId, Inst, InstKind, Layout, Mode, Param, Scalar,
    Shape, Spelling, Src, Stage, Swizzle, TempId, Type, ValueId, VarId,
};

/// A function being emitted.
pub(super) struct FunctionWriter<'a, 'm> {
    pub writer: &'a mut Writer<'m>,
    pub globals: &'a Globals<'m>,
    pub function: &'m Function,
    pub is_entry: bool,
    pub defs: Defs,
    pub flow: Flow,
    pub blocks: Vec<dr::Block>,
    /// The `OpVariable`s, which must lead the first block.
    variables: Vec<Instruction>,
    pub values: SecondaryMap<ValueId, Id>,
    /// For each value that is kept in a variable, that variable and the type of the value.
    pub in_memory: SecondaryMap<ValueId, Option<(Id, Id)>>,
    /// The layout of each array or struct that still has the type of the buffer that it came from.
    pub layouts: SecondaryMap<ValueId, Option<Layout>>,
    pub chains: SecondaryMap<ValueId, Option<AccessChain>>,
    pub locals: FxHashMap<VarId, Id>,
    /// The `const_in` parameters that are addresses. They get no variable, since only a variable
    /// pointer could be stored in one, and a load of one gives the parameter itself.
    pub address_parameters: Vec<Id>,
    pub temps: SecondaryMap<TempId, Id>,
    /// The number of this compute invocation, which indexes the outputs. It is computed only in a
    /// function that uses an output.
    pub invocation: Id,
    /// The spellings of the instruction being emitted.
    pub spelling: EnumSet<Spelling>,
    /// Whether instructions on constants become specialization constants.
    pub specializes: bool,
}

impl<'a, 'm> FunctionWriter<'a, 'm> {
    pub fn emit(writer: &'a mut Writer<'m>, globals: &'a Globals<'m>, id: FunctionId) {
        let function = &globals.module.functions[id];
        let mut body = Self {
            flow: Flow::new(writer, function),
            writer,
            globals,
            function,
            is_entry: id == globals.module.entry,
            defs: Defs::new(function),
            blocks: Vec::new(),
            variables: Vec::new(),
            values: SecondaryMap::new(),
            in_memory: SecondaryMap::new(),
            layouts: SecondaryMap::new(),
            address_parameters: Vec::new(),
            chains: SecondaryMap::new(),
            locals: FxHashMap::default(),
            temps: SecondaryMap::new(),
            invocation: Id::default(),
            spelling: EnumSet::empty(),
            specializes: false,
        };
        body.start_first_block();
        let mut parameters: Vec<_> = function.params.iter().map(|&p| body.parameter(p)).collect();
        parameters.extend(globals.passed[id].iter().map(|&var| body.passed_parameter(var)));
        body.declare_locals();
        body.declare_values_in_memory();
        body.number_invocation();
        if body.is_entry {
            match body.writer.flavour {
                Flavour::Shader => body.enter_stage(),
                Flavour::Kernel => body.enter_kernel(),
            }
        }
        body.control_flow();
        body.make_promises();
        body.finish(globals.functions[id], parameters);
    }

    fn finish(mut self, id: Id, parameters: Vec<Instruction>) {
        self.blocks[0].instructions.splice(..0, std::mem::take(&mut self.variables));
        let result = self.result_type(self.function);
        let types = parameters.iter().filter_map(|parameter| parameter.result_type.map(Id));
        let ty = self.writer.intern(Op::TypeFunction, None, ids([result].into_iter().chain(types)));
        let mut control = FunctionControl::NONE;
        if !self.is_entry {
            self.writer.name(id, &self.function.name);
            let hints = [
                (Spelling::Inline, FunctionControl::INLINE),
                (Spelling::DontInline, FunctionControl::DONT_INLINE),
            ];
            control = self.writer.hint(self.function.spelling, hints, control);
        }
        self.describe(id, ty, &parameters);
        self.writer.module.functions.push(dr::Function {
            def: Some(instruction(Op::Function, Some(result), Some(id), operands![control, ty])),
            end: Some(instruction(Op::FunctionEnd, None, None, operands![])),
            parameters,
            blocks: self.blocks,
        });
    }

    fn result_type(&mut self, function: &Function) -> Id {
        match function.result {
            Some(ty) => self.writer.ty(ty),
            None => self.writer.intern(Op::TypeVoid, None, operands![]),
        }
    }

    /// Declares a parameter. In the IR each is a variable, so one that is passed by value is stored
    /// in a new local, while one that is passed by pointer is used directly.
    fn parameter(&mut self, Param { var, direction }: Param) -> Instruction {
        let declared = &self.globals.module.variables[var];
        let (id, mut ty) = (self.writer.id(), self.writer.ty(declared.ty));
        let mut local = id;
        if direction.takes_pointer(declared.ty) {
            ty = self.writer.pointer(StorageClass::Function, ty);
            self.writer.let_contents_alias(id, declared.ty);
        } else if direction == Direction::ConstIn && declared.ty.is_address() {
            self.writer.let_parameter_alias(id, declared.ty);
            self.address_parameters.push(id);
        } else {
            self.writer.let_parameter_alias(id, declared.ty);
            local = self.local(ty, None);
            self.writer.let_contents_alias(local, declared.ty);
            self.effect(Op::Store, operands![local, id]);
        }
        self.writer.name(local, &declared.name);
        self.locals.insert(var, local);
        instruction(Op::FunctionParameter, Some(ty), Some(id), operands![])
    }

    pub fn declare_local(&mut self, var: VarId) {
        let declared = &self.globals.module.variables[var];
        let lanes = declared.initializer.as_ref();
        let initializer = lanes.map(|lanes| self.writer.constant(declared.ty, lanes));
        let ty = self.globals.plain_type(self.writer, var);
        let id = self.local(ty, initializer);
        self.writer.let_contents_alias(id, declared.ty);
        self.writer.name(id, &declared.name);
        self.locals.insert(var, id);
    }

    fn declare_locals(&mut self) {
        for &var in &self.function.locals {
            self.declare_local(var);
        }
        for (id, temp) in &self.function.temps {
            let ty = match temp.length {
                Some(length) => self.writer.array(temp.shape.into(), length, None),
                None => self.writer.ty(temp.shape),
            };
            self.temps[id] = self.local(ty, None);
        }
    }

    pub fn local(&mut self, ty: Id, initializer: Option<Id>) -> Id {
        let (id, ty) = (self.writer.id(), self.writer.pointer(StorageClass::Function, ty));
        let mut operands = operands![StorageClass::Function];
        operands.extend(ids(initializer));
        self.variables.push(instruction(Op::Variable, Some(ty), Some(id), operands));
        id
    }

    fn number_invocation(&mut self) {
        let Stage::Compute { workgroup_size } = self.globals.module.stage else { return };
        let mut needed = false;
        self.function.for_each_inst(|_, _, inst| {
            let pointer = inst.dest.and_then(|dest| dest.ty.pointer());
            needed |= pointer.is_some_and(|pointer| pointer.mode == Mode::ShaderOut);
        });
        let builtin = |builtin| self.globals.builtin(builtin).filter(|_| needed);
        let builtins = builtin(BuiltIn::LocalInvocationIndex).zip(builtin(BuiltIn::WorkgroupId));
        let Some((index, group)) = builtins else { return };
        let mut number = self.load_builtin(index, Scalar::U32.by(1));
        let mut stride: u32 = workgroup_size.iter().product();
        for (axis, count) in (0..).zip(self.globals.interface.launch).filter(|&(_, n)| n > 1) {
            let group = self.load_builtin(group, Scalar::U32.by(3));
            let operands =
                operands![self.extract(Scalar::U32, group, axis), self.writer.index(stride)];
            let before = self.op(Op::IMul, Scalar::U32, operands);
            number = self.op(Op::IAdd, Scalar::U32, operands![number, before]);
            stride *= count;
        }
        self.invocation = number;
    }

    /// The value of a built-in variable of unsigned integers, as a `shape`.
    pub fn load_builtin(&mut self, builtin: Id, shape: Shape) -> Id {
        let declared = self.writer.flavour.builtin_shape(shape);
        let value = self.op(Op::Load, declared, operands![builtin]);
        if declared == shape { value } else { self.op(Op::UConvert, shape, operands![value]) }
    }

    /// Emits anything but a phi or a jump.
    pub fn instruction(&mut self, inst: &Inst) {
        self.spelling = inst.spelling;
        self.mark_line();
        self.translate(inst);
        self.spelling.clear();
        self.specializes = false;
    }

    /// Whether the instruction being emitted has this spelling.
    pub fn is_spelled(&self, spelling: Spelling) -> bool {
        self.writer.spellings(self.spelling).contains(spelling)
    }

    fn translate(&mut self, Inst { dest, kind, .. }: &Inst) {
        if let Some((dest, pointer)) = dest.and_then(|dest| Some((dest.id, dest.ty.pointer()?))) {
            self.chains[dest] = Some(self.derive(kind, pointer.pointee));
            return;
        }
        let ty = || dest.and_then(|dest| dest.ty.data()).expect("this instruction has a result");
        let id = || dest.expect("this instruction has a result").id;
        let result = match *kind {
            InstKind::Const(ref lanes) => self.writer.constant(ty(), lanes),
            InstKind::Undef => {
                let ty = self.writer.ty(ty());
                self.writer.undef(ty)
            }
            InstKind::Alu(ref alu) => self.alu(alu, ty()),
            InstKind::Load { pointer } if ty().is_handle() => self.load_handle(pointer),
            InstKind::Composite(ref composite) => self.composite(composite, id(), ty()),
            InstKind::Address(address) => self.address_op(address),
            InstKind::Load { pointer } if ty().is_aggregate() => {
                self.load_aggregate(id(), &self.pointer(pointer))
            }
            InstKind::Load { pointer } => self.load(&self.pointer(pointer)),
            InstKind::Store { pointer, value, mask } => {
                return self.masked_store(self.pointer(pointer), value, mask);
            }
            InstKind::Copy { to, from } => return self.copy(self.pointer(to), self.pointer(from)),
            InstKind::Atomic { op, pointer, value, comparand } => {
                self.atomic(op, &self.pointer(pointer), value, comparand)
            }
            InstKind::ReadTemp(temp) => {
                let chain = self.temp(temp);
                self.load(&chain)
            }
            InstKind::WriteTemp { to, value, mask } => {
                let chain = self.temp(to);
                return self.masked_store(chain, value, mask);
            }
            InstKind::Call { callee, ref args } => self.call(callee, args),
            InstKind::Texture(ref access) => self.texture(access, ty()),
            InstKind::Image(access) => self.image(access),
            InstKind::Derivative { axis, value } => self.derivative(axis, value, ty()),
            InstKind::Subgroup { op, scan, ref operands } => {
                self.subgroup(op, scan, operands, ty())
            }
            InstKind::Demote => {
                self.writer.require(Capability::DemoteToHelperInvocation);
                return self.effect(Op::DemoteToHelperInvocation, operands![]);
            }
            InstKind::Barrier(barrier) => return self.barrier(barrier),
            InstKind::Deref(_) | InstKind::SelectPointer { .. } => unreachable!("yields a pointer"),
            InstKind::Phi(_) | InstKind::Jump(_) => unreachable!("is part of control flow"),
        };
        if let Some(dest) = dest {
            self.define(dest.id, result);

            self.copy_object(*dest);
        }
    }

    fn call(&mut self, callee: FunctionId, args: &[Src]) -> Id {
        let mut operands = operands![self.globals.functions[callee]];
        operands.extend(ids(args.iter().map(|&arg| self.src(arg))));
        operands.extend(ids(self.globals.passed[callee].iter().map(|var| self.locals[var])));
        let ty = self.result_type(&self.globals.module.functions[callee]);
        self.typed(Op::FunctionCall, ty, operands)
    }

    /// The IR takes the difference within the fragment's own row or column of the quad. Only the
    /// `Fine` instructions promise that.
    fn derivative(&mut self, axis: Axis, value: Src, ty: Type) -> Id {
        self.writer.require(Capability::DerivativeControl);
        let operands = operands![self.src(value)];
        self.op(if axis == Axis::X { Op::DPdxFine } else { Op::DPdyFine }, ty, operands)
    }

    /// The id of an operand, after its swizzle.
    pub fn src(&mut self, src: Src) -> Id {
        if let Some(chain) = self.chains[src.value].clone() {
            return self.safe_address(chain);
        }
        let id = self.value(src.value);

        if let Some(layout) = self.layouts[src.value] {
            return self.relayout(id, self.data_type(src), [Some(layout), None]);
        }
        let Some((swizzle, shape)) = src.swizzle().zip(self.defs.value_type(src.value).shape())
        else {
            return id;
        };
        match swizzle.count() {
            _ if swizzle == Swizzle::identity(shape.lanes) => id,
            1 => self.extract(shape.scalar, id, swizzle.lane(0).into()),
            lanes => self.shuffle(shape.scalar.by(lanes), [id, id], swizzle.lanes()),
        }
    }

    /// The shape that an operand yields; for a matrix, that of a column.
    pub fn shape(&self, src: Src) -> Shape {
        match self.defs.src_type(src).data() {
            Some(Type::Shape(shape)) => shape,
            Some(Type::Matrix(matrix)) => matrix.column,
            _ => unreachable!("the operand is a scalar, vector or matrix"),
        }
    }

    /// The value of an index, if it is a constant.
    pub fn literal(&self, index: Src) -> Option<u32> {
        self.defs.constant(self.function, index).map(|lanes| lanes[0] as u32)
    }

    pub fn extract(&mut self, ty: impl Into<Type>, composite: Id, index: u32) -> Id {
        self.op(Op::CompositeExtract, ty, operands![composite, index])
    }

    pub fn shuffle(&mut self, shape: Shape, from: [Id; 2], lanes: impl Iterator<Item = u8>) -> Id {
        let mut operands = ids(from);
        operands.extend(lanes.map(|lane| Operand::from(u32::from(lane))));
        self.op(Op::VectorShuffle, shape, operands)
    }

    /// Adds an instruction with a result.
    pub fn op(&mut self, op: Op, ty: impl Into<Type>, operands: Vec<Operand>) -> Id {
        let ty = self.writer.ty(ty);
        self.typed(op, ty, operands)
    }

    /// Adds an instruction whose result has a type that the IR lacks.
    pub fn typed(&mut self, op: Op, ty: Id, operands: Vec<Operand>) -> Id {
        if self.specializes
            && let Some(id) = self.constant_expression(op, ty, &operands)
        {
            return id;
        }
        let id = self.writer.id();
        self.push(instruction(op, Some(ty), Some(id), operands));
        id
    }

    /// Adds an instruction with no result.
    pub fn effect(&mut self, op: Op, operands: Vec<Operand>) {
        self.push(instruction(op, None, None, operands));
    }

    fn push(&mut self, instruction: Instruction) {
        self.blocks.last_mut().expect("a block has been started").instructions.push(instruction);
    }
}
