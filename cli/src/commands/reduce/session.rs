//! One reduction under the user's test: its first run, its progress, and how it ends.

use std::ffi::OsString;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use regex::Regex;
use shadersmith_reducer::Limits;
use shadersmith_reducer::engine::{Ending, Event};
use shadersmith_reducer::tool::{Criterion, Run, Test, message};

use super::Args;
use crate::interrupt;
use crate::output::{self, Format, printable};

/// Without a terminal, progress is a line this often.
const LINE_EVERY: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[group(requires = "test", multiple = true)]
pub struct TestOptions {
    /// A candidate is interesting if the test fails on it as it does on the input
    #[arg(long)]
    crash: bool,
    /// A candidate is interesting only if the test's standard error matches
    #[arg(long, value_name = "REGEX")]
    stderr_matches: Option<Regex>,
    /// A candidate is interesting only if the test exits with this code
    #[arg(long, value_name = "CODE")]
    exit_code: Option<u8>,
    /// What the test is given of a .shir case [default: shir]
    #[arg(long)]
    pub format: Option<Format>,
    /// How long one test may take [default: ten times the first, and two seconds]
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
    /// Stop after this long
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration)]
    time: Option<Duration>,
    /// Stop after this many candidates
    #[arg(long, value_name = "N")]
    step_limit: Option<u64>,
    /// Write the candidates to PREFIX0000.spv and so on, and keep them
    #[arg(long, value_name = "PREFIX")]
    temp_file_prefix: Option<OsString>,
}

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
    args: &'a Args,
    test: Test,
    criterion: Criterion,
    original_instructions: usize,
    started: Instant,
    bar: ProgressBar,
    /// The error that stopped the search.
    trouble: OnceLock<Error>,
}

impl<'a> Session<'a> {
    /// Makes sure that the input is interesting, and saves it as the first best.
    pub fn start(args: &'a Args, format: Format, input: &Snapshot) -> Result<Self> {
        let options = &args.testing;
        let mut test = new_test(&args.test, format)?;
        (test.file_prefix, test.time_limit) = (options.temp_file_prefix.clone(), options.timeout);
        let started = Instant::now();
        let first = test.run(&input.tested, &interrupt::REQUESTED)?;
        ensure!(!interrupt::requested(), "interrupted before the first test ended");
        let criterion = criterion(options, &first)?;
        test.pace_by(&first);
        let (bar, trouble) = (ProgressBar::new_spinner(), OnceLock::new());
        bar.set_style(ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}")?);
        bar.enable_steady_tick(Duration::from_millis(200));
        let original_instructions = input.instructions;
        let session = Self { args, test, criterion, original_instructions, started, bar, trouble };
        session.save_progress(input)?;
        if let Some(signature) = &session.criterion.signature {
            session.say(&format!("keeping the failure: {signature}"));
        }
        session.check_again(&input.tested, "the input");
        Ok(session)
    }

