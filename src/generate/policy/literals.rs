//! The numbers that constants and inputs hold. Both come from one distribution, rich in edge
//! values, so that what breaks a constant folder also reaches the code that was not folded.

use std::mem;

use super::topics::Topic;
use crate::generate::Generator;
use crate::generate::values::{Range, power_of_two};
use crate::ir::{Constant, Scalar, Type};

/// Spreads two bytes over 64 bits.
fn scramble([kind, detail]: [u8; 2]) -> u64 {
    let product = u64::from(u16::from_be_bytes([kind, detail])).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ (product >> 29)
}

/// An integer, which is mostly small, a limit of its type, a single bit or a mask.
fn integer(scalar: Scalar, bytes @ [kind, detail]: [u8; 2]) -> u64 {
    let sign = 1 << (scalar.bits() - 1);
    let bit = 1u64 << (u32::from(detail) % scalar.bits());
    let byte_mask = u64::MAX >> (64 - (8 << (detail / 3 % 3)));
    let value = match kind {
        // Most edge values leave the upper half of a wide integer all zeros or all ones.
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
pub fn inexact_float(scalar: Scalar, bytes: [u8; 2]) -> u64 {
    let mantissa = 1.0 + (scramble(bytes) >> 12) as f64 * power_of_two(-52);
    let value = mantissa * power_of_two(i32::from(bytes[1] % 8) - 3);
    scalar.encode_float(if bytes[1] >= 176 { -value } else { value })
}

/// Any float: ordinary, inexact, a zero, an infinity, a NaN, the largest, the least or a denormal.
fn any_float(scalar: Scalar, bytes @ [kind, detail]: [u8; 2]) -> u64 {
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

/// A lane of any type. A float is an ordinary one, unless it may be extreme.
pub fn edge_lane(scalar: Scalar, bytes: [u8; 2], may_be_extreme: bool) -> u64 {
    match scalar {
        Scalar::Bool => (bytes[0] >= 128).into(),
        _ if scalar.is_int() => integer(scalar, bytes),
        _ if may_be_extreme => any_float(scalar, bytes),
        _ => ordinary_float(scalar, bytes),
    }
}

impl Generator<'_> {
    /// A lane within [`Self::stored_range`].
    fn lane(&self, scalar: Scalar, bytes: [u8; 2]) -> u64 {
        edge_lane(scalar, bytes, self.policy.has(Topic::Ieee))
    }

    pub fn data_lane(&mut self, scalar: Scalar) -> u64 {
        let bytes = self.choose.data_pair();
        self.lane(scalar, bytes)
    }

    /// Data for every lane of `ty`.
    pub fn data_lanes(&mut self, ty: Type) -> Vec<u64> {
        let scalars = self.case.module.types.lane_types(ty);
        scalars.into_iter().map(|scalar| self.data_lane(scalar)).collect()
    }

    /// Draws one lane of a literal. An integer is often derived from the previous integer literal,
    /// because many rewrite rules match only when their two constants are related.
    fn literal_lane(&mut self, scalar: Scalar) -> u64 {
        let bytes = self.choose.pair();
        if !scalar.is_int() {
            return self.lane(scalar, bytes);
        }
        let last = self.policy.last_literal;
        let after_position = mem::take(&mut self.policy.last_was_position);
        let lane = match self.choose.byte() {
            80.. if after_position => self.mask_at(scalar, last),
            0..=175 => integer(scalar, bytes),
            176..=191 => last,
            192..=199 => last.wrapping_add(1),
            200..=207 => last.wrapping_sub(1),
            208..=215 => last.wrapping_neg(),
            216..=221 => !last,
            _ => self.mask_at(scalar, last),
        };
        self.policy.last_literal = lane & scalar.mask();
        self.policy.last_literal
    }

    /// Draws a bit mask that is related to `position`: either an all-ones integer, of this width or
    /// a narrower one, shifted left or right by `position`, or all the bits below `position`.
    fn mask_at(&mut self, scalar: Scalar, position: u64) -> u64 {
        let shift = position % u64::from(scalar.bits());
        let width = 8 << self.choose.between(0, scalar.bits().ilog2() - 3);
        let ones = u64::MAX >> (64 - width);
        self.choose.one_of(&[ones >> shift, ones << shift, (1 << shift) - 1])
    }

    /// Draws the lanes of a constant. At least half of the vectors have the same value in every
    /// lane, which most rewrite rules require.
    pub fn literal_lanes(&mut self, ty: Type) -> Constant {
        let scalar = ty.scalar().expect("constants are scalars, vectors and matrices");
        let count = self.case.module.types.lane_count(ty) as usize;
        match ty {
            Type::Matrix(_) => (0..count).map(|_| self.data_lane(scalar)).collect(),
            _ if count > 1 && !self.policy.last_was_position && self.choose.flip() => {
                (0..count).map(|_| self.literal_lane(scalar)).collect()
            }
            _ => Constant::from_elem(self.literal_lane(scalar), count),
        }
    }

    /// A literal below `count`. If it is a shift or a bit position, it is often a multiple of 8, the
    /// largest, or derived from the literal before.
    pub fn literal_below(&mut self, count: u32) -> u64 {
        let (count, any) = (u64::from(count), self.choose.below(count as usize) as u64);
        self.policy.last_was_position = count >= 8;
        self.policy.last_literal = match self.choose.below(16) {
            _ if count < 8 => any,
            0..=4 => any,
            5..=6 => any % 4,
            7..=10 => any / 8 * 8,
            11..=12 => count - 1,
            13..=14 => self.policy.last_literal % count,
            _ => (count - self.policy.last_literal % count) % count,
        };
        self.policy.last_literal
    }
}
