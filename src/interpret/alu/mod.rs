//! Evaluates the IR's arithmetic and logic operations (`ir::Op`).

mod compound;
mod integer;

use std::array::from_fn;

use super::UndefinedKind;
use super::float::{Floats, Rules};
use super::lane::Lane;
use super::program::{Operand, Operation, fill};
use crate::ir::{Op, Scalar, Semantics};

/// An operation under way.
struct Alu<'a> {
    frame: &'a mut [Lane],
    operands: &'a [Operand; 4],
    dest: Operand,
    semantics: Semantics,
}

/// Sets `dest` to the result of an operation.
#[inline]
pub(super) fn evaluate(
    frame: &mut [Lane],
    &Operation { op, exact, ref operands }: &Operation,
    dest: Operand,
    semantics: Semantics,
) -> Result<(), UndefinedKind> {
    let mut alu = Alu { frame, operands, dest, semantics };
    let rules = Rules::new(semantics, exact);
    let [a, _, c, _] = *operands;
    match op {
        Op::Mov => alu.lanewise(|[a]| a),
        Op::Select => alu.lanewise(|[condition, a, b]| match condition.known() {
            Some(0) => b,
            Some(_) => a,
            None => Lane::POISON,
        }),
        Op::Vec2 | Op::Vec3 | Op::Vec4 => alu.fill(|frame, i| operands[i].read(frame, 0)),
        Op::Mat2 | Op::Mat3 | Op::Mat4 => {
            alu.fill(|frame, i| operands[i / a.rows()].read(frame, i % a.rows()));
        }
        Op::Extract | Op::Column => {
            let start = alu.index(a.count() / dest.count())? * dest.count();
            alu.fill(|frame, i| a.read(frame, start + i));
        }
        Op::Insert => {
            let index = alu.index(a.count())?;
            alu.fill(|frame, i| if i == index { c.read(frame, 0) } else { a.read(frame, i) });
        }
        Op::Transpose => {
            alu.fill(|frame, i| a.read(frame, i % dest.rows() * a.rows() + i / dest.rows()));
        }
        Op::Convert => alu.convert(rules)?,
        Op::Bitcast if a.scalar.is_float() => {
            let floats = Floats::new(a.scalar, rules);
            if dest.scalar.is_float() {
                alu.lanewise(|[a]| a)
            } else {
                alu.lanewise(|[a]| Lane::or_poison(floats.bits(a)))
            }
        }
        Op::Bitcast => alu.lanewise(|[a]| a),
        _ if a.scalar.is_float() => alu.float(op, Floats::new(a.scalar, rules)),
        _ if dest.scalar.is_float() => alu.unpack(op, rules),
        _ => alu.integer(op)?,
    }
    Ok(())
}

/// Adds one to a lane. An integer wraps, and a `bool` flips.
pub(super) fn add_one(lane: Lane, scalar: Scalar) -> Lane {
    let bits = if scalar.is_float() {
        scalar.encode_float(scalar.decode_float(lane.bits) + 1.0)
    } else {
        lane.bits.wrapping_add(1) & scalar.mask()
    };
    Lane { bits, ..lane }
}

