//! How far a compiler can move a result by rearranging sums and products.
//!
//! Think of the arithmetic behind a lane as a polynomial, with every product multiplied out. Its
//! leaves are inputs, constants and the results of other functions. Reassociating, distributing and
//! fusing change the order of evaluation but not the polynomial, so a few numbers that describe the
//! polynomial hold for every order:
//!
//! - No intermediate result is larger than the *span* or has more digits after the point than the
//!   *fraction*. If both fit in the significand, nothing is ever rounded.
//! - Otherwise each term passes through at most `terms - 1` sums and `degree - 1` products, and each
//!   of those moves it by at most one unit in the last place. So the result moves by at most that
//!   many units of the *magnitude*, the sum of the terms' absolute values.
//!
//! For example, `(4097 - 4096) * 4097` is `4097 * 4097 - 4096 * 4097`. Its span is about 2^25, which
//! an `f32` does not hold. It has two terms of degree 2, so the result is 4097, give or take two
//! roundings of 2^25.

use super::Limits;

/// A description of the polynomial behind a float. A [`History`](super::History) is its stored form.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    /// The magnitude with every leaf below 1 counted as 1, since it may be multiplied in last.
    pub span: f64,
    pub magnitude: f64,
    /// How far the errors of the leaves can move the result, in exact arithmetic.
    pub inherited: f64,
    pub terms: u16,
    pub degree: u16,
    pub fraction: u16,
    /// The binary exponents of the operands of logarithms among the leaves, added up. A compiler may
    /// turn `log(a) + log(b)` into `log(a * b)`, and this bounds the exponent of that product.
    pub logarithms: u8,
    /// The largest sum of the binary exponents of the divisors in any one term. A compiler may turn
    /// `a / b / c` into `a / (b * c)`, and this bounds the exponent of that product.
    pub divisors: u8,
}

impl Limits {
    /// Whether the product of two factors may be out of range, given the sizes of their binary
    /// exponents. A size of 0 means that there is no such factor.
    #[inline]
    fn may_overflow(&self, a: u8, b: u8) -> bool {
        a > 0 && b > 0 && a.saturating_add(b) > self.exponents
    }
}

impl Bounds {
    /// A leaf that is within `error` of `value`, and may have any number of digits.
    #[inline]
    pub fn leaf(value: f64, error: f64) -> Self {
        let magnitude = value.abs() + error;
        Self {
            span: magnitude.max(1.0),
            magnitude,
            inherited: error,
            terms: 1,
            degree: 1,
            fraction: u16::MAX,
            logarithms: 0,
            divisors: 0,
        }
    }

    #[inline]
    pub fn sum(self, other: Self, limits: &Limits) -> Self {
        let overflows = limits.may_overflow(self.logarithms, other.logarithms);
        Self {
            span: self.span + other.span,
            magnitude: self.magnitude + other.magnitude,
            inherited: if overflows { f64::INFINITY } else { self.inherited + other.inherited },
            terms: self.terms.saturating_add(other.terms),
            degree: self.degree.max(other.degree),
            fraction: self.fraction.max(other.fraction),
            logarithms: self.logarithms.saturating_add(other.logarithms),
            divisors: self.divisors.max(other.divisors),
        }
    }

    /// The product of two polynomials that have these `values`.
    #[inline]
    pub fn product(self, other: Self, values: [f64; 2], limits: &Limits) -> Self {
        let mut inherited = 0.0;
        if limits.may_overflow(self.divisors, other.divisors) {
            inherited = f64::INFINITY;
        } else if self.inherited + other.inherited != 0.0 {
            inherited = self.inherited * (values[1].abs() + other.error(limits))
                + other.inherited * (values[0].abs() + self.error(limits));
        }
        Self {
            span: self.span * other.span,
            magnitude: self.magnitude * other.magnitude,
            inherited,
            terms: self.terms.saturating_mul(other.terms),
            degree: self.degree.saturating_add(other.degree),
            fraction: self.fraction.saturating_add(other.fraction),
            logarithms: self.logarithms.max(other.logarithms),
            divisors: self.divisors.saturating_add(other.divisors),
        }
    }

    /// The most roundings that any one term goes through.
    #[inline]
    pub fn roundings(self) -> u32 {
        u32::from(self.terms - 1) + u32::from(self.degree - 1)
    }

    /// Whether no order of evaluation rounds.
    #[inline]
    pub fn is_exact(self, limits: &Limits) -> bool {
        let whole_digits = limits.digits.checked_sub(self.fraction.into());
        whole_digits.is_some_and(|digits| self.span <= (1u64 << digits) as f64)
    }

    /// How far roundings and flushed denormals can part a compiler's result from the interpreter's.
    pub fn rounding_error(self, limits: &Limits) -> f64 {
        let roundings = f64::from(self.roundings());
        // A compiler may round either way, which costs a unit. The interpreter's rounding costs half.
        let relative = 1.5 * limits.epsilon * roundings;
        if relative >= 1.0 {
            return f64::INFINITY;
        }
        // An intermediate result that is flushed to zero may then be multiplied by all the other
        // leaves, so the error from flushing scales with the span.
        let flushed = roundings * limits.smallest_normal * self.span;
        (self.magnitude * relative + flushed) / (1.0 - relative)
    }

    pub fn error(self, limits: &Limits) -> f64 {
        match self.roundings() {
            0 => self.inherited,
            _ => self.inherited + self.rounding_error(limits),
        }
    }
}
