//! Breaks the rules on variables and stages.

use strum::VariantArray;

use super::Stages::{All, Graphics};
use super::{Breaker, Row};
use crate::ir::{
    Axis, Barrier, BuiltinOutput, Direction, Format, InstKind, Interpolation, Jump, List,
    Locations, Matrix, Mode, Pointer, Sampling, Scalar, Scan, SubgroupOp, SystemValue, TextureOp,
    Type, VarId, Variable,
};

pub(super) const ROWS: &[Row] = &[
    ("variable-list", All, variable_list),
    ("variable-qualifier", All, variable_qualifier),
    ("initializer", All, initializer),
    ("external-bool", All, external_bool),
    ("handle-storage", All, handle_storage),
    ("system-value", All, system_value),
    ("builtin-output", Graphics, builtin_output),
    ("io-type", Graphics, io_type),
    ("io-locations", Graphics, io_locations),
    ("stage-mode", All, stage_mode),
    ("stage-instruction", All, stage_instruction),
    ("stage-write", Graphics, stage_write),
];

fn any_global(b: &mut Breaker) -> VarId {
    b.seek_variable(|variable| variable.mode.list().is_some(), |b| b.variable_in(Mode::ShaderTemp))
}

fn any_local(b: &mut Breaker) -> VarId {
    let is_local = |variable: &Variable| variable.mode == Mode::FunctionTemp;
    b.seek_variable(is_local, |b| b.declare(Mode::FunctionTemp, Scalar::I32))
}

fn unlist(b: &mut Breaker, id: VarId) {
    b.module().retain_variables(|other, _| other != id);
}

fn variable_list(b: &mut Breaker) {
    match b.below(7) {
        way @ (0 | 1) => {
            let id = if way == 0 { any_global(b) } else { any_local(b) };
            let home = b.variable(id).mode.list();
            let list = *b.pick(List::VARIANTS.iter().filter(|&&list| Some(list) != home));
            unlist(b, id);
            b.module().list_mut(list).push(id);
        }
        2 => {
            let id = any_global(b);
            unlist(b, id);
            b.function().locals.push(id);
        }
        3 => {
            let id = any_global(b);
            b.pointer_to(id);
            unlist(b, id);
        }
        4 => {
            let id = any_global(b);
            let home = b.variable(id).mode.list().expect("a module-level variable");
            b.module().list_mut(home).push(id);
        }
        5 => {
            let mode = b.pick([Mode::Global, Mode::Constant]);
            let id = b.declare(mode, Scalar::U32);
            b.module().list_mut(List::Uniforms).push(id);
        }
        _ => use_foreign_local(b),
    }
}

fn use_foreign_local(b: &mut Breaker) {
    let here = b.at.function;
    let others = b.case.module.functions.iter().filter(|&(id, _)| id != here);
    let foreign = others.flat_map(|(_, function)| function.variables()).collect();
    let id = b.prefer(foreign).unwrap_or_else(|| {
        let other = b.add_function();
        b.add_parameter(other, Direction::In, Scalar::I32.into())
    });
    b.pointer_to(id);
}

/// A variable that `wanted` accepts, or else a new `ubo` integer, which it must also accept.
fn seek(b: &mut Breaker, wanted: impl Fn(&Variable) -> bool) -> VarId {
    b.seek_variable(wanted, |b| b.declare(Mode::Ubo, Scalar::I32))
}

fn variable_qualifier(b: &mut Breaker) {
    match b.below(6) {
        5 => io_qualifier(b),
        0 => {
            let id = seek(b, |variable| variable.mode.is_read_only() || variable.ty.is_handle());
            b.variable(id).precise = true;
        }
        1 => {
            let is_compute = b.is_compute();
            let is_io = |mode| !is_compute && matches!(mode, Mode::ShaderIn | Mode::ShaderOut);
            let id = seek(b, |variable| !is_io(variable.mode) || !variable.ty.is_aggregate());
            b.variable(id).compact = true;
        }
        2 => {
            let id = seek(b, |variable| variable.mode != Mode::SystemValue);
            b.variable(id).builtin = Some(*b.pick(b.builtins()));
        }
        3 => {
            let id = seek(b, |variable| variable.mode.list() != Some(List::Uniforms));
            b.variable(id).descriptors = Some(1);
        }
        _ => {
            let id = seek(b, |variable| !matches!(variable.ty, Type::Image(_)));
            b.variable(id).format = Some(*b.pick(Format::VARIANTS));
        }
    }
}

