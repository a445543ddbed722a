//! Division and the transcendental functions. Each has the loosest of the error bounds that Vulkan,
//! GLSL, WGSL and Direct3D give it; `docs/floats.md` sets them side by side.

use std::f64::consts::{FRAC_PI_2, PI};

use super::{Bounds, Doubt, Floats, Lane};
use crate::ir::Scalar;

const UNBOUNDED: f64 = f64::INFINITY;

/// A number `n`, at least 1, for which the size of `x` is between 2^-n and 2^n.
fn exponent_size(x: f64) -> u8 {
    (libm::log2(x.abs()).abs() + 1.0) as u8
}

impl Floats {
    /// A lane that any compiler gives within `error` of the real number `value`.
    pub fn approximately(self, value: f64, error: f64) -> Lane {
        self.estimate([], value, error)
    }

    /// A constant that a compiler may round either way.
    pub fn rounded(self, value: f64) -> Lane {
        self.approximately(value, self.ulps(1.0, value))
    }

    /// The result of a function of the lanes `from`, within `error` of the real number `value`.
    fn estimate<const N: usize>(self, from: [Lane; N], value: f64, error: f64) -> Lane {
        let rounded = self.round(value);
        let flushed = self.limits().smallest_normal;
        self.bounded(
            from,
            rounded,
            Bounds::leaf(rounded, error + (rounded - value).abs() + flushed),
        )
    }

    /// A result that is in doubt even if the lanes `from` are not.
    fn bounded<const N: usize>(self, from: [Lane; N], value: f64, bounds: Bounds) -> Lane {
        if self.inputs(from).doubt == Doubt::Poison {
            return Lane::POISON;
        }
        Lane { doubt: Doubt::Bounded, history: self.history(value, bounds), ..self.constant(value) }
    }

    /// At least `count` units in the last place of `value`.
    pub(super) fn ulps(self, count: f64, value: f64) -> f64 {
        count * self.limits().epsilon * value.abs()
    }

    /// `half` if the type is `f16`, and otherwise `single`.
    fn half_or(self, half: f64, single: f64) -> f64 {
        if self.scalar == Scalar::F16 { half } else { single }
    }

    /// Applies a function that is monotonic or convex, so that its largest error is at one end of
    /// the operand's range. `own_error` takes an operand and its result and gives the error of the
    /// function itself, which is infinite outside the domain.
    fn curve(self, a: Lane, function: fn(f64) -> f64, own_error: impl Fn(f64, f64) -> f64) -> Lane {
        let x = self.value(a);
        let value = function(x);
        let [low, high] = self.range(a).map(|end| {
            let result = if end == x { value } else { function(end) };
            (result - value).abs() + own_error(end, result)
        });
        let error =
            if (low + high + self.error(a)).is_finite() { low.max(high) } else { UNBOUNDED };
        self.estimate([a], value, error)
    }

    /// `error` if `x` is a positive normal number, and otherwise an unbounded error.
    fn if_positive(self, x: f64, error: f64) -> f64 {
        let limits = self.limits();
        if (limits.smallest_normal..=limits.largest).contains(&x) { error } else { UNBOUNDED }
    }

    /// Whether every value that a compiler may have for `a` is normal and has a normal reciprocal.
    fn is_divisor(self, a: Lane) -> bool {
        let (size, error) = (self.value(a).abs(), self.error(a));
        let least = self.limits().smallest_normal;
        size - error >= least && size + error <= 1.0 / least
    }

    /// Divides `a` by `b`. The error is bounded as for `a * (1 / b)`, since a compiler may spread
    /// the division over the terms of `a` and move it among the factors around it.
    pub fn div(self, a: Lane, b: Lane) -> Lane {
        let (x, y) = (self.value(a), self.value(b));
        let moved = 1.0 / (y.abs() - self.error(b)) - 1.0 / y.abs();
        let leaf = Bounds::leaf(1.0 / y, if self.is_divisor(b) { moved } else { UNBOUNDED });
        let reciprocal = Bounds {
            divisors: exponent_size(y),
            // Three roundings cover a reciprocal's 2.5 units and the product. There may be one
            // reciprocal for each factor of `b`.
            degree: self.bounds(b).degree.saturating_mul(3),
            ..leaf
        };
        let reciprocal = self.bounded([b], self.round(1.0 / y), reciprocal);
        let bounds = self.joined(a, reciprocal, |a, b| a.product(b, [x, 1.0 / y], self.limits()));
        self.bounded([a, b], self.round(x / y), bounds)
    }

    /// `a - b * whole(a / b)`, where `whole` rounds down or toward zero.
    pub fn modulo(self, a: Lane, b: Lane, whole: fn(f64) -> f64) -> Lane {
        let quotient = self.div(a, b);
        let times = self.staircase(quotient, whole);
        let direct = self.sub(a, self.mul(b, times));
        // Compilers also compute `b * (a / b - whole(a / b))`, which keeps the quotient's error.
        let factored = self.mul(b, self.sub(quotient, times));
        self.estimate([direct], self.value(direct), self.error(direct) + self.error(factored))
    }

    /// The square root, with the error of `1 / rsq(a)`. An exact 0 is trusted to give 0.
    pub fn sqrt(self, a: Lane) -> Lane {
        if self.is_zero(a) {
            return self.estimate([a], 0.0, 0.0);
        }
        self.curve(a, f64::sqrt, |x, y| self.if_positive(x, self.ulps(5.0, y)))
    }

