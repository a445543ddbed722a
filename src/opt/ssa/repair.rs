//! Making a function valid SSA again after its control flow was edited.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{Slot, Slots};
use crate::ir::{
    BlockId, Builder, Cfg, Function, Inst, InstId, InstKind, PhiSource, SecondaryMap, Src, Type,
    ValueId, ValueType,
};

/// Restores the SSA rules after any edit of the tree or of jumps.
///
/// - Each phi gets one source for each predecessor; a new edge brings `undef`.
/// - A use that its definition no longer dominates reads it through new phis, and sees `undef` on
///   paths that miss it. That includes a removed definition, which must still be in the arena.
/// - Constants, derefs and handle loads are repeated at such a use instead, since many may not
///   pass through a phi. If a local that holds a handle may be overwritten in between, call
///   [`pin_handles`](super::pin_handles) first.
pub fn repair(function: &mut Function) {
    repair_with_stand_ins(function, Vec::new());
}

/// Says that at the end of `block`, `value` has the role of the removed register `original`.
pub(in crate::opt) struct StandIn {
    pub original: ValueId,
    pub block: BlockId,
    pub value: Src,
}

/// Repairs a function in which some definitions were replaced by several copies.
pub(in crate::opt) fn repair_with_stand_ins(function: &mut Function, mut stand_ins: Vec<StandIn>) {
    let cfg = Cfg::new(function);
    let mut repair = Repair::new(function, &cfg);
    for &block in cfg.order() {
        repair.fix_block(function, block);
    }
    for &block in cfg.order() {
        for index in 0..function.phis(block).len() {
            repair.fix_phi(function, block, function.blocks[block].insts[index]);
        }
    }
    repair.fix_conditions(function);

    // A stand-in may itself be a register that earlier ones stand in for.
    stand_ins.sort_by_key(|stand_in| Reverse(cfg.position(stand_in.block)));
    // Every read is of a block's entry, so the writes come last.
    let mut writes = Vec::new();
    for stand_in in stand_ins {
        if let Some(slot) = repair.slot_of[stand_in.original] {
            let value = repair.fix(&mut Builder::at_end(function, stand_in.block), stand_in.value);
            writes.push((stand_in.block, slot, value));
        }
    }
    for (value, &slot) in repair.slot_of.iter() {
        if let (Some(slot), Some(block)) = (slot, repair.block_of[value]) {
            writes.extend(repair.definition(function, value).dest.map(|d| (block, slot, d.src())));
        }
    }
    writes.into_iter().for_each(|(block, slot, value)| repair.slots.write(block, slot, value));
    repair.slots.finish(function, &cfg);
}

struct Repair<'a> {
    cfg: &'a Cfg,
    inst_of: SecondaryMap<ValueId, Option<InstId>>,
    /// Filled in program order, so that a definition is not available before it is passed.
    block_of: SecondaryMap<ValueId, Option<BlockId>>,
    slot_of: SecondaryMap<ValueId, Option<Slot>>,
    never_written: FxHashMap<ValueType, Slot>,
    slots: Slots,
}

impl<'a> Repair<'a> {
    fn new(function: &Function, cfg: &'a Cfg) -> Self {
        let mut inst_of = SecondaryMap::with_capacity(function.value_count as usize);
        let mut record = |id, inst: &Inst| inst.dest.iter().for_each(|d| inst_of[d.id] = Some(id));
        function.insts.iter().for_each(|(id, inst)| record(id, inst));
        function.for_each_inst(|_, id, inst| record(id, inst));
        Self {
            cfg,
            inst_of,
            block_of: SecondaryMap::with_capacity(function.value_count as usize),
            slot_of: SecondaryMap::new(),
            never_written: FxHashMap::default(),
            slots: Slots::default(),
        }
    }

    fn definition<'f>(&self, function: &'f Function, value: ValueId) -> &'f Inst {
        &function.insts[self.inst_of[value].expect("the arena holds every definition")]
    }

    fn is_available(&self, src: Src, block: BlockId) -> bool {
        self.block_of[src.value].is_some_and(|home| self.cfg.dominates(home, block))
    }

    /// Fixes the operands of all but phis.
    fn fix_block(&mut self, function: &mut Function, block: BlockId) {
        let insts = std::mem::take(&mut function.blocks[block].insts);
        function.blocks[block].insts.reserve(insts.len());
        let mut builder = Builder::at(function, block, 0);
        for id in insts {
            let kind = &mut builder.function.insts[id].kind;
            let mut sound = true;
            if !kind.is_phi() {
                kind.for_each_src(|src| sound &= self.is_available(src, block));
            } else if self.cfg.predecessors(block).is_empty() {
                *kind = InstKind::Undef;
            }
            if !sound {
                let mut kind = kind.clone();
                kind.for_each_src_mut(|src| *src = self.fix(&mut builder, *src));
                builder.function.insts[id].kind = kind;
            }
            builder.place(id);
            if let Some(dest) = builder.function.insts[id].dest {
                self.block_of[dest.id] = Some(block);
            }
        }
    }

    fn fix_phi(&mut self, function: &mut Function, block: BlockId, phi: InstId) {
        let Inst { dest: Some(dest), kind: InstKind::Phi(mut old), .. } =
            function.insts[phi].clone()
        else {
            return;
        };
        old.sort_by_key(|source| source.block);
        let sources = self.cfg.predecessors(block).iter().map(|&block| {
            let known = old.binary_search_by_key(&block, |source| source.block);
            let src = match known.map(|index| old[index].src) {
                Ok(src) if self.cfg.is_reachable(block) || self.is_available(src, block) => {
                    self.fix(&mut Builder::at_end(function, block), src)
                }
                _ => self.undef(function, dest.ty),
            };
            PhiSource { block, src }
        });
        function.insts[phi].kind = InstKind::Phi(sources.collect());
    }

    fn fix_conditions(&mut self, function: &mut Function) {
        let mut body = std::mem::take(&mut function.body);
        body.for_each_region_mut(&mut |region| {
            let mut before = region.entry;
            for construct in &mut region.constructs {
                let block = construct.kind.condition_block(before);
                if let Some(condition) = construct.kind.condition_mut() {
                    *condition = self.fix(&mut Builder::at_end(function, block), *condition);
                }
                before = construct.merge;
            }
        });
        function.body = body;
    }

    fn undef(&mut self, function: &mut Function, ty: ValueType) -> Src {
        let slot = *self.never_written.entry(ty).or_insert_with(|| self.slots.declare(ty, None));
        self.slots.read(function, function.body.entry, slot)
    }

    /// An operand that means `src` and is valid at the builder's place.
    fn fix(&mut self, builder: &mut Builder, src: Src) -> Src {
        if self.is_available(src, builder.block) {
            return src;
        }
        let Inst { dest, kind, .. } = self.definition(builder.function, src.value);
        let ty = dest.expect("a definition has a result").ty;
        let repeated = matches!(kind, InstKind::Const(_) | InstKind::Undef | InstKind::Deref(_))
            || ty.data().is_some_and(Type::is_handle);
        src.through(if repeated {
            let mut kind = kind.clone();
            kind.for_each_src_mut(|operand| *operand = self.fix(builder, *operand));
            builder.value(ty, kind).src()
        } else {
            let slot = *self.slot_of[src.value].get_or_insert_with(|| self.slots.declare(ty, None));
            self.slots.read(builder.function, builder.block, slot)
        })
    }
}
