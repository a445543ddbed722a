//! Storage images.

use super::UndefinedKind;
use super::execute::Invocation;
use super::lane::Lane;
use super::machine::Machine;
use super::program::{ImageStep, Operand, TexelAction};
use super::races::Access;
use super::texture::{Bound, known_lanes, widen};
use crate::ir::Scalar;

impl Machine<'_> {
    pub fn image(
        &mut self,
        step: &ImageStep,
        dest: Operand,
        invocation: &Invocation,
    ) -> Result<(), UndefinedKind> {
        let base = invocation.base;
        let frame = &self.memory[base..];
        let image = Bound::new(self.case, frame, step.image)?;
        let format = image.texture.format;
        let Some((coord, action)) = &step.texel else {
            self.write(base, dest, &image.size(0));
            return Ok(());
        };
        let coord = known_lanes(frame, *coord)?.map(|lane| Scalar::I32.sign_extend(lane.bits));
        let texel = image.texel_start(coord, 0, 0).ok_or(UndefinedKind::TexelOutOfRange)?;
        let start = self.layout.contents(self.case, image.var).start + texel;
        let channels = start..start + usize::from(format.texel().lanes);
        match action {
            TexelAction::Load => {
                self.races.touch(channels, Access::Read, invocation.number)?;
                self.write(base, dest, &image.expand(|channel| self.memory[start + channel]));
            }
            TexelAction::Store(texel) => {
                let lanes = known_lanes(frame, *texel)?;
                self.races.touch(channels.clone(), Access::Write, invocation.number)?;
                for (address, lane) in channels.zip(lanes) {
                    self.memory[address] =
                        narrow(lane.stored(false), texel.scalar, format.channel());
                }
            }
            TexelAction::Atomic(update) => self.atomic(start, update, dest, invocation)?,
        }
        Ok(())
    }
}

/// A lane as a channel stores it. APIs disagree on what becomes of an integer that does not fit.
fn narrow(lane: Lane, from: Scalar, channel: Scalar) -> Lane {
    let bits = lane.bits & channel.mask();
    match widen(Lane { bits, ..lane }, channel, from).bits == lane.bits {
        true => Lane { bits, ..lane },
        false => Lane::POISON,
    }
}
