//! Memory that invocations share, without races.
//!
//! Each invocation owns one *slot* of a shared array. To exchange data, all of them move the same
//! distance round the array between two barriers, so each has one neighbour's slot to itself.

use smallvec::SmallVec;

use super::paths::Goal;
use super::{Access, Base, RootId};
use crate::generate::Generator;
use crate::generate::policy::weights::*;
use crate::generate::policy::{Topic, when};
use crate::ir::{Barrier, InstKind, Mode, Op, Value, VarId};

impl Generator<'_> {
    /// Declares shared variables, and fills them at the start of the entry point.
    pub fn declare_shared(&mut self) {
        for _ in 0..when(self.policy.has(Topic::Shared), self.choose.between(1, 2)) {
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
            if access != Access::Write && self.policy.has(Topic::Barriers) {
                self.workgroup_barrier();
                self.add_global(Base::Variable(var), access);
            } else {
                self.add_global(Base::Slot(var), Access::Write);
            }
        }
    }

    /// The slot of the invocation that is `distance` further round this workgroup.
    pub fn slot(&mut self, var: VarId, distance: u32) -> Value {
        let shared = self.case.module.variables[var].mode == Mode::Shared;
        let mut index = if shared { self.local_invocation() } else { self.invocation() };
        if distance > 0 {
            let local = self.local_invocation();
            let wraps = self.compare_with(Op::Ige, local, self.group_size() - distance);
            let ahead = self.with_int(Op::Iadd, index, distance);
            let wrapped = self.with_int(Op::Isub, ahead, self.group_size());
            index = self.simple_op(Op::Select, &[wraps, wrapped, ahead]);
        }
        let array = self.pointer_to(var);
        self.element(array, index)
    }

    fn workgroup_barrier(&mut self) {
        self.require_convergence();
        self.effect(InstKind::Barrier(Barrier::Workgroup));
    }

    pub fn barrier_statement(&mut self) {
        if !self.is_converged() || self.chance(MEMORY_BARRIER) {
            return self.effect(InstKind::Barrier(Barrier::Memory));
        }
        let is_shared =
            |&id: &RootId| match (self.memory.roots[id].base, self.memory.roots[id].access) {
                (Base::Slot(_), _) => self.group_size() > 1,
                (_, access) => {
                    matches!(access, Access::Reduce(_))
                        && self.memory.roots[id].pointer.mode == Mode::Shared
                }
            };
        let roots: SmallVec<[RootId; 4]> =
            self.memory.globals.iter().copied().filter(is_shared).collect();
        match self.choose.any_of(&roots) {
            Some(root) => self.exchange(root),
            None => self.workgroup_barrier(),
        }
    }

    /// Between two barriers, accesses a neighbour's slot or reads the result of a reduction. Before
    /// and after, this invocation often accesses the same part of its own slot. A pass must not
    /// forward or remove those accesses across the barriers.
    pub fn exchange(&mut self, root: RootId) {
        let mut path = self.path_into(root, Goal::Value);
        // Every operand is ready before the first barrier, so nothing else runs between the two.
        let own = self.walk(&mut path);
        let theirs = match self.memory.roots[root].base {
            Base::Slot(var) => {
                let distance = self.choose.between(1, self.group_size() - 1);
                let slot = self.slot(var, distance);
                self.walk_from(slot, &mut path)
            }
            _ => own,
        };
        let owned = theirs != own;
        let value = (owned && self.choose.flip()).then(|| {
            let value = self.expression(path.ty, 1);
            self.storable(value)
        });
        if owned && self.chance(STORE_BEFORE_BARRIER) {
            self.store_to(path.clone());
        }
        self.workgroup_barrier();
        if let Some(value) = value {
            self.store_whole(theirs, value);
        } else {
            let loaded = self.load(theirs);
            self.leave_over(loaded);
        }
        self.workgroup_barrier();
        match value {
            Some(_) => _ = self.load_leftover(path),
            None if owned && self.choose.flip() => self.store_to(path),
            None => {}
        }
    }
}
