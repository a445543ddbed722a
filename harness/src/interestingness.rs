//! The user's command, and what it must do for a candidate to be interesting.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{fs, io};

use regex::Regex;
use tempfile::TempDir;

use crate::process::{Ending, Group, Limit, Log};
use crate::{Result, message};

/// Stands for the candidate's path in an argument.
const PLACEHOLDER: &[u8] = b"@@";

/// The [`Run::signature`] of a run that used up its time.
pub const HANG: &str = "a hang";

/// A test may take this many times as long as its first run, and [`SLACK`] more.
const PATIENCE: u32 = 10;
const SLACK: Duration = Duration::from_secs(2);

/// A command that is run on candidates, in the current directory.
pub struct Test {
    program: OsString,
    arguments: Vec<OsString>,
    extension: String,
    runs: AtomicU64,
    /// If set, each candidate is kept in a file named by this prefix, a number and the extension.
    pub file_prefix: Option<OsString>,
    /// How long one run may compute or sleep.
    pub time_limit: Option<Duration>,
}

/// How one run of the test went.
pub struct Run {
    /// The command's words, with the candidate's path.
    pub command: Vec<OsString>,
    /// `None` if it ran out of time.
    pub status: Option<ExitStatus>,
    /// What it printed to standard output.
    pub stdout: String,
    /// What it printed to standard error.
    pub stderr: String,
    /// How long it took.
    pub time: Duration,
    path: PathBuf,
}

/// What an interesting run does. With nothing set, it exits with 0.
#[derive(Default)]
pub struct Criterion {
    /// It fails with this [`Run::signature`].
    pub signature: Option<String>,
    /// It exits with this code.
    pub exit_code: Option<i32>,
    /// Its standard error matches this.
    pub stderr: Option<Regex>,
}

impl Test {
    /// The candidate's path takes the place of `@@` in the arguments, or else follows them.
    pub fn new(program: OsString, mut arguments: Vec<OsString>, extension: &str) -> Self {
        if !arguments.iter().any(|argument| placeholder_in(argument.as_bytes()).is_some()) {
            arguments.push(OsStr::from_bytes(PLACEHOLDER).into());
        }
        let (extension, runs) = (extension.into(), AtomicU64::new(0));
        Self { program, arguments, extension, runs, file_prefix: None, time_limit: None }
    }

    /// The program and its arguments, with `@@` for the candidate.
    pub fn words(&self) -> Vec<OsString> {
        [&self.program].into_iter().chain(&self.arguments).cloned().collect()
    }

    /// Another command, with this one's extension and time limit. `words` must not be empty.
    pub fn with_words(&self, mut words: Vec<OsString>) -> Self {
        Self { time_limit: self.time_limit, ..Self::new(words.remove(0), words, &self.extension) }
    }

    /// How many runs have been started.
    pub fn runs(&self) -> u64 {
        self.runs.load(Ordering::Relaxed)
    }

    /// Sets the time limit from a typical run.
    pub fn pace_by(&mut self, run: &Run) {
        self.time_limit = Some(run.time * PATIENCE + SLACK);
    }

    /// Runs the command on a candidate, with its own process group and `TMPDIR`. Both are gone
    /// afterwards.
    pub fn run(&self, candidate: &[u8], deadline: Option<Instant>) -> Result<Run> {
        let folder = TempDir::with_prefix("shadersmith-")?;
        let (path, scratch) = (self.next_path(folder.path()), folder.path().join("tmp"));
        fs::create_dir(&scratch)?;
        fs::write(&path, candidate).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))
        })?;
        let arguments: Vec<_> = self.arguments.iter().map(|word| with_path(word, &path)).collect();
        let mut command = Command::new(&self.program);
        command.args(&arguments).env("TMPDIR", scratch).stdin(Stdio::null());
        let (stdout, stderr, start) = (Log::new()?, Log::new()?, Instant::now());
        let limit = Limit { own_time: self.time_limit, deadline };
        let status = Ending::status(Group::spawn(command, &stdout, &stderr)?.wait(limit)?);
        Ok(Run {
            command: [self.program.clone()].into_iter().chain(arguments).collect(),
            status,
            time: start.elapsed(),
            stdout: stdout.take()?,
            stderr: stderr.take()?,
            path,
        })
    }

    /// Whether some candidate would be written to this path.
    pub fn may_write(&self, path: &Path) -> bool {
        let Some(mut first) = self.file_prefix.clone() else { return false };
        first.push("0");
        let parts = |path: &Path| {
            let folder = std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?;
            Some((folder, path.file_name()?.to_string_lossy().into_owned()))
        };
        parts(Path::new(&first)).zip(parts(path)).is_some_and(|((ours, first), (folder, name))| {
            let (stem, extension) =
                (regex::escape(&first[..first.len() - 1]), regex::escape(&self.extension));
            let numbered = Regex::new(&format!(r"^{stem}\d{{4,}}\.{extension}$"));
            ours == folder && numbered.is_ok_and(|numbered| numbered.is_match(&name))
        })
    }

    fn next_path(&self, folder: &Path) -> PathBuf {
        let (number, extension) = (self.runs.fetch_add(1, Ordering::Relaxed), &self.extension);
        let Some(mut path) = self.file_prefix.clone() else {
            return folder.join(format!("input.{extension}"));
        };
        path.push(format!("{number:04}.{extension}"));
        path.into()
    }
}

fn placeholder_in(word: &[u8]) -> Option<usize> {
    word.windows(PLACEHOLDER.len()).position(|window| window == PLACEHOLDER)
}

fn with_path(word: &OsStr, path: &Path) -> OsString {
    let (mut done, mut rest) = (Vec::new(), word.as_bytes());
    while let Some(at) = placeholder_in(rest) {
        done.extend([&rest[..at], path.as_os_str().as_bytes()].concat());
        rest = &rest[at + PLACEHOLDER.len()..];
    }
    OsString::from_vec([&done, rest].concat())
}

impl Run {
    /// How it failed, in words that hold no ids, numbers or paths; `None` if it did not.
    pub fn signature(&self) -> Option<String> {
        let Some(status) = self.status else { return Some(HANG.into()) };
        if status.success() {
            return None;
        }
        let [stdout, stderr] = [&self.stdout, &self.stderr]
            .map(|text| text.replace(&*self.path.to_string_lossy(), "input.file"));
        let printed = format!("{stdout}\n{stderr}");
        let Some(symptom) = message::crash(status, &printed) else {
            return Some(format!("{status}: {}", message::refusal(&printed)));
        };
        Some(match message::last_words(&symptom, &stderr) {
            Some(words) => format!("{symptom}: {words}"),
            None => symptom,
        })
    }
}

impl Criterion {
    /// Whether a run is interesting. One that ran out of time is so only if the signature is [`HANG`].
    pub fn accepts(&self, run: &Run) -> bool {
        if run.status.is_none() && self.signature.is_none() {
            return false;
        }
        let conditions = [
            self.signature.as_ref().map(|signature| run.signature().as_ref() == Some(signature)),
            self.exit_code.map(|code| run.status.and_then(|status| status.code()) == Some(code)),
            self.stderr.as_ref().map(|pattern| pattern.is_match(&run.stderr)),
        ];
        conditions
            .into_iter()
            .flatten()
            .reduce(|a, b| a && b)
            .unwrap_or(run.status.is_some_and(|status| status.success()))
    }
}
