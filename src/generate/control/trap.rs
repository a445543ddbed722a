//! Code that never runs, and would be undefined or endless if it did.
//!
//! A compiler may do anything with such code, as long as the rest of the program does not suffer.

use smallvec::SmallVec;

use crate::generate::Generator;
use crate::generate::memory::{Goal, Purpose, pointer_type};
use crate::generate::policy::weights::*;
use crate::ir::{ConstructKind, Op, Scalar, Shape, Src, Value};

impl Generator<'_> {
    /// Appends traps behind a condition that only the generator knows to be false.
    pub fn trap_statement(&mut self) {
        let never = self.opaque(Scalar::Bool, 0);
        self.only_if(never, |this| {
            for _ in 0..this.choose.between(1, 2) {
                this.choose.next_record();
                this.trap();
            }
        });
    }

    /// A store of poison or out of range, or a store under a poison condition or in an endless
    /// loop.
    fn trap(&mut self) -> Option<()> {
        let strays = self.chance(STRAY_INDEX);
        let goal = if strays { Goal::Indexed(2) } else { Goal::Value };
        let mut path = self.find_path(Purpose::Write, goal)?;
        let pointer = self.walk(&mut path);
        let pointer = if strays { self.stray_element(pointer) } else { pointer };
        let shape = pointer_type(pointer).pointee.shape()?;
        let value = if strays { self.hidden_load(pointer) } else { self.leaf(shape.into()) };
        match self.choose.below(if strays { 1 } else { 3 }) {
            0 => {
                let value = self.poisoned(value, shape);
                self.store_whole(pointer, value);
            }
            1 => {
                let condition = self.undef(Scalar::Bool.by(1));
                self.only_if(condition, |this| this.store_whole(pointer, value));
            }
            _ => {
                let body = self.region(|this| this.store_whole(pointer, value));
                let continuing = self.region(|_| {});
                self.append_construct(ConstructKind::Loop { body, continuing, break_if: None });
            }
        }
        Some(())
    }

    /// An element that is mostly out of range. Languages refuse such an index as a literal, so it
    /// goes through a variable, and a compiler meets it only once it has optimized.
    fn stray_element(&mut self, parent: Value) -> Value {
        let shape = Scalar::U32.by(1);
        let number = self.choose.one_of(&[4, 5, 16, 1000]);
        let (variable, index) = (self.fresh_local(shape.into()), self.int(shape, number));
        self.store_whole(variable, index);
        let index = self.hidden_load(variable);
        self.element(parent, index)
    }

    /// A value with `undef` in some of its lanes, or in all.
    fn poisoned(&mut self, value: Src, shape: Shape) -> Src {
        let lanes: SmallVec<[Src; 4]> =
            (0..shape.lanes)
                .map(|at| {
                    if self.choose.flip() { self.undef(shape.scalar.by(1)) } else { value.lane(at) }
                })
                .collect();
        match lanes[..] {
            [only] => only,
            _ => self.hidden_op(Op::vector(shape.lanes), shape, &lanes),
        }
    }
}
