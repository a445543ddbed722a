//! Breaks the rules on functions and calls.

use strum::VariantArray;

use super::{Breaker, Row, Stages::All};
use crate::ir::{
    Cfg, ConstructKind, Direction, FunctionId, InstKind, Jump, Mode, Scalar, Type, ValueType,
};

pub(super) const ROWS: &[Row] = &[
    ("entry-point", All, entry_point),
    ("function-signature", All, function_signature),
    ("call-signature", All, call_signature),
    ("return-value", All, return_value),
    ("missing-return", All, missing_return),
    ("recursion", All, recursion),
    ("call-depth", All, call_depth),
];

/// Goes into a new function that has this result type, and no `return` yet.
fn enter_function(b: &mut Breaker, result: Type) -> FunctionId {
    let function = b.add_function();
    b.go_into_function(function);
    b.function().result = Some(result);
    function
}

/// Adds a function with a parameter and a result, without moving the cursor.
fn add_callee(b: &mut Breaker) -> FunctionId {
    let (place, result, shape) = (b.at, b.value_type(), b.shape());
    let function = enter_function(b, result);
    let (&direction, ty) = (b.pick(Direction::VARIANTS), b.nested(shape));
    b.add_parameter(function, direction, ty);
    b.add_return();
    b.at = place;
    function
}

fn entry_point(b: &mut Breaker) {
    let entry = b.module().entry;
    match b.below(3) {
        0 => b.call(entry),
        1 => {
            let (&direction, ty) = (b.pick(Direction::VARIANTS), b.value_type());
            b.add_parameter(entry, direction, ty);
        }
        _ => {
            let result = b.value_type();
            b.module().entry = enter_function(b, result);
            b.add_return();
        }
    }
}

fn function_signature(b: &mut Breaker) {
    let result = match b.below(3) {
        0 => b.module().types.array(Scalar::F32.into(), 256),
        1 => b.handle_type(),
        _ => {
            let function = b.add_function();
            for _ in 0..256 {
                b.add_parameter(function, Direction::In, Scalar::I32.into());
            }
            return;
        }
    };
    // A `return` of such a value would break a second rule, so the function loops for ever.
    enter_function(b, result);
    let (body, continuing) = (b.region(), b.region());
    b.construct(ConstructKind::Loop { body, continuing, break_if: None });
}

fn call_signature(b: &mut Breaker) {
    let way = b.below(5);
    b.seek(
        |inst, _| match &inst.kind {
            InstKind::Call { args, .. } => !args.is_empty() && (way != 0 || inst.dest.is_some()),
            _ => false,
        },
        |b| {
            let callee = add_callee(b);
            b.call(callee);
        },
    );
    let InstKind::Call { args, .. } = &mut b.inst().kind else { unreachable!("a call was sought") };
    match way {
        0 => b.retype_result(),
        1 => _ = args.pop(),
        2 => args.push(args[0]),
        3 => b.retype_any_operand(),
        _ => {
            // The argument becomes a pointer where a value belongs, or a pointer to another type.
            let args = args.clone();
            let index = b.below(args.len());
            let ty = b.type_of(args[index]);
            let pointee = match ty {
                ValueType::Data(ty) => ty,
                ValueType::Pointer(pointer) => b.other_shape(pointer.pointee).into(),
            };
            let pointer = b.pointer_to_new(Mode::FunctionTemp, pointee);
            b.set_operand(index, pointer.src());
        }
    }
}

fn return_value(b: &mut Breaker) {
    b.seek_kind(
        |kind| matches!(kind, InstKind::Jump(Jump::Return(_))),
        |b| {
            if b.flip() {
                let result = b.value_type();
                enter_function(b, result);
            } else {
                b.go_to_top_level();
                b.enter_if();
            }
            b.add_return();
        },
    );
    let result = b.function().result;
    let value = match result {
        Some(_) if b.flip() => None,
        Some(result) => Some(b.other_than(result)),
        None => Some(b.zero(Scalar::I32).src()),
    };
    b.inst().kind = InstKind::Jump(Jump::Return(value));
}

fn missing_return(b: &mut Breaker) {
    let functions = b.case.module.functions.iter().filter(|(_, function)| {
        function.result.is_some() && Cfg::new(function).is_reachable(function.body.exit())
    });
    if let Some(id) = b.prefer(functions.map(|(id, _)| id).collect()) {
        let function = &mut b.module().functions[id];
        function.blocks[function.body.exit()].insts.pop();
        return;
    }
    let result = b.value_type();
    enter_function(b, result);
    if b.flip() {
        b.enter_if();
        b.add_return();
    }
}

/// Calls through a chain of `length` new functions, and goes into the last.
fn call_chain(b: &mut Breaker, length: usize) {
    for _ in 0..length {
        let next = b.add_function();
        b.call(next);
        b.go_into_function(next);
    }
}

fn recursion(b: &mut Breaker) {
    if b.at.function == b.case.module.entry {
        call_chain(b, 1);
    }
    let (first, others) = (b.at.function, b.below(4));
    call_chain(b, others);
    b.call(first);
}

fn call_depth(b: &mut Breaker) {
    let entry = b.module().entry;
    b.go_into_function(entry);
    call_chain(b, 65);
}
