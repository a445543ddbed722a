//! The grammar of expressions, which is C's in all four languages.

use super::parser::Parser;
use super::{Kind, NodeId};
use crate::source::Language;
use crate::source::analysis::Numeric;
use crate::source::token::Class;

/// How tightly an operator binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::source) struct Precedence(u8);

impl Precedence {
    pub const COMMA: Self = Self(0);
    pub const ASSIGNMENT: Self = Self(1);
    pub const CONDITIONAL: Self = Self(2);
    pub const SUM: Self = Self(12);
    pub const PREFIX: Self = Self(14);
    pub const POSTFIX: Self = Self(15);

    pub fn tighter(self) -> Self {
        Self(self.0 + 1)
    }
}

pub(in crate::source) fn binary_precedence(operator: &str) -> Option<Precedence> {
    Some(match operator {
        "," => Precedence::COMMA,
        "=" | "+=" | "-=" | "*=" | "/=" | "%=" | "&=" | "|=" | "^=" | "<<=" | ">>=" => {
            Precedence::ASSIGNMENT
        }
        "?" => Precedence::CONDITIONAL,
        "||" => Precedence(3),
        "^^" => Precedence(4),
        "&&" => Precedence(5),
        "|" => Precedence(6),
        "^" => Precedence(7),
        "&" => Precedence(8),
        "==" | "!=" => Precedence(9),
        "<" | ">" | "<=" | ">=" => Precedence(10),
        "<<" | ">>" => Precedence(11),
        "+" | "-" => Precedence::SUM,
        "*" | "/" | "%" => Precedence(13),
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Option<NodeId> {
        self.binary(Precedence::COMMA)
    }

    /// An expression that a comma ends.
    pub(super) fn argument(&mut self) -> Option<NodeId> {
        if self.text(0) != "{" {
            return self.binary(Precedence::ASSIGNMENT);
        }
        let start = self.at;
        let values = self.inside("{", |parser| parser.list(Self::argument))?;
        Some(self.node(Kind::List, start, start, values))
    }

    fn binary(&mut self, loosest: Precedence) -> Option<NodeId> {
        let start = self.at;
        let mut left = self.nested(Self::prefix)?;
        while let Some(precedence) = binary_precedence(self.text(0)).filter(|&own| own >= loosest) {
            let head = self.at;
            self.at += 1;
            let (kind, children) = match precedence {
                Precedence::ASSIGNMENT => {
                    (Kind::Assignment, vec![left, self.nested(Self::argument)?])
                }
                Precedence::CONDITIONAL => {
                    let middle = self.nested(Self::expression)?;
                    self.expect(":")?;
                    (Kind::Conditional, vec![left, middle, self.nested(Self::argument)?])
                }
                _ => (
                    Kind::Binary,
                    vec![left, self.nested(|right| right.binary(precedence.tighter()))?],
                ),
            };
            left = self.node(kind, start, head, children);
        }
        Some(left)
    }

    fn prefix(&mut self) -> Option<NodeId> {
        let start = self.at;
        if matches!(self.text(0), "-" | "+" | "!" | "~" | "*" | "&" | "++" | "--") {
            self.at += 1;
            let operand = self.nested(Self::prefix)?;
            return Some(self.node(Kind::Unary, start, start, vec![operand]));
        } else if self.starts_cast() {
            let children = vec![self.inside("(", Self::ty)?, self.nested(Self::prefix)?];
            return Some(self.node(Kind::Cast, start, start, children));
        }
        let mut operand = self.primary()?;
        loop {
            let (mut head, mut children) = (self.at, vec![operand]);
            let kind = match self.text(0) {
                "(" => {
                    children.extend(self.inside("(", |parser| parser.list(Self::argument))?);
                    Kind::Call
                }
                "[" => {
                    children.push(self.inside("[", Self::expression)?);
                    Kind::Index
                }
                "." | "->" => {
                    self.at += 1;
                    head = self.word()?;
                    if self.is(0, Class::TemplateStart) {
                        self.skip();
                    }
                    Kind::Member
                }
                "++" | "--" => {
                    self.at += 1;
                    Kind::Unary
                }
                _ => return Some(operand),
            };
            operand = self.node(kind, start, head, children);
        }
    }

    /// Whether the cursor is at a cast of HLSL or Slang. `(T)` starts a cast if a word or a number
    /// follows, or if `T` is a built-in numeric type. So `(a) - b` is read as a subtraction, and
    /// `(float) -b` as a cast.
    fn starts_cast(&self) -> bool {
        if !self.language.is_like_hlsl() || self.text(0) != "(" || !self.is(1, Class::Word) {
            return false;
        }
        let after = self.width(0);
        let is_operand = self.is(after, Class::Word) || self.is(after, Class::Number);
        is_operand || (after == 3 && Numeric::named(self.text(1), self.language).is_some())
    }

    fn primary(&mut self) -> Option<NodeId> {
        let (start, token) = (self.at, self.peek(0)?);
        if token.is("(") {
            let inner = self.inside("(", Self::expression)?;
            return Some(self.node(Kind::Parentheses, start, start, vec![inner]));
        } else if matches!(token.class, Class::Number | Class::String)
            || token.is("true")
            || token.is("false")
        {
            self.at += 1;
            return Some(self.leaf(Kind::Literal, start));
        }
        let constructs_array = self.language == Language::Glsl
            && self.text(1) == "["
            && self.text(1 + self.width(1)) == "(";
        if constructs_array
            || self.is(1, Class::TemplateStart)
            || self.text(1) == "::"
            || Numeric::named(&token.text, self.language).is_some()
        {
            return self.ty();
        }
        self.word()?;
        Some(self.leaf(Kind::Name, start))
    }
}
