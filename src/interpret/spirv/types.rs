//! A module's types, each with its layout in lanes and in bytes.
//!
//! In a frame a value is its scalars, one lane each, in order. In a buffer they lie where the module's
//! `Offset`, `ArrayStride` and `MatrixStride` decorations say.

use cranelift_entity::entity_impl;
use rspirv::spirv::{Dim, StorageClass};
use rustc_hash::FxHashMap;

use super::error::{Result, invalid, require, unsupported};
use crate::ir::{self, PrimaryMap, Scalar};
use crate::launch::{TexelFormat, View};
use crate::spirv::Id;

/// SPIR-V's own limit on nested structs. It also bounds our recursion over types.
const MAX_DEPTH: u32 = 255;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeId(u32);
entity_impl!(TypeId);

#[derive(Clone)]
pub struct Type {
    pub kind: Kind,
    /// The type that the module declares. That is this type itself, unless this is a variant with
    /// another layout: SPIR-V puts the layout of a matrix on the struct that holds it.
    pub declared: TypeId,
    /// The same type in the IR's terms, if it is a scalar, vector or matrix.
    pub number: Option<ir::Type>,
    /// How many lanes it has, saturating. A runtime array adds nothing here or to `bytes`.
    pub lanes: u32,
    pub bytes: u32,
    /// Whether it holds no runtime array, and so can be a value.
    pub is_sized: bool,
    /// Whether it holds only numbers and pointers into buffers, so that any bits are a value of it.
    pub is_plain: bool,
    depth: u32,
}

#[derive(Clone)]
pub enum Kind {
    Void,
    Scalar(Scalar),
    /// A vector, matrix or array. A runtime array has no length.
    Sequence {
        element: TypeId,
        length: Option<u32>,
        stride: u64,
    },
    Struct {
        id: Id,
        members: Vec<Member>,
    },
    /// The pointee may be declared later than the pointer. `stride` is for `OpPtrAccessChain`.
    Pointer {
        class: StorageClass,
        pointee: Id,
        stride: Option<u32>,
    },
    /// An image, with or without a sampler.
    Image(ImageType),
    Sampler,
}

#[derive(Clone, Copy)]
pub struct Member {
    pub ty: TypeId,
    /// Where it starts, in lanes and in bytes.
    pub lane: u32,
    pub offset: u32,
}

#[derive(Clone, Copy)]
pub struct ImageType {
    /// The type of a texel's lanes.
    pub scalar: Scalar,
    pub view: View,
    pub is_attachment: bool,
    pub is_multisampled: bool,
    pub format: Option<TexelFormat>,
}

impl ImageType {
    /// The view for a `Dim`, arrayed or not.
    pub fn view(dim: Option<Dim>, is_array: bool) -> Result<View> {
        Ok(match (dim, is_array) {
            (Some(Dim::Dim1D), false) => View::D1,
            (Some(Dim::Dim1D), true) => View::D1Array,
            (Some(Dim::Dim2D | Dim::DimSubpassData), false) => View::D2,
            (Some(Dim::Dim2D), true) => View::D2Array,
            (Some(Dim::Dim3D), false) => View::D3,
            (Some(Dim::DimCube), false) => View::Cube,
            (Some(Dim::DimCube), true) => View::CubeArray,
            (Some(Dim::DimBuffer), false) => View::Buffer,
            _ => return Err(unsupported("images of this dimensionality")),
        })
    }
}

/// Whether a pointer of this class holds the address of a byte, and not the index of a lane.
pub fn is_in_buffer(class: StorageClass) -> bool {
    use StorageClass::*;
    matches!(class, Uniform | StorageBuffer | PushConstant | PhysicalStorageBuffer | Workgroup)
}

#[derive(Default)]
pub struct Types {
    table: PrimaryMap<TypeId, Type>,
    ids: FxHashMap<Id, TypeId>,
}

impl std::ops::Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.table[id]
    }
}

impl Types {
    /// Adds the type that the module declares with an id.
    pub fn declare(&mut self, id: Id, kind: Kind, number: Option<ir::Type>) -> Result<TypeId> {
        let ty = self.add(kind, number)?;
        self.ids.insert(id, ty);
        Ok(ty)
    }

    /// The type that was declared with an id.
    pub fn named(&self, id: Id) -> Option<TypeId> {
        self.ids.get(&id).copied()
    }

