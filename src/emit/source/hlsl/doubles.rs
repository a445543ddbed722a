//! Operations on `double`. HLSL has arithmetic for it, but its other intrinsics would round the
//! operand to a `float`. `build::doubles` leaves these helpers only scalars to take apart.

use crate::emit::source::print::Syntax::{self, Call, Form, Helper};
use crate::ir::{Op, Scalar, Shape};

/// A helper that starts with the two words of `a` in `low` and `high`.
macro_rules! by_words {
    ($($line:literal),*) => {
        Helper(concat!("uint low, high;\nasuint(a, low, high);", $("\n", $line),*))
    };
}

/// A helper that starts with `a` rounded toward zero in `whole`. `places` is how many bits of `a`
/// come after the point.
macro_rules! truncating {
    ($($line:literal),*) => {
        by_words!(
            "int places = 1075 - int(high >> 20 & 0x7ffu);",
            "uint in_low = uint(clamp(places, 0, 31)), in_high = uint(clamp(places - 32, 0, 20));",
            "uint whole_low = places >= 32 ? 0u : low >> in_low << in_low;",
            "uint whole_high = places > 52 ? high & 0x80000000u : high >> in_high << in_high;",
            "double whole = asdouble(whole_low, whole_high);",
            $($line),*
        )
    };
}

/// A helper that starts with `a` as `rest * scale * scale`, where `rest` is in a `float`'s range. No
/// language promises a root of a `double` more than single precision.
macro_rules! rooting {
    ($line:literal) => {
        by_words!(
            "double scale = asdouble(0u, (high >> 20 & 0x7ffu) + 1023u >> 1 << 20);",
            "float rest = float(a / scale / scale);",
            $line
        )
    };
}

const DETERMINANTS: [&str; 3] = [
    "return a[0].x * a[1].y - a[0].y * a[1].x;",
    "return mul(a[0], a[1].yzx * a[2].zxy - a[1].zxy * a[2].yzx);",
    "double3 b = a[0].x * a[1].yzw - a[1].x * a[0].yzw;
    double3 c = a[2].x * a[3].yzw - a[3].x * a[2].yzw;
    double3 d = a[0].zwy * a[1].wyz - a[0].wyz * a[1].zwy;
    double3 e = a[2].zwy * a[3].wyz - a[2].wyz * a[3].zwy;
    return mul(b, e) + mul(c, d);",
];

/// How an operation is written, if its operand or result is a `double` and that makes a difference.
pub fn syntax_of(op: Op, operand: Shape, result: Scalar) -> Option<Syntax> {
    use Op::*;
    Some(match op {
        Bitcast if result == Scalar::F64 => Helper("return asdouble(uint(a), uint(a >> 32));"),
        PackWords if result == Scalar::F64 => Helper("return asdouble(a.x, a.y);"),
        _ if operand.scalar != Scalar::F64 => return None,
        Bitcast => by_words!("return $R(uint64_t(high) << 32 | uint64_t(low));"),
        UnpackWords => by_words!("return uint2(low, high);"),
        Ffma => Call("fma"),
        Ftrunc => truncating!("return whole;"),
        Ffloor => truncating!("return whole - double(whole > a);"),
        Fceil => truncating!("return whole + double(whole < a);"),
        FroundEven => truncating!(
            "uint units = places > 52 ? 0u : places >= 32 ? high >> in_high : low >> in_low;",
            "double rest = abs(a - whole);",
            "bool goes_up = rest > 0.5L || rest == 0.5L && (units & 1u) != 0u;",
            "return goes_up ? whole + double(sign(a)) : whole;"
        ),
        Fsqrt => rooting!("return double(sqrt(rest)) * scale;"),
        Frsq => rooting!("return double(rsqrt(rest)) / scale;"),
        Fldexp => Helper(
            "int first = b >> 1;
            return a * asdouble(0u, uint(first + 1023) << 20) * asdouble(0u, uint(b - first + 1023) << 20);",
        ),
        Fmantissa => by_words!("return a == 0 ? a : asdouble(low, high & 0x800fffffu | 0x3fe00000u);"),
        Fexponent => by_words!("return a == 0 ? 0 : int(high >> 20 & 0x7ffu) - 1022;"),
        IsNan => by_words!("return (high & 0x7fffffffu | uint(low != 0u)) > 0x7ff00000u;"),
        IsInf => by_words!("return (high & 0x7fffffffu | uint(low != 0u)) == 0x7ff00000u;"),
        Fmix => Helper("return a * (1 - c) + b * c;"),
        Fstep => Helper("return $R(b >= a);"),
        Fsmoothstep => Helper("$T t = saturate((c - a) / (b - a));\nreturn t * t * (3 - 2 * t);"),
        Fdot => Form("mul($0, $1)"),
        Fcross => Helper("return a.yzx * b.zxy - a.zxy * b.yzx;"),
        Freflect => Helper("return a - 2 * mul(b, a) * b;"),
        FfaceForward => Helper("return mul(c, b) < 0 ? a : -a;"),
        Determinant => Helper(DETERMINANTS[usize::from(operand.lanes) - 2]),
        _ => return None,
    })
}
