//! Outside compilers: the files that describe them, and the check of one case against one.
//!
//! `docs/targets.md` gives the file format and the rules of blame.

mod file;
mod language;
mod needs;
mod passes;
mod pipeline;
mod session;
mod step;

use std::io;
use std::path::PathBuf;

use crate::tool::{message, process};
pub use file::Target;
pub use language::Language;
pub use session::{Repeats, Session, Verdict};
use shadersmith::check::Failure;

/// Why a target could not be loaded or used. None of these but [`Error::Failed`] is a finding.
#[derive(Debug, thiserror::Error)]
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
    /// [`Session::run`] could not run the case, for this reason.
    #[error("the case was not run: {0}")]
    NotRun(String),
    /// [`Session::run`] met a compiler's failure before there were results.
    #[error(transparent)]
    Failed(#[from] Box<Failure>),
    /// A process or a temporary file could not be made.
    #[error(transparent)]
    Io(#[from] io::Error),
}
