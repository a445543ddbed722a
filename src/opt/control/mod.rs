//! Passes that reshape control flow, and the edits that they share.

mod copy;
mod edit;
pub mod inline;
pub mod lower_returns;

pub use edit::{splice, split_block};
pub use inline::inline_call;

use super::Builtin;

pub(super) const PASSES: &[Builtin] = &[inline::PASS, lower_returns::PASS];
