//! The shapes and formats of textures, and the state of samplers.

use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use crate::ir::{Scalar, Wrap};

/// The shape and format of an image or texel buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Texture {
    /// How it is addressed.
    pub view: View,
    /// How texels are stored.
    pub format: TexelFormat,
    /// The size along each axis, then the number of layers, padded with 1s. A cube is six layers.
    pub size: [u32; 3],
    /// How many levels there are.
    #[serde(default = "one")]
    pub levels: u32,
    /// How many samples each texel has.
    #[serde(default = "one")]
    pub samples: u32,
}

fn one() -> u32 {
    1
}

/// How a texture is addressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names are those of VkImageViewType, and a buffer view")]
pub enum View {
    #[serde(rename = "1d")]
    D1,
    #[serde(rename = "1d-array")]
    D1Array,
    #[serde(rename = "2d")]
    D2,
    #[serde(rename = "2d-array")]
    D2Array,
    #[serde(rename = "3d")]
    D3,
    #[serde(rename = "cube")]
    Cube,
    #[serde(rename = "cube-array")]
    CubeArray,
    #[serde(rename = "buffer")]
    Buffer,
}

/// A sampler. It filters to the nearest texel and the nearest level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sampler {
    /// How coordinates outside the texture are wrapped or clamped.
    pub wrap: Wrap,
    /// Whether it compares depths, with "less than or equal".
    pub compare: bool,
}

/// What the bits of a channel stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numeric {
    /// An unsigned integer.
    Uint,
    /// A signed integer.
    Sint,
    /// A float. A 10- or 11-bit float is an `f16` without its sign and its lowest significand bits.
    Float,
    /// A fraction from 0 to 1.
    Unorm,
    /// A fraction from -1 to 1.
    Snorm,
}

/// One channel of a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Channel {
    /// What its bits stand for.
    pub numeric: Numeric,
    /// How many bits it has. Channels are packed from the low end, red first.
    pub bits: u8,
}

macro_rules! formats {
    ($($name:ident $numeric:ident $bits:tt $spirv:literal $vulkan:literal)*) => {
        /// How texels are stored: every format that SPIR-V can name, and one for depth.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Display, VariantArray, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        #[expect(missing_docs, reason = "the names are SPIR-V's own")]
        pub enum TexelFormat { $($name,)* }

        const FORMATS: &[(Numeric, &[u8], u32, i32)] =
            &[$((Numeric::$numeric, &$bits, $spirv, $vulkan),)*];
    };
}

// Name, numeric type, bits of each channel, SPIR-V's ImageFormat, VkFormat.
formats! {
    Rgba32f Float [32, 32, 32, 32] 1 109
    Rgba16f Float [16, 16, 16, 16] 2 97
    R32f Float [32] 3 100
    Rgba8 Unorm [8, 8, 8, 8] 4 37
    Rgba8Snorm Snorm [8, 8, 8, 8] 5 38
    Rg32f Float [32, 32] 6 103
    Rg16f Float [16, 16] 7 83
    R11fG11fB10f Float [11, 11, 10] 8 122
    R16f Float [16] 9 76
    Rgba16 Unorm [16, 16, 16, 16] 10 91
    Rgb10A2 Unorm [10, 10, 10, 2] 11 64
    Rg16 Unorm [16, 16] 12 77
    Rg8 Unorm [8, 8] 13 16
    R16 Unorm [16] 14 70
    R8 Unorm [8] 15 9
    Rgba16Snorm Snorm [16, 16, 16, 16] 16 92
    Rg16Snorm Snorm [16, 16] 17 78
    Rg8Snorm Snorm [8, 8] 18 17
    R16Snorm Snorm [16] 19 71
    R8Snorm Snorm [8] 20 10
    Rgba32i Sint [32, 32, 32, 32] 21 108
    Rgba16i Sint [16, 16, 16, 16] 22 96
    Rgba8i Sint [8, 8, 8, 8] 23 42
    R32i Sint [32] 24 99
    Rg32i Sint [32, 32] 25 102
    Rg16i Sint [16, 16] 26 82
    Rg8i Sint [8, 8] 27 21
    R16i Sint [16] 28 75
    R8i Sint [8] 29 14
    Rgba32ui Uint [32, 32, 32, 32] 30 107
    Rgba16ui Uint [16, 16, 16, 16] 31 95
    Rgba8ui Uint [8, 8, 8, 8] 32 41
    R32ui Uint [32] 33 98
    Rgb10a2ui Uint [10, 10, 10, 2] 34 68
    Rg32ui Uint [32, 32] 35 101
    Rg16ui Uint [16, 16] 36 81
    Rg8ui Uint [8, 8] 37 20
    R16ui Uint [16] 38 74
    R8ui Uint [8] 39 13
    D32f Float [32] 0 126
}

