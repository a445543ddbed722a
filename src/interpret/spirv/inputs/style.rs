//! The kind of values that one made-up launch has.

use rand::RngExt;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;

use crate::ir::{Scalar, Wrap};
use crate::launch::Work;

/// What all values of a launch have in common.
pub struct Style {
    pub work: Work,
    /// The integers to choose from. They serve as indices, counts and switches.
    integers: Vec<u64>,
    /// Floats are drawn from this range.
    floats: (f64, f64),
    /// What each float drawn from `floats` is multiplied by.
    pub scale: f64,
    /// How often a float is a whole number from the same list as integers, in sixteenths.
    whole_floats: u32,
    /// The size of sampled textures along each axis. Smaller ones have fewer edges between texels.
    pub texture_size: u32,
    pub has_levels: bool,
    pub wrap: Wrap,
    /// The elements of runtime arrays and texel buffers.
    pub elements: u32,
}

fn pick<T: Copy>(random: &mut ChaCha8Rng, options: &[T]) -> T {
    *options.choose(random).expect("there are options")
}

impl Style {
    /// `stage` says what kind of work to choose, and `constants` are the module's own small integers.
    /// If `is_alone`, the work is the least there can be.
    pub fn draw(
        random: &mut ChaCha8Rng,
        stage: Work,
        workgroup: [u32; 3],
        constants: &[u64],
        is_alone: bool,
    ) -> Self {
        let scale = if is_alone { 0 } else { pick(random, &[0, 1, 2, 2]) };
        let work = match stage {
            Work::Dispatch(_) => Work::Dispatch([[1, 1, 1], [1, 1, 1], [2, 1, 1]][scale]),
            Work::Vertices(_) => Work::Vertices([1, 3, 8][scale]),
            Work::Fragments(_) => Work::Fragments([[1, 1], [2, 2], [4, 4]][scale]),
        };
        let invocations =
            workgroup.into_iter().fold(work.count(), |all, size| all.saturating_mul(size.into()));
        let integers = match random.random_range(0..8) {
            0 => vec![random.random_range(0..3)],
            1 => vec![0, 1],
            2 => (0..4).collect(),
            3 => (1..16).collect(),
            // A count that is compared with an invocation's id often has to cover the whole launch.
            4 => vec![invocations],
            5 => vec![workgroup[0].into()],
            _ => constants.iter().copied().chain([0, 1, 2]).collect(),
        };
        let ranges =
            [(0.0, 1.0), (0.0, 1.0), (-1.0, 1.0), (0.5, 1.0), (0.0, 0.25), (0.5, 4.0), (-4.0, 4.0)];
        let plenty = invocations.saturating_mul(4).clamp(64, 2048) as u32;
        Self {
            work,
            integers,
            floats: pick(random, &ranges),
            scale: 1.0,
            whole_floats: pick(random, &[0, 0, 0, 0, 0, 2, 8, 16]),
            texture_size: pick(random, &[1, 1, 1, 2, 4, 4, 8, 32]),
            has_levels: random.random(),
            wrap: pick(random, &[Wrap::Clamp, Wrap::Repeat]),
            elements: pick(random, &[2, 5, plenty, plenty, plenty, 4 * plenty]),
        }
    }

    /// The bits of a random scalar. An integer comes from `integers`, and so do `whole_floats` in
    /// 16 floats, which may therefore be zero. Any other float is an odd multiple of 1/64, times
    /// `scale`. Before scaling, such a float has few enough bits that much arithmetic on it is
    /// exact, and is neither zero nor on the edge of a texel.
    pub fn scalar(&self, random: &mut ChaCha8Rng, scalar: Scalar) -> u64 {
        if !scalar.is_float() || random.random_ratio(self.whole_floats, 16) {
            return scalar.encode_int(pick(random, &self.integers) as i64);
        }
        let (low, high) = self.floats;
        scalar.encode_float(
            ((random.random_range(low..high) * 32.0).floor() + 0.5) / 32.0 * self.scale,
        )
    }
}