impl Alu<'_> {
    #[inline(always)]
    fn fill(&mut self, lane: impl Fn(&[Lane], usize) -> Lane) {
        fill(self.frame, self.dest, lane);
    }

    /// Computes each lane from the same lane of the first `N` operands. A scalar operand is
    /// repeated for every lane.
    #[inline(always)]
    fn lanewise<const N: usize>(&mut self, compute: impl Fn([Lane; N]) -> Lane) {
        let operands = self.operands;
        self.fill(|frame, lane| compute(from_fn(|index| operands[index].read(frame, lane))));
    }

    /// The second operand, as an index below `length`.
    fn index(&self, length: usize) -> Result<usize, UndefinedKind> {
        let index = self.operands[1].known(self.frame).ok_or(UndefinedKind::PoisonIndex)? as usize;
        if index < length { Ok(index) } else { Err(UndefinedKind::IndexOutOfRange) }
    }

    fn convert(&mut self, rules: Rules) -> Result<(), UndefinedKind> {
        let (from, to) = (self.operands[0].scalar, self.dest.scalar);
        let floats = |scalar| Floats::new(scalar, rules);
        let number = |bits| integer::number(from, bits);
        match (from.is_float(), to.is_float()) {
            (true, true) => self.lanewise(|[a]| floats(to).convert_float(a, floats(from))),
            (true, false) => {
                let mut lanes =
                    (0..self.dest.count()).map(|i| self.operands[0].read(self.frame, i));
                if lanes.any(|a| floats(from).conversion_traps(a, to)) {
                    return Err(UndefinedKind::ConversionOverflow);
                }
                self.lanewise(|[a]| Lane::or_poison(floats(from).truncate(a, to)));
            }
            (false, true) => self.lanewise(|[a]| {
                a.known().map_or(Lane::POISON, |bits| floats(to).convert_integer(number(bits)))
            }),
            (false, false) if to == Scalar::Bool => self.bitwise(|[a]| (a != 0).into()),
            (false, false) => self.bitwise(|[a]| number(a) as u64),
        }
        Ok(())
    }

    /// Joins the first operand's lanes, as `field` encodes them, into one integer with x lowest.
    fn pack(&mut self, field: impl Fn(Lane) -> Option<u64>) {
        let from = self.operands[0];
        let width = self.dest.scalar.bits() / from.count() as u32;
        let mask = u64::MAX >> (64 - width);
        self.fill(|frame, _| {
            Lane::or_poison((0..from.count()).rev().try_fold(0, |word, lane| {
                Some(word << width | field(from.read(frame, lane))? & mask)
            }))
        });
    }

    /// Splits an integer into a field for each lane, x lowest.
    fn split(&mut self, lane: impl Fn(u64) -> Lane) {
        let from = self.operands[0];
        let width = from.scalar.bits() as usize / self.dest.count();
        self.fill(|frame, index| {
            let field = |word: u64| word >> (index * width) & u64::MAX >> (64 - width);
            from.known(frame).map(field).map_or(Lane::POISON, &lane)
        });
    }

    fn unpack(&mut self, op: Op, rules: Rules) {
        let floats = Floats::new(Scalar::F32, rules);
        let halves = Floats::new(Scalar::F16, rules);
        match op {
            Op::UnpackHalf => self.split(|bits| floats.convert_float(Lane::new(bits), halves)),
            Op::UnpackUnorm8 => self.split(|bits| floats.unpack_norm(bits, Scalar::U8)),
            Op::UnpackSnorm8 => self.split(|bits| floats.unpack_norm(bits, Scalar::I8)),
            Op::UnpackUnorm16 => self.split(|bits| floats.unpack_norm(bits, Scalar::U16)),
            Op::UnpackSnorm16 => self.split(|bits| floats.unpack_norm(bits, Scalar::I16)),
            _ => unreachable!("{op} does not make floats of an integer"),
        }
    }

    fn float(&mut self, op: Op, f: Floats) {
        match op {
            Op::Fneg => self.lanewise(|[a]| f.neg(a)),
            Op::Fabs => self.lanewise(|[a]| f.abs(a)),
            Op::Fsign => self.lanewise(|[a]| f.sign(a)),
            Op::Fadd => self.lanewise(|[a, b]| f.add(a, b)),
            Op::Fsub => self.lanewise(|[a, b]| f.sub(a, b)),
            Op::Fmul | Op::Fscale => self.lanewise(|[a, b]| f.mul(a, b)),
            Op::Ffma => self.lanewise(|[a, b, c]| f.fma(a, b, c)),
            Op::Fmin => self.lanewise(|[a, b]| f.min(a, b)),
            Op::Fmax => self.lanewise(|[a, b]| f.max(a, b)),
            Op::Fclamp => self.lanewise(|[a, b, c]| f.clamp(a, b, c)),
            Op::Ffloor => self.lanewise(|[a]| f.staircase(a, f64::floor)),
            Op::Fceil => self.lanewise(|[a]| f.staircase(a, f64::ceil)),
            Op::Ftrunc => self.lanewise(|[a]| f.staircase(a, f64::trunc)),
            Op::FroundEven => self.lanewise(|[a]| f.staircase(a, f64::round_ties_even)),
            Op::Ffract => self.lanewise(|[a]| f.fract(a)),
            Op::Fstep => self.lanewise(|[a, b]| f.step(a, b)),
            Op::Fldexp => self.lanewise(|[a, b]| f.ldexp(a, b)),
            Op::Fmantissa => self.lanewise(|[a]| f.mantissa(a)),
            Op::Fexponent => self.lanewise(|[a]| f.exponent(a)),
            Op::Feq => self.lanewise(|[a, b]| f.compare(a, b, |x, y| x == y)),
            Op::Fne => self.lanewise(|[a, b]| f.compare(a, b, |x, y| x != y)),
            Op::Flt => self.lanewise(|[a, b]| f.compare(a, b, |x, y| x < y)),
            Op::Fle => self.lanewise(|[a, b]| f.compare(a, b, |x, y| x <= y)),
            Op::Fgt => self.lanewise(|[a, b]| f.compare(a, b, |x, y| x > y)),
            Op::Fge => self.lanewise(|[a, b]| f.compare(a, b, |x, y| x >= y)),
            Op::IsNan => self.lanewise(|[a]| f.classify(a, f64::is_nan)),
            Op::IsInf => self.lanewise(|[a]| f.classify(a, f64::is_infinite)),
            Op::PackHalf => self.pack(|a| f.pack_half(a)),
            Op::PackUnorm8 => self.pack(|a| f.pack_norm(a, Scalar::U8)),
            Op::PackSnorm8 => self.pack(|a| f.pack_norm(a, Scalar::I8)),
            Op::PackUnorm16 => self.pack(|a| f.pack_norm(a, Scalar::U16)),
            Op::PackSnorm16 => self.pack(|a| f.pack_norm(a, Scalar::I16)),
            _ => self.compound(op, Floats::plain(self.operands[0].scalar, self.semantics)),
        }
    }
}
