//! A vertex or fragment shader's inputs and outputs, and what its entry point does with them first
//! and last.

use rspirv::spirv::{BuiltIn, Capability, Decoration, Op, StorageClass};

use super::function::FunctionWriter;
use super::globals::{Globals, Home, StandIn};
use super::memory::AccessChain;
use super::writer::{Id, Writer, ids, operands};
use crate::emit::Attribute;
use crate::ir::{
    BuiltinOutput, Interpolation, List, Mode, Sampling, Scalar, Spelling, Stage, Type,
};

/// An input or output, which is to be a variable or a member of a block.
struct Declaration {
    ty: Type,
    decorations: Vec<(Decoration, Option<u32>)>,
}

impl Globals<'_> {
    /// Declares the inputs or outputs that have locations.
    pub fn attributes(&mut self, writer: &mut Writer, all: &[Attribute], class: StorageClass) {
        let members = all.iter().filter(|attribute| attribute.io.in_block);
        let members: Vec<_> = members.map(|member| self.located(writer, member)).collect();
        let mut members = self.interface_block(writer, class, &members).into_iter();
        for attributes in all.chunk_by(|a, b| a.var == b.var) {
            let mut parts = Vec::new();
            for attribute in attributes {
                let home = if attribute.io.in_block {
                    members.next().expect("each has a member")
                } else {
                    let declaration = self.located(writer, attribute);
                    self.loose_variable(writer, class, &declaration)
                };
                parts.push((home, attribute.shape));
            }
            self.connect(writer, attributes[0].var, parts);
        }
    }

    fn located(&self, writer: &mut Writer, attribute: &Attribute) -> Declaration {
        let (io, variable) = (attribute.io, &self.module.variables[attribute.var]);
        let mut decorations = vec![(Decoration::Location, Some(attribute.location))];
        if io.component > 0 {
            decorations.push((Decoration::Component, Some(io.component.into())));
        }
        // Vulkan forbids these on a vertex shader's inputs and a fragment shader's outputs.
        if self.module.stage.has_varyings_in(variable.mode) {
            let interpolation = match io.interpolation {
                Interpolation::Flat => Some(Decoration::Flat),
                Interpolation::Smooth => None,
                Interpolation::NoPerspective => Some(Decoration::NoPerspective),
            };
            let sampling = match io.sampling {
                Sampling::Center => None,
                Sampling::Centroid => Some(Decoration::Centroid),
                Sampling::Sample => {
                    writer.require(Capability::SampleRateShading);
                    Some(Decoration::Sample)
                }
            };
            let is_invariant =
                variable.mode == Mode::ShaderOut && variable.spelling.contains(Spelling::Invariant);
            let all = [interpolation, sampling, is_invariant.then_some(Decoration::Invariant)];
            decorations.extend(all.into_iter().flatten().map(|decoration| (decoration, None)));
        }
        Declaration { ty: attribute.shape.into(), decorations }
    }

    /// Declares the built-in outputs of a vertex or fragment shader.
    pub fn builtin_outputs(&mut self, writer: &mut Writer) {
        let (module, class) = (self.module, StorageClass::Output);
        let builtin = |builtin: BuiltIn, ty| Declaration {
            ty,
            decorations: vec![(Decoration::BuiltIn, Some(builtin as u32))],
        };
        let mut declarations = Vec::new();
        if module.stage == Stage::Vertex {
            let mut position = builtin(BuiltIn::Position, Scalar::F32.by(4).into());
            if module.spelling.contains(Spelling::Invariant) {
                position.decorations.push((Decoration::Invariant, None));
            }
            declarations = vec![position, builtin(BuiltIn::PointSize, Scalar::F32.into())];
        }
        let first_own = declarations.len();
        for (var, output) in module.builtin_outputs() {
            let (name, capability) = match output {
                BuiltinOutput::ClipDistance => (BuiltIn::ClipDistance, Capability::ClipDistance),
                BuiltinOutput::CullDistance => (BuiltIn::CullDistance, Capability::CullDistance),
                BuiltinOutput::FragDepth => (BuiltIn::FragDepth, Capability::Shader),
            };
            writer.require(capability);
            declarations.push(builtin(name, module.variables[var].ty));
        }
        let mut homes = if module.stage == Stage::Vertex
            && module.spelling.contains(Spelling::PerVertexBlock)
        {
            self.interface_block(writer, class, &declarations)
        } else {
            declarations.iter().map(|one| self.loose_variable(writer, class, one)).collect()
        };
        for ((var, _), home) in module.builtin_outputs().zip(homes.split_off(first_own)) {
            self.homes[var] = Some(home);
        }
        self.point = homes;
    }

    fn loose_variable(
        &mut self,
        writer: &mut Writer,
        class: StorageClass,
        declaration: &Declaration,
    ) -> Home {
        let ty = writer.ty(declaration.ty);
        let id = self.stage_variable(writer, class, ty);
        for &(decoration, value) in &declaration.decorations {
            writer.decorate(id, decoration, value.map(Into::into));
        }
        Home::Direct(id, class)
    }

    /// Declares a block, unless it would be empty, and gives the home of each member.
    fn interface_block(
        &mut self,
        writer: &mut Writer,
        class: StorageClass,
        members: &[Declaration],
    ) -> Vec<Home> {
        if members.is_empty() {
            return Vec::new();
        }
        let types = ids(members.iter().map(|member| writer.ty(member.ty)));
        let block = writer.declare(Op::TypeStruct, None, types);
        writer.decorate(block, Decoration::Block, None);
        for (index, member) in (0..).zip(members) {
            for &(decoration, value) in &member.decorations {
                writer.decorate_member(block, index, decoration, value);
            }
        }
        let id = self.stage_variable(writer, class, block);
        (0..members.len() as u32).map(|index| Home::Member(id, class, index)).collect()
    }
}

