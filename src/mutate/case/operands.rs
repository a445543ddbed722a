//! Mutations of what an instruction reads.

use enumset::{EnumSet, enum_set};

use super::mutant::{Mutant, NEAREST, Operand};
use crate::choose::Choose;
use crate::ir::edit::{Point, is_repeatable};
use crate::ir::{
    Builder, Composite, ConstructKind, Inst, InstKind, Op, PhiSource, Region, Src, Substitution,
    Type, Value, ValueType,
};

/// The operations that keep a value within a range.
#[rustfmt::skip]
const GUARDS: EnumSet<Op> = enum_set!(
    Op::Select | Op::Iand | Op::Ior | Op::Irem | Op::Ishr | Op::Iabs | Op::Imin | Op::Imax
        | Op::Iclamp | Op::Fabs | Op::Fmin | Op::Fmax | Op::Fclamp | Op::Ffloor
);

/// Replaces a guard by what it guards, which is defined if the data never needed the guard.
pub fn drop_guard(mutant: &mut Mutant) -> Option<()> {
    let is_guard =
        |inst: &Inst| matches!(&inst.kind, InstKind::Alu(alu) if GUARDS.contains(alu.op));
    let (at, id) = mutant.instruction(is_guard)?;
    let (defs, function) = (mutant.defs(at), mutant.function(at));
    let (dest, mut guarded) = (function.insts[id].dest?, function.insts[id].kind.srcs());
    guarded
        .retain(|&mut src| defs.src_type(src) == dest.ty && defs.constant(function, src).is_none());
    let mut substitution = Substitution::default();
    substitution.insert(dest.id, mutant.pick(guarded)?);
    mutant.function(at).substitute(&substitution);
    Some(())
}

/// Replaces an operand by any value of its type.
pub fn replace(mutant: &mut Mutant) -> Option<()> {
    let operand = mutant.operand(|_| true)?;
    mutant.replace(operand)
}

/// Replaces an operand by a value from anywhere in its function. One from later in a loop is then
/// carried around the loop by a phi, and one from inside a branch comes out through a phi.
pub fn use_later_value(mutant: &mut Mutant) -> Option<()> {
    let operand = mutant.operand(|_| true)?;
    let (mut values, mut earlier) = (Vec::new(), 0);
    mutant.function(operand.at).for_each_inst(|_, id, inst| {
        if id == operand.inst {
            earlier = values.len();
        }
        let fits = |dest: &Value| dest.src().fitted(dest.ty, operand.ty).is_some();
        // An instruction that repair repeats might come to feed itself, and be repeated for ever.
        values.extend(inst.dest.filter(|dest| !is_repeatable(inst) && fits(dest)));
    });
    let nearest = values.into_iter().skip(earlier.saturating_sub(NEAREST / 2)).take(2 * NEAREST);
    let value = mutant.pick(nearest)?;
    let src = mutant.fit(value, operand.ty)?;
    mutant.set_operand(operand, src);
    mutant.repair(operand.at);
    Some(())
}

/// Replaces an operand by a new expression, of which the old operand is usually a part.
pub fn compute(mutant: &mut Mutant) -> Option<()> {
    let mut operand = mutant.operand(|ty| ty.data().is_some_and(|ty| ty.scalar().is_some()))?;
    let (ty, depth) = (operand.ty.data()?, 1 + mutant.below(2));
    let src = mutant.expression(&mut operand.at, ty, depth, Some((operand.src, ty)))?;
    mutant.set_operand(operand, src);
    Some(())
}

