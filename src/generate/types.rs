//! Drawing types. A case has few lane types and reuses its types, so that values and pointers fit
//! many uses.

use enumset::EnumSet;
use smallvec::SmallVec;

use super::Generator;
use super::choices::when;
use super::swarm::Topic;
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
    /// One of the case's lane types. `bool` is rare, since it carries the least.
    pub(super) fn any_scalar(&mut self, allowed: EnumSet<Scalar>) -> Scalar {
        if allowed.contains(self.swarm.main_scalar) && self.choose.percent(40) {
            return self.swarm.main_scalar;
        }
        let mut scalars = self.swarm.scalars & allowed;
        if !self.choose.percent(25) {
            scalars -= Scalar::Bool;
        }
        self.choose.member(scalars).unwrap_or(Scalar::U32)
    }

    pub(super) fn any_lanes(&mut self) -> u8 {
        let vectors = self.swarm.weight(Topic::Vectors, 1);
        self.choose.weighted(&[(5, 1), (vectors, 2), (vectors, 3), (vectors, 4)])
    }

    pub(super) fn any_shape(&mut self, allowed: EnumSet<Scalar>) -> Shape {
        self.any_scalar(allowed).by(self.any_lanes())
    }

    /// A type that an SSA register can hold.
    pub(super) fn value_type(&mut self) -> Type {
        self.nested_type(EnumSet::all(), 1, 0)
    }

    /// A type for a variable, which has no `bool` if the host reads or writes it.
    pub(super) fn variable_type(&mut self, host_visible: bool) -> Type {
        let allowed = if host_visible { !EnumSet::only(Scalar::Bool) } else { EnumSet::all() };
        if self.choose.percent(35)
            && let Some(ty) = self.choose.any_of(&self.aggregates)
            && allowed.is_superset(self.scalars_in(ty))
        {
            return ty;
        }
        self.nested_type(allowed, MOST_PARTS, 3)
    }

    fn nested_type(&mut self, allowed: EnumSet<Scalar>, parts: u32, depth: u8) -> Type {
        let nests = when(depth > 0 && parts > 1, self.swarm.weight(Topic::Aggregates, 1));
        let ty = match self.choose.weighted(&[
            (8, Kind::Shape),
            (self.swarm.weight(Topic::Matrices, 2), Kind::Matrix),
            (5 * nests, Kind::Array),
            (3 * nests, Kind::Struct),
        ]) {
            Kind::Shape => return self.any_shape(allowed).into(),
            Kind::Matrix => {
                let [rows, columns] = [(); 2].map(|()| self.choose.one_of(&[2, 2, 3, 4]));
                return Matrix { column: self.any_scalar(Scalar::FLOATS).by(rows), columns }.into();
            }
            Kind::Array => {
                let length = self.choose.one_of(&[2, 2, 2, 3, 3, 4, 4, 4, 1, 5, 8]).min(parts);
                let element = self.nested_type(allowed, parts / length, depth - 1);
                self.case.module.types.array(element, length)
            }
            Kind::Struct => {
                let count = self.choose.one_of(&[2, 2, 2, 3, 3, 4, 1]).min(parts);
                let members =
                    (0..count).map(|_| self.nested_type(allowed, parts / count, depth - 1));
                let members: SmallVec<[Type; 4]> = members.collect();
                self.case.module.types.structure(&members)
            }
        };
        if self.aggregates.len() < 8 {
            self.aggregates.push(ty);
        }
        ty
    }

    /// The lane types that occur in `ty`.
    pub(super) fn scalars_in(&self, ty: Type) -> EnumSet<Scalar> {
        let types = &self.case.module.types;
        match ty {
            Type::Array(id) => self.scalars_in(types.array_parts(id).0),
            Type::Struct(id) => (types.members(id).iter())
                .fold(EnumSet::empty(), |all, &member| all | self.scalars_in(member)),
            _ => ty.scalar().into_iter().collect(),
        }
    }
}
