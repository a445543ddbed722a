//! Each mutation on its own, on generated modules.

use std::io::Write;
use std::process::{Command, Stdio};

use arbitrary::Unstructured;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::{MUTATIONS, apply};
use crate::emit;
use crate::generate::{self, Config};
use crate::ir::Profile;
use crate::spirv::Module;

fn bytes(seed: u64) -> [u8; 4096] {
    ChaCha8Rng::seed_from_u64(seed).random()
}

fn generated() -> Vec<Module> {
    let profile = Profile::portable(Profile::FULL.features);
    let module = |seed| {
        let case = generate::from_seed(seed, &Config { profile, size: 60, ..Config::default() });
        Module::from_words(&emit::spirv::emit(&case, &profile).unwrap()).unwrap()
    };
    (0..40).map(module).collect()
}

fn objection(module: &Module) -> Option<String> {
    let mut command = Command::new("spirv-val");
    command.args(["--target-env", "vulkan1.3", "--scalar-block-layout", "-"]);
    let mut child =
        command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().expect("spirv-val is on PATH");
    child.stdin.take().unwrap().write_all(&module.to_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into())
}

/// What one mutation makes of each module, with the next module as the donor.
fn mutants(modules: &[Module], row: usize) -> impl Iterator<Item = Module> {
    modules.iter().enumerate().filter_map(move |(index, module)| {
        let bytes = bytes((index * MUTATIONS.len() + row) as u64);
        let (mut u, donor) = (Unstructured::new(&bytes), &modules[(index + 1) % modules.len()]);
        (0..4).find_map(|_| apply(&MUTATIONS[row], &mut u, module, Some(donor)))
    })
}

#[test]
fn every_mutation_changes_some_module_and_defines_each_id_once() {
    let modules = generated();
    for (row, mutation) in MUTATIONS.iter().enumerate() {
        let mut is_new = false;
        for mutant in mutants(&modules, row) {
            is_new |= modules.iter().all(|old| old.fingerprint() != mutant.fingerprint());
            for (at, inst) in mutant.iter() {
                assert!(inst.id == 0 || mutant.position(inst.id) == Some(at), "{}", mutation.name);
                let is_defined = |id| id < mutant.header.bound && mutant.def(id).is_some();
                assert!(inst.mentions().all(is_defined), "{}: {inst:?}", mutation.name);
            }
        }
        assert!(is_new, "{}", mutation.name);
    }
}

/// `MODULES` may name a folder of `.spv` files to mutate in place of the generated ones.
#[test]
#[ignore = "needs spirv-val"]
fn mutations_keep_nearly_all_modules_valid() {
    let mut modules = generated();
    if let Some(folder) = std::env::var_os("MODULES") {
        let files = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
        let parsed = files.filter_map(|file| Module::parse(&std::fs::read(file.path()).ok()?).ok());
        modules = parsed.filter(|module| objection(module).is_none()).collect();
    }
    let rate = |name: &str, mutants: Vec<Module>| {
        let objections = Vec::from_iter(mutants.iter().filter_map(objection));
        println!(
            "{name}: {} of {} are invalid\n{}",
            objections.len(),
            mutants.len(),
            objections.concat()
        );
        10 * objections.len() <= mutants.len()
    };
    let mut is_good = true;
    for (row, mutation) in MUTATIONS.iter().enumerate() {
        is_good &= rate(mutation.name, mutants(&modules, row).collect());
    }
    let whole = (0..).zip(modules.iter().zip(modules.iter().rev())).filter_map(
        |(seed, (module, donor))| {
            super::module(&mut Unstructured::new(&bytes(!seed)), module, Some(donor))
        },
    );
    assert!(rate("several at once", whole.collect()) && is_good);
}
