//! The search loop, which decides which candidates to test and in what order.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering;
use std::thread;
use std::time::Instant;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Ending, Event, Limits, Move, Reduced, Sites, Subject};

/// Shrinks `start`, which must be interesting, trying `moves` in order until none helps.
pub fn reduce<T: Subject>(
    start: T,
    moves: &[Move<'_, T>],
    limits: &Limits<'_>,
    is_interesting: &(dyn Fn(&T) -> bool + Sync),
    watch: &mut dyn FnMut(Event<'_, T>),
) -> Reduced<T> {
    reduce_in_stages(start, &[moves], limits, is_interesting, watch)
}

/// Like [`reduce`], but the moves of each stage join in only when the earlier ones no longer help.
/// Moves that take many tests to save little then start on a subject that is already small.
pub fn reduce_in_stages<'m, T: Subject + 'm>(
    start: T,
    stages: &[impl AsRef<[Move<'m, T>]>],
    limits: &Limits<'_>,
    is_interesting: &(dyn Fn(&T) -> bool + Sync),
    watch: &mut dyn FnMut(Event<'_, T>),
) -> Reduced<T> {
    let failures = Failures::default();
    let mut search = Search {
        best: start,
        steps: 0,
        resolution: T::FIRST_RESOLUTION,
        was_too_fine: false,
        failures,
        limits,
        is_interesting,
        watch,
    };
    let ending = search.run(stages).err().unwrap_or(Ending::Minimal);
    Reduced { best: search.best, ending, steps: search.steps }
}

struct Search<'a, T> {
    best: T,
    steps: u64,
    /// Into how many runs a move's sites may be divided for now.
    resolution: usize,
    /// Whether some move has more sites on `best` than `resolution`, so that shorter runs remain to
    /// be tried.
    was_too_fine: bool,
    failures: Failures,
    limits: &'a Limits<'a>,
    is_interesting: &'a (dyn Fn(&T) -> bool + Sync),
    watch: &'a mut dyn FnMut(Event<'_, T>),
}

impl<T: Subject> Search<'_, T> {
    fn run<'m>(&mut self, stages: &[impl AsRef<[Move<'m, T>]>]) -> Result<(), Ending>
    where
        T: 'm,
    {
        let (mut moves, mut stages) = (Vec::new(), stages.iter());
        loop {
            self.settle(&mut moves)?;
            if std::mem::take(&mut self.was_too_fine) {
                self.resolution = self.resolution.saturating_mul(4);
                log::debug!("no move helps; now trying up to {} runs each", self.resolution);
            } else if let Some(stage) = stages.next() {
                moves.extend(stage.as_ref());
                self.resolution = T::FIRST_RESOLUTION;
            } else if !self.failures.recall_postponed() {
                return Ok(());
            }
        }
    }

    /// Goes round the moves until none helps.
    fn settle(&mut self, moves: &mut Vec<&Move<'_, T>>) -> Result<(), Ending> {
        let (mut index, mut idle) = (0, 0);
        while idle < moves.len() {
            index %= moves.len();
            match panic::catch_unwind(AssertUnwindSafe(|| self.sweep(moves[index]))) {
                Ok(improved) => {
                    idle = if improved? { 0 } else { idle + 1 };
                    index += 1;
                }
                Err(_) => (self.watch)(Event::MoveLost(moves.remove(index).name)),
            }
        }
        Ok(())
    }

    /// Tries a move on ever shorter runs of its sites, and says whether it helped.
    fn sweep(&mut self, step: &Move<'_, T>) -> Result<bool, Ending> {
        let mut cursor = Run { first: 0, length: usize::MAX };
        let mut improved = false;
        while let Some(better) = self.next_improvement(step, &mut cursor)? {
            (self.watch)(Event::Improved(step.name, &better));
            self.best = better;
            self.was_too_fine = false;
            self.failures.has_postponed = false;
            improved = true;
        }
        Ok(improved)
    }

    /// Tests candidates from `cursor` on, and leaves `cursor` at the first interesting candidate.
    ///
    /// Several are tested at once on the guess that all will fail. Only the verdicts that one job
    /// would have asked for are used, so the outcome does not depend on the number of jobs.
    fn next_improvement(
        &mut self,
        step: &Move<'_, T>,
        cursor: &mut Run,
    ) -> Result<Option<T>, Ending> {
        let Self { best, steps, failures, limits, is_interesting, watch, .. } = self;
        let (sites, size) = ((step.sites)(best), best.size());
        cursor.length = cursor.length.min(sites.count).min(sites.longest_run);
        let shortest_run = sites.count.div_ceil(self.resolution);
        self.was_too_fine |= shortest_run > 1;
        loop {
            let steps_left = limits.steps.map_or(u64::MAX, |limit| limit - *steps);
            let room = steps_left.min(limits.jobs as u64).max(1) as usize;
            let mut batch = Vec::new();
            while batch.len() < room
                && let Some(at) =
                    cursor.advance(sites.count).filter(|run| run.length >= shortest_run)
            {
                check_time(limits)?;
                let attempt = Attempt::new(&sites, at, &size);
                batch.extend(attempt.filter(|attempt| failures.is_worth_testing(attempt)));
            }
            if batch.is_empty() {
                return Ok(None);
            } else if steps_left == 0 {
                return Err(Ending::StepLimit);
            }
            let verdicts = test_at_once(&batch, *is_interesting);
            for (attempt, verdict) in batch.into_iter().zip(verdicts) {
                if !failures.is_worth_testing(&attempt) {
                    continue;
                }
                *steps += 1;
                if verdict {
                    *cursor = attempt.at;
                    return Ok(Some(attempt.candidate));
                }
                failures.refuse(&attempt);
                watch(Event::Refused(step.name));
            }
            check_time(limits)?;
        }
    }
}