    fn add(&mut self, kind: Kind, number: Option<ir::Type>) -> Result<TypeId> {
        let declared = self.table.next_key();
        let mut ty = Type {
            kind: Kind::Void,
            declared,
            number,
            lanes: 1,
            bytes: 0,
            is_sized: true,
            is_plain: true,
            depth: 0,
        };
        let include = |ty: &mut Type, part: TypeId| {
            ty.is_sized &= self[part].is_sized;
            ty.is_plain &= self[part].is_plain;
            ty.depth = ty.depth.max(self[part].depth + 1);
        };
        match kind {
            Kind::Void => ty.lanes = 0,
            Kind::Scalar(scalar) => ty.bytes = scalar.bytes(),
            Kind::Pointer { class, .. } => (ty.bytes, ty.is_plain) = (8, is_in_buffer(class)),
            Kind::Image(_) | Kind::Sampler => ty.is_plain = false,
            Kind::Sequence { element, length, stride } => {
                let count = length.unwrap_or(0);
                let last = stride.saturating_mul(count.saturating_sub(1).into());
                let last = u32::try_from(last).unwrap_or(u32::MAX);
                ty.lanes = self[element].lanes.saturating_mul(count);
                ty.bytes = length.map_or(0, |_| last.saturating_add(self[element].bytes));
                ty.is_sized = length.is_some();
                include(&mut ty, element);
            }
            Kind::Struct { ref members, .. } => {
                ty.lanes = 0;
                for member in members {
                    ty.lanes = ty.lanes.saturating_add(self[member.ty].lanes);
                    ty.bytes = ty.bytes.max(member.offset.saturating_add(self[member.ty].bytes));
                    include(&mut ty, member.ty);
                }
            }
        }
        require(ty.depth <= MAX_DEPTH, "types are nested too deeply")?;
        Ok(self.table.push(Type { kind, ..ty }))
    }

    /// The distance from one `ty` to the next where the module gives none, as within a vector.
    pub fn natural_stride(&self, ty: TypeId) -> u32 {
        let alignment = self[ty].number.and_then(ir::Type::scalar).map_or(8, Scalar::bytes);
        self[ty].bytes.checked_next_multiple_of(alignment).unwrap_or(u32::MAX)
    }

    /// A variant of a sequence with another element, length or stride.
    pub fn variant(
        &mut self,
        of: TypeId,
        element: TypeId,
        length: Option<u32>,
        stride: u64,
    ) -> Result<TypeId> {
        if let Kind::Sequence { element: e, length: l, stride: s } = self[of].kind
            && (e, l, s) == (element, length, stride)
        {
            return Ok(of);
        }
        let variant = self.add(Kind::Sequence { element, length, stride }, self[of].number)?;
        self.table[variant].declared = self[of].declared;
        Ok(variant)
    }

    /// A struct member's type, with the member's `MatrixStride` and `RowMajor` applied to the matrix
    /// that it is, or is an array of. In a row-major matrix, columns are one scalar apart, and the
    /// scalars of a column are `stride` apart.
    pub fn with_matrix_layout(
        &mut self,
        ty: TypeId,
        stride: u32,
        is_row_major: bool,
    ) -> Result<TypeId> {
        let Kind::Sequence { element, length, stride: own } = self[ty].kind else { return Ok(ty) };
        match (self[ty].number, self[element].kind.clone()) {
            (
                Some(ir::Type::Matrix(_)),
                Kind::Sequence { element: scalar, length: rows, stride: width },
            ) if is_row_major => {
                let column = self.variant(element, scalar, rows, stride.into())?;
                self.variant(ty, column, length, width)
            }
            (Some(ir::Type::Matrix(_)), _) => self.variant(ty, element, length, stride.into()),
            _ => {
                let element = self.with_matrix_layout(element, stride, is_row_major)?;
                self.variant(ty, element, length, own)
            }
        }
    }

    /// Whether two types are the same to the module.
    pub fn same(&self, a: TypeId, b: TypeId) -> bool {
        self[a].declared == self[b].declared
    }

    /// How many members or elements a value has.
    pub fn part_count(&self, ty: TypeId) -> u32 {
        match &self[ty].kind {
            Kind::Sequence { length, .. } => length.unwrap_or(0),
            Kind::Struct { members, .. } => members.len() as u32,
            _ => 0,
        }
    }

    /// A member of a struct, or an element of a sequence of known length.
    pub fn part(&self, ty: TypeId, index: u32) -> Result<Member> {
        match self[ty].kind {
            _ if index >= self.part_count(ty) => Err(invalid("an index is out of range")),
            Kind::Struct { ref members, .. } => Ok(members[index as usize]),
            Kind::Sequence { element, stride, .. } => Ok(Member {
                ty: element,
                lane: self[element].lanes.saturating_mul(index),
                offset: u32::try_from(stride.saturating_mul(index.into())).unwrap_or(u32::MAX),
            }),
            _ => unreachable!("nothing else has parts"),
        }
    }

    /// Whether two types have the same scalars in the same order, as `OpCopyLogical` requires.
    pub fn match_logically(&self, a: TypeId, b: TypeId) -> bool {
        let scalars = |ty| {
            let mut scalars = Vec::new();
            self.visit(ty, 0, &mut |_, leaf| scalars.push(self[leaf].declared));
            scalars
        };
        scalars(a) == scalars(b)
    }

    /// Calls `leaf` with the offset and type of each scalar, pointer and handle in a `ty` that starts at
    /// byte `start`. Runtime arrays are left out.
    pub fn visit(&self, ty: TypeId, start: u32, leaf: &mut impl FnMut(u32, TypeId)) {
        if self[ty].lanes == 0 {
            return;
        } else if !matches!(self[ty].kind, Kind::Sequence { .. } | Kind::Struct { .. }) {
            return leaf(start, ty);
        }
        for part in (0..self.part_count(ty)).filter_map(|index| self.part(ty, index).ok()) {
            self.visit(part.ty, start.saturating_add(part.offset), leaf);
        }
    }
}
