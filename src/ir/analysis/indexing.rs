//! How variables are indexed, which limits the ways in which a shading language can declare them.

use cranelift_entity::SecondaryMap;
use enumset::{EnumSet, EnumSetType};
use smallvec::{SmallVec, smallvec};

use super::Defs;
use crate::ir::{
    Deref, Function, InstKind, Memory, Mode, Module, Src, TextureOperand, VarId, Variables,
};

/// How many definitions are looked at to show that one register is invariant.
const SEARCHED: u32 = 64;

impl Defs {
    /// The operand by which an instruction picks an element of an array of descriptors.
    pub(crate) fn descriptor_index(
        &self,
        function: &Function,
        variables: &Variables,
        kind: &InstKind,
    ) -> Option<Src> {
        match *kind {
            InstKind::Texture(ref access) => access.operand(TextureOperand::Descriptor),
            InstKind::Image(access) => access.descriptor,
            InstKind::Deref(Deref::Element { parent, index }) => {
                variables[self.whole_variable(function, parent.value)?].descriptors.map(|_| index)
            }
            _ => None,
        }
    }

    /// Whether a register is known to hold one value throughout a launch: a constant, a load from a
    /// uniform, or arithmetic on those. Such a register is *dynamically uniform* wherever it is used.
    pub(crate) fn is_invariant(&self, function: &Function, src: Src) -> bool {
        let mut worklist: SmallVec<[Src; 8]> = smallvec![src];
        for _ in 0..SEARCHED {
            let Some(Src { value, .. }) = worklist.pop() else { return true };
            let kind = self.kind(function, value);
            let follows_operands = match self.value_type(value).pointer() {
                Some(to) => {
                    matches!((kind, to.mode), (InstKind::Deref(_), Mode::Uniform | Mode::Ubo))
                }
                None => {
                    matches!(kind, InstKind::Const(_) | InstKind::Alu(_) | InstKind::Load { .. })
                }
            };
            if !follows_operands {
                return false;
            }
            kind.for_each_src(|operand| worklist.push(operand));
        }
        false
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
        let defs = Defs::new(function);
        function.for_each_inst(|_, _, inst| {
            inst.kind.for_each_src(|src| {
                if defs.value_type(src.value).pointer().is_some()
                    && let Some(var) = defs.root(function, src.value)
                {
                    uses[var] |= use_of(function, &defs, &inst.kind, src);
                }
            });
        });
    }
    uses
}

/// What an instruction does with the variable that its operand `pointer` leads into.
fn use_of(function: &Function, defs: &Defs, kind: &InstKind, pointer: Src) -> EnumSet<Use> {
    let whole = defs.whole_variable(function, pointer.value).is_some();
    let all = if whole { Use::Whole.into() } else { EnumSet::empty() };
    let (description, pointee) = (kind.describe(), Some(Memory::Pointee(pointer)));
    match *kind {
        InstKind::Deref(Deref::Element { index, .. }) if !defs.is_invariant(function, index) => {
            Use::VaryingIndex.into()
        }
        InstKind::Deref(Deref::Element { .. } | Deref::Field { .. }) => EnumSet::empty(),
        _ if description.reads == pointee || description.writes == pointee => all,
        _ => all | Use::Escapes,
    }
}
