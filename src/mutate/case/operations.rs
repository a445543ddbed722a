//! Mutations of what an instruction does.

use enumset::EnumSet;
use smallvec::SmallVec;
use strum::VariantArray;

use super::mutant::Mutant;
use crate::choose::Choose;
use crate::ir::edit::Point;
use crate::ir::{
    Alu, AtomicOp, Axis, Barrier, Composite, Deref, ImageAccess, ImageOp, Inst, InstId, InstKind,
    Jump, Mask, Op, Src, Type, ValueType,
};

/// Changes something of an instruction that is not an operand.
pub fn change(mutant: &mut Mutant) -> Option<()> {
    let (at, id) = mutant.instruction(|inst| match inst.kind {
        InstKind::Const(_) | InstKind::Phi(_) | InstKind::Load { .. } | InstKind::Call { .. } => {
            false
        }
        InstKind::Deref(deref) => matches!(deref, Deref::Field { .. }),
        _ => true,
    })?;
    mutant.change_operation(at, id)?;
    mutant.repair(at);
    Some(())
}

/// Converts an operation's operands to another lane type, and its result back.
pub fn retype(mutant: &mut Mutant) -> Option<()> {
    let (mut at, id) = mutant.instruction(|inst| matches!(inst.kind, InstKind::Alu(_)))?;
    let (defs, Inst { dest, kind, .. }) = (mutant.defs(at), mutant.function(at).insts[id].clone());
    let (InstKind::Alu(mut alu), result) = (kind, dest?.ty) else { return None };
    let (signature, profile) = (alu.op.signature(), mutant.config.profile);
    let types = Vec::from_iter(alu.operands.iter().map(|&src| defs.src_type(src)));
    let mut instance = signature.check(&types, result).ok()?;
    let others = (signature.scalars - instance.scalar).iter();
    instance.scalar = mutant.pick(others.filter(|&scalar| profile.has_scalar(scalar)))?;
    let src = mutant.build(&mut at, |builder| {
        let new_types = signature.operand_types(instance);
        for ((src, old), new) in alu.operands.iter_mut().zip(types).zip(new_types) {
            if old != new.into() {
                *src = builder.alu(Op::Convert, new, &[*src]).src();
            }
        }
        builder.value(signature.result_type(instance), InstKind::Alu(alu)).src()
    });
    mutant.function(at).insts[id].kind = InstKind::alu(Op::Convert, &[src]);
    Some(())
}

impl Mutant<'_, '_> {
    /// Draws another operation, flag, mask or constant index for an instruction.
    pub(super) fn change_operation(&mut self, at: Point, id: InstId) -> Option<()> {
        let (defs, Inst { dest, mut kind, .. }) =
            (self.defs(at), self.function(at).insts[id].clone());
        match &mut kind {
            InstKind::Alu(Alu { op, exact, operands }) => match self.below(4) {
                0 => operands.reverse(),
                1 => *exact = !*exact,
                _ => {
                    let types = operands.iter().map(|&src: &Src| defs.src_type(src));
                    let (types, result) = (SmallVec::<[ValueType; 4]>::from_iter(types), dest?.ty);
                    let fits = |other: &Op| other.signature().check(&types, result).is_ok();
                    *op = self.pick((EnumSet::all() - *op).iter().filter(fits))?;
                }
            },
            InstKind::Atomic { op, .. }
            | InstKind::Image(ImageAccess { op: ImageOp::Atomic { op, .. }, .. }) => {
                *op = *self.pick(AtomicOp::VARIANTS)?;
            }
            InstKind::Store { value, mask, .. } | InstKind::WriteTemp { value, mask, .. } => {
                *mask = self.mask(defs.src_type(*value).data()?);
            }
            InstKind::ReadTemp(temp) => temp.offset = self.below(4) as u32,
            InstKind::Deref(Deref::Field { member, .. }) => *member = self.below(4) as u32,
            InstKind::Composite(
                Composite::Extract { path, .. } | Composite::Insert { path, .. },
            ) => {
                path[self.below(path.len())] = self.below(4) as u32;
            }
            InstKind::Copy { to, from } => std::mem::swap(to, from),
            InstKind::Derivative { axis, .. } => *axis = *self.pick(Axis::VARIANTS)?,
            InstKind::Barrier(barrier) => *barrier = *self.pick(Barrier::VARIANTS)?,
            InstKind::Jump(jump) => {
                *jump = self.pick([
                    Jump::Break,
                    Jump::Continue,
                    Jump::Return(None),
                    Jump::Unreachable,
                ])?;
            }
            _ => return None,
        }
        let old = std::mem::replace(&mut self.function(at).insts[id].kind, kind.clone());
        (old != kind).then_some(())
    }

    /// Some lanes of a vector, or all of anything else.
    pub(super) fn mask(&mut self, ty: Type) -> Mask {
        let lanes = ty.shape().map_or(1, |shape| shape.lanes);
        if lanes == 1 { Mask::whole(ty) } else { Mask(1 + self.below((1 << lanes) - 1) as u8) }
    }
}
