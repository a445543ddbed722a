//! Tests of the value passes that go beyond before and after.

mod algebraic;
mod const_fold;
mod sample;
