//! The failures that a project already knows of.
//!
//! A signature says little: every wrong result of one compiler has the same signature. So a known
//! failure that comes with a case excuses a finding only while that case still fails here. Otherwise
//! a bug that was fixed long ago would hide a new bug.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;
use shadersmith::check::{Kind, Signature};

use super::{Triage, Witness};
use crate::console::{interrupt, remark};
use crate::files::Format;
use crate::files::input;
use crate::finding::{self, Group, Record};
use crate::worker::Setup;

#[derive(Default)]
pub struct Known(Vec<Entry>);

struct Entry {
    /// Its file, or its line in a list.
    source: String,
    /// One signature. A line in a list gives two: with and without any trailing `#` comment.
    signatures: Vec<Signature>,
    group: Option<Group>,
    /// The case or module that shows the failure. A line in a list has none.
    witness: Option<Witness>,
    /// Whether the case fails here, once it has been tried.
    still_fails: Option<bool>,
    has_excused: bool,
}

/// Whether a finding is a known one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Excuse {
    None,
    /// The finding contains all that a known case needs, but its reduction was cut short, so that
    /// may be chance.
    Doubtful,
    Sure,
}

/// The entries that excused nothing, each as its source.
#[derive(Default, Serialize)]
pub struct Unused {
    /// Entries whose cases no longer fail with their signature here.
    pub fixed: Vec<String>,
    /// Entries that no finding matched.
    pub unmatched: Vec<String>,
    /// How many more are cases for other targets, which were not tried.
    pub for_other_targets: usize,
}

impl Known {
    /// Adds the known failures at `path`: findings, regressions' `fails` lines, or a list of
    /// signatures.
    pub fn add(&mut self, path: &Path) -> Result<()> {
        let is_case = |path: &Path| Format::of_path(path) == Some(Format::Shir);
        if path.is_file() && !is_case(path) {
            return self.add_list(path);
        }
        for file in finding::cases(path)?.iter().filter(|file| Format::of_path(file).is_some()) {
            match self.add_case(file) {
                Err(error) if file != path => remark!("warning: this excuses nothing: {error:#}"),
                added => added?,
            }
        }
        Ok(())
    }

    fn add_case(&mut self, file: &Path) -> Result<()> {
        let (witness, mut failures) = (Witness::open(file)?, Vec::new());
        if let Some(Record { signature, group, .. }) = finding::record_of(file)? {
            failures.push((signature, group));
        }
        if let Witness::Case(document) = &witness {
            for known in &document.known_failures {
                let signature =
                    known.signature.parse().with_context(|| file.display().to_string())?;
                if failures.iter().all(|(other, _)| *other != signature) {
                    failures.push((signature.clone(), Group::of(&signature, &document.case)));
                }
            }
        }
        for (signature, group) in failures {
            self.push(file.display().to_string(), vec![signature], group, Some(witness.clone()));
        }
        Ok(())
    }

    fn add_list(&mut self, path: &Path) -> Result<()> {
        let bytes = input::read(path)?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        for (number, readings) in Signature::parse_list(&text) {
            let source = format!("{}:{number}", path.display());
            self.push(source.clone(), readings.context(source)?, None, None);
        }
        Ok(())
    }

    fn push(
        &mut self,
        source: String,
        signatures: Vec<Signature>,
        group: Option<Group>,
        witness: Option<Witness>,
    ) {
        let (still_fails, has_excused) = (None, false);
        self.0.push(Entry { source, signatures, group, witness, still_fails, has_excused });
    }

    /// Looks for an entry that excuses a finding that was made on `setup`.
    pub fn excuse(&mut self, triage: &mut Triage, setup: &Setup, record: &Record) -> Excuse {
        let mut excuse = Excuse::None;
        for entry in &mut self.0 {
            if entry.signatures.contains(&record.signature)
                && Group::covers(entry.group.as_ref(), record.group.as_ref())
                && entry.still_fails(triage, setup)
            {
                entry.has_excused = true;
                if !record.cut_short || entry.group.is_none() || entry.group == record.group {
                    return Excuse::Sure;
                }
                excuse = Excuse::Doubtful;
            }
        }
        excuse
    }

    /// Classifies the entries that excused nothing in a campaign on `setup`, whose target is `name`.
    pub fn unused(&mut self, triage: &mut Triage, setup: &Setup, name: &str) -> Unused {
        let mut unused = Unused::default();
        for entry in self.0.iter_mut().filter(|entry| !entry.has_excused) {
            let Signature { kind, target, .. } = &entry.signatures[0];
            let is_tried = entry.still_fails.is_some();
            // Trying a hang that nothing matched would cost the whole time limit.
            let is_slow = *kind == Kind::Hang && !is_tried;
            if entry.witness.is_some() && target != name && !is_tried {
                unused.for_other_targets += 1;
            } else if is_slow || entry.still_fails(triage, setup) {
                unused.unmatched.push(entry.source.clone());
            } else {
                unused.fixed.push(entry.source.clone());
            }
        }
        unused
    }
}

impl Entry {
    fn still_fails(&mut self, triage: &mut Triage, setup: &Setup) -> bool {
        let Some(witness) = &self.witness else { return true };
        *self.still_fails.get_or_insert_with(|| {
            match triage.fails_again(setup, witness, &self.signatures[0]) {
                Ok(fails) => fails,
                // If a signal stops the check, assume that the case still fails, so that a known bug
                // is not reported as new. An interrupted run never exits with 0 anyway.
                Err(error) => interrupt::is_cause_of(&error),
            }
        })
    }
}
