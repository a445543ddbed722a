//! Checks that the validator reports the rule that the bytes choose to break.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| shadersmith::check::fuzz::validate(bytes));
