//! Addresses, which have the bits of the pointers that they stand for.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Lowering;
use crate::interpret::program::{Action, Arrays};
use crate::ir::{Address, Mode, Op, Src, Type, Types};

pub(super) type ArraysByElement = FxHashMap<Type, Rc<Arrays>>;

impl<'m> Lowering<'m, '_> {
    pub(super) fn address_action(&mut self, address: Address) -> Action<'m> {
        match address {
            Address::Of { pointer: src } | Address::Target { address: src } => {
                Action::Move(self.operand(src))
            }
            Address::Add { address, count } => Action::Advance {
                pointer: self.operand(address),
                count: self.operand(count),
                arrays: self.arrays_for(address),
            },
            Address::Distance { from, to } => Action::Distance {
                from: self.operand(from),
                to: self.operand(to),
                arrays: self.arrays_for(from),
            },
            Address::Equal { left, right } => self.operation(Op::Ieq, false, &[left, right]),
        }
    }

    /// The arrays in buffers and shared memory that an address may be of an element of.
    fn arrays_for(&mut self, address: Src) -> Rc<Arrays> {
        let (module, types) = (self.module, &self.module.types);
        let target = self.registers[address.value].1.data().and_then(|ty| types.target(ty));
        let element = target.expect("the operand is an address").pointee;
        let find = || {
            let mut ranges = Vec::new();
            for var in module.listed() {
                let variable = &module.variables[var];
                if matches!(variable.mode, Mode::Ssbo | Mode::Shared) {
                    find_arrays(
                        types,
                        variable.ty,
                        self.layout.variables[var],
                        element,
                        &mut ranges,
                    );
                }
            }
            ranges.sort_unstable_by_key(|range| range.start);
            Rc::new(Arrays { stride: types.lane_count(element), ranges })
        };
        Rc::clone(self.arrays.entry(element).or_insert_with(find))
    }
}

/// Adds the lanes of each array of `element` within a `ty` that starts at lane `start`.
fn find_arrays(types: &Types, ty: Type, start: u32, element: Type, found: &mut Vec<Range<u32>>) {
    if matches!(ty, Type::Array(id) if types.array_parts(id).0.casts_to(element)) {
        return found.push(start..start.saturating_add(types.lane_count(ty)));
    }
    for part in types.parts(ty).filter(|part| part.ty.is_aggregate()) {
        find_arrays(types, part.ty, start.saturating_add(part.offset), element, found);
    }
}
