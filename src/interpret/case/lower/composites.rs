//! Arrays and structs in registers, which are runs of slots.

use super::Lowering;
use crate::interpret::program::{Action, Operand, Operation};
use crate::ir::{Composite, Op, Scalar, Src, Type, ValueType};

impl<'m> Lowering<'m, '_> {
    /// All of a value that starts at `slot`.
    pub(super) fn whole(&self, slot: u32, ty: ValueType) -> Operand {
        match ty {
            ValueType::Data(ty) if ty.is_aggregate() => {
                Operand::aggregate(slot, self.module.types.lane_count(ty) as u8)
            }
            _ => Operand::whole(slot, ty),
        }
    }

    fn data_type(&self, src: Src) -> Type {
        self.registers[src.value].1.data().expect("the operand is no pointer")
    }

    /// A lane that goes into an array or struct is settled as a stored one is, so `precise` does
    /// not reach the arithmetic behind it.
    pub(super) fn composite(&mut self, composite: &Composite, dest: Operand) -> Action<'m> {
        let types = &self.module.types;
        let start = |operand: Operand| operand.slots().start as u32;
        match *composite {
            Composite::Construct(ref parts) => {
                let mut slot = start(dest);
                for &part in parts {
                    slot += self.put(slot, part);
                }
                Action::Nothing
            }
            Composite::Extract { whole, ref path } => {
                let part = types.part_at(self.data_type(whole), path).expect("a valid path");
                Action::Move(dest.at(start(self.operand(whole)) + part.offset))
            }
            Composite::Insert { whole, part, ref path } => {
                let place = types.part_at(self.data_type(whole), path).expect("a valid path");
                self.push(dest, Action::Move(self.operand(whole)));
                self.put(start(dest) + place.offset, part);
                Action::Nothing
            }
            Composite::Index { array, index } => {
                let (_, length) = types.elements(self.data_type(array)).expect("an array");
                let [parent, pointer] = [(); 2].map(|()| self.register(Scalar::U64.into()));
                let start = start(self.operand(array));
                self.push(parent, Action::Address { start, private: true, precise: false });
                let (index, stride) = (self.operand(index), dest.count() as u64);
                self.push(pointer, Action::Element { parent, index, stride, length });
                Action::Load { pointer }
            }
            Composite::Select { condition, then, otherwise } => {
                // An operation takes at most four lanes.
                for first in (0..dest.count() as u32).step_by(4) {
                    let shape = Scalar::U64.by((dest.count() as u32 - first).min(4) as u8);
                    let [then, otherwise, dest] =
                        [self.operand(then), self.operand(otherwise), dest]
                            .map(|whole| Operand::whole(start(whole) + first, shape.into()));
                    let operands = [self.operand(condition), then, otherwise, Operand::NONE];
                    self.push(
                        dest,
                        Action::Alu(Operation { op: Op::Select, exact: false, operands }),
                    );
                }
                Action::Nothing
            }
        }
    }

    /// Copies an operand to the slots from `slot` on, and gives how many they are.
    fn put(&mut self, slot: u32, src: Src) -> u32 {
        let to = self.whole(slot, src.result_type(self.registers[src.value].1));
        self.push(to, Action::Pass(self.operand(src)));
        to.count() as u32
    }
}
