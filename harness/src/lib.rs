//! Runs shadersmith cases on outside compilers and drivers, in supervised processes.

pub mod executable;
pub mod runner;
pub mod target;
pub mod tool;
