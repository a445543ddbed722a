//! Temp registers, with write masks and relative addresses.

use super::Generator;
use crate::ir::{InstKind, Mask, Op, Src, Temp, TempId, TempRef};
use enumset::EnumSet;

impl Generator<'_> {
    pub(super) fn register_statement(&mut self) {
        if self.frame.registers.is_empty() || self.choose.percent(20) {
            return self.declare_register();
        }
        let temp = self.recent_register();
        let shape = self.frame.function.temps[temp].shape;
        let value = if self.choose.percent(50) {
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
        let length = self.choose.percent(40).then(|| self.choose.between(1, 4));
        let temp = self.frame.function.temps.push(Temp { shape, length });
        for offset in 0..length.unwrap_or(1) {
            let value = self.leaf(shape.into());
            let (value, to) = (self.storable(value), TempRef { temp, offset, relative: None });
            self.effect(InstKind::WriteTemp { to, value, mask: Mask::whole(shape) });
        }
        self.frame.registers.push(temp);
    }

    fn recent_register(&mut self) -> TempId {
        let registers = &self.frame.registers;
        registers[registers.len() - 1 - self.choose.below(registers.len().min(3))]
    }

    fn register_element(&mut self, temp: TempId) -> TempRef {
        let Some(length) = self.frame.function.temps[temp].length else {
            return TempRef { temp, offset: 0, relative: None };
        };
        let offset = self.choose.between(0, length - 1);
        let relative = self.choose.percent(45).then(|| {
            let shape = self.index_shape();
            if offset > 0 && shape.scalar.is_signed() && self.choose.percent(50) {
                let index = self.dynamic_natural(shape, length);
                return self.with_int(Op::Isub, index, offset);
            }
            match self.choose.percent(30) {
                true => self.natural(shape, length - offset),
                false => self.dynamic_natural(shape, length - offset),
            }
        });
        TempRef { temp, offset, relative }
    }

    pub(super) fn read_register(&mut self, temp: TempId) -> Src {
        let element = self.register_element(temp);
        self.fetch(self.frame.function.temps[temp].shape.into(), InstKind::ReadTemp(element))
    }

    /// Reads one of the registers in scope, of which there must be one.
    pub(super) fn read_any_register(&mut self) -> Src {
        let temp = self.recent_register();
        self.read_register(temp)
    }
}
