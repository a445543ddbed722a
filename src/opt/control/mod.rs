//! Passes that reshape control flow, and the edits that they share.

mod copy;
pub mod dead_cf;
mod edit;
pub mod if_to_select;
pub mod inline;
pub mod lower_returns;
pub mod unroll;

pub use edit::{splice, split_block};
pub use inline::inline_call;

use super::Builtin;

pub(super) const PASSES: &[Builtin] =
    &[dead_cf::PASS, inline::PASS, lower_returns::PASS, unroll::PASS, if_to_select::PASS];
