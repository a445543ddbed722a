//! Types of variables and of SSA values.

use std::fmt;
use std::sync::Arc;

use cranelift_entity::{EntityRef, entity_impl};
use enumset::{EnumSet, EnumSetType, enum_set};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

use super::{ImageType, Mode, SamplerType};

/// The type of one lane. A lane's bits sit in the low end of a `u64`, with the rest zero.
#[derive(
    EnumSetType,
    Debug,
    Hash,
    PartialOrd,
    Ord,
    Display,
    EnumString,
    VariantArray,
    Serialize,
    Deserialize,
)]
#[enumset(repr = "u16")]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[expect(missing_docs, reason = "the names are Rust's own")]
pub enum Scalar {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    F32,
    F64,
}

impl Scalar {
    /// The signed integers.
    pub const SIGNED: EnumSet<Self> = enum_set!(Self::I8 | Self::I16 | Self::I32 | Self::I64);
    /// The unsigned integers.
    pub const UNSIGNED: EnumSet<Self> = enum_set!(Self::U8 | Self::U16 | Self::U32 | Self::U64);
    /// All integers.
    pub const INTS: EnumSet<Self> = enumset::enum_set_union!(Scalar::SIGNED, Scalar::UNSIGNED);
    /// All floats.
    pub const FLOATS: EnumSet<Self> = enum_set!(Self::F16 | Self::F32 | Self::F64);

    /// The width in bits; 1 for `bool`.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::I8 | Self::U8 => 8,
            Self::I16 | Self::U16 | Self::F16 => 16,
            Self::I32 | Self::U32 | Self::F32 => 32,
            Self::I64 | Self::U64 | Self::F64 => 64,
        }
    }

    /// The bits that a lane of this type may set.
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// Whether this is a signed integer.
    pub fn is_signed(self) -> bool {
        Self::SIGNED.contains(self)
    }

    /// Whether this is an integer.
    pub fn is_int(self) -> bool {
        Self::INTS.contains(self)
    }

    /// Whether this is a float.
    pub fn is_float(self) -> bool {
        Self::FLOATS.contains(self)
    }

    /// Reads a lane as a two's-complement number.
    pub const fn sign_extend(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        ((bits << unused) as i64) >> unused
    }

    /// Reads a float lane. Every float widens to `f64` exactly.
    pub fn decode_float(self, bits: u64) -> f64 {
        match self {
            Self::F16 => half::f16::from_bits(bits as u16).to_f64(),
            Self::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The float lane nearest to `value`, with ties to even.
    pub fn encode_float(self, value: f64) -> u64 {
        match self {
            Self::F16 => {
                // `half` narrows through `f32` or drops low bits, which rounds twice. Rounding to
                // the spacing of halves first leaves it nothing to round.
                let spacing = libm::ldexp(1.0, libm::ilogb(value).clamp(-14, 16) - 10);
                let rounded = (value / spacing).round_ties_even() * spacing;
                half::f16::from_f64(rounded).to_bits().into()
            }
            Self::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    /// The lane that holds a whole number: wrapped for integers, and true for a non-zero `bool`.
    pub fn encode_int(self, value: i64) -> u64 {
        match self {
            Self::Bool => (value != 0).into(),
            _ if self.is_float() => self.encode_float(value as f64),
            _ => value as u64 & self.mask(),
        }
    }

    /// A vector of `lanes` of these, or the scalar itself for one lane.
    pub const fn by(self, lanes: u8) -> Shape {
        Shape { scalar: self, lanes }
    }
}

/// A scalar (one lane) or a vector (two to four).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Shape {
    /// The type of each lane.
    pub scalar: Scalar,
    /// How many lanes there are.
    pub lanes: u8,
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lanes {
            1 => write!(f, "{}", self.scalar),
            lanes => write!(f, "{}x{lanes}", self.scalar),
        }
    }
}

/// Two to four columns, each a float vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Matrix {
    /// The type of each column.
    pub column: Shape,
    /// How many columns there are.
    pub columns: u8,
}

/// An array type in [`Types`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ArrayId(u32);
entity_impl!(ArrayId, "array");

/// A struct type in [`Types`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StructId(u32);
entity_impl!(StructId, "struct");

/// What a variable can hold. Aggregates are interned, so equal types compare equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    /// A scalar or a vector.
    Shape(Shape),
    /// A matrix, stored column by column.
    Matrix(Matrix),
    /// An array of fixed length.
    Array(ArrayId),
    /// A struct, whose members go by position.
    Struct(StructId),
    /// A handle to a texture and its sampler state.
    Sampler(SamplerType),
    /// A handle to a storage image.
    Image(ImageType),
}

