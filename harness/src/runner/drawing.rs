//! What to draw, in terms that Vulkan and OpenGL share.
//!
//! A vertex or fragment shader cannot run alone, so the runner pairs it with a pass-through shader
//! of its own, and reads the results from colour targets.

use shadersmith::ir::{Scalar, Shape};
use shadersmith::launch::{Attribute, Declaration, Launch, Numeric, TexelFormat, Texture, View};

use super::protocol::Problem;

/// The most points in one row of a target.
const ROW: u32 = 1024;

/// A triangle that covers the viewport. It is anticlockwise if y points up, as it does in OpenGL.
const TRIANGLE: [[f32; 4]; 3] = [[-1., -1., 0., 1.], [3., -1., 0., 1.], [-1., 3., 0., 1.]];

/// The position of a point in the middle of the viewport.
pub const CENTRE: [f32; 4] = [0., 0., 0., 1.];

/// What a drawing is for, which decides the shaders that the runner supplies.
///
/// The runner's vertex shader copies stream *i* to varying *i*, and takes the position from the last
/// stream. Its fragment shader copies varying *i* to target *i*.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Runs a vertex shader. Each vertex is drawn as a point on a pixel of its own.
    Vertex,
    /// Runs a fragment shader under one triangle.
    Fragment,
    /// Fills a multisampled texture, which cannot be uploaded, with a point for each sample. The
    /// last varying is the sample mask.
    Samples,
}

/// One vertex attribute, with its values packed.
pub struct Stream {
    pub location: u32,
    pub shape: Shape,
    pub bytes: Vec<u8>,
}

/// A value that passes from the vertex shader to the fragment shader.
pub struct Varying {
    pub location: u32,
    pub shape: Shape,
    /// How the shader under test declares it, if not as one plain variable.
    pub declared: Option<Declaration>,
}

impl Varying {
    fn of(attribute: &Attribute) -> Self {
        let declared = attribute.declared.clone();
        Self { location: attribute.location, shape: shape(attribute), declared }
    }

    /// The first component and the type of each variable that holds part of it.
    pub fn variables(&self) -> Vec<(u8, Shape)> {
        let Some(declared) = &self.declared else { return vec![(0, self.shape)] };
        let ranges = declared.variables.iter();
        ranges.map(|range| (range.start, self.shape.scalar.by(range.end - range.start))).collect()
    }
}

/// A colour target, and the location of the fragment shader's output that goes to it.
pub struct Target {
    pub location: u32,
    pub format: TexelFormat,
}

/// One render pass.
pub struct Drawing {
    pub purpose: Purpose,
    /// The width and height of the targets.
    pub size: [u32; 2],
    /// How many samples each pixel has.
    pub samples: u32,
    pub vertices: u32,
    pub streams: Vec<Stream>,
    pub varyings: Vec<Varying>,
    pub targets: Vec<Target>,
    /// Whether there is a depth target too, which takes the depth of every fragment.
    pub has_depth: bool,
    /// How many clip distances the vertex shader writes.
    pub clip_distances: u32,
}

impl Drawing {
    fn new(purpose: Purpose, size: [u32; 2], vertices: u32) -> Self {
        let (streams, varyings, targets, has_depth, clip_distances) = Default::default();
        Self {
            purpose,
            size,
            samples: 1,
            vertices,
            streams,
            varyings,
            targets,
            has_depth,
            clip_distances,
        }
    }

    /// Runs a vertex shader, with a target for each of `outputs`.
    pub fn vertex(vertices: u32, launch: &Launch, outputs: &[Attribute]) -> Self {
        let size = [vertices.min(ROW), vertices.div_ceil(ROW)];
        let mut drawing = Self::new(Purpose::Vertex, size, vertices);
        drawing.clip_distances = launch.clip_distances;
        for input in &launch.inputs {
            let (location, bytes) = (input.location, input.data.to_vec());
            drawing.streams.push(Stream { location, shape: shape(input), bytes });
        }
        for (location, output) in (0..).zip(outputs) {
            drawing.varyings.push(Varying::of(output));
            drawing.targets.push(Target { location, format: format(output) });
        }
        drawing
    }

    /// Runs a fragment shader, with a target for each of the launch's outputs.
    pub fn fragment(size: [u32; 2], Launch { inputs, outputs, depth, .. }: &Launch) -> Self {
        let mut drawing = Self { has_depth: *depth, ..Self::new(Purpose::Fragment, size, 3) };
        for input in inputs {
            drawing.add_stream(shape(input), input.data.repeat(3));
            drawing.varyings.push(Varying::of(input));
        }
        drawing.add_positions(&TRIANGLE);
        for output in outputs {
            drawing.targets.push(Target { location: output.location, format: format(output) });
        }
        drawing
    }

