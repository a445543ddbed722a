//! Temp registers, with write masks and relative addresses.

use enumset::EnumSet;

use crate::generate::Generator;
use crate::generate::policy::weights::*;
use crate::ir::{InstKind, Mask, Op, Src, Temp, TempId, TempRef};

impl Generator<'_> {
    pub fn register_statement(&mut self) {
        if self.memory.frame.registers.is_empty() || self.chance(NEW_REGISTER) {
            return self.declare_register();
        }
        let temp = self.recent_register();
        let shape = self.draft.function.temps[temp].shape;
        let value = if self.choose.flip() {
            let old = self.read_register(temp);
            self.updated(old)
        } else {
            self.any_expression(shape)
        };
        let (value, to) = (self.storable(value), self.register_element(temp));
        let mask = self.any_mask(shape.into());
        self.effect(InstKind::WriteTemp { to, value, mask });
    }

    fn declare_register(&mut self) {
        let shape = self.any_scalar(EnumSet::all()).by(self.any_lanes().max(self.any_lanes()));
        let length = self.chance(REGISTER_ARRAY).then(|| self.choose.between(1, 4));
        let temp = self.draft.function.temps.push(Temp { shape, length });
        for offset in 0..length.unwrap_or(1) {
            let value = self.leaf(shape.into());
            let (value, to) = (self.storable(value), TempRef { temp, offset, relative: None });
            self.effect(InstKind::WriteTemp { to, value, mask: Mask::whole(shape) });
        }
        self.memory.frame.registers.push(temp);
    }

    fn recent_register(&mut self) -> TempId {
        let registers = &self.memory.frame.registers;
        registers[registers.len() - 1 - self.choose.below(registers.len().min(3))]
    }

    fn register_element(&mut self, temp: TempId) -> TempRef {
        let Some(length) = self.draft.function.temps[temp].length else {
            return TempRef { temp, offset: 0, relative: None };
        };
        let offset = self.choose.between(0, length - 1);
        let relative = self.chance(RELATIVE_ADDRESS).then(|| {
            let shape = self.index_shape();
            if offset > 0 && shape.scalar.is_signed() && self.choose.flip() {
                let index = self.computed_below(shape, length);
                return self.with_int(Op::Isub, index, offset);
            }
            if self.chance(LITERAL_RELATIVE) {
                self.number_below(shape, length - offset)
            } else {
                self.computed_below(shape, length - offset)
            }
        });
        TempRef { temp, offset, relative }
    }

    pub fn read_register(&mut self, temp: TempId) -> Src {
        let element = self.register_element(temp);
        self.fetch(self.draft.function.temps[temp].shape.into(), InstKind::ReadTemp(element))
    }

    /// Reads one of the registers in scope, of which there must be one.
    pub fn read_any_register(&mut self) -> Src {
        let temp = self.recent_register();
        self.read_register(temp)
    }
}
