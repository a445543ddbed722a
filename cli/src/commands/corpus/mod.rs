//! `shadersmith corpus`

mod add;
mod features;
mod minimize;
mod seed;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Status;
use crate::files::{input, output};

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

/// Writes to `wanted`, or to a numbered name beside it if that file exists with other contents.
fn save(wanted: &Path, bytes: &[u8]) -> Result<PathBuf> {
    let folder = wanted.parent().unwrap_or(Path::new(""));
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    let (mut path, mut number) = (wanted.to_owned(), 1);
    while path.symlink_metadata().is_ok() {
        if path.is_file() && input::read(&path)? == bytes {
            return Ok(path);
        }
        number += 1;
        let mut name = wanted.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{number}"));
        path = folder.join(name).with_added_extension(wanted.extension().unwrap_or_default());
    }
    output::write(Some(&path), bytes)?;
    Ok(path)
}
