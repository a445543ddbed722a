//! `shadersmith reduce`

mod failures;

use std::path::PathBuf;

use anyhow::Result;

use super::Status;
use super::options::{JobsOption, PlantOption, TargetOptions};

/// Shrink a failing case to a minimal one
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  shadersmith reduce case.shir --plant graft-past-write -o small.shir\n  \
                        shadersmith reduce fuzz/artifacts/optimize -o findings"
)]
pub struct Args {
    /// A .shir case, a fuzzer's artifact, a finding, or a folder of crashes
    input: PathBuf,
    /// Where to write [default: standard output; `findings` for a folder of crashes]
    #[arg(short, long, value_name = "OUTPUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    jobs: JobsOption,
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    plant: PlantOption,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        failures::run(&self)
    }
}
