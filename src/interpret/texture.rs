//! Textures: finding texels, and the operations of samplers.

use std::array::from_fn;
use std::f64::consts::SQRT_2;

use super::UndefinedKind;
use super::float::Floats;
use super::lane::Lane;
use super::layout::texture;
use super::program::{Operand, TextureStep};
use crate::ir::{
    Case, Dim, Scalar, Semantics, Texture, TextureOp, TextureOperand as Role, Type, VarId, Wrap,
};

type Result<T> = std::result::Result<T, UndefinedKind>;

/// How near a position may come to the next texel, layer or level. Vulkan promises only four bits
/// of fraction for each.
const MARGIN: f64 = 1.0 / 16.0;
/// The farthest position, in texels. Beyond it an `f32` coordinate's own rounding nears the margin.
const FARTHEST: f64 = 4096.0;
/// The least `maxSamplerLodBias` of Vulkan.
const LARGEST_BIAS: f64 = 2.0;

/// An operand's lanes, padded with zeros.
pub(super) fn known_lanes(frame: &[Lane], operand: Operand) -> Result<[Lane; 4]> {
    let lanes =
        from_fn(|i| if i < operand.count() { operand.read(frame, i) } else { Lane::new(0) });
    match lanes.iter().all(|lane| lane.known().is_some()) {
        true => Ok(lanes),
        false => Err(UndefinedKind::PoisonTextureOperand),
    }
}

/// A stored channel as the shader sees it.
pub(super) fn widen(lane: Lane, channel: Scalar, to: Scalar) -> Lane {
    match channel.is_signed() {
        true => Lane { bits: to.encode_int(channel.sign_extend(lane.bits)), ..lane },
        false => lane,
    }
}

/// The texture that a handle stands for.
pub(super) struct Bound<'a> {
    pub var: VarId,
    pub texture: &'a Texture,
    dim: Dim,
}

impl<'a> Bound<'a> {
    pub fn new(case: &'a Case, frame: &[Lane], handle: Operand) -> Result<Self> {
        let var = handle.known(frame).ok_or(UndefinedKind::PoisonTextureOperand)?;
        let var = VarId::from_u32(var as u32);
        let dim = match case.module.variables[var].ty {
            Type::Sampler(sampler) => sampler.dim,
            Type::Image(image) => image.dim,
            _ => unreachable!("only samplers and images have handles"),
        };
        Ok(Self { var, texture: texture(case, var), dim })
    }

    pub fn size(&self, level: u32) -> [Lane; 4] {
        let [x, y, z] = self.texture.level_size(self.dim, level);
        [x, y, z, 0].map(|size| Lane::new(size.into()))
    }

    fn level(&self, level: i64) -> Option<u32> {
        u32::try_from(level).ok().filter(|&level| level < self.texture.levels)
    }

    /// The index of a texel's first channel, if it is in range.
    pub fn texel_start(&self, coord: [i64; 4], level: u32, sample: i64) -> Option<usize> {
        let [width, height, depth] = self.texture.level_size(self.dim, level);
        let samples = if self.dim == Dim::D2Multisample { Texture::SAMPLES } else { 1 };
        let digits = [(coord[2], depth), (coord[1], height), (coord[0], width), (sample, samples)];
        let texel = digits.into_iter().try_fold(0, |index, (digit, size)| {
            (0..size.into()).contains(&digit).then(|| index * size as usize + digit as usize)
        })?;
        let before: usize =
            (0..level).map(|l| self.texture.level_lanes(self.dim, l) as usize).sum();
        Some(before + texel * usize::from(self.texture.format.texel().lanes))
    }

    /// The four lanes of a texel with these stored channels.
    pub fn expand(&self, channel: impl Fn(usize) -> Lane) -> [Lane; 4] {
        let format = self.texture.format;
        let texel = format.texel();
        from_fn(|index| match index < texel.lanes.into() {
            true => widen(channel(index), format.channel(), texel.scalar),
            false => Lane::new(texel.scalar.encode_int((index == 3).into())),
        })
    }

    fn fetch(&self, coord: [i64; 4], level: u32, sample: i64) -> Option<[Lane; 4]> {
        let start = self.texel_start(coord, level, sample)?;
        Some(self.expand(|channel| Lane::new(self.texture.texels.get(start + channel))))
    }
}

/// The one whole number that `pick` gives for everything in a range and its margins.
fn settled(low: f64, high: f64, pick: impl Fn(f64) -> i64) -> Option<i64> {
    let (first, last) = (pick((low - MARGIN).floor()), pick((high + MARGIN).ceil() - 1.0));
    (low <= high && first == last).then_some(first)
}

/// The nearest of `count` layers or levels to everything in a range.
fn nearest(low: f64, high: f64, count: u32) -> Option<i64> {
    settled(low + 0.5, high + 0.5, |index| (index as i64).clamp(0, i64::from(count) - 1))
}

