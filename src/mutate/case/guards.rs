//! Saving a mutant that turned out to be undefined.
//!
//! The run says which instruction was at fault. If control flow then keeps that instruction from
//! running, or lets only one invocation run it, the case is defined again. It now has an operation
//! that is safe only where it stands, which no optimizer may move out.

use super::mutant::Mutant;
use crate::choose::Choose;
use crate::interpret::{Undefined, UndefinedKind};
use crate::ir::edit::Point;
use crate::ir::{
    Barrier, ConstructKind, InstKind, List, Location, Mode, Op, Region, Scalar, Src, Stage,
    SystemValue, Variable,
};

/// Puts a barrier, a branch or a jump before the instruction that was undefined.
pub fn guard(
    mutant: &mut Mutant,
    Undefined { kind, location, invocation }: Undefined,
) -> Option<()> {
    let Location::Inst(function, id) = location else { return None };
    let mut at = mutant.before(function, id).filter(|_| kind != UndefinedKind::OutOfFuel)?;
    mutant.site = Some((function, id));
    if kind == UndefinedKind::DataRace && mutant.one_in(2) {
        mutant.build(&mut at, |builder| builder.effect(InstKind::Barrier(Barrier::Workgroup)));
        return Some(());
    }
    // The condition is computed first of all, so that it comes between no other instructions.
    let block = mutant.function(at).body.entry;
    let mut start = Point { function, block, position: 0 };
    let is_safe = match invocation {
        Some(1..) => mutant.is_first_invocation(&mut start)?,
        _ => mutant.opaque_false(&mut start),
    };
    at = mutant.before(function, id)?;
    if mutant.one_in(4) {
        let jump = mutant.jump(&mut at)?;
        mutant.branch_to(&mut at, is_safe, false, jump);
    } else {
        let mut end = Point { position: at.position + 1 + mutant.below(2), ..at };
        end.position = end.position.min(mutant.end_of(at).position).max(at.position);
        at.wrap(end, &mut mutant.case.module, |function, then| {
            let otherwise = Region::new(function.new_block());
            ConstructKind::If { condition: is_safe, then, otherwise }
        })?;
    }
    mutant.repair(at);
    Some(())
}

impl Mutant<'_, '_> {
    /// A `false` that no compiler can know.
    fn opaque_false(&mut self, at: &mut Point) -> Src {
        let zero = self.input(at, Scalar::U32.into(), Some(&[0]));
        self.build(at, |builder| builder.alu(Op::Convert, Scalar::Bool, &[zero])).src()
    }

    fn is_first_invocation(&mut self, at: &mut Point) -> Option<Src> {
        let module = &self.case.module;
        let builtin = match module.stage {
            Stage::Compute { .. } => SystemValue::GlobalInvocationId,
            Stage::Vertex => SystemValue::VertexIndex,
            Stage::Fragment => return None,
        };
        let mut declared = module.list(List::SystemValues).iter().copied();
        let pointer = match declared.find(|&var| module.variables[var].builtin == Some(builtin)) {
            Some(var) => self.pointer_to(at, var),
            None => {
                let variable = Variable::new("", Mode::SystemValue, builtin.shape());
                self.declare(at, Variable { builtin: Some(builtin), ..variable })
            }
        };
        Some(self.build(at, |builder| {
            let (id, zero) = (builder.load(pointer).src().lane(0), builder.index(0).src());
            builder.alu(Op::Ieq, Scalar::Bool, &[id, zero]).src()
        }))
    }
}
