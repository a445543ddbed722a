//! Turning pointer phis, selects, undefs and casts into plain chains from variables.
//!
//! A pointer becomes a tag, which is the number of its [access path](super::points_to), and its
//! indices. The tag and indices go through phis and selects in place of the pointer, and each access
//! branches on the tag: `load (c ? &a[i] : &b[j])` becomes
//! `k = c ? i : j; tag = c ? A : B; if tag == A { load a[k] } else { load b[k] }`.

use enumset::EnumSet;
use smallvec::SmallVec;

use super::arguments::arguments;
use super::dispatch::{dispatch, sweep_leftovers};
use super::points_to::{Derivation, PointsTo, step_distance};
use crate::ir::edit::Cursor;
use crate::ir::{
    AtomicOp, Builder, Defs, Deref, Function, Inst, InstId, InstKind, Mask, Mode, Module, Op,
    PhiSource, Pointer, Scalar, SecondaryMap, Src, Type, Types, Value, ValueId, VarId, Variable,
    Variables,
};

/// Leaves every pointer a chain of elements and members from a variable.
///
/// The one exception is an atomic `min` or `max` under another signedness than its memory has, whose
/// chain still ends in a cast. A call is never duplicated, since it may hold a barrier. A pointer that
/// may come from an address is left alone, so lower [`addresses`](super::addresses()) first.
pub fn pointers(module: &mut Module) {
    pointers_except(module, |_, _| false);
}

/// Like `pointers`, but leaves alone each pointer that `keep` accepts, given its derivations and the
/// variables that it may point into. If `keep` accepts a pointer, it must also accept the pointers
/// that it is made from.
pub(in crate::emit) fn pointers_except(
    module: &mut Module,
    keep: impl Fn(EnumSet<Derivation>, &[VarId]) -> bool,
) {
    arguments(module, |argument| argument.root.is_some());
    let Module { types, variables, functions, .. } = module;
    for function in functions.values_mut().filter(|function| !is_plain(function)) {
        let defs = Defs::new(function);
        let points_to = PointsTo::new(types, function, &defs);
        let mut lowered = SecondaryMap::new();
        for (value, reach) in points_to.reach.iter() {
            let roots = reach.paths.iter().map(|path| points_to.paths[path].var);
            lowered[value] = !(reach.derivations - Derivation::Matrix).is_empty()
                && !reach.derivations.contains(Derivation::Address)
                && !keep(reach.derivations, &roots.collect::<SmallVec<[_; 4]>>());
        }
        let (selectors, phis) = Default::default();
        Lowering { types, variables, defs, points_to, lowered, selectors, phis }.run(function);
    }
}

/// Whether every pointer is already a chain of elements and members.
fn is_plain(function: &Function) -> bool {
    !function.any_inst(|inst| match inst.kind {
        InstKind::Deref(deref) => matches!(deref, Deref::Cast { .. }),
        _ => inst.dest.is_some_and(|dest| dest.ty.pointer().is_some()),
    })
}

/// The integers that replace a pointer: the number of its access path, and its indices.
#[derive(Clone, Debug, Default)]
struct Selector {
    /// The number of the pointer's access path is `tag + offset`, or just `offset` with no tag.
    tag: Option<Src>,
    offset: u32,
    /// Its indices, and whether each is signed. Paths of different lengths are aligned at their
    /// last index, because that is where a later step adds one.
    indices: SmallVec<[(Src, bool); 2]>,
}

/// One of the numbers of a selector.
#[derive(Clone, Copy, Debug)]
enum Component {
    Tag,
    /// An index, counted from the end: 0 is the last index.
    Index(usize),
}