    /// Gives a multisampled texture these texels.
    pub fn samples(texture: Texture, texels: &[u8]) -> Result<Self, Problem> {
        let Texture { format, samples, size: [width, height, layers], .. } = texture;
        let Some(lanes) = widen(format, texels).filter(|_| layers == 1 && samples <= 32) else {
            let reason = format!("the runner cannot fill such a multisampled {format} texture");
            return Err(Problem::Unsupported(reason));
        };
        let vertices = width * height * samples;
        let masks = (0..vertices).flat_map(|i| (1u32 << (i % samples)).to_le_bytes()).collect();
        let texel = format.scalar().by(format.channels().len() as u8);

        let mut drawing =
            Self { samples, ..Self::new(Purpose::Samples, [width, height], vertices) };
        for (location, shape, bytes) in [(0, texel, lanes), (1, Scalar::I32.by(1), masks)] {
            drawing.add_stream(shape, bytes);
            drawing.varyings.push(Varying { location, shape, declared: None });
        }
        drawing.add_positions(&vec![CENTRE; vertices as usize]);
        drawing.targets.push(Target { location: 0, format });
        Ok(drawing)
    }

    fn add_stream(&mut self, shape: Shape, bytes: Vec<u8>) {
        self.streams.push(Stream { location: self.streams.len() as u32, shape, bytes });
    }

    fn add_positions(&mut self, positions: &[[f32; 4]]) {
        let bytes = positions.as_flattened().iter().flat_map(|lane| lane.to_le_bytes());
        self.add_stream(Scalar::F32.by(4), bytes.collect());
    }

    /// The pixel on which point number `vertex` lands.
    pub fn pixel(&self, vertex: u32) -> [u32; 2] {
        let pixel = vertex / self.samples;
        [pixel % self.size[0], pixel / self.size[0]]
    }

    /// The index buffer. HLSL numbers vertices from the start of each draw unless it is indexed.
    pub fn indices(&self) -> Vec<u8> {
        (0..self.vertices).flat_map(u32::to_le_bytes).collect()
    }

    /// One more than the highest location of a target.
    pub fn target_locations(&self) -> usize {
        self.targets.iter().map(|target| target.location as usize + 1).max().unwrap_or(0)
    }

    /// The texture that a target needs.
    pub fn texture(&self, format: TexelFormat) -> Texture {
        let size = [self.size[0], self.size[1], 1];
        Texture { view: View::D2, format, size, levels: 1, samples: self.samples }
    }

    /// How many bytes of a target are results. A row of points may end before the target does.
    pub fn result_bytes(&self) -> usize {
        let pixels = match self.purpose {
            Purpose::Vertex => self.vertices,
            Purpose::Fragment | Purpose::Samples => self.size[0] * self.size[1],
        };
        pixels as usize * Launch::PIXEL
    }
}

/// The texels of a depth target, each as the first lane of a pixel.
pub fn depth_pixels(texels: &[u8]) -> Vec<u8> {
    texels.chunks(4).flat_map(|depth| [depth, &[0; Launch::PIXEL - 4]].concat()).collect()
}

fn shape(attribute: &Attribute) -> Shape {
    attribute.scalar.by(attribute.lanes)
}

/// The format of a target that holds an output's bits unchanged.
fn format(output: &Attribute) -> TexelFormat {
    match output.scalar {
        Scalar::F32 => TexelFormat::Rgba32f,
        Scalar::I32 => TexelFormat::Rgba32i,
        _ => TexelFormat::Rgba32ui,
    }
}

/// The 32-bit lanes that a shader must write to store these texels. `None` for a depth format, or a
/// format that would round the values.
pub fn widen(format: TexelFormat, texels: &[u8]) -> Option<Vec<u8>> {
    let channel = format.channels().next()?;
    let is_integer = matches!(channel.numeric, Numeric::Uint | Numeric::Sint);
    let is_exact = channel.bits == 32 || is_integer && channel.bits % 8 == 0;
    if !is_exact || format == TexelFormat::D32f {
        return None;
    }
    let mut lanes = Vec::new();
    for bytes in texels.chunks(usize::from(channel.bits / 8)) {
        let is_negative = channel.numeric == Numeric::Sint && bytes[bytes.len() - 1] >= 0x80;
        let mut lane = [if is_negative { 0xff } else { 0 }; 4];
        lane[..bytes.len()].copy_from_slice(bytes);
        lanes.extend(lane);
    }
    Some(lanes)
}
