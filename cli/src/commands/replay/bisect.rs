//! `shadersmith replay --bisect`, which answers `git bisect run`.
//!
//! Git takes status 0 for an old revision, 1 for a new one, and 125 for one to skip. A revision
//! that lacks the compiler, or fails in another way, is skipped. Versions are not compared, since
//! every revision has its own.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use shadersmith::check::Signature;
use shadersmith_harness::Comparison;

use crate::commands::{Status, complain};
use crate::console::{printable, say};
use crate::files::Format;
use crate::finding::{self, Bug};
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
    /// It fails with a signature, and the file records these.
    Fails(Signature, Vec<Signature>),
    Unchecked(String),
}

pub(super) fn run(
    sought: Sought,
    selection: &Selection,
    paths: &[PathBuf],
    inputs: &Inputs,
) -> Result<Status> {
    let [path] = &finding::cases_of_all(paths)?[..] else { bail!("--bisect takes one case") };
    let of_finding = finding::record_of(path)?.map(|record| record.signature);
    let fails = match see(selection, path, inputs) {
        Ok(Seen::Passes) => false,
        Ok(Seen::Fails(signature, mut recorded)) => {
            recorded.extend(of_finding);
            let bug = |signature| Bug { signature, cause: None, group: None, is_reduced: true };
            let is_it = |other| bug(other).is(&bug(signature.clone()));
            if !recorded.is_empty() && !recorded.into_iter().any(is_it) {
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
            ModuleReplayed::Failed(failing) => Seen::Fails(failing.failure.signature, Vec::new()),
        });
    }
    Ok(match Triage::new(1, Default::default()).replay(selection, path)? {
        Replayed::Passed(comparison) => passed(comparison),
        Replayed::PassedAsBytes => Seen::Passes,
        Replayed::Skipped(reason) => Seen::Unchecked(reason),
        Replayed::FailedAsText(failure) => Seen::Fails(failure.signature, Vec::new()),
        Replayed::Failed(failing, known) => {
            let recorded = known.iter().map(|known| known.signature.parse());
            Seen::Fails(failing.failure.signature, recorded.collect::<Result<_, _>>()?)
        }
    })
}
