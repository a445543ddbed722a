//! Switches, whose cases may fall through and have phis of their own.

use smallvec::SmallVec;

use super::join::{JoinIndex, Sources};
use super::jump::{Breakable, Ending, Exit};
use crate::generate::policy::Topic;
use crate::generate::policy::weights::*;
use crate::generate::{Context, Generator};
use crate::ir::{BlockId, ConstructKind, InstKind, Jump, Op, Region, Src, SwitchCase};

impl Generator<'_> {
    pub fn switch_statement(&mut self, room: usize) {
        let (count, phis) = (self.choose.one_of(SWITCH_CASES), self.choose.between(0, 2));
        let convergent = self.wants_convergence();
        let (selector, mut labels) =
            if convergent { self.uniformly(Self::selector) } else { self.selector() };
        self.choose.next_record();
        let mut falls: SmallVec<[bool; 4]> =
            (0..count).map(|_| self.chance(FALL_THROUGH)).collect();
        let is_exhaustive = count > 0
            && self.context.may_jump
            && self.topic_chance(Topic::Unreachable, EXHAUSTIVE_SWITCH);
        if is_exhaustive {
            falls[count - 1] = false;
        }
        let kinds = self.draw_phi_kinds(phis);
        // A case that the previous case falls into starts with phis. `direct` holds their sources
        // for the edge that comes straight from the selector.
        let direct =
            falls.contains(&true).then(|| kinds.iter().map(|&kind| self.source(kind)).collect());
        let exit = self.open_merge(kinds);
        let direct = (self.draft.block, direct.unwrap_or_default());

        self.control.frame.breakables.push(Breakable {
            exit,
            next: None,
            counter: None,
            convergent,
        });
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
        let mut cases = Vec::<SwitchCase>::new();
        for falls_through in falls {
            let spare = labels.len() + cases.len() > count;
            let taken = 1 + usize::from(spare && self.chance(TWO_LABELS));
            let values = labels.drain(..taken).collect();
            cases.push(SwitchCase { values, body: arm(self, falls_through), falls_through });
        }
        let default = if is_exhaustive {
            cases[0].values.extend(labels);
            self.region(|this| this.effect(InstKind::Jump(Jump::Unreachable)))
        } else {
            arm(self, false)
        };
        self.control.frame.breakables.pop();
        self.append_construct(ConstructKind::Switch { selector, cases, default });
        let join = self.close_join();
        let phis = self.phis(&join.kinds, &join.edges);
        self.offer_phis(&join.kinds, &phis);
    }

    /// A selector, and the four values that it may have, in some order.
    fn selector(&mut self) -> (Src, SmallVec<[u32; 4]>) {
        let mut selector = if self.chance(LITERAL_SELECTOR) {
            let (shape, value) = (self.index_shape(), self.choose.between(0, 3));
            self.int(shape, value)
        } else {
            let word = self.varying_word();
            self.with_int(Op::Iand, word, 3)
        };
        let first = self.choose.weighted(FIRST_LABELS);
        if first != 0 {
            selector = self.with_int(Op::Iadd, selector, first);
        }
        let order = self.choose.between(0, 3);
        (selector, (0..4).map(|index| (index ^ order).wrapping_add_signed(first)).collect())
    }

    /// Builds one case. If it `falls` through, also gives its edge into the next.
    fn switch_arm(
        &mut self,
        exit: JoinIndex,
        incoming: &[(BlockId, Sources)],
        falls: bool,
        room: usize,
    ) -> (Region, Vec<(BlockId, Sources)>) {
        let kinds = self.control.frame.joins[exit].kinds.clone();
        let next = self.open_join(kinds.clone());
        let region = self.region(|this| {
            this.choose.next_record();
            this.open_scope();
            let (size, mut ending) = (this.arm_size(room / 2), this.draw_ending());
            if !falls && ending == Ending::Fall && this.chance(NEEDLESS_BREAK) {
                ending = Ending::Jump(Exit::Break(exit));
            }
            let phis = this.phis(&kinds, incoming);
            this.offer_phis(&kinds, &phis);
            this.statements(size);
            this.end_region(ending, if falls { next } else { exit });
            this.close_scope();
        });
        (region, self.close_join().edges)
    }
}
