//! Findings, and the folders that hold them. `docs/findings.md` describes the format.

mod bug;
mod cause;
mod group;
mod readme;
mod run;
mod store;
mod title;
mod walk;

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use shadersmith::check::{self, Failure, Kind, Signature};
use shadersmith_harness::export::{self, Suite, Test};
use similar::TextDiff;

use crate::console::counted;
use crate::files::passes::SavedPasses;
use crate::files::{from_json, listing};
use crate::worker::Evidence;
pub use bug::{Bug, are_apart};
pub use cause::{Cause, Rewrite, without_argument};
pub use group::{Group, module_structure, structure};
pub use run::{Listed, Run};
pub use store::{Store, Stored, folder_name, runs};
pub use walk::{cases, cases_of_all, files, with_its_finding};

/// The version of `finding.json` and of a run's record.
pub const FORMAT: u32 = 1;

/// The files that every finding has.
pub const RECORD: &str = "finding.json";
const README: &str = "README.md";
pub const ORIGINAL: &str = "original.shir";
pub const REDUCED: &str = "reduced.shir";
/// A finding in someone's own module has these in place of the cases.
const ORIGINAL_MODULE: &str = "original.spv";
pub const REDUCED_MODULE: &str = "reduced.spv";

/// After this long, the diff algorithm gives a correct diff that may not be the shortest.
const DIFF_TIME: Duration = Duration::from_secs(2);

/// The contents of `finding.json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    pub signature: Signature,
    pub kind: Kind,
    /// The pass at fault.
    pub pass: Option<String>,
    /// What the reduced case contains, where one signature may hide several bugs.
    pub group: Option<Group>,
    /// What experiments on the reduced case showed, for an outside compiler.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// When it was filed, and when a run last met it.
    #[serde(default)]
    pub found: Option<String>,
    #[serde(default)]
    pub last_seen: Option<String>,
    /// The index of its first case in the run that found it.
    pub first_case: u64,
    /// How many cases showed it, over all runs into this folder.
    pub count: u64,
    /// The size of the reduced case.
    pub instructions: usize,
    pub original_instructions: usize,
    /// Whether a limit or a signal ended the reduction, so that the case may shrink further.
    #[serde(default)]
    pub cut_short: bool,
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
    /// Why a driver's finding has no test in its suite's format, or why that test may pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub test_note: Option<String>,
}

/// A failure, written up.
pub struct Finding {
    pub record: Record,
    /// The files of its folder besides the record and the README, by name.
    pub attachments: Vec<(String, Vec<u8>)>,
}

impl Finding {
    pub fn attachment(&self, name: &str) -> Option<&[u8]> {
        self.attachments.iter().find(|(other, _)| other == name).map(|(_, bytes)| &bytes[..])
    }

    /// Adds a file, in place of any with the same name.
    pub fn attach(&mut self, name: String, bytes: Vec<u8>) {
        self.attachments.retain(|(other, _)| *other != name);
        self.attachments.push((name, bytes));
    }

    /// Adds the files that show what went wrong, and names the pass or step at fault.
    pub fn add_evidence(&mut self, Evidence { attachments, culprit }: Evidence) {
        self.attachments.extend(attachments);
        if let Some(culprit) = culprit {
            self.record.detail = format!("{}\n{}", self.record.detail, culprit.reason);
            self.record.pass = Some(culprit.name);
            self.attachments.extend(culprit.before_and_after.into_iter().flatten());
        }
    }

    /// Adds the reduced program's test in a driver's own suite, and the command that runs it.
    pub fn add_test(&mut self, suite: Suite, test: Result<Test, export::Error>) {
        let name = format!("reduced.{}", suite.extension());
        self.record.test_note = match &test {
            Ok(test) if test.changes.is_empty() => None,
            Ok(test) => Some(format!("{name} may pass. {}", test.changes.join(" "))),
            Err(error) => Some(format!("There is no {name}: {error}.")),
        };
        let Ok(test) = test else { return };
        if self.attachment(&name).is_none() {
            self.record.commands.push(suite.command(&name));
        }
        self.attach(name, test.text.into());
    }

    /// What the guilty pass changed, as a unified diff with `context` lines around each change, if
    /// the finding has the program on both sides of it.
    pub fn diff(&self, context: usize) -> Option<String> {
        let side = |stem| self.attachments.iter().find(|(name, _)| name.starts_with(stem));
        let (before, after) = (listing(&side("before.")?.1), listing(&side("after.")?.1));
        let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&before, &after);
        Some(diff.unified_diff().context_radius(context).to_string())
    }

    /// The text of the reduced case or module.
    pub fn reduced(&self) -> Cow<'_, str> {
        match self.attachment(REDUCED_MODULE).filter(|_| self.attachment(REDUCED).is_none()) {
            Some(module) => listing(module).into(),
            None => String::from_utf8_lossy(self.attachment(REDUCED).unwrap_or_default()),
        }
    }
}

/// Whether a folder is a finding's, even if it has lost its record.
pub fn is_finding(folder: &Path) -> bool {
    let has = |name| folder.join(name).exists();
    has(RECORD) || [README, ORIGINAL, REDUCED].into_iter().all(has)
}

