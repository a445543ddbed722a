//! Changes anyone's SPIR-V shader, of any stage.
//!
//! Each mutation is written to keep a valid module valid, but the library has no validator for
//! SPIR-V, so the caller asks `spirv-val`. Nothing keeps the module defined.

mod calls;
mod code;
mod control;
mod expressions;
mod hints;
mod memory;
mod mutant;
mod operands;
mod operations;
mod pins;
mod splice;
mod values;

use arbitrary::Unstructured;

use super::Mutation;
use crate::choose::Choose;
use crate::spirv::Module;
use crate::spirv::edit::{self, Draft, Options};
use mutant::Mutant;

/// How many mutations are tried before a module is given up.
const ATTEMPTS: usize = 24;
/// The most mutations that a module gets at once. Running a compiler costs far more than they do.
const MOST_MUTATIONS: usize = 8;

/// An undefined value would make the results unknown, so edits use zeros.
const OPTIONS: Options = Options { no_undef: true, keep_interface: false, target_function: None };

type Apply = fn(&mut Mutant) -> Option<()>;

const fn row(name: &'static str, weight: usize, apply: Apply) -> Mutation<Apply> {
    Mutation { name, weight, apply }
}

const MUTATIONS: &[Mutation<Apply>] = &[
    row("replace an operand", 6, operands::replace),
    row("compute an operand", 14, operands::compute),
    row("change a constant", 4, operands::change_constant),
    row("use a specialization constant", 3, operands::specialize),
    row("freeze a specialization constant", 1, operands::freeze),
    row("change an operation", 5, operations::change),
    row("delete an instruction", 2, code::delete),
    row("move an instruction", 3, code::move_elsewhere),
    row("copy an instruction", 3, code::copy),
    row("pass an operand through memory", 5, memory::through_memory),
    row("wrap code in a branch", 4, control::wrap_in_branch),
    row("wrap code in a loop", 4, control::wrap_in_loop),
    row("add a jump", 4, control::add_jump),
    row("wrap code in a call", 4, calls::outline),
    row("splice from another module", 3, splice::splice),
    row("change a control", 2, hints::change_control),
    row("change a decoration", 3, hints::change_decoration),
];

/// Makes a few changes to a valid module, and may splice in a function of a valid `donor`.
///
/// Nearly all results are valid, but not all: give a compiler only those that `spirv-val` accepts.
/// A result may have undefined behaviour, or never end. Gives `None` if no change found a place.
pub fn module(u: &mut Unstructured, module: &Module, donor: Option<&Module>) -> Option<Module> {
    let (mut best, mut left) = (None, 1 + u.below(MOST_MUTATIONS));
    for _ in 0..ATTEMPTS {
        let mutation = u.weighted(MUTATIONS, |row| row.weight)?;
        if let Some(changed) = apply(mutation, u, best.as_ref().unwrap_or(module), donor) {
            log::trace!("mutated a module: {}", mutation.name);
            (best, left) = (Some(changed), left - 1);
        }
        if left == 0 {
            break;
        }
    }
    best.filter(|best| !best.words().eq(module.words()))
}

fn apply(
    mutation: &Mutation<Apply>,
    u: &mut Unstructured,
    module: &Module,
    donor: Option<&Module>,
) -> Option<Module> {
    let (mut is_whole, mut has_new_edge) = (false, false);
    let edited = Draft::edit(module, &OPTIONS, |draft| {
        let mut mutant = Mutant::new(draft, u, donor);
        is_whole = (mutation.apply)(&mut mutant).is_some();
        has_new_edge = mutant.has_new_edge;
    });
    let mut edited = edited.filter(|_| is_whole)?;
    if has_new_edge {
        for mend in [edit::prune, edit::restore_dominance] {
            edited = Draft::edit(&edited, &OPTIONS, mend).unwrap_or(edited);
        }
    }
    Some(edited)
}

#[cfg(test)]
mod tests;