impl Type {
    /// The shape of a scalar or vector.
    pub fn shape(self) -> Option<Shape> {
        match self {
            Self::Shape(shape) => Some(shape),
            _ => None,
        }
    }

    /// The lane type of a scalar, vector or matrix.
    pub fn scalar(self) -> Option<Scalar> {
        match self {
            Self::Shape(shape) | Self::Matrix(Matrix { column: shape, .. }) => Some(shape.scalar),
            _ => None,
        }
    }

    /// Whether this is an array or struct, which only memory can hold.
    pub fn is_aggregate(self) -> bool {
        matches!(self, Self::Array(_) | Self::Struct(_))
    }

    /// Whether this is a sampler or image.
    pub fn is_handle(self) -> bool {
        matches!(self, Self::Sampler(_) | Self::Image(_))
    }
}

/// The type of a deref.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Pointer {
    /// The storage that it points into.
    pub mode: Mode,
    /// What it points at.
    pub pointee: Type,
}

/// What an SSA register can hold. Memory never holds a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ValueType {
    /// A scalar, vector, matrix or handle.
    Data(Type),
    /// A deref.
    Pointer(Pointer),
}

impl ValueType {
    /// The type, unless this is a pointer.
    pub fn data(self) -> Option<Type> {
        match self {
            Self::Data(ty) => Some(ty),
            Self::Pointer(_) => None,
        }
    }

    /// The shape of a scalar or vector.
    pub fn shape(self) -> Option<Shape> {
        self.data()?.shape()
    }

    /// The mode and pointee of a pointer.
    pub fn pointer(self) -> Option<Pointer> {
        match self {
            Self::Pointer(pointer) => Some(pointer),
            Self::Data(_) => None,
        }
    }

    /// Whether a register of this type has vector dimension, and so is read through a swizzle.
    pub fn is_vector(self) -> bool {
        self.shape().is_some_and(|shape| shape.lanes > 1)
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::Shape(scalar.by(1))
    }
}

impl From<Shape> for Type {
    fn from(shape: Shape) -> Self {
        Self::Shape(shape)
    }
}

impl From<Matrix> for Type {
    fn from(matrix: Matrix) -> Self {
        Self::Matrix(matrix)
    }
}

impl<T: Into<Type>> From<T> for ValueType {
    fn from(ty: T) -> Self {
        Self::Data(ty.into())
    }
}

impl From<Pointer> for ValueType {
    fn from(pointer: Pointer) -> Self {
        Self::Pointer(pointer)
    }
}

/// The interned aggregates of a module, each with its lane count.
#[derive(Clone, Debug, Default)]
pub struct Types {
    arrays: IndexMap<(Type, u32), u32, FxBuildHasher>,
    structs: IndexMap<Arc<[Type]>, u32, FxBuildHasher>,
}

/// The order counts, since it gives each type its id.
impl PartialEq for Types {
    fn eq(&self, other: &Self) -> bool {
        self.arrays.keys().eq(other.arrays.keys()) && self.structs.keys().eq(other.structs.keys())
    }
}

impl Types {
    /// The type of an array of `length` elements.
    pub fn array(&mut self, element: Type, length: u32) -> Type {
        let lanes = self.lane_count(element).saturating_mul(length);
        Type::Array(ArrayId::new(self.arrays.insert_full((element, length), lanes).0))
    }

    /// The type of a struct with these members.
    pub fn structure(&mut self, members: &[Type]) -> Type {
        let lanes = members.iter().map(|&member| self.lane_count(member));
        let lanes = lanes.fold(0, u32::saturating_add);
        Type::Struct(StructId::new(self.structs.insert_full(members.into(), lanes).0))
    }

    /// Whether `ty` is one of this table's, or needs no table.
    pub fn contains(&self, ty: Type) -> bool {
        match ty {
            Type::Array(id) => id.index() < self.arrays.len(),
            Type::Struct(id) => id.index() < self.structs.len(),
            _ => true,
        }
    }

    /// The element type and length of an array.
    pub fn array_parts(&self, id: ArrayId) -> (Type, u32) {
        *self.arrays.get_index(id.index()).expect("an array of this module").0
    }

    /// The members of a struct.
    pub fn members(&self, id: StructId) -> &[Type] {
        self.structs.get_index(id.index()).expect("a struct of this module").0
    }

