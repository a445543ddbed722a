//! GLSL 4.50, in one text for OpenGL and for Vulkan.

mod operations;
mod references;
mod stage;
mod textures;
mod vulkan;

use enumset::{EnumSet, enum_set};

use super::print::{Dialect, Syntax, Writer};
use super::subgroups;
use super::tree::{
    Aggregates, Atomic, Buffers, Conversions, Expr, ExprId, Kind, Language, Name, Program, Storage,
    shape_of,
};
use crate::ir::{
    AtomicOp, Barrier, Feature, Layout, List, Mode, Op, Scalar, Stage, SystemValue, Type, VarId,
};

pub struct Glsl;

/// The extensions for Vulkan and for OpenGL that lane types need. OpenGL has no 8-bit integers.
const EXTENSIONS: [(EnumSet<Scalar>, &[&str], &str); 4] = [
    (
        enum_set!(Scalar::I8 | Scalar::U8),
        &["EXT_shader_explicit_arithmetic_types_int8", "EXT_shader_8bit_storage"],
        "NV_gpu_shader5",
    ),
    (
        enum_set!(Scalar::I16 | Scalar::U16),
        &["EXT_shader_explicit_arithmetic_types_int16", "EXT_shader_16bit_storage"],
        "AMD_gpu_shader_int16",
    ),
    (
        enum_set!(Scalar::F16),
        &["EXT_shader_explicit_arithmetic_types_float16", "EXT_shader_16bit_storage"],
        "AMD_gpu_shader_half_float",
    ),
    (enum_set!(Scalar::I64 | Scalar::U64), &["ARB_gpu_shader_int64"], "ARB_gpu_shader_int64"),
];

impl Dialect for Glsl {
    const LANGUAGE: Language = Language {
        name: "GLSL",
        falls_through: true,
        continues_in_switch: true,
        continuing: false,
        by_reference: false,
        may_alias: true,
        orders_operands: false,
        initializes_in_scope: false,
        conversions: Conversions::Widening,
        assigns_swizzles: true,
        assigns_indexed_lanes: true,
        demotes: false,
        checks_constants: false,
        traces_divisors: false,
        atomic_types: false,
        double_functions: true,
        precise: true,
        aggregates: Aggregates::Conditionals,
        buffers: Buffers::Both,
        projects: true,
        splits_layers: false,
        measures_images: true,
        samples: |_, _| true,
    };
    const NON_UNIFORM: &str = "nonuniformEXT";

    fn program(w: &mut Writer<Self>) {
        let shader = w.capture(|w| {
            w.structs();
            declarations(w.put("\n"));
            w.functions(main);
        });
        extensions(w.put("#version 450"));
        w.put(&shader);
    }

    fn type_name(w: &mut Writer<Self>, ty: Type) {
        if let Type::Address(id) = ty {
            w.put("Reference").show(id.as_u32());
            return;
        }
        let shape = shape_of(ty);
        let (name, prefix) = match shape.scalar {
            Scalar::Bool => ("bool", "b"),
            Scalar::I8 => ("int8_t", "i8"),
            Scalar::I16 => ("int16_t", "i16"),
            Scalar::I32 => ("int", "i"),
            Scalar::I64 => ("int64_t", "i64"),
            Scalar::U8 => ("uint8_t", "u8"),
            Scalar::U16 => ("uint16_t", "u16"),
            Scalar::U32 => ("uint", "u"),
            Scalar::U64 => ("uint64_t", "u64"),
            Scalar::F16 => ("float16_t", "f16"),
            Scalar::F32 => ("float", ""),
            Scalar::F64 => ("double", "d"),
        };
        match (ty, shape.lanes.into()) {
            (Type::Matrix(matrix), rows) => {
                w.put(prefix).put("mat").number(matrix.columns.into()).put("x").number(rows)
            }
            (_, 1) => w.put(name),
            (_, lanes) => w.put(prefix).put("vec").number(lanes),
        };
    }

