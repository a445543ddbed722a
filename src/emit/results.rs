//! Turning the bytes that a run leaves behind into lanes that can be compared.

use std::collections::BTreeMap;
use std::fmt;

use super::Interface;
use crate::ir::{Outputs, Scalar};

/// The bytes of one RGBA32 pixel.
const PIXEL: usize = 16;

/// Something to read back after a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Slot {
    /// The storage buffer or image at this binding, in the layout that it was uploaded in.
    Binding(u32),
    /// The stage output at this location: four 32-bit lanes for each invocation, used or not.
    Location(u32),
    /// A fragment shader's depth, in the first of four 32-bit lanes for each invocation.
    Depth,
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Binding(binding) => write!(f, "binding {binding}"),
            Self::Location(location) => write!(f, "output location {location}"),
            Self::Depth => f.write_str("the depth"),
        }
    }
}

/// The bytes read back from each slot.
pub type Results = BTreeMap<Slot, Vec<u8>>;

/// Why [`Results`] do not fit an interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// A slot has no bytes.
    #[error("{0} was not read back")]
    Missing(Slot),
    /// A slot has too many bytes or too few.
    #[error("{slot} holds {expected} bytes, but {actual} were read back")]
    Length {
        /// The slot.
        slot: Slot,
        /// How many it holds.
        expected: usize,
        /// How many were given.
        actual: usize,
    },
}

impl Interface {
    /// What to read back after a run, and how many bytes each holds.
    pub fn slots(&self) -> impl Iterator<Item = (Slot, usize)> {
        let resources = self.resources.iter().filter(|resource| resource.is_read_back());
        let bindings = resources.map(|r| (Slot::Binding(r.binding), r.bytes.len()));
        let target = self.invocations as usize * PIXEL;
        let locations = self.outputs.chunk_by(|a, b| a.location == b.location);
        let locations = locations.map(|sharing| Slot::Location(sharing[0].location));
        let targets = locations.chain(self.depth.map(|_| Slot::Depth));
        bindings.chain(targets.map(move |slot| (slot, target)))
    }

    /// The lanes of each output, storage buffer and image. Padding is ignored, and so are results
    /// for anything but the [`slots`](Self::slots).
    pub fn decode(&self, results: &Results) -> Result<Outputs, DecodeError> {
        for (slot, expected) in self.slots() {
            let actual = results.get(&slot).ok_or(DecodeError::Missing(slot))?.len();
            if actual != expected {
                return Err(DecodeError::Length { slot, expected, actual });
            }
        }
        let mut outputs = Outputs::new();
        for resource in self.resources.iter().filter(|resource| resource.is_read_back()) {
            let bytes = &results[&Slot::Binding(resource.binding)];
            let lane = |&(at, scalar): &(u32, Scalar)| {
                read(&bytes[at as usize..][..scalar.bytes() as usize])
            };
            outputs.insert(resource.var, resource.lanes.iter().map(lane).collect());
        }
        for parts in self.outputs.chunk_by(|a, b| a.var == b.var) {
            let lanes = outputs.entry(parts[0].var).or_default();
            for invocation in 0..self.invocations as usize {
                for part in parts {
                    let pixel = &results[&Slot::Location(part.location)][invocation * PIXEL..];
                    lanes.extend(
                        pixel
                            .chunks(4)
                            .skip(part.io.component.into())
                            .take(part.lanes.len())
                            .map(read),
                    );
                }
            }
        }
        if let Some(depth) = self.depth {
            let pixels = results[&Slot::Depth].chunks(PIXEL);
            outputs.insert(depth, pixels.map(|pixel| read(&pixel[..4])).collect());
        }
        Ok(outputs)
    }
}

fn read(little_endian: &[u8]) -> u64 {
    little_endian.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}