/// The file that holds a finding's reduced case, or its reduced module.
pub fn reduced_in(folder: &Path) -> PathBuf {
    folder.join(if folder.join(ORIGINAL_MODULE).exists() { REDUCED_MODULE } else { REDUCED })
}

/// The record of the finding whose folder holds a file, if there is such a finding.
pub fn record_of(file: &Path) -> Result<Option<Record>> {
    let file = std::path::absolute(file)?;
    file.parent().filter(|folder| is_finding(folder)).map(Record::open).transpose()
}

/// The passes that are saved for a module: its finding's, or those in the file beside it.
pub fn passes_of(module: &Path) -> Result<Option<SavedPasses>> {
    match record_of(module)? {
        Some(record) => Ok(Some(SavedPasses::new(record.signature.target, record.passes, false))),
        None => SavedPasses::beside(module),
    }
}

/// The line of `versions` for the tool or driver that a signature blames, if there is such a line.
/// The name of the device is cut off, since it differs from machine to machine.
pub fn guilty_version<'a>(signature: &Signature, versions: &'a [String]) -> Option<&'a str> {
    let line = match &signature.pass {
        Some(step) => versions.iter().find(|line| line.starts_with(&format!("{step}: "))),
        // Only a driver's failure names no step.
        None => versions.last(),
    };
    line.map(|line| line.split_once(", on ").map_or(line.as_str(), |(driver, _)| driver))
}

impl Record {
    /// The record of one failure, of which nothing more is known yet.
    pub fn new(Failure { signature, detail }: Failure, passes: Vec<String>) -> Self {
        // An outside compiler's signature names only a step. If the case has just one pass, that
        // pass is the more precise culprit.
        let pass = match &passes[..] {
            [only] if signature.target != check::OPTIMIZER => Some(only.clone()),
            _ => signature.pass.clone(),
        };
        Self {
            format: FORMAT,
            kind: signature.kind,
            signature,
            pass,
            group: None,
            cause: None,
            found: Some(now()),
            last_seen: Some(now()),
            first_case: 0,
            count: 1,
            instructions: 0,
            original_instructions: 0,
            cut_short: false,
            passes,
            flaky: false,
            detail,
            tool: env!("CARGO_PKG_VERSION").into(),
            versions: Vec::new(),
            fault: None,
            commands: Vec::new(),
            test_note: None,
        }
    }

    /// The record of a program that shows a bug. With a cause, the last of its passes is the guilty one.
    pub fn of_bug(bug: Bug, detail: String, passes: Vec<String>) -> Self {
        let Bug { signature, cause, group, is_reduced } = bug;
        let guilty = passes
            .last()
            .filter(|_| cause.as_ref().is_some_and(|it| !it.passes.is_empty()))
            .cloned();
        let record = Self::new(Failure { signature, detail }, passes);
        Self {
            pass: guilty.or(record.pass.clone()),
            cause,
            group,
            cut_short: !is_reduced,
            ..record
        }
    }

    pub fn bug(&self) -> Bug {
        let (signature, cause, group) =
            (self.signature.clone(), self.cause.clone(), self.group.clone());
        Bug { signature, cause, group, is_reduced: !self.cut_short }
    }

    /// For a driver's failure, the first word of its device's name, such as `llvmpipe` or `AMD`.
    pub fn device(&self) -> Option<&str> {
        let line = self.versions.last().filter(|_| self.signature.pass.is_none())?;
        line.split_once(", on ")?.1.split_whitespace().next()
    }

    /// Reads the record of a finding, which must still have its reduced case.
    pub fn open(folder: &Path) -> Result<Self> {
        let record: Self = read_json(&folder.join(RECORD))?;
        let reduced = reduced_in(folder);
        ensure!(reduced.is_file(), "{} is lost", reduced.display());
        Ok(record)
    }

    /// How far the case was reduced, in words.
    pub fn reduction(&self) -> String {
        let (from, to) = (self.original_instructions, self.instructions);
        let from = counted(from, "instruction");
        if !self.cut_short {
            format!("reduced from {from} to {to}")
        } else if to == self.original_instructions {
            format!("unreduced, at {from}: the reduction was cut short")
        } else {
            format!("reduced from {from} to {to}, and then cut short")
        }
    }

    /// Whether `other` shows the bug that this one does.
    pub fn is_same_bug(&self, other: &Self) -> bool {
        (&self.fault, self.device()) == (&other.fault, other.device())
            && self.bug().is(&other.bug())
    }

    /// The commands as lines for a shell.
    pub fn command_lines(&self) -> Vec<String> {
        self.commands.iter().map(shell_words::join).collect()
    }
}

/// The time in UTC, as RFC 3339 writes it. Such texts sort in the order of their times.
pub fn now() -> String {
    humantime::format_rfc3339_seconds(SystemTime::now()).to_string()
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || from_json(&fs::read(path)?, FORMAT);
    read().with_context(|| format!("cannot read {}", path.display()))
}
