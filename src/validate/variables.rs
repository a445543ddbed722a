//! Declarations of variables: their lists, types, qualifiers and initializers.

use strum::VariantArray;

use super::interface::{self, PipelineUse};
use super::{Context, faults};
use crate::ir::{
    Format, FunctionId, ImageType, Io, List, Location, Mode, SecondaryMap, Type, VarId, Variable,
};

/// Where a variable is declared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    Module(List),
    Local(FunctionId),
    Parameter(FunctionId),
}

/// The owner of each declared variable.
pub(super) type Owners = SecondaryMap<VarId, Option<Owner>>;

fn for_each_declaration(cx: &Context, mut visit: impl FnMut(VarId, Owner)) {
    for &list in List::VARIANTS {
        for &id in cx.module.list(list) {
            visit(id, Owner::Module(list));
        }
    }
    for (id, function) in &cx.module.functions {
        for param in &function.params {
            visit(param.var, Owner::Parameter(id));
        }
        for &local in &function.locals {
            visit(local, Owner::Local(id));
        }
    }
}

/// Checks the ids outside function bodies. Every later check relies on them being in range.
pub(super) fn ids_in_range(cx: &Context) -> bool {
    let module = cx.module;
    let entry = module.entry;
    require!(cx, module.functions.is_valid(entry), IdRange, "there is no entry point {entry}");
    for_each_declaration(cx, |id, owner| {
        if let Some(variable) = module.variables.get(id) {
            cx.at(Location::Variable(id));
            cx.check_type_id(variable.ty);
        } else {
            cx.at(match owner {
                Owner::Module(_) => Location::Module,
                Owner::Local(function) | Owner::Parameter(function) => Location::Function(function),
            });
            report!(cx, IdRange, "there is no variable {id} to declare");
        }
    });
    for (id, function) in &module.functions {
        cx.at(Location::Function(id));
        function.result.and_then(|result| cx.check_type_id(result));
    }
    cx.error_count() == 0
}

/// The owners of declarations that are known to be valid.
pub(super) fn owners(cx: &Context) -> Owners {
    let mut owners = Owners::new();
    owners.resize(cx.module.variables.len());
    for_each_declaration(cx, |id, owner| owners[id] = Some(owner));
    owners
}

/// Checks every declaration.
pub(super) fn check(cx: &Context) -> Owners {
    let mut owners = Owners::new();
    owners.resize(cx.module.variables.len());
    let mut pipeline = PipelineUse::default();
    for_each_declaration(cx, |id, owner| {
        cx.at(Location::Variable(id));
        if owners[id].is_some() {
            report!(cx, VariableList, "{} is declared twice", cx.variable_name(id));
        } else {
            owners[id] = Some(owner);
            check_list(cx, id, owner);
            check_variable(cx, &cx.module.variables[id], owner, &mut pipeline);
        }
    });
    owners
}

fn check_list(cx: &Context, id: VarId, owner: Owner) -> Option<()> {
    let mode = cx.module.variables[id].mode;
    let fits = match owner {
        Owner::Module(_) if cx.planted(faults::ANY_LIST) => mode.list().is_some(),
        Owner::Module(list) => mode.list() == Some(list),
        Owner::Local(_) | Owner::Parameter(_) => mode == Mode::FunctionTemp,
    };
    if fits {
        return Some(());
    }
    let list = match owner {
        Owner::Module(list) => format!("`{list}`"),
        Owner::Local(function) => format!("the locals of {}", cx.function_name(function)),
        Owner::Parameter(function) => format!("the parameters of {}", cx.function_name(function)),
    };
    let home = match mode.list() {
        Some(home) => format!("belongs in `{home}`"),
        None if mode == Mode::FunctionTemp => "belongs to a function".into(),
        None => "only a cast may have".into(),
    };
    let name = cx.variable_name(id);
    fail!(cx, VariableList, "{name} is in {list}, but has mode `{mode}`, which {home}")
}

fn check_variable(
    cx: &Context,
    variable: &Variable,
    owner: Owner,
    pipeline: &mut PipelineUse,
) -> Option<()> {
    cx.check_storage(variable.mode, variable.ty)?;
    let is_parameter = matches!(owner, Owner::Parameter(_));
    let passes_handle = is_parameter && variable.ty.is_handle();
    require!(cx, !passes_handle, HandleStorage, "a parameter cannot hold a handle")?;
    check_qualifiers(cx, variable);
    pipeline.check(cx, variable);
    if let Type::Image(image) = variable.ty {
        check_image_format(cx, variable, image);
    }
    check_initializer(cx, variable, is_parameter)
}

fn check_qualifiers(cx: &Context, variable: &Variable) {
    let Variable { mode, ty, .. } = *variable;
    let only = |present: bool, applies: bool, name: &str, subject: &str| {
        require!(cx, !present || applies, VariableQualifier, "`{name}` is only for {subject}");
    };
    let writable = !mode.is_read_only() && !ty.is_handle();
    only(variable.precise, writable, "precise", "data that can be written");
    let io_array = interface::takes_locations(cx, mode) && matches!(ty, Type::Array(_));
    only(variable.compact, io_array, "compact", "an array that is a stage's input or output");
    if variable.io != Io::default() {
        let is_io = interface::takes_locations(cx, mode);
        only(true, is_io, variable.io.to_string().trim(), "a stage's input or output");
    }
    only(variable.builtin.is_some(), mode == Mode::SystemValue, "builtin", "a system value");
    only(variable.format.is_some(), matches!(ty, Type::Image(_)), "format", "an image");
    only(variable.layout.is_some(), variable.is_buffer(), "layout", "a uniform or storage buffer");
    let has_descriptors = |count| match ty {
        _ if mode.list() != Some(List::Uniforms) => false,
        Type::Array(id) => {
            count == cx.module.types.array_parts(id).1 && count <= Variable::BINDINGS
        }
        _ => ty.is_handle() && (1..=Variable::BINDINGS).contains(&count),
    };
    let arrays =
        "a uniform sampler or image, or a buffer that is an array of that length, from 1 to 32";
    only(
        variable.descriptors.is_some(),
        variable.descriptors.is_some_and(has_descriptors),
        "descriptors",
        arrays,
    );
    let is_resource =
        mode.list() == Some(List::Uniforms) || mode == Mode::ShaderOut && cx.is_compute();
    only(
        variable.binding.is_some(),
        is_resource,
        "binding",
        "a uniform, a buffer or a compute shader's output",
    );
}

fn check_image_format(cx: &Context, variable: &Variable, image: ImageType) -> Option<()> {
    let Some(format) = variable.format else {
        let optional = variable.mode == Mode::Uniform;
        return require!(cx, optional, ImageFormat, "a local image needs a format");
    };
    let suits = format != Format::D32f && format.texel().scalar == image.scalar;
    require!(cx, suits, ImageFormat, "`{format}` is no format for {}", cx.show(variable.ty))
}

fn check_initializer(cx: &Context, variable: &Variable, is_parameter: bool) -> Option<()> {
    let lanes = variable.initializer.as_deref()?;
    let is_temp = matches!(variable.mode, Mode::ShaderTemp | Mode::FunctionTemp);
    let allowed = is_temp && !is_parameter && !variable.ty.is_handle() && !variable.ty.is_address();
    require!(cx, allowed, Initializer, "only a global or local of data has an initializer")?;
    let (given, needed) = (lanes.len(), cx.module.types.lane_count(variable.ty) as usize);
    require!(cx, given == needed, Initializer, "the initializer gives {given} of {needed} lanes")?;
    cx.check_flat_bits(variable.ty, lanes)
}
