//! Families of operations, whose members take the same operands and give the same result type.

use rspirv::spirv::{GlslStd450Op as Glsl, Op};

use super::mutant::Mutant;
use super::values::GLSL;
use crate::choose::Choose;
use crate::ir::Scalar;
use crate::spirv::{Inst, Module, Operand};

/// The families that do not depend on the type of their operands.
const OTHER_FAMILIES: &[&[Op]] = {
    use Op::*;
    &[
        &[Any, All],
        &[IsNan, IsInf],
        &[ConvertSToF, ConvertUToF],
        &[AccessChain, InBoundsAccessChain],
        &[BitFieldSExtract, BitFieldUExtract],
        &[DPdx, DPdy, Fwidth],
        &[
            AtomicIAdd, AtomicISub, AtomicSMin, AtomicUMin, AtomicSMax, AtomicUMax, AtomicAnd,
            AtomicOr, AtomicXor,
        ],
    ]
};

/// Whether an instruction computes its result from its operands alone, and takes any values for them.
pub fn is_arithmetic(module: &Module, inst: &Inst) -> bool {
    let is_between = |first: Op, last: Op| (first as u16..=last as u16).contains(&inst.opcode);
    let is_listed = is_between(Op::VectorExtractDynamic, Op::Transpose)
        || is_between(Op::ConvertFToU, Op::QuantizeToF16)
        || is_between(Op::Bitcast, Op::BitCount)
        || glsl_function(module, inst).is_some();
    // A few of those also take pointers, as `InterpolateAtSample` does.
    is_listed && inst.ids().all(|id| module.type_of(id).is_none_or(|ty| ty.class().is_none()))
}

fn glsl_function(module: &Module, inst: &Inst) -> Option<Glsl> {
    let set = (inst.op == Op::ExtInst).then(|| module.def(inst.word(0)))??;
    (set.op == Op::ExtInstImport && set.string(0) == GLSL).then(|| Glsl::from_u32(inst.word(1)))?
}

pub fn unary(scalar: Scalar) -> &'static [Op] {
    use Op::*;
    match scalar {
        Scalar::Bool => &[LogicalNot],
        Scalar::F32 => &[FNegate, CopyObject, QuantizeToF16],
        Scalar::F16 | Scalar::F64 => &[FNegate, CopyObject],
        // Vulkan counts and reverses the bits of 32-bit integers only.
        Scalar::I32 | Scalar::U32 => &[SNegate, Not, BitCount, BitReverse],
        _ => &[SNegate, Not],
    }
}

/// The first four of each list are those that most folding rules look for.
pub fn binary(scalar: Scalar) -> &'static [Op] {
    use Op::*;
    const INTEGER: &[Op] = &[
        IAdd,
        ISub,
        IMul,
        SDiv,
        SRem,
        SMod,
        BitwiseAnd,
        BitwiseOr,
        BitwiseXor,
        ShiftLeftLogical,
        ShiftRightLogical,
        ShiftRightArithmetic,
        UDiv,
        UMod,
    ];
    match scalar {
        Scalar::Bool => &[LogicalAnd, LogicalOr, LogicalEqual, LogicalNotEqual],
        _ if scalar.is_float() => &[FAdd, FSub, FMul, FDiv, FRem, FMod],
        // The last two take only unsigned types.
        _ if scalar.is_signed() => &INTEGER[..INTEGER.len() - 2],
        _ => INTEGER,
    }
}

pub fn comparisons(scalar: Scalar) -> &'static [Op] {
    use Op::*;
    match scalar {
        Scalar::Bool => &[LogicalEqual, LogicalNotEqual],
        _ if scalar.is_float() => &[
            FOrdLessThan,
            FOrdLessThanEqual,
            FOrdGreaterThan,
            FOrdGreaterThanEqual,
            FOrdEqual,
            FOrdNotEqual,
            FUnordLessThan,
            FUnordLessThanEqual,
            FUnordGreaterThan,
            FUnordGreaterThanEqual,
            FUnordEqual,
            FUnordNotEqual,
        ],
        _ => &[
            IEqual,
            INotEqual,
            SLessThan,
            SLessThanEqual,
            SGreaterThan,
            SGreaterThanEqual,
            ULessThan,
            ULessThanEqual,
            UGreaterThan,
            UGreaterThanEqual,
        ],
    }
}

