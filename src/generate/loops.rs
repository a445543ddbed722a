//! Loops. Each has a counter that nothing else writes, and so ends.

use super::branch::{Arm, Ending};
use super::choices::when;
use super::join::{Join, Slot, Slots, Sources, Target};
use super::range::Range;
use super::swarm::Topic;
use super::{Context, Generator};
use crate::ir::{
    BlockId, ConstructKind, InstKind, Op, PhiSource, Region, Scalar, Shape, Src, Value, ValueId,
};

/// The values that a loop's counter takes.
#[derive(Clone, Copy)]
struct Progression {
    shape: Shape,
    start: i64,
    step: i64,
    /// The most steps that it takes.
    trips: i64,
}

impl Progression {
    fn after(self, steps: i64) -> i64 {
        self.start + steps * self.step
    }

    /// Its values up to and including that after `steps`.
    fn range(self, steps: i64) -> Range {
        let end = self.after(steps.max(0));
        Range::whole(self.start.min(end) as f64, self.start.max(end) as f64)
    }
}

/// A loop's counter, as its body sees it.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    value: Src,
    progression: Progression,
}

/// Where a loop tests its counter.
#[derive(Clone, Copy, PartialEq)]
enum TestAt {
    Top,
    Middle,
    /// In `break_if`, after the step.
    Bottom,
}

struct Plan {
    progression: Progression,
    test_at: TestAt,
    /// What the counter is compared with, unless that is a literal.
    limit: Option<Src>,
    /// Whether the counter may pass `limit` without being equal to it.
    may_skip: bool,
    /// The local that holds the counter, unless a phi does.
    variable: Option<Value>,
    size: usize,
    convergent: bool,
    /// Whether it is a plain walk over an array, which compilers know better than any other loop.
    over_array: bool,
}

/// A loop whose body is built.
struct Body {
    region: Region,
    counter: Src,
    phis: Sources,
    /// The values at its top level, and how many of them the header starts with.
    values: Vec<Value>,
    header_values: usize,
    first_value: ValueId,
}

