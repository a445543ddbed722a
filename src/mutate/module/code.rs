//! Mutations of where instructions are.

use rspirv::spirv::Op;
use rustc_hash::FxHashMap;

use super::mutant::Mutant;
use crate::choose::Choose;
use crate::spirv::{At, Inst, Module};

/// Whether an instruction makes or uses a sampled image, which must stay within one block.
fn is_tied_to_block(module: &Module, inst: &Inst) -> bool {
    let defs = inst.ids().filter_map(|id| module.def(id));
    defs.chain([inst]).any(|def| def.op == Op::SampledImage)
}

/// Deletes a store, a call, a barrier or anything else that has no result.
pub fn delete(mutant: &mut Mutant) -> Option<()> {
    let module = mutant.module;
    let at = mutant.instruction(|inst| inst.id == 0 || module.is_void(inst.ty))?;
    mutant.draft.remove(at);
    Some(())
}

/// Moves an instruction to where its operands are defined, and from where it reaches its users.
pub fn move_elsewhere(mutant: &mut Mutant) -> Option<()> {
    let module = mutant.module;
    let from = mutant.instruction(|inst| !is_tied_to_block(module, inst))?;
    let uses_it = |(_, inst): &(At, &Inst)| inst.ids().any(|id| id == module[from].id);
    let users = Vec::from_iter(module.code().filter(uses_it).map(|(at, _)| at));
    let mut points = destinations(mutant, from);
    points.retain(|&to| {
        to != from && to != from + 1 && users.iter().all(|&user| mutant.reaches(to, user))
    });
    let to = mutant.u.pick(points)?;
    mutant.draft.remove(from);
    mutant.draft.insert(to, module[from].clone());
    Some(())
}

/// Runs an instruction a second time, somewhere in its function.
pub fn copy(mutant: &mut Mutant) -> Option<()> {
    let module = mutant.module;
    let from = mutant.instruction(|inst| {
        let has_worth = inst.id == 0 || module.is_void(inst.ty) || module.gives_data(inst);
        has_worth && !is_tied_to_block(module, inst)
    })?;
    let points = destinations(mutant, from);
    mutant.cursor = mutant.u.pick(points)?;
    let copy = mutant.copy(from, &mut FxHashMap::default());
    let Inst { id, ty, .. } = copy;
    mutant.draft.insert(mutant.cursor, copy);
    if module.is_data(ty) { mutant.observe(id, ty) } else { Some(()) }
}

/// The points in an instruction's function at which all of its operands may be read.
fn destinations(mutant: &Mutant, from: At) -> Vec<At> {
    let module = mutant.module;
    let defs = module[from].ids().filter_map(|id| module.position(id));
    let defs = Vec::from_iter(defs.filter(|&def| module[def].op != Op::Function));
    let points =
        mutant.function().blocks.clone().flat_map(|block| mutant.points(&module.flow[block]));
    points.filter(|&to| defs.iter().all(|&def| def != to && mutant.reaches(def, to))).collect()
}
