//! Compiling programs, and dispatching and drawing with them.

use glow::{Context, HasContext};
use shadersmith::ir::{Format, Scalar, Shape};

use super::frame::{Frame, Object};
use super::textures::Texture;
use crate::runner::drawing::{Drawing, Purpose};
use crate::runner::protocol::Problem;

/// Runs a compute shader.
pub fn dispatch(frame: &Frame, source: &str, [x, y, z]: [u32; 3]) -> Result<(), Problem> {
    link(frame, &[(glow::COMPUTE_SHADER, source)])?;
    // SAFETY: the context is current, and a compute program is in use.
    unsafe { frame.gl.dispatch_compute(x, y, z) };
    Ok(())
}

/// Runs a vertex or fragment shader, and gives its targets.
pub fn render(frame: &Frame, drawing: &Drawing, source: &str) -> Result<Vec<Object>, Problem> {
    // A framebuffer needs a target even if the shader has no outputs.
    let formats =
        if drawing.targets.is_empty() { &[Format::Rgba32ui] } else { &drawing.targets[..] };
    let targets = formats.iter().map(|&format| Texture::target(frame, drawing, format));
    let targets = targets.collect::<Result<Vec<_>, _>>()?;
    let handles: Vec<_> = targets.iter().map(|target| target.handle).collect();
    match drawing.purpose {
        Purpose::Vertex => draw(frame, drawing, source, &fragment_shader(drawing), &handles)?,
        _ => draw(frame, drawing, &vertex_shader(drawing), source, &handles)?,
    }
    Ok(targets.into_iter().map(Object::Texture).collect())
}

/// Fills a multisampled texture.
pub fn fill(frame: &Frame, drawing: &Drawing, texture: &Texture) -> Result<(), Problem> {
    draw(frame, drawing, &vertex_shader(drawing), &fragment_shader(drawing), &[texture.handle])
}

/// Compiles and links a program, and puts it in use.
fn link(frame: &Frame, shaders: &[(u32, &str)]) -> Result<(), Problem> {
    let gl = frame.gl;
    // SAFETY: the context is current.
    unsafe {
        let program = frame.keep(gl.create_program(), Context::delete_program)?;
        for &(stage, source) in shaders {
            let shader = frame.keep(gl.create_shader(stage), Context::delete_shader)?;
            gl.shader_source(shader, source);
            gl.compile_shader(shader);
            // A compiler that ran out of memory has not refused anything.
            frame.check()?;
            if !gl.get_shader_compile_status(shader) {
                return Err(Problem::Refused(gl.get_shader_info_log(shader)));
            }
            gl.attach_shader(program, shader);
        }
        gl.link_program(program);
        frame.check()?;
        if !gl.get_program_link_status(program) {
            return Err(Problem::Refused(gl.get_program_info_log(program)));
        }
        gl.use_program(Some(program));
    }
    Ok(())
}

fn draw(
    frame: &Frame,
    drawing: &Drawing,
    vertex: &str,
    fragment: &str,
    targets: &[glow::Texture],
) -> Result<(), Problem> {
    link(frame, &[(glow::VERTEX_SHADER, vertex), (glow::FRAGMENT_SHADER, fragment)])?;
    attach(frame, targets)?;
    feed(frame, drawing)?;
    let gl = frame.gl;
    // SAFETY: the context is current, and every vertex and index that is drawn is in a bound buffer.
    unsafe {
        if drawing.purpose == Purpose::Fragment {
            gl.viewport(0, 0, drawing.size[0] as i32, drawing.size[1] as i32);
            gl.draw_arrays(glow::TRIANGLES, 0, drawing.vertices as i32);
            return Ok(());
        }
        frame.buffer(glow::ELEMENT_ARRAY_BUFFER, &drawing.indices())?;
        for vertex in 0..drawing.vertices {
            let [x, y] = drawing.pixel(vertex);
            gl.viewport(x as i32, y as i32, 1, 1);
            gl.draw_elements(glow::POINTS, 1, glow::UNSIGNED_INT, 4 * vertex as i32);
        }
    }
    Ok(())
}