    /// What an index selects in an array, matrix or vector, and how many there are.
    pub fn elements(&self, ty: Type) -> Option<(Type, u32)> {
        match ty {
            Type::Array(id) => Some(self.array_parts(id)),
            Type::Matrix(matrix) => Some((matrix.column.into(), matrix.columns.into())),
            Type::Shape(Shape { scalar, lanes: lanes @ 2.. }) => {
                Some((scalar.into(), lanes.into()))
            }
            _ => None,
        }
    }

    /// The type of a struct's member.
    pub fn member(&self, ty: Type, index: u32) -> Option<Type> {
        match ty {
            Type::Struct(id) => self.members(id).get(index as usize).copied(),
            _ => None,
        }
    }

    /// How many lanes `ty` holds when laid flat, saturating. A handle counts as one.
    pub fn lane_count(&self, ty: Type) -> u32 {
        match ty {
            Type::Shape(shape) => shape.lanes.into(),
            Type::Matrix(matrix) => u32::from(matrix.columns) * u32::from(matrix.column.lanes),
            Type::Array(id) => self.arrays[id.index()],
            Type::Struct(id) => self.structs[id.index()],
            Type::Sampler(_) | Type::Image(_) => 1,
        }
    }

    /// The type of each lane of `ty`, laid flat. A handle has none.
    pub fn lane_types(&self, ty: Type) -> Vec<Scalar> {
        match ty {
            Type::Array(id) => {
                let (element, length) = self.array_parts(id);
                self.lane_types(element).repeat(length as usize)
            }
            Type::Struct(id) => self.members(id).iter().flat_map(|&m| self.lane_types(m)).collect(),
            _ => {
                ty.scalar().map_or(Vec::new(), |scalar| vec![scalar; self.lane_count(ty) as usize])
            }
        }
    }

    /// Whether `test` holds for `ty` or for any type nested in it.
    pub fn any_part(&self, ty: Type, test: &impl Fn(Type) -> bool) -> bool {
        test(ty)
            || match ty {
                Type::Array(id) => self.any_part(self.array_parts(id).0, test),
                Type::Struct(id) => self.members(id).iter().any(|&m| self.any_part(m, test)),
                _ => false,
            }
    }

    /// Spells a type as `.shir` text does.
    pub fn display(&self, ty: impl Into<ValueType>) -> impl fmt::Display {
        let ty = ty.into();
        fmt::from_fn(move |f| match ty {
            ValueType::Data(ty) => self.write(f, ty),
            ValueType::Pointer(Pointer { mode, pointee }) => {
                write!(f, "*{mode} ")?;
                self.write(f, pointee)
            }
        })
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, ty: Type) -> fmt::Result {
        match ty {
            _ if !self.contains(ty) => f.write_str("?"),
            Type::Shape(shape) => write!(f, "{shape}"),
            Type::Matrix(Matrix { column, columns }) => write!(f, "mat<{column}, {columns}>"),
            Type::Array(id) => {
                let (element, length) = self.array_parts(id);
                f.write_str("[")?;
                self.write(f, element)?;
                write!(f, "; {length}]")
            }
            Type::Struct(id) => {
                f.write_str("(")?;
                for (index, &member) in self.members(id).iter().enumerate() {
                    f.write_str(if index == 0 { "" } else { ", " })?;
                    self.write(f, member)?;
                }
                f.write_str(")")
            }
            Type::Sampler(SamplerType { dim, scalar, shadow }) => {
                write!(f, "sampler<{dim}, {scalar}{}>", if shadow { ", shadow" } else { "" })
            }
            Type::Image(ImageType { dim, scalar }) => write!(f, "image<{dim}, {scalar}>"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halves_round_once() {
        let tie = 1.0 + 2f64.powi(-11);
        assert_eq!(Scalar::F16.encode_float(tie), 0x3c00);
        assert_eq!(Scalar::F16.encode_float(tie + 2f64.powi(-40)), 0x3c01);
        assert_eq!(Scalar::F16.encode_float(-0.0), 0x8000);
        assert_eq!(Scalar::F16.encode_float(65520.0), 0x7c00);
        assert_eq!(Scalar::F16.encode_float(2f64.powi(-24)), 1);
    }

    #[test]
    fn equal_aggregates_are_one_type() {
        let mut types = Types::default();
        let array = types.array(Scalar::F32.by(3).into(), 2);
        let pair = types.structure(&[array, Scalar::Bool.into()]);
        assert_eq!(pair, types.structure(&[array, Scalar::Bool.into()]));
        assert_eq!(types.lane_count(pair), 7);
        assert_eq!(types.display(pair).to_string(), "([f32x3; 2], bool)");
    }
}
