//! Turning bytes into decisions.
//!
//! The input is cut into records of one size, and each statement starts on a fresh record. However
//! many bytes a changed statement reads, the next statement still finds its own, so a small change
//! to the input stays a small change to the program. A record that has run out gives zeros. Zero is
//! always the simplest choice, so that also ends every recursion.

use enumset::{EnumSet, EnumSetType};

/// The bytes in a record: enough for all but the largest statements.
pub const RECORD: usize = 64;

/// Buffers and textures take their data from this many leading bytes, over and over, so that their
/// sizes do not move the records.
const DATA: usize = 1021;

pub struct Choices<'a> {
    /// The bytes that no record has taken.
    rest: &'a [u8],
    record: std::slice::Iter<'a, u8>,
    data: std::iter::Cycle<std::slice::Iter<'a, u8>>,
}

impl<'a> Choices<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, record: [].iter(), data: bytes[..bytes.len().min(DATA)].iter().cycle() }
    }

    /// How many bytes no record has taken.
    pub fn remaining(&self) -> usize {
        self.rest.len()
    }

    pub fn next_record(&mut self) {
        let (record, rest) = self.rest.split_at(RECORD.min(self.rest.len()));
        (self.record, self.rest) = (record.iter(), rest);
    }

    pub fn byte(&mut self) -> u8 {
        self.record.next().copied().unwrap_or(0)
    }

    /// The bytes for one literal.
    pub fn pair(&mut self) -> [u8; 2] {
        [self.byte(), self.byte()]
    }

    /// The bytes for one lane of input data.
    pub fn data_pair(&mut self) -> [u8; 2] {
        [(); 2].map(|()| self.data.next().copied().unwrap_or(0))
    }

    /// A number below `count`, which must not be zero.
    pub fn below(&mut self, count: usize) -> usize {
        match count {
            1 => 0,
            2..=256 => (usize::from(self.byte()) * count) >> 8,
            _ => (usize::from(u16::from_be_bytes(self.pair())) * count) >> 16,
        }
    }

    pub fn between(&mut self, least: u32, most: u32) -> u32 {
        least + self.below((most - least + 1) as usize) as u32
    }

    /// True `percent` of the time. Below 100, it is always false once the record has run out.
    pub fn percent(&mut self, percent: u32) -> bool {
        u32::from(self.byte()) * 100 >= 100u32.saturating_sub(percent) * 256
    }

    pub fn flip(&mut self) -> bool {
        self.percent(50)
    }

    pub fn one_of<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    /// One of `options`, unless there are none.
    pub fn any_of<T: Copy>(&mut self, options: &[T]) -> Option<T> {
        (!options.is_empty()).then(|| self.one_of(options))
    }

    pub fn member<T: EnumSetType>(&mut self, set: EnumSet<T>) -> Option<T> {
        set.iter().nth(self.below(set.len().max(1)))
    }

    /// One option, as often as its weight says. Some weight must not be zero.
    pub fn weighted<T: Copy>(&mut self, options: &[(u32, T)]) -> T {
        let total: u32 = options.iter().map(|(weight, _)| weight).sum();
        let mut left = self.below(total as usize) as u32;
        for &(weight, option) in options {
            if left < weight {
                return option;
            }
            left -= weight;
        }
        unreachable!("the draw is below the total")
    }
}

/// A weight that applies only where an option is possible.
pub fn when(possible: bool, weight: u32) -> u32 {
    if possible { weight } else { 0 }
}
