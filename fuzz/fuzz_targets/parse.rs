//! Checks that no text crashes the parser, or the code that takes a parsed case.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| shadersmith::check::fuzz::parse(bytes));
