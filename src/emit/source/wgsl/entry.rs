//! The entry point, whose inputs are parameters or members of one, and whose outputs are its result.

use strum::VariantArray;

use super::{Wgsl, starts_late};
use crate::emit::source::print::Writer;
use crate::ir::{
    BuiltinOutput, Interpolation, List, Sampling, Scalar, Spelling, Stage, SystemValue, Type, VarId,
};

/// An input or output of the entry point.
struct Member {
    attributes: String,
    name: String,
    ty: Type,
}

pub fn main(w: &mut Writer<Wgsl>) {
    let module = &w.program.module;
    let is_spelled = |spelling| module.spelling.contains(spelling);
    let (inputs, outputs) = (inputs(w), outputs(w));
    let takes_struct = is_spelled(Spelling::InputStruct) && !inputs.is_empty();
    let is_bare = is_spelled(Spelling::ReturnedOutputs) && !is_spelled(Spelling::OutputStruct);
    let only_output = outputs.first().filter(|_| is_bare && outputs.len() == 1);
    let gives_struct = only_output.is_none() && !outputs.is_empty();
    for (is_used, name, members) in
        [(takes_struct, "Inputs", &inputs), (gives_struct, "Outputs", &outputs)]
    {
        if is_used {
            w.put("struct ").put(name).open();
            for member in members {
                declare(w.line(), member);
            }
            w.close().paragraph();
        }
    }

    stage_attributes(w);
    w.line().put("fn main(");
    if takes_struct {
        w.put("inputs: Inputs)");
    } else {
        for input in &inputs {
            declare(w.put("\n    "), input);
        }
        w.line().put(")");
    }
    if let Some(output) = only_output {
        w.put(" -> ").put(&output.attributes).put(" ").ty(output.ty);
    }
    w.put(if gives_struct { " -> Outputs" } else { "" }).open();

    let holder = if takes_struct { "inputs." } else { "" };
    for &var in module.list(List::Inputs) {
        w.line().var(var).put(" = ").put(holder).put("in_").var(var).put(";");
    }
    for &var in module.list(List::SystemValues) {
        let builtin = w.variable(var).builtin.expect("a system value says which it is");
        w.line().var(var).put(" = ").put(holder).put(&builtin_name(builtin));
        w.put(if builtin == SystemValue::FragCoord { ".xy;" } else { ";" });
    }
    for &var in module.list(List::Globals) {
        if starts_late(w.program, w.variable(var)) {
            w.line().var(var).initializer(var).put(";");
        }
    }
    w.statements(&w.program.main);
    if !outputs.is_empty() {
        // Each output but the position has the name of the global that holds its value.
        w.line().put(if gives_struct { "return Outputs(" } else { "return " });
        w.list(&outputs, |w, Member { name, .. }| {
            w.put(if name == "position" { "vec4f(0, 0, 0, 1)" } else { name });
        });
        w.put(if gives_struct { ");" } else { ";" });
    }
    w.close();
}

fn stage_attributes(w: &mut Writer<Wgsl>) {
    match w.program.module.stage {
        _ if let Some(size) = w.program.interface.workgroup_constants() => w
            .put("@compute @workgroup_size(")
            .list(size, |w, axis| _ = w.spec_constant(axis.id))
            .put(")"),
        Stage::Compute { workgroup_size: [x, y, z] } => {
            w.show(format_args!("@compute @workgroup_size({x}, {y}, {z})"))
        }
        stage => w.put("@").show(stage),
    };
}

fn declare(w: &mut Writer<Wgsl>, Member { attributes, name, ty }: &Member) {
    w.put(attributes).put(" ").put(name).put(": ").ty(*ty).put(",");
}

fn builtin_name(builtin: SystemValue) -> String {
    match builtin {
        SystemValue::FragCoord => "position".into(),
        _ => builtin.to_string(),
    }
}

fn inputs(w: &mut Writer<Wgsl>) -> Vec<Member> {
    let mut inputs = located(w, List::Inputs, "in_");
    for &builtin in SystemValue::VARIANTS {
        if w.program.system_value(builtin).is_some() {
            let name = builtin_name(builtin);
            let shape =
                if builtin == SystemValue::FragCoord { Scalar::F32.by(4) } else { builtin.shape() };
            inputs.push(Member { attributes: format!("@builtin({name})"), name, ty: shape.into() });
        }
    }
    inputs
}

fn outputs(w: &mut Writer<Wgsl>) -> Vec<Member> {
    let module = &w.program.module;
    let mut outputs = located(w, List::Outputs, "");
    if module.stage == Stage::Vertex {
        let invariant =
            if module.spelling.contains(Spelling::Invariant) { " @invariant" } else { "" };
        let (attributes, ty) = (format!("@builtin(position){invariant}"), Scalar::F32.by(4).into());
        outputs.push(Member { attributes, name: "position".into(), ty });
    }
    for (var, builtin) in module.builtin_outputs() {
        let attributes = match builtin {
            BuiltinOutput::ClipDistance => "@builtin(clip_distances)",
            BuiltinOutput::FragDepth => "@builtin(frag_depth)",
            BuiltinOutput::CullDistance => unreachable!("WGSL lacks the feature"),
        };
        outputs.push(member(w, attributes.into(), "", var));
    }
    outputs
}

fn located(w: &mut Writer<Wgsl>, list: List, prefix: &str) -> Vec<Member> {
    let module = &w.program.module;
    let mut members = Vec::new();
    for (var, location) in module.locations(list) {
        let (variable, mut attributes) = (w.variable(var), format!("@location({location})"));
        if module.stage.has_varyings_in(variable.mode) {
            let kind = match variable.io.interpolation {
                Interpolation::Flat => "flat",
                Interpolation::Smooth => "perspective",
                Interpolation::NoPerspective => "linear",
            };
            attributes += &match variable.io.sampling {
                Sampling::Center => format!(" @interpolate({kind})"),
                sampling => format!(" @interpolate({kind}, {sampling})"),
            };
        }
        members.push(member(w, attributes, prefix, var));
    }
    members
}

fn member(w: &mut Writer<Wgsl>, attributes: String, prefix: &str, var: VarId) -> Member {
    Member { attributes, name: w.capture(|w| _ = w.put(prefix).var(var)), ty: w.variable(var).ty }
}
