//! What is known about a value without running the program.

use crate::ir::{Op, Scalar, Type};

/// Bounds on every lane of a value.
///
/// For a float, [`Self::bound`] also bounds every partial result that a compiler could form by
/// reordering the arithmetic behind it. It is at least the *span* of `docs/floats.md`. So the range of
/// `a - b` is that of `|a| + |b|`, with either sign, even if the two are known to cancel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    pub lo: f64,
    pub hi: f64,
    /// How many binary digits may follow the point.
    pub fraction: u8,
}

/// Integer bounds beyond this may have been rounded, so nothing is computed from them.
const NARROW: f64 = (1u64 << 52) as f64;

pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

impl Range {
    /// Any float, NaN included. Only `exact` arithmetic may touch it.
    pub const UNKNOWN: Self = Self { lo: f64::NEG_INFINITY, hi: f64::INFINITY, fraction: u8::MAX };

    /// Floats so small that no operation on them rounds, even the determinant of an `f16` matrix.
    pub const TINY: Self = Self::whole(-3.0, 3.0);

    pub const fn whole(lo: f64, hi: f64) -> Self {
        Self { lo, hi, fraction: 0 }
    }

    const fn around_zero(bound: f64, fraction: u8) -> Self {
        Self { lo: -bound, hi: bound, fraction }
    }

    /// Every integer of a type, or the floats that can be multiplied without a guard.
    pub fn ordinary(scalar: Scalar) -> Self {
        match scalar {
            Scalar::F16 => Self::around_zero(16.0, 1),
            Scalar::F32 | Scalar::F64 => Self::around_zero(64.0, 3),
            _ if scalar.is_signed() => {
                let half = power_of_two(scalar.bits() as i32 - 1);
                Self::whole(-half, half - 1.0)
            }
            _ => Self::whole(0.0, scalar.mask() as f64),
        }
    }

    /// The range of one known lane.
    pub fn of_bits(scalar: Scalar, bits: u64) -> Self {
        if !scalar.is_float() {
            let value =
                if scalar.is_signed() { scalar.sign_extend(bits) as f64 } else { bits as f64 };
            return Self::whole(value, value);
        }
        let value = scalar.decode_float(bits);
        let is_whole = |scaled: f64| scaled as i64 as f64 == scaled;
        let fraction = (0..12).find(|&digits| is_whole(value * power_of_two(digits.into())));
        fraction
            .map_or(Self::UNKNOWN, |fraction| Self { lo: value, hi: value, fraction }.fit(scalar))
    }

    pub fn is_unknown(self) -> bool {
        self.fraction == u8::MAX
    }

    pub fn within(self, outer: Self) -> bool {
        self.lo >= outer.lo && self.hi <= outer.hi && self.fraction <= outer.fraction
    }

    /// Whether it lies in `0..count`.
    pub fn is_below(self, count: u32) -> bool {
        self.lo >= 0.0 && self.hi < count.into()
    }

    pub fn excludes(self, value: f64) -> bool {
        value < self.lo || value > self.hi
    }

    pub fn union(self, other: Self) -> Self {
        let fraction = self.fraction.max(other.fraction);
        Self { lo: self.lo.min(other.lo), hi: self.hi.max(other.hi), fraction }
    }

    /// The largest magnitude, and at least 1.
    pub fn bound(self) -> f64 {
        self.lo.abs().max(self.hi.abs()).max(1.0)
    }

    fn min(self, other: Self) -> Self {
        Self { hi: self.hi.min(other.hi), ..self.union(other) }
    }

    fn max(self, other: Self) -> Self {
        Self { lo: self.lo.max(other.lo), ..self.union(other) }
    }

    /// This range, if `scalar` holds every value in it exactly; otherwise the range of the whole
    /// type.
    pub fn fit(self, scalar: Scalar) -> Self {
        let digits = match scalar {
            Scalar::F16 => 11,
            // Doubles are promised no more precision than singles.
            Scalar::F32 | Scalar::F64 => 24,
            _ => {
                let all = Self::ordinary(scalar);
                return if self.bound() < NARROW && self.within(all) { self } else { all };
            }
        };
        // A compiler may fold a clamp's limit into the sum that is clamped, so the span leaves room
        // for the largest ordinary limit too.
        let span = self.bound() + Self::ordinary(scalar).hi;
        let fits = span <= power_of_two(digits - i32::from(self.fraction));
        if fits && !self.is_unknown() { self } else { Self::UNKNOWN }
    }

    /// The range of a float sum or difference.
    pub fn plus(self, other: Self) -> Self {
        Self::around_zero(self.bound() + other.bound(), self.fraction.max(other.fraction))
    }

    fn times(self, other: Self) -> Self {
        Self::around_zero(
            self.bound() * other.bound(),
            self.fraction.saturating_add(other.fraction),
        )
    }

    /// The range of a sum of `terms` values that are each in this range.
    fn summed(self, terms: u8) -> Self {
        Self::around_zero(self.bound() * f64::from(terms), self.fraction)
    }

