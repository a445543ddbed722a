//! HLSL for shader model 5.0, or 6.2 where 16-bit or 64-bit types are used.
//!
//! HLSL indexes a matrix by row, so each matrix is held transposed: its rows are the IR's columns.

mod buffers;
mod doubles;
mod entry;
mod operations;
mod textures;

use super::print::{Dialect, Syntax, Writer, atomic_name};
use super::tree::{
    Aggregates, Atomic, Buffers, Conversions, Expr, ExprId, Kind, Language, Name, Program, Storage,
    shape_of,
};
use crate::emit::SpecConstant;
use crate::ir::{AtomicOp, Barrier, List, Op, Scalar, Stage, SystemValue, Type, VarId};

pub struct Hlsl;

/// A pixel shader's `u` registers come after its render targets.
const RENDER_TARGETS: usize = 8;

impl Dialect for Hlsl {
    const LANGUAGE: Language = Language {
        name: "HLSL",
        falls_through: false,
        continues_in_switch: false,
        continuing: false,
        by_reference: false,
        may_alias: true,
        orders_operands: false,
        initializes_in_scope: true,
        conversions: Conversions::Any,
        assigns_swizzles: true,
        assigns_indexed_lanes: false,
        demotes: true,
        checks_constants: false,
        traces_divisors: true,
        atomic_types: false,
        double_functions: false,
        precise: true,
        aggregates: Aggregates::Initializers,
        buffers: Buffers::Neither,
        projects: false,
        splits_layers: false,
        // vkd3d has no `GetDimensions` for images.
        measures_images: false,
        samples: textures::samples,
    };
    const SPLATS: bool = false;
    const CONSTANT: &str = "static const ";
    const NON_UNIFORM: &str = "NonUniformResourceIndex";

    fn program(w: &mut Writer<Self>) {
        // With row-major packing, indexing a matrix picks one register, and not a lane of each.
        w.put("#pragma pack_matrix(row_major)").structs();
        declarations(w.put("\n"));
        w.functions(entry::main);
    }

    fn type_name(w: &mut Writer<Self>, ty: Type) {
        let shape = shape_of(ty);
        w.put(match shape.scalar {
            Scalar::I16 => "int16_t",
            Scalar::I32 => "int",
            Scalar::I64 => "int64_t",
            Scalar::U16 => "uint16_t",
            Scalar::U32 => "uint",
            Scalar::U64 => "uint64_t",
            Scalar::F16 => "float16_t",
            Scalar::F32 => "float",
            Scalar::F64 => "double",
            _ => "bool",
        });
        if let Type::Matrix(matrix) = ty {
            w.number(matrix.columns.into()).put("x");
        }
        if shape.lanes > 1 {
            w.number(shape.lanes.into());
        }
    }

    fn lane(w: &mut Writer<Self>, scalar: Scalar, bits: u64) {
        let value = scalar.decode_float(bits);
        // A front end may flush a denormal literal or drop the sign of zero, so those are given as bits.
        let plain = bits == 0 || (value as f32).is_normal();
        match scalar {
            Scalar::F16 if plain => w.put("float16_t(").float(value).put(")"),
            Scalar::F32 if plain => w.float(value).put("f"),
            Scalar::F64 if plain => w.float(value).put("L"),
            Scalar::F64 => {
                w.show(format_args!("asdouble({:#x}u, {:#x}u)", bits as u32, bits >> 32))
            }
            Scalar::F16 => w.show(format_args!("float16_t(f16tof32({bits:#x}u))")),
            Scalar::F32 => w.show(format_args!("asfloat({bits:#x}u)")),
            Scalar::I32 if bits == 1 << 31 => w.put("int(0x80000000u)"),
            Scalar::I32 => w.integer(scalar, bits),
            Scalar::U32 => w.integer(scalar, bits).put("u"),
            Scalar::I64 | Scalar::U64 => w.ty(scalar).show(format_args!("({bits:#x}ull)")),
            _ => w.ty(scalar).put("(").integer(scalar, bits).put(")"),
        };
    }

