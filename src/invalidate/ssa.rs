//! Breaks the rules on SSA registers.

use super::{Breaker, Row, Stages::All};
use crate::ir::edit::Point;
use crate::ir::{
    Cfg, Defs, Dimension, ImageOp, Inst, InstKind, Mode, Pointer, Scalar, Src, Swizzle, Type,
    Value, ValueId, ValueType,
};

pub(super) const ROWS: &[Row] = &[
    ("ssa-dimension", All, ssa_dimension),
    ("ssa-defined", All, ssa_defined),
    ("ssa-assigned-once", All, ssa_assigned_once),
    ("ssa-dominance", All, ssa_dominance),
    ("ssa-aggregate", All, ssa_aggregate),
    ("swizzle-range", All, swizzle_range),
    ("handle-source", All, handle_source),
    ("result-presence", All, result_presence),
];

/// Picks an operand of the cursor's function that reads a register of a `wanted` type. Gives its index
/// among all operands, the operand, and that type. If there is none, one of type `u32x2` is added.
fn seek_operand(b: &mut Breaker, wanted: impl Fn(ValueType) -> bool) -> (usize, Src, ValueType) {
    let find = |b: &mut Breaker| {
        let (function, mut all) = (b.function(), Vec::new());
        let defs = Defs::new(function);
        function.for_each_src_mut(|src| all.push((all.len(), *src, defs.value_type(src.value))));
        all.retain(|&(_, _, register)| wanted(register));
        all
    };
    let mut found = find(b);
    if found.is_empty() {
        let pair = b.zero(Scalar::U32.by(2));
        b.mov(pair);
        found = find(b);
    }
    b.pick(found)
}

fn replace_operand(b: &mut Breaker, index: usize, new: Src) {
    let mut indices = 0..;
    b.function().for_each_src_mut(|src| {
        if indices.next() == Some(index) {
            *src = new;
        }
    });
}

fn ssa_dimension(b: &mut Breaker) {
    let (index, src, register) = seek_operand(b, |_| true);
    let past_the_count = ValueId::from_u32(b.function().value_count);
    let new = match b.below(5) {
        0 | 1 if register.is_vector() => Src::scalar(src.value),
        0 | 1 => Src::vector(src.value, Swizzle::new([0])),
        2 => Src { dimension: Dimension::None, ..src },
        3 => Src { value: past_the_count, ..src },
        _ => {
            let dest = Value { id: past_the_count, ty: b.shape().into() };
            b.build(|builder| builder.insert(Some(dest), InstKind::Undef));
            return;
        }
    };
    replace_operand(b, index, new);
}

fn ssa_defined(b: &mut Breaker) {
    let (index, src, register) = seek_operand(b, |_| true);
    if b.flip() {
        b.function().retain_insts(|_, inst| inst.dest.is_none_or(|dest| dest.id != src.value));
    } else {
        let value = b.function().new_value(register).id;
        replace_operand(b, index, Src { value, ..src });
    }
}

/// Whether `undef` may stand in for a register of this type.
fn is_plain(ty: ValueType) -> bool {
    ty.data().is_some_and(|ty| !ty.is_handle())
}

fn ssa_assigned_once(b: &mut Breaker) {
    b.seek(|inst, _| inst.dest.is_some_and(|dest| is_plain(dest.ty)), Breaker::add_mov);
    let Inst { dest, mut kind, .. } = b.inst().clone();
    if b.flip() {
        b.go_into_function(b.at.function);
        kind = InstKind::Undef;
    }
    b.build(|builder| builder.insert(dest, kind));
}

fn ssa_dominance(b: &mut Breaker) {
    match b.below(5) {
        0 => use_out_of_reach(b),
        1 => define_too_late(b),
        2 => {
            let value = b.add_mov();
            b.at.position -= 1;
            b.set_operand(0, value.src());
        }
        3 => {
            let value = define_in_one_arm(b, Scalar::Bool);
            b.add_if();
            let condition = b.construct_before(b.at.block).condition_mut();
            *condition.expect("an `if` has a condition") = value.src();
        }
        _ => {
            let shape = b.shape();
            let (partial, whole) = (define_in_one_arm(b, shape), b.zero(shape));
            if b.flip() {
                b.phi(partial, whole)
            } else {
                b.phi(whole, partial)
            };
        }
    }
}

