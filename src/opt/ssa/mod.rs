//! Passes into and out of SSA form.

use super::Builtin;

pub(super) const PASSES: &[Builtin] = &[];
