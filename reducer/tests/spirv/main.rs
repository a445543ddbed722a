//! The SPIR-V reducer and its search engine, with tests that run in this process.

mod engine;
mod reading;
mod reducing;
mod validity;

use rspirv::spirv::Op;
use shadersmith::generate::{self, Config};
use shadersmith::ir::Profile;
use shadersmith_reducer::spirv::Module;

const HEADER_WORDS: usize = 5;

fn generated(seed: u64, size: usize) -> Vec<u32> {
    let profile = Profile::portable(Profile::FULL.features);
    let case = generate::from_seed(seed, &Config { profile, size, ..Config::default() });
    shadersmith::emit::spirv::emit(&case, &profile).unwrap()
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn parse(words: &[u32]) -> Module {
    Module::parse(&bytes(words)).unwrap()
}

/// The words of each instruction.
fn instructions(module: &Module) -> Vec<Vec<u32>> {
    let words: Vec<_> =
        module.to_bytes().as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    let (mut rest, mut all) = (&words[HEADER_WORDS..], Vec::new());
    while let Some(first) = rest.first() {
        all.push(rest.split_off(..*first as usize >> 16).unwrap().to_vec());
    }
    all
}

fn all(module: &Module, op: Op) -> Vec<Vec<u32>> {
    instructions(module).into_iter().filter(|inst| inst[0] & 0xffff == op as u32).collect()
}

fn has(module: &Module, op: Op) -> bool {
    !all(module, op).is_empty()
}
