//! Specialization constants, expressions of them, and the lengths of runtime arrays.

use enumset::EnumSet;
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Decoration, Op};

use super::function::FunctionWriter;
use super::globals::{Globals, Home};
use super::writer::{Id, Writer, ids, operands};
use crate::emit::SpecConstant;
use crate::ir::{Alu, Op as Ir, Scalar, Shape, Spelling, Src, Type, VarId};

/// What `OpSpecConstantOp` can do in a shader, in every version of SPIR-V.
#[rustfmt::skip]
const CONSTANT_OPS: &[Op] = {
    use Op::*;
    &[
        SConvert, FConvert, SNegate, Not, IAdd, ISub, IMul, UDiv, SDiv, UMod, SRem,
        ShiftRightLogical, ShiftRightArithmetic, ShiftLeftLogical, BitwiseOr, BitwiseXor, BitwiseAnd,
        VectorShuffle, CompositeExtract, CompositeInsert, LogicalOr, LogicalAnd, LogicalNot,
        LogicalEqual, LogicalNotEqual, Select, IEqual, INotEqual, ULessThan, SLessThan,
        UGreaterThan, SGreaterThan, ULessThanEqual, SLessThanEqual, UGreaterThanEqual,
        SGreaterThanEqual,
    ]
};

impl Writer<'_> {
    fn spec_constant(&mut self, constant: SpecConstant) -> Id {
        let (op, operands) = super::types::scalar_constant(constant.scalar, constant.default());
        let op = match op {
            Op::ConstantTrue => Op::SpecConstantTrue,
            Op::ConstantFalse => Op::SpecConstantFalse,
            _ => Op::SpecConstant,
        };
        let ty = self.ty(constant.scalar);
        let id = self.declare(op, Some(ty), operands);
        self.decorate(id, Decoration::SpecId, Some(constant.id.into()));
        id
    }

    fn spec_vector(&mut self, shape: Shape, lanes: Vec<Id>) -> Id {
        let ty = self.ty(shape);
        self.declare(Op::SpecConstantComposite, Some(ty), ids(lanes))
    }
}

impl Globals<'_> {
    pub fn declare_spec_constants(&mut self, writer: &mut Writer) {
        for &constant in &self.interface.constants {
            self.constants.insert(constant.id, writer.spec_constant(constant));
        }
        if let Some(size) = self.interface.workgroup_constants() {
            let lanes = size.map(|constant| self.constants[&constant.id]);
            let size = writer.spec_vector(Scalar::U32.by(3), lanes.into());
            writer.decorate(size, Decoration::BuiltIn, Some(BuiltIn::WorkgroupSize.into()));
        }
    }

    /// The size of a workgroup before the pipeline specializes it.
    pub fn default_workgroup_size(&self, size: [u32; 3]) -> [u32; 3] {
        let constants = self.interface.workgroup_constants();
        constants.map_or(size, |axes| axes.map(|constant| constant.default() as u32))
    }

    /// The type of a variable that the pipeline does not see. If it is an array, its length may be
    /// a specialization constant.
    pub fn plain_type(&self, writer: &mut Writer, var: VarId) -> Id {
        let ty = self.module.variables[var].ty;
        match self.interface.length_constant(self.module, var).zip(writer.types.elements(ty)) {
            Some((length, (element, _))) => {
                let operands = operands![writer.ty(element), self.constants[&length.id]];
                writer.intern(Op::TypeArray, None, operands)
            }
            None => writer.ty(ty),
        }
    }
}

impl FunctionWriter<'_, '_> {
    /// An operand of the instruction being emitted, whose spellings may replace a literal.
    pub fn spelled_src(&mut self, src: Src) -> Id {
        self.disguised_literal(src).unwrap_or_else(|| self.src(src))
    }

    /// The specialization constant or the length that stands for an operand, if one does.
    pub fn disguised_literal(&mut self, src: Src) -> Option<Id> {
        let spelling = Some(self.spelling).filter(|spelling| !spelling.is_empty())?;
        let (shape, lanes) =
            (self.defs.src_type(src).shape()?, self.defs.constant(self.function, src)?);
        self.array_length(shape.into(), lanes[0])
            .or_else(|| self.specialized(spelling, shape, &lanes))
    }

    fn specialized(
        &mut self,
        spelling: EnumSet<Spelling>,
        shape: Shape,
        lanes: &[u64],
    ) -> Option<Id> {
        let Globals { interface, constants, .. } = self.globals;
        let find =
            |bits| Some(constants[&interface.spec_constant(spelling, shape.scalar, bits)?.id]);
        if shape.lanes == 1 || lanes.iter().all(|&bits| find(bits).is_none()) {
            return find(lanes[0]);
        }
        let lane =
            |&bits: &u64| find(bits).unwrap_or_else(|| self.writer.constant(shape.scalar, &[bits]));
        let lanes = lanes.iter().map(lane).collect();
        Some(self.writer.spec_vector(shape, lanes))
    }

    fn array_length(&mut self, ty: Type, bits: u64) -> Option<Id> {
        let Globals { interface, homes, .. } = self.globals;
        // `OpArrayLength` takes a logical pointer, so it cannot measure a buffer by its address.
        let (length, block) = interface.lengths(self.spelling, ty, bits).find_map(|length| {
            let (Home::Block(block, _) | Home::Slot(block)) = homes[length.var]? else {
                return None;
            };
            Some((length, block))
        })?;
        let mut value = self.op(Op::ArrayLength, Scalar::U32, operands![block, 0u32]);
        if length.is_last_index {
            let operands = operands![value, self.writer.index(1)];
            value = self.op(Op::ISub, Scalar::U32, operands);
        }
        Some(self.bitcast(value, Scalar::U32.into(), ty))
    }

    /// Whether an operation is computed when the pipeline is made, as far as its operands allow.
    /// That happens even if the code never runs, so a division must be known to be defined.
    pub fn may_specialize(&self, Alu { op, operands, .. }: &Alu) -> bool {
        let is_safe_divisor = |src| {
            let is_safe = |&bits: &u64| bits != 0 && bits != self.shape(src).scalar.mask();
            self.defs.constant(self.function, src).is_some_and(|lanes| lanes.iter().all(is_safe))
        };
        Spelling::specializes(self.spelling)
            && (!matches!(op, Ir::Idiv | Ir::Irem) || is_safe_divisor(operands[1]))
    }

    /// Declares an instruction as a specialization constant, if SPIR-V allows that.
    pub fn constant_expression(&mut self, op: Op, ty: Id, operands: &[Operand]) -> Option<Id> {
        let is_constant = |id| self.writer.constants.contains(&Id(id));
        if !operands.iter().filter_map(Operand::id_ref_any).all(is_constant) {
            return None;
        }
        let mut operands = operands.to_vec();
        if op == Op::CompositeConstruct {
            return Some(self.writer.declare(Op::SpecConstantComposite, Some(ty), operands));
        }
        operands.insert(0, Operand::LiteralSpecConstantOpInteger(op));
        CONSTANT_OPS
            .contains(&op)
            .then(|| self.writer.declare(Op::SpecConstantOp, Some(ty), operands))
    }
}
