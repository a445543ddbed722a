//! Types of variables and of SSA values.

use std::fmt;

use cranelift_entity::entity_impl;
use enumset::{EnumSet, EnumSetType, enum_set};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

use super::{Dim, ImageType, Mode, SamplerType};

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
                // `half` narrows through `f32` or drops low bits, which rounds twice. So round to a
                // multiple of the `f16` spacing first, which makes the conversion by `half` exact.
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

/// An array type in [`Types`](super::Types).
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ArrayId(u32);
entity_impl!(ArrayId, "array");

/// A struct type in [`Types`](super::Types).
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StructId(u32);
entity_impl!(StructId, "struct");

/// An address type in [`Types`](super::Types).
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AddressId(u32);
entity_impl!(AddressId, "address");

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
    /// A pointer as data; see [`Address`](super::Address).
    Address(AddressId),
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

    /// Whether this is an array or struct.
    pub fn is_aggregate(self) -> bool {
        matches!(self, Self::Array(_) | Self::Struct(_))
    }

    /// Whether this is an address.
    pub fn is_address(self) -> bool {
        matches!(self, Self::Address(_))
    }

    /// Whether the two are the same, or are integer scalars or vectors that differ only in
    /// signedness, so that a cast can turn a pointer to one into a pointer to the other.
    pub fn casts_to(self, other: Self) -> bool {
        let layout = |ty: Self| {
            let shape = ty.shape().filter(|shape| shape.scalar.is_int())?;
            Some((shape.scalar.bits(), shape.lanes))
        };
        self == other || layout(self).is_some() && layout(self) == layout(other)
    }

    /// How a sampler or image is addressed.
    pub fn dim(self) -> Option<Dim> {
        match self {
            Self::Sampler(SamplerType { dim, .. }) | Self::Image(ImageType { dim, .. }) => {
                Some(dim)
            }
            _ => None,
        }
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

/// What an SSA register can hold. Memory holds a pointer only as an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ValueType {
    /// Anything that a variable can hold.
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
}
