//! Breaks the rule on arrays and structs in registers.

use super::{Breaker, Row, Stages::All};
use crate::ir::{Composite, InstKind};

pub(super) const ROWS: &[Row] = &[("composite-type", All, composite_type)];

fn add_insert(b: &mut Breaker) {
    let shape = b.shape();
    let ty = b.module().types.array(shape.into(), 2);
    let (whole, part) = (b.zero(ty).src(), b.zero(shape).src());
    b.value(ty, InstKind::Composite(Composite::Insert { whole, part, path: [1].into() }));
}

fn composite_type(b: &mut Breaker) {
    b.seek_kind(|kind| matches!(kind, InstKind::Composite(_)), add_insert);
    if b.below(4) == 0 {
        return b.retype_result();
    }
    let (changes_operand, grows, non_index) = (b.flip(), b.flip(), b.non_index());
    let InstKind::Composite(composite) = &mut b.inst().kind else {
        unreachable!("a composite instruction was sought")
    };
    match composite {
        Composite::Index { index, .. } => *index = non_index,
        // A condition of another type would break another rule.
        Composite::Select { .. } => b.retype_operand(1 + usize::from(grows)),
        _ if changes_operand => b.retype_any_operand(),
        Composite::Construct(parts) if grows => parts.push(parts[0]),
        Composite::Construct(parts) => _ = parts.pop(),
        Composite::Extract { path, .. } | Composite::Insert { path, .. } => {
            *path = if grows { [255].into() } else { [].into() };
        }
    }
}
