//! Options that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use shadersmith::Fault;
use shadersmith::check::{self, fuzz::PLANT_VARIABLE};
use shadersmith_harness::RunnerKind;
use strum::VariantNames;

use crate::triage::Inputs;
use crate::worker::{Selection, Setup, Subject};

/// The largest `--size`.
const MAX_SIZE: u64 = 200_000;

#[derive(clap::Args)]
pub struct TargetOptions {
    /// What to test: `builtin`, `validator`, a preset from `list targets`, or a target file
    #[arg(long, value_name = "NAME|FILE.toml")]
    pub target: Option<String>,
    /// What runs the compiler's output, in place of the target's own runner
    #[arg(long, value_name = "NAME")]
    #[arg(value_parser = PossibleValuesParser::new(RunnerKind::VARIANTS).try_map(|name| name.parse::<RunnerKind>()))]
    runner: Option<RunnerKind>,
    /// Run on the device whose name contains this, and not on the interpreter or a software device
    #[arg(long, value_name = "NAME")]
    pub device: Option<String>,
}

/// How a case or module that the user gives is compiled and judged.
#[derive(clap::Args, Default)]
pub struct CheckOptions {
    /// The passes to compile with [default: a case's own; for a module, the target's first group]
    #[arg(long, value_name = "A,B", allow_hyphen_values = true)]
    pub passes: Option<String>,
    /// Look for crashes, hangs, refusals and invalid output, and compare no results
    #[arg(long)]
    pub compile_only: bool,
}

#[derive(clap::Args)]
pub struct InputsOptions {
    /// The module's inputs [default: NAME.inputs.json beside NAME.spv, or else made up]
    #[arg(long, value_name = "FILE.json", conflicts_with_all = ["seed", "entry"])]
    inputs: Option<PathBuf>,
    /// Make the inputs up from this seed
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Make them up for this entry point [default: the first]
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
}

impl InputsOptions {
    pub fn get(&self) -> Inputs {
        Inputs { file: self.inputs.clone(), seed: self.seed, entry: self.entry.clone() }
    }
}

#[derive(clap::Args)]
pub struct PlantOption {
    /// Switch on a fault from `list faults`
    #[arg(long, value_name = "FAULT", env = PLANT_VARIABLE, value_parser = fault_name)]
    plant: Option<String>,
}

#[derive(clap::Args)]
pub struct JobsOption {
    /// How many to run at once [default: one for each core]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
}

#[derive(clap::Args)]
pub struct SizeOption {
    /// The rough number of instructions in a case
    #[arg(long, value_name = "N", default_value_t = shadersmith::generate::Config::default().size as u64)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=MAX_SIZE))]
    size: u64,
}

/// Parses a duration such as `10m`. A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    text.parse()
        .map(|seconds: u32| Duration::from_secs(seconds.into()))
        .or_else(|_| humantime::parse_duration(text))
}

fn fault_name(name: &str) -> Result<String, String> {
    // An empty environment variable plants nothing.
    if !name.is_empty() && check::find_fault(name).is_none() {
        return Err("there is no such fault; see `shadersmith list faults`".into());
    }
    Ok(name.into())
}

impl PlantOption {
    pub fn fault(&self) -> Option<Fault> {
        self.plant.as_deref().and_then(check::find_fault)
    }
}

impl JobsOption {
    pub fn count(&self) -> usize {
        self.jobs.map_or_else(
            || std::thread::available_parallelism().map_or(1, NonZeroUsize::get),
            usize::from,
        )
    }
}

impl SizeOption {
    pub fn get(&self) -> usize {
        self.size as usize
    }
}

impl TargetOptions {
    pub fn selection(&self, fault: Option<Fault>, check: &CheckOptions) -> Selection {
        let default = fault.map_or(check::OPTIMIZER, check::target_of);
        let setup = Setup {
            subject: Subject::named(self.target.as_deref().unwrap_or(default)),
            fault: fault.map(|fault| fault.name.into()),
            runner: self.runner,
            device: self.device.clone(),
            compile_only: check.compile_only,
            without: Default::default(),
        };
        let passes = check.passes.as_ref().map(|list| {
            let names = list.split([',', ' ']).filter(|name| !name.is_empty());
            names.map(Into::into).collect()
        });
        Selection { setup, is_named: self.target.is_some(), passes }
    }

    /// The target that was named, or else the built-in optimizer, with no fault planted.
    pub fn setup(&self) -> Setup {
        self.selection(None, &CheckOptions::default()).setup
    }

    /// The target's file and the scripts that it runs, which no output may replace.
    pub fn files(&self) -> Vec<PathBuf> {
        let target = self.setup().subject.target().ok().flatten();
        target.map(|target| target.files()).unwrap_or_default()
    }
}
