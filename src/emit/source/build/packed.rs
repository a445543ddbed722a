//! Accesses to variables that are declared as arrays of 32-bit words, or of rows of four words.
//!
//! A variable is declared that way where a language cannot give a variable's own type the right
//! layout. An access then computes an offset, and converts between words and lanes.

use smallvec::SmallVec;

use super::Tree;
use crate::emit::Layout;
use crate::emit::source::tree::{Atomic, ExprId, Kind, Stmt, Storage, shape_of};
use crate::ir::{AtomicOp, Mask, Mode, Op, Scalar, Spelling, Swizzle, Type, VarId};

const WORD: u32 = 4;
const ROW: u32 = 16;

/// Part of a variable, `offset + index * unit` bytes from its start.
#[derive(Clone, Copy)]
pub struct Packed {
    pub ty: Type,
    var: VarId,
    offset: u32,
    index: Option<ExprId>,
    /// The bytes that each step of `index` stands for. It is a power of two.
    unit: u32,
    /// The distance between the lanes of a matrix's column, which differs if it is row-major.
    lane_step: Option<u32>,
}

impl Packed {
    pub fn whole(var: VarId, ty: Type) -> Self {
        Self { ty, var, offset: 0, index: None, unit: ROW, lane_step: None }
    }

    fn part(self, ty: impl Into<Type>, offset: u32) -> Self {
        Self { ty: ty.into(), offset: self.offset + offset, ..self }
    }

    fn lane(self, lane: u8) -> Self {
        self.part(shape_of(self.ty).scalar, u32::from(lane) * self.lane_step())
    }

    fn lane_step(self) -> u32 {
        self.lane_step.unwrap_or(shape_of(self.ty).scalar.bytes())
    }
}

