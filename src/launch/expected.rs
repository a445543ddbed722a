//! The right answer to a launch, value by value, for tests that run without shadersmith.

use std::collections::BTreeMap;

use super::Output;
use crate::ir::Scalar;

/// One value that every correct run leaves in an output.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Expected {
    /// Where it is among the output's bytes.
    pub offset: u32,
    /// The type that it is stored as, which is never `bool`.
    pub scalar: Scalar,
    /// The interpreter's bits.
    pub bits: u64,
    /// How far from that number a correct run may be. Even at 0, a zero may have either sign.
    pub tolerance: f64,
}

/// The values of each output, in order of offset. Padding and unknown values are left out.
pub type Expectations = BTreeMap<Output, Vec<Expected>>;
