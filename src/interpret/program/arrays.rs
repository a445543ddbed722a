//! The bounds within which arithmetic on an address is defined.

use std::ops::Range;

use crate::interpret::UndefinedKind;

/// Where all the arrays of one element type are in memory.
pub struct Arrays {
    /// The lanes of one element.
    pub stride: u32,
    /// The lanes of each array, in ascending order.
    pub ranges: Vec<Range<u32>>,
}

impl Arrays {
    /// The array that holds a lane.
    fn around(&self, lane: usize) -> Result<Range<i64>, UndefinedKind> {
        let found =
            self.ranges.get(self.ranges.partition_point(|range| range.end as usize <= lane));
        let range = found.filter(|range| range.start as usize <= lane);
        range
            .map(|range| range.start.into()..range.end.into())
            .ok_or(UndefinedKind::IndexOutOfRange)
    }

    /// The signed number of lanes from the element at lane `from` to the one `count` further on.
    pub fn step(&self, from: usize, count: i32) -> Result<i64, UndefinedKind> {
        let lanes = i64::from(count) * i64::from(self.stride);
        let is_inside = self.around(from)?.contains(&(from as i64 + lanes));
        is_inside.then_some(lanes).ok_or(UndefinedKind::IndexOutOfRange)
    }

    /// The signed number of elements from the one at lane `from` to the one at lane `to`.
    pub fn distance(&self, from: usize, to: usize) -> Result<i32, UndefinedKind> {
        let count = (to as i64 - from as i64) / i64::from(self.stride);
        let is_inside = self.around(from)?.contains(&(to as i64));
        is_inside.then_some(count as i32).ok_or(UndefinedKind::IndexOutOfRange)
    }
}