impl Tree<'_> {
    /// The layout of a variable, and the bytes in each element of the array that holds it.
    fn packing(&self, var: VarId) -> (Layout, u32) {
        let element = if self.program.storage[var] == Storage::Rows { ROW } else { WORD };
        (self.program.module.variables[var].buffer_layout(), element)
    }

    pub fn packed_member(&mut self, whole: Packed, member: u32, ty: Type) -> Packed {
        let Type::Struct(id) = whole.ty else { unreachable!("only a struct has members") };
        let offsets = self.packing(whole.var).0.offsets(&self.program.module.types, id);
        whole.part(ty, offsets[member as usize])
    }

    pub fn packed_element(&mut self, mut whole: Packed, index: ExprId) -> Packed {
        let (types, (layout, element_size)) = (&self.program.module.types, self.packing(whole.var));
        let (element, length) = types.elements(whole.ty).expect("it is indexed");
        let stride = match whole.ty {
            Type::Shape(_) => whole.lane_step(),
            Type::Matrix(matrix) => {
                let [column_step, lane_step] = layout.matrix_steps(matrix);
                whole.lane_step = Some(lane_step);
                column_step
            }
            _ => layout.stride(types, element),
        };
        let index = self.below(index, length);
        if let Some(&[index]) = self.at(index).literal() {
            return whole.part(element, index as u32 * stride);
        }
        let unit = whole.unit.min(element_size).min(1 << stride.trailing_zeros());
        let index = self.cast(Op::Bitcast, index, Scalar::U32);
        let mut index = self.apply_number(Op::Imul, index, stride / unit);
        if let Some(outer) = whole.index {
            let outer = self.apply_number(Op::Imul, outer, whole.unit / unit);
            index = self.apply(Op::Iadd, &[outer, index]);
        }
        Packed { ty: element, index: Some(index), unit, ..whole }
    }

    pub fn pin_packed(&mut self, place: Packed) -> Packed {
        Packed { index: place.index.map(|index| self.share(index)), ..place }
    }

    /// A place's offset in bytes, divided by `size`.
    fn position(&mut self, place: Packed, size: u32) -> ExprId {
        let Some(index) = place.index else { return self.uint(place.offset / size) };
        let step = place.unit.min(size);
        let index = self.apply_number(Op::Imul, index, place.unit / step);
        let steps = self.apply_number(Op::Iadd, index, place.offset / step);
        self.apply_number(Op::Ishr, steps, (size / step).ilog2())
    }

    /// A place's offset in bytes modulo `outer`, divided by `size`. It gives a word's index in its row.
    fn position_within(&mut self, place: Packed, size: u32, outer: u32) -> ExprId {
        if place.unit >= outer {
            return self.uint(place.offset % outer / size);
        }
        let position = self.position(place, size);
        self.apply_number(Op::Iand, position, outer / size - 1)
    }

    fn row(&mut self, place: Packed) -> ExprId {
        let operands = [self.var(place.var), self.position(place, ROW)];
        self.expr(Scalar::U32.by(4), Kind::Index, &operands)
    }

    /// The word that a place starts in.
    pub fn word(&mut self, place: Packed) -> ExprId {
        let Storage::Words(scalar) = self.program.storage[place.var] else {
            let (row, lane) = (self.row(place), self.position_within(place, WORD, ROW));
            return self.index(row, lane);
        };
        let index = self.position(place, WORD);
        let variable = &self.program.module.variables[place.var];
        let has_offsets =
            variable.mode == Mode::Ssbo && variable.spelling.contains(Spelling::ByteAddressBuffer);
        if self.language.atomic_types || has_offsets {
            return self.expr(scalar, Kind::AtomicWord(place.var), &[index]);
        }
        let var = self.var(place.var);
        self.expr(scalar, Kind::Index, &[var, index])
    }

    /// The position of a 16-bit lane in its word, in bits.
    fn shift(&mut self, place: Packed) -> ExprId {
        let half = self.position_within(place, 2, WORD);
        match self.at(half).literal() {
            Some(&[half]) => self.uint(half as u32 * 16),
            _ => self.apply_number(Op::Imul, half, 16),
        }
    }

    fn columns(&mut self, place: Packed) -> Option<SmallVec<[Packed; 4]>> {
        let Type::Matrix(matrix) = place.ty else { return None };
        let [stride, lane_step] = self.packing(place.var).0.matrix_steps(matrix);
        let place = Packed { lane_step: Some(lane_step), ..place };
        Some(
            (0..matrix.columns.into())
                .map(|i: u32| place.part(matrix.column, i * stride))
                .collect(),
        )
    }

    pub fn load_packed(&mut self, mut place: Packed) -> ExprId {
        let shape = shape_of(place.ty);
        let in_one_row = self.program.storage[place.var] == Storage::Rows && place.unit == ROW;
        let is_swizzle = place.ty.shape().is_some()
            && shape.scalar.bits() == 32
            && place.lane_step() == WORD
            && place.offset % ROW + u32::from(shape.lanes) * WORD <= ROW;
        if in_one_row && is_swizzle {
            let (row, first) = (self.row(place), (place.offset % ROW / WORD) as u8);
            let words = self.swizzle(row, Swizzle::new(first..first + shape.lanes));
            return self.cast(Op::Bitcast, words, shape.scalar);
        }
        if shape.lanes > 1 || shape.scalar.bits() != 32 || place.unit < self.packing(place.var).1 {
            place = self.pin_packed(place);
        }
        if let Some(columns) = self.columns(place) {
            let columns: SmallVec<[_; 4]> = columns.iter().map(|&c| self.load_packed(c)).collect();
            return self.op(Op::matrix(columns.len()), place.ty, &columns);
        }
        let lanes = (0..shape.lanes).map(|lane| self.load_lane(place.lane(lane)));
        let lanes: SmallVec<[_; 4]> = lanes.collect();
        let vector = self.vector(&lanes);
        let op = if shape.scalar.bits() == 32 { Op::Bitcast } else { Op::Convert };
        self.cast(op, vector, shape.scalar)
    }

    /// Reads one lane. A 32-bit lane is given as its word, for the caller to bitcast. Any other lane
    /// is given as a value for the caller to convert.
    fn load_lane(&mut self, place: Packed) -> ExprId {
        let (scalar, word) = (shape_of(place.ty).scalar, self.word(place));
        match scalar.bits() {
            16 => {
                let operands = [self.cast(Op::Bitcast, word, Scalar::U32), self.shift(place)];
                let bits = self.apply(Op::Ishr, &operands);
                if !scalar.is_float() {
                    return bits;
                }
                let halves = self.op(Op::UnpackHalf, Scalar::F32.by(2), &[bits]);
                self.lane(halves, 0)
            }
            64 => {
                let high = self.word(place.part(Scalar::U32, WORD));
                let words = self.vector(&[word, high]);
                let words = self.cast(Op::Bitcast, words, Scalar::U32);
                self.op(Op::PackWords, whole_word(scalar), &[words])
            }
            _ => word,
        }
    }

    pub fn store_packed(&mut self, mut place: Packed, mut value: ExprId, mask: Mask) {
        let shape = shape_of(place.ty);
        if shape.lanes > 1 || shape.scalar.bits() != 32 {
            (place, value) = (self.pin_packed(place), self.share(value));
        }
        let Some(columns) = self.columns(place) else {
            for lane in mask.lanes() {
                let value = self.lane(value, lane);
                self.store_lane(place.lane(lane), value);
            }
            return;
        };
        for (index, column) in (0..).zip(columns) {
            let index = self.uint(index);
            let value = self.index(value, index);
            self.store_packed(column, value, Mask::whole(shape));
        }
    }

    fn store_lane(&mut self, place: Packed, value: ExprId) {
        let scalar = shape_of(place.ty).scalar;
        match scalar.bits() {
            16 => self.store_half(place, value),
            64 => {
                let bits = self.cast(Op::Bitcast, value, whole_word(scalar));
                let words = self.op(Op::UnpackWords, Scalar::U32.by(2), &[bits]);
                for lane in 0..2 {
                    let word = self.lane(words, lane);
                    self.store_lane(place.part(Scalar::U32, u32::from(lane) * WORD), word);
                }
            }
            bits => {
                let word = self.word(place);
                let op = if bits == 32 { Op::Bitcast } else { Op::Convert };
                let value = self.cast(op, value, self.at(word).shape().scalar);
                self.push(Stmt::Assign(word, value));
            }
        }
    }

    /// Stores a 16-bit lane with atomics, as another invocation may be writing the word's other
    /// half.
    fn store_half(&mut self, place: Packed, value: ExprId) {
        let bits = if self.at(value).shape().scalar.is_float() {
            let lanes = [self.cast(Op::Convert, value, Scalar::F32), self.splat(Scalar::F32, 0)];
            let halves = self.vector(&lanes);
            // Packing a NaN may give any word, which must not spoil the other half.
            let word = self.op(Op::PackHalf, Scalar::U32, &[halves]);
            self.apply_number(Op::Iand, word, 0xffff)
        } else {
            let bits = self.cast(Op::Bitcast, value, Scalar::U16);
            self.cast(Op::Convert, bits, Scalar::U32)
        };
        let (ones, shift, word) = (self.uint(0xffff), self.shift(place), self.word(place));
        let [ones, bits] = [ones, bits].map(|half| self.apply(Op::Ishl, &[half, shift]));
        for (op, value) in [(AtomicOp::And, self.apply(Op::Inot, &[ones])), (AtomicOp::Or, bits)] {
            let value = self.cast(Op::Bitcast, value, self.at(word).shape().scalar);
            self.push(Stmt::Atomic(Atomic {
                op,
                place: word,
                value,
                comparand: None,
                result: None,
            }));
        }
    }
}

/// The type that two words are joined into, or split from, for a 64-bit lane. A `double` is its own,
/// since its target may have no 64-bit integers.
fn whole_word(scalar: Scalar) -> Scalar {
    if scalar.is_float() { scalar } else { Scalar::U64 }
}
