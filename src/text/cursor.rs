//! The tokens of one line.

use std::fmt::Display;
use std::ops::Range;
use std::str::FromStr;

use enumset::EnumSet;
use logos::{Lexer, Logos};
use strum::VariantArray;

use super::{ParseError, Problem};
use crate::ir::Spelling;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"\s+")]
#[logos(skip(r"//.*", allow_greedy = true))]
pub(super) enum Token {
    /// A keyword, label or number.
    #[regex(r"-?[A-Za-z0-9_]([A-Za-z0-9_.-]|[eE]\+)*")]
    Word,
    /// An SSA register, with its swizzle if it has one.
    #[regex(r"%[\p{XID_Continue}.]+")]
    Register,
    /// The name of a variable or function.
    #[regex(r#"@(\p{XID_Continue}+|"([^"\\]|\\.)*")(\.[0-9]+)?"#)]
    Name,
    #[regex(r#""([^"\\]|\\.)*""#)]
    Quoted,
    #[regex(r"[{}()\[\]<>,:;=*+]|->|\.\.\.")]
    Punctuation,
    Stray,
    End,
}

pub(super) type Parsed<T> = Result<T, ParseError>;

/// Reads one line, a token at a time.
#[derive(Clone)]
pub(super) struct Cursor<'s> {
    pub line: usize,
    pub token: Token,
    lexer: Lexer<'s, Token>,
    span: Range<usize>,
    previous: Range<usize>,
}

impl<'s> Cursor<'s> {
    pub fn new(line: usize, text: &'s str) -> Self {
        let lexer = Token::lexer(text);
        let mut cursor = Self { line, token: Token::End, lexer, span: 0..0, previous: 0..0 };
        cursor.advance();
        cursor
    }

    /// The text of the next token.
    pub fn text(&self) -> &'s str {
        &self.lexer.source()[self.span.clone()]
    }

    /// Moves past the next token, and gives its text.
    pub fn advance(&mut self) -> &'s str {
        let text = self.text();
        self.previous = self.span.clone();
        (self.token, self.span) = match self.lexer.next() {
            Some(token) => (token.unwrap_or(Token::Stray), self.lexer.span()),
            None => (Token::End, self.span.end..self.span.end),
        };
        text
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.text() == text;
        if found {
            self.advance();
        }
        found
    }

    /// Takes the next token if it spells a `T`.
    pub fn eat_word<T: FromStr>(&mut self) -> Option<T> {
        let word = self.text().parse().ok()?;
        self.advance();
        Some(word)
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn take(&mut self, token: Token, what: &str) -> Parsed<&'s str> {
        if self.token == token { Ok(self.advance()) } else { Err(self.expected(what)) }
    }

    pub fn word<T: FromStr>(&mut self, what: &str) -> Parsed<T> {
        self.eat_word().ok_or_else(|| self.expected(what))
    }

    /// As [`Self::word`], and the error lists what there is to choose from.
    pub fn choice<T: FromStr + Display + VariantArray>(&mut self, what: &str) -> Parsed<T> {
        self.eat_word().ok_or_else(|| {
            let names: Vec<String> = T::VARIANTS.iter().map(T::to_string).collect();
            self.expected(&format!("{what} ({})", names.join(", ")))
        })
    }

    pub fn number(&mut self) -> Parsed<u32> {
        self.word("a whole number below 2^32")
    }

    /// A list such as `[in_bounds, copy_memory]`, if one comes next.
    pub fn spellings(&mut self) -> Parsed<EnumSet<Spelling>> {
        if !self.eat("[") {
            return Ok(EnumSet::empty());
        }
        let spellings = self.list("]", |cursor| cursor.choice::<Spelling>("a spelling"))?;
        self.expect("]").map(|()| spellings)
    }

    /// A bare word or a quoted string.
    pub fn string(&mut self) -> Parsed<String> {
        match self.token {
            Token::Word => Ok(self.advance().into()),
            _ => self.take(Token::Quoted, "a name").map(super::names::unquote),
        }
    }

    pub fn finish(&mut self) -> Parsed<()> {
        self.take(Token::End, "the end of the line").map(drop)
    }

    /// Items with commas between them, up to `close`, which is left unread. If `close` is `""`, the
    /// list runs to the end of the line.
    pub fn list<T, C: Default + Extend<T>>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<C> {
        let mut items = C::default();
        while self.text() != close {
            items.extend([item(self)?]);
            if !self.eat(",") {
                break;
            }
        }
        Ok(items)
    }

    pub fn expected(&self, expected: &str) -> ParseError {
        let found = match self.token {
            Token::End => "the end of the line".into(),
            _ => format!("`{}`", self.text().chars().take(40).collect::<String>()),
        };
        self.error_here(Problem::Expected { expected: expected.into(), found })
    }

    /// An error at the next token.
    pub fn error_here(&self, problem: Problem) -> ParseError {
        ParseError::at(problem, self.line, self.lexer.source(), self.span.clone())
    }

    /// An error at the token just read.
    pub fn error(&self, problem: Problem) -> ParseError {
        ParseError::at(problem, self.line, self.lexer.source(), self.previous.clone())
    }

    /// An error that the name just read is not declared.
    pub fn unknown(&self, what: &'static str) -> ParseError {
        let name = self.lexer.source()[self.previous.clone()].into();
        self.error(Problem::Unknown { what, name })
    }
}
