//! Filling and reading textures, which `shader_runner` has no commands for.
//!
//! Our own vertex shader does both, on points that are clipped. Each texel is a vertex, which it
//! stores in a staging image. That is then blitted to its level and layer, since `shader_runner` can
//! bind only the first of each as an image. One more vertex copies every texture that is checked to
//! the [`Results`].

use std::collections::BTreeMap;

use shadersmith::ir::{Scalar, Shape, Wrap};
use shadersmith::launch::{
    Expectations, Expected, Kind, Launch, Output, Resource, Sampler, TexelFormat, Texture, View,
};

use super::buffers::Results;
use super::{SLOTS, Script, cannot};
use crate::export::Result;
use crate::runner::drawing::{Drawing, Stream, widen};
use crate::runner::opengl::passthrough::Shader;

/// The textures of a test, by unit. `shader_runner` gives an image the unit of its texture.
#[derive(Default)]
pub struct Textures(BTreeMap<u32, Entry>);

struct Entry {
    name: String,
    texture: Texture,
    is_image: bool,
    wrap: Option<Wrap>,
    /// The texels of all levels, with four 32-bit lanes each. They are empty if they do not matter.
    texels: Vec<u8>,
    /// What is expected of the first level, in the same form.
    expected: Vec<Expected>,
}

/// The image that texels with one lane type pass through, and the column that holds them.
struct Staging {
    unit: u32,
    texels: Vec<u8>,
}

impl Textures {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds a sampler's or image's texture.
    pub fn add(&mut self, unit: u32, resource: &Resource, expected: &[Expected]) -> Result<()> {
        let texture = resource.kind.texture().expect("it is a sampler or an image");
        let (format, is_image) = (texture.format, matches!(resource.kind, Kind::Storage(_)));
        if texture.samples > 1 {
            return Err(cannot("make a multisampled texture"));
        } else if texture.view == View::Buffer {
            return Err(cannot("make a buffer texture"));
        } else if is_image && !matches!(texture.view, View::D1 | View::D2) {
            return Err(cannot("bind more than one layer of an image"));
        }
        let lanes = widen(format, &resource.data).ok_or_else(|| cannot("fill a depth texture"))?;
        let (channels, mut texels) = (format.channels().len(), Vec::new());
        for texel in lanes.chunks(4 * channels) {
            texels.extend(texel.iter().chain(&[0; Launch::PIXEL]).take(Launch::PIXEL));
        }
        let widened = |&Expected { offset, scalar, bits, tolerance }: &Expected| {
            let (lane, channels) = (offset / scalar.bytes(), channels as u32);
            let offset = lane / channels * Launch::PIXEL as u32 + lane % channels * 4;
            let bits = if scalar.is_signed() {
                Scalar::I32.encode_int(scalar.sign_extend(bits))
            } else {
                bits
            };
            Expected { offset, scalar: format.scalar(), bits, tolerance }
        };
        let name = format!("{}{unit}", if is_image { "image" } else { "sampler" });
        let wrap = resource.kind.sampler().map(|Sampler { wrap, .. }| wrap);
        let expected = expected.iter().map(widened).collect();
        self.0.insert(unit, Entry { name, texture, is_image, wrap, texels, expected });
        Ok(())
    }

    /// Adds the targets of a drawing, and gives their units. If fragments may be discarded, the
    /// targets are filled with zeros, as clearing is undefined for integers.
    pub fn add_targets(
        &mut self,
        drawing: &Drawing,
        discards: bool,
        expected: &Expectations,
    ) -> Result<Vec<u32>> {
        let mut units = Vec::new();
        for target in &drawing.targets {
            let (unit, texture) = (self.free_unit(0)?, drawing.texture(target.format));
            let name = format!("output{}", target.location);
            let texels = vec![0; if discards { texture.bytes() as usize } else { 0 }];
            let expected = expected[&Output::Location(target.location)].clone();
            self.0.insert(
                unit,
                Entry { name, texture, is_image: false, wrap: None, texels, expected },
            );
            units.push(unit);
        }
        Ok(units)
    }

