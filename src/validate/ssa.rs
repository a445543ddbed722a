//! SSA registers: their definitions, and the operands that read them.
//!
//! Types are passed by reference here, because copying one costs more than checking it.

use std::cell::Cell;
use std::fmt::Display;

use strum::VariantArray;

use super::body::Body;
use super::{Context, Rule, faults};
use crate::ir::{
    BlockId, Deref, Dimension, EntityRef, Function, FunctionId, InstId, InstKind, Location, Scalar,
    Shape, Src, Type, Value, ValueId, ValueType,
};

/// A place between instructions: just before the one at `index`.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub block: BlockId,
    pub index: u32,
}

impl Point {
    pub fn end(block: BlockId) -> Self {
        Self { block, index: u32::MAX }
    }
}

#[derive(Clone)]
struct Def<'a> {
    inst: InstId,
    point: Point,
    /// `None` once an error has been reported in the definition, so that its uses report no more.
    ty: Cell<Option<&'a ValueType>>,
}

/// The definition of each register of a function.
pub(super) struct Registers<'a>(Vec<Option<Def<'a>>>);

impl<'a> Registers<'a> {
    pub fn new(function: &Function) -> Self {
        Self(vec![None; function.value_count as usize])
    }

    /// Checks and records a definition.
    #[inline]
    pub fn define(
        &mut self,
        cx: &Context,
        function: FunctionId,
        dest: &'a Value,
        inst: InstId,
        point: Point,
    ) {
        let ty = Cell::new(check_value_type(cx, &dest.ty).map(|()| &dest.ty));
        match self.0.get_mut(dest.id.index()) {
            Some(Some(first)) => {
                first.ty.set(None);
                let definition = Some(Location::Inst(function, first.inst));
                let message = format_args!("{} already has a definition", dest.id);
                cx.report(Rule::SsaAssignedOnce, definition, message);
            }
            Some(slot) => *slot = Some(Def { inst, point, ty }),
            None => self.report_index(cx, dest.id),
        }
    }

    fn get(&self, value: ValueId) -> Option<&Def<'a>> {
        self.0.get(value.index())?.as_ref()
    }

    fn report_index(&self, cx: &Context, value: ValueId) {
        let message = format_args!("{value} is not below the function's count, {}", self.0.len());
        cx.report(Rule::SsaDimension, None, message);
    }
}

#[inline]
fn check_value_type(cx: &Context, ty: &ValueType) -> Option<()> {
    match *ty {
        ValueType::Data(Type::Shape(shape)) if (1..=4).contains(&shape.lanes) => Some(()),
        // The instruction's own check ties the pointee to a variable's type.
        ValueType::Pointer(pointer) => cx.check_type_id(pointer.pointee),
        ValueType::Data(ty) if ty.is_aggregate() => cx.check_aggregate_value(ty),
        ValueType::Data(ty) => cx.check_type_id(ty).and_then(|()| cx.check_type(ty)).map(drop),
    }
}

/// The type of each scalar and vector, by lane type and lane count.
static SHAPES: [[ValueType; 4]; Scalar::VARIANTS.len()] = {
    let mut shapes = [[ValueType::Data(Type::Shape(Scalar::Bool.by(1))); 4]; _];
    let mut index = 0;
    while index < 4 * shapes.len() {
        let shape = Scalar::VARIANTS[index / 4].by(index as u8 % 4 + 1);
        shapes[index / 4][index % 4] = ValueType::Data(Type::Shape(shape));
        index += 1;
    }
    shapes
};

/// What an operand yields from a register of type `register`, if it may read it that way.
#[inline(always)]
fn read(src: Src, register: &ValueType) -> Option<&ValueType> {
    match (src.dimension, register) {
        (Dimension::Vector(swizzle), ValueType::Data(Type::Shape(shape))) if shape.lanes > 1 => {
            let in_range = shape.lanes == 4 || swizzle.fits(shape.lanes);
            in_range.then(|| &SHAPES[shape.scalar as usize][usize::from(swizzle.count()) - 1])
        }
        (Dimension::Scalar, _) if !register.is_vector() => Some(register),
        _ => None,
    }
}

impl<'a> Body<'a> {
    /// Whether an instruction that was valid before the latest changes is sure to be valid still.
    ///
    /// The rules for the kinds matched below look only at the instruction and its operands' types.
    /// An operand whose definition was also kept still has the same type. So all that is left to
    /// check is that each operand's definition still dominates the instruction.
    #[inline]
    pub fn is_still_valid(&self, id: InstId, kind: &InstKind, point: Point) -> bool {
        let is_as_before = |src: &Src| {
            let def = self.registers.get(src.value);
            def.is_some_and(|def| self.kept[def.inst] && self.dominates(def.point, point))
        };
        self.kept[id]
            && match kind {
                InstKind::Const(_) => true,
                InstKind::Alu(alu) => alu.operands.iter().all(is_as_before),
                InstKind::Load { pointer }
                | InstKind::Deref(Deref::Field { parent: pointer, .. }) => is_as_before(pointer),
                InstKind::Deref(Deref::Element { parent, index }) => {
                    is_as_before(parent) && is_as_before(index)
                }
                _ => false,
            }
    }

