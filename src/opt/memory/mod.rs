//! Passes that ask what loads and stores may touch.

use super::Builtin;

pub(super) const PASSES: &[Builtin] = &[];
