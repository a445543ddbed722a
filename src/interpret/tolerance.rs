//! How far one lane of a result may be from the interpreter's value.

use std::fmt;

use super::UndefinedKind;
use super::float::Floats;
use super::lane::{Doubt, Lane};
use crate::ir::{Scalar, Semantics};

/// What a correct compiler may leave in a lane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Tolerance {
    /// Only the interpreter's bits.
    SameBits,
    /// Any float within this distance. Even at 0, a zero's sign and a NaN's bits may differ.
    Within(f32),
}

impl Tolerance {
    /// No specification bounds the lane's error, so it cannot be checked.
    pub const UNBOUNDED: Self = Self::Within(f32::INFINITY);

    /// The tolerance of a lane that a run has left in a result.
    #[inline]
    pub fn of(lane: Lane, scalar: Scalar, semantics: Semantics) -> Result<Self, UndefinedKind> {
        let floats = Floats::plain(scalar, semantics);
        match lane.doubt {
            Doubt::Poison => Err(UndefinedKind::PoisonResult),
            _ if !scalar.is_float() => Ok(Self::SameBits),
            // Even a copy may flush a denormal, or assume that there is no NaN or infinity.
            Doubt::None if semantics == Semantics::Portable && !floats.is_ordinary(lane) => {
                Err(UndefinedKind::PoisonResult)
            }
            Doubt::None if floats.bits(lane).is_some() => Ok(Self::SameBits),
            Doubt::None => Ok(Self::Within(0.0)),
            // `min` also replaces a NaN.
            _ => Ok(Self::Within((floats.error(lane) as f32).next_up().min(f32::INFINITY))),
        }
    }

    /// How far the value may be off.
    pub fn distance(self) -> f64 {
        match self {
            Self::SameBits => 0.0,
            Self::Within(distance) => distance.into(),
        }
    }

    /// Whether a correct compiler may leave `actual` where the interpreter has `expected`.
    pub fn allows(self, scalar: Scalar, expected: u64, actual: u64) -> bool {
        if expected == actual || self == Self::UNBOUNDED {
            return true;
        }
        let Self::Within(distance) = self else { return false };
        let (expected, actual) = (scalar.decode_float(expected), scalar.decode_float(actual));
        (expected - actual).abs() <= distance.into() || expected.is_nan() && actual.is_nan()
    }
}

/// Says what a lane should have held, within what distance, and what it held.
pub(super) fn write_values(
    f: &mut fmt::Formatter<'_>,
    scalar: Scalar,
    expected: u64,
    distance: f64,
    actual: Option<u64>,
    is_undefined: bool,
) -> fmt::Result {
    let show = |bits: u64| match scalar {
        _ if scalar.is_float() => format!("{:?} ({bits:#x})", scalar.decode_float(bits)),
        _ if scalar.is_signed() => format!("{} ({bits:#x})", scalar.sign_extend(bits)),
        _ => format!("{bits} ({bits:#x})"),
    };
    write!(f, "expected {}", show(expected))?;
    if distance > 0.0 {
        write!(f, " within {distance:.1e}")?;
    }
    if is_undefined {
        return f.write_str(", got an undefined value");
    }
    write!(f, ", got {}", actual.map_or("nothing".into(), show))
}
