//! `shadersmith reduce`

mod arguments;
mod assembly;
mod case;
mod compiled;
mod destination;
mod failures;
mod judge;
mod module;
mod session;
mod shell;
mod source;
mod test;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::Status;
use super::options::{
    CheckOptions, InputsOptions, JobsOption, PlantOption, TargetOptions, duration,
};
use crate::console::interrupt;
use crate::files::{Format, input, output};
use crate::finding;
use crate::triage::Budget;
use crate::worker::Selection;

/// Shrink a failing case, a SPIR-V module or a source file to a minimal one
#[derive(clap::Args)]
#[command(args_override_self = true)]
#[command(after_help = "Examples:\n  \
    shadersmith reduce in.spv -o out.spv -- ./test.sh\n  \
    shadersmith reduce in.spv -o out.spv --crash -- compiler @@\n  \
    shadersmith reduce in.spv -o out.spv --target spirv-opt --passes=-O\n  \
    shadersmith reduce shader.hlsl -o small.hlsl --crash -- dxc -T ps_6_0 @@\n  \
    shadersmith reduce case.shir --plant graft-past-write -o small.shir\n  \
    shadersmith reduce fuzz/artifacts/optimize -o findings")]
pub struct Args {
    /// A .shir case, a fuzzer's artifact, a finding, or a folder of crashes; with a test, a SPIR-V
    /// module or its assembly, GLSL, HLSL, Slang, WGSL or a .shir case
    input: PathBuf,
    /// A command that exits with 0 if a candidate is interesting. The candidate's path takes the
    /// place of `@@`, or else comes last
    #[arg(conflicts_with_all = ["target", "device", "runner", "passes", "compile_only", "inputs", "seed", "entry"])]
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
    check: CheckOptions,
    #[command(flatten)]
    plant: PlantOption,
    #[command(flatten, next_help_heading = "For a SPIR-V module, with --target")]
    inputs: InputsOptions,
    #[command(flatten, next_help_heading = "With a test")]
    testing: test::TestOptions,
    #[command(flatten, next_help_heading = "For SPIR-V input")]
    module: module::ModuleOptions,
    #[command(flatten, next_help_heading = "For source input")]
    source: source::SourceOptions,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let inputs = [finding::with_its_finding(&self.input)?, self.target.files()].concat();
        output::ensure_distinct(inputs, self.output.as_deref())?;
        output::ensure_distinct(shell::files(&self.test), self.output.as_deref())?;
        interrupt::wait_for_saving();
        if self.test.is_empty() {
            let is_finding = finding::is_finding(&self.input);
            let file =
                if is_finding { finding::reduced_in(&self.input) } else { self.input.clone() };
            if Format::of_path(&file) == Some(Format::Spv) {
                ensure!(
                    is_finding || self.target.target.is_some(),
                    "a SPIR-V module needs a test or a target: add `-- ./test.sh`, \
                     `--crash -- compiler @@` or `--target spirv-opt`"
                );
                output::ensure_distinct(finding::with_its_finding(&file)?, self.output.as_deref())?;
                return compiled::run(&self, &file).map(|()| Status::Clean);
            }
            ensure!(
                !source::is_named_so(&self.input) && !assembly::is_named_so(&self.input),
                "a source file needs a test: add `-- ./test.sh`, or `--crash -- compiler @@`"
            );
            return failures::run(&self);
        }
        match Format::of_path(&self.input) {
            Some(Format::Shir) => case::run(&self)?,
            _ if assembly::is_named_so(&self.input) => assembly::run(&self)?,
            _ if source::is_source(&self.input) => source::run(&self)?,
            _ => module::run(&self, input::read_module(&self.input)?, None)?,
        }
        Ok(Status::Clean)
    }

    fn selection(&self) -> Selection {
        self.target.selection(self.plant.fault(), &self.check)
    }

    fn budget(&self) -> Budget {
        Budget { time: self.time, steps: self.step_limit }
    }
}