/// Replaces an operand by a select or a phi of itself and another value.
pub fn choose_between(mutant: &mut Mutant) -> Option<()> {
    let wants_pointer = mutant.one_in(2);
    let mut operand = mutant.operand(|ty| ty.pointer().is_some() == wants_pointer)?;
    let (at, ty) = (&mut operand.at, operand.ty);
    let near = mutant.one_in(2).then(|| mutant.near_copy(at, operand.src)).flatten();
    let mut choices = [operand.src, near.or_else(|| mutant.value(at, ty))?];
    choices.rotate_left(mutant.below(2));
    let (condition, [then, otherwise]) = (mutant.condition(at)?, choices);
    let select = match ty {
        ValueType::Pointer(_) => Some(InstKind::SelectPointer { condition, then, otherwise }),
        ValueType::Data(Type::Array(_) | Type::Struct(_)) => {
            Some(InstKind::Composite(Composite::Select { condition, then, otherwise }))
        }
        ValueType::Data(Type::Shape(shape)) if shape.lanes == 1 => {
            Some(InstKind::alu(Op::Select, &[condition, then, otherwise]))
        }
        ValueType::Data(_) => None,
    };
    let chosen = match select.filter(|_| mutant.one_in(2)) {
        Some(select) => mutant.build(at, |builder| builder.value(ty, select)),
        None => {
            let arms = [(); 2].map(|()| mutant.function(*at).new_block());
            let sources =
                arms.into_iter().zip(choices).map(|(block, src)| PhiSource { block, src });
            let [then, otherwise] = arms.map(Region::new);
            let kind = ConstructKind::If { condition, then, otherwise };
            at.insert_construct(&mut mutant.case.module, kind);
            Builder::at(mutant.function(*at), at.block, 0)
                .value(ty, InstKind::Phi(sources.collect()))
        }
    };
    mutant.set_operand(operand, chosen.src());
    Some(())
}

/// Puts an operand into an array or struct in a register, and takes a part out again.
pub fn through_composite(mutant: &mut Mutant) -> Option<()> {
    let mut operand = mutant.operand(|ty| ty.data().is_some_and(|ty| ty.scalar().is_some()))?;
    let (at, ty, length) = (&mut operand.at, operand.ty.data()?, 2 + mutant.below(2));
    let types = &mut mutant.case.module.types;
    let [array, structure] = [types.array(ty, length as u32), types.structure(&vec![ty; length])];
    let mut parts = (0..length).map(|_| mutant.value(at, ty.into())).collect::<Option<Vec<_>>>()?;
    let (outer, position) =
        (if mutant.one_in(3) { structure } else { array }, mutant.below(length));
    parts[position] = operand.src;
    let mut whole =
        mutant.add(at, Some(outer), InstKind::Composite(Composite::Construct(parts)))?.src();
    if mutant.one_in(2) {
        let mut path = vec![mutant.below(length) as u32];
        path.extend(mutant.one_in(2).then_some(0).filter(|_| operand.ty.is_vector()));
        let part = mutant.case.module.types.part_at(outer, &path)?.ty;
        let insert =
            Composite::Insert { whole, part: mutant.value(at, part.into())?, path: path.into() };
        whole = mutant.add(at, Some(outer), InstKind::Composite(insert))?.src();
    }
    let taken = match outer == array && mutant.one_in(2) {
        true => Composite::Index { array: whole, index: mutant.index(at, length as u64)? },
        false => Composite::Extract { whole, path: [position as u32].into() },
    };
    let part = mutant.add(at, Some(ty), InstKind::Composite(taken))?;
    mutant.set_operand(operand, part.src());
    Some(())
}

impl Mutant<'_, '_> {
    /// Computes an operand again, but with one thing changed.
    fn near_copy(&mut self, at: &mut Point, src: Src) -> Option<Src> {
        let id = self.defs(*at).inst(src.value);
        let Inst { dest, kind, .. } = self.function(*at).insts[id].clone();
        if kind.is_phi() || !kind.any_src(|_| true) {
            return None;
        }
        let (before, dest) = (*at, self.function(*at).new_value(dest?.ty));
        let copy = self.build(at, |builder| builder.insert(Some(dest), kind));
        // An unchanged copy will do as well.
        let _ = self.vary(before, copy);
        *at = self.after(at.function, copy)?;
        Some(src.through(dest.src()))
    }

    /// Gives an operand another value. That is often another operand of the same instruction,
    /// because many rewrite rules are about equal operands.
    pub(super) fn replace(&mut self, mut operand: Operand) -> Option<()> {
        let Operand { src: old, ty, .. } = operand;
        let defs = self.defs(operand.at);
        let src = match self.below(12) {
            0 => self.build(&mut operand.at, |builder| builder.value(ty, InstKind::Undef)).src(),
            1..=3 => {
                let others = self.function(operand.at).insts[operand.inst].kind.srcs().into_iter();
                self.pick(others.filter(|&other| other != old && defs.src_type(other) == ty))?
            }
            4 | 8 if defs.value(old).ty.is_vector() => self.fit(defs.value(old), ty)?,
            5..=7 if ty.shape().is_some() => self.literal(&mut operand.at, ty.data()?)?,
            _ => self.value(&mut operand.at, ty)?,
        };
        self.set_operand(operand, src);
        (src != old).then_some(())
    }
}
