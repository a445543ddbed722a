//! The languages in which a target may take programs.

use serde::{Deserialize, Serialize};
use shadersmith::emit::{self, source};
use shadersmith::ir::{Case, Feature, Profile};
use strum::{Display, VariantArray};

/// What a compiler reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Language {
    /// A SPIR-V binary for Vulkan.
    Spirv,
    /// A SPIR-V binary for OpenCL.
    Kernel,
    /// GLSL 4.50, for OpenGL or Vulkan.
    Glsl,
    /// HLSL, shader model 5.
    Hlsl,
    /// WGSL.
    Wgsl,
}

impl Language {
    /// The extension of its files, with no dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Spirv | Self::Kernel => "spv",
            Self::Glsl => "glsl",
            Self::Hlsl => "hlsl",
            Self::Wgsl => "wgsl",
        }
    }

    /// Whether it is either flavour of SPIR-V.
    pub fn is_spirv(self) -> bool {
        matches!(self, Self::Spirv | Self::Kernel)
    }

    /// The language of a file with this extension, when it is compiled from this language. SPIR-V
    /// that is made of a kernel is a kernel.
    pub fn compiled_to(self, extension: &str) -> Option<Self> {
        if extension == self.extension() { Some(self) } else { Self::of_extension(extension) }
    }

    /// The language whose files have this extension. For `spv`, that is Vulkan's SPIR-V.
    pub fn of_extension(extension: &str) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|language| language.extension() == extension)
    }

    /// The most that it can express.
    pub fn profile(self) -> Profile {
        match self {
            Self::Spirv => Profile::portable(!Feature::IDIOMS),
            Self::Kernel => emit::spirv::KERNEL,
            Self::Glsl => source::GLSL,
            Self::Hlsl => source::HLSL,
            Self::Wgsl => source::WGSL,
        }
    }

    /// A valid case's shader, as the bytes of a file.
    pub fn emit(self, case: &Case, profile: &Profile) -> Result<Vec<u8>, emit::Error> {
        let bytes = |words: Vec<u32>| words.into_iter().flat_map(u32::to_le_bytes).collect();
        Ok(match self {
            Self::Spirv => bytes(emit::spirv::emit(case, profile)?),
            Self::Kernel => bytes(emit::spirv::kernel(case, profile)?),
            Self::Glsl => source::glsl(case, profile)?.into_bytes(),
            Self::Hlsl => source::hlsl(case, profile)?.into_bytes(),
            Self::Wgsl => source::wgsl(case, profile)?.into_bytes(),
        })
    }
}
