//! Runs shadersmith cases on outside compilers and drivers, in supervised processes.
//!
//! A [`Target`] describes a compiler. A [`Session`] takes cases through it, runs what it writes, and
//! says who is to blame for a failure.
//!
//! ```no_run
//! use shadersmith::check::Oracle;
//! use shadersmith::generate::{self, Config};
//! use shadersmith_harness::{Options, Sample, Session, Target, Verdict, runner};
//!
//! // A driver lives in a child process, which is this program started again.
//! runner::host();
//!
//! let mut session = Session::start(Target::load("vulkan")?, &Options::default())?;
//! let profile = session.profile();
//! let case = generate::from_seed(7, &Config { profile, ..Config::default() });
//! let oracle = Oracle::new(&case)?;
//! if let Verdict::Fail(failure) = session.check(Sample::of_case(&case, &oracle))? {
//!     println!("{failure}");
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | Module | Job |
//! |---|---|
//! | [`process`] | Child processes that are timed fairly and leave nothing behind |
//! | [`message`] | What a compiler printed, boiled down to a symptom |
//! | [`runner`] | Vulkan, OpenGL and OpenCL drivers |
//! | [`export`] | Amber scripts and piglit tests, which run without shadersmith |
//! | [`interestingness`] | A user's test of a reducer's candidates |

pub mod assembly;
mod backtrace;
mod coverage;
mod error;
pub mod export;
pub mod interestingness;
pub mod message;
pub mod process;
pub mod runner;
mod session;
mod target;
mod validator;

pub use backtrace::site;
pub use coverage::Edges;
pub use error::{Error, Result, retrying};
pub use runner::RunnerKind;
pub use session::{Comparison, Culprit, Options, Repeats, Sample, Session};
pub use target::{Language, Target, Verdict};
pub use validator::Validator;
