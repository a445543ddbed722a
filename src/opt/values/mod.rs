//! Passes over SSA values.

use super::Builtin;

pub(super) const PASSES: &[Builtin] = &[];
