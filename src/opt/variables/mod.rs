//! Passes that reshape or remove variables and derefs.

use super::Builtin;

pub(super) const PASSES: &[Builtin] = &[];
