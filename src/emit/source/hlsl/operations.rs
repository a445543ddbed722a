//! The IR's arithmetic operations, in HLSL. It keeps to the intrinsics that vkd3d has.

use crate::emit::source::print::Syntax::{self, Call, Construct, Form, Helper};
use crate::emit::source::print::outer_product;
use crate::emit::source::tree::shape_of;
use crate::ir::{Op, Scalar, Shape, Type};

/// The high 32 bits of a product, computed from 16-bit halves. The top halves keep their sign, so
/// the same code serves signed and unsigned integers.
const MUL_HIGH: &str = "$U low = $U(a & 0xffff) * $U(b & 0xffff);
    $T first = (a >> 16) * (b & 0xffff) + $T(low >> 16);
    $T second = (a & 0xffff) * (b >> 16) + (first & 0xffff);
    return (a >> 16) * (b >> 16) + (first >> 16) + (second >> 16);";

/// A helper that runs `$start` to define `x`, counts the set bits of `x` into `count`, and returns
/// `$result`.
macro_rules! counting {
    ($start:literal, $result:literal) => {
        Helper(concat!(
            $start,
            "\nx -= x >> 1 & 0x55555555u;
            x = (x & 0x33333333u) + (x >> 2 & 0x33333333u);
            $U count = (x + (x >> 4) & 0x0f0f0f0fu) * 0x01010101u >> 24;
            return $R(",
            $result,
            ");"
        ))
    };
}

const BIT_REVERSE: &str = "$U x = $U(a);
    x = x >> 1 & 0x55555555u | (x & 0x55555555u) << 1;
    x = x >> 2 & 0x33333333u | (x & 0x33333333u) << 2;
    x = x >> 4 & 0x0f0f0f0fu | (x & 0x0f0f0f0fu) << 4;
    x = x >> 8 & 0x00ff00ffu | (x & 0x00ff00ffu) << 8;
    return $R(x >> 16 | x << 16);";

const BITFIELD_INSERT: &str = "uint mask = d == 0 ? 0u : 0xffffffffu >> 32 - d << c;
    return $R($U(a) & ~mask | $U(b) << c & mask);";

/// Replaces HLSL's own `ldexp`, which goes through `exp2` and so need not be exact.
const LDEXP: &str = "$I first = b >> 1;
    return $R($F(a) * asfloat(first + 127 << 23) * asfloat(b - first + 127 << 23));";

pub fn syntax_of(op: Op, operand: Shape, result: Type) -> Syntax {
    use Op::*;
    match op {
        Insert => Helper(match operand.lanes {
            2 => "return b == uint2(0, 1) ? ($T)c : a;",
            3 => "return b == uint3(0, 1, 2) ? ($T)c : a;",
            _ => "return b == uint4(0, 1, 2, 3) ? ($T)c : a;",
        }),
        Bitcast => bitcast(operand.scalar, shape_of(result).scalar),
        Isign | Fsign if operand.scalar != Scalar::I32 => Form("$R(sign($0))"),
        ImulHigh => Helper(MUL_HIGH),
        AddCarry => Helper("return $R(a > ~b);"),
        SubBorrow => Helper("return $R(b > a);"),
        BitCount => counting!("$U x = $U(a);", "count"),
        FindLsb => counting!("$U x = ~$U(a) & $U(a) - 1u;", "count | 0u - (count >> 5)"),
        FindMsb => counting!(
            "$U x = $U(a < 0 ? ~a : a);
            x |= x >> 1;\nx |= x >> 2;\nx |= x >> 4;\nx |= x >> 8;\nx |= x >> 16;",
            "count - 1u"
        ),
        BitReverse => Helper(BIT_REVERSE),
        BitfieldExtract => Helper("return c == 0 ? ($T)0 : a << int(32 - b - c) >> int(32 - c);"),
        BitfieldInsert => Helper(BITFIELD_INSERT),
        Ffma => Call("mad"),
        // HLSL's `faceforward` is `-a * sign(dot(b, c))`. For a dot product of zero that gives zero,
        // where the other languages give `-a`.
        FfaceForward => Helper("return dot(b, c) == 0 ? -a : faceforward(a, b, c);"),
        Ffract => Call("frac"),
        Fmix => Call("lerp"),
        Frsq => Call("rsqrt"),
        Fldexp => Helper(LDEXP),
        Fmantissa => {
            Helper("return a == 0 ? a : $R(asfloat(asuint($F(a)) & 0x807fffffu | 0x3f000000u));")
        }
        Fexponent => Helper("return a == 0 ? ($R)0 : (asint($F(a)) >> 23 & 0xff) - 126;"),
        IsNan => Helper("return (asuint($F(a)) & 0x7fffffffu) > 0x7f800000u;"),
        IsInf => Helper("return (asuint($F(a)) & 0x7fffffffu) == 0x7f800000u;"),
        MatMulVec | VecMulMat | MatMul => Form("mul($1, $0)"),
        OuterProduct => outer_product(result),
        _ => packing(op).map_or_else(|| Syntax::usual(op), Helper),
    }
}

fn packing(op: Op) -> Option<&'static str> {
    use Op::*;
    Some(match op {
        PackHalf => "return f32tof16(a.x) | f32tof16(a.y) << 16;",
        UnpackHalf => "return f16tof32(uint2(a & 0xffffu, a >> 16));",
        PackUnorm8 => {
            "uint4 x = uint4(round(saturate(a) * 255.0f)) << uint4(0, 8, 16, 24);
            return x.x | x.y | x.z | x.w;"
        }
        PackSnorm8 => {
            "int4 x = (int4(round(clamp(a, -1.0f, 1.0f) * 127.0f)) & 0xff) << int4(0, 8, 16, 24);
            return uint(x.x | x.y | x.z | x.w);"
        }
        PackUnorm16 => "uint2 x = uint2(round(saturate(a) * 65535.0f));\nreturn x.x | x.y << 16;",
        PackSnorm16 => {
            "int2 x = int2(round(clamp(a, -1.0f, 1.0f) * 32767.0f));
            return uint(x.x & 0xffff | x.y << 16);"
        }
        UnpackUnorm8 => "return float4(a >> uint4(0, 8, 16, 24) & 0xffu) / 255.0f;",
        UnpackSnorm8 => "return max(float4(int(a) << int4(24, 16, 8, 0) >> 24) / 127.0f, -1.0f);",
        UnpackUnorm16 => "return float2(a & 0xffffu, a >> 16) / 65535.0f;",
        UnpackSnorm16 => "return max(float2(int(a) << int2(16, 0) >> 16) / 32767.0f, -1.0f);",
        PackShorts => "return uint(a.x) | uint(a.y) << 16;",
        UnpackShorts => "return $R(a & 0xffffu, a >> 16);",
        PackWords => "return $R(a.x) | $R(a.y) << 32;",
        UnpackWords => "return uint2(uint(a), uint(a >> 32));",
        _ => return None,
    })
}

fn bitcast(from: Scalar, to: Scalar) -> Syntax {
    Call(match to {
        _ if from.is_float() == to.is_float() => return Construct,
        Scalar::F16 => "asfloat16",
        Scalar::I16 => "asint16",
        Scalar::U16 => "asuint16",
        Scalar::I32 => "asint",
        Scalar::U32 => "asuint",
        _ => "asfloat",
    })
}
