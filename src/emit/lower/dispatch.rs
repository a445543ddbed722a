//! Branching on a tag, which is how a lowering picks among variables as the program runs.

use smallvec::SmallVec;

use crate::ir::edit::{Cursor, sweep};
use crate::ir::{
    Builder, ConstructKind, EntityRef, Function, InstKind, Op, PhiSource, Region, Scalar, Src,
    SwitchCase, Type, Value,
};

/// Runs the arm for whichever of `choices` the `u32` in `tag` holds, and defines `dest`.
///
/// `arm` builds the code for one choice, which defines the register that it is given. The tag is
/// needed only for two or more choices. With no choices, reaching this code is undefined behaviour,
/// so `dest` becomes an `undef`.
pub(super) fn dispatch(
    cursor: &mut Cursor<'_>,
    tag: Option<Src>,
    choices: &[u32],
    dest: Option<Value>,
    mut arm: impl FnMut(&mut Builder, u32, Option<Value>),
) {
    let (tag, others, last) = match (choices, tag) {
        ([others @ .., last], Some(tag)) if !others.is_empty() => (tag, others, *last),
        (&[only, ..], _) => return arm(cursor, only, dest),
        ([], _) => {
            if dest.is_some() {
                cursor.insert(dest, InstKind::Undef);
            }
            return;
        }
    };
    let function = &mut *cursor.function;
    let mut sources = SmallVec::new();
    let mut region = |choice| {
        let block = function.new_block();
        let result = dest.map(|dest| function.new_value(dest.ty));
        arm(&mut Builder::at(function, block, 0), choice, result);
        sources.extend(result.map(|result| PhiSource { block, src: result.src() }));
        Region::new(block)
    };
    let kind = if let &[first] = others {
        let (then, otherwise) = (region(first), region(last));
        ConstructKind::If { condition: equals(cursor, tag, first), then, otherwise }
    } else {
        let case = |&choice| SwitchCase {
            values: vec![choice],
            body: region(choice),
            falls_through: false,
        };
        let cases = others.iter().map(case).collect();
        ConstructKind::Switch { selector: tag, cases, default: region(last) }
    };
    cursor.insert_construct(kind);
    if dest.is_some() {
        cursor.insert(dest, InstKind::Phi(sources));
    }
}

/// Whether the `u32` in `tag` is `choice`.
pub(super) fn equals(builder: &mut Builder, tag: Src, choice: u32) -> Src {
    let choice = builder.index(choice);
    builder.alu(Op::Ieq, Scalar::Bool, &[tag, choice.src()]).src()
}

/// Removes the pointers and handles that nothing needs any more, and the unused instructions that a
/// lowering added (`old` is the number of instructions before the lowering). The program's own dead
/// code stays, for the compiler to see.
pub(super) fn sweep_leftovers(function: &mut Function, old: usize) {
    sweep(function, |id, inst| {
        let is_added = id.index() >= old && !inst.kind.has_effect();
        !inst.dest.is_some_and(|dest| is_added || dest.ty.data().is_none_or(Type::is_handle))
    });
}
