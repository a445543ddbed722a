//! Operations that combine or rearrange lanes: construction, packing, geometry and matrices.

use smallvec::{SmallVec, smallvec};

use super::{DOT_LANES, Literal, UNORM_CLAMP};
use crate::ir::{Constant, Op, Scalar, Type};
use crate::opt::Context;

type Floats = SmallVec<[f64; 4]>;

/// The lanes, of type `target`, of the result.
pub(super) fn evaluate(
    op: Op,
    operands: &[Literal],
    target: Scalar,
    context: &Context,
) -> Option<Constant> {
    let first = &operands[0];
    let (a, height) = (&first.lanes, rows(first));
    let index = || operands[1].lanes[0] as usize;
    Some(match op {
        Op::Vec2 | Op::Vec3 | Op::Vec4 | Op::Mat2 | Op::Mat3 | Op::Mat4 => {
            operands.iter().flat_map(|operand| operand.lanes.iter().copied()).collect()
        }
        Op::Extract => smallvec![*a.get(index())?],
        Op::Insert => {
            let mut lanes = a.clone();
            *lanes.get_mut(index())? = operands[2].lanes[0];
            lanes
        }
        Op::Column => a.chunks(height).nth(index())?.into(),
        Op::Transpose => (0..height).flat_map(|index| row(a, height, index)).collect(),
        Op::Any => smallvec![a.contains(&1).into()],
        Op::All => smallvec![(!a.contains(&0)).into()],
        Op::PackBytes | Op::PackShorts | Op::PackWords => pack(a.iter().copied(), first.scalar()),
        Op::UnpackBytes | Op::UnpackShorts | Op::UnpackWords => unpack(first, target).collect(),
        Op::PackHalf => {
            pack(floats(first).iter().map(|&x| Scalar::F16.encode_float(x)), Scalar::F16)
        }
        Op::PackUnorm8 => pack_normalized(first, Scalar::U8, context),
        Op::PackSnorm8 => pack_normalized(first, Scalar::I8, context),
        Op::PackUnorm16 => pack_normalized(first, Scalar::U16, context),
        Op::PackSnorm16 => pack_normalized(first, Scalar::I16, context),
        _ => arithmetic(op, operands, context).iter().map(|&x| target.encode_float(x)).collect(),
    })
}

/// The operations that compute floats.
fn arithmetic(op: Op, operands: &[Literal], context: &Context) -> Floats {
    let first = &operands[0];
    let [a, b, c] = std::array::from_fn(|at| operands.get(at).map(floats).unwrap_or_default());
    let length = |vector: &[f64]| dot(vector, vector).sqrt();
    let scaled = |factor: f64| a.iter().map(|x| x * factor).collect();
    let minus = |factor: f64| a.iter().zip(&b).map(|(x, y)| x - factor * y).collect::<Floats>();
    match op {
        Op::Fdot if context.planted(DOT_LANES) => smallvec![dot(&a[..1], &b)],
        Op::Fdot => smallvec![dot(&a, &b)],
        Op::Fcross => {
            [(1, 2), (2, 0), (0, 1)].iter().map(|&(i, j)| a[i] * b[j] - a[j] * b[i]).collect()
        }
        Op::Freflect => minus(2.0 * dot(&b, &a)),
        Op::FfaceForward => scaled(if dot(&c, &b) < 0.0 { 1.0 } else { -1.0 }),
        Op::Flength => smallvec![length(&a)],
        Op::Fdistance => smallvec![length(&minus(1.0))],
        Op::Fnormalize => scaled(length(&a).recip()),
        Op::MatMulVec | Op::MatMul | Op::OuterProduct => product(&a, rows(first), &b),
        Op::VecMulMat => product(&a, 1, &b),
        Op::Determinant => smallvec![determinant(&a, rows(first))],
        Op::UnpackHalf => unpack(first, Scalar::F16).map(|x| Scalar::F16.decode_float(x)).collect(),
        Op::UnpackUnorm8 => unpack_normalized(first, Scalar::U8),
        Op::UnpackSnorm8 => unpack_normalized(first, Scalar::I8),
        Op::UnpackUnorm16 => unpack_normalized(first, Scalar::U16),
        Op::UnpackSnorm16 => unpack_normalized(first, Scalar::I16),
        _ => unreachable!("{op} works lane by lane"),
    }
}

fn floats(literal: &Literal) -> Floats {
    literal.lanes.iter().map(|&bits| literal.scalar().decode_float(bits)).collect()
}

/// The length of a matrix's columns. A vector is one column.
fn rows(literal: &Literal) -> usize {
    match literal.ty {
        Type::Matrix(matrix) => matrix.column.lanes.into(),
        _ => literal.lanes.len(),
    }
}

fn row<T: Copy>(matrix: &[T], rows: usize, index: usize) -> SmallVec<[T; 4]> {
    matrix[index..].iter().step_by(rows).copied().collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(x, y)| x * y).sum()
}

/// The product of two matrices laid out column by column, the first with `rows` rows.
fn product(left: &[f64], rows: usize, right: &[f64]) -> Floats {
    let columns = right.chunks(left.len() / rows);
    columns.flat_map(|column| (0..rows).map(move |at| dot(&row(left, rows, at), column))).collect()
}

/// Expands by cofactors along the first column.
fn determinant(matrix: &[f64], size: usize) -> f64 {
    let (column, rest) = matrix.split_at(size);
    if rest.is_empty() {
        return column[0];
    }
    let term = |row: usize| {
        let minor: Floats =
            (0..rest.len()).filter(|at| at % size != row).map(|at| rest[at]).collect();
        [1.0, -1.0][row % 2] * column[row] * determinant(&minor, size - 1)
    };
    (0..size).map(term).sum()
}

/// Joins lanes of type `part` into one, with the first lowest.
fn pack(parts: impl DoubleEndedIterator<Item = u64>, part: Scalar) -> Constant {
    smallvec![parts.rfold(0, |whole, bits| whole << part.bits() | bits)]
}

fn unpack(whole: &Literal, part: Scalar) -> impl Iterator<Item = u64> {
    let offsets = (0..whole.scalar().bits()).step_by(part.bits() as usize);
    offsets.map(move |offset| whole.lanes[0] >> offset & part.mask())
}

/// The integer of type `part` that stands for 1.0.
fn full_scale(part: Scalar) -> f64 {
    (part.mask() >> u8::from(part.is_signed())) as f64
}

fn pack_normalized(vector: &Literal, part: Scalar, context: &Context) -> Constant {
    let least = if part.is_signed() || context.planted(UNORM_CLAMP) { -1.0 } else { 0.0 };
    let steps = |x: f64| (x.clamp(least, 1.0) * full_scale(part)).round() as i64;
    pack(floats(vector).into_iter().map(|x| part.encode_int(steps(x))), part)
}

fn unpack_normalized(whole: &Literal, part: Scalar) -> Floats {
    let steps = |bits| if part.is_signed() { part.sign_extend(bits) as f64 } else { bits as f64 };
    unpack(whole, part).map(|bits| (steps(bits) / full_scale(part)).max(-1.0)).collect()
}
