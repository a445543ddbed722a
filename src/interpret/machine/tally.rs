//! How often each step ran, for profiles and coverage.

use crate::interpret::lane::Lane;
use crate::interpret::program::{LoopId, Program};
use crate::ir::{Constant, SecondaryMap};

/// What has been counted so far.
pub struct Tally {
    /// How often all invocations together completed each step.
    pub steps: Vec<u64>,
    /// For each loop, the most iterations that it began in any one run of the loop.
    pub iterations: SecondaryMap<LoopId, u64>,
    /// For each of the program's watches, the bits that it first saw.
    pub first_values: Vec<Option<Constant>>,
}

impl Tally {
    pub fn new(program: &Program) -> Self {
        Self {
            steps: vec![0; program.steps.len()],
            iterations: SecondaryMap::new(),
            first_values: vec![None; program.watches.len()],
        }
    }

    /// Counts a step that has just run in `frame`.
    pub(super) fn count(&mut self, program: &Program, step: usize, frame: &[Lane]) {
        self.steps[step] += 1;
        if self.steps[step] > 1 {
            return;
        }
        let first = program.watches.partition_point(|watch| watch.step < step);
        let watches = program.watches[first..].iter().take_while(|watch| watch.step == step);
        for (watch, seen) in watches.zip(&mut self.first_values[first..]) {
            *seen = watch.value.map(|value| frame[value.slots()].iter().map(|l| l.bits).collect());
        }
    }
}
