//! Float operations that `exact` does not pin down: formulas of several steps, and approximations.

use std::array::from_fn;
use std::f64::consts::PI;

use super::{Alu, Floats, Lane, Operand};
use crate::ir::Op;

/// The sum of `count` products, added in order of their index.
fn sum_of_products(f: Floats, count: usize, factors: impl Fn(usize) -> [Lane; 2]) -> Lane {
    let products = (0..count).map(factors).map(|[a, b]| f.mul(a, b));
    products.reduce(|sum, product| f.add(sum, product)).expect("a vector has lanes")
}

fn dot(f: Floats, frame: &[Lane], a: Operand, b: Operand) -> Lane {
    sum_of_products(f, a.count(), |lane| [a.read(frame, lane), b.read(frame, lane)])
}

/// The determinant, by cofactors, of the square made of `rows` and the matrix's last columns.
fn minor(f: Floats, frame: &[Lane], matrix: Operand, rows: &[usize]) -> Lane {
    let entry = |row| matrix.read(frame, (matrix.rows() - rows.len()) * matrix.rows() + row);
    if let &[row] = rows {
        return entry(row);
    }
    sum_of_products(f, rows.len(), |index| {
        let others: [usize; 3] = from_fn(|i| rows[(i + usize::from(i >= index)) % rows.len()]);
        let cofactor = minor(f, frame, matrix, &others[..rows.len() - 1]);
        [entry(rows[index]), if index % 2 == 0 { cofactor } else { f.neg(cofactor) }]
    })
}

impl Alu<'_> {
    pub(super) fn compound(&mut self, op: Op, f: Floats) {
        let [a, b, c, _] = *self.operands;
        let rows = self.dest.rows();
        match op {
            Op::Fmix => {
                self.lanewise(|[a, b, c]| f.add(f.mul(a, f.sub(f.constant(1.0), c)), f.mul(b, c)))
            }
            Op::Fdot => self.fill(|frame, _| dot(f, frame, a, b)),
            Op::Fcross => self.fill(|frame, lane| {
                let term =
                    |i, j| f.mul(a.read(frame, (lane + i) % 3), b.read(frame, (lane + j) % 3));
                f.sub(term(1, 2), term(2, 1))
            }),
            Op::Freflect => {
                let twice = f.mul(f.constant(2.0), dot(f, self.frame, b, a));
                self.lanewise(|[a, b]| f.sub(a, f.mul(twice, b)));
            }
            Op::FfaceForward => {
                let facing =
                    f.compare(dot(f, self.frame, c, b), f.constant(0.0), |x, y| x < y).known();
                self.lanewise(|[a]| match facing {
                    Some(0) => f.neg(a),
                    // Negating twice keeps the value, and loses a zero's sign as the other arm does.
                    Some(_) => f.neg(f.neg(a)),
                    None => Lane::POISON,
                });
            }
            Op::MatScale => self.fill(|frame, i| f.mul(a.read(frame, i), b.read(frame, 0))),
            Op::MatMulVec | Op::MatMul | Op::OuterProduct => {
                let inner = a.count() / rows;
                self.fill(|frame, i| {
                    sum_of_products(f, inner, |k| {
                        [a.read(frame, k * rows + i % rows), b.read(frame, i / rows * inner + k)]
                    })
                });
            }
            Op::VecMulMat => self.fill(|frame, i| {
                sum_of_products(f, a.count(), |k| {
                    [a.read(frame, k), b.read(frame, i * a.count() + k)]
                })
            }),
            Op::Determinant => self.fill(|frame, _| minor(f, frame, a, &[0, 1, 2, 3][..a.rows()])),
            Op::Flength => self.fill(|frame, _| f.sqrt(dot(f, frame, a, a))),
            Op::Fdistance => self.fill(|frame, _| {
                let difference = |lane| [f.sub(a.read(frame, lane), b.read(frame, lane)); 2];
                f.sqrt(sum_of_products(f, a.count(), difference))
            }),
            Op::Fnormalize => {
                let length = f.sqrt(dot(f, self.frame, a, a));
                self.lanewise(|[a]| f.div(a, length));
            }
            Op::Fdiv => self.lanewise(|[a, b]| f.div(a, b)),
            Op::Fmod => self.lanewise(|[a, b]| f.modulo(a, b, f64::floor)),
            Op::Fsqrt => self.lanewise(|[a]| f.sqrt(a)),
            Op::Frsq => self.lanewise(|[a]| f.rsq(a)),
            Op::Fsmoothstep => self.lanewise(|[a, b, c]| f.smoothstep(a, b, c)),
            Op::Fexp => self.lanewise(|[a]| f.exponential(a, libm::exp)),
            Op::Fexp2 => self.lanewise(|[a]| f.exponential(a, libm::exp2)),
            Op::Flog => self.lanewise(|[a]| f.logarithm(a, libm::log)),
            Op::Flog2 => self.lanewise(|[a]| f.logarithm(a, libm::log2)),
            Op::Fpow => self.lanewise(|[a, b]| f.pow(a, b)),
            Op::Fsin => self.lanewise(|[a]| f.wave(a, libm::sin)),
            Op::Fcos => self.lanewise(|[a]| f.wave(a, libm::cos)),
            Op::Ftan => self.lanewise(|[a]| f.div(f.wave(a, libm::sin), f.wave(a, libm::cos))),
            Op::Fasin => self.lanewise(|[a]| f.arc(a, libm::asin)),
            Op::Facos => self.lanewise(|[a]| f.arc(a, libm::acos)),
            Op::Fatan => self.lanewise(|[a]| f.atan(a)),
            Op::Fatan2 => self.lanewise(|[a, b]| f.atan2(a, b)),
            Op::Fsinh => self.lanewise(|[a]| f.hyperbolic(a, libm::sinh)),
            Op::Fcosh => self.lanewise(|[a]| f.hyperbolic(a, libm::cosh)),
            Op::Ftanh => self.lanewise(|[a]| f.tanh(a)),
            Op::Fradians => self.lanewise(|[a]| f.mul(a, f.rounded(PI / 180.0))),
            Op::Fdegrees => self.lanewise(|[a]| f.mul(a, f.rounded(180.0 / PI))),
            _ => unreachable!("{op} does not work on floats"),
        }
    }
}
