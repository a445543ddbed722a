//! A module's inputs, as a JSON file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use shadersmith::launch::Launch;
use shadersmith::text;

use super::input;

/// Where the inputs of a module are saved: `app.inputs.json` for `app.spv`.
pub fn path_beside(module: &Path) -> PathBuf {
    module.with_extension("inputs.json")
}

pub fn read(path: &Path) -> Result<Launch> {
    parse(&input::read(path)?)
        .with_context(|| format!("cannot use the inputs in {}", path.display()))
}

pub fn parse(bytes: &[u8]) -> Result<Launch> {
    ensure!(bytes.len() <= text::MAX_BYTES, "it is over {} MiB", text::MAX_BYTES >> 20);
    let launch: Launch = super::from_json(bytes, Launch::FORMAT)?;
    launch.validate()?;
    Ok(launch)
}

/// The inputs as JSON, with a line for each setting and each resource. Ordinary pretty-printing
/// would give every number a line.
pub fn render(launch: &Launch) -> Result<Vec<u8>> {
    let mut text = serde_json::to_string(launch)?;
    // Quotes inside a string are escaped, so these match only keys.
    for key in ["work", "resources", "push_constants", "specialization", "inputs", "outputs"] {
        text = text.replace(&format!(",\"{key}\":"), &format!(",\n \"{key}\":"));
    }
    Ok((text.replace("{\"name\":", "\n  {\"name\":") + "\n").into())
}
