//! Tests a compiler in process, with no driver: naga must turn every generated WGSL program into SPIR-V
//! that computes the right results.
//!
//! `cargo run --example naga -- 1000` tries that many programs, and lists each way that naga failed.

use std::collections::BTreeMap;
use std::error::Error;
use std::{env, iter, panic};

use naga::back::spv;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use shadersmith::Case;
use shadersmith::check::VerifyError;
use shadersmith::emit::source::{WGSL, wgsl};
use shadersmith::generate::{self, Config};
use shadersmith::interpret::spirv;
use shadersmith::ir::{Feature, Profile};

fn compile(source: &str) -> Result<Vec<u32>, Box<dyn Error>> {
    let module = naga::front::wgsl::parse_str(source)?;
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    let info = validator.validate(&module).map_err(|error| error.into_inner())?;
    let mut options = spv::Options { lang_version: (1, 3), ..Default::default() };
    // By default naga flips the y of positions for Vulkan, but a case expects them unchanged.
    options.flags.remove(spv::WriterFlags::ADJUST_COORDINATE_SPACE);
    Ok(spv::write_vec(&module, &info, &options, None)?)
}

/// What became of a case, and the details if it failed.
fn check(case: &Case) -> (&'static str, Option<String>) {
    // naga wants its caller to replace each `override` first, so the source is written without any.
    let features =
        WGSL.features - Feature::SpecializationConstants - Feature::SpecializationOverrides;
    let source = wgsl(case, &Profile { features, ..WGSL })
        .expect("the profile keeps to what WGSL can express");
    let words = match panic::catch_unwind(|| compile(&source)) {
        Ok(Ok(words)) => words,
        Ok(Err(error)) => {
            // The deepest cause says what is wrong; the others say where.
            let cause = iter::successors(Some(&*error), |&error| error.source()).last();
            return ("refused", cause.map(ToString::to_string));
        }
        Err(_) => return ("naga panicked", Some(String::new())),
    };
    match case.verify_spirv(&words) {
        Ok(()) => ("right", None),
        Err(error @ VerifyError::Compiled(spirv::Error::Unsupported { .. })) => {
            ("not checked", Some(error.to_string()))
        }
        Err(error) => ("miscompiled", Some(error.to_string())),
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let count: u64 = env::args().nth(1).map_or(Ok(50), |count| count.parse())?;
    // This is the profile of the `naga` preset. naga refuses `enable subgroups`.
    let features = WGSL.features - Feature::Subgroups - Feature::SpecializationOverrides;
    let config = Config { profile: Profile { features, ..WGSL }, ..Config::default() };
    let mut totals = BTreeMap::<&str, u64>::new();
    let mut first_seeds = BTreeMap::new();
    for seed in 0..count {
        let (verdict, details) = check(&generate::from_seed(seed, &config));
        if let Some(details) = details {
            first_seeds.entry(format!("{verdict}: {details}")).or_insert(seed);
        }
        *totals.entry(verdict).or_default() += 1;
    }

    for (failure, seed) in first_seeds {
        println!("{failure}\n  shadersmith gen --target naga --format wgsl --seed {seed}\n");
    }
    for (verdict, total) in totals {
        println!("{verdict}: {total} of {count}");
    }
    Ok(())
}
