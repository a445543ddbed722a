//! A module's table of array and struct types, and the queries on types that need the table.

use std::fmt;
use std::sync::Arc;

use cranelift_entity::EntityRef;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::{
    AddressId, ArrayId, ImageType, Matrix, Pointer, SamplerType, Scalar, Shape, StructId, Type,
    ValueType,
};

/// A struct's member, an array's element, a matrix's column or a vector's lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    /// Its position in its parent.
    pub index: u32,
    /// Its type.
    pub ty: Type,
    /// The index of its first lane among all the lanes of its parent.
    pub offset: u32,
}

/// The interned aggregates of a module, each with its lane count.
#[derive(Clone, Debug, Default)]
pub struct Types {
    arrays: IndexMap<(Type, u32), u32, FxBuildHasher>,
    structs: IndexMap<Arc<[Type]>, u32, FxBuildHasher>,
    addresses: IndexSet<Pointer, FxBuildHasher>,
}

/// Equal tables list their types in the same order, since a type's position is its id.
impl PartialEq for Types {
    fn eq(&self, other: &Self) -> bool {
        self.arrays.keys().eq(other.arrays.keys())
            && self.structs.keys().eq(other.structs.keys())
            && self.addresses.iter().eq(&other.addresses)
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

    /// The type of an address that stands for a pointer of this type.
    pub fn address(&mut self, pointer: Pointer) -> Type {
        Type::Address(AddressId::new(self.addresses.insert_full(pointer).0))
    }

    /// The type of the pointer that `ty` stands for, if `ty` is an address.
    pub fn target(&self, ty: Type) -> Option<Pointer> {
        let Type::Address(id) = ty else { return None };
        self.addresses.get_index(id.index()).copied()
    }

    /// Whether the table has any address type. If it has none, no variable escapes.
    pub fn has_addresses(&self) -> bool {
        !self.addresses.is_empty()
    }

    /// Whether `ty` is one of this table's, or needs no table.
    pub fn contains(&self, ty: Type) -> bool {
        match ty {
            Type::Array(id) => id.index() < self.arrays.len(),
            Type::Struct(id) => id.index() < self.structs.len(),
            Type::Address(id) => id.index() < self.addresses.len(),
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

    /// The element type and element count of an array, matrix or vector.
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

    /// The parts of `ty`, one level down. A scalar or handle has none.
    pub fn parts(&self, ty: Type) -> impl Iterator<Item = Part> {
        (0..).scan(0, move |next_offset, index| {
            let ty = match self.elements(ty) {
                Some((element, length)) => (index < length).then_some(element)?,
                None => self.member(ty, index)?,
            };
            let offset = *next_offset;
            *next_offset += self.lane_count(ty);
            Some(Part { index, ty, offset })
        })
    }

    /// How many lanes `ty` holds when laid flat, saturating. A handle or address counts as one.
    pub fn lane_count(&self, ty: Type) -> u32 {
        match ty {
            Type::Shape(shape) => shape.lanes.into(),
            Type::Matrix(matrix) => u32::from(matrix.columns) * u32::from(matrix.column.lanes),
            Type::Array(id) => self.arrays[id.index()],
            Type::Struct(id) => self.structs[id.index()],
            Type::Address(_) | Type::Sampler(_) | Type::Image(_) => 1,
        }
    }

    /// The type of each lane of `ty`, laid flat. A handle or address has none.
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

    /// Whether `part` is `ty`, or can be reached from it by derefs, down to the lane of a vector.
    pub(crate) fn holds(&self, ty: Type, part: Type) -> bool {
        self.any_part(ty, &|outer| {
            let inner = |&ty: &Type| Some(self.elements(ty)?.0);
            std::iter::successors(Some(outer), inner).any(|ty| ty == part)
        })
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
            Type::Address(id) => {
                let Pointer { mode, pointee } = self.addresses[id.index()];
                write!(f, "address<{mode}, ")?;
                self.write(f, pointee)?;
                f.write_str(">")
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
    fn equal_aggregates_are_one_type() {
        let mut types = Types::default();
        let array = types.array(Scalar::F32.by(3).into(), 2);
        let pair = types.structure(&[array, Scalar::Bool.into()]);
        assert_eq!(pair, types.structure(&[array, Scalar::Bool.into()]));
        assert_eq!(types.lane_count(pair), 7);
        assert_eq!(types.display(pair).to_string(), "([f32x3; 2], bool)");
    }
}
