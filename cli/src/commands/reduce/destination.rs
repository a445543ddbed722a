//! Where a reduction saves its results, without replacing a better one from an earlier run.

use std::path::Path;

use anyhow::Result;

use crate::console::remark;
use crate::files::{input, output};

pub struct Destination<'a> {
    /// Standard output, if there is none.
    path: Option<&'a Path>,
    /// The size in bytes of what the file already held, if that shows the failure too.
    earlier: Option<usize>,
}

impl<'a> Destination<'a> {
    /// `is_interesting` says whether the contents of a file that is already there are worth keeping.
    pub fn new(path: Option<&'a Path>, is_interesting: impl FnOnce(&[u8]) -> bool) -> Self {
        let file = path.filter(|path| path.is_file() && !output::is_stream(path));
        let earlier =
            file.and_then(|file| input::read(file).ok()).filter(|old| is_interesting(old));
        Self { path, earlier: earlier.map(|old| old.len()) }
    }

    /// Saves the best so far. A stream cannot be replaced, so it gets only the result.
    pub fn save_progress(&self, bytes: &[u8]) -> Result<()> {
        match self.path {
            Some(file) if !output::is_stream(file) && !self.holds_smaller_than(bytes) => {
                output::write(Some(file), bytes)
            }
            _ => Ok(()),
        }
    }

    pub fn save_result(&self, bytes: &[u8]) -> Result<()> {
        if let Some(file) = self.path.filter(|_| self.holds_smaller_than(bytes)) {
            remark!("{} already holds a smaller result, which stays", file.display());
            return Ok(());
        }
        output::write(self.path, bytes)
    }

    pub fn holds_smaller_than(&self, bytes: &[u8]) -> bool {
        self.earlier.is_some_and(|earlier| earlier < bytes.len())
    }
}
