//! Sharing a campaign's time between fresh cases and the kinds of mutant.
//!
//! Fresh cases find the most at first, and mutants do once the generator's common edges are reached.
//! So each strategy is drawn by what it has lately found for its time. Old results fade, the time
//! spent included, so a strategy that is seldom drawn comes to look untried, and is tried again.

use std::time::Duration;

use rand::Rng;
use rand::seq::IndexedRandom;

use crate::worker::Change;

/// A result fades over this share of the cases so far, since finds grow rare and then take more cases to judge.
const MEMORY: f64 = 0.25;
/// It fades over at least this many cases.
const LEAST_MEMORY: f64 = 100.0;
/// Each strategy is credited with this much gain, in this many seconds, on top of its own.
const PRIOR: (f64, f64) = (2.0, 0.2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    Fresh,
    Mutant(Change),
}

pub(super) struct Mix {
    arms: [Arm; 5],
    cases: u64,
}

struct Arm {
    strategy: Strategy,
    /// How often it is drawn beside others that find as much.
    weight: f64,
    gain: f64,
    seconds: f64,
}

impl Default for Mix {
    fn default() -> Self {
        let arm = |strategy, weight| Arm { strategy, weight, gain: 0.0, seconds: 0.0 };
        let mutant = |change| arm(Strategy::Mutant(change), 1.0);
        let fresh = arm(Strategy::Fresh, 2.0);
        let [passes, code, much_code, program] =
            [Change::Passes, Change::Code, Change::MuchCode, Change::Program].map(mutant);
        Self { arms: [fresh, passes, code, much_code, program], cases: 0 }
    }
}

impl Mix {
    pub fn choose(&self, rng: &mut impl Rng) -> Strategy {
        // The square gives the best strategy most of the time, and not just its proportion.
        let weight =
            |arm: &Arm| arm.weight * ((arm.gain + PRIOR.0) / (arm.seconds + PRIOR.1)).powi(2);
        self.arms.choose_weighted(rng, weight).expect("the weights are positive").strategy
    }

    pub fn record(&mut self, strategy: Strategy, new_edges: u64, time: Duration) {
        self.cases += 1;
        let kept = 1.0 - 1.0 / (self.cases as f64 * MEMORY).max(LEAST_MEMORY);
        for arm in &mut self.arms {
            arm.gain *= kept;
            arm.seconds *= kept;
            if arm.strategy == strategy {
                // One lucky case can open a thousand edges, which says little about the next.
                arm.gain += (new_edges as f64).sqrt();
                arm.seconds += time.as_secs_f64();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::ChaCha8Rng;

    use super::*;

    #[test]
    fn effort_follows_what_has_lately_found_the_most() {
        let (mut mix, mut rng) = (Mix::default(), ChaCha8Rng::seed_from_u64(1));
        for (best, cases) in [(Strategy::Fresh, 500), (Strategy::Mutant(Change::Passes), 2000)] {
            let mut drawn = 0;
            for _ in 0..cases {
                let strategy = mix.choose(&mut rng);
                mix.record(strategy, u64::from(strategy == best), Duration::from_millis(50));
                drawn += u32::from(strategy == best);
            }
            assert!(drawn > cases * 6 / 10, "{best:?} was drawn {drawn} times");
        }
    }
}
