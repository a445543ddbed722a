//! Undefined values that never reach a result.

use smallvec::SmallVec;

use crate::generate::Generator;
use crate::generate::policy::weights::*;
use crate::ir::analysis::Range;
use crate::ir::{InstKind, Op, Scalar, Shape, Src, Swizzle};

impl Generator<'_> {
    pub fn undef(&mut self, shape: Shape) -> Src {
        self.define(shape, InstKind::Undef, Range::UNKNOWN, false).src()
    }

    /// A defined value that is computed next to an `undef`: in another lane, or on another path.
    pub fn beside_undef(&mut self, shape: Shape) -> Src {
        let value = self.expression(shape, 1);
        let range = self.range(value);
        if shape.lanes < 4 && self.chance(UNDEF_LANE) {
            let mut lanes: SmallVec<[Src; 4]> = (0..shape.lanes).map(|at| value.lane(at)).collect();
            lanes.insert(0, self.undef(shape.scalar.by(1)));
            let wide = self.hidden_op(
                Op::vector(shape.lanes + 1),
                shape.scalar.by(shape.lanes + 1),
                &lanes,
            );
            let wide = if self.chance(UNDEF_IN_ARRAY) { self.through_array(wide) } else { wide };
            return self.visible_copy(wide.swizzled(Swizzle::new(1..=shape.lanes)), range);
        }
        // `partial` is defined only if `condition` holds, so the select below picks it only then.
        let condition = self.condition();
        let partial = if self.choose.flip() {
            self.diamond(condition, |this, taken| if taken { value } else { this.undef(shape) })
        } else {
            let pointer = self.fresh_local(shape.into());
            self.only_if(condition, |this| this.store_whole(pointer, value));
            self.hidden_load(pointer)
        };
        let other = self.leaf(shape.into());
        let conditions = self.vector(&[condition; 4][..shape.lanes.into()]);
        let chosen = self.hidden_op(Op::Select, shape, &[conditions, partial, other]);
        self.visible_copy(chosen, range.union(self.range(other)))
    }

    /// A value that has been to memory and back, by an index that no compiler can know.
    fn through_array(&mut self, value: Src) -> Src {
        const LENGTH: u32 = 4;
        let element = self.type_of(value);
        let array = self.case.module.types.array(element, LENGTH);
        let array = self.fresh_local(array);
        let index = self.leaf(Scalar::U32.by(1).into());
        let index = self.keep_below(index, LENGTH);
        let pointer = self.element(array, index);
        self.store_whole(pointer, value);
        self.hidden_load(pointer)
    }

    /// A visible copy of defined lanes. `repeat` never copies a `mov`, so no later expression can
    /// find the poison behind it.
    fn visible_copy(&mut self, src: Src, range: Range) -> Src {
        let copy = self.hidden_op(Op::Mov, self.type_of(src), &[src]);
        self.assume(copy, range);
        self.values.show(self.register(copy))
    }
}
