//! `shadersmith report`

use std::path::{self, Path, PathBuf};

use anyhow::{Result, ensure};

use super::Status;
use crate::console::remark;
use crate::files::{Format, output};
use crate::finding;
use crate::report::{self, Report};
use crate::triage::Known;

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
    /// Findings, regressions or a list of signatures to show as known, or as fixed; may repeat
    #[arg(long, value_name = "PATH")]
    known: Vec<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let (page, sarif) = (self.output.as_deref(), self.sarif.as_deref());
        if let Some((page, sarif)) = page.zip(sarif) {
            let differ = path::absolute(page)? != path::absolute(sarif)?;
            ensure!(differ, "the page and the SARIF log need a file each");
        }
        let mut report = Report::gather(&self.folders)?;
        for path in &self.known {
            report.sources.extend(finding::cases(path)?);
        }
        output::ensure_distinct(&report.sources, page)?;
        output::ensure_distinct(&report.sources, sarif)?;
        ensure_named(page, "HTML", &["sarif", "json"])?;
        ensure_named(sarif, "SARIF", &["html", "htm"])?;
        report.judge(Known::open(&self.known)?);
        for damage in &report.damage {
            remark!("warning: left out of the report: {damage}");
        }
        if page.is_some() || sarif.is_none() {
            output::write(page, report::html(&report)?.as_bytes())?;
        }
        if sarif.is_some() {
            output::write(sarif, format!("{:#}\n", report::sarif(&report)).as_bytes())?;
        }
        Ok(Status::Clean)
    }
}

/// Refuses an output path with the extension of a case or shader, or one of the `other` extensions.
fn ensure_named(path: Option<&Path>, format: &str, other: &[&str]) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    let is_other =
        path.extension().is_some_and(|own| other.iter().any(|name| own.eq_ignore_ascii_case(name)));
    ensure!(
        !is_other && Format::of_path(path).is_none(),
        "{} is named as another format, but would be {format}",
        path.display()
    );
    Ok(())
}
