//! Arrays and structs as values.

use super::Tree;
use super::function::Translator;
use super::places::Lvalue;
use crate::emit::source::tree::{Aggregates, ExprId, Kind, Stmt};
use crate::ir::{Composite, Mask, Type};

impl Translator<'_, '_> {
    /// A composite instruction whose result is a `ty`.
    pub fn composite(&mut self, composite: &Composite, ty: Type) -> ExprId {
        match *composite {
            Composite::Construct(ref parts) => {
                let parts: Vec<_> = parts.iter().map(|&part| self.src(part)).collect();
                let whole = self.tree.expr(ty, Kind::Construct, &parts);
                self.tree.constructed(whole)
            }
            Composite::Extract { whole, ref path } => {
                let whole = self.src(whole);
                self.tree.part_at(whole, path)
            }
            Composite::Insert { whole, part, ref path } => {
                let (whole, part) = (self.src(whole), self.src(part));
                let copy = self.tree.mutable(self.tree.depth(), whole);
                let place = self.tree.part_at(copy, path);
                self.tree.store(Lvalue::Typed(place), part, Mask::whole(self.tree.at(part).ty));
                copy
            }
            Composite::Index { array, index } => {
                let (array, index) = (self.src(array), self.src(index));
                self.tree.index(array, index)
            }
            Composite::Select { condition, then, otherwise } => {
                let [condition, then, otherwise] =
                    [condition, then, otherwise].map(|src| self.src(src));
                if self.tree.language.aggregates == Aggregates::Conditionals {
                    return self.tree.expr(ty, Kind::Choice, &[condition, then, otherwise]);
                }
                let chosen = self.tree.mutable(self.tree.depth(), otherwise);
                self.tree.push(Stmt::If(condition, vec![Stmt::Assign(chosen, then)], Vec::new()));
                chosen
            }
        }
    }
}

impl Tree<'_> {
    /// A literal or constructor, in a local if it may only initialize one.
    pub fn constructed(&mut self, value: ExprId) -> ExprId {
        let is_list = self.at(value).ty.is_aggregate()
            && self.language.aggregates == Aggregates::Initializers;
        if is_list { self.bind(value) } else { value }
    }

    fn part_at(&mut self, mut whole: ExprId, path: &[u32]) -> ExprId {
        for &index in path {
            whole = match self.program.module.types.member(self.at(whole).ty, index) {
                Some(member) => self.expr(member, Kind::Member(index), &[whole]),
                None => {
                    let index = self.uint(index);
                    self.index(whole, index)
                }
            };
        }
        whole
    }

    /// Reads an array or struct of type `ty`, part by part, into a new local.
    pub fn load_by_parts(&mut self, place: Lvalue, ty: Type) -> ExprId {
        let local = self.declare(self.depth(), ty, None);
        let local = self.local(local);
        self.copy(Lvalue::Typed(local), place);
        local
    }

    /// Writes an array or struct part by part.
    pub fn store_by_parts(&mut self, place: Lvalue, value: ExprId) {
        let is_local = matches!(self.at(value).kind, Kind::Local(_));
        let value = if is_local { value } else { self.bind(value) };
        self.copy(place, Lvalue::Typed(value));
    }
}
