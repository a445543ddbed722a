//! The reference interpreter: what a program computes, or why that is undefined.
//!
//! There is one machine, with a front end for cases and one for SPIR-V. A front end lays its input
//! flat as a `program`: variables and registers get fixed slots, which works because nothing recurses,
//! and control flow becomes jumps. The `machine` runs that on lanes that carry error bounds.

mod alu;
mod case;
mod float;
mod lane;
mod machine;
mod program;
mod raster;
pub mod spirv;
mod tolerance;
mod undefined;

pub use case::{Counts, Difference, Mismatch};
pub use undefined::{Undefined, UndefinedKind};

use crate::ir::{Case, FunctionId, InstId, Outputs, Semantics, VarId};

/// The most lanes that a run may hold at once, in variables, registers and results.
pub const MAX_LANES: u32 = 1 << 22;

/// How to run a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// What counts as defined.
    pub semantics: Semantics,
    /// The steps that one invocation may take, for each thousand steps (or part) of the program.
    /// All invocations together may take 512 times as many.
    pub fuel: u64,
    /// Whether the case is a pass's output. Its results then need no error bound, and it gets eight
    /// times the fuel, since a correct pass may loosen a bound or lengthen a run.
    pub optimized: bool,
    /// Whether to fill [`Run::profile`].
    pub profile: bool,
    /// Adds one to each lane of this instruction's result, to see whether the outputs depend on it.
    /// A `bool` flips; pointers and handles are left alone.
    pub perturb: Option<(FunctionId, InstId)>,
}

impl Options {
    /// A plain run, with the default fuel.
    pub fn new(semantics: Semantics) -> Self {
        Self { semantics, fuel: 1 << 17, optimized: false, profile: false, perturb: None }
    }
}

/// A run that had no undefined behaviour.
#[derive(Clone, Debug)]
pub struct Run {
    /// The results of the run. A correct compiler's may differ, so check with [`Self::compare`].
    pub outputs: Outputs,
    /// How many instructions and branches all invocations executed.
    pub executed: u64,
    /// How often each part ran, if [`Options::profile`] asked.
    pub profile: Option<Counts>,
    results: Vec<case::Recorded>,
}

impl Run {
    /// Finds the first lane of `actual` that no correct compiler could have given.
    ///
    /// A float may be off by its error bound, a zero may have either sign unless its sign is known,
    /// and a computed NaN may have any NaN's bits.
    pub fn compare(&self, actual: &Outputs) -> Result<(), Difference> {
        self.results.iter().try_for_each(|result| result.compare(&self.outputs, actual))
    }

    /// The bits of each lane of a result, and how far off it may be. Any other variable has none.
    pub(crate) fn lanes(&self, variable: VarId) -> impl Iterator<Item = (u64, f64)> {
        let results = self.results.iter().filter(move |result| result.variable == variable);
        results
            .flat_map(move |result| self.outputs[&variable].iter().copied().zip(result.distances()))
    }

    /// Compares with a run of what passes made of the same case. Besides keeping the values, the
    /// passes must leave exact results exact: dropping an `exact` flag is wrong even though the
    /// interpreter then computes the same bits.
    pub fn compare_optimized(&self, optimized: &Self) -> Result<(), Mismatch> {
        self.compare(&optimized.outputs)?;
        for old in &self.results {
            if let Some(new) = optimized.results.iter().find(|new| new.variable == old.variable) {
                old.check_still_exact(new)?;
            }
        }
        Ok(())
    }
}

/// Runs a case, which must be valid.
pub fn run(case: &Case, semantics: Semantics) -> Result<Run, Undefined> {
    run_with(case, &Options::new(semantics))
}

/// Runs a case, which must be valid, with options.
pub fn run_with(case: &Case, options: &Options) -> Result<Run, Undefined> {
    case::run(case, options)
}
