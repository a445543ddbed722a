//! New code around a value: chains of arithmetic, conversions, shuffles and composites.
//!
//! An optimizer's folding rules match two or three instructions in a row, of which some operands
//! are constants. So each step uses the result of the last, and takes a constant half of the time.

use rspirv::spirv::{GlslStd450Op as Glsl, Op};

use super::mutant::Mutant;
use super::operations::{binary, comparisons, functions, unary};
use super::values::parts;
use crate::choose::Choose;
use crate::ir::{Scalar, Shape};
use crate::spirv::{Id, Operand};

/// The most steps in a chain.
const MOST_STEPS: usize = 4;

impl Mutant<'_, '_, '_> {
    /// Computes another value of the same type from `value`.
    pub(super) fn transform(&mut self, mut value: Id, ty: Id) -> Id {
        for _ in 0..=self.u.below(MOST_STEPS) {
            value = match self.shape(ty) {
                Some(shape) => self.step(value, shape),
                None => self.change_part(value, ty),
            };
        }
        value
    }

    fn step(&mut self, value: Id, shape: Shape) -> Id {
        let ty = self.ty(shape);
        match self.u.below(16) {
            0..=1 => {
                let other = Shape { scalar: self.scalar(), ..shape };
                self.detour(value, shape, other)
            }
            2 => {
                let other = shape.scalar.by(1 + self.u.below(4) as u8);
                self.detour(value, shape, other)
            }
            3..=4 if shape.lanes > 1 => self.change_lanes(value, shape),
            5 if shape.lanes > 1 && shape.scalar.is_float() => self.multiply(value, shape),
            6 => self.through_composite(value, ty),
            7 => {
                let other = self.value(ty);
                let (condition, [a, b]) =
                    (self.condition(shape.lanes), self.either_order(value, other));
                self.emit(Op::Select, ty, &[condition, a, b])
            }
            8..=9 if shape.scalar != Scalar::Bool => {
                let others = self.u.below(3);
                let function = *self.one_of(functions(shape.scalar)[others]);
                let mut operands = Vec::from_iter((0..others).map(|_| self.value(ty)));
                operands.insert(self.u.below(2).min(others), value);
                self.call_glsl(function, ty, &operands)
            }
            _ => self.arithmetic(value, shape),
        }
    }

    fn one_of<'t, T>(&mut self, options: &'t [T]) -> &'t T {
        &options[self.u.below(options.len())]
    }

    fn either_order(&mut self, a: Id, b: Id) -> [Id; 2] {
        if self.u.one_in(2) { [b, a] } else { [a, b] }
    }

    fn call_glsl(&mut self, function: Glsl, ty: Id, arguments: &[Id]) -> Id {
        let mut operands = vec![Operand::Id(self.glsl()), Operand::Literal(function as u32)];
        operands.extend(arguments.iter().copied().map(Operand::Id));
        self.draft.compute(self.cursor, Op::ExtInst, ty, &operands)
    }

    /// Brings an integer below `bound`.
    pub(super) fn clamp(&mut self, value: Id, shape: Shape, bound: u32) -> Id {
        let last = self.constant_of(shape, &[shape.scalar.encode_int(i64::from(bound) - 1)]);
        let ty = self.ty(shape);
        self.call_glsl(Glsl::UMin, ty, &[value, last])
    }

    fn arithmetic(&mut self, value: Id, shape: Shape) -> Id {
        let (scalar, ty) = (shape.scalar, self.ty(shape));
        let is_common = !self.u.one_in(3);
        if self.u.one_in(4) {
            let op = if is_common { unary(scalar)[0] } else { *self.one_of(unary(scalar)) };
            return self.emit(op, ty, &[value]);
        }
        let op = *self.one_of(if is_common { &binary(scalar)[..4] } else { binary(scalar) });
        let operands = match op {
            Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
                [value, self.constant_where(shape, |count| count % u64::from(scalar.bits()))]
            }
            Op::SDiv | Op::UDiv | Op::SRem | Op::SMod | Op::UMod => {
                [value, self.constant_where(shape, |divisor| divisor.max(1))]
            }
            _ => {
                let other = self.value(ty);
                self.either_order(value, other)
            }
        };
        self.emit(op, ty, &operands)
    }

    /// Makes one value of two that have the same shape.
    pub(super) fn combine(&mut self, a: Id, b: Id, shape: Shape) -> Id {
        let (op, ty) = (*self.one_of(&binary(shape.scalar)[..3]), self.ty(shape));
        let operands = self.either_order(a, b);
        self.emit(op, ty, &operands)
    }

    /// A Boolean, or a vector of them, that is mostly not known until the shader runs.
    pub(super) fn condition(&mut self, lanes: u8) -> Id {
        let shape = Scalar::Bool.by(lanes);
        if self.u.one_in(4) { self.constant_where(shape, |lane| lane) } else { self.unknown(shape) }
    }

    /// Takes a value to another shape, perhaps computes with it there, and brings it back.
    fn detour(&mut self, value: Id, shape: Shape, other: Shape) -> Id {
        let mut value = self.adapt(value, shape, other);
        if self.u.one_in(2) {
            value = self.arithmetic(value, other);
        }
        self.adapt(value, other, shape)
    }

    /// Makes a value of one shape from a value of another.
    pub(super) fn adapt(&mut self, value: Id, from: Shape, to: Shape) -> Id {
        let value = self.resize(value, from, to.lanes);
        self.convert(value, from.scalar.by(to.lanes), to.scalar)
    }

    fn convert(&mut self, value: Id, from: Shape, to: Scalar) -> Id {
        let (ty, own) = (self.ty(to.by(from.lanes)), self.ty(from));
        let op = match (from.scalar, to) {
            (from, to) if from == to => return value,
            (Scalar::Bool, _) => {
                let operands = [value, self.constant(ty), self.constant(ty)];
                return self.emit(Op::Select, ty, &operands);
            }
            (from, Scalar::Bool) => {
                let (op, other) = (*self.one_of(comparisons(from)), self.value(own));
                let operands = self.either_order(value, other);
                return self.emit(op, ty, &operands);
            }
            (from, to)
                if from.bits() == to.bits()
                    && (from.is_int() == to.is_int() || self.u.one_in(4)) =>
            {
                Op::Bitcast
            }
            (from, to) if from.is_float() && to.is_float() => Op::FConvert,
            (from, to) if from.is_float() && to.is_signed() => Op::ConvertFToS,
            (from, _) if from.is_float() => Op::ConvertFToU,
            (from, to) if to.is_float() && from.is_signed() => Op::ConvertSToF,
            (_, to) if to.is_float() => Op::ConvertUToF,
            (_, to) if to.is_signed() => Op::SConvert,
            _ => Op::UConvert,
        };
        self.emit(op, ty, &[value])
    }

    fn resize(&mut self, value: Id, from: Shape, lanes: u8) -> Id {
        let (ty, own) = (self.ty(from.scalar.by(lanes)), self.ty(from));
        match (from.lanes, lanes) {
            _ if from.lanes == lanes => value,
            (1, _) => {
                let mut parts = vec![value; lanes.into()];
                for part in parts.iter_mut().skip(1) {
                    *part = if self.u.one_in(2) { self.value(own) } else { value };
                }
                self.emit(Op::CompositeConstruct, ty, &parts)
            }
            (_, 1) => match self.u.below(4) {
                0 if from.scalar.is_float() => {
                    let other = self.value(own);
                    let operands = self.either_order(value, other);
                    self.emit(Op::Dot, ty, &operands)
                }
                0 if from.scalar == Scalar::Bool => {
                    let op = *self.one_of(&[Op::Any, Op::All]);
                    self.emit(op, ty, &[value])
                }
                1 => {
                    let index = self.index(from.lanes.into());
                    self.emit(Op::VectorExtractDynamic, ty, &[value, index])
                }
                _ => {
                    let lane = self.u.below(from.lanes.into()) as u32;
                    self.emit_with(Op::CompositeExtract, ty, &[value], &[lane])
                }
            },
            _ => self.shuffle(value, from, lanes),
        }
    }

    /// An index below `bound`, which may be a constant.
    pub(super) fn index(&mut self, bound: u32) -> Id {
        let shape = self.one_of(&[Scalar::U32, Scalar::I32]).by(1);
        let existing = self.existing(|this, ty| this.shape(ty) == Some(shape));
        match existing.filter(|_| self.u.one_in(2)) {
            Some((value, _)) => self.clamp(value, shape, bound),
            None => self.constant_where(shape, |lane| lane % u64::from(bound)),
        }
    }

    fn shuffle(&mut self, value: Id, from: Shape, lanes: u8) -> Id {
        let (ty, own) = (self.ty(from.scalar.by(lanes)), self.ty(from));
        let other = if self.u.one_in(3) { value } else { self.value(own) };
        let operands = self.either_order(value, other);
        let picks =
            Vec::from_iter((0..lanes).map(|_| self.u.below(2 * usize::from(from.lanes)) as u32));
        self.emit_with(Op::VectorShuffle, ty, &operands, &picks)
    }

    fn change_lanes(&mut self, value: Id, shape: Shape) -> Id {
        let (ty, lane_type) = (self.ty(shape), self.ty(shape.scalar.by(1)));
        match self.u.below(4) {
            0 => {
                let operands = [value, self.value(lane_type), self.index(shape.lanes.into())];
                self.emit(Op::VectorInsertDynamic, ty, &operands)
            }
            1 => self.shuffle(value, shape, shape.lanes),
            _ => self.rebuild(value, ty, &vec![lane_type; shape.lanes.into()]),
        }
    }

    /// Multiplies a vector of floats by a scalar or a square matrix.
    fn multiply(&mut self, value: Id, shape: Shape) -> Id {
        let (ty, lane_type) = (self.ty(shape), self.ty(shape.scalar.by(1)));
        if self.u.one_in(2) {
            let factor = self.value(lane_type);
            return self.emit(Op::VectorTimesScalar, ty, &[value, factor]);
        }
        let operands = [Operand::Id(ty), Operand::Literal(shape.lanes.into())];
        let matrix_type = self.draft.declare(Op::TypeMatrix, 0, &operands);
        let columns = Vec::from_iter((0..shape.lanes).map(|_| Operand::Id(self.constant(ty))));
        let mut matrix = self.draft.declare(Op::ConstantComposite, matrix_type, &columns);
        if self.u.one_in(3) {
            matrix = self.emit(Op::Transpose, matrix_type, &[matrix]);
        }
        if self.u.one_in(2) {
            self.emit(Op::MatrixTimesVector, ty, &[matrix, value])
        } else {
            self.emit(Op::VectorTimesMatrix, ty, &[value, matrix])
        }
    }

    /// A new array or struct type with `count` parts of type `part`. No existing type is reused, since
    /// that may have a layout, which a local variable must not.
    pub(super) fn composite_type(&mut self, op: Op, part: Id, count: u32) -> Id {
        let operands = match op {
            Op::TypeArray => vec![part, self.draft.number(count)],
            _ => vec![part; count as usize],
        };
        self.draft.declare_distinct(op, 0, &Vec::from_iter(operands.into_iter().map(Operand::Id)))
    }

    /// Puts a value in a new array or struct, and takes a part out again.
    fn through_composite(&mut self, value: Id, ty: Id) -> Id {
        let (op, count) = (*self.one_of(&[Op::TypeArray, Op::TypeStruct]), 1 + self.u.below(3));
        let (whole_type, place) = (self.composite_type(op, ty, count as u32), self.u.below(count));
        let mut whole = if self.u.one_in(2) {
            let mut parts = Vec::from_iter((0..count).map(|_| self.value(ty)));
            parts[place] = value;
            self.emit(Op::CompositeConstruct, whole_type, &parts)
        } else {
            let null = self.null(whole_type);
            self.emit_with(Op::CompositeInsert, whole_type, &[value, null], &[place as u32])
        };
        if self.u.one_in(2) {
            whole = self.rebuild(whole, whole_type, &vec![ty; count]);
        }
        self.emit_with(Op::CompositeExtract, ty, &[whole], &[place as u32])
    }

    /// Changes a matrix, an array or a struct.
    fn change_part(&mut self, value: Id, ty: Id) -> Id {
        match parts(self.module, ty) {
            Some(parts) => self.rebuild(value, ty, &parts),
            None => self.emit(Op::CopyObject, ty, &[value]),
        }
    }

    /// Takes a composite apart and puts it together again, mostly with one part changed.
    fn rebuild(&mut self, value: Id, ty: Id, parts: &[Id]) -> Id {
        let changed = self.u.below(parts.len());
        let part = |this: &mut Self, index: usize| {
            let part =
                this.emit_with(Op::CompositeExtract, parts[index], &[value], &[index as u32]);
            match this.shape(parts[index]).filter(|_| index == changed && !this.u.one_in(3)) {
                Some(shape) => this.arithmetic(part, shape),
                None => part,
            }
        };
        if self.u.one_in(2) {
            let part = part(self, changed);
            self.emit_with(Op::CompositeInsert, ty, &[part, value], &[changed as u32])
        } else {
            let all = Vec::from_iter((0..parts.len()).map(|index| part(self, index)));
            self.emit(Op::CompositeConstruct, ty, &all)
        }
    }

    /// Makes a value that was just inserted matter, by working it into an operand that comes later.
    pub(super) fn observe(&mut self, value: Id, ty: Id) -> Option<()> {
        let (from, shape) = (self.cursor, self.shape(ty));
        let operand = self.operand(|this, operand| {
            let fits = operand.ty == ty || (shape.is_some() && this.shape(operand.ty).is_some());
            fits && this.reaches(from, operand.point)
        })?;
        let value = match shape.zip(self.shape(operand.ty)) {
            Some((from, to)) => {
                let value = self.adapt(value, from, to);
                self.combine(operand.value, value, to)
            }
            None => value,
        };
        self.set_operand(operand, value);
        Some(())
    }
}
