//! Values that are kept in variables, as a front end that does not optimize keeps them.
//!
//! Such a value is stored where it is defined and loaded at each use. A phi is stored on each edge
//! into its block, after all of that edge's sources are loaded.

use rspirv::spirv::Op;

use super::function::FunctionWriter;
use super::writer::{Id, operands};
use crate::ir::{ConstructKind, InstKind, Spelling, ValueId};

impl FunctionWriter<'_, '_> {
    /// Declares a variable for each scalar or vector that is spelled `in_memory`.
    pub fn declare_values_in_memory(&mut self) {
        // At a `break_if`, the stores for the back edge would also run on the way out of the loop,
        // where the header's phis must still have their old values.
        let (function, mut tested_last) = (self.function, Vec::new());
        function.body.for_each_construct(&mut |_, construct| {
            if let ConstructKind::Loop { body, break_if: Some(_), .. } = &construct.kind {
                tested_last.push(body.entry);
            }
        });
        function.for_each_inst(|block, _, inst| {
            let fits = match inst.kind {
                InstKind::Phi(_) => !tested_last.contains(&block),
                // Some operands must be constants.
                InstKind::Const(_) => false,
                _ => true,
            };
            if let Some(dest) = inst.dest.filter(|_| inst.spelling.contains(Spelling::InMemory))
                && let Some(shape) = dest.ty.shape().filter(|_| fits)
            {
                let ty = self.writer.ty(shape);
                self.in_memory[dest.id] = Some((self.local(ty, None), ty));
            }
        });
    }

    /// Gives a register its value.
    pub fn define(&mut self, register: ValueId, value: Id) {
        self.values[register] = value;
        if let Some((variable, _)) = self.in_memory[register] {
            self.effect(Op::Store, operands![variable, value]);
        }
    }

    /// The whole value of a register.
    pub fn value(&mut self, register: ValueId) -> Id {
        match self.in_memory[register] {
            Some((variable, ty)) => self.typed(Op::Load, ty, operands![variable]),
            None => self.values[register],
        }
    }
}
