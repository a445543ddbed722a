//! `shadersmith replay`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use shadersmith::text::KnownFailure;
use shadersmith_harness::{Comparison, process};

use super::options::{CompileOnlyOption, PlantOption, TargetOptions};
use super::{Status, complain};
use crate::console::{printable, remark, say};
use crate::files::input::{Diagnostic, Invalid};
use crate::finding::{self, guilty_version};
use crate::triage::{Failing, Replayed, Triage};
use crate::worker::{Certainty, Selection};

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
    compile_only: CompileOnlyOption,
    #[command(flatten)]
    plant: PlantOption,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let selection = self.target.selection(self.plant.fault(), &self.compile_only);
        let (mut files, mut worst) = (Vec::new(), Status::Clean);
        for path in &self.paths {
            let cases = finding::cases(path)?;
            if cases.is_empty() {
                remark!("{} holds no cases, so nothing in it was checked", path.display());
                worst = Status::Unchecked;
            }
            files.extend(cases);
        }
        let mut triage = Triage::new(1, Default::default());
        let (mut passed, mut failing) = (0, 0);
        for path in files.iter().take_while(|_| !process::is_stopped()) {
            let status =
                replay(&mut triage, &selection, path).unwrap_or_else(|error| complain(&error));
            passed += usize::from(status == Status::Clean);
            failing += usize::from(status == Status::Found);
            worst = worst.max(status);
        }
        if files.len() > 1 {
            let not_run = files.len() - passed - failing;
            say!("{} cases: {failing} failing, {not_run} not run", files.len())?;
        }
        Ok(worst)
    }
}

fn replay(triage: &mut Triage, selection: &Selection, path: &Path) -> Result<Status> {
    let replayed = match triage.replay(selection, path) {
        Err(error) if error.is::<Diagnostic>() || error.is::<Invalid>() => return Err(error),
        replayed => replayed.with_context(|| path.display().to_string())?,
    };
    let not_compared = |reason| format!("compiles, but results were not compared: {reason}");
    let (status, verdict) = match replayed {
        Replayed::PassedAsBytes => {
            (Status::Clean, "passes as a fuzzer's input (it is not .shir text)".into())
        }
        Replayed::Passed(Comparison::Made) => (Status::Clean, "passes".into()),
        Replayed::Passed(Comparison::NotAsked(reason)) => (Status::Clean, not_compared(reason)),
        Replayed::Passed(Comparison::Impossible(reason)) => {
            (Status::Unchecked, not_compared(reason))
        }
        Replayed::Skipped(reason) => (Status::Unchecked, format!("skipped: {reason}")),
        Replayed::FailedAsText(failure) => (Status::Found, format!("FAILS {failure}")),
        Replayed::Failed(failing, known) => {
            judge(&failing, &known, &triage.worker(&failing.setup)?.greeting.versions)
        }
    };
    say!("{}: {}", path.display(), printable(&verdict))?;
    Ok(status)
}

/// A failure passes if its case records it for this version of the tool at fault.
fn judge(failing: &Failing, known: &[KnownFailure], versions: &[String]) -> (Status, String) {
    let (failure, signature) = (&failing.failure, failing.failure.signature.to_string());
    let known = known.iter().filter(|known| known.signature == signature);
    let known: Vec<&str> = known.map(|known| known.version.as_str()).collect();
    let flaky = if failing.certainty == Certainty::Flaky { " (flaky)" } else { "" };
    // A record may list several tools' versions, with semicolons between them.
    let guilty = guilty_version(&failure.signature, versions).map(|line| format!("; {line}; "));
    let is_in_use =
        |list: &&str| guilty.as_ref().is_none_or(|line| format!("; {list}; ").contains(line));
    if known.iter().any(is_in_use) {
        (Status::Clean, format!("known failure{flaky} {signature}"))
    } else if known.is_empty() {
        (Status::Found, format!("FAILS{flaky} {failure}"))
    } else {
        let known = known.join(" and on ");
        (Status::Found, format!("FAILS{flaky} {failure}\nso far known only on {known}"))
    }
}
