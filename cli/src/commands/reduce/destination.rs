//! Where a reduction saves its results, without replacing a better one from an earlier run.

use std::path::Path;

use anyhow::Result;

use crate::console::remark;
use crate::files::{input, output};

pub struct Destination<'a> {
    /// The output file; `None` for standard output.
    path: Option<&'a Path>,
    /// The size in bytes of what the file already held, unless that does not show the failure.
    earlier: Option<usize>,
    /// Whether the file's earlier contents are known to be a valid result for this reduction.
    is_confirmed: bool,
}

impl<'a> Destination<'a> {
    /// `is_interesting` says whether the contents of a file that is already there are worth keeping.
    /// If it cannot tell, they are kept until there is a smaller result or a complete one.
    pub fn new(path: Option<&'a Path>, is_interesting: impl FnOnce(&[u8]) -> Option<bool>) -> Self {
        let file = path.filter(|path| path.is_file() && !output::is_stream(path));
        let old = file.and_then(|file| input::read(file).ok()).filter(|old| !old.is_empty());
        let verdict = old.as_deref().map_or(Some(false), is_interesting);
        let earlier = old.filter(|_| verdict != Some(false)).map(|old| old.len());
        Self { path, earlier, is_confirmed: verdict.is_some() }
    }

    /// Saves the best so far. A stream cannot be replaced, so it gets only the result.
    pub fn save_progress(&self, bytes: &[u8]) -> Result<()> {
        match self.path {
            Some(file) if !output::is_stream(file) && !self.refuses(bytes, false) => {
                output::write(Some(file), bytes)
            }
            _ => Ok(()),
        }
    }

    /// `is_complete` says that the reduction was not cut short.
    pub fn save_result(&self, bytes: &[u8], is_complete: bool) -> Result<()> {
        if let Some(file) = self.path.filter(|_| self.refuses(bytes, is_complete)) {
            remark!("{} already holds a smaller result, which stays", file.display());
            return Ok(());
        }
        output::write(self.path, bytes)
    }

    /// Whether what the file held before would stay in place of these bytes.
    pub fn refuses(&self, bytes: &[u8], is_complete: bool) -> bool {
        self.earlier.is_some_and(|earlier| earlier < bytes.len())
            && (self.is_confirmed || !is_complete)
    }
}
