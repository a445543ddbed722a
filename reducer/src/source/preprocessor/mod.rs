//! The C preprocessor, as GLSL, HLSL and Slang have it.
//!
//! A compiler predefines macros that we cannot know, and the bug may be in its own preprocessor. So
//! only `#include` is resolved outright. Macros and conditionals are resolved by moves, which the
//! test may refuse.

mod condition;
mod include;
mod macros;

pub use include::{IncludeError, with_includes};
pub(super) use macros::Macros;

use super::analysis::Program;

use super::token::{Class, Span, Token};

/// The name of the directive that starts at a token.
pub(super) fn name(program: &Program, start: usize) -> &str {
    program.text(start + 1)
}

/// Every directive, wherever it stands. The tree has only those that are between statements.
pub(super) fn directives(program: &Program) -> impl DoubleEndedIterator<Item = Span> {
    let starts =
        (0..program.tokens.len()).filter(|&at| program.tokens[at].class == Class::DirectiveStart);
    starts.filter_map(|start| Some(start..program.closers[start]? + 1))
}

/// Whether a directive defines a macro or is part of a conditional.
pub(super) fn is_resolvable(name: &str) -> bool {
    name.starts_with("if") || name.starts_with("el") || matches!(name, "endif" | "define" | "undef")
}

/// The directives of each conditional, from its `#if` to its `#endif`.
pub(super) fn conditionals(program: &Program) -> Vec<Vec<Span>> {
    let (mut open, mut closed) = (Vec::<Vec<Span>>::new(), Vec::new());
    for directive in directives(program) {
        let name = name(program, directive.start);
        if name.starts_with("if") {
            open.push(vec![directive]);
        } else if let Some(parts) =
            open.last_mut().filter(|_| name.starts_with("el") || name == "endif")
        {
            parts.push(directive);
            if name == "endif" {
                closed.extend(open.pop());
            }
        }
    }
    closed
}

/// The state of one conditional that is being read.
struct Conditional {
    is_active: bool,
    /// Whether no later arm can be active.
    is_decided: bool,
}

/// The tokens with all conditionals resolved and all macros expanded.
pub(super) fn resolve(program: &Program, mut macros: Macros) -> Option<Vec<Token>> {
    let (mut tokens, mut open, mut at) = (Vec::new(), Vec::<Conditional>::new(), 0);
    for directive in directives(program) {
        let is_active = open.last().is_none_or(|inner| inner.is_active);
        if is_active {
            tokens.extend(macros.expand(program.tokens.get(at..directive.start)?)?);
        }
        at = directive.end;
        let rest = program.tokens.get(directive.start + 2..directive.end - 1).unwrap_or_default();
        let name = name(program, directive.start);
        if name.starts_with("if") {
            open.push(Conditional { is_active: false, is_decided: !is_active });
        }
        match name {
            "if" | "ifdef" | "ifndef" | "elif" | "elifdef" | "elifndef" | "else" => {
                let inner = open.last_mut()?;
                inner.is_active = !inner.is_decided
                    && match name {
                        "else" => true,
                        "if" | "elif" => condition::holds(rest, &macros)?,
                        _ => macros.is_defined(&rest.first()?.text) != name.ends_with("ndef"),
                    };
                inner.is_decided |= inner.is_active;
            }
            "endif" => _ = open.pop()?,
            _ if !is_active => {}
            "define" => macros.define(rest),
            "undef" => macros.undefine(&rest.first()?.text),
            _ => {
                macros.note_directive(name, rest);
                tokens.extend_from_slice(&program.tokens[directive]);
            }
        }
    }
    tokens.extend(macros.expand(&program.tokens[at..])?);
    Some(tokens)
}

/// The tokens with the macros of some `#define`s expanded, and those directives gone.
pub(super) fn expand(program: &Program, definitions: &[Span]) -> Option<Vec<Token>> {
    let (mut macros, mut tokens, mut at) = (Macros::new(&[], program.language), Vec::new(), 0);
    for definition in definitions {
        tokens.extend(macros.expand(program.tokens.get(at..definition.start)?)?);
        macros.define(program.tokens.get(definition.start + 2..definition.end - 1)?);
        at = definition.end;
    }
    tokens.extend(macros.expand(&program.tokens[at..])?);
    Some(tokens)
}
