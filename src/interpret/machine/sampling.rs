//! The operations of samplers, which filter to the nearest texel and level.
//!
//! Implementations compute positions and levels of detail with little precision, and a coordinate
//! may have an error of its own. So each is worked out as a range, and the result is poison unless
//! the whole range picks one texel.

use std::array::from_fn;
use std::f64::consts::SQRT_2;

use super::Machine;
use super::texture::BoundTexture;
use crate::interpret::UndefinedKind;
use crate::interpret::float::Floats;
use crate::interpret::lane::{Doubt, Lane};
use crate::interpret::program::{Operand, TextureStep};
use crate::ir::{Scalar, TextureOp, TextureOperand as Role, Wrap};

type Result<T> = std::result::Result<T, UndefinedKind>;

/// The frames of a quad's four fragments; `None` if they did not all reach the instruction.
type Quad<'a> = Option<[&'a [Lane]; 4]>;

/// How near a position may come to the next texel, layer or level. Vulkan promises only four bits
/// of fraction for each.
const MARGIN: f64 = 1.0 / 16.0;
/// The largest position that can be sampled, in texels. Beyond it, the rounding error of an `f32`
/// coordinate comes close to `MARGIN`.
const FARTHEST: f64 = 4096.0;
/// The least `maxSamplerLodBias` of Vulkan.
const LARGEST_BIAS: f64 = 2.0;
/// Vulkan lets a query clamp a "very large" level of detail. We take that to mean beyond this, either way.
const LARGEST_QUERIED: f64 = 8.0;

/// An integer operand's lanes, padded with zeros.
pub(super) fn integers(frame: &[Lane], operand: Operand) -> Result<[i64; 4]> {
    let mut numbers = [0; 4];
    for (lane, number) in numbers.iter_mut().enumerate().take(operand.count()) {
        let bits = operand.read(frame, lane).known().ok_or(UndefinedKind::PoisonTextureOperand)?;
        // Clamping to `i32` keeps sums of coordinates and offsets from overflowing. No texture is
        // large enough for the clamp to change a result.
        *number = operand.scalar.sign_extend(bits).clamp(i32::MIN.into(), i32::MAX.into());
    }
    Ok(numbers)
}

/// A number, and how far from it an implementation's may be.
#[derive(Clone, Copy, Default)]
struct Real {
    value: f64,
    error: f64,
}

impl Real {
    fn low(self) -> f64 {
        self.value - self.error
    }

    fn high(self) -> f64 {
        self.value + self.error
    }

    fn abs(self) -> Self {
        Self { value: self.value.abs(), ..self }
    }

    /// `self * factor + term`.
    fn scaled(self, factor: f64, term: f64) -> Self {
        Self { value: self.value * factor + term, error: self.error * factor.abs() }
    }

    /// The quotient, if the divisor is surely positive and can be divided by.
    fn over(self, divisor: Self) -> Option<Self> {
        let value = self.value / divisor.value;
        let error = (self.error + value.abs() * divisor.error) / divisor.low();
        (divisor.low() > 0.0 && divisor.high() < 2f64.powi(126)).then_some(Self { value, error })
    }
}

/// What `pick` gives for the floor of every number from `low - MARGIN` to `high + MARGIN`; `None`
/// if the two ends give different results.
fn settled(low: f64, high: f64, pick: impl Fn(f64) -> i64) -> Option<i64> {
    let (first, last) = (pick((low - MARGIN).floor()), pick((high + MARGIN).ceil() - 1.0));
    (low <= high && first == last).then_some(first)
}

/// The layer or level, out of `count`, that is nearest to every number in a range, if only one is.
fn nearest(low: f64, high: f64, count: u32) -> Option<i64> {
    settled(low + 0.5, high + 0.5, |index| (index as i64).clamp(0, i64::from(count) - 1))
}