/// A level of detail, and the least and most that an implementation may take it to be.
struct Detail {
    ideal: f64,
    low: f64,
    high: f64,
}

/// One invocation's texture instruction. Its methods give `None` for poison.
pub(super) struct Sampling<'a> {
    bound: Bound<'a>,
    step: &'a TextureStep,
    frame: &'a [Lane],
    floats: Floats,
}

impl<'a> Sampling<'a> {
    pub fn new(
        case: &'a Case,
        step: &'a TextureStep,
        frame: &'a [Lane],
        semantics: Semantics,
    ) -> Result<Self> {
        for &operand in step.operands.iter().flatten() {
            known_lanes(frame, operand)?;
        }
        let floats = Floats::plain(Scalar::F32, semantics);
        Ok(Self { bound: Bound::new(case, frame, step.sampler)?, step, frame, floats })
    }

    /// The result, padded. `quad` has the four fragments' frames, if the operation needs them.
    pub fn evaluate(&self, quad: &[&[Lane]]) -> Result<[Lane; 4]> {
        let level = self.bound.level(self.ints(Role::Lod)[0]);
        let result = match self.step.op {
            TextureOp::Txf | TextureOp::TxfMs => {
                let (coord, offset) = (self.ints(Role::Coord), self.ints(Role::Offset));
                let (coord, sample) =
                    (from_fn(|i| coord[i] + offset[i]), self.ints(Role::Sample)[0]);
                let texel = level.and_then(|level| self.bound.fetch(coord, level, sample));
                Some(texel.ok_or(UndefinedKind::TexelOutOfRange)?)
            }
            TextureOp::Txs => level.map(|level| self.bound.size(level)),
            TextureOp::QueryLevels => Some([Lane::new(self.bound.texture.levels.into()); 4]),
            TextureOp::Tex | TextureOp::Txb | TextureOp::Txl | TextureOp::Txd => self.sample(quad),
            TextureOp::Lod => self.query_detail(quad),
            TextureOp::Tg4 => self.gather(),
        };
        Ok(result.unwrap_or([Lane::POISON; 4]))
    }

    fn lanes(&self, frame: &[Lane], role: Role) -> Option<[Lane; 4]> {
        self.step.operands[role as usize].and_then(|operand| known_lanes(frame, operand).ok())
    }

    /// An integer operand; zeros if there is none.
    fn ints(&self, role: Role) -> [i64; 4] {
        let lanes = self.lanes(self.frame, role);
        lanes.map_or([0; 4], |lanes| lanes.map(|lane| Scalar::I32.sign_extend(lane.bits)))
    }

    fn reals(&self, frame: &[Lane], role: Role) -> Option<[f64; 4]> {
        let lanes = self.lanes(frame, role)?;
        let ordinary = lanes.iter().all(|&lane| self.floats.is_ordinary(lane));
        ordinary.then(|| lanes.map(|lane| self.floats.value(lane)))
    }

    fn has(&self, role: Role) -> bool {
        self.step.operands[role as usize].is_some()
    }

    /// An operand over the projector.
    fn projected(&self, frame: &[Lane], role: Role) -> Option<[f64; 4]> {
        let projector = match self.has(Role::Projector) {
            true => self.reals(frame, Role::Projector)?[0],
            false => 1.0,
        };
        let lanes = self.reals(frame, role)?;
        (projector > 0.0 && projector < 2f64.powi(126)).then(|| lanes.map(|lane| lane / projector))
    }

    fn sample(&self, quad: &[&[Lane]]) -> Option<[Lane; 4]> {
        let detail = self.detail(quad)?;
        let level = nearest(detail.low, detail.high, self.bound.texture.levels)? as u32;
        self.texel_near(level, [0.0; 3])
    }

    fn gather(&self) -> Option<[Lane; 4]> {
        let component = self.ints(Role::Component)[0] as usize;
        let [a, b, c, d] = [[-0.5, 0.5], [0.5, 0.5], [0.5, -0.5], [-0.5, -0.5]]
            .map(|[x, y]| self.texel_near(0, [x, y, 0.0])?.get(component).copied());
        Some([a?, b?, c?, d?])
    }

