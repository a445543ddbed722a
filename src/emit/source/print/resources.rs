//! Specialization constants, arrays of descriptors, and arrays whose length is not a literal.

use super::{Dialect, Writer};
use crate::emit::source::tree::{Expr, ExprId};
use crate::ir::{Spelling, VarId};

impl<D: Dialect> Writer<'_, D> {
    /// The name of a specialization constant.
    pub fn spec_constant(&mut self, id: u32) -> &mut Self {
        self.put("k").number(id as usize)
    }

    /// The name of a resource in its declaration, with its length if it is an array of descriptors.
    pub fn descriptors(&mut self, var: VarId) -> &mut Self {
        match self.variable(var).descriptors {
            Some(count) => self.var(var).put("[").number(count as usize).put("]"),
            None => self.var(var),
        }
    }

    /// The sampler or image that an access takes.
    pub fn handle(&mut self, var: VarId, access: &Expr) -> &mut Self {
        match access.descriptor() {
            Some(index) => self.descriptor(var, index),
            None => self.var(var),
        }
    }

    /// One element of an array of descriptors.
    pub fn descriptor(&mut self, var: VarId, index: ExprId) -> &mut Self {
        if self.program.non_uniform[var] && self.at(index).literal().is_none() {
            self.var(var).put("[").put(D::NON_UNIFORM).put("(").argument(index).put(")]")
        } else {
            self.var(var).put("[").expr(index).put("]")
        }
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