impl TexelFormat {
    /// The format that an `OpTypeImage` names; `None` for `Unknown` and the 64-bit formats.
    pub fn from_spirv(image_format: u32) -> Option<Self> {
        let row = FORMATS.iter().position(|row| row.2 == image_format && image_format != 0)?;
        Some(Self::VARIANTS[row])
    }

    /// Its `VkFormat`.
    pub fn to_vulkan(self) -> i32 {
        FORMATS[self as usize].3
    }

    /// Its channels, red first.
    pub fn channels(self) -> impl ExactSizeIterator<Item = Channel> + Clone {
        let (numeric, bits, ..) = FORMATS[self as usize];
        bits.iter().map(move |&bits| Channel { numeric, bits })
    }

    /// The lane type that a shader sees.
    pub fn scalar(self) -> Scalar {
        match FORMATS[self as usize].0 {
            Numeric::Uint => Scalar::U32,
            Numeric::Sint => Scalar::I32,
            Numeric::Float | Numeric::Unorm | Numeric::Snorm => Scalar::F32,
        }
    }

    /// The type that each channel is stored as; `None` if they are not whole bytes.
    pub fn stored(self) -> Option<Scalar> {
        let Channel { numeric, bits } = self.channels().next()?;
        let kind = match numeric {
            Numeric::Uint | Numeric::Unorm => Scalar::UNSIGNED,
            Numeric::Sint | Numeric::Snorm => Scalar::SIGNED,
            Numeric::Float => Scalar::FLOATS,
        };
        kind.iter().find(|scalar| scalar.bits() == u32::from(bits))
    }

    /// The bytes of one texel.
    pub fn bytes(self) -> u64 {
        self.channels().map(|channel| u64::from(channel.bits)).sum::<u64>() / 8
    }
}

impl View {
    /// How many axes a texture has, not counting layers. Only these shrink from level to level.
    pub fn axes(self) -> usize {
        match self {
            Self::D1 | Self::D1Array | Self::Buffer => 1,
            Self::D2 | Self::D2Array | Self::Cube | Self::CubeArray => 2,
            Self::D3 => 3,
        }
    }

    /// Whether a shader chooses among layers, or among cubes.
    pub fn is_array(self) -> bool {
        matches!(self, Self::D1Array | Self::D2Array | Self::CubeArray)
    }

    /// Whether its layers are the faces of cubes.
    pub fn is_cube(self) -> bool {
        matches!(self, Self::Cube | Self::CubeArray)
    }
}

impl Texture {
    /// The size of one level, in the form of [`Self::size`].
    pub fn level_size(&self, level: u32) -> [u32; 3] {
        let mut size = self.size;
        for length in &mut size[..self.view.axes()] {
            *length = length.checked_shr(level).unwrap_or(0).max(1);
        }
        size
    }

    /// How many texels one level holds, counting each sample. It saturates.
    pub fn level_texels(&self, level: u32) -> u64 {
        self.level_size(level)
            .map(u64::from)
            .into_iter()
            .fold(self.samples.into(), u64::saturating_mul)
    }

    /// How many texels all levels hold, counting each sample. It saturates.
    pub fn texels(&self) -> u64 {
        (0..self.levels).map(|level| self.level_texels(level)).fold(0, u64::saturating_add)
    }

    /// How many bytes all levels hold. It saturates.
    pub fn bytes(&self) -> u64 {
        self.texels().saturating_mul(self.format.bytes())
    }

    /// How many layers it has.
    pub fn layers(&self) -> u32 {
        self.size.get(self.view.axes()).copied().unwrap_or(1)
    }

    /// Checks the rules of `VkImageCreateInfo` that do not depend on the device.
    pub(super) fn validate(&self) -> Result<(), &'static str> {
        let Self { view, size, levels, samples, .. } = *self;
        let used = view.axes() + usize::from(view.is_array() || view.is_cube());
        let longest = size[..view.axes()].iter().copied().max().unwrap_or(1);
        let is_flat = matches!(view, View::D2 | View::D2Array);
        let is_cubes = size[0] == size[1] && size[2] % 6 == 0 && (view.is_array() || size[2] == 6);
        if size.contains(&0) || size[used..].iter().any(|&length| length != 1) {
            Err("has a size that does not fit its view")
        } else if view.is_cube() && !is_cubes {
            Err("must be square, with six layers for each cube")
        } else if levels == 0
            || levels > longest.ilog2() + 1
            || (view == View::Buffer && levels > 1)
        {
            Err("has more levels than its size and view allow, or none")
        } else if !samples.is_power_of_two() || (samples > 1 && (!is_flat || levels > 1)) {
            Err("cannot have that many samples")
        } else {
            Ok(())
        }
    }
}