/// Where a move's sweep has got to: the run of `length` sites that starts at `first`.
#[derive(Clone, Copy)]
struct Run {
    first: usize,
    length: usize,
}

impl Run {
    /// The next run among `count` sites. Past the last site, runs start again at half the length.
    fn advance(&mut self, count: usize) -> Option<Self> {
        if self.first >= count {
            let length = self.length.min(count);
            *self = Self { first: 0, length: if length > 1 { length.div_ceil(2) } else { 0 } };
        }
        let run = *self;
        self.first += self.length;
        (run.length > 0).then_some(run)
    }
}

/// A candidate that is smaller than the best.
struct Attempt<T> {
    at: Run,
    fingerprint: u64,
    candidate: T,
}

impl<T: Subject> Attempt<T> {
    fn new(sites: &Sites<'_, T>, at: Run, best: &T::Size) -> Option<Self> {
        let candidate = (sites.apply)(at.first..sites.count.min(at.first + at.length))?;
        (candidate.size() < *best).then(|| Self {
            at,
            fingerprint: candidate.fingerprint(),
            candidate,
        })
    }
}

fn test_at_once<T: Subject>(batch: &[Attempt<T>], test: &(dyn Fn(&T) -> bool + Sync)) -> Vec<bool> {
    thread::scope(|scope| {
        let others: Vec<_> =
            batch[1..].iter().map(|other| scope.spawn(|| test(&other.candidate))).collect();
        let others = others.into_iter().map(|other| other.join().expect("the test does not panic"));
        [test(&batch[0].candidate)].into_iter().chain(others).collect()
    })
}

/// What has failed so far.
#[derive(Default)]
struct Failures {
    /// The fingerprints of candidates that are not interesting.
    refused: FxHashSet<u64>,
    /// The edits that failed alone, and whether each is put off for now.
    failed_edits: FxHashMap<u64, bool>,
    /// Whether any candidate made from the current best subject was put off without being tested.
    has_postponed: bool,
}

impl Failures {
    fn is_worth_testing<T: Subject>(&mut self, attempt: &Attempt<T>) -> bool {
        if self.refused.contains(&attempt.fingerprint) {
            return false;
        }
        match attempt.candidate.edits() {
            [edit] => {
                let is_postponed = self.failed_edits.get(edit) == Some(&true);
                self.has_postponed |= is_postponed;
                !is_postponed
            }
            edits => !edits.iter().any(|edit| self.failed_edits.contains_key(edit)),
        }
    }

    fn refuse<T: Subject>(&mut self, attempt: &Attempt<T>) {
        self.refused.insert(attempt.fingerprint);
        if let [edit] = attempt.candidate.edits() {
            self.failed_edits.insert(*edit, true);
        }
    }

    /// Lets every edit be tried again, and says whether any was waiting.
    fn recall_postponed(&mut self) -> bool {
        for is_postponed in self.failed_edits.values_mut() {
            *is_postponed = false;
        }
        std::mem::take(&mut self.has_postponed)
    }
}

fn check_time(limits: &Limits<'_>) -> Result<(), Ending> {
    if limits.stop.is_some_and(|stop| stop.load(Ordering::Relaxed)) {
        Err(Ending::Stopped)
    } else if limits.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
        Err(Ending::Deadline)
    } else {
        Ok(())
    }
}
