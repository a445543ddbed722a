//! Where a pointer leads.
//!
//! A pointer is a chain of derefs. The chain starts at a variable, or else at a phi, a select, an
//! address or an `undef`, in which case the variable is not known.

use std::iter;

use rustc_hash::FxHashSet;

use super::Defs;
use crate::ir::{
    Deref, Function, InstKind, Mode, Pointer, Speculation, Src, Type, Types, ValueId, VarId,
};

impl Defs {
    /// The type of a pointer operand. Panics if it is no pointer.
    pub fn pointer_type(&self, pointer: Src) -> Pointer {
        self.value_type(pointer.value).pointer().expect("the operand is a pointer")
    }

    /// The type that a pointer operand points at. Panics if it is no pointer.
    pub fn pointee(&self, pointer: Src) -> Type {
        self.pointer_type(pointer).pointee
    }

    /// The deref that defines `pointer`, if a deref does.
    pub fn deref(&self, function: &Function, pointer: ValueId) -> Option<Deref> {
        match *self.kind(function, pointer) {
            InstKind::Deref(deref) => Some(deref),
            _ => None,
        }
    }

    /// The derefs that make `pointer`, last step first. For `&a[i].x` they are the field, the
    /// element and the variable.
    pub fn chain(&self, function: &Function, pointer: ValueId) -> impl Iterator<Item = Deref> {
        let parent = |deref: &Deref| self.deref(function, deref.parent()?.value);
        iter::successors(self.deref(function, pointer), parent)
    }

    /// The variable that a pointer's chain starts from, if it starts from one.
    pub fn root(&self, function: &Function, pointer: ValueId) -> Option<VarId> {
        self.chain(function, pointer).find_map(Deref::variable)
    }

    /// The variable, if `pointer` is a direct deref of a whole variable, with no index, member or
    /// cast.
    pub fn whole_variable(&self, function: &Function, pointer: ValueId) -> Option<VarId> {
        self.deref(function, pointer)?.variable()
    }

    /// The pointer that a handle or other value was loaded through, if it comes from a load.
    pub fn loaded_from(&self, function: &Function, value: Src) -> Option<Src> {
        match *self.kind(function, value.value) {
            InstKind::Load { pointer } => Some(pointer),
            _ => None,
        }
    }

    /// Every variable that one of `pointers` may lead into, through phis and selects too.
    pub fn possible_roots(
        &self,
        function: &Function,
        pointers: impl IntoIterator<Item = ValueId>,
    ) -> FxHashSet<VarId> {
        let mut worklist = Vec::from_iter(pointers);
        let (mut seen, mut roots) = (FxHashSet::default(), FxHashSet::default());
        while let Some(value) = worklist.pop() {
            if self.value_type(value).pointer().is_some() && seen.insert(value) {
                roots.extend(self.whole_variable(function, value));
                self.kind(function, value).for_each_src(|src| worklist.push(src.value));
            }
        }
        roots
    }

    /// Which member or element a deref picks, if that is constant and in range.
    pub fn constant_index(&self, function: &Function, types: &Types, deref: Deref) -> Option<u32> {
        match deref {
            Deref::Field { member, .. } => Some(member),
            Deref::Element { parent, index } => {
                let index = self.scalar_constant(function, index)? as u32;
                let (_, length) = types.elements(self.pointee(parent))?;
                (index < length).then_some(index)
            }
            Deref::Var(_) | Deref::Cast { .. } => None,
        }
    }

    /// Whether `pointer` starts from a variable, and every index on the way is a constant in range.
    pub fn is_in_bounds(&self, function: &Function, types: &Types, pointer: ValueId) -> bool {
        let is_safe = |deref: &Deref| {
            !matches!(deref, Deref::Element { .. })
                || self.constant_index(function, types, *deref).is_some()
        };
        self.chain(function, pointer).take_while(is_safe).any(|deref| deref.variable().is_some())
    }

    /// Whether another invocation may write what `pointer` points at.
    pub fn may_race(&self, pointer: Src) -> bool {
        matches!(self.pointer_type(pointer).mode.storage(), Mode::Ssbo | Mode::Shared)
    }

    /// Whether an instruction may be run on a path where the program did not run it.
    pub fn can_speculate(&self, function: &Function, types: &Types, kind: &InstKind) -> bool {
        match kind.describe().speculation {
            Speculation::Safe => true,
            Speculation::IfReadable(pointer) => {
                !self.may_race(pointer) && self.is_in_bounds(function, types, pointer.value)
            }
            Speculation::Unsafe => false,
        }
    }
}
