//! Breaks the rules on addresses.

use super::{Breaker, Row, Stages::All};
use crate::ir::{Address, Direction, InstKind, Mode, Pointer, Scalar, Type, Value};

pub(super) const ROWS: &[Row] =
    &[("address-storage", All, address_storage), ("address-operands", All, address_operands)];

fn address_type(b: &mut Breaker, mode: Mode) -> Type {
    let pointee = b.shape_of(Scalar::INTS).into();
    b.module().types.address(Pointer { mode, pointee })
}

fn address_storage(b: &mut Breaker) {
    let (of_local, of_buffer) = (address_type(b, Mode::FunctionTemp), address_type(b, Mode::Ssbo));
    match b.below(4) {
        0 => b.declare(Mode::ShaderTemp, of_local),
        1 => b.declare(Mode::Ssbo, of_buffer),
        2 => {
            let ty = b.aggregate_of(of_buffer);
            b.declare(Mode::FunctionTemp, ty)
        }
        _ => {
            let (function, direction) =
                (b.add_function(), b.pick([Direction::Out, Direction::InOut]));
            b.add_parameter(function, direction, of_local)
        }
    };
}

/// The address of a new local.
fn add_address(b: &mut Breaker) -> Value {
    let pointer = b.pointer_to_local();
    let ty = b.module().types.address(pointer.ty.pointer().expect("it is a pointer"));
    b.value(ty, InstKind::Address(Address::Of { pointer: pointer.src() }))
}

fn address_operands(b: &mut Breaker) {
    if b.below(4) == 0 {
        let address = add_address(b).src();
        b.value(Scalar::Bool, InstKind::Address(Address::Equal { left: address, right: address }));
        return;
    }
    b.seek_kind(|kind| matches!(kind, InstKind::Address(_)), add_address);
    if b.flip() { b.retype_result() } else { b.retype_any_operand() }
}
