//! Measures what generated cases contain, and how much of that runs and affects the outputs.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::AddAssign;

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::emit;
use crate::interpret::{self, Counts, Options, Run};
use crate::ir::analysis::{Control, Ingredient, Usage};
use crate::ir::{Case, ConstructKind, Defs, FunctionId, InstId, Location, Profile, Semantics};

/// What a valid case contains, as names such as `op:iadd`, `mode:ssbo` and `control:loop`.
pub fn features(case: &Case) -> BTreeSet<String> {
    Usage::of(&case.module).ingredients().map(|ingredient| ingredient.to_string()).collect()
}

/// How many of some things have a property.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    /// How many have the property.
    pub part: u64,
    /// How many there are in all.
    pub whole: u64,
}

impl Share {
    /// From 0 to 100; 0 if there are none.
    pub fn percent(self) -> f64 {
        100.0 * self.part as f64 / self.whole.max(1) as f64
    }

    fn count(&mut self, has_it: bool) {
        *self += Self { part: has_it.into(), whole: 1 };
    }
}

impl AddAssign for Share {
    fn add_assign(&mut self, other: Self) {
        self.part += other.part;
        self.whole += other.whole;
    }
}

/// Totals over many cases. It displays as a table.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Stats {
    /// The cases that ran without undefined behaviour. Undefined cases are left out of every other
    /// field.
    pub defined: Share,
    /// For each name that [`features`] gives, its occurrences that some invocation executed.
    pub rows: BTreeMap<String, Share>,
    /// The instructions that some invocation executed.
    pub executed: Share,
    /// The loops that ran three times or more, not counting a last trip that only reaches a test.
    pub iterating_loops: Share,
    /// In each case, one is added to a random executed value. This counts the cases in which that
    /// changes an output.
    pub observed: Share,
    /// The cases in which adding one makes the run undefined instead. They do not count as
    /// observed.
    pub upsetting: Share,
    /// The opcodes in the cases' SPIR-V.
    pub opcodes: BTreeSet<u16>,
}

impl Stats {
    /// Runs a valid case, and counts it.
    pub fn add(&mut self, case: &Case, semantics: Semantics) {
        let run = interpret::run_with(case, &Options { profile: true, ..Options::new(semantics) });
        self.defined.count(run.is_ok());
        if let Ok(run @ Run { profile: Some(counts), .. }) = &run {
            let values = self.add_census(case, counts);
            self.add_perturbation(case, semantics, run, &values);
            self.add_opcodes(case, semantics);
        }
    }

    /// Adds another set of totals to these.
    pub fn merge(&mut self, other: &Self) {
        self.defined += other.defined;
        self.executed += other.executed;
        self.iterating_loops += other.iterating_loops;
        self.observed += other.observed;
        self.upsetting += other.upsetting;
        self.opcodes.extend(&other.opcodes);
        for (name, &share) in &other.rows {
            *self.rows.entry(name.clone()).or_default() += share;
        }
    }

    /// The parts of the IR that no case executed. `unreachable` must never run, so it is listed only
    /// if no case has it.
    pub fn unreached(&self) -> Vec<String> {
        let never_runs = Ingredient::Control(Control::Unreachable).to_string();
        let is_unreached = |(name, share): &(String, Share)| {
            if *name == never_runs { share.whole == 0 } else { share.part == 0 }
        };
        self.table().into_iter().filter(is_unreached).map(|(name, _)| name).collect()
    }

    /// The rows, and a row of zeros for each part of the IR that has none.
    fn table(&self) -> BTreeMap<String, Share> {
        let zeros = Ingredient::all().into_iter().map(|row| (row.to_string(), Share::default()));
        zeros.chain(self.rows.clone()).collect()
    }

    /// Counts instructions and constructs. Gives the executed instructions that yield numbers.
    fn add_census(&mut self, case: &Case, counts: &Counts) -> Vec<(FunctionId, InstId)> {
        let mut rows = FxHashMap::<Ingredient, Share>::default();
        let mut count = |row, ran| rows.entry(row).or_default().count(ran);
        let mut values = Vec::new();
        count(Ingredient::of_stage(case.module.stage), true);
        case.module.for_each_spelling(|location, spellings| {
            // Only an instruction can fail to run. Whatever else is spelled is always compiled.
            let ran =
                !matches!(location, Location::Inst(id, inst) if counts.executions(id, inst) == 0);
            for spelling in spellings {
                count(Ingredient::Spelling(spelling), ran);
            }
        });
        for (id, function) in &case.module.functions {
            let defs = Defs::new(function);
            function.for_each_inst(|_, inst_id, inst| {
                let ran = counts.executions(id, inst_id) > 0;
                self.executed.count(ran);
                Ingredient::of_inst(&case.module, function, &defs, inst, &mut |row| {
                    count(row, ran)
                });
                if ran && inst.dest.and_then(|dest| dest.ty.data()?.scalar()).is_some() {
                    values.push((id, inst_id));
                }
            });
            function.body.for_each_construct(&mut |_, construct| {
                let blocks = construct.kind.regions().flat_map(|region| region.blocks());
                let mut inside = blocks.flat_map(|block| &function.blocks[block].insts);
                let ran = inside.any(|&inst| counts.executions(id, inst) > 0);
                Ingredient::of_construct(&construct.kind, &mut |row| count(row, ran));
                if let ConstructKind::Loop { break_if, .. } = construct.kind {
                    let least = 3 + u64::from(break_if.is_none());
                    self.iterating_loops.count(counts.iterations(id, construct.merge) >= least);
                }
            });
        }
        for (row, share) in rows {
            *self.rows.entry(row.to_string()).or_default() += share;
        }
        values
    }

    fn add_perturbation(
        &mut self,
        case: &Case,
        semantics: Semantics,
        run: &Run,
        values: &[(FunctionId, InstId)],
    ) {
        // The choice depends on the case alone, so totals do not depend on how cases are split up.
        let Some(&chosen) = values.choose(&mut ChaCha8Rng::seed_from_u64(run.executed)) else {
            return;
        };
        let options = Options { perturb: Some(chosen), optimized: true, ..Options::new(semantics) };
        let changed = interpret::run_with(case, &options);
        self.upsetting.count(changed.is_err());
        self.observed.count(changed.is_ok_and(|changed| run.compare(&changed.outputs).is_err()));
    }

    fn add_opcodes(&mut self, case: &Case, semantics: Semantics) {
        const HEADER: usize = 5;
        let Ok(words) = emit::spirv::emit(case, &Profile { semantics, ..Profile::FULL }) else {
            return;
        };
        let mut rest = &words[HEADER..];
        // An instruction's first word holds its length in the high half and its opcode in the low.
        while let Some(&first) = rest.first() {
            self.opcodes.insert(first as u16);
            rest = &rest[(first >> 16) as usize..];
        }
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:<40}{:>12}{:>12}", "feature", "generated", "executed")?;
        for (name, share) in self.table() {
            writeln!(f, "{name:<40}{:>12}{:>12}", share.whole, share.part)?;
        }
        writeln!(f)?;
        for (label, share) in [
            ("cases without undefined behaviour", self.defined),
            ("instructions executed", self.executed),
            ("loops that run three times or more", self.iterating_loops),
            ("changed values that change an output", self.observed),
            ("changed values that make a run undefined", self.upsetting),
        ] {
            writeln!(f, "{label:<40}{:>11.1}%  of {}", share.percent(), share.whole)?;
        }
        writeln!(f, "{:<40}{:>12}", "distinct SPIR-V opcodes", self.opcodes.len())?;
        writeln!(f, "{:<40}{:>12}", "features never executed", self.unreached().len())
    }
}
