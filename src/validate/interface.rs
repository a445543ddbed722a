//! What a shader shares with its pipeline: workgroup size, inputs, outputs and system values.

use strum::VariantArray;

use super::{Context, limits};
use crate::ir::{List, Location, Mode, Stage, SystemValue, Type, VarId, Variable};

/// Checks what no single variable decides.
pub(super) fn check(cx: &Context) {
    if let Stage::Compute { workgroup_size } = cx.module.stage {
        cx.at(Location::Module);
        let fits = is_valid_workgroup(workgroup_size);
        let (most, total) = (limits::WORKGROUP_SIZE, limits::WORKGROUP_INVOCATIONS);
        require!(
            cx,
            fits,
            WorkgroupSize,
            "a workgroup of {workgroup_size:?} is empty, or exceeds {most:?} or {total} in all"
        );
    } else {
        check_locations(cx, List::Inputs);
        check_locations(cx, List::Outputs);
    }
    check_distinct_system_values(cx);
}

pub(super) fn is_valid_workgroup(size: [u32; 3]) -> bool {
    size.iter().zip(limits::WORKGROUP_SIZE).all(|(size, most)| (1..=most).contains(size))
        && size.iter().product::<u32>() <= limits::WORKGROUP_INVOCATIONS
}

/// Whether variables of this mode are a vertex or fragment shader's inputs or outputs.
pub(super) fn takes_locations(cx: &Context, mode: Mode) -> bool {
    !cx.is_compute() && matches!(mode, Mode::ShaderIn | Mode::ShaderOut)
}

/// Checks a variable of well-formed type, if it is an input, output or system value.
pub(super) fn check_variable(cx: &Context, variable: &Variable) {
    if takes_locations(cx, variable.mode) {
        require!(
            cx,
            locations(cx, variable).is_some(),
            IoType,
            "{} is not a 32-bit scalar or vector, or a `compact` array of 32-bit scalars",
            cx.show(variable.ty)
        );
    } else if variable.mode == Mode::SystemValue {
        check_system_value(cx, variable);
    }
}

/// How many locations a variable takes, if it can be an input or output.
fn locations(cx: &Context, variable: &Variable) -> Option<u32> {
    let (shape, count) = match variable.ty {
        Type::Array(id) if variable.compact => {
            let (element, length) = cx.module.types.array_parts(id);
            (element.shape().filter(|shape| shape.lanes == 1)?, length.div_ceil(4))
        }
        ty => (ty.shape()?, 1),
    };
    (shape.scalar.bits() == 32).then_some(count)
}

/// The variables that are in `list` and belong there.
fn members<'a>(cx: &Context<'a>, list: List) -> impl Iterator<Item = (VarId, &'a Variable)> {
    let module = cx.module;
    let variables = module.list(list).iter().map(|&id| (id, &module.variables[id]));
    variables.filter(move |(_, variable)| variable.mode.list() == Some(list))
}

fn check_locations(cx: &Context, list: List) -> Option<()> {
    let (mut taken, most) = (0, limits::LOCATIONS);
    for (id, variable) in members(cx, list) {
        taken += locations(cx, variable).unwrap_or(0);
        cx.at(Location::Variable(id));
        require!(cx, taken <= most, IoLocations, "`{list}` takes {taken} of {most} locations")?;
    }
    Some(())
}

fn check_system_value(cx: &Context, variable: &Variable) -> Option<()> {
    let Some(builtin) = variable.builtin else {
        return fail!(cx, SystemValue, "a system value needs a `builtin`");
    };
    let stage = cx.module.stage;
    let supplied = match builtin {
        SystemValue::LocalInvocationId
        | SystemValue::LocalInvocationIndex
        | SystemValue::GlobalInvocationId
        | SystemValue::WorkgroupId
        | SystemValue::NumWorkgroups => cx.is_compute(),
        SystemValue::VertexIndex | SystemValue::InstanceIndex => stage == Stage::Vertex,
        SystemValue::FragCoord | SystemValue::FrontFacing => stage == Stage::Fragment,
    };
    require!(cx, supplied, SystemValue, "a {stage} shader has no `{builtin}`");
    let (shape, ty) = (builtin.shape(), variable.ty);
    require!(cx, ty == shape.into(), SystemValue, "`{builtin}` is `{shape}`, not {}", cx.show(ty))
}

fn check_distinct_system_values(cx: &Context) {
    let mut first = [None; SystemValue::VARIANTS.len()];
    for (id, variable) in members(cx, List::SystemValues) {
        if let Some(builtin) = variable.builtin {
            cx.at(Location::Variable(id));
            let is_first = *first[builtin as usize].get_or_insert(id) == id;
            require!(cx, is_first, SystemValue, "another variable is already `{builtin}`");
        }
    }
}
