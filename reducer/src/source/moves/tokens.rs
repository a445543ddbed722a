//! Moves on tokens, which need no parse.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::source::analysis::{Numeric, Program};
use crate::source::edit::{Change, Edit, is_plain_name};
use crate::source::syntax::Kind;
use crate::source::token::Class;

/// Common words that are never renamed, as they give away nothing private.
const KEYWORDS: [&str; 14] = [
    "main", "void", "return", "if", "else", "for", "struct", "fn", "var", "let", "const", "layout",
    "version", "true",
];

/// The positions of the tokens that can go alone. A directive's ends can only go with all of it.
fn removable(program: &Program) -> impl Iterator<Item = usize> {
    let is_end =
        |at: usize| matches!(program.tokens[at].class, Class::DirectiveStart | Class::DirectiveEnd);
    (0..program.tokens.len()).filter(move |&at| !is_end(at))
}

/// Each token that is not one of a pair of brackets.
pub(super) fn each(program: &Program) -> Vec<Change> {
    let closing: FxHashSet<_> = program.closers.iter().flatten().collect();
    let is_unpaired = |at: &usize| program.closers[*at].is_none() && !closing.contains(at);
    removable(program).filter(is_unpaired).map(|at| vec![Edit::delete(at..at + 1)]).collect()
}

/// Each two neighbours, such as an operator and its operand, unless one is a bracket.
pub(super) fn pairs(program: &Program) -> Vec<Change> {
    let singles = each(program);
    let neighbours = singles.windows(2).filter(|pair| pair[0][0].span.end == pair[1][0].span.start);
    neighbours.map(|pair| pair.concat()).collect()
}

/// Each pair of brackets goes with its contents, or is emptied, or goes and leaves its contents.
pub(super) fn brackets(program: &Program) -> Vec<Change> {
    let mut changes = Vec::new();
    for (open, close) in
        program.closers.iter().enumerate().filter_map(|(open, close)| Some((open, (*close)?)))
    {
        changes.push(vec![Edit::delete(open..close + 1)]);
        if close > open + 1 && program.tokens[open].class != Class::DirectiveStart {
            changes.push(vec![Edit::delete(open + 1..close)]);
            changes.push(vec![Edit::copy(open..close + 1, open + 1..close)]);
        }
    }
    changes
}

/// Strings are emptied, and numbers become 1 or 0.
pub(super) fn literals(program: &Program) -> Vec<Change> {
    let mut changes = Vec::new();
    for number in ["1", "0", "1."] {
        for (at, token) in program.tokens.iter().enumerate() {
            let simpler = match token.class {
                Class::Number if at == 0 || program.text(at - 1) != "version" => number,
                Class::String => "\"\"",
                _ => continue,
            };
            if simpler.len() < token.text.len() {
                changes.push(vec![Edit::text(at..at + 1, simpler)]);
            }
        }
    }
    changes
}

/// The names that the program declares. A built-in of the same spelling is left alone.
pub(super) fn declared_names(program: &Program) -> Vec<Change> {
    let names = program.declared_names();
    rename(program, |at| {
        let holder = program.holders[at];
        let is_declaration = program.is_named(holder) && program.tree[holder].head == at;
        let is_unparsed = matches!(program.kind(holder), Kind::Unparsed | Kind::Directive);
        names.contains(program.text(at))
            && (is_declaration || is_unparsed || program.bindings[at].is_some())
    })
}

/// Renames any word but a numeric type, declared or not. In unparsed text, only the test can tell a
/// built-in from the program's own name.
pub(super) fn other_words(program: &Program) -> Vec<Change> {
    rename(program, |at| Numeric::named(program.text(at), program.language).is_none())
}

/// Gives a plain name to each spelling, in the order of their first appearances.
fn rename(program: &Program, is_chosen: impl Fn(usize) -> bool) -> Vec<Change> {
    let (mut fresh, mut changes, mut renamed) =
        (program.fresh_names(), Vec::new(), FxHashMap::default());
    for (at, token) in program.tokens.iter().enumerate() {
        let word = &*token.text;
        let is_telling =
            !is_plain_name(word) && !KEYWORDS.contains(&word) && !word.starts_with("gl_");
        if token.is_word() && is_telling && is_chosen(at) {
            let (index, name) = renamed.entry(word).or_insert_with(|| {
                changes.push(Change::new());
                (changes.len() - 1, fresh.next().expect("the names never end"))
            });
            changes[*index].push(Edit::text(at..at + 1, name));
        }
    }
    changes
}
