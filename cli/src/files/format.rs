//! The formats that a case can be written in, and what a file's name says of its format.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use shadersmith::ir::{Profile, Stage};
use shadersmith::spirv;
use shadersmith::text::Document;
use shadersmith_harness::Language;
use shadersmith_harness::export::Suite;
use strum::Display;

/// The extensions of shader and report formats that a case cannot be written in.
const FOREIGN: [&str; 15] = [
    "cl", "dxbc", "dxil", "geom", "html", "json", "mesh", "metal", "msl", "rgen", "sarif", "slang",
    "task", "tesc", "tese",
];

/// A format that a case can be written in. Its name is its file extension, except for a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, clap::ValueEnum)]
#[strum(serialize_all = "snake_case")]
#[value(rename_all = "snake_case")]
pub enum Format {
    Shir,
    Spv,
    // SPIR-V for OpenCL, which is also kept in `.spv` files.
    Kernel,
    Glsl,
    Hlsl,
    Wgsl,
    Spvasm,
    Amber,
    ShaderTest,
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The extension that glslang wants for GLSL of a stage.
fn stage_extension(stage: Stage) -> &'static str {
    match stage {
        Stage::Compute { .. } => "comp",
        Stage::Vertex => "vert",
        Stage::Fragment => "frag",
    }
}

impl Format {
    /// The extensions of all formats, for messages.
    pub const EXTENSIONS: &str =
        ".shir, .spv, .spvasm, .glsl, .hlsl, .wgsl, .amber or .shader_test";

    /// The format that a file's name stands for.
    pub fn of_path(path: &Path) -> Option<Self> {
        match extension(path).as_str() {
            "comp" | "vert" | "frag" => Some(Self::Glsl),
            other => clap::ValueEnum::from_str(other, false).ok().filter(|&f| f != Self::Kernel),
        }
    }

    /// The format to write to `path`: what its name says, or else `wanted`. The two must agree.
    pub fn for_output(path: Option<&Path>, wanted: Option<Self>) -> Result<Option<Self>> {
        let Some(path) = path else { return Ok(wanted) };
        let name = path.display();
        ensure!(
            !FOREIGN.contains(&extension(path).as_str()),
            "cannot write {name}: it must end in {}",
            Self::EXTENSIONS
        );
        let language = wanted.and_then(Self::language);
        match (Self::of_path(path).map(|named| named.for_reader(language)), wanted) {
            (Some(named), Some(wanted)) if named != wanted => {
                bail!("{name} is named as {named}, but the output is {wanted}")
            }
            (named, wanted) => Ok(named.or(wanted)),
        }
    }

    /// Refuses a name such as `a.comp` for a shader of another stage.
    pub fn ensure_stage(path: Option<&Path>, stage: Stage) -> Result<()> {
        let right = stage_extension(stage);
        if let Some(path) = path
            && Self::of_path(path) == Some(Self::Glsl)
            && !["glsl", right].contains(&extension(path).as_str())
        {
            bail!(
                "the case is a {stage} shader, so {} must end in .{right} or .glsl",
                path.display()
            );
        }
        Ok(())
    }

    /// What the format means to a compiler that reads `language`: to one of kernels, `spv` is a kernel.
    pub fn for_reader(self, language: Option<Language>) -> Self {
        if (self, language) == (Self::Spv, Some(Language::Kernel)) { Self::Kernel } else { self }
    }

    /// The language, for a format that is a compiler's input as it is.
    pub fn language(self) -> Option<Language> {
        match self {
            Self::Kernel => Some(Language::Kernel),
            _ => Language::of_extension(&self.to_string()),
        }
    }

    /// The suite, for a format of tests.
    pub fn suite(self) -> Option<Suite> {
        match self {
            Self::Amber => Some(Suite::Amber),
            Self::ShaderTest => Some(Suite::Piglit),
            _ => None,
        }
    }

    /// The extension of its files, with no dot.
    pub fn extension(self) -> &'static str {
        match (self.language(), self.suite()) {
            (Some(language), _) => language.extension(),
            (_, Some(suite)) => suite.extension(),
            _ if self == Self::Spvasm => "spvasm",
            _ => "shir",
        }
    }

    /// The most that the format can express.
    pub fn profile(self) -> Profile {
        match (self.language(), self.suite()) {
            (Some(language), _) => language.profile(),
            (_, Some(suite)) => suite.profile(),
            _ if self == Self::Spvasm => Self::Spv.profile(),
            _ => Profile::FULL,
        }
    }

    /// A case in this format. For any format but `shir`, the case must be valid.
    pub fn render(self, document: &Document, profile: &Profile) -> Result<Vec<u8>> {
        Ok(match (self.language(), self.suite()) {
            (Some(language), _) => language.emit(&document.case, profile)?,
            (_, Some(suite)) => suite.export(&document.case, profile)?.text.into(),
            _ if self == Self::Spvasm => {
                spirv::disassemble(&Self::Spv.render(document, profile)?)?.into()
            }
            _ => document.to_string().into(),
        })
    }
}
