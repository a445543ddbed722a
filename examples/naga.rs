//! Tests a compiler in process: naga must turn every generated WGSL program into SPIR-V.
//!
//! `cargo run --example naga -- 1000` tries that many programs, and lists each way that naga
//! refused one.

use std::collections::BTreeMap;
use std::error::Error;
use std::{env, iter, panic};

use naga::back::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use shadersmith::emit::source::{WGSL, wgsl};
use shadersmith::generate::{self, Config};

fn compile(source: &str) -> Result<Vec<u32>, Box<dyn Error>> {
    let module = naga::front::wgsl::parse_str(source)?;
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    let info = validator.validate(&module).map_err(|error| error.into_inner())?;
    let options = spv::Options { lang_version: (1, 3), ..Default::default() };
    Ok(spv::write_vec(&module, &info, &options, None)?)
}

/// Why naga did not compile a program, if it did not.
fn refusal(source: &str) -> Option<String> {
    let Ok(result) = panic::catch_unwind(|| compile(source)) else {
        return Some("naga panicked".into());
    };
    let error = result.err()?;
    // The deepest cause says what is wrong; the others say where.
    iter::successors(Some(&*error), |&error| error.source()).last().map(ToString::to_string)
}

fn main() -> Result<(), Box<dyn Error>> {
    let count: u64 = env::args().nth(1).map_or(Ok(50), |count| count.parse())?;
    // The profile keeps the generator to what WGSL can express.
    let config = Config { profile: WGSL, ..Config::default() };
    let mut refusals = BTreeMap::<String, Vec<u64>>::new();
    for seed in 0..count {
        let case = generate::from_seed(seed, &config);
        if let Some(reason) = refusal(&wgsl(&case, &WGSL)?) {
            refusals.entry(reason).or_default().push(seed);
        }
    }

    let refused: usize = refusals.values().map(Vec::len).sum();
    println!("naga refused {refused} of {count} programs");
    for (reason, seeds) in refusals {
        println!("\n{reason}\n  shadersmith gen --format wgsl --seed {}", seeds[0]);
    }
    Ok(())
}
