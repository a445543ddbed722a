//! Checks that naga turns WGSL into SPIR-V that computes the right results.

#![no_main]

#[path = "../../examples/naga/target.rs"]
mod target;

shadersmith::libfuzzer_target!(target::naga());
