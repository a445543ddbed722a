//! Splitting text into tokens, and pairing its brackets. Any text has tokens, however odd it is.

use std::ops::Range;
use std::sync::Arc;

use super::Language;

/// The positions of some consecutive tokens.
pub(super) type Span = Range<usize>;

/// The operators of more than one character, longest first.
const OPERATORS: [&str; 23] = [
    "<<=", ">>=", "...", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "^^", "+=",
    "-=", "*=", "/=", "%=", "&=", "|=", "^=", "::",
];

/// How many tokens a list of template arguments may have. The limit keeps lexing linear.
const LONGEST_TEMPLATE: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    /// An identifier or a keyword.
    Word,
    Number,
    String,
    /// An operator, a bracket or any other character.
    Symbol,
    /// The `<` of `vec2<f32>`.
    TemplateStart,
    /// The `>` of `vec2<f32>`.
    TemplateEnd,
    /// The `#` that starts a preprocessor directive.
    DirectiveStart,
    /// The end of a directive's line. Its text is empty.
    DirectiveEnd,
}

#[derive(Clone, Debug)]
pub(super) struct Token {
    pub text: Arc<str>,
    pub class: Class,
    /// Whether white space came before it, which tells `#define f (x)` from `#define f(x)`.
    pub is_spaced: bool,
    /// A number that identifies the token as edits move it about. It is 0 for a new token.
    pub serial: u32,
}

impl Token {
    pub fn new(text: &str, class: Class) -> Self {
        Self { text: text.into(), class, is_spaced: true, serial: 0 }
    }

    pub fn is(&self, text: &str) -> bool {
        *self.text == *text
    }

    pub fn is_word(&self) -> bool {
        self.class == Class::Word
    }

    /// The kind of bracket that it is, and whether it is the opening one.
    fn bracket(&self) -> Option<(Bracket, bool)> {
        Some(match (self.class, &*self.text) {
            (Class::Symbol, "(" | ")") => (Bracket::Round, self.is("(")),
            (Class::Symbol, "[" | "]") => (Bracket::Square, self.is("[")),
            (Class::Symbol, "{" | "}") => (Bracket::Curly, self.is("{")),
            (Class::TemplateStart | Class::TemplateEnd, _) => (Bracket::Angle, self.is("<")),
            (Class::DirectiveStart | Class::DirectiveEnd, _) => (Bracket::Directive, self.is("#")),
            _ => return None,
        })
    }
}

/// From the weakest to the strongest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Bracket {
    Angle,
    Square,
    Round,
    Curly,
    Directive,
}

/// For each opening bracket, the position of the one that closes it. A directive counts as a pair
/// of brackets. A closing bracket abandons the weaker ones that are still open, so the missing `)`
/// in `{ f(x; }` does not unpair the braces.
pub(super) fn closers(tokens: &[Token]) -> Vec<Option<usize>> {
    let (mut closers, mut open) = (vec![None; tokens.len()], Vec::new());
    for (at, token) in tokens.iter().enumerate() {
        match token.bracket() {
            Some((bracket, true)) => open.push((bracket, at)),
            Some((bracket, false)) => {
                while open.pop_if(|(inner, _)| *inner < bracket).is_some() {}
                if let Some((_, start)) = open.pop_if(|(inner, _)| *inner == bracket) {
                    closers[start] = Some(at);
                }
            }
            None => {}
        }
    }
    closers
}

/// The tokens of a text, without its comments.
pub(super) fn lex(text: &str, language: Language) -> Vec<Token> {
    let joined = text.replace("\\\r\n", "").replace("\\\n", "");
    let (mut rest, mut tokens) = (joined.as_str(), Vec::new());
    let (mut starts_line, mut in_directive, mut is_spaced) = (true, false, true);
    while let Some(first) = rest.chars().next() {
        if first == '\n' || first == '\r' {
            if std::mem::take(&mut in_directive) {
                tokens.push(Token::new("", Class::DirectiveEnd));
            }
            starts_line = true;
        }
        if let Some(length) = blank_length(rest, language) {
            (rest, is_spaced) = (&rest[length..], true);
            continue;
        }
        let (length, mut class) = next_token(rest, first);
        if first == '#' && starts_line {
            (class, in_directive) = (Class::DirectiveStart, true);
        }
        let length = if class == Class::DirectiveStart { 1 } else { length };
        tokens.push(Token { is_spaced, ..Token::new(&rest[..length], class) });
        (rest, starts_line, is_spaced) = (&rest[length..], false, false);
    }
    if in_directive {
        tokens.push(Token::new("", Class::DirectiveEnd));
    }
    mark_templates(tokens, language)
}

