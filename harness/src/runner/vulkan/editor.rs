//! Adding declarations to a SPIR-V module, and code that runs after its entry point.

use rspirv::spirv::{
    AddressingModel, Capability, Decoration, ExecutionMode, ExecutionModel, MemoryModel, Op,
    StorageClass,
};
use shadersmith::ir::{Scalar, Shape};
use shadersmith::spirv::Operand::{Id as Ref, Literal};
use shadersmith::spirv::{Header, Id, Inst, Module, Operand};

const SPIRV_1_3: u32 = 0x0001_0300;

/// A module with one of its entry points, and what has been added to it so far.
pub struct Editor {
    header: Header,
    /// Everything up to and including the decorations.
    preamble: Vec<Inst>,
    /// Types, constants and variables.
    globals: Vec<Inst>,
    functions: Vec<Inst>,
    /// The function of the entry point.
    entry: Id,
    /// The inputs and outputs that were added.
    interface: Vec<Id>,
    /// The code that was added.
    epilogue: Vec<Inst>,
}

impl Editor {
    pub fn new(module: &Module, entry: Id) -> Self {
        // The preamble ends at the first type declaration or line-number instruction.
        let starts_globals = |inst: &Inst| {
            inst.op.is_type() || matches!(inst.op, Op::TypeForwardPointer | Op::Line | Op::NoLine)
        };
        let mut preamble = module.insts.clone();
        let mut globals = split_off(&mut preamble, starts_globals);
        let functions = split_off(&mut globals, |inst| inst.op == Op::Function);
        let (interface, epilogue) = Default::default();
        Self { header: module.header, preamble, globals, functions, entry, interface, epilogue }
    }

    /// A module whose entry point, `main`, does nothing.
    pub fn blank(model: ExecutionModel) -> Self {
        let (entry, name) = (1, u32::from_le_bytes(*b"main"));
        let plain = |op, operands: &[Operand]| Inst::new(op, 0, 0, operands);
        let memory_model = [AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32];
        let mut preamble = vec![
            plain(Op::Capability, &[Literal(Capability::Shader as u32)]),
            plain(Op::MemoryModel, &memory_model.map(Literal)),
            plain(Op::EntryPoint, &[Literal(model as u32), Ref(entry), Literal(name), Literal(0)]),
        ];
        if model == ExecutionModel::Fragment {
            let origin = Literal(ExecutionMode::OriginUpperLeft as u32);
            preamble.push(plain(Op::ExecutionMode, &[Ref(entry), origin]));
        }
        let (version, bound) = (SPIRV_1_3, entry + 1);
        let header =
            Header { version, generator: 0, bound, schema: 0, is_big_endian: false, serials: 0 };
        Self::new(&Module::new(header, preamble), entry)
    }

    /// The module's words. Code that was added goes in a new entry function, which first calls the
    /// old one, so that it runs after every `return`.
    pub fn finish(mut self) -> Vec<u32> {
        if self.functions.is_empty() || !self.epilogue.is_empty() {
            self.wrap_entry();
        }
        let insts = [self.preamble, self.globals, self.functions].concat();
        Module::new(self.header, insts).words().collect()
    }

    fn wrap_entry(&mut self) {
        let void = self.declare(Op::TypeVoid, 0, &[]);
        let signature = self.declare(Op::TypeFunction, 0, &[Ref(void)]);
        let [wrapper, label, call] = [(); 3].map(|()| self.new_id());
        let is_blank = self.functions.is_empty();
        self.functions.push(Inst::new(Op::Function, void, wrapper, &[Literal(0), Ref(signature)]));
        self.functions.push(Inst::label(label));
        if !is_blank {
            self.functions.push(Inst::new(Op::FunctionCall, void, call, &[Ref(self.entry)]));
        }
        self.functions.append(&mut self.epilogue);
        self.functions.extend([Op::Return, Op::FunctionEnd].map(|op| Inst::new(op, 0, 0, &[])));

        for inst in &mut self.preamble {
            match inst.op {
                Op::EntryPoint if inst.word(1) == self.entry => {
                    inst.operands[1] = Ref(wrapper);
                    inst.operands.extend(self.interface.iter().copied().map(Ref));
                }
                Op::ExecutionMode | Op::ExecutionModeId if inst.word(0) == self.entry => {
                    inst.operands[0] = Ref(wrapper);
                }
                _ => {}
            }
        }
    }

    fn new_id(&mut self) -> Id {
        self.header.bound += 1;
        self.header.bound - 1
    }

    /// A type or constant. One that the module has is reused, since most types must be unique.
    pub fn declare(&mut self, op: Op, ty: Id, operands: &[Operand]) -> Id {
        let is_same = |inst: &&Inst| (inst.op, inst.ty, &inst.operands[..]) == (op, ty, operands);
        if let Some(inst) = self.globals.iter().find(is_same) {
            return inst.id;
        }
        let id = self.new_id();
        self.globals.push(Inst::new(op, ty, id, operands));
        id
    }

    /// The type of a scalar or vector with 32-bit lanes.
    pub fn ty(&mut self, Shape { scalar, lanes }: Shape) -> Id {
        let lane = match scalar {
            Scalar::F32 => self.declare(Op::TypeFloat, 0, &[Literal(32)]),
            _ => self.declare(Op::TypeInt, 0, &[Literal(32), Literal(scalar.is_signed().into())]),
        };
        if lanes == 1 {
            lane
        } else {
            self.declare(Op::TypeVector, 0, &[Ref(lane), Literal(lanes.into())])
        }
    }

    pub fn constant(&mut self, scalar: Scalar, bits: u32) -> Id {
        let ty = self.ty(scalar.by(1));
        self.declare(Op::Constant, ty, &[Literal(bits)])
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.declare(Op::TypePointer, 0, &[Literal(class as u32), Ref(pointee)])
    }

    /// Adds an input or output whose `Location` or `BuiltIn` decoration has this value.
    pub fn variable(
        &mut self,
        class: StorageClass,
        ty: Id,
        decoration: Decoration,
        value: u32,
    ) -> Id {
        let (pointer, id) = (self.pointer(class, ty), self.new_id());
        self.globals.push(Inst::new(Op::Variable, pointer, id, &[Literal(class as u32)]));
        self.decorate(id, decoration, Some(value));
        self.interface.push(id);
        id
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, value: Option<u32>) {
        let mut inst = Inst::new(Op::Decorate, 0, 0, &[Ref(id), Literal(decoration as u32)]);
        inst.operands.extend(value.map(Literal));
        self.preamble.push(inst);
    }

    /// Adds code that gives a value of type `ty`.
    pub fn compute(&mut self, op: Op, ty: Id, operands: &[Id]) -> Id {
        let (id, operands) = (self.new_id(), operands.iter().copied().map(Ref).collect::<Vec<_>>());
        self.epilogue.push(Inst::new(op, ty, id, &operands));
        id
    }

    /// Adds a store to the code.
    pub fn store(&mut self, pointer: Id, value: Id) {
        self.epilogue.push(Inst::new(Op::Store, 0, 0, &[Ref(pointer), Ref(value)]));
    }
}

/// Removes and returns the instructions from the first one that `starts` accepts.
fn split_off(insts: &mut Vec<Inst>, starts: impl Fn(&Inst) -> bool) -> Vec<Inst> {
    insts.split_off(insts.iter().position(starts).unwrap_or(insts.len()))
}
