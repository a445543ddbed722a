//! The members, elements, columns and lanes of a type, treated alike.

use super::{Type, Types};

/// A struct's member, an array's element, a matrix's column or a vector's lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    /// Its position in its parent.
    pub index: u32,
    /// Its type.
    pub ty: Type,
    /// Its first lane, with its parent laid flat.
    pub offset: u32,
}

impl Types {
    /// The parts of `ty`, one level down. A scalar or handle has none.
    pub fn parts(&self, ty: Type) -> impl Iterator<Item = Part> {
        (0..).scan(0, move |next_offset, index| {
            let ty = match self.elements(ty) {
                Some((element, length)) => (index < length).then_some(element)?,
                None => self.member(ty, index)?,
            };
            let offset = *next_offset;
            *next_offset += self.lane_count(ty);
            Some(Part { index, ty, offset })
        })
    }
}
