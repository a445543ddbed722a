//! Writing tokens as text, one statement to a line. It needs no parse, so it suits any tokens.

use super::Language;
use super::token::{Class, Token};

/// Deeper blocks are indented no further, so that the text stays linear in the tokens.
const DEEPEST_INDENT: usize = 16;

/// The keywords that an operand or a parenthesis follows after a space.
const KEYWORDS: [&str; 7] = ["if", "for", "while", "switch", "return", "case", "else"];

/// What an open bracket holds.
#[derive(Clone, Copy, PartialEq)]
enum Contents {
    Statements,
    /// The members of a WGSL struct, which end in commas.
    Members,
    /// Something that stays on one line.
    Inline,
}

pub(super) fn format(tokens: &[Token], language: Language) -> String {
    let (mut text, mut open) = (String::new(), Vec::new());
    let (mut in_directive, mut starts_line) = (false, true);
    for (at, token) in tokens.iter().enumerate() {
        let before = |distance: usize| at.checked_sub(distance).map(|at| &tokens[at]);
        if token.class == Class::DirectiveEnd {
            (in_directive, starts_line) = (false, true);
            continue;
        }
        let is_code = !in_directive && token.class == Class::Symbol;
        let closed = if is_code && (token.is("}") || token.is(")")) { open.pop() } else { None };
        let ends_block = closed.is_some_and(|contents| contents != Contents::Inline);
        if ends_block {
            starts_line = !before(1).is_some_and(|previous| previous.is("{"));
        }
        if starts_line || token.class == Class::DirectiveStart {
            text.push_str(if text.is_empty() { "" } else { "\n" });
            if token.class != Class::DirectiveStart {
                text.push_str(&"  ".repeat(open.len().min(DEEPEST_INDENT)));
            }
        } else if let Some(previous) = before(1) {
            let is_spaced = if in_directive {
                token.is_spaced
            } else {
                !(ends_block || is_tight(before(2), previous, token, language))
            };
            if is_spaced || would_merge(previous, token) {
                text.push(' ');
            }
        }
        text.push_str(&token.text);
        in_directive |= token.class == Class::DirectiveStart;
        if is_code && token.is("(") {
            open.push(Contents::Inline);
        } else if is_code && token.is("{") {
            let is_list = open.last() == Some(&Contents::Inline)
                || before(1).is_some_and(|previous| previous.is("="));
            let is_struct =
                language == Language::Wgsl && before(2).is_some_and(|word| word.is("struct"));
            open.push(match (is_list, is_struct) {
                (true, _) => Contents::Inline,
                (_, true) => Contents::Members,
                _ => Contents::Statements,
            });
        }
        starts_line = match &*token.text {
            _ if !is_code => false,
            "{" | ";" => open.last() != Some(&Contents::Inline),
            "," => open.last() == Some(&Contents::Members),
            _ => ends_block && !continues_after_block(&tokens[at + 1..]),
        };
    }
    text + if tokens.is_empty() { "" } else { "\n" }
}

/// Whether what follows a `}` belongs on its line, as in `} else {` and `} instance;`.
fn continues_after_block(rest: &[Token]) -> bool {
    match rest {
        [next, ..] if next.is(";") || next.is("else") => true,
        [name, next, ..] => {
            let is_jump = ["break", "continue", "return", "discard"].contains(&&*name.text);
            name.is_word() && !is_jump && next.is(";")
        }
        _ => false,
    }
}

fn ends_operand(token: &Token) -> bool {
    match token.class {
        Class::Word => !KEYWORDS.contains(&&*token.text),
        Class::Symbol => token.is(")") || token.is("]"),
        class => matches!(class, Class::Number | Class::String | Class::TemplateEnd),
    }
}

/// Whether `token` is written straight after `previous`, which follows `earlier`.
fn is_tight(earlier: Option<&Token>, previous: &Token, token: &Token, language: Language) -> bool {
    if token.class == Class::TemplateEnd {
        // Older compilers of HLSL need the space in `> >`.
        return previous.class != Class::TemplateEnd || !token.is_spaced;
    }
    let is_prefix = match &*previous.text {
        "(" | "[" | "." | "@" | "!" | "~" | "::" => true,
        "-" | "+" | "*" | "&" | "++" | "--" => !earlier.is_some_and(ends_operand),
        _ => previous.class == Class::TemplateStart,
    };
    let is_suffix = match &*token.text {
        "," | ";" | ")" | "]" | "." | "::" => true,
        "(" | "[" | "++" | "--" => ends_operand(previous),
        ":" => language == Language::Wgsl || earlier.is_some_and(|word| word.is("case")),
        _ => token.class == Class::TemplateStart,
    };
    is_prefix || is_suffix
}

/// Whether two tokens with no space between them could be read as other tokens.
fn would_merge(previous: &Token, token: &Token) -> bool {
    let is_operator = |token: &Token| {
        token.class == Class::Symbol && token.text.starts_with(|c| "+-*/%&|^<>=:.".contains(c))
    };
    let is_alphanumeric = |token: &Token| matches!(token.class, Class::Word | Class::Number);
    (is_operator(previous) && is_operator(token))
        || (previous.is("!") && token.text.starts_with('='))
        || (is_alphanumeric(previous) && is_alphanumeric(token))
        || (previous.class == Class::Number && token.text.starts_with('.'))
        || (previous.is(".") && token.class == Class::Number)
}
