//! Drawing a case again if the campaign's rules say that it would meet a common failure.

use std::collections::BTreeSet;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use shadersmith::check::{Checker, stats};
use shadersmith::ir::analysis::Ingredient;

use super::Tester;
use super::protocol::{Terms, Work};
use super::work::{Made, Program};

/// After this many draws, the case is checked whatever it matches.
const MOST_DRAWS: u64 = 8;

/// The program for a piece of work, and how it was come by.
pub(super) struct Drawn {
    pub program: Made,
    pub traits: Vec<String>,
    pub matches_a_rule: bool,
    pub redrawn: u64,
}

/// The trait of the cases that have this pass.
pub(super) fn pass_trait(pass: &str) -> String {
    format!("pass:{pass}")
}

impl Tester {
    pub(super) fn draw(&self, checker: &Checker<'_>, work: &Work, terms: &Terms) -> Drawn {
        let (mut work, mut redrawn) = (work.clone(), 0);
        loop {
            let program = self.make(checker, &work, terms);
            let (Ok(made), Some(rules)) = (&program, &terms.rules) else {
                return Drawn { program, traits: Vec::new(), matches_a_rule: false, redrawn };
            };
            let traits = self.traits(made);
            let matching =
                rules.iter().filter(|rule| rule.traits.iter().all(|it| traits.contains(it)));
            let let_through = matching.map(|rule| rule.let_through).reduce(f64::min);
            if let (Work::Fresh { seed } | Work::Mutant { seed, .. }, Some(share)) =
                (&mut work, let_through)
            {
                // The case was made from the same seed, so these choices take a stream of their own.
                let mut rng = ChaCha8Rng::seed_from_u64(*seed);
                rng.set_stream(2);
                if redrawn + 1 < MOST_DRAWS && !rng.random_bool(share) {
                    (*seed, redrawn) = (rng.random(), redrawn + 1);
                    continue;
                }
            }
            let (traits, matches_a_rule) = (Vec::from_iter(traits), let_through.is_some());
            return Drawn { program, traits, matches_a_rule, redrawn };
        }
    }

    /// The names of all that a program contains, and of its passes.
    fn traits(&self, program: &Program) -> BTreeSet<String> {
        let (mut traits, passes) = match program {
            Program::Case(case) => {
                let spellings = case.module.all_spellings().iter();
                let spellings = spellings.map(|it| Ingredient::Spelling(it).to_string());
                (stats::features(case).into_iter().chain(spellings).collect(), &case.passes)
            }
            Program::Module(case) => {
                let opcodes = case.module.insts.iter().map(|inst| inst.op);
                let names = BTreeSet::from_iter(opcodes).into_iter().map(|op| format!("Op{op:?}"));
                (BTreeSet::from_iter(names), &case.passes)
            }
        };
        if let Self::Outside(session, _) = self {
            let expanded = session.target().expand_passes(passes);
            traits.extend(expanded.iter().chain(passes).map(|pass| pass_trait(pass)));
        }
        traits
    }
}
