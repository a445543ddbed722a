//! Steering a campaign around the failures that it keeps meeting.
//!
//! A case that dies on a common bug tests nothing that comes after it. So the campaign notes what each
//! case contains, and learns rules such as "a loop and `--loop-fusion` mostly crash". A worker draws
//! again when its case matches a rule. It lets some such cases through, since other bugs may lie
//! behind the same rule, and so that the rule stays under test.
//!
//! Lessons are learned at fixed positions in the run, and apply from later fixed positions. So the
//! cases of a run do not depend on the number of workers, and workers seldom wait for a lesson.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use roaring::RoaringBitmap as Cases;
use shadersmith::check::Kind;

use crate::worker::{Checked, Outcome, Rule};

/// The first lesson is learned from this many cases, and each later one when the run is twice as long.
const FIRST_LESSON: u64 = 64;
const LESSONS: usize = 26;
/// How many of the latest cases a lesson is learned from.
const MEMORY: u32 = 1 << 14;

/// A rule must explain this many failures, and this share of all cases.
const LEAST_FAILURES: f64 = 6.0;
const LEAST_SHARE: f64 = 0.005;
/// A trait joins a rule if it explains this much, in nats. Among a thousand traits, one explains about
/// seven by chance.
const LEAST_GAIN: f64 = 8.0;
const MOST_TRAITS: usize = 3;
const MOST_RULES_FOR_A_SYMPTOM: usize = 6;
/// A rule is kept if the cases that match it lose this share of their time.
const LEAST_LOSS: f64 = 0.15;
/// A hang takes the time of many cases, so its rule needs only this share of the usual evidence.
const HANG_COST: f64 = 20.0;
const HANG_EVIDENCE: f64 = 0.5;
/// At least this share of the cases that match a rule are let through.
const LEAST_LET_THROUGH: f64 = 0.125;

/// The rules for each stretch of a run.
#[derive(Default)]
pub(super) struct Lessons([OnceLock<Vec<Rule>>; LESSONS]);

impl Lessons {
    /// The rules for the case at a position. This waits until they have been learned.
    pub fn at(&self, position: u64) -> Vec<Rule> {
        let applies = |lesson: &usize| position >= (FIRST_LESSON << lesson) * 3 / 2;
        (0..LESSONS).rfind(applies).map_or(Vec::new(), |lesson| self.0[lesson].wait().clone())
    }

    /// Learns any lesson that is due now that `done` cases are in the history.
    pub fn learn(&self, history: &History, done: u64) {
        if let Some(lesson) = (0..LESSONS).find(|lesson| FIRST_LESSON << lesson == done) {
            self.0[lesson].get_or_init(|| history.rules());
        }
    }

    /// Lets go of the workers that wait for a lesson, and gives the latest rules.
    pub fn finish(&self) -> Vec<Rule> {
        let latest = self.0.iter().rev().find_map(OnceLock::get).cloned();
        for lesson in &self.0 {
            lesson.get_or_init(Vec::new);
        }
        latest.unwrap_or_default()
    }
}

/// What the latest cases contained, and how they ended.
#[derive(Default)]
pub(super) struct History {
    next: u32,
    all: Cases,
    traits: BTreeMap<String, Cases>,
    /// The cases that ended with each signature, or were skipped for each reason.
    symptoms: BTreeMap<String, Cases>,
    hangs: Cases,
    /// The cases that matched a rule. Each stands for several that were drawn again.
    let_through: Cases,
}

impl History {
    pub fn add(&mut self, Checked { outcome, traits, matches_a_rule, .. }: &Checked) {
        let case = self.next;
        self.next = case.wrapping_add(1);
        if case.is_multiple_of(MEMORY / 4) {
            let named = self.traits.values_mut().chain(self.symptoms.values_mut());
            for cases in named.chain([&mut self.all, &mut self.hangs, &mut self.let_through]) {
                cases.remove_range(..case.saturating_sub(MEMORY));
            }
        }
        self.all.insert(case);
        for name in traits {
            self.traits.entry(name.clone()).or_default().insert(case);
        }
        self.let_through.extend(matches_a_rule.then_some(case));
        let symptom = match outcome {
            Outcome::Failed(failure, _) => {
                self.hangs.extend((failure.signature.kind == Kind::Hang).then_some(case));
                failure.signature.to_string()
            }
            Outcome::Skipped(reason) => reason.clone(),
            Outcome::Passed { .. } | Outcome::Unusable(_) => return,
        };
        self.symptoms.entry(symptom).or_default().insert(case);
    }

