//! Mutations of controls and decorations. None adds a promise, such as `Pure` or `NoSignedWrap`, that
//! the module might break.

use rspirv::spirv::{
    Decoration, FunctionControl, LoopControl, MemoryAccess, MemoryModel, Op, SelectionControl,
};

use super::mutant::Mutant;
use super::operations::{binary, is_arithmetic};
use crate::choose::Choose;
use crate::ir::Scalar;
use crate::spirv::{Annotations, DescriptorType, Id, Inst, Operand};

/// Changes the control of a selection, a loop or a function, or makes an access to memory volatile.
pub fn change_control(mutant: &mut Mutant) -> Option<()> {
    let op =
        mutant.u.pick([Op::SelectionMerge, Op::LoopMerge, Op::Function, Op::Load, Op::Store])?;
    let (at, inst) = mutant.u.pick(mutant.module.iter().filter(|(_, inst)| inst.op == op))?;
    let (index, choices): (usize, &[u32]) = match op {
        Op::SelectionMerge => {
            (1, &[0, SelectionControl::FLATTEN.bits(), SelectionControl::DONT_FLATTEN.bits()])
        }
        // `Unroll` is left out, because nothing says that the loop is short.
        Op::LoopMerge => (2, &[0, LoopControl::DONT_UNROLL.bits()]),
        Op::Function => {
            (0, &[0, FunctionControl::INLINE.bits(), FunctionControl::DONT_INLINE.bits()])
        }
        _ => (1 + usize::from(op == Op::Store), &[MemoryAccess::VOLATILE.bits()]),
    };
    let old = inst.operands.get(index).map(|operand| operand.word());
    let new = *mutant.u.pick(choices.iter().filter(|&&choice| Some(choice) != old))?;
    mutant.draft.change(at, |inst| match op {
        Op::Load | Op::Store if old.is_none() => inst.operands.push(Operand::Literal(new)),
        Op::Load | Op::Store => inst.operands[index] = Operand::Literal(inst.word(index) | new),
        Op::Function => inst.operands[index] = Operand::Literal(new),
        // The old control's parameters go with it.
        _ => {
            inst.operands.truncate(index);
            inst.operands.push(Operand::Literal(new));
        }
    });
    Some(())
}

/// Adds a decoration that only grants or forbids optimizations, or removes one that grants them.
pub fn change_decoration(mutant: &mut Mutant) -> Option<()> {
    let module = mutant.module;
    let has_floats =
        |inst: &Inst| module.shape(inst.ty).is_some_and(|shape| shape.scalar == Scalar::F32);
    match mutant.u.below(4) {
        0 => {
            // One relaxed instruction is of little use, since it needs a conversion on each side.
            let stretch = mutant.stretch(|_, _| true)?;
            for inst in module.insts[stretch]
                .iter()
                .filter(|inst| has_floats(inst) && is_arithmetic(module, inst))
            {
                decorate(mutant, inst.id, Decoration::RelaxedPrecision);
            }
        }
        1 => {
            let at = mutant.instruction(|inst| binary(Scalar::F32).contains(&inst.op))?;
            decorate(mutant, module[at].id, Decoration::NoContraction);
        }
        2 => {
            // The Vulkan memory model has other ways to say these.
            module.globals().find(|(_, inst)| {
                inst.op == Op::MemoryModel && inst.word(1) == MemoryModel::GLSL450 as u32
            })?;
            let descriptors =
                module.descriptors(&Annotations::new(module)).into_iter().filter(|descriptor| {
                    matches!(
                        descriptor.ty,
                        Some(DescriptorType::StorageBuffer | DescriptorType::StorageImage)
                    )
                });
            let variable = mutant.u.pick(descriptors)?.variable;
            let decoration = mutant.u.pick([Decoration::Coherent, Decoration::Volatile])?;
            decorate(mutant, variable, decoration);
        }
        _ => {
            use Decoration::{NoSignedWrap, NoUnsignedWrap, RelaxedPrecision};
            let grants = [RelaxedPrecision, NoSignedWrap, NoUnsignedWrap].map(|grant| grant as u32);
            let found = module
                .globals()
                .filter(|(_, inst)| inst.op == Op::Decorate && grants.contains(&inst.word(1)));
            let (at, _) = mutant.u.pick(found)?;
            mutant.draft.remove(at);
        }
    }
    Some(())
}

fn decorate(mutant: &mut Mutant, id: Id, decoration: Decoration) {
    if Annotations::new(mutant.module).get(id, decoration).is_none() {
        let operands = [Operand::Id(id), Operand::Literal(decoration as u32)];
        mutant.draft.annotate(Inst::new(Op::Decorate, 0, 0, &operands));
    }
}
