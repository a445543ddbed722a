//! A `shader_test` for piglit's `shader_runner`.
//!
//! Every value is checked with `probe ssbo`. The probes of pixels would check less: they take a NaN
//! for any float, and read large unsigned integers as the largest signed one. So the stage that is
//! not under test copies outputs and images to a storage buffer.

mod buffers;
mod source;
mod textures;

use std::collections::BTreeMap;

use shadersmith::emit::{self, Interface, ResourceKind};
use shadersmith::ir::{BuiltinOutput, Case, Io, Profile, Stage};
use shadersmith::launch::{Expectations, Expected, Launch, Output, Work};

use super::{Error, Result, Suite, Test, number, paragraphs, right_answer};
use crate::runner::drawing::{Drawing, Stream};
use crate::runner::opengl::{self, passthrough};
use buffers::Results;
use source::Declared;
use textures::Textures;

/// How many storage buffers, and how many textures, `shader_runner` keeps.
const SLOTS: u32 = 32;

/// The width and height of the window, unless a test asks for others.
const WINDOW: u32 = 250;

const DEPTH_AS_COLOR: &str = "shader_runner reads depths only to within 0.01, so the shader writes its depth to a color output.";

/// The parts of a test, which are filled in side by side.
#[derive(Default)]
struct Script {
    requirements: Vec<String>,
    /// How many the test needs of each thing that OpenGL limits, and how many every device has.
    limits: BTreeMap<String, (u32, u32)>,
    /// The columns of the vertex data. One that is shorter than the others ends in zeros.
    streams: Vec<Stream>,
    /// Groups of commands.
    commands: Vec<Vec<String>>,
    probes: Vec<String>,
}

pub fn of_case(case: &Case, profile: &Profile) -> Result<Test> {
    let (mut case, mut changes) = (case.clone(), Vec::new());
    if let Some(depth) = case.module.builtin_output(BuiltinOutput::FragDepth) {
        case.module.variables[depth].io = Io::default();
        changes.push(DEPTH_AS_COLOR);
    }
    let (interface, expected) = right_answer(&case)?;
    // A kind of texture that the format lacks is refused below, and only if the shader uses it.
    let features = (profile.features | source::ANY_TEXTURE) - opengl::LACKS;
    let source = emit::source::glsl(&case, &Profile { features, ..*profile })?;
    let source = opengl::without_vulkan(&source);
    let launch = Launch::from(&interface);

    let mut script = Script::default();
    script.requirements.extend(["GL >= 4.5", "GLSL >= 4.50"].map(String::from));
    script.requirements.extend(opengl::required_extensions(&source).map(String::from));
    let mut textures = script.bind(&case, &interface, &launch, &source, &expected)?;
    let results = Results::beside(&interface)?;
    let (stage, other) = match launch.work {
        Work::Dispatch(groups) => ("compute", script.dispatch(groups, textures, results)?),
        Work::Vertices(_) if !textures.is_empty() => {
            return Err(cannot("fill the textures of a vertex shader"));
        }
        Work::Vertices(count) => {
            let drawing = Drawing::vertex(count, &launch, &launch.outputs);
            ("vertex", script.draw_vertices(drawing, results, &expected))
        }
        Work::Fragments(size) => {
            let drawing = Drawing::fragment(size, &launch);
            let discards = ["discard;", "demote;"].iter().any(|word| source.contains(word));
            let units = textures.add_targets(&drawing, discards, &expected)?;
            ("fragment", script.draw_fragments(drawing, &units, textures, results)?)
        }
    };
    let shaders = [section(&format!("{stage} shader"), &source), other];
    Ok(Test { text: script.finish(Suite::Piglit.header(&changes), shaders), changes })
}

fn cannot(what: impl ToString) -> Error {
    Suite::Piglit.cannot(what)
}

fn section(title: &str, text: &str) -> Vec<String> {
    vec![format!("[{title}]"), text.trim_end().into()]
}