/// GLSL's functions of one, two and three operands of the result's type.
pub fn functions(scalar: Scalar) -> [&'static [Glsl]; 3] {
    use Glsl::*;
    match scalar {
        Scalar::Bool => [&[]; 3],
        Scalar::F16 | Scalar::F32 => [
            &[
                FAbs,
                FSign,
                Floor,
                Ceil,
                Trunc,
                Round,
                RoundEven,
                Fract,
                Sqrt,
                InverseSqrt,
                Normalize,
                Radians,
                Degrees,
                Sin,
                Cos,
                Tan,
                Asin,
                Acos,
                Atan,
                Exp,
                Log,
                Exp2,
                Log2,
            ],
            &[FMin, FMax, NMin, NMax, Step, Reflect, Pow, Atan2],
            &[FClamp, NClamp, FMix, Fma, SmoothStep, FaceForward],
        ],
        Scalar::F64 => [
            &[FAbs, FSign, Floor, Ceil, Trunc, Round, RoundEven, Fract, Sqrt],
            &[FMin, FMax, NMin, NMax, Step],
            &[FClamp, NClamp, FMix, Fma],
        ],
        Scalar::I32 | Scalar::U32 => [
            &[SAbs, SSign, FindILsb, FindSMsb, FindUMsb],
            &[SMin, SMax, UMin, UMax],
            &[SClamp, UClamp],
        ],
        _ => [&[SAbs, SSign], &[SMin, SMax, UMin, UMax], &[SClamp, UClamp]],
    }
}

/// The other operations that an instruction could have.
fn relatives(module: &Module, inst: &Inst) -> Vec<Op> {
    let types = Vec::from_iter(inst.ids().filter_map(|id| module.type_of(id)).map(|ty| ty.id));
    let mut families = OTHER_FAMILIES.to_vec();
    if let Some(shape) = types.first().and_then(|&ty| module.shape(ty)) {
        families.push(comparisons(shape.scalar));
        if types.iter().all(|&ty| ty == inst.ty) {
            families.extend([unary(shape.scalar), binary(shape.scalar)]);
        }
    }
    let family = families.into_iter().rfind(|family| family.contains(&inst.op));
    family.into_iter().flatten().copied().filter(|&op| op != inst.op).collect()
}

/// The other functions of GLSL that an instruction could call.
fn related_functions(module: &Module, inst: &Inst) -> Vec<Glsl> {
    let Some((own, shape)) = glsl_function(module, inst).zip(module.shape(inst.ty)) else {
        return Vec::new();
    };
    let family = functions(shape.scalar).into_iter().find(|family| family.contains(&own));
    family.into_iter().flatten().copied().filter(|&other| other != own).collect()
}

/// Gives an instruction another operation of its family.
pub fn change(mutant: &mut Mutant) -> Option<()> {
    let module = mutant.module;
    let at = mutant.instruction(|inst| {
        !relatives(module, inst).is_empty() || !related_functions(module, inst).is_empty()
    })?;
    let Inst { op, ty, id, mut operands, .. } = module[at].clone();
    let new = mutant.u.pick(relatives(module, &module[at]));
    if let Some(function) = mutant.u.pick(related_functions(module, &module[at])) {
        operands[1] = Operand::Literal(function as u32);
    }
    // The result gets a new id, and so loses decorations such as `NoSignedWrap`, which the new
    // operation may not take. An access chain may need its own, such as `NonUniform`.
    if module[at].is_access_chain() {
        mutant.draft.set(at, Inst::new(new?, ty, id, &operands));
    } else {
        let result = mutant.draft.compute(at, new.unwrap_or(op), ty, &operands);
        mutant.draft.replace(at, result);
    }
    Some(())
}
