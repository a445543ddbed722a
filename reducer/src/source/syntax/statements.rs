//! The grammar of statements. A file and a struct are read as lists of statements too.

use super::parser::Parser;
use super::{Kind, NodeId};
use crate::source::Language;
use crate::source::token::Class;

impl Parser<'_> {
    pub(super) fn statements(&mut self) -> Vec<NodeId> {
        let mut statements = Vec::new();
        while !self.is_done() {
            let statement = self.attempt(Self::statement);
            statements.push(statement.unwrap_or_else(|| self.unparsed_statement()));
        }
        statements
    }

    pub(super) fn block(&mut self) -> Option<NodeId> {
        let start = self.at;
        let statements = self.inside("{", |parser| Some(parser.statements()))?;
        Some(self.node(Kind::Block, start, start, statements))
    }

    fn statement(&mut self) -> Option<NodeId> {
        let start = self.at;
        if self.is(0, Class::DirectiveStart) {
            self.skip();
            return Some(self.leaf(Kind::Directive, start));
        } else if self.text(0) == "{" {
            return self.block();
        }
        let mut children = self.attributes();
        let (head, keyword) = (self.at, self.text(0));
        let Some(kind) = self.kind_of_keyword(keyword) else {
            if self.starts_declaration() {
                return self.declaration(start, children);
            }
            children.push(self.expression()?);
            self.expect(";")?;
            return Some(self.node(Kind::Statement, start, head, children));
        };
        self.at += 1;
        match kind {
            Kind::If | Kind::Switch => {
                children.extend([self.condition()?, self.body()?]);
                if kind == Kind::If && self.eat("else") {
                    children.push(self.body()?);
                }
            }
            Kind::Loop => children.extend(self.loop_parts(keyword)?),
            Kind::Label => {
                while !self.is_done() && !matches!(self.text(0), ":" | "{" | ";") {
                    self.skip();
                }
                self.eat(":");
                if self.language == Language::Wgsl {
                    children.push(self.block()?);
                }
            }
            _ => {
                self.eat("if");
                if self.text(0) != ";" {
                    children.push(self.expression()?);
                }
                self.expect(";")?;
            }
        }
        Some(self.node(kind, start, head, children))
    }

    fn kind_of_keyword(&self, keyword: &str) -> Option<Kind> {
        let is_wgsl = self.language == Language::Wgsl;
        Some(match keyword {
            "if" => Kind::If,
            "switch" => Kind::Switch,
            "for" | "while" | "do" => Kind::Loop,
            "loop" if is_wgsl => Kind::Loop,
            "case" | "default" => Kind::Label,
            "continuing" if is_wgsl => Kind::Label,
            "return" => Kind::Return,
            "break" | "continue" | "discard" => Kind::Jump,
            _ => return None,
        })
    }

    fn body(&mut self) -> Option<NodeId> {
        let start = self.at;
        if self.eat(";") {
            return Some(self.leaf(Kind::Unparsed, start));
        }
        self.nested(Self::statement)
    }

    fn condition(&mut self) -> Option<NodeId> {
        if self.language == Language::Wgsl {
            self.expression()
        } else {
            self.inside("(", Self::expression)
        }
    }

    fn loop_parts(&mut self, keyword: &str) -> Option<Vec<NodeId>> {
        let mut parts = match keyword {
            "for" => self.inside("(", Self::for_header)?,
            "while" => vec![self.condition()?],
            _ => Vec::new(),
        };
        parts.push(self.body()?);
        if keyword == "do" {
            self.expect("while")?;
            parts.push(self.condition()?);
            self.expect(";")?;
        }
        Some(parts)
    }

    fn for_header(&mut self) -> Option<Vec<NodeId>> {
        let mut parts = Vec::new();
        if !self.eat(";") {
            parts.push(self.statement()?);
        }
        if self.text(0) != ";" {
            parts.push(self.expression()?);
        }
        self.expect(";")?;
        if !self.is_done() {
            parts.push(self.expression()?);
        }
        Some(parts)
    }
}
