//! Sampling, fetching and querying textures, and reading and writing storage images.

use rspirv::spirv::{ImageOperands, Op as Spv, StorageClass};

use super::builder::word_at;
use super::{Def, Lowering, Target, Value, word, words};
use crate::interpret::program::{Action, ImageAction, ImageStep, Operand, TextureStep};
use crate::interpret::spirv::error::{Result, invalid, require, unsupported};
use crate::interpret::spirv::types::{ImageType, Kind, TypeId};
use crate::ir::{Op, Scalar, TextureOp, TextureOperand as Role, Type};
use crate::spirv::Inst;

/// The variants of a sampling instruction.
#[derive(Clone, Copy)]
struct Variant {
    op: TextureOp,
    compares: bool,
    projects: bool,
}

/// Classifies a sample, gather or fetch instruction. A sparse form is treated as its plain form.
fn variant(op: Spv) -> Option<Variant> {
    let (op, compares, projects) = match op {
        Spv::ImageSampleImplicitLod | Spv::ImageSparseSampleImplicitLod => {
            (TextureOp::Tex, false, false)
        }
        Spv::ImageSampleExplicitLod | Spv::ImageSparseSampleExplicitLod => {
            (TextureOp::Txl, false, false)
        }
        Spv::ImageSampleDrefImplicitLod | Spv::ImageSparseSampleDrefImplicitLod => {
            (TextureOp::Tex, true, false)
        }
        Spv::ImageSampleDrefExplicitLod | Spv::ImageSparseSampleDrefExplicitLod => {
            (TextureOp::Txl, true, false)
        }
        Spv::ImageSampleProjImplicitLod => (TextureOp::Tex, false, true),
        Spv::ImageSampleProjExplicitLod => (TextureOp::Txl, false, true),
        Spv::ImageSampleProjDrefImplicitLod => (TextureOp::Tex, true, true),
        Spv::ImageSampleProjDrefExplicitLod => (TextureOp::Txl, true, true),
        Spv::ImageGather | Spv::ImageSparseGather => (TextureOp::Tg4, false, false),
        Spv::ImageDrefGather | Spv::ImageSparseDrefGather => (TextureOp::Tg4, true, false),
        Spv::ImageFetch | Spv::ImageSparseFetch => (TextureOp::Txf, false, false),
        _ => return None,
    };
    Some(Variant { op, compares, projects })
}

/// The first `count` lanes of a coordinate, which may have more.
fn leading(coord: Operand, count: usize) -> Result<Operand> {
    require(coord.rows() >= count, "a coordinate has too few components")?;
    Ok(coord.part(0, count))
}

/// How many components an integer texel coordinate has. The face of a cube counts as its layer.
fn texel_coordinates(image: ImageType) -> usize {
    image.view.axes() + usize::from(image.view.is_array() || image.view.is_cube())
}

