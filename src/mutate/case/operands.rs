//! Mutations of what one instruction or construct reads and computes.

use enumset::{EnumSet, enum_set};
use smallvec::SmallVec;
use strum::VariantArray;

use super::mutant::Mutant;
use crate::choose::Choose;
use crate::ir::edit::Point;
use crate::ir::{
    Alu, AtomicOp, Builder, Defs, Inst, InstKind, Instance, Op, Scalar, Src, Substitution, Type,
    ValueType,
};

/// The operations that keep a value within a range.
#[rustfmt::skip]
const GUARDS: EnumSet<Op> = enum_set!(
    Op::Select | Op::Iand | Op::Ior | Op::Irem | Op::Ishr | Op::Iabs | Op::Imin | Op::Imax
        | Op::Iclamp | Op::Fabs | Op::Fmin | Op::Fmax | Op::Fclamp
);

/// Replaces a guard by what it guards, which is defined if the data never needed the guard.
pub fn drop_guard(mutant: &mut Mutant) -> Option<()> {
    let is_guard =
        |inst: &Inst| matches!(&inst.kind, InstKind::Alu(alu) if GUARDS.contains(alu.op));
    let (at, id) = mutant.instruction(is_guard)?;
    let function = mutant.function(at);
    let (defs, Inst { dest, kind, .. }) = (Defs::new(function), &function.insts[id]);
    let dest = (*dest)?;
    let mut guarded = kind.srcs();
    guarded
        .retain(|&mut src| defs.src_type(src) == dest.ty && defs.constant(function, src).is_none());
    let mut substitution = Substitution::default();
    substitution.insert(dest.id, mutant.pick(guarded)?);
    mutant.function(at).substitute(&substitution);
    Some(())
}

/// Replaces an operand by any value of its type. That is often another operand of the same
/// instruction, because many rewrite rules are about equal operands.
pub fn replace(mutant: &mut Mutant) -> Option<()> {
    let mut operand = mutant.operand(|_| true)?;
    let function = mutant.function(operand.at);
    let (defs, mut others) = (Defs::new(function), function.insts[operand.inst].kind.srcs());
    others.retain(|&mut other| other != operand.src && defs.src_type(other) == operand.ty);
    let other = if mutant.one_in(3) { mutant.pick(others) } else { None };
    let src = other.or_else(|| mutant.value(&mut operand.at, operand.ty))?;
    mutant.set_operand(operand, src);
    Some(())
}

/// Replaces the condition or selector of a construct.
pub fn replace_condition(mutant: &mut Mutant) -> Option<()> {
    let mut conditions = Vec::new();
    for (id, function) in &mutant.case.module.functions {
        function.body.for_each_construct(&mut |before, construct| {
            let block = construct.kind.condition_block(before);
            conditions
                .extend(construct.kind.condition().map(|src| (id, block, construct.merge, src)));
        });
    }
    let (id, block, merge, old) = mutant.pick(conditions)?;
    let function = &mut mutant.case.module.functions[id];
    let ty = Defs::new(function).src_type(old).data()?;
    let mut at = Point { function: id, block, position: Builder::at_end(function, block).position };
    let depth = mutant.below(3);
    let new = mutant.expression(&mut at, ty, depth, &mut None)?;
    *mutant.function(at).body.find_construct_mut(merge)?.1.kind.condition_mut()? = new;
    Some(())
}

/// Replaces an operand by a new expression, of which the old operand is usually a part.
pub fn compute(mutant: &mut Mutant) -> Option<()> {
    let mut operand = mutant.operand(|ty| ty.data().is_some_and(|ty| ty.scalar().is_some()))?;
    let (ty, depth) = (operand.ty.data()?, 1 + mutant.below(2));
    let src = mutant.expression(&mut operand.at, ty, depth, &mut Some((operand.src, ty)))?;
    mutant.set_operand(operand, src);
    Some(())
}

/// Changes an operation to another that takes the same operands, or changes how it takes them.
pub fn change_operation(mutant: &mut Mutant) -> Option<()> {
    let (at, id) = mutant
        .instruction(|inst| matches!(inst.kind, InstKind::Alu(_) | InstKind::Atomic { .. }))?;
    let function = mutant.function(at);
    let (defs, Inst { dest, mut kind, .. }) = (Defs::new(function), function.insts[id].clone());
    match &mut kind {
        InstKind::Atomic { op, .. } => *op = *mutant.pick(AtomicOp::VARIANTS)?,
        InstKind::Alu(Alu { op, exact, operands }) => match mutant.below(6) {
            0 => operands.reverse(),
            1 => *exact = !*exact,
            _ => {
                let types = Vec::from_iter(operands.iter().map(|&src| defs.src_type(src)));
                let result: ValueType = dest?.ty;
                let fits = |other: &Op| other.signature().check(&types, result).is_ok();
                *op = mutant.pick((EnumSet::all() - *op).iter().filter(fits))?;
            }
        },
        _ => return None,
    }
    mutant.function(at).insts[id].kind = kind;
    Some(())
}

impl Mutant<'_, '_> {
    /// Inserts operations up to `depth` deep, and gives their result. The first leaf that has the
    /// type of `kept` takes it.
    pub(super) fn expression(
        &mut self,
        at: &mut Point,
        ty: Type,
        depth: usize,
        kept: &mut Option<(Src, Type)>,
    ) -> Option<Src> {
        if depth == 0 {
            let kept = kept.take_if(|&mut (_, kept)| kept == ty);
            return kept.map(|(src, _)| src).or_else(|| self.value(at, ty.into()));
        }
        // The operands of a comparison or a conversion take the lane type of a value in use.
        let scalar = self.operand(|ty| ty.shape().is_some()).and_then(|used| used.ty.shape());
        let scalar = scalar.map_or(Scalar::U32, |shape| shape.scalar);
        let free = Instance { scalar, target: scalar, counts: [1 + self.below(4) as u8; 3] };
        let giving = |op: Op| Some((op, op.signature().giving(ty, free)?));
        let (op, instance) = self.pick(EnumSet::<Op>::all().iter().filter_map(giving))?;
        let mut operands = SmallVec::<[Src; 4]>::new();
        for ty in op.signature().operand_types(instance) {
            let depth = self.below(depth);
            operands.push(self.expression(at, ty, depth, kept)?);
        }
        Some(self.build(at, |builder| builder.alu(op, ty, &operands)).src())
    }
}
