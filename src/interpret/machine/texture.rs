//! Textures: what handles stand for, where texels lie, and how their channels are stored.

use std::array::from_fn;

use super::Machine;
use super::sampling::integers;
use crate::interpret::UndefinedKind;
use crate::interpret::float::Floats;
use crate::interpret::lane::{Doubt, Lane};
use crate::interpret::program::Operand;
use crate::ir::{Lanes, Scalar, Semantics, Wrap};
use crate::launch::{Channel, Numeric, TexelFormat, Texture};

/// The bit of a handle that is set if the sampler repeats. The bits below hold the texture's index.
const REPEATS: u64 = 1 << 32;

/// The handle of a texture with a sampler. To attach a sampler to a texture, take the bitwise or of
/// `handle(texture, Clamp)` and `handle(0, wrap)`. To detach it, keep only the low 32 bits.
pub fn handle(texture: usize, wrap: Wrap) -> u64 {
    texture as u64 | if wrap == Wrap::Repeat { REPEATS } else { 0 }
}

/// Where a handle says how many more textures follow its own, in an array of descriptors.
const FOLLOWING_SHIFT: u32 = 33;

/// The handle of `count` consecutive textures, given that of the first.
pub fn array_handle(first: u64, count: u32) -> u64 {
    first | u64::from(count - 1) << FOLLOWING_SHIFT
}

/// A texture that a program can read or write.
#[derive(Clone, Copy)]
pub struct BoundTexture<'a> {
    pub texture: Texture,
    pub texels: Texels<'a>,
}

/// Where a texture's channels are, in the order of level, layer or z, y, x, sample and channel.
#[derive(Clone, Copy)]
pub enum Texels<'a> {
    /// In a case, as stored bits from this lane on.
    Lanes(&'a Lanes, usize),
    /// In a launch, as packed bytes.
    Bytes(&'a [u8]),
    /// In the machine's memory from this lane on, as a shader would read them. These can be written.
    Memory(usize),
}

impl Machine<'_> {
    /// The texture that a handle stands for, and how its sampler wraps. In an array of descriptors
    /// it is the one at `descriptor`, or the first if that is [`Operand::NONE`].
    pub(super) fn texture(
        &self,
        frame: &[Lane],
        handle: Operand,
        descriptor: Operand,
    ) -> Result<(BoundTexture<'_>, Wrap), UndefinedKind> {
        let handle = handle.known(frame).ok_or(UndefinedKind::PoisonTextureOperand)?;
        let wrap = if handle & REPEATS == 0 { Wrap::Clamp } else { Wrap::Repeat };
        let element = u64::try_from(integers(frame, descriptor)?[0]).ok();
        let element = element.filter(|&at| at <= handle >> FOLLOWING_SHIFT);
        let element = element.ok_or(UndefinedKind::IndexOutOfRange)?;
        Ok((self.textures[handle as u32 as usize + element as usize], wrap))
    }
}

impl BoundTexture<'_> {
    /// The size of a level as a shader's query gives it, padded to four lanes.
    pub(super) fn size(&self, level: u32) -> [Lane; 4] {
        let [x, y, z] = self.texture.level_size(level);
        let z = if self.texture.view.is_cube() { z / 6 } else { z };
        [x, y, z, 0].map(|size| Lane::new(size.into()))
    }

    /// The number of a texel among those of all levels, if it is in range.
    pub(super) fn find(&self, coord: [i64; 4], level: u32, sample: i64) -> Option<usize> {
        let [width, height, depth] = self.texture.level_size(level);
        let samples = self.texture.samples;
        let mut index = 0;
        for (at, size) in
            [(coord[2], depth), (coord[1], height), (coord[0], width), (sample, samples)]
        {
            index = index * size as usize
                + usize::try_from(at).ok().filter(|&at| at < size as usize)?;
        }
        let before: u64 = (0..level).map(|larger| self.texture.level_texels(larger)).sum();
        Some(before as usize + index)
    }

    /// The four lanes that a shader reads from a texel. Missing channels are `(_, 0, 0, 1)`.
    pub(super) fn read(&self, memory: &[Lane], texel: usize) -> [Lane; 4] {
        let format = self.texture.format;
        let mut lanes = from_fn(|index| Lane::new(format.scalar().encode_int((index == 3).into())));
        let first = texel * format.channels().len();
        for (index, channel) in format.channels().enumerate() {
            lanes[index] = match self.texels {
                Texels::Lanes(data, start) => decode(channel, data.get(start + first + index)),
                Texels::Bytes(bytes) => decode(channel, unpack(format, bytes, first + index)),
                Texels::Memory(start) => memory[start + first + index],
            };
        }
        lanes
    }
}

