//! AmberScript: the shaders as SPIR-V assembly, their data, one pipeline, and what to expect of it.

mod buffer;
mod requirements;
mod resources;
mod shaders;

use std::collections::HashSet;

use shadersmith::emit;
use shadersmith::interpret::spirv::Reference;
use shadersmith::ir::analysis::Usage;
use shadersmith::ir::{Case, Feature, Profile, Scalar};
use shadersmith::launch::{Attribute, Expectations, Expected, Launch, Output, TexelFormat, Work};
use shadersmith::spirv::Module;

use super::{Error, Result, Suite, Test, paragraphs, right_answer};
use crate::runner::drawing::{Drawing, Stream};
use crate::runner::vulkan::{Shader, passthrough};
use buffer::Buffer;

/// The colour attachments that desktop devices have. Amber does not check the limit.
const MOST_TARGETS: usize = 8;

const BY_BINDING: &str =
    "Amber cannot pass a buffer's address, so the shader reaches buffers through their bindings.";

/// What a script tests.
struct Subject {
    module: Module,
    launch: Launch,
    expected: Expectations,
    /// For a case, the lane type of each of the launch's resources that has only one.
    scalars: Vec<Option<Scalar>>,
    /// Whether the module is a case's, and so keeps the rules for drawing.
    is_emitted: bool,
    has_scalar_layout: bool,
    changes: Vec<&'static str>,
}

/// The parts of a script, which are filled in side by side.
#[derive(Default)]
struct Script {
    names: HashSet<String>,
    shaders: Vec<Vec<String>>,
    declarations: Vec<String>,
    pipeline: Vec<String>,
    commands: Vec<String>,
}

pub fn of_case(case: &Case, profile: &Profile) -> Result<Test> {
    let (interface, expected) = right_answer(case)?;
    let (mut profile, mut changes) = (*profile, Vec::new());
    if profile.features.remove(Feature::BufferAddresses) && !interface.addressed.is_empty() {
        changes.push(BY_BINDING);
    }
    let mut scalars = Vec::new();
    for resource in &interface.resources {
        let scalar = buffer::only(resource.lanes.iter().map(|&(_, scalar)| scalar));
        scalars.extend(resource.elements().map(|_| scalar));
    }
    write(Subject {
        module: parse(&emit::spirv::emit(case, &profile)?)?,
        launch: Launch::from(&interface),
        expected,
        scalars,
        is_emitted: true,
        has_scalar_layout: Usage::of(&case.module).features().contains(Feature::ScalarLayout),
        changes,
    })
}

pub fn of_module(module: &Module, reference: &Reference) -> Result<Test> {
    if !reference.launch().addresses.is_empty() {
        return Err(cannot("pass a buffer's address"));
    }
    write(Subject {
        module: module.clone(),
        launch: reference.launch().clone(),
        expected: reference.expected(),
        scalars: Vec::new(),
        is_emitted: false,
        has_scalar_layout: false,
        changes: Vec::new(),
    })
}

fn cannot(what: impl ToString) -> Error {
    Suite::Amber.cannot(what)
}

fn parse(words: &[u32]) -> Result<Module> {
    Module::from_words(words).map_err(|error| Error::Module(error.to_string()))
}

fn write(mut subject: Subject) -> Result<Test> {
    let specialization = shaders::specialize(&mut subject);
    resources::fit_levels(&mut subject)?;
    let (subject, mut script) = (&subject, Script::default());
    let shader = Shader::new(&subject.module, &subject.launch)
        .map_err(|_| Error::Module("the module lacks the launch's entry point".into()))?;
    let attach = shaders::attach(&shader, &specialization)?;
    script.pipeline.push(attach);
    let requirements = requirements::of(subject, &shader, &mut script.pipeline);
    let results = resources::bind(&mut script, subject, &shader)?;
    let kind = match subject.launch.work {
        Work::Dispatch([x, y, z]) => {
            script.shader("compute", shaders::TESTED, subject.module.words().collect())?;
            script.commands.push(format!("RUN pipeline {x} {y} {z}"));
            "compute"
        }
        Work::Vertices(count) => {
            script.draw_vertices(subject, &shader, count).map(|()| "graphics")?
        }
        Work::Fragments(size) => {
            script.draw_fragments(subject, &shader, size).map(|()| "graphics")?
        }
    };
    for (output, buffer) in results {
        script.expect(&buffer, subject.values(output).iter().copied());
    }

    let header = [vec!["#!amber".into()], Suite::Amber.header(&subject.changes)].concat();
    let mut pipeline = vec![format!("PIPELINE {kind} pipeline")];
    pipeline.extend(script.pipeline.iter().map(|line| format!("  {line}")));
    pipeline.push("END".into());
    let rest = [script.declarations, pipeline, script.commands];
    let text = paragraphs([header, requirements].into_iter().chain(script.shaders).chain(rest));
    Ok(Test { text, changes: subject.changes.clone() })
}

impl Subject {
    fn values(&self, output: Output) -> &[Expected] {
        self.expected.get(&output).map_or(&[], Vec::as_slice)
    }
}

