//! `shadersmith report`

use std::path::{self, PathBuf};

use anyhow::{Result, ensure};

use super::Status;
use crate::output;
use crate::report::{self, Report};

/// Merge findings folders into one HTML page, or a SARIF log
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  shadersmith report findings -o report.html --sarif report.sarif"
)]
pub struct Args {
    /// Findings folders, or folders that hold them
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Where to write the page [default: standard output, without --sarif]
    #[arg(short, long, value_name = "FILE.html")]
    output: Option<PathBuf>,
    /// Where to write the findings as SARIF 2.1.0
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let (page, sarif) = (self.output.as_deref(), self.sarif.as_deref());
        if let Some((page, sarif)) = page.zip(sarif) {
            let differ = path::absolute(page)? != path::absolute(sarif)?;
            ensure!(differ, "the page and the SARIF log need a file each");
        }
        let report = Report::gather(&self.folders)?;
        for file in &report.sources {
            output::ensure_distinct(file, page)?;
            output::ensure_distinct(file, sarif)?;
        }
        if page.is_some() || sarif.is_none() {
            output::write(page, report::html(&report)?.as_bytes())?;
        }
        if sarif.is_some() {
            output::write(sarif, format!("{:#}\n", report::sarif(&report)?).as_bytes())?;
        }
        Ok(Status::Clean)
    }
}
