//! Choosing addresses.
//!
//! Every *root* is wholly initialized and free of races for the access that it allows, so any path
//! into it with indices in range is safe. Recent paths are remembered and walked again, exactly or
//! with a step changed, because passes over memory go wrong where accesses may or may not overlap.

use cranelift_entity::entity_impl;
use enumset::EnumSet;
use smallvec::SmallVec;

use super::Generator;
use super::range::Range;
use super::swarm::Topic;
use crate::ir::{
    AtomicOp, Deref, InstKind, Mode, Pointer, Scalar, Shape, Src, Type, Value, ValueId, VarId,
};

/// How many paths are remembered, and how many locals a choice considers.
const RECENT: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct RootId(u32);
entity_impl!(RootId);

#[derive(Clone, Copy)]
pub(super) enum Base {
    Variable(VarId),
    /// This invocation's element of an array that has one for each.
    Slot(VarId),
    /// A phi or select of pointers.
    Pointer(Value),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    /// Anything: no other invocation touches it.
    Write,
    /// Only this atomic, with no result, by any invocation.
    Reduce(AtomicOp),
}

#[derive(Clone, Copy)]
pub(super) struct Root {
    pub base: Base,
    pub pointer: Pointer,
    pub access: Access,
    scalars: EnumSet<Scalar>,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Member(u32),
    Constant(u32),
    Dynamic(Src),
    /// An element whose index is drawn when the path is walked.
    Unknown,
}

#[derive(Clone)]
pub(super) struct Path {
    pub root: RootId,
    steps: SmallVec<[Step; 4]>,
    pub ty: Type,
    /// Its deref, while that is in scope.
    pointer: Option<Value>,
    /// Whether it was written, and no result depends on that yet.
    pub unread: bool,
}

impl Path {
    /// Drops what it knows of registers from `first` on, which are going out of scope.
    pub fn forget_values_from(&mut self, first: ValueId) {
        self.pointer = self.pointer.filter(|pointer| pointer.id < first);
        for step in &mut self.steps {
            if matches!(step, Step::Dynamic(index) if index.value >= first) {
                *step = Step::Unknown;
            }
        }
    }
}

/// What a path should lead to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Goal {
    /// Any part, or the whole.
    Anything,
    /// A scalar, vector or matrix.
    Value,
    /// A scalar or vector with these lanes.
    Lanes(Scalar),
    Exactly(Type),
    /// An array, matrix or vector with at least this many elements.
    Indexed(u32),
}

/// What a path is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Read,
    Write,
    Atomic,
    /// A source of a phi or select of this mode, through which there may be writes.
    Join(Mode, Access),
}

