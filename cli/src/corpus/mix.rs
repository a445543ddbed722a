//! Sharing a campaign's time between fresh cases and the kinds of mutant.
//!
//! Fresh cases find the most at first, and mutants do once the generator's common edges are reached.
//! So each strategy is drawn by what it has lately found for its time. Old results fade, the time
//! spent included, so a strategy that is seldom drawn comes to look untried, and is tried again.

use std::time::Duration;

use rand::Rng;
use rand::seq::IndexedRandom;

use crate::worker::Change;

/// The share of the past that is kept after each case.
const MEMORY: f64 = 0.997;
/// Each strategy is credited with this much gain, in this many seconds, on top of its own.
const PRIOR: (f64, f64) = (2.0, 0.2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Strategy {
    Fresh,
    Mutant(Change),
}

pub(super) struct Mix([Arm; 5]);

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
        Self([
            fresh,
            mutant(Change::Passes),
            mutant(Change::Code),
            mutant(Change::MuchCode),
            mutant(Change::Program),
        ])
    }
}

impl Mix {
    pub fn choose(&self, rng: &mut impl Rng) -> Strategy {
        // The square gives the best strategy most of the time, and not just its proportion.
        let weight =
            |arm: &Arm| arm.weight * ((arm.gain + PRIOR.0) / (arm.seconds + PRIOR.1)).powi(2);
        self.0.choose_weighted(rng, weight).expect("the weights are positive").strategy
    }

    pub fn record(&mut self, strategy: Strategy, new_edges: u64, time: Duration) {
        for arm in &mut self.0 {
            arm.gain *= MEMORY;
            arm.seconds *= MEMORY;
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
        for best in [Strategy::Fresh, Strategy::Mutant(Change::Passes), Strategy::Fresh] {
            let mut drawn = 0;
            for _ in 0..2000 {
                let strategy = mix.choose(&mut rng);
                mix.record(strategy, u64::from(strategy == best), Duration::from_millis(50));
                drawn += u32::from(strategy == best);
            }
            assert!(drawn > 1400, "{best:?} was drawn {drawn} times");
        }
    }
}
