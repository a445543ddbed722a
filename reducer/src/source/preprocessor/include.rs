//! Making one file of a shader and its headers.

use std::io;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::source::MAX_BYTES;

/// Why the headers of a file could not be brought in.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum IncludeError {
    /// A file could not be read.
    #[error("cannot read {}", .0.display())]
    Unreadable(PathBuf, #[source] io::Error),
    /// The whole is over [`MAX_BYTES`].
    #[error("the source is larger than {} MiB, with its headers", MAX_BYTES >> 20)]
    TooLarge,
}

/// The text of a file, with each `#include` replaced by the file that it names.
///
/// A header is looked for beside the file that names it, and then in `folders`. One that is not found
/// stays an `#include`, since it may be in an arm that is never compiled. `read` is called for each
/// file that is used.
pub fn with_includes(
    path: &Path,
    folders: &[PathBuf],
    read: &mut dyn FnMut(&Path) -> io::Result<String>,
) -> Result<String, IncludeError> {
    let mut includer = Includer {
        folders,
        read,
        text: String::new(),
        open: Vec::new(),
        guards: FxHashMap::default(),
        finished: FxHashSet::default(),
    };
    includer.include(path, false)?;
    Ok(includer.text)
}

struct Includer<'a> {
    folders: &'a [PathBuf],
    read: &'a mut dyn FnMut(&Path) -> io::Result<String>,
    text: String,
    /// The files that are being included, which a cycle would lead back to.
    open: Vec<PathBuf>,
    /// The number of the guard macro that stands for each file's `#pragma once`.
    guards: FxHashMap<PathBuf, usize>,
    /// The guarded files that have been included under no condition, and so would add nothing more.
    finished: FxHashSet<PathBuf>,
}

impl Includer<'_> {
    fn include(&mut self, path: &Path, is_conditional: bool) -> Result<(), IncludeError> {
        let identity = path.canonicalize().unwrap_or_else(|_| path.into());
        if self.open.contains(&identity) || self.finished.contains(&identity) {
            return Ok(());
        }
        let text =
            (self.read)(path).map_err(|error| IncludeError::Unreadable(path.into(), error))?;
        let lines = lines(&text);
        let is_once = !self.open.is_empty()
            && lines.iter().any(|(_, directive)| *directive == Some(("pragma", "once")));
        let has_guard = has_guard(&lines);
        if is_once {
            let count = self.guards.len();
            let guard = self.guards.entry(identity.clone()).or_insert(count);
            self.text += &format!("#ifndef INCLUDED_{guard}\n#define INCLUDED_{guard}\n");
        }
        self.open.push(identity.clone());
        let mut depth = -i32::from(has_guard);
        for (line, directive) in lines {
            let (name, rest) = directive.unwrap_or_default();
            depth += i32::from(name.starts_with("if")) - i32::from(name == "endif");
            if let Some(header) = self.find(rest, path).filter(|_| name == "include") {
                self.include(&header, is_conditional || depth > 0)?;
            } else if !(is_once && directive == Some(("pragma", "once"))) {
                self.text += line;
            }
            if self.text.len() > MAX_BYTES {
                return Err(IncludeError::TooLarge);
            }
        }
        self.open.pop();
        if !self.open.is_empty() && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        if is_once {
            self.text += "#endif\n";
        }
        if (is_once || has_guard) && !is_conditional {
            self.finished.insert(identity);
        }
        Ok(())
    }

    /// The file that `"name"` or `<name>` stands for in the file at `from`.
    fn find(&self, quoted: &str, from: &Path) -> Option<PathBuf> {
        let (name, _) = quoted.strip_prefix(['"', '<'])?.split_once(['"', '>'])?;
        let folders = from.parent().into_iter().chain(self.folders.iter().map(PathBuf::as_path));
        folders.map(|folder| folder.join(name.replace('\\', "/"))).find(|path| path.is_file())
    }
}

/// A line, with the name and the rest of its directive if it is one.
type Line<'t> = (&'t str, Option<(&'t str, &'t str)>);

fn lines(text: &str) -> Vec<Line<'_>> {
    let (mut lines, mut in_comment) = (Vec::new(), false);
    for line in text.split_inclusive('\n') {
        let directive =
            line.trim_start().strip_prefix('#').filter(|_| !in_comment).map(|directive| {
                let directive = directive.trim_start();
                let (name, rest) = directive.split_at(
                    directive.find(|c: char| !c.is_alphabetic()).unwrap_or(directive.len()),
                );
                (
                    name,
                    if name == "include" {
                        rest.trim()
                    } else {
                        rest.split_whitespace().next().unwrap_or("")
                    },
                )
            });
        lines.push((line, directive));
        let mut rest = line;
        while let Some((before, after)) = rest.split_once(if in_comment { "*/" } else { "/*" })
            && (in_comment || !before.contains("//"))
        {
            (rest, in_comment) = (after, !in_comment);
        }
    }
    lines
}

/// Whether the directives of a file are all within `#ifndef X`, `#define X` and one `#endif`.
fn has_guard(lines: &[Line<'_>]) -> bool {
    let directives: Vec<_> = lines.iter().filter_map(|(_, directive)| *directive).collect();
    let [("ifndef", tested), ("define", defined), inner @ .., ("endif", _)] = &directives[..]
    else {
        return false;
    };
    let mut depth = 0;
    tested == defined
        && inner.iter().all(|(name, _)| {
            depth += i32::from(name.starts_with("if")) - i32::from(*name == "endif");
            depth > 0 || (depth == 0 && !name.starts_with("el"))
        })
}
