//! Types, and how each language spells them.

use std::sync::Arc;

use crate::source::Language;
use crate::source::syntax::NodeId;

#[derive(Clone, Debug, PartialEq)]
pub(in crate::source) enum Type {
    Unknown,
    Numeric(Numeric),
    /// The struct or group that this node declares.
    Struct(NodeId),
    Array(Arc<Type>),
    Pointer(Arc<Type>),
    /// A texture or a buffer of HLSL, with the type of its elements.
    Resource(Arc<Type>),
}

impl Type {
    pub fn numeric(&self) -> Option<Numeric> {
        match self {
            Self::Numeric(numeric) => Some(*numeric),
            _ => None,
        }
    }

    /// The type of what indexing gives.
    pub fn element(&self) -> Self {
        match self {
            Self::Array(element) | Self::Resource(element) => (**element).clone(),
            Self::Pointer(pointee) => pointee.element(),
            Self::Numeric(matrix) if matrix.is_matrix() => matrix.with_lanes(matrix.lanes).into(),
            Self::Numeric(vector) => vector.with_lanes(1).into(),
            _ => Self::Unknown,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::source) enum Scalar {
    /// An integer literal with no suffix, which suits any kind of number.
    Literal,
    Bool,
    Short,
    UnsignedShort,
    Int,
    Unsigned,
    Long,
    UnsignedLong,
    Half,
    Float,
    Double,
}

/// A scalar's names: in GLSL, before GLSL's `vec`, in HLSL, in WGSL, and after WGSL's `vec2`.
const SPELLINGS: [(Scalar, [&str; 5]); 10] = [
    (Scalar::Float, ["float", "", "float", "f32", "f"]),
    (Scalar::Int, ["int", "i", "int", "i32", "i"]),
    (Scalar::Unsigned, ["uint", "u", "uint", "u32", "u"]),
    (Scalar::Bool, ["bool", "b", "bool", "bool", "<bool>"]),
    (Scalar::Half, ["float16_t", "f16", "half", "f16", "h"]),
    (Scalar::Double, ["double", "d", "double", "f64", "<f64>"]),
    (Scalar::Short, ["int16_t", "i16", "int16_t", "i16", "<i16>"]),
    (Scalar::UnsignedShort, ["uint16_t", "u16", "uint16_t", "u16", "<u16>"]),
    (Scalar::Long, ["int64_t", "i64", "int64_t", "i64", "<i64>"]),
    (Scalar::UnsignedLong, ["uint64_t", "u64", "uint64_t", "u64", "<u64>"]),
];

/// A scalar, a vector or a matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::source) struct Numeric {
    /// How many vectors a matrix has, which are columns in GLSL and WGSL and rows in HLSL; else 1.
    pub vectors: u8,
    /// How many scalars each vector has.
    pub lanes: u8,
    pub scalar: Scalar,
}

impl From<Numeric> for Type {
    fn from(numeric: Numeric) -> Self {
        Self::Numeric(numeric)
    }
}

impl Numeric {
    pub fn vector(scalar: Scalar, lanes: u8) -> Self {
        Self { scalar, lanes, vectors: 1 }
    }

    /// The vector of the same scalars that has so many lanes.
    pub fn with_lanes(self, lanes: u8) -> Self {
        Self::vector(self.scalar, lanes)
    }

    pub fn is_matrix(self) -> bool {
        self.vectors > 1
    }

    pub fn is_scalar(self) -> bool {
        self.shape() == (1, 1)
    }

    pub fn shape(self) -> (u8, u8) {
        (self.vectors, self.lanes)
    }

    /// The type that a word names. WGSL's bare `vec2` gets [`Scalar::Literal`].
    pub fn named(word: &str, language: Language) -> Option<Self> {
        let shaped = |scalar, shape: &str, is_matrix: bool| {
            let (vectors, lanes) = match *shape.as_bytes() {
                [] => (b'1', b'1'),
                [lanes @ b'1'..=b'4'] => (if is_matrix { lanes } else { b'1' }, lanes),
                [vectors @ b'1'..=b'4', b'x', lanes @ b'1'..=b'4'] => (vectors, lanes),
                _ => return None,
            };
            Some(Self { scalar, vectors: vectors - b'0', lanes: lanes - b'0' })
        };
        let composite = |scalar, word: &str| {
            let (kind, shape) = word.split_at_checked(3).filter(|(_, shape)| !shape.is_empty())?;
            shaped(scalar, shape, kind == "mat").filter(|_| kind == "vec" || kind == "mat")
        };
        let mut spellings = SPELLINGS.iter();
        let named =
            spellings.find_map(|&(scalar, [glsl, prefix, hlsl, wgsl, suffix])| match language {
                Language::Glsl if word == glsl => Some(Self::vector(scalar, 1)),
                Language::Glsl => composite(scalar, word.strip_prefix(prefix)?),
                Language::Wgsl if word == wgsl => Some(Self::vector(scalar, 1)),
                Language::Wgsl => composite(scalar, word.strip_suffix(suffix)?),
                Language::Hlsl | Language::Slang => shaped(scalar, word.strip_prefix(hlsl)?, false),
            });
        named.or_else(|| composite(Scalar::Literal, word).filter(|_| language == Language::Wgsl))
    }

    /// Its shortest name.
    pub fn spelling(self, language: Language) -> String {
        let scalar = if self.scalar == Scalar::Literal { Scalar::Int } else { self.scalar };
        let spelling = SPELLINGS.iter().find(|(own, _)| *own == scalar);
        let (_, [glsl, prefix, hlsl, wgsl, suffix]) =
            spelling.expect("every other scalar is listed");
        let (kind, shape) = match self.shape() {
            (1, 1) => ("", String::new()),
            (1, lanes) => ("vec", lanes.to_string()),
            (vectors, lanes) if vectors == lanes && language == Language::Glsl => {
                ("mat", lanes.to_string())
            }
            (vectors, lanes) => ("mat", format!("{vectors}x{lanes}")),
        };
        match language {
            Language::Glsl if self.is_scalar() => glsl.to_string(),
            Language::Glsl => format!("{prefix}{kind}{shape}"),
            Language::Wgsl if self.is_scalar() => wgsl.to_string(),
            Language::Wgsl => format!("{kind}{shape}{suffix}"),
            Language::Hlsl | Language::Slang => format!("{hlsl}{shape}"),
        }
    }

    /// Whether a value of this type can stand where `wanted` is needed, with no conversion written.
    pub fn suits(self, wanted: Self, language: Language) -> bool {
        if language.is_like_hlsl() {
            // HLSL repeats a scalar, and truncates a vector or a matrix.
            let is_same_kind = self.is_matrix() == wanted.is_matrix();
            return self.is_scalar() || (is_same_kind && self.lanes >= wanted.lanes);
        }
        let promotes = match self.scalar {
            Scalar::Literal => wanted.scalar != Scalar::Bool,
            Scalar::Bool => false,
            narrow => language == Language::Glsl && narrow < wanted.scalar,
        };
        let is_same = self.scalar == wanted.scalar
            || (wanted.scalar == Scalar::Literal && self.scalar != Scalar::Bool);
        self.shape() == wanted.shape() && (is_same || promotes)
    }
}
