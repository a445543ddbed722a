//! Checks that our SPIR-V emitter keeps the meaning of a case.

#![no_main]

shadersmith::libfuzzer_target!(shadersmith::check::fuzz::Target::emitter());
