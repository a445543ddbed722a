//! Turning pointer phis, selects, undefs and casts into plain chains from variables.
//!
//! A pointer becomes a tag, which is the number of its [place](super::places), and its indices. Those
//! go through phis and selects in its stead, and each access branches on the tag.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use enumset::EnumSet;
use smallvec::SmallVec;

use super::arguments::arguments;
use super::places::{Places, Trait, step_distance};
use super::rewrite::{Cursor, rewrite, sweep};
use crate::ir::{
    AtomicOp, Builder, Defs, Deref, Function, Inst, InstId, InstKind, Mask, Mode, Module, Op,
    PhiSource, Pointer, Scalar, Src, Type, Types, Value, ValueId, VarId, Variable,
};

/// Leaves every pointer a chain of elements and members from a variable.
///
/// The one exception is an atomic `min` or `max` under another signedness than its place has, whose
/// chain still ends in a cast. A call is never duplicated, since it may hold a barrier.
pub fn pointers(module: &mut Module) {
    pointers_except(module, |_, _| false);
}

/// The same, but for pointers that `keep` accepts by their traits and the variables that they may
/// point into. If it accepts a pointer, it must accept those that the pointer is made from.
pub(in crate::emit) fn pointers_except(
    module: &mut Module,
    keep: impl Fn(EnumSet<Trait>, &[VarId]) -> bool,
) {
    arguments(module, |argument| argument.root.is_some());
    let Module { types, variables, functions, .. } = module;
    for function in functions.values_mut().filter(|function| !is_plain(function)) {
        let defs = Defs::new(function);
        let places = Places::new(types, function, &defs);
        let mut lowered = SecondaryMap::new();
        for (value, reach) in places.reach.iter() {
            let roots = reach.places.iter().map(|place| places.places[place].var);
            lowered[value] = !(reach.traits - Trait::Matrix).is_empty()
                && !keep(reach.traits, &roots.collect::<SmallVec<[_; 4]>>());
        }
        let (selectors, phis) = Default::default();
        Lowering { types, variables, defs, places, lowered, selectors, phis }.run(function);
    }
}

fn is_plain(function: &Function) -> bool {
    let mut plain = true;
    function.for_each_inst(|_, _, inst| {
        plain &= match inst.kind {
            InstKind::Deref(deref) => !matches!(deref, Deref::Cast { .. }),
            _ => inst.dest.is_none_or(|dest| dest.ty.pointer().is_none()),
        }
    });
    plain
}

/// What stands for a pointer.
#[derive(Clone, Debug, Default)]
struct Selector {
    /// The number of its place is this, if it varies, plus `offset`.
    tag: Option<Src>,
    offset: u32,
    /// Its indices, and whether each is signed. Places agree on the last ones, as paths grow there.
    indices: SmallVec<[(Src, bool); 2]>,
}

/// One of the numbers of a selector.
#[derive(Clone, Copy, Debug)]
enum Part {
    Tag,
    /// The index that has this many after it.
    Index(usize),
}

impl Selector {
    fn part(&self, builder: &mut Builder, part: Part) -> Src {
        match (part, self.tag) {
            (Part::Tag, Some(tag)) if self.offset == 0 => tag,
            (Part::Tag, Some(tag)) => {
                let offset = builder.index(self.offset).src();
                builder.alu(Op::Iadd, Scalar::U32, &[tag, offset]).src()
            }
            (Part::Tag, None) => builder.index(self.offset).src(),
            (Part::Index(later), _) => match self.indices.iter().nth_back(later) {
                Some(&(index, false)) => index,
                Some(&(index, true)) => builder.alu(Op::Bitcast, Scalar::U32, &[index]).src(),
                None => builder.index(0).src(),
            },
        }
    }
}

struct Lowering<'m> {
    types: &'m Types,
    variables: &'m mut PrimaryMap<VarId, Variable>,
    defs: Defs,
    places: Places,
    /// The pointers that no access may go through.
    lowered: SecondaryMap<ValueId, bool>,
    selectors: SecondaryMap<ValueId, Selector>,
    /// New phis, whose sources are still the pointers that they take a part of.
    phis: Vec<(InstId, Part)>,
}

