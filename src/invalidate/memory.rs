//! Breaks the rules on pointers and the accesses through them.

use strum::VariantArray;

use super::Stages::{All, Compute};
use super::samples::pointee;
use super::{Breaker, Row};
use crate::ir::{
    AtomicOp, Deref, Direction, Inst, InstKind, Mode, Pointer, Scalar, Src, Type, Value,
};

pub(super) const ROWS: &[Row] = &[
    ("deref-phi-mode", All, deref_phi_mode),
    ("deref-type", All, deref_type),
    ("deref-index", All, deref_index),
    ("deref-cast", All, deref_cast),
    ("select-type", All, select_type),
    ("access-type", All, access_type),
    ("read-only-write", All, read_only_write),
    ("const-in-write", All, const_in_write),
    ("atomic-mode", All, atomic_mode),
    ("atomic-operands", Compute, atomic_operands),
];

impl Breaker<'_, '_> {
    pub fn seek_select(&mut self) {
        let is_select = |kind: &InstKind| matches!(kind, InstKind::SelectPointer { .. });
        self.seek_kind(is_select, |b| {
            let pointer = b.pointer_to_local();
            b.select(pointer, pointer)
        });
    }

    /// An atomic's operation, value and comparand.
    pub fn atomic_parts(&mut self, ty: impl Into<Type>) -> (AtomicOp, Src, Option<Src>) {
        let (&op, value) = (self.pick(AtomicOp::VARIANTS), self.zero(ty).src());
        (op, value, (op == AtomicOp::CompareExchange).then_some(value))
    }

    /// An atomic on a new variable.
    pub fn add_atomic(&mut self, mode: Mode) {
        let scalar = self.pick([Scalar::U32, Scalar::I32]);
        let pointer = self.pointer_to_new(mode, scalar);
        self.atomic_on(pointer);
    }

    fn atomic_on(&mut self, pointer: Value) {
        let (op, value, comparand) = self.atomic_parts(pointee(pointer));
        self.effect(InstKind::Atomic { op, pointer: pointer.src(), value, comparand });
    }

    /// Follows a pointer a few steps inward.
    fn wander(&mut self, pointer: Value) -> Value {
        (0..self.below(3)).fold(pointer, |pointer, _| self.descend(pointer))
    }
}

fn deref_phi_mode(b: &mut Breaker) {
    if b.below(4) == 3 {
        let merge = b.seek_construct(|kind| kind.condition().is_some(), Breaker::add_construct);
        let pointer = b.pointer_to_new(Mode::FunctionTemp, Scalar::Bool);
        *b.construct_before(merge).condition_mut().expect("a condition was sought") = pointer.src();
        return;
    }
    let input = (!b.is_compute()).then_some(Mode::ShaderIn);
    let mode = b.pick([Mode::Uniform, Mode::ShaderOut].into_iter().chain(input));
    let pointer = b.pointer_in(mode);
    let pointer = b.wander(pointer);
    b.merge(pointer, pointer);
}

/// An element or member of a new local.
fn add_step(b: &mut Breaker) {
    let shape = b.shape();
    let ty = b.aggregate_of(shape);
    let pointer = b.pointer_to_new(Mode::FunctionTemp, ty);
    b.descend(pointer);
}

fn result_pointer(b: &mut Breaker) -> Pointer {
    b.inst().dest.and_then(|dest| dest.ty.pointer()).expect("a deref was sought")
}

fn deref_type(b: &mut Breaker) {
    let way = b.below(6);
    let wanted = |kind: &InstKind| match kind {
        InstKind::Deref(Deref::Var(_)) => way < 3,
        kind => matches!(kind, InstKind::Deref(Deref::Element { .. } | Deref::Field { .. })),
    };
    b.seek_kind(wanted, add_step);
    let result @ Pointer { mode, pointee } = result_pointer(b);
    match way {
        0 => {
            let mode = *b.pick(Mode::VARIANTS.iter().filter(|&&other| other != mode));
            b.repeat_as(Pointer { mode, pointee });
        }
        1 => {
            let pointee = b.other_shape(pointee).into();
            b.repeat_as(Pointer { mode, pointee });
        }
        2 => b.retype_result(),
        3 => b.retype_operand(0),
        way => {
            let (parent, index) = (b.inst().kind.srcs()[0], b.zero(Scalar::U32).src());
            let ty = b.type_of(parent).pointer().expect("a parent is a pointer").pointee;
            let step = match ty {
                Type::Struct(_) if way == 4 => Deref::Element { parent, index },
                Type::Struct(id) => {
                    Deref::Field { parent, member: b.module().types.members(id).len() as u32 }
                }
                _ => Deref::Field { parent, member: 0 },
            };
            b.value(result, InstKind::Deref(step));
        }
    }
}

fn deref_index(b: &mut Breaker) {
    b.seek_kind(
        |kind| matches!(kind, InstKind::Deref(Deref::Element { .. })),
        |b| {
            let vector = b.pointer_to_new(Mode::FunctionTemp, Scalar::F32.by(3));
            b.descend(vector)
        },
    );
    let index = b.non_index();
    b.set_operand(1, index);
}

