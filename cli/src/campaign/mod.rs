//! A fuzzing campaign: workers search, this thread takes their results in order, and one more
//! thread reduces and files what fails.

mod search;
mod tally;
mod triage;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::Result;

use crate::finding::{Known, Store};
use crate::meter::Meter;
use crate::output::counted;
use crate::subject::{Outcome, Setup};
use crate::worker::Worker;
pub use search::Shard;
pub use tally::Tally;
pub use triage::Filed;
use triage::{Hit, Triage};

/// What to run, and for how long.
pub struct Plan {
    pub setup: Setup,
    pub seed: u64,
    /// The rough size of each case.
    pub size: usize,
    /// The total over all shards.
    pub cases: Option<u64>,
    pub time: Option<Duration>,
    pub jobs: usize,
    pub shard: Shard,
    pub stop_at_first: bool,
    pub known: Known,
    /// How many cases to reduce of a signature that may hide several bugs.
    pub reductions: u64,
    /// How long one reduction may take.
    pub reduce_time: Duration,
}

impl Plan {
    /// The seed of case `index`. The multiplier keeps the runs of nearby seeds apart.
    fn case_seed(&self, index: u64) -> u64 {
        self.seed.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(index)
    }
}

pub fn run(plan: &Plan, out: &Path) -> Result<(Tally, Vec<Filed>)> {
    let workers = (0..plan.jobs).map(|_| Worker::start(&plan.setup)).collect::<Result<Vec<_>>>()?;
    let store = &Store::create(out)?;
    let mut tally = Tally::new(plan, &workers[0].greeting);
    let meter = Meter::bar();
    let (target, jobs) = (&plan.setup.target, counted(plan.jobs, "job"));
    meter.say(&format!("fuzzing {target} with seed {} and {jobs}", plan.seed));
    let searching = AtomicBool::new(true);
    let (hits, queue) = mpsc::channel();

    let (searched, filed) = thread::scope(|scope| {
        let triage = scope.spawn(|| Triage::new(plan, store, &meter, &searching).drain(queue));
        let searched = search::run(plan, workers, |indices, batch| {
            tally.add_batch(&batch);
            for (index, outcome) in indices.into_iter().zip(batch.outcomes) {
                tally.add_case(&outcome);
                let (failure, flaky) = match outcome {
                    Outcome::Failed { failure, flaky } => (failure, flaky),
                    Outcome::Unusable(failure) => (failure, false),
                    Outcome::Passed { .. } | Outcome::Skipped(_) => continue,
                };
                let is_last = plan.stop_at_first && !plan.known.has_signature(&failure.signature);
                let is_wanted = tally.add_failure(&failure.signature)
                    <= triage::wanted(plan, &failure.signature);
                // Sending fails once triage has stopped, which ends the search too.
                if (is_wanted && hits.send(Hit { index, failure, flaky }).is_err()) || is_last {
                    return false;
                }
            }
            show(plan, &tally, &meter);
            !triage.is_finished()
        });
        searching.store(false, Ordering::Relaxed);
        drop(hits);
        (searched, triage.join().expect("triage does not panic"))
    });
    let mut filed = filed?;
    triage::count_the_rest(store, &tally, &mut filed)?;
    searched?;
    store.add_run(&tally.run)?;
    Ok((tally, filed))
}

fn show(plan: &Plan, tally: &Tally, meter: &Meter) {
    let (cases, seconds) = (tally.run.cases, tally.run.seconds);
    let by_cases = plan.cases.map_or(0.0, |total| cases as f64 / plan.shard.share(total) as f64);
    let by_time = plan.time.map_or(0.0, |time| seconds / time.as_secs_f64());
    meter.fill(by_cases.max(by_time));
    let (rate, signatures) = (cases as f64 / seconds, counted(tally.failures.len(), "signature"));
    meter.status(&format!("{}, {rate:.0} a second, {signatures}", counted(cases, "case")));
}
