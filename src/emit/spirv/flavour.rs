//! The two kinds of SPIR-V module, and the small ways in which they differ.

use rspirv::spirv::{Capability, MemorySemantics};

use crate::ir::{Scalar, Shape, Type};

/// The environment that a module is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flavour {
    /// Vulkan's.
    Shader,
    /// OpenCL's. See [`kernel`](super::kernel).
    Kernel,
}

impl Flavour {
    /// The capability that every such module declares.
    pub fn capability(self) -> Capability {
        match self {
            Self::Shader => Capability::Shader,
            Self::Kernel => Capability::Kernel,
        }
    }

    /// The name of its standard set of extended instructions.
    pub fn library(self) -> &'static str {
        match self {
            Self::Shader => "GLSL.std.450",
            Self::Kernel => "OpenCL.std",
        }
    }

    /// The type that stands for `ty`. A kernel's integers have no signedness, so there a signed
    /// scalar or vector is the same type as the unsigned one.
    pub fn canonical(self, ty: Type) -> Type {
        match (self, ty) {
            (Self::Kernel, Type::Shape(Shape { scalar, lanes })) if scalar.is_signed() => {
                let unsigned = Scalar::UNSIGNED.iter().find(|other| other.bits() == scalar.bits());
                unsigned.expect("each width has one").by(lanes).into()
            }
            _ => ty,
        }
    }

    /// The type of a built-in variable that the IR sees as a `shape`. A kernel's are `size_t`.
    pub fn builtin_shape(self, shape: Shape) -> Shape {
        match self {
            Self::Shader => shape,
            Self::Kernel => Scalar::U64.by(shape.lanes),
        }
    }

    /// All the memory that invocations can share.
    pub fn shared_memory(self) -> MemorySemantics {
        MemorySemantics::WORKGROUP_MEMORY
            | match self {
                Self::Shader => MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY,
                Self::Kernel => MemorySemantics::CROSS_WORKGROUP_MEMORY,
            }
    }
}
