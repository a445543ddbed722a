//! Which findings of a report are new, which are known, and which known failures are fixed.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;
use shadersmith::check::Kind;
use shadersmith_harness::Target;

use super::{Entry, Report};
use crate::finding::Run;
use crate::triage::{Excuse, Known, Triage};
use crate::worker::{Setup, Subject};

/// In the order in which a report lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    New,
    Known,
    /// A later run was told of it, and found that it no longer fails.
    Fixed,
}

/// Lower is more serious. Wrong code goes first, since nothing else tells its user of it.
fn rank(kind: Kind) -> u8 {
    match kind {
        Kind::Miscompile => 0,
        Kind::UnsoundValidator => 1,
        Kind::Invalid => 2,
        Kind::Crash => 3,
        Kind::Hang => 4,
        Kind::Rejected => 5,
    }
}

impl Report {
    /// Gives each finding its status, by what the campaigns recorded and by `known`, and puts the
    /// findings in order.
    pub fn judge(&mut self, mut known: Known) {
        let mut triage = Triage::new(1, Default::default());
        // A known case says something of a run only on the compiler that the run used.
        let runs = self.runs.iter().filter(|_| !known.is_empty());
        let setups = Vec::from_iter(runs.filter_map(|run| Some((run, setup(&mut triage, run)?))));
        let mut fixed = BTreeSet::from_iter(self.runs.iter().flat_map(|run| run.fixed.clone()));
        for entry in &mut self.entries {
            let record = &entry.finding.record;
            let is_own =
                |run: &Run| (&run.versions, &run.fault) == (&record.versions, &record.fault);
            let setup = setups.iter().find(|(run, _)| is_own(run)).map(|(_, setup)| setup);
            let is_excused = match setup {
                Some(setup) => {
                    known.excuse(&mut triage, setup, &record.bug(), &record.signature)
                        != Excuse::None
                }
                None => known.excuses_as_stored(record),
            };
            let later = self.runs.iter().filter(|run| run.started >= record.last_seen);
            let cure = later.flat_map(|run| &run.fixed).find(|listed| {
                let folder = Path::new(&listed.source).parent().and_then(Path::file_name);
                folder.is_some_and(|name| entry.is_named(&name.to_string_lossy()))
            });
            let mut excused = self.runs.iter().flat_map(|run| &run.known);
            entry.status = if let Some(cure) = cure {
                fixed.remove(cure);
                Status::Fixed
            } else if is_excused || excused.any(|name| entry.is_named(name)) {
                Status::Known
            } else {
                Status::New
            };
        }
        for (run, setup) in &setups {
            known.try_unused(&mut triage, setup, &run.target);
        }
        let targets = self.entries.iter().map(|entry| &entry.finding.record.signature.target);
        let targets = targets.chain(self.runs.iter().map(|run| &run.target));
        let unused = known.unused(&Vec::from_iter(targets.cloned()));
        fixed.extend(unused.fixed);
        self.unmet = unused.unmatched.into_iter().filter(|it| !fixed.contains(it)).collect();
        self.fixed = fixed.into_iter().collect();
        self.entries.sort_by_key(|Entry { finding, status, .. }| {
            (*status, rank(finding.record.kind), std::cmp::Reverse(finding.record.count))
        });
    }
}

impl Entry {
    fn is_named(&self, name: &str) -> bool {
        self.folders.iter().any(|folder| folder.ends_with(name))
    }
}

/// The setup that repeats a run here. There is none for a target file, whose commands only the user may
/// choose to run, nor for a compiler that is missing or of another version.
fn setup(triage: &mut Triage, run: &Run) -> Option<Setup> {
    let subject = Subject::named(&run.target);
    if subject.is_outside() && !Target::is_preset(&run.target) {
        return None;
    }
    let (runner, device, compile_only, without) = Default::default();
    let setup = Setup { subject, fault: run.fault.clone(), runner, device, compile_only, without };
    (triage.worker(&setup).ok()?.greeting.versions == run.versions).then_some(setup)
}
