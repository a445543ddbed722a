//! Samplers, images, the operations on them, and the texels that a case supplies.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

use super::{AtomicOp, Feature, Lanes, Scalar, Shape, Src};

/// How a texture or image is addressed.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Display, EnumString, VariantArray,
)]
pub enum Dim {
    /// By x.
    #[strum(serialize = "1d")]
    D1,
    /// By x and y.
    #[strum(serialize = "2d")]
    D2,
    /// By x, y and a layer.
    #[strum(serialize = "2d_array")]
    D2Array,
    /// By x and y, with [`Texture::SAMPLES`] samples to a texel.
    #[strum(serialize = "2d_ms")]
    D2Multisample,
    /// By x, y and z.
    #[strum(serialize = "3d")]
    D3,
    /// By a direction from the centre of six square faces.
    #[strum(serialize = "cube")]
    Cube,
    /// By a direction and the number of a cube.
    #[strum(serialize = "cube_array")]
    CubeArray,
    /// By a whole x, in a texel buffer.
    #[strum(serialize = "buffer")]
    Buffer,
}

impl Dim {
    /// The axes that shrink from level to level: the lanes of an offset or gradient.
    pub fn axes(self) -> u8 {
        match self {
            Self::D1 | Self::Buffer => 1,
            Self::D2 | Self::D2Array | Self::D2Multisample | Self::Cube | Self::CubeArray => 2,
            Self::D3 => 3,
        }
    }

    /// The lanes of a size: the axes, then the number of layers or cubes.
    pub fn sizes(self) -> u8 {
        self.axes() + u8::from(self.is_array())
    }

    /// The lanes of a coordinate: the axes or a direction, then the layer or cube.
    pub fn coordinates(self) -> u8 {
        self.sizes() + u8::from(self.is_cube())
    }

    /// Whether a coordinate ends with a layer or a cube.
    pub fn is_array(self) -> bool {
        matches!(self, Self::D2Array | Self::CubeArray)
    }

    /// Whether it is addressed by a direction.
    pub fn is_cube(self) -> bool {
        matches!(self, Self::Cube | Self::CubeArray)
    }

    /// Whether a sampler of this kind has levels and is filtered, and not only fetched from.
    pub fn has_levels(self) -> bool {
        !matches!(self, Self::D2Multisample | Self::Buffer)
    }
}

/// The type of a sampler handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SamplerType {
    /// How it is addressed.
    pub dim: Dim,
    /// The lane type of a texel: `f32`, `i32` or `u32`.
    pub scalar: Scalar,
    /// Whether sampling yields `comparator <= texel` as 1.0 or 0.0.
    pub shadow: bool,
}

impl SamplerType {
    /// Whether its dimension, its texels and its comparison go together.
    pub fn is_valid(self) -> bool {
        let needs_floats = self.shadow || self.dim.is_cube();
        let compares = self.dim.has_levels() && self.dim != Dim::D3;
        (self.scalar == Scalar::F32 || !needs_floats) && (compares || !self.shadow)
    }
}

/// The type of an image handle. The format belongs to the variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ImageType {
    /// How it is addressed.
    pub dim: Dim,
    /// The lane type of a texel: `f32`, `i32` or `u32`.
    pub scalar: Scalar,
}

/// How texels are stored, by GLSL's names. Missing channels read as `(_, 0, 0, 1)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[expect(missing_docs, reason = "the names are GLSL's own")]
pub enum Format {
    R32ui,
    R32i,
    R32f,
    Rgba32ui,
    Rgba32i,
    Rgba32f,
    Rgba16ui,
    Rgba8i,
    /// 32-bit float depth, for shadow samplers only.
    D32f,
}

impl Format {
    /// The lane type that a shader sees, and how many channels are stored.
    pub fn texel(self) -> Shape {
        match self {
            Self::R32ui => Scalar::U32.by(1),
            Self::R32i => Scalar::I32.by(1),
            Self::R32f | Self::D32f => Scalar::F32.by(1),
            Self::Rgba32ui | Self::Rgba16ui => Scalar::U32.by(4),
            Self::Rgba32i | Self::Rgba8i => Scalar::I32.by(4),
            Self::Rgba32f => Scalar::F32.by(4),
        }
    }

    /// The type in which a channel is stored.
    pub fn channel(self) -> Scalar {
        match self {
            Self::Rgba16ui => Scalar::U16,
            Self::Rgba8i => Scalar::I8,
            _ => self.texel().scalar,
        }
    }
}

