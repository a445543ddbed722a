//! The IR's arithmetic operations, in GLSL.

use crate::emit::source::print::Syntax::{self, Call, Construct, Form, Helper};
use crate::ir::{Op, Scalar, Shape};

pub fn syntax_of(op: Op, operand: Shape, result: Shape) -> Syntax {
    use Op::*;
    let (vector, signed) = (result.lanes > 1, operand.scalar.is_signed());
    match op {
        Select if vector => Form("mix($2, $1, $0)"),
        Insert => Helper("a[b] = c;\nreturn a;"),
        Bitcast => bitcast(operand.scalar, result.scalar),
        Not if vector => Call("not"),
        And if vector => Form("mix($R(false), $1, $0)"),
        Or if vector => Form("mix($1, $R(true), $0)"),
        Ieq | Feq | Xnor if vector => Call("equal"),
        Ine | Fne | Xor if vector => Call("notEqual"),
        Ilt | Flt if vector => Call("lessThan"),
        Ile | Fle if vector => Call("lessThanEqual"),
        Igt | Fgt if vector => Call("greaterThan"),
        Ige | Fge if vector => Call("greaterThanEqual"),
        ImulHigh if signed => Helper("$T high, low;\nimulExtended(a, b, high, low);\nreturn high;"),
        ImulHigh => Helper("$T high, low;\numulExtended(a, b, high, low);\nreturn high;"),
        AddCarry => Helper("$T carry;\nuaddCarry(a, b, carry);\nreturn carry;"),
        SubBorrow => Helper("$T borrow;\nusubBorrow(a, b, borrow);\nreturn borrow;"),
        BitCount if signed => Call("bitCount"),
        BitCount => Form("$R(bitCount($0))"),
        FindLsb if signed => Call("findLSB"),
        FindLsb => Form("$R(findLSB($0))"),
        FindMsb if signed => Call("findMSB"),
        FindMsb => Form("$R(findMSB($0))"),
        BitReverse => Call("bitfieldReverse"),
        BitfieldExtract => Form("bitfieldExtract($0, int($1), int($2))"),
        BitfieldInsert => Form("bitfieldInsert($0, $1, int($2), int($3))"),
        FroundEven => Call("roundEven"),
        Fmantissa => Helper("$I exponent;\nreturn frexp(a, exponent);"),
        Fexponent => Helper("$I exponent;\nfrexp(a, exponent);\nreturn exponent;"),
        IsNan => Call("isnan"),
        IsInf => Call("isinf"),
        Fmod => Call("mod"),
        Frsq => Call("inversesqrt"),
        Fatan2 => Call("atan"),
        PackHalf => Call("packHalf2x16"),
        UnpackHalf => Call("unpackHalf2x16"),
        PackUnorm8 => Call("packUnorm4x8"),
        PackSnorm8 => Call("packSnorm4x8"),
        PackUnorm16 => Call("packUnorm2x16"),
        PackSnorm16 => Call("packSnorm2x16"),
        UnpackUnorm8 => Call("unpackUnorm4x8"),
        UnpackSnorm8 => Call("unpackSnorm4x8"),
        UnpackUnorm16 => Call("unpackUnorm2x16"),
        UnpackSnorm16 => Call("unpackSnorm2x16"),
        PackBytes => Call("pack32"),
        UnpackBytes => Call("unpack8"),
        PackShorts => Call("packUint2x16"),
        UnpackShorts => Call("unpackUint2x16"),
        PackWords => Call("packUint2x32"),
        UnpackWords => Call("unpackUint2x32"),
        OuterProduct => Call("outerProduct"),
        _ => Syntax::usual(op),
    }
}

fn bitcast(from: Scalar, to: Scalar) -> Syntax {
    use Scalar::*;
    Call(match (from, to) {
        (F16, I16) => "float16BitsToInt16",
        (F16, U16) => "float16BitsToUint16",
        (F32, I32) => "floatBitsToInt",
        (F32, U32) => "floatBitsToUint",
        (F64, I64) => "doubleBitsToInt64",
        (F64, U64) => "doubleBitsToUint64",
        (I16, F16) => "int16BitsToFloat16",
        (U16, F16) => "uint16BitsToFloat16",
        (I32, F32) => "intBitsToFloat",
        (U32, F32) => "uintBitsToFloat",
        (I64, F64) => "int64BitsToDouble",
        (U64, F64) => "uint64BitsToDouble",
        _ => return Construct,
    })
}
