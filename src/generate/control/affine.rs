//! Affine subscripts, such as `i + 1`, `2 * i`, `n - i` and `i + j`.

use smallvec::SmallVec;

use super::counter::Progression;
use crate::generate::Generator;
use crate::generate::policy::weights::*;
use crate::generate::policy::when;
use crate::generate::values::Range;
use crate::ir::{Op, Src};

/// The values that the variables of a subscript take.
pub struct Space {
    /// The counters of the enclosing loops, outermost first. There are at most two.
    pub counters: SmallVec<[Progression; 2]>,
    /// A number that only the generator knows, and that no loop changes.
    pub symbol: Option<i64>,
}

/// A constant plus a multiple of each variable of a [`Space`]. It is never negative there.
pub struct Affine {
    factors: [i64; 2],
    has_symbol: bool,
    constant: i64,
    /// The least and greatest value.
    bounds: [i64; 2],
}

impl Affine {
    /// The value in the iteration where the counters are as given.
    pub fn value(&self, space: &Space, counters: &[i64]) -> i64 {
        let terms = self.factors.iter().zip(counters).map(|(factor, counter)| factor * counter);
        terms.sum::<i64>() + space.symbol.filter(|_| self.has_symbol).unwrap_or(0) + self.constant
    }

    pub fn range(&self) -> Range {
        Range::whole(self.bounds[0] as f64, self.bounds[1] as f64)
    }
}

impl Generator<'_> {
    /// Draws a subscript, which mostly follows the counter of loop `level` alone.
    pub fn draw_affine(&mut self, space: &Space, level: usize) -> Affine {
        let is_deep = space.counters.len() > 1;
        let is_dense = space.counters.iter().all(|counter| counter.step.abs() == 1);
        // The factors of that counter and of the other one.
        let mut factors = self.choose.weighted(&[
            (12, [1, 0]),
            (when(is_dense, 3), [2, 0]),
            (3, [-1, 0]),
            (3, [0, 0]),
            (when(is_deep, 2), [0, 1]),
            (when(is_deep, 3), [1, 1]),
            (when(is_deep, 1), [1, -1]),
            (when(is_deep && is_dense, 1), [2, 2]),
        ]);
        factors.rotate_left(level);
        let has_symbol = space.symbol.is_some() && self.chance(SYMBOL_IN_SUBSCRIPT);
        let mut bounds = [space.symbol.filter(|_| has_symbol).unwrap_or(0); 2];
        for (factor, counter) in factors.iter().zip(&space.counters) {
            let [first, last] = [0, counter.trips - 1].map(|steps| factor * counter.after(steps));
            bounds = [bounds[0] + first.min(last), bounds[1] + first.max(last)];
        }
        let offset = self.choose.weighted(SUBSCRIPT_OFFSETS);
        let constant =
            if bounds[0] < 0 { offset.abs() - bounds[0] } else { offset.max(-bounds[0]) };
        Affine { factors, has_symbol, constant, bounds: bounds.map(|bound| bound + constant) }
    }

    /// Appends a subscript's arithmetic. What is added comes before what is subtracted, so that an
    /// unsigned subscript never wraps on the way.
    pub fn affine(&mut self, affine: &Affine, counters: &[Src], symbol: Option<Src>) -> Src {
        let shape = self.shape(counters[0]);
        let (mut added, mut subtracted) = (Vec::new(), Vec::new());
        added.extend(symbol.filter(|_| affine.has_symbol));
        for (&factor, &counter) in affine.factors.iter().zip(counters) {
            let term = match factor.abs() {
                0 => continue,
                1 => counter,
                size => self.with_int(Op::Imul, counter, size),
            };
            if factor > 0 { &mut added } else { &mut subtracted }.push(term);
        }
        if affine.constant != 0 {
            let term = self.int(shape, affine.constant.abs());
            if affine.constant > 0 { &mut added } else { &mut subtracted }.push(term);
        }
        let mut sum = added.first().copied().unwrap_or_else(|| self.int(shape, 0));
        for &term in added.iter().skip(1) {
            sum = self.simple_op(Op::Iadd, &[sum, term]);
        }
        for term in subtracted {
            sum = self.simple_op(Op::Isub, &[sum, term]);
        }
        self.values.refine(sum, affine.range());
        sum
    }
}