/// The face of a cube that a direction points at, and the coordinates on it. This is the table
/// "Cube Map Face and Coordinate Selection" of Vulkan.
fn cube_face([x, y, z, layer]: [Real; 4]) -> Option<(i64, [Real; 4])> {
    let negated = |real: Real| real.scaled(-1.0, 0.0);
    let faces = [
        (x, negated(z), negated(y)),
        (negated(x), z, negated(y)),
        (y, x, z),
        (negated(y), x, negated(z)),
        (z, x, negated(y)),
        (negated(z), negated(x), negated(y)),
    ];
    (0..).zip(faces).find_map(|(face, (major, s, t))| {
        let [s, t] = [s.over(major)?, t.over(major)?];
        let is_inside = s.abs().high().max(t.abs().high()) < 1.0 - MARGIN / 4.0;
        is_inside.then(|| (face, [s.scaled(0.5, 0.5), t.scaled(0.5, 0.5), layer, Real::default()]))
    })
}

/// A level of detail, and the least and most that an implementation may take it to be.
struct Detail {
    ideal: f64,
    low: f64,
    high: f64,
}

impl Detail {
    /// Combines this level of detail with `other`. `join` must not decrease as either operand grows.
    fn join(self, other: Real, join: fn(f64, f64) -> f64) -> Self {
        Self {
            ideal: join(self.ideal, other.value),
            low: join(self.low, other.low()),
            high: join(self.high, other.high()),
        }
    }
}

/// One invocation's texture instruction. Its methods give `None` for poison.
pub(super) struct Sampling<'a> {
    machine: &'a Machine<'a>,
    bound: BoundTexture<'a>,
    wrap: Wrap,
    step: &'a TextureStep,
    frame: &'a [Lane],
    floats: Floats,
}

impl<'a> Sampling<'a> {
    pub fn new(machine: &'a Machine<'a>, step: &'a TextureStep, base: usize) -> Result<Self> {
        let frame = &machine.memory[base..];
        for operand in step.operands.iter().flatten() {
            if (0..operand.count()).any(|lane| operand.read(frame, lane).doubt == Doubt::Poison) {
                return Err(UndefinedKind::PoisonTextureOperand);
            }
        }
        let descriptor = step.operands[Role::Descriptor as usize].unwrap_or(Operand::NONE);
        let (bound, wrap) = machine.texture(frame, step.sampler, descriptor)?;
        let floats = Floats::plain(Scalar::F32, machine.semantics);
        Ok(Self { machine, bound, wrap, step, frame, floats })
    }

    /// The instruction's result, padded to four lanes.
    pub fn evaluate(&self, quad: Quad) -> Result<[Lane; 4]> {
        let level = || u32::try_from(self.ints(Role::Lod)[0]).ok().filter(|&l| l < self.levels());
        let result = match self.step.op {
            TextureOp::Txf | TextureOp::TxfMs => {
                let (coord, offset) = (self.ints(Role::Coord), self.ints(Role::Offset));
                let (coord, sample) =
                    (from_fn(|i| coord[i] + offset[i]), self.ints(Role::Sample)[0]);
                let texel = level().and_then(|level| self.fetch(coord, level, sample));
                if texel.is_none() && !self.machine.program.follows_vulkan {
                    return Err(UndefinedKind::TexelOutOfRange);
                }
                texel
            }
            TextureOp::Txs => level().map(|level| self.bound.size(level)),
            // SPIR-V's query for samples is the same step, which takes the second lane.
            TextureOp::QueryLevels => {
                Some([self.levels(), self.bound.texture.samples, 0, 0].map(|n| Lane::new(n.into())))
            }
            TextureOp::Tex | TextureOp::Txb | TextureOp::Txl | TextureOp::Txd => self.sample(quad),
            TextureOp::Lod => self.query_detail(quad),
            TextureOp::Tg4 => self.gather(),
        };
        Ok(result.unwrap_or([Lane::POISON; 4]))
    }

    fn levels(&self) -> u32 {
        self.bound.texture.levels
    }

    fn fetch(&self, coord: [i64; 4], level: u32, sample: i64) -> Option<[Lane; 4]> {
        Some(self.bound.read(&self.machine.memory, self.bound.find(coord, level, sample)?))
    }

    fn operand(&self, role: Role) -> Option<Operand> {
        self.step.operands[role as usize]
    }

    /// An integer operand; zeros if there is none.
    fn ints(&self, role: Role) -> [i64; 4] {
        self.operand(role).and_then(|operand| integers(self.frame, operand).ok()).unwrap_or([0; 4])
    }

