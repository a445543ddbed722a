//! Tests of the IR's shared analyses and edits.

mod cfg;
mod edits;

use shadersmith::ir::Inst;

/// An instruction must stay small for speed, since every pass walks them all and every check clones them.
#[test]
#[cfg(target_pointer_width = "64")]
fn an_instruction_does_not_grow_unnoticed() {
    assert_eq!(size_of::<Inst>(), 88);
}
