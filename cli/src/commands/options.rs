//! Options that several commands share.

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Result, bail};
use shadersmith::check::{self, fuzz::PLANT_VARIABLE};
use shadersmith::{Case, Fault};

use crate::subject::{Setup, is_preset};

/// The largest `--size`.
const MAX_SIZE: u64 = 200_000;

#[derive(clap::Args)]
pub struct TargetOptions {
    /// What to test: `builtin`, `validator`, a preset from `list targets`, or a target file
    #[arg(long, value_name = "NAME|FILE.toml")]
    pub target: Option<String>,
    /// Run on the device whose name contains this, and not on a software one
    #[arg(long, value_name = "NAME")]
    pub device: Option<String>,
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

/// A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    text.parse()
        .map(|seconds: u32| Duration::from_secs(seconds.into()))
        .or_else(|_| humantime::parse_duration(text))
}

fn fault_name(name: &str) -> Result<String, String> {
    // An empty environment variable plants nothing.
    match name.is_empty() || check::find_fault(name).is_some() {
        true => Ok(name.into()),
        false => Err("there is no such fault; see `shadersmith list faults`".into()),
    }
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
    /// The target that was named; or else the one that holds the fault.
    pub fn setup(&self, fault: Option<Fault>) -> Setup {
        self.setup_or(fault.map_or(check::OPTIMIZER, check::target_of), fault)
    }

    /// The target that was named; or else `default`.
    pub fn setup_or(&self, default: &str, fault: Option<Fault>) -> Setup {
        let target = self.target.as_deref().unwrap_or(default).into();
        let (fault, device) = (fault.map(|fault| fault.name.into()), self.device.clone());
        Setup { target, fault, device, is_hurried: false }
    }

    /// The target that was named; or else the case's own.
    pub fn setup_for(&self, case: &Case, fault: Option<Fault>) -> Result<Setup> {
        let own = if case.breaks.is_some() {
            check::VALIDATOR
        } else {
            case.target.as_deref().unwrap_or(check::OPTIMIZER)
        };
        let mut setup = self.setup_or(own, fault);
        if self.target.is_none() && setup.is_outside() {
            // A target file holds commands, so only the user may choose one.
            if !is_preset(own) {
                bail!(
                    "the case is for the target `{own}`, which is not a preset; give its file with --target"
                );
            }
            setup.fault = None;
        }
        Ok(setup)
    }
}
