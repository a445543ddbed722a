//! Where each pointer of a function may point.
//!
//! An *access path* is a variable and steps into it, with the indices left out. Paths are numbered in
//! preorder of each variable's type, so a deref step adds the same amount to the number whichever
//! path it starts from. In a variable of type `(i32, [i32; 4])`, the whole is 0, the first member 1,
//! the array 2 and its elements 3.

use cranelift_entity::SecondaryMap;
use enumset::{EnumSet, EnumSetType};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{Defs, Deref, Function, Inst, InstKind, Pointer, Type, Types, ValueId, VarId};

/// Something that went into making a pointer, besides a plain chain from a variable.
#[derive(EnumSetType, Debug)]
pub(in crate::emit) enum Derivation {
    /// A phi or a select.
    Merge,
    /// An address. The paths that the address may be of are not known.
    Address,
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
    /// The numbers of the paths that it may point at, in order.
    pub paths: SmallVec<[u32; 4]>,
    pub derivations: EnumSet<Derivation>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct AccessPath {
    pub var: VarId,
    /// Its type as declared, whatever casts led to it.
    pub ty: Type,
    /// The number of the parent path, and the member's index (`None` for an element).
    pub within: Option<(u32, Option<u32>)>,
    /// How many element steps, each with an index, lead from the variable to this path.
    pub indices: usize,
}

#[derive(Debug, Default)]
pub(super) struct PointsTo {
    pub reach: SecondaryMap<ValueId, Reach>,
    pub paths: FxHashMap<u32, AccessPath>,
    roots: FxHashMap<VarId, u32>,
    next_root: u32,
}

impl PointsTo {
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
                reach.paths.extend_from_slice(&self.reach[src.value].paths);
                reach.derivations |= self.reach[src.value].derivations;
            }
        });
        let is_matrix = |ty| matches!(ty, Type::Matrix(_));
        let mut matrix = is_matrix(parent);
        match *kind {
            InstKind::Deref(Deref::Var(var)) => reach.paths.push(self.root(types, var, parent)),
            InstKind::Deref(Deref::Element { .. }) => self.step(types, &mut reach, None),
            InstKind::Deref(Deref::Field { member, .. }) => {
                self.step(types, &mut reach, Some(member));
            }
            InstKind::Address(_) => {
                reach.derivations |= Derivation::Address;
                matrix = types.any_part(parent, &is_matrix);
            }
            InstKind::Undef => reach.derivations |= Derivation::Undef,
            _ => {
                let is_cast = matches!(kind, InstKind::Deref(_));
                reach.derivations |= if is_cast { Derivation::Cast } else { Derivation::Merge };
                if parent != ty.pointee {
                    reach.derivations |= Derivation::Reinterpret;
                }
                reach.paths.sort_unstable();
                reach.paths.dedup();
                matrix = types.any_part(parent, &is_matrix);
            }
        }
        if matrix {
            reach.derivations |= Derivation::Matrix;
        }
        reach
    }

    fn root(&mut self, types: &Types, var: VarId, ty: Type) -> u32 {
        *self.roots.entry(var).or_insert_with(|| {
            let number = self.next_root;
            self.next_root += path_count(types, ty);
            self.paths.insert(number, AccessPath { var, ty, within: None, indices: 0 });
            number
        })
    }

    /// Extends each path in `reach` by one step: to `member`, or to an element if that is `None`.
    fn step(&mut self, types: &Types, reach: &mut Reach, member: Option<u32>) {
        for number in &mut reach.paths {
            let parent = self.paths[number];
            let ty = match member {
                Some(member) => types.member(parent.ty, member),
                None => types.elements(parent.ty).map(|(element, _)| element),
            };
            let path = AccessPath {
                var: parent.var,
                ty: ty.expect("a valid deref steps into its parent"),
                within: Some((*number, member)),
                indices: parent.indices + usize::from(member.is_none()),
            };
            *number += step_distance(types, parent.ty, member);
            self.paths.insert(*number, path);
        }
    }
}

/// How much a path's number grows on a step into a `parent`: to `member`, or to an element if that
/// is `None`.
pub(super) fn step_distance(types: &Types, parent: Type, member: Option<u32>) -> u32 {
    let earlier = (0..member.unwrap_or(0)).filter_map(|member| types.member(parent, member));
    1 + earlier.map(|ty| path_count(types, ty)).sum::<u32>()
}

fn path_count(types: &Types, ty: Type) -> u32 {
    1 + match ty {
        Type::Struct(id) => types.members(id).iter().map(|&ty| path_count(types, ty)).sum(),
        _ => types.elements(ty).map_or(0, |(element, _)| path_count(types, element)),
    }
}
