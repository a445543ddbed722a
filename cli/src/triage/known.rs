//! The failures that a project already knows of.
//!
//! A signature says little: every wrong result of one compiler has the same signature. So a known
//! failure that comes with a case excuses a finding only while that case still fails here. Otherwise
//! a bug that was fixed long ago would hide a new bug. Running the case also shows its cause on the
//! compiler in use, whatever was recorded with it.

use std::path::Path;

use anyhow::{Context, Result};
use shadersmith::check::{Failure, Kind, Signature};
use shadersmith_harness::Comparison;

use super::suspect::Witness;
use super::{Failing, LARGEST_REDUCED, Reduction, Suspect, Triage};
use crate::console::{interrupt, remark};
use crate::files::{Format, input};
use crate::finding::{self, Bug, Group, Listed, Record, without_argument};
use crate::worker::{self, Effort, Greeting, Outcome, Setup};

#[derive(Default)]
pub struct Known(Vec<Entry>);

struct Entry {
    /// Its file, or its line in a list.
    source: String,
    /// What is stored of the failure. Only a finding has more than a signature and a group.
    record: Record,
    /// The case or module that shows the failure. A line in a list has none.
    witness: Option<Witness>,
    /// What came of running the witness, once that has been done.
    trial: Option<Trial>,
    has_excused: bool,
}

enum Trial {
    /// It no longer fails with its signature.
    Passes,
    /// It was skipped, or could not show its failure here.
    Unchecked,
    /// It fails, and has its bug once that has been looked into.
    Fails(Suspect, Option<Box<Examined>>),
    /// A signal stopped it.
    Stopped,
}

/// The bug that a known program shows on the compiler in use.
struct Examined {
    bug: Bug,
    /// Whether all the experiments have been made, and not only those that find the guilty pass.
    is_identified: bool,
}

/// Whether a finding is a known one.
#[derive(Clone, PartialEq, Eq)]
pub enum Excuse {
    None,
    /// The finding contains all that a known case needs, but its reduction was cut short, so that
    /// may be chance.
    Doubtful,
    /// It is the bug in this file or line.
    Sure(String),
}

/// The entries that excused nothing.
#[derive(Default)]
pub struct Unused {
    /// Entries whose cases no longer fail with their signature here.
    pub fixed: Vec<Listed>,
    /// Entries that no finding matched.
    pub unmatched: Vec<Listed>,
    /// How many more are cases for other targets, which were not tried.
    pub for_other_targets: usize,
}

