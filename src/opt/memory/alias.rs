//! Alias analysis: where each pointer leads, and whether two can lead to the same lanes.
//!
//! A pointer is a base and a path of steps. Casts change neither. Two pointers from one base cannot
//! overlap if their paths take different constant steps at the same depth, as `a[i].x` and `a[j].y`
//! do. A phi or select is a base of its own, which may lead into any variable of its storage whose
//! address feeds a phi or select. So is the target of an address, which may lead into any global of
//! its storage, since any function may have taken that address, and into the locals that escape.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::ir::{
    Address, Defs, Deref, Function, InstKind, Mask, Mode, SecondaryMap, Src, TempId, Types, Value,
    ValueId, VarId, Variable,
};

/// A piece of storage that overlaps no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Area {
    /// A variable that only its own derefs reach.
    Variable(VarId),
    /// The variables of one mode that a phi or select may reach.
    Merged(Mode),
    /// Every image, as one area, since a handle held in a local may refer to any image.
    Images,
    /// A temp register.
    Temp(TempId),
}

/// Where a chain of derefs starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Base {
    Variable(VarId),
    /// A phi, a select, an undef, or the target of an address.
    Opaque(ValueId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Step {
    /// A member, or an element at a constant index.
    Fixed(u32),
    Dynamic(Src),
}

/// A path, as its last step and the index of the path before that step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Path {
    Start(Base),
    Step(u32, Step),
}

/// The lanes that a pointer covers. Equal locations are the same memory.
///
/// A vector's lane at a constant index has the vector's path, so that an access to the lane can be
/// compared with a masked write to the vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct MemoryLocation {
    path: u32,
    /// How many steps the path has.
    depth: u8,
    pub(super) base: Base,
    /// Which lanes of a vector; x for anything else.
    pub(super) lanes: Mask,
    /// All the lanes that the path has.
    width: Mask,
    /// The mode of the variable that it is in. In a function that has addresses of locals, a call
    /// may reach locals as it does globals, so they count as `shader_temp`.
    pub(super) storage: Mode,
}

impl MemoryLocation {
    /// Whether both are lanes of one vector, or else are the same scalar, matrix or aggregate.
    pub(super) fn shares_path(self, other: Self) -> bool {
        self.path == other.path
    }

    /// Whether it has every lane of its path.
    pub(super) fn is_whole(self) -> bool {
        self.lanes == self.width
    }

    /// The lanes of the path that a store to this location writes.
    pub(super) fn masked(self, mask: Mask) -> Self {
        Self { lanes: Mask(mask.0 << self.lanes.0.trailing_zeros()), ..self }
    }
}

/// The location of every pointer in one function.
pub(super) struct Aliases {
    paths: IndexSet<Path, FxBuildHasher>,
    locations: SecondaryMap<ValueId, Option<MemoryLocation>>,
    /// The variables whose address feeds a phi or select.
    merged: FxHashSet<VarId>,
}

impl Aliases {
    pub(super) fn new(function: &Function, defs: &Defs, types: &Types) -> Self {
        let mut aliases = Self {
            // About a quarter of all instructions are derefs.
            paths: IndexSet::with_capacity_and_hasher(function.insts.len() / 4, FxBuildHasher),
            locations: function.value_table(),
            merged: FxHashSet::default(),
        };
        function.for_each_inst(|_, _, inst| {
            let Some(dest) = inst.dest.filter(|dest| dest.ty.pointer().is_some()) else { return };
            aliases.locations[dest.id] = Some(match inst.kind {
                InstKind::Deref(Deref::Var(var)) => aliases.start(Base::Variable(var), dest),
                InstKind::Deref(Deref::Cast { parent }) => aliases.location(parent),
                InstKind::Deref(Deref::Field { parent, member }) => {
                    aliases.step(parent, Step::Fixed(member), dest)
                }
                InstKind::Deref(deref @ Deref::Element { parent, index }) => {
                    match defs.constant_index(function, types, deref) {
                        Some(lane) if defs.pointee(parent).shape().is_some() => {
                            MemoryLocation { lanes: Mask(1 << lane), ..aliases.location(parent) }
                        }
                        Some(index) => aliases.step(parent, Step::Fixed(index), dest),
                        None => aliases.step(parent, Step::Dynamic(index), dest),
                    }
                }
                ref merge => {
                    merge.for_each_src(|src| aliases.merged.extend(defs.root(function, src.value)));
                    aliases.start(Base::Opaque(dest.id), dest)
                }
            });
        });
        if types.has_addresses() {
            aliases.follow_addresses(function, defs);
        }
        aliases
    }