/// Defines a register in one arm of a new `if` or `switch`, and goes to just after that.
fn define_in_one_arm(b: &mut Breaker, ty: impl Into<Type>) -> Value {
    let arms = if b.flip() { b.add_if() } else { b.add_switch() };
    let (after, arm) = (b.at, b.pick(arms));
    b.go_to_start(arm);
    let value = b.zero(ty);
    b.at = after;
    value
}

/// Reads a register whose block does not dominate the cursor's.
fn use_out_of_reach(b: &mut Breaker) {
    let here = b.at.block;
    let (function, mut hidden) = (b.function(), Vec::new());
    let cfg = Cfg::new(function);
    function.for_each_inst(|block, _, inst| {
        let dest = inst.dest.filter(|dest| dest.ty.shape().is_some());
        hidden.extend(dest.filter(|_| !cfg.dominates(block, here)));
    });
    let value = b.prefer(hidden).unwrap_or_else(|| define_in_one_arm(b, Scalar::I32));
    b.mov(value);
}

/// Makes an operation read a constant that comes just after it.
fn define_too_late(b: &mut Breaker) {
    b.seek_kind(|kind| matches!(kind, InstKind::Alu(_)), Breaker::add_mov);
    let (user, srcs) = (b.at, b.inst().kind.srcs());
    let index = b.below(srcs.len());
    let ty = b.type_of(srcs[index]).data().expect("an operation reads data");
    b.at = Point { position: user.position + 1, ..user };
    let late = b.zero(ty);
    b.at = user;
    b.set_operand(index, late.src());
}

fn ssa_aggregate(b: &mut Breaker) {
    let shape = b.shape().scalar.by(4);
    let ty = b.module().types.array(shape.into(), 64);
    if b.flip() {
        b.value(ty, InstKind::Undef);
    } else {
        let pointer = b.pointer_to_new(Mode::FunctionTemp, ty);
        b.load(pointer);
    }
}

fn swizzle_range(b: &mut Breaker) {
    let lanes = |ty: ValueType| ty.shape().map_or(1, |shape| shape.lanes);
    let (index, src, register) = seek_operand(b, |ty| matches!(lanes(ty), 2 | 3));
    let mut picked: Vec<u8> = src.swizzle().expect("a vector operand").lanes().collect();
    let position = b.below(picked.len());
    picked[position] = b.pick(lanes(register)..4);
    replace_operand(b, index, Src::vector(src.value, Swizzle::new(picked)));
}

fn handle_source(b: &mut Breaker) {
    let ty = b.handle_type();
    let mode = b.pick([Mode::Uniform, Mode::FunctionTemp]);
    let variable = b.declare_handle(mode, ty);
    let pointer = b.pointer_to(variable);
    match b.below(5) {
        0 => b.value(ty, InstKind::Undef),
        1 => b.value(Pointer { mode, pointee: ty }, InstKind::Undef),
        2 => b.cast(pointer, mode),
        3 => b.merge(pointer, pointer),
        _ => {
            let handle = b.load(pointer);
            b.phi(handle, handle)
        }
    };
}

fn result_presence(b: &mut Breaker) {
    let may_omit = |kind: &InstKind| match kind {
        InstKind::Image(access) => matches!(access.op, ImageOp::Atomic { .. }),
        kind => matches!(kind, InstKind::Atomic { .. }),
    };
    if b.flip() {
        b.seek(|inst, _| inst.dest.is_some() && !may_omit(&inst.kind), Breaker::add_mov);
        b.fork();
        b.inst().dest = None;
    } else {
        b.seek(|inst, _| inst.dest.is_none() && !may_omit(&inst.kind), Breaker::add_store);
        let shape = b.shape();
        b.inst().dest = Some(b.function().new_value(shape));
    }
}
