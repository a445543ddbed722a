//! The user's test, from the command line.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use regex::Regex;
use shadersmith_harness::interestingness::{Criterion, Run, Test};
use shadersmith_harness::message;

use super::{Args, shell};
use crate::commands::options::duration;
use crate::files::Format;

/// With `--crash` and no `--timeout`, a first run that takes this long is a hang.
const HANG_TIME: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
#[group(requires = "test", multiple = true)]
pub struct TestOptions {
    /// A candidate is interesting if the test fails or hangs on it as it does on the input
    #[arg(long)]
    pub crash: bool,
    /// A candidate is interesting only if the test's standard error matches
    #[arg(long, value_name = "REGEX")]
    stderr_matches: Option<Regex>,
    /// A candidate is interesting only if the test exits with this code
    #[arg(long, value_name = "CODE")]
    exit_code: Option<u8>,
    /// What the test is given of a .shir case [default: shir]
    #[arg(long)]
    pub format: Option<Format>,
    /// How long one test may take [default: ten times the first, and two seconds; with --crash, a
    /// first run of a minute is a hang]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    timeout: Option<Duration>,
    /// Write the candidates to PREFIX0000.spv and so on, and keep them
    #[arg(long, value_name = "PREFIX")]
    temp_file_prefix: Option<OsString>,
}

impl TestOptions {
    /// Sets the test's time limit from its first interesting run, unless that hung or the user set one.
    pub fn pace(&self, test: &mut Test, first: &Run) {
        if self.timeout.is_none() && first.status.is_some() {
            test.pace_by(first);
        }
    }
}

pub(super) fn new(args: &Args, extension: &str) -> Result<Test> {
    let TestOptions { crash, timeout, temp_file_prefix, .. } = &args.testing;
    let mut words = shell::command(&args.test);
    let mut test = Test::new(words.remove(0), words, extension);
    test.file_prefix = temp_file_prefix.clone();
    test.time_limit = timeout.or(crash.then_some(HANG_TIME));
    for path in [&args.input].into_iter().chain(&args.output) {
        ensure!(
            !test.may_write(path),
            "--temp-file-prefix would write over {}; choose another",
            path.display()
        );
    }
    Ok(test)
}

/// What candidates must do, as the first run must have done.
pub(super) fn criterion(options: &TestOptions, first: &Run) -> Result<Criterion> {
    let criterion = Criterion {
        signature: first.signature().filter(|_| options.crash),
        exit_code: options.exit_code.map(i32::from),
        stderr: options.stderr_matches.clone(),
    };
    let is_plain = !options.crash && criterion.exit_code.is_none() && criterion.stderr.is_none();
    let reason = match first.status {
        None if !options.crash => "the test ran out of time; --crash keeps a hang",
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
