//! The mutations of a case, and the loop that draws them.

mod accesses;
mod calls;
mod code;
mod control;
mod expressions;
mod guards;
mod import;
mod literals;
mod mutant;
mod operands;
mod operations;
mod outline;
mod settings;
mod trial;
mod values;
mod variables;

use arbitrary::Unstructured;
use enumset::{EnumSet, EnumSetType};

use super::Mutation;
use crate::choose::Choose;
use crate::generate::Config;
use crate::ir::analysis::Loop;
use crate::ir::edit::sweep;
use crate::ir::{Case, InstKind, Spelling};
use Theme::{Control, Memory, Values};
use mutant::Mutant;
use trial::Trial;
pub use trial::unproven_feature;

/// How many mutations are tried for each one that is wanted.
const ATTEMPTS: usize = 4;
/// How many guards are added to an undefined mutant before it is given up.
const MOST_GUARDS: usize = 2;
/// The most mutations that [`case`] makes at once.
const FEW: usize = 4;

type Apply = fn(&mut Mutant) -> Option<()>;

/// What a mutation is about. The mutations of one case mostly keep to a theme or two, so that they
/// build on each other.
#[derive(EnumSetType)]
enum Theme {
    Values,
    Memory,
    Control,
}

/// A mutation of a case's themes is drawn this many times as often as its weight says.
const STRESS: usize = 6;

const fn row(name: &'static str, weight: usize, apply: Apply) -> Mutation<Apply> {
    Mutation { name, weight, apply }
}

const MUTATIONS: &[(Theme, Mutation<Apply>)] = &[
    (Values, row("add an expression", 30, expressions::add)),
    (Values, row("drop a guard", 3, operands::drop_guard)),
    (Values, row("replace an operand", 8, operands::replace)),
    (Values, row("compute an operand", 4, operands::compute)),
    (Values, row("pass an operand through an array or struct", 2, operands::through_composite)),
    (Values, row("change an operation", 5, operations::change)),
    (Values, row("compute in another type", 2, operations::retype)),
    (Values, row("change a literal", 6, literals::change)),
    (Values, row("use the value that was computed", 2, literals::freeze)),
    (Values, row("copy an instruction", 10, code::copy)),
    (Values, row("change an input", 2, settings::change_input)),
    (Values, row("change the passes", 4, settings::change_passes)),
    (Memory, row("add an access", 20, accesses::add_access)),
    (Memory, row("add a variable", 8, accesses::add_storage)),
    (Memory, row("add a barrier", 1, accesses::add_barrier)),
    (Memory, row("pass an operand through memory", 8, accesses::through_memory)),
    (Memory, row("reach a place another way", 2, accesses::through_address)),
    (Memory, row("choose between two operands", 6, operands::choose_between)),
    (Memory, row("delete an instruction", 1, code::delete)),
    (Memory, row("move an instruction", 6, code::move_elsewhere)),
    (Memory, row("change a variable's mode", 2, variables::change_mode)),
    (Memory, row("change a variable's type", 2, variables::change_type)),
    (Memory, row("change a variable's flags", 1, variables::change_flags)),
    (Memory, row("change the launch", 1, settings::change_launch)),
    (Control, row("wrap code in a branch", 12, control::wrap_in_branch)),
    (Control, row("wrap code in a loop", 12, control::wrap_in_loop)),
    (Control, row("wrap code in a call", 8, outline::outline)),
    (Control, row("add a jump", 10, control::add_jump)),
    (Control, row("add a marker", 5, accesses::add_marker)),
    (Control, row("use a later value", 4, operands::use_later_value)),
    (Control, row("change a construct", 3, control::change_construct)),
    (Control, row("unwrap a construct", 1, control::unwrap)),
    (Control, row("add a call", 3, calls::add_call)),
    (Control, row("change a parameter", 1, calls::change_parameter)),
    (Control, row("generate code", 1, calls::generate)),
    (Control, row("splice from another case", 3, calls::splice)),
    (Control, row("remove what is unused", 1, code::remove_unused)),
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

/// The names of all mutations of a case.
pub fn names() -> impl Iterator<Item = &'static str> {
    MUTATIONS.iter().map(|(_, mutation)| mutation.name)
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
    let count = 1 + u.below(FEW);
    repeatedly(u, case, donor, config, count)
}

/// As [`case`], but aims at `count` changes.
pub fn repeatedly(
    u: &mut Unstructured,
    case: &Case,
    donor: Option<&Case>,
    config: &Config,
    count: usize,
) -> Option<Mutated> {
    let mut trial = Trial::new(case, config)?;
    let mut best = Mutated { case: case.clone(), mutations: Vec::new() };
    let (themes, mut last_site) = (EnumSet::<Theme>::from_usize(1 + u.below(7)), None);
    let weight = |(theme, row): &(Theme, Mutation<Apply>)| {
        row.weight * if themes.contains(*theme) { STRESS } else { 1 }
    };
    for _ in 0..ATTEMPTS * (count + FEW) {
        if best.mutations.len() == count {
            break;
        }
        let Mutation { name, apply, .. } = &u.weighted(MUTATIONS, weight)?.1;
        let (mut case, mut site, mut undefined) = (best.case.clone(), None, None);
        for _ in 0..=MOST_GUARDS {
            let counts = trial.counts();
            let mut mutant = Mutant { case, u, counts, donor, config, last_site, site };
            let outcome = match undefined {
                Some(undefined) => guards::guard(&mut mutant, undefined),
                None => apply(&mut mutant),
            };
            (case, site) = (mutant.case, mutant.site);
            match outcome.ok_or(None).and_then(|()| trial.admit(&case)) {
                Ok(()) => {
                    (best.case, last_site) = (case, site.or(last_site));
                    best.mutations.push(name);
                    break;
                }
                Err(None) => break,
                Err(found) => undefined = found,
            }
        }
    }
    for (id, function) in &mut best.case.module.functions {
        // A loop that never ran may now have any bound, and unrolling it would look like a hang.
        for merge in Vec::from_iter(Loop::all(function).iter().map(|found| found.merge)) {
            if trial.counts().iterations(id, merge) == 0
                && let Some((_, construct)) = function.body.find_construct_mut(merge)
            {
                construct.spelling -= Spelling::Unroll;
            }
        }
        // Literals and derefs do not count towards a case's size, so unused ones would pile up.
        sweep(function, |_, inst| !matches!(inst.kind, InstKind::Const(_) | InstKind::Deref(_)));
    }
    best.case.compact();
    best.case.origin.seed = None;
    (!best.mutations.is_empty()).then_some(best)
}
