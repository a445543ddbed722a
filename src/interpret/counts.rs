//! How often each part of a program ran.

use rustc_hash::FxHashMap;

use super::program::{LoopId, Program};
use crate::ir::{BlockId, FunctionId, InstId, Location, SecondaryMap};

/// How often each instruction and loop ran.
#[derive(Clone, Debug)]
pub struct Counts(FxHashMap<Location, u64>);

impl Counts {
    /// How many times all invocations together completed an instruction.
    pub fn executions(&self, function: FunctionId, inst: InstId) -> u64 {
        self.0.get(&Location::Inst(function, inst)).copied().unwrap_or(0)
    }

    /// The most iterations that one entry of a loop began; 0 if it was never entered.
    pub fn iterations(&self, function: FunctionId, merge: BlockId) -> u64 {
        self.0.get(&Location::Construct(function, merge)).copied().unwrap_or(0)
    }
}

/// Counts while they are being gathered.
pub(super) struct Tally {
    pub steps: Vec<u64>,
    pub iterations: SecondaryMap<LoopId, u64>,
}

impl Tally {
    pub fn new(program: &Program) -> Self {
        Self { steps: vec![0; program.steps.len()], iterations: SecondaryMap::new() }
    }

    pub fn finish(self, program: &Program) -> Counts {
        let insts = program.completions.iter().map(|&(inst, step)| (inst, self.steps[step]));
        let loops = (program.loops.iter())
            .map(|(id, at)| (Location::Construct(at.function, at.merge), self.iterations[id]));
        Counts(insts.chain(loops).collect())
    }
}
