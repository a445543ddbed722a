//! The table of operations. The text, the validator and the generator all read it.

use enumset::{EnumSet, EnumSetType, enum_set};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::Scalar::{self, Bool, F16, F32, I32, U8, U16, U32, U64};
use super::Signature;
use super::signature::{Count, Lane, Pattern};

/// A fact about an operation that passes and the generator may rely on.
#[derive(EnumSetType, Debug)]
#[enumset(repr = "u8")]
pub enum Property {
    /// Its first two operands may swap.
    Commutative,
    /// Some operands make it undefined behaviour, so it is not safe to speculate.
    Traps,
    /// Compilers compute it only within an error bound, even when it is `exact`.
    Approximate,
}

const N: Count = Count::Free(0);
const M: Count = Count::Free(1);
const K: Count = Count::Free(2);
const ONE: Count = Count::Is(1);

/// The scalar or vector that the operation works on.
const T: Pattern = vector(N);
/// One lane of `T`.
const S: Pattern = vector(ONE);
/// `T`'s lanes, of the type converted to.
const TARGET: Pattern = Pattern(Lane::Target, N, ONE);
const BOOLS: Pattern = each(Bool);
const INDEX: Pattern = fixed(U32, 1);

const fn vector(lanes: Count) -> Pattern {
    Pattern(Lane::Main, lanes, ONE)
}

const fn lanes(count: u8) -> Pattern {
    vector(Count::Is(count))
}

const fn matrix(columns: Count, rows: Count) -> Pattern {
    Pattern(Lane::Main, rows, columns)
}

/// One `scalar` for each lane of `T`.
const fn each(scalar: Scalar) -> Pattern {
    Pattern(Lane::Is(scalar), N, ONE)
}

const fn fixed(scalar: Scalar, lanes: u8) -> Pattern {
    Pattern(Lane::Is(scalar), Count::Is(lanes), ONE)
}

const ANY: EnumSet<Scalar> = EnumSet::all();
const BOOL: EnumSet<Scalar> = enum_set!(Bool);
const INT: EnumSet<Scalar> = Scalar::INTS;
const SIGNED: EnumSet<Scalar> = Scalar::SIGNED;
const INT32: EnumSet<Scalar> = enum_set!(I32 | U32);
const UINT32: EnumSet<Scalar> = enum_set!(U32);
const FLOAT: EnumSet<Scalar> = Scalar::FLOATS;
const FLOAT32: EnumSet<Scalar> = enum_set!(F32);
/// No shading language has transcendental functions of 64-bit floats.
const NARROW: EnumSet<Scalar> = enum_set!(F16 | F32);

