//! `shadersmith replay`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::options::{PlantOption, TargetOptions};
use super::{Status, complain};
use crate::input::{self, Diagnostic, Invalid};
use crate::output::{printable, say};
use crate::trial::{Trial, Trials};

/// Check stored cases again. A failure that a case records for the version in use is known, and passes
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  shadersmith replay case.shir\n  shadersmith replay findings --plant graft-past-write"
)]
pub struct Args {
    /// .shir files, fuzzers' artifacts, findings, or folders of any of these
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    plant: PlantOption,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let mut trials = Trials::new(&self.target, self.plant.fault(), 1, Default::default());
        let files = input::collect_all(&self.paths)?;
        let statuses = files
            .iter()
            .map(|path| replay(&mut trials, path).unwrap_or_else(|error| Some(complain(&error))));
        let statuses: Vec<Option<Status>> = statuses.collect();
        if files.len() != 1 {
            let count = |status| statuses.iter().filter(|&&other| other == status).count();
            let (failing, not_run) =
                (count(Some(Status::Found)), count(Some(Status::Trouble)) + count(None));
            say!("{} cases: {failing} failing, {not_run} not run", files.len())?;
        }
        Ok(statuses.into_iter().flatten().fold(Status::Clean, Status::max))
    }
}

/// A case that its target skips has no status.
fn replay(trials: &mut Trials<'_>, path: &Path) -> Result<Option<Status>> {
    let trial = match trials.run(path) {
        Err(error) if error.is::<Diagnostic>() || error.is::<Invalid>() => return Err(error),
        trial => trial.with_context(|| path.display().to_string())?,
    };
    let was_run = !matches!(trial, Trial::Skipped(_));
    let (status, verdict) = match trial {
        Trial::PassedAsBytes => {
            (Status::Clean, "passes as a fuzzer's input (it is not .shir text)".into())
        }
        Trial::Passed { not_compared: None } => (Status::Clean, "passes".into()),
        Trial::Passed { not_compared: Some(reason) } => {
            (Status::Clean, format!("compiles, but results were not compared: {reason}"))
        }
        Trial::Skipped(reason) => (Status::Clean, format!("skipped: {reason}")),
        Trial::FailedAsText(failure) => (Status::Found, format!("FAILS {failure}")),
        Trial::Failed(failing, setup) => {
            let (failure, versions) =
                (&failing.failure, &trials.shrinker(&setup)?.worker().greeting.versions);
            let signature = failure.signature.to_string();
            let known =
                failing.case.known_failures.iter().filter(|known| known.signature == signature);
            let known: Vec<&str> = known.map(|known| known.version.as_str()).collect();
            let flaky = if failing.flaky { " (flaky)" } else { "" };
            match known.iter().any(|known| *known == crate::finding::version_key(versions)) {
                true => (Status::Clean, format!("known failure{flaky} {signature}")),
                false if known.is_empty() => (Status::Found, format!("FAILS{flaky} {failure}")),
                false => (
                    Status::Found,
                    format!(
                        "FAILS{flaky} {failure}\nso far known only on {}",
                        known.join(" and on ")
                    ),
                ),
            }
        }
    };
    say!("{}: {}", path.display(), printable(&verdict))?;
    Ok(was_run.then_some(status))
}
