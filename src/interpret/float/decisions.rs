//! Operations that decide something about a float: comparisons, `min` and `max`, and rounding.
//!
//! An answer is beyond doubt only if everything within the operands' error bounds gives that answer.
//! Two exact operands are not always enough, because a compiler may move terms from one side to the
//! other. With `x = -8`, both sides of `x + 8 < 1e-7` are exact and the answer is true. But the
//! compiler may test `x < 1e-7 - 8`, where the right side rounds to -8, and that is false. So `a < b`
//! is judged by the bounds of `a - b`, which describe every way to divide the terms between the sides.

use super::{Bounds, Doubt, Floats, Inputs, Lane, Rules};
use crate::ir::Scalar;

/// The lesser, with -0 below +0, and a NaN only if both are.
fn lesser(a: f64, b: f64) -> f64 {
    if b.is_nan() || !a.is_nan() && a.total_cmp(&b).is_le() { a } else { b }
}

fn greater(a: f64, b: f64) -> f64 {
    -lesser(-a, -b)
}

impl Inputs {
    /// These inputs, for a result that is the same whatever their errors. Their doubt then affects
    /// only the sign of a zero result.
    #[inline]
    fn decided(self) -> Self {
        Self { doubt: Doubt::None, zero_sign: self.zero_sign.max(self.doubt), ordinary: true }
    }
}

impl Floats {
    /// Whether every compiler has exactly the interpreter's value for `a`.
    #[inline]
    fn is_certain(self, a: Lane) -> bool {
        a.doubt == Doubt::None && (self.rules == Rules::Exact || self.is_ordinary(a))
    }

    /// Whether `a` has terms or factors that a compiler may move to the other side of a comparison.
    #[inline]
    fn has_movable_terms(self, a: Lane) -> bool {
        self.rules == Rules::Portable && (a.history.terms > 1 || a.history.degree > 1)
    }

    /// Whether every compiler finds the true order of two lanes, even if they are equal.
    #[inline]
    fn compares_exactly(self, a: Lane, b: Lane) -> bool {
        let movable = self.has_movable_terms(a) || self.has_movable_terms(b);
        self.is_certain(a)
            && self.is_certain(b)
            && (!movable || self.sum_bounds(a, b).is_exact(self.limits()))
    }

    /// How far a compiler's idea of `a - b` may be from the interpreter's.
    fn margin(self, a: Lane, b: Lane) -> f64 {
        if a.doubt == Doubt::Poison || b.doubt == Doubt::Poison {
            f64::INFINITY
        } else if self.has_movable_terms(a) || self.has_movable_terms(b) {
            self.sum_bounds(a, b).error(self.limits())
        } else {
            self.error(a) + self.error(b)
        }
    }

    /// Whether two lanes differ by more than their errors, so that all compilers order them alike.
    fn are_apart(self, a: Lane, b: Lane) -> bool {
        (self.value(a) - self.value(b)).abs() > self.margin(a, b)
    }

    /// A `bool` that depends on the order of two lanes, or poison if compilers may disagree on that.
    #[inline]
    pub fn compare(self, a: Lane, b: Lane, test: impl Fn(f64, f64) -> bool) -> Lane {
        let decided = self.compares_exactly(a, b) || self.are_apart(a, b);
        Lane::or_poison(decided.then(|| test(self.value(a), self.value(b)).into()))
    }

    /// The result of `answer` for `a`, if it is the same for every value that a compiler may have
    /// for `a`. Each result must come from one unbroken range of numbers, since only the ends of
    /// the error range are tried.
    #[inline]
    pub(super) fn decide<T: PartialEq>(self, a: Lane, answer: impl Fn(f64) -> T) -> Option<T> {
        if self.is_certain(a) {
            return Some(answer(self.value(a)));
        }
        let [low, high] = self.range(a);
        let bounded = a.doubt != Doubt::Poison && (high - low).is_finite();
        Some(answer(self.value(a)))
            .filter(|own| bounded && answer(low) == *own && answer(high) == *own)
    }

    /// Applies a test such as "is NaN" to `a`. The result is poison if compilers may disagree.
    pub fn classify(self, a: Lane, test: impl Fn(f64) -> bool) -> Lane {
        Lane::or_poison(self.decide(a, test).map(u64::from))
    }

    pub fn min(self, a: Lane, b: Lane) -> Lane {
        self.pick([a, b], lesser(self.value(a), self.value(b)))
    }

    pub fn max(self, a: Lane, b: Lane) -> Lane {
        self.pick([a, b], greater(self.value(a), self.value(b)))
    }

