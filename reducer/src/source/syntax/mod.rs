//! One syntax tree for all four languages.
//!
//! The tree only labels spans of tokens, and text is always written from the tokens. So the parser
//! may be forgiving: a statement that it does not understand becomes one [`Kind::Unparsed`] node, and
//! its neighbours and the blocks inside it are still parsed.

mod declarations;
mod expressions;
mod parser;
mod statements;

use std::ops::Index;

pub(super) use expressions::{Precedence, binary_precedence};
pub(super) use parser::parse;

use super::token::Span;

/// The number of a node. Children have lower numbers than their parents, so a loop over the nodes
/// visits the tree bottom-up, and no walk needs recursion.
pub(super) type NodeId = usize;

/// What a node is. The comments list its children, and say what its [`Node::head`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Declarations.
    File,
    /// The blocks inside it, if any.
    Unparsed,
    /// A line for the preprocessor.
    Directive,
    /// A qualifier, `layout(...)`, `[unroll]`, `@location(0)` or `: SV_Target`.
    Attribute,
    /// Template arguments, then dimensions. The head is its name.
    Type,
    /// The `[4]` of an array.
    Dimension,
    /// Attributes, a type or a struct, and variables. It may be a parameter or a member.
    Declaration,
    /// Dimensions, attributes, a type if it follows the name, and an initializer. The head is its name.
    Variable,
    /// Attributes, a return type, parameters and a block. The head is its name.
    Function,
    /// Members. The head is its name.
    Struct,
    /// Members of a GLSL interface block, a `cbuffer` or a namespace. The head is its name.
    Group,
    /// A type. The head is its new name.
    Alias,
    /// Statements.
    Block,
    /// A condition and one or two statements.
    If,
    /// The parts of its header and its body, in the order of the text. The head is its keyword.
    Loop,
    /// A selector and a block.
    Switch,
    /// A `case` or `default` label, or `continuing`. In WGSL it has a block.
    Label,
    /// A value, if any.
    Return,
    /// `break`, `continue` or `discard`, which is the head. WGSL's `break if` has a condition.
    Jump,
    /// An expression.
    Statement,
    Literal,
    Name,
    /// An expression.
    Parentheses,
    /// An operand. The head is the operator, which may come before or after it.
    Unary,
    /// Two operands. The head is the operator.
    Binary,
    /// A destination and a value. The head is the operator.
    Assignment,
    /// The three operands of `?:`.
    Conditional,
    /// A name, a member or a type, and then the arguments.
    Call,
    /// A struct or a vector. The head is the member or the swizzle.
    Member,
    /// An array and an index.
    Index,
    /// A type and an operand.
    Cast,
    /// The values between braces.
    List,
}

impl Kind {
    pub fn is_expression(self) -> bool {
        use Kind::*;
        matches!(self, Literal | Name | Parentheses | Unary | Binary | Assignment | Conditional)
            || matches!(self, Call | Member | Index | Cast | List)
    }
}

#[derive(Debug)]
pub(super) struct Node {
    pub kind: Kind,
    /// Its tokens. Only a file may have none.
    pub span: Span,
    /// The position of its most telling token: see [`Kind`]. By default it is the first.
    pub head: usize,
    pub children: Vec<NodeId>,
    /// The file is its own parent.
    pub parent: NodeId,
}

pub(super) struct Tree {
    nodes: Vec<Node>,
}

impl Index<NodeId> for Tree {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }
}

impl Tree {
    /// All nodes, children first.
    pub fn ids(&self) -> std::ops::Range<NodeId> {
        0..self.nodes.len()
    }

    pub fn root(&self) -> NodeId {
        self.nodes.len() - 1
    }

    /// The nodes of a kind, from the end of the text backwards, and parents before their children.
    pub fn all(&self, kind: Kind) -> impl DoubleEndedIterator<Item = NodeId> {
        self.ids().rev().filter(move |&id| self[id].kind == kind)
    }

    pub fn parent(&self, id: NodeId) -> &Node {
        &self[self[id].parent]
    }

    pub fn children(&self, id: NodeId, kind: Kind) -> impl DoubleEndedIterator<Item = NodeId> {
        self[id].children.iter().copied().filter(move |&child| self[child].kind == kind)
    }

    pub fn child(&self, id: NodeId, kind: Kind) -> Option<NodeId> {
        self.children(id, kind).next()
    }

    /// All the nodes below one, children first.
    pub fn descendants(&self, id: NodeId) -> std::ops::Range<NodeId> {
        let mut first = id;
        while let Some(&child) = self[first].children.first() {
            first = child;
        }
        first..id
    }

    /// The nodes around one, innermost first, without the file.
    pub fn ancestors(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(self[id].parent), |&id| Some(self[id].parent))
            .take_while(|&id| id != self.root())
    }

    /// A variable's initializer, or what is assigned or returned.
    pub fn value(&self, id: NodeId) -> Option<NodeId> {
        self[id].children.last().copied().filter(|&last| self[last].kind.is_expression())
    }

    /// The type, struct or group that is written for a variable, an alias or a function's result.
    pub fn written_type(&self, id: NodeId) -> Option<NodeId> {
        let is_type =
            |&child: &NodeId| matches!(self[child].kind, Kind::Type | Kind::Struct | Kind::Group);
        let within = |id: NodeId| self[id].children.iter().copied().find(is_type);
        within(id).or_else(|| within(self[id].parent).filter(|_| self[id].kind == Kind::Variable))
    }

    /// The variables that a struct or a group holds, or a function's named parameters.
    pub fn variables(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        self.children(id, Kind::Declaration)
            .flat_map(|member| self.children(member, Kind::Variable))
    }

    /// What a variable is declared in: a file, a block, a loop, a function, a struct or a group.
    pub fn container(&self, variable: NodeId) -> NodeId {
        self.parent(variable).parent
    }
}
