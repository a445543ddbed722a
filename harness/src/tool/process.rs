//! Child processes that leave nothing behind.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::fs::{OFlags, fcntl_setfl};
use rustix::process::{
    Pid, Resource, Rlimit, Signal, WaitId, WaitIdOptions, getrlimit, kill_process_group, setrlimit,
    waitid,
};

/// The largest file that a child may write, its log included. A signal ends one that goes on.
const FILE_LIMIT: u64 = 256 << 20;

/// How much of a long log is read from its start, and again from its end.
const LOG_PART: u64 = 512 << 10;

/// How often a wait looks at its stop flag.
const STOP_POLL: Duration = Duration::from_millis(50);

/// What a child prints, in a file with no name. Unlike a pipe, it needs nobody to drain it.
pub struct Log(File);

impl Log {
    /// An empty log.
    pub fn new() -> io::Result<Self> {
        let file = tempfile::tempfile()?;
        fcntl_setfl(&file, OFlags::APPEND)?;
        Ok(Self(file))
    }

    /// Forgets what has been printed.
    pub fn clear(&self) -> io::Result<()> {
        self.0.set_len(0)
    }

    /// All of it, or else its start and its end.
    pub fn text(&self) -> io::Result<String> {
        let read = |start, length| {
            let mut bytes = vec![0; length as usize];
            self.0.read_exact_at(&mut bytes, start)?;
            io::Result::Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        match self.0.metadata()?.len() {
            length if length <= 2 * LOG_PART => read(0, length),
            length => Ok(read(0, LOG_PART)? + "\n" + &read(length - LOG_PART, LOG_PART)?),
        }
    }
}

/// A child and all that it starts, in a process group of their own.
pub struct Group {
    /// `None` once the group is gone.
    leader: Option<Child>,
}

impl Group {
    /// Starts a command that prints to one log.
    pub fn spawn(command: Command, log: &Log) -> io::Result<Self> {
        Self::spawn_apart(command, log, log)
    }

    /// Starts a command with a log for each of its streams.
    pub fn spawn_apart(mut command: Command, stdout: &Log, stderr: &Log) -> io::Result<Self> {
        command.process_group(0).stdout(stdout.0.try_clone()?).stderr(stderr.0.try_clone()?);
        limit(&mut command, Resource::Core, 0);
        limit(&mut command, Resource::Fsize, FILE_LIMIT);
        let leader = command.spawn().map_err(|error| {
            let program = Path::new(command.get_program());
            // What is not found is then the interpreter, often because the line ends in CRLF.
            let is_there = error.kind() == io::ErrorKind::NotFound
                && program.components().count() > 1
                && program.exists();
            let hint = if is_there { "; check its `#!` line" } else { "" };
            io::Error::new(
                error.kind(),
                format!("cannot start {}: {error}{hint}", program.display()),
            )
        })?;
        Ok(Self { leader: Some(leader) })
    }

    /// Waits for the child, then ends the whole group. There is no status if time ran out.
    pub fn wait(&mut self, time: Duration) -> io::Result<Option<ExitStatus>> {
        self.wait_unless(time, &AtomicBool::new(false))
    }

    /// As [`Self::wait`], and gives up as soon as `stop` is set.
    pub fn wait_unless(
        &mut self,
        time: Duration,
        stop: &AtomicBool,
    ) -> io::Result<Option<ExitStatus>> {
        let Some(mut leader) = self.leader.take() else { return Ok(None) };
        let pid = Pid::from_child(&leader);
        let (sender, exit) = mpsc::channel();
        let exited = std::thread::scope(|scope| {
            // The child is reaped only after the kill, so that its id cannot have been reused.
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            let wait = move || rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), options));
            scope.spawn(move || sender.send(wait().is_ok()));
            let start = Instant::now();
            let exited = loop {
                let left = time.saturating_sub(start.elapsed());
                let exited = exit.recv_timeout(left.min(STOP_POLL)).is_ok();
                if exited || left <= STOP_POLL || stop.load(Ordering::Relaxed) {
                    break exited;
                }
            };
            let _ = kill_process_group(pid, Signal::KILL);
            // It may have left the group.
            let _ = leader.kill();
            exited
        });
        Ok(exited.then_some(leader.wait()?))
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = self.wait(Duration::ZERO);
    }
}

/// Lowers one of the child's limits.
pub fn limit(command: &mut Command, resource: Resource, most: u64) {
    let Rlimit { current, maximum } = getrlimit(resource);
    let lowered = Rlimit { current: Some(current.map_or(most, |now| now.min(most))), maximum };
    // SAFETY: a bare system call is safe between fork and exec.
    unsafe { command.pre_exec(move || Ok(setrlimit(resource, lowered)?)) };
}

/// Has the child killed if the thread that starts it ends first, which only Linux can arrange.
pub fn tie_to_thread(command: &mut Command) {
    // SAFETY: a bare system call is safe between fork and exec.
    #[cfg(target_os = "linux")]
    unsafe {
        command
            .pre_exec(|| Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?));
    }
}
