//! One worker process, and how it ended.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;

use serde::Serialize;
use serde::de::DeserializeOwned;
use shadersmith::check::{self, Failure, Kind, Phase, Signature};
use shadersmith_harness::Result;
use shadersmith_harness::process::{self, Ending, Limit, Loss, Server};
use tempfile::TempDir;

use super::protocol::Reply;

/// The hidden subcommand that runs a worker.
pub const SUBCOMMAND: &str = "__worker";

pub struct Process {
    server: Server,
    /// The worker's `TMPDIR`. It is ours to remove, since a worker that is killed cannot.
    _scratch: TempDir,
}

/// What came of a request.
pub enum Answer<T> {
    Done(T),
    /// The worker could not do it, for this reason.
    Error(String),
    /// The worker died or hung, which is a failure of the last step that it announced.
    Lost(Failure),
}

impl Process {
    pub fn spawn() -> Result<Self> {
        let scratch = TempDir::with_prefix("shadersmith-")?;
        let mut command = Command::new(process::own_executable()?);
        command.arg0("shadersmith").arg(SUBCOMMAND).env("TMPDIR", scratch.path());
        Ok(Self { server: Server::spawn(command)?, _scratch: scratch })
    }

    /// Sends a message and waits for the answer. The limit holds for each step that is announced.
    pub fn call<T: DeserializeOwned>(
        &mut self,
        message: &impl Serialize,
        limit: Limit,
    ) -> Result<Answer<T>> {
        self.server.send(message)?;
        let mut step: Option<String> = None;
        let answer = loop {
            // The interpreter stops by itself, after a number of instructions and not of seconds.
            let is_timed = step.as_deref() != Some(Phase::Interpret.name());
            let limit = Limit { own_time: limit.own_time.filter(|_| is_timed), ..limit };
            match self.server.receive(limit)? {
                Ok(Reply::Step(name)) => step = Some(name),
                Ok(Reply::Done(answer)) => break Answer::Done(answer),
                Ok(Reply::Error(message)) => break Answer::Error(message),
                Err(loss) => break Answer::Lost(failure(loss, step)),
            }
        };
        // Taking what the worker printed is what passes its tracing on to our own log.
        self.server.take_printed()?;
        Ok(answer)
    }
}

fn failure(Loss { ending, printed }: Loss, pass: Option<String>) -> Failure {
    let (kind, symptom) = match ending {
        Ending::Hung => (Kind::Hang, "time limit".into()),
        _ if printed.contains("stack overflow") => (Kind::Crash, "stack overflow".into()),
        _ if printed.contains("memory allocation of") => (Kind::Crash, "out of memory".into()),
        Ending::Exited(status) => match status.signal() {
            Some(signal) => (Kind::Crash, format!("signal {signal}")),
            None => (Kind::Crash, status.to_string()),
        },
    };
    let detail = format!("the worker stopped: {symptom}\n{printed}").trim_end().into();
    Failure {
        signature: Signature { kind, target: check::OPTIMIZER.into(), pass, symptom },
        detail,
    }
}
