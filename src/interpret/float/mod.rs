//! Float arithmetic that knows what compilers may make of it.
//!
//! Every operation computes the IEEE result, and then decides how doubtful it is. A sum or product
//! also extends a [`History`], which describes the polynomial that led to it with every product
//! multiplied out and every term made positive. No reassociation, distribution or fusing has an
//! intermediate result larger than its span or finer than its fraction. So if both fit in the
//! significand nothing rounds in any order, and if they do not, each rounding errs by at most one
//! unit in the last place of the span.
//!
//! A lane outside an approximation's domain gets an infinite error and is not poison. No tolerance
//! covers it, yet a pass that merely loosens a bound cannot make a run undefined.

mod approximate;
mod arithmetic;
mod convert;

use super::lane::{Doubt, History, Lane};
use crate::ir::{Scalar, Semantics};

/// What an operation's result depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rules {
    /// IEEE 754.
    Exact,
    /// Defined if nothing rounds, and IEEE 754 if it feeds a `precise` variable.
    Plain,
    /// Defined if nothing rounds.
    Compound,
    /// Defined if nothing would round in any order.
    Portable,
}

impl Rules {
    /// For an operation that IEEE 754 defines.
    #[inline]
    pub fn new(semantics: Semantics, exact: bool) -> Self {
        match (semantics, exact) {
            (Semantics::Portable, _) => Self::Portable,
            (Semantics::Strict, true) => Self::Exact,
            (Semantics::Strict, false) => Self::Plain,
        }
    }

    /// The doubt about a rounded result, or a zero's sign.
    #[inline]
    fn doubt(self) -> Doubt {
        match self {
            Self::Exact => Doubt::None,
            Self::Plain => Doubt::UnlessPrecise,
            Self::Compound | Self::Portable => Doubt::Bounded,
        }
    }
}

/// The limits of a float type.
struct Limits {
    /// The bits of the significand.
    digits: u32,
    /// The most that one unit in the last place is, relative to the value.
    epsilon: f64,
    smallest_normal: f64,
    largest: f64,
}

const HALF: Limits =
    Limits { digits: 11, epsilon: 1.0 / 1024.0, smallest_normal: 1.0 / 16384.0, largest: 65504.0 };
const SINGLE: Limits = Limits {
    digits: f32::MANTISSA_DIGITS,
    epsilon: f32::EPSILON as f64,
    smallest_normal: f32::MIN_POSITIVE as f64,
    largest: f32::MAX as f64,
};
const DOUBLE: Limits = Limits {
    digits: f64::MANTISSA_DIGITS,
    epsilon: f64::EPSILON,
    smallest_normal: f64::MIN_POSITIVE,
    largest: f64::MAX,
};

/// A [`History`] while it is being worked on.
#[derive(Clone, Copy)]
struct Bounds {
    span: f64,
    error: f64,
    roundings: u16,
    fraction: u16,
}

impl Bounds {
    /// For a value within `error` whose arithmetic cannot be rearranged with what follows.
    fn around(value: f64, error: f64) -> Self {
        Self { span: (value.abs() + error).max(1.0), error, roundings: 0, fraction: 0 }
    }
}

/// What the operands of an operation have in common.
#[derive(Clone, Copy)]
struct Inputs {
    doubt: Doubt,
    /// The doubt about the sign of any that is zero.
    zero_sign: Doubt,
    ordinary: bool,
}

/// Arithmetic on one float type, under one set of rules.
#[derive(Clone, Copy)]
pub(super) struct Floats {
    scalar: Scalar,
    rules: Rules,
}

/// The odd part of a normal number's significand, and the power of two that it is multiplied by.
#[inline]
fn odd_part(value: f64) -> (u64, i32) {
    let (significand, exponent) =
        (value.to_bits() & ((1 << 52) - 1), value.to_bits() >> 52 & 0x7ff);
    let zeros = (significand | 1 << 52).trailing_zeros();
    ((significand | 1 << 52) >> zeros, exponent as i32 - 1075 + zeros as i32)
}

impl Floats {
    #[inline]
    pub fn new(scalar: Scalar, rules: Rules) -> Self {
        Self { scalar, rules }
    }

    /// For arithmetic that neither `exact` nor `precise` affects.
    #[inline]
    pub fn plain(scalar: Scalar, semantics: Semantics) -> Self {
        let strict = semantics == Semantics::Strict;
        Self::new(scalar, if strict { Rules::Compound } else { Rules::Portable })
    }

