//! One reduction under the user's test: its first run, its progress, and how it ends.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::{Error, Result};
use shadersmith_harness::interestingness::HANG;
use shadersmith_harness::process;
use shadersmith_reducer::Limits;
use shadersmith_reducer::engine::{Ending, Event, Reduced};

use super::destination::Destination;
use super::judge::{Judge, Recheck};
use super::{Args, arguments, test};
use crate::console::{Meter, counted, interrupt, printable};

/// The best so far is tested again after this many refusals, and each time that their number doubles.
/// A test that has turned flaky would otherwise look like one that refuses everything.
const FIRST_RECHECK: u64 = 32;
/// The best so far is also tested again after this many refusals in a row, and each time that the
/// streak doubles.
const FIRST_STREAK: u64 = 12;

/// A program that has passed the test.
#[derive(Clone)]
pub struct Snapshot {
    pub size: usize,
    /// What `size` counts.
    pub unit: &'static str,
    /// Whether the program has been reduced to nothing.
    pub is_blank: bool,
    /// What the test is given.
    pub tested: Vec<u8>,
    /// What is written to the output, if that is in another format.
    pub saved: Option<Vec<u8>>,
}

impl Snapshot {
    fn saved(&self) -> &[u8] {
        self.saved.as_ref().unwrap_or(&self.tested)
    }
}

pub struct Session<'a> {
    args: &'a Args,
    destination: Destination<'a>,
    judge: Judge,
    input: Snapshot,
    started: Instant,
    limits: Limits<'static>,
    meter: Meter,
    /// Whether the test has yet found anything uninteresting.
    has_refused: AtomicBool,
    /// The error that stopped the search.
    trouble: OnceLock<Error>,
}

impl<'a> Session<'a> {
    /// Makes sure that the input is interesting, and saves it as the first best.
    ///
    /// `as_tested` turns what the output file already holds into what the test is given.
    pub fn start(
        args: &'a Args,
        extension: &str,
        input: Snapshot,
        as_tested: impl FnOnce(&[u8]) -> Option<Vec<u8>>,
    ) -> Result<Self> {
        let (started, limits) = (Instant::now(), args.budget().limits(args.jobs.count()));
        let (judge, recheck) =
            Judge::new(test::new(args, extension)?, &args.testing, &input.tested)?;
        let destination = Destination::new(args.output.as_deref(), |old| {
            let Some(tested) = as_tested(old) else { return Some(false) };
            let is_interesting = judge.is_interesting(&tested, None).ok()?;
            // An earlier result may have lost what an option such as `--keep-interface` must keep,
            // and the test cannot tell. `None` keeps that result only until this run has a smaller
            // or a complete result.
            if is_interesting && args.module.limits_moves() { None } else { Some(is_interesting) }
        });
        destination.save_progress(input.saved())?;
        let session = Self {
            args,
            destination,
            judge,
            input,
            started,
            limits,
            meter: Meter::spinner(),
            has_refused: AtomicBool::new(false),
            trouble: OnceLock::new(),
        };
        match (session.judge.criterion.signature.as_deref(), session.judge.test.time_limit) {
            (Some(HANG), Some(limit)) => session.meter.say(&format!(
                "keeping the failure: {HANG} of over {limit:?}; a shorter --timeout makes this quicker"
            )),
            (Some(signature), _) => session.meter.say(&format!("keeping the failure: {signature}")),
            (None, _) => {}
        }
        session.report(&recheck, "the input");
        Ok(session)
    }

    pub fn is_interesting(&self, bytes: &[u8]) -> bool {
        let verdict =
            self.or_stop(self.judge.is_interesting(bytes, self.limits.deadline)) == Some(true);
        self.has_refused.fetch_or(!verdict, Ordering::Relaxed);
        verdict
    }

    /// An error stops the search, and is reported when that has ended.
    pub fn or_stop<T>(&self, result: Result<T>) -> Option<T> {
        let stop = |error| {
            if !interrupt::is_cause_of(&error) {
                self.trouble.get_or_init(|| error);
                process::stop();
            }
        };
        result.map_err(stop).ok()
    }

