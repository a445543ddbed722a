//! Division and the transcendental functions, each with the looser of the error bounds in Vulkan's
//! "Precision of Individual Operations" and WGSL's "Accuracy of Concrete Floating Point Expressions".

use std::f64::consts::{FRAC_PI_2, PI};

use super::{Bounds, Doubt, Floats, Lane};
use crate::ir::Scalar;

const UNBOUNDED: f64 = f64::INFINITY;

impl Floats {
    /// A lane that any compiler gives within `error` of the real number `value`.
    pub fn approximately(self, value: f64, error: f64) -> Lane {
        self.estimate([], value, error, 1.0)
    }

    /// A constant that a compiler may round either way.
    pub fn rounded(self, value: f64) -> Lane {
        self.approximately(value, self.ulps(1.0, value))
    }

    fn estimate<const N: usize>(self, from: [Lane; N], value: f64, error: f64, span: f64) -> Lane {
        if self.inputs(from).doubt == Doubt::Poison {
            return Lane::POISON;
        }
        let rounded = self.round(value);
        let flushed = self.promised().smallest_normal;
        let bounds = Bounds::around(rounded, error + (rounded - value).abs() + flushed);
        let history = self.history(rounded, Bounds { span: bounds.span.max(span), ..bounds });
        Lane { doubt: Doubt::Bounded, history, ..self.constant(rounded) }
    }

    /// At least `count` units in the last place of `value`.
    fn ulps(self, count: f64, value: f64) -> f64 {
        count * self.promised().epsilon * value.abs()
    }

    /// A figure that depends on the width.
    fn half_or(self, half: f64, single: f64) -> f64 {
        if self.scalar == Scalar::F16 { half } else { single }
    }

    /// A function that strays farthest at the ends of any range. `own_error` gives the error at one
    /// operand and result, which is infinite outside the domain.
    fn curve(self, a: Lane, function: fn(f64) -> f64, own_error: impl Fn(f64, f64) -> f64) -> Lane {
        let x = self.value(a);
        let value = function(x);
        let [low, high] = self.range(a).map(|end| {
            let result = if end == x { value } else { function(end) };
            (result - value).abs() + own_error(end, result)
        });
        let error =
            if (low + high + self.error(a)).is_finite() { low.max(high) } else { UNBOUNDED };
        self.estimate([a], value, error, 1.0)
    }

    /// `error` if `x` is a positive normal number.
    fn if_positive(self, x: f64, error: f64) -> f64 {
        let limits = self.promised();
        if (limits.smallest_normal..=limits.largest).contains(&x) { error } else { UNBOUNDED }
    }

    /// Whether all that a compiler may have for `a` can be divided by.
    fn is_divisor(self, a: Lane) -> bool {
        let (size, error) = (self.value(a).abs(), self.error(a));
        let least = self.promised().smallest_normal;
        size - error >= least && size + error <= 1.0 / least
    }

    /// 2.5 units, and one more for a product with the reciprocal. The division may be spread over
    /// the terms of `a` and the factors of `b`.
    pub fn div(self, a: Lane, b: Lane) -> Lane {
        let least_divisor = self.value(b).abs() - self.error(b);
        let span = self.bounds(a).span;
        let largest = span / least_divisor;
        let divisions = 1.0 + f64::from(self.bounds(b).roundings);
        let inherited = (self.error(a) + largest * self.error(b)) / least_divisor;
        let error = inherited + self.ulps(3.5 * divisions, largest);
        let error = if self.is_divisor(b) { error } else { UNBOUNDED };
        self.estimate([a, b], self.value(a) / self.value(b), error, span.max(largest))
    }

    /// Inherited from `1 / rsq(a)`, so not defined at zero.
    pub fn sqrt(self, a: Lane) -> Lane {
        self.curve(a, f64::sqrt, |x, y| self.if_positive(x, self.ulps(5.0, y)))
    }

