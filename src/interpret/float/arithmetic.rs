//! Sums, products and changes of sign: the arithmetic that a compiler may rearrange.

use super::{Bounds, Doubt, Floats, Lane, odd_part};
use crate::ir::Scalar;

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
        self.polynomial(self.inputs([a, b]), sum, unrounded, || self.sum_bounds(a, b))
    }

    /// The bounds of the sum or the difference.
    #[inline]
    pub(super) fn sum_bounds(self, a: Lane, b: Lane) -> Bounds {
        self.joined(a, b, |a, b| a.sum(b, self.limits()))
    }

    /// The rounded sum, and whether it equals the exact sum.
    #[inline]
    pub(super) fn rounded_sum(self, x: f64, y: f64) -> (f64, bool) {
        let sum = self.round(x + y);
        // Subtracting the larger operand from the sum never rounds, so this test for exactness is
        // itself reliable.
        (sum, sum - x == y && sum - y == x)
    }

    #[inline]
    pub fn mul(self, a: Lane, b: Lane) -> Lane {
        let (x, y) = (self.value(a), self.value(b));
        let product = self.round(x * y);
        // A product is unrounded if its significant digits are those of the factors, multiplied.
        let odd = u128::from(odd_part(x).0) * u128::from(odd_part(y).0);
        let unrounded = x == 0.0 || y == 0.0 || product != 0.0 && odd == odd_part(product).0.into();
        self.polynomial(self.inputs([a, b]), product, unrounded, || {
            self.joined(a, b, |a, b| a.product(b, [x, y], self.limits()))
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
        let limits = self.limits();
        let factor = libm::scalbn(1.0, exponent);
        // Compilers multiply by 2^exponent, so the error is bounded only if that factor and its
        // reciprocal are normal numbers.
        if (limits.smallest_normal..=1.0 / limits.smallest_normal).contains(&factor) {
            return self.mul(a, self.constant(factor));
        }
        let value = self.round(libm::scalbn(self.value(a), exponent));
        self.result(self.inputs([a]), value, false, || Bounds::leaf(value, f64::INFINITY))
    }
}