/// The length of the white space character or the comment that a text starts with.
fn blank_length(text: &str, language: Language) -> Option<usize> {
    if text.starts_with("//") {
        return Some(text.find(['\n', '\r']).unwrap_or(text.len()));
    }
    if !text.starts_with("/*") {
        return text.chars().next().filter(|first| first.is_whitespace()).map(char::len_utf8);
    }
    let (bytes, mut at, mut depth) = (text.as_bytes(), 2, 1);
    while depth > 0 && at < bytes.len() {
        match &bytes[at..] {
            [b'*', b'/', ..] => (at, depth) = (at + 2, depth - 1),
            // Only WGSL's comments nest.
            [b'/', b'*', ..] if language == Language::Wgsl => (at, depth) = (at + 2, depth + 1),
            _ => at += 1,
        }
    }
    Some(at)
}

/// The length and the class of the token that a text starts with.
fn next_token(text: &str, first: char) -> (usize, Class) {
    let is_word = |c: char| c == '_' || c.is_alphanumeric();
    if text.strip_prefix('.').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit()) {
        let exponent = if text.starts_with("0x") || text.starts_with("0X") { 'p' } else { 'e' };
        let mut previous = ' ';
        let end = text.find(|c: char| {
            let follows_exponent =
                std::mem::replace(&mut previous, c).eq_ignore_ascii_case(&exponent);
            !(is_word(c) || c == '.' || (follows_exponent && matches!(c, '+' | '-')))
        });
        return (end.unwrap_or(text.len()), Class::Number);
    }
    if is_word(first) {
        return (text.find(|c| !is_word(c)).unwrap_or(text.len()), Class::Word);
    }
    if first == '"' {
        let mut is_escaped = true;
        let end = text.find(|c: char| {
            let was_escaped = is_escaped;
            is_escaped = c == '\\' && !was_escaped;
            c == '\n' || c == '\r' || (c == '"' && !was_escaped)
        });
        let end = end.map_or(text.len(), |end| end + usize::from(text[end..].starts_with('"')));
        return (end, Class::String);
    }
    let operator = OPERATORS.iter().chain(&["->", "##"]).find(|symbol| text.starts_with(**symbol));
    (operator.map_or(first.len_utf8(), |operator| operator.len()), Class::Symbol)
}

/// Tells the angle brackets of templates from comparisons, and splits a `>>` that closes two.
///
/// A wrong guess does no harm beyond hiding some expressions from the moves.
fn mark_templates(tokens: Vec<Token>, language: Language) -> Vec<Token> {
    let (mut marked, mut template_end, mut depth) = (Vec::with_capacity(tokens.len()), 0, 0);
    for (at, token) in tokens.iter().enumerate() {
        if at >= template_end && at > 0 && token.is("<") && tokens[at - 1].is_word() {
            template_end = template_length(&tokens[at - 1..], language).map_or(0, |n| at - 1 + n);
        }
        if at >= template_end || !token.text.starts_with(['<', '>']) {
            marked.push(token.clone());
            continue;
        }
        for (index, symbol) in token.text.char_indices() {
            let class = match symbol {
                '<' => Class::TemplateStart,
                '>' if depth > 0 => Class::TemplateEnd,
                _ => Class::Symbol,
            };
            depth +=
                i32::from(class == Class::TemplateStart) - i32::from(class == Class::TemplateEnd);
            let is_spaced = token.is_spaced && index == 0;
            marked.push(Token { is_spaced, ..Token::new(&token.text[index..=index], class) });
        }
    }
    marked
}

/// How many tokens a name and its template arguments take, if that is what `tokens` starts with.
fn template_length(tokens: &[Token], language: Language) -> Option<usize> {
    let (mut angles, mut parentheses) = (0, 0);
    for (at, token) in tokens.iter().enumerate().take(LONGEST_TEMPLATE).skip(1) {
        match &*token.text {
            "<" if parentheses == 0 => angles += 1,
            ">" | ">=" if parentheses == 0 => angles -= 1,
            ">>" | ">>=" if parentheses == 0 && angles > 1 => angles -= 2,
            "(" => parentheses += 1,
            ")" if parentheses > 0 => parentheses -= 1,
            "," | "::" | ":" | "." | "*" | "+" | "-" | "/" => {}
            _ if matches!(token.class, Class::Word | Class::Number) => {}
            _ => return None,
        }
        if angles == 0 {
            // Outside WGSL, `f(a < b, c > d)` has two comparisons.
            let name = &tokens[0].text;
            let is_template = language == Language::Wgsl
                || name.starts_with(|c: char| c.is_uppercase() || c == '_')
                || ["vector", "matrix", "template", "coopmat"].contains(&&**name)
                || tokens.get(at + 1).is_some_and(|next| next.is("(") || next.is("::"));
            return is_template.then_some(at + 1);
        }
    }
    None
}
