//! Storage images. To avoid races, an invocation stores only to its own column of an image.

use smallvec::SmallVec;

use super::texture::COLOR_FORMATS;
use crate::generate::Generator;
use crate::generate::memory::{Access, ORDER_FREE};
use crate::generate::policy::weights::*;
use crate::generate::policy::{Topic, when};
use crate::ir::{
    Dim, Feature, Format, ImageAccess, ImageOp, ImageType, InstKind, Lanes, Mode, Op, Scalar, Src,
    Texture, Type, VarId, Wrap,
};

#[derive(Clone, Copy)]
pub struct Image {
    var: VarId,
    dim: Dim,
    format: Format,
    size: [u32; 3],
    access: Access,
}

impl Generator<'_> {
    pub fn declare_images(&mut self) {
        let lines = when(self.policy.profile.has(Feature::Textures1d), 2);
        let buffers = when(self.policy.profile.has(Feature::TexelBuffers), 2);
        for _ in 0..when(self.policy.has(Topic::Images), self.choose.between(1, 3)) {
            let dim = self.choose.weighted(&[
                (5, Dim::D2),
                (lines, Dim::D1),
                (1, Dim::D2Array),
                (1, Dim::D3),
                (buffers, Dim::Buffer),
            ]);
            let format = self.choose.one_of(&COLOR_FORMATS);
            let access = match self.choose.below(8) {
                _ if !self.is_compute() => Access::Read,
                0 => Access::Read,
                6 | 7 if self.takes_atomics(format) => {
                    Access::Reduce(self.choose.one_of(&ORDER_FREE))
                }
                _ => Access::Write,
            };
            let size = std::array::from_fn(|axis| match axis as u8 {
                0 => self.case.invocations(),
                axis if axis < dim.coordinates() => self.choose.between(1, 2),
                _ => 1,
            });
            let var = self.declare(
                Mode::Uniform,
                Type::Image(ImageType { dim, scalar: format.texel().scalar }),
            );
            self.draw_descriptors(var);
            let is_array = self.case.module.variables[var].descriptors.is_some();
            self.case.module.variables[var].format =
                (is_array || !self.chance(FORMAT_IN_LOCAL)).then_some(format);
            let texture =
                Texture { format, size, levels: 1, wrap: Wrap::Clamp, texels: Lanes::default() };
            self.bind_texture(var, texture);
            self.resources.images.push(Image { var, dim, format, size, access });
        }
    }

    fn takes_atomics(&self, format: Format) -> bool {
        self.policy.profile.has(Feature::ImageAtomics)
            && matches!(format, Format::R32ui | Format::R32i)
    }

    fn any_image(&mut self, suits: impl Fn(Access) -> bool) -> Option<Image> {
        let images = self.resources.images.iter().copied().filter(|image| suits(image.access));
        self.choose.any_of(&images.collect::<SmallVec<[Image; 3]>>())
    }

    fn image_coordinate(&mut self, image: Image) -> Src {
        let lanes = (0..image.dim.coordinates()).map(|axis| match (axis, image.access) {
            (0, Access::Write) => {
                let invocation = self.invocation();
                self.convert(invocation, Scalar::I32)
            }
            _ => self.number_below(Scalar::I32.by(1), image.size[usize::from(axis)]),
        });
        let lanes: SmallVec<[Src; 4]> = lanes.collect();
        let coordinate = self.vector(&lanes);
        self.maybe_through_temporary(coordinate)
    }

    fn image_access(&mut self, image: Image, op: ImageOp) -> InstKind {
        let descriptor = self.descriptor_index(image.var, false);
        let handle = self.handle(image.var, Some(image.format));
        InstKind::Image(ImageAccess { op, image: handle, descriptor, format: image.format })
    }

    fn load_texel(&mut self, image: Image, coord: Src) -> Src {
        let load = self.image_access(image, ImageOp::Load { coord });
        let texel = self.fetch(image.format.texel().scalar.by(4).into(), load);
        // The other lanes of a one-channel format are constants.
        if image.format.texel().lanes == 1 && !self.chance(WHOLE_TEXEL) {
            texel.lane(0)
        } else {
            texel
        }
    }

    pub fn read_image(&mut self) -> Option<Src> {
        let image = self.any_image(|access| !matches!(access, Access::Reduce(_)))?;
        if self.chance(IMAGE_SIZE) {
            let size = self.image_access(image, ImageOp::Size);
            return Some(self.fetch(Scalar::I32.by(image.dim.coordinates()).into(), size));
        }
        let coord = self.image_coordinate(image);
        Some(self.load_texel(image, coord))
    }

    /// A store or an atomic, often with loads of the same texel around it.
    pub fn write_image(&mut self) -> Option<()> {
        let image = self.any_image(|access| access != Access::Read)?;
        let (scalar, coord) = (image.format.texel().scalar, self.image_coordinate(image));
        let owned = image.access == Access::Write;
        let load_nearby = |this: &mut Self| {
            if owned && this.chance(LOAD_BESIDE_WRITE) {
                let texel = this.load_texel(image, coord);
                this.leave_over(texel);
            }
        };
        load_nearby(self);
        if !owned || self.takes_atomics(image.format) && self.choose.flip() {
            let (op, value, comparand) = self.atomic_operands(scalar.into(), image.access);
            let atomic = self.image_access(image, ImageOp::Atomic { op, coord, value, comparand });
            self.finish_atomic(atomic, scalar.into(), image.access);
        } else {
            let any = self.any_expression(scalar.by(4));
            let texel = match image.format {
                Format::Rgba16ui => self.keep_below(any, 1 << 16),
                Format::Rgba8i => {
                    let byte = self.keep_below(any, 256);
                    self.with_int(Op::Isub, byte, 128)
                }
                _ => self.storable(any),
            };
            let store = self.image_access(image, ImageOp::Store { coord, texel });
            self.effect(store);
        }
        load_nearby(self);
        Some(())
    }
}
