//! Expressions with control flow or a store inside, as front ends lower `a && b` and `x++`.

use crate::generate::Generator;
use crate::generate::memory::{Goal, Purpose};
use crate::generate::policy::weights::*;
use crate::ir::{Op, Scalar, Src};

impl Generator<'_> {
    /// `a && b` or `a || b`, as a phi after an `if` that evaluates `b` only when it matters.
    pub fn short_circuit(&mut self, depth: u8) -> Src {
        let (first, is_or) = (self.expression(Scalar::Bool, depth - 1), self.choose.flip());
        self.within(self.inside(first), |this| {
            this.diamond(first, |this, taken| {
                if taken == is_or {
                    return this.splat(Scalar::Bool.by(1), is_or.into());
                }
                this.open_scope();
                let second = this.second_condition(depth);
                this.read_back_scope();
                this.observe_leftovers();
                this.close_scope();
                second
            })
        })
    }

    /// The second operand of `&&` or `||`. It often has an effect, which shows whether it ran.
    fn second_condition(&mut self, depth: u8) -> Src {
        let acts = self.chance(EFFECT_IN_SECOND_OPERAND);
        let word = match (acts, self.choose.flip()) {
            (true, true) => self.call_expression(),
            (true, false) => self.update(Scalar::U32),
            (false, _) => None,
        };
        match word {
            Some(word) => self.adapt(word, Scalar::Bool.into()),
            None => self.expression(Scalar::Bool, depth - 1),
        }
    }

    /// Adds to an integer in memory, and gives its old or its new value: `x++`, `--x` or `x += y`.
    pub fn update(&mut self, scalar: Scalar) -> Option<Src> {
        let mut path = self.find_path(Purpose::Write, Goal::Lanes(scalar))?;
        let other = (!self.chance(UPDATE_BY_ONE)).then(|| self.leaf(path.ty));
        let pointer = self.walk(&mut path);
        let old = self.load(pointer);
        let new = match other {
            Some(other) => self.combine(old, other),
            None => {
                let op = self.choose.one_of(&[Op::Iadd, Op::Isub]);
                self.with_int(op, old, 1)
            }
        };
        self.store_whole(pointer, new);
        self.remember(path, true);
        Some(if other.is_none() && self.choose.flip() { old } else { new })
    }
}