    fn lane(w: &mut Writer<Self>, scalar: Scalar, bits: u64) {
        let value = scalar.decode_float(bits);
        // A front end may flush a denormal literal or drop the sign of zero, so those are given as bits.
        let plain =
            bits == 0 || value.is_normal() && (scalar != Scalar::F32 || (value as f32).is_normal());
        match scalar {
            Scalar::F16 if plain => w.float(value).put("hf"),
            Scalar::F32 if plain => w.float(value),
            Scalar::F64 if plain => w.float(value).put("lf"),
            Scalar::F16 => w.show(format_args!("unpackFloat2x16({bits:#x}u).x")),
            Scalar::F32 => w.show(format_args!("uintBitsToFloat({bits:#x}u)")),
            Scalar::F64 => {
                let (low, high) = (bits as u32, bits >> 32);
                w.show(format_args!("packDouble2x32(uvec2({low:#x}u, {high:#x}u))"))
            }
            Scalar::I32 if bits == 1 << 31 => w.put("int(0x80000000u)"),
            Scalar::I64 if bits == 1 << 63 => w.put("int64_t(0x8000000000000000ul)"),
            Scalar::I32 => w.integer(scalar, bits),
            Scalar::U32 => w.integer(scalar, bits).put("u"),
            Scalar::I64 => w.integer(scalar, bits).put("l"),
            Scalar::U64 => w.integer(scalar, bits).put("ul"),
            _ => w.ty(scalar).put("(").integer(scalar, bits).put(")"),
        };
    }

    fn open_aggregate(w: &mut Writer<Self>, ty: Type) -> &'static str {
        w.ty(ty).put("(");
        ")"
    }

    fn syntax_of(op: Op, operand: Type, result: Type) -> Syntax {
        operations::syntax_of(op, shape_of(operand), shape_of(result))
    }

    fn access(w: &mut Writer<Self>, expr: &Expr) {
        match expr.kind {
            Kind::Address(kind) => references::expr(w, kind, expr),
            _ => textures::access(w, expr),
        }
    }

    fn store(w: &mut Writer<Self>, place: ExprId, value: ExprId) {
        textures::texel(w.put("imageStore("), place);
        w.put(", ").argument(value).put(")");
    }

    fn atomic(w: &mut Writer<Self>, Atomic { op, place, value, comparand, result }: Atomic) {
        if let Some(result) = result {
            w.expr(result).put(" = ");
        }
        let name = match op {
            AtomicOp::CompareExchange => "CompSwap",
            _ => super::print::atomic_name(op),
        };
        match w.at(place).kind {
            Kind::Texel(_) => textures::texel(w.put("imageAtomic").put(name).put("("), place),
            _ => _ = w.put("atomic").put(name).put("(").argument(place),
        }
        w.more_arguments([comparand, Some(value)]).put(");");
    }

    fn barrier(_: &Program, barrier: Barrier) -> &'static [&'static str] {
        match barrier {
            Barrier::Workgroup => &["groupMemoryBarrier", "barrier"],
            Barrier::Memory => &["memoryBarrier"],
        }
    }
}

fn extensions(w: &mut Writer<Glsl>) {
    let require = |w: &mut Writer<Glsl>, name: &str| {
        w.line().put("#extension GL_").put(name).put(" : require");
    };
    for (scalars, vulkan, opengl) in EXTENSIONS {
        if w.scalars.is_disjoint(scalars) {
            continue;
        }
        if vulkan == [opengl] {
            require(w, opengl);
        } else {
            w.line().put("#ifdef VULKAN");
            for name in vulkan {
                require(w, name);
            }
            require(w.line().put("#else"), opengl);
            w.line().put("#endif");
        }
    }
    let is_tight = |&(var, _): &(VarId, u32)| {
        let (variable, types) = (w.variable(var), &w.program.module.types);
        let needs = |layout: Layout| layout.needs(types, variable.ty, variable.mode != Mode::Ssbo);
        variable.layout.is_some_and(|layout| needs(layout).contains(Feature::ScalarLayout))
    };
    if w.program.resources.iter().any(is_tight) {
        require(w, "EXT_scalar_block_layout");
    }
    for name in subgroups::glsl_extensions(w.program) {
        require(w, &name);
    }
    let is_referenced = |(var, _): &(VarId, u32)| w.program.referenced.contains(var);
    if !references::types(w).is_empty() || w.program.resources.iter().any(is_referenced) {
        require(w, "EXT_buffer_reference");
        require(w, "EXT_buffer_reference2");
    }
    if w.program.demotes {
        require(w, "EXT_demote_to_helper_invocation");
    }
    if w.program.terminates {
        require(w, "EXT_terminate_invocation");
    }
    if w.program.non_uniform.values().any(|&is_non_uniform| is_non_uniform) {
        require(w, "EXT_nonuniform_qualifier");
    }
    if w.program.exprs.values().any(|expr| textures::needs_shadow_lod(w, expr)) {
        require(w, "EXT_texture_shadow_lod");
    }
}

