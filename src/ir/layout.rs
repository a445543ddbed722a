//! Where the lanes of a type sit in a buffer.

use std::fmt;

use enumset::{EnumSet, enum_set};
use strum::{Display, EnumString};

use super::{Feature, Matrix, Scalar, Shape, StructId, Type, Types};

/// A rule for alignment, as GLSL defines it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Packing {
    /// Arrays, matrices and structs are aligned to at least 16 bytes. This is the default for a
    /// uniform buffer.
    Std140,
    /// Arrays, matrices and structs are aligned only as their parts need. This is the default for a
    /// storage buffer.
    Std430,
    /// Everything is aligned only as its lanes need, and nothing is padded at its end.
    Scalar,
    /// As `Std430`, but a three-lane vector takes all four places. Every buffer of a kernel has it,
    /// whatever its variable says, and a case cannot name it.
    #[strum(disabled)]
    OpenCl,
}

/// A rule for offsets and strides.
///
/// It lists no offsets, so it suits any type, and stays valid when the reducer changes a type.
/// Padding is counted in 32-bit words, and is added before an offset or stride is aligned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// How parts are aligned.
    pub packing: Packing,
    /// Whether a matrix is stored row by row, and not column by column.
    pub row_major: bool,
    /// The padding before each member of a struct.
    pub member_padding: u8,
    /// The padding after each element of an array.
    pub array_padding: u8,
    /// The padding after each column of a matrix, or each row if it is row-major.
    pub matrix_padding: u8,
    /// The struct whose members are the block's own. It moves nothing, but makes that struct a
    /// type of its own. Only [`Variable::buffer_layout`](super::Variable::buffer_layout) sets it.
    pub(crate) block: Option<StructId>,
}

#[expect(non_upper_case_globals, reason = "they stand for the variants of `Packing`")]
impl Layout {
    /// Plain std140.
    pub const Std140: Self = Self::of(Packing::Std140);
    /// Plain std430.
    pub const Std430: Self = Self::of(Packing::Std430);
    /// Plain scalar layout.
    pub const Scalar: Self = Self::of(Packing::Scalar);
}

impl Layout {
    /// The features that a layout may need.
    pub const FEATURES: EnumSet<Feature> = enum_set!(
        Feature::ExplicitOffsets
            | Feature::ExplicitStrides
            | Feature::RowMajor
            | Feature::ScalarLayout
    );

    /// The layout with column-major matrices and no extra padding.
    pub const fn of(packing: Packing) -> Self {
        Self {
            packing,
            row_major: false,
            member_padding: 0,
            array_padding: 0,
            matrix_padding: 0,
            block: None,
        }
    }

    /// The layouts that are one step nearer to a plain one.
    pub fn simpler(self) -> Vec<Self> {
        let packing = if self.packing == Packing::Scalar { Packing::Std140 } else { self.packing };
        let steps = [
            Self { packing, ..self },
            Self { row_major: false, ..self },
            Self { member_padding: 0, ..self },
            Self { array_padding: 0, ..self },
            Self { matrix_padding: 0, ..self },
        ];
        steps.into_iter().filter(|&step| step != self).collect()
    }

    /// The alignment of a `ty`, in bytes.
    pub fn alignment(self, types: &Types, ty: Type) -> u32 {
        self.measure(types, ty).1
    }

    /// The bytes that a `ty` takes. A three-lane vector leaves its fourth place free.
    pub fn size(self, types: &Types, ty: Type) -> u32 {
        self.measure(types, ty).0
    }

    /// The distance between the elements of an array of `element`.
    pub fn stride(self, types: &Types, element: Type) -> u32 {
        self.pad(self.measure(types, element), self.array_padding)
    }

    /// The distance between the columns of a matrix, or between its rows if it is row-major.
    pub fn matrix_stride(self, matrix: Matrix) -> u32 {
        self.pad(self.measure_shape(self.vectors(matrix).0), self.matrix_padding)
    }

    /// The distance between the columns of a matrix, and that between the lanes of a column.
    pub fn matrix_steps(self, matrix: Matrix) -> [u32; 2] {
        let (stride, lane) = (self.matrix_stride(matrix), matrix.column.scalar.bytes());
        if self.row_major { [lane, stride] } else { [stride, lane] }
    }

    /// The offset of each member of a struct.
    pub fn offsets(self, types: &Types, id: StructId) -> Vec<u32> {
        let mut end = 0;
        let place = |&member| self.place(&mut end, self.measure(types, member));
        types.members(id).iter().map(place).collect()
    }

    /// The offset and type of each lane of `ty`, laid flat.
    pub fn lanes(self, types: &Types, ty: Type) -> Vec<(u32, Scalar)> {
        let mut lanes = Vec::with_capacity(types.lane_count(ty) as usize);
        self.place_lanes(types, ty, 0, &mut lanes);
        lanes
    }

    /// Whether `other` gives every part of a `ty` the same offset or stride.
    pub fn agrees_with(self, other: Self, types: &Types, ty: Type) -> bool {
        let differs = |part| match part {
            Type::Struct(id) => self.offsets(types, id) != other.offsets(types, id),
            Type::Matrix(matrix) => self.matrix_steps(matrix) != other.matrix_steps(matrix),
            Type::Array(id) => {
                let element = types.array_parts(id).0;
                self.stride(types, element) != other.stride(types, element)
            }
            _ => false,
        };
        !types.any_part(ty, &differs)
    }

