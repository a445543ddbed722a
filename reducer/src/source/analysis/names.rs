//! Binding each word to the declaration that it refers to.
//!
//! Each declaration is visible in one span of tokens, and those spans nest. So one pass over the
//! tokens, with a stack for each spelling, finds the innermost. It binds the words of unparsed
//! statements and of macros too, which keeps alive whatever they mention.

use rustc_hash::FxHashMap;

use super::Program;
use crate::source::Language;
use crate::source::syntax::{Kind, NodeId};
use crate::source::token::Span;

/// The attributes whose arguments are the language's own words, and not expressions.
const ENUMERATING: [&str; 5] = ["builtin", "interpolate", "diagnostic", "register", "packoffset"];

impl Program {
    /// Whether a node gives a name to something.
    pub fn is_named(&self, id: NodeId) -> bool {
        matches!(
            self.kind(id),
            Kind::Variable | Kind::Function | Kind::Struct | Kind::Group | Kind::Alias
        )
    }

    /// Where a declaration can be named without a dot before it.
    pub fn scope(&self, id: NodeId) -> Option<Span> {
        let tree = &self.tree;
        let mut container = match self.kind(id) {
            Kind::Variable | Kind::Struct => tree.container(id),
            Kind::Function | Kind::Alias => tree[id].parent,
            _ => return None,
        };
        // The members of a group with no instance name belong to what is around the group.
        while self.kind(container) == Kind::Group {
            if tree.child(tree[container].parent, Kind::Variable).is_some() {
                return None;
            }
            container = tree.container(container);
        }
        match self.kind(container) {
            Kind::File => Some(self.span(container)),
            // Methods see the members of their struct.
            Kind::Struct => self.language.is_like_hlsl().then(|| self.span(container)),
            Kind::Function => tree.child(container, Kind::Block).map(|body| self.span(body)),
            _ => Some(tree[id].span.end..tree[container].span.end),
        }
    }

    /// Whether a declaration can be named at a token. Shadowing is not considered.
    pub fn is_visible(&self, declaration: NodeId, at: usize) -> bool {
        let is_in_order = self.language == Language::Wgsl || self.tree[declaration].span.end <= at;
        is_in_order && self.scope(declaration).is_some_and(|scope| scope.contains(&at))
    }

    pub(super) fn bind_names(&mut self) {
        let mut scopes: Vec<_> =
            self.tree.ids().filter_map(|id| Some((self.scope(id)?, id))).collect();
        scopes.sort_by_key(|(scope, _)| (scope.start, usize::MAX - scope.end));
        let mut scopes = scopes.into_iter().peekable();
        let mut visible = FxHashMap::<&str, Vec<(Span, NodeId)>>::default();
        for (at, token) in self.tokens.iter().enumerate() {
            while let Some((scope, id)) = scopes.next_if(|(scope, _)| scope.start <= at) {
                let stack = visible.entry(&self.tokens[self.tree[id].head].text).or_default();
                let is_function = |id: NodeId| self.tree[id].kind == Kind::Function;
                match stack.last() {
                    Some((same, first))
                        if *same == scope && is_function(*first) && is_function(id) =>
                    {
                        self.overloads.extend([(*first, *first), (id, *first)]);
                    }
                    _ => stack.push((scope, id)),
                }
            }
            if !token.is_word() || !self.may_refer(at) {
                continue;
            }
            self.bindings[at] = visible.get_mut(&*token.text).and_then(|stack| {
                while stack.pop_if(|(scope, _)| scope.end <= at).is_some() {}
                stack.last().map(|&(_, id)| id)
            });
            if self.bindings[at].is_none() {
                self.unbound.push(at);
            }
        }
    }

    /// Whether a word could be a use of a declaration that is in scope.
    fn may_refer(&self, at: usize) -> bool {
        let holder = self.holders[at];
        let start = self.tree[holder].span.start;
        match self.kind(holder) {
            Kind::Attribute => {
                at > start + 1
                    && self.text(at + 1) != "="
                    && !ENUMERATING.contains(&self.text(start + 1))
            }
            Kind::Member => at != self.tree[holder].head,
            _ if self.is_named(holder) => at != self.tree[holder].head,
            _ => at == 0 || self.text(at - 1) != ".",
        }
    }
}
