//! Removing phis that can give only one value, or that repeat another.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Fault;
use crate::ir::{
    BlockId, Cfg, Constant, Defs, Function, FunctionId, Inst, InstKind, Module, PhiSource, Src,
    Substitution, Value,
};
use crate::opt::{Builtin, Context, Run};

/// The `phi-simplify` pass.
pub const PASS: Builtin = Builtin {
    name: "phi-simplify",
    summary: "Removes phis whose sources all agree, and phis that repeat another.",
    faults: &[
        SELF_SWIZZLE,
        UNDEF_DOMINANCE,
        PAIRING,
        BACK_EDGE,
        CYCLE_HANG,
        SOURCE_SWIZZLE,
        CONSTANT_LANES,
    ],
    run: Run::EachFunction(run),
};

const SELF_SWIZZLE: Fault = Fault::new(
    "phi-self-swizzle",
    "A source that is the phi itself is ignored, even if it is swizzled.",
);
const UNDEF_DOMINANCE: Fault = Fault::new(
    "phi-undef-dominance",
    "A phi of `undef` and one value becomes that value, which need not dominate it.",
);
const PAIRING: Fault = Fault::new(
    "phi-source-pairing",
    "Two phis count as equal if they have the same sources, from whichever predecessors.",
);
const BACK_EDGE: Fault = Fault::new(
    "phi-back-edge",
    "Two phis of a loop's header count as equal if they start from the same value.",
);
const CYCLE_HANG: Fault = Fault::new(
    "phi-cycle-hang",
    "The test for `undef` follows each phi's last source, for ever if they form a cycle.",
);
const SOURCE_SWIZZLE: Fault = Fault::new(
    "phi-source-swizzle",
    "Sources agree if they read one register, whatever their swizzles.",
);
const CONSTANT_LANES: Fault =
    Fault::new("phi-constant-lanes", "Constant sources agree if their first lanes do.");

fn run(module: &mut Module, id: FunctionId, context: &mut Context) -> bool {
    let function = &mut module.functions[id];
    if !function.any_inst(|inst| inst.kind.is_phi()) {
        return false;
    }
    let (cfg, defs) = (Cfg::new(function), Defs::new(function));
    let substitution = Substitution::default();
    let mut simplifier = Simplifier { cfg: &cfg, defs, context, substitution };
    let mut changed = false;
    // Repeat until nothing changes: removing an inner loop's phi can make an outer loop's phi
    // removable.
    while cfg.order().iter().fold(false, |any, &block| any | simplifier.block(function, block)) {
        changed = true;
    }
    function.substitute(&simplifier.substitution);
    changed
}

/// What a phi always gives.
enum Known {
    Operand(Src),
    /// A constant or `undef`.
    Literal(InstKind),
}

struct Simplifier<'a> {
    cfg: &'a Cfg,
    defs: Defs,
    context: &'a Context,
    substitution: Substitution,
}

impl Simplifier<'_> {
    fn block(&mut self, function: &mut Function, block: BlockId) -> bool {
        let count = function.phis(block).len();
        let mut seen = FxHashMap::default();
        let mut changed = false;
        for &id in &function.blocks[block].insts[..count] {
            let Inst { dest: Some(dest), kind: InstKind::Phi(sources), .. } = &function.insts[id]
            else {
                continue;
            };
            if self.substitution.contains(dest.id) {
                continue;
            }
            let (dest, mut sources) = (*dest, sources.clone());
            for source in &mut sources {
                source.src = self.substitution.resolve(source.src);
            }
            let known = self.only_value(function, block, dest, &sources).or_else(|| {
                let first = *seen.entry(self.key(block, sources)).or_insert(dest);
                (first != dest).then(|| Known::Operand(first.src()))
            });
            match known {
                Some(Known::Operand(src)) => self.substitution.insert(dest.id, src),
                Some(Known::Literal(kind)) => function.insts[id].kind = kind,
                None => continue,
            }
            changed = true;
        }
        if changed {
            function.move_phis_first(block);
        }
        changed
    }

    fn only_value(
        &self,
        function: &Function,
        block: BlockId,
        dest: Value,
        sources: &[PhiSource],
    ) -> Option<Known> {
        let is_itself = |src: Src| {
            src == dest.src() || src.value == dest.id && self.context.planted(SELF_SWIZZLE)
        };
        let live = sources.iter().filter(|source| self.cfg.is_reachable(source.block));
        let mut values = (live.map(|source| source.src))
            .filter(|&src| !is_itself(src) && !self.is_undef(function, src));
        let Some(first) = values.next() else { return Some(Known::Literal(InstKind::Undef)) };
        let home = self.defs.block(first.value);
        let reaches = self.cfg.dominates(home, block) || self.context.planted(UNDEF_DOMINANCE);
        let is_first = |src: Src| {
            src == first || src.value == first.value && self.context.planted(SOURCE_SWIZZLE)
        };
        if reaches && home != block && values.clone().all(is_first) {
            return Some(Known::Operand(first));
        }
        let lanes = self.defs.constant(function, first)?;
        let agrees = |other: Constant| {
            other == lanes || other[0] == lanes[0] && self.context.planted(CONSTANT_LANES)
        };
        let same = values.all(|src| self.defs.constant(function, src).is_some_and(agrees));
        same.then_some(Known::Literal(InstKind::Const(lanes)))
    }

    fn is_undef(&self, function: &Function, src: Src) -> bool {
        let mut kind = self.defs.kind(function, src.value);
        while self.context.planted(CYCLE_HANG)
            && let InstKind::Phi(sources) = kind
        {
            kind = self.defs.kind(function, sources[sources.len() - 1].src.value);
        }
        *kind == InstKind::Undef
    }

    /// What equal phis of one block have in common: their operands, in one order of predecessors.
    fn key(&self, block: BlockId, mut sources: SmallVec<[PhiSource; 2]>) -> SmallVec<[Src; 2]> {
        sources.sort_unstable_by_key(|source| source.block);
        if self.context.planted(BACK_EDGE) {
            sources.retain(|source| !self.cfg.dominates(block, source.block));
        }
        let mut key: SmallVec<_> = sources.iter().map(|source| source.src).collect();
        if self.context.planted(PAIRING) {
            key.sort_unstable();
        }
        key
    }
}
