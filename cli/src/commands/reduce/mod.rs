//! `shadersmith reduce`

mod case;
mod failures;
mod module;
mod session;

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use shadersmith_reducer::spirv;

use super::Status;
use super::options::{JobsOption, PlantOption, TargetOptions};
use crate::output::{self, Format};

/// Shrink a failing case or a SPIR-V module to a minimal one
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    shadersmith reduce in.spv -o out.spv -- ./test.sh\n  \
    shadersmith reduce in.spv -o out.spv --crash -- compiler @@\n  \
    shadersmith reduce case.shir --plant graft-past-write -o small.shir\n  \
    shadersmith reduce fuzz/artifacts/optimize -o findings")]
pub struct Args {
    /// A .shir case, a fuzzer's artifact, a finding, or a folder of crashes; with a test, a SPIR-V
    /// module or a .shir case
    input: PathBuf,
    /// A command that exits with 0 if a candidate is interesting. The candidate's path takes the
    /// place of `@@`, or else comes last
    #[arg(conflicts_with_all = ["target", "device"])]
    test: Vec<OsString>,
    /// Where to write [default: standard output; `findings` for a folder of crashes]
    #[arg(short, long, value_name = "OUTPUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    jobs: JobsOption,
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    plant: PlantOption,
    #[command(flatten, next_help_heading = "With a test")]
    testing: session::TestOptions,
    #[command(flatten, next_help_heading = "For SPIR-V input")]
    module: module::ModuleOptions,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        if self.test.is_empty() {
            ensure!(
                Format::of_path(&self.input) != Some(Format::Spv),
                "a SPIR-V module needs a test: add `-- ./test.sh`, or `--crash -- compiler @@`"
            );
            return failures::run(&self);
        }
        output::ensure_distinct(&self.input, self.output.as_deref())?;
        match Format::of_path(&self.input) {
            Some(Format::Shir) => case::run(&self)?,
            _ => module::run(&self, read_module(&self.input)?)?,
        }
        Ok(Status::Clean)
    }
}

fn read_module(path: &Path) -> Result<spirv::Module> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(spirv::MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    spirv::Module::parse(&bytes)
        .with_context(|| format!("cannot read {} as SPIR-V", path.display()))
}
