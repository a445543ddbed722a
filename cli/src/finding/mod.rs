//! Findings, and the folders that hold them. `docs/continuous-fuzzing.md` describes the format.

mod group;
mod known;
mod readme;
mod run;
mod store;

use std::borrow::Cow;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use shadersmith::check::{Kind, Signature};

pub use group::Group;
pub use known::Known;
pub use run::Run;
pub use store::Store;

/// The version of `finding.json` and of a run's record.
pub const FORMAT: u32 = 1;

/// The file that makes a folder a finding.
pub const RECORD: &str = "finding.json";
pub const ORIGINAL: &str = "original.shir";
pub const REDUCED: &str = "reduced.shir";

/// The contents of `finding.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub format: u32,
    pub signature: Signature,
    pub kind: Kind,
    /// The pass at fault.
    pub pass: Option<String>,
    /// What the reduced case contains, where one signature may hide several bugs.
    pub group: Option<Group>,
    /// The index of its first case in the run that found it.
    pub first_case: u64,
    /// How many cases showed it, over all runs into this folder.
    pub count: u64,
    /// The size of the reduced case.
    pub instructions: usize,
    pub original_instructions: usize,
    /// The reduced case's passes.
    pub passes: Vec<String>,
    /// Whether it fails only some of the time.
    pub flaky: bool,
    /// Expected and actual values, or the compiler's own words, on the reduced case.
    pub detail: String,
    /// The version of shadersmith that found it.
    pub tool: String,
    /// The compilers and drivers, as they name themselves.
    pub versions: Vec<String>,
    /// The fault that was planted.
    pub fault: Option<String>,
    /// Commands that repeat it, in its folder: shadersmith's, then the compiler's own.
    pub commands: Vec<Vec<String>>,
}

/// A finding, with the files of its folder besides the record and the README.
pub struct Dossier {
    pub finding: Finding,
    pub files: Vec<(String, Vec<u8>)>,
}

impl Dossier {
    pub fn file(&self, name: &str) -> Option<&[u8]> {
        self.files.iter().find(|(other, _)| other == name).map(|(_, bytes)| &bytes[..])
    }

    /// The text of the reduced case.
    pub fn reduced(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.file(REDUCED).unwrap_or_default())
    }
}

/// What a regression records of the versions that it fails on: all of them, less the name of the
/// device, which differs from machine to machine.
pub fn version_key(versions: &[String]) -> String {
    let versions = versions
        .iter()
        .map(|line| line.split_once(", on ").map_or(line.as_str(), |(driver, _)| driver));
    versions.collect::<Vec<_>>().join("; ")
}

impl Finding {
    pub fn open(folder: &Path) -> Result<Self> {
        read_record(&folder.join(RECORD))
    }

    /// Whether `other` shows the bug that this one does.
    pub fn covers(&self, other: &Self) -> bool {
        (&self.signature, &self.fault) == (&other.signature, &other.fault)
            && Group::covers(self.group.as_ref(), other.group.as_ref())
    }

    /// The commands as lines for a shell.
    pub fn command_lines(&self) -> Vec<String> {
        self.commands.iter().map(shell_words::join).collect()
    }
}

fn read_record<T: DeserializeOwned>(path: &Path) -> Result<T> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let read = || {
        let bytes = fs::read(path)?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let Version { format } = serde_json::from_str(&text)?;
        ensure!(
            format == FORMAT,
            "it is in format {format}, and this release reads format {FORMAT}"
        );
        Ok(serde_json::from_str(&text)?)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}
