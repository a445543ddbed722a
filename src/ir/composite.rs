//! Instructions on arrays and structs that are held in registers.

use super::{Part, Src, Type, Types};

/// Builds an array or struct, takes one apart, or chooses between two.
///
/// A `path` picks a member or element with each index, and may go on into a matrix or vector.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the fields are operands, named for their role")]
pub enum Composite {
    /// An array or struct of these elements or members.
    Construct(Vec<Src>),
    /// The part of `whole` that `path` leads to.
    Extract { whole: Src, path: Box<[u32]> },
    /// `whole`, with `part` where `path` leads.
    Insert { whole: Src, part: Src, path: Box<[u32]> },
    /// An array's element, by an `i32` or `u32` index that must be in range.
    Index { array: Src, index: Src },
    /// One of two arrays or structs.
    Select { condition: Src, then: Src, otherwise: Src },
}

impl Types {
    /// The most lanes in an array or struct that a register holds.
    pub const REGISTER_LANES: u32 = 255;

    /// The part of `ty` that `path` leads to, with its offset among all the lanes of `ty`. An
    /// empty path leads to no part.
    pub fn part_at(&self, ty: Type, path: &[u32]) -> Option<Part> {
        let (&index, rest) = path.split_first()?;
        let outer = self.parts(ty).nth(index as usize)?;
        if rest.is_empty() {
            return Some(outer);
        }
        let inner = self.part_at(outer.ty, rest)?;
        Some(Part { offset: outer.offset + inner.offset, ..inner })
    }
}
