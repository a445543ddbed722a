//! Loop nests: plain `for` loops over arrays, which are what loop optimizers are written for.
//!
//! ```text
//! for (i = 1; i <= n; i++) for (j = 2; j >= 0; j--) { a[i][j] = a[i - 1][i + j] + b[2 * j]; }
//! for (i = 1; i <= n; i++) for (j = 2; j >= 0; j--) { if (j == 0) b[n - i] = a[i][j] ^ i; }
//! ```
//!
//! Loops that stand side by side have the same bounds, and nothing between them. Whether they may
//! be fused, split or reordered then depends only on their subscripts. Every subscript is drawn
//! first, and each array is then made just long enough, so no index needs a guard.

use smallvec::SmallVec;

use super::affine::{Affine, Space};
use super::branch::Arm;
use super::counter::{Comparison, Progression};
use super::join::{PhiKind, PhiKinds, Sources};
use crate::generate::memory::{Path, RootId};
use crate::generate::policy::weights::*;
use crate::generate::{Context, Generator};
use crate::ir::{ConstructKind, Op, Scalar, Shape, Src, Type};

/// How one loop of a nest counts.
#[derive(Clone, Copy)]
struct Level {
    progression: Progression,
    comparison: Comparison,
    limit: Src,
}

/// An element of one of a nest's arrays.
struct Element {
    array: usize,
    subscripts: SmallVec<[Affine; 2]>,
}

/// `written = read[0] op read[1] ...`
struct Assignment {
    written: Element,
    read: Vec<Element>,
}

struct Nest {
    /// The loops, outermost first.
    levels: SmallVec<[Level; 2]>,
    /// The register that holds the space's symbol, if it has one.
    symbol: Option<Src>,
    /// The type of the arrays' elements.
    shape: Shape,
    arrays: Vec<RootId>,
}

