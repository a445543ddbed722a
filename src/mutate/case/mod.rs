//! The mutations of a case, and the trial that each must pass.

mod calls;
mod code;
mod import;
mod literals;
mod mutant;
mod operands;
mod settings;
mod variables;

use arbitrary::Unstructured;

use super::Mutation;
use crate::choose::Choose;
use crate::generate::Config;
use crate::interpret::{self, Options};
use crate::ir::Case;
use crate::ir::analysis::Usage;
use crate::validate;
use mutant::Mutant;

/// How many mutations are tried before a case is given up.
const ATTEMPTS: usize = 16;
/// The most mutations that a case gets at once.
const MOST_MUTATIONS: usize = 4;

type Apply = fn(&mut Mutant) -> Option<()>;

const fn row(name: &'static str, weight: usize, apply: Apply) -> Mutation<Apply> {
    Mutation { name, weight, apply }
}

const MUTATIONS: &[Mutation<Apply>] = &[
    row("drop a guard", 6, operands::drop_guard),
    row("replace an operand", 8, operands::replace),
    row("replace a condition", 3, operands::replace_condition),
    row("compute an operand", 6, operands::compute),
    row("change an operation", 5, operands::change_operation),
    row("change a literal", 6, literals::change),
    row("use the value that was computed", 3, literals::freeze),
    row("delete an instruction", 3, code::delete),
    row("move an instruction", 4, code::move_elsewhere),
    row("copy an instruction", 4, code::copy),
    row("wrap code in a branch", 4, code::wrap_in_branch),
    row("wrap code in a loop", 3, code::wrap_in_loop),
    row("add a jump", 3, code::add_jump),
    row("wrap code in a call", 3, calls::outline),
    row("add a call", 2, calls::add_call),
    row("generate code", 2, calls::generate),
    row("splice from another case", 6, calls::splice),
    row("pass an operand through memory", 4, variables::through_memory),
    row("change a variable's mode", 2, variables::change_mode),
    row("change a variable's type", 1, variables::change_length),
    row("change a variable's flags", 2, variables::change_flags),
    row("change the passes", 6, settings::change_passes),
    row("change an input", 2, settings::change_input),
];

/// A case that was changed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mutated {
    /// The new case, which is valid, and defined under the profile's semantics.
    pub case: Case,
    /// The names of the mutations that made it, in order.
    pub mutations: Vec<&'static str>,
}

/// The names of all mutations.
pub fn names() -> impl Iterator<Item = &'static str> {
    MUTATIONS.iter().map(|mutation| mutation.name)
}

/// Makes a few changes to a valid case, and may splice in code from a valid `donor`.
///
/// The result keeps to the profile of `config`, takes its passes from there, and stops growing at
/// twice its size. Gives `None` if `case` is undefined, or if no change that was tried succeeded.
pub fn case(
    u: &mut Unstructured,
    case: &Case,
    donor: Option<&Case>,
    config: &Config,
) -> Option<Mutated> {
    let options = Options { profile: true, ..Options::new(config.profile.semantics) };
    let counts = interpret::run_with(case, &options).ok()?.profile?;
    let limit = case.module.instruction_count().max(2 * config.size);
    let wanted = u.int_in_range(1..=MOST_MUTATIONS).ok()?;

    // Nothing is renumbered until the end, so that the counts go on describing the old instructions.
    let mut best = Mutated { case: case.clone(), mutations: Vec::new() };
    for _ in 0..ATTEMPTS {
        let Mutation { name, apply, .. } = u.weighted(MUTATIONS, |row| row.weight)?;
        let mut mutant = Mutant { case: best.case.clone(), u, counts: &counts, donor, config };
        if apply(&mut mutant).is_some()
            && mutant.case != best.case
            && mutant.case.module.instruction_count() <= limit
            && is_usable(&mutant.case, config)
        {
            best.case = mutant.case;
            best.mutations.push(name);
        }
        if best.mutations.len() == wanted {
            break;
        }
    }
    best.case.compact();
    // The seed will not generate the changed case.
    best.case.origin.seed = None;
    (!best.mutations.is_empty()).then_some(best)
}

fn is_usable(case: &Case, Config { profile, .. }: &Config) -> bool {
    let keeps_to_profile = || {
        let usage = Usage::of(&case.module);
        usage.features().is_subset(profile.features) && usage.ops().is_disjoint(profile.missing_ops)
    };
    validate::case(case).is_ok()
        && interpret::run(case, profile.semantics).is_ok()
        && keeps_to_profile()
}
