//! Promoting temp registers to SSA registers.

use std::mem::take;

use rustc_hash::FxHashMap;

use super::Slots;
use crate::Fault;
use crate::ir::{
    Builder, Cfg, Defs, Function, Inst, InstKind, Mask, Module, SecondaryMap, TempId, TempRef,
};
use crate::opt::{Builtin, Context};

/// The `regs-to-ssa` pass.
pub const PASS: Builtin = Builtin {
    name: "regs-to-ssa",
    summary: "Turns temp registers that have no dynamic address into SSA registers.",
    faults: &[RELATIVE_OFFSET, PREFIX_MASK],
    run,
};

const RELATIVE_OFFSET: Fault = Fault::new(
    "regs-to-ssa-relative",
    "A constant relative address replaces the base offset, and is not added to it.",
);
const PREFIX_MASK: Fault = Fault::new(
    "regs-to-ssa-mask-gap",
    "A write mask with a gap, such as xz, also writes the lanes in the gap.",
);

fn run(module: &mut Module, context: &mut Context) -> bool {
    let functions = module.functions.values_mut().filter(|function| !function.temps.is_empty());
    functions.fold(false, |changed, function| changed | promote(function, context))
}

fn promote(function: &mut Function, context: &Context) -> bool {
    let defs = Defs::new(function);
    let element = |function: &Function, place: TempRef| {
        let index = match place.relative {
            Some(src) if context.planted(RELATIVE_OFFSET) => {
                defs.constant(function, src)?[0] as u32
            }
            Some(src) => place.offset.wrapping_add(defs.constant(function, src)?[0] as u32),
            None => place.offset,
        };
        (index < function.temps[place.temp].length.unwrap_or(1)).then_some(index)
    };
    let mut stays = SecondaryMap::<TempId, bool>::new();
    function.for_each_inst(|_, _, inst| {
        if let InstKind::ReadTemp(place) | InstKind::WriteTemp { to: place, .. } = inst.kind {
            stays[place.temp] |= element(function, place).is_none();
        }
    });
    if function.temps.keys().all(|temp| stays[temp]) {
        return false;
    }

    let cfg = Cfg::new(function);
    let (mut slots, mut slot_of) = (Slots::default(), FxHashMap::default());
    for &block in cfg.order() {
        let insts = take(&mut function.blocks[block].insts);
        let mut builder = Builder::at(function, block, 0);
        for id in insts {
            let Inst { dest, ref kind, .. } = builder.function.insts[id];
            let (place, written) = match *kind {
                InstKind::ReadTemp(place) if !stays[place.temp] => (place, None),
                InstKind::WriteTemp { to, value, mask } if !stays[to.temp] => {
                    (to, Some((value, mask)))
                }
                _ => {
                    builder.place(id);
                    continue;
                }
            };
            let slot = *slot_of
                .entry((place.temp, element(builder.function, place)))
                .or_insert_with(|| slots.declare(builder.function.temps[place.temp].shape, None));
            if let Some((value, mask)) = written {
                let gap = if context.planted(PREFIX_MASK) { mask.0 << 1 & mask.0 >> 1 } else { 0 };
                slots.write_masked(&mut builder, slot, value, Mask(mask.0 | gap));
            } else if let Some(dest) = dest {
                let value = slots.read(builder.function, block, slot);
                slots.replace(dest.id, value);
            }
        }
    }
    slots.finish(function, &cfg);
    retain_temps(function, &stays);
    true
}

/// Drops the other temp registers, and renumbers those that stay.
fn retain_temps(function: &mut Function, stays: &SecondaryMap<TempId, bool>) {
    let kept = take(&mut function.temps).into_iter().filter(|&(id, _)| stays[id]);
    let renamed: FxHashMap<_, _> = kept.map(|(id, temp)| (id, function.temps.push(temp))).collect();
    function.for_each_inst_mut(|inst| {
        if let InstKind::ReadTemp(place) | InstKind::WriteTemp { to: place, .. } = &mut inst.kind {
            place.temp = renamed[&place.temp];
        }
    });
}