impl Lowering<'_> {
    pub(super) fn image(&mut self, inst: &Inst) -> Result<bool> {
        match inst.op {
            Spv::SampledImage | Spv::Image => self.change_sampler(inst)?,
            Spv::ImageQuerySize | Spv::ImageQuerySizeLod | Spv::ImageQueryLod => {
                self.query(inst)?
            }
            Spv::ImageQueryLevels | Spv::ImageQuerySamples => self.query(inst)?,
            Spv::ImageRead | Spv::ImageSparseRead | Spv::ImageWrite => self.read_or_write(inst)?,
            Spv::ImageTexelPointer => {
                let pointer = self.pointer(word(inst, 0)?)?;
                let ty = self.image_type(pointer.pointee)?;
                let image = word_at(self.allocate(1)?);
                match pointer.target {
                    Target::Slot(slot) => self.push(image, Action::Move(word_at(slot))),
                    Target::Register(pointer) => self.push(image, Action::Load { pointer }),
                }
                require(pointer.class == StorageClass::UniformConstant, "an image is needed")?;
                let [coord, sample] = self.operands(inst, 1)?;
                let coord = leading(coord, texel_coordinates(ty))?;
                self.define(inst.id, Def::Texel { image, coord, sample })?;
            }
            // Every texel of a launch is resident.
            Spv::ImageSparseTexelsResident => {
                let resident = self.splat(self.result_like(inst)?, 1)?;
                self.finish(inst, resident)?;
            }
            op => match variant(op) {
                Some(variant) => self.sample(inst, variant)?,
                None => return Ok(false),
            },
        }
        Ok(true)
    }

    pub(super) fn image_type(&self, ty: TypeId) -> Result<ImageType> {
        match self.out.types[ty].kind {
            Kind::Image(image) => Ok(image),
            _ => Err(invalid("an image is needed")),
        }
    }

    /// The handle and the type of an instruction's first operand.
    fn handle(&mut self, inst: &Inst) -> Result<(Operand, ImageType)> {
        let value = self.value(word(inst, 0)?)?;
        Ok((word_at(value.slot), self.image_type(value.ty)?))
    }

    /// Joins an image with a sampler, or parts it from one. See [`handle`](crate::interpret::machine::handle).
    fn change_sampler(&mut self, inst: &Inst) -> Result {
        let ((image, _), ty) = (self.handle(inst)?, self.ty(inst.ty)?);
        self.image_type(ty)?;
        let handle = if inst.op == Spv::Image {
            let mask = self.splat(image, u32::MAX.into())?;
            self.apply(Op::Iand, [image, mask])?
        } else {
            let sampler = self.value(word(inst, 1)?)?;
            require(
                matches!(self.out.types[sampler.ty].kind, Kind::Sampler),
                "a sampler is needed",
            )?;
            self.apply(Op::Ior, [image, word_at(sampler.slot)])?
        };
        self.define(
            inst.id,
            Def::Value(Value { ty, slot: handle.slots().start as u32, is_constant: false }),
        )
    }

    /// A register for a result that comes from an image.
    pub(super) fn texel_register(&mut self, ty: TypeId) -> Result<Operand> {
        let shape = self.number_type(ty)?.shape().filter(|shape| shape.scalar.bits() == 32);
        self.register(
            shape.ok_or_else(|| unsupported("image results that are not 32-bit vectors"))?.into(),
        )
    }

    /// Adds a step that reads a texel, and makes the texel the result. A sparse instruction's
    /// result is a pair: a residency code, and then the texel.
    fn finish_texel(
        &mut self,
        inst: &Inst,
        read: impl FnOnce(&mut Self, TypeId) -> Result<Operand>,
    ) -> Result {
        let ty = self.ty(inst.ty)?;
        if self.out.types[ty].number.is_none() {
            let texel = read(self, self.out.types.part(ty, 1)?.ty)?;
            let code = self.splat(Operand::whole(0, Scalar::U32.into()), 0)?;
            return self.finish_pair(inst, [code, texel]);
        }
        let texel = read(self, ty)?;
        let value = self.typed(texel, ty)?;
        self.define(inst.id, Def::Value(value))
    }

    fn push_texel(&mut self, ty: TypeId, action: Action<'static>) -> Result<Operand> {
        let dest = self.texel_register(ty)?;
        self.push(dest, action);
        Ok(dest)
    }

    /// Copies an instruction's optional image operands into `step`; their mask is operand `first`.
    /// Gives a gather's array of four offsets, if it has one.
    fn image_operands(
        &mut self,
        inst: &Inst,
        first: usize,
        step: &mut TextureStep,
    ) -> Result<Option<Value>> {
        let mut words = words(inst, first);
        let mask = ImageOperands::from_bits(words.next().unwrap_or(0));
        let mut next = || words.next().ok_or_else(|| invalid("an operand is missing"));
        let mut offsets = None;
        for flag in mask.ok_or_else(|| unsupported("these image operands"))? {
            let roles: &[Role] = match flag {
                ImageOperands::BIAS => &[Role::Bias],
                ImageOperands::LOD => &[Role::Lod],
                ImageOperands::GRAD => &[Role::Ddx, Role::Ddy],
                ImageOperands::CONST_OFFSET | ImageOperands::OFFSET => &[Role::Offset],
                ImageOperands::SAMPLE => &[Role::Sample],
                _ => &[],
            };
            for &role in roles {
                step.operands[role as usize] = Some(self.number(next()?)?);
            }
            match flag {
                ImageOperands::GRAD => step.op = TextureOp::Txd,
                ImageOperands::MIN_LOD => step.min_lod = Some(self.number(next()?)?),
                ImageOperands::CONST_OFFSETS | ImageOperands::OFFSETS => {
                    offsets = Some(self.value(next()?)?)
                }
                ImageOperands::MAKE_TEXEL_AVAILABLE | ImageOperands::MAKE_TEXEL_VISIBLE => {
                    _ = next()?
                }
                _ => {}
            }
        }
        Ok(offsets)
    }

    fn sample(&mut self, inst: &Inst, Variant { op, compares, projects }: Variant) -> Result {
        let ((sampler, image), coord) = (self.handle(inst)?, self.operand(inst, 1)?);
        let mut step = TextureStep::new(op, sampler);
        // A cube is sampled by a direction, which has one more component than its faces have axes.
        let count =
            texel_coordinates(image) + usize::from(image.view.is_cube() && image.view.is_array());
        step.operands[Role::Coord as usize] = Some(leading(coord, count)?);
        if projects {
            require(count < 4, "a coordinate has too many components")?;
            step.operands[Role::Projector as usize] = Some(leading(coord, count + 1)?.lane(count));
        }
        let has_third = compares || op == TextureOp::Tg4;
        if has_third {
            let role = if compares { Role::Comparator } else { Role::Component };
            step.operands[role as usize] = Some(self.operand(inst, 2)?);
        }
        let offsets = self.image_operands(inst, 2 + usize::from(has_third), &mut step)?;
        if op == TextureOp::Tg4
            && [Role::Lod, Role::Bias].iter().any(|&r| step.operands[r as usize].is_some())
        {
            return Err(unsupported("gathers from other levels than the first"));
        }
        self.finish_texel(inst, |this, ty| match offsets {
            Some(offsets) => this.gather_at_offsets(&step, offsets, ty),
            None => this.push_texel(ty, step.into_action()),
        })
    }

    /// Lowers a gather with four offsets as four gathers, taking the last texel of each.
    fn gather_at_offsets(
        &mut self,
        step: &TextureStep,
        offsets: Value,
        ty: TypeId,
    ) -> Result<Operand> {
        let mut texels = [Operand::NONE; 4];
        for (index, texel) in (0..).zip(&mut texels) {
            let part = self.out.types.part(offsets.ty, index)?;
            let offset =
                Operand::whole(offsets.slot + part.lane, self.number_type(part.ty)?.into());
            let mut step = Box::new(TextureStep { ..*step });
            step.operands[Role::Offset as usize] = Some(offset);
            let four = self.push_texel(ty, step.into_action())?;
            *texel = leading(four, 4)?.lane(3);
        }
        self.gather(&texels)
    }

    fn query(&mut self, inst: &Inst) -> Result {
        let (sampler, image) = self.handle(inst)?;
        let mut step = TextureStep::new(TextureOp::Txs, sampler);
        match inst.op {
            Spv::ImageQuerySizeLod => {
                step.operands[Role::Lod as usize] = Some(self.operand(inst, 1)?)
            }
            Spv::ImageQueryLod => {
                let count = image.view.axes() + usize::from(image.view.is_cube());
                step.op = TextureOp::Lod;
                step.operands[Role::Coord as usize] = Some(leading(self.operand(inst, 1)?, count)?);
            }
            Spv::ImageQueryLevels | Spv::ImageQuerySamples => {
                step.op = TextureOp::QueryLevels;
                let counts = self.register(Scalar::U32.by(2).into())?;
                self.push(counts, step.into_action());
                return self
                    .finish(inst, counts.lane(usize::from(inst.op == Spv::ImageQuerySamples)));
            }
            _ => {}
        }
        let result = self.push_texel(self.ty(inst.ty)?, step.into_action())?;
        self.finish(inst, result)
    }

    fn read_or_write(&mut self, inst: &Inst) -> Result {
        let (image, ty) = self.handle(inst)?;
        let mut coord = leading(self.operand(inst, 1)?, texel_coordinates(ty))?;
        if ty.is_attachment {
            let pixel =
                Operand::whole(self.out.interface.pixel, Type::from(Scalar::I32.by(2)).into());
            coord = self.apply(Op::Iadd, [pixel, coord.signed()])?;
        }
        let writes = inst.op == Spv::ImageWrite;
        let mut optional = TextureStep::new(TextureOp::Txf, image);
        self.image_operands(inst, 2 + usize::from(writes), &mut optional)?;
        if optional.operands[Role::Lod as usize].is_some() {
            return Err(unsupported("storage images with levels"));
        }
        let sample = optional.operands[Role::Sample as usize].unwrap_or(Operand::NONE);
        let step = |action| ImageStep::of_one(image, coord, sample, action);
        if !writes {
            return self
                .finish_texel(inst, |this, ty| this.push_texel(ty, step(ImageAction::Load)));
        }
        let texel = self.operand(inst, 2)?;
        require(texel.scalar.bits() == 32, "the texel does not have the image's type")?;
        self.push(Operand::NONE, step(ImageAction::Store(texel)));
        Ok(())
    }
}
