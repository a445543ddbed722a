//! Reducing and filing a campaign's failures, on a thread of its own so that the search goes on.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Receiver;

use anyhow::{Context, Result};
use shadersmith::Case;
use shadersmith::check::{self, Breakable, Failure, Signature};

use super::{Plan, Tally};
use crate::finding::{Finding, Group, Store};
use crate::interrupt;
use crate::meter::Meter;
use crate::shrink::{Budget, Failing, Shrinker};

/// A case that failed.
pub(super) struct Hit {
    pub index: u64,
    pub failure: Failure,
    pub flaky: bool,
}

/// A finding on disk, and what this run saw of it.
pub struct Filed {
    pub folder: PathBuf,
    pub finding: Finding,
    pub first_case: u64,
    pub count: u64,
    pub is_known: bool,
}

/// How many cases of a signature are looked at for each that may be reduced.
const SCREENED: u64 = 100;

/// How many cases of a signature are worth looking at.
pub(super) fn wanted(plan: &Plan, signature: &Signature) -> u64 {
    if Group::applies_to(signature) { plan.reductions.saturating_mul(SCREENED) } else { 1 }
}

pub(super) struct Triage<'a> {
    plan: &'a Plan,
    store: &'a Store,
    meter: &'a Meter,
    searching: &'a AtomicBool,
    shrinker: Option<Shrinker>,
    filed: Vec<Filed>,
    /// The reductions made of each signature. Cases that resemble none of its findings have an
    /// allowance of their own, so that a common bug cannot use up a rare one's.
    reductions: HashMap<(Signature, bool), u64>,
}

impl<'a> Triage<'a> {
    pub fn new(
        plan: &'a Plan,
        store: &'a Store,
        meter: &'a Meter,
        searching: &'a AtomicBool,
    ) -> Self {
        let (shrinker, filed, reductions) = Default::default();
        Self { plan, store, meter, searching, shrinker, filed, reductions }
    }

    pub fn drain(mut self, queue: Receiver<Hit>) -> Result<Vec<Filed>> {
        let mut waiting = Vec::new();
        loop {
            waiting.extend(queue.try_iter());
            if waiting.is_empty() {
                let Ok(hit) = queue.recv() else { return Ok(self.filed) };
                waiting.push(hit);
            }
            // A new signature goes before more cases of an old one.
            let new = waiting.iter().position(|hit| !self.has_filed(hit));
            let hit = waiting.remove(new.unwrap_or(0));
            let is_out_of_time =
                self.plan.cases.is_none() && !self.searching.load(Ordering::Relaxed);
            if new.is_some() || !(is_out_of_time || interrupt::requested()) {
                self.screen(hit)?;
            }
            // The search cannot tell a new group of a known signature, so it is stopped from here.
            if self.plan.stop_at_first && self.filed.iter().any(|filed| !filed.is_known) {
                return Ok(self.filed);
            }
        }
    }

    fn has_filed(&self, hit: &Hit) -> bool {
        self.filed.iter().any(|filed| filed.finding.signature == hit.failure.signature)
    }

    /// Files a case if an allowance has room, and otherwise counts it towards what it resembles.
    fn screen(&mut self, hit: Hit) -> Result<()> {
        let has_filed = self.has_filed(&hit);
        let resembled = if has_filed { self.resembled(&hit)? } else { None };
        let allowance = (hit.failure.signature.clone(), has_filed && resembled.is_none());
        let made = self.reductions.entry(allowance).or_default();
        if *made < self.plan.reductions {
            *made += 1;
            return self.file(hit);
        }
        if let Some(filed) = resembled.map(|index| &mut self.filed[index]) {
            filed.count += 1;
            self.store.add_count(&filed.folder, 1)?;
        }
        Ok(())
    }

    /// The first finding whose whole group is in a case that is not yet reduced.
    fn resembled(&mut self, hit: &Hit) -> Result<Option<usize>> {
        let (case, signature) = (self.case(hit.index)?, &hit.failure.signature);
        let passes = self.shrinker()?.worker().expand_passes(&case)?;
        let contents = Group::of(signature, &Case { passes, ..case });
        Ok(self.filed.iter().position(|Filed { finding, .. }| {
            finding.signature == *signature
                && Group::covers(finding.group.as_ref(), contents.as_ref())
        }))
    }

    fn shrinker(&mut self) -> Result<&mut Shrinker> {
        let budget = Budget { time: Some(self.plan.reduce_time), steps: None };
        Ok(match &mut self.shrinker {
            Some(shrinker) => shrinker,
            empty => empty.insert(Shrinker::start(&self.plan.setup, 1, budget)?),
        })
    }

    fn case(&mut self, index: u64) -> Result<Case> {
        let (seed, size) = (self.plan.case_seed(index), self.plan.size);
        let case = self.shrinker()?.worker().generate(seed, size);
        case.with_context(|| format!("cannot generate seed {seed}"))
    }

    fn file(&mut self, hit: Hit) -> Result<()> {
        let (index, signature) = (hit.index, &hit.failure.signature);
        // Unless the signature may hide several bugs, a stored finding saves a reduction.
        let mut stored = self.store.findings()?;
        stored.retain(|(_, old)| old.signature == *signature && !Group::applies_to(signature));
        let stored = stored.into_iter().find(|(folder, old)| self.is_current(folder, old));
        let (folder, finding) = match stored {
            Some((folder, _)) => {
                self.store.add_count(&folder, 1).map(|finding| (folder, finding))?
            }
            None => self.reduce(hit)?,
        };
        if let Some(filed) = self.filed.iter_mut().find(|filed| filed.folder == folder) {
            filed.count += 1;
            return Ok(());
        }
        let is_known = self.plan.known.covers(&finding);
        let verb = if is_known { "known" } else { "found" };
        self.meter.say(&format!("{verb} {} in {}", finding.signature, folder.display()));
        self.filed.push(Filed { folder, finding, first_case: index, count: 1, is_known });
        Ok(())
    }

    fn is_current(&mut self, folder: &Path, finding: &Finding) -> bool {
        self.filed.iter().any(|filed| filed.folder == folder)
            || self.shrinker().is_ok_and(|shrinker| shrinker.still_shows(folder, finding))
    }

    fn reduce(&mut self, Hit { index, failure, flaky }: Hit) -> Result<(PathBuf, Finding)> {
        self.meter.status(&format!("reducing case {index}: {}", failure.signature));
        let case = self.case(index)?;
        let breakable = (self.plan.setup.target == check::VALIDATOR)
            .then(|| Breakable::from_seed(self.plan.case_seed(index)));
        let failing = Failing { case, breakable, failure, flaky, index };
        let dossier = self.shrinker()?.write_up(failing, &mut |_| {})?;
        let added = self.store.add(&dossier, |folder, old| self.is_current(folder, old));
        // If the disk is full, what is printed is the only copy.
        added.inspect_err(|_| self.meter.say(&dossier.reduced()))
    }
}

/// Counts the cases that were not reduced towards the first finding of their signature.
pub(super) fn count_the_rest(store: &Store, tally: &Tally, filed: &mut [Filed]) -> Result<()> {
    for (signature, &total) in &tally.failures {
        let mut matching: Vec<_> =
            filed.iter_mut().filter(|filed| filed.finding.signature == *signature).collect();
        let rest = total - matching.iter().map(|filed| filed.count).sum::<u64>();
        if let (Some(first), 1..) = (matching.first_mut(), rest) {
            first.count += rest;
            store.add_count(&first.folder, rest)?;
        }
    }
    filed.sort_by_key(|filed| filed.first_case);
    Ok(())
}
