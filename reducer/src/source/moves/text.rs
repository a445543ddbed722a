//! The moves that come before the tree is of use: formatting, and resolving the preprocessor.

use std::ops::Range;

use crate::engine::{Move, Sites};
use crate::source::analysis::Program;
use crate::source::edit::Edit;
use crate::source::preprocessor::{self, Macros};
use crate::source::token::Token;
use crate::source::{Candidate, Options};

pub(super) fn moves(options: &Options) -> Vec<Move<'static, Candidate>> {
    let options = options.clone();
    vec![
        Move { name: "format", sites: Box::new(format) },
        Move { name: "remove lines", sites: Box::new(|base| remove_text(base, |c| c == '\n')) },
        Move { name: "remove characters", sites: Box::new(|base| remove_text(base, |_| true)) },
        Move { name: "preprocess", sites: Box::new(move |base| preprocess(base, &options)) },
        Move { name: "keep one arm of an #if", sites: Box::new(keep_arms) },
        Move { name: "expand macros", sites: Box::new(expand_macros) },
    ]
}

/// Sites that give new tokens for a formatted program.
fn token_sites<'s>(
    base: &'s Candidate,
    count: usize,
    longest_run: usize,
    apply: impl Fn(&Program, Range<usize>) -> Option<Vec<Token>> + Sync + 's,
) -> Sites<'s, Candidate> {
    let program = &base.program;
    let apply =
        move |run| Some(Candidate::formatted(program.successor(apply(program, run)?), Vec::new()));
    Sites { count: if base.is_formatted { count } else { 0 }, longest_run, apply: Box::new(apply) }
}

fn format(base: &Candidate) -> Sites<'_, Candidate> {
    let sites = token_sites(base, 1, 1, |program, _| Some(program.tokens.clone()));
    Sites { count: usize::from(!base.is_formatted), ..sites }
}

/// Removes lines or characters from unformatted text, for a failure that needs a comment or the
/// layout. Each site ends at a character that `ends` accepts.
fn remove_text(base: &Candidate, ends: fn(char) -> bool) -> Sites<'_, Candidate> {
    let text = if base.is_formatted { "" } else { &base.text };
    let parts: Vec<_> = text.split_inclusive(ends).collect();
    let count = parts.len();
    let apply = move |run: Range<usize>| {
        let text = parts[..run.start].concat() + &parts[run.end..].concat();
        Some(Candidate::new(text, base.program.language))
    };
    Sites { count, longest_run: usize::MAX, apply: Box::new(apply) }
}

fn preprocess<'s>(base: &'s Candidate, options: &Options) -> Sites<'s, Candidate> {
    let definitions = options.definitions.clone();
    token_sites(base, 1, 1, move |program, _| {
        preprocessor::resolve(program, Macros::new(&definitions, program.language))
    })
}

/// Replaces an `#if` by one of its arms, or by nothing. This serves conditions on macros that only
/// the compiler or the test's script knows.
fn keep_arms(base: &Candidate) -> Sites<'_, Candidate> {
    let mut changes = Vec::new();
    for parts in preprocessor::conditionals(&base.program).iter().rev() {
        let whole = parts[0].start..parts[parts.len() - 1].end;
        changes.push(Edit::delete(whole.clone()));
        changes.extend(
            parts.windows(2).map(|arm| Edit::copy(whole.clone(), arm[0].end..arm[1].start)),
        );
    }
    token_sites(base, changes.len(), 1, move |program, run| program.edited(changes[run].iter()))
}

fn expand_macros(base: &Candidate) -> Sites<'_, Candidate> {
    let directives = preprocessor::directives(&base.program);
    let definitions: Vec<_> = directives
        .filter(|line| preprocessor::name(&base.program, line.start) == "define")
        .collect();
    token_sites(base, definitions.len(), usize::MAX, move |program, run| {
        preprocessor::expand(program, &definitions[run])
    })
}
