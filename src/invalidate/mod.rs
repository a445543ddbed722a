//! Makes a valid case invalid in one known way, to test that a validator rejects it.
//!
//! This module shares no code with the validator, not even the limits: both follow `docs/rules.md`.
//! A limit is exceeded by exactly one. An existing instruction or variable is changed where
//! possible; otherwise a valid one is added first. The case then breaks the chosen rule and no
//! other.

mod addresses;
mod calls;
mod composites;
mod control;
mod cursor;
mod data;
mod memory;
mod samples;
mod ssa;
mod structure;
mod textures;
mod values;
mod variables;

use arbitrary::Unstructured;

use crate::ir::{Case, Stage};
use cursor::Breaker;

/// The stages in which a rule can be broken on its own.
#[derive(Clone, Copy)]
enum Stages {
    All,
    Compute,
    Graphics,
    Fragment,
}

impl Stages {
    fn contains(self, stage: Stage) -> bool {
        match self {
            Self::All => true,
            Self::Compute => matches!(stage, Stage::Compute { .. }),
            Self::Graphics => matches!(stage, Stage::Vertex | Stage::Fragment),
            Self::Fragment => stage == Stage::Fragment,
        }
    }
}

/// A rule's name, where it can be broken, and how.
type Row = (&'static str, Stages, fn(&mut Breaker));

const TOPICS: &[&[Row]] = &[
    memory::ROWS,
    variables::ROWS,
    ssa::ROWS,
    values::ROWS,
    composites::ROWS,
    addresses::ROWS,
    control::ROWS,
    calls::ROWS,
    textures::ROWS,
    data::ROWS,
    structure::ROWS,
];

/// Breaks one rule of a valid case at a random place, and gives the rule's name, which also
/// goes in [`Case::breaks`].
///
/// It never fails. Once `u` runs out it makes the first of each choice, so give it bytes that the
/// generator has not used up; 256 are plenty.
pub fn break_rule(u: &mut Unstructured, case: &mut Case) -> &'static str {
    let stage = case.module.stage;
    let rows = TOPICS.iter().copied().flatten();
    let mut breaker = Breaker::new(u, case);
    let &(rule, _, break_it) = breaker.pick(rows.filter(|(_, stages, _)| stages.contains(stage)));
    breaker.go_anywhere();
    break_it(&mut breaker);
    case.breaks = Some(rule.into());
    rule
}
