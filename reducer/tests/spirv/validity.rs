//! Moves keep modules valid.

use std::collections::BTreeSet;
use std::process::Command;

use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};
use rspirv::spirv::Op;
use shadersmith_harness::Validator;
use shadersmith_reducer::Limits;
use shadersmith_reducer::engine::Subject;
use shadersmith_reducer::spirv::{self, Candidate, Module, Options};
use walkdir::WalkDir;

use crate::{all, generated, has, parse};

fn objection(module: &Module) -> Option<String> {
    Validator::find(Vec::new())
        .expect("spirv-val is on PATH")
        .objection(&module.to_bytes())
        .unwrap()
}

fn assembled(name: &str) -> Module {
    let source = format!("{}/tests/spirv/{name}.spvasm", env!("CARGO_MANIFEST_DIR"));
    let output = Command::new("spirv-as")
        .args(["--target-env", "spv1.3", "-o", "-", &source])
        .output()
        .unwrap();
    Module::parse(&output.stdout).unwrap()
}

/// Applies each move in turn to a random run of its sites. It gives how many candidates were
/// checked, and the objections to them.
fn random_walk(start: Module, seed: u64, steps: usize) -> (usize, Vec<String>) {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let options =
        Options { no_undef: seed % 3 == 1, keep_interface: seed % 4 == 1, target_function: None };
    let (mut base, mut checked, mut faults) = (Candidate::from(start), 0, Vec::new());
    for step in spirv::moves(&options).iter().cycle().take(steps) {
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
    (checked, faults)
}

/// `MODULES` may name a folder of `.spv` files to walk from in place of the generated ones.
#[test]
#[ignore = "needs spirv-val"]
fn random_walks_of_moves_keep_modules_valid() {
    let (mut modules, mut steps) = (Vec::new(), 90);
    if let Some(folder) = std::env::var_os("MODULES") {
        let files = WalkDir::new(folder)
            .sort_by_file_name()
            .into_iter()
            .map(|file| file.unwrap().into_path());
        let files =
            files.filter(|path| path.extension().is_some_and(|extension| extension == "spv"));
        modules.extend(files.map(|path| Module::parse(&std::fs::read(path).unwrap()).unwrap()));
        modules.retain(|module| objection(module).is_none());
        steps = spirv::moves(&Options::default()).len();
    } else {
        modules.extend((0..24).map(|seed| parse(&generated(seed, 120))));
    }
    let (count, mut checked, mut faults) = (modules.len(), 0, Vec::new());
    for (seed, module) in (0..).zip(modules) {
        let walk = random_walk(module, seed, steps);
        checked += walk.0;
        faults.extend(walk.1);
    }
    println!("{checked} candidates of {count} modules");
    assert!(faults.is_empty(), "{} of {checked}:\n{}", faults.len(), faults.concat());
    assert!(checked > 10 * count, "{checked}");
}

#[test]
#[ignore = "needs spirv-as and spirv-val"]
fn every_site_of_every_move_keeps_unusual_modules_valid() {
    for name in ["loop-at-merge", "storage-only", "kernel", "indices"] {
        let base = Candidate::from(assembled(name));
        assert_eq!(objection(&base.module), None);
        for no_undef in [false, true] {
            for step in spirv::moves(&Options { no_undef, ..Options::default() }) {
                let sites = (step.sites)(&base);
                let candidates = (0..sites.count).filter_map(|site| (sites.apply)(site..site + 1));
                for candidate in candidates.filter(|candidate| !candidate.is_guess) {
                    assert_eq!(objection(&candidate.module), None, "{name}, {}", step.name);
                }
            }
        }
    }
}

fn reduced_to(name: &str, op: Op) -> Module {
    let test = |candidate: &Candidate| {
        has(&candidate.module, op) && objection(&candidate.module).is_none()
    };
    spirv::reduce(assembled(name), &Options::default(), &Limits::default(), test, &mut |_| {})
        .best
        .module
}

#[test]
#[ignore = "needs spirv-as and spirv-val"]
fn a_selection_goes_even_if_a_loop_starts_at_its_merge_block() {
    assert!(!has(&reduced_to("loop-at-merge", Op::LoopMerge), Op::SelectionMerge));
}

#[test]
#[ignore = "needs spirv-as and spirv-val"]
fn a_kernel_loses_its_parameters_its_name_and_its_uncalled_function() {
    let reduced = reduced_to("kernel", Op::Not);
    assert!(!has(&reduced, Op::FunctionParameter));
    assert_eq!(all(&reduced, Op::Function).len(), 1);
    assert!(!String::from_utf8_lossy(&reduced.to_bytes()).contains("private"));
}

#[test]
#[ignore = "needs spirv-as and spirv-val"]
fn every_move_gives_a_valid_and_smaller_module_somewhere() {
    let modules = ["features", "kernel", "indices"].map(assembled).into_iter();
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
