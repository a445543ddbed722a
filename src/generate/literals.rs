//! The numbers that constants and inputs hold. Both come from one distribution, rich in edge
//! values, so that what breaks a constant folder also reaches the code that was not folded.

use std::mem;

use super::Generator;
use super::range::{Range, power_of_two};
use super::swarm::Topic;
use crate::ir::{Constant, InstKind, Scalar, Shape, Src, Type};

/// Spreads two bytes over 64 bits.
fn scramble([kind, detail]: [u8; 2]) -> u64 {
    let product = u64::from(u16::from_be_bytes([kind, detail])).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ (product >> 29)
}

fn integer(scalar: Scalar, bytes @ [kind, detail]: [u8; 2]) -> u64 {
    let sign = 1 << (scalar.bits() - 1);
    let bit = 1u64 << (u32::from(detail) % scalar.bits());
    let byte_mask = u64::MAX >> (64 - (8 << (detail / 3 % 3)));
    let value = match kind {
        // The upper half of a wide integer is where mistakes show, and most edge values lack one.
        _ if scalar.bits() == 64 && detail % 3 == 2 => scramble(bytes),
        0..=19 => 0,
        20..=43 => 1,
        44..=87 => u64::from(2 + detail % 14),
        88..=103 => 2 << (detail % 4),
        104..=117 => u64::MAX,
        118..=141 => u64::from(2 + detail % 7).wrapping_neg(),
        142..=153 => sign,
        154..=159 => sign - 1,
        160..=163 => sign + 1,
        164..=181 => bit,
        182..=191 => bit.wrapping_sub(1),
        192..=195 => bit.wrapping_neg(),
        196..=205 => byte_mask,
        206..=209 => byte_mask << (8 * (detail / 64)),
        210..=221 => detail.into(),
        _ => scramble(bytes),
    };
    value & scalar.mask()
}

/// A float within [`Range::ordinary`].
fn ordinary_float(scalar: Scalar, [kind, detail]: [u8; 2]) -> u64 {
    let range = Range::ordinary(scalar);
    let grain = power_of_two(-i32::from(range.fraction));
    let magnitude = match kind / 2 {
        0..=7 => 0.0,
        8..=25 => 1.0,
        26..=35 => 2.0,
        36..=45 => 0.5,
        46..=73 => f64::from(3 + detail % 6),
        74..=87 => f64::from(1 + detail % 7) + 0.5,
        88..=97 => grain * f64::from(1 + detail % 3),
        98..=123 => grain * f64::from(1 + detail % 31),
        _ => range.hi,
    };
    scalar.encode_float(if kind % 2 == 1 && detail >= 64 { -magnitude } else { magnitude })
}

/// A float whose products and sums must be rounded.
pub(super) fn inexact_float(scalar: Scalar, bytes: [u8; 2]) -> u64 {
    let mantissa = 1.0 + (scramble(bytes) >> 12) as f64 * power_of_two(-52);
    let value = mantissa * power_of_two(i32::from(bytes[1] % 8) - 3);
    scalar.encode_float(if bytes[1] >= 176 { -value } else { value })
}

/// Any float: ordinary, inexact, or at an edge of the format.
fn wild_float(scalar: Scalar, bytes @ [kind, detail]: [u8; 2]) -> u64 {
    let sign = u64::from(detail % 2) << (scalar.bits() - 1);
    let infinity = scalar.encode_float(f64::INFINITY);
    let least_normal = 1 << infinity.trailing_zeros();
    match kind {
        0..=89 => ordinary_float(scalar, [kind.wrapping_mul(23), detail]),
        90..=179 => inexact_float(scalar, bytes),
        180..=207 => sign,
        208..=219 => sign | infinity,
        220..=231 => infinity | least_normal >> 1,
        232..=237 => sign | (infinity - 1),
        238..=241 => sign | least_normal,
        242..=245 => sign | u64::from(1 + detail / 64),
        _ => sign | (scramble(bytes) % infinity),
    }
}