fn deref_cast(b: &mut Breaker) {
    let modes = [Mode::Ssbo, Mode::Global, Mode::Constant, Mode::Ubo, Mode::ShaderTemp];
    let mode = b.pick(modes);
    let parent = b.pointer_in(mode);
    let parent = b.wander(parent);
    let (ty, mut parent) = (pointee(parent), parent.src());
    let mut result = Pointer { mode, pointee: ty };
    match b.below(3) {
        0 => {
            let by_address =
                |other| mode == Mode::Ssbo && matches!(other, Mode::Global | Mode::Constant);
            let others =
                Mode::VARIANTS.iter().filter(|&&other| other != mode && !by_address(other));
            result.mode = *b.pick(others);
        }
        1 => {
            let mut other = b.other_shape(ty);
            if ty.scalar().is_some_and(|own| own.is_int() && own.bits() == other.scalar.bits()) {
                // A change of signedness alone would be a valid cast.
                other.scalar = Scalar::F32;
            }
            result.pointee = other.into();
        }
        _ => parent = b.zero(Scalar::U64).src(),
    }
    b.value(result, InstKind::Deref(Deref::Cast { parent }));
}

fn select_type(b: &mut Breaker) {
    b.seek_select();
    let (Pointer { mode, pointee }, choice) = (result_pointer(b), b.pick(1..=2));
    let other = match b.below(4) {
        0 => return b.retype_result(),
        1 => return b.retype_operand(choice),
        2 if mode == Mode::ShaderTemp => b.pointer_to_new(Mode::FunctionTemp, pointee),
        2 => b.pointer_to_new(Mode::ShaderTemp, pointee),
        _ => {
            let shape = b.other_shape(pointee);
            b.pointer_to_new(Mode::FunctionTemp, shape)
        }
    };
    b.set_operand(choice, other.src());
}

fn access_type(b: &mut Breaker) {
    match b.below(3) {
        0 => {
            b.seek_kind(
                |kind| matches!(kind, InstKind::Load { .. }),
                |b| {
                    let pointer = b.pointer_to_local();
                    b.load(pointer)
                },
            );
            if b.flip() { b.retype_result() } else { b.retype_operand(0) }
        }
        1 => {
            b.seek_kind(|kind| matches!(kind, InstKind::Store { .. }), Breaker::add_store);
            b.retype_any_operand();
        }
        _ => mismatch_copy(b),
    }
}

fn mismatch_copy(b: &mut Breaker) {
    b.seek_kind(
        |kind| matches!(kind, InstKind::Copy { .. }),
        |b| {
            let pointer = b.pointer_to_local().src();
            b.effect(InstKind::Copy { to: pointer, from: pointer });
        },
    );
    if b.below(4) == 3 {
        return b.retype_any_operand();
    }
    let side = b.below(2);
    let src = b.inst().kind.srcs()[side];
    let ty = b.type_of(src).pointer().expect("a copy takes pointers").pointee;
    let shape = b.other_shape(ty);
    let other = b.pointer_to_new(Mode::FunctionTemp, shape);
    b.set_operand(side, other.src());
}

fn read_only_write(b: &mut Breaker) {
    let modes = Mode::VARIANTS.iter().copied().filter(|mode| mode.is_read_only());
    let is_compute = b.is_compute();
    let mode = b.pick(modes.filter(|&mode| !is_compute || mode != Mode::ShaderIn));
    let pointer = b.pointer_in(mode);
    let pointer = b.wander(pointer);
    b.write_through(pointer);
}

fn const_in_write(b: &mut Breaker) {
    let functions = b.case.module.functions.iter();
    let params = functions.flat_map(|(id, function)| function.params.iter().map(move |p| (id, p)));
    // The address of a local cannot be an `out` argument, which is one of the ways to write.
    let is_address = |var| b.case.module.variables[var].ty.is_address();
    let found =
        params.filter(|(_, param)| param.direction == Direction::ConstIn && !is_address(param.var));
    let found = found.map(|(id, param)| (id, param.var)).collect();
    let (function, parameter) = b.prefer(found).unwrap_or_else(|| {
        let (function, shape) = (b.add_function(), b.shape());
        let ty = b.nested(shape);
        (function, b.add_parameter(function, Direction::ConstIn, ty))
    });
    b.go_into_function(function);
    let mut pointer = b.pointer_to(parameter);
    for _ in 0..b.below(4) {
        pointer = match b.below(3) {
            0 => b.descend(pointer),
            1 => b.cast(pointer, Mode::FunctionTemp),
            _ => {
                let local = b.pointer_to_new(Mode::FunctionTemp, pointee(pointer));
                if b.flip() { b.merge(pointer, local) } else { b.merge(local, pointer) }
            }
        };
    }
    b.write_through(pointer);
}

fn atomic_mode(b: &mut Breaker) {
    let mode = b.pick([Mode::FunctionTemp, Mode::ShaderTemp, Mode::Ubo, Mode::Uniform]);
    b.add_atomic(mode);
}

fn atomic_operands(b: &mut Breaker) {
    let mode = b.pick([Mode::Ssbo, Mode::Shared]);
    let way = b.below(4);
    if way == 0 {
        let shape =
            b.pick([Scalar::F32.by(1), Scalar::U64.by(1), Scalar::I16.by(1), Scalar::U32.by(2)]);
        let pointer = b.pointer_to_new(mode, shape);
        return b.atomic_on(pointer);
    }
    b.seek_kind(|kind| matches!(kind, InstKind::Atomic { .. }), |b| b.add_atomic(mode));
    let Inst { kind: InstKind::Atomic { value, comparand, .. }, .. } = b.inst() else {
        unreachable!("an atomic was sought")
    };
    match (way, *value) {
        (1, value) => *comparand = comparand.xor(Some(value)),
        (2, _) => b.retype_any_operand(),
        (_, value) => {
            let ty = b.type_of(value);
            let other = b.other_shape(ty);
            b.repeat_as(other);
        }
    }
}