    /// The range of `op`'s result. `first` is the type of its first operand.
    pub fn of_op(op: Op, first: Type, result: Scalar, operands: &[Self]) -> Self {
        let union = |ranges: &[Self]| ranges.iter().copied().fold(ranges[0], Self::union);
        match op {
            _ if result == Scalar::Bool => Self::ordinary(result),
            Op::Mov | Op::Extract | Op::Column | Op::Transpose => operands[0],
            Op::Vec2 | Op::Vec3 | Op::Vec4 | Op::Mat2 | Op::Mat3 | Op::Mat4 => union(operands),
            Op::Select => union(&operands[1..]),
            Op::Insert => operands[0].union(operands[2]),
            _ if operands.iter().any(|range| range.is_unknown()) => Self::UNKNOWN.fit(result),
            _ if result.is_float() => float_result(op, first, result, operands).fit(result),
            _ => integer_result(op, first, operands).unwrap_or(Self::UNKNOWN).fit(result),
        }
    }
}

/// The range of an integer result before it wraps, if anything is known of it.
fn integer_result(op: Op, first: Type, operands: &[Range]) -> Option<Range> {
    let (a, b) = (operands[0], operands[operands.len().min(2) - 1]);
    let narrow = a.bound() < NARROW && b.bound() < NARROW;
    let natural = a.lo >= 0.0 && b.lo >= 0.0;
    let all_ones = || ((a.hi.max(b.hi) as u64 + 1).next_power_of_two() - 1) as f64;
    Some(match op {
        Op::Convert => Range::whole(a.lo.floor(), a.hi.ceil()),
        Op::Bitcast if !first.scalar()?.is_float() => a,
        Op::Iadd if narrow => Range::whole(a.lo + b.lo, a.hi + b.hi),
        Op::Isub if narrow => Range::whole(a.lo - b.hi, a.hi - b.lo),
        Op::Imul if narrow && natural => Range::whole(a.lo * b.lo, a.hi * b.hi),
        Op::Ineg => Range::whole(-a.hi, -a.lo),
        Op::Iabs => Range::whole(0.0, a.bound()),
        Op::Isign => Range::whole(-1.0, 1.0),
        Op::Imin => a.min(b),
        Op::Imax => a.max(b),
        Op::Iclamp => a.max(b).min(operands[2]),
        Op::Idiv if natural => Range::whole(0.0, a.hi),
        Op::Irem if natural => Range::whole(0.0, a.hi.min(b.hi - 1.0)),
        Op::Iand if natural => Range::whole(0.0, a.hi.min(b.hi)),
        Op::Iand if a.lo >= 0.0 => Range::whole(0.0, a.hi),
        Op::Iand if b.lo >= 0.0 => Range::whole(0.0, b.hi),
        Op::Ior if natural && narrow => Range::whole(a.lo.max(b.lo), all_ones()),
        Op::Ixor if natural && narrow => Range::whole(0.0, all_ones()),
        Op::Ishl if natural && b.hi < 64.0 => Range::whole(a.lo, a.hi * power_of_two(b.hi as i32)),
        Op::Ishr if natural && b.hi < 64.0 => {
            Range::whole(0.0, (a.hi * power_of_two(-b.lo as i32)).floor())
        }
        Op::BitCount => Range::whole(0.0, 32.0),
        Op::AddCarry | Op::SubBorrow => Range::whole(0.0, 1.0),
        Op::Fexponent => Range::whole(-64.0, 64.0),
        _ => return None,
    })
}

fn float_result(op: Op, first: Type, scalar: Scalar, operands: &[Range]) -> Range {
    let [a, b, c] = [0, 1, 2].map(|index| operands[index.min(operands.len() - 1)]);
    // The number of terms in each sum of a dot or matrix product, which the first operand decides.
    let terms = match first {
        Type::Matrix(matrix) => matrix.columns,
        _ => first.shape().map_or(1, |shape| shape.lanes),
    };
    let one = Range::whole(1.0, 1.0);
    match op {
        Op::Convert => a,
        Op::Fneg => Range { lo: -a.hi, hi: -a.lo, ..a },
        Op::Fabs => Range { lo: 0.0, hi: a.bound(), ..a },
        Op::Fsign | Op::Fstep => Range::whole(-1.0, 1.0),
        Op::Fadd | Op::Fsub => a.plus(b),
        Op::Fmul | Op::Fscale | Op::MatScale | Op::OuterProduct => a.times(b),
        Op::Ffma => a.times(b).plus(c),
        Op::Fmin => a.min(b),
        Op::Fmax => a.max(b),
        Op::Fclamp => a.max(b).min(c),
        Op::Ffloor | Op::Fceil | Op::Ftrunc | Op::FroundEven => {
            Range::whole(a.lo.floor(), a.hi.ceil())
        }
        Op::Ffract => Range { lo: 0.0, hi: 1.0, ..a },
        Op::Fmix => a.times(one.plus(c)).plus(b.times(c)),
        Op::Fldexp if b.bound() <= 8.0 => {
            a.times(Range::around_zero(power_of_two(b.hi as i32), (-b.lo).max(0.0) as u8))
        }
        Op::Fmantissa => Range::around_zero(1.0, a.fraction + (a.bound() as u64).ilog2() as u8 + 1),
        Op::Fdot | Op::MatMulVec | Op::VecMulMat | Op::MatMul => a.times(b).summed(terms),
        Op::Fcross => a.times(b).summed(2),
        Op::Freflect => a.plus(a.times(b).summed(2 * terms).times(b)),
        Op::FfaceForward if !b.times(c).summed(terms).fit(scalar).is_unknown() => a.times(one),
        Op::Determinant => (2..=terms).fold(a, |minor, size| a.times(minor).summed(size)),
        _ => Range::UNKNOWN,
    }
}
