//! WGSL.

mod entry;
mod operations;
mod textures;

use super::print::{Dialect, Level, Precedence, Syntax, Writer, atomic_name};
use super::subgroups;
use super::tree::{
    AddressKind, Aggregates, Atomic, Buffers, Conversions, Expr, ExprId, Kind, Language, Name,
    Program, Storage, shape_of,
};
use crate::emit::SpecConstant;
use crate::ir::{
    Barrier, BuiltinOutput, Direction, FunctionId, List, Mode, Op, Scalar, Spelling, Stage, Type,
    VarId, Variable,
};

pub struct Wgsl;

impl Dialect for Wgsl {
    const LANGUAGE: Language = Language {
        name: "WGSL",
        falls_through: false,
        continues_in_switch: true,
        continuing: true,
        by_reference: true,
        may_alias: false,
        orders_operands: true,
        initializes_in_scope: false,
        conversions: Conversions::Literals,
        assigns_swizzles: false,
        assigns_indexed_lanes: true,
        demotes: true,
        checks_constants: true,
        traces_divisors: false,
        atomic_types: true,
        double_functions: true,
        precise: false,
        aggregates: Aggregates::Constructors,
        buffers: Buffers::Std430,
        projects: false,
        splits_layers: true,
        measures_images: true,
        samples: textures::samples,
    };
    const LIKE_C: bool = false;
    const ARGUMENT: Level = Level::BitOr;

    fn program(w: &mut Writer<Self>) {
        let shader = w.capture(|w| {
            w.structs();
            declarations(w.put("\n"));
            w.functions(entry::main);
        });
        if w.scalars.contains(Scalar::F16) {
            w.put("enable f16;\n");
        }
        if w.program.module.builtin_output(BuiltinOutput::ClipDistance).is_some() {
            w.put("enable clip_distances;\n");
        }
        if subgroups::are_used(w.program) {
            w.put("enable subgroups;\ndiagnostic(off, subgroup_uniformity);\n");
        }
        if w.program.module.stage == Stage::Fragment {
            // A case keeps each quad converged at its derivatives, but WGSL's analysis cannot always
            // prove that.
            w.put("diagnostic(off, derivative_uniformity);\n");
        }
        w.put(shader.trim_start());
    }

    fn type_name(w: &mut Writer<Self>, ty: Type) {
        if let Some(target) = w.program.module.types.target(ty) {
            let space = if target.mode == Mode::ShaderTemp { "private" } else { "function" };
            w.put("ptr<").put(space).put(", ").ty(target.pointee).put(">");
            return;
        }
        if let Type::Array(id) = ty {
            let (element, length) = w.program.module.types.array_parts(id);
            w.put("array<").ty(element).put(", ").number(length as usize).put(">");
            return;
        }
        let shape = shape_of(ty);
        let (name, suffix) = match shape.scalar {
            Scalar::I32 => ("i32", "i"),
            Scalar::U32 => ("u32", "u"),
            Scalar::F16 => ("f16", "h"),
            Scalar::F32 => ("f32", "f"),
            _ => ("bool", "<bool>"),
        };
        match (ty, shape.lanes.into()) {
            (Type::Matrix(matrix), rows) => {
                w.put("mat").number(matrix.columns.into()).put("x").number(rows).put(suffix)
            }
            (_, 1) => w.put(name),
            (_, lanes) => w.put("vec").number(lanes).put(suffix),
        };
    }

    fn lane(w: &mut Writer<Self>, scalar: Scalar, bits: u64) {
        let value = scalar.decode_float(bits);
        match scalar {
            Scalar::I32 if bits == 1 << 31 => w.put("i32(-2147483648)"),
            Scalar::I32 => w.integer(scalar, bits).put("i"),
            Scalar::U32 => w.integer(scalar, bits).put("u"),
            Scalar::F16 if value.is_finite() => w.float(value).put("h"),
            Scalar::F32 if value.is_finite() => w.float(value).put("f"),
            // No constant expression may be infinite or NaN, so a function makes such a value from
            // its bits.
            _ => {
                let value = match scalar {
                    Scalar::F16 => "f16(unpack2x16float(bits).x)",
                    _ => "bitcast<f32>(bits)",
                };
                w.helper(format!("{scalar}_from_bits"), |w, name| {
                    w.show(format_args!("fn {name}(bits: u32) -> {scalar}")).open();
                    w.line().put("return ").put(value).put(";").close();
                });
                w.show(format_args!("({bits:#x}u)"))
            }
        };
    }

