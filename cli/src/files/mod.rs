//! The files that commands read and write.

mod format;
pub mod input;
pub mod launch;
pub mod output;
pub mod passes;

use std::hash::Hasher;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use format::Format;

/// Reads one of our JSON files, whose `format` field must equal `known`.
pub fn from_json<T: DeserializeOwned>(bytes: &[u8], known: u32) -> Result<T> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let text = encoding_rs::UTF_8.decode(bytes).0;
    // The version is checked first, since a later format may have keys that this release refuses.
    let Version { format } = serde_json::from_str(&text)?;
    ensure!(format == known, "it is in format {format}, and this release reads format {known}");
    Ok(serde_json::from_str(&text)?)
}

/// A short name for some contents, the same on every platform.
pub fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut hasher = fnv::FnvHasher::default();
    for part in parts {
        hasher.write(part);
    }
    format!("{:08x}", hasher.finish() as u32)
}

/// Any text as part of a file name, readable and safe on every file system.
pub fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    format!("{:.60}", words.collect::<Vec<_>>().join("-").to_lowercase())
}

/// A file's contents as text to show: SPIR-V is disassembled.
pub fn listing(bytes: &[u8]) -> String {
    shadersmith::spirv::disassemble(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into())
}
