//! SSA registers and the operands that read them.

use std::fmt;

use cranelift_entity::entity_impl;

use super::{Shape, ValueType};

/// An SSA register of one function.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ValueId(u32);
entity_impl!(ValueId, "%");

/// An SSA register as its instruction defines it. The type gives its dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    /// The register.
    pub id: ValueId,
    /// What it holds.
    pub ty: ValueType,
}

impl Value {
    /// An operand that reads the whole value.
    pub fn src(self) -> Src {
        match self.ty.shape() {
            Some(Shape { lanes: lanes @ 2.., .. }) => {
                Src::vector(self.id, Swizzle::identity(lanes))
            }
            _ => Src::scalar(self.id),
        }
    }
}

/// One to four lanes picked from a vector.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Swizzle {
    packed: u8,
    count: u8,
}

impl Swizzle {
    /// Picks these lanes. Panics unless there are one to four, each below four.
    pub fn new(lanes: impl IntoIterator<Item = u8>) -> Self {
        let mut swizzle = Self { packed: 0, count: 0 };
        for lane in lanes {
            assert!(lane < 4 && swizzle.count < 4, "a swizzle has at most four lanes");
            swizzle.packed |= lane << (2 * swizzle.count);
            swizzle.count += 1;
        }
        assert!(swizzle.count > 0, "a swizzle has a lane");
        swizzle
    }

    /// The first `count` lanes, in order.
    pub fn identity(count: u8) -> Self {
        debug_assert!(count > 0, "a swizzle has a lane");
        let count = count.min(4);
        Self { packed: 0b11_10_01_00 & u8::MAX >> (8 - 2 * count), count }
    }

    /// How many lanes it yields.
    pub fn count(self) -> u8 {
        self.count
    }

    /// The source lane of result lane `index`.
    pub fn lane(self, index: u8) -> u8 {
        (self.packed >> (2 * index)) & 3
    }

    /// The source lanes, in result order.
    pub fn lanes(self) -> impl ExactSizeIterator<Item = u8> + Clone {
        (0..self.count).map(move |index| self.lane(index))
    }

    /// Whether it picks only lanes that a vector of `lanes` lanes has.
    #[inline]
    pub fn fits(self, lanes: u8) -> bool {
        // Unused positions of `packed` are zero, so checking all four is harmless.
        (0..4).map(|index| self.lane(index)).fold(0, u8::max) < lanes
    }

    /// This swizzle, then `outer` on its result.
    pub fn then(self, outer: Self) -> Self {
        Self::new(outer.lanes().map(|index| self.lane(index)))
    }
}

impl fmt::Display for Swizzle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lanes().try_for_each(|lane| f.write_str(["x", "y", "z", "w"][usize::from(lane)]))
    }
}

impl fmt::Debug for Swizzle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The lanes that a write changes, one bit each with x lowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Mask(pub u8);

impl Mask {
    /// The mask that writes a whole value: every lane of a vector, and x for anything else.
    pub fn whole(ty: impl Into<ValueType>) -> Self {
        let lanes = ty.into().shape().map_or(1, |shape| shape.lanes.min(4));
        Self((1 << lanes) - 1)
    }

    /// Whether it writes `lane`.
    pub fn contains(self, lane: u8) -> bool {
        self.0 >> lane & 1 == 1
    }

    /// The lanes that it writes.
    pub fn lanes(self) -> impl Iterator<Item = u8> + Clone {
        (0..4).filter(move |&lane| self.contains(lane))
    }
}

/// How an operand sees its register. All operands that read one register must agree on whether it
/// is a scalar or a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Dimension {
    /// No dimension, which is never valid.
    None,
    /// Read as one unit: a scalar, matrix, handle or pointer.
    Scalar,
    /// A vector, read through a swizzle. One lane yields a scalar.
    Vector(Swizzle),
}

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Src {
    /// The register that it reads.
    pub value: ValueId,
    /// How it reads it.
    pub dimension: Dimension,
}

impl Src {
    /// Reads a register of scalar dimension.
    pub fn scalar(value: ValueId) -> Self {
        Self { value, dimension: Dimension::Scalar }
    }

    /// Reads a register of vector dimension.
    pub fn vector(value: ValueId, swizzle: Swizzle) -> Self {
        Self { value, dimension: Dimension::Vector(swizzle) }
    }

    /// The swizzle of a vector operand.
    pub fn swizzle(self) -> Option<Swizzle> {
        match self.dimension {
            Dimension::Vector(swizzle) => Some(swizzle),
            _ => None,
        }
    }

    /// Combines scalar operands into one operand. Gives `None` unless there is just one scalar, or
    /// all are lanes of the same register.
    pub fn gather(scalars: &[Self]) -> Option<Self> {
        let (&first, rest) = scalars.split_first()?;
        if rest.is_empty() {
            return Some(first);
        }
        let lanes = scalars.iter().filter_map(|src| Some(src.swizzle()?.lane(0)));
        (first.swizzle().is_some() && rest.iter().all(|src| src.value == first.value))
            .then(|| Self::vector(first.value, Swizzle::new(lanes)))
    }

    /// Picks lanes from what a vector operand yields. Any other operand is unchanged.
    pub fn swizzled(self, outer: Swizzle) -> Self {
        self.swizzle().map_or(self, |inner| Self::vector(self.value, inner.then(outer)))
    }

    /// This operand, which yields `have`, swizzled to yield `want` if a swizzle can.
    pub fn fitted(self, have: ValueType, want: ValueType) -> Option<Self> {
        if have == want {
            return Some(self);
        }
        let (have, want) = (have.shape()?, want.shape()?);
        let fits = have.scalar == want.scalar && have.lanes > 1;
        fits.then(|| self.swizzled(Swizzle::new((0..want.lanes).map(|lane| lane % have.lanes))))
    }

    /// One lane of what this yields. A scalar is its own only lane.
    pub fn lane(self, index: u8) -> Self {
        self.swizzled(Swizzle::new([index]))
    }

    /// The type that this yields from a register of type `register`.
    pub fn result_type(self, register: ValueType) -> ValueType {
        match (self.swizzle(), register.shape()) {
            (Some(swizzle), Some(shape)) => shape.scalar.by(swizzle.count()).into(),
            _ => register,
        }
    }

    /// What this operand becomes if its register is replaced by `replacement`: `%1.yx` through
    /// `%2.zw` is `%2.wz`.
    pub fn through(self, replacement: Self) -> Self {
        self.swizzle().map_or(replacement, |outer| replacement.swizzled(outer))
    }
}

impl From<Value> for Src {
    fn from(value: Value) -> Self {
        value.src()
    }
}

impl fmt::Display for Src {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.dimension {
            Dimension::None => write!(f, "{}.none", self.value),
            Dimension::Scalar => write!(f, "{}", self.value),
            Dimension::Vector(swizzle) => write!(f, "{}.{swizzle}", self.value),
        }
    }
}
