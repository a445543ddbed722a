//! Compiling programs, and dispatching and drawing with them.

use glow::{Context, HasContext};
use shadersmith::ir::Scalar;
use shadersmith::launch::TexelFormat;

use super::batch::{Batch, Object};
use super::passthrough::{fragment_shader, vertex_shader};
use super::textures::Texture;
use crate::runner::drawing::{Drawing, Purpose};
use crate::runner::protocol::Problem;

/// How many clip distances every OpenGL device has.
const CLIP_DISTANCES: u32 = 8;

/// Runs a compute shader.
pub fn dispatch(batch: &Batch, source: &str, [x, y, z]: [u32; 3]) -> Result<(), Problem> {
    link(batch, &[(glow::COMPUTE_SHADER, source)])?;
    // SAFETY: the context is current, and a compute program is in use.
    unsafe { batch.gl.dispatch_compute(x, y, z) };
    Ok(())
}

/// Runs a vertex or fragment shader, and gives its targets. A depth target comes last.
pub fn render(batch: &Batch, drawing: &Drawing, source: &str) -> Result<Vec<Object>, Problem> {
    let (mut targets, mut handles) = (Vec::new(), Vec::new());
    for target in &drawing.targets {
        let texture = Texture::target(batch, drawing.texture(target.format))?;
        handles.push((target.location, texture.handle));
        targets.push(Object::Texture(texture));
    }
    // A framebuffer needs a target even if the shader has no outputs.
    if handles.is_empty() {
        handles.push((0, Texture::target(batch, drawing.texture(TexelFormat::Rgba32ui))?.handle));
    }
    let depth = drawing.texture(TexelFormat::D32f);
    let depth = drawing.has_depth.then(|| Texture::target(batch, depth)).transpose()?;
    attach(batch, &handles, depth.as_ref())?;
    match drawing.purpose {
        Purpose::Vertex => draw(batch, drawing, source, &fragment_shader(drawing))?,
        _ => draw(batch, drawing, &vertex_shader(drawing), source)?,
    }
    targets.extend(depth.map(Object::Texture));
    Ok(targets)
}

/// Fills a multisampled texture.
pub fn fill(batch: &Batch, drawing: &Drawing, texture: &Texture) -> Result<(), Problem> {
    attach(batch, &[(0, texture.handle)], None)?;
    draw(batch, drawing, &vertex_shader(drawing), &fragment_shader(drawing))
}

/// Compiles and links a program, and puts it in use.
fn link(batch: &Batch, shaders: &[(u32, &str)]) -> Result<(), Problem> {
    let gl = batch.gl;
    // SAFETY: the context is current.
    unsafe {
        let program = batch.keep(gl.create_program(), Context::delete_program)?;
        for &(stage, source) in shaders {
            let shader = batch.keep(gl.create_shader(stage), Context::delete_shader)?;
            gl.shader_source(shader, source);
            gl.compile_shader(shader);
            // A compiler that ran out of memory has not refused anything.
            batch.check()?;
            if !gl.get_shader_compile_status(shader) {
                return Err(Problem::Refused(gl.get_shader_info_log(shader)));
            }
            gl.attach_shader(program, shader);
        }
        gl.link_program(program);
        batch.check()?;
        if !gl.get_program_link_status(program) {
            return Err(Problem::Refused(gl.get_program_info_log(program)));
        }
        gl.use_program(Some(program));
    }
    Ok(())
}

fn draw(batch: &Batch, drawing: &Drawing, vertex: &str, fragment: &str) -> Result<(), Problem> {
    link(batch, &[(glow::VERTEX_SHADER, vertex), (glow::FRAGMENT_SHADER, fragment)])?;
    feed(batch, drawing)?;
    let gl = batch.gl;
    // SAFETY: the context is current, and every vertex and index that is drawn is in a bound buffer.
    unsafe {
        let switch = |name, is_on| if is_on { gl.enable(name) } else { gl.disable(name) };
        switch(glow::DEPTH_TEST, drawing.has_depth);
        gl.depth_func(glow::ALWAYS);
        for index in 0..CLIP_DISTANCES {
            switch(glow::CLIP_DISTANCE0 + index, index < drawing.clip_distances);
        }
        if drawing.purpose == Purpose::Fragment {
            gl.viewport(0, 0, drawing.size[0] as i32, drawing.size[1] as i32);
            gl.draw_arrays(glow::TRIANGLES, 0, drawing.vertices as i32);
            return Ok(());
        }
        batch.buffer(glow::ELEMENT_ARRAY_BUFFER, &drawing.indices())?;
        for vertex in 0..drawing.vertices {
            let [x, y] = drawing.pixel(vertex);
            gl.viewport(x as i32, y as i32, 1, 1);
            gl.draw_elements(glow::POINTS, 1, glow::UNSIGNED_INT, 4 * vertex as i32);
        }
    }
    Ok(())
}

/// Makes a framebuffer that has each texture at its location.
fn attach(
    batch: &Batch,
    targets: &[(u32, glow::Texture)],
    depth: Option<&Texture>,
) -> Result<(), Problem> {
    let (gl, binding) = (batch.gl, glow::FRAMEBUFFER);
    let mut attachments = Vec::new();
    // SAFETY: the context is current.
    unsafe {
        let framebuffer = batch.keep(gl.create_framebuffer(), Context::delete_framebuffer)?;
        gl.bind_framebuffer(binding, Some(framebuffer));
        for &(location, target) in targets {
            let most = gl.get_parameter_i32(glow::MAX_DRAW_BUFFERS) as u32;
            Problem::check_limit("targets", location as usize + 1, most)?;
            let attachment = glow::COLOR_ATTACHMENT0 + location;
            attachments.resize(attachments.len().max(location as usize + 1), glow::NONE);
            attachments[location as usize] = attachment;
            gl.framebuffer_texture(binding, attachment, Some(target), 0);
        }
        gl.framebuffer_texture(binding, glow::DEPTH_ATTACHMENT, depth.map(|depth| depth.handle), 0);
        gl.draw_buffers(&attachments);
        match gl.check_framebuffer_status(binding) {
            glow::FRAMEBUFFER_COMPLETE => Ok(()),
            _ => Err(Problem::Unsupported("the device cannot draw on these targets".into())),
        }
    }
}

/// Sets up the vertex attributes.
fn feed(batch: &Batch, drawing: &Drawing) -> Result<(), Problem> {
    let gl = batch.gl;
    // SAFETY: the context is current, and each attribute reads the buffer that was just bound.
    unsafe {
        let array = batch.keep(gl.create_vertex_array(), Context::delete_vertex_array)?;
        gl.bind_vertex_array(Some(array));
        for stream in &drawing.streams {
            let location = stream.location;
            batch.buffer(glow::ARRAY_BUFFER, &stream.bytes)?;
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
