//! The moves, coarse first. Each lists sites, and edits a draft at a run of them.

mod calls;
mod code;
mod control;
mod declarations;
mod entry_points;
mod types;
mod values;

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use shadersmith::spirv::edit::{self, Draft};
use shadersmith::spirv::{At, Hold, Inst, Module};

pub(super) use declarations::oddity;

use super::probes::{self, Form};
use super::{Candidate, Options, defined, holds, tidy};
use crate::engine::{Move, Sites};

const RULES: &[Rule] = &[
    declarations::REMOVE_DEBUG_INFO,
    entry_points::REMOVE,
    code::REMOVE_DEAD,
    calls::INLINE,
    code::CUT,
    code::CUT_CLOSER,
    code::REMOVE_EFFECTS,
    code::SLICE,
    control::JOIN_BLOCKS,
    control::KEEP_LARGEST_ARM,
    control::RUN_LOOPS_ONCE,
    control::REMOVE_JUMPS,
    control::REMOVE_CASES,
    control::RUN_BOTH_ARMS,
    control::KEEP_OTHER_ARM,
    control::KEEP_ARM_AND_CONDITION,
    values::FORWARD_STORES,
    calls::REMOVE_PARAMETERS,
    calls::REMOVE_RESULTS,
    calls::ADOPT_ORPHANS,
    values::SPLIT_VARIABLES,
    declarations::REMOVE_DECORATIONS,
    declarations::REMOVE_HINTS,
    values::UNDEFINE,
    values::FORWARD_OPERANDS,
    types::REMOVE_MEMBERS,
    declarations::REMOVE_REQUIREMENTS,
    entry_points::SHRINK_WORKGROUPS,
    values::FORWARD_PARTS,
    declarations::PLAIN_MEMORY_MODEL,
    declarations::EMPTY_STRINGS,
    entry_points::RENAME,
    declarations::MERGE,
    types::MERGE,
    code::OBSERVE,
    values::FEED,
    values::REUSE,
    values::USE_ZERO,
    values::USE_ONE,
    values::READ_INPUT,
    values::UNDEFINE_OPERANDS,
    declarations::LOWER_TO_ZERO,
    declarations::LOWER_TO_ONE,
    types::SHORTEN_ARRAYS,
    code::REMOVE_ALONE,
    declarations::COMPACT_IDS,
];

/// A place where a move could act.
#[derive(Clone, Copy)]
struct Site {
    /// The instruction that it changes.
    at: At,
    /// Which change to make there: the index of an operand or a member, or the position of another
    /// instruction.
    choice: usize,
}

