//! Making and checking the cases of a search, in a worker.

use std::ops::RangeInclusive;
use std::time::Instant;

use anyhow::Result;
use arbitrary::Unstructured;
use shadersmith::check::{Checker, Phase, stats};
use shadersmith::ir::Profile;
use shadersmith::text::Document;
use shadersmith::{Case, mutate, validate};
use shadersmith_harness::{self as harness, Edges};

use super::modules::ModuleCase;
use super::protocol::{Batch, Change, Checked, Entry, Outcome, Terms, Work};
use super::steer::{Drawn, pass_trait};
use super::{Tester, adopt, document};

/// How many mutations [`Change::Code`] and [`Change::MuchCode`] make to a case.
const FEW_MUTATIONS: RangeInclusive<usize> = 1..=4;
const MANY_MUTATIONS: usize = 16;

/// What a piece of work stands for, or else why it gives nothing to check.
pub(super) type Made = Result<Program, Outcome>;

/// An [`Entry`] that has been read, with the passes that it is to be compiled with.
#[expect(clippy::large_enum_variant, reason = "there is only one at a time")]
pub(super) enum Program {
    Case(Case),
    Module(ModuleCase),
}

impl Tester {
    pub(super) fn search_all(
        &mut self,
        checker: &Checker<'_>,
        works: &[Work],
        terms: &Terms,
    ) -> Result<Batch> {
        let mut batch = Batch::default();
        let before = self.outside_time();
        for work in works {
            let start = Instant::now();
            let Drawn { program, traits, matches_a_rule, redrawn } =
                self.draw(checker, work, terms);
            let time_to_make = start.elapsed();
            let may_hang = terms.hung_passes.iter().any(|pass| traits.contains(&pass_trait(pass)));
            let hurried = may_hang.then(|| Terms { is_hurried: true, ..terms.clone() });
            let terms = hurried.as_ref().unwrap_or(terms);
            let (outcome, edges) = match &program {
                Ok(Program::Case(case)) => {
                    self.search_case(checker, case, work, terms, &mut batch)?
                }
                Ok(Program::Module(case)) => self.search_module(checker, case, terms)?,
                Err(outcome) => (outcome.clone(), Edges::new()),
            };
            let has_failed = matches!(outcome, Outcome::Failed(..) | Outcome::Unusable(_));
            // A stored module comes back with the passes and inputs that it was given.
            let may_join = !edges.is_empty() || matches!(work, Work::Stored(Entry::Module(_)));
            let is_wanted = has_failed || (terms.is_guided && may_join);
            let entry = program.ok().filter(|_| is_wanted).map(|program| self.entry(program));
            batch.checked.push(Checked {
                outcome,
                entry,
                edges,
                time: start.elapsed(),
                time_to_make,
                traits,
                matches_a_rule,
                redrawn,
            });
        }
        batch.outside_time = self.outside_time() - before;
        Ok(batch)
    }

    /// What a piece of work stands for, unless making it fails.
    pub(super) fn entry_for(
        &self,
        checker: &Checker<'_>,
        work: &Work,
        terms: &Terms,
    ) -> Option<Entry> {
        self.draw(checker, work, terms).program.ok().map(|program| self.entry(program))
    }

    fn entry(&self, program: Program) -> Entry {
        match program {
            Program::Case(case) => Entry::Case(document(case, self.name()).to_string()),
            Program::Module(case) => Entry::Module(case.entry(self.name())),
        }
    }

    pub(super) fn make(&self, checker: &Checker<'_>, work: &Work, terms: &Terms) -> Made {
        let make = || match work {
            Work::Fresh { seed } => {
                log::debug!("checking the case of seed {seed}");
                Ok(self.finish(self.generate_and_mutate(*seed, terms.size), terms))
            }
            Work::Stored(Entry::Case(text)) => Ok(self.finish(self.read(text)?, terms)),
            Work::Mutant { seed, parent: Entry::Case(parent), donor, change } => {
                let donor = match donor {
                    Entry::Case(text) => self.read(text).ok(),
                    Entry::Module(_) => None,
                };
                let mutant = self.mutant(self.read(parent)?, donor, *change, *seed, terms.size);
                Ok(self.finish(mutant, terms))
            }
            Work::Stored(Entry::Module(entry)) => or_skipped(self.stored_module(entry, terms)),
            Work::Mutant { seed, parent: Entry::Module(parent), donor, change } => {
                let donor = match donor {
                    Entry::Module(donor) => Some(donor),
                    Entry::Case(_) => None,
                };
                or_skipped(self.mutant_module(parent, donor, *change, *seed, terms))
            }
        };
        let made = checker.step(Phase::Generate.name(), make);
        made.unwrap_or_else(|panic| match work {
            Work::Fresh { .. } => Err(Outcome::Unusable(*panic)),
            // There is no case to file, and no seed that would repeat it.
            Work::Stored(_) | Work::Mutant { .. } => {
                log::debug!("{panic}");
                let place = &panic.signature.symptom;
                Err(Outcome::Skipped(format!("shadersmith panicked while making it: {place}")))
            }
        })
    }

