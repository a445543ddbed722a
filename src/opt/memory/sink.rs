//! Sinking: moves each computation to the last block that comes before all of its uses.

use super::each_function;
use super::effects::Scope;
use crate::Fault;
use crate::ir::{
    BlockId, Cfg, Defs, Function, ImageOp, InstId, InstKind, Mode, SecondaryMap, ValueId,
};
use crate::opt::{Builtin, Context};

/// The `sink` pass.
pub const PASS: Builtin = Builtin {
    name: "sink",
    summary: "Moves computations down toward their uses, but never into a loop.",
    faults: &[CONSTANT_LOAD, DERIVATIVE],
    run: |module, context| {
        each_function(module, |module, id| run(&mut module.functions[id], context))
    },
};

const CONSTANT_LOAD: Fault = Fault::new(
    "sink-constant-load",
    "A load through a `constant` pointer is moved past a write to the same buffer.",
);
const DERIVATIVE: Fault = Fault::new(
    "sink-derivative",
    "A derivative is moved into a branch that not all of the quad takes.",
);

fn run(function: &mut Function, context: &Context) -> bool {
    let (cfg, defs) = (Cfg::new(function), Defs::new(function));
    let mut uses = Uses::at_block_ends(function, &cfg);
    // What each block receives, last first.
    let mut arrivals = SecondaryMap::<BlockId, Vec<InstId>>::new();
    let mut moved = SecondaryMap::<InstId, bool>::new();
    // Going backward, every user has settled before its operands are looked at.
    for &block in cfg.order().iter().rev() {
        for &id in function.blocks[block].insts[function.phis(block).len()..].iter().rev() {
            let inst = &function.insts[id];
            let used = inst.dest.and_then(|dest| uses.dominators[dest.id]);
            let target = used
                .filter(|_| can_sink(&inst.kind, &defs, context))
                .map_or(block, |used| outside_new_loops(&cfg, block, used));
            if target != block {
                arrivals[target].push(id);
                moved[id] = true;
            }
            inst.kind.for_each_src(|src| uses.add(src.value, target));
        }
    }
    let changed = function.retain_insts(|id, _| !moved[id]);
    for (block, insts) in arrivals.iter().filter(|(_, insts)| !insts.is_empty()) {
        let start = function.phis(block).len();
        function.blocks[block].insts.splice(start..start, insts.iter().rev().copied());
    }
    changed
}

/// Whether it gives the same result later, and on fewer paths.
fn can_sink(kind: &InstKind, defs: &Defs, context: &Context) -> bool {
    match kind {
        InstKind::Load { pointer } => defs.value_type(pointer.value).pointer().is_some_and(|ty| {
            Scope::of(ty.mode) == Scope::ReadOnly
                || ty.mode == Mode::Constant && context.planted(CONSTANT_LOAD)
        }),
        InstKind::Image(access) => access.op == ImageOp::Size,
        InstKind::ReadTemp(_) => false,
        InstKind::Derivative { .. } => context.planted(DERIVATIVE),
        _ => !kind.has_effect() && !kind.is_convergent(),
    }
}

/// The last dominator of `target` that is in no loop which `block` is outside of.
fn outside_new_loops(cfg: &Cfg, block: BlockId, mut target: BlockId) -> BlockId {
    while let Some(header) = cfg.loop_header(target)
        && cfg.position(header) > cfg.position(block)
    {
        target = cfg.dominator(header).expect("a block comes before every loop");
    }
    target
}

struct Uses<'c> {
    cfg: &'c Cfg,
    /// For each register, the last block that dominates every use seen so far.
    dominators: SecondaryMap<ValueId, Option<BlockId>>,
}

impl<'c> Uses<'c> {
    /// Starts with the operands of phis and constructs.
    fn at_block_ends(function: &Function, cfg: &'c Cfg) -> Self {
        let dominators = SecondaryMap::with_capacity(function.value_count as usize);
        let mut uses = Self { cfg, dominators };
        function.for_each_inst(|_, _, inst| {
            if let InstKind::Phi(sources) = &inst.kind {
                sources.iter().for_each(|source| uses.add(source.src.value, source.block));
            }
        });
        function.body.for_each_construct(&mut |before, construct| {
            if let Some(condition) = construct.kind.condition() {
                uses.add(condition.value, construct.kind.condition_block(before));
            }
        });
        uses
    }

    fn add(&mut self, value: ValueId, block: BlockId) {
        let mut pair = [self.dominators[value].unwrap_or(block), block];
        pair.sort_by_key(|&block| self.cfg.position(block));
        // Climbing from the earlier block is short however far apart the two are.
        let mut above = std::iter::successors(Some(pair[0]), |&block| self.cfg.dominator(block));
        self.dominators[value] = above.find(|&above| self.cfg.dominates(above, pair[1]));
    }
}
