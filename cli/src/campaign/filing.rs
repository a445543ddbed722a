//! Reducing and filing a campaign's failures, on a thread of its own so that the search goes on.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender};

use anyhow::{Context, Result};
use shadersmith::check::{Breakable, Failure, Signature};
use shadersmith::{Case, text};
use shadersmith_harness::process;

use super::{Plan, Tally};
use crate::console::Meter;
use crate::console::interrupt::unless_stopped;
use crate::files::input::CaseFile;
use crate::finding::{self, Group, REDUCED_MODULE, Store, Stored};
use crate::triage::{Excuse, Failing, FailingModule, Known, Triage};
use crate::worker::{Certainty, DID_NOT_REPEAT, Entry, ModuleCase, Subject};

/// For each reduction that a signature is allowed, this many of its cases are screened.
const SCREENED: u64 = 100;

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

/// A hit that has been read.
enum Suspect {
    Case(Box<Failing>),
    Module(Box<FailingModule>),
}

impl Suspect {
    fn signature(&self) -> &Signature {
        match self {
            Self::Case(failing) => &failing.failure.signature,
            Self::Module(failing) => &failing.failure.signature,
        }
    }
}

/// A finding on disk, and what this run saw of it.
pub struct Filed {
    pub stored: Stored,
    pub first_case: u64,
    pub count: u64,
    pub is_known: bool,
    /// Whether it was taken as known although its reduction was cut short, so it may be a new bug.
    pub is_in_doubt: bool,
}

/// How many cases of a signature are worth looking at.
pub(super) fn wanted(plan: &Plan, signature: &Signature) -> u64 {
    if Group::applies_to(signature) {
        plan.reductions.saturating_mul(SCREENED)
    } else {
        MOST_WITHDRAWN
    }
}

pub(super) struct Filer<'a> {
    pub plan: &'a Plan,
    pub store: &'a Store,
    pub meter: &'a Meter,
    pub triage: &'a mut Triage,
    pub known: &'a mut Known,
    pub filed: &'a mut Vec<Filed>,
}

