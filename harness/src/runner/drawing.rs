//! What to draw, in terms that both APIs share.

use shadersmith::emit::{Attribute, Interface, TextureInfo};
use shadersmith::ir::{Format, Scalar, Shape, Texture};

use super::protocol::Problem;

/// The most points in one row of a target.
const ROW: u32 = 1024;

/// A triangle that covers the viewport: anticlockwise if y points up, as it does in OpenGL.
const TRIANGLE: [[f32; 4]; 3] = [[-1., -1., 0., 1.], [3., -1., 0., 1.], [-1., 3., 0., 1.]];

const CENTRE: [f32; 4] = [0., 0., 0., 1.];

/// What a drawing is for, which decides the shaders that the runner supplies.
///
/// Its vertex shader takes a position from the last stream and passes the others on. Its fragment
/// shader passes each varying to a target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Runs the case's vertex shader, with a point for each pixel.
    Vertex,
    /// Runs the case's fragment shader, under one triangle.
    Fragment,
    /// Fills a multisampled texture, which cannot be uploaded, with a point for each sample. The
    /// last varying is the sample mask.
    Samples,
}

/// One vertex attribute, packed.
pub struct Stream {
    pub shape: Shape,
    pub bytes: Vec<u8>,
}

/// One pass over a set of targets.
pub struct Drawing {
    pub purpose: Purpose,
    /// The width and height of the targets.
    pub size: [u32; 2],
    pub vertices: u32,
    pub streams: Vec<Stream>,
    /// What passes from the vertex shader to the fragment shader.
    pub varyings: Vec<Shape>,
    pub targets: Vec<Format>,
}

impl Drawing {
    /// Runs a vertex shader.
    pub fn vertex(interface: &Interface) -> Self {
        let vertices = interface.invocations;
        Self {
            purpose: Purpose::Vertex,
            size: [vertices.min(ROW), vertices.div_ceil(ROW)],
            vertices,
            streams: streams(&interface.inputs, 1).collect(),
            varyings: interface.outputs.iter().map(|output| output.shape).collect(),
            targets: interface.outputs.iter().map(target).collect(),
        }
    }

    /// Runs a fragment shader.
    pub fn fragment(interface: &Interface) -> Self {
        Self {
            purpose: Purpose::Fragment,
            size: [interface.launch[0], interface.launch[1]],
            vertices: 3,
            streams: streams(&interface.inputs, 3).chain([positions(&TRIANGLE)]).collect(),
            varyings: interface.inputs.iter().map(|input| input.shape).collect(),
            targets: interface.outputs.iter().map(target).collect(),
        }
    }

    /// Gives a multisampled texture these texels.
    pub fn samples(texture: TextureInfo, texels: &[u8]) -> Result<Self, Problem> {
        if texture.format == Format::D32f {
            return Err(Problem::Unsupported("a multisampled depth texture".into()));
        }
        let [width, height, _] = texture.size;
        let vertices = width * height * Texture::SAMPLES;
        let masks = (0..vertices).flat_map(|i| (1u32 << (i % Texture::SAMPLES)).to_le_bytes());
        let masks = Stream { shape: Scalar::I32.by(1), bytes: masks.collect() };
        let texels = Stream { shape: texture.format.texel(), bytes: widen(texture.format, texels) };
        Ok(Self {
            purpose: Purpose::Samples,
            size: [width, height],
            vertices,
            varyings: vec![texels.shape, masks.shape],
            streams: vec![texels, masks, positions(&vec![CENTRE; vertices as usize])],
            targets: vec![texture.format],
        })
    }

    /// The pixel on which point `vertex` lands.
    pub fn pixel(&self, vertex: u32) -> [u32; 2] {
        let pixel = vertex / if self.purpose == Purpose::Samples { Texture::SAMPLES } else { 1 };
        [pixel % self.size[0], pixel / self.size[0]]
    }

    /// The index buffer. HLSL numbers vertices from the start of each draw unless it is indexed.
    pub fn indices(&self) -> Vec<u8> {
        (0..self.vertices).flat_map(u32::to_le_bytes).collect()
    }

    /// How many bytes a target of 32-bit RGBA pixels holds.
    pub fn target_bytes(&self) -> usize {
        self.size[0] as usize * self.size[1] as usize * 16
    }
}

fn streams(inputs: &[Attribute], copies: usize) -> impl Iterator<Item = Stream> {
    inputs.iter().map(move |input| Stream { shape: input.shape, bytes: input.bytes.repeat(copies) })
}

fn positions(positions: &[[f32; 4]]) -> Stream {
    let bytes = positions.as_flattened().iter().flat_map(|lane| lane.to_le_bytes()).collect();
    Stream { shape: Scalar::F32.by(4), bytes }
}

fn target(output: &Attribute) -> Format {
    match output.shape.scalar {
        Scalar::F32 => Format::Rgba32f,
        Scalar::I32 => Format::Rgba32i,
        _ => Format::Rgba32ui,
    }
}

/// Stored channels as the 32-bit lanes that a shader sees.
fn widen(format: Format, texels: &[u8]) -> Vec<u8> {
    let channel = format.channel();
    let lane = |bytes: &[u8]| {
        let negative = channel.is_signed() && bytes[bytes.len() - 1] >= 0x80;
        let mut lane = [if negative { 0xff } else { 0 }; 4];
        lane[..bytes.len()].copy_from_slice(bytes);
        lane
    };
    texels.chunks(channel.bits() as usize / 8).flat_map(lane).collect()
}