    /// Checks an operand that is read at `point`, whatever its role.
    pub fn check_use(&self, src: Src, point: Point) -> Option<()> {
        let value = src.value;
        let Some(def) = self.registers.get(value) else {
            if value.as_u32() >= self.function.value_count {
                self.registers.report_index(self.cx, value);
                return None;
            }
            return fail!(self.cx, SsaDefined, "{value} has no definition");
        };
        let register = def.ty.get()?;
        if !self.dominates(def.point, point) {
            let message = format_args!("the definition of {value} does not dominate this use");
            self.cx.report(Rule::SsaDominance, Some(Location::Inst(self.id, def.inst)), message);
        }
        if read(src, register).is_none() {
            self.report_read(src, def, *register, point);
        }
        Some(())
    }

    #[inline]
    fn dominates(&self, def: Point, point: Point) -> bool {
        if def.block == point.block {
            return def.index < point.index;
        }
        self.cfg.dominates(def.block, point.block)
            || self.cx.planted(faults::PROGRAM_ORDER)
                && self.cfg.position(def.block) < self.cfg.position(point.block)
    }

    #[cold]
    fn report_read(&self, src: Src, def: &Def, register: ValueType, point: Point) {
        let (cx, value) = (self.cx, src.value);
        let definition = Some(Location::Inst(self.id, def.inst));
        let here = match src.dimension {
            Dimension::Vector(_) if register.is_vector() => {
                let message = format_args!("{src} reads a lane that {} lacks", cx.show(register));
                return cx.report(Rule::SwizzleRange, definition, message);
            }
            Dimension::None => "no",
            _ if cx.planted(faults::SSA_DIMENSION) => return,
            Dimension::Scalar => "scalar",
            Dimension::Vector(_) => "vector",
        };
        let there = if register.is_vector() { "vector" } else { "scalar" };
        let order = |point: Point| (self.cfg.position(point.block), point.index);
        let seen = if order(def.point) < order(point) { "was first seen with" } else { "has" };
        let Point { block, index } = def.point;
        let message = format_args!(
            "{value} has {here} dimension here, but {seen} {there} dimension at its definition, \
             instruction {} of block {block}",
            index + 1
        );
        cx.report(Rule::SsaDimension, definition, message);
    }

    /// The type that an operand yields; `None` if it or its definition has an error.
    #[inline]
    pub fn type_of(&self, src: Src) -> Option<&'a ValueType> {
        read(src, self.registers.get(src.value)?.ty.get()?)
    }

    /// The type of an instruction's result; `None` if there is no result, or the result has an
    /// error.
    pub fn result_type(&self, dest: Option<&Value>) -> Option<&'a ValueType> {
        self.registers.get(dest?.id)?.ty.get()
    }

    /// The instruction that defines an operand; `None` if the operand or its definition has an
    /// error.
    pub fn definition(&self, src: Src) -> Option<&'a InstKind> {
        self.type_of(src)?;
        Some(&self.function.insts[self.registers.get(src.value)?.inst].kind)
    }

    /// Forgets the type of a result that has an error, so that its uses report no more. It gives
    /// `None`, so that the caller can return it.
    pub fn forget_type(&self, dest: Option<&Value>) -> Option<()> {
        self.registers.get(dest?.id)?.ty.set(None);
        None
    }

    /// Checks that the operand in `role` yields `expected`.
    pub fn expect(
        &self,
        rule: Rule,
        role: impl Display,
        src: Src,
        expected: impl Into<ValueType>,
    ) -> Option<()> {
        self.compare(rule, &role, self.type_of(src)?, &expected.into())
    }

    /// Checks that the result, if there is one, has type `expected`.
    pub fn expect_result(
        &self,
        rule: Rule,
        dest: Option<&Value>,
        expected: impl Into<ValueType>,
    ) -> Option<()> {
        let actual = self.result_type(dest)?;
        self.compare(rule, &"result", actual, &expected.into()).or_else(|| self.forget_type(dest))
    }

    /// Checks that the operand in `role` is an `i32` or `u32`.
    pub fn expect_index(&self, rule: Rule, role: &str, src: Src) -> Option<()> {
        let ty = self.type_of(src)?;
        let fits =
            matches!(ty.shape(), Some(Shape { scalar: Scalar::I32 | Scalar::U32, lanes: 1 }));
        if !fits {
            let message = format_args!("the {role} is {}, not `i32` or `u32`", self.cx.show(*ty));
            self.cx.report(rule, None, message);
        }
        fits.then_some(())
    }

    #[inline]
    fn compare(
        &self,
        rule: Rule,
        role: &dyn Display,
        actual: &ValueType,
        expected: &ValueType,
    ) -> Option<()> {
        if actual == expected { Some(()) } else { self.mismatch(rule, role, actual, expected) }
    }

    #[cold]
    fn mismatch(
        &self,
        rule: Rule,
        role: &dyn Display,
        actual: &ValueType,
        expected: &ValueType,
    ) -> Option<()> {
        let (actual, expected) = (self.cx.show(*actual), self.cx.show(*expected));
        self.cx.report(rule, None, format_args!("the {role} is {actual}, not {expected}"));
        None
    }
}
