//! What a shader shares with its pipeline: workgroup size, bindings, inputs, outputs and system values.

use rustc_hash::FxHashSet;
use strum::VariantArray;

use super::{Context, limits};
use crate::ir::{
    BuiltinOutput, Io, Location, Locations, Mode, Sampling, Scalar, Shape, Stage, SystemValue,
    Type, Variable,
};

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
    inputs: Locations,
    outputs: Locations,
    builtin_outputs: [bool; BuiltinOutput::VARIANTS.len()],
    bindings: FxHashSet<u32>,
    builtins: [bool; SystemValue::VARIANTS.len()],
}

impl PipelineUse {
    /// Checks and records a variable's binding, locations or system value. The variable's type must
    /// be well formed.
    pub fn check(&mut self, cx: &Context, variable: &Variable) {
        let count = variable.descriptor_count().min(Variable::BINDINGS);
        for binding in variable
            .binding
            .into_iter()
            .flat_map(|first| first..=first.saturating_add(count.max(1) - 1))
        {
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
            if let Some(builtin) = variable.io.builtin {
                self.check_builtin_output(cx, variable, builtin);
            }
        } else if variable.mode == Mode::SystemValue {
            self.check_system_value(cx, variable);
        }
    }

    fn check_locations(&mut self, cx: &Context, variable: &Variable) -> Option<()> {
        let Some(shape) = location_shape(cx, variable) else {
            let kinds = "a 32-bit scalar or vector, or a `compact` array of 32-bit scalars";
            return fail!(cx, IoType, "{} is not {kinds}", cx.show(variable.ty));
        };
        check_io(cx, variable, shape);
        let (mode, most) = (variable.mode, limits::LOCATIONS);
        let locations = if mode == Mode::ShaderIn { &mut self.inputs } else { &mut self.outputs };
        // Only the first variable that does not fit is reported.
        (locations.count <= most).then_some(())?;
        locations.place(&cx.module.types, variable);
        let taken = locations.count;
        require!(cx, taken <= most, IoLocations, "`{mode}` takes {taken} of {most} locations")
    }

    fn check_builtin_output(
        &mut self,
        cx: &Context,
        variable: &Variable,
        builtin: BuiltinOutput,
    ) -> Option<()> {
        let (stage, ty) = (builtin.stage(), variable.ty);
        let is_placed = cx.module.stage == stage && variable.mode == Mode::ShaderOut;
        require!(cx, is_placed, BuiltinOutput, "`{builtin}` is an output of a {stage} shader")?;
        let taken = std::mem::replace(&mut self.builtin_outputs[builtin as usize], true);
        require!(cx, !taken, BuiltinOutput, "another variable is already `{builtin}`");
        let (fits, wanted) = match builtin {
            BuiltinOutput::ClipDistance | BuiltinOutput::CullDistance => {
                let parts = cx.module.types.elements(ty).filter(|_| ty.is_aggregate());
                let fits = parts.is_some_and(|(element, length)| {
                    element == Scalar::F32.into() && length <= BuiltinOutput::MOST_DISTANCES
                });
                (fits, "an array of at most 4 `f32`")
            }
            BuiltinOutput::FragDepth => (ty == Scalar::F32.into(), "`f32`"),
        };
        require!(cx, fits, BuiltinOutput, "`{builtin}` is {wanted}, not {}", cx.show(ty))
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

/// What a variable puts in each of its locations, if it can be an input or output.
fn location_shape(cx: &Context, variable: &Variable) -> Option<Shape> {
    let shape = match variable.ty {
        Type::Array(id) if variable.compact => {
            let element = cx.module.types.array_parts(id).0;
            element.shape().filter(|shape| shape.lanes == 1)?.scalar.by(4)
        }
        ty => ty.shape()?,
    };
    (shape.scalar.bits() == 32).then_some(shape)
}

/// Checks the qualifiers of an input or output that puts `shape` in each of its locations.
fn check_io(cx: &Context, &Variable { io, mode, .. }: &Variable, shape: Shape) {
    let is_varying = cx.module.stage.has_varyings_in(mode);
    let is_plain = Io { builtin: None, ..io } == Io::default();
    for (holds, demand) in [
        (io.builtin.is_none() || is_plain, "a built-in output takes no other qualifier"),
        (io.component <= 4 - shape.lanes, "from this component, the lanes do not fit a location"),
        (!io.in_block || is_varying, "`block` is only for a varying"),
        (
            !io.is_interpolated() || is_varying && shape.scalar == Scalar::F32,
            "only a varying of `f32` is interpolated",
        ),
        (
            io.sampling == Sampling::Center || io.is_interpolated(),
            "`centroid` and `sample` are only for what is interpolated",
        ),
    ] {
        require!(cx, holds, VariableQualifier, "{demand}");
    }
}
