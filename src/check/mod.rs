//! The oracles.

mod failure;

pub use failure::{BadSignature, Failure, Kind, Signature};
