//! Checks that no module crashes the SPIR-V reader or the interpreter.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| shadersmith::check::fuzz::spirv(bytes));
