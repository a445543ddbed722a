//! What must be known of a module, and of a function, before any of it is written.

use crate::ir::analysis::CallGraph;
use crate::ir::{
    AtomicOp, Barrier, BlockId, Cfg, Defs, Deref, Function, FunctionId, Inst, InstKind, Jump, Mode,
    Module, Scalar, SecondaryMap, Src, ValueId, VarId,
};

/// What calling a function may do, besides giving a result.
#[derive(Clone, Copy, Default)]
pub struct Effects {
    /// Whether the call has a side effect or is convergent, so that it may not be moved or dropped.
    pub any: bool,
    pub discards: bool,
}

pub struct ModuleInfo {
    /// The functions that may run, each after those that it calls.
    pub order: Vec<FunctionId>,
    pub effects: SecondaryMap<FunctionId, Effects>,
    /// For each variable that has atomics, the integer type to declare its words with. Only `min`
    /// and `max` depend on the sign, so they decide it.
    pub atomics: SecondaryMap<VarId, Option<Scalar>>,
    /// Whether there is a workgroup barrier.
    pub synchronizes: bool,
}

impl ModuleInfo {
    pub fn new(module: &Module) -> Self {
        let (effects, atomics) = Default::default();
        let mut info = Self {
            order: CallGraph::new(module).callees_first().to_vec(),
            effects,
            atomics,
            synchronizes: false,
        };
        for id in info.order.clone() {
            let function = &module.functions[id];
            let any = function.params.iter().any(|param| param.direction.copies_out());
            let mut effects = Effects { any, discards: false };
            let defs = Defs::new(function);
            function.for_each_inst(|_, _, inst| info.note(function, &defs, inst, &mut effects));
            info.effects[id] = effects;
        }
        info
    }

    fn note(&mut self, function: &Function, defs: &Defs, inst: &Inst, effects: &mut Effects) {
        match inst.kind {
            InstKind::Store { pointer: to, .. } | InstKind::Copy { to, .. } => {
                effects.any |= defs.pointer_type(to).mode != Mode::FunctionTemp
                    || defs.root(function, to.value).is_none();
            }
            InstKind::Call { callee, .. } => {
                effects.any |= self.effects[callee].any;
                effects.discards |= self.effects[callee].discards;
            }
            InstKind::Jump(Jump::Discard) => *effects = Effects { any: true, discards: true },
            InstKind::Jump(_) | InstKind::WriteTemp { .. } => {}
            ref kind => effects.any |= kind.has_effect() || kind.is_convergent(),
        }
        self.synchronizes |= inst.kind == InstKind::Barrier(Barrier::Workgroup);
        if let InstKind::Atomic { op, pointer: place, .. } = inst.kind
            && let Some(root) = defs.root(function, place.value)
        {
            let orders = matches!(op, AtomicOp::Min | AtomicOp::Max);
            if orders || self.atomics[root].is_none() {
                self.atomics[root] = defs.pointee(place).scalar();
            }
        }
    }
}

/// How reachable code reads an SSA register.
#[derive(Clone, Copy, Default)]
pub struct Reads {
    pub count: u32,
    /// The position of the last block that reads it.
    pub last: u32,
}

/// The reads of each register. A deref is not written out where it is defined: each access spells
/// out its whole chain, so that is where the chain's indices, and the address that it may start from,
/// count as read.
pub fn reads(function: &Function, defs: &Defs, cfg: &Cfg) -> SecondaryMap<ValueId, Reads> {
    let mut reads = SecondaryMap::<ValueId, Reads>::with_capacity(function.value_count as usize);
    let mut read = |block: BlockId, src: Src| {
        if !cfg.is_reachable(block) {
            return;
        }
        let indices = defs.chain(function, src.value).filter_map(|deref| match deref {
            Deref::Element { index, .. } => Some(index),
            _ => None,
        });
        let address = defs.chain(function, src.value).last().and_then(Deref::parent);
        for src in indices.chain([src]).chain(address) {
            let reads = &mut reads[src.value];
            *reads = Reads { count: reads.count + 1, last: reads.last.max(cfg.position(block)) };
        }
    };
    function.for_each_inst(|block, _, inst| match &inst.kind {
        InstKind::Deref(_) => {}
        InstKind::Phi(sources) => {
            for source in sources {
                read(source.block, source.src);
            }
        }
        kind => kind.for_each_src(|src| read(block, src)),
    });
    function.for_each_condition(|_, block, src| {
        // A block that ends in a jump never reaches the construct after it.
        if function.jump(block).is_none() {
            read(block, src);
        }
    });
    reads
}
