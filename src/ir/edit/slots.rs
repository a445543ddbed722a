//! SSA construction: turning reads and writes of mutable slots into phis.
//!
//! This is the algorithm of Cytron and others. Values from two writes can first meet only at a
//! write's dominance frontier, so a phi is proposed there. Each such phi also counts as a write.
//! After that, the nearest dominating write is the only one that a read can see, and one walk of
//! the dominator tree finds it. Only the phis that some read needs are inserted. In
//! `x = 1; if c { x = 2 }; read x`, the frontier of the arm is the merge block, and the read
//! becomes `phi(2, 1)`.

use cranelift_entity::entity_impl;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{
    BlockId, Builder, Cfg, Constant, EntityRef, Function, Inst, InstKind, Mask, Op, PhiSource,
    PrimaryMap, SecondaryMap, Src, Substitution, Value, ValueId, ValueType,
};

/// A mutable place that is being replaced by SSA registers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Slot(u32);
entity_impl!(Slot);

struct SlotData {
    ty: ValueType,
    initial: Option<Constant>,
    written_in: SmallVec<[BlockId; 4]>,
    read_on_entry: bool,
}

#[derive(Clone, Default)]
struct Accesses {
    /// Registers that stand for what a slot holds on entry to the block.
    reads: Vec<(Slot, ValueId)>,
    writes: Vec<Slot>,
    phis: Vec<(Slot, Value)>,
}

/// Collects reads and writes of slots. Blocks may be visited in any order, but the accesses within
/// a block must be given in program order.
#[derive(Default)]
pub struct Slots {
    slots: PrimaryMap<Slot, SlotData>,
    blocks: SecondaryMap<BlockId, Accesses>,
    /// What a slot holds in a block, after the reads and writes so far.
    latest: FxHashMap<(BlockId, Slot), Src>,
    substitution: Substitution,
}

impl Slots {
    /// A slot that starts each call as `initial`, or as poison.
    pub fn declare(&mut self, ty: impl Into<ValueType>, initial: Option<Constant>) -> Slot {
        let written_in = SmallVec::new();
        self.slots.push(SlotData { ty: ty.into(), initial, written_in, read_on_entry: false })
    }

    /// What `slot` holds after the writes to it in `block` so far.
    pub fn read(&mut self, function: &mut Function, block: BlockId, slot: Slot) -> Src {
        *self.latest.entry((block, slot)).or_insert_with(|| {
            let placeholder = function.new_value(self.slots[slot].ty);
            self.slots[slot].read_on_entry = true;
            self.blocks[block].reads.push((slot, placeholder.id));
            placeholder.src()
        })
    }

    /// Sets all of `slot`.
    pub fn write(&mut self, block: BlockId, slot: Slot, value: Src) {
        self.latest.insert((block, slot), value);
        if self.slots[slot].written_in.last() != Some(&block) {
            self.slots[slot].written_in.push(block);
            self.blocks[block].writes.push(slot);
        }
    }

    /// Sets the lanes of `slot` that `mask` names from the same lanes of `value`.
    pub fn write_masked(&mut self, builder: &mut Builder, slot: Slot, value: Src, mask: Mask) {
        let ty = self.slots[slot].ty;
        let value = match ty.shape() {
            Some(shape) if mask != Mask::whole(ty) => {
                let old = self.read(builder.function, builder.block, slot);
                let lanes = (0..shape.lanes)
                    .map(|lane| if mask.contains(lane) { value } else { old }.lane(lane));
                builder.alu(Op::vector(shape.lanes), shape, &SmallVec::<[_; 4]>::from_iter(lanes))
            }
            _ => return self.write(builder.block, slot, value),
        };
        self.write(builder.block, slot, value.src());
    }

    /// Makes the uses of `register` read `value`, and removes its definition, on finishing.
    pub fn replace(&mut self, register: ValueId, value: Src) {
        self.substitution.insert(register, value);
    }

    /// Inserts the phis and starting values that the reads need, and rewrites their uses.
    pub fn finish(mut self, function: &mut Function, cfg: &Cfg) {
        if self.slots.values().any(|slot| slot.read_on_entry) {
            let mut proposals = Proposals { first: function.value_count, insts: Vec::new() };
            let initial = self.propose(function, cfg, &mut proposals);
            let needed = self.rename(cfg, &initial, &mut proposals);
            proposals.insert(function, needed);
        }
        function.substitute(&self.substitution);
    }

    /// Proposes each slot's phis, and gives its starting value.
    fn propose(&mut self, function: &mut Function, cfg: &Cfg, out: &mut Proposals) -> Vec<Src> {
        let frontiers = frontiers(cfg);
        let mut has_phi = function.block_table::<Option<Slot>>();
        let mut initial = Vec::with_capacity(self.slots.len());
        for (slot, data) in &mut self.slots {
            let start = data.initial.take().map_or(InstKind::Undef, InstKind::Const);
            initial.push(out.add(function, function.body.entry, data.ty, start).src());
            while let Some(written) = data.written_in.pop().filter(|_| data.read_on_entry) {
                for &block in &frontiers[written] {
                    if has_phi[block].replace(slot) != Some(slot) {
                        let phi = out.add(function, block, data.ty, InstKind::Phi(SmallVec::new()));
                        self.blocks[block].phis.push((slot, phi));
                        data.written_in.push(block);
                    }
                }
            }
        }
        initial
    }

