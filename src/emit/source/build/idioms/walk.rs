//! Walks over a finished tree.

use smallvec::{SmallVec, smallvec};

use super::Tree;
use crate::emit::source::tree::{Atomic, Body, ExprId, Kind, Stmt};
use crate::ir::FunctionId;

impl Stmt {
    /// Its own expressions. Those of a nested statement, even in the head of a `for`, are left out.
    pub(super) fn operands_mut(&mut self) -> SmallVec<[&mut ExprId; 4]> {
        match self {
            Self::Declare(_, value)
            | Self::Return(value)
            | Self::For { test: value, .. }
            | Self::Loop { break_if: value, .. } => value.iter_mut().collect(),
            Self::Assign(place, value) => smallvec![place, value],
            Self::Call(value)
            | Self::If(value, ..)
            | Self::Switch(value, _)
            | Self::DoWhile(_, value) => smallvec![value],
            Self::Atomic(Atomic { op: _, place, value, comparand, result }) => {
                [place, value].into_iter().chain(comparand).chain(result).collect()
            }
            Self::Barrier(_)
            | Self::Break
            | Self::Continue
            | Self::Discard
            | Self::Terminate
            | Self::Demote => SmallVec::new(),
        }
    }

    /// The lists of statements that it has in braces.
    pub(super) fn blocks_mut(&mut self) -> SmallVec<[&mut Body; 2]> {
        match self {
            Self::If(_, first, second) | Self::Loop { body: first, continuing: second, .. } => {
                smallvec![first, second]
            }
            Self::Switch(_, arms) => arms.iter_mut().map(|arm| &mut arm.body).collect(),
            Self::For { body, .. } | Self::DoWhile(body, _) => smallvec![body],
            Self::Declare(..)
            | Self::Assign(..)
            | Self::Call(_)
            | Self::Atomic(_)
            | Self::Barrier(_)
            | Self::Return(_)
            | Self::Break
            | Self::Continue
            | Self::Discard
            | Self::Terminate
            | Self::Demote => SmallVec::new(),
        }
    }

    /// The statements in the head of a `for`.
    pub(super) fn clauses_mut(&mut self) -> SmallVec<[&mut Stmt; 2]> {
        let Self::For { init, step, .. } = self else { return SmallVec::new() };
        init.as_deref_mut().into_iter().chain(step).collect()
    }
}

/// Visits each statement, at any depth.
pub fn for_each_stmt(body: &mut [Stmt], visit: &mut impl FnMut(&mut Stmt)) {
    for stmt in body {
        visit(stmt);
        for clause in stmt.clauses_mut() {
            visit(clause);
        }
        for block in stmt.blocks_mut() {
            for_each_stmt(block, visit);
        }
    }
}

impl Tree<'_> {
    /// Whether `test` accepts an expression or any part of it.
    pub(super) fn any_part(&self, id: ExprId, test: &impl Fn(&Kind) -> bool) -> bool {
        let expr = self.at(id);
        test(&expr.kind) || expr.operands.iter().any(|&operand| self.any_part(operand, test))
    }

    /// The same expression with other operands. Expressions are shared, so none is changed in place.
    pub(super) fn with_operands(&mut self, id: ExprId, operands: &[ExprId]) -> ExprId {
        let expr = self.at(id);
        if expr.operands[..] == *operands {
            return id;
        }
        self.expr(expr.ty, expr.kind.clone(), operands)
    }

    /// Rebuilds an expression from its leaves up. `edit` may replace the operands of each part.
    pub(super) fn rebuild(
        &mut self,
        id: ExprId,
        edit: &impl Fn(&mut Self, &Kind, &mut [ExprId]),
    ) -> ExprId {
        let expr = self.at(id);
        if expr.operands.is_empty() {
            return id;
        }
        let (kind, mut operands) = (expr.kind.clone(), expr.operands.clone());
        for operand in &mut operands {
            *operand = self.rebuild(*operand, edit);
        }
        edit(self, &kind, &mut operands);
        self.with_operands(id, &operands)
    }

    /// Whether a call only reads its argument at `index`, which therefore need not be a variable.
    pub(super) fn takes_value(&self, callee: FunctionId, index: usize) -> bool {
        !self.program.module.functions[callee].params[index].direction.copies_out()
    }

    /// The variable or local that a place is part of, and the indices on the way there. A texel or an
    /// atomic word has none, since it is written by a call.
    pub(super) fn path(&self, mut place: ExprId) -> Option<(ExprId, SmallVec<[ExprId; 4]>)> {
        let mut indices = SmallVec::new();
        loop {
            let expr = self.at(place);
            match expr.kind {
                Kind::Var(_) | Kind::Local(_) => return Some((place, indices)),
                Kind::Index => indices.push(expr.operands[1]),
                Kind::Member(_) | Kind::Swizzle(_) => {}
                _ => return None,
            }
            place = expr.operands[0];
        }
    }
}
