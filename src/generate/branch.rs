//! `if`, `switch`, and jumps.

use smallvec::SmallVec;

use super::choices::when;
use super::condition::Test;
use super::join::{Slot, Slots, Sources, Target};
use super::place::{Goal, Purpose};
use super::swarm::Topic;
use super::{Context, Generator};
use crate::ir::{
    BlockId, ConstructKind, InstKind, Jump, Op, Region, Scalar, Src, Stage, SwitchCase, Value,
};

/// Where a jump leads.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Exit {
    /// To the join with this index.
    Break(usize),
    Continue(usize),
    Return,
    Discard,
}

/// How a region ends.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    Fall,
    Jump(Exit),
    /// In any jump that is allowed there.
    AnyJump,
    /// In an `if` whose arms both jump, and then code that cannot be reached.
    Fork,
}

/// The plan for one side of an `if`.
#[derive(Clone, Copy)]
pub(super) struct Arm {
    pub size: usize,
    pub ending: Ending,
}

impl Arm {
    pub const EMPTY: Self = Self { size: 0, ending: Ending::Fall };

    /// An arm that only breaks to this join.
    pub fn leaving(join: usize) -> Self {
        Self { size: 0, ending: Ending::Jump(Exit::Break(join)) }
    }
}

impl Generator<'_> {
    /// Whether all of a workgroup, or of a quad, is here together.
    pub(super) fn is_converged(&self) -> bool {
        self.context.converged && !self.frame.diverged
    }

    /// Whether to keep the next construct uniform, so that barriers and derivatives can go in it.
    pub(super) fn wants_convergence(&mut self) -> bool {
        let derivatives = self.may_take_derivatives()
            && (self.swarm.has(Topic::Derivatives) || self.swarm.has(Topic::Textures));
        (derivatives || self.swarm.has(Topic::Barriers))
            && self.is_converged()
            && self.choose.percent(25)
    }

    /// The context within a construct whose way depends on `selector`.
    fn inside(&self, selector: Src) -> Context {
        let converged = self.context.converged && self.facts(selector).uniform;
        Context { converged, depth: self.context.depth + 1, ..self.context }
    }

    /// A size for a nested region.
    pub(super) fn share_of(&mut self, room: usize) -> usize {
        self.choose.weighted(&[(1, 0), (6, 1), (5, 8), (3, 16), (1, 36)]).min(room)
    }

    pub(super) fn draw_ending(&mut self) -> Ending {
        self.choose.weighted(&[
            (40, Ending::Fall),
            (
                self.swarm.weight(Topic::Jumps, 3 + 3 * self.frame.targets.len() as u32),
                Ending::AnyJump,
            ),
            (self.swarm.weight(Topic::DeadCode, 2), Ending::Fork),
        ])
    }

    pub(super) fn if_statement(&mut self, room: usize) {
        // An `if` without effects is what passes flatten, delete and hoist from.
        let pure = self.context.pure || self.choose.percent(25);
        let count = self.choose.weighted(&[(when(!pure, 5), 0), (5, 1), (2, 2), (1, 3)]);
        let arms = [80, 55].map(|percent| match self.choose.percent(percent) {
            true if pure => Arm { size: self.choose.below(2), ending: Ending::Fall },
            true => Arm { size: self.share_of(room).max(1), ending: self.draw_ending() },
            false => Arm::EMPTY,
        });
        let test = if self.wants_convergence() { self.uniformly(Self::test) } else { self.test() };
        self.choose.next_record();
        let slots = self.draw_slots(count.max(u32::from(arms[0].size + arms[1].size == 0)));
        self.within(Context { pure, ..self.context }, |this| this.branch(test, slots, arms));
        self.maybe_branch_on_unused();
    }

    /// Mostly makes a condition the only use of a `bool` that a construct has just given.
    pub(super) fn maybe_branch_on_unused(&mut self) {
        let is_flag = |value: &mut Value| value.ty == Scalar::Bool.into();
        if !self.context.pure
            && self.choose.percent(70)
            && let Some(flag) = self.frame.unused.pop_if(is_flag)
        {
            self.only_if(flag.src(), |this| this.statements(1));
        }
    }

    /// Appends an `if` with a phi for each slot.
    pub(super) fn branch(&mut self, test: Test, slots: Slots, arms: [Arm; 2]) {
        let join = self.open_merge(slots);
        let mut surviving = Vec::new();
        let [then, otherwise] = self.within(self.inside(test.condition), |this| {
            [(arms[0], test.proves), (arms[1], None)].map(|(arm, proves)| {
                this.region(|this| {
                    this.frame.open_scope();
                    if let Some((guarded, range)) = proves {
                        this.frame.refine(guarded, range);
                        this.use_guarded(guarded);
                    }
                    this.statements(arm.size);
                    let falls = this.end_region(arm.ending, join);
                    let values = this.frame.close_scope();
                    if falls {
                        surviving = values;
                    }
                })
            })
        });
        self.append_construct(ConstructKind::If { condition: test.condition, then, otherwise });
        let join = self.close_join();
        if join.edges.len() == 1 {
            // The other arm jumped away, so this one dominates what follows.
            self.frame.values.extend(surviving);
        }
        let phis = self.phis(&join.slots, &join.edges);
        self.offer_phis(&join.slots, &phis);
    }

    /// Uses a value in a way that only the branch around it makes safe.
    fn use_guarded(&mut self, guarded: Src) {
        let value = if self.range(guarded).lo > 0.0 {
            let ops = self.swarm.ops & (Op::Idiv | Op::Irem);
            self.choose.member(ops).map(|op| {
                let dividend = self.leaf(self.type_of(guarded));
                self.guarded(op, self.type_of(guarded), &mut [dividend, guarded])
            })
        } else {
            let path =
                self.find_path(Purpose::Read, Goal::Indexed(self.range(guarded).hi as u32 + 1));
            path.map(|path| {
                let path = self.indexed_by(path, guarded);
                self.load_path(path)
            })
        };
        if let Some(value) = value {
            self.leave_unused(value);
        }
    }

    /// Ends the innermost scope's region, and says whether it falls to `join`.
    pub(super) fn end_region(&mut self, ending: Ending, join: usize) -> bool {
        if ending == Ending::Fork {
            self.fork();
        }
        self.read_back_scope();
        let exit = match ending {
            Ending::Jump(exit) => Some(exit),
            Ending::AnyJump => self.draw_exit(),
            Ending::Fall | Ending::Fork => None,
        };
        match exit {
            Some(exit) => self.jump(exit),
            None => self.add_edge(join, true),
        }
        exit.is_none()
    }

    /// Jumps away on both sides of an `if`, where that is allowed, and follows it with dead code.
    pub(super) fn fork(&mut self) {
        let divergent = Context { converged: false, ..self.context };
        let exits = self.within(divergent, |this| [this.draw_exit(), this.draw_exit()]);
        if let [Some(first), Some(second)] = exits {
            self.choose.next_record();
            self.read_back_scope();
            self.observe_leftovers();
            let arms = [first, second].map(|exit| Arm { size: 0, ending: Ending::Jump(exit) });
            let condition = self.condition();
            self.branch(condition.into(), Slots::new(), arms);
            let size = self.choose.below(2);
            self.statements(size);
        }
    }

    /// A jump that leaves no barrier or derivative to only some invocations.
    fn draw_exit(&mut self) -> Option<Exit> {
        let targets = &self.frame.targets;
        let may_leave = |first: usize| {
            self.context.may_jump
                && (self.is_converged() || targets[first..].iter().all(|target| !target.convergent))
        };
        let mut exits = SmallVec::<[(u32, Exit); 4]>::new();
        if let Some(last) = targets.last().filter(|_| may_leave(targets.len() - 1)) {
            exits.push((6, Exit::Break(last.exit)));
        }
        if let Some(index) = targets.iter().rposition(|target| target.counter.is_some())
            && let Some(next) = targets[index].next.filter(|_| may_leave(index))
        {
            exits.push((6, Exit::Continue(next)));
        }
        // Ending an invocation early would leave most of a long program unrun.
        let late = self.size.saturating_sub(self.spent) < 120;
        if may_leave(0) && (self.context.in_callee || late) {
            exits.push((if self.context.in_callee { 10 } else { 4 }, Exit::Return));
        }
        if self.context.may_discard && self.swarm.has(Topic::Discard) && late {
            exits.push((6, Exit::Discard));
        }
        (!exits.is_empty()).then(|| self.choose.weighted(&exits))
    }

    fn jump(&mut self, exit: Exit) {
        let jump = match exit {
            Exit::Break(join) | Exit::Continue(join) => {
                self.add_edge(join, true);
                if exit == Exit::Break(join) { Jump::Break } else { Jump::Continue }
            }
            Exit::Return => {
                let jump = self.return_jump();
                self.frame.diverged |= !self.context.converged;
                jump
            }
            Exit::Discard => {
                (self.discarded, self.frame.discards) = (true, true);
                Jump::Discard
            }
        };
        self.effect(InstKind::Jump(jump));
    }

    /// Computes the function's result, and finds a use for what the scope leaves unused.
    pub(super) fn return_jump(&mut self) -> Jump {
        let result = self.frame.function.result.map(|ty| {
            self.choose.next_record();
            let value = self.any_expression(ty);
            self.storable(value)
        });
        self.observe_leftovers();
        Jump::Return(result)
    }

    /// A jump under a condition that is mostly false.
    pub(super) fn exit_statement(&mut self) -> Option<()> {
        let uniform =
            self.is_converged() && self.frame.targets.iter().any(|target| target.convergent);
        let context = Context { converged: uniform, ..self.context };
        let exit = self.within(context, Self::draw_exit)?;
        let arm = Arm { size: self.choose.below(2), ending: Ending::Jump(exit) };
        let condition = match uniform {
            true => self.uniformly(Self::rare_condition),
            false => self.rare_condition(),
        };
        if self.choose.percent(20) {
            let stays = self.same(Op::Not, &[condition]);
            let other = Arm { size: self.choose.below(2), ending: Ending::Fall };
            self.branch(stays.into(), Slots::new(), [other, arm]);
        } else {
            self.branch(condition.into(), Slots::new(), [arm, Arm::EMPTY]);
        }
        Some(())
    }

    /// An `if` with only a `then` side, built by `body`.
    pub(super) fn only_if(&mut self, condition: Src, body: impl FnOnce(&mut Self)) {
        let then = self.within(self.inside(condition), |this| {
            this.region(|this| {
                this.frame.open_scope();
                body(this);
                this.read_back_scope();
                this.observe_leftovers();
                this.frame.close_scope();
            })
        });
        let otherwise = self.region(|_| {});
        self.append_construct(ConstructKind::If { condition, then, otherwise });
    }

    /// An unpublished phi of what `value` makes on each side of an `if`, from private values only.
    pub(super) fn diamond(
        &mut self,
        condition: Src,
        mut value: impl FnMut(&mut Self, bool) -> Src,
    ) -> Src {
        let mut edges = SmallVec::<[_; 2]>::new();
        let [then, otherwise] = [true, false].map(|taken| {
            self.region(|this| {
                let source = value(this, taken);
                edges.push((this.frame.block, Sources::from_slice(&[source])));
            })
        });
        self.append_construct(ConstructKind::If { condition, then, otherwise });
        self.phis(&[Slot::Data(self.type_of(edges[0].1[0]))], &edges)[0]
    }

    pub(super) fn switch_statement(&mut self, room: usize) {
        let (count, phis) = (self.choose.one_of(&[1, 2, 2, 2, 3, 3, 0]), self.choose.between(0, 2));
        let convergent = self.wants_convergence();
        let (selector, mut labels) =
            if convergent { self.uniformly(Self::selector) } else { self.selector() };
        self.choose.next_record();
        let falls: SmallVec<[bool; 4]> = (0..count).map(|_| self.choose.percent(30)).collect();
        let slots = self.draw_slots(phis);
        // What the phis of an arm that is fallen into take when the switch goes straight to it.
        let direct =
            falls.contains(&true).then(|| slots.iter().map(|&slot| self.source(slot)).collect());
        let exit = self.open_merge(slots);
        let direct = (self.frame.block, direct.unwrap_or_default());

        self.frame.targets.push(Target { exit, next: None, counter: None, convergent });
        let context = Context { converged: convergent, ..self.inside(selector) };
        let mut incoming = Vec::new();
        let mut arm = |this: &mut Self, falls| {
            if !incoming.is_empty() {
                incoming.insert(0, direct.clone());
            }
            let (region, edges) =
                this.within(context, |this| this.switch_arm(exit, &incoming, falls, room));
            incoming = edges;
            region
        };
        let mut cases = Vec::new();
        for falls_through in falls {
            let spare = labels.len() + cases.len() > count;
            let taken = 1 + usize::from(spare && self.choose.percent(25));
            let values = labels.drain(..taken).collect();
            cases.push(SwitchCase { values, body: arm(self, falls_through), falls_through });
        }
        let default = arm(self, false);
        self.frame.targets.pop();
        self.append_construct(ConstructKind::Switch { selector, cases, default });
        let join = self.close_join();
        let phis = self.phis(&join.slots, &join.edges);
        self.offer_phis(&join.slots, &phis);
    }

    /// A selector, and the four values that it may have, in some order.
    fn selector(&mut self) -> (Src, SmallVec<[u32; 4]>) {
        let mut selector = if self.choose.percent(18) {
            let (shape, value) = (self.index_shape(), self.choose.between(0, 3));
            self.int(shape, value)
        } else {
            let word = self.varying_word();
            self.with_int(Op::Iand, word, 3)
        };
        let first = self.choose.weighted(&[(8, 0), (1, -2), (1, i32::MAX - 1)]);
        if first != 0 {
            selector = self.with_int(Op::Iadd, selector, first);
        }
        let order = self.choose.between(0, 3);
        (selector, (0..4).map(|index| (index ^ order).wrapping_add_signed(first)).collect())
    }

    /// One arm, and its edge into the next if it `falls` there.
    fn switch_arm(
        &mut self,
        exit: usize,
        incoming: &[(BlockId, Sources)],
        falls: bool,
        room: usize,
    ) -> (Region, Vec<(BlockId, Sources)>) {
        let slots = self.frame.joins[exit].slots.clone();
        let next = self.open_join(slots.clone());
        let region = self.region(|this| {
            this.choose.next_record();
            this.frame.open_scope();
            let (size, mut ending) = (this.share_of(room / 2), this.draw_ending());
            if !falls && ending == Ending::Fall && this.choose.percent(25) {
                ending = Ending::Jump(Exit::Break(exit));
            }
            let phis = this.phis(&slots, incoming);
            this.offer_phis(&slots, &phis);
            this.statements(size);
            this.end_region(ending, if falls { next } else { exit });
            this.frame.close_scope();
        });
        (region, self.close_join().edges)
    }

    /// Whether a derivative is defined here.
    pub(super) fn may_take_derivatives(&self) -> bool {
        self.case.module.stage == Stage::Fragment && self.is_converged() && !self.discarded
    }
}
