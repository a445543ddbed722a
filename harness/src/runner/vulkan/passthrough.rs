//! The runner's own shaders, which stand before or after the one under test.

use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Error, Instruction, Module, Operand};
use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel,
    FunctionControl, MemoryModel, Op, StorageClass, Word,
};
use shadersmith::ir::{Scalar, Shape};

use crate::runner::drawing::{Drawing, Purpose};

/// The vertex shader that [`Purpose`] describes.
pub fn vertex(drawing: &Drawing) -> Vec<u32> {
    Shader::build(ExecutionModel::Vertex, |shader| {
        for (stream, location) in drawing.streams.iter().zip(0..) {
            // A compiler may read a varying as more lanes than the case uses, but never as more than four.
            let lanes = if drawing.purpose == Purpose::Fragment { 4 } else { stream.shape.lanes };
            let (ty, value) = shader.input(stream.shape.scalar.by(lanes), location)?;
            match (location as usize) < drawing.varyings.len() {
                true => shader.output(ty, value, Operand::LiteralBit32(location))?,
                false => shader.output(ty, value, Operand::BuiltIn(BuiltIn::Position))?,
            }
        }
        let float = shader.ty(Scalar::F32.by(1));
        let one = shader.builder.constant_bit32(float, 1f32.to_bits());
        shader.output(float, one, Operand::BuiltIn(BuiltIn::PointSize))
    })
}

/// The fragment shader that [`Purpose`] describes.
pub fn fragment(drawing: &Drawing) -> Vec<u32> {
    Shader::build(ExecutionModel::Fragment, |shader| {
        for (&shape, location) in drawing.varyings.iter().zip(0..) {
            let (ty, value) = shader.input(shape, location)?;
            if drawing.purpose == Purpose::Samples && location as usize == drawing.targets.len() {
                let length = shader.builder.constant_bit32(ty, 1);
                let array = shader.builder.type_array(ty, length);
                let mask = shader.builder.composite_construct(array, None, [value])?;
                shader.output(array, mask, Operand::BuiltIn(BuiltIn::SampleMask))?;
            } else {
                shader.output(ty, value, Operand::LiteralBit32(location))?;
            }
        }
        Ok(())
    })
}

/// A vertex shader that declares no point size, changed to set one of 1.
pub fn with_point_size(module: Module) -> Option<Vec<u32>> {
    let point_size = Operand::BuiltIn(BuiltIn::PointSize);
    if module.annotations.iter().any(|inst| inst.operands.contains(&point_size)) {
        return None;
    }
    let main = module.entry_points.first()?.operands[1].id_ref_any();
    let builder = Builder::new_from_module(module);
    let mut shader = Shader { builder, model: ExecutionModel::Vertex, interface: Vec::new() };
    let float = shader.ty(Scalar::F32.by(1));
    let one = shader.builder.constant_bit32(float, 1f32.to_bits());
    let variable = shader.variable(StorageClass::Output, float, point_size);
    let mut module = shader.builder.module();
    module.entry_points[0].operands.push(Operand::IdRef(variable));
    let main = module.functions.iter_mut().find(|function| function.def_id() == main)?;
    let first = &mut main.blocks.first_mut()?.instructions;
    let after_variables = first.iter().rposition(|inst| inst.class.opcode == Op::Variable);
    let store = Instruction::new(Op::Store, None, None, [variable, one].map(Operand::IdRef).into());
    first.insert(after_variables.map_or(0, |last| last + 1), store);
    Some(module.assemble())
}

struct Shader {
    builder: Builder,
    model: ExecutionModel,
    interface: Vec<Word>,
}

impl Shader {
    fn build(model: ExecutionModel, body: impl FnOnce(&mut Self) -> Result<(), Error>) -> Vec<u32> {
        let shader = Self { builder: Builder::new(), model, interface: Vec::new() };
        shader.finish(body).expect("the body is built inside a block")
    }

    fn finish(
        mut self,
        body: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<Vec<u32>, Error> {
        let builder = &mut self.builder;
        builder.set_version(1, 3);
        builder.capability(Capability::Shader);
        builder.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
        let void = builder.type_void();
        let signature = builder.type_function(void, []);
        let main = builder.begin_function(void, None, FunctionControl::NONE, signature)?;
        builder.begin_block(None)?;
        body(&mut self)?;
        self.builder.ret()?;
        self.builder.end_function()?;
        self.builder.entry_point(self.model, main, "main", &self.interface);
        if self.model == ExecutionModel::Fragment {
            self.builder.execution_mode(main, ExecutionMode::OriginUpperLeft, []);
        }
        Ok(self.builder.module().assemble())
    }

    fn ty(&mut self, Shape { scalar, lanes }: Shape) -> Word {
        let lane = match scalar {
            Scalar::F32 => self.builder.type_float(32, None),
            _ => self.builder.type_int(32, scalar.is_signed().into()),
        };
        if lanes == 1 { lane } else { self.builder.type_vector(lane, lanes.into()) }
    }

    /// Declares a variable at `place`, a location or a built-in.
    fn variable(&mut self, class: StorageClass, ty: Word, place: Operand) -> Word {
        let pointer = self.builder.type_pointer(None, class, ty);
        let id = self.builder.id();
        let operands = vec![Operand::StorageClass(class)];
        let op = rspirv::spirv::Op::Variable;
        let variable = rspirv::dr::Instruction::new(op, Some(pointer), Some(id), operands);
        self.builder.module_mut().types_global_values.push(variable);
        let decoration = match place {
            Operand::BuiltIn(_) => Decoration::BuiltIn,
            _ => Decoration::Location,
        };
        self.builder.decorate(id, decoration, [place]);
        self.interface.push(id);
        id
    }

    /// Reads an input, and gives its type and value.
    fn input(&mut self, shape: Shape, location: u32) -> Result<(Word, Word), Error> {
        let ty = self.ty(shape);
        let variable = self.variable(StorageClass::Input, ty, Operand::LiteralBit32(location));
        if self.model == ExecutionModel::Fragment {
            self.builder.decorate(variable, Decoration::Flat, []);
        }
        Ok((ty, self.builder.load(ty, None, variable, None, [])?))
    }

    fn output(&mut self, ty: Word, value: Word, place: Operand) -> Result<(), Error> {
        let variable = self.variable(StorageClass::Output, ty, place);
        self.builder.store(variable, value, None, [])
    }
}
