//! What one case is about.
//!
//! Each case leaves most of the language out and uses the rest densely (swarm testing), because a
//! bug needs a few features to meet, and other features get between them.

use enumset::{EnumSet, enum_set};
use strum::EnumCount;

use super::choices::{Choices, when};
use super::operations;
use crate::ir::{Feature, Op, Profile, Scalar, Semantics, Stage};

/// A family of constructs that a case may leave out, use, or stress.
#[derive(Clone, Copy, PartialEq, Eq, EnumCount)]
pub(super) enum Topic {
    /// Many deep expressions, for algebraic rules.
    Arithmetic,
    /// Many constructs with little in them, for passes over control flow.
    Nesting,
    Vectors,
    Matrices,
    Aggregates,
    Locals,
    Globals,
    Buffers,
    Shared,
    Atomics,
    Barriers,
    Copies,
    Temporaries,
    PointerJoins,
    Casts,
    Registers,
    Ifs,
    Switches,
    Loops,
    Jumps,
    DeadCode,
    Calls,
    Undef,
    Traps,
    Repeats,
    Folding,
    Textures,
    Images,
    Derivatives,
    Discard,
    Approximate,
    Precise,
    /// `exact` on arithmetic that would be exact anyway.
    ExactFlags,
    /// All float arithmetic is `exact`, on any value at all.
    Ieee,
}

pub(super) struct Swarm {
    emphasis: [u32; Topic::COUNT],
    /// The lane types that variables and expressions have.
    pub scalars: EnumSet<Scalar>,
    /// The one among them that this case uses most.
    pub main_scalar: Scalar,
    /// The operations that expressions are made of.
    pub ops: EnumSet<Op>,
    /// The few among them that this case uses most.
    pub favourites: EnumSet<Op>,
}

impl Swarm {
    /// Reads two records.
    pub fn draw(choose: &mut Choices, profile: &Profile, stage: Stage) -> Self {
        let mut swarm = Self {
            emphasis: [0; Topic::COUNT],
            scalars: enum_set!(Scalar::U32 | Scalar::Bool),
            main_scalar: Scalar::U32,
            ops: EnumSet::empty(),
            favourites: EnumSet::empty(),
        };
        choose.next_record();
        let likelihoods = likelihoods(profile, stage);
        for (topic, percent) in likelihoods {
            // A fifth of the cases that have a topic stress it.
            let options = [(100 - percent, 0), (percent - percent / 5, 1), (percent / 5, 3)];
            swarm.emphasis[topic as usize] = choose.weighted(&options);
        }
        // Any two topics are sometimes what a case is mostly made of, however rare they are.
        for _ in 0..choose.below(3) {
            let (topic, percent) = choose.one_of(&likelihoods);
            swarm.emphasis[topic as usize] = when(percent > 0, 6);
        }
        swarm.draw_scalars(choose, profile);
        if swarm.has(Topic::Ieee) {
            // These have no `exact` form.
            swarm.emphasis[Topic::Matrices as usize] = 0;
            swarm.emphasis[Topic::Derivatives as usize] = 0;
        }
        choose.next_record();
        swarm.ops = operations::usable(&swarm) - profile.missing_ops;
        swarm.draw_favourites(choose);
        swarm
    }

    /// A family or two on the main lane type, so that rules get their operands, and a few others.
    fn draw_favourites(&mut self, choose: &mut Choices) {
        for _ in 0..choose.between(1, 2) {
            let op = choose.member(self.ops & operations::working_on(self.main_scalar));
            self.favourites |= op.map_or(EnumSet::empty(), |op| operations::family(choose, op));
        }
        for _ in 0..choose.between(0, 12) {
            self.favourites.extend(choose.member(self.ops));
        }
        self.favourites &= self.ops;
    }

    fn draw_scalars(&mut self, choose: &mut Choices, profile: &Profile) {
        for scalar in EnumSet::<Scalar>::all() {
            let percent = match scalar {
                Scalar::I32 => 70,
                Scalar::F32 => 35,
                // Rules that were written for 32 bits break most at 64.
                Scalar::I64 | Scalar::U64 => 18,
                _ => 12,
            };
            if choose.percent(percent) && profile.has_scalar(scalar) {
                self.scalars.insert(scalar);
            }
        }
        let about_floats = [Topic::Matrices, Topic::Approximate, Topic::Precise, Topic::Ieee];
        if about_floats.iter().any(|&topic| self.has(topic)) && self.floats().is_empty() {
            self.scalars.insert(Scalar::F32);
        }
        let others = self.scalars - Scalar::U32 - Scalar::Bool;
        if choose.percent(85) {
            self.main_scalar = choose.member(others).unwrap_or(Scalar::U32);
        }
    }

    pub fn has(&self, topic: Topic) -> bool {
        self.emphasis[topic as usize] > 0
    }

    /// `weight`, scaled by how much this case is about `topic`.
    pub fn weight(&self, topic: Topic, weight: u32) -> u32 {
        self.emphasis[topic as usize] * weight
    }

    pub fn floats(&self) -> EnumSet<Scalar> {
        self.scalars & Scalar::FLOATS
    }
}

/// The percentage of cases that have each topic. What most bugs need is in most cases; what only
/// one pass or one instruction kind cares about is in few.
fn likelihoods(profile: &Profile, stage: Stage) -> [(Topic, u32); Topic::COUNT] {
    let compute = matches!(stage, Stage::Compute { .. });
    let fragment = stage == Stage::Fragment;
    let has = |feature| profile.has(feature);
    [
        (Topic::Arithmetic, 25),
        (Topic::Nesting, 25),
        (Topic::Vectors, 80),
        (Topic::Matrices, when(has(Feature::Matrices), 15)),
        (Topic::Aggregates, 75),
        (Topic::Locals, 85),
        (Topic::Globals, 50),
        (Topic::Buffers, 60),
        (Topic::Shared, when(compute && has(Feature::SharedMemory), 40)),
        (Topic::Atomics, when(compute && has(Feature::Atomics), 50)),
        (Topic::Barriers, when(compute && has(Feature::Barriers), 45)),
        (Topic::Copies, 55),
        (Topic::Temporaries, 50),
        (Topic::PointerJoins, 40),
        (Topic::Casts, 35),
        (Topic::Registers, 25),
        (Topic::Ifs, 85),
        (Topic::Switches, 35),
        (Topic::Loops, 70),
        (Topic::Jumps, 65),
        (Topic::DeadCode, 30),
        (Topic::Calls, 55),
        (Topic::Undef, 20),
        (Topic::Traps, when(has(Feature::Traps), 15)),
        (Topic::Repeats, 70),
        (Topic::Folding, 50),
        (Topic::Textures, when(has(Feature::Textures), if compute { 12 } else { 60 })),
        (Topic::Images, when(has(Feature::Images), 15)),
        (Topic::Derivatives, when(fragment && has(Feature::Derivatives), 50)),
        (Topic::Discard, when(fragment, 50)),
        (Topic::Approximate, 20),
        (Topic::Precise, 20),
        (Topic::ExactFlags, 15),
        (Topic::Ieee, when(profile.semantics == Semantics::Strict, 20)),
    ]
}