    /// Resolves every read and phi source, and gives the registers that the reads see.
    fn rename(&mut self, cfg: &Cfg, initial: &[Src], proposals: &mut Proposals) -> Vec<ValueId> {
        let mut reaching = Reaching { cfg, initial, stacks: SecondaryMap::new() };
        let mut needed = Vec::new();
        for block in dominator_preorder(cfg) {
            let accesses = &self.blocks[block];
            for &(slot, phi) in &accesses.phis {
                reaching.stacks[slot].push((block, phi.src()));
            }
            for &(slot, placeholder) in &accesses.reads {
                let value = reaching.value(block, slot);
                self.substitution.insert(placeholder, value);
                needed.push(value.value);
            }
            for &slot in &accesses.writes {
                let value = self.substitution.resolve(self.latest[&(block, slot)]);
                reaching.stacks[slot].push((block, value));
            }
            for &(slot, phi) in cfg.successors(block).iter().flat_map(|&s| &self.blocks[s].phis) {
                // An edge that is never taken gets the starting value, so dead code needs no phis.
                let src = if cfg.is_reachable(block) {
                    reaching.value(block, slot)
                } else {
                    initial[slot.index()]
                };
                proposals.add_source(phi.id, PhiSource { block, src });
            }
        }
        needed
    }
}

/// The writes that may dominate the current block of a preorder walk, nearest last.
struct Reaching<'a> {
    cfg: &'a Cfg,
    initial: &'a [Src],
    stacks: SecondaryMap<Slot, SmallVec<[(BlockId, Src); 2]>>,
}

impl Reaching<'_> {
    fn value(&mut self, block: BlockId, slot: Slot) -> Src {
        let stack = &mut self.stacks[slot];
        while stack.last().is_some_and(|&(writer, _)| !self.cfg.dominates(writer, block)) {
            stack.pop();
        }
        stack.last().map_or(self.initial[slot.index()], |&(_, value)| value)
    }
}

/// Instructions that are inserted only if needed. They define consecutive registers.
struct Proposals {
    first: u32,
    insts: Vec<Option<(BlockId, Inst)>>,
}

impl Proposals {
    fn add(&mut self, f: &mut Function, block: BlockId, ty: ValueType, kind: InstKind) -> Value {
        let value = f.new_value(ty);
        self.insts.push(Some((block, Inst::new(Some(value), kind))));
        value
    }

    fn get(&mut self, value: ValueId) -> Option<&mut Option<(BlockId, Inst)>> {
        self.insts.get_mut(value.as_u32().checked_sub(self.first)? as usize)
    }

    fn add_source(&mut self, phi: ValueId, source: PhiSource) {
        if let Some(Some((_, Inst { kind: InstKind::Phi(sources), .. }))) = self.get(phi) {
            sources.push(source);
        }
    }

    fn insert(mut self, function: &mut Function, mut needed: Vec<ValueId>) {
        let mut placed = Vec::new();
        while let Some(value) = needed.pop() {
            if let Some((block, inst)) = self.get(value).and_then(Option::take) {
                inst.kind.for_each_src(|src| needed.push(src.value));
                placed.push((block, value, function.insts.push(inst)));
            }
        }
        placed.sort_unstable();
        for run in placed.chunk_by(|a, b| a.0 == b.0) {
            let block = run[0].0;
            let start = function.phis(block).len();
            function.blocks[block].insts.splice(start..start, run.iter().map(|&(.., inst)| inst));
        }
    }
}

/// For each block, the blocks where its dominance ends.
fn frontiers(cfg: &Cfg) -> SecondaryMap<BlockId, SmallVec<[BlockId; 4]>> {
    let mut frontiers = cfg.table::<SmallVec<[BlockId; 4]>>();
    for &block in cfg.order() {
        for &predecessor in cfg.predecessors(block) {
            let mut runner = Some(predecessor);
            while let Some(inner) = runner.filter(|_| runner != cfg.dominator(block))
                && frontiers[inner].last() != Some(&block)
            {
                frontiers[inner].push(block);
                runner = cfg.dominator(inner);
            }
        }
    }
    frontiers
}

fn dominator_preorder(cfg: &Cfg) -> impl Iterator<Item = BlockId> {
    let mut children = cfg.table::<SmallVec<[BlockId; 4]>>();
    let mut stack = Vec::new();
    for &block in cfg.order().iter().rev() {
        match cfg.dominator(block) {
            Some(dominator) => children[dominator].push(block),
            None => stack.push(block),
        }
    }
    std::iter::from_fn(move || stack.pop().inspect(|&block| stack.extend(&children[block])))
}
