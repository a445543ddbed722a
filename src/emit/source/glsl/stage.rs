//! The declarations of a vertex or fragment shader's inputs and outputs.

use super::Glsl;
use crate::emit::source::print::Writer;
use crate::ir::{BuiltinOutput, List, Mode, Sampling, Spelling, Stage, VarId};
use crate::launch::Declaration;

pub fn declare(w: &mut Writer<Glsl>) {
    let module = &w.program.module;
    for (list, direction) in [(List::Inputs, "in "), (List::Outputs, "out ")] {
        let (members, loose): (Vec<_>, _) =
            module.locations(list).into_iter().partition(|&(var, _)| w.variable(var).io.in_block);
        for (var, location) in loose {
            qualifiers(w.line(), var, location).put(direction).declare(var).put(";");
        }
        if members.is_empty() {
            continue;
        }
        w.line().put(direction).put(Declaration::BLOCK_NAME).open();
        for (var, location) in members {
            w.rename(var, Declaration::member_name(location, w.variable(var).io.component));
            qualifiers(w.line(), var, location).declare(var).put(";");
        }
        w.close().put(";");
    }
    builtin_outputs(w);
}

fn qualifiers<'w, 'a>(
    w: &'w mut Writer<'a, Glsl>,
    var: VarId,
    location: u32,
) -> &'w mut Writer<'a, Glsl> {
    let variable = w.variable(var);
    w.put("layout(location = ").show(location);
    if variable.io.component > 0 {
        w.put(", component = ").show(variable.io.component);
    }
    w.put(") ").precise(variable.precise);
    if w.program.module.stage.has_varyings_in(variable.mode) {
        if variable.mode == Mode::ShaderOut && variable.spelling.contains(Spelling::Invariant) {
            w.put("invariant ");
        }
        w.show(variable.io.interpolation).put(" ");
        if variable.io.sampling != Sampling::Center {
            w.show(variable.io.sampling).put(" ");
        }
    }
    w
}

/// Names the built-in outputs, and redeclares those whose length the shader must give.
fn builtin_outputs(w: &mut Writer<Glsl>) {
    let module = &w.program.module;
    let is_spelled = |spelling| module.stage == Stage::Vertex && module.spelling.contains(spelling);
    let in_block = is_spelled(Spelling::PerVertexBlock);
    if in_block {
        w.line().put("out gl_PerVertex").open();
        w.line().put("vec4 gl_Position;").line().put("float gl_PointSize;");
    }
    for (var, builtin) in module.builtin_outputs() {
        let (name, is_array) = match builtin {
            BuiltinOutput::ClipDistance => ("gl_ClipDistance", true),
            BuiltinOutput::CullDistance => ("gl_CullDistance", true),
            BuiltinOutput::FragDepth => ("gl_FragDepth", false),
        };
        w.rename(var, name.into());
        if is_array {
            w.line().put(if in_block { "" } else { "out " }).declare(var).put(";");
        }
    }
    if in_block {
        w.close().put(";");
    }
    if is_spelled(Spelling::Invariant) {
        w.line().put("invariant gl_Position;");
    }
    for (var, _) in module.builtin_outputs().filter(|&(var, _)| module.variables[var].precise) {
        w.line().put("precise ").var(var).put(";");
    }
}