impl Script {
    /// Notes that the test needs `count` more of something, of which every device has `guaranteed`.
    fn count(&mut self, limit: &str, count: u32, guaranteed: u32) {
        self.limits.entry(limit.into()).or_insert((0, guaranteed)).0 += count;
    }

    /// Notes that the test uses the unit or binding with this number.
    fn reach(&mut self, limit: &str, number: u32, guaranteed: u32) {
        let (needed, _) = self.limits.entry(limit.into()).or_insert((0, guaranteed));
        *needed = (number + 1).max(*needed);
    }

    /// Sets up and probes the buffers that the shader uses, and gives the textures that it uses.
    fn bind(
        &mut self,
        case: &Case,
        interface: &Interface,
        launch: &Launch,
        source: &str,
        expected: &Expectations,
    ) -> Result<Textures> {
        let (stage, writable) = match case.module.stage {
            Stage::Compute { .. } => ("COMPUTE", 8),
            Stage::Vertex => ("VERTEX", 0),
            Stage::Fragment => ("FRAGMENT", 8),
        };
        let (mut textures, mut first) = (Textures::default(), 0);
        for resource in &interface.resources {
            let count = resource.descriptors.unwrap_or(1);
            let indices = first..first + count as usize;
            first = indices.end;
            let (limit, guaranteed) = match resource.kind {
                ResourceKind::UniformBuffer => ("UNIFORM_BLOCKS", 14),
                ResourceKind::StorageBuffer => ("SHADER_STORAGE_BLOCKS", writable),
                ResourceKind::Image(_) => ("IMAGE_UNIFORMS", writable),
                ResourceKind::Sampler(_) => ("TEXTURE_IMAGE_UNITS", 16),
            };
            let limit = format!("GL_MAX_{stage}_{limit}").replace("FRAGMENT_TEXTURE", "TEXTURE");
            self.count(&limit, count, guaranteed);
            let declared = Declared::find(source, resource.binding);
            if !declared.is_used {
                continue;
            } else if resource.kind == ResourceKind::UniformBuffer {
                self.uniform_block(case, resource, &declared)?;
                continue;
            }
            for (unit, index) in (resource.binding..).zip(indices) {
                // The other stages declare their buffers and images `readonly`.
                let values = expected.get(&Output::Resource(index)).filter(|_| stage == "COMPUTE");
                let (element, values) = (&launch.resources[index], values.map_or(&[][..], |v| v));
                if unit >= SLOTS {
                    return Err(cannot(format_args!("use a binding above {}", SLOTS - 1)));
                } else if resource.kind == ResourceKind::StorageBuffer {
                    self.storage_buffer(unit, &element.data, &resource.lanes)?;
                    self.probe(unit, values.iter().copied());
                } else {
                    textures.add(unit, element, values)?;
                }
            }
        }
        Ok(textures)
    }

    /// Gives the section of a vertex shader that fills and reads textures, if there are any.
    fn dispatch(
        &mut self,
        [x, y, z]: [u32; 3],
        textures: Textures,
        results: Results,
    ) -> Result<Vec<String>> {
        let run = vec![format!("compute {x} {y} {z}")];
        if textures.is_empty() {
            self.commands.push(run);
            return Ok(Vec::new());
        }
        // A compute shader cannot be linked with another stage.
        self.requirements.push("SSO ENABLED".into());
        let mut shader = passthrough::Shader::default();
        shader.globals += "out gl_PerVertex { vec4 gl_Position; };\n";
        textures.around(run, 0, &mut shader, results, self)?;
        Ok(section("vertex shader", &shader.finish("out")))
    }

