//! Storage images.

use super::Machine;
use super::execute::Invocation;
use super::sampling::integers;
use super::texture::{Texels, quantize};
use crate::interpret::UndefinedKind;
use crate::interpret::lane::Lane;
use crate::interpret::program::{Access, ImageAction, ImageStep, Operand};

impl Machine<'_> {
    pub(super) fn image(
        &mut self,
        step: &ImageStep,
        dest: Operand,
        invocation: &Invocation,
    ) -> Result<(), UndefinedKind> {
        let (base, number) = (invocation.base, invocation.number);
        let frame = &self.memory[base..];
        let (image, _) = self.texture(frame, step.image, step.descriptor)?;
        let texel = image.find(integers(frame, step.coord)?, 0, integers(frame, step.sample)?[0]);
        let has_effect = !invocation.is_helper || matches!(step.action, ImageAction::Load);
        let Some(texel) = texel.filter(|_| has_effect) else {
            if !self.program.follows_vulkan {
                return Err(UndefinedKind::TexelOutOfRange);
            }
            self.write(base, dest, &[Lane::POISON; 4]);
            return Ok(());
        };
        let (old, channels) = (image.read(&self.memory, texel), image.texture.format.channels());
        let lanes = match image.texels {
            Texels::Memory(start) => {
                start + texel * channels.len()..start + (texel + 1) * channels.len()
            }
            _ if matches!(step.action, ImageAction::Load) => 0..0,
            _ => return Err(UndefinedKind::BadPointer),
        };
        match &step.action {
            ImageAction::Load => {
                self.races.touch(lanes, Access::Read, number)?;
                self.write(base, dest, &old);
            }
            ImageAction::Store(value) => {
                self.races.touch(lanes.clone(), Access::Write, number)?;
                for ((index, channel), address) in channels.enumerate().zip(lanes) {
                    let given =
                        (index < value.count()).then(|| value.read(&self.memory[base..], index));
                    let lane = quantize(channel, given.unwrap_or(Lane::POISON).stored(false));
                    self.memory[address] = self.settled(lane);
                }
            }
            ImageAction::Atomic(update) => self.atomic(lanes.start, update, dest, invocation)?,
        }
        Ok(())
    }
}