/// A move.
struct Rule {
    name: &'static str,
    sites: fn(&Module) -> Vec<Site>,
    apply: fn(&mut Draft<'_>, &[Site]),
    aftermath: Aftermath,
    /// The most sites that are worth trying at once, out of so many.
    longest_run: fn(usize) -> usize,
    /// See [`Candidate::is_guess`].
    is_guess: bool,
    /// [`Site::choice`] is the position of an instruction.
    chooses_instruction: bool,
}

/// What happens to the code that a move leaves unused.
#[derive(Clone, Copy, PartialEq)]
enum Aftermath {
    /// It is removed.
    Sweep,
    /// It is stored to new variables, so that a compiler still has to compile it.
    KeepAlive(Form),
    /// It stays, unused.
    KeepDead,
    /// The move only renumbers ids, and leaves nothing unused.
    Renumber,
}

impl Rule {
    const fn new(
        name: &'static str,
        sites: fn(&Module) -> Vec<Site>,
        apply: fn(&mut Draft<'_>, &[Site]),
    ) -> Self {
        Self {
            name,
            sites,
            apply,
            aftermath: Aftermath::Sweep,
            longest_run: |count| count,
            is_guess: false,
            chooses_instruction: false,
        }
    }

    const fn then(self, aftermath: Aftermath) -> Self {
        Self { aftermath, ..self }
    }

    /// For sites that are alternatives, or that seldom work together.
    const fn one_at_a_time(self) -> Self {
        Self { longest_run: |_| 1, ..self }
    }

    /// For a move that would leave no code at all if it acted on every site.
    const fn half_at_a_time(self) -> Self {
        Self { longest_run: |count| count.div_ceil(2), ..self }
    }

    const fn guess(self) -> Self {
        Self { is_guess: true, ..self }
    }

    const fn choosing_instruction(self) -> Self {
        Self { chooses_instruction: true, ..self }
    }

    fn list<'s>(&'static self, base: &'s Candidate, options: Options) -> Sites<'s, Candidate> {
        let module = base.held.get_or_init(|| holds::place(&base.module, &options));
        let mut sites = (self.sites)(module);
        sites.retain(|site| module[site.at].hold != Hold::Frozen);
        Sites {
            count: sites.len(),
            longest_run: (self.longest_run)(sites.len()).max(1),
            apply: Box::new(move |run| {
                let sites = &sites[run];
                let candidate = self.make(module, &options, sites)?.into();
                let edits = sites.iter().map(|&site| self.edit_name(module, site)).collect();
                Some(Candidate { edits, is_guess: self.is_guess, ..candidate })
            }),
        }
    }

    /// Applies the move at some sites, and then cleans up.
    fn make(&self, base: &Module, options: &Options, sites: &[Site]) -> Option<Module> {
        if self.aftermath == Aftermath::Renumber {
            return base.renumbered();
        }
        let mut module = Draft::edit(base, options, |draft| (self.apply)(draft, sites))?;
        let mut then = |step: &dyn Fn(&mut Draft<'_>)| {
            if let Some(edited) = Draft::edit(&module, options, step) {
                module = edited;
            }
        };
        then(&edit::prune);
        then(&edit::restore_dominance);
        then(&|draft| edit::mend_indices(draft, base));
        if let Aftermath::KeepAlive(form) = self.aftermath
            && !options.keep_interface
        {
            then(&|draft| probes::keep_orphans(draft, form));
        }
        if self.aftermath != Aftermath::KeepDead {
            then(&tidy::sweep);
        }
        then(&tidy::join);
        if options.no_undef {
            then(&|draft| defined::start_at_zero(draft, base));
        }
        Some(module)
            .filter(|module| !(options.no_undef && defined::has_become_undefined(base, module)))
    }

    /// Names an edit for [`Subject::edits`](crate::engine::Subject::edits). The name is made from
    /// instructions' serial numbers, which other edits do not change.
    fn edit_name(&self, module: &Module, Site { at, choice }: Site) -> u64 {
        let choice = if self.chooses_instruction { module[choice].serial } else { choice as u64 };
        FxBuildHasher.hash_one((self.name, module[at].serial, choice))
    }
}

/// Every move, in the order that the search takes them.
pub fn all(options: &Options) -> Vec<Move<'static, Candidate>> {
    let options = *options;
    let each = |rule: &'static Rule| Move {
        name: rule.name,
        sites: Box::new(move |base| rule.list(base, options)),
    };
    RULES.iter().map(each).collect()
}

/// A site at each instruction that passes a filter, last first: removing a use frees what it reads.
fn sites_where<'m>(
    insts: impl DoubleEndedIterator<Item = (At, &'m Inst)>,
    filter: impl Fn(&Inst) -> bool,
) -> Vec<Site> {
    insts.rev().filter(|(_, inst)| filter(inst)).map(|(at, _)| Site { at, choice: 0 }).collect()
}

fn remove(draft: &mut Draft<'_>, sites: &[Site]) {
    for site in sites {
        draft.remove(site.at);
    }
}

/// Takes the [`Hold`] off each site, so that the clean-up after the move removes or joins it.
fn release(draft: &mut Draft<'_>, sites: &[Site]) {
    for site in sites {
        draft.change(site.at, |inst| inst.hold = Hold::Free);
    }
}

/// Has the users of each site's instruction use the chosen instruction.
fn replace_by_choice(draft: &mut Draft<'_>, sites: &[Site]) {
    for site in sites {
        draft.replace(site.at, draft.module[site.choice].id);
    }
}
