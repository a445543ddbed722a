//! Restoring SSA form after control flow was edited.
//!
//! A register whose definition no longer dominates a use is treated as a variable: the definition
//! writes it, the use reads it, and [`Slots`] places the phis. Every path that runs the definition
//! still sees its value, and only paths that the edit added see `undef`. If a `break` is put before
//! `x` in `loop { x = 1; break }; use x`, the use becomes `use phi(undef, x)`.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::{Builder, Cursor, Slot, Slots};
use crate::ir::{
    Address, BlockId, Cfg, Function, Inst, InstId, InstKind, PhiSource, SecondaryMap, Src, Type,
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

/// Whether [`repair`] repeats an instruction at a use that it does not dominate.
pub(crate) fn is_repeatable(inst: &Inst) -> bool {
    let is_handle = inst.dest.and_then(|dest| dest.ty.data()).is_some_and(Type::is_handle);
    is_handle
        || matches!(
            inst.kind,
            InstKind::Const(_)
                | InstKind::Undef
                | InstKind::Deref(_)
                | InstKind::Address(Address::Target { .. })
        )
}

/// Says that at the end of `block`, `value` has the role of the removed register `original`.
pub(crate) struct StandIn {
    pub original: ValueId,
    pub block: BlockId,
    pub value: Src,
}

/// Repairs a function in which some definitions were replaced by several copies.
pub(crate) fn repair_with_stand_ins(function: &mut Function, mut stand_ins: Vec<StandIn>) {
    let cfg = Cfg::new(function);
    let mut repair = Repair::new(function, &cfg);
    function.edit(|cursor| repair.fix_uses(cursor));

    // A stand-in's value may itself be a removed register, with stand-ins in earlier blocks. Handle
    // later blocks first, so that such a register has a slot by the time that its own stand-ins are
    // reached.
    stand_ins.sort_by_key(|stand_in| Reverse(cfg.position(stand_in.block)));
    // Each read wants what a slot holds on entry to its block, so the writes are made last.
    let mut writes = Vec::new();
    for StandIn { original, block, value } in stand_ins {
        if let Some(slot) = repair.slot_of[original] {
            writes.push((block, slot, repair.fix(&mut Builder::at_end(function, block), value)));
        }
    }
    for (value, &slot) in repair.slot_of.iter() {
        if let (Some(slot), Some(block)) = (slot, repair.block_of[value])
            && let Some(dest) = repair.definition(function, value).dest
        {
            writes.push((block, slot, dest.src()));
        }
    }
    for (block, slot, value) in writes {
        repair.slots.write(block, slot, value);
    }
    repair.slots.finish(function, &cfg);
}

struct Repair<'a> {
    cfg: &'a Cfg,
    inst_of: SecondaryMap<ValueId, Option<InstId>>,
    /// Filled in program order, so that a definition counts as available only once the walk has
    /// passed it.
    block_of: SecondaryMap<ValueId, Option<BlockId>>,
    slot_of: SecondaryMap<ValueId, Option<Slot>>,
    /// For each type, a slot that nothing writes. Reading it gives one shared `undef`.
    never_written: FxHashMap<ValueType, Slot>,
    slots: Slots,
    /// The definitions whose operands were fixed, as they were before. A fixed operand is valid only
    /// where its instruction is, so a repeat starts from these.
    unfixed: FxHashMap<ValueId, InstKind>,
}

impl<'a> Repair<'a> {
    fn new(function: &Function, cfg: &'a Cfg) -> Self {
        let mut inst_of = function.value_table();
        let mut record = |id, inst: &Inst| {
            if let Some(dest) = inst.dest {
                inst_of[dest.id] = Some(id);
            }
        };
        // If a removed instruction and one in the body define the same register, the instruction in
        // the body wins.
        for (id, inst) in function.insts.iter() {
            record(id, inst);
        }
        function.for_each_inst(|_, id, inst| record(id, inst));
        Self {
            cfg,
            inst_of,
            block_of: function.value_table(),
            slot_of: SecondaryMap::new(),
            never_written: FxHashMap::default(),
            slots: Slots::default(),
            unfixed: FxHashMap::default(),
        }
    }

    fn definition<'f>(&self, function: &'f Function, value: ValueId) -> &'f Inst {
        &function.insts[self.inst_of[value].expect("the arena holds every definition")]
    }

    fn is_available(&self, src: Src, block: BlockId) -> bool {
        self.block_of[src.value].is_some_and(|home| self.cfg.dominates(home, block))
    }

    fn fix_uses(&mut self, cursor: &mut Cursor<'_>) {
        for &block in self.cfg.order() {
            cursor.rewrite_block(block, |cursor, id| self.fix_inst(cursor, id));
        }
        // Phi sources and `break_if` conditions may be read at the ends of later blocks, so phis
        // and conditions are fixed only after every block has been walked.
        for &block in self.cfg.order() {
            for phi in cursor.function.phis(block).to_vec() {
                self.fix_phi(cursor.function, block, phi);
            }
        }
        cursor.rewrite_constructs(|cursor, construct| {
            cursor.go_to_end(construct.kind.condition_block(cursor.block));
            let condition = construct.kind.condition_mut()?;
            *condition = self.fix(cursor, *condition);
            None
        });
    }

    fn fix_inst(&mut self, builder: &mut Builder<'_>, id: InstId) {
        let (block, inst) = (builder.block, &builder.function.insts[id]);
        let dest = inst.dest;
        if inst.kind.is_phi() {
            if self.cfg.predecessors(block).is_empty() {
                builder.function.insts[id].kind = InstKind::Undef;
            }
        } else if inst.kind.any_src(|src| !self.is_available(src, block)) {
            let mut kind = inst.kind.clone();
            kind.for_each_src_mut(|src| *src = self.fix(builder, *src));
            let unfixed = std::mem::replace(&mut builder.function.insts[id].kind, kind);
            self.unfixed.extend(dest.map(|dest| (dest.id, unfixed)));
        }
        if let Some(dest) = dest {
            self.block_of[dest.id] = Some(block);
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

    fn undef(&mut self, function: &mut Function, ty: ValueType) -> Src {
        let slot = *self.never_written.entry(ty).or_insert_with(|| self.slots.declare(ty, None));
        self.slots.read(function, function.body.entry, slot)
    }

    /// An operand that means `src` and is valid where the builder is.
    fn fix(&mut self, builder: &mut Builder<'_>, src: Src) -> Src {
        if self.is_available(src, builder.block) {
            return src;
        }
        let definition = self.definition(builder.function, src.value);
        let ty = definition.dest.expect("a definition has a result").ty;
        if is_repeatable(definition) {
            let mut repeated = self.unfixed.get(&src.value).unwrap_or(&definition.kind).clone();
            repeated.for_each_src_mut(|operand| *operand = self.fix(builder, *operand));
            return src.through(builder.value(ty, repeated).src());
        }
        let slot = *self.slot_of[src.value].get_or_insert_with(|| self.slots.declare(ty, None));
        src.through(self.slots.read(builder.function, builder.block, slot))
    }
}
