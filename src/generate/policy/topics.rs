//! The topics that a case may be about.

use strum::EnumCount;

use super::choices::when;
use crate::ir::{Feature, Profile, Semantics, Stage};

/// A family of constructs that a case may leave out, use, or stress.
#[derive(Clone, Copy, PartialEq, Eq, EnumCount)]
pub enum Topic {
    /// Many deep expressions, for algebraic rules.
    Arithmetic,
    /// Many constructs with little in them, for passes over control flow.
    Nesting,
    Vectors,
    Matrices,
    Aggregates,
    /// Arrays and structs in registers.
    AggregateValues,
    Locals,
    Globals,
    Buffers,
    Shared,
    Atomics,
    Barriers,
    Subgroups,
    Copies,
    Temporaries,
    PointerJoins,
    Addresses,
    Casts,
    Registers,
    Ifs,
    Switches,
    Loops,
    /// Plain loops over arrays, for loop optimizers.
    LoopNests,
    Unreachable,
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
    /// All float arithmetic is `exact`, so any value may be used, even a NaN.
    Ieee,
}

/// The percentage of cases that have each topic. What most bugs need is in most cases; what only
/// one pass or one instruction kind cares about is in few.
pub fn likelihoods(profile: &Profile, stage: Stage) -> [(Topic, u32); Topic::COUNT] {
    let compute = matches!(stage, Stage::Compute { .. });
    let fragment = stage == Stage::Fragment;
    let has = |feature| profile.has(feature);
    [
        (Topic::Arithmetic, 25),
        (Topic::Nesting, 25),
        (Topic::Vectors, 80),
        (Topic::Matrices, when(has(Feature::Matrices), 15)),
        (Topic::Aggregates, 75),
        (Topic::AggregateValues, when(has(Feature::AggregateValues), 35)),
        (Topic::Locals, 85),
        (Topic::Globals, 50),
        (Topic::Buffers, 60),
        (Topic::Shared, when(compute && has(Feature::SharedMemory), 40)),
        (Topic::Atomics, when(compute && has(Feature::Atomics), 50)),
        (Topic::Barriers, when(compute && has(Feature::Barriers), 45)),
        (Topic::Subgroups, when(compute && has(Feature::Subgroups), 12)),
        (Topic::Copies, 55),
        (Topic::Temporaries, 50),
        (Topic::PointerJoins, 40),
        (Topic::Addresses, when(has(Feature::Addresses), 25)),
        (Topic::Casts, 35),
        (Topic::Registers, 25),
        (Topic::Ifs, 85),
        (Topic::Switches, 35),
        (Topic::Loops, 70),
        (Topic::LoopNests, when(has(Feature::LoopNests), 35)),
        (Topic::Unreachable, when(has(Feature::Unreachable), 20)),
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
