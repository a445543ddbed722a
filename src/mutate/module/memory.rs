//! Passing a value through new variables.

use rspirv::spirv::{Op, StorageClass};

use super::mutant::{Mutant, Use};
use crate::choose::Choose;
use crate::spirv::{Id, Inst, Module, Operand};

/// Stores an operand to a variable, or to a part of one, and loads it again. The variable may be
/// copied to another on the way.
pub fn through_memory(mutant: &mut Mutant) -> Option<()> {
    let module = mutant.module;
    let laid_out = Vec::from_iter(module.globals().filter_map(|(_, inst)| {
        inst.target().filter(|&ty| inst.op.is_annotation() && module.is_data(ty))
    }));
    let operand @ Use { value, ty, .. } =
        mutant.operand(|_, operand| !contains(module, operand.ty, &laid_out))?;
    let class = if mutant.u.one_in(4) { StorageClass::Private } else { StorageClass::Function };
    let (mut whole, mut indices) = (ty, Vec::new());
    for _ in 0..mutant.u.below(3) {
        let count = 1 + mutant.u.below(4) as u32;
        let (op, index) = match mutant.u.below(3) {
            0 => (Op::TypeStruct, mutant.draft.number(mutant.u.below(count as usize) as u32)),
            _ => (Op::TypeArray, mutant.index(count)),
        };
        whole = mutant.composite_type(op, whole, count);
        indices.insert(0, index);
    }
    let part = |mutant: &mut Mutant, variable: Id| {
        if indices.is_empty() {
            return variable;
        }
        let pointer = mutant.pointer_type(class, ty);
        mutant.emit(Op::AccessChain, pointer, &[&[variable], &indices[..]].concat())
    };

    let initializer = mutant.u.one_in(2).then(|| mutant.constant(whole));
    let mut variable = mutant.variable(class, whole, initializer);
    let pointer = part(mutant, variable);
    mutant.store(pointer, value);
    while mutant.u.one_in(3) {
        let copy = mutant.variable(class, whole, None);
        if mutant.u.one_in(3) {
            mutant.insert(Op::CopyMemory, &[copy, variable].map(Operand::Id));
        } else {
            let contents = mutant.emit(Op::Load, whole, &[variable]);
            mutant.store(copy, contents);
        }
        variable = copy;
    }
    let pointer = part(mutant, variable);
    let loaded = mutant.emit(Op::Load, ty, &[pointer]);
    mutant.set_operand(operand, loaded);
    Some(())
}

/// Whether a type is one of `types`, or has a part that is.
fn contains(module: &Module, ty: Id, types: &[Id]) -> bool {
    let is_part = |&part: &Id| module.is_data(part) && module.position(part) < module.position(ty);
    let mut parts = module.def(ty).into_iter().flat_map(Inst::ids).filter(is_part);
    types.contains(&ty) || parts.any(|part| contains(module, part, types))
}

impl Mutant<'_, '_, '_> {
    pub(super) fn pointer_type(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.draft.declare(
            Op::TypePointer,
            0,
            &[Operand::Literal(class as u32), Operand::Id(pointee)],
        )
    }

    /// A new variable, which the code at the cursor can use.
    pub(super) fn variable(&mut self, class: StorageClass, ty: Id, initializer: Option<Id>) -> Id {
        let (pointer, id) = (self.pointer_type(class, ty), self.draft.fresh());
        let mut variable = Inst::new(Op::Variable, pointer, id, &[Operand::Literal(class as u32)]);
        variable.operands.extend(initializer.map(Operand::Id));
        self.draft.add_variable(self.cursor, variable);
        id
    }

    pub(super) fn store(&mut self, pointer: Id, value: Id) {
        self.insert(Op::Store, &[pointer, value].map(Operand::Id));
    }
}