    fn is_zero(self, a: Lane) -> bool {
        self.range(a) == [0.0; 2]
    }

    /// The reciprocal square root. Direct3D allows an error of 2^-21: four units in the last place.
    pub fn rsq(self, a: Lane) -> Lane {
        self.curve(a, |x| 1.0 / x.sqrt(), |x, y| self.if_positive(x, self.ulps(4.0, y)))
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

    /// `exp` or `exp2`, within `4 + 3|x|` units in the last place. The specifications' tables give
    /// `3 + 2|x|`. One more unit covers Direct3D's 2^-21, and one more `|x|` covers the rounding of
    /// the sum when `exp(x) * exp(y)` becomes `exp(x + y)`.
    pub fn exponential(self, a: Lane, function: fn(f64) -> f64) -> Lane {
        let units = 4.0 + 3.0 * self.bounds(a).magnitude;
        self.curve(a, function, |_, y| self.ulps(units, y))
    }

    /// `log` or `log2`. Direct3D allows `log2` 2^-21, which is four units, and `log` is that times a
    /// rounded constant.
    pub fn logarithm(self, a: Lane, function: fn(f64) -> f64) -> Lane {
        let near_one = 2f64.powf(self.half_or(-7.0, -21.0));
        let units = self.half_or(3.0, 6.0);
        let mut lane =
            self.curve(a, function, |x, y| self.if_positive(x, near_one.max(self.ulps(units, y))));
        lane.history.logarithms = exponent_size(self.value(a));
        lane
    }

    /// `a` to the power `b`, with the error of `exp2(b * log2(a))`. Every compiler is trusted to
    /// give 0 for a positive power of an exact 0.
    pub fn pow(self, a: Lane, b: Lane) -> Lane {
        if self.is_zero(a) && self.range(b)[0] > 0.0 {
            return self.estimate([a, b], 0.0, 0.0);
        }
        self.exponential(self.mul(b, self.logarithm(a, libm::log2)), libm::exp2)
    }

    /// The sine or cosine. An `f32` may be off by 2^-10, and not only the 2^-11 of the other
    /// specifications, since Direct3D allows 0.0008.
    pub fn wave(self, a: Lane, function: fn(f64) -> f64) -> Lane {
        let (x, inherited) = (self.value(a), self.error(a));
        let own = 2f64.powf(self.half_or(-7.0, -10.0));
        let error = if x.abs() + inherited <= PI { inherited + own } else { UNBOUNDED };
        self.estimate([a], function(x), error)
    }

    fn atan_error(self, result: f64) -> f64 {
        self.ulps(self.half_or(5.0, 4096.0), result)
    }

    pub fn atan(self, a: Lane) -> Lane {
        self.curve(a, libm::atan, |_, y| self.atan_error(y))
    }

    /// The error is unbounded if either operand may be zero, since WGSL gives no bound there.
    pub fn atan2(self, y: Lane, x: Lane) -> Lane {
        let value = libm::atan2(self.value(y), self.value(x));
        // If the point (x, y) moves by some fraction of its distance from the origin, its angle
        // changes by at most that fraction of a right angle.
        let moved = libm::hypot(self.error(y), self.error(x));
        let turned = FRAC_PI_2 * moved / libm::hypot(self.value(y), self.value(x));
        let error = turned + self.atan_error(value.abs() + turned);
        let defined = self.is_divisor(x) && self.is_divisor(y);
        self.estimate([y, x], value, if defined { error } else { UNBOUNDED })
    }

    /// The arc sine or cosine, with the error of an `atan2` of `a` and `sqrt(1 - a * a)`.
    pub fn arc(self, a: Lane, function: fn(f64) -> f64) -> Lane {
        self.curve(a, function, |x, y| {
            let square_error = self.ulps(2.0, 1.0);
            let least_square = 1.0 - x * x - square_error;
            let root_error = square_error / (2.0 * least_square.sqrt()) + self.ulps(5.0, 1.0);
            let allowed_by_wgsl = self.half_or(3.91e-3, 6.81e-5);
            self.if_positive(least_square, allowed_by_wgsl.max(root_error + self.atan_error(y)))
        })
    }

    /// The relative error of `cosh(x)`, computed as `(exp(x) + exp(-x)) / 2`. It is unbounded once
    /// the result is too large to divide by.
    fn cosh_error(self, x: f64) -> f64 {
        let in_range = x.abs() <= self.half_or(10.0, 87.0);
        if in_range { self.ulps(6.0 + 2.0 * x.abs(), 1.0) } else { UNBOUNDED }
    }

    /// The hyperbolic sine or cosine.
    pub fn hyperbolic(self, a: Lane, function: fn(f64) -> f64) -> Lane {
        self.curve(a, function, |x, _| self.cosh_error(x) * libm::cosh(x))
    }

    /// The hyperbolic tangent, with the error of `sinh / cosh`, or WGSL's 10^-5 if that is larger.
    pub fn tanh(self, a: Lane) -> Lane {
        self.curve(a, libm::tanh, |x, _| (2.0 * self.cosh_error(x) + self.ulps(4.0, 1.0)).max(1e-5))
    }
}
