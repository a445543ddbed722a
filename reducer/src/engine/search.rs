//! The schedule of candidates.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering;
use std::thread;
use std::time::Instant;

use rustc_hash::FxHashSet;

use super::{Ending, Event, Limits, Move, Reduced, Subject};

/// Shrinks `start`, which must be interesting, trying `moves` in order until none helps.
pub fn reduce<T: Subject>(
    start: T,
    moves: &[Move<'_, T>],
    limits: &Limits<'_>,
    is_interesting: &(dyn Fn(&T) -> bool + Sync),
    watch: &mut dyn FnMut(Event<'_, T>),
) -> Reduced<T> {
    let refused = FxHashSet::default();
    let mut search = Search { best: start, steps: 0, refused, limits, is_interesting, watch };
    let ending = search.run(moves).err().unwrap_or(Ending::Minimal);
    Reduced { best: search.best, ending, steps: search.steps }
}

struct Search<'a, T> {
    best: T,
    steps: u64,
    /// The fingerprints of candidates that are not interesting.
    refused: FxHashSet<u64>,
    limits: &'a Limits<'a>,
    is_interesting: &'a (dyn Fn(&T) -> bool + Sync),
    watch: &'a mut dyn FnMut(Event<'_, T>),
}

/// Where a move's sweep has got to: the run of `length` sites that starts at `first`.
#[derive(Clone, Copy)]
struct Cursor {
    first: usize,
    length: usize,
}

impl<T: Subject> Search<'_, T> {
    fn run(&mut self, moves: &[Move<'_, T>]) -> Result<(), Ending> {
        let mut moves: Vec<_> = moves.iter().collect();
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
        let mut cursor = Cursor { first: 0, length: usize::MAX };
        let mut improved = false;
        while let Some(better) = self.next_improvement(step, &mut cursor)? {
            (self.watch)(Event::Improved(step.name, &better));
            self.best = better;
            improved = true;
        }
        Ok(improved)
    }

    /// Tests candidates from `cursor` on, and leaves it at the first that is interesting.
    ///
    /// Several are tested at once on the guess that all will fail. Verdicts past the first success
    /// are thrown away, so the outcome does not depend on the number of jobs.
    fn next_improvement(
        &mut self,
        step: &Move<'_, T>,
        cursor: &mut Cursor,
    ) -> Result<Option<T>, Ending> {
        let Self { best, steps, refused, limits, is_interesting, watch } = self;
        let (sites, size) = ((step.sites)(best), best.size());
        cursor.length = cursor.length.min(sites.count).min(sites.longest_run);
        loop {
            let mut batch: Vec<(Cursor, u64, T)> = Vec::new();
            while batch.len() < limits.jobs && cursor.length > 0 {
                if cursor.first >= sites.count {
                    *cursor = Cursor { first: 0, length: cursor.length / 2 };
                    continue;
                }
                check_time(limits)?;
                let candidate =
                    (sites.apply)(cursor.first..sites.count.min(cursor.first + cursor.length));
                if let Some(candidate) = candidate.filter(|candidate| candidate.size() < size) {
                    let print = candidate.fingerprint();
                    if !refused.contains(&print)
                        && batch.iter().all(|(_, other, _)| *other != print)
                    {
                        batch.push((*cursor, print, candidate));
                    }
                }
                cursor.first += cursor.length;
            }
            if batch.is_empty() {
                return Ok(None);
            }
            if let Some(limit) = limits.steps {
                batch.truncate(usize::try_from(limit - *steps).unwrap_or(usize::MAX));
            }
            let Some(((_, _, first), rest)) = batch.split_first() else {
                return Err(Ending::StepLimit);
            };
            let verdicts: Vec<bool> = thread::scope(|scope| {
                let others: Vec<_> = rest
                    .iter()
                    .map(|(_, _, other)| scope.spawn(|| is_interesting(other)))
                    .collect();
                let others =
                    others.into_iter().map(|other| other.join().expect("the test does not panic"));
                [is_interesting(first)].into_iter().chain(others).collect()
            });
            for ((at, print, candidate), verdict) in batch.into_iter().zip(verdicts) {
                *steps += 1;
                if verdict {
                    *cursor = at;
                    return Ok(Some(candidate));
                }
                refused.insert(print);
                watch(Event::Refused(step.name));
            }
            check_time(limits)?;
        }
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
