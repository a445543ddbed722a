//! `shadersmith replay`

mod bisect;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use shadersmith::text::KnownFailure;
use shadersmith_harness::{Comparison, process};

use super::options::{CheckOptions, InputsOptions, PlantOption, TargetOptions};
use super::{Status, complain};
use crate::console::{printable, remark, say};
use crate::files::Format;
use crate::files::input::{Diagnostic, Invalid};
use crate::finding::{self, guilty_version};
use crate::triage::{Failing, Inputs, ModuleReplayed, ModuleTriage, Replayed, Triage};
use crate::worker::{Certainty, Selection};
use bisect::Sought;

/// Check stored cases again. A failure that a case records for the version in use is known, and passes
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  shadersmith replay case.shir\n  shadersmith replay findings --plant graft-past-write\n  \
                  shadersmith replay shader.spv --target spirv-opt --passes=-O"
)]
pub struct Args {
    /// .shir files, fuzzers' artifacts, findings, or folders of any of these; or .spv files, with --target
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    check: CheckOptions,
    #[command(flatten)]
    plant: PlantOption,
    /// Exit as `git bisect run` expects, to find where one case's bug came in, or where it was fixed
    #[arg(long, value_name = "bug|fix", num_args = 0..=1, require_equals = true, default_missing_value = "bug")]
    bisect: Option<Sought>,
    #[command(flatten, next_help_heading = "For a SPIR-V module")]
    inputs: InputsOptions,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let selection = self.target.selection(self.plant.fault(), &self.check);
        if let Some(sought) = self.bisect {
            let status = bisect::run(sought, &selection, &self.paths, &self.inputs.get());
            return Ok(status.unwrap_or_else(|error| complain(&error).max(Status::Abort)));
        }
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
            let judged = if Format::of_path(path) == Some(Format::Spv) {
                replay_module(&selection, path, &self.inputs.get())
            } else {
                replay(&mut triage, &selection, path)
            };
            let status = show(path, judged).unwrap_or_else(|error| complain(&error));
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

/// A case's status, and the verdict to print for it.
type Judged = (Status, String);

fn show(path: &Path, judged: Result<Judged>) -> Result<Status> {
    let (status, verdict) = match judged {
        Err(error) if error.is::<Diagnostic>() || error.is::<Invalid>() => return Err(error),
        judged => judged.with_context(|| path.display().to_string())?,
    };
    say!("{}: {}", path.display(), printable(&verdict))?;
    Ok(status)
}

fn replay(triage: &mut Triage, selection: &Selection, path: &Path) -> Result<Judged> {
    Ok(match triage.replay(selection, path)? {
        Replayed::PassedAsBytes => {
            (Status::Clean, "passes as a fuzzer's input (it is not .shir text)".into())
        }
        Replayed::Passed(comparison) => passed(comparison),
        Replayed::Skipped(reason) => (Status::Unchecked, format!("skipped: {reason}")),
        Replayed::FailedAsText(failure) => (Status::Found, format!("FAILS {failure}")),
        Replayed::Failed(failing, known) => {
            let worker = triage.worker(&failing.setup)?;
            let (status, mut verdict) = judge(&failing, &known, &worker.greeting.versions);
            if status == Status::Found
                && let Some(culprit) = worker.investigate(&failing.case, &failing.failure)?.culprit
            {
                verdict += &format!("\n{}", culprit.reason);
            }
            (status, verdict)
        }
    })
}

fn replay_module(selection: &Selection, path: &Path, inputs: &Inputs) -> Result<Judged> {
    let (mut triage, case) = ModuleTriage::open(selection, path)?;
    Ok(match triage.replay(case, path, inputs)? {
        ModuleReplayed::Passed(comparison) => passed(comparison),
        ModuleReplayed::Skipped(reason) => (Status::Unchecked, format!("skipped: {reason}")),
        ModuleReplayed::Failed(failing) => {
            let flaky = if failing.is_flaky { " (flaky)" } else { "" };
            let blame =
                triage.blame(&failing)?.map_or(String::new(), |reason| format!("\n{reason}"));
            (Status::Found, format!("FAILS{flaky} {}{blame}", failing.failure))
        }
    })
}

fn passed(comparison: Comparison) -> Judged {
    let not_compared = |reason| format!("compiles, but results were not compared: {reason}");
    match comparison {
        Comparison::Made => (Status::Clean, "passes".into()),
        Comparison::NotAsked(reason) => (Status::Clean, not_compared(reason)),
        Comparison::Impossible(reason) => (Status::Unchecked, not_compared(reason)),
    }
}

/// A failure counts as known, with a clean status, if the case records it for the installed version
/// of the tool at fault.
fn judge(failing: &Failing, known: &[KnownFailure], versions: &[String]) -> Judged {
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
