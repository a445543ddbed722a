//! Where each pointer of a function may point.
//!
//! A *place* is a variable and a path into it, with the indices left out. Places are numbered in
//! preorder of each variable's type, so a deref step adds the same amount to the number whichever
//! place it starts from.

use cranelift_entity::SecondaryMap;
use enumset::{EnumSet, EnumSetType};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{Defs, Deref, Function, Inst, InstKind, Pointer, Type, Types, ValueId, VarId};

/// Something that went into making a pointer, besides a plain chain from a variable.
#[derive(EnumSetType, Debug)]
pub(in crate::emit) enum Trait {
    /// A phi or a select.
    Merge,
    /// An `undef`.
    Undef,
    /// Any cast.
    Cast,
    /// A cast that changes signedness.
    Reinterpret,
    /// A phi, select or cast of a pointer to a matrix's container, or any step into a matrix.
    Matrix,
}

/// What is known of one pointer.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Reach {
    /// The numbers of the places that it may point at, in order.
    pub places: SmallVec<[u32; 4]>,
    pub traits: EnumSet<Trait>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub var: VarId,
    /// Its type as declared, whatever casts led to it.
    pub ty: Type,
    /// The place that it is part of, and which member it is, if not an element.
    pub within: Option<(u32, Option<u32>)>,
    /// How many indices it takes to reach it.
    pub indices: usize,
}

#[derive(Debug, Default)]
pub(super) struct Places {
    pub reach: SecondaryMap<ValueId, Reach>,
    pub places: FxHashMap<u32, Place>,
    roots: FxHashMap<VarId, u32>,
    next_root: u32,
}

impl Places {
    pub fn new(types: &Types, function: &Function, defs: &Defs) -> Self {
        let mut pointers = Vec::new();
        function.for_each_inst(|_, _, Inst { dest, kind, .. }| {
            pointers.extend(dest.and_then(|dest| Some((dest.id, dest.ty.pointer()?, kind))));
        });
        let mut this = Self::default();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &(value, ty, kind) in &pointers {
                let reach = this.reach_of(types, defs, ty, kind);
                changed |= reach != this.reach[value];
                this.reach[value] = reach;
            }
        }
        this
    }

    fn reach_of(&mut self, types: &Types, defs: &Defs, ty: Pointer, kind: &InstKind) -> Reach {
        let mut reach = Reach::default();
        let mut parent = ty.pointee;
        kind.for_each_src(|src| {
            if let Some(pointer) = defs.value_type(src.value).pointer() {
                parent = pointer.pointee;
                reach.places.extend_from_slice(&self.reach[src.value].places);
                reach.traits |= self.reach[src.value].traits;
            }
        });
        let is_matrix = |ty| matches!(ty, Type::Matrix(_));
        let mut matrix = is_matrix(parent);
        match *kind {
            InstKind::Deref(Deref::Var(var)) => reach.places.push(self.root(types, var, parent)),
            InstKind::Deref(Deref::Element { .. }) => self.step(types, &mut reach, None),
            InstKind::Deref(Deref::Field { member, .. }) => {
                self.step(types, &mut reach, Some(member));
            }
            InstKind::Undef => reach.traits |= Trait::Undef,
            _ => {
                let is_cast = matches!(kind, InstKind::Deref(_));
                reach.traits |= if is_cast { Trait::Cast } else { Trait::Merge };
                reach.traits.extend((parent != ty.pointee).then_some(Trait::Reinterpret));
                reach.places.sort_unstable();
                reach.places.dedup();
                matrix = types.any_part(parent, &is_matrix);
            }
        }
        reach.traits.extend(matrix.then_some(Trait::Matrix));
        reach
    }

    fn root(&mut self, types: &Types, var: VarId, ty: Type) -> u32 {
        *self.roots.entry(var).or_insert_with(|| {
            let number = self.next_root;
            self.next_root += place_count(types, ty);
            self.places.insert(number, Place { var, ty, within: None, indices: 0 });
            number
        })
    }

    /// Moves each place to its element, or to this member.
    fn step(&mut self, types: &Types, reach: &mut Reach, member: Option<u32>) {
        for number in &mut reach.places {
            let parent = self.places[number];
            let ty = match member {
                Some(member) => types.member(parent.ty, member),
                None => types.elements(parent.ty).map(|(element, _)| element),
            };
            let place = Place {
                var: parent.var,
                ty: ty.expect("a valid deref steps into its parent"),
                within: Some((*number, member)),
                indices: parent.indices + usize::from(member.is_none()),
            };
            *number += step_distance(types, parent.ty, member);
            self.places.insert(*number, place);
        }
    }
}

/// What a step from a `parent` to its element, or to this member, adds to a place's number.
pub(super) fn step_distance(types: &Types, parent: Type, member: Option<u32>) -> u32 {
    let earlier = (0..member.unwrap_or(0)).filter_map(|member| types.member(parent, member));
    1 + earlier.map(|ty| place_count(types, ty)).sum::<u32>()
}

fn place_count(types: &Types, ty: Type) -> u32 {
    1 + match ty {
        Type::Struct(id) => types.members(id).iter().map(|&ty| place_count(types, ty)).sum(),
        _ => types.elements(ty).map_or(0, |(element, _)| place_count(types, element)),
    }
}
