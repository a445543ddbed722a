//! Deciding whether a candidate is interesting, when the failure may show only sometimes.
//!
//! A failure that shows is believed at once. One that does not show is believed only after enough
//! runs that it would most likely have shown: one run for a steady test, 5 for a failure that shows
//! half the time, and 29 for one that shows one time in ten.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use shadersmith_harness::interestingness::{Criterion, Test};

use super::test::{self, TestOptions};

/// The chance that we accept of missing a failure that a candidate has.
const MISS_RATE: f64 = 0.05;
/// To estimate how often a failure shows, we wait for this many showings, in at most so many runs.
const SHOWINGS: u32 = 6;
const MOST_RUNS: u32 = 60;
/// An input that is not interesting at first is run again, up to so many times and for so long.
const FIRST_RUNS: u32 = 30;
const FIRST_TIME: Duration = Duration::from_secs(5);

pub struct Judge {
    pub test: Test,
    pub criterion: Criterion,
    /// How many runs must be uninteresting before a candidate is.
    attempts: AtomicU32,
}

/// What testing an interesting program again has shown.
#[derive(PartialEq)]
pub enum Recheck {
    /// It is interesting, as far as the present number of attempts can tell.
    Holds,
    /// It shows in only so many of so many runs. The judge now makes more attempts.
    Flaky { showings: u32, runs: u32 },
    /// It is no longer interesting at all.
    Lost,
}

impl Judge {
    /// Learns the failure from the input, and tests that a second time.
    pub fn new(mut test: Test, options: &TestOptions, input: &[u8]) -> Result<(Self, Recheck)> {
        let (started, mut misses) = (Instant::now(), 0);
        let criterion = loop {
            let run = test.run(input, None)?;
            match test::criterion(options, &run) {
                Ok(criterion) => {
                    options.pace(&mut test, &run);
                    break criterion;
                }
                Err(error) if misses + 1 >= FIRST_RUNS || started.elapsed() > FIRST_TIME => {
                    return Err(error);
                }
                Err(_) => misses += 1,
            }
        };
        let judge = Self { test, criterion, attempts: AtomicU32::new(1) };
        let recheck =
            if misses == 0 { judge.recheck(input)? } else { judge.measure(input, misses)? };
        Ok((judge, recheck))
    }

    pub fn attempts(&self) -> u32 {
        self.attempts.load(Ordering::Relaxed)
    }

    pub fn is_interesting(&self, candidate: &[u8], deadline: Option<Instant>) -> Result<bool> {
        self.is_interesting_to(&self.test, candidate, deadline)
    }

    /// Whether a candidate is interesting when `test` is run in place of the user's command.
    pub fn is_interesting_to(
        &self,
        test: &Test,
        candidate: &[u8],
        deadline: Option<Instant>,
    ) -> Result<bool> {
        for _ in 0..self.attempts() {
            if self.criterion.accepts(&test.run(candidate, deadline)?) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Tests a program that has been interesting before.
    pub fn recheck(&self, program: &[u8]) -> Result<Recheck> {
        if self.is_interesting(program, None)? {
            Ok(Recheck::Holds)
        } else {
            self.measure(program, self.attempts())
        }
    }

    /// Finds how often the failure shows, after some runs in which it did not.
    fn measure(&self, program: &[u8], misses: u32) -> Result<Recheck> {
        let (mut showings, mut runs) = (0, misses);
        while showings < SHOWINGS && runs < misses + MOST_RUNS {
            showings += u32::from(self.criterion.accepts(&self.test.run(program, None)?));
            runs += 1;
        }
        if showings == 0 {
            return Ok(Recheck::Lost);
        }
        let attempts = MISS_RATE.ln() / (1.0 - f64::from(showings) / f64::from(runs)).ln();
        self.attempts.fetch_max(attempts.ceil() as u32, Ordering::Relaxed);
        Ok(Recheck::Flaky { showings, runs })
    }
}
