//! One worker process, and how it ended.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;
use shadersmith::check::{self, Failure, Kind, Signature};

use super::protocol::{Reply, Request};

/// The hidden subcommand that runs a worker.
pub const SUBCOMMAND: &str = "__worker";

pub struct Process {
    child: Child,
    replies: Receiver<String>,
    stderr: File,
}

impl Process {
    pub fn spawn() -> Result<Self> {
        let stderr = tempfile::tempfile().context("cannot create a temporary file")?;
        let mut child = Command::new(shadersmith_harness::executable::own()?)
            .arg0("shadersmith")
            .arg(SUBCOMMAND)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(stderr.try_clone()?)
            // Ctrl-C is for the supervisor, which then lets its workers finish.
            .process_group(0)
            .spawn()
            .context("cannot start a worker")?;
        let stdout = BufReader::new(child.stdout.take().expect("it is piped"));
        let (sender, replies) = mpsc::channel();
        thread::spawn(move || {
            stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Ok(Self { child, replies, stderr })
    }

    /// The answer; or, if the process dies or passes the limit, that as a failure of its last step.
    pub fn call<T: DeserializeOwned>(
        &mut self,
        request: &Request,
        announce: bool,
        limit: Option<Duration>,
    ) -> Result<Result<T, Failure>> {
        let line = serde_json::to_string(&(request, announce))? + "\n";
        // If the process is dead, reading its reply says so.
        let _ = self.child.stdin.as_mut().expect("it is piped").write_all(line.as_bytes());
        let (start, mut step) = (Instant::now(), None);
        loop {
            let left = limit.map_or(Duration::MAX, |limit| limit.saturating_sub(start.elapsed()));
            match self.replies.recv_timeout(left) {
                Ok(line) => match serde_json::from_str(&line)? {
                    Reply::Step(name) => step = Some(name),
                    Reply::Done(answer) => return Ok(Ok(answer)),
                    Reply::Error(message) => return Err(anyhow!(message)),
                },
                Err(cause) => return self.autopsy(cause, step).map(Err),
            }
        }
    }

    fn autopsy(&mut self, cause: RecvTimeoutError, pass: Option<String>) -> Result<Failure> {
        if cause == RecvTimeoutError::Timeout {
            self.child.kill()?;
        }
        let status = self.child.wait()?;
        let mut stderr = Vec::new();
        self.stderr.rewind()?;
        self.stderr.read_to_end(&mut stderr)?;
        let stderr = String::from_utf8_lossy(&stderr);

        let (kind, symptom) = match status.signal() {
            _ if cause == RecvTimeoutError::Timeout => (Kind::Hang, "time limit".into()),
            _ if stderr.contains("stack overflow") => (Kind::Crash, "stack overflow".into()),
            _ if stderr.contains("memory allocation of") => (Kind::Crash, "out of memory".into()),
            Some(signal) => (Kind::Crash, format!("signal {signal}")),
            None => (Kind::Crash, status.to_string()),
        };
        let detail = format!("the worker stopped: {symptom}\n{stderr}").trim_end().into();
        Ok(Failure {
            signature: Signature { kind, target: check::OPTIMIZER.into(), pass, symptom },
            detail,
        })
    }
}

impl Drop for Process {
    /// Closing its input lets a worker shut its driver down in good order.
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let _ = self.child.wait();
    }
}