impl FunctionWriter<'_, '_> {
    /// A pointer to a real input or output.
    pub fn stage_pointer(&mut self, home: Home, ty: Type) -> AccessChain {
        match home {
            Home::Direct(id, class) => AccessChain::new(id, class, ty),
            Home::Member(id, class, index) => {
                AccessChain::new(id, class, ty).part(self.writer.index(index), ty)
            }
            _ => unreachable!("an input or output is a variable or a member of one"),
        }
    }

    fn write_output(&mut self, home: Home, ty: Type, value: Id) {
        let pointer = self.stage_pointer(home, ty);
        self.store(&pointer, value);
    }

    /// Gives the stage's outputs their first values, and copies its inputs to their stand-ins.
    pub fn enter_stage(&mut self) {
        let Globals { module, homes, stand_ins, point, .. } = self.globals;
        for &var in module.list(List::Outputs) {
            if let Some(home @ (Home::Direct(..) | Home::Member(..))) = homes[var] {
                let ty = self.writer.ty(module.variables[var].ty);
                let zero = self.writer.intern(Op::ConstantNull, Some(ty), operands![]);
                self.write_output(home, module.variables[var].ty, zero);
            }
        }
        let one = Scalar::F32.encode_int(1);
        for (&home, lanes) in point.iter().zip([&[0, 0, 0, one][..], &[one]]) {
            let ty = Type::from(Scalar::F32.by(lanes.len() as u8));
            let value = self.writer.constant(ty, lanes);
            self.write_output(home, ty, value);
        }
        let is_input = |stand_in: &&StandIn| module.variables[stand_in.var].mode != Mode::ShaderOut;
        for StandIn { var, parts } in stand_ins.iter().filter(is_input) {
            let ty = module.variables[*var].ty;
            let mut lanes = Vec::new();
            for &(part, shape) in parts {
                let pointer = self.stage_pointer(part, shape.into());
                let vector = self.load(&pointer);
                let count = (module.types.lane_count(ty) - lanes.len() as u32).min(4);
                lanes.extend((0..count).map(|lane| self.extract(shape.scalar, vector, lane)));
            }
            let value = self.op(Op::CompositeConstruct, ty, ids(lanes));
            let chain = self.variable(*var);
            self.store(&chain, value);
        }
    }

    /// Copies the stand-in of each output to the real `Output` variables.
    pub fn leave_stage(&mut self) {
        let Globals { module, stand_ins, .. } = self.globals;
        for stand_in in stand_ins.iter().filter(|s| module.variables[s.var].mode == Mode::ShaderOut)
        {
            let chain = self.variable(stand_in.var);
            let (array, count) = (self.load(&chain), self.writer.types.lane_count(chain.ty));
            for (first, &(part, shape)) in (0..).step_by(4).zip(&stand_in.parts) {
                let lanes = (first..first + 4).map(|lane| {
                    if lane < count {
                        self.extract(shape.scalar, array, lane)
                    } else {
                        self.writer.constant(shape.scalar, &[0])
                    }
                });
                let lanes = ids(lanes);
                let vector = self.op(Op::CompositeConstruct, shape, lanes);
                self.write_output(part, shape.into(), vector);
            }
        }
    }
}
