//! `shadersmith corpus seed`

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use shadersmith::check::fuzz::Target;
use shadersmith::generate::{self, Config};
use shadersmith::ir::Profile;
use shadersmith::{check, text};

use super::features::{FuzzTarget, cover};
use crate::commands::Status;
use crate::console::say;
use crate::files::{digest, output};

/// How many inputs are looked at for each one that is kept.
const CHOICE: u64 = 20;

/// The size of the programs for `validate`, `parse` and `spirv`, which gain nothing from large ones.
const SMALL: usize = 30;

/// Write a small, varied set of seeds for each fuzz target
#[derive(clap::Args)]
#[command(after_help = "Example:\n  shadersmith corpus seed --dir seeds --count 4")]
pub struct Args {
    /// The folder that gets a folder for each fuzz target. Files already there stay
    #[arg(long, short = 'o', value_name = "DIR", default_value = "corpus/seeds")]
    dir: PathBuf,
    /// Write seeds for this fuzz target only
    #[arg(long)]
    target: Option<FuzzTarget>,
    /// The most seeds for each fuzz target
    #[arg(long, value_name = "N", default_value_t = 12)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=1000))]
    count: u16,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let targets = FuzzTarget::value_variants().iter().copied();
        for target in targets.filter(|&target| self.target.is_none_or(|only| only == target)) {
            let folder = self.dir.join(target.to_string());
            let extension = match target {
                FuzzTarget::Optimize | FuzzTarget::Emit | FuzzTarget::Parse => "shir",
                FuzzTarget::Spirv => "spv",
                FuzzTarget::Validate => "",
            };
            let seeds = varied(target, self.count);
            for bytes in &seeds {
                output::add(&folder.join(digest([&bytes[..]])).with_extension(extension), bytes)?;
            }
            say!("{}: {} seeds", folder.display(), seeds.len())?;
        }
        Ok(Status::Clean)
    }
}

fn varied(target: FuzzTarget, count: u16) -> Vec<Vec<u8>> {
    let inputs = (0..CHOICE * u64::from(count)).map(|seed| input(target, seed));
    let measured = inputs.map(|bytes| (target.coverage(&bytes), bytes));
    // A fuzzer would stop at once on a seed that fails.
    let (coverages, inputs): (Vec<_>, Vec<_>) =
        measured.filter(|(coverage, _)| !coverage.fails).unzip();
    cover(&coverages).into_iter().take(count.into()).map(|index| inputs[index].clone()).collect()
}

fn input(target: FuzzTarget, seed: u64) -> Vec<u8> {
    let case = |target: Target| target.encode(&target.generate(seed)).into();
    match target {
        FuzzTarget::Optimize => case(Target::optimizer()),
        FuzzTarget::Emit => case(Target::emitter()),
        FuzzTarget::Validate => generate::bytes(seed, SMALL),
        FuzzTarget::Parse => text::print(&check::optimizer_case(seed, SMALL)).into(),
        FuzzTarget::Spirv => {
            let config = Config {
                profile: Profile::portable(Profile::FULL.features),
                size: SMALL,
                ..Config::default()
            };
            generate::from_seed(seed, &config)
                .to_spirv()
                .into_iter()
                .flat_map(u32::to_le_bytes)
                .collect()
        }
    }
}
