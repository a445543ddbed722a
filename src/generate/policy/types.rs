//! Drawing types. A case has few lane types and reuses its types, so that values and pointers fit
//! many uses.

use enumset::EnumSet;
use smallvec::SmallVec;

use super::choices::when;
use super::topics::Topic;
use super::weights::*;
use crate::generate::Generator;
use crate::ir::{Matrix, Scalar, Shape, Type};

/// The most scalars, vectors and matrices in a type, which keeps it cheap to fill and to observe.
const MOST_PARTS: u32 = 9;

#[derive(Clone, Copy)]
enum Kind {
    Shape,
    Matrix,
    Array,
    Struct,
}

impl Generator<'_> {
    /// One of the case's lane types, from among `allowed`.
    pub fn any_scalar(&mut self, allowed: EnumSet<Scalar>) -> Scalar {
        if allowed.contains(self.policy.main_scalar) && self.chance(MAIN_SCALAR) {
            return self.policy.main_scalar;
        }
        let mut scalars = self.policy.scalars & allowed;
        if !self.chance(ALLOW_BOOL) {
            scalars -= Scalar::Bool;
        }
        self.choose.member(scalars).unwrap_or(Scalar::U32)
    }

    pub fn any_lanes(&mut self) -> u8 {
        let vectors = self.policy.weight(Topic::Vectors, 1);
        self.choose.weighted(&[(5, 1), (vectors, 2), (vectors, 3), (vectors, 4)])
    }

    pub fn any_shape(&mut self, allowed: EnumSet<Scalar>) -> Shape {
        self.any_scalar(allowed).by(self.any_lanes())
    }

    /// A type that an SSA register can hold.
    pub fn value_type(&mut self) -> Type {
        self.nested_type(EnumSet::all(), 1, 0)
    }

    /// A type for a variable, which has no `bool` if the host reads or writes it.
    pub fn variable_type(&mut self, host_visible: bool) -> Type {
        let allowed = if host_visible { !EnumSet::only(Scalar::Bool) } else { EnumSet::all() };
        if self.chance(REUSE_AGGREGATE)
            && let Some(ty) = self.choose.any_of(&self.policy.aggregates)
            && allowed.is_superset(self.scalars_in(ty))
        {
            return ty;
        }
        self.nested_type(allowed, MOST_PARTS, 3)
    }

    /// A type of at most `parts` scalars, vectors and matrices, nested at most `depth` deep.
    fn nested_type(&mut self, allowed: EnumSet<Scalar>, parts: u32, depth: u8) -> Type {
        let nests = when(depth > 0 && parts > 1, self.policy.weight(Topic::Aggregates, 1));
        let ty = match self.choose.weighted(&[
            (8, Kind::Shape),
            (self.policy.weight(Topic::Matrices, 2), Kind::Matrix),
            (5 * nests, Kind::Array),
            (3 * nests, Kind::Struct),
        ]) {
            Kind::Shape => return self.any_shape(allowed).into(),
            Kind::Matrix => {
                let [rows, columns] = [(); 2].map(|()| self.choose.one_of(&[2, 2, 3, 4]));
                return Matrix { column: self.any_scalar(Scalar::FLOATS).by(rows), columns }.into();
            }
            Kind::Array => {
                let length = self.choose.one_of(ARRAY_LENGTHS).min(parts);
                let element = self.nested_type(allowed, parts / length, depth - 1);
                self.case.module.types.array(element, length)
            }
            Kind::Struct => {
                let count = self.choose.one_of(STRUCT_MEMBERS).min(parts);
                let members =
                    (0..count).map(|_| self.nested_type(allowed, parts / count, depth - 1));
                let members: SmallVec<[Type; 4]> = members.collect();
                self.case.module.types.structure(&members)
            }
        };
        if self.policy.aggregates.len() < 8 {
            self.policy.aggregates.push(ty);
        }
        ty
    }

    /// The lane types that occur in `ty`.
    pub fn scalars_in(&self, ty: Type) -> EnumSet<Scalar> {
        let types = &self.case.module.types;
        match ty {
            Type::Array(id) => self.scalars_in(types.array_parts(id).0),
            Type::Struct(id) => (types.members(id).iter())
                .fold(EnumSet::empty(), |all, &member| all | self.scalars_in(member)),
            _ => ty.scalar().into_iter().collect(),
        }
    }

    /// A scalar type for an index.
    pub fn index_shape(&mut self) -> Shape {
        let words = self.policy.scalars & (Scalar::U32 | Scalar::I32);
        self.choose.member(words).unwrap_or(Scalar::U32).by(1)
    }
}