impl Generator<'_> {
    /// What memory, parameters and loop phis of this type hold, whatever was put there.
    pub(super) fn stored_range(&self, scalar: Scalar) -> Range {
        match scalar.is_float() && self.swarm.has(Topic::Ieee) {
            true => Range::WILD,
            false => Range::ordinary(scalar),
        }
    }

    /// A lane within [`Self::stored_range`].
    fn lane(&self, scalar: Scalar, bytes: [u8; 2]) -> u64 {
        match scalar {
            Scalar::Bool => (bytes[0] >= 128).into(),
            _ if scalar.is_int() => integer(scalar, bytes),
            _ if self.swarm.has(Topic::Ieee) => wild_float(scalar, bytes),
            _ => ordinary_float(scalar, bytes),
        }
    }

    pub(super) fn data_lane(&mut self, scalar: Scalar) -> u64 {
        let bytes = self.choose.data_pair();
        self.lane(scalar, bytes)
    }

    /// Data for every lane of `ty`.
    pub(super) fn data_lanes(&mut self, ty: Type) -> Vec<u64> {
        let scalars = self.case.module.types.lane_types(ty);
        scalars.into_iter().map(|scalar| self.data_lane(scalar)).collect()
    }

    /// A lane that is often kin to the one before, as the two constants of a rewrite rule are.
    fn literal_lane(&mut self, scalar: Scalar) -> u64 {
        let bytes = self.choose.pair();
        if !scalar.is_int() {
            return self.lane(scalar, bytes);
        }
        let last = self.last_literal;
        let shift = (last % u64::from(scalar.bits())) as u32;
        // A mask is likeliest to match a rule right after a shift that it fits.
        let lane = match self.choose.byte() {
            80.. if mem::take(&mut self.last_was_position) => {
                let ones = self.choose.one_of(&[u64::from(u32::MAX), scalar.mask()]);
                let fitting = [(5, ones >> shift), (1, ones << shift), (1, (1 << shift) - 1)];
                self.choose.weighted(&fitting)
            }
            0..=175 => integer(scalar, bytes),
            176..=191 => last,
            192..=199 => last.wrapping_add(1),
            200..=207 => last.wrapping_sub(1),
            208..=215 => last.wrapping_neg(),
            216..=221 => !last,
            222..=231 => scalar.mask() >> shift,
            232..=241 => u64::from(u32::MAX) >> shift,
            242..=248 => u64::MAX << shift,
            _ => (1 << shift) - 1,
        };
        self.last_literal = lane & scalar.mask();
        self.last_literal
    }

    /// A random constant. Half of the vectors have one value throughout, as most rules require.
    pub(super) fn literal(&mut self, ty: Type) -> Src {
        let scalar = ty.scalar().expect("constants are scalars, vectors and matrices");
        let count = self.case.module.types.lane_count(ty) as usize;
        let lanes = match ty {
            Type::Matrix(_) => (0..count).map(|_| self.data_lane(scalar)).collect(),
            _ if count > 1 && !self.last_was_position && self.choose.percent(50) => {
                (0..count).map(|_| self.literal_lane(scalar)).collect()
            }
            _ => Constant::from_elem(self.literal_lane(scalar), count),
        };
        self.constant(ty, lanes)
    }

    pub(super) fn constant(&mut self, ty: Type, lanes: Constant) -> Src {
        let scalar = ty.scalar().expect("constants are scalars, vectors and matrices");
        let ranges = lanes.chunk_by(u64::eq).map(|run| Range::of_bits(scalar, run[0]));
        let range = ranges.reduce(Range::union).expect("a constant has a lane");
        self.define(ty, InstKind::Const(lanes), range, true).src()
    }

    pub(super) fn splat(&mut self, shape: Shape, bits: u64) -> Src {
        self.constant(shape.into(), Constant::from_elem(bits, shape.lanes.into()))
    }

    /// A constant whole number in every lane.
    pub(super) fn int(&mut self, shape: Shape, value: impl Into<i64>) -> Src {
        self.splat(shape, shape.scalar.encode_int(value.into()))
    }

    pub(super) fn float(&mut self, shape: Shape, value: f64) -> Src {
        self.splat(shape, shape.scalar.encode_float(value))
    }
}
