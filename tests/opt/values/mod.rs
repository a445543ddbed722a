//! Tests of the value passes on sampled operands, in addition to the before-and-after files.

mod algebraic;
mod const_fold;
mod sample;