    /// A float operand, padded with zeros.
    fn reals(&self, frame: &[Lane], operand: Option<Operand>) -> Option<[Real; 4]> {
        let (operand, mut reals) = (operand?, [Real::default(); 4]);
        let floats = Floats::plain(operand.scalar, self.machine.semantics);
        for (index, real) in reals.iter_mut().enumerate().take(operand.count()) {
            let lane = operand.read(frame, index);
            *real = Real { value: floats.value(lane), error: floats.error(lane) };
            if lane.doubt == Doubt::Poison || !floats.is_ordinary(lane) || !real.error.is_finite() {
                return None;
            }
        }
        Some(reals)
    }

    fn own(&self, role: Role) -> Option<[Real; 4]> {
        self.reals(self.frame, self.operand(role))
    }

    /// A float operand, divided by the projector if the instruction has one.
    fn projected(&self, frame: &[Lane], role: Role) -> Option<[Real; 4]> {
        let mut reals = self.reals(frame, self.operand(role))?;
        if let projector @ Some(_) = self.operand(Role::Projector) {
            let projector = self.reals(frame, projector)?[0];
            for real in &mut reals {
                *real = real.over(projector)?;
            }
        }
        Some(reals)
    }

    /// The face, which is 0 except on a cube, and the coordinates along each axis and then the layer.
    fn coordinates(&self, frame: &[Lane]) -> Option<(i64, [Real; 4])> {
        let coord = self.projected(frame, Role::Coord)?;
        if self.bound.texture.view.is_cube() { cube_face(coord) } else { Some((0, coord)) }
    }

    fn sample(&self, quad: Quad) -> Option<[Lane; 4]> {
        let level = match self.detail(quad) {
            Some(detail) => nearest(detail.low, detail.high, self.levels())? as u32,
            // Any level of detail is clamped to the only level that there is.
            None if self.levels() == 1 && self.machine.program.follows_vulkan => 0,
            None => return None,
        };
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
        let (view, size) = (self.bound.texture.view, self.bound.texture.level_size(level));
        let ((face, coord), offset) = (self.coordinates(self.frame)?, self.ints(Role::Offset));
        let mut texel = [0; 4];
        for axis in 0..view.axes() {
            let length = i64::from(size[axis]);
            let at = coord[axis].scaled(length as f64, offset[axis] as f64 + shift[axis]);
            // A range of many texels could repeat onto one, and a gather may cross a cube's edge.
            let is_narrow = at.error < 0.25 || length == 1;
            let stays_on_face = at.low() > 0.0 && at.high() < length as f64;
            if at.abs().high() > FARTHEST || !is_narrow || (view.is_cube() && !stays_on_face) {
                return None;
            }
            texel[axis] = settled(at.low(), at.high(), |index| match self.wrap {
                Wrap::Repeat if !view.is_cube() => (index as i64).rem_euclid(length),
                _ => (index as i64).clamp(0, length - 1),
            })?;
        }
        if view.is_array() || view.is_cube() {
            let layer = Some(coord[view.axes()]).filter(|layer| layer.abs().high() <= FARTHEST)?;
            let faces = if view.is_cube() { 6 } else { 1 };
            let layer = nearest(layer.low(), layer.high(), size[view.axes()] / faces)?;
            texel[view.axes()] = layer * i64::from(faces) + face;
        }
        let texel = self.fetch(texel, level, 0)?;
        match self.operand(Role::Comparator) {
            Some(_) => self.compare(texel[0]).map(|lit| [lit; 4]),
            None => Some(texel),
        }
    }

    fn compare(&self, texel: Lane) -> Option<Lane> {
        let comparator = self.projected(self.frame, Role::Comparator)?[0];
        let (reference, depth) = (comparator.value, self.floats.value(texel));
        let lit = reference <= depth;
        // APIs differ on whether they clamp either side, and the division is approximate.
        let clamping_matters =
            [(reference.clamp(0.0, 1.0), depth), (reference, depth.clamp(0.0, 1.0))]
                .iter()
                .any(|(reference, depth)| (reference <= depth) != lit);
        let division = self.operand(Role::Projector).map_or(0.0, |_| 2f64.powi(-20));
        let too_close =
            (reference - depth).abs() < division + comparator.error + self.floats.error(texel);
        (self.floats.is_ordinary(texel) && !clamping_matters && !too_close)
            .then(|| Lane::new(Scalar::F32.encode_int(lit.into())))
    }

