//! What a case is about, and how likely each choice is.
//!
//! Each case leaves most of the language out and uses the rest densely, which is called policy
//! testing. Most bugs need a few features close together, and that is likelier when other features
//! are absent. This part appends no instructions.

mod budget;
mod choices;
mod control_forms;
mod forms;
mod idioms;
mod io;
mod launch;
mod layouts;
mod literals;
pub mod operations;
mod resources;
mod spelling;
mod topics;
mod types;
pub mod weights;

use enumset::{EnumSet, enum_set};
use strum::EnumCount;

use super::Generator;
use crate::ir::{Op, Profile, Scalar, Stage, Type};
use weights::*;

pub use budget::Budget;
pub use choices::{Choices, RECORD, when};
pub use launch::{draw_launch, draw_passes};
pub use literals::{edge_lane, inexact_float};
pub use operations::REQUIRED_OPS;
pub use spelling::draw_spellings;
pub use topics::Topic;

pub struct Policy {
    pub profile: Profile,
    /// What each topic's weights are multiplied by. It is 0 for a topic that is left out.
    emphasis: [u32; Topic::COUNT],
    /// The lane types that variables and expressions have.
    pub scalars: EnumSet<Scalar>,
    /// The lane type in `scalars` that this case uses most.
    pub main_scalar: Scalar,
    /// The operations that expressions are made of.
    pub ops: EnumSet<Op>,
    /// The few operations in `ops` that this case uses most.
    pub favourites: EnumSet<Op>,
    /// The first few arrays and structs that were drawn, for other variables to share.
    aggregates: Vec<Type>,
    /// The last integer literal, which the next is often derived from.
    last_literal: u64,
    /// Whether `last_literal` was a shift or a bit position.
    last_was_position: bool,
}

impl Policy {
    /// Draws the policy of a case, from two records.
    pub fn draw(choose: &mut Choices, profile: &Profile, stage: Stage) -> Self {
        let mut policy = Self {
            profile: *profile,
            emphasis: [0; Topic::COUNT],
            scalars: enum_set!(Scalar::U32 | Scalar::Bool),
            main_scalar: Scalar::U32,
            ops: EnumSet::empty(),
            favourites: EnumSet::empty(),
            aggregates: Vec::new(),
            last_literal: 0,
            last_was_position: false,
        };
        choose.next_record();
        let likelihoods = topics::likelihoods(profile, stage);
        for (topic, percent) in likelihoods {
            // A fifth of the cases that have a topic stress it.
            let options = [(100 - percent, 0), (percent - percent / 5, 1), (percent / 5, 3)];
            policy.emphasis[topic as usize] = choose.weighted(&options);
        }
        // Up to two topics are stressed even more, so that rare topics sometimes meet.
        for _ in 0..choose.below(3) {
            let (topic, percent) = choose.one_of(&likelihoods);
            policy.emphasis[topic as usize] = when(percent > 0, 6);
        }
        policy.draw_scalars(choose);
        if policy.has(Topic::Ieee) {
            // Matrix arithmetic and derivatives have no `exact` form, so they are left out.
            policy.emphasis[Topic::Matrices as usize] = 0;
            policy.emphasis[Topic::Derivatives as usize] = 0;
        }
        choose.next_record();
        policy.ops = operations::usable(&policy) - profile.missing_ops;
        policy.draw_favourites(choose);
        policy
    }

    /// Draws the favourite operations: one or two families that work on the main lane type, and a
    /// few others at random. Whole families make the patterns of rewrite rules likelier.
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

    fn draw_scalars(&mut self, choose: &mut Choices) {
        for scalar in EnumSet::<Scalar>::all() {
            let percent = match scalar {
                Scalar::I32 => 70,
                Scalar::F32 => 35,
                // Rewrite rules that were written for 32 bits break most often at 64 bits.
                Scalar::I64 | Scalar::U64 => 18,
                _ => 12,
            };
            if choose.percent(percent) && self.profile.has_scalar(scalar) {
                self.scalars.insert(scalar);
            }
        }
        let about_floats = [Topic::Matrices, Topic::Approximate, Topic::Precise, Topic::Ieee];
        if about_floats.iter().any(|&topic| self.has(topic)) && self.floats().is_empty() {
            self.scalars.insert(Scalar::F32);
        }
        let others = self.scalars - Scalar::U32 - Scalar::Bool;
        if choose.percent(OTHER_MAIN_SCALAR) {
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

impl Generator<'_> {
    /// True `percent` of the time.
    pub fn chance(&mut self, percent: u32) -> bool {
        self.choose.percent(percent)
    }

    /// Like `chance`, but never true in a case without `topic`, and more often true in a case that
    /// stresses it.
    pub fn topic_chance(&mut self, topic: Topic, percent: u32) -> bool {
        self.choose.percent(self.policy.weight(topic, percent))
    }
}
