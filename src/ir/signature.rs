//! The type patterns of the operation table.

use enumset::EnumSet;

use super::{Matrix, Scalar, Type, ValueType};

/// Where a pattern's lane type comes from.
#[derive(Clone, Copy, Debug)]
pub(super) enum Lane {
    /// [`Instance::scalar`].
    Main,
    /// [`Instance::target`].
    Target,
    Is(Scalar),
}

/// Where a pattern's lane or column count comes from.
#[derive(Clone, Copy, Debug)]
pub(super) enum Count {
    /// One of [`Instance::counts`].
    Free(usize),
    Is(u8),
}

/// A type with blanks: its lane type, its lanes, and its columns (one, unless a matrix).
#[derive(Clone, Copy, Debug)]
pub(super) struct Pattern(pub Lane, pub Count, pub Count);

/// The types that an operation takes and gives.
#[derive(Clone, Copy, Debug)]
pub struct Signature {
    /// What [`Instance::scalar`] may be.
    pub scalars: EnumSet<Scalar>,
    /// The least that each of [`Instance::counts`] may be: 1, or 2 where scalars are not allowed.
    pub min_count: u8,
    pub(super) same_width: bool,
    pub(super) operands: &'static [Pattern],
    pub(super) result: Pattern,
}

/// Values for the blanks of a signature. Values for blanks that the signature lacks are ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instance {
    /// The lane type that it works on.
    pub scalar: Scalar,
    /// The lane type that a conversion or bitcast gives.
    pub target: Scalar,
    /// The lanes of its vectors, then the other sizes of its matrices; each at most 4.
    pub counts: [u8; 3],
}

/// The first part of an instruction that does not fit its signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mismatch {
    /// The number of operands.
    Arity,
    /// The operand at this position.
    Operand(usize),
    /// The result.
    Result,
}

#[derive(Default)]
struct Blanks {
    scalar: Option<Scalar>,
    target: Option<Scalar>,
    counts: [Option<u8>; 3],
}

impl Pattern {
    fn fill(self, instance: Instance) -> Type {
        let count = |count| match count {
            Count::Free(index) => instance.counts[index],
            Count::Is(count) => count,
        };
        let scalar = match self.0 {
            Lane::Main => instance.scalar,
            Lane::Target => instance.target,
            Lane::Is(scalar) => scalar,
        };
        match (scalar.by(count(self.1)), count(self.2)) {
            (shape, 1) => shape.into(),
            (column, columns) => Matrix { column, columns }.into(),
        }
    }
}

impl Signature {
    /// How many operands it takes.
    pub fn arity(&self) -> usize {
        self.operands.len()
    }

    /// The types of its operands.
    pub fn operand_types(&self, instance: Instance) -> impl Iterator<Item = Type> + use<> {
        self.operands.iter().map(move |pattern| pattern.fill(instance))
    }

    /// The type of its result.
    pub fn result_type(&self, instance: Instance) -> Type {
        self.result.fill(instance)
    }

    /// Whether the blanks may be filled this way.
    pub fn allows(&self, instance: Instance) -> bool {
        self.scalars.contains(instance.scalar)
            && instance.counts.iter().all(|&count| self.min_count <= count && count <= 4)
            && (!self.same_width || instance.scalar.bits() == instance.target.bits())
    }

    /// Checks an instruction's types, and gives the blanks that they imply.
    pub fn check(&self, operands: &[ValueType], result: ValueType) -> Result<Instance, Mismatch> {
        if operands.len() != self.arity() {
            return Err(Mismatch::Arity);
        }
        let mut blanks = Blanks::default();
        for (index, (&pattern, &ty)) in self.operands.iter().zip(operands).enumerate() {
            self.unify(pattern, ty, &mut blanks).ok_or(Mismatch::Operand(index))?;
        }
        self.unify(self.result, result, &mut blanks).ok_or(Mismatch::Result)?;
        let scalar = blanks.scalar.or(self.scalars.iter().next()).ok_or(Mismatch::Result)?;
        let counts = blanks.counts.map(|count| count.unwrap_or(self.min_count));
        let instance = Instance { scalar, target: blanks.target.unwrap_or(scalar), counts };
        self.allows(instance).then_some(instance).ok_or(Mismatch::Result)
    }

    /// An instance whose result type is `result`, with the blanks that `result` leaves open taken
    /// from `free`. Gives `None` if the signature does not allow that instance.
    pub fn giving(&self, result: Type, free: Instance) -> Option<Instance> {
        let mut blanks = Blanks::default();
        self.unify(self.result, result.into(), &mut blanks)?;
        let instance = Instance {
            scalar: blanks.scalar.unwrap_or(free.scalar),
            target: blanks.target.unwrap_or(free.target),
            counts: std::array::from_fn(|index| {
                blanks.counts[index].unwrap_or(free.counts[index].max(self.min_count))
            }),
        };
        self.allows(instance).then_some(instance)
    }

    #[inline(always)]
    fn unify(&self, pattern: Pattern, ty: ValueType, blanks: &mut Blanks) -> Option<()> {
        let (shape, columns) = match ty.data()? {
            Type::Shape(shape) => (shape, 1),
            Type::Matrix(Matrix { column, columns: columns @ 2.. }) => (column, columns),
            _ => return None,
        };
        let lane_fits = match pattern.0 {
            Lane::Main => {
                self.scalars.contains(shape.scalar)
                    && *blanks.scalar.get_or_insert(shape.scalar) == shape.scalar
            }
            Lane::Target => *blanks.target.get_or_insert(shape.scalar) == shape.scalar,
            Lane::Is(scalar) => scalar == shape.scalar,
        };
        let mut count_fits = |pattern, actual| match pattern {
            Count::Free(index) => {
                actual >= self.min_count && *blanks.counts[index].get_or_insert(actual) == actual
            }
            Count::Is(count) => count == actual,
        };
        (lane_fits && count_fits(pattern.1, shape.lanes) && count_fits(pattern.2, columns))
            .then_some(())
    }
}