impl Generator<'_> {
    fn add_root(&mut self, base: Base, access: Access) -> RootId {
        let module = &self.case.module;
        let pointer = match base {
            Base::Variable(var) => module.variables[var].pointer(),
            Base::Slot(var) => self.element_type(module.variables[var].pointer()),
            Base::Pointer(value) => pointer_type(value),
        };
        self.roots.push(Root { base, pointer, access, scalars: self.scalars_in(pointer.pointee) })
    }

    pub(super) fn add_global(&mut self, base: Base, access: Access) {
        let root = self.add_root(base, access);
        self.globals.push(root);
    }

    /// Adds a root that lasts until the scope ends.
    pub(super) fn add_local(&mut self, base: Base, access: Access) -> RootId {
        let root = self.add_root(base, access);
        self.frame.locals.push(root);
        root
    }

    fn allows(&self, root: &Root, purpose: Purpose) -> bool {
        let mode = root.pointer.mode;
        let readable = !matches!(root.access, Access::Reduce(_));
        match purpose {
            Purpose::Read if self.context.only_uniform => {
                matches!((root.base, mode), (Base::Variable(_), Mode::Uniform | Mode::Ubo))
            }
            Purpose::Read => readable,
            Purpose::Write => root.access == Access::Write,
            Purpose::Atomic => {
                root.access != Access::Read && matches!(mode.storage(), Mode::Ssbo | Mode::Shared)
            }
            Purpose::Join(wanted, access) => {
                (mode == wanted || mode == wanted.storage())
                    && (root.access == access || access == Access::Read && readable)
            }
        }
    }

    fn holds(&self, ty: Type, goal: Goal) -> bool {
        let types = &self.case.module.types;
        match (goal, ty) {
            (Goal::Anything | Goal::Value, _) => true,
            (Goal::Lanes(scalar), _) => self.scalars_in(ty).contains(scalar),
            (Goal::Exactly(wanted), _) if wanted == ty => true,
            (Goal::Indexed(_), _) if self.is_indexed(ty, goal) => true,
            (_, Type::Struct(id)) => types.members(id).iter().any(|&part| self.holds(part, goal)),
            _ => types.elements(ty).is_some_and(|(element, _)| self.holds(element, goal)),
        }
    }

    fn is_indexed(&self, ty: Type, goal: Goal) -> bool {
        let count = self.case.module.types.elements(ty).map_or(0, |(_, count)| count);
        matches!(goal, Goal::Indexed(least) if count >= least)
    }

    /// Goes on from a path to [`Goal::Indexed`], by `index` and then to some value.
    pub(super) fn indexed_by(&mut self, mut path: Path, index: Src) -> Path {
        (path.ty, path.pointer) = (self.part_type(path.ty, Step::Unknown), None);
        path.steps.push(Step::Dynamic(index));
        self.descend(path, Goal::Value)
    }

    /// A path for `purpose` to `goal`, if some root in scope has one.
    pub(super) fn find_path(&mut self, purpose: Purpose, goal: Goal) -> Option<Path> {
        if self.choose.percent(55)
            && let Some(path) = self.revisit(purpose, goal)
        {
            return Some(path);
        }
        let needed = match goal {
            Goal::Lanes(scalar) => scalar.into(),
            Goal::Exactly(ty) => self.scalars_in(ty),
            _ => EnumSet::empty(),
        };
        let locals = self.frame.locals.iter().rev().take(RECENT);
        let suitable = locals.chain(&self.globals).copied().filter(|&id| {
            let root = &self.roots[id];
            root.scalars.is_superset(needed)
                && self.allows(root, purpose)
                && (matches!(goal, Goal::Lanes(_)) || self.holds(root.pointer.pointee, goal))
        });
        let suitable: SmallVec<[RootId; 24]> = suitable.collect();
        let root = self.choose.any_of(&suitable)?;
        Some(self.path_into(root, goal))
    }

    /// The writable value that was last accessed.
    pub(super) fn latest_path(&self) -> Option<Path> {
        let writable =
            |path: &&Path| self.roots[path.root].access == Access::Write && !path.ty.is_aggregate();
        self.frame.paths.iter().rfind(writable).cloned()
    }

    /// A recent path again, or one that differs from it in an index or in its last steps.
    fn revisit(&mut self, purpose: Purpose, goal: Goal) -> Option<Path> {
        let skip = self.choose.one_of(&[0, 0, 0, 1, 1, 2, 3]);
        let suits = |path: &&Path| {
            self.allows(&self.roots[path.root], purpose) && self.holds(path.ty, goal)
        };
        let mut path = self.frame.paths.iter().rev().filter(suits).take(skip + 1).last()?.clone();
        if self.context.only_uniform {
            path.forget_values_from(ValueId::from_u32(0));
        }
        match self.choose.below(8) {
            0..=4 => {}
            _ if path.steps.is_empty() => {}
            5 | 6 => {
                let changed = self.choose.below(path.steps.len());
                if !matches!(path.steps[changed], Step::Member(_)) {
                    (path.steps[changed], path.pointer) = (Step::Unknown, None);
                }
            }
            _ => self.step_back(&mut path),
        }
        Some(self.descend(path, goal))
    }

    fn step_back(&self, path: &mut Path) {
        path.steps.pop();
        path.pointer = None;
        let whole = self.roots[path.root].pointer.pointee;
        path.ty = path.steps.iter().fold(whole, |ty, &step| self.part_type(ty, step));
    }

    fn part_type(&self, ty: Type, step: Step) -> Type {
        let types = &self.case.module.types;
        let part = match step {
            Step::Member(member) => types.member(ty, member),
            _ => types.elements(ty).map(|(element, _)| element),
        };
        part.expect("the step fits the type")
    }

    /// A new path into a root that holds `goal`.
    pub(super) fn path_into(&mut self, root: RootId, goal: Goal) -> Path {
        let ty = self.roots[root].pointer.pointee;
        self.descend(Path { root, steps: SmallVec::new(), ty, pointer: None, unread: false }, goal)
    }

    pub(super) fn descend(&mut self, mut path: Path, goal: Goal) -> Path {
        while !self.stops_at(path.ty, goal) {
            let step = match path.ty {
                Type::Struct(id) => {
                    let members = (0..).zip(self.case.module.types.members(id));
                    let leading = members.filter(|&(_, &ty)| self.holds(ty, goal));
                    let leading: SmallVec<[u32; 4]> = leading.map(|(index, _)| index).collect();
                    Step::Member(self.choose.one_of(&leading))
                }
                _ => Step::Unknown,
            };
            (path.ty, path.pointer) = (self.part_type(path.ty, step), None);
            path.steps.push(step);
        }
        path
    }

    fn stops_at(&mut self, ty: Type, goal: Goal) -> bool {
        match (goal, ty) {
            (Goal::Exactly(wanted), _) => ty == wanted,
            (Goal::Indexed(_), _) => self.is_indexed(ty, goal),
            (_, Type::Shape(shape)) => shape.lanes == 1 || !self.choose.percent(20),
            (Goal::Anything, _) | (Goal::Value, Type::Matrix(_)) => !self.choose.percent(45),
            _ => false,
        }
    }

    /// The deref of a path: the one that it had before, or a new chain.
    pub(super) fn walk(&mut self, path: &mut Path) -> Value {
        if let Some(pointer) = path.pointer.filter(|_| !self.choose.percent(40)) {
            return pointer;
        }
        let start = match self.roots[path.root].base {
            Base::Variable(var) => self.pointer_to(var),
            Base::Slot(var) => self.slot(var, 0),
            Base::Pointer(pointer) => pointer,
        };
        let pointer = self.walk_from(start, path);
        *path.pointer.insert(pointer)
    }

    /// Takes a path's steps from another pointer to its root's type.
    pub(super) fn walk_from(&mut self, mut pointer: Value, path: &mut Path) -> Value {
        for step in &mut path.steps {
            let elements = self.case.module.types.elements(pointer_type(pointer).pointee);
            let count = elements.map_or(0, |(_, count)| count);
            // A branch may have been what kept an index in range.
            let stale = matches!(*step, Step::Dynamic(index) if !self.range(index).is_below(count));
            if *step == Step::Unknown || stale {
                *step = self.draw_index(count);
            }
            pointer = match *step {
                Step::Member(member) => self.field(pointer, member),
                Step::Dynamic(index) => self.element(pointer, index),
                Step::Constant(index) => self.constant_element(pointer, index),
                Step::Unknown => unreachable!("the index was just drawn"),
            };
        }
        pointer
    }

    fn draw_index(&mut self, count: u32) -> Step {
        if !self.choose.percent(self.context.dynamic_indices) {
            return Step::Constant(self.choose.between(0, count - 1));
        }
        let shape = self.index_shape();
        Step::Dynamic(self.dynamic_natural(shape, count))
    }

    pub(super) fn index_shape(&mut self) -> Shape {
        self.choose.member(self.words()).unwrap_or(Scalar::U32).by(1)
    }

    /// Notes an access, so that later ones come back to it.
    pub(super) fn remember(&mut self, mut path: Path, written: bool) {
        let Root { pointer, access, .. } = self.roots[path.root];
        let is_result = matches!(pointer.mode.storage(), Mode::Ssbo | Mode::ShaderOut);
        path.unread = written && !is_result && access == Access::Write;
        let paths = &mut self.frame.paths;
        paths.retain(|other| other.root != path.root || other.steps != path.steps);
        if paths.len() >= RECENT
            && let Some(oldest) = paths.iter().position(|other| !other.unread)
        {
            paths.remove(oldest);
        }
        paths.push(path);
    }

    fn deref(&mut self, ty: Pointer, deref: Deref) -> Value {
        let mut uniform = !matches!(ty.mode, Mode::ShaderIn | Mode::SystemValue);
        InstKind::Deref(deref).for_each_src(|src| uniform &= self.facts(src).uniform);
        self.define(ty, InstKind::Deref(deref), Range::WILD, uniform)
    }

    pub(super) fn pointer_to(&mut self, var: VarId) -> Value {
        self.deref(self.case.module.variables[var].pointer(), Deref::Var(var))
    }

    fn element_type(&self, pointer: Pointer) -> Pointer {
        Pointer { pointee: self.part_type(pointer.pointee, Step::Unknown), ..pointer }
    }

    pub(super) fn element(&mut self, parent: Value, index: Src) -> Value {
        let ty = self.element_type(pointer_type(parent));
        self.deref(ty, Deref::Element { parent: parent.src(), index })
    }

    pub(super) fn constant_element(&mut self, parent: Value, index: u32) -> Value {
        let index = self.int(Scalar::U32.by(1), index);
        self.element(parent, index)
    }

    pub(super) fn field(&mut self, parent: Value, member: u32) -> Value {
        let Pointer { mode, pointee } = pointer_type(parent);
        let pointee = self.part_type(pointee, Step::Member(member));
        self.deref(Pointer { mode, pointee }, Deref::Field { parent: parent.src(), member })
    }

    pub(super) fn cast(&mut self, parent: Value, ty: Pointer) -> Value {
        self.deref(ty, Deref::Cast { parent: parent.src() })
    }

    /// A mode that a pointer of `mode` may be cast to.
    pub(super) fn cast_mode(&mut self, mode: Mode, written: bool) -> Mode {
        match (mode, written) {
            (Mode::Ssbo, true) => self.choose.one_of(&[Mode::Ssbo, Mode::Global, Mode::Global]),
            (Mode::Ssbo, false) => self.choose.one_of(&[Mode::Ssbo, Mode::Global, Mode::Constant]),
            _ => mode,
        }
    }

    /// Walks a path, and now and then views its end through a cast, which may change its sign.
    pub(super) fn access(&mut self, path: &mut Path, written: bool) -> Value {
        let pointer = self.walk(path);
        let by_address = pointer_type(pointer).mode == Mode::Ssbo;
        if !self.choose.percent(self.swarm.weight(Topic::Casts, if by_address { 40 } else { 10 })) {
            return pointer;
        }
        let Pointer { mode, mut pointee } = pointer_type(pointer);
        if let Some(shape) = pointee.shape().filter(|shape| shape.scalar.is_int()) {
            let twins = Scalar::INTS.iter().filter(|other| other.bits() == shape.scalar.bits());
            let scalar = self.choose.member(twins.collect()).unwrap_or(shape.scalar);
            pointee = scalar.by(shape.lanes).into();
        }
        let mode = self.cast_mode(mode, written);
        self.cast(pointer, Pointer { mode, pointee })
    }
}

pub(super) fn pointer_type(value: Value) -> Pointer {
    value.ty.pointer().expect("the value is a pointer")
}