    /// Runs a search, saves its result, and says why it ended.
    ///
    /// `search` starts from the program that it is given, or else from the input.
    pub fn reduce<T>(
        &self,
        view: impl Fn(&T) -> Result<Snapshot>,
        search: impl Fn(Option<T>, &Limits<'_>, &mut dyn FnMut(Event<'_, T>)) -> Reduced<T>,
    ) -> Result<T> {
        let (mut limits, mut start, mut latest) = (self.limits, None, self.input.clone());
        loop {
            let attempts = self.judge.attempts();
            let Reduced { best, ending, steps } =
                search(start.take(), &limits, &mut self.watcher(&view, &mut latest));
            let recheck = self.recheck(&latest);
            if recheck == Recheck::Lost && limits.jobs > 1 {
                self.warn(
                    "the result fails when it is tested alone, as when runs of a test share \
                     a file; starting again with --jobs 1",
                );
                (limits.jobs, latest) = (1, self.input.clone());
                continue;
            }
            self.report(&recheck, "the result");
            if ending != Ending::Minimal || self.judge.attempts() == attempts {
                return self.finish(&latest, ending).map(|()| best);
            }
            // Some candidates were refused after too few attempts, so they get another chance.
            (start, limits.steps) = (Some(best), limits.steps.map(|limit| limit - steps));
        }
    }

    /// Saves each new best, shows how the search goes, and looks out for a test that turns flaky.
    fn watcher<T>(
        &self,
        view: impl Fn(&T) -> Result<Snapshot>,
        latest: &mut Snapshot,
    ) -> impl FnMut(Event<'_, T>) {
        let (mut refusals, mut streak) = (0, 0);
        let is_due = |count: u64, first: u64| {
            count.is_multiple_of(first) && (count / first).is_power_of_two()
        };
        move |event| {
            let name = match event {
                Event::Refused(name) => {
                    log::debug!("{name}: not interesting");
                    (refusals, streak) = (refusals + 1, streak + 1);
                    if is_due(refusals, FIRST_RECHECK) || is_due(streak, FIRST_STREAK) {
                        // A failure that is lost for good is dealt with when the search ends.
                        if let flaky @ Recheck::Flaky { .. } = self.recheck(latest) {
                            self.report(&flaky, "the best so far");
                        }
                    }
                    name
                }
                Event::Improved(name, best) => {
                    log::debug!("{name}: the new best");
                    streak = 0;
                    if let Some(best) = self.or_stop(view(best)) {
                        self.or_stop(self.destination.save_progress(best.saved()));
                        *latest = best;
                    }
                    name
                }
                Event::MoveLost(name) => {
                    self.warn(&format!("the move `{name}` panicked; going on without it"));
                    name
                }
            };
            let (size, tests) = (counted(latest.size, latest.unit), self.judge.test.runs());
            self.meter.status(&format!("{size} after {tests} tests: {name}"));
        }
    }

    /// Tests a program once more. If the test cannot be run, as after Ctrl-C, the program is
    /// assumed to be still interesting.
    fn recheck(&self, program: &Snapshot) -> Recheck {
        self.or_stop(self.judge.recheck(&program.tested)).unwrap_or(Recheck::Holds)
    }

    fn report(&self, recheck: &Recheck, subject: &str) {
        match recheck {
            Recheck::Holds => {}
            Recheck::Flaky { showings, runs } => self.warn(&format!(
                "the test is flaky: {subject} was interesting in {showings} of {runs} runs, so each \
                 candidate now gets up to {}",
                self.judge.attempts()
            )),
            Recheck::Lost => self.warn(&format!("the test is flaky: {subject} was interesting once, and then was not")),
        }
    }

    fn finish(&self, best: &Snapshot, ending: Ending) -> Result<()> {
        self.destination.save_result(best.saved(), ending == Ending::Minimal)?;
        if let Some(error) = self.trouble.get() {
            anyhow::bail!("{error:#}");
        }
        let took_all = ending == Ending::Minimal
            && best.size < self.input.size
            && !self.has_refused.load(Ordering::Relaxed);
        if best.is_blank || took_all {
            let what = if best.is_blank { "an empty module" } else { "every candidate" };
            self.warn(&format!("the test passes on {what}, so it may not be checking for the bug"));
        }
        let reason = match ending {
            Ending::Minimal => "no single move helps",
            Ending::StepLimit => "the step limit was reached",
            Ending::Deadline => "the time was up",
            Ending::Stopped => "it was interrupted",
        };
        let (from, to) = (counted(self.input.size, self.input.unit), best.size);
        let (tests, seconds) = (self.judge.test.runs(), self.started.elapsed().as_secs_f64());
        self.meter.say(&format!(
            "reduced from {from} to {to} in {tests} tests and {seconds:.1} s; stopped because {reason}"
        ));
        // Only a compiler's failure tells whether an argument matters. A script's arguments are its own.
        if self.args.testing.crash
            && ending == Ending::Minimal
            && !self.destination.refuses(best.saved(), true)
        {
            self.shrink_command(best);
        }
        Ok(())
    }

    /// Prints a shorter command, without the options that `best` does not need in order to fail.
    /// `best` is not changed, so it still fails under the user's full command too.
    fn shrink_command(&self, best: &Snapshot) {
        let words = self.judge.test.words();
        let shortest = arguments::shrink(&words, &self.limits, |words| {
            let test = self.judge.test.with_words(words);
            self.or_stop(self.judge.is_interesting_to(&test, &best.tested, self.limits.deadline))
                == Some(true)
        });
        if shortest.len() < words.len() {
            let name = self
                .args
                .output
                .as_deref()
                .filter(|_| best.saved.is_none())
                .map(|path| path.to_string_lossy());
            let filled = shortest
                .iter()
                .map(|word| word.to_string_lossy().replace("@@", name.as_deref().unwrap_or("@@")));
            self.meter.say(&format!(
                "the same failure with fewer arguments: {}",
                printable(&shell_words::join(filled))
            ));
        }
    }

    pub fn warn(&self, text: &str) {
        self.meter.say(&format!("warning: {text}"));
    }
}
