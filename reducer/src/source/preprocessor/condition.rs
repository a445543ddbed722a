//! Evaluating the condition of an `#if`.

use super::Macros;
use crate::source::Language;
use crate::source::syntax::{self, Kind};
use crate::source::token::{self, Class, Token};

/// Whether a condition is true; `None` if it is malformed.
pub(super) fn holds(mut condition: &[Token], macros: &Macros) -> Option<bool> {
    let mut tokens = Vec::new();
    while let [first, rest @ ..] = condition {
        let (name, rest) = match rest {
            [open, name, _, rest @ ..] if first.is("defined") && open.is("(") => (Some(name), rest),
            [name, rest @ ..] if first.is("defined") => (Some(name), rest),
            _ => (None, rest),
        };
        tokens.push(name.map_or(first.clone(), |name| {
            Token::new(if macros.is_defined(&name.text) { "1" } else { "0" }, Class::Number)
        }));
        condition = rest;
    }
    let mut tokens = macros.expand(&tokens)?;
    tokens.push(Token::new(";", Class::Symbol));
    let tree = syntax::parse(&tokens, &token::closers(&tokens), Language::Glsl);
    let mut values = Vec::<i64>::new();
    for id in tree.ids() {
        let (head, operand) =
            (&*tokens[tree[id].head].text, |index: usize| values[tree[id].children[index]]);
        values.push(match (tree[id].kind, head) {
            (Kind::Statement, _) => return Some(operand(0) != 0),
            (Kind::Literal, _) => number(head)?,
            // A name that is not a macro counts as zero.
            (Kind::Name, _) => 0,
            (Kind::Parentheses, _) | (Kind::Unary, "+") => operand(0),
            (Kind::Unary, "-") => operand(0).wrapping_neg(),
            (Kind::Unary, "~") => !operand(0),
            (Kind::Unary, "!") => i64::from(operand(0) == 0),
            (Kind::Conditional, _) => operand(if operand(0) != 0 { 1 } else { 2 }),
            (Kind::Binary, _) => binary(head, operand(0), operand(1))?,
            _ => return None,
        });
    }
    None
}

fn number(text: &str) -> Option<i64> {
    match text.to_ascii_lowercase().trim_end_matches(['u', 'l']) {
        "true" => Some(1),
        "false" => Some(0),
        digits => match digits.strip_prefix("0x") {
            Some(hex) => i64::from_str_radix(hex, 16).ok(),
            None => i64::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }).ok(),
        },
    }
}

fn binary(operator: &str, left: i64, right: i64) -> Option<i64> {
    Some(match operator {
        "+" => left.wrapping_add(right),
        "-" => left.wrapping_sub(right),
        "*" => left.wrapping_mul(right),
        // Both sides of `&&` are evaluated here, so a guarded division by zero is no error.
        "/" => left.checked_div(right).unwrap_or(0),
        "%" => left.checked_rem(right).unwrap_or(0),
        "<<" => left.wrapping_shl(right as u32),
        ">>" => left.wrapping_shr(right as u32),
        "&" => left & right,
        "|" => left | right,
        "^" => left ^ right,
        "&&" => i64::from(left != 0 && right != 0),
        "||" => i64::from(left != 0 || right != 0),
        "==" => i64::from(left == right),
        "!=" => i64::from(left != right),
        "<" => i64::from(left < right),
        ">" => i64::from(left > right),
        "<=" => i64::from(left <= right),
        ">=" => i64::from(left >= right),
        _ => return None,
    })
}
