//! Conversions to and from floats.

use super::{Bounds, Doubt, Floats, Lane, Rules};
use crate::ir::Scalar;

/// A scaled value nearer than this to halfway between two integers packs to poison, since the
/// scaling rounds and a tie may go either way.
const TIE_MARGIN: f64 = 1.0 / 32.0;

/// The least and the most that an integer type holds.
fn extremes(scalar: Scalar) -> [i128; 2] {
    let all = i128::from(scalar.mask());
    if scalar.is_signed() { [-(all / 2) - 1, all / 2] } else { [0, all] }
}

impl Floats {
    /// The bounds of a value that was within `error`, and has then been rounded.
    pub(super) fn once_rounded(self, value: f64, error: f64) -> Bounds {
        let rounding = self.ulps(1.5, value.abs() + error) + self.limits().smallest_normal;
        Bounds::leaf(value, error + rounding)
    }

    pub fn convert_float(self, a: Lane, from: Self) -> Lane {
        let (original, value) = (from.value(a), self.round(from.value(a)));
        let bounds = || self.once_rounded(value, from.error(a));
        self.result(from.inputs([a]), value, value == original && !self.may_shorten(value), bounds)
    }

    pub fn convert_integer(self, number: i128) -> Lane {
        let value = match self.scalar {
            // Going through a double would round twice.
            Scalar::F32 => (number as f32).into(),
            _ => self.round(number as f64),
        };
        let unrounded = value as i128 == number && !self.may_shorten(value);
        let lane = self.result(self.inputs([]), value, unrounded, || self.once_rounded(value, 0.0));
        Lane { encoding: Doubt::None, ..lane }
    }

    /// Whether converting `a` to an integer may be undefined behaviour, as it is in SPIR-V when the
    /// result does not fit.
    pub fn conversion_traps(self, a: Lane, to: Scalar) -> bool {
        let [least, most] = extremes(to);
        let fits = |end: f64| !end.is_nan() && (least..=most).contains(&(end as i128));
        let may_overflow = || a.doubt == Doubt::Poison || !self.range(a).into_iter().all(fits);
        self.rules == Rules::Portable && to.is_int() && may_overflow()
    }

    /// The bits of `a` as an integer or `bool`, if every compiler gives the same.
    pub fn truncate(self, a: Lane, to: Scalar) -> Option<u64> {
        if to == Scalar::Bool {
            return self.compare(a, self.constant(0.0), |x, zero| x != zero).known();
        }
        let [least, most] = extremes(to);
        let number = self.decide(a, |x| {
            // GLSL leaves even -0.5 undefined as an unsigned integer.
            let wrong_sign = x < 0.0 && !to.is_signed() && self.rules == Rules::Portable;
            (!x.is_nan() && !wrong_sign).then_some(x as i128)
        })??;
        (least..=most).contains(&number).then(|| number as u64 & to.mask())
    }

    pub fn pack_half(self, a: Lane) -> Option<u64> {
        let halves = Self::new(Scalar::F16, self.rules);
        let half = halves.convert_float(a, self);
        // The packed bits show a zero's sign, so a zero keeps whatever was known of its sign.
        let encoding = if self.value(a) == 0.0 { a.encoding } else { half.encoding };
        halves.bits(Lane { encoding, ..half })
    }

    /// Packs `a` as a normalized integer of type `field`; `None` if compilers may disagree on it.
    pub fn pack_norm(self, a: Lane, field: Scalar) -> Option<u64> {
        let least = if field.is_signed() { -1.0 } else { 0.0 };
        let number = self.decide(a, |x| {
            let scaled = x.clamp(least, 1.0) * extremes(field)[1] as f64;
            let clear_of_tie = (scaled - scaled.round()).abs() <= 0.5 - TIE_MARGIN;
            clear_of_tie.then(|| scaled.round() as i64)
        })??;
        Some(field.encode_int(number))
    }

    pub fn unpack_norm(self, bits: u64, field: Scalar) -> Lane {
        let number = if field.is_signed() { field.sign_extend(bits) } else { bits as i64 };
        let value = (number as f64 / extremes(field)[1] as f64).max(-1.0);
        self.approximately(value, self.ulps(3.0, value))
    }
}
