//! Reducing and filing a campaign's failures, on a thread of its own so that the search goes on.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Receiver;

use anyhow::{Context, Result};
use shadersmith::check::{self, Breakable, Failure, Signature};

use super::{Plan, Progress, Tally};
use crate::finding::{Finding, Group, Store};
use crate::interrupt;
use crate::shrink::{Failing, Shrinker};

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

/// How many cases of a signature are worth reducing.
pub(super) fn wanted(plan: &Plan, signature: &Signature) -> u64 {
    if Group::applies_to(signature) { plan.reductions } else { 1 }
}

pub(super) struct Triage<'a> {
    plan: &'a Plan,
    store: &'a Store,
    progress: &'a Progress,
    searching: &'a AtomicBool,
    shrinker: Option<Shrinker>,
    filed: Vec<Filed>,
}

impl<'a> Triage<'a> {
    pub fn new(
        plan: &'a Plan,
        store: &'a Store,
        progress: &'a Progress,
        searching: &'a AtomicBool,
    ) -> Self {
        Self { plan, store, progress, searching, shrinker: None, filed: Vec::new() }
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
                self.file(hit)?;
            }
        }
    }

    fn has_filed(&self, hit: &Hit) -> bool {
        self.filed.iter().any(|filed| filed.finding.signature == hit.failure.signature)
    }

    fn file(&mut self, hit: Hit) -> Result<()> {
        let (index, signature) = (hit.index, &hit.failure.signature);
        let stored =
            self.store.findings()?.into_iter().find(|(_, old)| old.signature == *signature);
        let (folder, finding) = match stored.filter(|_| !Group::applies_to(signature)) {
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
        self.progress.say(&format!("{verb} {} in {}", finding.signature, folder.display()));
        self.filed.push(Filed { folder, finding, first_case: index, count: 1, is_known });
        Ok(())
    }

    fn reduce(&mut self, Hit { index, failure, flaky }: Hit) -> Result<(PathBuf, Finding)> {
        let Plan { setup, size, reduce_time, .. } = self.plan;
        self.progress.status(format!("reducing case {index}: {}", failure.signature));
        let shrinker = match &mut self.shrinker {
            Some(shrinker) => shrinker,
            empty => empty.insert(Shrinker::start(setup, 1, Some(*reduce_time))?),
        };
        let seed = self.plan.case_seed(index);
        let case = shrinker
            .worker()
            .generate(seed, *size)
            .with_context(|| format!("cannot generate seed {seed}"))?;
        let breakable = (setup.target == check::VALIDATOR).then(|| Breakable::from_seed(seed));
        let dossier = shrinker.write_up(Failing { case, breakable, failure, flaky, index })?;
        // If the disk is full, what is printed is the only copy.
        self.store.add(&dossier).inspect_err(|_| self.progress.say(&dossier.reduced()))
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
