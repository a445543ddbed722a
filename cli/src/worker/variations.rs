//! Cases that differ from a reduced one in one respect. They need not be valid or defined.

use enumset::EnumSet;
use shadersmith::Case;
use shadersmith::ir::{Alu, Defs, InstKind, Op, Scalar, Type, Value, ValueType};

use crate::finding::Group;

/// The case with `edit` made to each instruction that does `op`. The edit gets its first operand's type.
fn edited(case: &Case, op: Op, edit: impl Fn(&mut Alu, &mut Value, ValueType)) -> Case {
    let mut variation = case.clone();
    for function in variation.module.functions.values_mut() {
        let defs = Defs::new(function);
        function.for_each_inst_mut(|inst| match (&mut inst.kind, &mut inst.dest) {
            (InstKind::Alu(alu), Some(dest)) if alu.op == op => {
                edit(alu, dest, defs.src_type(alu.operands[0]));
            }
            _ => {}
        });
    }
    variation
}

/// The cases in which an operation of another family stands for `op`.
pub(super) fn swaps(case: &Case, op: Op) -> impl Iterator<Item = Case> {
    let families = move |other| Group::family(op).zip(Group::family(other));
    let is_other = move |&other: &Op| families(other).is_some_and(|(own, other)| own != other);
    let others = EnumSet::<Op>::all().iter().filter(is_other);
    others.map(move |other| edited(case, op, |alu, _, _| alu.op = other))
}

/// The cases in which a bitcast stands for `op`. When a compiler breaks a value, its
/// validator complains of whatever uses the value, and a bitcast can use one of any type.
pub(super) fn other_consumers(case: &Case, op: Op) -> impl Iterator<Item = Case> {
    EnumSet::<Scalar>::all().iter().map(move |scalar| {
        edited(case, op, |alu, dest, operand| {
            if let Some(shape) = operand.data().and_then(Type::shape) {
                (alu.op, dest.ty) = (Op::Bitcast, scalar.by(shape.lanes).into());
                alu.operands.truncate(1);
            }
        })
    })
}

/// The cases in which every number is 0, every number is 1, and every number is -1.
pub(super) fn other_constants(case: &Case) -> [Case; 3] {
    [0, 1, -1].map(|number: i8| {
        let mut variation = case.clone();
        for function in variation.module.functions.values_mut() {
            function.for_each_inst_mut(|inst| {
                let scalar = inst.dest.and_then(|dest| dest.ty.data()?.scalar());
                let InstKind::Const(lanes) = &mut inst.kind else { return };
                match scalar {
                    Some(float) if float.is_float() => {
                        lanes.fill(float.encode_float(number.into()))
                    }
                    Some(int) if int.is_int() => lanes.fill(int.encode_int(number.into())),
                    _ => {}
                }
            });
        }
        variation
    })
}
