//! Moves keep modules valid.

use std::collections::BTreeSet;
use std::process::Command;

use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};
use shadersmith_harness::Validator;
use shadersmith_reducer::engine::Subject;
use shadersmith_reducer::spirv::{self, Candidate, Module, Options};

use crate::{generated, parse};

fn objection(module: &Module) -> Option<String> {
    Validator::find(Vec::new())
        .expect("spirv-val is on PATH")
        .objection(&module.to_bytes())
        .unwrap()
}

#[test]
#[ignore = "needs spirv-val"]
fn random_walks_of_moves_keep_generated_modules_valid() {
    let (mut checked, mut faults) = (0, Vec::new());
    for seed in 0..24 {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let options = Options {
            no_undef: seed % 3 == 1,
            keep_interface: seed % 4 == 1,
            target_function: None,
        };
        let mut base = Candidate::from(parse(&generated(seed, 120)));
        assert_eq!(objection(&base.module), None);
        for step in spirv::moves(&options).iter().cycle().take(90) {
            let sites = (step.sites)(&base);
            let first = random.random_range(0..sites.count.max(1));
            let end = sites.count.min(first + random.random_range(1..=sites.longest_run.min(8)));
            let candidate = (first < end).then(|| (sites.apply)(first..end)).flatten();
            drop(sites);
            let Some(candidate) = candidate.filter(|candidate| !candidate.is_guess) else {
                continue;
            };
            checked += 1;
            match objection(&candidate.module) {
                Some(objection) => faults.push(format!("seed {seed}, {}: {objection}", step.name)),
                // Large steps would soon leave nothing to try moves on.
                None if candidate.size()[0] * 10 > base.size()[0] * 9 => base = candidate,
                None => {}
            }
        }
    }
    assert!(faults.is_empty(), "{} of {checked}:\n{}", faults.len(), faults.concat());
    assert!(checked > 500, "{checked}");
}

#[test]
#[ignore = "needs spirv-as and spirv-val"]
fn every_move_gives_a_valid_and_smaller_module_somewhere() {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/spirv/features.spvasm");
    let assembled = Command::new("spirv-as")
        .args(["--target-env", "spv1.3", "-o", "-", source])
        .output()
        .unwrap();
    let modules = [Module::parse(&assembled.stdout).unwrap()].into_iter();
    let moves = spirv::moves(&Options::default());
    let mut idle: BTreeSet<_> = moves.iter().map(|step| step.name).collect();
    for base in modules.chain((0..8).map(|seed| parse(&generated(seed, 60)))).map(Candidate::from) {
        for step in &moves {
            let sites = (step.sites)(&base);
            let candidates = (0..sites.count).filter_map(|site| (sites.apply)(site..site + 1));
            let mut smaller = candidates.filter(|candidate| candidate.size() < base.size());
            if idle.contains(step.name)
                && smaller.any(|candidate| objection(&candidate.module).is_none())
            {
                idle.remove(step.name);
            }
        }
    }
    assert_eq!(idle, BTreeSet::new());
}