impl Generator<'_> {
    pub(super) fn loop_statement(&mut self, room: usize) {
        let pure = self.context.pure || self.choose.percent(20);
        let carried = self.choose.weighted(&[(when(!pure, 4), 0), (5, 1), (5, 2), (2, 3), (1, 4)]);
        let exits = self.choose.weighted(&[(if pure { 16 } else { 7 }, 0), (3, 1), (1, 2)]);
        let (plan, start) = self.plan_loop(room, pure);
        self.choose.next_record();
        let (slots, exit_slots) = (self.draw_slots(carried), self.draw_slots(exits));
        self.choose.next_record();
        let mut first = Sources::new();
        for &slot in &slots {
            let source = self.source(slot);
            first.push(if matches!(slot, Slot::Data(_)) { self.storable(source) } else { source });
        }
        match plan.variable {
            Some(pointer) => self.store_whole(pointer, start),
            None => first.push(start),
        }

        let entering = (self.frame.block, first);
        let exit = self.open_join(exit_slots);
        let context = Context {
            pure,
            converged: plan.convergent,
            may_discard: self.context.may_discard && !plan.convergent,
            depth: self.context.depth + 1,
            repeats: self.context.repeats * plan.progression.trips.max(1) as usize,
            ..self.context
        };
        let (kind, visible, phis) = self.within(context, |this| {
            let body = this.loop_body(&plan, &slots, entering, exit);
            this.continuing_part(&plan, body, exit)
        });
        self.append_construct(kind);
        let join = self.close_join();
        let exit_phis = self.phis(&join.slots, &join.edges);
        self.frame.values.extend(visible);
        // The last values of the header's phis, which out-of-SSA must not overwrite too early.
        for (slot, phi) in slots.iter().zip(phis) {
            if matches!(slot, Slot::Data(_)) {
                self.leave_unused(phi);
            }
        }
        if let Some(&late) = self.frame.values.last().filter(|_| !pure && self.choose.percent(40)) {
            self.leave_unused(late.src());
        }
        self.offer_phis(&join.slots, &exit_phis);
        self.maybe_branch_on_unused();
    }

    /// Chooses how a loop counts, and appends its first value and its limit.
    fn plan_loop(&mut self, room: usize, pure: bool) -> (Plan, Src) {
        if !pure && self.choose.percent(self.swarm.weight(Topic::Aggregates, 15).min(40)) {
            return self.plan_array_walk();
        }
        let convergent = self.wants_convergence();
        let test_at =
            self.choose.weighted(&[(6, TestAt::Top), (1, TestAt::Middle), (3, TestAt::Bottom)]);
        let mut progression = self.draw_progression(i64::from(test_at == TestAt::Bottom));
        let Progression { shape, start, step, trips } = progression;
        let small = start.abs() < 64;
        let in_memory = !pure && self.swarm.has(Topic::Locals) && self.choose.percent(20);
        let size = if pure {
            self.choose.below(2)
        } else {
            self.choose.one_of(&[1, 8, 14, 24, 40]).min(room)
        };
        let (limit, may_skip) = match self.choose.below(10) {
            6 | 7 if small => {
                (Some(self.opaque(shape.scalar, progression.after(trips) as i32)), false)
            }
            8 | 9 if small && step > 0 && !convergent => {
                // Invocations leave at different times.
                let word = self.varying_word();
                let spread = self.with_int(Op::Iand, word, 3);
                let spread = self.convert(spread, shape.scalar);
                let least = progression.after((trips - 2).max(0));
                progression.trips = (trips - 2).max(0) + 3;
                (Some(self.with_int(Op::Iadd, spread, least)), true)
            }
            _ => (None, false),
        };
        let first = match small && self.choose.percent(10) {
            true => self.opaque(shape.scalar, start as i32),
            false => self.int(shape, start),
        };
        let variable = in_memory.then(|| self.fresh_local(shape.into()));
        (
            Plan {
                progression,
                test_at,
                limit,
                may_skip,
                variable,
                size,
                convergent,
                over_array: false,
            },
            first,
        )
    }

    /// `for (i = 0; i < n; i++)`, where only the array's length hints at `n`.
    fn plan_array_walk(&mut self) -> (Plan, Src) {
        let (shape, trips) = (self.index_shape(), self.choose.between(3, 4));
        let plan = Plan {
            progression: Progression { shape, start: 0, step: 1, trips: trips.into() },
            test_at: TestAt::Top,
            limit: Some(self.opaque(shape.scalar, trips as i32)),
            may_skip: false,
            variable: None,
            size: self.choose.one_of(&[0, 1, 8]),
            convergent: false,
            over_array: true,
        };
        (plan, self.int(shape, 0))
    }

    fn draw_progression(&mut self, fewest_trips: i64) -> Progression {
        let scalar = match self.choose.percent(25) {
            true => self.any_scalar(Scalar::INTS),
            false => self.index_shape().scalar,
        };
        // Three trips show a rotation or a stale value; more mostly cost time.
        let trips =
            self.choose.weighted(&[(2, 0), (3, 1), (3, 2), (18, 3), (14, 4), (4, 5), (2, 8)]);
        let trips = trips.clamp(fewest_trips, if self.context.repeats > 1 { 4 } else { 8 });
        let step: i64 = self.choose.weighted(&[(12, 1), (3, -1), (2, 2), (1, 3), (1, -2)]);
        let (span, all) = (trips * step.abs(), Range::ordinary(scalar));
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

    /// Builds the body, and leaves the join of its continuing part open.
    fn loop_body(
        &mut self,
        plan: &Plan,
        slots: &Slots,
        entering: (BlockId, Sources),
        exit: usize,
    ) -> Body {
        let next = self.open_join(slots.clone());
        let (mut built, first_value) = (None, self.frame.next_value());
        let region = self.region(|this| {
            this.frame.open_scope();
            let (counter, phis) = this.loop_header(plan, slots, entering);
            let header_values = this.frame.values.len() - this.frame.scope().values;
            this.frame.joins[next].carried = Sources::from_slice(&phis[..slots.len()]);
            let progression = plan.progression;
            this.frame.targets.push(Target {
                exit,
                next: None,
                counter: Some(Counter { value: counter, progression }),
                convergent: plan.convergent,
            });
            // `continue` is not allowed until it can no longer skip the test.
            if plan.test_at == TestAt::Middle {
                this.statements(plan.size / 2);
            }
            if plan.test_at != TestAt::Bottom {
                this.test_counter(plan, counter, exit);
            }
            this.frame.refine(counter, progression.range(progression.trips - 1));
            this.frame.targets.last_mut().expect("the loop is a target").next = Some(next);
            this.choose.next_record();
            let visits = this.swarm.weight(Topic::Aggregates, 35);
            if !this.context.pure
                && (plan.over_array || this.choose.percent(visits))
                && let Some(element) = this.visit_element(counter)
                && !plan.convergent
            {
                this.maybe_search(element, exit);
            }
            let ending = if this.choose.percent(50) { this.draw_ending() } else { Ending::Fall };
            let pointers =
                slots.iter().zip(&phis).filter(|(slot, _)| matches!(slot, Slot::Pointer { .. }));
            pointers.for_each(|(&slot, &phi)| this.offer_phis(&[slot], &[phi]));
            this.statements(plan.size);
            if this.choose.percent(this.swarm.weight(Topic::Jumps, 12)) {
                this.choose.next_record();
                let late = this.near_the_end(Counter { value: counter, progression });
                this.branch(late.into(), Slots::new(), [Arm::leaving(exit), Arm::EMPTY]);
            }
            this.end_region(ending, next);
            this.frame.targets.pop();
            built = Some((counter, phis, this.frame.close_scope(), header_values));
        });
        let (counter, phis, values, header_values) = built.expect("the region was built");
        Body { region, counter, phis, values, header_values, first_value }
    }

    /// Now and then leaves the loop at an element that equals a literal.
    fn maybe_search(&mut self, element: Src, exit: usize) {
        let shape = self.type_of(element).shape().filter(|shape| shape.scalar.is_int());
        if let Some(shape) = shape.filter(|_| self.choose.percent(50)) {
            let wanted = self.literal(shape.scalar.by(1).into());
            let found = self.compare(Op::Ieq, element.lane(0), wanted);
            self.branch(found.into(), Slots::new(), [Arm::leaving(exit), Arm::EMPTY]);
        }
    }

    /// Appends the header's phis, so far with one source each, and gives the counter's value.
    fn loop_header(
        &mut self,
        plan: &Plan,
        slots: &Slots,
        entering: (BlockId, Sources),
    ) -> (Src, Sources) {
        let mut all = slots.clone();
        all.extend(plan.variable.is_none().then_some(Slot::Data(plan.progression.shape.into())));
        let phis = self.phis(&all, &[entering]);
        for (slot, &phi) in all.iter().zip(&phis) {
            if let Some(scalar) = slot.ty().data().and_then(|ty| ty.scalar()) {
                self.assume(phi, self.stored_range(scalar));
                self.publish(self.register(phi));
            }
        }
        let counter = plan.variable.map_or_else(|| phis[slots.len()], |pointer| self.load(pointer));
        self.facts_mut(counter).uniform = plan.convergent;
        (self.assume(counter, plan.progression.range(plan.progression.trips)), phis)
    }

    fn test_counter(&mut self, plan: &Plan, counter: Src, exit: usize) {
        self.choose.next_record();
        let leave = Arm::leaving(exit);
        if plan.limit.is_some() && !plan.over_array && self.choose.percent(40) {
            // A literal bound too, which is all that a compiler can count by. It ends the
            // loop no sooner, and may let the counter seem to pass the end of an array.
            let trips = plan.progression.trips + if plan.progression.step > 0 { 2 } else { 0 };
            let beyond = Progression { trips, ..plan.progression };
            let at_most = self.compare_counter(beyond, counter, None, false, true);
            self.branch(at_most.into(), Slots::new(), [leave, Arm::EMPTY]);
        }
        let done = self.choose.percent(60);
        let condition =
            self.compare_counter(plan.progression, counter, plan.limit, plan.may_skip, done);
        let arms = if done { [leave, Arm::EMPTY] } else { [Arm::EMPTY, leave] };
        self.branch(condition.into(), Slots::new(), arms);
    }

    /// Whether the counter is `done`, or is not, in one of the ways to write that.
    fn compare_counter(
        &mut self,
        progression: Progression,
        counter: Src,
        limit: Option<Src>,
        may_skip: bool,
        done: bool,
    ) -> Src {
        let Progression { shape, step, trips, .. } = progression;
        let style = self.choose.below(8);
        // Stopping short of the last value by less than a step gives the same count.
        let slack =
            if trips > 0 { self.choose.below(step.unsigned_abs() as usize) as i64 } else { 0 };
        let end = progression.after(trips);
        let (ops, bound) = match style {
            6 | 7 if !may_skip => ([Op::Ieq, Op::Ine, Op::Ieq, Op::Ine], end),
            4 | 5 if limit.is_none() && trips > 0 => {
                ([Op::Igt, Op::Ile, Op::Ilt, Op::Ige], end - (slack + 1) * step.signum())
            }
            _ => ([Op::Ige, Op::Ilt, Op::Ile, Op::Igt], end - slack * step.signum()),
        };
        let limit = limit.unwrap_or_else(|| self.int(shape, bound));
        let swapped = self.choose.percent(20);
        let op = ops[2 * usize::from((step < 0) != swapped) + usize::from(!done)];
        if swapped { self.compare(op, limit, counter) } else { self.compare(op, counter, limit) }
    }

    /// A second test of a counter, at or just before the limit of the first.
    pub(super) fn near_the_end(&mut self, counter: Counter) -> Src {
        let trips = (counter.progression.trips - self.choose.one_of(&[1, 0, 0, 1, 2])).max(0);
        let progression = Progression { trips, ..counter.progression };
        self.compare_counter(progression, counter.value, None, false, true)
    }

    /// Finishes a loop. Gives it, the values in it that dominate its merge, and the header's phis.
    fn continuing_part(
        &mut self,
        plan: &Plan,
        body: Body,
        exit: usize,
    ) -> (ConstructKind, Vec<Value>, Sources) {
        let Body { region, counter, phis, mut values, header_values, first_value } = body;
        let (next, outside) = (self.close_join(), self.frame.values.len());
        let before = |join: &Join| join.common_values.map(|count| count - outside);
        let mut visible = before(&self.frame.joins[exit]).unwrap_or(values.len());
        let shared = before(&next).unwrap_or(header_values);
        let mut break_if = None;
        let context = Context { may_jump: false, may_discard: false, ..self.context };
        let continuing = self.region(|this| {
            this.frame.reopen_scope(first_value, &values[..shared]);
            let mut sources = match next.edges.as_slice() {
                [] => next.carried.clone(),
                [(_, only)] => only.clone(),
                edges => this.phis(&next.slots, edges),
            };
            this.within(context, |this| {
                this.choose.next_record();
                let stepped = this.step_counter(plan, counter);
                sources.extend(plan.variable.is_none().then_some(stepped));
                let size = usize::from(!this.context.pure && this.choose.percent(15));
                if plan.test_at == TestAt::Bottom {
                    let Plan { progression, limit, may_skip, .. } = *plan;
                    break_if =
                        Some(this.compare_counter(progression, stepped, limit, may_skip, true));
                    visible = visible.min(shared);
                }
                this.statements(size);
                this.read_back_scope();
                match break_if {
                    Some(_) => this.add_edge(exit, true),
                    None => this.observe_leftovers(),
                }
            });
            this.close_back_edge(&phis, &sources);
            this.frame.close_scope();
        });
        values.truncate(visible);
        (ConstructKind::Loop { body: region, continuing, break_if }, values, phis)
    }

    fn step_counter(&mut self, plan: &Plan, counter: Src) -> Src {
        let Progression { step, trips, .. } = plan.progression;
        let stepped = match step < 0 && self.choose.percent(60) {
            true => self.with_int(Op::Isub, counter, -step),
            false => self.with_int(Op::Iadd, counter, step),
        };
        if let Some(pointer) = plan.variable {
            self.store_whole(pointer, stepped);
        }
        self.assume(stepped, plan.progression.range(trips))
    }

    fn close_back_edge(&mut self, phis: &[Src], sources: &[Src]) {
        for (&phi, &src) in phis.iter().zip(sources) {
            let (inst, block) = (self.facts(phi).inst, self.frame.block);
            if let InstKind::Phi(sources) = &mut self.frame.function.insts[inst].kind {
                sources.push(PhiSource { block, src });
            }
        }
    }
}
