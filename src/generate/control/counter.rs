//! Loop counters: the values that they take, and the ways to write their tests.

use crate::generate::Generator;
use crate::generate::policy::weights::*;
use crate::generate::values::Range;
use crate::ir::{Op, Scalar, Shape, Src};

/// The values that a loop's counter takes.
#[derive(Clone, Copy)]
pub struct Progression {
    pub shape: Shape,
    pub start: i64,
    pub step: i64,
    /// The most steps that the counter takes.
    pub trips: i64,
}

impl Progression {
    pub fn after(self, steps: i64) -> i64 {
        self.start + steps * self.step
    }

    /// The range of the counter, from its start to its value after `steps` steps, inclusive.
    pub fn range(self, steps: i64) -> Range {
        let end = self.after(steps.max(0));
        Range::whole(self.start.min(end) as f64, self.start.max(end) as f64)
    }
}

/// A loop's counter, as its body sees it.
#[derive(Clone, Copy)]
pub struct Counter {
    pub value: Src,
    pub progression: Progression,
}

/// A test of a counter against a number.
#[derive(Clone, Copy)]
pub struct Comparison {
    /// How the counter is compared with the number, if the counter is on the left.
    pub op: Op,
    pub bound: i64,
    pub limit_first: bool,
}

impl Generator<'_> {
    pub fn draw_progression(&mut self, fewest_trips: i64) -> Progression {
        let scalar = if self.chance(ANY_COUNTER_TYPE) {
            self.any_scalar(Scalar::INTS)
        } else {
            self.index_shape().scalar
        };
        let trips = self.choose.weighted(TRIPS);
        let trips = trips.clamp(fewest_trips, if self.context.repeats > 1 { 4 } else { 8 });
        let step = self.choose.weighted(STEPS);
        let (span, all) = (trips * step.abs(), Range::ordinary(scalar));
        // A few loops start or end at a limit of their type.
        let lowest = match self.choose.below(16) {
            0..=9 => 0,
            10..=12 => self.choose.between(1, 5).into(),
            13 if scalar.is_signed() => -2,
            14 if scalar.bits() < 64 => all.lo as i64,
            15 if scalar.bits() < 64 => all.hi as i64 - span,
            _ => 1,
        };
        Progression {
            shape: scalar.by(1),
            start: if step > 0 { lowest } else { lowest + span },
            step,
            trips,
        }
    }

    /// Appends a test of a counter against its end. With `done`, the test is true once the end is
    /// reached; without, it is true until then. The end is `limit`, or a literal if that is `None`.
    /// If the counter `may_skip` over the limit, the test is not for equality.
    pub fn compare_counter(
        &mut self,
        progression: Progression,
        counter: Src,
        limit: Option<Src>,
        may_skip: bool,
        done: bool,
    ) -> Src {
        let comparison = self.draw_comparison(progression, limit.is_some(), may_skip, done);
        let limit = limit.unwrap_or_else(|| self.int(progression.shape, comparison.bound));
        self.apply_comparison(comparison, counter, limit)
    }

    /// Draws a test for [`Self::compare_counter`]. If `is_fixed`, the caller has its own limit.
    pub fn draw_comparison(
        &mut self,
        progression: Progression,
        is_fixed: bool,
        may_skip: bool,
        done: bool,
    ) -> Comparison {
        let Progression { step, trips, .. } = progression;
        let style = self.choose.below(8);
        // Stopping short of the last value by less than a step gives the same count.
        let slack =
            if trips > 0 { self.choose.below(step.unsigned_abs() as usize) as i64 } else { 0 };
        let end = progression.after(trips);
        // The operations mean "done" and "not done" when counting up, and then when counting down.
        let (ops, bound) = match style {
            6 | 7 if !may_skip => ([Op::Ieq, Op::Ine, Op::Ieq, Op::Ine], end),
            4 | 5 if !is_fixed && trips > 0 => {
                ([Op::Igt, Op::Ile, Op::Ilt, Op::Ige], end - (slack + 1) * step.signum())
            }
            _ => ([Op::Ige, Op::Ilt, Op::Ile, Op::Igt], end - slack * step.signum()),
        };
        let op = ops[2 * usize::from(step < 0) + usize::from(!done)];
        Comparison { op, bound, limit_first: self.chance(LIMIT_FIRST) }
    }

    /// Appends a test of `counter` against `limit`, which stands for the comparison's bound.
    pub fn apply_comparison(&mut self, comparison: Comparison, counter: Src, limit: Src) -> Src {
        if !comparison.limit_first {
            return self.compare(comparison.op, counter, limit);
        }
        let mirrored = match comparison.op {
            Op::Ilt => Op::Igt,
            Op::Ile => Op::Ige,
            Op::Igt => Op::Ilt,
            Op::Ige => Op::Ile,
            equality => equality,
        };
        self.compare(mirrored, limit, counter)
    }

    /// Appends the counter's next value.
    pub fn stepped(&mut self, progression: Progression, counter: Src) -> Src {
        let Progression { step, trips, .. } = progression;
        let stepped = if step < 0 && self.chance(STEP_BY_SUBTRACTING) {
            self.with_int(Op::Isub, counter, -step)
        } else {
            self.with_int(Op::Iadd, counter, step)
        };
        self.assume(stepped, progression.range(trips))
    }

    /// An extra exit condition for a loop, which becomes true when the counter reaches its end, or
    /// up to two steps sooner.
    pub fn near_the_end(&mut self, counter: Counter) -> Src {
        let trips = (counter.progression.trips - self.choose.one_of(&[1, 0, 0, 1, 2])).max(0);
        let progression = Progression { trips, ..counter.progression };
        self.compare_counter(progression, counter.value, None, false, true)
    }
}
