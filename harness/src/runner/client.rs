//! The parent's side of a runner: starting it, timing it, and starting it again when it dies.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use shadersmith::launch::Readback;

use super::protocol::{Device, Greeting, Job, Problem, Reply};
use super::{Api, SUBCOMMAND, server};
use crate::process::{Ending, Limit, Loss, Server};
use crate::{Error, Options, Result};

/// A runner process is replaced after this many jobs, because a driver's JIT compiler keeps a little
/// memory from each shader.
const JOBS_PER_PROCESS: u32 = 2000;

/// How long a driver may take to start.
const STARTUP: Duration = Duration::from_secs(60);

/// The driver's environment. Shader caches are off because they would bypass the compiler, and
/// driver threads are off because they would compete with other workers.
const DRIVER_SETTINGS: [(&str, &str); 7] = [
    ("MESA_SHADER_CACHE_DISABLE", "true"),
    ("__GL_SHADER_DISK_CACHE", "0"),
    ("POCL_KERNEL_CACHE", "0"),
    ("POCL_CPU_MAX_CU_COUNT", "1"),
    ("GLSL_VALIDATE", "1"),
    ("LP_NUM_THREADS", "0"),
    ("mesa_glthread", "false"),
];

/// How a job ended.
pub enum Outcome {
    /// The results, and what the driver printed.
    Ran(Readback, String),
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
    settings: Settings,
    device: Device,
    /// The process, and how many jobs it has had.
    child: Option<(Server, u32)>,
}

/// How to start a runner's process.
struct Settings {
    host: PathBuf,
    api: Api,
    device: Option<String>,
    env: BTreeMap<String, String>,
}

impl Runner {
    /// Starts the first process, with these environment variables.
    pub fn start(api: Api, options: &Options, env: BTreeMap<String, String>) -> Result<Self> {
        let host = options.runner_host.clone().map_or_else(server::default_host, Ok)?;
        let settings = Settings { host, api, device: options.device.clone(), env };
        let (server, device) = settings.spawn()?;
        Ok(Self { settings, device, child: Some((server, 0)) })
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Gives the next job a new process, which nothing before it can have corrupted.
    pub fn retire(&mut self) {
        self.child = None;
    }

    /// Runs a job in a process that has these environment variables.
    pub fn run(
        &mut self,
        job: &Job,
        env: &BTreeMap<String, String>,
        limit: Limit,
    ) -> Result<Outcome> {
        if self.settings.env != *env {
            self.settings.env.clone_from(env);
            self.retire();
        }
        let (mut server, jobs) = match self.child.take() {
            Some((server, jobs)) if jobs < JOBS_PER_PROCESS => (server, jobs),
            _ => (self.settings.spawn()?.0, 0),
        };
        server.send(job)?;
        let reply: Reply = match server.receive(limit)? {
            Ok(reply) => reply,
            Err(Loss { ending: Ending::Hung, .. }) => return Ok(Outcome::Hung),
            Err(Loss { ending: Ending::Exited(status), printed }) => {
                return Ok(Outcome::Died(status, printed));
            }
        };
        let printed = server.take_printed()?;
        let outcome = match reply {
            Err(Problem::Unsupported(reason)) => Outcome::Unsupported(reason),
            Err(Problem::Exhausted(reason)) => return Err(Error::Disturbed(reason)),
            Err(Problem::Refused(message)) => Outcome::Refused(printed + &message),
            Ok(readback) => Outcome::Ran(readback, printed),
        };
        self.child = Some((server, jobs + 1));
        Ok(outcome)
    }
}

impl Settings {
    fn spawn(&self) -> Result<(Server, Device)> {
        let mut command = Command::new(&self.host);
        // Mesa hides its software device from OpenCL unless it is asked for.
        if self.device.is_none() && std::env::var_os("RUSTICL_ENABLE").is_none() {
            command.env("RUSTICL_ENABLE", "llvmpipe");
        }
        command.arg(SUBCOMMAND).envs(DRIVER_SETTINGS).envs(&self.env);
        let mut server = Server::spawn(command)?;
        server.send(&(self.api, &self.device))?;
        let greeting = server
            .receive::<Greeting>(Limit::of(STARTUP))?
            .unwrap_or_else(|loss| Err(format!("the driver failed to start: {}", loss.printed)));
        let device = greeting.map_err(Error::NoDevice)?;
        server.take_printed()?;
        Ok((server, device))
    }
}