impl Lowering<'_> {
    fn run(mut self, function: &mut Function) {
        let old = function.insts.len();
        rewrite(function, |cursor, id| self.instruction(cursor, id));
        for (phi, part) in self.phis {
            let InstKind::Phi(mut sources) = function.insts[phi].kind.clone() else { continue };
            for PhiSource { block, src } in &mut sources {
                *src = self.selectors[src.value].part(&mut Builder::at_end(function, *block), part);
            }
            function.insts[phi].kind = InstKind::Phi(sources);
        }
        sweep(function, old);
    }

    fn instruction(&mut self, cursor: &mut Cursor, id: InstId) {
        let inst = cursor.inst(id);
        if let Some(dest) = inst.dest.filter(|dest| dest.ty.pointer().is_some()) {
            self.selectors[dest.id] = self.selector(&mut cursor.builder, dest.id, &inst.kind);
            return cursor.builder.place(id);
        }
        match inst.kind {
            _ if !inst.kind.srcs().iter().any(|src| self.lowered[src.value]) => {
                cursor.builder.place(id);
            }
            InstKind::Copy { to, from } => self.copy(cursor, to, from),
            _ => self.access(cursor, inst),
        }
    }

    fn selector(&mut self, builder: &mut Builder, value: ValueId, kind: &InstKind) -> Selector {
        let InstKind::Deref(deref) = *kind else { return self.merge(builder, value, kind) };
        let Some(parent) = deref.parent() else {
            return Selector { offset: self.places.reach[value].places[0], ..Selector::default() };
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
        selector.offset += step_distance(self.types, self.pointee(parent), member);
        selector
    }

    /// The selector of a phi, select or undef.
    fn merge(&mut self, builder: &mut Builder, value: ValueId, kind: &InstKind) -> Selector {
        let places = &self.places.reach[value].places;
        let mut merge = |part| {
            if let InstKind::SelectPointer { condition, then, otherwise } = *kind {
                let [a, b] = [then, otherwise].map(|p| self.selectors[p.value].part(builder, part));
                return builder.alu(Op::Select, Scalar::U32, &[condition, a, b]).src();
            }
            let merged = builder.function.new_value(Scalar::U32);
            self.phis.push((builder.insert(Some(merged), kind.clone()), part));
            merged.src()
        };
        let count = places.iter().map(|place| self.places.places[place].indices).max();
        let indices = (0..count.unwrap_or(0)).rev().map(|i| (merge(Part::Index(i)), false));
        let indices = indices.collect();
        match places[..] {
            [_, _, ..] => Selector { tag: Some(merge(Part::Tag)), offset: 0, indices },
            _ => Selector { tag: None, offset: places.first().copied().unwrap_or(0), indices },
        }
    }

    fn pointee(&self, pointer: Src) -> Type {
        self.defs.value_type(pointer.value).pointer().expect("a pointer").pointee
    }

    /// Copies in two steps where that saves an arm for every pair of places, or needs a bitcast.
    fn copy(&mut self, cursor: &mut Cursor, to: Src, from: Src) {
        let ty = self.pointee(to);
        let effect = |kind| Inst::new(None, kind);
        let steps = if !ty.is_aggregate() {
            let value = cursor.builder.function.new_value(ty);
            let store = InstKind::Store { pointer: to, value: value.src(), mask: Mask::whole(ty) };
            [Inst::new(Some(value), InstKind::Load { pointer: from }), effect(store)]
        } else if self.lowered[to.value] && self.lowered[from.value] {
            let local = self.variables.push(Variable::new("copied", Mode::FunctionTemp, ty));
            cursor.builder.function.locals.push(local);
            let local = cursor.builder.var(local, &self.variables[local]).src();
            [InstKind::Copy { to: local, from }, InstKind::Copy { to, from: local }].map(effect)
        } else {
            return self.access(cursor, effect(InstKind::Copy { to, from }));
        };
        steps.into_iter().for_each(|step| self.access(cursor, step));
    }

    /// Inserts an access that has at most one pointer to lower.
    fn access(&self, cursor: &mut Cursor, Inst { dest, kind, .. }: Inst) {
        let Some(pointer) = kind.srcs().into_iter().find(|src| self.lowered[src.value]) else {
            cursor.builder.insert(dest, kind);
            return;
        };
        let Selector { tag, offset, ref indices } = self.selectors[pointer.value];
        let places = &self.places.reach[pointer.value].places;
        let choices: SmallVec<[u32; 4]> = places.iter().map(|place| place - offset).collect();
        cursor.dispatch(tag, &choices, dest, |builder, choice, dest| {
            let chain = self.chain(builder, choice + offset, indices);
            access_through(
                builder,
                Inst::new(dest, kind.clone()),
                pointer,
                self.pointee(pointer),
                chain,
            );
        });
    }

    fn chain(&self, builder: &mut Builder, place: u32, indices: &[(Src, bool)]) -> Value {
        let place = self.places.places[&place];
        match place.within {
            None => builder.var(place.var, &self.variables[place.var]),
            Some((parent, Some(member))) => {
                let parent = self.chain(builder, parent, indices);
                builder.field(parent, member, place.ty)
            }
            Some((parent, None)) => {
                let (&(index, _), outer) = indices.split_last().expect("an index for each element");
                let parent = self.chain(builder, parent, outer);
                builder.element(parent, index, place.ty)
            }
        }
    }
}

/// Inserts `inst` with `chain` in place of `pointer`, through which it saw a `seen`.
fn access_through(builder: &mut Builder, inst: Inst, pointer: Src, seen: Type, mut chain: Value) {
    let Inst { dest, mut kind, .. } = inst;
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
    builder.insert(dest, kind);
}
