//! Reducing and filing a campaign's failures, on a thread of its own so that the search goes on.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender};

use anyhow::{Context, Result};
use shadersmith::check::{Breakable, Failure, Kind, Signature};
use shadersmith::{Case, text};
use shadersmith_harness::process;

use super::{Plan, Tally};
use crate::console::Meter;
use crate::console::interrupt::unless_stopped;
use crate::files::input::CaseFile;
use crate::finding::{self, Bug, Finding, REDUCED_MODULE, Store, Stored};
use crate::triage::{Excuse, Failing, FailingModule, Known, Polish, Suspect, Triage};
use crate::worker::{Certainty, DID_NOT_REPEAT, Entry, ModuleCase, Subject};

/// This many cases of an outside compiler's signature are looked at, then every second one of as many
/// again, then every third, and so on.
const SCREENED: u64 = 200;

/// The allowance of reductions for a hang, each test of which costs a part of the time limit.
const HANG_REDUCTIONS: u64 = 2;

/// After this many cases of a signature have failed to repeat, the rest are not tried.
const MOST_WITHDRAWN: u64 = 12;

/// A case that failed.
pub(super) struct Hit {
    pub index: u64,
    /// What was checked, unless the generator itself failed.
    pub entry: Option<Entry>,
    pub failure: Failure,
    pub certainty: Certainty,
}

/// A finding on disk, and what this run saw of it.
pub struct Filed {
    pub stored: Stored,
    pub first_case: u64,
    pub excuse: Excuse,
    /// How many cases counted towards it, by the signature that they were met with.
    met: BTreeMap<Signature, u64>,
    /// How many of those the finding on disk has been told of.
    saved: u64,
    /// How its bug looked in cases that were not yet reduced, where that was unlike the finding.
    guises: Vec<Bug>,
}

impl Filed {
    pub fn count(&self) -> u64 {
        self.met.values().sum()
    }

    pub fn is_known(&self) -> bool {
        self.excuse != Excuse::None
    }

    fn may_explain(&self, unreduced: &Bug) -> bool {
        self.stored.record.bug().may_explain(unreduced)
            || self.guises.iter().any(|guise| guise.may_explain(unreduced))
    }
}

/// Whether the `count`th case of a signature is worth looking at.
pub(super) fn is_wanted(plan: &Plan, count: u64) -> bool {
    if plan.setup.subject.is_outside() {
        count.is_multiple_of(1 + count / SCREENED)
    } else {
        count <= MOST_WITHDRAWN
    }
}

pub(super) struct Filer<'a> {
    pub plan: &'a Plan,
    /// The guilty passes of hangs, for the search. Another hang of such a pass is the same bug, and not
    /// worth waiting for.
    pub hung_passes: &'a Mutex<Vec<String>>,
    pub store: &'a Store,
    pub meter: &'a Meter,
    pub triage: &'a mut Triage,
    pub known: &'a mut Known,
    pub filed: &'a mut Vec<Filed>,
}

/// What has been done for each signature so far.
#[derive(Default)]
struct Spent {
    /// How many cases were looked at.
    screened: HashMap<Signature, u64>,
    /// How many reductions were made. Cases that no finding may explain have an allowance for each
    /// guilty pass, so that a common bug cannot use up a rare bug's.
    reductions: HashMap<(Signature, Option<Vec<String>>), u64>,
    /// How many cases did not fail again.
    withdrawn: HashMap<Signature, u64>,
    /// The signatures for which reductions that an earlier run cut short have been resumed.
    resumed: HashSet<Signature>,
}

/// Where a case ended up.
enum Home {
    /// With the finding at this index, which this run has met before.
    Filed(usize),
    /// In this folder, whose count includes it.
    Stored(Box<Stored>),
}

