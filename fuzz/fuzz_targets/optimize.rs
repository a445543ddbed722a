//! Checks the built-in optimizer on the case that the bytes describe.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use shadersmith::generate::{self, Config};

fuzz_target!(|bytes: &[u8]| shadersmith::check::fuzz::optimize(bytes));

// A small mutation rarely changes which features and passes a case uses, so half of all mutations
// replace the input with fresh random bytes.
fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    if seed.is_multiple_of(2) {
        return fuzzer_mutate(data, size, max_size);
    }
    let fresh = generate::bytes(seed.into(), Config::default().size);
    let size = fresh.len().min(max_size);
    data[..size].copy_from_slice(&fresh[..size]);
    size
});
