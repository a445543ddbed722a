//! Findings folders, merged and written out for people and for code-scanning services.

mod charts;
mod page;
mod sarif;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::{DirEntry, WalkDir};

use crate::finding::{Dossier, Finding, RECORD, Run, Store};
use crate::input;

pub use page::html;
pub use sarif::sarif;

/// All that some findings folders hold.
pub struct Report {
    /// In order of signature.
    entries: Vec<Entry>,
    runs: Vec<Run>,
    /// The files of every finding.
    pub sources: Vec<PathBuf>,
}

/// One bug, with its smallest case and the count of all its cases.
struct Entry {
    dossier: Dossier,
    /// Each folder that holds it, starting with that of the dossier.
    folders: Vec<PathBuf>,
}

impl Report {
    pub fn gather(roots: &[PathBuf]) -> Result<Self> {
        let mut report = Self { entries: Vec::new(), runs: Vec::new(), sources: Vec::new() };
        let (mut seen, mut findings) = (HashSet::new(), Vec::new());
        for root in roots {
            let mut is_empty = true;
            for folder in folders_under(root)? {
                let runs = Store::at(&folder).runs()?;
                let is_finding = folder.join(RECORD).exists();
                is_empty &= runs.is_empty() && !is_finding;
                if seen.insert(fs::canonicalize(&folder)?) {
                    report.runs.extend(runs);
                    if is_finding {
                        findings.push((Finding::open(&folder)?, folder));
                    }
                }
            }
            ensure!(!is_empty, "{} holds no findings, and no record of a run", root.display());
        }
        // A finding can only be covered by one with fewer parts, so those go first.
        findings.sort_by_cached_key(|(finding, folder)| {
            let parts = finding.group.as_ref().map(|group| group.0.len());
            (finding.signature.clone(), parts, finding.instructions, folder.clone())
        });
        for (finding, folder) in findings {
            report.add(finding, folder)?;
        }
        Ok(report)
    }

    fn add(&mut self, finding: Finding, folder: PathBuf) -> Result<()> {
        let paths = files_in(&folder)?;
        match self.entries.iter_mut().find(|entry| entry.dossier.finding.covers(&finding)) {
            Some(Entry { dossier: Dossier { finding: first, .. }, folders }) => {
                first.count = first.count.saturating_add(finding.count);
                folders.push(folder);
            }
            None => {
                let name = |path: &Path| path.file_name().unwrap_or_default().display().to_string();
                let files = paths.iter().map(|path| Ok((name(path), input::read(path)?)));
                let dossier = Dossier { finding, files: files.collect::<Result<_>>()? };
                self.entries.push(Entry { dossier, folders: vec![folder] });
            }
        }
        self.sources.extend(paths);
        Ok(())
    }
}

/// Links are not followed: a page that is meant to be shared shows only what its folders hold.
fn walk(walker: WalkDir, root: &Path) -> Result<Vec<DirEntry>> {
    let is_visible = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let entries = walker.sort_by_file_name().into_iter().filter_entry(is_visible);
    entries.collect::<Result<_, _>>().with_context(|| format!("cannot read {}", root.display()))
}

fn folders_under(root: &Path) -> Result<Vec<PathBuf>> {
    let entries = walk(WalkDir::new(root), root)?.into_iter();
    let folders = entries.filter(|entry| entry.depth() == 0 || entry.file_type().is_dir());
    Ok(folders.map(DirEntry::into_path).collect())
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = walk(WalkDir::new(folder).max_depth(1), folder)?.into_iter();
    let files = entries.filter(|entry| entry.file_type().is_file()).map(DirEntry::into_path);
    // An earlier report may be among them, and may be replaced.
    let is_report = |path: &Path| path.extension().is_some_and(|e| e == "html" || e == "sarif");
    Ok(files.filter(|path| !is_report(path)).collect())
}
