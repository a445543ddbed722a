//! Choosing paths into roots, and walking them.

use enumset::EnumSet;
use smallvec::SmallVec;

use super::derefs::pointer_type;
use super::{Access, Base, RECENT, Root, RootId};
use crate::generate::Generator;
use crate::generate::policy::weights::*;
use crate::ir::{Mode, Scalar, Src, Type, Value, ValueId};

#[derive(Clone, Copy, PartialEq)]
enum Step {
    Member(u32),
    Constant(u32),
    Dynamic(Src),
    /// An element whose index is drawn when the path is walked.
    Unknown,
}

/// An address, as the steps that lead to it from a root.
#[derive(Clone)]
pub struct Path {
    pub(super) root: RootId,
    steps: SmallVec<[Step; 4]>,
    pub ty: Type,
    /// The deref from the last walk of this path, while that deref is in scope.
    pointer: Option<Value>,
    /// Whether the address was written, and nothing has read it since.
    pub unread: bool,
}

impl Path {
    /// The same path with no registers in it, so that it can be walked anywhere.
    pub fn without_values(mut self) -> Self {
        self.forget_values_from(ValueId::from_u32(0));
        self
    }

    /// Removes from the path any deref or index whose register is `first` or later, because those
    /// registers are going out of scope.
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
pub enum Goal {
    /// Any part, or the whole.
    Anything,
    /// A scalar, vector or matrix.
    Value,
    /// An array or struct.
    Aggregate,
    /// A scalar or vector with these lanes.
    Lanes(Scalar),
    Exactly(Type),
    /// An array, matrix or vector with at least this many elements.
    Indexed(u32),
}

/// What a path is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Read,
    Write,
    Atomic,
    /// A source of a phi or select of pointers, which has this mode and must allow this access.
    Join(Mode, Access),
}

impl Generator<'_> {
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

    /// Whether `ty`, or some part of it, is what `goal` asks for.
    pub(super) fn holds(&self, ty: Type, goal: Goal) -> bool {
        let types = &self.case.module.types;
        match (goal, ty) {
            (Goal::Anything | Goal::Value, _) => true,
            (Goal::Aggregate, _) => ty.is_aggregate(),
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

    /// Extends a path that met [`Goal::Indexed`] by `index`, and then on to some value.
    pub fn indexed_by(&mut self, path: Path, index: Src) -> Path {
        let element = self.element_path(path, index);
        self.descend(element, Goal::Value)
    }

    /// Extends a path to an array, matrix or vector by `index`.
    pub fn element_path(&self, mut path: Path, index: Src) -> Path {
        (path.ty, path.pointer) = (self.part_type(path.ty, Step::Unknown), None);
        path.steps.push(Step::Dynamic(index));
        path
    }

    /// A path for `purpose` to `goal`, if some root in scope has one.
    pub fn find_path(&mut self, purpose: Purpose, goal: Goal) -> Option<Path> {
        if self.chance(REVISIT)
            && let Some(path) = self.revisit(purpose, goal)
        {
            return Some(path);
        }
        let needed = match goal {
            Goal::Lanes(scalar) => scalar.into(),
            Goal::Exactly(ty) => self.scalars_in(ty),
            _ => EnumSet::empty(),
        };
        let locals = self.memory.frame.locals.iter().rev().take(RECENT);
        let suitable = locals.chain(&self.memory.globals).copied().filter(|&id| {
            let root = &self.memory.roots[id];
            root.scalars.is_superset(needed)
                && self.allows(root, purpose)
                && (matches!(goal, Goal::Lanes(_)) || self.holds(root.pointer.pointee, goal))
        });
        let suitable: SmallVec<[RootId; 24]> = suitable.collect();
        let root = self.choose.any_of(&suitable)?;
        Some(self.path_into(root, goal))
    }

    /// The writable value that was last accessed.
    pub fn latest_path(&self) -> Option<Path> {
        let writable = |path: &&Path| {
            self.memory.roots[path.root].access == Access::Write && !path.ty.is_aggregate()
        };
        self.memory.frame.paths.iter().rfind(writable).cloned()
    }

    /// A recent path again, or one that differs from it in an index or in its last steps.
    fn revisit(&mut self, purpose: Purpose, goal: Goal) -> Option<Path> {
        let skip = self.choose.one_of(&[0, 0, 0, 1, 1, 2, 3]);
        let suits = |path: &&Path| {
            self.allows(&self.memory.roots[path.root], purpose) && self.holds(path.ty, goal)
        };
        let mut path =
            self.memory.frame.paths.iter().rev().filter(suits).take(skip + 1).last()?.clone();
        if self.context.only_uniform {
            path = path.without_values();
        }
        match self.choose.below(8) {
            // The path stays as it is, or has one index redrawn, or loses its last step.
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
        let whole = self.memory.roots[path.root].pointer.pointee;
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
    pub fn path_into(&mut self, root: RootId, goal: Goal) -> Path {
        let ty = self.memory.roots[root].pointer.pointee;
        self.descend(Path { root, steps: SmallVec::new(), ty, pointer: None, unread: false }, goal)
    }

    /// Extends a path until it meets `goal`. Its new indices are drawn when it is walked.
    pub fn descend(&mut self, mut path: Path, goal: Goal) -> Path {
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
            (Goal::Aggregate, _) => {
                let goes_on = self.case.module.types.parts(ty).any(|part| part.ty.is_aggregate());
                !goes_on || !self.chance(INTO_PART)
            }
            (Goal::Indexed(_), _) => self.is_indexed(ty, goal),
            (_, Type::Shape(shape)) => shape.lanes == 1 || !self.chance(INTO_VECTOR),
            (Goal::Anything, _) | (Goal::Value, Type::Matrix(_)) => !self.chance(INTO_PART),
            _ => false,
        }
    }

    /// Gives a pointer to a path's address, by reusing its earlier deref or appending new derefs.
    pub fn walk(&mut self, path: &mut Path) -> Value {
        if let Some(pointer) = path.pointer.filter(|_| !self.chance(NEW_DEREFS)) {
            return pointer;
        }
        let start = match self.memory.roots[path.root].base {
            Base::Variable(var) => self.pointer_to(var),
            Base::Slot(var) => self.slot(var, 0),
            Base::Pointer(pointer) => pointer,
        };
        let pointer = self.walk_from(start, path);
        *path.pointer.insert(pointer)
    }

    /// Appends derefs for a path's steps, starting at `pointer`, which points to the root's type.
    pub fn walk_from(&mut self, mut pointer: Value, path: &mut Path) -> Value {
        for step in &mut path.steps {
            let elements = self.case.module.types.elements(pointer_type(pointer).pointee);
            let count = elements.map_or(0, |(_, count)| count);
            // An old index may have been in range only within a branch that has since ended.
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
        if !self.chance(self.context.dynamic_indices) {
            return Step::Constant(self.choose.between(0, count - 1));
        }
        let shape = self.index_shape();
        Step::Dynamic(self.computed_below(shape, count))
    }

    /// Records an access to a path, so that later accesses can revisit the address.
    pub fn remember(&mut self, mut path: Path, written: bool) {
        let Root { pointer, access, .. } = self.memory.roots[path.root];
        let is_result = matches!(pointer.mode.storage(), Mode::Ssbo | Mode::ShaderOut);
        path.unread = written && !is_result && access == Access::Write;
        let paths = &mut self.memory.frame.paths;
        paths.retain(|other| other.root != path.root || other.steps != path.steps);
        if paths.len() >= RECENT
            && let Some(oldest) = paths.iter().position(|other| !other.unread)
        {
            paths.remove(oldest);
        }
        paths.push(path);
    }
}