    /// The unit that is free after `skipped` others.
    fn free_unit(&self, skipped: usize) -> Result<u32> {
        let free = (0..SLOTS).filter(|unit| !self.0.contains_key(unit)).nth(skipped);
        free.ok_or_else(|| cannot(format_args!("keep over {SLOTS} textures")))
    }

    /// Adds the commands that fill the textures, then `run`, and then those that read them. `shader`
    /// is the vertex shader, and `run` draws its `first` vertices.
    pub fn around(
        self,
        run: Vec<String>,
        first: u32,
        shader: &mut Shader,
        mut results: Results,
        script: &mut Script,
    ) -> Result<()> {
        if self.is_empty() {
            script.commands.push(run);
            return Ok(());
        }
        // Vertex `first` reads, and those after it fill.
        let guard = if first > 0 { format!("if (gl_VertexID >= {first}) ") } else { String::new() };
        shader.body +=
            &format!("// These points are clipped, and only fill or read textures.\n{guard}");
        shader.body += "gl_Position = vec4(2.0, 2.0, 2.0, 1.0);\n";
        self.fill(first + 1, shader, script)?;
        script.commands.push(run);

        let mut copies = String::new();
        for (unit, Entry { name, texture, expected, .. }) in &self.0 {
            if expected.is_empty() {
                continue;
            }
            let (scalar, [width, height, _]) = (texture.format.scalar(), texture.size);
            let (ty, count) =
                (format!("{}sampler{}", prefix(scalar), target(texture)), width * height);
            let place = match texture.view {
                View::D1 => "i".into(),
                _ => format!("ivec2(i % {width}, i / {width})"),
            };
            results.add(name, scalar, count, expected);
            shader.globals += &format!("layout(binding = {unit}) uniform {ty} {name}_texture;\n");
            copies += &format!(
                "    for (int i = 0; i < {count}; i++) {name}[i] = texelFetch({name}_texture, {place}, 0);\n"
            );
        }
        if !copies.is_empty() {
            shader.body += &format!("if (gl_VertexID == {first}) {{\n{copies}}}\n");
            script.count("GL_MAX_VERTEX_SHADER_STORAGE_BLOCKS", 1, 0);
            let read = vec![
                "fb winsys".into(),
                // Without this, a vertex shader on llvmpipe may read a target before it is drawn.
                "memory barrier GL_TEXTURE_FETCH_BARRIER_BIT".into(),
                format!("draw arrays GL_POINTS {first} 1"),
            ];
            results.written_by(read, shader, script);
            // The vertex that reads needs a row of the vertex data too.
            if let Some(Stream { shape, bytes, .. }) = script.streams.first_mut() {
                bytes.resize(
                    bytes.len().max((first as usize + 1) * 4 * usize::from(shape.lanes)),
                    0,
                );
            }
        }
        Ok(())
    }

