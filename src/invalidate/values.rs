//! Breaks the rules on constants, operations and temp registers.

use super::Stages::{All, Compute, Fragment};
use super::{Breaker, Row};
use crate::ir::{
    Alu, Axis, Defs, Input, Inst, InstKind, Lanes, Mask, Mode, Op, Pointer, Scalar, Scan, Src,
    SubgroupOp, Temp, TempRef, Type, ValueType,
};

pub(super) const ROWS: &[Row] = &[
    ("const-lanes", All, const_lanes),
    ("unused-bits", All, unused_bits),
    ("alu-signature", All, alu_signature),
    ("alu-exact", All, alu_exact),
    ("derivative-type", Fragment, derivative_type),
    ("subgroup-type", Compute, subgroup_type),
    ("temp-index", All, temp_index),
    ("temp-type", All, temp_type),
    ("write-mask", All, write_mask),
];

fn lane_type(ty: ValueType) -> Option<Scalar> {
    ty.data()?.scalar()
}

fn const_lanes(b: &mut Breaker) {
    b.seek_kind(|kind| matches!(kind, InstKind::Const(_)), |b| b.zero(Scalar::F32.by(2)));
    let way = b.below(3);
    let InstKind::Const(lanes) = &mut b.inst().kind else { unreachable!("a constant was sought") };
    match way {
        0 => lanes.push(0),
        1 => _ = lanes.pop(),
        _ => b.repeat_as(Pointer { mode: Mode::FunctionTemp, pointee: Scalar::U32.into() }),
    }
}

/// A mask of one bit that lies above the width of `scalar`.
fn stray_bit(b: &mut Breaker, scalar: Scalar) -> u64 {
    1 << if b.flip() { b.pick(scalar.bits()..64) } else { scalar.bits() }
}

fn unused_bits(b: &mut Breaker) {
    match b.below(4) {
        0 => stray_bit_in_constant(b),
        1 => {
            let id = b.seek_texture();
            let channel = b.texture(id).format.channel();
            let bit = stray_bit(b, channel);
            let texels = &mut b.texture(id).texels.0;
            texels.pop();
            texels.push(bit);
        }
        way => {
            let scalar = b.pick(Scalar::U8 | Scalar::I16 | Scalar::F16 | Scalar::F32);
            let ty = b.module().types.structure(&[Scalar::U64.into(), scalar.into()]);
            let bit = stray_bit(b, scalar);
            if way == 2 {
                let id = b.declare(Mode::ShaderTemp, ty);
                b.variable(id).initializer = Some([0, bit].into());
            } else {
                // Data that is too short is repeated. So `[bit]` fills both members, and is valid
                // for the `u64` but too wide for the second member.
                let (id, lanes) = (b.declare(Mode::Ssbo, ty), b.pick([vec![0, bit], vec![bit]]));
                b.case.data.insert(id, Input::Lanes(Lanes(lanes)));
            }
        }
    }
}

fn stray_bit_in_constant(b: &mut Breaker) {
    let narrow = |inst: &Inst| lane_type(inst.dest?.ty).filter(|scalar| scalar.bits() < 64);
    let wanted = |inst: &Inst| matches!(inst.kind, InstKind::Const(_)) && narrow(inst).is_some();
    b.seek(|inst, _| wanted(inst), |b| b.zero(Scalar::Bool));
    let scalar = narrow(b.inst()).expect("a narrow constant was sought");
    let (bit, lane) = (stray_bit(b, scalar), b.below(16));
    let InstKind::Const(lanes) = &mut b.inst().kind else { unreachable!("a constant was sought") };
    let lane = lane % lanes.len();
    lanes[lane] |= bit;
}

fn alu<'a>(b: &'a mut Breaker) -> &'a mut Alu {
    let InstKind::Alu(alu) = &mut b.inst().kind else { unreachable!("an operation was sought") };
    alu
}

fn alu_signature(b: &mut Breaker) {
    b.seek_kind(|kind| matches!(kind, InstKind::Alu(_)), Breaker::add_mov);
    b.fork();
    match b.below(4) {
        0 => b.retype_any_operand(),
        1 => {
            let Inst { dest, .. } = *b.inst();
            let shape = b.other_shape(dest.expect("an operation has a result").ty);
            b.inst().dest = Some(b.function().new_value(shape));
        }
        2 => {
            let arity = alu(b).operands.len();
            let rivals = enumset::EnumSet::<Op>::all().into_iter();
            alu(b).op = b.pick(rivals.filter(|op| op.signature().arity() == arity));
        }
        _ => {}
    }
    // Some changes give another valid instruction. A change of arity never does.
    let (Alu { op, operands, .. }, dest) = (alu(b).clone(), b.inst().dest);
    let types: Vec<_> = operands.iter().map(|&src| b.type_of(src)).collect();
    if op.signature().check(&types, dest.expect("an operation has a result").ty).is_ok() {
        if b.flip() { alu(b).operands.push(operands[0]) } else { _ = alu(b).operands.pop() }
    }
}