impl Generator<'_> {
    /// Appends up to three nests with the same bounds, side by side.
    pub fn nest_statement(&mut self) {
        let (levels, space, symbol) = self.draw_bounds();
        let shape = if self.chance(NEST_OF_WORDS) {
            levels[0].progression.shape
        } else {
            self.any_shape(!Scalar::Bool)
        };
        let mut lengths = Vec::new();
        for _ in 0..self.choose.weighted(NEST_ARRAYS) {
            let is_table = shape.lanes == 1 && self.chance(TWO_DIMENSIONS * levels.len() as u32);
            lengths.push(vec![1; 1 + usize::from(is_table)]);
        }
        let mut bodies = Vec::new();
        for _ in 0..self.choose.weighted(NESTS_IN_A_ROW) {
            let count = self.choose.weighted(NEST_ASSIGNMENTS);
            let assignments = (0..count).map(|_| self.draw_assignment(&space, &mut lengths));
            bodies.push(Vec::from_iter(assignments));
        }
        self.choose.next_record();
        let arrays = lengths.iter().map(|lengths| self.declare_array(shape, lengths)).collect();
        let nest = Nest { levels, symbol, shape, arrays };

        for body in &bodies {
            self.choose.next_record();
            let sum = self.chance(NEST_WITH_SUM).then(|| {
                let lanes = self.data_lanes(shape.into());
                self.constant(shape.into(), lanes.into())
            });
            if let Some(sum) = self.nest_level(&nest, body, &[], sum) {
                self.values.show(self.register(sum));
                self.leave_over(sum);
            }
        }
        self.choose.next_record();
        for Assignment { written, .. } in bodies.iter().flatten() {
            self.read_back_element(&nest, &space, written);
        }
    }

    /// Draws how the loops count, and loads the one number of theirs that may be opaque: the limit
    /// of the outer loop, or else an offset for subscripts.
    fn draw_bounds(&mut self) -> (SmallVec<[Level; 2]>, Space, Option<Src>) {
        let shape = self.index_shape();
        let is_deep = self.context.repeats == 1 && self.chance(TWO_LEVELS);
        let mut levels = SmallVec::<[Level; 2]>::new();
        for _ in 0..1 + usize::from(is_deep) {
            let trips = self.choose.between(2, if is_deep { 3 } else { 5 }).into();
            let step = self.choose.weighted(NEST_STEPS);
            // The counter ends one step past its last value, and must not wrap to get there.
            let least = if step < 0 && !shape.scalar.is_signed() { -step } else { 0 };
            let lowest = least + self.choose.one_of(&[0, 0, 0, 1]);
            let start = if step > 0 { lowest } else { lowest - (trips - 1) * step };
            let progression = Progression { shape, start, step, trips };
            let is_plain = !self.chance(NEST_ANY_COMPARISON);
            let mut comparison = self.draw_comparison(progression, false, is_plain, false);
            comparison.limit_first &= !is_plain;
            let limit = self.int(shape, comparison.bound);
            levels.push(Level { progression, comparison, limit });
        }
        let is_limit = self.choose.flip();
        let number = if is_limit { levels[0].comparison.bound } else { 2 };
        let symbol =
            self.chance(NEST_WITH_SYMBOL).then(|| self.opaque(shape.scalar, number as i32));
        if let Some(symbol) = symbol.filter(|_| is_limit) {
            levels[0].limit = symbol;
        }
        let counters = levels.iter().map(|level| level.progression).collect();
        (levels, Space { counters, symbol: symbol.map(|_| number) }, symbol)
    }

    /// Draws an assignment, and lengthens the arrays to hold its elements.
    fn draw_assignment(&mut self, space: &Space, lengths: &mut [Vec<u32>]) -> Assignment {
        self.choose.next_record();
        let reads = self.choose.one_of(&[1, 1, 2]);
        let mut element = || {
            let array = self.choose.below(lengths.len());
            let mut subscripts = SmallVec::new();
            for (from_last, length) in lengths[array].iter_mut().rev().enumerate() {
                // As a rule the innermost loop runs along the last dimension.
                let level = (space.counters.len() - 1).saturating_sub(from_last);
                let subscript = self.draw_affine(space, level);
                *length = (*length).max(subscript.range().hi as u32 + 1);
                subscripts.insert(0, subscript);
            }
            Element { array, subscripts }
        };
        Assignment { written: element(), read: (0..reads).map(|_| element()).collect() }
    }

    fn declare_array(&mut self, shape: Shape, lengths: &[u32]) -> RootId {
        let types = &mut self.case.module.types;
        let ty = lengths.iter().rfold(Type::from(shape), |ty, &length| types.array(ty, length));
        self.new_array(ty)
    }

    /// Appends the loops that lie within those of `counters`. If there is a `sum`, each iteration
    /// adds to it, and its final value is given.
    fn nest_level(
        &mut self,
        nest: &Nest,
        body: &[Assignment],
        counters: &[Src],
        sum: Option<Src>,
    ) -> Option<Src> {
        match nest.levels.get(counters.len()) {
            Some(&level) => self.for_loop(level, sum, |this, counter, sum| {
                this.nest_level(nest, body, &[counters, &[counter]].concat(), sum)
            }),
            None => self.nest_body(nest, body, counters, sum),
        }
    }

    /// Appends a loop that has no exit but its test. `body` takes the counter and the value that
    /// the loop carries, if it carries one, and gives the next such value.
    fn for_loop(
        &mut self,
        Level { progression, comparison, limit }: Level,
        carried: Option<Src>,
        body: impl FnOnce(&mut Self, Src, Option<Src>) -> Option<Src>,
    ) -> Option<Src> {
        let Progression { shape, start, trips, .. } = progression;
        let first: Sources = [self.int(shape, start)].into_iter().chain(carried).collect();
        let kinds: PhiKinds = first.iter().map(|&src| PhiKind::Data(self.type_of(src))).collect();
        let (entering, exit) = ((self.draft.block, first), self.open_join(PhiKinds::new()));
        let context = Context {
            converged: false,
            may_jump: false,
            may_discard: false,
            repeats: self.context.repeats * trips as usize,
            ..self.context.deeper()
        };
        let (mut phis, mut next) = (Sources::new(), None);
        let kind = self.within(context, |this| {
            let body = this.region(|this| {
                this.open_scope();
                phis = this.phis(&kinds, &[entering]);
                let counter = this.assume(phis[0], progression.range(trips));
                let carried =
                    phis.get(1).map(|&phi| this.assume(phi, this.stored_range(this.scalar(phi))));
                let goes_on = this.apply_comparison(comparison, counter, limit);
                this.branch(goes_on.into(), PhiKinds::new(), [Arm::EMPTY, Arm::leaving(exit)]);
                this.values.refine(counter, progression.range(trips - 1));
                this.values.show(this.register(counter));
                next = body(this, counter, carried);
                this.read_back_scope();
                this.observe_leftovers();
                this.close_scope();
            });
            let continuing = this.region(|this| {
                this.open_scope();
                let stepped = this.stepped(progression, phis[0]);
                this.close_back_edge(&phis, &Sources::from_iter([stepped].into_iter().chain(next)));
                this.close_scope();
            });
            ConstructKind::Loop { body, continuing, break_if: None }
        });
        self.append_construct(kind);
        self.close_join();
        phis.get(1).copied()
    }

    fn nest_body(
        &mut self,
        nest: &Nest,
        body: &[Assignment],
        counters: &[Src],
        sum: Option<Src>,
    ) -> Option<Src> {
        for assignment in body {
            self.choose.next_record();
            if self.chance(GUARDED_ASSIGNMENT) {
                let condition = self.some_iterations(nest, counters);
                self.only_if(condition, |this| this.assign(nest, assignment, counters));
            } else {
                self.assign(nest, assignment, counters);
            }
        }
        if self.chance(BUSY_NEST) {
            self.statements(1);
        }
        sum.map(|sum| {
            let term = self.load_element(nest, &body[0].read[0], counters);
            let sum = self.combine(sum, term);
            self.storable(sum)
        })
    }

    /// A condition that sets apart the first or last few iterations of one loop.
    fn some_iterations(&mut self, nest: &Nest, counters: &[Src]) -> Src {
        let level = self.choose.below(counters.len());
        let progression = nest.levels[level].progression;
        let steps = self.choose.one_of(&[0, progression.trips - 1, 1, progression.trips - 2]);
        let op = self.choose.one_of(&[Op::Ieq, Op::Ine, Op::Ilt, Op::Ile, Op::Igt, Op::Ige]);
        let bound = progression.after(steps);
        let comparison = Comparison { op, bound, limit_first: self.chance(LIMIT_FIRST) };
        let limit = self.int(progression.shape, bound);
        self.apply_comparison(comparison, counters[level], limit)
    }

    fn assign(&mut self, nest: &Nest, Assignment { written, read }: &Assignment, counters: &[Src]) {
        // A term that is no element keeps the array from settling on copies of one value.
        let counter = self.choose.one_of(counters);
        let mut value = if self.shape(counter) == nest.shape && self.choose.flip() {
            counter
        } else {
            self.literal(nest.shape.into())
        };
        for element in read {
            let loaded = self.load_element(nest, element, counters);
            value = self.combine(loaded, value);
        }
        let (value, mut path) = (self.storable(value), self.nest_path(nest, written, counters));
        let pointer = self.walk(&mut path);
        self.store_whole(pointer, value);
    }

    fn load_element(&mut self, nest: &Nest, element: &Element, counters: &[Src]) -> Src {
        let mut path = self.nest_path(nest, element, counters);
        let pointer = self.walk(&mut path);
        self.load(pointer)
    }

    fn nest_path(&mut self, nest: &Nest, element: &Element, counters: &[Src]) -> Path {
        let subscripts = element.subscripts.iter();
        let indices = subscripts.map(|subscript| self.affine(subscript, counters, nest.symbol));
        let indices: SmallVec<[Src; 2]> = indices.collect();
        self.subscripted(nest.arrays[element.array], &indices)
    }

    /// Reads what one iteration wrote, unless the whole array is a result.
    fn read_back_element(&mut self, nest: &Nest, space: &Space, element: &Element) {
        let root = nest.arrays[element.array];
        if self.is_result(root) {
            return;
        }
        let iteration = space
            .counters
            .iter()
            .map(|counter| counter.after(self.choose.below(counter.trips as usize) as i64));
        let iteration: SmallVec<[i64; 2]> = iteration.collect();
        let subscripts = element.subscripts.iter();
        let indices = subscripts.map(|at| self.int(Scalar::U32.by(1), at.value(space, &iteration)));
        let indices: SmallVec<[Src; 2]> = indices.collect();
        let path = self.subscripted(root, &indices);
        self.load_leftover(path);
    }
}