    /// For each symptom, finds the best rule, sets aside the cases that match it, and goes on.
    fn rules(&self) -> Vec<Rule> {
        let mut rules = Vec::new();
        for (symptom, failed) in &self.symptoms {
            let is_hang = !failed.is_disjoint(&self.hangs);
            let (cost, evidence) = if is_hang { (HANG_COST, HANG_EVIDENCE) } else { (1.0, 1.0) };
            let mut rest = self.all.clone();
            for _ in 0..MOST_RULES_FOR_A_SYMPTOM {
                let (traits, matching) = self.narrow(&rest, failed, evidence);
                let explained = &matching & failed;
                let unseen =
                    explained.intersection_len(&self.let_through) as f64 / LEAST_LET_THROUGH;
                let share = cost * (explained.len() as f64 + unseen) / self.all.len() as f64;
                let loss = cost * risk(explained.len(), matching.len());
                if traits.is_empty() || share < LEAST_SHARE || loss < LEAST_LOSS {
                    break;
                }
                let let_through = (1.0 - loss.min(1.0)).powi(2).max(LEAST_LET_THROUGH);
                rules.push(Rule { around: symptom.clone(), traits, let_through, is_hang });
                rest -= matching;
            }
        }
        rules
    }

    /// The few traits that best pick the failing cases out of `cases`, and the cases that have them all.
    /// Each is chosen by its information gain, as in the rule learner FOIL.
    fn narrow(&self, cases: &Cases, failed: &Cases, evidence: f64) -> (Vec<String>, Cases) {
        let (mut traits, mut matching) = (Vec::new(), cases.clone());
        while traits.len() < MOST_TRAITS {
            let failing = &matching & failed;
            let before = risk(failing.len(), matching.len());
            let gains = self.traits.iter().filter_map(|(name, cases)| {
                let failures = cases.intersection_len(&failing);
                let after = || risk(failures, cases.intersection_len(&matching));
                (failures as f64 >= LEAST_FAILURES * evidence)
                    .then(|| (failures as f64 * (after() / before).ln(), name, cases))
            });
            let best = gains.max_by(|first, second| first.0.total_cmp(&second.0));
            let Some((_, name, cases)) = best.filter(|&(gain, ..)| gain >= LEAST_GAIN * evidence)
            else {
                break;
            };
            traits.push(name.clone());
            matching &= cases;
        }
        (traits, matching)
    }
}

/// The chance that a case fails, estimated low while there are few to go by.
fn risk(failures: u64, cases: u64) -> f64 {
    failures as f64 / (cases as f64 + 2.0)
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// The rules that 1,000 cases teach, each of which has about a third of 200 traits.
    fn learned(fails: impl Fn(&[String], &mut ChaCha8Rng) -> bool) -> Vec<String> {
        let (mut history, mut rng) = (History::default(), ChaCha8Rng::seed_from_u64(1));
        for _ in 0..1000 {
            let traits =
                Vec::from_iter((0..200).filter(|_| rng.random_ratio(1, 3)).map(|n| format!("{n}")));
            let outcome = match fails(&traits, &mut rng) {
                true => Outcome::Skipped("no".into()),
                false => Outcome::Passed { passes: 0, executed: 0 },
            };
            history.add(&Checked { traits, ..outcome.into() });
        }
        let sorted = |mut traits: Vec<String>| {
            traits.sort();
            traits.join(" ")
        };
        history.rules().into_iter().map(|rule| sorted(rule.traits)).collect()
    }

    #[test]
    fn each_cause_of_a_symptom_gets_a_rule() {
        let has = |traits: &[String], name: &str| traits.iter().any(|own| own == name);
        let rules = learned(|it, _| has(it, "7") || (has(it, "20") && has(it, "30")));
        assert_eq!(rules, ["7", "20 30"]);
    }

    #[test]
    fn failures_that_nothing_explains_teach_nothing() {
        assert_eq!(learned(|_, _| true), [""; 0]);
        assert_eq!(learned(|_, rng| rng.random_ratio(1, 50)), [""; 0]);
    }
}
