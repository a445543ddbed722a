//! The spellings of a case that was stored in format 1.
//!
//! Format 1 recorded no spellings. The emitter derived each spelling from the number of ids that it
//! had used so far, and a stored failure may depend on the outcome. So such a case is still emitted
//! that way; see [`Case::derives_spellings`](crate::Case::derives_spellings).

use enumset::EnumSet;

use crate::ir::Spelling::{self, *};

/// Each row is one choice, made among its entries with equal odds.
const CHOICES: [&[Option<Spelling>]; 9] = [
    &[None, None, Some(Flatten), Some(DontFlatten)],
    &[None, None, Some(Unroll), Some(DontUnroll)],
    &[None, None, Some(Inline), Some(DontInline)],
    &[None, None, Some(InBounds)],
    &[Some(WholeVector), None],
    &[Some(CopyMemory), Some(CopyMemory), None],
    &[None, None, None, Some(Negated)],
    &[None, None, Some(Subtract)],
    &[None, Some(DeviceScope)],
];

/// The spellings that hold while `last_id` is the highest id in the module.
pub(super) fn spellings(last_id: u32) -> EnumSet<Spelling> {
    let hash = (last_id.wrapping_mul(0x9e37_79b9) >> 16) as usize;
    CHOICES.iter().filter_map(|choice| choice[hash % choice.len()]).collect()
}
