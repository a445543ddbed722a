//! Operations on integers and booleans.

use super::{Alu, Lane, UndefinedKind};
use crate::ir::{Op, Scalar, Semantics};

/// The number that an integer or boolean lane stands for.
#[inline]
pub(super) fn number(scalar: Scalar, bits: u64) -> i128 {
    if scalar.is_signed() { scalar.sign_extend(bits).into() } else { bits.into() }
}

/// A mask of the low `count` bits, for a `count` of up to 32.
fn low_bits(count: u64) -> u64 {
    (1 << count) - 1
}

impl Alu<'_> {
    /// Applies `compute` to the bits of each lane, and wraps the result to its type. A lane of the
    /// result is poison if an operand's lane is, or if `compute` gives `None`.
    #[inline(always)]
    fn partial<const N: usize>(&mut self, compute: impl Fn([u64; N]) -> Option<u64>) {
        let mask = self.dest.scalar.mask();
        self.lanewise(|lanes: [Lane; N]| {
            if lanes.iter().all(|lane| lane.known().is_some()) {
                Lane::or_poison(compute(lanes.map(|lane| lane.bits)).map(|bits| bits & mask))
            } else {
                Lane::POISON
            }
        });
    }

    #[inline(always)]
    pub(super) fn bitwise<const N: usize>(&mut self, compute: impl Fn([u64; N]) -> u64) {
        self.partial(|bits| Some(compute(bits)));
    }

    pub(super) fn integer(&mut self, op: Op) -> Result<(), UndefinedKind> {
        let scalar = self.operands[0].scalar;
        let n = |bits| number(scalar, bits);
        let width = u64::from(scalar.bits());
        match op {
            Op::Not | Op::Inot => self.bitwise(|[a]| !a),
            Op::And | Op::Iand => self.bitwise(|[a, b]| a & b),
            Op::Or | Op::Ior => self.bitwise(|[a, b]| a | b),
            Op::Xor | Op::Ixor => self.bitwise(|[a, b]| a ^ b),
            Op::Any => self.reduce(0, |a, b| a | b),
            Op::All => self.reduce(1, |a, b| a & b),
            Op::Ineg => self.bitwise(|[a]| a.wrapping_neg()),
            Op::Iabs => self.bitwise(|[a]| n(a).unsigned_abs() as u64),
            Op::Isign => self.bitwise(|[a]| n(a).signum() as u64),
            Op::Iadd => self.bitwise(|[a, b]| a.wrapping_add(b)),
            Op::Isub => self.bitwise(|[a, b]| a.wrapping_sub(b)),
            Op::Imul => self.bitwise(|[a, b]| a.wrapping_mul(b)),
            Op::ImulHigh => self.bitwise(|[a, b]| ((n(a) * n(b)) >> 32) as u64),
            Op::Idiv => {
                self.check_division(scalar)?;
                self.bitwise(|[a, b]| (n(a) / n(b)) as u64);
            }
            Op::Irem => {
                self.check_division(scalar)?;
                let strict = self.semantics == Semantics::Strict;
                self.partial(|[a, b]| {
                    (strict || n(a).min(n(b)) >= 0).then(|| (n(a) % n(b)) as u64)
                });
            }
            Op::Imin => self.bitwise(|[a, b]| n(a).min(n(b)) as u64),
            Op::Imax => self.bitwise(|[a, b]| n(a).max(n(b)) as u64),
            Op::Iclamp => {
                self.partial(|[a, b, c]| (n(b) <= n(c)).then(|| n(a).clamp(n(b), n(c)) as u64));
            }
            Op::AddCarry => self.bitwise(|[a, b]| (a + b) >> 32),
            Op::Xnor | Op::Ieq => self.bitwise(|[a, b]| (a == b).into()),
            Op::Ine => self.bitwise(|[a, b]| (a != b).into()),
            Op::Ilt | Op::SubBorrow => self.bitwise(|[a, b]| (n(a) < n(b)).into()),
            Op::Ile => self.bitwise(|[a, b]| (n(a) <= n(b)).into()),
            Op::Igt => self.bitwise(|[a, b]| (n(a) > n(b)).into()),
            Op::Ige => self.bitwise(|[a, b]| (n(a) >= n(b)).into()),
            Op::Ishl => self.partial(|[a, b]| (b < width).then(|| a << b)),
            Op::Ishr => self.partial(|[a, b]| (b < width).then(|| (n(a) >> b) as u64)),
            Op::BitCount => self.bitwise(|[a]| a.count_ones().into()),
            Op::BitReverse => self.bitwise(|[a]| a.reverse_bits() >> 32),
            Op::FindLsb => {
                self.bitwise(|[a]| if a == 0 { u64::MAX } else { a.trailing_zeros().into() });
            }
            Op::FindMsb => {
                self.bitwise(|[a]| n(a).max(!n(a)).checked_ilog2().map_or(u64::MAX, u64::from));
            }
            Op::BitfieldExtract => self.partial(|[a, start, count]| {
                let above = 32u64.checked_sub(start + count)?;
                let at_top = (a >> start & low_bits(count)) << (start + above);
                Some((n(at_top) >> (start + above)) as u64)
            }),
            Op::BitfieldInsert => self.partial(|[a, b, start, count]| {
                let field = (start + count <= 32).then(|| low_bits(count) << start)?;
                Some(a & !field | b << start & field)
            }),
            Op::PackBytes | Op::PackShorts | Op::PackWords => self.pack(Lane::known),
            Op::UnpackBytes | Op::UnpackShorts | Op::UnpackWords => self.split(Lane::new),
            _ => unreachable!("{op} does not work on integers"),
        }
        Ok(())
    }

    fn reduce(&mut self, start: u64, join: impl Fn(u64, u64) -> u64) {
        let from = self.operands[0];
        self.fill(|frame, _| {
            let mut lanes = (0..from.count()).map(|lane| from.read(frame, lane));
            Lane::or_poison(lanes.try_fold(start, |all, lane| Some(join(all, lane.known()?))))
        });
    }

    fn check_division(&self, scalar: Scalar) -> Result<(), UndefinedKind> {
        let minimum = scalar.mask() / 2 + 1;
        for lane in 0..self.dest.count() {
            let [a, b] = [0, 1].map(|index| self.operands[index].read(self.frame, lane).known());
            match number(scalar, b.ok_or(UndefinedKind::PoisonDivisor)?) {
                0 => return Err(UndefinedKind::DivisionByZero),
                // A poison dividend might be the minimum, which overflows when divided by -1.
                -1 if a.is_none_or(|a| a == minimum) => {
                    return Err(UndefinedKind::DivisionOverflow);
                }
                _ => {}
            }
        }
        Ok(())
    }
}
