//! Turns an `if` into `?:`, `&&` or `||`, which evaluate only the side that is taken.
//!
//! ```text
//! bool t1;
//! if (a) {
//!     x = 0;
//!     t1 = f();            bool t1 = a && (x = 0, f());
//! } else {
//!     t1 = false;
//! }
//! ```

use super::effects::{MAX_HEIGHT, Nester};
use crate::emit::source::tree::{Body, ExprId, Idiom, Kind, Name, Stmt};
use crate::ir::{Op, Scalar, Spelling};

/// The most statements of an arm that go before its value, with commas between them.
const MAX_SEQUENCE: usize = 4;

/// An arm of an `if` that ends by assigning `value` to `place`.
#[derive(Clone, Copy)]
struct Arm<'s> {
    before: &'s [Stmt],
    place: ExprId,
    value: ExprId,
}

impl Nester<'_, '_> {
    /// An `if` with its branching in an expression, if that can be done, or else `stmt` as it is. The
    /// locals of the arms are then declared in `body`, which holds the statements before `stmt`.
    pub fn branch_in_expression(&mut self, mut stmt: Stmt, body: &mut Body) -> Stmt {
        let Stmt::If(condition, then, otherwise) = &mut stmt else { return stmt };
        if let ([Stmt::If(inner, innermost, rest)], []) = (&mut then[..], &otherwise[..])
            && rest.is_empty()
            && self.spelling.contains(Spelling::ShortCircuit)
            && self.tree.at(*inner).height < MAX_HEIGHT
        {
            let both = self.short_circuit(Op::And, *condition, *inner);
            return Stmt::If(both, std::mem::take(innermost), Vec::new());
        }
        self.choose(*condition, then, otherwise, body).unwrap_or(stmt)
    }

    fn choose(
        &mut self,
        condition: ExprId,
        then: &[Stmt],
        otherwise: &[Stmt],
        body: &mut Body,
    ) -> Option<Stmt> {
        let arms = [self.arm(then)?, self.arm(otherwise)?];
        let (place, ty) = (arms[0].place, self.tree.at(arms[0].place).ty);
        if !self.tree.program.same(place, arms[1].place) {
            return None;
        }
        let truth = |arm: Arm| {
            let is_truth = ty == Scalar::Bool.into() && arm.before.is_empty();
            self.tree.at(arm.value).literal().filter(|_| is_truth).map(|lanes| lanes[0] != 0)
        };
        let literal = (0..2).rev().find_map(|index| Some((index, truth(arms[index])?)));
        let value = match literal {
            Some((index, truth)) if self.spelling.contains(Spelling::ShortCircuit) => {
                // `a || b` is true without `b` if `a` is true, and `a && b` is false if `a` is false.
                let is_direct = truth == (index == 0);
                let first = if is_direct { condition } else { self.tree.negate(condition) };
                let second = self.sequence(arms[1 - index], body);
                self.short_circuit(if truth { Op::Or } else { Op::And }, first, second)
            }
            _ if self.spelling.contains(Spelling::Conditional) => {
                let [then, otherwise] = arms.map(|arm| self.sequence(arm, body));
                self.tree.idiom(Idiom::Conditional, ty, &[condition, then, otherwise])
            }
            _ => return None,
        };
        Some(self.initialize(place, value, body).unwrap_or(Stmt::Assign(place, value)))
    }

    fn short_circuit(&mut self, op: Op, first: ExprId, second: ExprId) -> ExprId {
        self.tree.idiom(Idiom::ShortCircuit(op), Scalar::Bool, &[first, second])
    }

    /// The parts of an arm that can be one expression.
    fn arm<'s>(&self, arm: &'s [Stmt]) -> Option<Arm<'s>> {
        let &[ref before @ .., Stmt::Assign(place, value)] = arm else { return None };
        let is_low = |id: ExprId| self.tree.at(id).height < MAX_HEIGHT;
        let is_expression = |stmt: &Stmt| match *stmt {
            Stmt::Declare(Name::Local(local), value) => {
                !self.tree.program.locals[local].ty.is_aggregate() && value.is_none_or(is_low)
            }
            Stmt::Assign(place, value) => self.is_assignable(place) && is_low(value),
            _ => matches!(stmt, Stmt::Call(_)),
        };
        let most = if self.tree.language.continuing { 0 } else { MAX_SEQUENCE };
        let fits = matches!(self.tree.at(place).kind, Kind::Local(_) | Kind::Var(_))
            && !self.tree.at(place).ty.is_aggregate()
            && is_low(value)
            && before.len() <= most
            && before.iter().all(is_expression);
        fits.then_some(Arm { before, place, value })
    }

    /// An arm's statements and then its value, joined by the comma operator.
    fn sequence(&mut self, arm: Arm, body: &mut Body) -> ExprId {
        let mut operands = Vec::new();
        for stmt in arm.before {
            match *stmt {
                Stmt::Declare(Name::Local(local), value) => {
                    body.push(Stmt::Declare(Name::Local(local), None));
                    if let Some(value) = value {
                        self.tree.program.locals[local].mutable = true;
                        *self.mentions.entry(local).or_default() += 1;
                        let place = self.tree.local(local);
                        operands.push(self.assignment(place, value));
                    }
                }
                Stmt::Assign(place, value) => operands.push(self.assignment(place, value)),
                Stmt::Call(call) => operands.push(call),
                _ => unreachable!("an arm has only statements that can be expressions"),
            }
        }
        if operands.is_empty() {
            return arm.value;
        }
        operands.push(arm.value);
        self.tree.idiom(Idiom::Sequence, self.tree.at(arm.value).ty, &operands)
    }

    /// If `place` is a local that was declared just now with no value, takes that declaration out of
    /// `body` and gives it `value`. That replaces the assignments of both arms.
    fn initialize(&mut self, place: ExprId, value: ExprId, body: &mut Body) -> Option<Stmt> {
        let Kind::Local(local) = self.tree.at(place).kind else { return None };
        let bare =
            |stmt: &Stmt| if let Stmt::Declare(name, None) = *stmt { Some(name) } else { None };
        let back = body.iter().rev().map_while(bare).position(|name| name == Name::Local(local))?;
        if self.tree.any_part(value, &|kind| *kind == Kind::Local(local)) {
            return None;
        }
        body.remove(body.len() - 1 - back);
        *self.mentions.get_mut(&local)? -= 2;
        Some(Stmt::Declare(Name::Local(local), Some(value)))
    }
}
