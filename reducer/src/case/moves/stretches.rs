//! The move that cuts a large case down, by removing long stretches of its code.
//!
//! Removing only the writes in a stretch would leave loops that never advance their counters, and
//! later code that reads unwritten variables. Nearly every long stretch would then be undefined, so
//! only short stretches could be removed, which takes quadratic time. So this move also removes the
//! stretch's constructs, and gives every variable a starting value. Then only code that crosses
//! either end of the stretch can make the candidate undefined, however long the stretch is.

use shadersmith::ir::edit::Keep;
use shadersmith::ir::{Defs, Direction, Inst, InstKind, List, Memory, Mode, Module, Type};

use super::{Edit, edit};
use crate::case::Candidate;

/// Removes effects and constructs, listed last first.
pub(super) fn remove(base: &Candidate) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (id, function) in &base.case.module.functions {
        for block in function.blocks_in_order() {
            // Only a merge block stands for a construct. For any other block, this edit does
            // nothing.
            edits.push(edit(move |draft| {
                draft.splices.insert((id, block), Keep::Nothing);
                draft.initializes = true;
            }));
            for &inst in &function.blocks[block].insts {
                let Inst { dest, kind, .. } = &function.insts[inst];
                let has_stand_in = dest.and_then(|dest| dest.ty.data()).is_none_or(has_constants);
                if has_stand_in && can_go(kind, base.defs(id)) {
                    edits.push(edit(move |draft| {
                        draft.remove(id, inst);
                        draft.initializes = true;
                    }));
                }
            }
        }
    }
    edits.reverse();
    edits
}

/// Whether `kind` is a write or call that later code can do without. Writes to temp registers,
/// shared memory, handles and addresses stay, because these cannot be given a starting value. Barriers stay,
/// because removing one could cause a race.
fn can_go(kind: &InstKind, defs: &Defs) -> bool {
    match kind.describe().writes {
        Some(Memory::Pointee(pointer)) => {
            let ty = defs.pointer_type(pointer);
            ty.mode != Mode::Shared && has_constants(ty.pointee)
        }
        Some(Memory::Images | Memory::Callee) => true,
        _ => false,
    }
}

fn has_constants(ty: Type) -> bool {
    !ty.is_handle() && !ty.is_address()
}

/// Makes every global, local and `out` parameter start with a value.
pub(in crate::case) fn initialize(module: &mut Module) {
    let mut variables = module.list(List::Globals).to_vec();
    for function in module.functions.values_mut() {
        variables.extend(&function.locals);
        for param in &mut function.params {
            if param.direction == Direction::Out {
                param.direction = Direction::InOut;
            }
        }
    }
    for var in variables {
        let variable = &mut module.variables[var];
        if variable.initializer.is_none() && has_constants(variable.ty) {
            variable.initializer =
                Some(vec![0; module.types.lane_count(variable.ty) as usize].into());
        }
    }
}
