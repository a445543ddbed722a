//! The operations that IEEE 754 defines.

use super::{Bounds, Doubt, Floats, Lane, odd_part};
use crate::ir::Scalar;

/// The lesser, with -0 below +0, and a NaN only if both are.
fn lesser(a: f64, b: f64) -> f64 {
    if b.is_nan() || !a.is_nan() && a.total_cmp(&b).is_le() { a } else { b }
}

fn greater(a: f64, b: f64) -> f64 {
    -lesser(-a, -b)
}

impl Floats {
    #[inline]
    pub fn neg(self, a: Lane) -> Lane {
        self.with_sign(a, -self.value(a))
    }

    #[inline]
    pub fn abs(self, a: Lane) -> Lane {
        self.with_sign(a, self.value(a).abs())
    }

    #[inline]
    fn with_sign(self, a: Lane, value: f64) -> Lane {
        let lane = self.result(self.inputs([a]), value, true, || self.bounds(a));
        if lane.doubt == Doubt::None { Lane { history: a.history, ..lane } } else { lane }
    }

    #[inline]
    pub fn add(self, a: Lane, b: Lane) -> Lane {
        self.sum(a, b, self.value(b))
    }

    #[inline]
    pub fn sub(self, a: Lane, b: Lane) -> Lane {
        self.sum(a, b, -self.value(b))
    }

    /// The sum of `a` and `y`, which is `b` with either sign.
    #[inline]
    fn sum(self, a: Lane, b: Lane, y: f64) -> Lane {
        let (sum, unrounded) = self.rounded_sum(self.value(a), y);
        self.polynomial(self.inputs([a, b]), sum, unrounded, || {
            let (a, b) = (self.bounds(a), self.bounds(b));
            Bounds {
                span: a.span + b.span,
                error: a.error + b.error,
                roundings: a.roundings.saturating_add(b.roundings).saturating_add(1),
                fraction: a.fraction.max(b.fraction),
            }
        })
    }

    #[inline]
    fn rounded_sum(self, x: f64, y: f64) -> (f64, bool) {
        let sum = self.round(x + y);
        // Taking the larger operand away from the sum never rounds.
        (sum, sum - x == y && sum - y == x)
    }

    #[inline]
    pub fn mul(self, a: Lane, b: Lane) -> Lane {
        let (x, y) = (self.value(a), self.value(b));
        let product = self.round(x * y);
        let odd = u128::from(odd_part(x).0) * u128::from(odd_part(y).0);
        let unrounded = match x == 0.0 || y == 0.0 {
            true => true,
            false => product != 0.0 && odd == odd_part(product).0.into(),
        };
        self.polynomial(self.inputs([a, b]), product, unrounded, || {
            let (a, b) = (self.bounds(a), self.bounds(b));
            Bounds {
                span: a.span * b.span,
                error: a.error * b.span + b.error * a.span,
                roundings: a.roundings.saturating_add(b.roundings).saturating_add(1),
                fraction: a.fraction.saturating_add(b.fraction),
            }
        })
    }

    /// The fused result, which is only as certain as a product and a sum would be.
    pub fn fma(self, a: Lane, b: Lane, c: Lane) -> Lane {
        let [x, y, z] = [a, b, c].map(|lane| self.value(lane));
        let fused = match self.scalar {
            Scalar::F32 => libm::fmaf(x as f32, y as f32, z as f32).into(),
            // Halves are so short that rounding to a double first cannot make a tie.
            _ => self.round(libm::fma(x, y, z)),
        };
        let split = self.add(self.mul(a, b), c);
        let agreed = split.doubt == Doubt::None;
        let lane = self.result(self.inputs([a, b, c]), fused, agreed, || self.bounds(split));
        if agreed { Lane { history: split.history, ..lane } } else { lane }
    }