/// What has been done for each signature so far.
#[derive(Default)]
struct Spent {
    /// How many reductions were made. The flag is true for cases that resemble none of the
    /// signature's findings: they have a separate allowance, so that a common bug cannot use up a
    /// rare bug's.
    reductions: HashMap<(Signature, bool), u64>,
    /// How many cases did not fail again.
    withdrawn: HashMap<Signature, u64>,
    /// The signatures for which reductions that an earlier run cut short have been resumed.
    resumed: HashSet<Signature>,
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
        let (mut waiting, mut spent) = (Vec::new(), Spent::default());
        loop {
            waiting.extend(hits.try_iter());
            if waiting.is_empty() {
                let Ok(hit) = hits.recv() else { return Ok(()) };
                waiting.push(hit);
            }
            // A new signature goes before more cases of an old one.
            let new = waiting.iter().position(|hit| !self.has_filed(&hit.failure.signature));
            let hit = waiting.remove(new.unwrap_or(0));
            let signature = &hit.failure.signature;
            // Once time is up, more cases of a filed signature are screened only while all its
            // findings are known, since a new finding would still change the exit status.
            let is_out_of_time = self.plan.cases.is_none() && !is_searching.load(Ordering::Relaxed);
            let is_settled = process::is_stopped() || (is_out_of_time && self.has_new(signature));
            if new.is_some() || (Group::applies_to(signature) && !is_settled) {
                unless_stopped(self.screen(hit, &mut spent))?;
            }
            let _ = news.send(self.filed.iter().any(|filed| !filed.is_known));
        }
    }

    fn has_filed(&self, signature: &Signature) -> bool {
        self.filed.iter().any(|filed| filed.stored.record.signature == *signature)
    }

    fn has_new(&self, signature: &Signature) -> bool {
        self.filed
            .iter()
            .any(|filed| !filed.is_known && filed.stored.record.signature == *signature)
    }

    /// Reduces and files a case if its signature has reductions left. Otherwise counts the case
    /// towards the finding that it resembles.
    fn screen(&mut self, hit: Hit, spent: &mut Spent) -> Result<()> {
        let signature = hit.failure.signature.clone();
        let withdrawn = spent.withdrawn.entry(signature.clone()).or_default();
        if *withdrawn >= MOST_WITHDRAWN {
            return Ok(());
        }
        if spent.resumed.insert(signature.clone()) {
            unless_stopped(self.resume(&signature))?;
        }
        let (index, suspect) = (hit.index, self.suspect(hit)?);
        let has_filed = self.has_filed(&signature);
        let resembled = if has_filed { self.resembled(&suspect)? } else { None };
        let is_unlike = has_filed && resembled.is_none();
        let made = spent.reductions.entry((signature.clone(), is_unlike)).or_default();
        // If all of a signature's findings are known and this case resembles none, it is reduced
        // even beyond the allowance, so that a new bug is not counted as known.
        if *made < self.plan.reductions || (is_unlike && !self.has_new(&signature)) {
            let tally = if self.file(suspect, index)? { made } else { withdrawn };
            *tally += 1;
        } else if let Some(filed) = resembled.map(|index| &mut self.filed[index]) {
            filed.count += 1;
            self.store.add_count(&filed.stored.folder, 1)?;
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

    /// The index of the first finding that an unreduced case resembles: the signatures are equal,
    /// and the case contains everything in the finding's group.
    fn resembled(&mut self, suspect: &Suspect) -> Result<Option<usize>> {
        let (setup, signature) = (&self.plan.setup, suspect.signature());
        let contents = match suspect {
            Suspect::Case(failing) => {
                let passes = self.triage.worker(setup)?.expand_passes(&failing.case)?;
                Group::of(signature, &Case { passes, ..failing.case.clone() })
            }
            Suspect::Module(failing) => {
                let ModuleCase { module, passes, .. } = &failing.case;
                let passes = self.triage.for_modules(setup)?.session.target().expand_passes(passes);
                Group::of_module(signature, module, &passes)
            }
        };
        Ok(self.filed.iter().map(|filed| &filed.stored.record).position(|record| {
            record.signature == *signature
                && Group::covers(record.group.as_ref(), contents.as_ref())
        }))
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
                better = self.triage.write_up(failing, &mut |_| {})?;
            }
            if let Some(better) = better {
                self.store.improve(&folder, &better)?;
            }
        }
        Ok(())
    }

    /// Gives whether the case failed again, and so was filed.
    fn file(&mut self, suspect: Suspect, index: u64) -> Result<bool> {
        let Some(stored) = self.store_or_count(suspect, index)? else { return Ok(false) };
        if let Some(filed) =
            self.filed.iter_mut().find(|filed| filed.stored.folder == stored.folder)
        {
            (filed.stored, filed.count) = (stored, filed.count + 1);
            return Ok(true);
        }
        let excuse = self.known.excuse(self.triage, &self.plan.setup, &stored.record);
        let (is_known, is_in_doubt) = (excuse != Excuse::None, excuse == Excuse::Doubtful);
        let verb = if is_known { "known" } else { "found" };
        self.meter.say(&format!(
            "{verb} {} in {}",
            stored.record.signature,
            stored.folder.display()
        ));
        self.filed.push(Filed { stored, first_case: index, count: 1, is_known, is_in_doubt });
        Ok(true)
    }

    fn store_or_count(&mut self, suspect: Suspect, index: u64) -> Result<Option<Stored>> {
        let (store, meter, signature) = (self.store, self.meter, suspect.signature());
        let is_broken = matches!(&suspect, Suspect::Case(failing) if failing.breakable.is_some());
        // If a signature stands for one bug, count the case towards a stored finding that still
        // fails, and skip the reduction.
        if !Group::applies_to(signature) {
            for old in store.findings()? {
                let is_final = !old.record.cut_short || !is_broken;
                if old.record.signature == *signature && is_final && self.still_fails(&old) {
                    return store.add_count(&old.folder, 1).map(Some);
                }
            }
        }
        meter.status(&format!("reducing case {index}: {signature}"));
        let finding = match suspect {
            Suspect::Case(failing) => self.triage.write_up(*failing, &mut |_| {})?,
            Suspect::Module(failing) => self.triage.write_up_module(&self.plan.setup, &failing)?,
        };
        let Some(mut finding) = finding else { return Ok(None) };
        finding.record.first_case = index;
        // If the finding cannot be saved, as on a full disk, print the reduced case so it is not
        // lost.
        let added = store.add(&finding, |old| self.still_fails(old));
        added.inspect_err(|_| meter.say(&finding.reduced())).map(Some)
    }

    fn still_fails(&mut self, old: &Stored) -> bool {
        self.filed.iter().any(|filed| filed.stored.folder == old.folder)
            || self.triage.still_fails(&self.plan.setup, old)
    }
}

/// Counts the cases that were not reduced towards the first finding of their signature. If the
/// signature has no finding, they are counted as skipped.
pub(super) fn count_the_rest(store: &Store, tally: &mut Tally, filed: &mut [Filed]) -> Result<()> {
    filed.sort_by_key(|filed| filed.first_case);
    for (signature, &total) in &tally.failures {
        let mut matching: Vec<_> =
            filed.iter_mut().filter(|filed| filed.stored.record.signature == *signature).collect();
        let rest = total - matching.iter().map(|filed| filed.count).sum::<u64>();
        match matching.first_mut() {
            Some(_) if rest == 0 => {}
            Some(first) => {
                first.count += rest;
                store.add_count(&first.stored.folder, rest)?;
            }
            None => *tally.run.skipped.entry(DID_NOT_REPEAT.into()).or_default() += rest,
        }
    }
    Ok(())
}
