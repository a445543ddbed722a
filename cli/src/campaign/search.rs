//! Handing work to workers, and their results back in order, so that the findings of a campaign with
//! no corpus do not depend on how many workers it has.

use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Instant;

use anyhow::Result;
use shadersmith_harness::process;

use super::Plan;
use super::steering::{History, Lessons};
use crate::console::Meter;
use crate::console::interrupt::unless_stopped;
use crate::corpus::Corpus;
use crate::worker::{Batch, Rule, Terms, Work, Worker};

/// The instructions to generate for one request to a worker: about 20 ms of built-in checks.
const BATCH_INSTRUCTIONS: usize = 6400;

/// With a corpus, a worker that meets a hang hurries for this many times as long as the hang took.
/// Mutants of one entry may hang again and again, and would otherwise take all its time.
const HURRY_FACTOR: u32 = 10;

/// One of several parts of a run: every `count`-th case, from case `number - 1`.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    pub number: u64,
    pub count: u64,
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts =
            text.split_once('/').and_then(|(i, n)| Some((i.parse().ok()?, n.parse().ok()?)));
        let parts = parts.filter(|&(number, count)| (1..=count).contains(&number));
        parts
            .map(|(number, count)| Self { number, count })
            .ok_or("expected I/N, with I from 1 to N")
    }
}

impl Shard {
    /// How many of a run's `total` cases are this shard's.
    pub fn share(self, total: u64) -> u64 {
        total.saturating_sub(self.number - 1).div_ceil(self.count)
    }

    fn index(self, position: u64) -> u64 {
        position * self.count + self.number - 1
    }
}

/// Searches until the plan's limits, a signal, or `take` says false. Gives the rules that it steered by
/// at the end.
pub(super) fn run(
    plan: &Plan,
    corpus: Option<&Mutex<Corpus>>,
    hung_passes: &Mutex<Vec<String>>,
    meter: &Meter,
    mut take: impl FnMut(Vec<u64>, Batch) -> bool,
) -> Result<Vec<Rule>> {
    let batch_size = if plan.setup.subject.is_outside() {
        1
    } else {
        (BATCH_INSTRUCTIONS / plan.size).clamp(1, 64) as u64
    };
    let share = plan.cases.map_or(u64::MAX / plan.shard.count, |total| plan.shard.share(total));
    let workers = (0..plan.jobs).map(|_| Worker::start(&plan.setup)).collect();
    let workers: Vec<Worker> = unless_stopped(workers)?.unwrap_or_default();
    let (start, next, stop) = (Instant::now(), AtomicU64::new(0), AtomicBool::new(false));
    let claim = || {
        let is_over = plan.time.is_some_and(|time| start.elapsed() >= time);
        if is_over || stop.load(Ordering::Relaxed) || process::is_stopped() {
            return None;
        }
        let first = next.fetch_add(batch_size, Ordering::Relaxed);
        (first < share).then(|| first..share.min(first + batch_size))
    };

    let lessons = &Lessons::default();
    // While `take` is busy the channel fills, and the workers wait.
    let (sender, batches) = mpsc::sync_channel(plan.jobs);
    thread::scope(|scope| {
        for worker in workers {
            let (sender, claim) = (sender.clone(), &claim);
            scope.spawn(move || {
                let mut searcher =
                    Searcher { plan, corpus, hung_passes, meter, worker, hurry_until: start };
                while let Some(positions) = claim() {
                    let indices: Vec<u64> =
                        positions.clone().map(|position| plan.shard.index(position)).collect();
                    let rules = plan.is_steered.then(|| lessons.at(positions.start));
                    // A batch that a signal ends comes back empty, so that later ones are still taken.
                    let batch = unless_stopped(searcher.check(&indices, rules));
                    let batch = batch.map(Option::unwrap_or_default);
                    if sender.send((positions.start, (indices, batch))).is_err() {
                        break;
                    }
                }
            });
        }
        drop(sender);

        let deliver = || {
            let (mut waiting, mut due, mut history) = (BTreeMap::new(), 0, History::default());
            for (first, result) in batches {
                waiting.insert(first, result);
                while let Some((indices, batch)) = waiting.remove(&due) {
                    let batch: Batch = batch?;
                    due += batch_size;
                    if plan.is_steered {
                        for checked in &batch.checked {
                            history.add(checked);
                        }
                        lessons.learn(&history, due);
                    }
                    if !take(indices, batch) {
                        return Ok(());
                    }
                }
            }
            Ok(())
        };
        let result: Result<()> = { deliver }();
        stop.store(true, Ordering::Relaxed);
        let rules = lessons.finish();
        result.map(|()| rules)
    })
}

/// One worker of a campaign, and where its work comes from.
struct Searcher<'a> {
    plan: &'a Plan,
    corpus: Option<&'a Mutex<Corpus>>,
    hung_passes: &'a Mutex<Vec<String>>,
    meter: &'a Meter,
    worker: Worker,
    /// Until this moment, the cases that are made for it get a short time limit.
    hurry_until: Instant,
}

impl Searcher<'_> {
    /// Checks the cases with these indices. A corpus learns of them at once, and not in order, so
    /// that one slow case does not hold back what the other workers find.
    fn check(&mut self, indices: &[u64], rules: Option<Vec<Rule>>) -> Result<Batch> {
        let Self { plan, corpus, meter, .. } = *self;
        let seeds = indices.iter().map(|&index| plan.case_seed(index));
        let (size, passes) = (plan.size, plan.passes.clone());
        let hung_passes = self.hung_passes.lock().expect("filing does not panic").clone();
        let is_guided = corpus.is_some();
        let terms = Terms { size, passes, is_guided, is_hurried: false, hung_passes, rules };
        let Some(corpus) = corpus else {
            let works = Vec::from_iter(seeds.map(|seed| Work::Fresh { seed }));
            return self.worker.search(&works, &terms);
        };
        let lock = || corpus.lock().expect("the corpus does not panic");
        let warn = |file: &Path, reason: &str| {
            meter.say(&format!("warning: {} is left out of the corpus: {reason}", file.display()));
        };
        let (works, sources): (Vec<_>, Vec<_>) = seeds.map(|seed| lock().draw(seed, &warn)).unzip();
        let has_stored = works.iter().any(|work| matches!(work, Work::Stored(_)));
        let is_hurried = Instant::now() < self.hurry_until && !has_stored;
        // Coverage already says where time is well spent, and new code often lies beside a common bug.
        let (mut rules, has_coverage) = (terms.rules, lock().totals().edges > 0);
        if let Some(rules) = &mut rules {
            rules.retain(|rule| rule.is_hang || !has_coverage);
        }
        let batch = self.worker.search(&works, &Terms { is_hurried, rules, ..terms })?;
        for (drawn, checked) in works.into_iter().zip(sources).zip(&batch.checked) {
            lock().learn(drawn, checked, &warn)?;
            if checked.outcome.is_hang() {
                self.hurry_until = Instant::now() + checked.time * HURRY_FACTOR;
            }
        }
        Ok(batch)
    }
}