fn alu_exact(b: &mut Breaker) {
    let is_float = |ty| lane_type(ty).is_some_and(Scalar::is_float);
    let wanted = |inst: &Inst, defs: &Defs| {
        let operands = inst.kind.srcs().into_iter().map(|src| defs.src_type(src));
        matches!(inst.kind, InstKind::Alu(_))
            && !operands.chain(inst.dest.map(|dest| dest.ty)).any(is_float)
    };
    b.seek(wanted, |b| {
        let value = b.zero(Scalar::I32);
        b.mov(value)
    });
    alu(b).exact = true;
}

fn derivative_type(b: &mut Breaker) {
    let add = |b: &mut Breaker, scalars| {
        let shape = b.shape_of(scalars);
        let value = b.zero(shape).src();
        b.value(shape, InstKind::Derivative { axis: Axis::X, value });
    };
    if b.flip() {
        return add(b, !Scalar::F32);
    }
    let is_derivative = |kind: &InstKind| matches!(kind, InstKind::Derivative { .. });
    b.seek_kind(is_derivative, |b| add(b, Scalar::F32.into()));
    b.retype_result();
}

fn subgroup_type(b: &mut Breaker) {
    let add = |b: &mut Breaker, op, scan, scalars| {
        let shape = b.shape_of(scalars);
        let operands = [b.zero(shape).src()][..].into();
        b.value(shape, InstKind::Subgroup { op, scan, operands });
    };
    let words = Scalar::I32 | Scalar::U32;
    match b.below(4) {
        0 => add(b, SubgroupOp::Add, Scan::Reduce, !words),
        1 => add(b, SubgroupOp::First, Scan::Inclusive, words),
        2 => add(b, SubgroupOp::Shuffle, Scan::Reduce, words),
        _ => {
            let is_subgroup = |kind: &InstKind| matches!(kind, InstKind::Subgroup { .. });
            b.seek_kind(is_subgroup, |b| add(b, SubgroupOp::Max, Scan::Exclusive, words));
            b.retype_result();
        }
    }
}

fn temp_ref(kind: &mut InstKind) -> &mut TempRef {
    match kind {
        InstKind::ReadTemp(temp) | InstKind::WriteTemp { to: temp, .. } => temp,
        _ => unreachable!("an access to a temp register was sought"),
    }
}

/// Reads or writes a new temp register.
fn add_temp_access(b: &mut Breaker, writes: bool) {
    let (shape, length) = (b.shape(), b.pick([None, Some(1), Some(3)]));
    let temp = b.function().temps.push(Temp { shape, length });
    let to = TempRef { temp, offset: 0, relative: None };
    if writes {
        let value = b.zero(shape).src();
        b.effect(InstKind::WriteTemp { to, value, mask: Mask::whole(shape) });
    } else {
        b.value(shape, InstKind::ReadTemp(to));
    }
}

/// Goes to a read or a write of a temp register, and says whether it is a write.
fn seek_temp_access(b: &mut Breaker) -> bool {
    let writes = b.flip();
    let wanted = |kind: &InstKind| match kind {
        InstKind::ReadTemp(_) => !writes,
        kind => writes && matches!(kind, InstKind::WriteTemp { .. }),
    };
    b.seek_kind(wanted, |b| add_temp_access(b, writes));
    writes
}

fn temp_index(b: &mut Breaker) {
    seek_temp_access(b);
    let temp = temp_ref(&mut b.inst().kind).temp;
    let length = b.function().temps[temp].length;
    if b.flip() {
        temp_ref(&mut b.inst().kind).offset = length.unwrap_or(1);
    } else {
        let address = if length.is_some() { b.non_index() } else { b.zero(Scalar::U32).src() };
        temp_ref(&mut b.inst().kind).relative = Some(address);
    }
}

fn temp_type(b: &mut Breaker) {
    if seek_temp_access(b) {
        let value = b.inst().kind.srcs().len() - 1;
        b.retype_operand(value);
    } else {
        b.retype_result();
    }
}

fn written(kind: &mut InstKind) -> (Src, &mut Mask) {
    match kind {
        InstKind::Store { value, mask, .. } | InstKind::WriteTemp { value, mask, .. } => {
            (*value, mask)
        }
        _ => unreachable!("a write was sought"),
    }
}

fn write_mask(b: &mut Breaker) {
    if b.flip() {
        b.seek_kind(|kind| matches!(kind, InstKind::Store { .. }), Breaker::add_store);
    } else {
        let is_write = |kind: &InstKind| matches!(kind, InstKind::WriteTemp { .. });
        b.seek_kind(is_write, |b| add_temp_access(b, true));
    }
    let (value, &mut Mask(bits)) = written(&mut b.inst().kind);
    let lanes = b.type_of(value).data().and_then(Type::shape).map_or(1, |shape| shape.lanes);
    *written(&mut b.inst().kind).1 = Mask(b.pick([bits | 1 << lanes, 0]));
}
