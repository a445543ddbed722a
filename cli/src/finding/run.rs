//! The record that a campaign leaves of itself, for reports.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::worker::Rule;

/// A run that checked fewer than one case in this many has checked next to nothing.
const LEAST_CHECKED: u64 = 10;

/// One file in a findings folder's `runs/`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    pub format: u32,
    pub target: String,
    pub versions: Vec<String>,
    pub seed: u64,
    /// Which shard this was, and of how many.
    pub shard: (u64, u64),
    pub cases: u64,
    pub seconds: f64,
    /// Seconds since the start, with the cases done by then.
    pub timeline: Vec<(f64, u64)>,
    /// How many cases `features` counts.
    pub sampled: u64,
    /// In how many sampled cases each feature appeared.
    pub features: BTreeMap<String, u64>,
    /// How many of the cases were skipped, by reason.
    #[serde(default)]
    pub skipped: BTreeMap<String, u64>,
    /// Why results that should have been compared were not.
    #[serde(default)]
    pub not_compared: Option<String>,
    /// How many findings were taken as known although they were not reduced far enough to tell.
    #[serde(default)]
    pub in_doubt: u64,
    /// Whether a signal ended it.
    #[serde(default)]
    pub interrupted: bool,
    /// How many edges its cases reached, if a step of the target is instrumented.
    #[serde(default)]
    pub edges: Option<u64>,
    /// The error that ended it.
    #[serde(default)]
    pub error: Option<String>,
    /// When it began.
    #[serde(default)]
    pub started: Option<String>,
    /// The fault that was planted.
    #[serde(default)]
    pub fault: Option<String>,
    /// The folder names of the findings that `--known` excused.
    #[serde(default)]
    pub known: Vec<String>,
    /// The entries of `--known` whose cases no longer failed.
    #[serde(default)]
    pub fixed: Vec<Listed>,
    /// How many cases were drawn again, since they would likely have met a common failure.
    #[serde(default)]
    pub redrawn: u64,
    /// The rules for that, as they were at the end.
    #[serde(default)]
    pub steering: Vec<Rule>,
}

/// A known failure, by its file or its line in a list.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Listed {
    pub title: String,
    pub source: String,
}

impl Run {
    /// Why this run checked too little to count as clean, or `None` if it checked enough.
    pub fn shortfall(&self) -> Option<String> {
        let skipped = self.skipped.values().copied().fold(0, u64::saturating_add);
        let checked = self.cases.saturating_sub(skipped);
        Some(if self.interrupted {
            "the run was interrupted".into()
        } else if let Some(error) = &self.error {
            format!("the run ended with an error: {error}")
        } else if checked == 0 {
            "no case was checked".into()
        } else if checked.saturating_mul(LEAST_CHECKED) < self.cases {
            format!("only {checked} of {} cases were checked", self.cases)
        } else if self.in_doubt > 0 {
            "some findings were not reduced far enough to tell that they are known".into()
        } else {
            format!("results were not compared: {}", self.not_compared.as_ref()?)
        })
    }
}
