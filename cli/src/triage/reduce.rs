//! Reducing a case for as long as it fails with the same signature.

use std::collections::HashMap;
use std::sync::Mutex;

use anyhow::Result;
use shadersmith::check::{Breakable, Checker, Error, Failure, Kind, Phase};
use shadersmith::ir::Semantics;
use shadersmith::{Case, generate, text};
use shadersmith_harness::site;
use shadersmith_reducer::engine::{Ending, Event};
use shadersmith_reducer::{self as reducer, Limits};

use super::neighbours::Neighbours;
use super::{Failing, Triage, fails_as, failure_in, is_like, is_over, with_a_free};
use crate::files::digest;
use crate::worker::{Certainty, Effort};

/// How many other places the rule breaker tries on each candidate.
const BREAK_TRIES: u64 = 100;

/// A callback for each smaller case that still fails.
pub(super) type OnBetter<'a> = &'a mut dyn FnMut(&Case);

/// How far a reduction has come. Whatever stops it, this is fit to be saved.
pub(super) struct Progress {
    pub best: Failing,
    /// Whether the search ran to its end.
    pub is_complete: bool,
    pub neighbours: Neighbours,
}

impl Progress {
    /// The progress of a reduction that has not begun.
    pub fn new(start: Failing) -> Self {
        Self { best: start, is_complete: false, neighbours: Neighbours::default() }
    }
}

impl Triage {
    /// Checks `case`, and gives its failure if that has the same signature as `like`.
    pub(super) fn retry(&mut self, like: &Failing, case: &Case) -> Result<Option<Failing>> {
        if let Some(breakable) = &like.breakable {
            // Workers get cases as text, which cannot express every invalid case, so this check runs
            // in this process.
            let failure = validator_failure(like, case);
            let (case, breakable) = (case.clone(), Some(breakable.clone()));
            return Ok(failure.map(|failure| Failing { case, breakable, failure, ..like.clone() }));
        }
        // A hang is tried only once: each try costs the whole time limit, and the hang has been seen
        // before.
        let is_hang = like.failure.signature.kind == Kind::Hang;
        let effort = if is_hang { Effort::Once } else { Effort::Confirm };
        for attempt in 0..like.tries() {
            let outcome = self.worker(&like.setup)?.check(case, effort)?;
            if let Some((failure, certainty)) = fails_as(outcome, &like.failure.signature) {
                let is_flaky =
                    attempt > 0 || [certainty, like.certainty].contains(&Certainty::Flaky);
                let certainty = if is_flaky { Certainty::Flaky } else { Certainty::Sure };
                return Ok(Some(Failing {
                    case: case.clone(),
                    failure,
                    certainty,
                    ..like.clone()
                }));
            }
        }
        Ok(None)
    }

    /// Reduces the case in `progress`. Gives true if the result has just been seen to fail again, as
    /// happens for a hang, so that the caller need not retry it.
    pub(super) fn reduce(
        &mut self,
        progress: &mut Progress,
        on_better: OnBetter<'_>,
    ) -> Result<bool> {
        let start = progress.best.clone();
        let is_outside = start.setup.subject.is_outside();
        // A built-in check takes less time than handing it to another thread does.
        let limits = self.budget.limits(if is_outside { self.jobs } else { 1 });
        if let Some(breakable) = &start.breakable {
            *progress = reduce_broken(&start, breakable, &limits);
            return Ok(false);
        }
        // The reducer validates and interprets each candidate, so it cannot reduce a failure of the
        // generator, validator or interpreter. Nor can it reduce a case that is invalid on purpose:
        // the validator would accept every valid candidate, which would look like the same failure.
        let phase = start.failure.signature.phase();
        if matches!(phase, Some(Phase::Generate | Phase::Validate | Phase::Interpret))
            || start.case.breaks.is_some()
        {
            progress.is_complete = true;
            return Ok(false);
        }
        if is_over(&limits) {
            return Ok(false);
        }

        let passes = self.worker(&start.setup)?.expand_passes(&start.case)?;
        if passes != start.case.passes
            && let Some(expanded) = self.retry(&start, &Case { passes, ..start.case.clone() })?
        {
            progress.best = expanded;
        }
        // Each candidate that hangs costs the whole time limit, so a hang is first reduced under a
        // shorter limit. A compiler that is only slow exceeds that limit too, so the result is kept
        // only if it also hangs under the full limit.
        let is_hang = start.failure.signature.kind == Kind::Hang;
        if is_hang {
            let hurried = self.search(&progress.best, Effort::Hurried, &limits, &mut |_| {})?;
            if let Some(smaller) = self.retry(&progress.best, &hurried.best.case)? {
                on_better(&smaller.case);
                *progress = Progress { best: smaller, ..hurried };
                return Ok(true);
            }
        }
        let effort = match is_outside {
            true if !site(&start.failure.detail).is_empty() => Effort::Traced,
            false if !is_hang => Effort::Hurried,
            _ => Effort::Once,
        };
        *progress = self.search(&progress.best, effort, &limits, on_better)?;
        Ok(false)
    }