impl Script {
    /// A name like `wanted` that nothing else has. No keyword is in lower case but `nan`.
    fn name(&mut self, wanted: &str) -> String {
        let mut stem = wanted.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_lowercase();
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) || stem == "nan" {
            stem.insert_str(0, "buffer");
        }
        let mut names = [stem.clone()].into_iter().chain((1..).map(|n| format!("{stem}_{n}")));
        names.find(|name| self.names.insert(name.clone())).expect("the numbers do not end")
    }

    /// Draws each vertex in turn on one pixel, since a pipeline has only one viewport.
    fn draw_vertices(&mut self, subject: &Subject, shader: &Shader, count: u32) -> Result<()> {
        let (words, attributes, outputs) = match subject.is_emitted {
            true => {
                let attributes = subject.launch.outputs.clone();
                let outputs = passthrough::locations(&attributes);
                (subject.module.words().collect(), attributes, outputs)
            }
            false => passthrough::with_position_as_output(shader),
        };
        let mut drawing = Drawing::vertex(count, &subject.launch, &attributes);
        drawing.size = [1, 1];
        // Amber draws only from a vertex buffer, even if the shader reads none.
        if drawing.streams.is_empty() {
            let (shape, bytes) = (Scalar::U32.by(1), vec![0; 4 * count as usize]);
            drawing.streams.push(Stream { location: 0, shape, bytes });
        }
        self.shader("vertex", shaders::TESTED, words)?;
        self.passthrough("fragment", passthrough::fragment(&drawing))?;
        let targets = self.set_up(&drawing)?;
        for vertex in 0..count {
            self.commands.extend((vertex > 0).then(String::new));
            self.commands.push("CLEAR pipeline".into());
            self.commands
                .push(format!("RUN pipeline DRAW_ARRAY AS POINT_LIST START_IDX {vertex} COUNT 1"));
            let start = vertex * Launch::PIXEL as u32;
            for (target, &output) in targets.iter().zip(&outputs) {
                let values = subject.values(output);
                let own = values[values.partition_point(|value| value.offset < start)..].iter();
                let own = own.map(|&value| Expected { offset: value.offset - start, ..value });
                self.expect(target, own.take_while(|value| value.offset < Launch::PIXEL as u32));
            }
        }
        Ok(())
    }

    fn draw_fragments(&mut self, subject: &Subject, shader: &Shader, size: [u32; 2]) -> Result<()> {
        let mut drawing = Drawing::fragment(size, &subject.launch);
        // Amber's front faces wind the other way from the runner's.
        for stream in &mut drawing.streams {
            stream.bytes =
                stream.bytes.rchunks(stream.bytes.len() / 3).collect::<Vec<_>>().concat();
        }
        let words = match subject.is_emitted {
            true => subject.module.words().collect(),
            false => passthrough::with_flat_inputs(shader),
        };
        self.shader("fragment", shaders::TESTED, words)?;
        self.passthrough("vertex", passthrough::vertex(&drawing))?;
        let targets = self.set_up(&drawing)?;
        let depth = drawing.has_depth.then(|| self.target("depth", TexelFormat::D32f, &drawing));
        if let Some(Buffer { name, .. }) = &depth {
            self.pipeline.push(format!("BIND BUFFER {name} AS depth_stencil"));
            let test = ["DEPTH", "  TEST on", "  WRITE on", "  COMPARE_OP always", "END"];
            self.pipeline.extend(test.map(String::from));
            self.commands.push("CLEAR_DEPTH pipeline 0.0".into());
        }
        self.commands.push("CLEAR pipeline".into());
        self.commands.push("RUN pipeline DRAW_ARRAY AS TRIANGLE_LIST START_IDX 0 COUNT 3".into());
        for (target, &Attribute { location, .. }) in targets.iter().zip(&subject.launch.outputs) {
            self.expect(target, subject.values(Output::Location(location)).iter().copied());
        }
        if let Some(depth) = depth {
            // A readback has the depth in the first of a pixel's four lanes.
            let values = subject.values(Output::Depth).iter();
            let values = values.filter(|value| value.offset % Launch::PIXEL as u32 == 0);
            self.expect(
                &depth,
                values.map(|&value| Expected { offset: value.offset / 4, ..value }),
            );
        }
        Ok(())
    }

    /// Binds the vertex data and colour targets of a drawing. Gives a buffer for each of its targets.
    fn set_up(&mut self, drawing: &Drawing) -> Result<Vec<Buffer>> {
        if drawing.target_locations() > MOST_TARGETS {
            return Err(cannot(format_args!("read more than {MOST_TARGETS} outputs of one draw")));
        }
        for stream in &drawing.streams {
            self.vertex_data(stream);
        }
        self.pipeline.push(format!("FRAMEBUFFER_SIZE {} {}", drawing.size[0], drawing.size[1]));
        // Amber wants an attachment at every location up to the last.
        let mut buffers = Vec::new();
        for location in 0..drawing.target_locations() as u32 {
            let target = drawing.targets.iter().find(|target| target.location == location);
            let format = target.map_or(TexelFormat::Rgba32ui, |target| target.format);
            let buffer = self.target(&format!("color{location}"), format, drawing);
            self.pipeline.push(format!("BIND BUFFER {} AS color LOCATION {location}", buffer.name));
            buffers.push(buffer);
        }
        Ok(drawing.targets.iter().map(|target| buffers[target.location as usize].clone()).collect())
    }
}
