//! Which operations of the table an expression may use, and which go well together.

use std::sync::LazyLock;

use enumset::{EnumSet, enum_set};

use super::Policy;
use super::choices::Choices;
use super::topics::Topic;
use crate::ir::Op::{self, *};
use crate::ir::{Instance, Property, Scalar, Type};

/// The operations that guards, addresses and loop counters are made of. Programs use these even if
/// a profile lists them as missing.
#[rustfmt::skip]
pub const REQUIRED_OPS: EnumSet<Op> = enum_set!(
    Mov | Select | Vec2 | Vec3 | Vec4 | Convert | Bitcast | Not | And | Or
        | Iadd | Isub | Imul | Imin | Imax | Iand | Ior | Ixor | Ishl | Ishr
        | Ieq | Ine | Ilt | Ile | Igt | Ige
        | Fneg | Fabs | Fadd | Fsub | Fmul | Fmin | Fmax | Fclamp | Ffloor | Feq | Flt
        | Mat2 | Mat3 | Mat4 | Column
);

/// The operations that are commonest in real shaders, and so in rewrite rules.
#[rustfmt::skip]
pub const COMMON: EnumSet<Op> = enum_set!(
    Select | Convert | Not | And | Or
        | Ineg | Iadd | Isub | Imul | Idiv | Irem | Inot | Iand | Ior | Ixor | Ishl | Ishr
        | Ieq | Ine | Ilt | Ile | Igt | Ige
        | Fneg | Fadd | Fsub | Fmul | Fdot | Flt | Fge
);

/// The operations that follow IEEE 754 when they are marked `exact`.
#[rustfmt::skip]
pub const HAS_EXACT_FORM: EnumSet<Op> = enum_set!(
    Convert | Fneg | Fabs | Fsign | Fadd | Fsub | Fmul | Fscale | Ffma | Fmin | Fmax | Fclamp
        | Ffloor | Fceil | Ftrunc | FroundEven | Ffract | Fstep | Fldexp | Fmantissa | Fexponent
        | Feq | Fne | Flt | Fle | Fgt | Fge | IsNan | IsInf | PackHalf | UnpackHalf
);

/// The operations that compare their float operands with each other.
pub const COMPARING: EnumSet<Op> =
    enum_set!(Feq | Fne | Flt | Fle | Fgt | Fge | Fstep | Fmin | Fmax | Fclamp);

const COMPOUND: EnumSet<Op> = enum_set!(Fmix | Fdot | Fcross | Freflect | FfaceForward);

#[rustfmt::skip]
const ON_MATRICES: EnumSet<Op> = enum_set!(
    Mat2 | Mat3 | Mat4 | Column | Transpose | MatScale | MatMulVec | VecMulMat | MatMul
        | OuterProduct | Determinant
);

/// Operations that undo, absorb or distribute over one another, so that rewrite rules match one
/// applied to another's result.
#[rustfmt::skip]
const FAMILIES: &[EnumSet<Op>] = &[
    enum_set!(Iadd | Isub | Ineg | Imul),
    enum_set!(Imul | Idiv | Irem | Ineg | Ishl),
    enum_set!(Ishl | Ishr | Iand),
    enum_set!(Iand | Ior | Ixor | Inot),
    enum_set!(Imin | Imax | Iclamp | Iabs | Ineg | Isign),
    enum_set!(BitfieldExtract | BitfieldInsert | BitReverse | BitCount | FindLsb | FindMsb | Iand),
    enum_set!(Ieq | Ine | Ilt | Ile | Igt | Ige | Iadd | Isub | Ineg | Select | Convert),
    enum_set!(Not | And | Or | Xor | Xnor | Any | All | Select),
    enum_set!(Not | Ieq | Ine | Ilt | Ile | Igt | Ige | Feq | Fne | Flt | Fle | Fgt | Fge),
    enum_set!(Convert | Bitcast),
    enum_set!(Mov | Vec2 | Vec3 | Vec4 | Extract | Insert),
    enum_set!(Any | All | Ieq | Ine | Feq | Fne),
    enum_set!(Fdot | Fcross | Fscale | Freflect | FfaceForward),
    enum_set!(Fadd | Fsub | Fmul | Fneg),
    enum_set!(Fadd | Fmul | Ffma | Fscale | Fdot | Fmix | Fldexp),
    enum_set!(Fmin | Fmax | Fclamp | Fabs | Fneg | Fsign),
    enum_set!(Ffloor | Fceil | Ftrunc | FroundEven | Ffract | Fneg | Convert),
    enum_set!(Feq | Fne | Flt | Fle | Fgt | Fge | Fsub | Fneg | Fabs),
    enum_set!(PackHalf | UnpackHalf | PackBytes | UnpackBytes | PackShorts | UnpackShorts
        | PackWords | UnpackWords),
    ON_MATRICES,
];

