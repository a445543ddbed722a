//! Promoting temp registers to SSA registers.

use rustc_hash::FxHashMap;

use crate::Fault;
use crate::ir::edit::{Slots, sweep_temps};
use crate::ir::{
    Cfg, Defs, Function, FunctionId, InstKind, Mask, Module, SecondaryMap, TempId, TempRef,
};
use crate::opt::{Builtin, Context, Run};

/// The `regs-to-ssa` pass.
pub const PASS: Builtin = Builtin {
    name: "regs-to-ssa",
    summary: "Turns temp registers that have no dynamic address into SSA registers.",
    faults: &[RELATIVE_OFFSET, PREFIX_MASK, ARRAY_MASK],
    run: Run::EachFunction(run),
};

const RELATIVE_OFFSET: Fault = Fault::new(
    "regs-to-ssa-relative",
    "A constant relative address replaces the base offset, and is not added to it.",
);
const PREFIX_MASK: Fault = Fault::new(
    "regs-to-ssa-mask-gap",
    "A write mask with a gap, such as xz, also writes the lanes in the gap.",
);
const ARRAY_MASK: Fault = Fault::new(
    "regs-to-ssa-array-mask",
    "A write to an element of a register array ignores its mask.",
);

fn run(module: &mut Module, id: FunctionId, context: &mut Context) -> bool {
    let function = &mut module.functions[id];
    if function.temps.is_empty() {
        return false;
    }
    let defs = Defs::new(function);
    // The element that an access names, if that is constant and in range.
    let element = |function: &Function, access: TempRef| {
        let index = match access.relative {
            Some(src) if context.planted(RELATIVE_OFFSET) => {
                defs.scalar_constant(function, src)? as u32
            }
            Some(src) => access.offset.wrapping_add(defs.scalar_constant(function, src)? as u32),
            None => access.offset,
        };
        (index < function.temps[access.temp].length.unwrap_or(1)).then_some(index)
    };
    let mut stays = SecondaryMap::<TempId, bool>::new();
    function.for_each_inst(|_, _, inst| {
        if let Some(access) = inst.kind.temp() {
            stays[access.temp] |= element(function, access).is_none();
        }
    });
    if function.temps.keys().all(|temp| stays[temp]) {
        return false;
    }

    let (mut slots, mut slot_of) = (Slots::default(), FxHashMap::default());
    function.rewrite(|cursor, id| {
        let (block, inst) = (cursor.block, &cursor.function.insts[id]);
        let Some(access) = inst.kind.temp().filter(|access| !stays[access.temp]) else { return };
        let slot = *slot_of
            .entry((access.temp, element(cursor.function, access)))
            .or_insert_with(|| slots.declare(cursor.function.temps[access.temp].shape, None));
        if let InstKind::WriteTemp { value, mut mask, .. } = inst.kind {
            let temp = cursor.function.temps[access.temp];
            if temp.length.is_some() && context.planted(ARRAY_MASK) {
                mask = Mask::whole(temp.shape);
            }
            let gap = if context.planted(PREFIX_MASK) { mask.0 << 1 & mask.0 >> 1 } else { 0 };
            slots.write_masked(cursor, slot, value, Mask(mask.0 | gap));
        } else if let Some(dest) = inst.dest {
            let value = slots.read(cursor.function, block, slot);
            slots.replace(dest.id, value);
        }
        cursor.remove();
    });
    slots.finish(function, &Cfg::new(function));
    sweep_temps(function);
    true
}
