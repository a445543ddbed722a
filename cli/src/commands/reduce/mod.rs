//! `shadersmith reduce`

mod case;
mod failures;
mod module;
mod session;
mod test;

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use shadersmith_reducer::spirv;

use super::Status;
use super::options::{JobsOption, PlantOption, TargetOptions, duration};
use crate::output::{self, Format};
use crate::shrink::Budget;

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
    /// Stop after this long
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    time: Option<Duration>,
    /// Stop after this many candidates
    #[arg(long, value_name = "N")]
    step_limit: Option<u64>,
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    plant: PlantOption,
    #[command(flatten, next_help_heading = "With a test")]
    testing: test::TestOptions,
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

    fn budget(&self) -> Budget {
        Budget { time: self.time, steps: self.step_limit }
    }

    /// Saves the best so far. A stream cannot be replaced, so it gets only the result.
    fn save_progress(&self, bytes: &[u8]) -> Result<()> {
        let file = self.output.as_deref().filter(|path| !output::is_stream(path));
        file.map_or(Ok(()), |file| output::write(Some(file), bytes))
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
