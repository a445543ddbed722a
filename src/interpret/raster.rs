//! What the fixed functions around a vertex or fragment shader do to its inputs and outputs.

use super::float::Floats;
use super::lane::Lane;
use crate::ir::{Scalar, Semantics};

/// How far interpolation may move a value that all vertices agree on. Vulkan asks that such arithmetic
/// be accurate "to about 1 part in 10^5".
const INTERPOLATION_ERROR: f64 = 1e-5;

/// The `f32` that a fragment gets by interpolation, when all vertices have these bits.
pub fn interpolated(bits: u64) -> Lane {
    let value = Scalar::F32.decode_float(bits);
    if bits == 0 {
        return Lane::new(bits);
    }
    let floats = Floats::plain(Scalar::F32, Semantics::Portable);
    floats.approximately(value, value.abs() * INTERPOLATION_ERROR)
}

/// Whether a point with these clip and cull distances is drawn. `None` if devices may disagree.
pub fn is_drawn(distances: impl IntoIterator<Item = Lane>, semantics: Semantics) -> Option<bool> {
    let floats = Floats::plain(Scalar::F32, semantics);
    let mut is_drawn = true;
    for distance in distances {
        floats.value(distance).is_finite().then_some(())?;
        is_drawn &= floats.compare(distance, Lane::new(0), |a, b| a >= b).known()? != 0;
    }
    Some(is_drawn)
}

/// Whether a depth is sure to be from 0 to 1.
pub fn is_valid_depth(depth: Lane, semantics: Semantics) -> bool {
    let [least, most] = Floats::plain(Scalar::F32, semantics).range(depth);
    0.0 <= least && most <= 1.0
}
