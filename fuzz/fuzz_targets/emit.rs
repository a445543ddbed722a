//! Checks that our SPIR-V emitter keeps the meaning of the case that the bytes describe.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| shadersmith::check::fuzz::emit(bytes));
