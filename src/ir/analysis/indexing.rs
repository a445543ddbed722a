//! How variables are indexed, which limits the ways in which a shading language can declare them.

use cranelift_entity::SecondaryMap;
use enumset::{EnumSet, EnumSetType};

use super::Defs;
use crate::ir::{Deref, Function, InstKind, Memory, Mode, Module, Src, ValueId, VarId};

/// The registers that hold one value throughout a launch: constants, what is loaded from uniforms,
/// and arithmetic on those. Such a register is *dynamically uniform* wherever it is used.
pub(crate) struct Invariants(SecondaryMap<ValueId, bool>);

impl Invariants {
    pub fn new(function: &Function) -> Self {
        let mut invariant = function.value_table::<bool>();
        // Only a phi reads a register that is defined after it, and no phi counts as invariant.
        function.for_each_inst(|_, _, inst| {
            let Some(dest) = inst.dest else { return };
            let is_uniform = |mode| matches!(mode, Mode::Uniform | Mode::Ubo);
            let follows_operands = match inst.kind {
                InstKind::Deref(_) => dest.ty.pointer().is_some_and(|to| is_uniform(to.mode)),
                ref kind => {
                    matches!(kind, InstKind::Const(_) | InstKind::Alu(_) | InstKind::Load { .. })
                }
            };
            invariant[dest.id] = follows_operands && !inst.kind.any_src(|s| !invariant[s.value]);
        });
        Self(invariant)
    }

    pub fn contains(&self, src: Src) -> bool {
        self.0[src.value]
    }
}

/// Something that a module does with a variable, besides accessing its parts at invariant indices.
#[derive(EnumSetType, Debug)]
pub(crate) enum Use {
    /// It uses all of the variable at once.
    Whole,
    /// It casts, merges or passes on a pointer into the variable, so not every index is known.
    Escapes,
    /// An index at any depth may differ between invocations.
    VaryingIndex,
}

/// What a module does with each of its variables.
pub(crate) fn variable_uses(module: &Module) -> SecondaryMap<VarId, EnumSet<Use>> {
    let mut uses = SecondaryMap::<VarId, EnumSet<Use>>::with_capacity(module.variables.len());
    for function in module.functions.values() {
        let (defs, invariants) = (Defs::new(function), Invariants::new(function));
        function.for_each_inst(|_, _, inst| {
            inst.kind.for_each_src(|src| {
                if defs.value_type(src.value).pointer().is_some()
                    && let Some(var) = defs.root(function, src.value)
                {
                    let is_whole = defs.whole_variable(function, src.value).is_some();
                    uses[var] |= use_of(&inst.kind, src, is_whole, &invariants);
                }
            });
        });
    }
    uses
}

/// What an instruction does with the variable that its operand `pointer` leads into.
fn use_of(kind: &InstKind, pointer: Src, whole: bool, invariants: &Invariants) -> EnumSet<Use> {
    let all = if whole { Use::Whole.into() } else { EnumSet::empty() };
    let (description, pointee) = (kind.describe(), Some(Memory::Pointee(pointer)));
    match *kind {
        InstKind::Deref(Deref::Element { index, .. }) if !invariants.contains(index) => {
            Use::VaryingIndex.into()
        }
        InstKind::Deref(Deref::Element { .. } | Deref::Field { .. }) => EnumSet::empty(),
        _ if description.reads == pointee || description.writes == pointee => all,
        _ => all | Use::Escapes,
    }
}