    /// Merges the variables that addresses may lead into.
    fn follow_addresses(&mut self, function: &Function, defs: &Defs) {
        let mut indirect = FxHashSet::default();
        function.for_each_inst(|_, _, inst| match (&inst.kind, inst.dest) {
            (&InstKind::Address(Address::Of { pointer }), _) => {
                self.merged.extend(defs.root(function, pointer.value));
                indirect.insert(defs.pointer_type(pointer).mode.storage());
            }
            (InstKind::Address(Address::Target { .. }), Some(dest)) => {
                indirect.insert(defs.pointer_type(dest.src()).mode.storage());
            }
            _ => {}
        });
        for location in self.locations.values_mut().flatten() {
            match (location.storage, location.base) {
                (storage, _) if !indirect.contains(&storage) => {}
                (Mode::FunctionTemp, _) => location.storage = Mode::ShaderTemp,
                (_, Base::Variable(var)) => _ = self.merged.insert(var),
                (_, Base::Opaque(_)) => {}
            }
        }
    }

    fn start(&mut self, base: Base, pointer: Value) -> MemoryLocation {
        self.intern(Path::Start(base), base, 0, pointer)
    }

    fn step(&mut self, parent: Src, step: Step, pointer: Value) -> MemoryLocation {
        let parent = self.location(parent);
        self.intern(Path::Step(parent.path, step), parent.base, parent.depth + 1, pointer)
    }

    fn intern(&mut self, path: Path, base: Base, depth: u8, pointer: Value) -> MemoryLocation {
        let ty = pointer.ty.pointer().expect("only pointers have locations");
        let (path, lanes) = (self.paths.insert_full(path).0 as u32, Mask::whole(ty.pointee));
        MemoryLocation { path, depth, base, lanes, width: lanes, storage: ty.mode.storage() }
    }

    /// Where a pointer leads.
    pub(super) fn location(&self, pointer: Src) -> MemoryLocation {
        self.locations[pointer.value].expect("a pointer is defined before it is used")
    }

    /// The first `depth` steps of a location's path, last first, each with the path that it ends.
    fn steps(&self, location: MemoryLocation, depth: u8) -> impl Iterator<Item = (u32, Path)> {
        let entry = |path: u32| (path, self.paths[path as usize]);
        let steps =
            std::iter::successors(Some(entry(location.path)), move |&(_, path)| match path {
                Path::Step(parent, _) => Some(entry(parent)),
                Path::Start(_) => None,
            });
        steps.skip((location.depth - depth).into())
    }

    pub(super) fn area(&self, location: MemoryLocation) -> Area {
        match location.base {
            Base::Variable(var) if !self.merged.contains(&var) => Area::Variable(var),
            _ => Area::Merged(location.storage),
        }
    }

    pub(super) fn variable_area(&self, id: VarId, variable: &Variable) -> Area {
        if self.merged.contains(&id) { Area::Merged(variable.mode) } else { Area::Variable(id) }
    }

    /// Whether the two locations may share a lane.
    #[inline]
    pub(super) fn may_overlap(&self, a: MemoryLocation, b: MemoryLocation) -> bool {
        match (a.base, b.base) {
            (Base::Variable(x), Base::Variable(y)) if x != y => false,
            _ if a.shares_path(b) => a.lanes.0 & b.lanes.0 != 0,
            (x, y) if x == y => !self.paths_diverge(a, b),
            _ => self.area(a) == self.area(b),
        }
    }

    fn paths_diverge(&self, a: MemoryLocation, b: MemoryLocation) -> bool {
        let depth = a.depth.min(b.depth);
        self.steps(a, depth).zip(self.steps(b, depth)).any(|((_, a), (_, b))| {
            matches!((a, b), (Path::Step(_, Step::Fixed(i)), Path::Step(_, Step::Fixed(j))) if i != j)
        })
    }

    /// Whether `inner` is certainly an element or member of `outer`, at some depth.
    pub(super) fn encloses(&self, outer: MemoryLocation, inner: MemoryLocation) -> bool {
        outer.base == inner.base
            && outer.depth < inner.depth
            && self.steps(inner, outer.depth).next().is_some_and(|(path, _)| path == outer.path)
    }
}
