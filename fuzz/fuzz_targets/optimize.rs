//! Checks the built-in optimizer.

#![no_main]

shadersmith::libfuzzer_target!(shadersmith::check::fuzz::Target::optimizer());
