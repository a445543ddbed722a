//! The runner's own shaders.

use shadersmith::ir::{Sampling, Scalar, Shape};
use shadersmith::launch::Declaration;

use crate::runner::drawing::{Drawing, Varying};

/// The vertex shader that [`Purpose`](crate::runner::drawing::Purpose) describes.
pub fn vertex_shader(drawing: &Drawing) -> String {
    unfinished_vertex_shader(drawing).finish("out")
}

/// The same shader, to which more can be added.
pub fn unfinished_vertex_shader(drawing: &Drawing) -> Shader {
    let mut shader = Shader { body: "gl_PointSize = 1.0;\n".into(), ..Shader::default() };
    for (index, stream) in drawing.streams.iter().enumerate() {
        let Some(varying) = drawing.varyings.get(index) else {
            let input = shader.loose("in", stream.location, 0, stream.shape);
            shader.body += &format!("gl_Position = {input};\n");
            continue;
        };
        for (component, shape) in varying.variables() {
            let input = shader.loose("in", stream.location, component, shape);
            let output = shader.varying("out", varying, component, shape);
            shader.body += &format!("{output} = {input};\n");
        }
    }
    shader
}

/// The fragment shader that [`Purpose`](crate::runner::drawing::Purpose) describes.
pub fn fragment_shader(drawing: &Drawing) -> String {
    let mut shader = Shader::default();
    for (index, varying) in drawing.varyings.iter().enumerate() {
        for (component, shape) in varying.variables() {
            let input = shader.varying("in", varying, component, shape);
            let output = match drawing.targets.get(index) {
                Some(target) => shader.loose("out", target.location, component, shape),
                None => "gl_SampleMask[0]".into(),
            };
            shader.body += &format!("{output} = {input};\n");
        }
    }
    shader.finish("in")
}

/// A shader that is being written, as lines that each end in a newline.
#[derive(Default)]
pub struct Shader {
    pub globals: String,
    /// The members of the interface block.
    members: String,
    pub body: String,
}

impl Shader {
    /// Adds an input or output that is in no block, and gives its name.
    pub fn loose(&mut self, direction: &str, location: u32, component: u8, shape: Shape) -> String {
        let name = format!("runner_{direction}{location}_{component}");
        self.globals += &declaration(direction, location, component, shape, &name);
        name
    }

    /// Adds one variable of a varying, as the shader under test declares it, and gives its name.
    pub fn varying(
        &mut self,
        direction: &str,
        varying: &Varying,
        component: u8,
        shape: Shape,
    ) -> String {
        let Declaration { in_block, sampling, .. } = varying.declared.clone().unwrap_or_default();
        let qualifiers = match sampling {
            Sampling::Center => "flat".into(),
            _ => format!("flat {sampling}"),
        };
        let (text, qualifiers) = match in_block {
            true => (&mut self.members, qualifiers),
            false => (&mut self.globals, format!("{qualifiers} {direction}")),
        };
        let name = Declaration::member_name(varying.location, component);
        *text += &declaration(&qualifiers, varying.location, component, shape, &name);
        name
    }

    /// The text. `direction` is that of the interface block.
    pub fn finish(self, direction: &str) -> String {
        let Self { mut globals, members, body } = self;
        if !members.is_empty() {
            globals += &format!("{direction} {} {{\n{members}}};\n", Declaration::BLOCK_NAME);
        }
        let body: String = body.lines().map(|line| format!("    {line}\n")).collect();
        format!("#version 450\n{globals}void main() {{\n{body}}}\n")
    }
}

fn declaration(qualifier: &str, location: u32, component: u8, shape: Shape, name: &str) -> String {
    let component =
        if component > 0 { format!(", component = {component}") } else { String::new() };
    format!("layout(location = {location}{component}) {qualifier} {} {name};\n", type_name(shape))
}

/// What GLSL calls a scalar or vector of 32 or 64 bits. A `bool` is given as the word that holds it.
pub fn type_name(Shape { scalar, lanes }: Shape) -> String {
    let (one, many) = match scalar {
        Scalar::F32 => ("float", "vec"),
        Scalar::F64 => ("double", "dvec"),
        Scalar::I32 => ("int", "ivec"),
        Scalar::I64 => ("int64_t", "i64vec"),
        Scalar::U64 => ("uint64_t", "u64vec"),
        _ => ("uint", "uvec"),
    };
    if lanes == 1 { one.into() } else { format!("{many}{lanes}") }
}