/// What a texture instruction does, by NIR's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum TextureOp {
    /// Samples at the level that the quad's derivatives imply.
    Tex,
    /// As `Tex`, with a bias added to the level.
    Txb,
    /// Samples at a given level.
    Txl,
    /// Samples at the level that given gradients imply.
    Txd,
    /// Fetches a texel by integer coordinates.
    Txf,
    /// Fetches one sample of a multisampled texel.
    TxfMs,
    /// The size of a level.
    Txs,
    /// The level that `tex` would read, and the unclamped level of detail.
    Lod,
    /// One channel of the four texels around a point.
    Tg4,
    /// How many levels there are.
    QueryLevels,
}

impl TextureOp {
    /// Whether it reads the coordinates of the other fragments in its quad.
    pub fn needs_derivatives(self) -> bool {
        match self {
            Self::Tex | Self::Txb | Self::Lod => true,
            Self::Txl | Self::Txd | Self::Txf | Self::TxfMs | Self::Tg4 => false,
            Self::Txs | Self::QueryLevels => false,
        }
    }

    /// The feature that a target needs for it.
    pub fn needs(self) -> Feature {
        match self {
            Self::Tex | Self::Txb | Self::Txl | Self::Txd | Self::Txf | Self::Txs => {
                Feature::Textures
            }
            Self::TxfMs => Feature::Multisample,
            Self::Lod => Feature::QueryLod,
            Self::Tg4 => Feature::Gather,
            Self::QueryLevels => Feature::QueryLevels,
        }
    }

    /// Whether it applies to this kind of sampler.
    pub fn accepts(self, sampler: SamplerType) -> bool {
        let SamplerType { dim, shadow, .. } = sampler;
        match self {
            Self::Txs => true,
            Self::TxfMs => dim == Dim::D2Multisample,
            Self::Txf => dim != Dim::D2Multisample && !dim.is_cube() && !shadow,
            Self::Tg4 => dim.has_levels() && dim.axes() == 2,
            // A cube cannot be fetched from, so it has only what no language needs to emulate.
            Self::Txb | Self::Txl if dim.is_cube() => !shadow,
            Self::Txd | Self::Lod if dim.is_cube() => false,
            Self::Tex | Self::Txb | Self::Txl | Self::Txd | Self::Lod | Self::QueryLevels => {
                dim.has_levels()
            }
        }
    }

    /// The type of its result.
    pub fn result(self, sampler: SamplerType) -> Shape {
        match self {
            Self::Txs => Scalar::I32.by(sampler.dim.sizes()),
            Self::QueryLevels => Scalar::I32.by(1),
            Self::Lod => Scalar::F32.by(2),
            Self::Tex | Self::Txb | Self::Txl | Self::Txd if sampler.shadow => Scalar::F32.by(1),
            _ => sampler.scalar.by(4),
        }
    }

    /// The type of `operand`, or `None` where it is not allowed.
    pub fn operand(self, operand: TextureOperand, sampler: SamplerType) -> Option<Shape> {
        use TextureOperand as O;
        let SamplerType { dim, shadow, .. } = sampler;
        let samples = matches!(self, Self::Tex | Self::Txb | Self::Txl | Self::Txd);
        let (float, int) = (Scalar::F32, Scalar::I32);
        Some(match (operand, self) {
            (O::Descriptor, _) => int.by(1),
            (O::Coord, Self::Txs | Self::QueryLevels) => return None,
            (O::Coord, Self::Txf | Self::TxfMs) => int.by(dim.coordinates()),
            (O::Coord, Self::Lod) => float.by(dim.axes()),
            (O::Coord, _) => float.by(dim.coordinates()),
            (O::Projector | O::Offset, _) if dim.is_cube() || dim == Dim::Buffer => return None,
            (O::Projector, _) if samples && dim != Dim::D2Array => float.by(1),
            (O::Comparator, _) if shadow && (samples || self == Self::Tg4) => float.by(1),
            (O::Offset, _) if samples || matches!(self, Self::Txf | Self::Tg4) => {
                int.by(dim.axes())
            }
            (O::Bias, Self::Txb) | (O::Lod, Self::Txl) => float.by(1),
            (O::Lod, Self::Txf | Self::Txs) if dim.has_levels() => int.by(1),
            (O::Ddx | O::Ddy, Self::Txd) => float.by(dim.axes()),
            (O::Sample, Self::TxfMs) => int.by(1),
            (O::Component, Self::Tg4) if !shadow => int.by(1),
            _ => return None,
        })
    }
}

