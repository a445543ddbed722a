//! Passes over whole variables and the derefs that lead to them.

pub mod dead_variables;
pub(super) mod derefs;
pub mod global_to_local;
pub mod simplify_derefs;
pub mod split_aggregates;

use super::Builtin;

pub(super) const PASSES: &[Builtin] =
    &[split_aggregates::PASS, global_to_local::PASS, dead_variables::PASS, simplify_derefs::PASS];
