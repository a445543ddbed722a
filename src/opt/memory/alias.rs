//! Alias analysis: where each pointer leads, and whether two can lead to the same lanes.
//!
//! A pointer is a base and a path of steps. Casts change neither. A phi or select is a base of its
//! own, which may lead into any variable of its storage whose address feeds a phi or select.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use crate::ir::{
    Defs, Deref, Function, InstKind, Mask, Mode, SecondaryMap, Src, TempId, Type, Types, Value,
    ValueId, VarId, Variable,
};

/// A piece of storage that overlaps no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Area {
    /// A variable that only its own derefs reach.
    Variable(VarId),
    /// The variables of one mode that a phi or select may reach.
    Merged(Mode),
    /// Every image, since handles in locals hide which is which.
    Images,
    /// A temp register.
    Temp(TempId),
}

/// Where a chain of derefs starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Base {
    Variable(VarId),
    /// A phi, select or undef.
    Opaque(ValueId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Step {
    /// A member, or an element at a constant index.
    Fixed(u32),
    Dynamic(Src),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Path {
    base: Base,
    steps: SmallVec<[Step; 3]>,
}

/// The lanes that a pointer covers. Equal places are the same memory.
///
/// A vector's lane at a constant index is part of the vector's path, so that it compares with a
/// write mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place {
    path: usize,
    /// Which lanes of a vector; x for anything else.
    pub(super) lanes: Mask,
    /// All the lanes that the path has.
    width: Mask,
    /// The mode of the variable that it is in.
    pub(super) storage: Mode,
    /// Whether every index on the way is known to be in range.
    pub(super) in_bounds: bool,
}

impl Place {
    /// Whether both are lanes of one vector, or else are the same scalar, matrix or aggregate.
    pub(super) fn shares_path(self, other: Self) -> bool {
        self.path == other.path
    }

    /// Whether it has every lane of its path.
    pub(super) fn is_whole(self) -> bool {
        self.lanes == self.width
    }

    /// The lanes of the path that a store through this place writes.
    pub(super) fn masked(self, mask: Mask) -> Self {
        Self { lanes: Mask(mask.0 << self.lanes.0.trailing_zeros()), ..self }
    }
}

/// The place of every pointer in one function.
pub(super) struct Aliases {
    paths: IndexSet<Path, FxBuildHasher>,
    places: SecondaryMap<ValueId, Option<Place>>,
    merged: SecondaryMap<VarId, bool>,
}

impl Aliases {
    pub(super) fn new(function: &Function, defs: &Defs, types: &Types) -> Self {
        let mut aliases = Self {
            paths: IndexSet::default(),
            places: SecondaryMap::with_capacity(function.value_count as usize),
            merged: SecondaryMap::new(),
        };
        let mut merges = Vec::new();
        function.for_each_inst(|_, _, inst| {
            let Some(dest) = inst.dest.filter(|dest| dest.ty.pointer().is_some()) else { return };
            aliases.places[dest.id] = Some(match inst.kind {
                InstKind::Deref(deref) => aliases.follow(deref, dest, function, defs, types),
                _ => {
                    inst.kind.for_each_src(|src| merges.push(src.value));
                    aliases.start(Base::Opaque(dest.id), dest)
                }
            });
        });
        for value in merges {
            if let Some(Base::Variable(var)) = aliases.places[value].map(|at| aliases.base(at)) {
                aliases.merged[var] = true;
            }
        }
        aliases
    }

    fn start(&mut self, base: Base, pointer: Value) -> Place {
        let in_bounds = matches!(base, Base::Variable(_));
        self.intern(Path { base, steps: SmallVec::new() }, pointer, in_bounds)
    }

    fn follow(
        &mut self,
        deref: Deref,
        pointer: Value,
        function: &Function,
        defs: &Defs,
        types: &Types,
    ) -> Place {
        let (parent, step, in_range) = match deref {
            Deref::Var(var) => return self.start(Base::Variable(var), pointer),
            Deref::Cast { parent } => return self.place(parent),
            Deref::Field { parent, member } => (parent, Step::Fixed(member), true),
            Deref::Element { parent, index } => {
                let whole = pointee(defs, parent);
                let length = types.elements(whole).map_or(0, |(_, length)| length);
                match defs.constant(function, index).map(|lanes| lanes[0] as u32) {
                    Some(lane) if lane < length && whole.shape().is_some() => {
                        return Place { lanes: Mask(1 << lane), ..self.place(parent) };
                    }
                    Some(index) if index < length => (parent, Step::Fixed(index), true),
                    _ => (parent, Step::Dynamic(index), false),
                }
            }
        };
        let parent = self.place(parent);
        let mut path = self.paths[parent.path].clone();
        path.steps.push(step);
        self.intern(path, pointer, parent.in_bounds && in_range)
    }

    fn intern(&mut self, path: Path, pointer: Value, in_bounds: bool) -> Place {
        let ty = pointer.ty.pointer().expect("only pointers have places");
        let (path, lanes) = (self.paths.insert_full(path).0, Mask::whole(ty.pointee));
        Place { path, lanes, width: lanes, storage: ty.mode.storage(), in_bounds }
    }

    /// Where a pointer leads.
    pub(super) fn place(&self, pointer: Src) -> Place {
        self.places[pointer.value].expect("a pointer is defined before it is used")
    }

    pub(super) fn base(&self, place: Place) -> Base {
        self.paths[place.path].base
    }

    pub(super) fn area(&self, place: Place) -> Area {
        match self.base(place) {
            Base::Variable(var) if !self.merged[var] => Area::Variable(var),
            _ => Area::Merged(place.storage),
        }
    }

    pub(super) fn variable_area(&self, id: VarId, variable: &Variable) -> Area {
        if self.merged[id] { Area::Merged(variable.mode) } else { Area::Variable(id) }
    }

    /// Whether some lane may be in both.
    pub(super) fn may_overlap(&self, a: Place, b: Place) -> bool {
        if a.storage != b.storage || a.shares_path(b) {
            return a.shares_path(b) && a.lanes.0 & b.lanes.0 != 0;
        }
        let (first, second) = (&self.paths[a.path], &self.paths[b.path]);
        let part = |steps| matches!(steps, (&Step::Fixed(i), &Step::Fixed(j)) if i != j);
        match (first.base, second.base) {
            (x, y) if x == y => !first.steps.iter().zip(&second.steps).any(part),
            (Base::Variable(_), Base::Variable(_)) => false,
            _ => self.area(a) == self.area(b),
        }
    }

    /// Whether `inner` is certainly an element or member of `outer`, at some depth.
    pub(super) fn encloses(&self, outer: Place, inner: Place) -> bool {
        let (outer, inner) = (&self.paths[outer.path], &self.paths[inner.path]);
        outer.base == inner.base
            && outer.steps.len() < inner.steps.len()
            && inner.steps.starts_with(&outer.steps)
    }
}

/// The type that a pointer operand points at.
pub(super) fn pointee(defs: &Defs, pointer: Src) -> Type {
    defs.value_type(pointer.value).pointer().expect("the operand is a pointer").pointee
}
