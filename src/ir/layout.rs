//! Where the lanes of a type sit in a buffer.

use strum::{Display, EnumString};

use super::{Scalar, StructId, Type, Types};

/// A rule for offsets and strides, as GLSL defines it. Matrices are column-major.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Layout {
    /// Arrays, matrices and structs are aligned to at least 16 bytes. Every uniform buffer has it.
    Std140,
    /// Arrays, matrices and structs are aligned only as their parts need. This is the default for a
    /// storage buffer.
    Std430,
}

impl Layout {
    /// The alignment of a `ty`, in bytes.
    pub fn alignment(self, types: &Types, ty: Type) -> u32 {
        self.measure(types, ty).1
    }

    /// The bytes that a `ty` takes. A three-lane vector leaves its fourth place free.
    pub fn size(self, types: &Types, ty: Type) -> u32 {
        self.measure(types, ty).0
    }

    /// The distance between the elements of an array, or the columns of a matrix, of `element`.
    pub fn stride(self, types: &Types, element: Type) -> u32 {
        let (size, alignment) = self.measure(types, element);
        size.next_multiple_of(self.widen(alignment))
    }

    /// The offset of each member of a struct.
    pub fn offsets(self, types: &Types, id: StructId) -> Vec<u32> {
        let mut end = 0u32;
        let place = |&member| {
            let (size, alignment) = self.measure(types, member);
            let offset = end.next_multiple_of(alignment);
            end = offset + size;
            offset
        };
        types.members(id).iter().map(place).collect()
    }

    /// The offset and type of each lane of `ty`, laid flat.
    pub fn lanes(self, types: &Types, ty: Type) -> Vec<(u32, Scalar)> {
        let mut lanes = Vec::with_capacity(types.lane_count(ty) as usize);
        self.place_lanes(types, ty, 0, &mut lanes);
        lanes
    }

    fn place_lanes(self, types: &Types, ty: Type, start: u32, lanes: &mut Vec<(u32, Scalar)>) {
        match (ty, types.elements(ty)) {
            (Type::Shape(shape), _) => {
                let offset = |lane| start + u32::from(lane) * shape.scalar.bytes();
                lanes.extend((0..shape.lanes).map(|lane| (offset(lane), shape.scalar)));
            }
            (Type::Struct(id), _) => {
                for (&member, offset) in types.members(id).iter().zip(self.offsets(types, id)) {
                    self.place_lanes(types, member, start + offset, lanes);
                }
            }
            (_, Some((element, count))) => {
                let stride = self.stride(types, element);
                for index in 0..count {
                    self.place_lanes(types, element, start + index * stride, lanes);
                }
            }
            (_, None) => {}
        }
    }

    /// The size and the alignment.
    fn measure(self, types: &Types, ty: Type) -> (u32, u32) {
        match (ty, types.elements(ty)) {
            (Type::Shape(shape), _) => {
                let lanes = u32::from(shape.lanes);
                (lanes * shape.scalar.bytes(), lanes.next_power_of_two() * shape.scalar.bytes())
            }
            (Type::Struct(id), _) => {
                let (mut end, mut widest) = (0u32, self.widen(1));
                for &member in types.members(id) {
                    let (size, alignment) = self.measure(types, member);
                    end = end.next_multiple_of(alignment) + size;
                    widest = widest.max(alignment);
                }
                (end.next_multiple_of(widest), widest)
            }
            (_, Some((element, count))) => {
                let (size, alignment) = self.measure(types, element);
                let alignment = self.widen(alignment);
                (size.next_multiple_of(alignment) * count, alignment)
            }
            (_, None) => (0, 1),
        }
    }

    /// The alignment of an array, matrix or struct whose parts need `alignment`.
    fn widen(self, alignment: u32) -> u32 {
        match self {
            Self::Std140 => alignment.max(16),
            Self::Std430 => alignment,
        }
    }
}

impl Scalar {
    /// The bytes that one lane takes in memory. A `bool` takes a word, as in GLSL.
    pub fn bytes(self) -> u32 {
        if self == Self::Bool { 4 } else { self.bits() / 8 }
    }
}
