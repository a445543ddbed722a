//! Loops. Every loop ends, because it has a counter that nothing else writes.
//!
//! ```text
//! loop {
//!   phis of the carried values and the counter        `loop_header`
//!   test of the counter, at the top or in the middle  `test_counter`
//!   statements, which may break or continue           `loop_body`
//! } continuing {
//!   phis of what each `continue` brings               `continuing_part`
//!   step of the counter
//! } break_if                                          if the test is at the bottom
//! phis of what each `break` brings
//! ```

use super::branch::Arm;
use super::counter::{Counter, Progression};
use super::join::{Join, JoinIndex, PhiKind, PhiKinds, Sources};
use super::jump::{Breakable, Ending};
use crate::generate::policy::weights::*;
use crate::generate::policy::{Topic, when};
use crate::generate::{Context, Generator};
use crate::ir::{BlockId, ConstructKind, InstKind, Op, PhiSource, Region, Src, Value, ValueId};

/// Where a loop tests its counter.
#[derive(Clone, Copy, PartialEq)]
enum TestAt {
    Top,
    Middle,
    /// In `break_if`, after the step.
    Bottom,
}

/// The choices for one loop that are made before its body is built.
struct Plan {
    progression: Progression,
    /// The counter's first value.
    start: Src,
    test_at: TestAt,
    /// What the counter is compared with, unless that is a literal.
    limit: Option<Src>,
    /// Whether the counter may pass `limit` without being equal to it.
    may_skip: bool,
    /// The local that holds the counter, unless a phi does.
    variable: Option<Value>,
    /// About how many instructions the body has.
    size: usize,
    /// Whether all invocations run each iteration together.
    convergent: bool,
    /// Whether the loop is a plain walk over an array, the kind that compilers analyse most.
    over_array: bool,
}

/// A loop whose body is built.
struct Body {
    region: Region,
    counter: Src,
    phis: Sources,
    /// The visible values that the body defines outside its nested constructs.
    values: Vec<Value>,
    /// How many of `values`, at the front, come from the loop's header.
    header_values: usize,
    first_value: ValueId,
}