fn attach(frame: &Frame, targets: &[glow::Texture]) -> Result<(), Problem> {
    let (gl, binding) = (frame.gl, glow::FRAMEBUFFER);
    let attachments: Vec<_> = (glow::COLOR_ATTACHMENT0..).take(targets.len()).collect();
    // SAFETY: the context is current.
    unsafe {
        let framebuffer = frame.keep(gl.create_framebuffer(), Context::delete_framebuffer)?;
        gl.bind_framebuffer(binding, Some(framebuffer));
        for (&attachment, &target) in attachments.iter().zip(targets) {
            gl.framebuffer_texture(binding, attachment, Some(target), 0);
        }
        gl.draw_buffers(&attachments);
        match gl.check_framebuffer_status(binding) {
            glow::FRAMEBUFFER_COMPLETE => Ok(()),
            _ => Err(Problem::Unsupported("the device cannot draw on these targets".into())),
        }
    }
}

fn feed(frame: &Frame, drawing: &Drawing) -> Result<(), Problem> {
    let gl = frame.gl;
    // SAFETY: the context is current, and each attribute reads the buffer that was just bound.
    unsafe {
        let array = frame.keep(gl.create_vertex_array(), Context::delete_vertex_array)?;
        gl.bind_vertex_array(Some(array));
        for (stream, location) in drawing.streams.iter().zip(0..) {
            frame.buffer(glow::ARRAY_BUFFER, &stream.bytes)?;
            gl.enable_vertex_attrib_array(location);
            let lanes = stream.shape.lanes.into();
            match stream.shape.scalar {
                Scalar::F32 => {
                    gl.vertex_attrib_pointer_f32(location, lanes, glow::FLOAT, false, 0, 0)
                }
                Scalar::I32 => gl.vertex_attrib_pointer_i32(location, lanes, glow::INT, 0, 0),
                _ => gl.vertex_attrib_pointer_i32(location, lanes, glow::UNSIGNED_INT, 0, 0),
            }
        }
    }
    Ok(())
}

/// The vertex shader that [`Purpose`] describes.
fn vertex_shader(drawing: &Drawing) -> String {
    let shapes = drawing.streams.iter().map(|stream| stream.shape);
    let last = |input: &str| format!("gl_Position = {input}; gl_PointSize = 1.0;");
    passthrough(shapes, drawing.varyings.len(), ["in", "flat out"], last)
}

/// The fragment shader that [`Purpose`] describes.
fn fragment_shader(drawing: &Drawing) -> String {
    let last = |input: &str| format!("gl_SampleMask[0] = {input};");
    passthrough(drawing.varyings.iter().copied(), drawing.targets.len(), ["flat in", "out"], last)
}

/// A shader that copies the first `copied` of its inputs to outputs, and gives any other to `last`.
fn passthrough(
    inputs: impl Iterator<Item = Shape>,
    copied: usize,
    [input, output]: [&str; 2],
    last: impl Fn(&str) -> String,
) -> String {
    let (mut declarations, mut body) = (String::new(), String::new());
    for (i, shape) in inputs.enumerate() {
        let ty = type_name(shape);
        declarations += &format!("layout(location = {i}) {input} {ty} runner_in{i};\n");
        if i < copied {
            declarations += &format!("layout(location = {i}) {output} {ty} runner_out{i};\n");
            body += &format!("runner_out{i} = runner_in{i};\n");
        } else {
            body += &last(&format!("runner_in{i}"));
        }
    }
    format!("#version 450\n{declarations}void main() {{\n{body}}}\n")
}

fn type_name(Shape { scalar, lanes }: Shape) -> String {
    let (one, many) = match scalar {
        Scalar::F32 => ("float", "vec"),
        Scalar::I32 => ("int", "ivec"),
        _ => ("uint", "uvec"),
    };
    if lanes == 1 { one.into() } else { format!("{many}{lanes}") }
}
