//! `shadersmith corpus`

mod add;
mod cover;
mod edges;
mod features;
mod minimize;
mod seed;

use anyhow::Result;

use super::Status;

/// File regressions, and keep the fuzz targets' seeds
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  shadersmith corpus add findings\n  shadersmith corpus seed\n  \
                        shadersmith corpus minimize fuzz/corpus/optimize -o smaller"
)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Add(add::Args),
    Seed(seed::Args),
    Minimize(minimize::Args),
}

impl Args {
    pub fn run(self) -> Result<Status> {
        shadersmith::check::catch_panics();
        match self.command {
            Command::Add(args) => args.run(),
            Command::Seed(args) => args.run(),
            Command::Minimize(args) => args.run(),
        }
    }
}