    fn open_aggregate(w: &mut Writer<Self>, ty: Type) -> &'static str {
        w.ty(ty).put("(");
        ")"
    }

    fn syntax_of(op: Op, operand: Type, result: Type) -> Syntax {
        operations::syntax_of(op, shape_of(operand), result)
    }

    fn access(w: &mut Writer<Self>, expr: &Expr) {
        match expr.kind {
            Kind::Address(AddressKind::Of) => _ = w.form("(&#0)", expr),
            Kind::Address(AddressKind::Target) => _ = w.form("(*#0)", expr),
            Kind::AtomicWord(_) => _ = word(w.put("atomicLoad("), expr).put(")"),
            Kind::ArrayLength(array) => _ = w.put("arrayLength(&").var(array).put(")"),
            _ => textures::access(w, expr),
        }
    }

    fn store(w: &mut Writer<Self>, place: ExprId, value: ExprId) {
        let place = w.at(place);
        match place.kind {
            Kind::Texel(image) => textures::texel(w.put("textureStore("), image, place),
            _ => _ = word(w.put("atomicStore("), place),
        }
        w.put(", ").argument(value).put(")");
    }

    fn atomic(w: &mut Writer<Self>, Atomic { op, place, value, comparand, result }: Atomic) {
        let place = w.at(place);
        let Some(comparand) = comparand else {
            if let Some(result) = result {
                w.expr(result).put(" = ");
            }
            word(w.put("atomic").put(atomic_name(op)).put("("), place);
            w.put(", ").argument(value).put(");");
            return;
        };
        // WGSL's compare-exchange may fail for no reason, so it is tried again.
        word(w.put("loop").open().line().put("let seen = atomicCompareExchangeWeak("), place);
        w.more_arguments([Some(comparand), Some(value)]).put(");");
        if let Some(result) = result {
            w.line().expr(result).put(" = seen.old_value;");
        }
        w.line().put("if seen.exchanged || seen.old_value != ").operand(comparand, Level::Shift);
        w.open().line().put("break;").close().close();
    }

    fn barrier(program: &Program, barrier: Barrier) -> &'static [&'static str] {
        let is_image = |&(var, _)| matches!(program.module.variables[var].ty, Type::Image(_));
        match barrier {
            // A memory barrier needs no call, as an invocation always sees its own accesses in
            // order.
            Barrier::Memory => &[],
            _ if program.resources.iter().any(is_image) => {
                &["textureBarrier", "storageBarrier", "workgroupBarrier"]
            }
            _ => &["storageBarrier", "workgroupBarrier"],
        }
    }

    fn precedence(symbol: &str) -> Precedence {
        let usual = Precedence::in_c(symbol);
        let only = |operand, chains| Precedence { left: operand, right: operand, chains, ..usual };
        match symbol {
            "||" | "&&" => only(Level::Less, true),
            "|" | "^" | "&" => only(Level::Prefix, true),
            "<<" | ">>" => only(Level::Prefix, false),
            "<" => Precedence { level: Level::Less, left: Level::Shift, ..only(Level::Sum, false) },
            "==" | "!=" | "<=" | ">" | ">=" => only(Level::Shift, false),
            _ => usual,
        }
    }

    fn open_function(w: &mut Writer<Self>, id: FunctionId) {
        let function = &w.program.module.functions[id];
        w.put("fn ").function_name(id).put("(").list(&function.params, |w, param| {
            let (var, ty) = (param.var, w.variable(param.var).ty);
            match param.direction {
                Direction::In | Direction::ValueIn => w.put("in_").declare(var),
                Direction::ConstIn => w.declare(var),
                _ => w.var(var).put(": ptr<function, ").ty(ty).put(">"),
            };
        });
        w.put(")");
        if let Some(ty) = function.result {
            w.put(" -> ").ty(ty);
        }
        w.open();
        for param in function
            .params
            .iter()
            .filter(|param| matches!(param.direction, Direction::In | Direction::ValueIn))
        {
            w.line().put("var ").var(param.var).put(" = in_").var(param.var).put(";");
        }
    }
}

