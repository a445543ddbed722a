//! What a run left in one output.

use super::bind::little_endian;
use crate::interpret::lane::{Doubt, Lane};
use crate::interpret::machine::{BoundTexture, Buffer, Machine, Texels, decode, encode, unpack};
use crate::ir::Scalar;
use crate::launch::TexelFormat;

/// The final contents of a buffer, an image or a stage's output.
#[derive(Clone)]
pub struct Contents {
    /// What it held before the run. Bytes that no value covers are unchanged.
    pub initial: Vec<u8>,
    /// The format of an image.
    pub format: Option<TexelFormat>,
    /// The scalars, sorted by position. An image has a value for each channel of each texel.
    pub values: Vec<Value>,
}

/// One scalar of an output.
#[derive(Clone, Copy)]
pub struct Value {
    /// Its offset in bytes; in an image, the number of its channel among those of all texels.
    pub at: u32,
    pub scalar: Scalar,
    pub lane: Lane,
    /// Whether the shader wrote it. In an image, a write that changes nothing does not show.
    pub is_written: bool,
}

impl Contents {
    pub fn new(initial: Vec<u8>) -> Self {
        Self { initial, format: None, values: Vec::new() }
    }

    pub fn of_buffer(initial: Vec<u8>, buffer: Buffer, machine: &Machine) -> Self {
        let (buffers, mut contents) = (&machine.buffers, Self::new(initial));
        let one_cell = [Scalar::U8, Scalar::U16, Scalar::U32][buffers.cell_bytes.ilog2() as usize];
        let mut at = 0;
        while let Some(cell) = buffers.cells(buffer, at.into(), one_cell) {
            let Some(stored) = buffers.stored_as[cell.start] else {
                at += buffers.cell_bytes;
                continue;
            };
            // The rest of a partly overwritten scalar is recorded cell by cell, as plain integers.
            let whole = buffers.cells(buffer, at.into(), stored);
            let whole = whole.filter(|cells| {
                buffers.stored_as[cells.clone()].iter().all(|&s| s == Some(stored))
            });
            let (cells, scalar) = whole.map_or((cell, one_cell), |cells| (cells, stored));
            let lane = buffers.read(&machine.memory, cells, scalar);
            contents.values.push(Value { at, scalar, lane, is_written: true });
            at += scalar.bytes();
        }
        contents
    }

    pub fn of_texture(
        initial: Vec<u8>,
        BoundTexture { texture, texels }: BoundTexture,
        machine: &Machine,
    ) -> Self {
        let Texels::Memory(start) = texels else {
            unreachable!("what can be written is in memory")
        };
        let format = texture.format;
        let count = texture.texels() as usize * format.channels().len();
        let mut values = Vec::with_capacity(count);
        for (at, channel) in (0..count).zip(format.channels().cycle()) {
            let (old, lane) =
                (decode(channel, unpack(format, &initial, at)), machine.memory[start + at]);
            let is_written = (old.bits, old.doubt, old.history.inherited)
                != (lane.bits, lane.doubt, lane.history.inherited);
            values.push(Value { at: at as u32, scalar: format.scalar(), lane, is_written });
        }
        Self { initial, format: Some(format), values }
    }

    pub fn has_poison(&self) -> bool {
        self.values.iter().any(|value| value.lane.doubt == Doubt::Poison)
    }

    /// The output's bytes, with the bits of `undefined` in place of each undefined value.
    pub fn bytes(&self, undefined: u64) -> Vec<u8> {
        let mut bytes = self.initial.clone();
        for &Value { at, scalar, lane, is_written } in &self.values {
            let bits =
                if lane.doubt == Doubt::Poison { undefined & scalar.mask() } else { lane.bits };
            match self.format {
                Some(format) if is_written => pack(format, &mut bytes, at as usize, bits),
                Some(_) => {}
                None => {
                    let width = scalar.bytes() as usize;
                    bytes[at as usize..][..width].copy_from_slice(&bits.to_le_bytes()[..width]);
                }
            }
        }
        bytes
    }

    /// Reads the bits at the position of `value` from `bytes`, which another run left in this output.
    pub fn read(&self, bytes: &[u8], value: &Value) -> u64 {
        let at = value.at as usize;
        match self.format {
            Some(format) => {
                let channel = format.channels().cycle().nth(at % format.channels().len());
                decode(channel.expect("a format has channels"), unpack(format, bytes, at)).bits
            }
            None => little_endian(&bytes[at..][..value.scalar.bytes() as usize]),
        }
    }
}

/// Stores a 32-bit lane in one channel of packed texels. `index` counts the channels of all texels.
pub fn pack(format: TexelFormat, bytes: &mut [u8], index: usize, bits: u64) {
    let (count, size) = (format.channels().len(), format.bytes() as usize);
    let texel = &mut bytes[index / count * size..][..size];
    let (mut packed, mut shift) = (0u128, 0);
    for (own, channel) in format.channels().enumerate() {
        let stored =
            if own == index % count { encode(channel, bits) } else { unpack(format, texel, own) };
        packed |= u128::from(stored) << shift;
        shift += channel.bits;
    }
    texel.copy_from_slice(&packed.to_le_bytes()[..size]);
}
