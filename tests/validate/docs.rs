//! Keeps `docs/rules.md` in step with the code.

use shadersmith::validate::{FAULTS, Rule};
use strum::VariantArray;

const PAGE: &str = include_str!("../../docs/rules.md");

/// The first two cells of each table row that starts with a name.
fn entries(text: &str) -> Vec<(String, &str)> {
    let rows = text.lines().filter_map(|line| line.strip_prefix("| `")?.split_once("` | "));
    rows.map(|(name, rest)| (name.into(), rest.split(" |").next().unwrap())).collect()
}

#[test]
fn the_page_lists_each_rule_and_fault_with_its_summary() {
    let (rules, faults) = PAGE.split_once("## Testing the validator").unwrap();
    let expected = Rule::VARIANTS.iter().map(|rule| (rule.to_string(), rule.summary()));
    assert_eq!(entries(rules), expected.collect::<Vec<_>>());
    let expected = FAULTS.iter().map(|fault| (fault.name.to_string(), fault.mistake));
    assert_eq!(entries(faults), expected.collect::<Vec<_>>());
}
