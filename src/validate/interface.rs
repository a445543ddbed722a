//! What a shader shares with its pipeline: workgroup size, bindings, inputs, outputs and system values.

use rustc_hash::FxHashSet;
use strum::VariantArray;

use super::{Context, limits};
use crate::ir::{Location, Mode, Stage, SystemValue, Type, Variable};

pub(super) fn check_workgroup(cx: &Context) {
    if let Stage::Compute { workgroup_size: size } = cx.module.stage {
        let (most, total) = (limits::WORKGROUP_SIZE, limits::WORKGROUP_INVOCATIONS);
        cx.at(Location::Module);
        require!(
            cx,
            is_valid_workgroup(size),
            WorkgroupSize,
            "a workgroup of {size:?} is empty, or exceeds {most:?} or {total} in all"
        );
    }
}

pub(super) fn is_valid_workgroup(size: [u32; 3]) -> bool {
    size.iter().zip(limits::WORKGROUP_SIZE).all(|(size, most)| (1..=most).contains(size))
        && size.iter().product::<u32>() <= limits::WORKGROUP_INVOCATIONS
}

/// Whether variables of this mode are a vertex or fragment shader's inputs or outputs.
pub(super) fn takes_locations(cx: &Context, mode: Mode) -> bool {
    !cx.is_compute() && matches!(mode, Mode::ShaderIn | Mode::ShaderOut)
}

/// The locations, bindings and system values that the variables checked so far have taken.
#[derive(Default)]
pub(super) struct PipelineUse {
    inputs: u32,
    outputs: u32,
    bindings: FxHashSet<u32>,
    builtins: [bool; SystemValue::VARIANTS.len()],
}

impl PipelineUse {
    /// Checks and records a variable's binding, locations or system value. The variable's type must
    /// be well formed.
    pub fn check(&mut self, cx: &Context, variable: &Variable) {
        if let Some(binding) = variable.binding {
            let is_free = self.bindings.insert(binding);
            require!(
                cx,
                is_free,
                VariableQualifier,
                "another variable already has binding {binding}"
            );
            let most = Variable::BINDINGS;
            require!(
                cx,
                binding < most,
                VariableQualifier,
                "binding {binding} is not below {most}"
            );
        }
        if takes_locations(cx, variable.mode) {
            self.check_locations(cx, variable);
        } else if variable.mode == Mode::SystemValue {
            self.check_system_value(cx, variable);
        }
    }

    fn check_locations(&mut self, cx: &Context, variable: &Variable) -> Option<()> {
        let Some(count) = locations(cx, variable) else {
            let kinds = "a 32-bit scalar or vector, or a `compact` array of 32-bit scalars";
            return fail!(cx, IoType, "{} is not {kinds}", cx.show(variable.ty));
        };
        let (mode, most) = (variable.mode, limits::LOCATIONS);
        let taken = if mode == Mode::ShaderIn { &mut self.inputs } else { &mut self.outputs };
        // Only the first variable that does not fit is reported.
        (*taken <= most).then_some(())?;
        *taken += count;
        require!(cx, *taken <= most, IoLocations, "`{mode}` takes {taken} of {most} locations")
    }

    fn check_system_value(&mut self, cx: &Context, variable: &Variable) -> Option<()> {
        let Some(builtin) = variable.builtin else {
            return fail!(cx, SystemValue, "a system value needs a `builtin`");
        };
        let taken = std::mem::replace(&mut self.builtins[builtin as usize], true);
        require!(cx, !taken, SystemValue, "another variable is already `{builtin}`");
        let stage = cx.module.stage;
        let supplied = match builtin {
            SystemValue::LocalInvocationId
            | SystemValue::LocalInvocationIndex
            | SystemValue::GlobalInvocationId
            | SystemValue::WorkgroupId
            | SystemValue::SubgroupSize
            | SystemValue::SubgroupInvocationId
            | SystemValue::SubgroupId
            | SystemValue::NumSubgroups
            | SystemValue::NumWorkgroups => cx.is_compute(),
            SystemValue::VertexIndex | SystemValue::InstanceIndex => stage == Stage::Vertex,
            SystemValue::FragCoord | SystemValue::FrontFacing => stage == Stage::Fragment,
        };
        require!(cx, supplied, SystemValue, "a {stage} shader has no `{builtin}`");
        let (shape, ty) = (builtin.shape(), variable.ty);
        require!(
            cx,
            ty == shape.into(),
            SystemValue,
            "`{builtin}` is `{shape}`, not {}",
            cx.show(ty)
        )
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
