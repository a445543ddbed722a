//! The languages in which a target may take programs.

use serde::{Deserialize, Serialize};
use shadersmith::emit::{self, source};
use shadersmith::ir::{Case, Profile, Semantics};
use strum::{Display, VariantArray};

/// What a compiler reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Language {
    /// A SPIR-V binary for Vulkan.
    Spirv,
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
            Self::Spirv => "spv",
            Self::Glsl => "glsl",
            Self::Hlsl => "hlsl",
            Self::Wgsl => "wgsl",
        }
    }

    /// The language whose files have this extension.
    pub fn of_extension(extension: &str) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|language| language.extension() == extension)
    }

    /// The most that it can express.
    pub fn profile(self) -> Profile {
        match self {
            Self::Spirv => Profile { semantics: Semantics::Portable, ..Profile::FULL },
            Self::Glsl => source::GLSL,
            Self::Hlsl => source::HLSL,
            Self::Wgsl => source::WGSL,
        }
    }

    /// A valid case's shader, as the bytes of a file.
    pub fn emit(self, case: &Case, profile: &Profile) -> Result<Vec<u8>, emit::Error> {
        Ok(match self {
            Self::Spirv => {
                emit::spirv::emit(case, profile)?.into_iter().flat_map(u32::to_le_bytes).collect()
            }
            Self::Glsl => source::glsl(case, profile)?.into_bytes(),
            Self::Hlsl => source::hlsl(case, profile)?.into_bytes(),
            Self::Wgsl => source::wgsl(case, profile)?.into_bytes(),
        })
    }
}
