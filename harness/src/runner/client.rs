//! The parent's side of a runner: starting it, timing it, and starting it again when it dies.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use shadersmith::emit::Interface;
use shadersmith::ir::{Case, Outputs};
use shadersmith::launch::Bindings;

use super::protocol::{Device, Greeting, Job, Problem, Reply, receive, send};
use super::{Api, SUBCOMMAND};
use crate::tool::process::{Group, Log};

/// A driver's JIT compiler keeps a little memory from each shader, so runners retire.
const JOBS_PER_PROCESS: u32 = 2000;

/// How long a driver may take to start or to shut down.
const PATIENCE: Duration = Duration::from_secs(60);

/// The status of a Rust program that panicked: here, our own fault and not the driver's.
const PANICKED: i32 = 101;

/// Caches would hide the compiler, and driver threads would compete with other workers.
const DRIVER_SETTINGS: [(&str, &str); 5] = [
    ("MESA_SHADER_CACHE_DISABLE", "true"),
    ("__GL_SHADER_DISK_CACHE", "0"),
    ("GLSL_VALIDATE", "1"),
    ("LP_NUM_THREADS", "0"),
    ("mesa_glthread", "false"),
];

/// How to start a runner.
pub struct Launch {
    /// A `shadersmith` binary.
    pub executable: PathBuf,
    pub api: Api,
    pub device: Option<String>,
    pub env: BTreeMap<String, String>,
    /// The limit for one job.
    pub timeout: Duration,
}

/// How a job ended.
pub enum Outcome {
    Ran(Outputs),
    /// The case cannot be set up here.
    Unsupported(String),
    /// The driver's compiler refused the program, saying this.
    Refused(String),
    /// The process died, having printed this.
    Died(ExitStatus, String),
    Hung,
}

/// A driver in a child process, which is replaced whenever it is lost.
pub struct Runner {
    launch: Launch,
    device: Device,
    child: Option<Child>,
}

impl Runner {
    /// Starts the first process. The error says why there is no device.
    pub fn start(launch: Launch) -> io::Result<Self> {
        let (child, device) = Child::start(&launch)?;
        Ok(Self { launch, device, child: Some(child) })
    }

    pub fn api(&self) -> Api {
        self.launch.api
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Gives the next job a new process, which nothing before it can have corrupted.
    pub fn retire(&mut self) {
        self.child = None;
    }

    /// Runs `program`, compiled from `case`.
    pub fn run(&mut self, case: &Case, program: &[u8], bindings: Bindings) -> io::Result<Outcome> {
        let mut child = match self.child.take().filter(|child| child.jobs < JOBS_PER_PROCESS) {
            Some(child) => child,
            None => Child::start(&self.launch)?.0,
        };
        child.jobs += 1;
        child.log.clear()?;
        let interface = Interface::new(case);
        let job = Job {
            launch: (&interface).into(),
            program: program.to_vec(),
            bindings,
            is_emitted: true,
        };
        let reply = send(&child.socket, &job).and_then(|()| receive::<Reply>(&child.socket));
        let outcome = match reply {
            Err(error) => return child.lost(&error),
            Ok(Err(Problem::Unsupported(reason))) => Outcome::Unsupported(reason),
            Ok(Err(Problem::Exhausted(reason))) => return Ok(Outcome::Unsupported(reason)),
            Ok(Err(Problem::Refused(message))) => Outcome::Refused(child.log.text()? + &message),
            Ok(Ok(readback)) => {
                let results = interface.results(readback);
                Outcome::Ran(interface.decode(&results).map_err(io::Error::other)?)
            }
        };
        self.child = Some(child);
        Ok(outcome)
    }
}

struct Child {
    group: Group,
    socket: UnixStream,
    log: Log,
    jobs: u32,
}

impl Child {
    fn start(launch: &Launch) -> io::Result<(Self, Device)> {
        let (socket, theirs) = UnixStream::pair()?;
        let log = Log::new()?;
        let mut command = Command::new(&launch.executable);
        command.arg(SUBCOMMAND).arg(launch.api.to_string()).args(&launch.device);
        command.envs(DRIVER_SETTINGS).envs(&launch.env).stdin(OwnedFd::from(theirs));
        let mut child = Self { group: Group::spawn(command, &log)?, socket, log, jobs: 0 };
        child.socket.set_read_timeout(Some(PATIENCE))?;
        let Ok(greeting) = receive::<Greeting>(&child.socket) else {
            child.group.wait(Duration::ZERO)?;
            let printed = child.log.text()?;
            return Err(io::Error::other(format!("the driver failed to start: {printed}")));
        };
        child.socket.set_read_timeout(Some(launch.timeout))?;
        Ok((child, greeting.map_err(io::Error::other)?))
    }

    /// Says what became of a process that did not answer.
    fn lost(mut self, error: &io::Error) -> io::Result<Outcome> {
        if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) {
            self.group.wait(Duration::ZERO)?;
            return Ok(Outcome::Hung);
        }
        let (status, printed) = (self.group.wait(PATIENCE)?, self.log.text()?);
        Ok(match status {
            None => Outcome::Hung,
            Some(status) if status.code() == Some(PANICKED) => {
                Outcome::Unsupported(format!("a bug in shadersmith's runner: {}", printed.trim()))
            }
            Some(status) => Outcome::Died(status, printed),
        })
    }
}

impl Drop for Child {
    /// Lets the process exit normally, which is when a coverage build writes its counts.
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Write);
        let _ = self.group.wait(PATIENCE);
    }
}
