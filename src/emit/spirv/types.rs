//! Types and constants.

use rspirv::dr::Operand;
use rspirv::spirv::{self, Capability, Decoration, ImageFormat, Op, StorageClass};

use super::writer::{Id, Writer, ids, operands};
use crate::emit::Layout;
use crate::ir::{Dim, Format, ImageType, SamplerType, Scalar, Shape, Type};

impl Writer<'_> {
    /// The type of a value.
    pub fn ty(&mut self, ty: impl Into<Type>) -> Id {
        self.laid_out(ty.into(), None)
    }

    /// The id of a type in a layout. SPIR-V has a separate array or struct type for each layout.
    pub fn laid_out(&mut self, ty: Type, layout: Option<Layout>) -> Id {
        let (ty, layout) = (self.flavour.canonical(ty), layout.filter(|_| ty.is_aggregate()));
        if let Some(&id) = self.type_ids.get(&(ty, layout)) {
            return id;
        }
        let id = match ty {
            Type::Shape(Shape { scalar, lanes: 1 }) => self.scalar(scalar),
            Type::Shape(Shape { scalar, lanes }) => {
                let operands = operands![self.ty(scalar), u32::from(lanes)];
                self.declare(Op::TypeVector, None, operands)
            }
            Type::Matrix(matrix) => {
                let operands = operands![self.ty(matrix.column), u32::from(matrix.columns)];
                self.declare(Op::TypeMatrix, None, operands)
            }
            Type::Array(id) => {
                let (element, length) = self.types.array_parts(id);
                self.array(element, length, layout)
            }
            Type::Struct(id) => {
                let members = self.types.members(id);
                let operands = ids(members.iter().map(|&member| self.laid_out(member, layout)));
                let structure = self.declare(Op::TypeStruct, None, operands);
                if layout.is_some_and(|layout| layout.block == Some(id)) {
                    self.decorate(structure, Decoration::Block, None);
                }
                if let Some(layout) = layout {
                    for (index, offset) in (0..).zip(layout.offsets(self.types, id)) {
                        self.place_member(
                            structure,
                            index,
                            offset,
                            members[index as usize],
                            layout,
                        );
                    }
                }
                structure
            }
            Type::Address(_) => self.address_type(ty),
            // A texel buffer has no sampler.
            Type::Sampler(sampler) if sampler.dim == Dim::Buffer => self.sampled_image(sampler),
            Type::Sampler(sampler) => {
                let operands = operands![self.sampled_image(sampler)];
                self.declare(Op::TypeSampledImage, None, operands)
            }
            Type::Image(_) => unreachable!("an image's type comes with its format"),
        };
        self.type_ids.insert((ty, layout), id);
        id
    }

    fn scalar(&mut self, scalar: Scalar) -> Id {
        self.scalars |= scalar;
        self.require(match scalar {
            Scalar::I8 | Scalar::U8 => Capability::Int8,
            Scalar::I16 | Scalar::U16 => Capability::Int16,
            Scalar::I64 | Scalar::U64 => Capability::Int64,
            Scalar::F16 => Capability::Float16,
            Scalar::F64 => Capability::Float64,
            Scalar::Bool | Scalar::I32 | Scalar::U32 | Scalar::F32 => self.flavour.capability(),
        });
        let (op, operands) = match scalar {
            Scalar::Bool => (Op::TypeBool, operands![]),
            _ if scalar.is_float() => (Op::TypeFloat, operands![scalar.bits()]),
            _ => (Op::TypeInt, operands![scalar.bits(), u32::from(scalar.is_signed())]),
        };
        self.declare(op, None, operands)
    }

    pub fn array(&mut self, element: Type, length: u32, layout: Option<Layout>) -> Id {
        let operands = operands![self.laid_out(element, layout), self.index(length)];
        let array = self.declare(Op::TypeArray, None, operands);
        self.with_stride(array, element, layout)
    }

    pub fn runtime_array(&mut self, element: Type, layout: Option<Layout>) -> Id {
        let operands = operands![self.laid_out(element, layout)];
        let array = self.declare(Op::TypeRuntimeArray, None, operands);
        self.with_stride(array, element, layout)
    }

    fn with_stride(&mut self, array: Id, element: Type, layout: Option<Layout>) -> Id {
        if let Some(layout) = layout {
            let stride = layout.stride(self.types, element);
            self.decorate(array, Decoration::ArrayStride, Some(stride.into()));
        }
        array
    }

    /// Gives a struct's member its offset and, if it is a matrix or an array of them, their stride.
    pub fn place_member(&mut self, id: Id, member: u32, offset: u32, mut ty: Type, layout: Layout) {
        self.decorate_member(id, member, Decoration::Offset, Some(offset));
        while let Type::Array(array) = ty {
            ty = self.types.array_parts(array).0;
        }
        if let Type::Matrix(matrix) = ty {
            let stride = layout.matrix_stride(matrix);
            let order = if layout.row_major { Decoration::RowMajor } else { Decoration::ColMajor };
            self.decorate_member(id, member, order, None);
            self.decorate_member(id, member, Decoration::MatrixStride, Some(stride));
        }
    }

    /// The struct that an instruction with two results yields.
    pub fn pair(&mut self, first: Shape, second: Shape) -> Id {
        let operands = operands![self.ty(first), self.ty(second)];
        self.intern(Op::TypeStruct, None, operands)
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.intern(Op::TypePointer, None, operands![class, pointee])
    }

    pub fn pointer_to(&mut self, class: StorageClass, pointee: Type, layout: Option<Layout>) -> Id {
        let pointee = self.laid_out(pointee, layout);
        self.pointer(class, pointee)
    }

    /// The image within a combined sampler.
    pub fn sampled_image(&mut self, SamplerType { dim, scalar, shadow }: SamplerType) -> Id {
        self.require(match dim {
            Dim::D1 => Capability::Sampled1D,
            Dim::CubeArray => Capability::SampledCubeArray,
            Dim::Buffer => Capability::SampledBuffer,
            Dim::D2 | Dim::D2Array | Dim::D2Multisample | Dim::D3 | Dim::Cube => Capability::Shader,
        });
        self.image(dim, scalar, shadow, ImageFormat::Unknown)
    }

    pub fn storage_image(&mut self, ImageType { dim, scalar }: ImageType, format: Format) -> Id {
        if dim == Dim::D1 {
            self.require(Capability::Image1D);
        } else if dim == Dim::Buffer {
            self.require(Capability::ImageBuffer);
        }
        let format = match format {
            Format::R32ui => ImageFormat::R32ui,
            Format::R32i => ImageFormat::R32i,
            Format::R32f | Format::D32f => ImageFormat::R32f,
            Format::Rgba32ui => ImageFormat::Rgba32ui,
            Format::Rgba32i => ImageFormat::Rgba32i,
            Format::Rgba32f => ImageFormat::Rgba32f,
            Format::Rgba16ui => ImageFormat::Rgba16ui,
            Format::Rgba8i => ImageFormat::Rgba8i,
        };
        self.image(dim, scalar, false, format)
    }

    fn image(&mut self, dim: Dim, scalar: Scalar, depth: bool, format: ImageFormat) -> Id {
        let axes = match dim {
            Dim::D1 => spirv::Dim::Dim1D,
            Dim::D2 | Dim::D2Array | Dim::D2Multisample => spirv::Dim::Dim2D,
            Dim::D3 => spirv::Dim::Dim3D,
            Dim::Cube | Dim::CubeArray => spirv::Dim::DimCube,
            Dim::Buffer => spirv::Dim::DimBuffer,
        };
        let [depth, arrayed, multisampled] =
            [depth, dim.is_array(), dim == Dim::D2Multisample].map(u32::from);
        let usage: u32 = if format == ImageFormat::Unknown { 1 } else { 2 };
        let operands =
            operands![self.ty(scalar), axes, depth, arrayed, multisampled, usage, format];
        self.intern(Op::TypeImage, None, operands)
    }

    /// A constant of any type but a handle, from its lanes laid flat.
    pub fn constant(&mut self, ty: impl Into<Type>, lanes: &[u64]) -> Id {
        let ty = self.flavour.canonical(ty.into());
        let (op, operands) = match ty {
            Type::Shape(Shape { scalar, lanes: 1 }) => scalar_constant(scalar, lanes[0]),
            _ if lanes.iter().all(|&bits| bits == 0) => (Op::ConstantNull, operands![]),
            _ => {
                let mut rest = lanes;
                let parts = self.parts(ty).into_iter().map(|part| {
                    let (own, later) = rest.split_at(self.types.lane_count(part) as usize);
                    rest = later;
                    self.constant(part, own)
                });
                (Op::ConstantComposite, ids(parts))
            }
        };
        let ty = self.ty(ty);
        self.intern(op, Some(ty), operands)
    }

    /// The types of a composite's members, elements, columns or lanes.
    pub fn parts(&self, ty: Type) -> Vec<Type> {
        match (ty, self.types.elements(ty)) {
            (Type::Struct(id), _) => self.types.members(id).to_vec(),
            (_, Some((element, count))) => vec![element; count as usize],
            (_, None) => Vec::new(),
        }
    }

    /// A constant with this whole number in every lane.
    pub fn splat(&mut self, shape: Shape, value: i64) -> Id {
        self.constant(shape, &[shape.scalar.encode_int(value); 4][..shape.lanes.into()])
    }

    /// A `u32` constant.
    pub fn index(&mut self, index: u32) -> Id {
        self.constant(Scalar::U32, &[index.into()])
    }

    pub fn undef(&mut self, ty: Id) -> Id {
        self.intern(Op::Undef, Some(ty), operands![])
    }
}

/// The instruction that declares a scalar constant, and its operands.
pub(super) fn scalar_constant(scalar: Scalar, bits: u64) -> (Op, Vec<Operand>) {
    match scalar {
        Scalar::Bool if bits == 0 => (Op::ConstantFalse, operands![]),
        Scalar::Bool => (Op::ConstantTrue, operands![]),
        _ if scalar.bits() == 64 => (Op::Constant, operands![bits]),
        _ if scalar.is_signed() => (Op::Constant, operands![scalar.sign_extend(bits) as u32]),
        _ => (Op::Constant, operands![bits as u32]),
    }
}
