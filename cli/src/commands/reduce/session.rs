//! One reduction under the user's test: its first run, its progress, and how it ends.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::{Error, Result};
use shadersmith_harness::interestingness::{Criterion, Test};
use shadersmith_harness::process;
use shadersmith_reducer::Limits;
use shadersmith_reducer::engine::{Ending, Event, Reduced};

use super::destination::Destination;
use super::{Args, test};
use crate::console::{Meter, counted, interrupt};
use crate::files::Format;

/// A program that has passed the test.
pub struct Snapshot {
    pub instructions: usize,
    /// Nothing is left of it.
    pub is_blank: bool,
    /// What the test is given.
    pub tested: Vec<u8>,
    /// What is saved in its place: the case that it was written from.
    pub source: Option<Vec<u8>>,
}

impl Snapshot {
    fn saved(&self) -> &[u8] {
        self.source.as_ref().unwrap_or(&self.tested)
    }
}

pub struct Session<'a> {
    destination: Destination<'a>,
    test: Test,
    criterion: Criterion,
    original_instructions: usize,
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
        format: Format,
        input: &Snapshot,
        as_tested: impl FnOnce(&[u8]) -> Option<Vec<u8>>,
    ) -> Result<Self> {
        let (started, limits) = (Instant::now(), args.budget().limits(args.jobs.count()));
        let mut test = test::new(args, format)?;
        let first = test.run(&input.tested, None)?;
        let criterion = test::criterion(&args.testing, &first)?;
        test.pace_by(&first);
        let destination = Destination::new(args.output.as_deref(), |old| {
            // After a signal there is no telling, so the earlier result gets the benefit of the doubt.
            let run = as_tested(old).map(|tested| test.run(&tested, None));
            run.is_some_and(|run| run.map_or(true, |run| criterion.accepts(&run)))
        });
        destination.save_progress(input.saved())?;
        let session = Self {
            destination,
            test,
            criterion,
            original_instructions: input.instructions,
            started,
            limits,
            meter: Meter::spinner(),
            has_refused: AtomicBool::new(false),
            trouble: OnceLock::new(),
        };
        if let Some(signature) = &session.criterion.signature {
            session.meter.say(&format!("keeping the failure: {signature}"));
        }
        if !session.holds(input) {
            session.warn("the test is flaky: the input was interesting once, and then was not");
        }
        Ok(session)
    }

    pub fn is_interesting(&self, bytes: &[u8]) -> bool {
        self.passes(bytes, self.limits.deadline)
    }

    fn passes(&self, bytes: &[u8], deadline: Option<Instant>) -> bool {
        let run = self.or_stop(self.test.run(bytes, deadline).map_err(Error::from));
        let verdict = run.is_some_and(|run| self.criterion.accepts(&run));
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
    pub fn reduce<T>(
        &self,
        view: impl Fn(&T) -> Snapshot,
        search: impl Fn(&Limits<'_>, &mut dyn FnMut(Event<'_, T>)) -> Reduced<T>,
    ) -> Result<Snapshot> {
        let mut limits = self.limits;
        loop {
            let Reduced { best, ending, .. } = search(&limits, &mut self.watcher(&view));
            let best = view(&best);
            if !self.holds(&best) {
                if limits.jobs > 1 {
                    self.warn(
                        "the result fails when it is tested alone, as when runs of a test share \
                         a file; starting again with --jobs 1",
                    );
                    limits.jobs = 1;
                    continue;
                }
                self.warn("the test is flaky: the result was interesting once, and then was not");
            }
            return self.finish(&best, ending).map(|()| best);
        }
    }

    /// Saves each new best, and shows how the search goes.
    fn watcher<T>(&self, view: impl Fn(&T) -> Snapshot) -> impl FnMut(Event<'_, T>) {
        let mut instructions = self.original_instructions;
        move |event| {
            let name = match event {
                Event::Refused(name) => name,
                Event::Improved(name, best) => {
                    let best = view(best);
                    instructions = best.instructions;
                    self.or_stop(self.destination.save_progress(best.saved()));
                    name
                }
                Event::MoveLost(name) => {
                    self.warn(&format!("the move `{name}` panicked; going on without it"));
                    name
                }
            };
            let tests = self.test.runs();
            self.meter.status(&format!("{instructions} instructions after {tests} tests: {name}"));
        }
    }

    fn finish(&self, best: &Snapshot, ending: Ending) -> Result<()> {
        self.destination.save_result(best.saved())?;
        if let Some(error) = self.trouble.get() {
            anyhow::bail!("{error:#}");
        }
        let took_all = ending == Ending::Minimal
            && best.instructions < self.original_instructions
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
        let (from, to) = (counted(self.original_instructions, "instruction"), best.instructions);
        let (tests, seconds) = (self.test.runs(), self.started.elapsed().as_secs_f64());
        self.meter.say(&format!(
            "reduced from {from} to {to} in {tests} tests and {seconds:.1} s; stopped because {reason}"
        ));
        Ok(())
    }

    /// Whether a program passes the test once more. After a signal there is no time to ask.
    fn holds(&self, program: &Snapshot) -> bool {
        self.passes(&program.tested, None) || process::is_stopped()
    }

    pub fn warn(&self, text: &str) {
        self.meter.say(&format!("warning: {text}"));
    }
}
