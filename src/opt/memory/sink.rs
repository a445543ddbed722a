//! Sinking: moves each computation to the last block that comes before all of its uses.

use super::effects::Scope;
use crate::Fault;
use crate::ir::{
    BlockId, Cfg, Defs, Function, FunctionId, InstId, InstKind, Memory, Mode, Module, SecondaryMap,
    ValueId,
};
use crate::opt::{Builtin, Context, Run};

/// The `sink` pass.
pub const PASS: Builtin = Builtin {
    name: "sink",
    summary: "Moves computations down toward their uses, but never into a loop.",
    faults: &[CONSTANT_LOAD, DERIVATIVE, TEMP_READ, SUBGROUP],
    run: Run::EachFunction(run),
};

const CONSTANT_LOAD: Fault = Fault::new(
    "sink-constant-load",
    "A load through a `constant` pointer is moved past a write to the same buffer.",
);
const DERIVATIVE: Fault = Fault::new(
    "sink-derivative",
    "A derivative is moved into a branch that not all of the quad takes.",
);
const TEMP_READ: Fault =
    Fault::new("sink-temp-read", "A read of a temp register is moved past a write to it.");
const SUBGROUP: Fault = Fault::new(
    "sink-subgroup",
    "A subgroup operation is moved into a branch that not all of the workgroup takes.",
);

fn run(module: &mut Module, id: FunctionId, context: &mut Context) -> bool {
    let function = &mut module.functions[id];
    let (cfg, defs) = (Cfg::new(function), Defs::new(function));
    let mut uses = Uses::at_block_ends(function, &cfg);
    // The instructions that move to each block, in reverse program order.
    let mut arrivals = function.block_table::<Vec<InstId>>();
    let mut moved = function.inst_table::<bool>();
    // Going backward, every user of a value has its final block before the value's definition is
    // visited.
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

/// Whether an instruction may move to a later block, where it may run on fewer paths.
fn can_sink(kind: &InstKind, defs: &Defs, context: &Context) -> bool {
    match kind.describe().reads {
        _ if kind.has_effect() => false,
        _ if kind.is_convergent() => {
            matches!(kind, InstKind::Derivative { .. }) && context.planted(DERIVATIVE)
                || matches!(kind, InstKind::Subgroup { .. }) && context.planted(SUBGROUP)
        }
        Some(Memory::Pointee(pointer)) => {
            let mode = defs.pointer_type(pointer).mode;
            Scope::of(mode) == Scope::ReadOnly
                || mode == Mode::Constant && context.planted(CONSTANT_LOAD)
        }
        Some(Memory::Temp(_)) => context.planted(TEMP_READ),
        reads => reads.is_none(),
    }
}

/// The nearest dominator of `target`, or `target` itself, to which code can move from `block`
/// without entering a loop.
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
        let mut uses = Self { cfg, dominators: function.value_table() };
        for &phi in cfg.order().iter().flat_map(|&block| function.phis(block)) {
            if let InstKind::Phi(sources) = &function.insts[phi].kind {
                for source in sources {
                    uses.add(source.src.value, source.block);
                }
            }
        }
        function.for_each_condition(|_, block, condition| uses.add(condition.value, block));
        uses
    }

    fn add(&mut self, value: ValueId, block: BlockId) {
        let other = self.dominators[value].unwrap_or(block);
        self.dominators[value] = Some(self.cfg.common_dominator(block, other));
    }
}
