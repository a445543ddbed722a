//! Mutations of operands and constants.

use rspirv::spirv::{Decoration, Op};

use super::mutant::{Mutant, Use};
use super::operations::{binary, unary};
use super::values::literal;
use crate::choose::Choose;
use crate::ir::{Scalar, Shape};
use crate::spirv::{Id, Inst, Operand};

/// Replaces an operand by a constant, or by another value that may be read there.
pub fn replace(mutant: &mut Mutant) -> Option<()> {
    let operand = mutant.operand(|_, _| true)?;
    let value = Some(mutant.value(operand.ty)).filter(|&value| value != operand.value)?;
    mutant.set_operand(operand, value);
    Some(())
}

/// Puts a chain of new code between a value and one of its uses. Some chains start from a constant
/// and are joined to the value at their end, so that a compiler can fold them whole.
pub fn compute(mutant: &mut Mutant) -> Option<()> {
    let operand @ Use { value, ty, .. } = mutant.operand(|_, _| true)?;
    let value = match mutant.shape(ty).filter(|_| mutant.u.one_in(3)) {
        Some(shape) => {
            let constant = mutant.constant(ty);
            let folded = mutant.transform(constant, ty);
            mutant.combine(value, folded, shape)
        }
        None => mutant.transform(value, ty),
    };
    mutant.set_operand(operand, value);
    Some(())
}

/// Changes a constant in every place where any value would do. It may also be the length of an array
/// or the number of a member, and there it stays.
pub fn change_constant(mutant: &mut Mutant) -> Option<()> {
    let is_constant = |this: &Mutant, operand: &Use| {
        operand.bound.is_none()
            && this.module.def(operand.value).is_some_and(|def| def.op.is_constant())
    };
    let Use { value: old, ty, .. } = mutant.operand(is_constant)?;
    let new = Some(mutant.constant(ty)).filter(|&new| new != old)?;
    for operand in mutant.uses() {
        if operand.value == old && operand.bound.is_none() {
            mutant.set_operand(operand, new);
        }
    }
    Some(())
}

/// Replaces an operand by a new specialization constant, or by an expression of some.
pub fn specialize(mutant: &mut Mutant) -> Option<()> {
    let operand = mutant.operand(|this, operand| this.shape(operand.ty).is_some())?;
    let (shape, ty) = (mutant.shape(operand.ty)?, operand.ty);
    let mut value = specialization_constant(mutant, shape);
    // A shader's constant expressions cannot compute with floats, but can move them about.
    for _ in 0..mutant.u.below(3) {
        let [own, other] =
            [value, mutant.constant_where(shape, |lane| lane.max(1))].map(Operand::Id);
        let (op, operands) = match mutant.u.below(4) {
            0 if shape.lanes > 1 => {
                let picks = (0..shape.lanes).map(|_| mutant.u.below(2 * usize::from(shape.lanes)));
                let picks = picks.map(|lane| Operand::Literal(lane as u32));
                (Op::VectorShuffle, [own, other].into_iter().chain(picks).collect())
            }
            _ if shape.scalar.is_float() => continue,
            1 => (*mutant.u.pick(unary(shape.scalar).iter().take(2))?, vec![own]),
            _ => (*mutant.u.pick(binary(shape.scalar))?, vec![own, other]),
        };
        let operands = [&[Operand::Literal(op as u32)], &operands[..]].concat();
        value = mutant.draft.declare(Op::SpecConstantOp, ty, &operands);
    }
    mutant.set_operand(operand, value);
    Some(())
}

/// A new specialization constant, or a vector of them.
fn specialization_constant(mutant: &mut Mutant, shape: Shape) -> Id {
    let (scalar, ty) = (shape.scalar, mutant.ty(shape));
    if shape.lanes > 1 {
        let lane = Operand::Id(specialization_constant(mutant, scalar.by(1)));
        let mut lanes = Vec::from_iter(
            (0..shape.lanes).map(|_| Operand::Id(mutant.constant_where(scalar.by(1), |lane| lane))),
        );
        lanes[mutant.u.below(shape.lanes.into())] = lane;
        return mutant.draft.declare(Op::SpecConstantComposite, ty, &lanes);
    }
    let id = match (scalar, mutant.lane(scalar)) {
        (Scalar::Bool, 0) => mutant.draft.declare_distinct(Op::SpecConstantFalse, ty, &[]),
        (Scalar::Bool, _) => mutant.draft.declare_distinct(Op::SpecConstantTrue, ty, &[]),
        (_, lane) => mutant.draft.declare_distinct(Op::SpecConstant, ty, &literal(scalar, lane)),
    };
    let taken = mutant.module.specialization_constants().map(|(number, _)| number).max();
    let number = taken.map_or(0, |number| number.wrapping_add(1));
    let operands =
        [Operand::Id(id), Operand::Literal(Decoration::SpecId as u32), Operand::Literal(number)];
    mutant.draft.annotate(Inst::new(Op::Decorate, 0, 0, &operands));
    id
}

/// Makes a plain constant of a specialization constant.
pub fn freeze(mutant: &mut Mutant) -> Option<()> {
    let module = mutant.module;
    let (_, constant) = mutant.u.pick(module.specialization_constants())?;
    let frozen = Inst::new(plain(constant.op)?, constant.ty, constant.id, &constant.operands);
    mutant.draft.set(module.position(constant.id)?, frozen);
    for &at in module.attachments().get(&constant.id)? {
        if module[at].op == Op::Decorate && module[at].word(1) == Decoration::SpecId as u32 {
            mutant.draft.remove(at);
        }
    }
    Some(())
}

/// The kind of plain constant that has the operands of a kind of specialization constant.
pub fn plain(specializable: Op) -> Option<Op> {
    match specializable {
        Op::SpecConstant => Some(Op::Constant),
        Op::SpecConstantTrue => Some(Op::ConstantTrue),
        Op::SpecConstantFalse => Some(Op::ConstantFalse),
        Op::SpecConstantComposite => Some(Op::ConstantComposite),
        _ => None,
    }
}
