//! Amber's buffers: their data, and what is expected of them.
//!
//! A buffer has one type, and `EXPECT` reads whole elements of it from their first lane on, with one
//! tolerance. Any other value is checked in a *view*: a copy of the bytes under another type. The
//! manual asks `COPY` for buffers of one type, but Amber compares only their sizes.

use ash::vk;
use shadersmith::ir::Scalar;
use shadersmith::launch::{Expected, TexelFormat, Texture, View};

use super::{Script, cannot};
use crate::export::{Result, number};
use crate::runner::drawing::{Drawing, Stream};

/// The most numbers on a line.
const ROW: usize = 8;

/// A buffer or image that has been declared.
#[derive(Clone)]
pub struct Buffer {
    pub name: String,
    scalar: Scalar,
    /// The lanes of an element.
    lanes: u32,
    elements: usize,
}

/// Neighbouring values that one `EXPECT` checks.
struct Run {
    /// The type and the lane of a view, unless the values are read from the buffer itself.
    view: Option<(Scalar, u32)>,
    offset: u32,
    /// The offset of a value that would come next.
    end: u32,
    tolerance: f64,
    values: Vec<String>,
}

pub fn type_name(scalar: Scalar) -> String {
    match scalar {
        Scalar::F16 => "float16".into(),
        Scalar::F32 => "float".into(),
        Scalar::F64 => "double".into(),
        _ => format!("{}int{}", if scalar.is_signed() { "" } else { "u" }, 8 * scalar.bytes()),
    }
}

/// The type that all of these lanes have, if there is one.
pub fn only(mut scalars: impl Iterator<Item = Scalar>) -> Option<Scalar> {
    scalars.next().filter(|&first| first != Scalar::Bool && scalars.all(|other| other == first))
}

/// Amber's formats are Vulkan's, without the prefix.
fn format_name(format: TexelFormat) -> String {
    format!("{:?}", vk::Format::from_raw(format.to_vulkan()))
}

/// Whether `bytes` can be written as numbers of this type.
fn fits(scalar: Scalar, bytes: &[u8]) -> bool {
    bytes.len().is_multiple_of(scalar.bytes() as usize)
        && number::lanes(scalar, bytes).all(|bits| number::has_literal(scalar, bits))
}

impl Buffer {
    /// What follows the type in a declaration. `fill` is what goes before a `FILL`, if one may be used.
    fn initializer(&self, fill: Option<&str>, bytes: &[u8]) -> String {
        let lanes = number::lanes(self.scalar, bytes);
        let values: Vec<_> = lanes.map(|bits| number::literal(self.scalar, bits)).collect();
        if let (Some(size), Some(first)) = (fill, values.first())
            && !first.starts_with("0x")
            && values.iter().all(|value| value == first)
        {
            format!("{size}FILL {first}")
        } else if values.len() <= ROW {
            format!("DATA {} END", values.join(" "))
        } else {
            let rows = values.chunks(ROW).map(|row| format!("  {}\n", row.join(" ")));
            format!("DATA\n{}END", rows.collect::<String>())
        }
    }

    fn runs(&self, values: impl Iterator<Item = Expected>) -> Vec<Run> {
        let mut runs: Vec<Run> = Vec::new();
        let stride = self.lanes * self.scalar.bytes();
        for Expected { offset, mut scalar, bits, tolerance } in values {
            // An integer is the same bits whichever type of its width reads it.
            if scalar.is_int() && scalar.bytes() == self.scalar.bytes() {
                scalar = self.scalar;
            }
            let follows = |run: &Run, view, offset| {
                (run.view, run.end, run.tolerance) == (view, offset, tolerance)
                    && run.values.len() < ROW
            };
            let is_direct = scalar == self.scalar
                && (offset % stride == 0
                    || runs.last().is_some_and(|run| follows(run, None, offset)));
            let (view, start, step) = match (is_direct, self.lanes) {
                (true, _) => (None, offset, scalar.bytes()),
                (false, 1) => (Some((scalar, 0)), offset, scalar.bytes()),
                (false, _) => {
                    let within = offset % stride;
                    (Some((scalar, within / scalar.bytes())), offset - within, stride)
                }
            };
            if !runs.last().is_some_and(|run| follows(run, view, start)) {
                runs.push(Run { view, offset: start, end: start, tolerance, values: Vec::new() });
            }
            let run = runs.last_mut().expect("there is a run now");
            run.values.push(number::literal(scalar, bits));
            run.end += step;
        }
        runs
    }
}

impl Script {
    /// Declares a buffer of `scalar` if that can spell its bytes, or else one of unsigned integers.
    pub(super) fn buffer(
        &mut self,
        name: &str,
        scalar: Option<Scalar>,
        bytes: &[u8],
        expected: &[Expected],
    ) -> Buffer {
        // A view has as many elements as its buffer, so it reaches the end only if they are no smaller.
        let narrowest = expected.iter().map(|value| value.scalar.bytes()).min().unwrap_or(8);
        let mut choices = scalar.into_iter().chain([Scalar::U32, Scalar::U16]);
        let scalar = choices.find(|&scalar| scalar.bytes() <= narrowest && fits(scalar, bytes));
        let scalar = scalar.unwrap_or(Scalar::U8);
        let elements = bytes.len() / scalar.bytes() as usize;
        let buffer = Buffer { name: self.name(name), scalar, lanes: 1, elements };
        let data = buffer.initializer(Some(&format!("SIZE {elements} ")), bytes);
        self.declarations.push(format!(
            "BUFFER {} DATA_TYPE {} {data}",
            buffer.name,
            type_name(scalar)
        ));
        buffer
    }

