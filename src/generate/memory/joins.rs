//! Phis and selects of pointers.

use super::paths::{Goal, Purpose};
use super::{Access, Base, RootId};
use crate::generate::Generator;
use crate::generate::policy::Topic;
use crate::generate::policy::weights::*;
use crate::generate::values::Range;
use crate::ir::{InstKind, Mode, Pointer, Src, Value};

/// What all the sources of a phi or select of pointers have in common.
#[derive(Clone, Copy, PartialEq)]
pub struct PointerKind {
    pub ty: Pointer,
    access: Access,
    /// A root that is known to contain a `ty.pointee`, for use when no other source is found.
    root: RootId,
}

impl Generator<'_> {
    /// Draws the pointer type and the allowed access for a phi or select of pointers.
    pub fn draw_pointer_kind(&mut self) -> Option<PointerKind> {
        let purpose = self.choose.one_of(&[Purpose::Write, Purpose::Read]);
        let path = self.find_path(purpose, Goal::Anything)?;
        let (mut mode, mut access) =
            (self.memory.roots[path.root].pointer.mode, self.memory.roots[path.root].access);
        if matches!(mode, Mode::ShaderIn | Mode::ShaderOut | Mode::Uniform) {
            return None;
        }
        if self.policy.has(Topic::Casts) {
            mode = self.cast_mode(mode, purpose == Purpose::Write);
        }
        if mode.is_read_only() {
            access = Access::Read;
        }
        if mode == Mode::FunctionTemp && self.choose.flip() {
            // Without a second variable of the type, all sources might be the same.
            self.new_local_root(path.ty);
        }
        Some(PointerKind { ty: Pointer { mode, pointee: path.ty }, access, root: path.root })
    }

    /// One of the pointers that a phi or select chooses among.
    pub fn pointer_source(&mut self, PointerKind { ty, access, root }: PointerKind) -> Src {
        if ty.mode == Mode::FunctionTemp && !self.context.pure && self.chance(POINTER_ONLY_LOCAL) {
            // This variable is read through the phi or select, and never by name.
            let pointer = self.fresh_local(ty.pointee);
            self.fill(pointer);
            return pointer.src();
        }
        let goal = Goal::Exactly(ty.pointee);
        let found = self.find_path(Purpose::Join(ty.mode, access), goal);
        let mut path = found.unwrap_or_else(|| self.path_into(root, goal));
        let pointer = self.walk(&mut path);
        // What is written through the phi should be read by name, too.
        self.remember(path, access == Access::Write);
        if pointer.ty == ty.into() { pointer.src() } else { self.cast(pointer, ty).src() }
    }

    /// Makes the result of a phi or select a root, and accesses it once.
    pub fn offer_pointer(&mut self, pointer: Value, PointerKind { access, .. }: PointerKind) {
        self.offer_root(pointer, access);
    }

    /// Makes a pointer a root that allows `access`, and accesses it once.
    pub(super) fn offer_root(&mut self, pointer: Value, access: Access) {
        let root = self.add_local(Base::Pointer(pointer), access);
        let path = self.path_into(root, Goal::Value);
        if access == Access::Write && !self.context.pure && self.chance(STORE_THROUGH_JOIN) {
            self.store_to(path);
        } else {
            self.load_leftover(path);
        }
    }

    pub fn pointer_select(&mut self) -> Option<()> {
        let kind = self.draw_pointer_kind()?;
        let (then, otherwise) = (self.pointer_source(kind), self.pointer_source(kind));
        let condition = self.condition();
        let select = InstKind::SelectPointer { condition, then, otherwise };
        let pointer = self.define(kind.ty, select, Range::UNKNOWN, false);
        self.choose.next_record();
        self.offer_pointer(pointer, kind);
        Some(())
    }
}
