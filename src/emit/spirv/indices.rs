//! The type of an access chain's indices. It is `u32` unless a spelling chooses another.

use super::function::FunctionWriter;
use super::writer::Id;
use crate::ir::{Scalar, Spelling};

impl FunctionWriter<'_, '_> {
    /// The type that the instruction being emitted gives an index of at most `largest`.
    fn index_type(&self, largest: u32) -> Scalar {
        let widths = [
            (Spelling::Index8, [Scalar::U8, Scalar::I8]),
            (Spelling::Index16, [Scalar::U16, Scalar::I16]),
            (Spelling::Index64, [Scalar::U64, Scalar::I64]),
        ];
        // An access chain reads every index as signed, whatever its type says.
        let suits = |&(spelling, [_, signed]): &(Spelling, [Scalar; 2])| {
            self.is_spelled(spelling) && u64::from(largest) <= signed.mask() >> 1
        };
        let types = widths.into_iter().find(suits).map_or([Scalar::U32, Scalar::I32], |row| row.1);
        types[usize::from(self.is_spelled(Spelling::SignedIndex))]
    }

    /// A constant index of an array, matrix or vector.
    pub fn constant_index(&mut self, index: u32) -> Id {
        let ty = self.index_type(index);
        self.writer.constant(ty, &[index.into()])
    }

    /// Converts a `u32` index that is below `count`.
    pub fn computed_index(&mut self, index: Id, count: u32) -> Id {
        match self.index_type(count.saturating_sub(1)) {
            Scalar::U32 => index,
            ty => self.convert(index, Scalar::U32.by(1), ty.by(1)),
        }
    }
}
