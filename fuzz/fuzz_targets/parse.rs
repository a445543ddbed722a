//! Checks that no text upsets the parser, or what comes after it.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| shadersmith::check::fuzz::parse(bytes));
