//! Passes over control flow and calls.

use super::Builtin;

pub(super) const PASSES: &[Builtin] = &[];