    fn search(
        &mut self,
        start: &Failing,
        effort: Effort,
        limits: &Limits<'_>,
        on_better: OnBetter<'_>,
    ) -> Result<Progress> {
        let workers = &*self.pool(&start.setup, limits.jobs)?;
        // The failure of each candidate that failed, so that the best one's message is at hand.
        let failures = Mutex::new(HashMap::new());
        let key = |case: &Case| digest([text::print(case).as_bytes()]);
        let guilty = start.case.passes.last().filter(|_| start.is_outside());
        let neighbours = Neighbours::default();
        let test = |candidate: &Case| {
            // A failure that comes after another pass is another bug.
            if guilty.zip(candidate.passes.last()).is_some_and(|(guilty, last)| guilty != last) {
                return false;
            }
            let failed = with_a_free(workers, |worker| {
                worker.deadline = limits.deadline;
                let failed = (0..start.tries()).find_map(|_| {
                    let (failure, _) = failure_in(worker.check(candidate, effort).ok()?)?;
                    neighbours.note(&failure, &start.failure);
                    is_like(&failure, &start.failure).then_some(failure)
                });
                worker.deadline = None;
                failed
            });
            let Some(failure) = failed else { return false };
            failures.lock().expect("no test panics").insert(key(candidate), failure);
            true
        };
        let mut watch = |event: Event<'_, reducer::case::Candidate>| {
            if let Event::Improved(_, best) = event {
                neighbours.forget();
                on_better(&best.case);
            }
        };
        let semantics = start.setup.subject.semantics();
        let reduced =
            reducer::case::reduce_watched(&start.case, semantics, limits, test, &mut watch);
        let case = reduced.best.case;
        let best = match failures.into_inner().expect("no test panics").remove(&key(&case)) {
            Some(failure) => Failing { case, failure, ..start.clone() },
            None => start.clone(),
        };
        let is_complete = reduced.ending == Ending::Minimal && !is_over(limits);
        Ok(Progress { best, is_complete, neighbours })
    }
}

/// The validator's failure on an invalid case, if it has the same signature as `like`.
fn validator_failure(like: &Failing, broken: &Case) -> Option<Failure> {
    match Checker::default().with_fault(like.setup.fault()).check_broken(broken) {
        Err(Error::Failed(failure)) if failure.signature == like.failure.signature => {
            Some(*failure)
        }
        _ => None,
    }
}

/// Reduces a failure of the validator. Shrinks the valid case for as long as some way of breaking it
/// still shows the failure, and gives the smallest such broken case.
fn reduce_broken(start: &Failing, breakable: &Breakable, limits: &Limits<'_>) -> Progress {
    let missed = |valid: &Case| {
        let others = (0..BREAK_TRIES).map(|seed| breakable.elsewhere(&generate::bytes(seed, 1)));
        let choices = [breakable.choices.clone()].into_iter().chain(others);
        let cases = choices.map(|choices| Breakable { valid: valid.clone(), choices }.broken());
        // The broken case must still fail after it is saved as text and parsed again.
        let saved =
            cases.filter(|case| validator_failure(start, case).is_some()).filter_map(|case| {
                let case = text::parse(&text::print(&case)).ok()?;
                Some((validator_failure(start, &case)?, case))
            });
        saved.min_by_key(|(_, case)| case.module.instruction_count())
    };
    let test = |valid: &Case| missed(valid).is_some();
    let reduced = reducer::case::reduce_watched(
        &breakable.valid,
        Semantics::Strict,
        limits,
        test,
        &mut |_| {},
    );
    let best = match missed(&reduced.best.case) {
        Some((failure, case)) => Failing { case, failure, ..start.clone() },
        None => start.clone(),
    };
    Progress { is_complete: reduced.ending == Ending::Minimal, ..Progress::new(best) }
}
