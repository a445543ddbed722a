//! What a supervisor and its worker say to each other. Cases go as text.

use std::collections::BTreeSet;
use std::time::Duration;

use enumset::EnumSet;
use serde::{Deserialize, Serialize};
use shadersmith::check::{Failure, Kind};
use shadersmith::ir::Feature;
use shadersmith_harness::{Comparison, Culprit, Edges};

use super::Setup;
use crate::files::passes::SavedPasses;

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
    /// Makes and checks the case of each piece of work, and gives a [`Batch`].
    Search { works: Vec<Work>, terms: Terms },
    /// Gives the [`Entry`] that a piece of work stands for, unless making it fails.
    Make { work: Work, terms: Terms },
    /// Gives an [`Outcome`].
    Check { case: String, effort: Effort },
    /// Checks a fuzzer's input as the `parse` fuzz target does, and gives any failure.
    CheckText { bytes: Vec<u8> },
    /// Gives the passes that `-O` and its like stand for.
    ExpandPasses { case: String },
    /// Gives the [`Evidence`] for a failure.
    Investigate { case: String, failure: Failure },
    /// Gives the passes up to the guilty one, and the failure that they give.
    Origin { case: String, failure: Failure, may_differ: bool },
    /// Gives the bug of a reduced case, and its failure with any backtrace.
    Identify { case: String, failure: Failure },
}

/// A program with its passes, as a corpus stores it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Entry {
    /// The text of a `.shir` file.
    Case(String),
    Module(ModuleEntry),
}

/// A `.spv` file, and what is saved beside it. A worker fills in what a user's module lacks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModuleEntry {
    pub binary: Vec<u8>,
    pub passes: Option<SavedPasses>,
    /// The JSON of its launch.
    pub inputs: Option<Vec<u8>>,
}

impl Entry {
    /// About the `--size` that would give a program like it.
    pub fn size(&self) -> usize {
        match self {
            Self::Case(text) => text.lines().count().div_ceil(2),
            // An instruction takes about 16 bytes.
            Self::Module(module) => module.binary.len().div_ceil(32),
        }
    }
}

/// One case of a search.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Work {
    /// The case that a seed stands for.
    Fresh { seed: u64 },
    /// An entry as it is. It may be anything that a user has stored.
    Stored(Entry),
    /// A change to an entry that is valid and defined, with parts from another that is.
    Mutant { seed: u64, parent: Entry, donor: Entry, change: Change },
}

impl Work {
    /// The size of the entry that it starts from, if there is one.
    pub fn size(&self) -> usize {
        match self {
            Self::Fresh { .. } => 0,
            Self::Stored(entry) | Self::Mutant { parent: entry, .. } => entry.size(),
        }
    }
}

/// How a mutant differs from its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Change {
    /// It has other passes.
    Passes,
    /// It has a few mutations.
    Code,
    /// It has many.
    MuchCode,
    /// It is a new program, with the same passes.
    Program,
}

/// What holds for all the work of a search.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Terms {
    /// The rough size of each case.
    pub size: usize,
    /// The passes that every case gets, in place of its own.
    pub passes: Option<Vec<String>>,
    /// Whether the search has a corpus. A case that reaches edges is then sent back, and a hang is
    /// left for whoever files it to repeat.
    pub is_guided: bool,
    /// Whether an outside compiler gets a tenth of its time limit. A case that needs more is skipped.
    pub is_hurried: bool,
    /// The passes that have hung in this run. A case that has one of them is hurried.
    pub hung_passes: Vec<String>,
    /// What to steer around, if the search steers at all.
    pub rules: Option<Vec<Rule>>,
}

/// A kind of case that is mostly drawn again, since it would likely end as many have before.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rule {
    /// The signature of that failure, or the reason for that skip.
    pub around: String,
    /// A case matches if it has all of these, such as `control:loop` and `pass:--loop-fusion=4`.
    pub traits: Vec<String>,
    /// The share of matching cases that are checked all the same.
    pub let_through: f64,
    pub is_hang: bool,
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
    /// Once, and a crash gets its backtrace.
    Traced,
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

impl Outcome {
    pub fn is_hang(&self) -> bool {
        matches!(self, Self::Failed(failure, _) if failure.signature.kind == Kind::Hang)
    }
}

/// What came of one piece of work.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checked {
    pub outcome: Outcome,
    /// What was checked, if it could be made, and it failed or may join a corpus.
    pub entry: Option<Entry>,
    /// What it reached in the target's instrumented steps.
    pub edges: Edges,
    /// How long it took to make and check.
    pub time: Duration,
    /// How much of that went to making it.
    pub time_to_make: Duration,
    /// What it contains, if the search steers.
    pub traits: Vec<String>,
    pub matches_a_rule: bool,
    /// How many cases were drawn and dropped before it.
    pub redrawn: u64,
}

impl From<Outcome> for Checked {
    fn from(outcome: Outcome) -> Self {
        let (entry, edges, time, time_to_make, traits, matches_a_rule, redrawn) =
            Default::default();
        Self { outcome, entry, edges, time, time_to_make, traits, matches_a_rule, redrawn }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Batch {
    /// One for each piece of work.
    pub checked: Vec<Checked>,
    /// What the first case contains, as a sample of the rest.
    pub features: BTreeSet<String>,
    pub outside_time: Duration,
}

/// What running a failing case again reveals about the pass or step at fault.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    /// Files by name: the IR on each side of a guilty built-in pass, or a step's wrong output.
    pub attachments: Vec<(String, Vec<u8>)>,
    /// Where an outside compiler's miscompile begins.
    pub culprit: Option<Culprit>,
}
