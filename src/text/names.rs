//! Writing names as text. In the IR they may repeat, be empty or hold any character.

use rustc_hash::FxHashMap;

/// Makes names unique: the first `x` is `@x`, the second `@x.1`, and the first empty name `@0`.
#[derive(Default)]
pub(super) struct Namer<'a>(FxHashMap<&'a str, u32>);

impl<'a> Namer<'a> {
    pub fn unique(&mut self, name: &'a str) -> String {
        let count = self.0.entry(name).or_default();
        let earlier = std::mem::replace(count, *count + 1);
        let is_plain =
            name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && !is_number(name);
        let base = if is_plain { name.into() } else { quote(name) };
        match (name, earlier) {
            ("", _) => format!("@{earlier}"),
            (_, 0) => format!("@{base}"),
            _ => format!("@{base}.{earlier}"),
        }
    }
}

/// The name for which a [`Namer`] gave this text.
pub(super) fn original_name(written: &str) -> String {
    let written = &written[1..];
    let base = written.rsplit_once('.').filter(|(_, suffix)| is_number(suffix));
    match base.map_or(written, |(base, _)| base) {
        base if base.starts_with('"') => unquote(base),
        base if is_number(base) => String::new(),
        base => base.into(),
    }
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// A bare word where it can be one, and otherwise a quoted string.
pub(super) fn word_or_quoted(text: &str) -> String {
    let is_word = text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    if is_word { text.into() } else { quote(text) }
}

const ESCAPES: [(char, char); 5] =
    [('\\', '\\'), ('"', '"'), ('\n', 'n'), ('\r', 'r'), ('\0', '0')];

pub(super) fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match ESCAPES.iter().find(|&&(raw, _)| raw == c) {
            Some(&(_, letter)) => quoted.extend(['\\', letter]),
            None => quoted.push(c),
        }
    }
    quoted + "\""
}

pub(super) fn unquote(quoted: &str) -> String {
    let mut text = String::new();
    let mut chars = quoted[1..quoted.len() - 1].chars();
    while let Some(c) = chars.next() {
        let escaped = if c == '\\' { chars.next() } else { None };
        match (escaped, ESCAPES.iter().find(|&&(_, letter)| Some(letter) == escaped)) {
            (_, Some(&(raw, _))) => text.push(raw),
            (other, None) => text.extend([c].into_iter().chain(other)),
        }
    }
    text
}
