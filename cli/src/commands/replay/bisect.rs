//! `shadersmith replay --bisect`, which answers `git bisect run`.
//!
//! Git takes status 0 for an old revision, 1 for a new one, 125 for one to skip, and 255 to give up. A revision
//! that lacks the compiler, or fails in another way, is skipped. Versions are not compared, since
//! every revision has its own.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use shadersmith::check::{Failure, Kind, Signature};
use shadersmith_harness::Comparison;

use crate::commands::{Status, complain};
use crate::console::{printable, say};
use crate::files::Format;
use crate::finding::{self, Bug, are_apart};
use crate::triage::{Inputs, ModuleReplayed, ModuleTriage, Replayed, Triage};
use crate::worker::Selection;

/// The commit to find.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Sought {
    /// The first on which the case fails
    Bug,
    /// The first on which it passes
    Fix,
}

/// What a revision does with the case.
enum Seen {
    Passes,
    /// It fails, and the file records these signatures.
    Fails(Failure, Vec<Signature>),
    Unchecked(String),
}

pub(super) fn run(
    sought: Sought,
    selection: &Selection,
    paths: &[PathBuf],
    inputs: &Inputs,
) -> Result<Status> {
    let [path] = &finding::cases_of_all(paths)?[..] else { bail!("--bisect takes one case") };
    let record = finding::record_of(path)?;
    let fails = match see(selection, path, inputs) {
        Ok(Seen::Passes) => false,
        Ok(Seen::Fails(Failure { signature, detail }, mut recorded)) => {
            recorded.extend(record.iter().map(|record| record.signature.clone()));
            let bug = |signature| Bug { signature, cause: None, group: None, is_reduced: true };
            let is_it = |other| bug(other).is(&bug(signature.clone()));
            let is_elsewhere = record.as_ref().is_some_and(|it| are_apart(&detail, &it.detail));
            if is_elsewhere || (!recorded.is_empty() && !recorded.into_iter().any(is_it)) {
                return skip(&format!("it fails in another way: {signature}"));
            }
            true
        }
        Ok(Seen::Unchecked(reason)) => return skip(&reason),
        Err(error) => {
            complain(&error);
            return Ok(Status::Untestable);
        }
    };
    say!("{}: {}", path.display(), if fails { "FAILS" } else { "passes" })?;
    Ok(if fails == (sought == Sought::Bug) { Status::Found } else { Status::Clean })
}

fn skip(reason: &str) -> Result<Status> {
    say!("this revision is skipped: {}", printable(reason))?;
    Ok(Status::Untestable)
}

fn see(selection: &Selection, path: &Path, inputs: &Inputs) -> Result<Seen> {
    let passed = |comparison| match comparison {
        Comparison::Impossible(reason) => Seen::Unchecked(reason),
        Comparison::Made | Comparison::NotAsked(_) => Seen::Passes,
    };
    if Format::of_path(path) == Some(Format::Spv) {
        let (mut triage, case) = ModuleTriage::open(selection, path)?;
        return Ok(match triage.replay(case, path, inputs)? {
            ModuleReplayed::Passed(comparison) => passed(comparison),
            ModuleReplayed::Skipped(reason) => Seen::Unchecked(reason),
            ModuleReplayed::Failed(failing) => {
                let failure =
                    triage.session.with_backtrace(failing.case.sample(), failing.failure)?;
                Seen::Fails(failure, Vec::new())
            }
        });
    }
    let mut triage = Triage::new(1, Default::default());
    Ok(match triage.replay(selection, path)? {
        Replayed::Passed(comparison) => passed(comparison),
        Replayed::PassedAsBytes => Seen::Passes,
        Replayed::Skipped(reason) => Seen::Unchecked(reason),
        Replayed::FailedAsText(failure) => Seen::Fails(failure, Vec::new()),
        Replayed::Failed(mut failing, known) => {
            if failing.is_outside() && failing.failure.signature.kind == Kind::Crash {
                triage.trace_case(&mut failing, false)?;
            }
            let recorded = known.iter().map(|known| known.signature.parse());
            Seen::Fails(failing.failure, recorded.collect::<Result<_, _>>()?)
        }
    })
}
