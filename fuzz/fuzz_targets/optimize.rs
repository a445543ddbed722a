//! Checks the built-in optimizer on the case that the bytes describe.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| shadersmith::check::fuzz::optimize(bytes));
