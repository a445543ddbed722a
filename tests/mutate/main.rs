//! Mutated cases are valid, defined and new, and the built-in passes get them right.

use std::collections::BTreeSet;

use arbitrary::Unstructured;
use shadersmith::check::Checker;
use shadersmith::generate::{self, Config};
use shadersmith::ir::Profile;
use shadersmith::ir::analysis::Usage;
use shadersmith::mutate::{self, Mutated};
use shadersmith::{Case, opt, text};

fn mutated(seed: u64, case: &Case, config: &Config) -> Option<Mutated> {
    let (bytes, donor) = (generate::bytes(!seed, config.size), generate::from_seed(!seed, config));
    mutate::case(&mut Unstructured::new(&bytes), case, Some(&donor), config)
}

fn small() -> Config {
    let passes = opt::passes().map(|pass| pass.name.into()).collect();
    Config { size: 60, passes, ..Config::default() }
}

#[test]
fn every_mutation_makes_cases_that_pass_the_built_in_check() {
    let (config, mut unused) = (small(), BTreeSet::from_iter(mutate::names()));
    for seed in 0..400 {
        let original = generate::from_seed(seed, &config);
        let Some(Mutated { case, mutations, .. }) = mutated(seed, &original, &config) else {
            continue;
        };
        if let Err(error) = Checker::default().check(&case) {
            panic!("seed {seed}, after {mutations:?}: {error}\n{}", text::print(&case));
        }
        unused.retain(|name| !mutations.contains(name));
    }
    assert_eq!(unused, BTreeSet::new());
}

#[test]
fn a_long_line_of_descent_keeps_to_its_profile_and_size() {
    let config = Config { profile: Profile::BASELINE, ..small() };
    let mut case = generate::from_seed(0, &config);
    let mut seen = BTreeSet::new();
    for seed in 0..100 {
        case = mutated(seed, &case, &config).map_or(case, |mutated| mutated.case);
        assert!(Usage::of(&case.module).features().is_subset(config.profile.features));
        assert!(case.module.instruction_count() <= 2 * config.size);
        seen.insert(text::print(&case));
    }
    assert!(seen.len() > 90, "only {} cases differ", seen.len());
}

#[test]
fn the_same_bytes_make_the_same_changes_and_any_bytes_will_do() {
    let config = small();
    let case = generate::from_seed(1, &config);
    for bytes in [vec![], vec![0; 64], vec![255; 64], generate::bytes(2, 10)] {
        let run = || mutate::case(&mut Unstructured::new(&bytes), &case, None, &config);
        assert_eq!(run().map(|mutated| mutated.case), run().map(|mutated| mutated.case));
    }
}