    pub fn clamp(self, a: Lane, low: Lane, high: Lane) -> Lane {
        let [x, y, z] = [a, low, high].map(|lane| self.value(lane));
        if y > z {
            return Lane::POISON;
        }
        let value = lesser(greater(x, y), z);
        let exact_limits = low.doubt == Doubt::None && high.doubt == Doubt::None;
        if exact_limits || self.range(low)[1] <= self.range(high)[0] {
            return self.pick([a, low, high], value);
        }
        self.undecided([a, low, high], value, f64::INFINITY)
    }

    /// A result that may be off by `error`, because compilers may decide otherwise.
    fn undecided<const N: usize>(self, from: [Lane; N], value: f64, error: f64) -> Lane {
        self.result(self.inputs(from), value, false, || Bounds::leaf(value, error))
    }

    /// The result of `min`, `max` or `clamp`: the operand equal to `value`, with more error if
    /// compilers may pick another operand or round differently.
    #[inline]
    fn pick<const N: usize>(self, lanes: [Lane; N], value: f64) -> Lane {
        let picked = lanes.iter().position(|&lane| self.value(lane) == value).unwrap_or(0);
        let winner = lanes[picked];
        let mut added = None;
        for (index, &other) in lanes.iter().enumerate() {
            if index == picked || self.compares_exactly(winner, other) {
                continue;
            }
            // `min(x + b, c)` may become `min(x, c - b) + b`, which gives `c` only after two roundings.
            // For a `c` of zero, neither of them rounds.
            let error = if !self.are_apart(winner, other) {
                self.margin(winner, other)
            } else if self.has_movable_terms(other) && self.range(winner) != [0.0; 2] {
                self.sum_bounds(winner, other).rounding_error(self.limits())
            } else {
                continue;
            };
            *added.get_or_insert(0.0) += 2.0 * error;
        }
        if let Some(added) = added {
            return self.undecided(lanes, value, self.error(winner) + added);
        }
        let inputs = Inputs { doubt: winner.doubt, ..self.inputs(lanes).decided() };
        self.result(inputs, value, true, || Bounds::leaf(value, self.error(winner)))
    }

    /// Applies a function that rises in steps, such as `floor`. Its results need no rounding.
    #[inline]
    pub fn staircase(self, a: Lane, function: impl Fn(f64) -> f64) -> Lane {
        if let Some(value) = self.decide(a, &function) {
            return self
                .result(self.inputs([a]).decided(), value, true, || Bounds::leaf(value, 0.0));
        }
        let value = function(self.value(a));
        let [low, high] = self.range(a).map(function);
        let error = (value - low).max(high - value);
        self.undecided([a], value, if self.error(a).is_finite() { error } else { f64::INFINITY })
    }

    pub fn sign(self, a: Lane) -> Lane {
        self.staircase(a, |x| f64::from(i8::from(x > 0.0) - i8::from(x < 0.0)))
    }

    pub fn step(self, edge: Lane, a: Lane) -> Lane {
        let value = if self.value(a) < self.value(edge) { 0.0 } else { 1.0 };
        if self.compares_exactly(edge, a) || self.are_apart(edge, a) {
            let inputs = self.inputs([edge, a]).decided();
            return self.result(inputs, value, true, || Bounds::leaf(value, 0.0));
        }
        let bounded = self.margin(edge, a).is_finite();
        self.undecided([edge, a], value, if bounded { 1.0 } else { f64::INFINITY })
    }

    /// `a - floor(a)`. Taking the floor from any of the terms of `a` adds at most 1 to the span.
    pub fn fract(self, a: Lane) -> Lane {
        let (x, one) = (self.value(a), self.constant(1.0));
        let (value, unrounded) = self.rounded_sum(x, -x.floor());
        let exact = unrounded && !self.may_shorten(value) && self.compares_exactly(a, one);
        self.result(self.inputs([a]), value, exact, || {
            let may_wrap = if self.decide(a, f64::floor).is_some() { 0.0 } else { 1.0 };
            self.once_rounded(value, self.margin(a, one) + may_wrap)
        })
    }

    /// The exponent that `frexp` gives, if every compiler finds the same.
    fn decided_exponent(self, a: Lane) -> Option<i32> {
        let (_, exponent) = self.decide(a, |x| (x.partial_cmp(&0.0), libm::frexp(x).1))?;
        self.value(a).is_finite().then_some(exponent)
    }

    pub fn mantissa(self, a: Lane) -> Lane {
        let (value, _) = libm::frexp(self.value(a));
        if !value.is_finite() {
            return Lane::POISON;
        }
        self.result(self.inputs([a]), value, true, || {
            let scaled = |exponent: i32| libm::scalbn(self.error(a), -exponent);
            Bounds::leaf(value, self.decided_exponent(a).map_or(f64::INFINITY, scaled))
        })
    }

    pub fn exponent(self, a: Lane) -> Lane {
        let exponent = self.decided_exponent(a);
        Lane::or_poison(exponent.map(|exponent| Scalar::I32.encode_int(exponent.into())))
    }
}
