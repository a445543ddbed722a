//! How often each part of a program ran, and what it gave.

use rustc_hash::FxHashMap;

use super::lane::Lane;
use super::program::{LoopId, Program};
use crate::ir::{BlockId, Constant, FunctionId, InstId, SecondaryMap};

/// How often each instruction and loop ran.
#[derive(Clone, Debug, Default)]
pub struct Counts {
    executions: FxHashMap<(FunctionId, InstId), u64>,
    first_values: FxHashMap<(FunctionId, InstId), Constant>,
    iterations: FxHashMap<(FunctionId, BlockId), u64>,
}

impl Counts {
    /// How many times all invocations together completed an instruction.
    pub fn executions(&self, function: FunctionId, inst: InstId) -> u64 {
        self.executions.get(&(function, inst)).copied().unwrap_or(0)
    }

    /// The bits of the first scalar, vector or matrix that an instruction gave, if it gave any.
    /// A lane that was poison has arbitrary bits of its type.
    pub fn first_value(&self, function: FunctionId, inst: InstId) -> Option<&[u64]> {
        self.first_values.get(&(function, inst)).map(Constant::as_slice)
    }

    /// The most iterations that one entry of a loop began; 0 if it was never entered.
    pub fn iterations(&self, function: FunctionId, merge: BlockId) -> u64 {
        self.iterations.get(&(function, merge)).copied().unwrap_or(0)
    }
}

/// Counts while they are being gathered.
pub(super) struct Tally {
    steps: Vec<u64>,
    pub iterations: SecondaryMap<LoopId, u64>,
    counts: Counts,
}

impl Tally {
    pub fn new(program: &Program) -> Self {
        let steps = vec![0; program.steps.len()];
        Self { steps, iterations: SecondaryMap::new(), counts: Counts::default() }
    }

    /// Notes that a step has just run in `frame`.
    pub fn note(&mut self, program: &Program, step: usize, frame: &[Lane]) {
        self.steps[step] += 1;
        if self.steps[step] > 1 {
            return;
        }
        let first = program.completions.partition_point(|completion| completion.step < step);
        for completion in program.completions[first..].iter().take_while(|c| c.step == step) {
            if let Some(dest) = completion.number {
                let bits = frame[dest.slots()].iter().map(|lane| lane.bits).collect();
                self.counts.first_values.insert(completion.inst, bits);
            }
        }
    }

    pub fn finish(self, program: &Program) -> Counts {
        let executions = program.completions.iter().map(|c| (c.inst, self.steps[c.step])).collect();
        let iterations = (program.loops.iter())
            .map(|(id, at)| ((at.function, at.merge), self.iterations[id]))
            .collect();
        Counts { executions, iterations, ..self.counts }
    }
}
