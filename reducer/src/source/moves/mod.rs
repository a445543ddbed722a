//! The moves. Most are a function that lists the changes that it could make to a program.

mod declarations;
mod expressions;
mod functions;
mod statements;
mod text;
mod tokens;
mod transplants;
mod types;
mod variables;

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::analysis::{Liveness, Program};
use super::edit::{Change, Piece};
use super::syntax::Kind;
use super::{Candidate, Options};
use crate::engine::{Move, Sites};

/// The moves that take most of a program away in few tests.
const COARSE: &[Rule] = &[
    Rule::bulk("remove unused declarations", declarations::unused),
    Rule::single("remove entry points", declarations::entry_points),
    Rule::bulk("remove statements", statements::removals),
    Rule::bulk("use literals for whole values", expressions::literals_for_roots),
    Rule::bulk("remove unused parameters", functions::unused_parameters),
    Rule::bulk("remove unused members", declarations::unused_members),
    Rule::single("unwrap branches and loops", statements::unwrappings),
    Rule::single("use an operand", expressions::operands),
    Rule::bulk("inline functions", functions::inlinings),
    Rule::bulk("inline variables", variables::inlinings),
    Rule::single("forward stored values", variables::forwardings),
];

/// The moves that take many tests for each token that they save, and so wait for a small program.
const FINE: &[Rule] = &[
    Rule::single("slice to one statement", statements::slices),
    Rule::single("use a variable", expressions::variables),
    Rule::single("use one", expressions::ones),
    Rule::bulk("inline aliases", types::aliases),
    Rule::single("remove members", declarations::members),
    Rule::bulk("unwrap structs and arrays", types::unwrappings),
    Rule::single("merge variables", variables::merges),
    Rule::single("store a value straight to an output", transplants::outputs),
    Rule::single("remove results", functions::results),
    Rule::single("remove parts of statements", statements::parts),
    Rule::single("retype a variable", types::retypings),
    Rule::single("merge types", types::merges),
    Rule::single("use a distant operand", expressions::distant_operands),
    Rule::single("use zero", expressions::zeros),
    Rule::single("move a value into other code", transplants::feeds),
    Rule::bulk("shorten types", types::short_spellings),
    Rule::single("remove attributes", declarations::attributes),
];

/// The moves that assume nothing. They serve text that does not parse, and bugs that need a flaw.
const BLIND: &[Rule] = &[
    Rule::bulk("rename declarations", tokens::declared_names).blind(),
    Rule::bulk("remove any statement", statements::all).blind(),
    Rule::single("remove brackets", tokens::brackets).blind(),
    Rule::bulk("remove tokens", tokens::each).blind(),
    Rule::single("remove pairs of tokens", tokens::pairs).blind(),
    Rule::bulk("simplify literals", tokens::literals).blind(),
    Rule::single("rename other words", tokens::other_words).blind(),
];

/// A move whose changes seldom work together is first tried in this many runs.
const RUNS_OF_SINGLES: usize = 128;

/// A move on a formatted program.
struct Rule {
    name: &'static str,
    changes: fn(&Program) -> Vec<Change>,
    /// Whether long runs of its changes are likely to work.
    is_bulk: bool,
    /// Whether its candidates are neither swept nor checked for flaws of names and types.
    is_blind: bool,
}

impl Rule {
    const fn bulk(name: &'static str, changes: fn(&Program) -> Vec<Change>) -> Self {
        Self { name, changes, is_bulk: true, is_blind: false }
    }

    const fn single(name: &'static str, changes: fn(&Program) -> Vec<Change>) -> Self {
        Self { is_bulk: false, ..Self::bulk(name, changes) }
    }

    const fn blind(self) -> Self {
        Self { is_blind: true, ..self }
    }

    fn to_move(&'static self) -> Move<'static, Candidate> {
        Move { name: self.name, sites: Box::new(|base| self.sites(base)) }
    }

    fn sites<'s>(&'static self, base: &'s Candidate) -> Sites<'s, Candidate> {
        let program = &base.program;
        let mut changes = if base.is_formatted { (self.changes)(program) } else { Vec::new() };
        changes.retain(|change| !change.is_empty());
        // Declarations that were unused before the move are not swept, since the bug may need them.
        // The move "remove unused declarations" tries removing them.
        let (names, kept) = (program.declared_names(), Liveness::new(program).unused_serials());
        let flaws = program.count_flaws(&names);
        // A syntax error in the result would only distract from the bug, unless the input had one.
        let parses = |program: &Program| program.tree.all(Kind::Unparsed).next().is_none();
        let must_parse = parses(program);
        Sites {
            count: changes.len(),
            longest_run: if self.is_bulk {
                usize::MAX
            } else {
                changes.len().div_ceil(RUNS_OF_SINGLES)
            },
            apply: Box::new(move |run| {
                let changes = &changes[run];
                let mut edited = program.successor(program.edited(changes.iter().flatten())?);
                if !self.is_blind {
                    edited = Some(edited.swept(&kept))
                        .filter(|swept| swept.count_flaws(&names) <= flaws)?;
                }
                if must_parse && self.is_blind && !parses(&edited) {
                    return None;
                }
                let edits = changes.iter().map(|change| self.edit_name(program, change));
                Some(Candidate::formatted(edited, edits.collect()))
            }),
        }
    }

    /// Names a change for [`Subject::edits`](crate::engine::Subject::edits). The name is made from
    /// tokens' serial numbers, which other edits do not change.
    fn edit_name(&self, program: &Program, change: &Change) -> u64 {
        let serial = |at: usize| program.tokens.get(at).map(|token| token.serial);
        let ends = |span: &std::ops::Range<usize>| {
            (serial(span.start), serial(span.end.saturating_sub(1)))
        };
        let pieces = change[0].with.iter().map(|piece| match piece {
            Piece::Copy(source) => FxBuildHasher.hash_one(ends(source)),
            Piece::Text(text) => FxBuildHasher.hash_one(text),
        });
        let last = ends(&change[change.len() - 1].span);
        FxBuildHasher.hash_one((self.name, ends(&change[0].span), last, pieces.collect::<Vec<_>>()))
    }
}

/// Every move, in the stages that [`reduce_in_stages`](crate::engine::reduce_in_stages) takes.
pub fn stages(options: &Options) -> Vec<Vec<Move<'static, Candidate>>> {
    let rules = [COARSE, FINE, BLIND].map(|rules| rules.iter().map(Rule::to_move).collect());
    [text::moves(options)].into_iter().chain(rules).collect()
}
