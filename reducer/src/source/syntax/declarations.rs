//! The grammar of declarations and types.
//!
//! GLSL, HLSL and Slang have hundreds of qualifiers and types, and gain more each year, so none is
//! listed here. In a row of words such as `flat in vec2 uv`, the last is the name, the one before
//! it is the type, and the rest are qualifiers.

use super::parser::Parser;
use super::{Kind, NodeId};
use crate::source::Language;
use crate::source::token::Class;

/// The words that look like the type of a declaration, but start something else.
const NOT_TYPES: [&str; 12] = [
    "precision",
    "import",
    "module",
    "implementing",
    "using",
    "enable",
    "requires",
    "enum",
    "extension",
    "const_assert",
    "else",
    "property",
];

/// The words that come before the name of a list of members.
const STRUCTS: [&str; 3] = ["struct", "class", "interface"];
const GROUPS: [&str; 3] = ["cbuffer", "tbuffer", "namespace"];

impl Parser<'_> {
    /// The attributes in brackets or after `@` that are at the cursor.
    pub(super) fn attributes(&mut self) -> Vec<NodeId> {
        let mut attributes = Vec::new();
        loop {
            let start = self.at;
            let length = match (self.text(0), self.text(1)) {
                ("[", _) => self.width(0),
                ("@", _) if self.text(2) == "(" => 2 + self.width(2),
                ("@", _) if self.is(1, Class::Word) => 2,
                ("layout", "(") | ("template", "<") => 1 + self.width(1),
                _ => return attributes,
            };
            self.at += length;
            attributes.push(self.leaf(Kind::Attribute, start));
        }
    }

    /// Whether a declaration starts with a keyword here, and has its type after its name.
    fn has_keyword(&self) -> bool {
        match self.language {
            Language::Wgsl => {
                matches!(
                    self.text(0),
                    "var" | "let" | "const" | "override" | "fn" | "alias" | "struct"
                )
            }
            Language::Slang => matches!(self.text(0), "var" | "let" | "func" | "typealias"),
            _ => false,
        }
    }

    pub(super) fn starts_declaration(&self) -> bool {
        self.has_keyword()
            || (self.language != Language::Wgsl
                && !NOT_TYPES.contains(&self.text(0))
                && self.after_type(0).is_some_and(|next| self.is(next, Class::Word)))
    }

    /// How far ahead a type would end, if one starts `ahead` of the cursor.
    fn after_type(&self, mut ahead: usize) -> Option<usize> {
        self.peek(ahead).filter(|token| token.is_word())?;
        ahead += 1;
        loop {
            if self.text(ahead) == "::" && self.is(ahead + 1, Class::Word) {
                ahead += 2;
            } else if self.text(ahead) == "[" || self.is(ahead, Class::TemplateStart) {
                ahead += self.width(ahead);
            } else {
                return Some(ahead);
            }
        }
    }

    pub(super) fn ty(&mut self) -> Option<NodeId> {
        let (start, mut children) = (self.at, Vec::new());
        let mut head = self.word()?;
        loop {
            if self.eat("::") {
                head = self.word()?;
            } else if self.is(0, Class::TemplateStart) {
                let arguments = |list: &mut Self| list.list(|item| item.item_or_unparsed(Self::ty));
                children.extend(self.inside("<", arguments)?);
            } else {
                children.extend(self.dimensions());
                return Some(self.node(Kind::Type, start, head, children));
            }
        }
    }

    fn dimensions(&mut self) -> Vec<NodeId> {
        let mut dimensions = Vec::new();
        while self.text(0) == "[" {
            let start = self.at;
            self.skip();
            dimensions.push(self.leaf(Kind::Dimension, start));
        }
        dimensions
    }

    /// Takes the words before a type as attributes.
    fn qualifiers(&mut self, attributes: &mut Vec<NodeId>) {
        loop {
            attributes.extend(self.attributes());
            let is_qualifier = self.is(0, Class::Word)
                && !self.has_keyword()
                && self.text(0) != "typedef"
                && (self.text(1) == "layout"
                    || self.after_type(1).is_some_and(|name| self.is(name, Class::Word)));
            if !is_qualifier {
                return;
            }
            self.at += 1;
            attributes.push(self.leaf(Kind::Attribute, self.at - 1));
        }
    }

    /// HLSL's `: SV_Target` and `: register(t0)`.
    fn semantics(&mut self, attributes: &mut Vec<NodeId>) {
        while self.language.is_like_hlsl() && self.text(0) == ":" && self.is(1, Class::Word) {
            let start = self.at;
            self.at += 2;
            if self.text(0) == "(" || self.is(0, Class::TemplateStart) {
                self.skip();
            }
            attributes.push(self.leaf(Kind::Attribute, start));
        }
    }

    /// A declaration from `start`, whose first attributes have been read.
    pub(super) fn declaration(
        &mut self,
        start: usize,
        mut children: Vec<NodeId>,
    ) -> Option<NodeId> {
        self.qualifiers(&mut children);
        let (keyword, has_keyword) = (self.text(0), self.has_keyword());
        let head = self.at;
        if keyword == "typedef" {
            self.at += 1;
            children.push(self.ty()?);
            let name = self.word()?;
            self.expect(";")?;
            return Some(self.node(Kind::Alias, start, name, children));
        } else if STRUCTS.contains(&keyword) || GROUPS.contains(&keyword) || self.text(2) == "{" {
            children.push(self.members()?);
            // The semicolon is optional in some languages, so a word may start the next declaration.
            if !(self.is(0, Class::Word) && matches!(self.text(1), ";" | "[" | "," | "=")) {
                self.eat(";");
                return Some(self.node(Kind::Declaration, start, head, children));
            }
        } else if has_keyword {
            self.at += 1;
            if self.is(0, Class::TemplateStart) {
                self.skip();
            }
        } else {
            children.push(self.ty()?);
        }
        if has_keyword && keyword.ends_with("alias") {
            let name = self.word()?;
            self.expect("=")?;
            children.push(self.ty()?);
            self.expect(";")?;
            return Some(self.node(Kind::Alias, start, name, children));
        } else if self.text(1) == "(" || self.is(1, Class::TemplateStart) {
            return self.function(start, children);
        }
        loop {
            children.push(self.variable(has_keyword)?);
            if !self.eat(",") {
                self.expect(";")?;
                return Some(self.node(Kind::Declaration, start, head, children));
            }
        }
    }

    /// A keyword, a name, and members in braces.
    fn members(&mut self) -> Option<NodeId> {
        let start = self.at;
        let kind = if STRUCTS.contains(&self.text(0)) { Kind::Struct } else { Kind::Group };
        self.word()?;
        let (name, mut children) = (self.word()?, Vec::new());
        if self.is(0, Class::TemplateStart) {
            self.skip();
        }
        self.semantics(&mut children);
        children.extend(self.inside("{", |parser| match parser.language {
            Language::Wgsl => parser.list(|member| member.item_or_unparsed(Self::parameter)),
            _ => Some(parser.statements()),
        })?);
        Some(self.node(kind, start, name, children))
    }

    fn variable(&mut self, type_follows: bool) -> Option<NodeId> {
        let name = self.word()?;
        let mut children = self.dimensions();
        if type_follows && self.eat(":") {
            children.push(self.ty()?);
        }
        self.semantics(&mut children);
        if self.eat("=") {
            children.push(self.argument()?);
        }
        Some(self.node(Kind::Variable, name, name, children))
    }

    /// A parameter, or a member of a WGSL struct.
    fn parameter(&mut self) -> Option<NodeId> {
        let (start, mut children) = (self.at, Vec::new());
        self.qualifiers(&mut children);
        let type_follows = self.text(1) == ":";
        if !type_follows {
            children.push(self.ty()?);
        }
        children.push(self.variable(type_follows)?);
        Some(self.node(Kind::Declaration, start, start, children))
    }

    /// The rest of a function, from its name on.
    fn function(&mut self, start: usize, mut children: Vec<NodeId>) -> Option<NodeId> {
        let name = self.word()?;
        if self.is(0, Class::TemplateStart) {
            self.skip();
        }
        let parameters = |list: &mut Self| list.list(|item| item.item_or_unparsed(Self::parameter));
        children.extend(self.inside("(", parameters)?);
        if self.eat("->") {
            children.extend(self.attributes());
            children.push(self.ty()?);
        }
        self.semantics(&mut children);
        if !self.eat(";") {
            children.push(self.block()?);
        }
        Some(self.node(Kind::Function, start, name, children))
    }
}
