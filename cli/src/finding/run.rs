//! The record that a campaign leaves of itself, for reports.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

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
}
