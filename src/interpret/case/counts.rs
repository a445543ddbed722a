//! How often each part of a program ran, and what it gave.

use rustc_hash::FxHashMap;

use super::lower::SourceMap;
use crate::interpret::machine::Tally;
use crate::interpret::program::Program;
use crate::ir::{BlockId, FunctionId, InstId};

/// How often each instruction and loop ran.
#[derive(Clone, Debug, Default)]
pub struct Counts {
    executions: FxHashMap<(FunctionId, InstId), u64>,
    first_values: FxHashMap<(FunctionId, InstId), Vec<u64>>,
    iterations: FxHashMap<(FunctionId, BlockId), u64>,
}

impl Counts {
    pub(super) fn new(tally: Tally, program: &Program, source: &SourceMap) -> Self {
        let mut counts = Self::default();
        let watches = program.watches.iter().zip(tally.first_values);
        for (&inst, (watch, first_value)) in source.watched.iter().zip(watches) {
            counts.executions.insert(inst, tally.steps[watch.step]);
            if let Some(bits) = first_value {
                counts.first_values.insert(inst, bits);
            }
        }
        for (id, &construct) in source.loops.iter() {
            counts.iterations.insert(construct, tally.iterations[id]);
        }
        counts
    }

    /// How many times all invocations together completed an instruction.
    pub fn executions(&self, function: FunctionId, inst: InstId) -> u64 {
        self.executions.get(&(function, inst)).copied().unwrap_or(0)
    }

    /// The bits of the first scalar, vector or matrix that an instruction gave, if it gave any.
    /// A lane that was poison has arbitrary bits of its type.
    pub fn first_value(&self, function: FunctionId, inst: InstId) -> Option<&[u64]> {
        self.first_values.get(&(function, inst)).map(Vec::as_slice)
    }

    /// The most iterations that a loop began in any one run of the loop; 0 if it never ran.
    pub fn iterations(&self, function: FunctionId, merge: BlockId) -> u64 {
        self.iterations.get(&(function, merge)).copied().unwrap_or(0)
    }
}