    pub fn limits(&self) -> Limits<'static> {
        Limits {
            jobs: self.args.jobs.count(),
            steps: self.args.testing.step_limit,
            deadline: self.args.testing.time.and_then(|time| self.started.checked_add(time)),
            stop: Some(&interrupt::REQUESTED),
        }
    }

    pub fn is_interesting(&self, bytes: &[u8]) -> bool {
        let run = self.or_stop(self.test.run(bytes, &interrupt::REQUESTED).map_err(Error::from));
        run.is_some_and(|run| self.criterion.accepts(&run))
    }

    /// An error stops the search, and is reported when that has ended.
    pub fn or_stop<T>(&self, result: Result<T>) -> Option<T> {
        let stop = |error| {
            self.trouble.get_or_init(|| error);
            interrupt::REQUESTED.store(true, Ordering::Relaxed);
        };
        result.map_err(stop).ok()
    }

    /// Saves each new best, and shows how the search goes.
    pub fn watcher<T>(&self, view: impl Fn(&T) -> Snapshot) -> impl FnMut(Event<'_, T>) {
        let (mut instructions, mut last_line) = (self.original_instructions, Instant::now());
        move |event| {
            let name = match event {
                Event::Refused(name) => name,
                Event::Improved(name, best) => {
                    let best = view(best);
                    instructions = best.instructions;
                    self.or_stop(self.save_progress(&best));
                    name
                }
                Event::MoveLost(name) => {
                    self.say(&format!("warning: the move `{name}` panicked; going on without it"));
                    name
                }
            };
            let status =
                format!("{instructions} instructions after {} tests: {name}", self.test.runs());
            if self.bar.is_hidden() && last_line.elapsed() >= LINE_EVERY {
                eprintln!("{status}");
                last_line = Instant::now();
            }
            self.bar.set_message(status);
        }
    }

    /// Saves the result, and says why the search ended.
    pub fn finish(self, best: &Snapshot, ending: Ending) -> Result<()> {
        if !interrupt::requested() {
            self.check_again(&best.tested, "the result");
        }
        self.bar.finish_and_clear();
        output::write(self.args.output.as_deref(), best.saved())?;
        if let Some(error) = self.trouble.into_inner() {
            return Err(error);
        }
        if best.is_blank {
            eprintln!(
                "warning: the test passes on an empty module, so it may not be checking for the bug"
            );
        }
        let reason = match ending {
            Ending::Minimal => "no single move helps",
            Ending::StepLimit => "the step limit was reached",
            Ending::Deadline => "the time was up",
            Ending::Stopped => "it was interrupted",
        };
        let (from, to, tests) = (self.original_instructions, best.instructions, self.test.runs());
        let seconds = self.started.elapsed().as_secs_f64();
        eprintln!(
            "reduced from {from} instructions to {to} in {tests} tests and {seconds:.1} s; stopped because {reason}"
        );
        Ok(())
    }

    fn save_progress(&self, best: &Snapshot) -> Result<()> {
        // A stream cannot be replaced, so it gets only the result.
        match self
            .args
            .output
            .as_deref()
            .filter(|path| path.is_file() || path.is_dir() || !path.exists())
        {
            Some(path) => output::write(Some(path), best.saved()),
            None => Ok(()),
        }
    }

    fn check_again(&self, bytes: &[u8], what: &str) {
        if !self.is_interesting(bytes) && !interrupt::requested() {
            self.say(&format!(
                "warning: the test is flaky: {what} was interesting once, and then was not"
            ));
        }
    }

    fn say(&self, line: &str) {
        self.bar.suspend(|| eprintln!("{}", printable(line)));
    }
}

fn new_test(words: &[OsString], format: Format) -> Result<Test> {
    let mut words = words.to_vec();
    // spirv-reduce hands its test to a shell, so people quote a command and its arguments as one.
    if let Some(first) =
        words[0].to_str().filter(|word| word.contains(' ') && !Path::new(word).exists())
    {
        let parts = shell_words::split(first)
            .with_context(|| format!("cannot split the test `{first}`"))?;
        ensure!(!parts.is_empty(), "the test is blank");
        words.splice(..1, parts.into_iter().map(OsString::from));
    }
    Ok(Test::new(words.remove(0), words, &format.to_string()))
}

/// What candidates must do, as the first run must have done.
fn criterion(options: &TestOptions, first: &Run) -> Result<Criterion> {
    let criterion = Criterion {
        signature: first.signature().filter(|_| options.crash),
        exit_code: options.exit_code.map(i32::from),
        stderr: options.stderr_matches.clone(),
    };
    let is_plain = !options.crash && criterion.exit_code.is_none() && criterion.stderr.is_none();
    let reason = match first.status {
        None => "the test ran out of time",
        Some(status) if options.crash && status.success() => "--crash needs a test that fails",
        _ if criterion.accepts(first) => return Ok(criterion),
        _ if is_plain => "the test must exit with 0, unless --crash is given",
        _ => "the test does not do as --exit-code or --stderr-matches asks",
    };
    bail!("the input is not interesting: {reason}\n{}", describe(first)?)
}

fn describe(run: &Run) -> Result<String> {
    let command = shell_words::join(run.command.iter().map(|word| word.to_string_lossy()));
    let status = run.status.map_or("timed out".into(), |status| status.to_string());
    let mut text =
        format!("command: {command}\nin: {}\n{status}", std::env::current_dir()?.display());
    for (name, printed) in [("standard output", &run.stdout), ("standard error", &run.stderr)] {
        if !printed.trim().is_empty() {
            text += &format!("\n{name}:\n{}", message::excerpt(printed));
        }
    }
    Ok(text)
}
