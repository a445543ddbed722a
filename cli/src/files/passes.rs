//! The passes that a corpus keeps for a module, as a JSON file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::input;

const FORMAT: u32 = 1;

/// How a module is to be checked. A case holds the same in its own text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedPasses {
    format: u32,
    /// The name of the target whose passes these are.
    pub target: String,
    pub passes: Vec<String>,
    /// Whether the module has no known right answer, so that no results are to be compared.
    #[serde(default)]
    pub compile_only: bool,
}

/// Where the passes of a module are saved: `app.passes.json` for `app.spv`.
pub fn path_beside(module: &Path) -> PathBuf {
    module.with_extension("passes.json")
}

impl SavedPasses {
    pub fn new(target: String, passes: Vec<String>, compile_only: bool) -> Self {
        Self { format: FORMAT, target, passes, compile_only }
    }

    /// Those that are saved beside a module, if any are.
    pub fn beside(module: &Path) -> Result<Option<Self>> {
        let path = path_beside(module);
        let read = || super::from_json(&input::read(&path)?, FORMAT);
        let saved = path.is_file().then(read).transpose();
        saved.with_context(|| format!("cannot use the passes in {}", path.display()))
    }

    pub fn render(&self) -> Result<Vec<u8>> {
        Ok((serde_json::to_string(self)? + "\n").into())
    }
}
