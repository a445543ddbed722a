//! Running outside programs: compilers, and the user's test of what is interesting.

pub mod message;
pub mod process;
mod test;
mod validator;

pub use test::{Criterion, Run, Test};
pub use validator::Validator;