    /// Declares an image or a texel buffer, with the texels of its first level.
    pub(super) fn texture(&mut self, name: &str, texture: Texture, bytes: &[u8]) -> Result<Buffer> {
        let Texture { view, format, size: [width, height, depth], levels, samples } = texture;
        let shape = match view {
            _ if samples > 1 => return Err(cannot("fill a multisampled image")),
            View::Buffer => None,
            View::D1 => Some(format!("DIM_1D WIDTH {width}")),
            View::D2 => Some(format!("DIM_2D WIDTH {width} HEIGHT {height}")),
            View::D3 => Some(format!("DIM_3D WIDTH {width} HEIGHT {height} DEPTH {depth}")),
            View::D1Array | View::D2Array => return Err(cannot("make an image with layers")),
            View::Cube | View::CubeArray => return Err(cannot("make a cube map")),
        };
        let scalar =
            format.stored().ok_or_else(|| cannot(format_args!("spell {format} texels")))?;
        if !fits(scalar, bytes) {
            return Err(cannot("spell a texel that is infinite, NaN or a 16-bit denormal"));
        }
        let (lanes, elements) = (format.channels().len() as u32, texture.level_texels(0) as usize);
        let buffer = Buffer { name: self.name(name), scalar, lanes, elements };
        let (name, format) = (&buffer.name, format_name(format));
        let levels = if levels > 1 { format!(" MIP_LEVELS {levels}") } else { String::new() };
        let (start, size) = match shape {
            Some(shape) => (format!("IMAGE {name} FORMAT {format}{levels} {shape}"), String::new()),
            None => (format!("BUFFER {name} DATA_TYPE {format}"), format!("SIZE {elements} ")),
        };
        // Under a format, Amber takes any float after `FILL` for zero.
        let may_fill = !scalar.is_float() || bytes.iter().all(|&byte| byte == 0);
        let data = buffer.initializer(may_fill.then_some(&size), bytes);
        self.declarations.push(format!("{start} {data}"));
        Ok(buffer)
    }

    /// Declares a colour or depth target.
    pub(super) fn target(&mut self, name: &str, format: TexelFormat, drawing: &Drawing) -> Buffer {
        let name = self.name(name);
        self.declarations.push(format!("BUFFER {name} FORMAT {}", format_name(format)));
        let elements = drawing.texture(format).texels() as usize;
        Buffer { name, scalar: format.scalar(), lanes: format.channels().len() as u32, elements }
    }

    /// Declares and binds a vertex buffer. It holds scalars, since Amber pads three-lane vectors.
    pub(super) fn vertex_data(&mut self, Stream { location, shape, bytes }: &Stream) {
        let name =
            self.buffer(&format!("attribute{location}"), Some(shape.scalar), bytes, &[]).name;
        let numeric = match shape.scalar {
            Scalar::F32 => "SFLOAT",
            Scalar::I32 => "SINT",
            _ => "UINT",
        };
        let (channels, stride) = (&"R32G32B32A32"[..3 * usize::from(shape.lanes)], 4 * shape.lanes);
        self.pipeline.push(format!(
            "VERTEX_DATA {name} LOCATION {location} FORMAT {channels}_{numeric} STRIDE {stride}"
        ));
    }

    /// Checks that a buffer now holds these values, which are in order of offset.
    pub(super) fn expect(&mut self, buffer: &Buffer, values: impl Iterator<Item = Expected>) {
        let mut copied = Vec::new();
        for Run { view, offset, tolerance, values, .. } in buffer.runs(values) {
            let name = view.map_or(buffer.name.clone(), |view| self.view(buffer, view));
            if view.is_some() && !copied.contains(&view) {
                copied.push(view);
                self.commands.push(format!("COPY {} TO {name}", buffer.name));
            }
            // A plain `EQ` allows a relative error of 1e-8, which only a double can have.
            let is_double = view.map_or(buffer.scalar, |(scalar, _)| scalar) == Scalar::F64;
            let within = match tolerance > 0.0 || is_double {
                true => format!("TOLERANCE {} ", number::single(tolerance as f32)),
                false => String::new(),
            };
            self.commands
                .push(format!("EXPECT {name} IDX {offset} {within}EQ {}", values.join(" ")));
        }
    }

    /// The name of a view, which is declared the first time. No other name has a full stop.
    fn view(&mut self, buffer: &Buffer, (scalar, lane): (Scalar, u32)) -> String {
        let (mut ty, mut suffix) = (type_name(scalar), type_name(scalar));
        if buffer.lanes > 1 {
            let (member, size) = (ty, scalar.bytes());
            suffix = ["r", "g", "b", "a"][lane as usize].into();
            ty = format!("{member}x{}.{suffix}", buffer.lanes);
            if self.names.insert(ty.clone()) {
                let (stride, offset) = (buffer.lanes * size, lane * size);
                self.declarations.push(format!(
                    "STRUCT {ty} STRIDE {stride}\n  {member} {suffix} OFFSET {offset}\nEND"
                ));
            }
        }
        let name = format!("{}.{suffix}", buffer.name);
        if self.names.insert(name.clone()) {
            let elements = buffer.elements;
            self.declarations.push(format!("BUFFER {name} DATA_TYPE {ty} SIZE {elements} FILL 0"));
        }
        name
    }
}
