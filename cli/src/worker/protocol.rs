//! What a supervisor and its worker say to each other. Cases go as text.

use std::collections::BTreeSet;
use std::time::Duration;

use enumset::EnumSet;
use serde::{Deserialize, Serialize};
use shadersmith::check::{Failure, Signature};
use shadersmith::ir::Feature;
use shadersmith_harness::{Comparison, Culprit};

use super::Setup;

/// The reason for skipping a case whose failure came once and never again.
pub const DID_NOT_REPEAT: &str = "a failure that did not repeat";

/// The first message to a worker, which answers with a [`Greeting`].
#[derive(Serialize, Deserialize)]
pub struct Start {
    pub setup: Setup,
    pub log_level: log::LevelFilter,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Greeting {
    /// The compilers and drivers in use, as they name themselves.
    pub versions: Vec<String>,
    pub comparison: Comparison,
    /// What the target and its device support.
    pub features: EnumSet<Feature>,
}

/// Every message after `Start` is a request, paired with whether to announce each step of the work.
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// Generates and checks the case of each seed, and gives a [`Batch`].
    Search { seeds: Vec<u64>, size: usize },
    /// Gives the text of a seed's case, unless the generator panics.
    Generate { seed: u64, size: usize },
    /// Gives an [`Outcome`].
    Check { case: String, effort: Effort },
    /// Checks a fuzzer's input as the `parse` fuzz target does, and gives any failure.
    CheckText { bytes: Vec<u8> },
    /// Gives the passes that `-O` and its like stand for.
    ExpandPasses { case: String },
    /// Gives the [`Evidence`] for a failure.
    Investigate { case: String, signature: Signature },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply<T> {
    /// A pass or other step is about to start.
    Step(String),
    Done(T),
    Error(String),
}

/// How hard to try a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Effort {
    /// Once, with a tenth of the time limit.
    Hurried,
    /// Once.
    Once,
    /// A failure is repeated before it counts.
    Confirm,
}

/// What is known of whether a failure comes back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Certainty {
    /// It has come once, and was not tried again.
    Unconfirmed,
    /// It came back on some tries.
    Flaky,
    /// It came back on every try.
    Sure,
}

/// What came of checking one case.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Outcome {
    Passed {
        passes: u64,
        executed: u64,
    },
    /// The case says nothing about the subject, for this reason.
    Skipped(String),
    Failed(Failure, Certainty),
    /// The case is invalid or undefined. The failure is the generator's, if it was generated.
    Unusable(Failure),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Batch {
    /// One for each seed, with the text of its case if that failed and could be generated.
    pub outcomes: Vec<(Outcome, Option<String>)>,
    /// What the first case contains, as a sample of the rest.
    pub features: BTreeSet<String>,
    pub outside_time: Duration,
}

/// What running a failing case again reveals about the pass or step at fault.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    /// Files by name: the IR on each side of a guilty built-in pass.
    pub attachments: Vec<(String, Vec<u8>)>,
    /// Where an outside compiler's miscompile begins.
    pub culprit: Option<Culprit>,
}