impl Generator<'_> {
    pub fn loop_statement(&mut self, room: usize) {
        let pure = self.context.pure || self.chance(PURE_LOOP);
        // `carried` is the number of phis in the header, and `exits` the number after the loop. A
        // pure loop always has a header phi, since phis are its only way to affect the result.
        let carried = self.choose.weighted(&[(when(!pure, 4), 0), (5, 1), (5, 2), (2, 3), (1, 4)]);
        let exits = self.choose.weighted(&[(if pure { 16 } else { 7 }, 0), (3, 1), (1, 2)]);
        let plan = self.plan_loop(room, pure);
        self.choose.next_record();
        let (kinds, exit_kinds) = (self.draw_phi_kinds(carried), self.draw_phi_kinds(exits));
        self.choose.next_record();
        let mut first = Sources::new();
        for &kind in &kinds {
            let source = self.source(kind);
            first.push(self.carriable(kind, source));
        }
        match plan.variable {
            Some(pointer) => self.store_whole(pointer, plan.start),
            None => first.push(plan.start),
        }

        let entering = (self.draft.block, first);
        let exit = self.open_join(exit_kinds);
        let context = Context {
            pure,
            converged: plan.convergent,
            may_discard: self.context.may_discard && !plan.convergent,
            repeats: self.context.repeats * plan.progression.trips.max(1) as usize,
            ..self.context.deeper()
        };
        let (construct, visible, phis) = self.within(context, |this| {
            let body = this.loop_body(&plan, &kinds, entering, exit);
            this.continuing_part(&plan, body, exit)
        });
        self.append_construct(construct);
        let join = self.close_join();
        let exit_phis = self.phis(&join.kinds, &join.edges);
        self.values.show_all(&visible);
        // Use the header's phis after the loop. This catches an out-of-SSA pass that overwrites a
        // phi's register too early.
        for (kind, phi) in kinds.iter().zip(phis) {
            if matches!(kind, PhiKind::Data(_)) {
                self.leave_over(phi);
            }
        }
        if !pure
            && self.chance(USE_AFTER_LOOP)
            && let Some(late) = visible.last()
        {
            self.leave_over(late.src());
        }
        self.offer_phis(&join.kinds, &exit_phis);
        self.maybe_branch_on_flag();
    }

    /// Chooses how a loop counts, and appends its first value and its limit.
    fn plan_loop(&mut self, room: usize, pure: bool) -> Plan {
        let array_walks = self.policy.weight(Topic::Aggregates, ARRAY_WALK).min(MOST_ARRAY_WALKS);
        if !pure && self.chance(array_walks) {
            return self.plan_array_walk();
        }
        let convergent = self.wants_convergence();
        let test_at =
            self.choose.weighted(&[(6, TestAt::Top), (1, TestAt::Middle), (3, TestAt::Bottom)]);
        let mut progression = self.draw_progression(i64::from(test_at == TestAt::Bottom));
        let Progression { shape, start, step, trips } = progression;
        let small = start.abs() < 64;
        let in_memory = !pure && self.policy.has(Topic::Locals) && self.chance(COUNTER_IN_MEMORY);
        let size =
            if pure { self.choose.below(2) } else { self.choose.one_of(LOOP_SIZES).min(room) };
        // The limit is an opaque number, or varies between invocations, or is a literal.
        let (limit, may_skip) = match self.choose.below(10) {
            6 | 7 if small => {
                (Some(self.opaque(shape.scalar, progression.after(trips) as i32)), false)
            }
            8 | 9 if small && step > 0 && !convergent => {
                let word = self.varying_word();
                let spread = self.with_int(Op::Iand, word, 3);
                let spread = self.convert(spread, shape.scalar);
                let least = progression.after((trips - 2).max(0));
                progression.trips = (trips - 2).max(0) + 3;
                (Some(self.with_int(Op::Iadd, spread, least)), true)
            }
            _ => (None, false),
        };
        let start = if small && self.chance(OPAQUE_START) {
            self.opaque(shape.scalar, start as i32)
        } else {
            self.int(shape, start)
        };
        let variable = in_memory.then(|| self.fresh_local(shape.into()));
        let over_array = false;
        Plan {
            progression,
            start,
            test_at,
            limit,
            may_skip,
            variable,
            size,
            convergent,
            over_array,
        }
    }

    /// Plans `for (i = 0; i < n; i++)` over an array, where `n` is opaque. A compiler may then guess
    /// the number of trips from the length of the array.
    fn plan_array_walk(&mut self) -> Plan {
        let (shape, trips) = (self.index_shape(), self.choose.between(3, 4));
        Plan {
            progression: Progression { shape, start: 0, step: 1, trips: trips.into() },
            test_at: TestAt::Top,
            limit: Some(self.opaque(shape.scalar, trips as i32)),
            start: self.int(shape, 0),
            may_skip: false,
            variable: None,
            size: self.choose.one_of(&[0, 1, 8]),
            convergent: false,
            over_array: true,
        }
    }

    /// Builds the body, and leaves the join of its continuing part open.
    fn loop_body(
        &mut self,
        plan: &Plan,
        kinds: &PhiKinds,
        entering: (BlockId, Sources),
        exit: JoinIndex,
    ) -> Body {
        let (next, outside) = (self.open_join(kinds.clone()), self.values.visible().len());
        let (mut built, first_value) = (None, ValueId::from_u32(self.draft.function.value_count));
        let region = self.region(|this| {
            this.open_scope();
            let (counter, phis) = this.loop_header(plan, kinds, entering);
            let header_values = this.values.visible().len() - outside;
            this.control.frame.joins[next].carried = Sources::from_slice(&phis[..kinds.len()]);
            let progression = plan.progression;
            this.control.frame.breakables.push(Breakable {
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
            this.values.refine(counter, progression.range(progression.trips - 1));
            let innermost = this.control.frame.breakables.last_mut();
            innermost.expect("the loop was just pushed").next = Some(next);
            this.choose.next_record();
            if !this.context.pure
                && (plan.over_array || this.topic_chance(Topic::Aggregates, VISIT_ELEMENT))
                && let Some(element) = this.visit_element(counter)
                && !plan.convergent
            {
                this.maybe_search(element, exit);
            }
            let ending = if this.choose.flip() { this.draw_ending() } else { Ending::Fall };
            for (&kind, &phi) in kinds.iter().zip(&phis) {
                match kind {
                    PhiKind::Data(_) => {}
                    PhiKind::Whole(_) => this.use_whole(phi),
                    PhiKind::Pointer(pointer) => this.offer_pointer(this.register(phi), pointer),
                }
            }
            this.statements(plan.size);
            if this.topic_chance(Topic::Jumps, LATE_EXIT) {
                this.choose.next_record();
                let late = this.near_the_end(Counter { value: counter, progression });
                this.break_if(late, exit);
            }
            this.end_region(ending, next);
            this.control.frame.breakables.pop();
            built = Some((counter, phis, this.close_scope(), header_values));
        });
        let (counter, phis, values, header_values) = built.expect("the region was built");
        Body { region, counter, phis, values, header_values, first_value }
    }

    fn break_if(&mut self, condition: Src, exit: JoinIndex) {
        self.branch(condition.into(), PhiKinds::new(), [Arm::leaving(exit), Arm::EMPTY]);
    }

    /// Now and then leaves the loop at an element that equals a literal.
    fn maybe_search(&mut self, element: Src, exit: JoinIndex) {
        let shape = self.type_of(element).shape().filter(|shape| shape.scalar.is_int());
        if let Some(shape) = shape.filter(|_| self.choose.flip()) {
            let wanted = self.literal(shape.scalar.by(1).into());
            let found = self.compare(Op::Ieq, element.lane(0), wanted);
            self.break_if(found, exit);
        }
    }

    /// Appends the header's phis, so far with one source each, and gives the counter's value.
    fn loop_header(
        &mut self,
        plan: &Plan,
        kinds: &PhiKinds,
        entering: (BlockId, Sources),
    ) -> (Src, Sources) {
        let mut all = kinds.clone();
        if plan.variable.is_none() {
            all.push(PhiKind::Data(plan.progression.shape.into()));
        }
        let phis = self.phis(&all, &[entering]);
        for (kind, &phi) in all.iter().zip(&phis) {
            if let Some(scalar) = kind.ty().data().and_then(|ty| ty.scalar()) {
                self.assume(phi, self.stored_range(scalar));
                self.values.show(self.register(phi));
            }
        }
        let counter = plan.variable.map_or_else(|| phis[kinds.len()], |pointer| self.load(pointer));
        self.facts_mut(counter).uniform = plan.convergent;
        (self.assume(counter, plan.progression.range(plan.progression.trips)), phis)
    }

    fn test_counter(&mut self, plan: &Plan, counter: Src, exit: JoinIndex) {
        self.choose.next_record();
        if plan.limit.is_some() && !plan.over_array && self.chance(EXTRA_LITERAL_BOUND) {
            // A compiler can count trips only by a literal bound, so add one. It ends the loop no
            // sooner than `plan.limit`, and may make the counter seem to overrun an array.
            let trips = plan.progression.trips + if plan.progression.step > 0 { 2 } else { 0 };
            let beyond = Progression { trips, ..plan.progression };
            let at_most = self.compare_counter(beyond, counter, None, false, true);
            self.break_if(at_most, exit);
        }
        let done = self.chance(TEST_FOR_DONE);
        let condition =
            self.compare_counter(plan.progression, counter, plan.limit, plan.may_skip, done);
        let leave = Arm::leaving(exit);
        let arms = if done { [leave, Arm::EMPTY] } else { [Arm::EMPTY, leave] };
        self.branch(condition.into(), PhiKinds::new(), arms);
    }

    /// Builds the continuing part. Gives the finished loop, the body's values that dominate the
    /// merge block, and the header's phis.
    fn continuing_part(
        &mut self,
        plan: &Plan,
        body: Body,
        exit: JoinIndex,
    ) -> (ConstructKind, Vec<Value>, Sources) {
        let Body { region, counter, phis, mut values, header_values, first_value } = body;
        let (next, outside) = (self.close_join(), self.values.visible().len());
        let before = |join: &Join| join.common_values.map(|count| count - outside);
        // A value of the body is visible after the loop if it dominates every exit, and in the
        // continuing part if it dominates every edge into that.
        let mut visible = before(&self.control.frame.joins[exit]).unwrap_or(values.len());
        let shared = before(&next).unwrap_or(header_values);
        let mut break_if = None;
        let context = Context { may_jump: false, may_discard: false, ..self.context };
        let continuing = self.region(|this| {
            this.open_scope();
            this.values.continue_scope(first_value, &values[..shared]);
            let mut sources = match next.edges.as_slice() {
                [] => next.carried.clone(),
                [(_, only)] => only.clone(),
                edges => this.phis(&next.kinds, edges),
            };
            this.within(context, |this| {
                this.choose.next_record();
                let stepped = this.step_counter(plan, counter);
                if plan.variable.is_none() {
                    sources.push(stepped);
                }
                let size = usize::from(!this.context.pure && this.chance(BUSY_CONTINUING));
                if plan.test_at == TestAt::Bottom {
                    let Plan { progression, limit, may_skip, .. } = *plan;
                    break_if =
                        Some(this.compare_counter(progression, stepped, limit, may_skip, true));
                    visible = visible.min(shared);
                }
                this.statements(size);
                this.read_back_scope();
                match break_if {
                    Some(_) => this.add_edge(exit),
                    None => this.observe_leftovers(),
                }
            });
            this.close_back_edge(&phis, &sources);
            this.close_scope();
        });
        values.truncate(visible);
        (ConstructKind::Loop { body: region, continuing, break_if }, values, phis)
    }

    fn step_counter(&mut self, plan: &Plan, counter: Src) -> Src {
        let stepped = self.stepped(plan.progression, counter);
        if let Some(pointer) = plan.variable {
            self.store_whole(pointer, stepped);
        }
        stepped
    }

    /// Gives each phi of the header its second source, from the end of the continuing part.
    pub fn close_back_edge(&mut self, phis: &[Src], sources: &[Src]) {
        for (&phi, &src) in phis.iter().zip(sources) {
            let (inst, block) = (self.facts(phi).inst, self.draft.block);
            if let InstKind::Phi(sources) = &mut self.draft.function.insts[inst].kind {
                sources.push(PhiSource { block, src });
            }
        }
    }
}