impl Known {
    /// The known failures at some paths: findings, regressions' `fails` lines, or lists of signatures.
    pub fn open(paths: &[impl AsRef<Path>]) -> Result<Self> {
        let mut known = Self::default();
        for path in paths.iter().map(AsRef::as_ref) {
            if path.is_file() && Format::of_path(path) != Some(Format::Shir) {
                known.add_list(path)?;
                continue;
            }
            for file in finding::cases(path)?.iter().filter(|file| Format::of_path(file).is_some())
            {
                match known.add_case(file) {
                    Err(error) if file != path => {
                        remark!("warning: this excuses nothing: {error:#}")
                    }
                    added => added?,
                }
            }
        }
        Ok(known)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn add_case(&mut self, file: &Path) -> Result<()> {
        let (witness, mut records) =
            (Witness::open(file)?, Vec::from_iter(finding::record_of(file)?));
        if let Witness::Case(document) = &witness {
            for known in &document.known_failures {
                let signature =
                    known.signature.parse().with_context(|| file.display().to_string())?;
                if records.iter().all(|record| record.signature != signature) {
                    let group = Group::of(&signature, &document.case);
                    let cut_short = document.case.module.instruction_count() > LARGEST_REDUCED;
                    let versions = vec![known.version.clone()];
                    records.push(Record {
                        group,
                        cut_short,
                        versions,
                        ..bare(signature, &document.case.passes)
                    });
                }
            }
        }
        for record in records {
            self.push(file.display().to_string(), record, Some(witness.clone()));
        }
        Ok(())
    }

    fn add_list(&mut self, path: &Path) -> Result<()> {
        let bytes = input::read(path)?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        for (number, readings) in Signature::parse_list(&text) {
            let source = format!("{}:{number}", path.display());
            let mut readings = readings.context(source.clone())?;
            readings.dedup();
            for signature in readings {
                self.push(source.clone(), bare(signature, &[]), None);
            }
        }
        Ok(())
    }

    fn push(&mut self, source: String, record: Record, witness: Option<Witness>) {
        self.0.push(Entry { source, record, witness, trial: None, has_excused: false });
    }

    /// Whether an entry excuses a finding, going by what is stored of each.
    pub fn excuses_as_stored(&mut self, record: &Record) -> bool {
        let excuses = |Entry { record: known, .. }: &&mut Entry| {
            known.device().is_none_or(|device| Some(device) == record.device())
                && known.bug().is(&record.bug())
        };
        self.0.iter_mut().find(excuses).map(|entry| entry.has_excused = true).is_some()
    }

    /// Looks for an entry that excuses a bug, which was first met with the signature `met`.
    pub fn excuse(
        &mut self,
        triage: &mut Triage,
        setup: &Setup,
        bug: &Bug,
        met: &Signature,
    ) -> Excuse {
        let mut excuse = Excuse::None;
        for entry in &mut self.0 {
            let is_listed = entry.witness.is_none() && entry.record.signature == *met;
            let known = entry.bug_beside(triage, setup, bug);
            if is_listed || known.as_ref().is_some_and(|known| known.is(bug)) {
                entry.has_excused = true;
                return Excuse::Sure(entry.source.clone());
            } else if !bug.is_reduced && known.is_some_and(|known| known.may_explain(bug)) {
                (entry.has_excused, excuse) = (true, Excuse::Doubtful);
            }
        }
        excuse
    }

    /// A known case's reduction, to stand for that of a case whose bug is surely the same.
    pub fn reduction_for(
        &mut self,
        triage: &mut Triage,
        original: &Failing,
        bug: &Bug,
    ) -> Option<Reduction> {
        let mut reduced = self.0.iter_mut().filter(|entry| !entry.record.cut_short);
        reduced.find_map(|entry| {
            let known = entry.bug_beside(triage, &original.setup, bug)?;
            let Some(Trial::Fails(Suspect::Case(best), _)) = &entry.trial else { return None };
            let mut best = Failing { index: original.index, ..*best.clone() };
            // These details hold a backtrace or the whole time limit, and nothing of the program.
            if matches!(best.failure.signature.kind, Kind::Crash | Kind::Hang) {
                best.failure.detail.clone_from(&original.failure.detail);
            }
            (known.is(bug) && best.failure.signature == original.failure.signature)
                .then(|| Reduction { original: original.clone(), best, bug: known })
        })
    }

    /// Runs the cases for the target `name` that have excused nothing, to see if they are fixed.
    pub fn try_unused(&mut self, triage: &mut Triage, setup: &Setup, name: &str) {
        for entry in self.0.iter_mut().filter(|entry| !entry.has_excused) {
            if entry.record.signature.target == name {
                entry.trial(triage, setup);
            }
        }
    }

    /// Classifies the entries that excused nothing on the targets with these names.
    pub fn unused(&self, names: &[String]) -> Unused {
        let mut unused = Unused::default();
        // A line of a list may have two readings, and a case several failures.
        for entries in self.0.chunk_by(|first, second| first.source == second.source) {
            let Entry { source, record, witness, .. } = &entries[entries.len() - 1];
            let listed = Listed { source: source.clone(), title: record.title(str::to_owned) };
            let trials = || entries.iter().filter_map(|entry| entry.trial.as_ref());
            if entries.iter().any(|entry| entry.has_excused) {
            } else if trials().next().is_some() && trials().all(|it| matches!(it, Trial::Passes)) {
                unused.fixed.push(listed);
            } else if witness.is_none()
                || trials().next().is_some()
                || names.contains(&record.signature.target)
            {
                unused.unmatched.push(listed);
            } else {
                unused.for_other_targets += 1;
            }
        }
        unused
    }
}

/// The record of a failure of which only the signature and the passes are stored.
fn bare(signature: Signature, passes: &[String]) -> Record {
    Record::new(Failure { signature, detail: String::new() }, passes.into())
}

impl Entry {
    /// Runs the witness, if there is one, unless that has been done.
    fn trial(&mut self, triage: &mut Triage, setup: &Setup) -> Option<&mut Trial> {
        let witness = self.witness.as_ref()?;
        Some(self.trial.get_or_insert_with(|| {
            match triage.fails_again(setup, witness, &self.record.signature) {
                Ok(Some(suspect)) => Trial::Fails(suspect, None),
                Err(error) if interrupt::is_cause_of(&error) => Trial::Stopped,
                Ok(None) if could_fail(triage, setup, witness, &self.record).unwrap_or(false) => {
                    Trial::Passes
                }
                Ok(None) | Err(_) => Trial::Unchecked,
            }
        }))
    }

