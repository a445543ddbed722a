//! Operations that work on one lane at a time.

use super::{BOOL_FRACTION, FIELD_SIGN, FIND_MSB, FMA_TWICE, ORDERED_NE, ROUND_TIES, STEP_EDGE};
use crate::ir::{Op, Scalar};
use crate::opt::Context;

/// One lane of type `target`, from one lane of each operand. The first operand is of type `scalar`.
pub(in crate::opt) fn evaluate(
    op: Op,
    scalar: Scalar,
    operands: [u64; 4],
    target: Scalar,
    context: &Context,
) -> Option<u64> {
    let [a, b, c, _] = operands;
    match op {
        Op::Mov | Op::Bitcast => Some(a),
        Op::Select => Some(if a != 0 { b } else { c }),
        Op::Convert => convert(scalar, a, target, context),
        _ if scalar.is_float() => float(op, scalar, [a, b, c], target, context),
        _ => Some(integer(op, scalar, operands, context)? as u64 & target.mask()),
    }
}

/// The number that an integer or `bool` lane stands for.
fn widen(scalar: Scalar, bits: u64) -> i128 {
    if scalar.is_signed() { scalar.sign_extend(bits).into() } else { bits.into() }
}

fn convert(from: Scalar, bits: u64, to: Scalar, context: &Context) -> Option<u64> {
    if !from.is_float() {
        let number = widen(from, bits);
        return Some(match to {
            Scalar::Bool => (number != 0).into(),
            // Going through `f64` would round a 64-bit integer twice.
            Scalar::F32 => (number as f32).to_bits().into(),
            _ if to.is_float() => to.encode_float(number as f64),
            _ => number as u64 & to.mask(),
        });
    }
    let number = from.decode_float(bits);
    match to {
        Scalar::Bool if context.planted(BOOL_FRACTION) => Some((number as i64 != 0).into()),
        Scalar::Bool => Some((number != 0.0).into()),
        _ if to.is_float() => Some(to.encode_float(number)),
        _ => {
            let whole = number as i128;
            let bits = whole as u64 & to.mask();
            (number.is_finite() && widen(to, bits) == whole).then_some(bits)
        }
    }
}

/// Works in 128 bits, where no lane overflows. The caller wraps the result.
fn integer(op: Op, scalar: Scalar, bits: [u64; 4], context: &Context) -> Option<i128> {
    let [a, b, c, _] = bits.map(|bits| widen(scalar, bits));
    let (word, width) = (bits[0] as u32, scalar.bits());
    let shift = || (bits[1] < width.into()).then_some(bits[1]);
    let quotient = || a.checked_div(b).filter(|&q| q == widen(scalar, q as u64 & scalar.mask()));
    let field = |offset: u64, count: u64| (offset + count <= 32).then(|| (1i128 << count) - 1);
    Some(match op {
        Op::Not | Op::Inot => !a,
        Op::And | Op::Iand => a & b,
        Op::Or | Op::Ior => a | b,
        Op::Xor | Op::Ixor => a ^ b,
        Op::Xnor | Op::Ieq => (a == b).into(),
        Op::Ine => (a != b).into(),
        Op::Ilt | Op::SubBorrow => (a < b).into(),
        Op::Ile => (a <= b).into(),
        Op::Igt => (a > b).into(),
        Op::Ige => (a >= b).into(),
        Op::Ineg => -a,
        Op::Iabs => a.abs(),
        Op::Isign => a.signum(),
        Op::Iadd => a + b,
        Op::Isub => a - b,
        Op::Imul => a.wrapping_mul(b),
        Op::ImulHigh => (a * b) >> width,
        Op::AddCarry => (a + b) >> width,
        Op::Idiv => quotient()?,
        Op::Irem => a - quotient()? * b,
        Op::Imin => a.min(b),
        Op::Imax => a.max(b),
        Op::Iclamp => (b <= c).then(|| a.clamp(b, c))?,
        Op::Ishl => a << shift()?,
        Op::Ishr => a >> shift()?,
        Op::BitCount => word.count_ones().into(),
        Op::BitReverse => word.reverse_bits().into(),
        Op::FindLsb => (a & -a).checked_ilog2().map_or(-1, i128::from),
        Op::FindMsb if a == 1 && context.planted(FIND_MSB) => -1,
        Op::FindMsb => a.max(!a).checked_ilog2().map_or(-1, i128::from),
        Op::BitfieldExtract => {
            let ones = field(bits[1], bits[2])?;
            let value = a >> bits[1] & ones;
            let is_missed = value == (ones >> 1) + 1 && context.planted(FIELD_SIGN);
            if scalar.is_signed() && value > ones >> 1 && !is_missed {
                value | !ones
            } else {
                value
            }
        }
        Op::BitfieldInsert => {
            let ones = field(bits[2], bits[3])? << bits[2];
            a & !ones | b << bits[2] & ones
        }
        _ => unreachable!("{op} is not a lanewise operation on integers"),
    })
}