    fn detail(&self, quad: Quad) -> Option<Detail> {
        let mut detail = match self.step.op {
            TextureOp::Txl => {
                let [lod, ..] = self.own(Role::Lod)?;
                Detail { ideal: lod.value, low: lod.low(), high: lod.high() }
            }
            // Explicit gradients on a cube give poison: projecting them onto a face is not done.
            TextureOp::Txd if self.bound.texture.view.is_cube() => return None,
            TextureOp::Txd => self.detail_of(&[[self.own(Role::Ddx)?, self.own(Role::Ddy)?]]),
            _ => {
                let [a, b, c, d] = quad?.map(|frame| self.coordinates(frame));
                let (a, b, c, d) = (a?, b?, c?, d?);
                // The quad must agree on the face of a cube, and on the texture of an array.
                let index = |frame| integers(frame, self.operand(Role::Descriptor)?).ok();
                if [b.0, c.0, d.0] != [a.0; 3] || quad?.map(index) != [index(self.frame); 4] {
                    return None;
                }
                let from = |(_, start): (_, [Real; 4]), (_, end): (_, [Real; 4])| {
                    from_fn(|i| Real {
                        value: end[i].value - start[i].value,
                        error: end[i].error + start[i].error,
                    })
                };
                // An implementation may take either row and either column of the quad.
                let (top, bottom, left, right) = (from(a, b), from(c, d), from(a, c), from(b, d));
                self.detail_of(&[[top, left], [top, right], [bottom, left], [bottom, right]])
            }
        };
        if self.operand(Role::Bias).is_some() {
            let [bias, ..] = self.own(Role::Bias).filter(|b| b[0].abs().high() <= LARGEST_BIAS)?;
            detail = detail.join(bias, |a, b| a + b);
        }
        if self.step.min_lod.is_some() {
            detail = detail.join(self.reals(self.frame, self.step.min_lod)?[0], f64::max);
        }
        Some(detail)
    }

    /// The level of detail that any of these pairs of gradients may imply. Vulkan lets a gradient's
    /// length be anything from its largest component to the root of two times their sum.
    fn detail_of(&self, gradients: &[[[Real; 4]; 2]]) -> Detail {
        let texture = self.bound.texture;
        let longer = |pair: &[[Real; 4]; 2], end: fn(Real) -> f64, add: fn(f64, f64) -> f64| {
            let [x, y] = pair.map(|gradient| {
                let texels = gradient.iter().zip(texture.size).take(texture.view.axes());
                texels.map(|(lane, size)| end(lane.abs()) * f64::from(size)).fold(0.0, add)
            });
            x.max(y)
        };
        let (mut least, mut most) = (f64::MAX, 0f64);
        for pair in gradients {
            least = least.min(longer(pair, Real::low, f64::max));
            most = most.max(longer(pair, Real::high, |a, b| a + b));
        }
        let ideal = longer(&gradients[0], |real| real.value, libm::hypot);
        let [ideal, low, high] = [ideal, least, most * SQRT_2].map(libm::log2);
        Detail { ideal, low, high }
    }

    fn query_detail(&self, quad: Quad) -> Option<[Lane; 4]> {
        let Detail { ideal, low, high } = self.detail(quad).filter(|d| d.low.is_finite())?;
        let (low, high) = (low - MARGIN, high + MARGIN);
        let clamp = |detail: f64| detail.clamp(0.0, f64::from(self.levels() - 1));
        // Some implementations round the level that they report, and some do not.
        let level = (clamp(ideal) - 0.5).ceil().max(0.0);
        let ends = [clamp(low), clamp(high), clamp(low).round(), clamp(high).round()];
        let level_error = ends.into_iter().map(|end| (end - level).abs()).fold(0.0, f64::max);
        let (low, high) = (low.min(LARGEST_QUERIED), high.max(-LARGEST_QUERIED));
        let detail = self.floats.approximately(ideal, (ideal - low).max(high - ideal));
        Some([self.floats.approximately(level, level_error), detail, Lane::POISON, Lane::POISON])
    }
}
