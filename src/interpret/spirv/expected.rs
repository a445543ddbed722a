//! A reference run's results as a list of values, for those who compare them by other means.

use std::ops::Range;

use super::Reference;
use super::bind::little_endian;
use super::contents::Contents;
use crate::ir::Scalar;
use crate::launch::{Expectations, Expected, Output, TexelFormat};

impl Reference {
    /// The values that [`Self::compare`] checks, including those that the shader leaves unchanged.
    /// An image has none unless its format is [stored](TexelFormat::stored) as whole bytes.
    pub fn expected(&self) -> Expectations {
        let values = |(&output, contents): (&Output, &Contents)| match contents.format {
            Some(format) => (output, self.expected_texels(format, contents)),
            None => (output, self.expected_in_buffer(output, contents)),
        };
        self.outcome.outputs.iter().map(values).collect()
    }

    fn expected_texels(&self, format: TexelFormat, contents: &Contents) -> Vec<Expected> {
        let Some(scalar) = format.stored() else { return Vec::new() };
        // A normalized channel is stored as a number of steps.
        let steps = match scalar {
            _ if scalar.is_float() || format.scalar().is_int() => 1,
            _ => scalar.mask() >> u32::from(scalar.is_signed()),
        };
        let (bytes, mut expected) = (contents.bytes(0), Vec::new());
        for value in &contents.values {
            let Some(tolerance) = self.tolerance(value) else { continue };
            let offset = value.at * scalar.bytes();
            let bits = little_endian(&bytes[offset as usize..][..scalar.bytes() as usize]);
            let tolerance = tolerance.distance() * steps as f64;
            expected.push(Expected { offset, scalar, bits, tolerance });
        }
        expected
    }

    fn expected_in_buffer(&self, output: Output, contents: &Contents) -> Vec<Expected> {
        let (mut expected, mut end) = (Vec::new(), 0);
        for value in &contents.values {
            expected.extend(self.unchanged(output, contents, end..value.at));
            end = value.at + value.scalar.bytes();
            if let Some(tolerance) = self.tolerance(value).map(|tolerance| tolerance.distance()) {
                let (offset, scalar, bits) = (value.at, value.scalar, value.lane.bits);
                expected.push(Expected { offset, scalar, bits, tolerance });
            }
        }
        expected.extend(self.unchanged(output, contents, end..contents.initial.len() as u32));
        expected
    }

    /// Bytes that the shader did not write. They have no type, so whole words are given that of the
    /// first value that it did write, where they can have it.
    fn unchanged(&self, output: Output, contents: &Contents, range: Range<u32>) -> Vec<Expected> {
        let usual = contents.values.first().map(|value| value.scalar).filter(|s| s.bytes() == 4);
        let (mut expected, mut offset) = (Vec::new(), range.start);
        while offset < range.end {
            let size = if offset % 4 == 0 && offset + 4 <= range.end { 4 } else { 1 };
            let bits = little_endian(&contents.initial[offset as usize..][..size]);
            let is_number = bits == 0 || f32::from_bits(bits as u32).is_normal();
            let scalar = match usual {
                _ if size == 1 => Scalar::U8,
                Some(usual) if usual.is_int() || is_number => usual,
                _ => Scalar::U32,
            };
            if !self.holds_address(output, offset as usize) {
                expected.push(Expected { offset, scalar, bits, tolerance: 0.0 });
            }
            offset += scalar.bytes();
        }
        expected
    }
}
