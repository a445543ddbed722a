//! Cases reach the whole IR, and what they compute is observed.

use shadersmith::check::stats::{Stats, features};
use shadersmith::generate;
use shadersmith::ir::{Profile, Semantics};

use crate::config;

fn measure(seeds: std::ops::Range<u64>) -> Stats {
    let mut stats = Stats::default();
    for seed in seeds {
        stats.add(&generate::from_seed(seed, &config(Profile::FULL, 200)), Semantics::Strict);
    }
    stats
}

#[test]
fn everything_is_executed_and_most_of_it_matters() {
    let stats = measure(0..2500);
    assert_eq!(stats.unreached(), Vec::<String>::new());
    assert_eq!(stats.defined.part, 2500);
    assert!(stats.executed.percent() >= 70.0, "{stats}");
    assert!(stats.iterating_loops.percent() >= 50.0, "{stats}");
    assert!(stats.observed.percent() >= 50.0, "{stats}");
    assert!(stats.opcodes.len() >= 130, "{stats}");
}

#[test]
fn one_case_leaves_rows_unreached() {
    let (stats, case) = (measure(0..1), generate::from_seed(0, &config(Profile::FULL, 200)));
    assert!(stats.unreached().len() > 100);
    // The case's features also count variables that no instruction uses.
    let features = features(&case);
    let mut rows = stats.rows.keys().filter(|row| !row.starts_with("spelling:"));
    assert!(stats.rows.len() > 20 && rows.all(|row| features.contains(row)));
}

#[test]
fn totals_do_not_depend_on_how_cases_are_split() {
    let mut merged = measure(0..10);
    merged.merge(&measure(10..30));
    assert_eq!(merged, measure(0..30));
}
