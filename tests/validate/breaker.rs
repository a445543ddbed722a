//! Tests the rule breaker and the validator against each other: the validator must report exactly
//! the rule that was broken.

use std::collections::BTreeSet;

use arbitrary::Unstructured;
use shadersmith::generate::{self, Config};
use shadersmith::invalidate::break_rule;
use shadersmith::ir::Profile;
use shadersmith::validate::{self, FAULTS, Rule};
use shadersmith::{Case, text};
use strum::VariantArray;

use crate::broken_rules;
use crate::files::edge_cases;
use crate::structure::UNSPELLABLE;

pub fn generated(count: u64) -> impl Iterator<Item = Case> {
    let config = Config { profile: Profile::FULL, size: 40, passes: Vec::new() };
    (0..count).map(move |seed| generate::from_seed(seed, &config))
}

fn broken_by(bytes: &[u8], mut case: Case) -> (Rule, Case) {
    let name = break_rule(&mut Unstructured::new(bytes), &mut case);
    (name.parse().unwrap_or_else(|_| panic!("no rule is called `{name}`")), case)
}

/// Each case broken in several ways.
fn broken(
    cases: impl IntoIterator<Item = Case>,
    ways: usize,
) -> impl Iterator<Item = (Rule, Case)> {
    let cases = cases.into_iter().flat_map(move |case| std::iter::repeat_n(case, ways));
    (1 << 32..).zip(cases).map(|(seed, case)| broken_by(&generate::bytes(seed, 0), case))
}

#[track_caller]
fn assert_breaks_only(rule: Rule, case: &Case) {
    let found = BTreeSet::from_iter(broken_rules(case));
    let errors = || validate::case(case).err().unwrap_or_default();
    assert!(found == [rule].into(), "{}\nbreaks {rule}: {:#?}", text::print(case), errors());
}

fn assert_every_rule_is_drawn_and_caught(broken: impl Iterator<Item = (Rule, Case)>) {
    let mut missing = BTreeSet::from_iter(Rule::VARIANTS);
    for (rule, case) in broken {
        assert_breaks_only(rule, &case);
        missing.remove(&rule);
    }
    assert!(missing.is_empty(), "never drawn: {missing:?}");
}

#[test]
pub fn generated_cases_break_exactly_the_chosen_rule() {
    assert_every_rule_is_drawn_and_caught(broken(generated(2000), 5));
}

#[test]
fn edge_cases_break_exactly_the_chosen_rule() {
    assert_every_rule_is_drawn_and_caught(broken(edge_cases(), 1000));
}

#[test]
fn any_bytes_will_do() {
    for case in edge_cases() {
        let runs = (0..=255).flat_map(|byte| [vec![byte], vec![byte; 64]]);
        for bytes in runs.chain([Vec::new()]) {
            let (rule, case) = broken_by(&bytes, case.clone());
            assert_breaks_only(rule, &case);
        }
    }
}

#[test]
fn a_break_survives_printing_and_parsing() {
    for (rule, case) in broken(generated(1000), 3) {
        let source = text::print(&case);
        let mut listed = BTreeSet::new();
        let listed_once = case.module.listed().all(|id| listed.insert(id));
        if listed_once && !UNSPELLABLE.contains(&rule) {
            let parsed = text::parse(&source).unwrap_or_else(|error| panic!("{source}\n{error}"));
            assert_eq!(parsed.breaks, Some(rule.to_string()));
            assert_breaks_only(rule, &parsed);
        }
    }
}

#[test]
fn each_planted_fault_lets_a_broken_case_through() {
    let mut hidden = FAULTS.to_vec();
    for (_, case) in broken(generated(2000), 5) {
        hidden.retain(|&fault| validate::case_with_fault(&case, Some(fault)).is_err());
        if hidden.is_empty() {
            return;
        }
    }
    panic!("never exposed: {hidden:?}");
}
