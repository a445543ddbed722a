//! A findings folder. A finding appears in it whole or not at all, and is never removed.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Finding, README, RECORD, Record, Run, is_finding, read_json, readme};
use crate::files::{digest, output, slug};

const RUNS: &str = "runs";

pub struct Store {
    folder: PathBuf,
}

/// A finding on disk.
#[derive(Clone)]
pub struct Stored {
    pub folder: PathBuf,
    pub record: Record,
}

fn json(value: &impl serde::Serialize) -> Result<Vec<u8>> {
    Ok((serde_json::to_string_pretty(value)? + "\n").into())
}

/// The entries of a folder that are not hidden, in order.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let list = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let list = list.with_context(|| format!("cannot read {}", folder.display()))?;
    let visible =
        list.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<_> = visible.map(fs::DirEntry::path).collect();
    paths.sort();
    Ok(paths)
}

/// Each record of a run that a findings folder holds, or why it cannot be read.
pub fn runs(folder: &Path) -> Result<Vec<(PathBuf, Result<Run>)>> {
    let folder = folder.join(RUNS);
    let mut paths = if folder.is_dir() { entries(&folder)? } else { Vec::new() };
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    Ok(paths.into_iter().map(|path| (path.clone(), read_json(&path))).collect())
}

impl Store {
    /// A folder to add to, made if need be. Fails now if it cannot be written or read.
    pub fn create(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let store = Self { folder: folder.into() };
        store.lock()?;
        store.folders()?;
        Ok(store)
    }

    /// Keeps other campaigns from changing the folder until the result is dropped.
    fn lock(&self) -> Result<File> {
        let file = File::options().append(true).create(true).open(self.folder.join(".lock"));
        let lock = file.and_then(|file| file.lock().map(|()| file));
        lock.with_context(|| format!("cannot write in {}", self.folder.display()))
    }

    /// The folder of each finding. The store's own folder counts, if it is itself a finding.
    fn folders(&self) -> Result<Vec<PathBuf>> {
        let folders = [self.folder.clone()].into_iter().chain(entries(&self.folder)?);
        Ok(folders.filter(|folder| is_finding(folder)).collect())
    }

    /// The findings that can be read.
    pub fn findings(&self) -> Result<Vec<Stored>> {
        let open = |folder: PathBuf| Some(Stored { record: Record::open(&folder).ok()?, folder });
        Ok(self.folders()?.into_iter().filter_map(open).collect())
    }

    /// The error for each finding that cannot be read. Such findings are left as they are.
    pub fn damage(&self) -> Result<Vec<anyhow::Error>> {
        Ok(self.folders()?.iter().filter_map(|folder| Record::open(folder).err()).collect())
    }

    /// Files a finding, or counts it towards one of the same bug. Gives the one on disk.
    ///
    /// A stored finding whose bug has been fixed must not absorb a new finding, so the stored one
    /// has to pass `still_fails`. That callback runs a compiler, so it is called before the folder
    /// is locked.
    pub fn add(
        &self,
        new: &Finding,
        mut still_fails: impl FnMut(&Stored) -> bool,
    ) -> Result<Stored> {
        let covering = || -> Result<Vec<Stored>> {
            Ok(self
                .findings()?
                .into_iter()
                .filter(|old| old.record.is_same_bug(&new.record))
                .collect())
        };
        let fixed: Vec<Stored> =
            covering()?.into_iter().take_while(|old| !still_fails(old)).collect();
        let _lock = self.lock()?;
        let is_live = |old: &Stored| fixed.iter().all(|fixed| fixed.folder != old.folder);
        if let Some(old) = covering()?.into_iter().find(is_live) {
            return improve(recount(&old.folder, new.record.count)?, new);
        }
        let name = folder_name(&new.record);
        let names = [name.clone()].into_iter().chain((2..).map(|n| format!("{name}-{n}")));
        let folder = names.map(|name| self.folder.join(name)).find(|path| !path.exists());
        let folder = folder.expect("the names are endless");
        self.write(&folder, new).with_context(|| format!("cannot write {}", folder.display()))?;
        Ok(Stored { folder, record: new.record.clone() })
    }

    /// Puts a finding together under a hidden name, so that one rename makes it visible.
    fn write(&self, folder: &Path, finding: &Finding) -> Result<()> {
        let staging = tempfile::TempDir::with_prefix_in(".staging-", &self.folder)?;
        for (name, bytes) in files(finding)? {
            let mut file = File::create(staging.path().join(name))?;
            file.write_all(&bytes)?;
            file.sync_all()?;
        }
        fs::rename(&staging, folder)?;
        _ = staging.keep();
        Ok(File::open(&self.folder)?.sync_all()?)
    }

    /// Counts more cases towards the finding in `folder`.
    pub fn add_count(&self, folder: &Path, count: u64) -> Result<Stored> {
        let _lock = self.lock()?;
        recount(folder, count)
    }

    /// Gives the finding in `folder` a better reduction, if its own was cut short.
    pub fn improve(&self, folder: &Path, better: &Finding) -> Result<Stored> {
        let _lock = self.lock()?;
        improve(Stored { folder: folder.into(), record: Record::open(folder)? }, better)
    }

    pub fn add_run(&self, run: &Run) -> Result<()> {
        let _lock = self.lock()?;
        let folder = self.folder.join(RUNS);
        fs::create_dir_all(&folder)?;
        let mut paths =
            (1..).map(|number| folder.join(format!("{}-{}-{number}.json", run.seed, run.shard.0)));
        output::write(paths.find(|path| !path.exists()).as_deref(), &json(run)?)
    }
}

/// All the files of a finding's folder, with the record last.
fn files(finding: &Finding) -> Result<Vec<(String, Vec<u8>)>> {
    let own =
        [(README.into(), readme::render(finding).into()), (RECORD.into(), json(&finding.record)?)];
    Ok(finding.attachments.iter().cloned().chain(own).collect())
}

fn recount(folder: &Path, more: u64) -> Result<Stored> {
    let mut record = Record::open(folder)?;
    record.count = record.count.saturating_add(more);
    record.last_seen = Some(super::now());
    output::write(Some(&folder.join(RECORD)), &json(&record)?)?;
    Ok(Stored { folder: folder.into(), record })
}

/// Replaces a finding's cut-short reduction with `new`, if that is better. The record is written
/// last, so after a kill the finding is still marked as cut short and the next run repairs it.
fn improve(Stored { folder, record: old }: Stored, new: &Finding) -> Result<Stored> {
    let rank = |record: &Record| (record.instructions, record.cut_short);
    if !old.cut_short || rank(&new.record) >= rank(&old) {
        return Ok(Stored { folder, record: old });
    }
    let Record { count, first_case, original_instructions, found, .. } = old;
    let record = Record { count, first_case, original_instructions, found, ..new.record.clone() };
    let finding = Finding { record, attachments: new.attachments.clone() };
    for (name, bytes) in files(&finding)?.iter().filter(|(name, _)| !name.starts_with("original."))
    {
        output::write(Some(&folder.join(name)), bytes)?;
    }
    Ok(Stored { folder, record: finding.record })
}

/// The name of a finding's folder: readable, safe on every file system whatever the target's name, and
/// the same in most runs that meet its bug.
pub fn folder_name(record: &Record) -> String {
    let parts = record.bug().key();
    let guilty = record.cause.as_ref().and_then(|cause| cause.passes.first());
    let blamed = guilty.or(record.pass.as_ref()).unwrap_or(&record.signature.target);
    format!(
        "{}-{}",
        slug(&format!("{} {blamed}", record.kind)),
        digest(parts.iter().map(String::as_bytes))
    )
}
