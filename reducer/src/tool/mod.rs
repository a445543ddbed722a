//! Running outside programs: compilers, and the user's test of what is interesting.

pub mod message;
pub mod process;
mod test;

pub use test::{Criterion, Run, Test};
