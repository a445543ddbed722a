//! The slots of a frame, and how steps name them.

use std::ops::Range;

use crate::interpret::lane::Lane;
use crate::ir::{Scalar, Swizzle, Type, ValueType};

/// Hands out consecutive slots. It saturates, so sizes can be checked once, at the end.
#[derive(Clone, Copy, Default)]
pub struct Slots(pub u32);

impl Slots {
    pub fn take(&mut self, lanes: u32) -> u32 {
        let start = self.0;
        self.0 = start.saturating_add(lanes);
        start
    }
}

/// Lanes of a frame, seen through a swizzle.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    slot: u32,
    /// The swizzle: two bits for each of four lanes, giving the offset to read. A scalar reads
    /// offset 0 every time, and a matrix applies the identity swizzle to each group of four lanes.
    picks: u8,
    count: u8,
    rows: u8,
    /// The lane type; `u64` for a pointer or handle.
    pub scalar: Scalar,
}

impl Operand {
    /// No lanes.
    pub const NONE: Self = Self { slot: 0, picks: 0, count: 0, rows: 0, scalar: Scalar::Bool };

    /// All of a value that starts at `slot`.
    pub fn whole(slot: u32, ty: ValueType) -> Self {
        let (shape, columns) = match ty {
            ValueType::Data(Type::Shape(shape)) => (shape, 1),
            ValueType::Data(Type::Matrix(matrix)) => (matrix.column, matrix.columns),
            _ => (Scalar::U64.by(1), 1),
        };
        let picks = if shape.lanes == 1 { 0 } else { 0b11_10_01_00 };
        Self { slot, picks, count: shape.lanes * columns, rows: shape.lanes, scalar: shape.scalar }
    }

    /// All of an array or struct of `count` lanes, which are only ever copied.
    pub fn aggregate(slot: u32, count: u8) -> Self {
        Self { slot, picks: 0b11_10_01_00, count, rows: 0, scalar: Scalar::U64 }
    }

    /// Some lanes of a whole vector.
    pub fn swizzled(self, swizzle: Swizzle) -> Self {
        let count = swizzle.count();
        let picks = (0..4).fold(0, |picks, i| picks | swizzle.lane(i.min(count - 1)) << (2 * i));
        Self { picks, count, rows: count, ..self }
    }

    /// A value of the same type at another slot.
    pub fn at(self, slot: u32) -> Self {
        Self { slot, ..self }
    }

    #[inline]
    pub fn count(self) -> usize {
        self.count.into()
    }

    /// The lanes of a vector, or of a matrix's column.
    #[inline]
    pub fn rows(self) -> usize {
        self.rows.into()
    }

    /// The slots that hold the operand's lanes, provided that it is not swizzled.
    #[inline]
    pub fn slots(self) -> Range<usize> {
        self.slot as usize..self.slot as usize + self.count()
    }

    #[inline]
    pub fn read(self, frame: &[Lane], lane: usize) -> Lane {
        let pick = usize::from(self.picks >> (2 * (lane & 3)) & 3);
        frame[self.slot as usize + (lane & !3) + pick]
    }

    /// The bits of a scalar, unless it is poison.
    #[inline]
    pub fn known(self, frame: &[Lane]) -> Option<u64> {
        self.read(frame, 0).known()
    }
}

/// Sets each lane of a register.
#[inline(always)]
pub fn fill(frame: &mut [Lane], dest: Operand, lane: impl Fn(&[Lane], usize) -> Lane) {
    for (index, slot) in dest.slots().enumerate() {
        frame[slot] = lane(frame, index);
    }
}
