//! One command, and all that it starts.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};

use rustix::process::{
    Pid, Resource, Rlimit, Signal, WaitId, WaitIdOptions, getrlimit, kill_process,
    kill_process_group, setrlimit, waitid,
};

use super::clock::{Clock, Limit, POLL};
use super::lifeline::Lifeline;
use super::output::Log;
use super::tree::Tree;
use crate::{Error, Result};

/// The largest file that a child may write, its log included. Writing more raises `SIGXFSZ`.
pub(super) const FILE_LIMIT: u64 = 256 << 20;

/// The signals that no mistake in a program raises: a person or the kernel ended it from outside.
const FROM_OUTSIDE: [Signal; 4] = [Signal::KILL, Signal::TERM, Signal::INT, Signal::HUP];

/// How a child ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// By itself, or by a signal.
    Exited(ExitStatus),
    /// It used up its own time, and was killed.
    Hung,
}

impl Ending {
    /// The status, unless the child hung.
    pub fn status(self) -> Option<ExitStatus> {
        match self {
            Self::Exited(status) => Some(status),
            Self::Hung => None,
        }
    }

    /// The signal that ended the child, or that ended a command which the child wraps: a shell
    /// reports that by exiting with 128 plus the signal.
    pub fn signal(self) -> Option<i32> {
        let status = self.status()?;
        status.signal().or(status.code().map(|code| code - 128).filter(|n| (1..32).contains(n)))
    }

    /// Fails if the child was ended from outside, which says nothing about what it was doing.
    pub fn undisturbed(self) -> Result<Self> {
        match self.signal().and_then(Signal::from_named_raw) {
            Some(signal) if FROM_OUTSIDE.contains(&signal) => {
                Err(Error::Disturbed("a process was killed from outside".into()))
            }
            _ => Ok(self),
        }
    }
}

/// A child and all that it starts, in a process group of their own. Dropping it kills them.
pub struct Group {
    leader: Child,
    /// The leader's status, once the group is gone.
    status: Option<ExitStatus>,
    _lifeline: Lifeline,
}

impl Group {
    /// Starts a command. Its two streams may share a log.
    pub fn spawn(mut command: Command, stdout: &Log, stderr: &Log) -> Result<Self> {
        lower_limit(&mut command, Resource::Fsize, FILE_LIMIT);
        Self::spawn_with_any_files(command, stdout, stderr)
    }

    /// As [`Self::spawn`], with no limit on the size of files.
    pub(super) fn spawn_with_any_files(
        mut command: Command,
        stdout: &Log,
        stderr: &Log,
    ) -> Result<Self> {
        Limit::default().ensure_open()?;
        log::debug!("running {:?}", (command.get_program(), command.get_args()));
        command.process_group(0).stdout(stdout.stream()?).stderr(stderr.stream()?);
        lower_limit(&mut command, Resource::Core, 0);
        let lifeline = Lifeline::attach(&mut command)?;
        let leader = command.spawn().map_err(|error| {
            let program = Path::new(command.get_program());
            // If the program exists, "not found" means the interpreter on its `#!` line, often
            // because that line ends in CRLF.
            let is_there = error.kind() == io::ErrorKind::NotFound
                && program.components().count() > 1
                && program.exists();
            let hint = if is_there { "; check its `#!` line" } else { "" };
            let message = format!("cannot start {}: {error}{hint}", program.display());
            io::Error::new(error.kind(), message)
        })?;
        Ok(Self { leader, status: None, _lifeline: lifeline })
    }

    pub(super) fn pid(&self) -> Pid {
        Pid::from_child(&self.leader)
    }

    /// Waits for the child, then ends the whole group.
    pub fn wait(&mut self, limit: Limit) -> Result<Ending> {
        if let Some(status) = self.status {
            return Ok(Ending::Exited(status));
        }
        let (pid, (sender, exit)) = (self.pid(), mpsc::channel::<()>());
        let has_exited = std::thread::scope(|scope| {
            scope.spawn(move || {
                // The child is reaped only after the kill, so that its id cannot have been reused.
                let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
                let _ = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), options));
                drop(sender);
            });
            let mut clock = Clock::start(pid, limit);
            while exit.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                let is_hung = clock.is_hung();
                if !matches!(is_hung, Ok(false)) {
                    self.kill_tree();
                    return is_hung.map(|_| false);
                }
            }
            Ok(true)
        });
        let status = self.reap()?;
        Ok(if has_exited? { Ending::Exited(status) } else { Ending::Hung })
    }

    /// Ends the group now.
    pub(super) fn kill(&mut self) {
        if self.status.is_none() {
            self.kill_tree();
            let _ = self.reap();
        }
    }

    /// Kills the leader and its descendants, whichever groups they have moved to.
    fn kill_tree(&self) {
        for member in Tree::of(self.pid()).members.into_iter().chain([self.pid()]) {
            let _ = kill_process(member, Signal::KILL);
        }
    }

    fn reap(&mut self) -> io::Result<ExitStatus> {
        let _ = kill_process_group(self.pid(), Signal::KILL);
        Ok(*self.status.insert(self.leader.wait()?))
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Lowers one of the child's resource limits, unless it is lower already.
pub fn lower_limit(command: &mut Command, resource: Resource, most: u64) {
    let Rlimit { current, maximum } = getrlimit(resource);
    let lowered = Rlimit { current: Some(current.map_or(most, |now| now.min(most))), maximum };
    // SAFETY: a bare system call is safe between fork and exec.
    unsafe { command.pre_exec(move || Ok(setrlimit(resource, lowered)?)) };
}
