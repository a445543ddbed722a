//! Findings folders, merged and written out for people and for code-scanning services.

mod charts;
mod page;
mod sarif;
mod status;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use walkdir::{DirEntry, WalkDir};

use crate::files::input;
use crate::finding::{self, Finding, Listed, Record, Run};

pub use page::html;
pub use sarif::sarif;
use status::Status;

/// All that some findings folders hold.
#[derive(Default)]
pub struct Report {
    entries: Vec<Entry>,
    /// The known failures that no longer fail.
    fixed: Vec<Listed>,
    /// The known failures that no finding matches, and that are not known to be fixed.
    unmet: Vec<Listed>,
    runs: Vec<Run>,
    /// What is wrong with each finding or record of a run that cannot be read.
    pub damage: Vec<String>,
    /// The files of every finding and run.
    pub sources: Vec<PathBuf>,
}

/// One bug, with its smallest case and the count of all its cases.
struct Entry {
    finding: Finding,
    /// Each folder that holds it, starting with that of `finding`.
    folders: Vec<PathBuf>,
    status: Status,
}

impl Report {
    pub fn gather(roots: &[PathBuf]) -> Result<Self> {
        let (mut report, mut seen, mut records) = (Self::default(), HashSet::new(), Vec::new());
        for root in roots {
            let mut is_empty = true;
            for folder in folders_under(root)? {
                let (runs, is_finding) = (finding::runs(&folder)?, finding::is_finding(&folder));
                is_empty &= runs.is_empty() && !is_finding;
                if !seen.insert(fs::canonicalize(&folder)?) {
                    continue;
                }
                for (path, run) in runs {
                    let run = report.unless_damaged(run);
                    report.runs.extend(run);
                    report.sources.push(path);
                }
                if is_finding {
                    report.sources.extend(files_in(&folder)?);
                    let record = report.unless_damaged(Record::open(&folder));
                    records.extend(record.map(|record| (record, folder)));
                }
            }
            ensure!(!is_empty, "{} holds no findings, and no record of a run", root.display());
        }
        ensure!(!records.is_empty() || !report.runs.is_empty(), "{}", report.damage.join("\n"));
        // The first finding of a bug is the one that is shown, so the best reduced go first.
        records.sort_by_cached_key(|(record, folder)| {
            let parts = record.group.as_ref().map(|group| group.0.len());
            (record.cut_short, parts, record.instructions, folder.clone())
        });
        for (record, folder) in records {
            let added = report.add(record, folder);
            report.unless_damaged(added);
        }
        Ok(report)
    }

    fn unless_damaged<T>(&mut self, read: Result<T>) -> Option<T> {
        read.map_err(|error| self.damage.push(format!("{error:#}"))).ok()
    }

    fn add(&mut self, record: Record, folder: PathBuf) -> Result<()> {
        match self.entries.iter_mut().find(|entry| entry.finding.record.is_same_bug(&record)) {
            Some(Entry { finding: Finding { record: shown, .. }, folders, .. }) => {
                shown.count = shown.count.saturating_add(record.count);
                shown.found = shown.found.take().into_iter().chain(record.found).min();
                shown.last_seen = shown.last_seen.take().max(record.last_seen);
                folders.push(folder);
            }
            None => {
                let mut attachments = Vec::new();
                for path in files_in(&folder)? {
                    let name = path.file_name().unwrap_or_default().display().to_string();
                    attachments.push((name, input::read(&path)?));
                }
                let finding = Finding { record, attachments };
                self.entries.push(Entry { finding, folders: vec![folder], status: Status::New });
            }
        }
        Ok(())
    }

    /// What a reader must know before trusting the list of findings.
    fn warnings(&self) -> Vec<String> {
        let runs = self.runs.iter().filter_map(|run| {
            let Run { target, seed, shard: (number, count), .. } = run;
            Some(format!("{target}, seed {seed}, shard {number}/{count}: {}", run.shortfall()?))
        });
        runs.chain(self.damage.iter().map(|damage| format!("damaged: {damage}"))).collect()
    }
}

/// Lists the entries that are not hidden. Links are not followed, so that a page that is meant to be
/// shared shows only what the given folders hold.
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
    // An earlier HTML or SARIF report in the folder is left out, so that it may be overwritten.
    let is_report = |path: &Path| path.extension().is_some_and(|e| e == "html" || e == "sarif");
    Ok(files.filter(|path| !is_report(path)).collect())
}