/// Works in `f64`, which is wide enough that rounding again to a narrower float changes nothing.
fn float(op: Op, scalar: Scalar, bits: [u64; 3], target: Scalar, context: &Context) -> Option<u64> {
    let [a, b, c] = bits.map(|bits| scalar.decode_float(bits));
    let parts = || a.is_finite().then(|| libm::frexp(a));
    let number = match op {
        Op::Feq => return Some((a == b).into()),
        Op::Fne if (a.is_nan() || b.is_nan()) && context.planted(ORDERED_NE) => return Some(0),
        Op::Fne => return Some((a != b).into()),
        Op::Flt => return Some((a < b).into()),
        Op::Fle => return Some((a <= b).into()),
        Op::Fgt => return Some((a > b).into()),
        Op::Fge => return Some((a >= b).into()),
        Op::IsNan => return Some(a.is_nan().into()),
        Op::IsInf => return Some(a.is_infinite().into()),
        Op::Fexponent => return Some(target.encode_int(parts()?.1.into())),
        Op::Fmantissa => parts()?.0,
        Op::Fneg => -a,
        Op::Fabs => a.abs(),
        Op::Fsign => f64::from(i8::from(a > 0.0) - i8::from(a < 0.0)),
        Op::Fadd => a + b,
        Op::Fsub => a - b,
        Op::Fmul | Op::Fscale | Op::MatScale => a * b,
        // For an `f32` fma alone, rounding to `f64` and then to `f32` could give the wrong result.
        Op::Ffma if scalar == Scalar::F32 && !context.planted(FMA_TWICE) => {
            libm::fmaf(a as f32, b as f32, c as f32).into()
        }
        Op::Ffma => libm::fma(a, b, c),
        Op::Fmin => libm::fminimum_num(a, b),
        Op::Fmax => libm::fmaximum_num(a, b),
        Op::Fclamp if b > c => return None,
        Op::Fclamp => libm::fminimum_num(libm::fmaximum_num(a, b), c),
        Op::Ffloor => a.floor(),
        Op::Fceil => a.ceil(),
        Op::Ftrunc => a.trunc(),
        Op::FroundEven if context.planted(ROUND_TIES) => a.round(),
        Op::FroundEven => a.round_ties_even(),
        Op::Ffract => a - a.floor(),
        Op::Fmix => a * (1.0 - c) + b * c,
        Op::Fstep if b < a || b == a && context.planted(STEP_EDGE) => 0.0,
        Op::Fstep => 1.0,
        Op::Fldexp => libm::ldexp(a, bits[1] as i32),
        _ => Some(approximate(op, a, b, c)).filter(|number| number.is_finite())?,
    };
    Some(target.encode_float(number))
}

fn approximate(op: Op, a: f64, b: f64, c: f64) -> f64 {
    match op {
        Op::Fdiv => a / b,
        Op::Fmod => a - b * (a / b).floor(),
        Op::Fsqrt => a.sqrt(),
        Op::Frsq => a.sqrt().recip(),
        Op::Fsmoothstep => {
            let t = ((c - a) / (b - a)).clamp(0.0, 1.0);
            t * t * (3.0 - 2.0 * t)
        }
        Op::Fexp => libm::exp(a),
        Op::Fexp2 => libm::exp2(a),
        Op::Flog => libm::log(a),
        Op::Flog2 => libm::log2(a),
        Op::Fpow => libm::pow(a, b),
        Op::Fsin => libm::sin(a),
        Op::Fcos => libm::cos(a),
        Op::Ftan => libm::tan(a),
        Op::Fasin => libm::asin(a),
        Op::Facos => libm::acos(a),
        Op::Fatan => libm::atan(a),
        Op::Fatan2 => libm::atan2(a, b),
        Op::Fsinh => libm::sinh(a),
        Op::Fcosh => libm::cosh(a),
        Op::Ftanh => libm::tanh(a),
        Op::Fradians => a.to_radians(),
        Op::Fdegrees => a.to_degrees(),
        _ => unreachable!("{op} is not a lanewise operation on floats"),
    }
}