    /// The features that a target needs to give this layout to a uniform or storage buffer of `ty`.
    pub fn needs(self, types: &Types, ty: Type, is_uniform: bool) -> EnumSet<Feature> {
        let has_matrix = || types.any_part(ty, &|part| matches!(part, Type::Matrix(_)));
        let has_array = || types.any_part(ty, &|part| matches!(part, Type::Array(_)));
        let nests_struct =
            || types.any_part(ty, &|part| part != ty && matches!(part, Type::Struct(_)));
        let is_tight = match self.packing {
            Packing::Std140 => false,
            Packing::Std430 | Packing::OpenCl => is_uniform,
            Packing::Scalar => true,
        };
        let has_offsets = self.member_padding > 0 && matches!(ty, Type::Struct(_));
        let has_strides = self.member_padding > 0 && nests_struct()
            || self.array_padding > 0 && has_array()
            || self.matrix_padding > 0 && has_matrix();
        let needs = [
            (is_tight, Feature::ScalarLayout),
            (self.row_major && has_matrix(), Feature::RowMajor),
            (has_offsets, Feature::ExplicitOffsets),
            (has_strides, Feature::ExplicitStrides),
        ];
        needs.into_iter().filter_map(|(is_needed, feature)| is_needed.then_some(feature)).collect()
    }

    fn place_lanes(self, types: &Types, ty: Type, start: u32, lanes: &mut Vec<(u32, Scalar)>) {
        let mut vector = |shape: Shape, start, step| {
            lanes.extend((0..shape.lanes).map(|i| (start + u32::from(i) * step, shape.scalar)));
        };
        match (ty, types.elements(ty)) {
            (Type::Shape(shape), _) => vector(shape, start, shape.scalar.bytes()),
            (Type::Matrix(matrix), _) => {
                let [column_step, lane_step] = self.matrix_steps(matrix);
                for column in 0..u32::from(matrix.columns) {
                    vector(matrix.column, start + column * column_step, lane_step);
                }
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
        let is_scalar = self.packing == Packing::Scalar;
        match (ty, types.elements(ty)) {
            (Type::Shape(shape), _) => self.measure_shape(shape),
            (Type::Matrix(matrix), _) => {
                let (vector, count) = self.vectors(matrix);
                (self.matrix_stride(matrix) * count, self.widen(self.measure_shape(vector).1))
            }
            (Type::Struct(id), _) => {
                let (mut end, mut widest) = (0, self.widen(1));
                for &member in types.members(id) {
                    let (size, alignment) = self.measure(types, member);
                    self.place(&mut end, (size, alignment));
                    widest = widest.max(alignment);
                }
                (if is_scalar { end } else { end.next_multiple_of(widest) }, widest)
            }
            (_, Some((element, count))) => {
                let (size, alignment) = self.measure(types, element);
                let stride = self.pad((size, alignment), self.array_padding);
                let last = if is_scalar { size } else { stride };
                (stride * count.saturating_sub(1) + last, self.widen(alignment))
            }
            (_, None) => (0, 1),
        }
    }

    fn measure_shape(self, shape: Shape) -> (u32, u32) {
        let (lanes, bytes) = (u32::from(shape.lanes), shape.scalar.bytes());
        let aligned = if self.packing == Packing::Scalar { 1 } else { lanes.next_power_of_two() };
        let taken = if self.packing == Packing::OpenCl { aligned } else { lanes };
        (taken * bytes, aligned * bytes)
    }

    /// The vectors that a matrix is stored as, and how many there are.
    fn vectors(self, Matrix { column, columns }: Matrix) -> (Shape, u32) {
        if self.row_major {
            (column.scalar.by(columns), column.lanes.into())
        } else {
            (column, columns.into())
        }
    }

    /// Gives the offset of a struct's next member, and moves `end` past that member.
    fn place(self, end: &mut u32, (size, alignment): (u32, u32)) -> u32 {
        let offset = (*end + 4 * u32::from(self.member_padding)).next_multiple_of(alignment);
        *end = offset + size;
        offset
    }

    /// The stride of parts that have this size and alignment.
    fn pad(self, (size, alignment): (u32, u32), padding: u8) -> u32 {
        (size + 4 * u32::from(padding)).next_multiple_of(self.widen(alignment))
    }

    /// The alignment of an array, matrix or struct whose parts need `alignment`.
    fn widen(self, alignment: u32) -> u32 {
        match self.packing {
            Packing::Std140 => alignment.max(16),
            Packing::Std430 | Packing::Scalar | Packing::OpenCl => alignment,
        }
    }
}

/// Spells a layout as `.shir` text does.
impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.packing, if self.row_major { " row_major" } else { "" })?;
        for (name, words) in [
            ("member_padding", self.member_padding),
            ("array_padding", self.array_padding),
            ("matrix_padding", self.matrix_padding),
        ] {
            if words > 0 {
                write!(f, " {name} {words}")?;
            }
        }
        Ok(())
    }
}

impl Scalar {
    /// The bytes that one lane takes in memory. A `bool` takes a word, as in GLSL.
    pub fn bytes(self) -> u32 {
        if self == Self::Bool { 4 } else { self.bits() / 8 }
    }
}
