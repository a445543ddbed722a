//! Why something could not be tried. A compiler's own failure is a verdict, and not an error.

use std::io;
use std::path::PathBuf;

use shadersmith::check::Failure;

/// How often work is started before a disturbance is taken to be lasting.
const ATTEMPTS: u32 = 5;

/// The result of most of this crate's functions.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a target could not be loaded or used. None of these but [`Error::Failed`] is a finding.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The name is neither a preset's nor a file's.
    #[error("there is no target `{name}`; give a .toml file or one of: {}", presets.join(", "))]
    Unknown {
        /// The name.
        name: String,
        /// The names of the presets.
        presets: Vec<String>,
    },
    /// A target file is unreadable or wrong.
    #[error("{}: {problem}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// Tools or a driver are not installed.
    #[error("the target `{target}` needs {}", needs.join(", and "))]
    Missing {
        /// The target's name.
        target: String,
        /// Each thing that it needs, and how to get it.
        needs: Vec<String>,
    },
    /// `spirv-val` is needed, and not installed.
    #[error(
        "spirv-val is not on PATH, and candidates must be validated. It comes with the Vulkan SDK, \
         and with the `spirv-tools` package of apt, dnf, Homebrew and conda-forge"
    )]
    NoValidator,
    /// The runner or passes that were asked for do not suit the target.
    #[error("the target `{target}` cannot be used so: {problem}")]
    Unsuitable {
        /// The target's name.
        target: String,
        /// Why not.
        problem: String,
    },
    /// A runner found no device, for this reason.
    #[error("{0}")]
    NoDevice(String),
    /// A step started, but could not find or run a command of its own.
    #[error("the step `{step}` cannot run its compiler: {printed}")]
    BrokenStep {
        /// The step's name.
        step: String,
        /// What it printed.
        printed: String,
    },
    /// A case names a pass that the target's file does not list.
    #[error("the target `{target}` has no pass `{pass}`")]
    UnknownPass {
        /// The target's name.
        target: String,
        /// The pass.
        pass: String,
    },
    /// [`Session::run`](crate::Session::run) could not run the case, for this reason.
    #[error("the case was not run: {0}")]
    NotRun(String),
    /// [`Session::run`](crate::Session::run) met a compiler's failure before there were results.
    #[error(transparent)]
    Failed(#[from] Box<Failure>),
    /// The machine got in the way, so the attempt says nothing about the compiler.
    #[error("trouble on this machine: {0}")]
    Disturbed(String),
    /// [`stop`](crate::process::stop) was called, or a deadline passed.
    #[error("interrupted")]
    Stopped,
    /// A process or a temporary file could not be made.
    #[error(transparent)]
    Io(io::Error),
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::{OutOfMemory, QuotaExceeded, StorageFull, WouldBlock};
        match error.kind() {
            // `fork` gives `WouldBlock` when there are too many processes.
            StorageFull | QuotaExceeded | OutOfMemory | WouldBlock => {
                Self::Disturbed(error.kind().to_string())
            }
            _ => Self::Io(error),
        }
    }
}

/// Does some work, and starts it again a few times for as long as it is [`Error::Disturbed`].
pub fn retrying<T>(mut work: impl FnMut() -> Result<T>) -> Result<T> {
    for _ in 1..ATTEMPTS {
        match work() {
            Err(Error::Disturbed(cause)) => log::debug!("trying again, because {cause}"),
            result => return result,
        }
    }
    work()
}
