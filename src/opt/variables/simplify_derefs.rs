//! Simplifying the casts, phis and selects between a variable and an access to it.

use crate::Fault;
use crate::ir::edit::{Cursor, sweep_derefs};
use crate::ir::{
    Address, Cfg, Defs, Deref, FunctionId, InstId, InstKind, Module, Op, Src, Type, Value,
    ValueType,
};
use crate::opt::{Builtin, Context, Run};

/// The `simplify-derefs` pass.
pub const PASS: Builtin = Builtin {
    name: "simplify-derefs",
    summary: "Removes needless casts, and pointer phis and selects that can give only one place.",
    faults: &[DYNAMIC_INDICES, CAST_SIGNEDNESS, CYCLE_OVERFLOW, ANY_MEMBER, LAST_STEP],
    run: Run::EachFunction(run),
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
const ANY_MEMBER: Fault =
    Fault::new("deref-any-member", "Two members of one struct count as the same place.");
const LAST_STEP: Fault = Fault::new(
    "deref-last-step",
    "Two pointers count as the same place if their last steps agree, wherever they start.",
);

/// The most phis that the search for one pointer phi's origins follows.
const MAX_PHIS: usize = 16;

fn run(module: &mut Module, id: FunctionId, context: &mut Context) -> bool {
    let function = &mut module.functions[id];
    let (cfg, defs) = (Cfg::new(function), Defs::new(function));
    let mut simplifier = Simplifier { cfg, defs, context };
    let mut changed = false;
    function.rewrite(|cursor, id| changed |= simplifier.simplify(cursor, id));
    changed | sweep_derefs(function, |_| true)
}

struct Simplifier<'a> {
    cfg: Cfg,
    defs: Defs,
    context: &'a Context,
}

