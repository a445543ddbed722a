//! `shadersmith run`

mod case;
mod module;

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use shadersmith::launch::Readback;
use shadersmith_harness::{Error, Sample, Session, Verdict};

use super::Status;
use super::options::{CheckOptions, InputsOptions, TargetOptions};
use crate::files::Format;
use crate::files::input::Invalid;

/// Run a case or a SPIR-V module and print its results: on the interpreter, or with --target on a real compiler
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  shadersmith run case.shir\n  shadersmith run case.shir --target vulkan\n  \
                        shadersmith run shader.spv --seed 2 --save-inputs inputs.json"
)]
pub struct Args {
    /// A .shir or .spv file
    file: PathBuf,
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    check: CheckOptions,
    #[command(flatten, next_help_heading = "For a SPIR-V module")]
    inputs: InputsOptions,
    /// Write the inputs that were used to this file, to edit or to give again
    #[arg(long, value_name = "FILE.json")]
    save_inputs: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let selection = self.target.selection(None, &self.check);
        ensure!(!selection.setup.compile_only, "--compile-only would leave nothing to run");
        if !selection.is_named {
            selection.setup.ensure_no_driver()?;
        }
        if Format::of_path(&self.file) == Some(Format::Spv) {
            return module::run(&self, &selection);
        }
        ensure!(
            self.inputs.get() == Default::default() && self.save_inputs.is_none(),
            "a .shir case holds its own inputs"
        );
        case::run(&self.file, &selection).map(|()| Status::Clean)
    }
}

/// Runs a sample on a target and shows the results. A compiler's failure is status 1.
fn run_on(
    session: &mut Session,
    sample: Sample<'_>,
    show: impl FnOnce(Readback) -> Result<()>,
) -> Result<()> {
    let (actual, verdict) = match session.run(sample) {
        Err(Error::Failed(failure)) => bail!(Invalid(failure.to_string())),
        ran => ran?,
    };
    show(actual)?;
    match verdict {
        Verdict::Pass => Ok(()),
        Verdict::Skipped(reason) => bail!("the results were not compared: {reason}"),
        Verdict::Fail(failure) => bail!(Invalid(format!("wrong result: {}", failure.detail))),
    }
}
