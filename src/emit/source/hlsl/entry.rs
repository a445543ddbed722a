//! The entry point, whose inputs and outputs are parameters, members of structs, or its result.

use super::{Hlsl, parameter, system_value};
use crate::emit::source::print::Writer;
use crate::emit::source::tree::shape_of;
use crate::ir::{
    BuiltinOutput, Interpolation, List, Mode, Sampling, Scalar, Spelling, Stage, Type, VarId,
};

/// An output of the entry point.
struct Output {
    /// Its qualifiers and type.
    ty: String,
    name: String,
    semantic: String,
    value: String,
}

/// How the entry point gives its outputs.
#[derive(Clone, Copy, PartialEq)]
enum Passing {
    Parameters,
    StructParameter,
    StructResult,
    /// There is one, which is the result.
    Result,
}

pub fn main(w: &mut Writer<Hlsl>) {
    let module = &w.program.module;
    let is_spelled = |spelling| module.spelling.contains(spelling);
    let (mut params, outputs) = (inputs(w), outputs(w));
    let passing = match (is_spelled(Spelling::ReturnedOutputs), is_spelled(Spelling::OutputStruct))
    {
        _ if outputs.is_empty() => Passing::Parameters,
        (false, false) => Passing::Parameters,
        (false, true) => Passing::StructParameter,
        (true, false) if outputs.len() == 1 => Passing::Result,
        (true, _) => Passing::StructResult,
    };
    let declare = |o: &Output| format!("{} {} : {}", o.ty, o.name, o.semantic);
    let mut holder = "";
    if is_spelled(Spelling::InputStruct) && !params.is_empty() {
        define_struct(w, "Inputs", std::mem::replace(&mut params, vec!["Inputs inputs".into()]));
        holder = "inputs.";
    }
    let mut result = "void";
    match passing {
        Passing::Parameters => {
            params.extend(outputs.iter().map(|output| format!("out {}", declare(output))));
        }
        Passing::StructParameter => params.push("out Outputs outputs".into()),
        Passing::StructResult => result = "Outputs",
        Passing::Result => result = &outputs[0].ty,
    }
    let has_struct = matches!(passing, Passing::StructParameter | Passing::StructResult);
    if has_struct {
        define_struct(w, "Outputs", outputs.iter().map(declare).collect());
    }

    if let Stage::Compute { workgroup_size: [x, y, z] } = module.stage {
        w.show(format_args!("[numthreads({x}, {y}, {z})]")).line();
    }
    w.put(result).put(" main(").list(&params, |w, param| _ = w.put(param)).put(")");
    if passing == Passing::Result {
        w.put(" : ").put(&outputs[0].semantic);
    }
    w.open();
    for &var in module.list(List::Inputs) {
        let narrowed = resize(w, var, [".x", ".xy", ".xyz", ""]);
        w.line().var(var).put(" = ").put(holder).put("in_").var(var).put(narrowed).put(";");
    }
    for &var in module.list(List::SystemValues) {
        system_value(w.line().var(var).put(" = "), var, holder);
    }
    w.statements(&w.program.main);
    if passing == Passing::StructResult {
        w.line().put("Outputs outputs;");
    }
    for Output { name, value, .. } in &outputs {
        match passing {
            Passing::Result => w.line().put("return "),
            _ => w.line().put(if has_struct { "outputs." } else { "" }).put(name).put(" = "),
        };
        w.put(value).put(";");
    }
    if passing == Passing::StructResult {
        w.line().put("return outputs;");
    }
    w.close();
}

fn define_struct(w: &mut Writer<Hlsl>, name: &str, members: Vec<String>) {
    w.put("struct ").put(name).open();
    for member in members {
        w.line().put(&member).put(";");
    }
    w.close().put(";").paragraph();
}

/// The declaration of each input. System values come last, since a compiler may number locations by
/// position.
fn inputs(w: &mut Writer<Hlsl>) -> Vec<String> {
    let module = &w.program.module;
    let mut inputs = Vec::new();
    for (var, location) in module.locations(List::Inputs) {
        let ty = located_type(w, var);
        inputs.push(
            w.capture(|w| _ = w.put(&ty).put(" in_").var(var).put(" : TEXCOORD").show(location)),
        );
    }
    let builtins = module.list(List::SystemValues).iter();
    let mut builtins: Vec<_> =
        builtins.filter_map(|&var| parameter(w.variable(var).builtin?)).collect();
    builtins.sort_unstable();
    builtins.dedup();
    inputs.extend(builtins.into_iter().map(String::from));
    inputs
}

/// The outputs, with the built-in ones last.
fn outputs(w: &mut Writer<Hlsl>) -> Vec<Output> {
    let module = &w.program.module;
    let mut outputs = Vec::new();
    let semantic = if module.stage == Stage::Fragment { "SV_Target" } else { "TEXCOORD" };
    for (var, location) in module.locations(List::Outputs) {
        let (own, widened) =
            (w.capture(|w| _ = w.var(var)), resize(w, var, [".xxxx", ".xyyy", ".xyzz", ""]));
        outputs.push(Output {
            ty: located_type(w, var),
            name: format!("out_{own}"),
            semantic: format!("{semantic}{location}"),
            value: own + widened,
        });
    }
    if module.stage == Stage::Vertex {
        let [ty, name, semantic, value] =
            ["float4", "position", "SV_Position", "float4(0, 0, 0, 1)"].map(String::from);
        outputs.push(Output { ty, name, semantic, value });
    }
    for (var, builtin) in module.builtin_outputs() {
        let semantic = match builtin {
            BuiltinOutput::ClipDistance => "SV_ClipDistance0",
            BuiltinOutput::CullDistance => "SV_CullDistance0",
            BuiltinOutput::FragDepth => "SV_Depth",
        };
        let own = w.variable(var).ty;
        let lanes = module.types.lane_count(own) as usize;
        let ty = w.capture(|w| _ = w.ty(Scalar::F32.by(lanes as u8)));
        let value = w.capture(|w| match own {
            Type::Array(_) => {
                w.put(&ty)
                    .put("(")
                    .list(0..lanes, |w, i| _ = w.var(var).put("[").number(i).put("]"));
                w.put(")");
            }
            _ => _ = w.var(var),
        });
        outputs.push(Output { ty, name: builtin.to_string(), semantic: semantic.into(), value });
    }
    outputs
}

fn is_varying(w: &Writer<Hlsl>, mode: Mode) -> bool {
    w.program.module.stage.has_varyings_in(mode)
}

/// The qualifiers and type of an input or output. Narrow varyings would share locations, so each
/// is declared with four lanes.
fn located_type(w: &mut Writer<Hlsl>, var: VarId) -> String {
    let variable = w.variable(var);
    let shape = shape_of(variable.ty);
    w.capture(|w| {
        if !is_varying(w, variable.mode) {
            w.ty(shape);
            return;
        }
        w.put(match variable.io.interpolation {
            Interpolation::Flat => "nointerpolation ",
            Interpolation::Smooth => "",
            Interpolation::NoPerspective => "noperspective ",
        });
        if variable.io.sampling != Sampling::Center {
            w.show(variable.io.sampling).put(" ");
        }
        w.ty(shape.scalar.by(4));
    })
}

/// The swizzle between a varying's own lanes and the four that it is declared with.
fn resize(w: &Writer<Hlsl>, var: VarId, swizzles: [&'static str; 4]) -> &'static str {
    let variable = w.variable(var);
    let lanes = usize::from(shape_of(variable.ty).lanes);
    if is_varying(w, variable.mode) { swizzles[lanes - 1] } else { "" }
}
