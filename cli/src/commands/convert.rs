//! `shadersmith convert`

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Status;
use super::options::TargetOptions;
use crate::input::{CaseFile, Invalid};
use crate::output::{self, Format};
use crate::subject::Subject;

/// Write a case as canonical text, SPIR-V, GLSL, HLSL or WGSL
#[derive(clap::Args)]
#[command(after_help = "Example:\n  shadersmith convert case.shir -o case.spv")]
pub struct Args {
    /// A .shir file
    file: PathBuf,
    /// Where to write; its extension is shir, spv, glsl, hlsl or wgsl
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    // With a target, the program is the very one that the target is given.
    #[command(flatten)]
    target: TargetOptions,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let format = Format::of_path(&self.output).with_context(|| {
            format!("{} must end in .shir, .spv, .glsl, .hlsl or .wgsl", self.output.display())
        })?;
        let file = CaseFile::open(&self.file)?;
        output::ensure_distinct(&self.file, Some(&self.output))?;
        if format != Format::Shir {
            file.validate().map_err(Invalid)?;
        }
        let profile = match self.target.target {
            Some(_) => Subject::start(&self.target.setup(None))?.profile(),
            None => format.profile(),
        };
        output::write(Some(&self.output), &format.render(&file.case, &profile)?)?;
        Ok(Status::Clean)
    }
}
