//! Writing cases, in any format, without ever leaving half a file.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use shadersmith::ir::{Feature, Profile};
use shadersmith::{Case, emit, text};
use strum::Display;

use shadersmith_harness::target::Language;

/// A format that a case can be written in. Its name is its file extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, clap::ValueEnum)]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    Shir,
    Spv,
    Glsl,
    Hlsl,
    Wgsl,
}

impl Format {
    pub fn of_path(path: &Path) -> Option<Self> {
        clap::ValueEnum::from_str(path.extension()?.to_str()?, true).ok()
    }

    /// The most that the format can express.
    pub fn profile(self) -> Profile {
        match self {
            Self::Shir => Profile::FULL,
            Self::Spv => Profile::portable(enumset::EnumSet::<Feature>::all()),
            Self::Glsl => emit::source::GLSL,
            Self::Hlsl => emit::source::HLSL,
            Self::Wgsl => emit::source::WGSL,
        }
    }

    /// A valid case in this format.
    pub fn render(self, case: &Case, profile: &Profile) -> Result<Vec<u8>> {
        let language = match self {
            Self::Shir => return Ok(text::print(case).into()),
            Self::Spv => Language::Spirv,
            Self::Glsl => Language::Glsl,
            Self::Hlsl => Language::Hlsl,
            Self::Wgsl => Language::Wgsl,
        };
        Ok(language.emit(case, profile)?)
    }
}

/// Writes to a file, which is replaced whole or not at all; or else to standard output.
pub fn write(path: Option<&Path>, bytes: &[u8]) -> Result<()> {
    match path {
        Some(path) => {
            replace(path, bytes).with_context(|| format!("cannot write {}", path.display()))
        }
        None => Ok(io::stdout().write_all(bytes)?),
    }
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    // Renaming over a device or a link would replace it, and not what it stands for.
    if is_stream(path) || names_folder(path) {
        return fs::write(path, bytes);
    }
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let mut file = atomic_write_file::AtomicWriteFile::open(path)?;
    file.write_all(bytes)?;
    file.commit()
}

/// Whether a path is a pipe or a device, where what is written cannot be replaced.
pub fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

/// Whether a path is a folder, or ends in a slash as one that is to be made does.
pub fn names_folder(path: &Path) -> bool {
    path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/")
}

/// Refuses to let a command write over the file that it reads.
pub fn ensure_distinct(input: &Path, output: Option<&Path>) -> Result<()> {
    let same = output.is_some_and(|output| same_file::is_same_file(input, output).unwrap_or(false));
    ensure!(!same, "the output is the input, {}; name another file", input.display());
    Ok(())
}

/// Prints a line of results. Unlike `println!`, a closed pipe is an error and not a panic.
macro_rules! say {
    ($($argument:tt)*) => {
        std::io::Write::write_fmt(&mut std::io::stdout(), format_args!("{}\n", format_args!($($argument)*)))
    };
}
pub(crate) use say;

/// Prints a line to standard error, made [`printable`]. If nobody is reading, the work goes on.
macro_rules! remark {
    ($($argument:tt)*) => {{
        let line = $crate::output::printable(&format!($($argument)*)) + "\n";
        let _ = std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes());
    }};
}
pub(crate) use remark;

/// A number with its noun: "1 case", "2 cases".
pub fn counted(count: impl TryInto<u8> + std::fmt::Display + Copy, noun: &str) -> String {
    format!("{count} {noun}{}", if matches!(count.try_into(), Ok(1)) { "" } else { "s" })
}

/// Text from a file or a compiler, with the control characters that a terminal would obey removed.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}")
}
