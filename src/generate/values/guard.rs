//! Guards: instructions that bring operands into an operation's domain. No guard is added if an
//! operand's known range is already safe.

use smallvec::SmallVec;

use crate::generate::Generator;
use crate::generate::policy::Topic;
use crate::generate::policy::operations::{COMPARING, HAS_EXACT_FORM};
use crate::ir::analysis::{Range, power_of_two};
use crate::ir::{Op, Scalar, Semantics, Src, Type};

impl Generator<'_> {
    /// Appends an operation on any defined operands, with whatever guards they need.
    pub fn guarded(&mut self, op: Op, ty: Type, operands: &mut [Src]) -> Src {
        let (a, first) = (operands[0], self.type_of(operands[0]));
        if let Some(count) = self.limit(op, 1, first) {
            operands[1] = self.keep_below(operands[1], count);
        }
        let result = ty.scalar().expect("an operation's result has lanes");
        if COMPARING.contains(op) {
            self.keep_comparable(operands);
        }
        match op {
            Op::Idiv | Op::Irem => self.guard_division(op, operands),
            Op::Iclamp => self.order_bounds(Op::Imax, operands),
            Op::Fclamp => self.order_bounds(Op::Fmax, operands),
            Op::BitfieldExtract => self.guard_bitfield(&mut operands[1..]),
            Op::BitfieldInsert => self.guard_bitfield(&mut operands[2..]),
            Op::Convert => operands[0] = self.convertible(a, result),
            Op::Bitcast | Op::UnpackHalf if result.is_float() && self.scalar(a) != result => {
                return self.float_from_bits(op, ty, a);
            }
            Op::Bitcast if self.scalar(a).is_float() && !result.is_float() => {
                operands[0] = self.with_known_bits(a);
            }
            Op::Bitcast if result.is_float() => return a,
            Op::PackHalf if self.policy.has(Topic::Ieee) => operands[0] = self.with_known_bits(a),
            Op::PackHalf | Op::PackUnorm8 | Op::PackSnorm8 | Op::PackUnorm16 | Op::PackSnorm16 => {
                // An odd number of sixteenths fits an `f16`, is not zero, and packs without a tie.
                let confined = self.confine(a, Range::ordinary(Scalar::F32));
                operands[0] = self.with_float(Op::Fadd, confined, 0.0625);
            }
            Op::Fmantissa | Op::Fexponent if self.range(a).is_unknown() => {
                let scalar = self.scalar(a);
                let largest = scalar.decode_float(scalar.encode_float(f64::INFINITY) - 1);
                operands[0] = self.clamp(a, -largest, largest);
            }
            Op::Fldexp
                if !self.policy.has(Topic::Ieee) && self.range(operands[1]).bound() > 3.0 =>
            {
                let natural = self.keep_below(operands[1], 4);
                operands[1] = self.with_int(Op::Isub, natural, 1);
            }
            _ => {}
        }
        if result.is_float() && op != Op::Convert {
            self.keep_exact(op, ty, operands);
        }
        self.op(op, ty, operands)
    }

    /// What the operand at `position` must stay below, if it is a shift or an index. `first` is the
    /// type of the operation's first operand.
    pub fn limit(&self, op: Op, position: usize, first: Type) -> Option<u32> {
        match (op, position) {
            (Op::Ishl | Op::Ishr, 1) => first.scalar().map(Scalar::bits),
            (Op::Extract | Op::Insert | Op::Column, 1) => {
                self.case.module.types.elements(first).map(|(_, count)| count)
            }
            _ => None,
        }
    }

    /// An integer in `0..count`.
    pub fn keep_below(&mut self, src: Src, count: u32) -> Src {
        if self.range(src).is_below(count) {
            return src;
        }
        let natural = self.range(src).lo >= 0.0;
        match self.choose.below(8) {
            6 | 7 if natural => self.with_int(Op::Imin, src, count - 1),
            2..=5 if natural && !count.is_power_of_two() && self.policy.ops.contains(Op::Irem) => {
                self.with_int(Op::Irem, src, count)
            }
            _ => {
                let masked = self.with_int(Op::Iand, src, count.next_power_of_two() - 1);
                if self.range(masked).is_below(count) {
                    masked
                } else {
                    self.with_int(Op::Imin, masked, count - 1)
                }
            }
        }
    }

    /// Keeps a divisor from zero, and from -1 if the dividend may be the least of its type.
    fn guard_division(&mut self, op: Op, operands: &mut [Src]) {
        let shape = self.shape(operands[0]);
        if op == Op::Irem && self.policy.profile.semantics == Semantics::Portable {
            for operand in operands.iter_mut() {
                if self.range(*operand).lo < 0.0 {
                    *operand = self.with_int(Op::Iand, *operand, (shape.scalar.mask() >> 1) as i64);
                }
            }
        }
        let (dividend, divisor) = (self.range(operands[0]), self.range(operands[1]));
        let may_overflow = shape.scalar.is_signed()
            && !divisor.excludes(-1.0)
            && dividend.lo <= Range::ordinary(shape.scalar).lo;
        let b = operands[1];
        operands[1] = match self.choose.below(3) {
            _ if divisor.excludes(0.0) && !may_overflow => b,
            0 => self.with_int(Op::Imax, b, 1),
            1 if !may_overflow => self.with_int(Op::Ior, b, 1),
            _ => {
                let mut bad = self.compare_with(Op::Ieq, b, 0);
                if may_overflow {
                    let negates = self.compare_with(Op::Ieq, b, -1);
                    bad = self.simple_op(Op::Or, &[bad, negates]);
                }
                let safe = self.int(shape, 3);
                self.simple_op(Op::Select, &[bad, safe, b])
            }
        };
    }

    /// Makes a clamp's upper bound at least its lower one.
    fn order_bounds(&mut self, max: Op, operands: &mut [Src]) {
        let (low, high) = (self.range(operands[1]), self.range(operands[2]));
        if high.hi < low.lo {
            operands.swap(1, 2);
        } else if low.hi >= high.lo {
            operands[2] = self.simple_op(max, &operands[1..]);
        }
    }

    /// Keeps a bit field's start plus its length within 32.
    fn guard_bitfield(&mut self, operands: &mut [Src]) {
        if self.range(operands[0]).hi + self.range(operands[1]).hi > 32.0 {
            if !self.range(operands[0]).is_below(32) {
                operands[0] = self.keep_below(operands[0], 16);
            }
            operands[1] = self.keep_below(operands[1], 33 - self.range(operands[0]).hi as u32);
        }
    }

    /// `src`, changed as needed so that converting it to `target` is defined.
    fn convertible(&mut self, src: Src, target: Scalar) -> Src {
        let (source, range) = (self.scalar(src), self.range(src));
        if target.is_float() {
            let ordinary = Range::ordinary(target);
            return match source {
                _ if self.policy.has(Topic::Ieee) => src,
                _ if source.is_float() && !range.fit(target).is_unknown() => src,
                _ if source.is_float() => self.confine(src, ordinary),
                _ if range.within(ordinary) => src,
                _ => {
                    let natural = self.with_int(Op::Iand, src, 15);
                    let shifted = source.is_signed() && self.choose.flip();
                    if shifted { self.with_int(Op::Isub, natural, 8) } else { natural }
                }
            };
        }
        if !source.is_float() || target == Scalar::Bool {
            return src;
        }
        let all = Range::ordinary(target);
        let Range { lo, hi, .. } = Range::ordinary(source);
        let small = if range.bound() < all.hi { src } else { self.clamp(src, lo, hi) };
        if self.range(small).lo < all.lo { self.simple_op(Op::Fabs, &[small]) } else { small }
    }

    /// Applies a bitcast or `unpack_half`. Unless any float may be used, the bits are first masked
    /// so that they give 2, 2.5, 3 or 3.5, of either sign.
    fn float_from_bits(&mut self, op: Op, ty: Type, bits: Src) -> Src {
        if self.policy.has(Topic::Ieee) {
            return self.op(op, ty, &[bits]);
        }
        let (float, copies) = match op {
            Op::UnpackHalf => (Scalar::F16, 0x1_0001),
            _ => (ty.scalar().expect("a bitcast's result has lanes"), 1),
        };
        let [two, free] = [2.0, -3.5].map(|value| (float.encode_float(value) * copies) as i64);
        let kept = self.with_int(Op::Iand, bits, free);
        let bits = self.with_int(Op::Ior, kept, two);
        let value = self.op(op, ty, &[bits]);
        self.assume(value, Range { lo: -3.5, hi: 3.5, fraction: 1 })
    }

    /// `src`, changed as needed so that its bit pattern is defined. A computed NaN has no defined
    /// bits, and a computed zero has a defined sign only in `exact` arithmetic.
    fn with_known_bits(&mut self, src: Src) -> Src {
        let (shape, range) = (self.shape(src), self.range(src));
        let known = match (range.is_unknown(), self.policy.has(Topic::Ieee)) {
            (false, ieee) if ieee || range.excludes(0.0) => return src,
            (true, true) => self.compare(Op::Feq, src, src),
            _ => {
                // Adding half of the finest digit gives a number that cannot be zero.
                let half_grain = Range { fraction: range.fraction.saturating_add(1), ..range };
                if !half_grain.plus(Range::TINY).fit(shape.scalar).is_unknown()
                    && range.fraction < 8
                {
                    let offset = power_of_two(-i32::from(half_grain.fraction));
                    return self.with_float(Op::Fadd, src, offset);
                }
                let (zero, magnitude) = (self.float(shape, 0.0), self.simple_op(Op::Fabs, &[src]));
                self.compare(Op::Flt, zero, magnitude)
            }
        };
        let one = self.float(shape, 1.0);
        self.simple_op(Op::Select, &[known, src, one])
    }

    /// Shrinks float operands until plain arithmetic on them cannot round.
    fn keep_exact(&mut self, op: Op, ty: Type, operands: &mut [Src]) {
        if self.policy.has(Topic::Ieee) && (HAS_EXACT_FORM.contains(op) || ty.shape().is_some()) {
            return;
        }
        let scalar = ty.scalar().expect("an operation's result has lanes");
        for range in [Range::ordinary(scalar), Range::TINY] {
            for index in 0..operands.len() {
                if !self.result_range(op, ty, operands).is_unknown() {
                    return;
                }
                if self.scalar(operands[index]).is_float() {
                    operands[index] = self.confine(operands[index], range);
                }
            }
        }
    }

    /// Shrinks float operands until the difference of any two cannot round, since a compiler may move
    /// terms from one side of a comparison to the other.
    fn keep_comparable(&mut self, operands: &mut [Src]) {
        let scalar = self.scalar(operands[0]);
        for index in 0..operands.len() {
            let all = operands.iter().map(|&src| self.range(src)).fold(Range::TINY, Range::union);
            if self.policy.has(Topic::Ieee) || !all.plus(all).fit(scalar).is_unknown() {
                return;
            }
            operands[index] = self.confine(operands[index], Range::ordinary(scalar));
        }
    }

    /// Clamps a float. Even a NaN ends up between the bounds.
    pub fn clamp(&mut self, src: Src, lo: f64, hi: f64) -> Src {
        let (shape, fraction) = (self.shape(src), self.range(src).fraction);
        let bounds = [self.float(shape, lo), self.float(shape, hi)];
        let fraction = bounds.iter().map(|&src| self.range(src).fraction).fold(fraction, u8::max);
        let clamped = self.simple_op(Op::Fclamp, &[src, bounds[0], bounds[1]]);
        self.assume(clamped, Range { lo, hi, fraction })
    }

    /// A float or matrix within `range`, whose bounds must be whole numbers. It is clamped if it
    /// may be too large, and rounded down if it may have too many digits.
    pub fn confine(&mut self, src: Src, range: Range) -> Src {
        let known = self.range(src);
        if known.within(range) {
            return src;
        }
        if let Type::Matrix(matrix) = self.type_of(src) {
            let columns = (0..matrix.columns).map(|column| {
                let index = self.int(Scalar::U32.by(1), column);
                let column = self.op(Op::Column, matrix.column, &[src, index]);
                self.confine(column, range)
            });
            let columns: SmallVec<[Src; 4]> = columns.collect();
            return self.op(Op::matrix(columns.len()), matrix, &columns);
        }
        let inside = known.lo >= range.lo && known.hi <= range.hi;
        let clamped = if inside { src } else { self.clamp(src, range.lo, range.hi) };
        let Range { lo, hi, fraction } = self.range(clamped);
        if fraction <= range.fraction {
            return clamped;
        }
        let whole = self.simple_op(Op::Ffloor, &[clamped]);
        self.assume(whole, Range::whole(lo.floor(), hi.ceil()))
    }

    /// Confines a value to `stored_range`, so that memory, a parameter or a loop phi may hold it.
    pub fn storable(&mut self, src: Src) -> Src {
        match self.scalar(src) {
            scalar if scalar.is_float() => self.confine(src, self.stored_range(scalar)),
            _ => src,
        }
    }

    pub fn convert(&mut self, src: Src, target: Scalar) -> Src {
        let shape = self.shape(src);
        if shape.scalar == target {
            return src;
        }
        let reinterprets = shape.scalar.is_int()
            && target.is_int()
            && shape.scalar.bits() == target.bits()
            && self.choose.flip();
        let op = if reinterprets { Op::Bitcast } else { Op::Convert };
        self.guarded(op, target.by(shape.lanes).into(), &mut [src])
    }

    /// The range of everything in memory, parameters and loop phis. Values are confined to it on
    /// the way in, so that nothing has to be tracked through memory.
    pub fn stored_range(&self, scalar: Scalar) -> Range {
        if scalar.is_float() && self.policy.has(Topic::Ieee) {
            Range::UNKNOWN
        } else {
            Range::ordinary(scalar)
        }
    }
}
