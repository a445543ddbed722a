//! Finding the cases under a path, where a finding stands for its reduced case.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use walkdir::WalkDir;

use super::{ORIGINAL, ORIGINAL_MODULE, README, RECORD, is_finding, reduced_in};
use crate::files::input::is_artifact_name;
use crate::files::{Format, passes};

/// The case files that a path stands for: itself, a finding's reduced case, or all those in a folder.
/// A module counts as a case if passes are saved beside it.
pub fn cases(path: &Path) -> Result<Vec<PathBuf>> {
    files(path, |file| match Format::of_path(file) {
        Some(Format::Shir) => true,
        Some(Format::Spv) => passes::path_beside(file).is_file(),
        _ => is_artifact_name(file),
    })
}

/// Like [`cases`], with `is_case` to choose among the files in a folder.
pub fn files(path: &Path, is_case: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    let mut walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    while let Some(entry) = walk.next() {
        let entry = entry.map_err(|error| match (error.path(), error.io_error()) {
            (Some(path), Some(cause)) => anyhow!("cannot read {}: {cause}", path.display()),
            _ => error.into(),
        })?;
        let (is_named, file) = (entry.depth() == 0, entry.path());
        let is_hidden = !is_named && entry.file_name().as_encoded_bytes().starts_with(b".");
        if !entry.file_type().is_dir() {
            if is_named || (!is_hidden && is_case(file)) {
                files.push(file.to_owned());
            }
        } else if is_hidden {
            walk.skip_current_dir();
        } else if is_finding(file) {
            files.push(reduced_in(file));
            walk.skip_current_dir();
        }
    }
    Ok(files)
}

/// The case files of several paths.
pub fn cases_of_all(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    Ok(paths.iter().map(|path| cases(path)).collect::<Result<Vec<_>>>()?.concat())
}

/// A file and, if it lies in a finding's folder, that finding's record, README and cases.
pub fn with_its_finding(file: &Path) -> Result<Vec<PathBuf>> {
    let file = std::path::absolute(file)?;
    match file.parent().filter(|folder| is_finding(folder)) {
        Some(folder) => Ok([RECORD, README, ORIGINAL, ORIGINAL_MODULE]
            .map(|name| folder.join(name))
            .into_iter()
            .chain([reduced_in(folder), file.clone()])
            .collect()),
        None => Ok(vec![file]),
    }
}
