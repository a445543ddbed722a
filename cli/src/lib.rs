//! The parts of the `shadersmith` command, as a library so that tests can reach them.

mod campaign;
pub mod commands;
mod finding;
mod input;
mod interrupt;
mod meter;
mod output;
mod report;
mod shrink;
mod subject;
mod trial;
mod worker;
