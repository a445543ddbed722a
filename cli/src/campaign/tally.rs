//! A campaign's running totals.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use shadersmith::check::Signature;
use shadersmith_harness::{Comparison, Edges};

use super::Plan;
use crate::finding::{self, FORMAT, Run};
use crate::worker::{Batch, Greeting, Outcome};

/// When the timeline has more points than this, every second one is dropped, so its size stays bounded.
const TIMELINE_POINTS: usize = 200;

pub struct Tally {
    pub run: Run,
    pub comparison: Comparison,
    /// How many cases showed each signature.
    pub failures: BTreeMap<Signature, u64>,
    /// The time that all workers spent in outside programs.
    pub outside_time: Duration,
    /// What all cases reached, whether they passed or not.
    edges: Edges,
    passed: u64,
    passes: u64,
    executed: u64,
    start: Instant,
    /// The seconds between points of the timeline.
    spacing: f64,
}

impl Tally {
    pub(super) fn new(plan: &Plan, greeting: &Greeting) -> Self {
        let run = Run {
            format: FORMAT,
            target: plan.setup.subject.to_string(),
            versions: greeting.versions.clone(),
            seed: plan.seed,
            shard: (plan.shard.number, plan.shard.count),
            started: Some(finding::now()),
            fault: plan.setup.fault.clone(),
            timeline: vec![(0.0, 0)],
            not_compared: match &greeting.comparison {
                Comparison::Impossible(reason) => Some(reason.clone()),
                Comparison::Made | Comparison::NotAsked(_) => None,
            },
            ..Run::default()
        };
        let (failures, outside_time, edges, passed, passes, executed) = Default::default();
        let (comparison, start, spacing) = (greeting.comparison.clone(), Instant::now(), 0.1);
        Self {
            run,
            comparison,
            failures,
            outside_time,
            edges,
            passed,
            passes,
            executed,
            start,
            spacing,
        }
    }

    pub(super) fn add_batch(&mut self, batch: &Batch) {
        let Run { seconds, cases, timeline, sampled, features, .. } = &mut self.run;
        *seconds = self.start.elapsed().as_secs_f64();
        if timeline.last().is_none_or(|&(last, _)| *seconds - last >= self.spacing) {
            timeline.push((*seconds, *cases + batch.checked.len() as u64));
        }
        if timeline.len() > TIMELINE_POINTS {
            *timeline = timeline.iter().copied().step_by(2).collect();
            self.spacing *= 2.0;
        }
        *sampled += u64::from(!batch.features.is_empty());
        for name in &batch.features {
            *features.entry(name.clone()).or_default() += 1;
        }
        self.outside_time += batch.outside_time;
        for checked in &batch.checked {
            self.edges |= &checked.edges;
            self.run.redrawn += checked.redrawn;
        }
        self.run.edges = (!self.edges.is_empty()).then(|| self.edges.len());
    }

    pub(super) fn add_case(&mut self, outcome: &Outcome) {
        self.run.cases += 1;
        match outcome {
            Outcome::Passed { passes, executed } => {
                self.passed += 1;
                self.passes += passes;
                self.executed += executed;
            }
            Outcome::Skipped(reason) => *self.run.skipped.entry(reason.clone()).or_default() += 1,
            Outcome::Failed(..) | Outcome::Unusable(_) => {}
        }
    }

    /// Gives how many cases have now shown the signature.
    pub(super) fn add_failure(&mut self, signature: &Signature) -> u64 {
        let count = self.failures.entry(signature.clone()).or_default();
        *count += 1;
        *count
    }

    /// The mean number of optimizer passes run, over the cases that did not fail or get skipped.
    pub fn mean_passes(&self) -> f64 {
        self.passes as f64 / self.passed.max(1) as f64
    }

    /// The mean number of instructions executed, over the cases that did not fail or get skipped.
    pub fn mean_executed(&self) -> f64 {
        self.executed as f64 / self.passed.max(1) as f64
    }
}
