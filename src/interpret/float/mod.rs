//! Float arithmetic that knows what a correct compiler may make of it.
//!
//! Every operation computes the IEEE result, and then decides whether all compilers agree on it. If
//! they may not, the lane carries an error bound. That one bound answers both questions that come
//! later: whether a comparison or rounding is defined (`decisions`), and how far an output may be
//! off. `docs/floats.md` gives the rules, and the specifications that they come from.
//!
//! An operation outside its domain gives an infinite bound and not poison, because a `precise`
//! variable may still make the result defined.

mod approximate;
mod arithmetic;
mod bounds;
mod convert;
mod decisions;

use self::bounds::Bounds;
use super::lane::{Doubt, History, Lane};
use crate::ir::{Scalar, Semantics};

/// The most roundings that a compiler is taken to rearrange at once. Multiplied out, a loop such as
/// `x = x * x + c` would have a bound that grows without regard to the values.
const REARRANGED_AT_ONCE: u32 = 64;

/// Says when every compiler must agree on the result of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rules {
    /// Always, since the operation must follow IEEE 754.
    Exact,
    /// If the operation does not round, or if its result feeds a `precise` variable.
    Plain,
    /// Only if the operation does not round.
    Compound,
    /// If neither the operation nor the arithmetic behind it would round, in any order.
    Portable,
}

impl Rules {
    /// The rules for an operation that IEEE 754 defines.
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

/// The precision and range that a compiler must keep to.
struct Limits {
    /// The bits of the significand.
    digits: u32,
    /// The most that one unit in the last place is, relative to the value.
    epsilon: f64,
    smallest_normal: f64,
    largest: f64,
    /// Both 2 to this power and its reciprocal are normal numbers.
    exponents: u8,
}

const HALF: Limits = Limits {
    digits: 11,
    epsilon: 1.0 / 1024.0,
    smallest_normal: 1.0 / 16384.0,
    largest: 65504.0,
    exponents: 14,
};
const SINGLE: Limits = Limits {
    digits: f32::MANTISSA_DIGITS,
    epsilon: f32::EPSILON as f64,
    smallest_normal: f32::MIN_POSITIVE as f64,
    largest: f32::MAX as f64,
    exponents: 126,
};

/// A summary of how doubtful the operands of an operation are.
#[derive(Clone, Copy)]
struct Inputs {
    doubt: Doubt,
    /// The worst doubt about the sign of an operand that is zero.
    zero_sign: Doubt,
    /// Whether every operand is zero, or finite and normal.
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

    /// The limits of this type. Doubles get those of singles, since Vulkan and GLSL promise no more.
    #[inline]
    fn limits(self) -> &'static Limits {
        if self.scalar == Scalar::F16 { &HALF } else { &SINGLE }
    }

    /// The interpreter's own value of a lane.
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

    /// Whether `value` is zero, or finite and normal. No compiler flushes or assumes away such a
    /// value.
    #[inline]
    fn is_ordinary_value(self, value: f64) -> bool {
        let limits = self.limits();
        value == 0.0
            || (limits.smallest_normal..=limits.largest).contains(&value.abs())
            || self.scalar == Scalar::F64 && value.is_normal()
    }

    /// Whether a compiler may round a result of this value, though its type holds it. That happens
    /// to a double with more digits than a single has.
    #[inline]
    fn may_shorten(self, value: f64) -> bool {
        self.rules == Rules::Portable && odd_part(value).0 >> self.limits().digits != 0
    }

    #[inline]
    pub fn is_ordinary(self, lane: Lane) -> bool {
        self.is_ordinary_value(self.value(lane))
    }

    /// The bits of a lane, if every compiler gives the same. Under portable rules, not even a copy
    /// is sure to keep the bits of a zero, denormal, infinity or NaN.
    pub fn bits(self, lane: Lane) -> Option<u64> {
        let kept =
            self.rules != Rules::Portable || self.is_ordinary(lane) && self.value(lane) != 0.0;
        lane.known().filter(|_| kept && lane.encoding == Doubt::None)
    }

    #[inline]
    fn bounds(self, lane: Lane) -> Bounds {
        let History { span, magnitude, inherited, terms, degree, fraction, logarithms, divisors } =
            lane.history;
        if span != 0.0 {
            let [span, magnitude, inherited] = [span, magnitude, inherited].map(f64::from);
            return Bounds {
                span,
                magnitude,
                inherited,
                terms,
                degree,
                fraction,
                logarithms,
                divisors,
            };
        }
        let value = self.value(lane);
        let error = match value {
            _ if self.is_ordinary_value(value) => 0.0,
            _ if value.is_finite() => self.limits().smallest_normal,
            _ => f64::INFINITY,
        };
        let fraction = if value == 0.0 { 0 } else { (-odd_part(value).1).max(0) as u16 };
        Bounds { fraction, ..Bounds::leaf(value, error) }
    }

    /// The bounds of the polynomial that `join` makes of two lanes. If that polynomial would round
    /// more than `REARRANGED_AT_ONCE` times, the two lanes become leaves, each with its error so far.
    #[inline(always)]
    fn joined(self, a: Lane, b: Lane, join: impl Fn(Bounds, Bounds) -> Bounds) -> Bounds {
        let whole = join(self.bounds(a), self.bounds(b));
        if whole.roundings() <= REARRANGED_AT_ONCE || whole.is_exact(self.limits()) {
            return whole;
        }
        let leaf = |lane| Bounds::leaf(self.value(lane), self.error(lane));
        join(leaf(a), leaf(b))
    }

    /// How far any correct compiler's value may be from the interpreter's. It may be infinite.
    pub fn error(self, lane: Lane) -> f64 {
        let bounds = self.bounds(lane);
        if lane.doubt == Doubt::None { bounds.inherited } else { bounds.error(self.limits()) }
    }

    /// The least and the most that any correct compiler's value may be.
    pub fn range(self, lane: Lane) -> [f64; 2] {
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

    /// Like `result`, for a sum or product, which a portable compiler may rearrange with its
    /// neighbours.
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
        let exact = unrounded && bounds.is_exact(self.limits());
        let lane = self.result(inputs, value, exact, || bounds);
        Lane { history: self.history(value, bounds), ..lane }
    }

    /// The stored form of `bounds`. A result that may overflow on the way has no bound.
    #[inline]
    fn history(self, value: f64, bounds: Bounds) -> History {
        let Bounds { span, magnitude, inherited, terms, degree, fraction, logarithms, divisors } =
            bounds;
        // The limit is half the largest float, to leave room for roundings that the span omits.
        let limit = self.limits().largest / 2.0;
        let bounded = value.is_finite() && span <= limit && inherited <= limit;
        let inherited = match inherited {
            _ if !bounded => f32::INFINITY,
            0.0 => 0.0,
            _ => (inherited as f32).next_up(),
        };
        // `min` also replaces a NaN.
        let [span, magnitude] = [span, magnitude].map(|size| size.min(limit) as f32);
        History { span, magnitude, inherited, terms, degree, fraction, logarithms, divisors }
    }
}
