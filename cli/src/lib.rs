//! The parts of the `shadersmith` command, as a library so that tests can reach them.

mod campaign;
pub mod commands;
mod executable;
mod finding;
mod input;
mod interrupt;
mod meter;
mod output;
mod report;
pub mod runner;
mod shrink;
mod subject;
pub mod target;
mod trial;
mod worker;