impl Selector {
    fn component(&self, builder: &mut Builder, component: Component) -> Src {
        match (component, self.tag) {
            (Component::Tag, Some(tag)) if self.offset == 0 => tag,
            (Component::Tag, Some(tag)) => {
                let offset = builder.index(self.offset).src();
                builder.alu(Op::Iadd, Scalar::U32, &[tag, offset]).src()
            }
            (Component::Tag, None) => builder.index(self.offset).src(),
            (Component::Index(later), _) => match self.indices.iter().nth_back(later) {
                Some(&(index, false)) => index,
                Some(&(index, true)) => builder.alu(Op::Bitcast, Scalar::U32, &[index]).src(),
                None => builder.index(0).src(),
            },
        }
    }
}

struct Lowering<'m> {
    types: &'m Types,
    variables: &'m mut Variables,
    defs: Defs,
    points_to: PointsTo,
    /// Which pointers are being replaced, so that accesses through them must be rewritten.
    lowered: SecondaryMap<ValueId, bool>,
    selectors: SecondaryMap<ValueId, Selector>,
    /// The new phis, each for one component of a selector. Their sources are still pointers, until
    /// `run` replaces each source with that component.
    phis: Vec<(InstId, Component)>,
}

impl Lowering<'_> {
    fn run(mut self, function: &mut Function) {
        let old = function.insts.len();
        function.rewrite(|cursor, id| self.instruction(cursor, id));
        for (phi, component) in self.phis {
            let InstKind::Phi(mut sources) = function.insts[phi].kind.clone() else { continue };
            for PhiSource { block, src } in &mut sources {
                *src = self.selectors[src.value]
                    .component(&mut Builder::at_end(function, *block), component);
            }
            function.insts[phi].kind = InstKind::Phi(sources);
        }
        sweep_leftovers(function, old);
    }

    fn instruction(&mut self, cursor: &mut Cursor, id: InstId) {
        let inst = cursor.function.insts[id].clone();
        if let Some(dest) = inst.dest.filter(|dest| dest.ty.pointer().is_some()) {
            self.selectors[dest.id] = self.selector(cursor, dest.id, &inst.kind);
        } else if inst.kind.any_src(|src| self.lowered[src.value]) {
            cursor.remove();
            self.lower_access(cursor, inst);
        }
    }

    fn selector(&mut self, builder: &mut Builder, value: ValueId, kind: &InstKind) -> Selector {
        let InstKind::Deref(deref) = *kind else { return self.merge(builder, value, kind) };
        let Some(parent) = deref.parent() else {
            return Selector {
                offset: self.points_to.reach[value].paths[0],
                ..Selector::default()
            };
        };
        let mut selector = self.selectors[parent.value].clone();
        let member = match deref {
            Deref::Field { member, .. } => Some(member),
            Deref::Element { index, .. } => {
                selector.indices.push((index, self.defs.src_type(index) == Scalar::I32.into()));
                None
            }
            Deref::Var(_) | Deref::Cast { .. } => return selector,
        };
        selector.offset += step_distance(self.types, self.defs.pointee(parent), member);
        selector
    }

    /// The selector of a phi, select or undef.
    fn merge(&mut self, builder: &mut Builder, value: ValueId, kind: &InstKind) -> Selector {
        let paths = &self.points_to.reach[value].paths;
        let mut merge = |component| {
            if let InstKind::SelectPointer { condition, then, otherwise } = *kind {
                let [a, b] = [then, otherwise]
                    .map(|p| self.selectors[p.value].component(builder, component));
                return builder.alu(Op::Select, Scalar::U32, &[condition, a, b]).src();
            }
            let merged = builder.function.new_value(Scalar::U32);
            self.phis.push((builder.insert(Some(merged), kind.clone()), component));
            merged.src()
        };
        let count = paths.iter().map(|path| self.points_to.paths[path].indices).max();
        let indices = (0..count.unwrap_or(0)).rev().map(|i| (merge(Component::Index(i)), false));
        let indices = indices.collect();
        match paths[..] {
            [_, _, ..] => Selector { tag: Some(merge(Component::Tag)), offset: 0, indices },
            _ => Selector { tag: None, offset: paths.first().copied().unwrap_or(0), indices },
        }
    }

    /// Inserts what replaces an access. A copy is made in two steps where that saves an arm for
    /// every pair of paths, or needs a bitcast.
    fn lower_access(&mut self, cursor: &mut Cursor, inst: Inst) {
        let InstKind::Copy { to, from } = inst.kind else { return self.access(cursor, inst) };
        let ty = self.defs.pointee(to);
        let step = |dest, kind| Inst { dest, kind, ..inst };
        if !ty.is_aggregate() {
            let value = cursor.function.new_value(ty);
            let store = InstKind::Store { pointer: to, value: value.src(), mask: Mask::whole(ty) };
            self.access(cursor, step(Some(value), InstKind::Load { pointer: from }));
            self.access(cursor, step(None, store));
        } else if self.lowered[to.value] && self.lowered[from.value] {
            let local = Variable::new("copied", Mode::FunctionTemp, ty);
            let local = cursor.local(self.variables, local).src();
            self.access(cursor, step(None, InstKind::Copy { to: local, from }));
            self.access(cursor, step(None, InstKind::Copy { to, from: local }));
        } else {
            self.access(cursor, inst);
        }
    }

    /// Inserts an access that has at most one pointer to lower.
    fn access(&self, cursor: &mut Cursor, inst: Inst) {
        let Some(pointer) = inst.kind.srcs().into_iter().find(|src| self.lowered[src.value]) else {
            cursor.add(inst);
            return;
        };
        let Selector { tag, offset, ref indices } = self.selectors[pointer.value];
        let paths = &self.points_to.reach[pointer.value].paths;
        let choices: SmallVec<[u32; 4]> = paths.iter().map(|path| path - offset).collect();
        dispatch(cursor, tag, &choices, inst.dest, |builder, choice, dest| {
            let chain = self.chain(builder, choice + offset, indices);
            access_through(
                builder,
                Inst { dest, ..inst.clone() },
                pointer,
                self.defs.pointee(pointer),
                chain,
            );
        });
    }

    fn chain(&self, builder: &mut Builder, path: u32, indices: &[(Src, bool)]) -> Value {
        let path = self.points_to.paths[&path];
        match path.within {
            None => builder.var(path.var, &self.variables[path.var]),
            Some((parent, Some(member))) => {
                let parent = self.chain(builder, parent, indices);
                builder.field(parent, member, path.ty)
            }
            Some((parent, None)) => {
                let (&(index, _), outer) = indices.split_last().expect("an index for each element");
                let parent = self.chain(builder, parent, outer);
                builder.element(parent, index, path.ty)
            }
        }
    }
}

/// Inserts `inst` with `chain` in place of `pointer`, whose pointee type is `seen`. If the chain
/// points at an integer of the other signedness, the values are bitcast.
fn access_through(builder: &mut Builder, inst: Inst, pointer: Src, seen: Type, mut chain: Value) {
    let Inst { dest, mut kind, spelling } = inst;
    let Pointer { mode, pointee: mut actual } = chain.ty.pointer().expect("a pointer");
    if actual != seen && matches!(kind, InstKind::Atomic { op: AtomicOp::Min | AtomicOp::Max, .. })
    {
        let cast = InstKind::Deref(Deref::Cast { parent: chain.src() });
        (chain, actual) = (builder.value(Pointer { mode, pointee: seen }, cast), seen);
    }
    kind.for_each_src_mut(|src| {
        if *src == pointer {
            *src = chain.src();
        } else if actual != seen {
            *src = builder.alu(Op::Bitcast, actual, &[*src]).src();
        }
    });
    if dest.is_some() && actual != seen {
        let raw = builder.value(actual, kind);
        kind = InstKind::alu(Op::Bitcast, &[raw.src()]);
    }
    builder.add(Inst { dest, kind, spelling });
}