/// Gives a variable an input's or output's qualifier that does not suit it.
fn io_qualifier(b: &mut Breaker) {
    let (stage, way) = (b.case.module.stage, b.below(4));
    let id = seek(b, |variable| match way {
        0 => true,
        1 => !variable.io.is_interpolated(),
        _ => !stage.has_varyings_in(variable.mode),
    });
    let io = &mut b.variable(id).io;
    match way {
        0 => io.component = 4,
        1 => io.sampling = Sampling::Centroid,
        2 => io.interpolation = Interpolation::Smooth,
        _ => io.in_block = true,
    }
}

fn initializer(b: &mut Breaker) {
    let is_temp = |mode| matches!(mode, Mode::ShaderTemp | Mode::FunctionTemp);
    let (id, extra) = match b.below(3) {
        0 => (seek(b, |variable| !is_temp(variable.mode) || variable.ty.is_handle()), 0),
        1 => {
            let function = b.add_function();
            (b.add_parameter(function, Direction::In, Scalar::F32.into()), 0)
        }
        _ => {
            let add = |b: &mut Breaker| b.variable_in(Mode::ShaderTemp);
            (b.seek_variable(|variable| is_temp(variable.mode), add), b.pick([1, -1]))
        }
    };
    let ty = b.variable(id).ty;
    let count = b.module().types.lane_count(ty).saturating_add_signed(extra);
    b.variable(id).initializer = Some(vec![0; count as usize].into());
}

/// Declares a variable of this mode and type, or else makes an `undef` pointer to one.
fn mention(b: &mut Breaker, mode: Mode, pointee: Type) {
    if b.below(4) == 3 {
        b.value(Pointer { mode, pointee }, InstKind::Undef);
    } else {
        b.declare(mode, pointee);
    }
}

fn external_bool(b: &mut Breaker) {
    let input = (!b.is_compute()).then_some(Mode::ShaderIn);
    let mode =
        b.pick([Mode::Ssbo, Mode::Ubo, Mode::Uniform, Mode::ShaderOut].into_iter().chain(input));
    let bools = b.shape_of(Scalar::Bool);
    let ty = b.nested(bools);
    mention(b, mode, ty);
}

fn handle_storage(b: &mut Breaker) {
    let handle = b.handle_type();
    match b.below(3) {
        0 => {
            let mode = b.pick([Mode::ShaderTemp, Mode::Ubo, Mode::Ssbo, Mode::ShaderOut]);
            b.declare(mode, handle);
        }
        1 => {
            let (mode, ty) = (b.pick([Mode::Uniform, Mode::FunctionTemp]), b.aggregate_of(handle));
            b.declare(mode, ty);
        }
        _ => {
            let (function, &direction) = (b.add_function(), b.pick(Direction::VARIANTS));
            b.add_parameter(function, direction, handle);
        }
    }
}

fn system_value(b: &mut Breaker) {
    let own = b.builtins();
    let builtin = *b.pick(own);
    match b.below(4) {
        0 => {
            let id = b.variable_in(Mode::SystemValue);
            b.variable(id).builtin = None;
        }
        1 => {
            let foreign =
                *b.pick(SystemValue::VARIANTS.iter().filter(|other| !own.contains(other)));
            b.declare_builtin(foreign, foreign.shape());
        }
        2 => {
            let shape = b.other_shape(builtin.shape());
            b.declare_builtin(builtin, shape);
        }
        _ => {
            let id = b.variable_in(Mode::SystemValue);
            let twin = Variable { name: "".into(), ..b.variable(id).clone() };
            b.module().declare(twin);
        }
    }
}

