//! The parser's cursor, and its recovery from what it does not understand.

use super::{Kind, Node, NodeId, Tree};
use crate::source::Language;
use crate::source::token::{Class, Token};

/// What is nested more deeply is left unparsed, so that no input overflows the stack.
const DEEPEST: usize = 150;

/// A rule of the grammar. If it gives `None`, the cursor may have moved.
pub(super) type Rule<'t> = fn(&mut Parser<'t>) -> Option<NodeId>;

pub(super) struct Parser<'t> {
    pub language: Language,
    pub at: usize,
    tokens: &'t [Token],
    closers: &'t [Option<usize>],
    /// The closing bracket of what is being parsed. The cursor never passes it.
    end: usize,
    nodes: Vec<Node>,
    depth: usize,
    /// Where the last block that has been parsed starts.
    last_block: usize,
}

pub(in crate::source) fn parse(
    tokens: &[Token],
    closers: &[Option<usize>],
    language: Language,
) -> Tree {
    let (end, nodes) = (tokens.len(), Vec::new());
    let mut parser =
        Parser { language, at: 0, tokens, closers, end, nodes, depth: 0, last_block: 0 };
    let children = parser.statements();
    let root = parser.node(Kind::File, 0, 0, children);
    parser.nodes[root].parent = root;
    Tree { nodes: parser.nodes }
}

impl<'t> Parser<'t> {
    pub fn peek(&self, ahead: usize) -> Option<&'t Token> {
        self.tokens[..self.end].get(self.at + ahead)
    }

    /// The text of a token, which is empty past the end.
    pub fn text(&self, ahead: usize) -> &'t str {
        self.peek(ahead).map_or("", |token| &token.text)
    }

    pub fn is(&self, ahead: usize, class: Class) -> bool {
        self.peek(ahead).is_some_and(|token| token.class == class)
    }

    pub fn is_done(&self) -> bool {
        self.at >= self.end
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let is_next = self.text(0) == text;
        self.at += usize::from(is_next);
        is_next
    }

    pub fn expect(&mut self, text: &str) -> Option<()> {
        self.eat(text).then_some(())
    }

    /// Takes a word, and gives its position.
    pub fn word(&mut self) -> Option<usize> {
        self.peek(0).filter(|token| token.is_word())?;
        self.at += 1;
        Some(self.at - 1)
    }

    /// How many tokens are in the brackets that open at a token, or 1 if it opens none.
    pub fn width(&self, ahead: usize) -> usize {
        let start = self.at + ahead;
        let closer = self.closers.get(start).copied().flatten();
        closer.map_or(1, |closer| closer + 1 - start)
    }

    /// Passes a token, or a pair of brackets with their contents.
    pub fn skip(&mut self) {
        self.at = self.end.min(self.at + self.width(0));
    }

    /// Makes a node of the tokens from `start` to the cursor.
    pub fn node(&mut self, kind: Kind, start: usize, head: usize, children: Vec<NodeId>) -> NodeId {
        let id = self.nodes.len();
        for &child in &children {
            self.nodes[child].parent = id;
        }
        self.nodes.push(Node { kind, span: start..self.at, head, children, parent: id });
        id
    }

    /// Makes a node with no children of the tokens from `start` to the cursor.
    pub fn leaf(&mut self, kind: Kind, start: usize) -> NodeId {
        self.node(kind, start, start, Vec::new())
    }

    /// Runs a rule that may lead back to itself.
    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let result = if self.depth <= DEEPEST { rule(self) } else { None };
        self.depth -= 1;
        result
    }

    /// Runs a rule on the contents of the brackets at the cursor. It must take them all.
    pub fn inside<T>(
        &mut self,
        opener: &str,
        rule: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        let closer =
            self.peek(0).filter(|token| token.is(opener)).and(*self.closers.get(self.at)?)?;
        if opener == "{" {
            self.last_block = self.last_block.max(self.at);
        }
        let outer = std::mem::replace(&mut self.end, closer);
        self.at += 1;
        let result = self.nested(rule).filter(|_| self.is_done());
        (self.at, self.end) = (closer + 1, outer);
        result
    }

    /// Items with commas between them, up to the closing bracket.
    pub fn list(&mut self, item: Rule<'t>) -> Option<Vec<NodeId>> {
        let mut items = Vec::new();
        while !self.is_done() {
            items.push(item(self)?);
            if !self.is_done() {
                self.expect(",")?;
            }
        }
        Some(items)
    }

    /// Runs a rule, and undoes all that it did if it fails.
    pub fn attempt(&mut self, rule: impl FnOnce(&mut Self) -> Option<NodeId>) -> Option<NodeId> {
        let (at, count) = (self.at, self.nodes.len());
        let result = rule(self);
        if result.is_none() {
            self.at = at;
            self.nodes.truncate(count);
        }
        result
    }

    /// Takes the tokens up to the end of a statement, or up to a directive, as they come.
    pub fn unparsed_statement(&mut self) -> NodeId {
        let (start, mut blocks) = (self.at, Vec::new());
        while !self.is_done() && (self.at == start || !self.is(0, Class::DirectiveStart)) {
            let (is_block, is_last) = (self.text(0) == "{", self.text(0) == ";");
            // To parse a block again each time that a statement around it fails would take
            // exponential time.
            let is_new = is_block && self.at > self.last_block;
            match if is_new { self.attempt(Self::block) } else { None } {
                Some(block) => blocks.push(block),
                None => self.skip(),
            }
            if is_last || (is_block && self.text(0) != ";") {
                break;
            }
        }
        self.node(Kind::Unparsed, start, start, blocks)
    }

    /// An item of a list by a rule, or else its tokens as they come.
    pub fn item_or_unparsed(&mut self, rule: Rule<'t>) -> Option<NodeId> {
        let ends_item = |parser: &Self| parser.is_done() || parser.text(0) == ",";
        self.attempt(|parser| rule(parser).filter(|_| ends_item(parser))).or_else(|| {
            let start = self.at;
            while !ends_item(self) {
                self.skip();
            }
            (self.at > start).then(|| self.leaf(Kind::Unparsed, start))
        })
    }
}
