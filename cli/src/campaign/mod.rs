//! A fuzzing campaign: workers search, this thread takes their results in order, and one more
//! thread reduces and files what fails.

mod filing;
mod search;
mod steering;
mod tally;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use shadersmith_harness::Language;

use crate::console::{Meter, counted, interrupt};
use crate::corpus::{self, Corpus};
use crate::finding::Store;
use crate::triage::{Budget, Excuse, Known, Triage, Unused};
use crate::worker::{Certainty, Checked, Outcome, Setup, Worker};
pub use filing::Filed;
use filing::{Filer, Hit};
pub use search::Shard;
pub use tally::Tally;

/// What to run, and for how long.
pub struct Plan {
    pub setup: Setup,
    pub seed: u64,
    /// The rough size of each case.
    pub size: usize,
    /// The passes that every case gets, in place of its own.
    pub passes: Option<Vec<String>>,
    /// The folders of the corpus, if there is one.
    pub corpus: Vec<PathBuf>,
    /// The total over all shards.
    pub cases: Option<u64>,
    pub time: Option<Duration>,
    pub jobs: usize,
    pub shard: Shard,
    pub stop_at_first: bool,
    /// Whether to steer around the failures that an outside compiler keeps showing.
    pub is_steered: bool,
    /// How many cases to reduce for each signature that may hide several bugs.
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

/// What came of a campaign.
pub struct Summary {
    pub tally: Tally,
    pub filed: Vec<Filed>,
    pub unused: Unused,
    pub corpus: Option<corpus::Totals>,
}

/// Runs a campaign. Whatever ends it, its findings and its record are saved in `out`.
pub fn run(plan: &Plan, mut known: Known, out: &Path) -> Result<Summary> {
    let corpus = (!plan.corpus.is_empty()).then(|| Corpus::open(&plan.corpus).map(Mutex::new));
    let corpus = corpus.transpose()?;
    // The triage worker is started now, because no process can be started after a signal.
    let worker = Worker::start(&plan.setup)?;
    let (mut tally, name) = (Tally::new(plan, &worker.greeting), worker.name());
    let mut triage = Triage::new(1, Budget { time: Some(plan.reduce_time), steps: None });
    if corpus.is_some() && worker.target.as_ref().is_some_and(|it| it.language == Language::Spirv) {
        triage.for_modules(&plan.setup)?;
    }
    triage.add_worker(worker);
    let store = &Store::create(out)?;
    let meter = &Meter::bar();
    for damage in store.damage()? {
        meter.say(&format!("warning: a finding is damaged, and is left as it is: {damage:#}"));
    }
    let (subject, jobs) = (&plan.setup.subject, counted(plan.jobs, "job"));
    meter.say(&format!("fuzzing {subject} with seed {} and {jobs}", plan.seed));
    if let Some(reason) = &tally.run.not_compared {
        meter.say(&format!("warning: results will not be compared: {reason}"));
    }

    let mut filed = Vec::new();
    let hung_passes = &Mutex::default();
    let filer = Filer {
        plan,
        hung_passes,
        store,
        meter,
        triage: &mut triage,
        known: &mut known,
        filed: &mut filed,
    };
    let ended = search_and_file(filer, corpus.as_ref(), &mut tally);
    let ended = ended.and(filing::count_the_rest(store, &mut tally, &mut filed));
    known.try_unused(&mut triage, &plan.setup, &name);
    let unused = known.unused(&[name]);
    let excused = filed.iter().filter(|filed| filed.is_known());
    let names = excused.filter_map(|filed| filed.stored.folder.file_name());
    tally.run.known = names.map(|name| name.display().to_string()).collect();
    tally.run.fixed = unused.fixed.clone();
    tally.run.in_doubt = filed.iter().filter(|it| it.excuse == Excuse::Doubtful).count() as u64;
    tally.run.interrupted = interrupt::signal().is_some();
    tally.run.error = ended.as_ref().err().map(|error| format!("{error:#}"));
    ended.and(store.add_run(&tally.run))?;
    let corpus = corpus.map(|corpus| corpus.lock().expect("the corpus does not panic").totals());
    Ok(Summary { tally, filed, unused, corpus })
}

fn search_and_file(
    filer: Filer<'_>,
    corpus: Option<&Mutex<Corpus>>,
    tally: &mut Tally,
) -> Result<()> {
    let (plan, meter, is_searching) = (filer.plan, filer.meter, &AtomicBool::new(true));
    let hung_passes = filer.hung_passes;
    let ((hits, queue), (tell, news)) = (mpsc::channel(), mpsc::channel());
    thread::scope(|scope| {
        let filing = scope.spawn(move || filer.drain(queue, tell, is_searching));
        let searched = search::run(plan, corpus, hung_passes, meter, |indices, batch| {
            tally.add_batch(&batch);
            for (index, Checked { outcome, entry, .. }) in indices.into_iter().zip(batch.checked) {
                tally.add_case(&outcome);
                let (failure, certainty) = match outcome {
                    Outcome::Failed(failure, certainty) => (failure, certainty),
                    Outcome::Unusable(failure) => (failure, Certainty::Sure),
                    Outcome::Passed { .. } | Outcome::Skipped(_) => continue,
                };
                if !filing::is_wanted(plan, tally.add_failure(&failure.signature)) {
                    continue;
                }
                // Only the filing thread can tell whether a failure is real and new, so
                // `stop_at_first` waits for its answer. The channels close if that thread fails.
                if hits.send(Hit { index, entry, failure, certainty }).is_err()
                    || (plan.stop_at_first && news.recv().unwrap_or(true))
                {
                    return false;
                }
            }
            show(plan, tally, meter);
            !filing.is_finished()
        });
        is_searching.store(false, Ordering::Relaxed);
        drop(hits);
        filing.join().expect("filing does not panic")?;
        searched.map(|rules| tally.run.steering = rules)
    })
}

fn show(plan: &Plan, tally: &Tally, meter: &Meter) {
    let (cases, seconds) = (tally.run.cases, tally.run.seconds);
    let by_cases = plan.cases.map_or(0.0, |total| cases as f64 / plan.shard.share(total) as f64);
    let by_time = plan.time.map_or(0.0, |time| seconds / time.as_secs_f64());
    meter.fill(by_cases.max(by_time));
    let (rate, signatures) = (cases as f64 / seconds, counted(tally.failures.len(), "signature"));
    let edges = tally.run.edges.map_or(String::new(), |edges| format!(", {edges} edges"));
    meter.status(&format!("{}, {rate:.0} a second{edges}, {signatures}", counted(cases, "case")));
}