fn declarations(w: &mut Writer<Glsl>) {
    let module = &w.program.module;
    if let Stage::Compute { workgroup_size } = module.stage {
        vulkan::workgroup_size(w, workgroup_size);
    }
    vulkan::spec_constants(w);
    for &(var, binding) in &w.program.resources {
        if !w.program.referenced.contains(&var) {
            vulkan::resource(w, var, binding as usize, resource);
        }
    }
    references::declare(w);
    stage::declare(w);
    for list in [List::Shared, List::Globals, List::SystemValues] {
        for &var in module.list(list) {
            w.line().precise(module.variables[var].precise);
            w.put(if list == List::Shared { "shared " } else { "" });
            w.declare_global(var).initializer(var).put(";");
        }
    }
}

/// The qualifier of storage buffers and images.
fn memory_qualifier(w: &Writer<Glsl>) -> &'static str {
    match w.program.module.stage {
        Stage::Compute { .. } if w.program.synchronizes => "coherent ",
        Stage::Compute { .. } => "",
        Stage::Vertex | Stage::Fragment => "readonly ",
    }
}

/// Finishes a resource's declaration, after the caller has written `layout(binding = N`.
fn resource(w: &mut Writer<Glsl>, var: VarId, binding: usize) {
    let (variable, memory) = (w.variable(var), memory_qualifier(w));
    if let Some(format) = variable.format {
        w.put(", ").show(format);
    }
    if variable.ty.is_handle() {
        w.put(") uniform ").put(if variable.format.is_some() { memory } else { "" });
        textures::handle_type(w, variable.ty);
        w.put(" ").descriptors(var).put(";");
        return;
    }
    let layout = variable.buffer_layout();
    w.put(", ").show(layout.packing).put(if layout.row_major { ", row_major) " } else { ") " });
    match variable.mode {
        Mode::Ssbo => w.put(memory).put("buffer"),
        _ => w.put("uniform"),
    };
    w.put(" Block").number(binding);
    if let Some((element, _)) =
        variable.descriptors.and(w.program.module.types.elements(variable.ty))
    {
        w.put(" { ").precise(variable.precise).declarator(Name::Member(0), element);
        w.put("; } ").descriptors(var).put(";");
        return;
    }
    if w.program.storage[var] != Storage::Members {
        w.put(" { ").precise(variable.precise).declare_global(var).put("; };");
        return;
    }
    w.open();
    for (index, ty, offset) in w.block_members(var) {
        w.line();
        if layout.member_padding > 0 {
            w.show(format_args!("layout(offset = {offset}) "));
        }
        w.precise(variable.precise).declarator(Name::Member(index), ty).put(";");
    }
    w.close().put(" ").var(var).put(";");
}

fn main(w: &mut Writer<Glsl>) {
    let module = &w.program.module;
    w.put("void main()").open();
    for &var in module.list(List::SystemValues) {
        let assign =
            |w: &mut Writer<Glsl>, value| _ = w.line().var(var).put(" = ").put(value).put(";");
        let by_api = |w: &mut Writer<Glsl>, vulkan, opengl| {
            vulkan::by_api(w, |w, is_vulkan| assign(w, if is_vulkan { vulkan } else { opengl }));
        };
        match w.variable(var).builtin.expect("a system value says which it is") {
            SystemValue::LocalInvocationId => assign(w, "gl_LocalInvocationID"),
            SystemValue::LocalInvocationIndex => assign(w, "gl_LocalInvocationIndex"),
            SystemValue::GlobalInvocationId => assign(w, "gl_GlobalInvocationID"),
            SystemValue::WorkgroupId => assign(w, "gl_WorkGroupID"),
            SystemValue::NumWorkgroups => assign(w, "gl_NumWorkGroups"),
            SystemValue::SubgroupSize => assign(w, "gl_SubgroupSize"),
            SystemValue::SubgroupInvocationId => assign(w, "gl_SubgroupInvocationID"),
            SystemValue::SubgroupId => assign(w, "gl_SubgroupID"),
            SystemValue::NumSubgroups => assign(w, "gl_NumSubgroups"),
            SystemValue::VertexIndex => by_api(w, "uint(gl_VertexIndex)", "uint(gl_VertexID)"),
            SystemValue::InstanceIndex => {
                by_api(w, "uint(gl_InstanceIndex)", "uint(gl_InstanceID)")
            }
            SystemValue::FragCoord => assign(w, "gl_FragCoord.xy"),
            SystemValue::FrontFacing => assign(w, "gl_FrontFacing"),
        }
    }
    for &var in module.list(List::Outputs) {
        w.line().var(var).initializer(var).put(";");
    }
    w.statements(&w.program.main);
    if module.stage == Stage::Vertex {
        w.line().put("gl_Position = vec4(0.0, 0.0, 0.0, 1.0);");
        w.line().put("gl_PointSize = 1.0;");
    }
    w.close();
}
