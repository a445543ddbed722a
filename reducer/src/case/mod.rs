//! Reducing IR cases: the module, its inputs and its passes.
//!
//! A move need not keep the case valid or defined. Every candidate is validated and interpreted
//! before the test sees it, so the test only ever gets valid cases with no undefined behaviour.

mod draft;
mod moves;
mod passes;
mod size;

use std::hash::BuildHasher;
use std::sync::OnceLock;

use rustc_hash::FxBuildHasher;
use shadersmith::interpret::{self, Counts, Options};
use shadersmith::ir::analysis::Liveness;
use shadersmith::ir::{Defs, Function, FunctionId, InstId, PrimaryMap, Semantics};
use shadersmith::{Case, text};

use crate::engine::{self, Event, Limits, Reduced, Subject};

/// A valid case, with the facts about it that moves need.
pub struct Candidate {
    /// The case, compacted.
    pub case: Case,
    semantics: Semantics,
    defs: OnceLock<PrimaryMap<FunctionId, Defs>>,
    counts: OnceLock<Option<Counts>>,
    liveness: OnceLock<PrimaryMap<FunctionId, Liveness>>,
}

impl Candidate {
    fn new(mut case: Case, semantics: Semantics) -> Self {
        case.compact();
        let (defs, counts, liveness) = Default::default();
        Self { case, semantics, defs, counts, liveness }
    }

    fn defs(&self, function: FunctionId) -> &Defs {
        &self.defs.get_or_init(|| self.case.module.functions.values().map(Defs::new).collect())
            [function]
    }

    /// How often each instruction ran, and the first value that each gave.
    fn counts(&self) -> Option<&Counts> {
        let options = Options { profile: true, ..Options::new(self.semantics) };
        self.counts.get_or_init(|| interpret::run_with(&self.case, &options).ok()?.profile).as_ref()
    }

    /// Whether no effect or branch needs `inst`. Gives `false` for an instruction that this case
    /// lacks, such as one that an edit added.
    fn is_dead(&self, function: FunctionId, inst: InstId) -> bool {
        let functions = &self.case.module.functions;
        let of = |function: &Function| Liveness::new(function, |_, inst| inst.kind.has_effect());
        let liveness = self.liveness.get_or_init(|| functions.values().map(of).collect());
        functions[function].insts.is_valid(inst) && !liveness[function].is_live(inst)
    }
}

impl Subject for Candidate {
    type Size = size::Size;

    const FIRST_RESOLUTION: usize = 32;

    fn size(&self) -> size::Size {
        size::of(&self.case)
    }

    fn fingerprint(&self) -> u64 {
        FxBuildHasher.hash_one(text::print(&self.case))
    }
}

/// The smallest case that can be found for which `is_interesting` holds, as it must for `case`.
///
/// `case` must be valid, and defined under `semantics`.
pub fn reduce(
    case: &Case,
    semantics: Semantics,
    limits: &Limits<'_>,
    is_interesting: impl Fn(&Case) -> bool + Sync,
) -> Case {
    reduce_watched(case, semantics, limits, is_interesting, &mut |_| {}).best.case
}

/// As [`reduce`], and reports progress to `watch`.
pub fn reduce_watched(
    case: &Case,
    semantics: Semantics,
    limits: &Limits<'_>,
    is_interesting: impl Fn(&Case) -> bool + Sync,
    watch: &mut dyn FnMut(Event<'_, Candidate>),
) -> Reduced<Candidate> {
    let test = |candidate: &Candidate| {
        interpret::run(&candidate.case, semantics).is_ok() && is_interesting(&candidate.case)
    };
    // Drop the seed, because it will not generate the edited case.
    let mut start = case.clone();
    start.origin.seed = None;
    engine::reduce(Candidate::new(start, semantics), &moves::all(), limits, &test, watch)
}