    fn read(&self, text: &str) -> Result<Case, Outcome> {
        let Ok((document, _)) = Document::parse(text) else {
            return Err(Outcome::Skipped("a stored case does not parse".into()));
        };
        let (case, profile) = (adopt(&document, self.name()), self.profile());
        if profile != Profile::FULL
            && document.target.as_deref() != Some(self.name())
            && validate::case(&case).is_ok()
            && let Some(feature) = mutate::unproven_feature(&case, &profile)
        {
            return Err(Outcome::Skipped(format!("a case for another target may need {feature}")));
        }
        Ok(case)
    }

    /// Gives a case the passes that the user named, and takes away those that would change its meaning.
    fn finish(&self, mut case: Case, terms: &Terms) -> Program {
        let mut passes = terms.passes.clone().unwrap_or(std::mem::take(&mut case.passes));
        if let Self::Outside(session, _) = self {
            passes.retain(|pass| session.target().pass_suits(pass, &case));
        }
        Program::Case(Case { passes, ..case })
    }

    fn mutant(
        &self,
        mut case: Case,
        donor: Option<Case>,
        change: Change,
        seed: u64,
        size: usize,
    ) -> Case {
        let bytes = mutate::bytes(seed);
        let mut u = Unstructured::new(&bytes);
        let count = match change {
            Change::Passes if matches!(self, Self::Outside(..)) => 0,
            // The built-in optimizer's passes are changed by a mutation like any other.
            Change::Passes | Change::Code => u.int_in_range(FEW_MUTATIONS).unwrap_or(1),
            Change::MuchCode => MANY_MUTATIONS,
            Change::Program => {
                return Case { passes: case.passes, ..self.generate_and_mutate(seed, size) };
            }
        };
        let mut passes = case.passes.clone();
        if count > 0
            && let Some(mutated) =
                mutate::repeatedly(&mut u, &case, donor.as_ref(), &self.config(size), count)
        {
            case = mutated.case;
        }
        if let Self::Outside(session, _) = self {
            if change == Change::Passes || passes.is_empty() {
                passes = session.target().vary_passes(&passes, seed);
            }
            case.passes = passes;
        }
        // The parent's seed does not generate this case.
        case.origin.seed = None;
        case
    }

    fn search_case(
        &mut self,
        checker: &Checker<'_>,
        case: &Case,
        work: &Work,
        terms: &Terms,
        batch: &mut Batch,
    ) -> Result<(Outcome, Edges)> {
        let searched = self.search(checker, case, terms);
        if matches!(work, Work::Stored(_))
            && let Some(flaw) = flaw(&searched)
        {
            return Ok((Outcome::Skipped(format!("a stored case {flaw}")), Edges::new()));
        }
        let (outcome, edges) = searched?;
        let has_passed = matches!(outcome, Outcome::Passed { .. });
        if has_passed && batch.features.is_empty() && case.breaks.is_none() {
            batch.features = stats::features(case);
        }
        Ok((outcome, edges))
    }
}

fn or_skipped(module: Result<ModuleCase>) -> Made {
    module.map(Program::Module).map_err(|reason| Outcome::Skipped(reason.to_string()))
}

/// What is wrong with a case itself. In one that we made, that is a bug of ours, but anyone may have
/// written a stored case.
fn flaw(searched: &Result<(Outcome, Edges)>) -> Option<String> {
    match searched {
        Ok((Outcome::Unusable(failure), _)) => {
            Some(format!("is invalid or undefined: {}", failure.signature.symptom))
        }
        Ok(_) => None,
        Err(error) => match error.downcast_ref() {
            Some(harness::Error::UnknownPass { .. }) => {
                Some("names a pass that the target does not list".into())
            }
            _ => None,
        },
    }
}
