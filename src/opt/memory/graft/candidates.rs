//! Finds the variables that may be grafted.

use super::{IMAGE, INOUT_PARAMETER, OUTPUT, POINTER_PHI, PRECISE, SHARED, SSBO};
use crate::ir::{
    Defs, Direction, InstKind, Mode, Module, SecondaryMap, Src, Type, VarId, Variable,
};
use crate::opt::Context;

/// How often a module refers to one variable.
#[derive(Clone, Default)]
struct References {
    writes: u32,
    reads: u32,
    /// A phi, select or address holds it, so there may be references that were not counted.
    escapes: bool,
}

/// For each variable, whether it is written once, read once, and of a kind that may be grafted.
pub(super) fn find(module: &Module, context: &mut Context) -> SecondaryMap<VarId, bool> {
    let mut directions = SecondaryMap::<VarId, Option<Direction>>::new();
    for param in module.functions.values().flat_map(|function| &function.params) {
        directions[param.var] = Some(param.direction);
    }
    let mut candidates = SecondaryMap::new();
    for (id, references) in count_references(module, context).iter() {
        if let References { writes: 1, reads: 1, escapes: false } = references {
            match exclusion(&module.variables[id], directions[id], context) {
                Some(kind) => {
                    context.note(|| format!("{}: not taken, as it is {kind}", name(module, id)))
                }
                None => candidates[id] = true,
            }
        }
    }
    candidates
}

/// Counts the reads and writes of each variable. An `out` argument and an atomic's pointer count as
/// reads.
fn count_references(module: &Module, context: &Context) -> SecondaryMap<VarId, References> {
    let mut references = SecondaryMap::<VarId, References>::new();
    for function in module.functions.values() {
        let defs = Defs::new(function);
        function.for_each_inst(|_, _, inst| {
            let mut count = |src: Src, is_write: bool| {
                let Some(var) = defs.root(function, src.value) else { return };
                references[var].escapes |= inst.kind.hides_pointers();
                references[var].writes += u32::from(is_write);
                references[var].reads += u32::from(!is_write);
            };
            match inst.kind {
                InstKind::Alu(_) | InstKind::Deref(_) => {}
                InstKind::Store { pointer, .. } => count(pointer, true),
                InstKind::Copy { to, from } => {
                    count(to, true);
                    count(from, false);
                }
                InstKind::Phi(_) if context.planted(POINTER_PHI) => {}
                ref kind => kind.for_each_src(|src| count(src, false)),
            }
        });
    }
    references
}

/// Why a variable must not be grafted, as words for a note; `None` if it may be.
fn exclusion(
    variable: &Variable,
    direction: Option<Direction>,
    context: &Context,
) -> Option<&'static str> {
    Some(match (variable.mode, variable.ty) {
        (Mode::ShaderOut, _) if !context.planted(OUTPUT) => "an output",
        (Mode::Ssbo, _) if !context.planted(SSBO) => "a storage buffer",
        (Mode::Shared, _) if !context.planted(SHARED) => "shared",
        (_, Type::Sampler(_)) => "a sampler",
        (_, Type::Image(_)) if !context.planted(IMAGE) => "an image",
        _ if variable.precise && !context.planted(PRECISE) => "precise",
        _ if direction == Some(Direction::InOut) && context.planted(INOUT_PARAMETER) => {
            return None;
        }
        _ if direction.is_some_and(Direction::copies_out) => "an out or inout parameter",
        _ => return None,
    })
}

/// The name of a variable as it appears in the pass's notes.
pub(super) fn name(module: &Module, id: VarId) -> String {
    match &*module.variables[id].name {
        "" => format!("@{}", id.as_u32()),
        name => format!("@{name}"),
    }
}