    pub fn rsq(self, a: Lane) -> Lane {
        self.curve(a, |x| 1.0 / x.sqrt(), |x, y| self.if_positive(x, self.ulps(2.0, y)))
    }

    pub fn smoothstep(self, low: Lane, high: Lane, a: Lane) -> Lane {
        let width = self.sub(high, low);
        let t = self.div(self.sub(a, low), width);
        if self.value(width) <= 0.0 {
            return Lane::POISON;
        }
        // Multiplied out, the formula is 3t^2 - 2t^3: its terms sum to 5 at most, in four steps.
        let polynomial = |t: f64| t.clamp(0.0, 1.0).powi(2) * (3.0 - 2.0 * t.clamp(0.0, 1.0));
        self.curve(t, polynomial, |_, _| self.ulps(4.0, 5.0))
    }

    pub fn exponential(self, a: Lane, function: fn(f64) -> f64) -> Lane {
        self.curve(a, function, |x, y| self.ulps(3.0 + 2.0 * x.abs(), y))
    }

    pub fn logarithm(self, a: Lane, function: fn(f64) -> f64) -> Lane {
        let near_one = 2f64.powf(self.half_or(-7.0, -21.0));
        self.curve(a, function, |x, y| self.if_positive(x, near_one.max(self.ulps(3.0, y))))
    }

    /// The sine or cosine. Singles get twice the tables' bound, to leave room for Direct3D's.
    pub fn wave(self, a: Lane, function: fn(f64) -> f64) -> Lane {
        let (x, inherited) = (self.value(a), self.error(a));
        let own = 2f64.powf(self.half_or(-7.0, -10.0));
        let error = if x.abs() + inherited <= PI { inherited + own } else { UNBOUNDED };
        self.estimate([a], function(x), error, 1.0)
    }

    fn atan_error(self, result: f64) -> f64 {
        self.ulps(self.half_or(5.0, 4096.0), result.abs().max(1.0))
    }

    pub fn atan(self, a: Lane) -> Lane {
        self.curve(a, libm::atan, |_, y| self.atan_error(y))
    }

    /// WGSL bounds it only where neither operand is zero.
    pub fn atan2(self, y: Lane, x: Lane) -> Lane {
        let value = libm::atan2(self.value(y), self.value(x));
        let moved = libm::hypot(self.error(y), self.error(x));
        let turned = FRAC_PI_2 * moved / libm::hypot(self.value(y), self.value(x));
        let error = turned + self.atan_error(value.abs() + turned);
        let defined = self.is_divisor(x) && self.is_divisor(y);
        self.estimate([y, x], value, if defined { error } else { UNBOUNDED }, 1.0)
    }

    /// The arc sine or cosine, inherited from an `atan2` of `a` and `sqrt(1 - a * a)`.
    pub fn arc(self, a: Lane, function: fn(f64) -> f64) -> Lane {
        self.curve(a, function, |x, y| {
            let square_error = self.ulps(2.0, 1.0);
            let least_square = 1.0 - x * x - square_error;
            let root_error = square_error / (2.0 * least_square.sqrt()) + self.ulps(5.0, 1.0);
            self.if_positive(least_square, root_error + self.atan_error(y))
        })
    }

    /// The relative error of half the sum of `exp(x)` and `exp(-x)`, while that is a divisor.
    fn cosh_error(self, x: f64) -> f64 {
        let in_range = x.abs() <= self.half_or(10.0, 87.0);
        if in_range { self.ulps(5.0 + 2.0 * x.abs(), 1.0) } else { UNBOUNDED }
    }

    /// The hyperbolic sine or cosine.
    pub fn hyperbolic(self, a: Lane, function: fn(f64) -> f64) -> Lane {
        self.curve(a, function, |x, _| self.cosh_error(x) * libm::cosh(x))
    }

    pub fn tanh(self, a: Lane) -> Lane {
        self.curve(a, libm::tanh, |x, _| (2.0 * self.cosh_error(x) + self.ulps(4.0, 1.0)).max(1e-5))
    }
}