    /// Its bug, in a form that can be compared with `other`. `None` if it is fixed, or cannot be that bug.
    fn bug_beside(&mut self, triage: &mut Triage, setup: &Setup, other: &Bug) -> Option<Bug> {
        if self.record.signature.target != other.signature.target {
            return None;
        }
        let stored = self.record.bug();
        if self.witness.is_none() {
            return Some(stored);
        }
        // A cause that was found on the compiler in use needs no second look, and nor does any if
        // there is no cause to compare it with.
        let versions = &self.record.versions;
        let is_current = triage.worker(setup).is_ok_and(|it| it.greeting.versions == *versions);
        let is_enough = other.cause.is_none() || (stored.cause.is_some() && is_current);
        let (own, theirs) = (stored.signature.kind, other.signature.kind);
        // A failure that was never traced may turn out to begin with an earlier pass's mistake, and
        // what a pass leaves behind may show in any way.
        let may_change =
            own == Kind::Crash || stored.cause.is_none() || stored.stale_pass().is_some();
        let may_be = match is_enough {
            true => stored.is(other) || stored.may_explain(other),
            false => own == theirs || (may_change && ![own, theirs].contains(&Kind::Hang)),
        };
        if !may_be {
            return None;
        }
        match self.trial(triage, setup)? {
            Trial::Passes | Trial::Unchecked => None,
            // An interrupted run never exits with 0, and must not report a known bug as new.
            Trial::Stopped => Some(stored),
            Trial::Fails(..) if is_enough => Some(stored),
            Trial::Fails(suspect, examined) => {
                Some(examine(triage, setup, suspect, examined, &stored, other).unwrap_or(stored))
            }
        }
    }
}

/// Whether a known program that did not fail had the chance to: it was checked in full, and on the driver
/// that it is known to fail on.
fn could_fail(
    triage: &mut Triage,
    setup: &Setup,
    witness: &Witness,
    record: &Record,
) -> Result<bool> {
    let worker = triage.worker(setup)?;
    let Greeting { versions, comparison, .. } = &worker.greeting;
    // A driver's line starts with its API and its name, as in `vulkan: radv Mesa 26.2`.
    let driver =
        |versions: &[String]| Some(versions.last()?.split(' ').take(2).collect::<String>());
    let is_drivers = record.signature.pass.is_none() && setup.subject.is_outside();
    if (record.kind == Kind::Miscompile && *comparison != Comparison::Made)
        || (is_drivers && driver(&record.versions) != driver(versions))
    {
        return Ok(false);
    }
    let Witness::Case(document) = witness else { return Ok(true) };
    let case = worker::adopt(document, &worker.name());
    Ok(!matches!(worker.check(&case, Effort::Once)?, Outcome::Skipped(_)))
}

/// Looks into a known program's bug as far as it takes to compare it with `other`.
fn examine(
    triage: &mut Triage,
    setup: &Setup,
    suspect: &mut Suspect,
    examined: &mut Option<Box<Examined>>,
    stored: &Bug,
    other: &Bug,
) -> Result<Bug> {
    let Examined { bug, is_identified } = &mut **match examined {
        Some(examined) => examined,
        None => {
            let bug = Bug { is_reduced: stored.is_reduced, ..triage.trace(setup, suspect)? };
            examined.insert(Examined { bug, is_identified: false }.into())
        }
    };
    // The other experiments take many runs, so they wait for a reduced program that may be this bug.
    let may_be = bug.cause.as_ref().zip(other.cause.as_ref()).is_some_and(|(own, theirs)| {
        let is_theirs = |pass: &String| theirs.passes.contains(without_argument(pass));
        match theirs.stale_pass {
            Some(_) => suspect.passes().iter().any(is_theirs),
            None => {
                own.shares_a_pass(theirs)
                    && (bug.signature.kind == other.signature.kind || !theirs.triggers.is_empty())
            }
        }
    });
    if !*is_identified && bug.is_reduced && other.is_reduced && may_be {
        *is_identified = true;
        *bug = match suspect {
            Suspect::Case(failing) => triage.identify(failing)?,
            Suspect::Module(failing) => triage.for_modules(setup)?.identify(failing)?,
        };
        // Some of a bug's messages were met only while it was reduced.
        if let (Some(cause), Some(old)) = (&mut bug.cause, &stored.cause)
            && !cause.gists.is_disjoint(&old.gists)
        {
            cause.gists.extend(old.gists.iter().cloned());
        }
    }
    Ok(bug.clone())
}
