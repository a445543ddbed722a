//! What must be known of a module, and of a function, before any of it is written.

use crate::ir::analysis::CallGraph;
use crate::ir::{
    AtomicOp, Barrier, BlockId, Cfg, Defs, Deref, Function, FunctionId, Inst, InstKind, Jump, Mode,
    Module, Scalar, SecondaryMap, Src, ValueId, VarId,
};

/// What calling a function may do, besides giving a result.
#[derive(Clone, Copy, Default)]
pub struct Effects {
    /// Whether it matters that the call is made, and when.
    pub any: bool,
    pub discards: bool,
}

pub struct Survey {
    /// The functions that may run, each after those that it calls.
    pub order: Vec<FunctionId>,
    pub effects: SecondaryMap<FunctionId, Effects>,
    /// For each variable that has atomics, the integer type that suits its minimums and maximums.
    pub atomics: SecondaryMap<VarId, Option<Scalar>>,
    pub synchronizes: bool,
}

impl Survey {
    pub fn new(module: &Module) -> Self {
        let (effects, atomics) = Default::default();
        let mut survey = Self {
            order: CallGraph::new(module).callees_first().to_vec(),
            effects,
            atomics,
            synchronizes: false,
        };
        for id in survey.order.clone() {
            let function = &module.functions[id];
            let any = function.params.iter().any(|param| param.direction.copies_out());
            let mut effects = Effects { any, discards: false };
            let defs = Defs::new(function);
            function.for_each_inst(|_, _, inst| survey.note(function, &defs, inst, &mut effects));
            survey.effects[id] = effects;
        }
        survey
    }

    fn note(&mut self, function: &Function, defs: &Defs, inst: &Inst, effects: &mut Effects) {
        let pointer = |src: Src| defs.value_type(src.value).pointer().expect("it is accessed");
        match inst.kind {
            InstKind::Store { pointer: to, .. } | InstKind::Copy { to, .. } => {
                effects.any |= pointer(to).mode != Mode::FunctionTemp;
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
        if let InstKind::Atomic { op, pointer: place, .. } = inst.kind {
            let root = defs.root(function, place.value).expect("pointers were lowered");
            let orders = matches!(op, AtomicOp::Min | AtomicOp::Max);
            if orders || self.atomics[root].is_none() {
                self.atomics[root] = pointer(place).pointee.scalar();
            }
        }
    }
}

/// How reachable code reads an SSA register.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub count: u32,
    /// The position of the last block that reads it.
    pub last: u32,
}

/// The usage of each register. A chain of derefs is spelled anew at each access, so that is where
/// its indices are read.
pub fn usage(function: &Function, defs: &Defs, cfg: &Cfg) -> SecondaryMap<ValueId, Usage> {
    let mut usage = SecondaryMap::<ValueId, Usage>::with_capacity(function.value_count as usize);
    let mut read = |block: BlockId, src: Src| {
        let mut count = |src: Src| {
            let usage = &mut usage[src.value];
            *usage = Usage { count: usage.count + 1, last: usage.last.max(cfg.position(block)) };
        };
        if !cfg.is_reachable(block) {
            return;
        }
        count(src);
        let mut next = Some(src);
        while let Some(InstKind::Deref(deref)) = next.map(|src| defs.kind(function, src.value)) {
            if let Deref::Element { index, .. } = *deref {
                count(index);
            }
            next = deref.parent();
        }
    };
    function.for_each_inst(|block, _, inst| match &inst.kind {
        InstKind::Deref(_) => {}
        InstKind::Phi(sources) => sources.iter().for_each(|source| read(source.block, source.src)),
        kind => kind.for_each_src(|src| read(block, src)),
    });
    function.body.for_each_construct(&mut |before, construct| {
        let block = construct.kind.condition_block(before);
        construct.kind.condition().into_iter().for_each(|src| read(block, src));
    });
    usage
}
