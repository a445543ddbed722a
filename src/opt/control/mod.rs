//! Passes that reshape control flow.

mod dead_cf;
mod if_to_select;
mod inline;
mod lower_returns;
mod unroll;

use super::Builtin;

pub(super) const PASSES: &[Builtin] =
    &[dead_cf::PASS, inline::PASS, lower_returns::PASS, unroll::PASS, if_to_select::PASS];