/// The families that `op` is in.
pub fn families(op: Op) -> &'static [EnumSet<Op>] {
    static BY_OP: LazyLock<Vec<Vec<EnumSet<Op>>>> = LazyLock::new(|| {
        let search = |op| FAMILIES.iter().copied().filter(|family| family.contains(op)).collect();
        EnumSet::<Op>::all().iter().map(search).collect()
    });
    &BY_OP[op as usize]
}

/// One of the families that `op` is in, or no operations if there is none.
pub fn family(choose: &mut Choices, op: Op) -> EnumSet<Op> {
    choose.any_of(families(op)).unwrap_or_default()
}

pub static APPROXIMATE: LazyLock<EnumSet<Op>> = LazyLock::new(|| {
    EnumSet::<Op>::all().iter().filter(|op| op.is(Property::Approximate)).collect()
});

/// The operations that work on a lane type.
pub fn working_on(scalar: Scalar) -> EnumSet<Op> {
    static BY_SCALAR: LazyLock<Vec<EnumSet<Op>>> = LazyLock::new(|| {
        let search = |scalar| {
            EnumSet::<Op>::all()
                .iter()
                .filter(|op| op.signature().scalars.contains(scalar))
                .collect()
        };
        EnumSet::<Scalar>::all().iter().map(search).collect()
    });
    BY_SCALAR[scalar as usize]
}

/// The operations that a case can use in any expression.
pub fn usable(policy: &Policy) -> EnumSet<Op> {
    let mut ops = policy.scalars.iter().map(working_on).sum::<EnumSet<Op>>() - *APPROXIMATE;
    let has = |scalar| policy.scalars.contains(scalar);
    for (allowed, group) in [
        (has(Scalar::U8), PackBytes | UnpackBytes),
        (has(Scalar::U16), PackShorts | UnpackShorts),
        (has(Scalar::U64), PackWords | UnpackWords),
        (policy.has(Topic::Matrices), ON_MATRICES),
        (!policy.has(Topic::Ieee), COMPOUND),
    ] {
        if !allowed {
            ops -= group;
        }
    }
    ops
}

/// The operations that can give a value of type `ty`.
pub fn giving(ty: Type) -> EnumSet<Op> {
    static BY_SHAPE: LazyLock<Vec<[EnumSet<Op>; 4]>> = LazyLock::new(|| {
        let by_lanes = |scalar: Scalar| [1, 2, 3, 4].map(|lanes| search(scalar.by(lanes).into()));
        EnumSet::<Scalar>::all().iter().map(by_lanes).collect()
    });
    fn search(ty: Type) -> EnumSet<Op> {
        EnumSet::<Op>::all().iter().filter(|&op| can_give(op, ty)).collect()
    }
    match ty {
        Type::Shape(shape) => BY_SHAPE[shape.scalar as usize][usize::from(shape.lanes) - 1],
        _ => ON_MATRICES.iter().filter(|&op| can_give(op, ty)).collect(),
    }
}

fn can_give(op: Op, ty: Type) -> bool {
    op.signature().scalars.iter().any(|scalar| {
        let free = Instance { scalar, target: scalar, counts: [2; 3] };
        op.signature().giving(ty, free).is_some()
    })
}
