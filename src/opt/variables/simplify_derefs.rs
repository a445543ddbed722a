//! Shortening the way from a variable to an access.

use std::mem::take;

use super::derefs::remove_unused;
use crate::Fault;
use crate::ir::{
    BlockId, Builder, Cfg, Defs, Deref, Function, InstId, InstKind, Module, Op, Src, Substitution,
    Type, Value,
};
use crate::opt::{Builtin, Context};

/// The `simplify-derefs` pass.
pub const PASS: Builtin = Builtin {
    name: "simplify-derefs",
    summary: "Removes needless casts, and pointer phis and selects that can give only one place.",
    faults: &[DYNAMIC_INDICES, CAST_SIGNEDNESS, CYCLE_OVERFLOW],
    run,
};

const DYNAMIC_INDICES: Fault = Fault::new(
    "deref-dynamic-indices",
    "Two elements of one array count as the same place if neither index is constant.",
);
const CAST_SIGNEDNESS: Fault = Fault::new(
    "deref-cast-signedness",
    "A cast that keeps the mode counts as trivial, though it changes signedness.",
);
const CYCLE_OVERFLOW: Fault = Fault::new(
    "phi-cycle-overflow",
    "The search through pointer phis forgets where it has been, and overflows the stack.",
);

/// How many phis are looked through from one.
const MAX_PHIS: usize = 16;

fn run(module: &mut Module, context: &mut Context) -> bool {
    let mut changed = false;
    for function in module.functions.values_mut() {
        let (cfg, defs) = (Cfg::new(function), Defs::new(function));
        let substitution = Substitution::default();
        let mut simplifier = Simplifier { cfg: &cfg, defs, context, substitution, changed: false };
        for &block in cfg.order() {
            simplifier.block(function, block);
        }
        function.substitute(&simplifier.substitution);
        changed |= simplifier.changed | remove_unused(function, |_| true);
    }
    changed
}

struct Simplifier<'a> {
    cfg: &'a Cfg,
    defs: Defs,
    context: &'a Context,
    substitution: Substitution,
    changed: bool,
}