impl Filer<'_> {
    /// Files hits until there are no more. After each hit, sends on `news` whether any finding so
    /// far is not a known one.
    pub fn drain(
        mut self,
        hits: Receiver<Hit>,
        news: Sender<bool>,
        is_searching: &AtomicBool,
    ) -> Result<()> {
        let (mut waiting, mut spent) = (Vec::<Hit>::new(), Spent::default());
        loop {
            waiting.extend(hits.try_iter());
            if waiting.is_empty() {
                let Ok(hit) = hits.recv() else { return Ok(()) };
                waiting.push(hit);
            }
            // Against the clock, the signature that has had the least attention goes first. Otherwise
            // hits keep their order, so that the findings do not depend on timing.
            let is_hurried = self.plan.cases.is_none() || process::is_stopped();
            let attention = |&index: &usize| spent.screened.get(&waiting[index].failure.signature);
            let next = (0..waiting.len()).filter(|_| is_hurried).min_by_key(attention);
            let hit = waiting.remove(next.unwrap_or(0));
            let signature = &hit.failure.signature;
            // Once time is up, more cases of a filed signature are screened only while all its
            // findings are known, since a new finding would still change the exit status.
            let is_out_of_time = is_hurried && !is_searching.load(Ordering::Relaxed);
            let is_settled = process::is_stopped() || (is_out_of_time && self.has_new(signature));
            if !is_settled || !self.filed.iter().any(|filed| filed.met.contains_key(signature)) {
                *spent.screened.entry(signature.clone()).or_default() += 1;
                unless_stopped(self.screen(hit, &mut spent))?;
            }
            let _ = news.send(self.filed.iter().any(|filed| !filed.is_known()));
        }
    }

    fn has_new(&self, met: &Signature) -> bool {
        self.filed.iter().any(|filed| !filed.is_known() && filed.met.contains_key(met))
    }

    /// Counts a case towards the finding that explains it, or else reduces and files it.
    fn screen(&mut self, hit: Hit, spent: &mut Spent) -> Result<()> {
        let (met, index, setup) = (hit.failure.signature.clone(), hit.index, &self.plan.setup);
        if spent.withdrawn.get(&met).is_some_and(|&count| count >= MOST_WITHDRAWN) {
            return Ok(());
        }
        let mut suspect = self.suspect(hit)?;
        let traced = self.triage.has_time().then(|| self.triage.trace(setup, &mut suspect));
        let bug = match traced.map(unless_stopped).transpose()?.flatten() {
            Some(bug) => bug,
            None => self.triage.glance(setup, &suspect)?,
        };
        // When this is learned depends on timing, so it is not for a run that is to be repeatable.
        let is_against_the_clock = self.plan.cases.is_none() && self.plan.corpus.is_empty();
        if bug.signature.kind == Kind::Hang && !bug.is_silent() && is_against_the_clock {
            let mut hung = self.hung_passes.lock().expect("no search panics");
            hung.extend(suspect.passes().last().cloned());
        }
        if spent.resumed.insert(bug.signature.clone()) {
            unless_stopped(self.resume(&bug.signature))?;
        }
        let traced_passes = suspect.passes().join(",");
        let explained = self.filed.iter().position(|filed| filed.may_explain(&bug));
        let is_first = !self.filed.iter().any(|filed| filed.met.contains_key(&met));
        let passes = bug.cause.iter().flat_map(|cause| cause.passes.iter().cloned());
        let allowance = (explained.is_none() && !is_first).then(|| passes.collect());
        let made = spent.reductions.entry((bug.signature.clone(), allowance)).or_default();
        // A case that no finding explains is reduced even beyond the allowance if all the findings of
        // its signature are known, so that a new bug is not counted as known.
        let is_urgent = explained.is_none() && (!bug.is_silent() || !self.has_new(&met));
        let most = if bug.signature.kind == Kind::Hang { HANG_REDUCTIONS } else { u64::MAX };
        let allowed = self.plan.reductions.min(most);
        let home = if is_urgent || (bug.is_silent() && *made < allowed) {
            let home = self.file(suspect, &bug, index)?;
            let tally =
                if home.is_some() { made } else { spent.withdrawn.entry(met.clone()).or_default() };
            *tally += 1;
            home
        } else {
            explained.map(Home::Filed)
        };
        let Some(home) = home else { return Ok(()) };
        let filed = self.settle(home, index, &met);
        let folder = filed.stored.folder.display();
        log::info!("case {index}, cut to the passes [{traced_passes}], counts towards {folder}");
        *filed.met.entry(met).or_default() += 1;
        if !bug.is_silent() && !filed.may_explain(&bug) {
            filed.guises.push(bug);
        }
        Ok(())
    }

    fn suspect(&self, Hit { index, entry, failure, certainty }: Hit) -> Result<Suspect> {
        let (seed, setup) = (self.plan.case_seed(index), self.plan.setup.clone());
        let case = match entry.with_context(|| format!("cannot generate seed {seed}: {failure}"))? {
            Entry::Case(text) => text,
            Entry::Module(entry) => {
                let (case, is_flaky) =
                    (ModuleCase::of_entry(&entry)?, certainty == Certainty::Flaky);
                return Ok(Suspect::Module(Box::new(FailingModule { case, failure, is_flaky })));
            }
        };
        let breakable = (setup.subject == Subject::Validator).then(|| Breakable::from_seed(seed));
        let mut case = text::parse(&case)?;
        if let Some(breakable) = &breakable {
            // Some invalid cases cannot be written as text, so the case is rebuilt from its seed.
            case = Case { origin: case.origin, ..breakable.broken() };
        }
        Ok(Suspect::Case(Box::new(Failing { case, breakable, setup, failure, certainty, index })))
    }

    /// Carries on with each reduction of this signature that an earlier run cut short.
    fn resume(&mut self, signature: &Signature) -> Result<()> {
        let setup = &self.plan.setup;
        for Stored { folder, record } in self.store.findings()? {
            if !record.cut_short || (&record.signature, &record.fault) != (signature, &setup.fault)
            {
                continue;
            }
            self.meter.status(&format!("reducing {} further", folder.display()));
            let (reduced, mut better) = (finding::reduced_in(&folder), None);
            if reduced.ends_with(REDUCED_MODULE) {
                // Whatever keeps a stored module from being tried is no reason to end the campaign.
                if let Ok(Some((setup, failing))) =
                    Triage::revisit_module(setup, &reduced, signature)
                {
                    better = self.triage.write_up_module(&setup, &failing)?;
                }
            } else if let Ok(file) = CaseFile::open(&reduced)
                && file.document.case.breaks.is_none()
                && let Some(failing) = self.triage.revisit(setup, &file.document, signature)?
            {
                better = self.triage.write_up(failing, Polish::Reduce, &mut |_| {})?;
            }
            if let Some(better) = better {
                self.store.improve(&folder, &better)?;
            }
        }
        Ok(())
    }

    /// Finds a case its finding, and reduces it only if that takes a reduction. `None` if it does not
    /// fail again.
    fn file(&mut self, suspect: Suspect, bug: &Bug, index: u64) -> Result<Option<Home>> {
        let (store, meter, setup) = (self.store, self.meter, &self.plan.setup);
        let is_broken = matches!(&suspect, Suspect::Case(failing) if failing.breakable.is_some());
        if !bug.is_silent() {
            for old in store.findings()? {
                let is_final = !old.record.cut_short || !is_broken;
                if old.record.bug().is(bug) && is_final && self.still_fails(&old) {
                    return Ok(Some(Home::Stored(store.add_count(&old.folder, 1)?.into())));
                }
            }
        }
        meter.status(&format!("reducing case {index}: {}", bug.signature));
        let finding = match suspect {
            Suspect::Module(failing) => self.triage.write_up_module(setup, &failing)?,
            Suspect::Case(failing) => {
                let is_sure = bug.cause.is_some() && !bug.is_silent();
                let known = is_sure.then(|| self.known.reduction_for(self.triage, &failing, bug));
                let reduction = match known.flatten() {
                    None => self.triage.reduction(*failing, &mut |_| {})?,
                    known => known,
                };
                let Some(reduction) = reduction else { return Ok(None) };
                let is_same = |Filed { stored: Stored { record, .. }, .. }: &Filed| {
                    !record.cut_short && record.bug().is(&reduction.bug)
                };
                if let Some(index) = self.filed.iter().position(is_same) {
                    return Ok(Some(Home::Filed(index)));
                }
                // Nobody is going to report a known bug, so it is not worth more time.
                let excuse = self.known.excuse(self.triage, setup, &reduction.bug, &bug.signature);
                let polish = if excuse == Excuse::None { Polish::Reduce } else { Polish::None };
                Some(self.triage.describe(reduction, polish)?)
            }
        };
        finding.map(|finding| self.save(finding, index)).transpose()
    }

    fn save(&mut self, mut finding: Finding, index: u64) -> Result<Home> {
        finding.record.first_case = index;
        // If the finding cannot be saved, as on a full disk, print the reduced case so it is not lost.
        let added = self.store.add(&finding, |old| self.still_fails(old));
        Ok(Home::Stored(added.inspect_err(|_| self.meter.say(&finding.reduced()))?.into()))
    }

    /// This run's entry for a finding, with a verdict on whether the finding is a known one.
    fn settle(&mut self, home: Home, first_case: u64, met: &Signature) -> &mut Filed {
        let index = match home {
            Home::Filed(index) => index,
            Home::Stored(stored) => {
                let index = self.filed.iter().position(|it| it.stored.folder == stored.folder);
                let index = index.unwrap_or_else(|| {
                    let (stored, (met, saved, guises)) = (*stored.clone(), Default::default());
                    self.filed.push(Filed {
                        stored,
                        first_case,
                        excuse: Excuse::None,
                        met,
                        saved,
                        guises,
                    });
                    self.filed.len() - 1
                });
                self.filed[index].stored = *stored;
                self.filed[index].saved += 1;
                index
            }
        };
        let filed = &mut self.filed[index];
        // A list may excuse one of the signatures that a bug is met with, and not another.
        if filed.met.is_empty() || (filed.is_known() && !filed.met.contains_key(met)) {
            let Stored { folder, record } = &filed.stored;
            filed.excuse = self.known.excuse(self.triage, &self.plan.setup, &record.bug(), met);
            if filed.met.is_empty() || !filed.is_known() {
                let verb = if filed.is_known() { "known" } else { "found" };
                self.meter.say(&format!("{verb} {} in {}", record.signature, folder.display()));
            }
        }
        filed
    }

    fn still_fails(&mut self, old: &Stored) -> bool {
        self.filed.iter().any(|filed| filed.stored.folder == old.folder)
            || self.triage.still_fails(&self.plan.setup, old)
    }
}

/// Counts the cases that were not looked at towards the most common finding of their signature, or as
/// skipped if it has none. Then saves the counts.
pub(super) fn count_the_rest(store: &Store, tally: &mut Tally, filed: &mut [Filed]) -> Result<()> {
    filed.sort_by_key(|filed| filed.first_case);
    for (signature, &total) in &tally.failures {
        let mut counts =
            Vec::from_iter(filed.iter_mut().filter_map(|it| it.met.get_mut(signature)));
        let rest = total - counts.iter().map(|count| **count).sum::<u64>();
        match counts.iter_mut().max() {
            Some(count) => **count += rest,
            None => *tally.run.skipped.entry(DID_NOT_REPEAT.into()).or_default() += rest,
        }
    }
    for filed in filed.iter().filter(|filed| filed.count() > filed.saved) {
        store.add_count(&filed.stored.folder, filed.count() - filed.saved)?;
    }
    Ok(())
}