    /// The texel under the coordinate once it is moved by `shift` texels; for a shadow sampler, the
    /// comparison with it.
    fn texel_near(&self, level: u32, shift: [f64; 3]) -> Option<[Lane; 4]> {
        let Bound { texture, dim, .. } = self.bound;
        let (coord, offset) = (self.projected(self.frame, Role::Coord)?, self.ints(Role::Offset));
        let size = texture.level_size(dim, level);
        let mut texel = [0; 4];
        for axis in 0..usize::from(dim.axes()) {
            let position = coord[axis] * f64::from(size[axis]) + offset[axis] as f64 + shift[axis];
            let position = Some(position).filter(|position| position.abs() <= FARTHEST)?;
            texel[axis] = settled(position, position, |index| match texture.wrap {
                Wrap::Clamp => (index as i64).clamp(0, i64::from(size[axis]) - 1),
                Wrap::Repeat => (index as i64).rem_euclid(size[axis].into()),
            })?;
        }
        if dim == Dim::D2Array {
            let layer = Some(coord[2]).filter(|layer| layer.abs() <= FARTHEST)?;
            texel[2] = nearest(layer, layer, size[2])?;
        }
        let texel = self.bound.fetch(texel, level, 0)?;
        if self.has(Role::Comparator) {
            self.compare(texel[0]).map(|lit| [lit; 4])
        } else {
            Some(texel)
        }
    }

    fn compare(&self, texel: Lane) -> Option<Lane> {
        let (comparator, depth) =
            (self.projected(self.frame, Role::Comparator)?[0], self.floats.value(texel));
        let lit = comparator <= depth;
        // APIs differ on whether they clamp either side, and the division is approximate.
        let clamping_matters =
            [(comparator.clamp(0.0, 1.0), depth), (comparator, depth.clamp(0.0, 1.0))]
                .iter()
                .any(|(comparator, depth)| (comparator <= depth) != lit);
        let too_close = self.has(Role::Projector) && (comparator - depth).abs() < 2f64.powi(-20);
        (self.floats.is_ordinary(texel) && !clamping_matters && !too_close)
            .then(|| Lane::new(Scalar::F32.encode_int(lit.into())))
    }

    fn detail(&self, quad: &[&[Lane]]) -> Option<Detail> {
        let own = |role| self.reals(self.frame, role);
        let Detail { ideal, low, high } = match self.step.op {
            TextureOp::Txl => {
                own(Role::Lod).map(|[lod, ..]| Detail { ideal: lod, low: lod, high: lod })?
            }
            TextureOp::Txd => self.detail_of(&[[own(Role::Ddx)?, own(Role::Ddy)?]]),
            _ => {
                let [a, b, c, d] = from_fn(|index| self.projected(quad[index], Role::Coord));
                let (a, b, c, d) = (a?, b?, c?, d?);
                let from = |start: [f64; 4], end: [f64; 4]| from_fn(|i| end[i] - start[i]);
                // An implementation may take either row and either column of the quad.
                let (top, bottom, left, right) = (from(a, b), from(c, d), from(a, c), from(b, d));
                self.detail_of(&[[top, left], [top, right], [bottom, left], [bottom, right]])
            }
        };
        let bias = if self.has(Role::Bias) { own(Role::Bias)?[0] } else { 0.0 };
        (bias.abs() <= LARGEST_BIAS).then_some(Detail {
            ideal: ideal + bias,
            low: low + bias,
            high: high + bias,
        })
    }

    /// The level of detail that any of these pairs of gradients may imply. Vulkan lets a gradient's
    /// length be anything from its largest component to the root of two times their sum.
    fn detail_of(&self, gradients: &[[[f64; 4]; 2]]) -> Detail {
        let Bound { texture, dim, .. } = self.bound;
        let longer = |pair: &[[f64; 4]; 2], add: fn(f64, f64) -> f64| {
            let [x, y] = pair.map(|gradient| {
                let texels = gradient.iter().zip(texture.size).take(dim.axes().into());
                texels.map(|(lane, size)| lane.abs() * f64::from(size)).fold(0.0, add)
            });
            x.max(y)
        };
        let least = gradients.iter().map(|pair| longer(pair, f64::max)).fold(f64::MAX, f64::min);
        let most = gradients.iter().map(|pair| longer(pair, |a, b| a + b)).fold(0.0, f64::max);
        let [ideal, low, high] =
            [longer(&gradients[0], libm::hypot), least, most * SQRT_2].map(libm::log2);
        Detail { ideal, low, high }
    }

    fn query_detail(&self, quad: &[&[Lane]]) -> Option<[Lane; 4]> {
        let Detail { ideal, low, high } = self.detail(quad).filter(|d| d.low.is_finite())?;
        let (low, high) = (low - MARGIN, high + MARGIN);
        let clamp = |detail: f64| detail.clamp(0.0, f64::from(self.bound.texture.levels - 1));
        // Some implementations round the level that they report, and some do not.
        let level = (clamp(ideal) - 0.5).ceil().max(0.0);
        let ends = [clamp(low), clamp(high), clamp(low).round(), clamp(high).round()];
        let level_error = ends.into_iter().map(|end| (end - level).abs()).fold(0.0, f64::max);
        let detail = self.floats.approximately(ideal, (ideal - low).max(high - ideal));
        Some([self.floats.approximately(level, level_error), detail, Lane::POISON, Lane::POISON])
    }
}
