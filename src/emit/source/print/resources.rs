//! Specialization constants, and arrays whose length is not a literal.

use super::{Dialect, Writer};
use crate::ir::{Spelling, VarId};

impl<D: Dialect> Writer<'_, D> {
    /// The name of a specialization constant.
    pub fn spec_constant(&mut self, id: u32) -> &mut Self {
        self.put("k").number(id as usize)
    }

    pub fn is_runtime_array(&self, var: VarId) -> bool {
        self.variable(var).spelling.contains(Spelling::RuntimeArray)
    }

    /// As [`Self::declare`], but a runtime array has no length, and another array's length may be a
    /// specialization constant.
    pub fn declare_global(&mut self, var: VarId) -> &mut Self {
        let module = &self.program.module;
        let length = self.program.interface.length_constant(module, var);
        let elements = module.types.elements(self.variable(var).ty);
        let Some((element, _)) =
            elements.filter(|_| length.is_some() || self.is_runtime_array(var))
        else {
            return self.declare(var);
        };
        let length = |w: &mut Self, before| {
            if let Some(length) = length {
                w.put(before).spec_constant(length.id);
            }
        };
        if D::LIKE_C {
            length(self.ty(self.innermost(element)).put(" ").var(var).put("["), "");
            self.put("]").lengths(element)
        } else {
            length(self.var(var).put(": array<").ty(element), ", ");
            self.put(">")
        }
    }
}
