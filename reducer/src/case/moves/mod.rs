//! The moves that shrink a case, ordered from large cuts to small details. Each move lists the
//! edits that it could make, and the engine tries consecutive runs of those edits.

mod calls;
mod composites;
mod control;
mod numbers;
mod settings;
pub(super) mod spellings;
pub(super) mod stretches;
mod types;
mod values;

use shadersmith::ir::{BlockId, FunctionId, Inst, InstId};

use super::Candidate;
use super::draft::Draft;
use crate::engine::{Move, Sites};

type Edit = Box<dyn Fn(&mut Draft<'_>) + Sync>;

/// `WhenSmall` moves are tried only on a case with at most this many instructions.
const SMALL: usize = 60;
/// `WhenLarge` moves are tried only on a case with more instructions than this, because they add
/// clutter, such as initializers, as they shrink it.
const LARGE: usize = 400;

/// Whether a move's edits can be combined, and at what size of case they are tried.
#[derive(Clone, Copy, PartialEq)]
enum Edits {
    /// Many can be made at once.
    Together,
    /// Many can be made at once, but they are worth trying only on a large case.
    WhenLarge,
    /// The edits are alternatives, so each is tried alone.
    OneAtATime,
    /// Each edit is tried alone, and only on a small case, because there are so many.
    WhenSmall,
}

type Row = (&'static str, Edits, fn(&Candidate) -> Vec<Edit>);

const MOVES: &[Row] = &[
    ("remove passes", Edits::Together, settings::remove_passes),
    ("stop deriving spellings", Edits::OneAtATime, spellings::stop_deriving),
    ("shrink the launch", Edits::OneAtATime, settings::shrink_launch),
    ("remove unused declarations", Edits::Together, settings::remove_unused),
    ("remove dead code", Edits::Together, values::remove_dead),
    ("remove stretches of code", Edits::WhenLarge, stretches::remove),
    ("remove effects", Edits::Together, values::remove_effects),
    ("remove constructs", Edits::Together, control::remove_constructs),
    ("keep the arm that ran", Edits::Together, control::keep_taken_arms),
    ("use the value that was computed", Edits::Together, values::freeze),
    ("keep one arm", Edits::OneAtATime, control::keep_one_arm),
    ("remove jumps", Edits::Together, control::remove_jumps),
    ("simplify constructs", Edits::OneAtATime, control::simplify),
    ("remove parameters", Edits::OneAtATime, calls::remove_parameters),
    ("forward operands", Edits::OneAtATime, values::forward),
    ("inline", Edits::OneAtATime, calls::inline),
    ("start at a callee", Edits::OneAtATime, calls::start_at_callee),
    ("apply a pass", Edits::OneAtATime, settings::apply_pass),
    ("output an earlier value", Edits::WhenSmall, values::observe),
    ("read an input", Edits::WhenSmall, values::read_input),
    ("use a small constant", Edits::WhenSmall, values::small_constants),
    ("remove effects but not their operands", Edits::WhenSmall, values::remove_only_effects),
    ("reuse a value", Edits::WhenSmall, values::reuse),
    ("simplify aggregates", Edits::OneAtATime, types::simplify_aggregates),
    ("use 32-bit types", Edits::OneAtATime, types::widen_scalars),
    ("apply the first pass for good", Edits::OneAtATime, settings::bake_first_pass),
    ("run as a compute shader", Edits::OneAtATime, settings::to_compute),
    ("remove qualifiers", Edits::Together, settings::remove_qualifiers),
    ("simplify spellings, bindings and layouts", Edits::Together, spellings::simplify),
    ("simplify operands", Edits::Together, values::simplify_operands),
    ("use plain operations", Edits::Together, values::plain_operations),
    ("simplify inputs", Edits::OneAtATime, numbers::simplify_inputs),
    ("set numbers to 0", Edits::Together, |base| numbers::set_to(base, 0)),
    ("set numbers to 1", Edits::Together, |base| numbers::set_to(base, 1)),
    ("set numbers to -1", Edits::Together, |base| numbers::set_to(base, -1)),
    ("set numbers to 2", Edits::Together, |base| numbers::set_to(base, 2)),
];

pub(super) fn all() -> Vec<Move<'static, Candidate>> {
    let moves = MOVES
        .iter()
        .map(|&row| Move { name: row.0, sites: Box::new(move |base| sites(row, base)) });
    moves.collect()
}

fn sites((_, relation, list): Row, base: &Candidate) -> Sites<'_, Candidate> {
    let size = base.case.module.instruction_count();
    let waits = match relation {
        Edits::WhenSmall => size > SMALL,
        Edits::WhenLarge => size <= LARGE,
        Edits::Together | Edits::OneAtATime => false,
    };
    let edits = if waits { Vec::new() } else { list(base) };
    Sites {
        count: edits.len(),
        longest_run: if matches!(relation, Edits::Together | Edits::WhenLarge) {
            usize::MAX
        } else {
            1
        },
        apply: Box::new(move |run| {
            let mut draft = Draft::new(base);
            for edit in &edits[run] {
                edit(&mut draft);
            }
            draft.finish()
        }),
    }
}

fn edit(edit: impl Fn(&mut Draft<'_>) + Sync + 'static) -> Edit {
    Box::new(edit)
}

/// An instruction, and where it is.
#[derive(Clone, Copy)]
struct Site<'a> {
    function: FunctionId,
    block: BlockId,
    id: InstId,
    inst: &'a Inst,
}

/// Every instruction, last first, because removing a use may leave its operands unused and
/// removable too.
fn instructions(base: &Candidate) -> impl Iterator<Item = Site<'_>> {
    let mut sites = Vec::new();
    for (function, body) in &base.case.module.functions {
        body.for_each_inst(|block, id, inst| sites.push(Site { function, block, id, inst }));
    }
    sites.into_iter().rev()
}
