//! Mutated cases are valid, defined and new, and the built-in passes get them right.

use std::collections::BTreeSet;

use arbitrary::Unstructured;
use shadersmith::check::fuzz::Target;
use shadersmith::check::{self, Checker};
use shadersmith::generate::{self, Config};
use shadersmith::ir::analysis::Usage;
use shadersmith::ir::{Feature, Profile};
use shadersmith::mutate::{self, Mutated};
use shadersmith::{Case, opt, text};

fn mutated(seed: u64, case: &Case, config: &Config) -> Option<Mutated> {
    let (bytes, donor) = (mutate::bytes(seed), generate::from_seed(!seed, config));
    mutate::repeatedly(&mut Unstructured::new(&bytes), case, Some(&donor), config, 10)
}

fn small() -> Config {
    let passes = opt::passes().map(|pass| pass.name.into()).collect();
    Config { size: 40, passes, ..Config::default() }
}

#[test]
fn every_mutation_makes_cases_that_pass_the_built_in_check() {
    let (config, mut unused) = (small(), BTreeSet::from_iter(mutate::names()));
    for seed in 0..600 {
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
    let (mut seen, most) = (BTreeSet::new(), case.module.instruction_count().max(2 * config.size));
    for seed in 0..100 {
        case = mutated(seed, &case, &config).map_or(case, |mutated| mutated.case);
        assert!(Usage::of(&case.module).features().is_subset(config.profile.features));
        assert!(case.module.instruction_count() <= most);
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

#[test]
fn a_campaigns_cases_follow_from_their_seeds_and_pass() {
    let mut mutated = 0;
    for seed in 0..400 {
        let case = check::campaign_case(seed, 200);
        if let Err(error) = Checker::default().check(&case) {
            panic!("seed {seed}: {error}\n{}", text::print(&case));
        }
        assert!(seed >= 40 || case == check::campaign_case(seed, 200));
        mutated += usize::from(case.module != check::optimizer_case(seed, 200).module);
    }
    assert!((220..330).contains(&mutated), "{mutated} are mutants");
}

#[test]
fn mutants_for_outside_compilers_are_emitted_with_their_meaning() {
    let emitter = Target::emitter();
    for seed in 0..150 {
        emitter
            .check(&emitter.generate(seed))
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    }
}

/// How many of some mutants of a case have a text that `is_wanted`.
fn mutants_with(source: &str, profile: Profile, is_wanted: impl Fn(&str) -> bool) -> usize {
    let (case, config) = (text::parse(source).unwrap(), Config { profile, ..small() });
    let mutants = (0..400).filter_map(|seed| {
        mutate::case(&mut Unstructured::new(&mutate::bytes(seed)), &case, None, &config)
    });
    mutants.filter(|mutant| is_wanted(&text::print(&mutant.case))).count()
}

const DIVISION: &str = "shir 2
compute
uniform @in: u32x2
shader_out @out: u32
input @in = [6, 3]
fn @main() {
  %p = var @in
  %in = load %p
  %one: u32 = const 1
  %guard: u32 = imax %in.y, %one
  %quotient: u32 = idiv %in.x, %guard
  %out = var @out
  store %out, %quotient
}";

#[test]
fn a_guard_is_dropped_only_if_the_data_does_not_need_it() {
    let is_unguarded = |text: &str| text.contains("idiv %1.x, %1.y") && text.contains("[6, ");
    assert!(mutants_with(DIVISION, Profile::FULL, is_unguarded) > 0);
    let is_undefined =
        |text: &str| is_unguarded(text) && !text.contains(" if ") && text.contains("[6, 0]");
    let is_plain =
        |text: &str| !["loop", "switch", "call", "return"].iter().any(|word| text.contains(word));
    let by_zero = DIVISION.replace("[6, 3]", "[6, 0]");
    assert_eq!(
        mutants_with(&by_zero, Profile::FULL, |text| is_undefined(text) && is_plain(text)),
        0
    );
}

#[test]
fn a_barrier_is_added_only_for_a_compiler_that_need_not_prove_it_uniform() {
    let has_barrier = |text: &str| text.contains("barrier workgroup");
    let lenient = Profile::portable(Profile::BASELINE.features | Feature::DynamicUniformity);
    assert!(mutants_with(DIVISION, lenient, has_barrier) > 0);
    assert_eq!(mutants_with(DIVISION, Profile::BASELINE, has_barrier), 0);
}
