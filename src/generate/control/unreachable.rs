//! Arms that end in `unreachable`, by which a program promises that they are never taken.

use super::branch::Arm;
use super::jump::{Ending, Exit};
use crate::generate::Generator;
use crate::generate::policy::weights::*;
use crate::ir::{Op, Scalar, Src};

impl Generator<'_> {
    /// Appends an `if` on something that is always true, whose other side is unreachable.
    pub fn assumption_statement(&mut self, room: usize) {
        let mut condition = self.truth();
        let taken = Arm { size: self.arm_size(room).min(8), ending: Ending::Fall };
        let mut arms = [taken, Arm { size: 0, ending: Ending::Jump(Exit::Unreachable) }];
        if self.choose.flip() {
            condition = self.simple_op(Op::Not, &[condition]);
            arms.reverse();
        }
        self.choose.next_record();
        let count = self.choose.between(0, 1);
        let kinds = self.draw_phi_kinds(count);
        self.branch(condition.into(), kinds, arms);
    }

    /// A condition that is true, for a reason that a compiler may or may not see.
    fn truth(&mut self) -> Src {
        if self.chance(OPAQUE_ASSUMPTION) {
            return self.opaque(Scalar::Bool, 1);
        }
        let word = self.varying_word();
        let bounded = self.with_int(Op::Iand, word, 3);
        let limit = self.choose.one_of(&[4, 5]);
        let shape = self.shape(bounded);
        let limit = if self.choose.flip() {
            self.opaque(shape.scalar, limit)
        } else {
            self.int(shape, limit)
        };
        self.compare(Op::Ilt, bounded, limit)
    }
}