    fn open_aggregate(w: &mut Writer<Self>, _: Type) -> &'static str {
        w.put("{");
        "}"
    }

    fn syntax_of(op: Op, operand: Type, result: Type) -> Syntax {
        let operand = shape_of(operand);
        doubles::syntax_of(op, operand, shape_of(result).scalar)
            .unwrap_or_else(|| operations::syntax_of(op, operand, result))
    }

    fn access(w: &mut Writer<Self>, expr: &Expr) {
        match expr.kind {
            Kind::AtomicWord(_) => buffers::call(w, expr, "Load", &[]),
            Kind::ArrayLength(buffer) => buffers::length(w, buffer),
            _ => textures::access(w, expr),
        }
    }

    fn store(w: &mut Writer<Self>, place: ExprId, value: ExprId) {
        match w.at(place).kind {
            Kind::AtomicWord(_) => buffers::call(w, w.at(place), "Store", &[Some(value)]),
            _ => textures::store(w, place, value),
        }
    }

    fn atomic(w: &mut Writer<Self>, Atomic { op, place, value, comparand, result }: Atomic) {
        let name = match (op, result) {
            (AtomicOp::CompareExchange, None) => "CompareStore",
            _ => atomic_name(op),
        };
        let (name, arguments) = (format!("Interlocked{name}"), [comparand, Some(value), result]);
        match w.at(place).kind {
            Kind::AtomicWord(_) => buffers::call(w, w.at(place), &name, &arguments),
            _ => _ = w.put(&name).put("(").argument(place).more_arguments(arguments).put(")"),
        }
        w.put(";");
    }

    fn barrier(program: &Program, barrier: Barrier) -> &'static [&'static str] {
        match (barrier, program.module.stage) {
            (Barrier::Workgroup, _) => &["AllMemoryBarrierWithGroupSync"],
            (Barrier::Memory, Stage::Compute { .. }) => &["AllMemoryBarrier"],
            // Vertex and fragment shaders write no buffers or images, so they need no barrier.
            (Barrier::Memory, _) => &[],
        }
    }
}

fn declarations(w: &mut Writer<Hlsl>) {
    let module = &w.program.module;
    for constant @ SpecConstant { id, scalar, .. } in w.program.interface.value_constants() {
        w.line().show(format_args!("[[vk::constant_id({id})]] const ")).ty(scalar).put(" ");
        w.spec_constant(id).put(" = ").constant(scalar.into(), &[constant.default()]).put(";");
    }
    for &(var, binding) in &w.program.resources {
        let binding = binding as usize;
        resource(w.line(), var, binding);
    }
    for &var in module.list(List::Shared) {
        w.line().put("groupshared ");
        match w.program.storage[var] {
            Storage::Words(scalar) => {
                let length = w.packed_length(var);
                w.ty(scalar).put(" ").var(var).put("[").show(length).put("];")
            }
            _ => w.declare(var).put(";"),
        };
    }
    for list in [List::Inputs, List::Outputs, List::Globals, List::SystemValues] {
        for &var in module.list(list) {
            w.line().put("static ").precise(module.variables[var].precise);
            w.declare(var).initializer(var).put(";");
        }
    }
}

fn resource(w: &mut Writer<Hlsl>, var: VarId, binding: usize) {
    let fragment = w.program.module.stage == Stage::Fragment;
    match (w.variable(var).ty, w.program.storage[var]) {
        (Type::Sampler(sampler), _) => return textures::declare_sampler(w, var, sampler, binding),
        (_, Storage::Rows) => {
            let length = w.packed_length(var);
            w.show(format_args!("cbuffer Block{binding} : register(b{binding}) {{ uint4 "));
            w.var(var).put("[").show(length).put("]; };");
            return;
        }
        (_, Storage::Members) => return constant_buffer(w, var, binding),
        _ if w.is_structured(var) => buffers::structured(w, var, binding),
        (ty, Storage::Typed) if !ty.is_handle() => return constant_buffer(w, var, binding),
        (_, Storage::Words(scalar)) => buffers::type_name(w, var, scalar),
        (_, Storage::Typed) => {
            let (dim, texel) = (w.image(var).dim, textures::texel_shape(w, var));
            textures::texture_type(w.put("RW"), dim, texel);
        }
    }
    let register = binding + if fragment { RENDER_TARGETS } else { 0 };
    w.put(" ").descriptors(var).put(" : register(u").number(register).put(");");
}