fn builtin_output(b: &mut Breaker) {
    let builtin = *b.pick(BuiltinOutput::VARIANTS);
    let mut ty = Scalar::F32.into();
    if builtin != BuiltinOutput::FragDepth {
        ty = b.module().types.array(ty, 2);
    }
    // In its own stage, the output is either declared twice or given the wrong type.
    let mut count = 1;
    if builtin.stage() == b.case.module.stage {
        if b.flip() { count = 2 } else { ty = Scalar::F32.by(2).into() }
    }
    for _ in 0..count {
        let id = b.declare(Mode::ShaderOut, ty);
        b.variable(id).compact = ty.is_aggregate();
        b.variable(id).io.builtin = Some(builtin);
    }
}

fn io_type(b: &mut Breaker) {
    let word = Scalar::F32;
    let odd = b.pick(!(Scalar::Bool | Scalar::I32 | Scalar::U32 | word));
    let (ty, compact) = match b.below(5) {
        0 => (b.shape_of(odd).into(), false),
        1 => (Matrix { column: word.by(2), columns: 2 }.into(), false),
        2 => (b.aggregate_of(word), false),
        3 => (b.module().types.array(odd.into(), 4), true),
        _ => (b.module().types.array(word.by(2).into(), 2), true),
    };
    let mode = b.pick([Mode::ShaderIn, Mode::ShaderOut]);
    let id = b.declare(mode, ty);
    b.variable(id).compact = compact;
}

fn io_locations(b: &mut Breaker) {
    let (mode, list) = b.pick([(Mode::ShaderIn, List::Inputs), (Mode::ShaderOut, List::Outputs)]);
    let module = &b.case.module;
    let mut locations = Locations::default();
    for &id in module.list(list) {
        locations.place(&module.types, &module.variables[id]);
    }
    let free = 8 - locations.count;
    if b.flip() {
        let ty = b.module().types.array(Scalar::F32.into(), 4 * free + 1);
        let id = b.declare(mode, ty);
        b.variable(id).compact = true;
    } else {
        for _ in 0..=free {
            let shape = b.shape_of(Scalar::F32 | Scalar::U32);
            b.declare(mode, shape);
        }
    }
}

fn stage_mode(b: &mut Breaker) {
    let mode = if b.is_compute() { Mode::ShaderIn } else { Mode::Shared };
    let shape = b.shape_of(Scalar::F32 | Scalar::I32);
    mention(b, mode, shape.into());
}

fn stage_instruction(b: &mut Breaker) {
    let first = usize::from(b.is_compute());
    let last = if b.is_fragment() { 0 } else { 3 };
    match b.pick(first..=last) {
        0 if b.flip() => {
            let (op, scan) = (SubgroupOp::Elect, Scan::Reduce);
            b.value(Scalar::Bool, InstKind::Subgroup { op, scan, operands: Default::default() });
        }
        0 => {
            let barrier = *b.pick(Barrier::VARIANTS);
            b.effect(InstKind::Barrier(barrier));
        }
        1 => {
            let (value, &axis) = (b.zero(Scalar::F32), b.pick(Axis::VARIANTS));
            b.value(value.ty, InstKind::Derivative { axis, value: value.src() });
        }
        2 => {
            let op = b.pick([TextureOp::Tex, TextureOp::Txb, TextureOp::Lod]);
            b.add_texture(op);
        }
        _ if b.flip() => b.effect(InstKind::Demote),
        _ => {
            b.go_to_top_level();
            b.enter_if();
            b.effect(InstKind::Jump(Jump::Discard));
        }
    }
}

fn stage_write(b: &mut Breaker) {
    match b.below(3) {
        0 => {
            let mode = b.pick([Mode::Ssbo, Mode::Global]);
            let pointer = b.pointer_in(mode);
            b.write_through(pointer);
        }
        1 => b.add_atomic(Mode::Ssbo),
        _ => b.add_image_write(),
    }
}