fn mask(channel: Channel) -> u64 {
    (1 << channel.bits) - 1
}

/// The stored bits of one channel of packed texels. `index` counts the channels of all texels.
pub fn unpack(format: TexelFormat, bytes: &[u8], index: usize) -> u64 {
    let (count, size) = (format.channels().len(), format.bytes() as usize);
    let texel = bytes[index / count * size..][..size].iter();
    let mut rest = texel.rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
    let mut bits = 0;
    for channel in format.channels().take(index % count + 1) {
        bits = rest as u64 & mask(channel);
        rest >>= channel.bits;
    }
    bits
}

/// The stored number that stands for 1 in a normalized channel.
fn full_scale(channel: Channel) -> f64 {
    (mask(channel) >> u8::from(channel.numeric == Numeric::Snorm)) as f64
}

/// How many fewer significand bits a float channel has than an `f16`.
fn missing_digits(channel: Channel) -> u8 {
    15u8.saturating_sub(channel.bits)
}

/// A channel's stored bits as the 32-bit lane that a shader sees.
pub fn decode(channel: Channel, bits: u64) -> Lane {
    let floats = Floats::plain(Scalar::F32, Semantics::Portable);
    let signed = ((bits << (64 - channel.bits)) as i64) >> (64 - channel.bits);
    let fraction = |number: i64| match (number as f64 / full_scale(channel)).max(-1.0) {
        end @ (-1.0 | 0.0 | 1.0) => floats.constant(end),
        // Vulkan asks only that converting back gives the same bits, so allow half a step of error.
        value => floats.approximately(value, 0.5 / full_scale(channel)),
    };
    match channel.numeric {
        Numeric::Sint => Lane::new(Scalar::I32.encode_int(signed)),
        Numeric::Unorm => fraction(bits as i64),
        Numeric::Snorm => fraction(signed),
        Numeric::Float if channel.bits < 32 => {
            floats.constant(Scalar::F16.decode_float(bits << missing_digits(channel)))
        }
        Numeric::Uint | Numeric::Float => Lane::new(bits),
    }
}

/// The stored bits that are nearest to those of a 32-bit lane.
pub fn encode(channel: Channel, bits: u64) -> u64 {
    let value = Scalar::F32.decode_float(bits);
    let scaled = |least: f64| (value.clamp(least, 1.0) * full_scale(channel)).round() as i64 as u64;
    let stored = match channel.numeric {
        Numeric::Unorm => scaled(0.0),
        Numeric::Snorm => scaled(-1.0),
        Numeric::Float if channel.bits == 16 => Scalar::F16.encode_float(value),
        Numeric::Float if channel.bits < 16 => {
            Scalar::F16.encode_float(value.max(0.0)) >> missing_digits(channel)
        }
        Numeric::Uint | Numeric::Sint | Numeric::Float => bits,
    };
    stored & mask(channel)
}

/// What a shader reads back from a channel that it wrote `lane` to.
pub(super) fn quantize(channel: Channel, lane: Lane) -> Lane {
    if channel.bits == 32 || lane.doubt == Doubt::Poison {
        return lane;
    }
    let stored = decode(channel, encode(channel, lane.bits));
    let floats = Floats::plain(Scalar::F32, Semantics::Portable);
    let (value, error) = (floats.value(stored), floats.error(lane));
    let step = match channel.numeric {
        // APIs disagree on what becomes of an integer that does not fit.
        Numeric::Uint | Numeric::Sint => {
            return Lane::or_poison(lane.known().filter(|&bits| bits == stored.bits));
        }
        Numeric::Unorm | Numeric::Snorm => 1.0 / full_scale(channel),
        // Small halves may be flushed to zero.
        Numeric::Float => {
            (value.abs() + error) / f64::from(1 << (10 - missing_digits(channel))) + 2f64.powi(-14)
        }
    };
    // An implementation may round to either neighbour, and so may the interpreter.
    floats.approximately(value, error + 2.0 * step)
}