/// Declares a uniform buffer with its own types.
fn constant_buffer(w: &mut Writer<Hlsl>, var: VarId, binding: usize) {
    let (variable, types) = (w.variable(var), &w.program.module.types);
    let mut members = vec![(Name::Var(var), variable.ty, 0)];
    if w.program.storage[var] == Storage::Members {
        let named = |(index, ty, offset)| (Name::MemberOf(var, index), ty, offset);
        members = w.block_members(var).into_iter().map(named).collect();
    }
    w.show(format_args!("cbuffer Block{binding} : register(b{binding})")).open();
    for (name, ty, offset) in members {
        // Matrices are held transposed, so the IR's row-major is HLSL's column-major.
        // Slang ignores `#pragma pack_matrix`, so either is spelled out.
        let order = if variable.buffer_layout().row_major { "column_major " } else { "row_major " };
        let is_matrix = types.any_part(ty, &|part| matches!(part, Type::Matrix(_)));
        w.line().put(if is_matrix { order } else { "" }).declarator(name, ty);
        let lane = ["", ".y", ".z", ".w"][offset as usize % 16 / 4];
        w.show(format_args!(" : packoffset(c{}{lane});", offset / 16));
    }
    w.close().put(";");
}

/// The parameter of `main` that a system value comes from, with its type and semantic.
fn parameter(builtin: SystemValue) -> Option<&'static str> {
    Some(match builtin {
        SystemValue::LocalInvocationId | SystemValue::LocalInvocationIndex => {
            "uint3 local_id : SV_GroupThreadID"
        }
        SystemValue::GlobalInvocationId => "uint3 global_id : SV_DispatchThreadID",
        SystemValue::WorkgroupId => "uint3 group_id : SV_GroupID",
        SystemValue::VertexIndex => "uint vertex_id : SV_VertexID",
        SystemValue::InstanceIndex => "uint instance_id : SV_InstanceID",
        SystemValue::FragCoord => "float4 position : SV_Position",
        SystemValue::FrontFacing => "bool front_facing : SV_IsFrontFace",
        SystemValue::NumWorkgroups
        | SystemValue::SubgroupSize
        | SystemValue::SubgroupInvocationId
        | SystemValue::SubgroupId
        | SystemValue::NumSubgroups => return None,
    })
}

/// Writes a system value. `holder` comes before the name of each of the entry point's inputs.
fn system_value(w: &mut Writer<Hlsl>, var: VarId, holder: &str) {
    let builtin = w.variable(var).builtin.expect("a system value says which it is");
    match (builtin, w.program.module.stage, w.program.launch) {
        // vkd3d lacks `SV_GroupIndex`, and HLSL has nothing for the size of the launch.
        (SystemValue::LocalInvocationIndex, Stage::Compute { workgroup_size: [x, y, _] }, _) => {
            let id = format!("{holder}local_id");
            w.show(format_args!("{id}.x + {x}u * ({id}.y + {y}u * {id}.z)"))
        }
        (SystemValue::NumWorkgroups, _, [x, y, z]) => w.show(format_args!("uint3({x}, {y}, {z})")),
        (SystemValue::SubgroupSize, ..) => w.put("WaveGetLaneCount()"),
        (SystemValue::SubgroupInvocationId, ..) => w.put("WaveGetLaneIndex()"),
        (SystemValue::FragCoord, ..) => w.put(holder).put("position.xy"),
        _ => w
            .put(holder)
            .put(parameter(builtin).and_then(|text| text.split(' ').nth(1)).expect("it is named")),
    };
    w.put(";");
}