/// The role of a texture instruction's operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum TextureOperand {
    /// Where to read.
    Coord,
    /// Divides the coordinate and the comparator.
    Projector,
    /// The depth to compare with.
    Comparator,
    /// Whole texels added to the position, from -8 to 7.
    Offset,
    /// Added to the level of detail.
    Bias,
    /// The level.
    Lod,
    /// The coordinate's gradient along x.
    Ddx,
    /// The coordinate's gradient along y.
    Ddy,
    /// Which sample of a multisampled texel.
    Sample,
    /// Which channel a gather reads.
    Component,
    /// Which element of an array of descriptors; without it, the first.
    Descriptor,
}

impl TextureOperand {
    /// Whether an operation that allows it may leave it out.
    pub fn is_optional(self) -> bool {
        matches!(self, Self::Projector | Self::Offset | Self::Descriptor)
    }
}

/// A texture instruction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TextureAccess {
    /// What it does.
    pub op: TextureOp,
    /// The sampler handle.
    pub sampler: Src,
    /// Its other operands, each role at most once.
    pub operands: Vec<(TextureOperand, Src)>,
}

impl TextureAccess {
    /// The operand with this role.
    pub fn operand(&self, role: TextureOperand) -> Option<Src> {
        self.operands.iter().find(|(other, _)| *other == role).map(|&(_, src)| src)
    }
}

/// What an image instruction does. Coordinates are `i32`, and texels have four lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the fields are operands, named for their role")]
pub enum ImageOp {
    /// Reads a texel.
    Load { coord: Src },
    /// Writes a texel.
    Store { coord: Src, texel: Src },
    /// Updates a texel of format `r32ui` or `r32i`, as [`InstKind::Atomic`](super::InstKind) does.
    Atomic { op: AtomicOp, coord: Src, value: Src, comparand: Option<Src> },
    /// The image's size.
    Size,
}

/// An image instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageAccess {
    /// What it does.
    pub op: ImageOp,
    /// The image handle.
    pub image: Src,
    /// Which element of an array of descriptors, as an `i32`; without it, the first.
    pub descriptor: Option<Src>,
    /// The format, which must be that of the variable the handle was loaded from.
    pub format: Format,
}

/// Where sampling goes outside a texture.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Display,
    EnumString,
    VariantArray,
    Default,
    Serialize,
    Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Wrap {
    /// To the nearest edge texel.
    #[default]
    Clamp,
    /// Around to the other side.
    Repeat,
}

/// What a case binds to a sampler or image. Filtering is nearest, within and between levels.
#[derive(Clone, Debug, PartialEq)]
pub struct Texture {
    /// How texels are stored.
    pub format: Format,
    /// Width, height, and depth, layers or cubes; 1 where unused.
    pub size: [u32; 3],
    /// How many levels there are; 1 for an image, a texel buffer or a multisampled texture.
    pub levels: u32,
    /// Where sampling goes outside it.
    pub wrap: Wrap,
    /// Channels of type [`Format::channel`], by level, then z, face, y, x, sample and channel.
    pub texels: Lanes,
}

impl Texture {
    /// The samples of each multisampled texel.
    pub const SAMPLES: u32 = 4;

    /// The faces of each cube, in the order +x, -x, +y, -y, +z, -z.
    pub const FACES: u32 = 6;

    /// The size of one level.
    pub fn level_size(&self, dim: Dim, level: u32) -> [u32; 3] {
        let mut size = self.size;
        for length in &mut size[..dim.axes().into()] {
            *length = length.checked_shr(level).unwrap_or(0).max(1);
        }
        size
    }

    /// How many channels one level holds, saturating.
    pub fn level_lanes(&self, dim: Dim, level: u32) -> u32 {
        let samples = if dim == Dim::D2Multisample { Self::SAMPLES } else { 1 };
        let faces = if dim.is_cube() { Self::FACES } else { 1 };
        let texel = faces * samples * u32::from(self.format.texel().lanes);
        self.level_size(dim, level).into_iter().fold(texel, u32::saturating_mul)
    }

    /// How many channels all levels hold, saturating.
    pub fn lane_count(&self, dim: Dim) -> u32 {
        let levels = 0..self.levels.min(u32::BITS);
        levels.map(|level| self.level_lanes(dim, level)).fold(0, u32::saturating_add)
    }
}
