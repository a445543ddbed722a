//! The IR's arithmetic operations, in WGSL.

use crate::emit::source::print::Syntax::{self, Call, Form, Helper, Infix};
use crate::emit::source::print::outer_product;
use crate::emit::source::tree::shape_of;
use crate::ir::{Op, Shape, Type};

/// The high 32 bits of a product, computed from 16-bit halves. The top halves keep their sign, so
/// the same code serves signed and unsigned integers.
const MUL_HIGH: &str = "let mask = $T(0xffff);
    let half = $U(16);
    let low = $U(a & mask) * $U(b & mask);
    let first = (a >> half) * (b & mask) + $T(low >> half);
    let second = (a & mask) * (b >> half) + (first & mask);
    return (a >> half) * (b >> half) + (first >> half) + (second >> half);";

pub fn syntax_of(op: Op, operand: Shape, result: Type) -> Syntax {
    use Op::*;
    let vector = operand.lanes > 1;
    match op {
        Select => Form("select($2, $1, $0)"),
        Insert => Helper("var result = a;\nresult[b] = c;\nreturn result;"),
        Bitcast if operand.scalar.is_float() != shape_of(result).scalar.is_float() => {
            Form("bitcast<$R>($0)")
        }
        And if vector => Infix("&"),
        Or if vector => Infix("|"),
        ImulHigh => Helper(MUL_HIGH),
        AddCarry => Helper("return $R(a > ~b);"),
        SubBorrow => Helper("return $R(b > a);"),
        BitCount => Call("countOneBits"),
        BitReverse => Call("reverseBits"),
        FindLsb => Call("firstTrailingBit"),
        FindMsb => Call("firstLeadingBit"),
        BitfieldExtract => Call("extractBits"),
        BitfieldInsert => Call("insertBits"),
        Fmantissa => Form("frexp($0).fract"),
        Fexponent => Form("frexp($0).exp"),
        FfaceForward => Call("faceForward"),
        IsNan => Helper("return (bitcast<$U>($F(a)) & $U(0x7fffffff)) > $U(0x7f800000);"),
        IsInf => Helper("return (bitcast<$U>($F(a)) & $U(0x7fffffff)) == $U(0x7f800000);"),
        Frsq => Call("inverseSqrt"),
        PackHalf => Call("pack2x16float"),
        UnpackHalf => Call("unpack2x16float"),
        PackUnorm8 => Call("pack4x8unorm"),
        PackSnorm8 => Call("pack4x8snorm"),
        PackUnorm16 => Call("pack2x16unorm"),
        PackSnorm16 => Call("pack2x16snorm"),
        UnpackUnorm8 => Call("unpack4x8unorm"),
        UnpackSnorm8 => Call("unpack4x8snorm"),
        UnpackUnorm16 => Call("unpack2x16unorm"),
        UnpackSnorm16 => Call("unpack2x16snorm"),
        OuterProduct => outer_product(result),
        _ => Syntax::usual(op),
    }
}