/// A pointer to an atomic word.
fn word<'w, 'a>(w: &'w mut Writer<'a, Wgsl>, place: &Expr) -> &'w mut Writer<'a, Wgsl> {
    let Kind::AtomicWord(var) = place.kind else { unreachable!("WGSL has no image atomics") };
    w.put("&").var(var).form("[$0]", place)
}

fn declarations(w: &mut Writer<Wgsl>) {
    let module = &w.program.module;
    for constant @ &SpecConstant { id, scalar, .. } in &w.program.interface.constants {
        w.line().show(format_args!("@id({id}) override ")).spec_constant(id).put(": ").ty(scalar);
        w.put(" = ").constant(scalar.into(), &[constant.default()]).put(";");
    }
    for &(var, binding) in &w.program.resources {
        let binding = binding as usize;
        let variable = w.variable(var);
        if w.program.storage[var] == Storage::Members {
            block_type(w, var);
        }
        if is_immediate(w, var) {
            memory(w.line().put("var<immediate> "), var);
            continue;
        }
        w.line().put("@group(0) @binding(").number(binding).put(") var");
        match (variable.mode, module.stage) {
            _ if variable.ty.is_handle() => textures::declare(w.put(" "), var, binding),
            (Mode::Ssbo, Stage::Compute { .. }) => memory(w.put("<storage, read_write> "), var),
            (Mode::Ssbo, _) => memory(w.put("<storage> "), var),
            _ => memory(w.put("<uniform> "), var),
        }
    }
    for &var in module.list(List::Shared) {
        memory(w.line().put("var<workgroup> "), var);
    }
    for list in [List::Inputs, List::Outputs, List::Globals, List::SystemValues] {
        for &var in module.list(list) {
            w.line().put("var<private> ").declare(var);
            if !starts_late(w.program, w.variable(var)) {
                w.initializer(var);
            }
            w.put(";");
        }
    }
}

/// Defines the struct of a buffer of members. Each member is made large enough to reach the next.
fn block_type(w: &mut Writer<Wgsl>, var: VarId) {
    let members = w.block_members(var);
    w.line().put("struct Block_").var(var).open();
    if let (_, _, first @ 1..) = members[0] {
        w.line().show(format_args!("@size({first}) padding: u32,"));
    }
    for &(index, ty, offset) in &members {
        w.line();
        if let Some((_, _, next)) = members.get(index + 1) {
            w.show(format_args!("@size({}) ", next - offset));
        }
        w.declarator(Name::Member(index), ty).put(",");
    }
    w.close();
}

/// Whether a uniform is the push constants, which in WGSL cannot hold an array.
fn is_immediate(w: &Writer<Wgsl>, var: VarId) -> bool {
    let variable = w.variable(var);
    variable.spelling.contains(Spelling::PushConstant)
        && matches!(w.program.storage[var], Storage::Typed | Storage::Members)
        && !w.program.module.types.any_part(variable.ty, &|part| matches!(part, Type::Array(_)))
}

fn memory(w: &mut Writer<Wgsl>, var: VarId) {
    match w.program.storage[var] {
        Storage::Typed => {
            w.declare_global(var).put(";");
            return;
        }
        Storage::Members => {
            w.var(var).put(": Block_").var(var).put(";");
            return;
        }
        Storage::Words(scalar) => w.var(var).put(": array<atomic<").ty(scalar).put(">"),
        Storage::Rows => w.var(var).put(": array<vec4u"),
    };
    if !w.is_runtime_array(var) {
        let length = w.packed_length(var);
        w.put(", ").show(length);
    }
    w.put(">;");
}

/// Whether a global's initializer is no constant expression, so that `main` must assign it.
fn starts_late(program: &Program, variable: &Variable) -> bool {
    variable.initializer.as_ref().is_some_and(|lanes| {
        let mut lanes = program.module.types.lane_types(variable.ty).into_iter().zip(&**lanes);
        lanes.any(|(scalar, &bits)| scalar.is_float() && !scalar.decode_float(bits).is_finite())
    })
}
