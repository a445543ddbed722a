//! A findings folder. A finding appears in it whole or not at all, and is never removed.

use std::fs::{self, File};
use std::hash::Hasher;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Dossier, Finding, RECORD, Run, read_record, readme};
use crate::output;

/// Where a finding is put together, before one rename makes it visible.
const STAGING: &str = ".staging";
const RUNS: &str = "runs";

pub struct Store {
    folder: PathBuf,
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

impl Store {
    /// A folder to read.
    pub fn at(folder: &Path) -> Self {
        Self { folder: folder.into() }
    }

    /// A folder to add to, made if need be. Fails now if it cannot be written or read.
    pub fn create(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let store = Self::at(folder);
        store.lock()?;
        store.findings()?;
        Ok(store)
    }

    /// Keeps other campaigns from changing the folder until the result is dropped.
    fn lock(&self) -> Result<File> {
        let lock =
            File::create(self.folder.join(".lock")).and_then(|file| file.lock().map(|()| file));
        lock.with_context(|| format!("cannot write in {}", self.folder.display()))
    }

    /// Each finding with its folder. A finding's own folder holds just that one.
    pub fn findings(&self) -> Result<Vec<(PathBuf, Finding)>> {
        let folders = [self.folder.clone()].into_iter().chain(entries(&self.folder)?);
        let folders = folders.filter(|folder| folder.join(RECORD).exists());
        folders.map(|folder| Finding::open(&folder).map(|finding| (folder, finding))).collect()
    }

    pub fn runs(&self) -> Result<Vec<Run>> {
        let folder = self.folder.join(RUNS);
        let paths = if folder.exists() { entries(&folder)? } else { Vec::new() };
        let records = paths.iter().filter(|path| path.extension().is_some_and(|e| e == "json"));
        records.map(|path| read_record(path)).collect()
    }

    /// Files a finding, or counts it towards one that covers it. Gives the one on disk.
    ///
    /// A stored finding whose bug has been fixed must not absorb a later one, hence `is_current`.
    pub fn add(
        &self,
        dossier: &Dossier,
        mut is_current: impl FnMut(&Path, &Finding) -> bool,
    ) -> Result<(PathBuf, Finding)> {
        let _lock = self.lock()?;
        let new = &dossier.finding;
        let mut stored = self.findings()?.into_iter();
        if let Some((folder, _)) = stored.find(|(at, old)| old.covers(new) && is_current(at, old)) {
            return recount(&folder, new.count).map(|finding| (folder, finding));
        }
        let name = folder_name(new);
        let names = [name.clone()].into_iter().chain((2..).map(|n| format!("{name}-{n}")));
        let folder = names.map(|name| self.folder.join(name)).find(|path| !path.exists());
        let folder = folder.expect("the names are endless");
        self.write(&folder, dossier)
            .with_context(|| format!("cannot write {}", folder.display()))?;
        Ok((folder, new.clone()))
    }

    fn write(&self, folder: &Path, dossier: &Dossier) -> Result<()> {
        let staging = self.folder.join(STAGING);
        if staging.exists() {
            fs::remove_dir_all(&staging)?;
        }
        fs::create_dir(&staging)?;
        let own = [
            (RECORD.into(), json(&dossier.finding)?),
            ("README.md".into(), readme::render(dossier).into()),
        ];
        for (name, bytes) in dossier.files.iter().chain(&own) {
            let mut file = File::create(staging.join(name))?;
            file.write_all(bytes)?;
            file.sync_all()?;
        }
        fs::rename(&staging, folder)?;
        Ok(File::open(&self.folder)?.sync_all()?)
    }

    /// Counts more cases towards the finding in `folder`.
    pub fn add_count(&self, folder: &Path, count: u64) -> Result<Finding> {
        let _lock = self.lock()?;
        recount(folder, count)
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

fn recount(folder: &Path, more: u64) -> Result<Finding> {
    let mut finding = Finding::open(folder)?;
    finding.count = finding.count.saturating_add(more);
    output::write(Some(&folder.join(RECORD)), &json(&finding)?)?;
    Ok(finding)
}

/// Readable, and safe on every file system whatever a target is called.
fn folder_name(finding: &Finding) -> String {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(finding.signature.to_string().as_bytes());
    finding.group.iter().flat_map(|group| &group.0).for_each(|part| hasher.write(part.as_bytes()));
    let label =
        format!("{} {}", finding.kind, finding.pass.as_ref().unwrap_or(&finding.signature.target));
    let words: Vec<&str> =
        label.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    format!("{:.60}-{:08x}", words.join("-").to_lowercase(), hasher.finish() as u32)
}