    pub fn ldexp(self, a: Lane, exponent: Lane) -> Lane {
        let Some(exponent) = exponent.known().map(|bits| bits as i32) else { return Lane::POISON };
        let limits = self.promised();
        let factor = libm::scalbn(1.0, exponent);
        // Compilers multiply by the power, so it must be a number of the type.
        if (limits.smallest_normal..=1.0 / limits.smallest_normal).contains(&factor) {
            return self.mul(a, self.constant(factor));
        }
        let value = self.round(libm::scalbn(self.value(a), exponent));
        self.result(self.inputs([a]), value, false, || Bounds::around(value, f64::INFINITY))
    }

    pub fn min(self, a: Lane, b: Lane) -> Lane {
        self.one_of([a, b], lesser(self.value(a), self.value(b)), || true)
    }

    pub fn max(self, a: Lane, b: Lane) -> Lane {
        self.one_of([a, b], greater(self.value(a), self.value(b)), || true)
    }

    pub fn clamp(self, a: Lane, low: Lane, high: Lane) -> Lane {
        let [x, y, z] = [a, low, high].map(|lane| self.value(lane));
        if y > z {
            return Lane::POISON;
        }
        let ordered = || self.range(low)[1] <= self.range(high)[0];
        self.one_of([a, low, high], lesser(greater(x, y), z), ordered)
    }

    /// A result that is picked from the operands by their order.
    #[inline]
    fn one_of<const N: usize>(
        self,
        lanes: [Lane; N],
        value: f64,
        defined: impl Fn() -> bool,
    ) -> Lane {
        self.result(self.inputs(lanes), value, true, || {
            let error = lanes.into_iter().map(|lane| self.error(lane)).fold(0.0, f64::max);
            Bounds::around(value, if defined() { error } else { f64::INFINITY })
        })
    }

    /// A function that never falls, and whose results need no rounding.
    #[inline]
    pub fn staircase(self, a: Lane, function: impl Fn(f64) -> f64) -> Lane {
        let value = function(self.value(a));
        self.result(self.inputs([a]), value, true, || {
            let [low, high] = self.range(a).map(&function);
            let error = (value - low).max(high - value);
            Bounds::around(value, if self.error(a).is_finite() { error } else { f64::INFINITY })
        })
    }

    pub fn sign(self, a: Lane) -> Lane {
        self.staircase(a, |x| f64::from(i8::from(x > 0.0) - i8::from(x < 0.0)))
    }

    pub fn step(self, edge: Lane, a: Lane) -> Lane {
        let (x, y) = (self.value(edge), self.value(a));
        let value = if y < x { 0.0 } else { 1.0 };
        self.result(self.inputs([edge, a]), value, true, || {
            let error = self.error(edge) + self.error(a);
            let may_flip = if (x - y).abs() > error { 0.0 } else { 1.0 };
            Bounds::around(value, if error.is_finite() { may_flip } else { error })
        })
    }

    pub fn fract(self, a: Lane) -> Lane {
        let x = self.value(a);
        let (value, unrounded) = self.rounded_sum(x, -x.floor());
        self.result(self.inputs([a]), value, unrounded, || {
            let [low, high] = self.range(a);
            let may_wrap = if low.floor() == high.floor() { 0.0 } else { 1.0 };
            Bounds::around(value, self.error(a) + may_wrap + 1.5 * self.limits().epsilon)
        })
    }

    pub fn mantissa(self, a: Lane) -> Lane {
        let (value, _) = libm::frexp(self.value(a));
        if !value.is_finite() {
            return Lane::POISON;
        }
        self.result(self.inputs([a]), value, true, || Bounds::around(value, f64::INFINITY))
    }

    pub fn exponent(self, a: Lane) -> Lane {
        let value = self.decided(a).filter(|value| value.is_finite());
        Lane::or_poison(value.map(|value| Scalar::I32.encode_int(libm::frexp(value).1.into())))
    }

    /// A `bool` that depends on the operands' values.
    #[inline]
    pub fn test<const N: usize>(self, lanes: [Lane; N], test: impl Fn([f64; N]) -> bool) -> Lane {
        match lanes.iter().all(|&lane| self.decided(lane).is_some()) {
            true => Lane::new(test(lanes.map(|lane| self.value(lane))).into()),
            false => Lane::POISON,
        }
    }
}
