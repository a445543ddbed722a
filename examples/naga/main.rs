//! Tests a compiler in process, with no driver and no fuzzer. `target.rs` describes naga, for this
//! program and for the fuzz targets alike.
//!
//! `cargo run --example naga -- 1000` tries that many programs, and lists each way that naga failed.

mod target;

use std::collections::BTreeMap;
use std::env;
use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let count: u64 = env::args().nth(1).map_or(Ok(50), |count| count.parse())?;
    let (naga, mut failures) = (target::naga(), BTreeMap::new());
    for seed in 0..count {
        if let Err(failure) = naga.check(&naga.generate(seed)) {
            failures.entry(failure.signature).or_insert_with(Vec::new).push(seed);
        }
    }
    for (signature, seeds) in &failures {
        println!("{signature}\n  {} cases, the first from seed {}\n", seeds.len(), seeds[0]);
    }
    let failed: usize = failures.values().map(Vec::len).sum();
    println!("right: {} of {count}", count - failed as u64);
    Ok(())
}
