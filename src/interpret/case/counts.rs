//! How often each part of a program ran, and what it gave.

use rustc_hash::FxHashMap;

use super::lower::SourceMap;
use crate::interpret::machine::Tally;
use crate::interpret::program::Program;
use crate::ir::{BlockId, Constant, FunctionId, InstId, SecondaryMap};

/// How often each instruction and loop ran.
#[derive(Clone, Debug, Default)]
pub struct Counts {
    insts: SecondaryMap<FunctionId, SecondaryMap<InstId, (u64, Option<Constant>)>>,
    reached: usize,
    iterations: FxHashMap<(FunctionId, BlockId), u64>,
}

impl Counts {
    pub(super) fn new(tally: Tally, program: &Program, source: &SourceMap) -> Self {
        let mut counts = Self::default();
        let watches = program.watches.iter().zip(tally.first_values);
        for (&(function, inst), (watch, first_value)) in source.watched.iter().zip(watches).rev() {
            counts.insts[function][inst] = (tally.steps[watch.step], first_value);
            counts.reached += usize::from(tally.steps[watch.step] > 0);
        }
        for (id, &construct) in source.loops.iter() {
            counts.iterations.insert(construct, tally.iterations[id]);
        }
        counts
    }

    /// How many different instructions ran.
    pub fn reached(&self) -> usize {
        self.reached
    }

    /// How many times all invocations together completed an instruction.
    pub fn executions(&self, function: FunctionId, inst: InstId) -> u64 {
        self.insts[function][inst].0
    }

    /// The bits of the first scalar, vector or matrix that an instruction gave, if it gave any.
    /// A lane that was poison has arbitrary bits of its type.
    pub fn first_value(&self, function: FunctionId, inst: InstId) -> Option<&[u64]> {
        self.insts[function][inst].1.as_deref()
    }

    /// The most iterations that a loop began in any one run of the loop; 0 if it never ran.
    pub fn iterations(&self, function: FunctionId, merge: BlockId) -> u64 {
        self.iterations.get(&(function, merge)).copied().unwrap_or(0)
    }
}
