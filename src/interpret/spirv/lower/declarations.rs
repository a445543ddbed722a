//! What a module declares before its functions: entry points, types and constants.

use std::rc::Rc;

use rspirv::spirv::{
    BuiltIn, Decoration, Dim, ExecutionMode, ExecutionModel, Op as Spv, StorageClass,
};

use super::builder::integer;
use super::{Def, InstructionSet, Lowering, Value, lacks, word, words};
use crate::interpret::alu;
use crate::interpret::lane::Lane;
use crate::interpret::program::Action;
use crate::interpret::spirv::error::{Error, Result, invalid, require, unsupported};
use crate::interpret::spirv::types::{ImageType, Kind, Member, TypeId};
use crate::ir::{Matrix, Scalar, Type};
use crate::launch::{TexelFormat, Work};
use crate::spirv::{EntryPoint, Id, Inst, grammar_of};

impl Lowering<'_> {
    /// Lowers all that is outside functions, and gives the function of the entry point.
    pub(super) fn declarations(&mut self) -> Result<Id> {
        let (module, entry) = (self.module, self.entry_point()?);
        let mut variables = self.variables(&entry);
        for (at, inst) in module.globals() {
            self.at = at;
            // At a forward pointer, declare the `OpTypePointer` that it announces, ahead of its turn.
            let (id, inst) = match inst.op {
                Spv::TypeForwardPointer => (inst.word(0), module.def(inst.word(0)).unwrap_or(inst)),
                Spv::TypePointer if self.defs.contains_key(&inst.id) => continue,
                Spv::Nop if inst.is_unknown() => return Err(lacks(inst).blame(module, at)),
                _ => (inst.id, inst),
            };
            let declared = match inst.op {
                Spv::Variable => self.global_variable(inst, &mut variables),
                _ => self.declaration(inst),
            };
            if let Err(error) = declared {
                self.defs.insert(id, Def::Failed(Rc::new(error.blame(module, at))));
            }
            self.fold_constants();
            if let Some(Def::Value(value)) = self.defs.get_mut(&id) {
                value.is_constant = true;
            }
        }
        self.execution_modes(entry.function)?;
        self.out.interface.pixel = self.allocate(2)?;
        Ok(entry.function)
    }

    fn entry_point(&self) -> Result<EntryPoint> {
        let model = match self.launch.work {
            Work::Dispatch(_) => ExecutionModel::GLCompute,
            Work::Vertices(_) => ExecutionModel::Vertex,
            Work::Fragments(_) => ExecutionModel::Fragment,
        };
        let name = &self.launch.entry;
        let mut entries = self.module.entry_points();
        let entry = entries.find(|entry| entry.name == *name && entry.model == Some(model));
        entry.ok_or_else(|| {
            Error::Launch(format!("the module has no {model:?} entry point `{name}`"))
        })
    }

    fn execution_modes(&mut self, entry: Id) -> Result {
        let mut size = [1; 3];
        for (at, inst) in self.module.globals() {
            if !matches!(inst.op, Spv::ExecutionMode | Spv::ExecutionModeId)
                || inst.word(0) != entry
            {
                continue;
            }
            use ExecutionMode::*;
            match ExecutionMode::from_u32(inst.word(1)) {
                Some(LocalSize) => size = [word(inst, 2)?, word(inst, 3)?, word(inst, 4)?],
                Some(LocalSizeId) => {
                    size = [self.literal(inst, 2)?, self.literal(inst, 3)?, self.literal(inst, 4)?];
                }
                // These concern fixed functions that a launch does not use, or narrow what an
                // implementation may do, so the interpreter's results stay right.
                Some(OriginUpperLeft | EarlyFragmentTests | PostDepthCoverage | Xfb) => {}
                Some(DepthReplacing | DepthGreater | DepthLess | DepthUnchanged) => {}
                Some(DenormPreserve | DenormFlushToZero | SignedZeroInfNanPreserve) => {}
                Some(RoundingModeRTE | RoundingModeRTZ | FPFastMathDefault) => {}
                Some(SubgroupUniformControlFlowKHR | MaximallyReconvergesKHR) => {}
                Some(QuadDerivativesKHR | RequireFullQuadsKHR | StencilRefReplacingEXT) => {}
                Some(PixelInterlockOrderedEXT | PixelInterlockUnorderedEXT) => {}
                Some(SampleInterlockOrderedEXT | SampleInterlockUnorderedEXT) => {}
                mode => {
                    let name = mode.map_or(inst.word(1).to_string(), |mode| format!("{mode:?}"));
                    return Err(
                        unsupported(format!("execution mode {name}")).blame(self.module, at)
                    );
                }
            }
        }
        // A constant that is decorated as the workgroup size overrides the execution mode.
        for (_, inst) in self.module.globals().filter(|(_, inst)| inst.op.is_constant()) {
            if self.annotations.get(inst.id, Decoration::BuiltIn)
                == Some(BuiltIn::WorkgroupSize as u32)
            {
                let value = self.value(inst.id)?;
                require(self.out.types[value.ty].lanes == 3, "a workgroup size has three lanes")?;
                size = [0, 1, 2]
                    .map(|axis| self.out.blank_frame[value.slot as usize + axis].bits as u32);
            }
        }
        require(!size.contains(&0), "the workgroup is empty")?;
        if matches!(self.launch.work, Work::Dispatch(_)) {
            self.out.interface.workgroup_size = size;
        }
        Ok(())
    }

    fn declaration(&mut self, inst: &Inst) -> Result {
        match inst.op {
            Spv::ExtInstImport => {
                let set = match inst.string(0).as_str() {
                    "GLSL.std.450" => InstructionSet::Glsl,
                    "OpenCL.DebugInfo.100" | "DebugInfo" => InstructionSet::NonSemantic,
                    name if name.starts_with("NonSemantic.") => InstructionSet::NonSemantic,
                    name => return Err(unsupported(format!("the instruction set {name}"))),
                };
                self.define(inst.id, Def::InstructionSet(set))
            }
            Spv::Undef => self.result(inst).map(drop),
            Spv::ConstantTrue | Spv::ConstantFalse | Spv::Constant => self.scalar_constant(inst),
            Spv::SpecConstantTrue | Spv::SpecConstantFalse | Spv::SpecConstant => {
                self.scalar_constant(inst)
            }
            Spv::ConstantComposite | Spv::SpecConstantComposite => self.construct(inst),
            Spv::ConstantCompositeReplicateEXT | Spv::SpecConstantCompositeReplicateEXT => {
                self.replicate(inst)
            }
            Spv::ConstantNull => {
                let Value { ty, slot, .. } = self.result(inst)?;
                // There is no null among handles or pointers to lanes, so those stay poison.
                if self.out.types[ty].is_plain {
                    self.out.blank_frame[slot as usize..].fill(Lane::new(0));
                }
                Ok(())
            }
            Spv::SpecConstantOp => {
                let op =
                    grammar_of(word(inst, 0)?).ok_or_else(|| invalid("no such opcode"))?.opcode;
                let inner = Inst::new(op, inst.ty, inst.id, &inst.operands[1..]);
                if self.pure(&inner)? { Ok(()) } else { Err(lacks(&inner)) }
            }
            Spv::TypeFunction | Spv::String | Spv::DecorationGroup | Spv::ExtInst => Ok(()),
            _ if inst.id == 0 => Ok(()),
            _ => {
                let (kind, number) = self.type_declaration(inst)?;
                let ty = self.out.types.declare(inst.id, kind, number)?;
                self.define(inst.id, Def::Type(ty))
            }
        }
    }

    /// Evaluates a constant by running its steps on the blank frame, and then removes those steps.
    fn fold_constants(&mut self) {
        let (frame, program) = (&mut self.out.blank_frame, &mut self.out.program);
        for step in program.steps.drain(..) {
            match step.action {
                Action::MoveSlots { to, from, lanes } => {
                    frame.copy_within(from as usize..(from + lanes) as usize, to as usize);
                }
                Action::Alu(mut operation) => {
                    operation.exact = true;
                    // A constant with no defined value, such as a quotient by zero, stays poison.
                    let _ = alu::evaluate(frame, &operation, step.dest, self.mode.semantics());
                }
                _ => {}
            }
        }
        program.innermost_loops.clear();
        self.out.origins.clear();
    }

    fn scalar_constant(&mut self, inst: &Inst) -> Result {
        let Kind::Scalar(scalar) = self.out.types[self.ty(inst.ty)?].kind else {
            return Err(invalid("a scalar type is needed"));
        };
        let mut bits = match inst.op {
            Spv::ConstantTrue | Spv::SpecConstantTrue => 1,
            _ => words(inst, 0).zip([0, 32]).map(|(word, shift)| u64::from(word) << shift).sum(),
        };
        if !matches!(inst.op, Spv::Constant | Spv::ConstantTrue | Spv::ConstantFalse)
            && let Some(id) = self.annotations.get(inst.id, Decoration::SpecId)
            && let Some(data) = self.launch.specialization.get(&id)
        {
            let needed = if scalar == Scalar::Bool { 4 } else { scalar.bits() as usize / 8 };
            if data.len() != needed {
                return Err(Error::Launch(format!(
                    "specialization constant {id} takes {needed} bytes"
                )));
            }
            bits = data.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            bits = if scalar == Scalar::Bool { (bits != 0).into() } else { bits };
        }
        let slot = self.result(inst)?.slot;
        self.out.blank_frame[slot as usize] = Lane::new(bits & scalar.mask());
        Ok(())
    }

    /// What a type is made of, and the same in the IR's terms if it is a scalar, vector or matrix.
    fn type_declaration(&mut self, inst: &Inst) -> Result<(Kind, Option<Type>)> {
        let scalar = |scalar: Option<Scalar>| {
            let scalar = scalar.ok_or_else(|| unsupported("scalars of this width or encoding"))?;
            Ok((Kind::Scalar(scalar), Some(scalar.by(1).into())))
        };
        let kind = match inst.op {
            Spv::TypeVoid => Kind::Void,
            Spv::TypeBool => return scalar(Some(Scalar::Bool)),
            Spv::TypeInt => return scalar(integer(word(inst, 0)?, word(inst, 1)? != 0)),
            Spv::TypeFloat => {
                let mut floats = Scalar::FLOATS.iter().filter(|_| inst.operands.len() == 1);
                return scalar(floats.find(|float| float.bits() == inst.word(0)));
            }
            Spv::TypeVector | Spv::TypeMatrix => {
                let (element, count) = (self.ty(word(inst, 0)?)?, word(inst, 1)?);
                if !(2..=4).contains(&count) {
                    return Err(unsupported(format!("vectors or matrices of {count}")));
                }
                let number: Type = match (inst.op, self.number_type(element)?.shape()) {
                    (Spv::TypeVector, Some(shape)) if shape.lanes == 1 => {
                        shape.scalar.by(count as u8).into()
                    }
                    (Spv::TypeMatrix, Some(column))
                        if column.lanes > 1 && column.scalar.is_float() =>
                    {
                        Matrix { column, columns: count as u8 }.into()
                    }
                    _ => return Err(invalid("the component has the wrong type")),
                };
                return Ok((self.sequence(inst, element, Some(count)), Some(number)));
            }
            Spv::TypeArray => {
                let length = self.literal(inst, 1)?;
                require(length > 0, "an array is empty")?;
                self.sequence(inst, self.ty(word(inst, 0)?)?, Some(length))
            }
            Spv::TypeRuntimeArray => self.sequence(inst, self.ty(word(inst, 0)?)?, None),
            Spv::TypeStruct => Kind::Struct { id: inst.id, members: self.members(inst)? },
            Spv::TypePointer => {
                let class = StorageClass::from_u32(word(inst, 0)?);
                let class = class.ok_or_else(|| unsupported("this storage class"))?;
                let stride = self.annotations.get(inst.id, Decoration::ArrayStride);
                Kind::Pointer { class, pointee: word(inst, 1)?, stride }
            }
            Spv::TypeSampler => Kind::Sampler,
            Spv::TypeSampledImage => Kind::Image(self.image_type(self.ty(word(inst, 0)?)?)?),
            Spv::TypeImage => {
                let scalar = self.number_type(self.ty(word(inst, 0)?)?)?.scalar();
                let dim = Dim::from_u32(word(inst, 1)?);
                Kind::Image(ImageType {
                    scalar: scalar
                        .filter(|s| s.bits() == 32)
                        .ok_or_else(|| unsupported("texels that are not 32 bits"))?,
                    view: ImageType::view(dim, word(inst, 3)? != 0)?,
                    is_attachment: dim == Some(Dim::DimSubpassData),
                    is_multisampled: word(inst, 4)? != 0,
                    format: TexelFormat::from_spirv(word(inst, 6)?),
                })
            }
            _ => return Err(lacks(inst)),
        };
        Ok((kind, None))
    }

    fn sequence(&self, inst: &Inst, element: TypeId, length: Option<u32>) -> Kind {
        let stride = self.annotations.get(inst.id, Decoration::ArrayStride);
        let stride = stride.unwrap_or_else(|| self.out.types.natural_stride(element));
        Kind::Sequence { element, length, stride: stride.into() }
    }

    fn members(&mut self, inst: &Inst) -> Result<Vec<Member>> {
        let (mut members, mut lane) = (Vec::new(), 0u32);
        for (index, id) in (0..).zip(words(inst, 0)) {
            let decoration = |decoration| self.annotations.member(inst.id, index, decoration);
            let mut ty = self.ty(id)?;
            if let Some(stride) = decoration(Decoration::MatrixStride) {
                let is_row_major = decoration(Decoration::RowMajor).is_some();
                ty = self.out.types.with_matrix_layout(ty, stride, is_row_major)?;
            }
            // Only a struct that is never in a buffer may have no offsets.
            let offset = decoration(Decoration::Offset).unwrap_or(0);
            members.push(Member { ty, lane, offset });
            lane = lane.saturating_add(self.out.types[ty].lanes);
        }
        Ok(members)
    }
}