impl Simplifier<'_> {
    /// Simplifies the instruction after the cursor, and says whether it could.
    fn simplify(&mut self, cursor: &mut Cursor<'_>, id: InstId) -> bool {
        let inst = &cursor.function.insts[id];
        match (&inst.kind, inst.dest) {
            (InstKind::Phi(_), Some(dest)) if let Some(only) = self.only_origin(cursor, dest) => {
                let pointer = self.make_available(cursor, only);
                cursor.replace(dest.id, pointer);
            }
            (&InstKind::SelectPointer { condition, then, otherwise }, Some(dest)) => {
                let chosen = match self.defs.scalar_constant(cursor.function, condition) {
                    Some(0) => otherwise,
                    Some(_) => then,
                    None if self.same_target(cursor, then, otherwise) => then,
                    None => return false,
                };
                cursor.replace(dest.id, chosen);
            }
            (&InstKind::Address(Address::Target { address }), Some(dest))
                if let InstKind::Address(Address::Of { pointer }) =
                    *self.defs.kind(cursor.function, address.value) =>
            {
                cursor.replace(dest.id, pointer);
            }
            (&InstKind::Deref(Deref::Cast { parent }), Some(dest)) => {
                return self.simplify_cast(cursor, id, dest, parent);
            }
            (&InstKind::Load { pointer }, _)
                if let Some((pointer, ty)) = self.under_sign_cast(cursor, pointer) =>
            {
                let loaded = self.insert(cursor, ty.into(), InstKind::Load { pointer });
                cursor.function.insts[id].kind = InstKind::alu(Op::Bitcast, &[loaded]);
            }
            (&InstKind::Store { pointer, value, mask }, _)
                if let Some((pointer, ty)) = self.under_sign_cast(cursor, pointer) =>
            {
                let value = cursor.alu(Op::Bitcast, ty, &[value]).src();
                cursor.function.insts[id].kind = InstKind::Store { pointer, value, mask };
            }
            _ => return false,
        }
        true
    }

    /// Turns a cast of a cast into one cast, and removes a cast that changes nothing.
    fn simplify_cast(&self, cursor: &mut Cursor<'_>, id: InstId, dest: Value, parent: Src) -> bool {
        let (mut parent, mut changed) = (cursor.resolve(parent), false);
        if let Some(first @ Deref::Cast { parent: origin }) = self.deref(cursor, parent) {
            cursor.function.insts[id].kind = InstKind::Deref(first);
            (parent, changed) = (origin, true);
        }
        let (to, from) = (self.defs.pointer_type(dest.src()), self.defs.pointer_type(parent));
        if to == from || to.mode == from.mode && self.context.planted(CAST_SIGNEDNESS) {
            cursor.replace(dest.id, parent);
            changed = true;
        }
        changed
    }

    /// If all the sources of a pointer phi lead to the same memory, a pointer to that memory.
    fn only_origin(&self, cursor: &Cursor<'_>, phi: Value) -> Option<Src> {
        phi.ty.pointer()?;
        let mut origins = Vec::new();
        self.find_origins(cursor, phi.src(), &mut Vec::new(), &mut origins);
        let (&first, others) = origins.split_first().filter(|(first, _)| first.value != phi.id)?;
        others.iter().all(|&other| self.same_target(cursor, first, other)).then_some(first)
    }

    /// Finds the pointers that reach `pointer` through phis, which may form cycles.
    fn find_origins(
        &self,
        cursor: &Cursor<'_>,
        pointer: Src,
        seen: &mut Vec<Src>,
        origins: &mut Vec<Src>,
    ) {
        let pointer = cursor.resolve(pointer);
        match self.defs.kind(cursor.function, pointer.value) {
            _ if seen.contains(&pointer) => {}
            InstKind::Phi(sources)
                if seen.len() < MAX_PHIS
                    && self.cfg.is_reachable(self.defs.block(pointer.value)) =>
            {
                if !self.context.planted(CYCLE_OVERFLOW) {
                    seen.push(pointer);
                }
                for source in sources {
                    self.find_origins(cursor, source.src, seen, origins);
                }
            }
            _ => origins.push(pointer),
        }
    }

    /// The deref that defines `pointer`, as the replacements so far leave it.
    fn deref(&self, cursor: &Cursor<'_>, pointer: Src) -> Option<Deref> {
        let mut deref = self.defs.deref(cursor.function, cursor.resolve(pointer).value)?;
        if let Deref::Element { parent, .. }
        | Deref::Field { parent, .. }
        | Deref::Cast { parent } = &mut deref
        {
            *parent = cursor.resolve(*parent);
        }
        Some(deref)
    }

    /// Whether two pointers take the same steps from the same start.
    fn same_target(&self, cursor: &Cursor<'_>, a: Src, b: Src) -> bool {
        let (mut a, mut b) = (cursor.resolve(a), cursor.resolve(b));
        while a != b {
            let (Some(x), Some(y)) = (self.deref(cursor, a), self.deref(cursor, b)) else {
                return false;
            };
            let same_step = match (x, y) {
                (Deref::Element { index: i, .. }, Deref::Element { index: j, .. }) => {
                    let [c, d] =
                        [i, j].map(|index| self.defs.scalar_constant(cursor.function, index));
                    i == j || c == d && (c.is_some() || self.context.planted(DYNAMIC_INDICES))
                }
                (Deref::Field { member: m, .. }, Deref::Field { member: n, .. }) => {
                    m == n || self.context.planted(ANY_MEMBER)
                }
                (Deref::Cast { .. }, Deref::Cast { .. }) => true,
                _ => return x == y,
            };
            match (x.parent(), y.parent()) {
                _ if same_step && self.context.planted(LAST_STEP) => return true,
                (Some(p), Some(q)) if same_step => (a, b) = (p, q),
                _ => return false,
            }
        }
        true
    }

    /// Repeats, at the cursor, the derefs and constants of a chain that do not dominate the cursor.
    /// The chain's other operands are the same for every source of the phi, so they already
    /// dominate the cursor.
    fn make_available(&mut self, cursor: &mut Cursor<'_>, src: Src) -> Src {
        let src = cursor.resolve(src);
        let home = self.defs.block(src.value);
        let mut kind = self.defs.kind(cursor.function, src.value).clone();
        if home != cursor.block && self.cfg.dominates(home, cursor.block)
            || !matches!(kind, InstKind::Deref(_) | InstKind::Const(_))
        {
            return src;
        }
        kind.for_each_src_mut(|src| *src = self.make_available(cursor, *src));
        src.through(self.insert(cursor, self.defs.value_type(src.value), kind))
    }

    fn insert(&mut self, cursor: &mut Cursor<'_>, ty: ValueType, kind: InstKind) -> Src {
        let value = cursor.function.new_value(ty);
        let inst = cursor.insert(Some(value), kind);
        self.defs.record(cursor.function, cursor.block, inst);
        value.src()
    }

    /// The operand of a cast that changes only signedness, and what that points at.
    fn under_sign_cast(&self, cursor: &Cursor<'_>, pointer: Src) -> Option<(Src, Type)> {
        let Deref::Cast { parent } = self.deref(cursor, pointer)? else { return None };
        let (to, from) =
            (self.defs.pointer_type(cursor.resolve(pointer)), self.defs.pointer_type(parent));
        (to.mode == from.mode).then_some((parent, from.pointee))
    }
}
