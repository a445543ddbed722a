//! What passes over variables need to know about derefs.

use crate::ir::{
    Builder, Defs, Deref, Function, InstKind, SecondaryMap, Type, Types, Value, ValueId, VarId,
};
use crate::opt::values::use_counts;

/// For each deref, the variable that its chain starts from, if it starts from one.
pub(super) fn roots(function: &Function) -> SecondaryMap<ValueId, Option<VarId>> {
    let mut roots = SecondaryMap::with_capacity(function.value_count as usize);
    function.for_each_inst(|_, _, inst| {
        if let (InstKind::Deref(deref), Some(dest)) = (&inst.kind, inst.dest) {
            roots[dest.id] = match *deref {
                Deref::Var(var) => Some(var),
                _ => deref.parent().and_then(|parent| roots[parent.value]),
            };
        }
    });
    roots
}

/// Which member or element a deref picks, if that is constant and in range.
pub(in crate::opt) fn constant_index(
    function: &Function,
    defs: &Defs,
    types: &Types,
    deref: Deref,
) -> Option<u32> {
    match deref {
        Deref::Field { member, .. } => Some(member),
        Deref::Element { parent, index } => {
            let (_, length) = types.elements(defs.src_type(parent).pointer()?.pointee)?;
            Some(defs.constant(function, index)?[0] as u32).filter(|&index| index < length)
        }
        Deref::Var(_) | Deref::Cast { .. } => None,
    }
}

/// A member, element, column or lane.
#[derive(Clone, Copy)]
pub(in crate::opt) struct Part {
    pub index: u32,
    pub ty: Type,
    /// Its first lane, with its parent laid flat.
    pub offset: u32,
}

/// The parts of `ty`, one level down.
pub(in crate::opt) fn parts(types: &Types, ty: Type) -> impl Iterator<Item = Part> {
    (0..).scan(0, move |next, index| {
        let ty = match types.elements(ty) {
            Some((element, length)) => (index < length).then_some(element)?,
            None => types.member(ty, index)?,
        };
        let offset = std::mem::replace(next, *next + types.lane_count(ty));
        Some(Part { index, ty, offset })
    })
}

impl Part {
    /// A pointer to this part of what `parent` points at.
    pub fn deref(self, builder: &mut Builder, parent: Value) -> Value {
        if parent.ty.pointer().is_some_and(|parent| matches!(parent.pointee, Type::Struct(_))) {
            return builder.field(parent, self.index, self.ty);
        }
        let index = builder.index(self.index);
        builder.element(parent, index.src(), self.ty)
    }
}

/// Removes the derefs that nothing reads, of those that `chosen` accepts. Says if there were any.
pub(in crate::opt) fn remove_unused(
    function: &mut Function,
    chosen: impl Fn(ValueId) -> bool,
) -> bool {
    let mut uses = use_counts(function);
    let mut derefs = Vec::new();
    function.for_each_inst(|_, _, inst| {
        if let (InstKind::Deref(deref), Some(dest)) = (&inst.kind, inst.dest) {
            derefs.push((dest.id, deref.parent()));
        }
    });
    let mut unused = SecondaryMap::<ValueId, bool>::new();
    for &(value, parent) in derefs.iter().rev().filter(|&&(value, _)| chosen(value)) {
        if uses[value] == 0 {
            unused[value] = true;
            parent.into_iter().for_each(|parent| uses[parent.value] -= 1);
        }
    }
    function.retain_insts(|_, inst| inst.dest.is_none_or(|dest| !unused[dest.id]))
}

/// Visits the variable of every deref of a whole variable.
pub(in crate::opt) fn for_each_mention(function: &Function, mut visit: impl FnMut(VarId)) {
    function.for_each_inst(|_, _, inst| {
        if let InstKind::Deref(Deref::Var(var)) = inst.kind {
            visit(var);
        }
    });
}
