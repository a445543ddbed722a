//! How regions end: `break`, `continue`, `return`, `discard` and `unreachable`.

use smallvec::SmallVec;

use super::branch::Arm;
use super::counter::Counter;
use super::join::{JoinIndex, PhiKinds};
use crate::generate::policy::Topic;
use crate::generate::policy::weights::*;
use crate::generate::values::is_whole;
use crate::generate::{Context, Generator};
use crate::ir::{InstKind, Jump, Op, Scalar, Src};

/// Where a jump leads.
#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Break(JoinIndex),
    Continue(JoinIndex),
    Return,
    Discard,
    Unreachable,
}

/// How a region ends.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    /// Control goes on to what follows the region.
    Fall,
    Jump(Exit),
    /// The region ends in a random jump, if any is allowed there.
    AnyJump,
    /// The region has an `if` whose sides both jump, and then code that cannot be reached.
    Fork,
}

/// A loop or switch that jumps may leave.
pub struct Breakable {
    /// The join that `break` leads to.
    pub exit: JoinIndex,
    /// The join that `continue` leads to, or `None` where `continue` is not allowed.
    pub next: Option<JoinIndex>,
    /// A loop's counter.
    pub counter: Option<Counter>,
    /// Whether all invocations must leave the loop or switch together.
    pub convergent: bool,
}

impl Generator<'_> {
    pub fn draw_ending(&mut self) -> Ending {
        self.choose.weighted(&[
            (40, Ending::Fall),
            (
                self.policy
                    .weight(Topic::Jumps, 3 + 3 * self.control.frame.breakables.len() as u32),
                Ending::AnyJump,
            ),
            (self.policy.weight(Topic::DeadCode, 2), Ending::Fork),
        ])
    }

    /// Ends the region of the innermost scope, and says whether it goes on to `join`.
    pub fn end_region(&mut self, ending: Ending, join: JoinIndex) -> bool {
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
            None => self.add_edge(join),
        }
        exit.is_none()
    }

    /// Jumps away on both sides of an `if`, where that is allowed, and follows it with dead code.
    pub fn fork(&mut self) {
        let divergent = Context { converged: false, ..self.context };
        let exits = self.within(divergent, |this| [this.draw_exit(), this.draw_exit()]);
        if let [Some(first), Some(second)] = exits {
            self.choose.next_record();
            self.read_back_scope();
            self.observe_leftovers();
            let arms = [first, second].map(|exit| Arm { size: 0, ending: Ending::Jump(exit) });
            let condition = self.condition();
            self.branch(condition.into(), PhiKinds::new(), arms);
            let size = self.choose.below(2);
            self.statements(size);
        }
    }

    /// Draws a jump that is allowed here. If a construct may hold a barrier or derivative, `break`,
    /// `continue` and `return` leave it only where all invocations take the jump together.
    fn draw_exit(&mut self) -> Option<Exit> {
        let breakables = &self.control.frame.breakables;
        let may_leave = |first: usize| {
            self.context.may_jump
                && (self.is_converged()
                    || breakables[first..].iter().all(|target| !target.convergent))
        };
        let mut exits = SmallVec::<[(u32, Exit); 4]>::new();
        if let Some(last) = breakables.last().filter(|_| may_leave(breakables.len() - 1)) {
            exits.push((6, Exit::Break(last.exit)));
        }
        if let Some(index) = breakables.iter().rposition(|target| target.counter.is_some())
            && let Some(next) = breakables[index].next.filter(|_| may_leave(index))
        {
            exits.push((6, Exit::Continue(next)));
        }
        // Ending an invocation early would leave most of a long program unrun.
        let late = self.budget.left() < 120;
        if may_leave(0) && (self.context.in_callee || late) {
            exits.push((if self.context.in_callee { 10 } else { 4 }, Exit::Return));
        }
        if self.context.may_discard && self.policy.has(Topic::Discard) && late {
            exits.push((6, Exit::Discard));
        }
        (!exits.is_empty()).then(|| self.choose.weighted(&exits))
    }

    fn jump(&mut self, exit: Exit) {
        let jump = match exit {
            Exit::Break(join) | Exit::Continue(join) => {
                self.add_edge(join);
                if exit == Exit::Break(join) { Jump::Break } else { Jump::Continue }
            }
            Exit::Return => {
                let jump = self.return_jump();
                self.control.frame.diverged |= !self.context.converged;
                jump
            }
            Exit::Unreachable => Jump::Unreachable,
            Exit::Discard => {
                (self.control.discarded, self.control.frame.discards) = (true, true);
                Jump::Discard
            }
        };
        self.effect(InstKind::Jump(jump));
    }

    /// Computes the function's result, and finds a use for the scope's leftovers.
    pub fn return_jump(&mut self) -> Jump {
        let result = self.draft.function.result.map(|ty| {
            self.choose.next_record();
            if is_whole(ty) {
                return self.whole(ty);
            }
            let value = self.any_expression(ty);
            self.storable(value)
        });
        self.observe_leftovers();
        Jump::Return(result)
    }

    /// A jump under a condition that is mostly false.
    pub fn exit_statement(&mut self) -> Option<()> {
        let uniform = self.is_converged()
            && self.control.frame.breakables.iter().any(|target| target.convergent);
        let context = Context { converged: uniform, ..self.context };
        let exit = self.within(context, Self::draw_exit)?;
        let arm = Arm { size: self.choose.below(2), ending: Ending::Jump(exit) };
        let condition =
            if uniform { self.uniformly(Self::rare_condition) } else { self.rare_condition() };
        if self.chance(EXIT_IN_ELSE) {
            let stays = self.simple_op(Op::Not, &[condition]);
            let other = Arm { size: self.choose.below(2), ending: Ending::Fall };
            self.branch(stays.into(), PhiKinds::new(), [other, arm]);
        } else {
            self.branch(condition.into(), PhiKinds::new(), [arm, Arm::EMPTY]);
        }
        Some(())
    }

    /// Demotes a few fragments, and often then takes a derivative, which still needs them.
    pub fn demote_statement(&mut self) {
        let condition = self.low_bits(3, Op::Ieq);
        self.only_if(condition, |this| this.effect(InstKind::Demote));
        if self.may_take_derivatives() && self.policy.has(Topic::Derivatives) {
            self.choose.next_record();
            let derivative = self.derivative();
            self.leave_over(derivative);
        }
    }

    /// A condition that is mostly false, so that the code after an exit still runs.
    fn rare_condition(&mut self) -> Src {
        let counter = self.control.frame.breakables.iter().rev().find_map(|target| target.counter);
        match (self.choose.below(16), counter) {
            (15, _) => self.int(Scalar::Bool.by(1), 0),
            (9..=14, Some(counter)) => self.near_the_end(counter),
            _ => self.low_bits(3, Op::Ieq),
        }
    }
}
