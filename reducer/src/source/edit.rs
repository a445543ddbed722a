//! Changes to a program's tokens, gathered and then made in one pass.

use rustc_hash::{FxHashMap, FxHashSet};

use super::analysis::{Liveness, Program};
use super::syntax::{Kind, NodeId};
use super::token::{self, Span, Token};

/// Part of what an edit puts in.
#[derive(Clone, Debug, Hash)]
pub(super) enum Piece {
    /// Tokens of the program, with the other edits that lie within them made too. So the edits that
    /// inline `a` into `b` and `b` into `c` can be made at once.
    Copy(Span),
    Text(String),
}

impl From<&str> for Piece {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

#[derive(Clone, Debug)]
pub(super) struct Edit {
    /// The tokens that it replaces. There is at least one.
    pub span: Span,
    pub with: Vec<Piece>,
}

/// The edits that one site of a move makes together.
pub(super) type Change = Vec<Edit>;

impl Edit {
    pub fn delete(span: Span) -> Self {
        Self { span, with: Vec::new() }
    }

    pub fn text(span: Span, text: &str) -> Self {
        Self { span, with: vec![text.into()] }
    }

    pub fn copy(span: Span, source: Span) -> Self {
        Self { span, with: vec![Piece::Copy(source)] }
    }
}

impl Program {
    /// Removes a node, and leaves what is around it well formed.
    pub fn remove(&self, id: NodeId) -> Edit {
        let (span, parent) = (self.span(id), self.tree.parent(id));
        match (parent.kind, self.kind(id)) {
            (Kind::Declaration, Kind::Struct | Kind::Group) => self.remove(self.tree[id].parent),
            (Kind::Declaration, Kind::Variable) if self.is_whole_declaration(id) => {
                self.remove(self.tree[id].parent)
            }
            (_, Kind::Attribute | Kind::Dimension) => Edit::delete(span),
            (Kind::If, _) if self.text(span.start - 1) == "else" => {
                Edit::delete(span.start - 1..span.end)
            }
            (Kind::If | Kind::Loop | Kind::Switch, kind) if !kind.is_expression() => {
                Edit::text(span, if kind == Kind::Block { "{}" } else { ";" })
            }
            _ if self.text(span.end) == "," => Edit::delete(span.start..span.end + 1),
            _ => Edit::delete(span),
        }
    }

    fn is_whole_declaration(&self, variable: NodeId) -> bool {
        let declaration = self.tree[variable].parent;
        self.tree.children(declaration, Kind::Variable).nth(1).is_none()
            && self.tree.child(declaration, Kind::Struct).is_none()
    }

    /// Replaces a statement by any number of others.
    pub fn replace_statement(&self, id: NodeId, mut with: Vec<Piece>) -> Edit {
        if self.tree.parent(id).kind != Kind::Block {
            with.insert(0, "{".into());
            with.push("}".into());
        }
        Edit { span: self.span(id), with }
    }

    /// The tokens with some edits made; `None` if they grow out of bounds.
    ///
    /// Where edits overlap, the one that starts first is made, or else the longer, or else the one
    /// that is listed first.
    pub fn edited<'e>(&self, edits: impl Iterator<Item = &'e Edit>) -> Option<Vec<Token>> {
        enum Work<'e> {
            Copy(Span),
            Text(&'e str),
            /// The edit with this index has been made.
            Finish(usize),
        }
        let mut edits: Vec<_> = edits.collect();
        edits.sort_by_key(|edit| (edit.span.start, usize::MAX - edit.span.end));
        let mut first_at = FxHashMap::default();
        for (index, edit) in edits.iter().enumerate() {
            first_at.entry(edit.span.start).or_insert(index);
        }
        // An edit is not made inside its own pieces, so it may copy what it replaces.
        let mut is_under_way = vec![false; edits.len()];
        let (mut tokens, mut work) = (Vec::<Token>::new(), vec![Work::Copy(0..self.tokens.len())]);
        for _ in 0..8 * self.tokens.len() + 1000 {
            match work.pop() {
                None => return Some(tokens),
                Some(Work::Text(text)) => tokens.extend(token::lex(text, self.language)),
                Some(Work::Finish(index)) => {
                    is_under_way[index] = false;
                    // Deleting the last item of a list would leave a trailing comma, as in `f(a,)`,
                    // so that comma is removed too.
                    let Edit { span, with } = edits[index];
                    if with.is_empty() && matches!(self.text(span.end), ")" | ">" | ";" | "]") {
                        tokens.pop_if(|last| last.is(","));
                    }
                }
                Some(Work::Copy(span)) if span.is_empty() => {}
                Some(Work::Copy(span)) => {
                    let first = first_at.get(&span.start).copied().unwrap_or(edits.len());
                    let mut here = (first..edits.len())
                        .take_while(|&index| edits[index].span.start == span.start);
                    match here
                        .find(|&index| edits[index].span.end <= span.end && !is_under_way[index])
                    {
                        Some(index) => {
                            is_under_way[index] = true;
                            work.extend([
                                Work::Copy(edits[index].span.end..span.end),
                                Work::Finish(index),
                            ]);
                            work.extend(edits[index].with.iter().rev().map(|piece| match piece {
                                Piece::Copy(source) => Work::Copy(source.clone()),
                                Piece::Text(text) => Work::Text(text),
                            }));
                        }
                        None => {
                            tokens.push(self.tokens[span.start].clone());
                            work.push(Work::Copy(span.start + 1..span.end));
                        }
                    }
                }
            }
        }
        None
    }

    /// The program without its dead declarations, but for those in `kept`: see [`Liveness::dead`].
    pub fn swept(self, kept: &FxHashSet<u32>) -> Self {
        let edits: Vec<_> =
            Liveness::new(&self).dead(kept).into_iter().map(|id| self.remove(id)).collect();
        if edits.is_empty() {
            return self;
        }
        self.edited(edits.iter()).map(|tokens| self.successor(tokens)).unwrap_or(self)
    }

    /// Names that the program does not use, shortest first.
    pub fn fresh_names(&self) -> impl Iterator<Item = String> {
        let words = self.tokens.iter().filter(|token| token.is_word());
        let taken: FxHashSet<_> = words.map(|word| &*word.text).collect();
        let all = ('a'..='z').map(String::from).chain((1..).map(|number| format!("v{number}")));
        all.filter(move |name| !taken.contains(name.as_str()))
    }
}

/// Whether a word could have come from [`Program::fresh_names`], and so gives nothing away.
pub(super) fn is_plain_name(word: &str) -> bool {
    word.len() == 1 || word.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok())
}