    #[inline]
    fn limits(self) -> &'static Limits {
        match self.scalar {
            Scalar::F16 => &HALF,
            Scalar::F32 => &SINGLE,
            _ => &DOUBLE,
        }
    }

    /// The limits that approximations keep to. Vulkan promises no more of doubles than of singles.
    fn promised(self) -> &'static Limits {
        if self.scalar == Scalar::F16 { &HALF } else { &SINGLE }
    }

    #[inline]
    pub fn value(self, lane: Lane) -> f64 {
        self.scalar.decode_float(lane.bits)
    }

    #[inline]
    fn round(self, value: f64) -> f64 {
        self.scalar.decode_float(self.scalar.encode_float(value))
    }

    pub fn constant(self, value: f64) -> Lane {
        Lane::new(self.scalar.encode_float(value))
    }

    /// Whether no compiler flushes it or assumes it away: it is zero, or finite and normal.
    #[inline]
    fn is_ordinary_value(self, value: f64) -> bool {
        let limits = self.limits();
        value == 0.0 || (limits.smallest_normal..=limits.largest).contains(&value.abs())
    }

    #[inline]
    pub fn is_ordinary(self, lane: Lane) -> bool {
        self.is_ordinary_value(self.value(lane))
    }

    /// The bits, if every compiler gives the same. Portably, not even a copy keeps those of a zero,
    /// denormal, infinity or NaN.
    pub fn bits(self, lane: Lane) -> Option<u64> {
        let kept =
            self.rules != Rules::Portable || self.is_ordinary(lane) && self.value(lane) != 0.0;
        lane.known().filter(|_| kept && lane.encoding == Doubt::None)
    }

    /// The value, if a comparison or the like may depend on it.
    #[inline]
    fn decided(self, lane: Lane) -> Option<f64> {
        let value = self.scalar.decode_float(lane.known()?);
        (self.rules == Rules::Exact || self.is_ordinary_value(value)).then_some(value)
    }

    #[inline]
    fn bounds(self, lane: Lane) -> Bounds {
        let History { span, error, roundings, fraction } = lane.history;
        if span != 0.0 {
            return Bounds { span: span.into(), error: error.into(), roundings, fraction };
        }
        let value = self.value(lane);
        let error = match value {
            _ if self.is_ordinary_value(value) => 0.0,
            _ if value.is_finite() => self.limits().smallest_normal,
            _ => f64::INFINITY,
        };
        let fraction = if value == 0.0 { 0 } else { (-odd_part(value).1).max(0) as u16 };
        Bounds { fraction, ..Bounds::around(value, error) }
    }

    /// How far from its value any compiler's may be.
    pub fn error(self, lane: Lane) -> f64 {
        let Bounds { span, error, roundings, .. } = self.bounds(lane);
        if lane.doubt == Doubt::None {
            return error;
        }
        // Each rounding costs a unit in the compiler's result, and half of one in this.
        let relative = 1.5 * self.limits().epsilon * f64::from(roundings);
        match relative < 1.0 && roundings < u16::MAX {
            true => error + span * relative / (1.0 - relative),
            false => f64::INFINITY,
        }
    }

    /// The least and the most that any compiler's value may be.
    fn range(self, lane: Lane) -> [f64; 2] {
        let (value, error) = (self.value(lane), self.error(lane));
        [value - error, value + error]
    }

    #[inline(always)]
    fn inputs<const N: usize>(self, lanes: [Lane; N]) -> Inputs {
        let mut inputs = Inputs { doubt: Doubt::None, zero_sign: Doubt::None, ordinary: true };
        for lane in lanes {
            let value = self.value(lane);
            inputs.doubt = inputs.doubt.max(lane.doubt);
            inputs.ordinary &= self.is_ordinary_value(value);
            if value == 0.0 {
                inputs.zero_sign = inputs.zero_sign.max(lane.encoding);
            }
        }
        inputs
    }

    /// The result of an operation that IEEE 754 defines. `value` is already rounded, and
    /// `unrounded` says whether that left it unchanged.
    #[inline(always)]
    fn result(
        self,
        inputs: Inputs,
        value: f64,
        unrounded: bool,
        bounds: impl FnOnce() -> Bounds,
    ) -> Lane {
        let agreed = unrounded && inputs.ordinary && self.is_ordinary_value(value);
        let doubt = inputs.doubt.max(if agreed { Doubt::None } else { self.rules.doubt() });
        let encoding = match value {
            0.0 => inputs.zero_sign.max(self.rules.doubt()),
            _ if value.is_nan() => Doubt::Bounded,
            _ => Doubt::None,
        };
        let history =
            if doubt == Doubt::None { History::FRESH } else { self.history(value, bounds()) };
        Lane { bits: self.scalar.encode_float(value), doubt, encoding, history }
    }

    /// The same for a sum or product, which a portable compiler may rearrange with its neighbours.
    #[inline(always)]
    fn polynomial(
        self,
        inputs: Inputs,
        value: f64,
        unrounded: bool,
        bounds: impl Fn() -> Bounds,
    ) -> Lane {
        if self.rules != Rules::Portable {
            return self.result(inputs, value, unrounded, bounds);
        }
        let bounds = bounds();
        // A history's span is an `f32`, so a double gives up one digit to its rounding.
        let spare = self.limits().digits.min(52).checked_sub(bounds.fraction.into());
        let fits = spare.is_some_and(|spare| bounds.span <= (1u64 << spare) as f64);
        let lane = self.result(inputs, value, unrounded && fits, || bounds);
        Lane { history: self.history(value, bounds), ..lane }
    }

    #[inline]
    fn history(self, value: f64, Bounds { span, error, roundings, fraction }: Bounds) -> History {
        // Half of the range is left for the roundings that the span does not count.
        let limit = self.promised().largest / 2.0;
        let bounded = value.is_finite() && span <= limit && error <= limit;
        let error = match error {
            _ if !bounded => f32::INFINITY,
            0.0 => 0.0,
            _ => (error as f32).next_up(),
        };
        History { span: (span as f32).max(1.0), error, roundings, fraction }
    }
}
