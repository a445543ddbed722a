//! Passes over whole variables and the derefs that lead to them.

mod dead_variables;
mod global_to_local;
mod simplify_derefs;
mod split_aggregates;

use super::Builtin;

pub(super) const PASSES: &[Builtin] =
    &[split_aggregates::PASS, global_to_local::PASS, dead_variables::PASS, simplify_derefs::PASS];
