//! `shadersmith validate`

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Status, complain};
use crate::console::{printable, say};
use crate::files::input::CaseFile;

/// Check that cases are valid, and show every broken rule beside its line
#[derive(clap::Args)]
#[command(after_help = "Example:\n  shadersmith validate case.shir")]
pub struct Args {
    /// .shir files
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let statuses =
            self.files.iter().map(|path| validate(path).unwrap_or_else(|error| complain(&error)));
        Ok(statuses.fold(Status::Clean, Status::max))
    }
}

fn validate(path: &Path) -> Result<Status> {
    let (status, message) = match CaseFile::open(path)?.validate() {
        Ok(()) => (Status::Clean, format!("{}: valid", path.display())),
        Err(errors) => (Status::Found, errors),
    };
    say!("{}", printable(&message))?;
    Ok(status)
}
