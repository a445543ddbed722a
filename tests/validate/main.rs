//! Tests of the validator, and of the rule breaker that makes invalid cases for it.

mod breaker;
mod docs;
mod files;
mod limits;
mod messages;
mod scramble;
mod structure;

use shadersmith::validate::{self, Rule};
use shadersmith::{Case, text};

/// A compute shader, from the lines after its stage.
fn compute(lines: &str) -> Case {
    text::parse(&format!("shir 1\ncompute\n{lines}")).unwrap_or_else(|error| panic!("{error}"))
}

/// The rule of each error.
fn broken_rules(case: &Case) -> Vec<Rule> {
    validate::case(case).err().into_iter().flatten().map(|error| error.rule).collect()
}
