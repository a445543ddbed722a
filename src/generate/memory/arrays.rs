//! Memory that is declared for one statement to work on.

use super::paths::Goal;
use super::{Access, Base, ORDER_FREE, Path, RootId};
use crate::generate::Generator;
use crate::generate::policy::weights::*;
use crate::ir::{AtomicOp, Mode, Scalar, Src, Type, Value};

impl Generator<'_> {
    /// Declares an array that is full of data and that only this invocation touches. It is a slot
    /// of a buffer, or a local.
    pub fn new_array(&mut self, ty: Type) -> RootId {
        if self.is_compute() && self.has_room_for_result() && self.chance(ARRAY_IN_BUFFER) {
            let slots = self.case.module.types.array(ty, self.case.invocations());
            let var = self.declare_with_data(Mode::Ssbo, slots, 1);
            return self.add_local(Base::Slot(var), Access::Write);
        }
        let var = self.local_variable(ty);
        self.case.module.variables[var].initializer = Some(self.data_lanes(ty).into());
        self.add_local(Base::Variable(var), Access::Write)
    }

    /// Whether all that is stored in a root ends up among the case's results.
    pub fn is_result(&self, root: RootId) -> bool {
        matches!(self.memory.roots[root].pointer.mode.storage(), Mode::Ssbo | Mode::ShaderOut)
    }

    /// The path to an element of a root that is an array, with one index for each dimension.
    pub fn subscripted(&mut self, root: RootId, indices: &[Src]) -> Path {
        let whole = self.path_into(root, Goal::Exactly(self.memory.roots[root].pointer.pointee));
        indices.iter().fold(whole, |path, &index| self.element_path(path, index))
    }

    /// Declares a word of a buffer, which all invocations may update by the atomic that is given.
    pub fn new_total(&mut self, scalar: Scalar) -> (Value, AtomicOp) {
        let var = self.declare_with_data(Mode::Ssbo, scalar.into(), 1);
        (self.pointer_to(var), self.choose.one_of(&ORDER_FREE))
    }
}