    /// Gives the section of the fragment shader, which stores each vertex's outputs.
    fn draw_vertices(
        &mut self,
        drawing: Drawing,
        mut results: Results,
        expected: &Expectations,
    ) -> Vec<String> {
        let (mut shader, [width, height]) = (passthrough::Shader::default(), drawing.size);
        if width.max(height) > WINDOW {
            self.requirements.push(format!("SIZE {width} {height}"));
        }
        shader.body +=
            &format!("int vertex = int(gl_FragCoord.y) * {width} + int(gl_FragCoord.x);\n");
        for varying in &drawing.varyings {
            let (name, output) =
                (format!("output{}", varying.location), Output::Location(varying.location));
            results.add(&name, varying.shape.scalar, drawing.vertices, &expected[&output]);
            for (component, shape) in varying.variables() {
                let input = shader.varying("in", varying, component, shape);
                let lanes = &"xyzw"[component.into()..][..shape.lanes.into()];
                shader.body += &format!("{name}[vertex].{lanes} = {input};\n");
            }
        }
        let mut commands = vec!["enable GL_PROGRAM_POINT_SIZE".to_owned()];
        commands.extend((0..drawing.clip_distances).map(|n| format!("enable GL_CLIP_PLANE{n}")));
        for vertex in 0..drawing.vertices {
            let [x, y] = drawing.pixel(vertex);
            commands.push(format!("viewport indexed 0 {x} {y} 1 1"));
            commands.push(format!("draw arrays GL_POINTS {vertex} 1"));
        }
        self.streams = drawing.streams;
        results.written_by(commands, &mut shader, self);
        section("fragment shader", &shader.finish("in"))
    }

    /// Gives the section of the vertex shader. `units` has the texture of each target.
    fn draw_fragments(
        &mut self,
        drawing: Drawing,
        units: &[u32],
        textures: Textures,
        results: Results,
    ) -> Result<Vec<String>> {
        let (mut shader, [width, height]) =
            (passthrough::unfinished_vertex_shader(&drawing), drawing.size);
        self.count("GL_MAX_DRAW_BUFFERS", units.len() as u32, 8);
        let targets: String = units.iter().map(|unit| format!(" {unit}")).collect();
        let run = vec![
            if units.is_empty() { "fb winsys".into() } else { format!("fb tex 2d{targets}") },
            format!("viewport indexed 0 0 0 {width} {height}"),
            format!("draw arrays GL_TRIANGLES 0 {}", drawing.vertices),
        ];
        self.streams = drawing.streams;
        textures.around(run, drawing.vertices, &mut shader, results, self)?;
        Ok(section("vertex shader", &shader.finish("out")))
    }

    fn probe(&mut self, binding: u32, values: impl Iterator<Item = Expected>) {
        self.probes.extend(values.flat_map(|value| buffers::probes(binding, value)));
    }

    /// A table with a column for each stream, which is named by its location.
    fn vertex_data(&self) -> Vec<String> {
        let size = |stream: &Stream| 4 * usize::from(stream.shape.lanes);
        let Some(rows) = self.streams.iter().map(|stream| stream.bytes.len() / size(stream)).max()
        else {
            return Vec::new();
        };
        let mut table = vec![Vec::new(); rows + 1];
        for stream @ Stream { location, shape, bytes } in &self.streams {
            let [lane, ty] = [shape.scalar.by(1), *shape].map(passthrough::type_name);
            table[0].push(format!("{location}/{lane}/{ty}"));
            let mut bytes = bytes.clone();
            bytes.resize(rows * size(stream), 0);
            for (row, value) in table[1..].iter_mut().zip(bytes.chunks(size(stream))) {
                row.push(buffers::literals(shape.scalar, number::lanes(shape.scalar, value)));
            }
        }
        ["[vertex data]".into()]
            .into_iter()
            .chain(table.iter().map(|row| row.join("    ")))
            .collect()
    }

    fn finish(mut self, header: Vec<String>, shaders: [Vec<String>; 2]) -> String {
        let vertex_data = self.vertex_data();
        self.requirements.insert(0, "[require]".into());
        for (limit, (needed, guaranteed)) in self.limits {
            self.requirements
                .extend((needed > guaranteed).then(|| format!("INT {limit} >= {needed}")));
        }
        self.commands.retain(|group| !group.is_empty());
        self.commands[0].insert(0, "[test]".into());
        let start = [header, self.requirements].into_iter().chain(shaders).chain([vertex_data]);
        paragraphs(start.chain(self.commands).chain([self.probes]))
    }
}
