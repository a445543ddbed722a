//! Memory that invocations share, without races.
//!
//! Each invocation owns one *slot* of a shared array. Between two barriers all of them shift by
//! the same distance, so each has a neighbour's slot to itself.

use smallvec::SmallVec;

use super::Generator;
use super::choices::when;
use super::place::{Access, Base, Goal, RootId};
use super::swarm::Topic;
use crate::ir::{Barrier, InstKind, Mode, Op, Value, VarId};

impl Generator<'_> {
    /// Declares shared variables, and fills them at the start of the entry point.
    pub(super) fn declare_shared(&mut self) {
        for _ in 0..when(self.swarm.has(Topic::Shared), self.choose.between(1, 2)) {
            let (ty, access) = self.sharable_type(false);
            if self.group_size() == 1 {
                let var = self.declare(Mode::Shared, ty);
                let pointer = self.pointer_to(var);
                self.fill(pointer);
                self.add_global(Base::Variable(var), Access::Write);
                continue;
            }
            let size = self.group_size();
            let slots = self.case.module.types.array(ty, size);
            let var = self.declare(Mode::Shared, slots);
            let slot = self.slot(var, 0);
            self.fill(slot);
            if access != Access::Write && self.swarm.has(Topic::Barriers) {
                self.workgroup_barrier();
                self.add_global(Base::Variable(var), access);
            } else {
                self.add_global(Base::Slot(var), Access::Write);
            }
        }
    }

    /// The slot of the invocation that is `distance` further round this workgroup.
    pub(super) fn slot(&mut self, var: VarId, distance: u32) -> Value {
        let shared = self.case.module.variables[var].mode == Mode::Shared;
        let mut index = if shared { self.local_invocation() } else { self.invocation() };
        if distance > 0 {
            let local = self.local_invocation();
            let wraps = self.compare_with(Op::Ige, local, self.group_size() - distance);
            let ahead = self.with_int(Op::Iadd, index, distance);
            let wrapped = self.with_int(Op::Isub, ahead, self.group_size());
            index = self.same(Op::Select, &[wraps, wrapped, ahead]);
        }
        let array = self.pointer_to(var);
        self.element(array, index)
    }

    fn workgroup_barrier(&mut self) {
        self.frame.convergent = true;
        self.effect(InstKind::Barrier(Barrier::Workgroup));
    }

    pub(super) fn atomic_statement(&mut self) -> Option<()> {
        let path = self.atomic_path()?;
        self.atomic_on(path);
        Some(())
    }

    pub(super) fn barrier_statement(&mut self) {
        if !self.is_converged() || self.choose.percent(10) {
            return self.effect(InstKind::Barrier(Barrier::Memory));
        }
        let is_shared = |&id: &RootId| match (self.roots[id].base, self.roots[id].access) {
            (Base::Slot(_), _) => self.group_size() > 1,
            (_, access) => {
                matches!(access, Access::Reduce(_)) && self.roots[id].pointer.mode == Mode::Shared
            }
        };
        let roots: SmallVec<[RootId; 4]> = self.globals.iter().copied().filter(is_shared).collect();
        match self.choose.any_of(&roots) {
            Some(root) => self.exchange(root),
            None => self.workgroup_barrier(),
        }
    }

    /// Reads or writes what other invocations own, between barriers. Around those, this invocation
    /// often accesses the same part of its own slot, which a pass must not connect across them.
    pub(super) fn exchange(&mut self, root: RootId) {
        let mut path = self.path_into(root, Goal::Value);
        // Every operand is ready before the first barrier, so nothing else runs between the two.
        let own = self.walk(&mut path);
        let theirs = match self.roots[root].base {
            Base::Slot(var) => {
                let distance = self.choose.between(1, self.group_size() - 1);
                let slot = self.slot(var, distance);
                self.walk_from(slot, &mut path)
            }
            _ => own,
        };
        let owned = theirs != own;
        let value = (owned && self.choose.percent(50)).then(|| {
            let value = self.expression(path.ty, 1);
            self.storable(value)
        });
        if owned && self.choose.percent(70) {
            self.store_to(path.clone());
        }
        self.workgroup_barrier();
        if let Some(value) = value {
            self.store_whole(theirs, value);
        } else {
            let loaded = self.load(theirs);
            self.leave_unused(loaded);
        }
        self.workgroup_barrier();
        match value {
            Some(_) => {
                let loaded = self.load_path(path);
                self.leave_unused(loaded);
            }
            None if owned && self.choose.percent(50) => self.store_to(path),
            None => {}
        }
    }
}
