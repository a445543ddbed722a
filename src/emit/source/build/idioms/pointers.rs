//! WGSL's pointers in `let` declarations. An assignment takes one to its place, and later statements
//! of the scope then reach that place through it, while others may still name the variable.

use super::Tree;
use crate::emit::source::tree::{Body, ExprId, Idiom, Kind, Local, Name, Stmt, Storage};

/// How many of the latest pointers are used again.
const REMEMBERED: usize = 8;

pub struct Pointer {
    place: ExprId,
    /// The same place, as `*p`.
    pointee: ExprId,
}

impl Tree<'_> {
    /// `in_scope` holds the pointers that were taken before `body`.
    pub(super) fn take_pointers(&mut self, body: &mut Body, in_scope: &mut Vec<Pointer>) {
        let outer = in_scope.len();
        for mut stmt in std::mem::take(body) {
            if let Stmt::Assign(place, _) = stmt
                && let Some(place) = self.addressable(place)
                && self.find_pointer(place, in_scope).is_none()
            {
                let address = self.wrap(Idiom::AddressOf, place);
                let ty = self.at(place).ty;
                let local = Local { ty, mutable: false, precise: false, depth: 0 };
                let local = self.program.locals.push(local);
                body.push(Stmt::Declare(Name::Local(local), Some(address)));
                let pointer = self.local(local);
                in_scope.push(Pointer { place, pointee: self.wrap(Idiom::Deref, pointer) });
            }
            for operand in stmt.operands_mut() {
                *operand = self.through_pointers(*operand, in_scope);
            }
            for block in stmt.blocks_mut() {
                self.take_pointers(block, in_scope);
            }
            body.push(stmt);
        }
        in_scope.truncate(outer);
    }

    /// The place, or the vector that it is a lane of, if its text will always name the same memory.
    fn addressable(&self, mut place: ExprId) -> Option<ExprId> {
        let (root, indices) = self.path(place)?;
        let Kind::Var(var) = self.at(root).kind else { return None };
        if let Some(&whole) = self.at(place).operands.first()
            && self.at(whole).ty.shape().is_some()
        {
            place = whole;
        }
        let is_mutable =
            |kind: &Kind| matches!(*kind, Kind::Local(local) if self.program.locals[local].mutable);
        let may_change = |&id: &ExprId| self.at(id).reads_memory || self.any_part(id, &is_mutable);
        let is_typed = self.program.storage[var] == Storage::Typed;
        (is_typed && !indices.iter().any(may_change)).then_some(place)
    }

    fn find_pointer(&self, place: ExprId, in_scope: &[Pointer]) -> Option<ExprId> {
        let mut latest = in_scope.iter().rev().take(REMEMBERED);
        latest.find(|pointer| self.program.same(pointer.place, place)).map(|found| found.pointee)
    }

    fn through_pointers(&mut self, id: ExprId, in_scope: &[Pointer]) -> ExprId {
        if let Some(pointee) = self.find_pointer(id, in_scope) {
            return pointee;
        }
        let (kind, mut operands) = (self.at(id).kind.clone(), self.at(id).operands.clone());
        for (index, operand) in operands.iter_mut().enumerate() {
            let is_written = matches!(kind, Kind::Call(callee) if !self.takes_value(callee, index));
            *operand = match self.find_pointer(*operand, in_scope) {
                // The call takes the pointer itself.
                Some(pointee) if is_written => self.at(pointee).operands[0],
                None if is_written => *operand,
                _ => self.through_pointers(*operand, in_scope),
            };
        }
        self.with_operands(id, &operands)
    }
}