macro_rules! operations {
    ($(
        $name:ident $scalars:ident $min:literal [$($operand:expr),*] -> $result:expr
        $(, $property:ident)*; $meaning:literal
    )*) => {
        /// An operation on scalars, vectors or matrices.
        #[derive(EnumSetType, Debug, Hash, PartialOrd, Ord)]
        #[derive(Display, EnumString, IntoStaticStr, VariantArray)]
        #[strum(serialize_all = "snake_case")]
        #[non_exhaustive]
        pub enum Op {
            $(#[doc = $meaning] $name,)*
        }

        static ROWS: &[(Signature, EnumSet<Property>, &str)] = &[$((
            Signature {
                scalars: $scalars,
                min_count: $min,
                same_width: matches!(Op::$name, Op::Bitcast),
                operands: &[$($operand),*],
                result: $result,
            },
            enum_set!($(Property::$property)|*),
            $meaning,
        ),)*];
    };
}

// Name, lane types, fewest lanes, operands, result, properties; meaning.
operations! {
    Mov ANY 1 [T] -> T; "The operand."
    Select ANY 1 [BOOLS, T, T] -> T; "`a ? b : c`, lane by lane. The lane not taken may be poison."
    Vec2 ANY 1 [S, S] -> lanes(2); "A vector of two scalars."
    Vec3 ANY 1 [S, S, S] -> lanes(3); "A vector of three scalars."
    Vec4 ANY 1 [S, S, S, S] -> lanes(4); "A vector of four scalars."
    Extract ANY 2 [T, INDEX] -> S, Traps; "Lane `b` of `a`."
    Insert ANY 2 [T, INDEX, S] -> T, Traps; "`a` with lane `b` set to `c`."
    Convert ANY 1 [T] -> TARGET; "The same number: integers wrap, floats truncate to an integer (poison out of range) or round to even, and non-zero is true."
    Bitcast ANY 1 [T] -> TARGET; "The same bits, as a type of the same width."

    Not BOOL 1 [T] -> T; "`!a`"
    And BOOL 1 [T, T] -> T, Commutative; "`a && b`"
    Or BOOL 1 [T, T] -> T, Commutative; "`a || b`"
    Xor BOOL 1 [T, T] -> T, Commutative; "`a != b`"
    Xnor BOOL 1 [T, T] -> T, Commutative; "`a == b`"
    Any BOOL 2 [T] -> S; "Whether any lane is true."
    All BOOL 2 [T] -> S; "Whether every lane is true."

    Ineg SIGNED 1 [T] -> T; "`-a`, wrapping."
    Iabs SIGNED 1 [T] -> T; "`|a|`, wrapping."
    Isign SIGNED 1 [T] -> T; "-1, 0 or 1."
    Iadd INT 1 [T, T] -> T, Commutative; "`a + b`, wrapping."
    Isub INT 1 [T, T] -> T; "`a - b`, wrapping."
    Imul INT 1 [T, T] -> T, Commutative; "`a * b`, wrapping."
    ImulHigh INT32 1 [T, T] -> T, Commutative; "The high half of `a * b`."
    Idiv INT 1 [T, T] -> T, Traps; "`a / b`, toward zero. Undefined for 0, and for the minimum over -1."
    Irem INT 1 [T, T] -> T, Traps; "`a - a / b * b`. Portably, poison if either is negative."
    Imin INT 1 [T, T] -> T, Commutative; "The lesser."
    Imax INT 1 [T, T] -> T, Commutative; "The greater."
    Iclamp INT 1 [T, T, T] -> T; "`min(max(a, b), c)`; poison if `b > c`."
    AddCarry UINT32 1 [T, T] -> T, Commutative; "1 if `a + b` wraps, or 0."
    SubBorrow UINT32 1 [T, T] -> T; "1 if `a - b` wraps, or 0."
    Ieq INT 1 [T, T] -> BOOLS, Commutative; "`a == b`"
    Ine INT 1 [T, T] -> BOOLS, Commutative; "`a != b`"
    Ilt INT 1 [T, T] -> BOOLS; "`a < b`"
    Ile INT 1 [T, T] -> BOOLS; "`a <= b`"
    Igt INT 1 [T, T] -> BOOLS; "`a > b`"
    Ige INT 1 [T, T] -> BOOLS; "`a >= b`"

    Inot INT 1 [T] -> T; "`~a`"
    Iand INT 1 [T, T] -> T, Commutative; "`a & b`"
    Ior INT 1 [T, T] -> T, Commutative; "`a | b`"
    Ixor INT 1 [T, T] -> T, Commutative; "`a ^ b`"
    Ishl INT 1 [T, each(U32)] -> T; "`a << b`; poison if `b` is the width or more."
    Ishr INT 1 [T, each(U32)] -> T; "`a >> b`, keeping a signed type's sign; poison if `b` is the width or more."
    BitCount INT32 1 [T] -> T; "How many bits are set."
    BitReverse INT32 1 [T] -> T; "The bits in reverse order."
    FindLsb INT32 1 [T] -> T; "The position of the lowest set bit, or all ones."
    FindMsb INT32 1 [T] -> T; "The position of the highest set bit (clear bit, if negative), or all ones."
    BitfieldExtract INT32 1 [T, INDEX, INDEX] -> T; "`c` bits of `a` from bit `b`, extended by the type's sign; poison if `b + c > 32`."
    BitfieldInsert INT32 1 [T, T, INDEX, INDEX] -> T; "`a` with `d` bits from bit `c` taken from the low end of `b`; poison if `c + d > 32`."

    Fneg FLOAT 1 [T] -> T; "`-a`"
    Fabs FLOAT 1 [T] -> T; "`|a|`"
    Fsign FLOAT 1 [T] -> T; "-1, +0 or 1."
    Fadd FLOAT 1 [T, T] -> T, Commutative; "`a + b`"
    Fsub FLOAT 1 [T, T] -> T; "`a - b`"
    Fmul FLOAT 1 [T, T] -> T, Commutative; "`a * b`"
    Fscale FLOAT 2 [T, S] -> T; "Each lane of `a` times `b`."
    Ffma FLOAT 1 [T, T, T] -> T, Commutative; "`a * b + c`, rounded once."
    Fmin FLOAT 1 [T, T] -> T, Commutative; "The lesser, with -0 below +0."
    Fmax FLOAT 1 [T, T] -> T, Commutative; "The greater, with -0 below +0."
    Fclamp FLOAT 1 [T, T, T] -> T; "`min(max(a, b), c)`; poison if `b > c`."
    Ffloor FLOAT 1 [T] -> T; "Rounded down."
    Fceil FLOAT 1 [T] -> T; "Rounded up."
    Ftrunc FLOAT 1 [T] -> T; "Rounded toward zero."
    FroundEven FLOAT 1 [T] -> T; "Rounded to nearest, with ties to even."
    Ffract FLOAT 1 [T] -> T; "`a - floor(a)`"
    Fmix FLOAT 1 [T, T, T] -> T; "`a * (1 - c) + b * c`"
    Fstep FLOAT 1 [T, T] -> T; "0 if `b < a`, or 1."
    Fldexp FLOAT 1 [T, each(I32)] -> T; "`a` times 2 to the `b`."
    Fmantissa FLOAT 1 [T] -> T; "`frexp`'s fraction: 0, or from 0.5 up to 1 in magnitude."
    Fexponent FLOAT 1 [T] -> each(I32); "`frexp`'s exponent."
    Fdot FLOAT 2 [T, T] -> S, Commutative; "The products of lanes, summed from x on."
    Fcross FLOAT 1 [lanes(3), lanes(3)] -> lanes(3); "The cross product."
    Freflect FLOAT 2 [T, T] -> T; "`a - 2 * dot(b, a) * b`"
    FfaceForward FLOAT 2 [T, T, T] -> T; "`a` if `dot(c, b) < 0`, or `-a`."
    Feq FLOAT 1 [T, T] -> BOOLS, Commutative; "`a == b`"
    Fne FLOAT 1 [T, T] -> BOOLS, Commutative; "`!(a == b)`"
    Flt FLOAT 1 [T, T] -> BOOLS; "`a < b`"
    Fle FLOAT 1 [T, T] -> BOOLS; "`a <= b`"
    Fgt FLOAT 1 [T, T] -> BOOLS; "`a > b`"
    Fge FLOAT 1 [T, T] -> BOOLS; "`a >= b`"
    IsNan FLOAT 1 [T] -> BOOLS; "Whether it is NaN."
    IsInf FLOAT 1 [T] -> BOOLS; "Whether it is infinite."

    Fdiv FLOAT 1 [T, T] -> T, Approximate; "`a / b`"
    Fmod FLOAT 1 [T, T] -> T, Approximate; "`a - b * floor(a / b)`"
    Fsqrt FLOAT 1 [T] -> T, Approximate; "The square root."
    Frsq FLOAT 1 [T] -> T, Approximate; "One over the square root."
    Fsmoothstep FLOAT 1 [T, T, T] -> T, Approximate; "GLSL's `smoothstep`; poison unless `a < b`."
    Flength FLOAT 2 [T] -> S, Approximate; "`sqrt(dot(a, a))`"
    Fdistance FLOAT 2 [T, T] -> S, Approximate, Commutative; "`length(a - b)`"
    Fnormalize FLOAT 2 [T] -> T, Approximate; "`a / length(a)`"
    Fexp NARROW 1 [T] -> T, Approximate; "e to the `a`."
    Fexp2 NARROW 1 [T] -> T, Approximate; "2 to the `a`."
    Flog NARROW 1 [T] -> T, Approximate; "The natural logarithm."
    Flog2 NARROW 1 [T] -> T, Approximate; "The logarithm to base 2."
    Fpow NARROW 1 [T, T] -> T, Approximate; "`a` to the `b`; poison unless `a > 0`."
    Fsin NARROW 1 [T] -> T, Approximate; "The sine; poison outside -pi to pi."
    Fcos NARROW 1 [T] -> T, Approximate; "The cosine; poison outside -pi to pi."
    Ftan NARROW 1 [T] -> T, Approximate; "`sin(a) / cos(a)`"
    Fasin NARROW 1 [T] -> T, Approximate; "The arc sine."
    Facos NARROW 1 [T] -> T, Approximate; "The arc cosine."
    Fatan NARROW 1 [T] -> T, Approximate; "The arc tangent."
    Fatan2 NARROW 1 [T, T] -> T, Approximate; "The angle of the point `(b, a)`."
    Fsinh NARROW 1 [T] -> T, Approximate; "The hyperbolic sine."
    Fcosh NARROW 1 [T] -> T, Approximate; "The hyperbolic cosine."
    Ftanh NARROW 1 [T] -> T, Approximate; "The hyperbolic tangent."
    Fradians NARROW 1 [T] -> T, Approximate; "Degrees to radians."
    Fdegrees NARROW 1 [T] -> T, Approximate; "Radians to degrees."

    PackHalf FLOAT32 1 [lanes(2)] -> fixed(U32, 1); "Two floats as halves, x lowest."
    UnpackHalf FLOAT32 1 [fixed(U32, 1)] -> lanes(2); "Two halves as floats."
    PackUnorm8 FLOAT32 1 [lanes(4)] -> fixed(U32, 1); "GLSL's `packUnorm4x8`; poison near a tie."
    PackSnorm8 FLOAT32 1 [lanes(4)] -> fixed(U32, 1); "GLSL's `packSnorm4x8`; poison near a tie."
    PackUnorm16 FLOAT32 1 [lanes(2)] -> fixed(U32, 1); "GLSL's `packUnorm2x16`; poison near a tie."
    PackSnorm16 FLOAT32 1 [lanes(2)] -> fixed(U32, 1); "GLSL's `packSnorm2x16`; poison near a tie."
    UnpackUnorm8 FLOAT32 1 [fixed(U32, 1)] -> lanes(4), Approximate; "GLSL's `unpackUnorm4x8`."
    UnpackSnorm8 FLOAT32 1 [fixed(U32, 1)] -> lanes(4), Approximate; "GLSL's `unpackSnorm4x8`."
    UnpackUnorm16 FLOAT32 1 [fixed(U32, 1)] -> lanes(2), Approximate; "GLSL's `unpackUnorm2x16`."
    UnpackSnorm16 FLOAT32 1 [fixed(U32, 1)] -> lanes(2), Approximate; "GLSL's `unpackSnorm2x16`."
    PackBytes UINT32 1 [fixed(U8, 4)] -> S; "Four bytes as one word, x lowest."
    UnpackBytes UINT32 1 [S] -> fixed(U8, 4); "A word as four bytes."
    PackShorts UINT32 1 [fixed(U16, 2)] -> S; "Two 16-bit integers as one word, x lowest."
    UnpackShorts UINT32 1 [S] -> fixed(U16, 2); "A word as two 16-bit integers."
    PackWords UINT32 1 [lanes(2)] -> fixed(U64, 1); "Two words as a 64-bit integer, x lowest."
    UnpackWords UINT32 1 [fixed(U64, 1)] -> lanes(2); "A 64-bit integer as two words."

    Mat2 FLOAT 2 [T, T] -> matrix(Count::Is(2), N); "A matrix of two columns."
    Mat3 FLOAT 2 [T, T, T] -> matrix(Count::Is(3), N); "A matrix of three columns."
    Mat4 FLOAT 2 [T, T, T, T] -> matrix(Count::Is(4), N); "A matrix of four columns."
    Column FLOAT 2 [matrix(M, N), INDEX] -> T, Traps; "Column `b` of `a`."
    Transpose FLOAT 2 [matrix(M, N)] -> matrix(N, M); "Rows as columns."
    MatScale FLOAT 2 [matrix(M, N), S] -> matrix(M, N); "Each lane of `a` times `b`."
    MatMulVec FLOAT 2 [matrix(M, N), vector(M)] -> T; "A matrix times a column."
    VecMulMat FLOAT 2 [vector(M), matrix(N, M)] -> T; "A row times a matrix."
    MatMul FLOAT 2 [matrix(K, N), matrix(M, K)] -> matrix(M, N); "The matrix product."
    OuterProduct FLOAT 2 [T, vector(M)] -> matrix(M, N); "A column times a row."
    Determinant FLOAT 2 [matrix(N, N)] -> S; "The determinant."
}

impl Op {
    /// The types that it takes and gives.
    pub fn signature(self) -> &'static Signature {
        &ROWS[self as usize].0
    }

    /// Whether it has `property`.
    pub fn is(self, property: Property) -> bool {
        ROWS[self as usize].1.contains(property)
    }

    /// What it computes, with operands named from `a`.
    pub fn meaning(self) -> &'static str {
        ROWS[self as usize].2
    }

    /// Whether each lane of the result comes from the same lane of every operand, and no other.
    pub fn is_lanewise(self) -> bool {
        let Signature { operands, result, .. } = self.signature();
        let mut patterns = operands.iter().chain([result]);
        patterns.all(|pattern| matches!(pattern, Pattern(_, Count::Free(0), Count::Is(1))))
            && self.signature().min_count == 1
    }

    /// The operation that builds a matrix of 2 to 4 columns.
    pub fn matrix(columns: usize) -> Self {
        [Self::Mat2, Self::Mat3, Self::Mat4][columns - 2]
    }

    /// The operation that builds a vector of `lanes` scalars; `mov` for one.
    pub fn vector(lanes: u8) -> Self {
        [Self::Mov, Self::Vec2, Self::Vec3, Self::Vec4][usize::from(lanes) - 1]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Instance, Mismatch, ValueType};

    #[test]
    fn every_signature_accepts_its_own_instances() {
        for op in EnumSet::<Op>::all() {
            let signature = op.signature();
            for scalar in signature.scalars {
                let instance = Instance { scalar, target: scalar, counts: [2, 3, 4] };
                let operands: Vec<ValueType> =
                    signature.operand_types(instance).map(Into::into).collect();
                let result = signature.result_type(instance);
                assert!(signature.check(&operands, result.into()).is_ok(), "{op}");
                assert_eq!(signature.giving(result, instance), Some(instance), "{op}");
            }
        }
    }

    #[test]
    fn a_mismatch_names_its_place() {
        let check = |op: Op, operands: &[ValueType], result| op.signature().check(operands, result);
        let (int, float) = (I32.into(), F32.into());
        assert_eq!(check(Op::Iadd, &[int, float], int), Err(Mismatch::Operand(1)));
        assert_eq!(check(Op::Iadd, &[int], int), Err(Mismatch::Arity));
        assert_eq!(check(Op::Bitcast, &[int], U64.into()), Err(Mismatch::Result));
    }
}
