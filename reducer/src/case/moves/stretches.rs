//! The move that cuts a large case down, by removing long stretches of its code.
//!
//! To remove only the effects of a stretch would leave its loops without their counters, and later
//! code reading variables that nothing wrote. Somewhere in a long stretch one of those is sure to
//! happen, so only short ones would ever go, and the time would be quadratic. Here a stretch loses
//! its constructs too, and every variable gets a starting value. Then only what crosses the two ends
//! of a stretch can make the candidate undefined, however long the stretch is.

use shadersmith::ir::edit::Keep;
use shadersmith::ir::{Defs, Direction, InstKind, List, Memory, Mode, Module};

use super::{Edit, edit};
use crate::case::Candidate;

/// Removes effects and constructs, listed last first.
pub(super) fn remove(base: &Candidate) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (id, function) in &base.case.module.functions {
        for block in function.blocks_in_order() {
            // Only a merge block stands for a construct. For any other, this edit does nothing.
            edits.push(edit(move |draft| {
                draft.splices.insert((id, block), Keep::Nothing);
                draft.initializes = true;
            }));
            for &inst in &function.blocks[block].insts {
                if can_go(&function.insts[inst].kind, base.defs(id)) {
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

/// Whether it is a write that later code can do without. Temp registers, shared memory and handles
/// cannot be given a starting value, and without a barrier there would be a race.
fn can_go(kind: &InstKind, defs: &Defs) -> bool {
    match kind.describe().writes {
        Some(Memory::Pointee(pointer)) => {
            let ty = defs.pointer_type(pointer);
            ty.mode != Mode::Shared && !ty.pointee.is_handle()
        }
        Some(Memory::Images | Memory::Callee) => true,
        _ => false,
    }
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
        if variable.initializer.is_none() && !variable.ty.is_handle() {
            variable.initializer =
                Some(vec![0; module.types.lane_count(variable.ty) as usize].into());
        }
    }
}
