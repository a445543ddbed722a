//! Replacing the uses of many registers in one walk.

use std::cell::Cell;

use crate::ir::{Function, InstId, Insts, SecondaryMap, Src, ValueId};

/// Registers to be replaced by operands of the same type.
///
/// A replacement may itself be replaced, so replacements form chains. Each look-up halves the chain
/// that it follows, as a union-find does, which keeps a long chain from taking quadratic time.
#[derive(Clone, Debug, Default)]
pub struct Substitution(SecondaryMap<ValueId, Cell<Option<Src>>>);

impl Substitution {
    /// Replaces `value`. That must not close a cycle.
    pub fn insert(&mut self, value: ValueId, replacement: Src) {
        self.0[value] = Cell::new(Some(replacement));
    }

    /// Whether it replaces `value`.
    #[inline]
    pub fn contains(&self, value: ValueId) -> bool {
        self.0[value].get().is_some()
    }

    /// Whether it replaces nothing.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What `src` becomes, with swizzles composed.
    #[inline]
    pub fn resolve(&self, mut src: Src) -> Src {
        while let Some(mut replacement) = self.0[src.value].get() {
            if let Some(next) = self.0[replacement.value].get() {
                replacement = replacement.through(next);
                self.0[src.value].set(Some(replacement));
            }
            src = src.through(replacement);
        }
        src
    }

    /// Rewrites the operands of one instruction.
    #[inline]
    pub(super) fn apply(&self, insts: &mut Insts, id: InstId) {
        // Check before borrowing mutably, because a mutable borrow records the instruction as
        // possibly changed in the arena's journal.
        if !self.is_empty() && insts[id].kind.any_src(|src| self.contains(src.value)) {
            insts[id].kind.for_each_src_mut(|src| *src = self.resolve(*src));
        }
    }
}

impl Function {
    /// Rewrites every use of the replaced registers, and removes the instructions that define them.
    /// Says whether there were any such registers.
    pub fn substitute(&mut self, substitution: &Substitution) -> bool {
        if substitution.is_empty() {
            return false;
        }
        self.body.for_each_block(&mut |block| {
            self.blocks[block].insts.retain(|&id| {
                substitution.apply(&mut self.insts, id);
                self.insts[id].dest.is_none_or(|dest| !substitution.contains(dest.id))
            });
        });
        self.body.for_each_condition_mut(&mut |src| *src = substitution.resolve(*src));
        true
    }
}
