//! Passes over SSA values.

pub(super) mod algebraic;
pub(super) mod const_fold;
mod copy_prop;
mod cse;
mod dce;
mod fuse_fma;
mod scalarize;

use super::Builtin;

pub(super) const PASSES: &[Builtin] = &[
    const_fold::PASS,
    algebraic::PASS,
    copy_prop::PASS,
    cse::PASS,
    dce::PASS,
    scalarize::PASS,
    fuse_fma::PASS,
];