    /// Makes each texture, and fills it from the vertices that start at `first`.
    fn fill(&self, first: u32, shader: &mut Shader, script: &mut Script) -> Result<()> {
        let mut stagings = BTreeMap::new();
        let mut places = vec![0; first as usize * 8];
        for (&unit, entry) in &self.0 {
            let (texture, mut commands) = (entry.texture, entry.create(unit));
            let (scalar, format) = (texture.format.scalar(), format_name(texture.format));
            let mut texels = &entry.texels[..];
            for level in (0..texture.levels).filter(|_| !entry.texels.is_empty()) {
                let unused = Staging { unit: self.free_unit(stagings.len())?, texels: Vec::new() };
                let staging = stagings.entry(scalar).or_insert(unused);
                let ([width, height, layers], via) = (texture.level_size(level), staging.unit);
                commands.extend([
                    format!("texture storage {via} 2D {format} (1 {width} {height})"),
                    format!("image texture {via} {format}"),
                    format!("fb read tex 2d {via}"),
                ]);
                for layer in 0..layers {
                    let (start, count) = (places.len() / 8, (width * height) as usize);
                    let own =
                        texels.split_off(..count * Launch::PIXEL).expect("the texels are whole");
                    staging.texels.resize(start * Launch::PIXEL, 0);
                    staging.texels.extend(own);
                    let place = |i: u32| [i % width, i / width].map(u32::to_le_bytes);
                    places.extend((0..width * height).flat_map(place).flatten());
                    commands.extend([
                        format!("draw arrays GL_POINTS {start} {count}"),
                        "memory barrier GL_FRAMEBUFFER_BARRIER_BIT".into(),
                        format!("fb draw tex slice {} {unit} {level} {layer}", target(&texture)),
                        "blit color nearest".into(),
                    ]);
                }
            }
            if entry.is_image {
                script.reach("GL_MAX_IMAGE_UNITS", unit, 8);
                commands.push(format!("image texture {unit} {format}"));
            }
            script.commands.push(commands);
        }
        if stagings.is_empty() {
            return Ok(());
        }
        let place = script.column(shader, Scalar::I32.by(2), places);
        shader.body += &format!("if (gl_VertexID >= {first}) {{\n");
        for (scalar, Staging { unit, texels }) in stagings {
            let (texel, prefix) = (script.column(shader, scalar.by(4), texels), prefix(scalar));
            shader.globals += &format!(
                "layout(binding = {unit}) writeonly uniform {prefix}image2D staging{unit};\n"
            );
            shader.body += &format!("    imageStore(staging{unit}, {place}, {texel});\n");
            script.count("GL_MAX_VERTEX_IMAGE_UNIFORMS", 1, 0);
            script.reach("GL_MAX_IMAGE_UNITS", unit, 8);
        }
        shader.body += "}\n";
        Ok(())
    }
}

impl Entry {
    /// The commands that make the texture. One of integers is incomplete unless it filters to the
    /// nearest texel.
    fn create(&self, unit: u32) -> Vec<String> {
        let (texture @ Texture { view, format, size, levels, .. }, mut commands) =
            (self.texture, Vec::new());
        let (target, format) = (target(&texture), format_name(format));
        let sizes = size[..view.axes() + usize::from(view.is_array())].iter();
        let sizes: String = sizes.map(|size| format!(" {size}")).collect();
        commands.push(format!("texture storage {unit} {target} {format} ({levels}{sizes})"));
        commands.push(format!("texparameter {target} min nearest_mipmap_nearest"));
        commands.push(format!("texparameter {target} mag nearest"));
        if self.wrap == Some(Wrap::Clamp) {
            for axis in &["s", "t", "r"][..view.axes()] {
                commands.push(format!("texparameter {target} wrap_{axis} clamp_to_edge"));
            }
        }
        commands
    }
}

impl Script {
    /// Adds a column to the vertex data, and gives the name of the input that reads it.
    fn column(&mut self, shader: &mut Shader, shape: Shape, bytes: Vec<u8>) -> String {
        let location = self.streams.len() as u32;
        self.reach("GL_MAX_VERTEX_ATTRIBS", location, 16);
        self.streams.push(Stream { location, shape, bytes });
        shader.loose("in", location, 0, shape)
    }
}

fn target(texture: &Texture) -> &'static str {
    match texture.view {
        View::D1 => "1D",
        View::D1Array => "1DArray",
        View::D2 => "2D",
        View::D2Array => "2DArray",
        View::D3 => "3D",
        View::Cube => "Cube",
        View::CubeArray => "CubeArray",
        View::Buffer => "Buffer",
    }
}

/// The colour formats of cases have the same names in OpenGL.
fn format_name(format: TexelFormat) -> String {
    format!("GL_{format}").to_uppercase()
}

fn prefix(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::I32 => "i",
        Scalar::U32 => "u",
        _ => "",
    }
}
