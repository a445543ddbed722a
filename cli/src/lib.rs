//! The parts of the `shadersmith` command, as a library so that tests can reach them.

pub mod runner;
pub mod target;