impl Simplifier<'_> {
    fn block(&mut self, function: &mut Function, block: BlockId) {
        let phi_count = function.phis(block).len();
        let insts = take(&mut function.blocks[block].insts);
        let (phis, rest) = insts.split_at(phi_count);
        let mut builder = Builder::at(function, block, 0);
        let mut settled = Vec::new();
        for &phi in phis {
            match self.only_place(builder.function, phi) {
                Some(place) => settled.push(place),
                None => builder.place(phi),
            }
        }
        for (dest, place) in settled {
            let place = self.bring(&mut builder, place);
            self.replace(dest, place);
        }
        for &id in rest {
            builder.function.insts[id]
                .kind
                .for_each_src_mut(|s| *s = self.substitution.resolve(*s));
            if !self.simplify(&mut builder, id) {
                builder.place(id);
            }
        }
    }

    fn replace(&mut self, old: Value, new: Src) {
        self.substitution.insert(old.id, new);
        self.changed = true;
    }

    /// A pointer phi's result, and a pointer that names the only place that it can.
    fn only_place(&self, function: &Function, phi: InstId) -> Option<(Value, Src)> {
        let dest = function.insts[phi].dest.filter(|dest| dest.ty.pointer().is_some())?;
        let mut origins = Vec::new();
        self.find_origins(function, dest.src(), &mut Vec::new(), &mut origins);
        let (&first, others) = origins.split_first().filter(|(first, _)| first.value != dest.id)?;
        others.iter().all(|&other| self.same_place(function, first, other)).then_some((dest, first))
    }

    /// Finds the pointers that reach `pointer` through phis, which may form cycles.
    fn find_origins(
        &self,
        function: &Function,
        pointer: Src,
        seen: &mut Vec<Src>,
        origins: &mut Vec<Src>,
    ) {
        let pointer = self.substitution.resolve(pointer);
        let checked = !self.context.planted(CYCLE_OVERFLOW);
        match self.defs.kind(function, pointer.value) {
            _ if seen.contains(&pointer) => {}
            InstKind::Phi(sources)
                if seen.len() < MAX_PHIS
                    && self.cfg.is_reachable(self.defs.block(pointer.value)) =>
            {
                seen.extend(checked.then_some(pointer));
                sources
                    .iter()
                    .for_each(|source| self.find_origins(function, source.src, seen, origins));
            }
            _ => origins.push(pointer),
        }
    }

    fn deref(&self, function: &Function, pointer: Src) -> Option<Deref> {
        let mut kind = self.defs.kind(function, pointer.value).clone();
        kind.for_each_src_mut(|src| *src = self.substitution.resolve(*src));
        match kind {
            InstKind::Deref(deref) => Some(deref),
            _ => None,
        }
    }

    fn same_place(&self, function: &Function, mut a: Src, mut b: Src) -> bool {
        while a != b {
            let (Some(x), Some(y)) = (self.deref(function, a), self.deref(function, b)) else {
                return false;
            };
            let same_step = match (x, y) {
                (Deref::Element { index: i, .. }, Deref::Element { index: j, .. }) => {
                    let [c, d] = [i, j].map(|index| self.defs.constant(function, index));
                    i == j || c == d && (c.is_some() || self.context.planted(DYNAMIC_INDICES))
                }
                (Deref::Field { member: m, .. }, Deref::Field { member: n, .. }) => m == n,
                (Deref::Cast { .. }, Deref::Cast { .. }) => true,
                _ => return x == y,
            };
            match (x.parent(), y.parent()) {
                (Some(p), Some(q)) if same_step => (a, b) = (p, q),
                _ => return false,
            }
        }
        true
    }

    /// Repeats, at the builder's place, the derefs and constants of a chain that do not reach it.
    /// Its other operands are common to every predecessor's chain, so they do.
    fn bring(&mut self, builder: &mut Builder, src: Src) -> Src {
        let home = self.defs.block(src.value);
        let mut kind = self.defs.kind(builder.function, src.value).clone();
        if home != builder.block && self.cfg.dominates(home, builder.block)
            || !matches!(kind, InstKind::Deref(_) | InstKind::Const(_))
        {
            return src;
        }
        kind.for_each_src_mut(|src| *src = self.bring(builder, self.substitution.resolve(*src)));
        let value = builder.function.new_value(self.defs.value_type(src.value));
        let inst = builder.insert(Some(value), kind);
        self.defs.record(builder.function, builder.block, inst);
        src.through(value.src())
    }

    /// Simplifies an instruction that is about to be placed. Says whether it is gone.
    fn simplify(&mut self, builder: &mut Builder, id: InstId) -> bool {
        let function = &mut *builder.function;
        match (function.insts[id].dest, &function.insts[id].kind) {
            (Some(dest), &InstKind::Deref(Deref::Cast { mut parent })) => {
                if let Some(Deref::Cast { parent: first }) = self.deref(function, parent) {
                    parent = first;
                    function.insts[id].kind = InstKind::Deref(Deref::Cast { parent });
                    self.changed = true;
                }
                let types = [dest.ty, self.defs.src_type(parent)];
                let [mode, parent_mode] = types.map(|ty| ty.pointer().map(|ty| ty.mode));
                if types[0] == types[1]
                    || mode == parent_mode && self.context.planted(CAST_SIGNEDNESS)
                {
                    self.replace(dest, parent);
                    return true;
                }
            }
            (Some(dest), &InstKind::SelectPointer { condition, then, otherwise }) => {
                let chosen = match self.defs.constant(function, condition) {
                    Some(bits) => Some(if bits[0] != 0 { then } else { otherwise }),
                    None => self.same_place(function, then, otherwise).then_some(then),
                };
                return chosen.map(|chosen| self.replace(dest, chosen)).is_some();
            }
            (Some(_), &InstKind::Load { pointer }) => {
                if let Some((pointer, ty)) = self.under_sign_cast(function, pointer) {
                    let loaded = builder.function.new_value(ty);
                    let load = builder.insert(Some(loaded), InstKind::Load { pointer });
                    self.defs.record(builder.function, builder.block, load);
                    builder.function.insts[id].kind = InstKind::alu(Op::Bitcast, &[loaded.src()]);
                    self.changed = true;
                }
            }
            (_, &InstKind::Store { pointer, value, mask }) => {
                if let Some((pointer, ty)) = self.under_sign_cast(function, pointer) {
                    let value = builder.alu(Op::Bitcast, ty, &[value]).src();
                    builder.function.insts[id].kind = InstKind::Store { pointer, value, mask };
                    self.changed = true;
                }
            }
            _ => {}
        }
        false
    }

    /// The operand of a cast that changes only signedness, and what that points at.
    fn under_sign_cast(&self, function: &Function, pointer: Src) -> Option<(Src, Type)> {
        let Deref::Cast { parent } = self.deref(function, pointer)? else { return None };
        let (to, from) =
            (self.defs.src_type(pointer).pointer()?, self.defs.src_type(parent).pointer()?);
        (to.mode == from.mode).then_some((parent, from.pointee))
    }
}
