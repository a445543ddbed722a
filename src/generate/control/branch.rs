//! The forms of `if`.

use smallvec::SmallVec;

use super::join::{JoinIndex, PhiKind, PhiKinds, Sources};
use super::jump::{Ending, Exit};
use crate::generate::memory::{Goal, Purpose};
use crate::generate::policy::weights::*;
use crate::generate::policy::when;
use crate::generate::values::Test;
use crate::generate::{Context, Generator};
use crate::ir::{ConstructKind, Op, Src};

/// The plan for one side of an `if`.
#[derive(Clone, Copy)]
pub struct Arm {
    pub size: usize,
    pub ending: Ending,
}

impl Arm {
    pub const EMPTY: Self = Self { size: 0, ending: Ending::Fall };

    /// An arm that only breaks to this join.
    pub fn leaving(join: JoinIndex) -> Self {
        Self { size: 0, ending: Ending::Jump(Exit::Break(join)) }
    }
}

impl Generator<'_> {
    /// The context inside a construct that branches on `selector`.
    pub fn inside(&self, selector: Src) -> Context {
        let converged = self.context.converged && self.facts(selector).uniform;
        Context { converged, ..self.context.deeper() }
    }

    /// A size for a nested region.
    pub fn arm_size(&mut self, room: usize) -> usize {
        self.choose.weighted(ARM_SIZES).min(room)
    }

    pub fn if_statement(&mut self, room: usize) {
        let pure = self.context.pure || self.chance(PURE_IF);
        let count = self.choose.weighted(&[(when(!pure, 5), 0), (5, 1), (2, 2), (1, 3)]);
        let arms = [BUSY_THEN, BUSY_ELSE].map(|busy| {
            if !self.chance(busy) {
                Arm::EMPTY
            } else if pure {
                Arm { size: self.choose.below(2), ending: Ending::Fall }
            } else {
                Arm { size: self.arm_size(room).max(1), ending: self.draw_ending() }
            }
        });
        let test = if self.wants_convergence() { self.uniformly(Self::test) } else { self.test() };
        self.choose.next_record();
        let kinds = self.draw_phi_kinds(count.max(u32::from(arms[0].size + arms[1].size == 0)));
        self.within(Context { pure, ..self.context }, |this| this.branch(test, kinds, arms));
        self.maybe_branch_on_flag();
    }

    /// If the newest leftover is a `bool`, such as the phi of a construct, usually appends an `if`
    /// on it. That `bool` is then used only as a condition.
    pub fn maybe_branch_on_flag(&mut self) {
        if !self.context.pure
            && self.chance(BRANCH_ON_PHI)
            && let Some(flag) = self.values.take_newest_flag()
        {
            self.only_if(flag, |this| this.statements(1));
        }
    }

    /// Appends an `if`, and a phi of each of `kinds` after it.
    pub fn branch(&mut self, test: Test, kinds: PhiKinds, arms: [Arm; 2]) {
        let join = self.open_merge(kinds);
        let mut surviving = Vec::new();
        let [then, otherwise] = self.within(self.inside(test.condition), |this| {
            [(arms[0], test.proves), (arms[1], None)].map(|(arm, proves)| {
                this.region(|this| {
                    this.open_scope();
                    if let Some((guarded, range)) = proves {
                        this.values.refine(guarded, range);
                        this.use_guarded(guarded);
                    }
                    this.statements(arm.size);
                    let falls = this.end_region(arm.ending, join);
                    let values = this.close_scope();
                    if falls {
                        surviving = values;
                    }
                })
            })
        });
        self.append_construct(ConstructKind::If { condition: test.condition, then, otherwise });
        let join = self.close_join();
        if join.edges.len() == 1 {
            // Only one arm reaches the merge block, so that arm's values dominate what follows.
            self.values.show_all(&surviving);
        }
        let phis = self.phis(&join.kinds, &join.edges);
        self.offer_phis(&join.kinds, &phis);
    }

    /// Divides or indexes by a value that is safe only because of the branch around this point.
    fn use_guarded(&mut self, guarded: Src) {
        let value = if self.range(guarded).lo > 0.0 {
            let ops = self.policy.ops & (Op::Idiv | Op::Irem);
            self.choose.member(ops).map(|op| {
                let dividend = self.leaf(self.type_of(guarded));
                self.guarded(op, self.type_of(guarded), &mut [dividend, guarded])
            })
        } else {
            let goal = Goal::Indexed(self.range(guarded).hi as u32 + 1);
            self.find_path(Purpose::Read, goal).map(|path| {
                let path = self.indexed_by(path, guarded);
                self.load_path(path)
            })
        };
        if let Some(value) = value {
            self.leave_over(value);
        }
    }

    /// An `if` with only a `then` side, built by `body`.
    pub fn only_if(&mut self, condition: Src, body: impl FnOnce(&mut Self)) {
        let then = self.within(self.inside(condition), |this| {
            this.region(|this| {
                this.open_scope();
                body(this);
                this.read_back_scope();
                this.observe_leftovers();
                this.close_scope();
            })
        });
        let otherwise = self.region(|_| {});
        self.append_construct(ConstructKind::If { condition, then, otherwise });
    }

    /// A hidden phi of what `value` makes on each side of an `if`. The sides have no scopes, so
    /// `value` must not make anything visible.
    pub fn diamond(
        &mut self,
        condition: Src,
        mut value: impl FnMut(&mut Self, bool) -> Src,
    ) -> Src {
        let mut edges = SmallVec::<[_; 2]>::new();
        let [then, otherwise] = [true, false].map(|taken| {
            self.region(|this| {
                let source = value(this, taken);
                edges.push((this.draft.block, Sources::from_slice(&[source])));
            })
        });
        self.append_construct(ConstructKind::If { condition, then, otherwise });
        self.phis(&[PhiKind::Data(self.type_of(edges[0].1[0]))], &edges)[0]
    }
}
