//! Leaves out the types that an expression's context implies.
//!
//! In GLSL and HLSL, `float(i) * 2.0` becomes `i * 2.0` or `float(i) * 2`. WGSL converts nothing
//! but literals with no suffix, which have abstract types, so `x * 2.0f` becomes `x * 2`.

use super::Tree;
use super::constants::is_plain;
use super::walk::for_each_stmt;
use crate::emit::source::tree::{Body, Conversions, ExprId, Idiom, Kind, Stmt, small_whole_number};
use crate::ir::{Constant, Op, Scalar, Spelling};

/// Whether GLSL converts a `from` to a `to` unasked. HLSL also does where the two meet in an operator.
fn widens(from: Scalar, to: Scalar) -> bool {
    use Scalar::*;
    matches!(
        (from, to),
        (I32, U32 | I64 | U64) | (U32 | I64, U64) | (I32 | U32, F32 | F64) | (F32, F64)
    )
}

impl Tree<'_> {
    pub(super) fn leave_types_implicit(&mut self, body: &mut Body) {
        let is_abstract = self.language.conversions == Conversions::Literals;
        for_each_stmt(body, &mut |stmt| {
            for operand in stmt.operands_mut() {
                *operand = self.rebuild(*operand, &Self::imply_operands);
            }
            match stmt {
                Stmt::Assign(place, value) if self.path(*place).is_some() => self.assigned(value),
                Stmt::Return(Some(value)) => self.assigned(value),
                // WGSL's declarations are written with no type.
                Stmt::Declare(_, Some(value)) if !is_abstract => self.assigned(value),
                Stmt::Switch(_, arms) if is_abstract => {
                    for label in arms.iter_mut().flat_map(|arm| &mut arm.labels) {
                        self.assigned(label);
                    }
                }
                _ => {}
            }
        });
    }

    fn imply_operands(&mut self, kind: &Kind, operands: &mut [ExprId]) {
        let is_abstract = self.language.conversions == Conversions::Literals;
        match *kind {
            Kind::Op(op) if is_abstract => self.abstract_operands(op, operands),
            Kind::Op(op) => self.promote_operand(op, operands),
            Kind::Index if is_abstract => self.assigned(&mut operands[1]),
            Kind::Idiom(Idiom::Assign) => self.assigned(&mut operands[1]),
            Kind::Call(callee) => {
                // The types of the arguments choose among overloads.
                let spelling = self.program.module.functions[callee].spelling;
                for (index, operand) in operands.iter_mut().enumerate() {
                    if self.takes_value(callee, index) && !spelling.contains(Spelling::Overloaded) {
                        self.assigned(operand);
                    }
                }
            }
            _ => {}
        }
    }

    /// Leaves out the type of a value that goes where only that type can.
    fn assigned(&mut self, value: &mut ExprId) {
        let is_word = |scalar: Scalar| scalar.bytes() == 4;
        let implicit = match self.language.conversions {
            Conversions::Literals => self.abstract_literal(*value),
            Conversions::Widening => self.implicit(*value, false, widens),
            Conversions::Any => self.implicit(*value, false, |from, to| {
                widens(from, to) || is_word(from) && is_word(to)
            }),
        };
        *value = implicit.unwrap_or(*value);
    }

    /// Lets one operand of an operator be converted to the type of the other.
    fn promote_operand(&mut self, op: Op, operands: &mut [ExprId]) {
        use Op::*;
        let computes = matches!(
            op,
            Iadd | Isub | Imul | Idiv | Irem | Iand | Ior | Ixor | Fadd | Fsub | Fmul | Fdiv
        );
        // GLSL compares vectors with functions.
        let compares =
            matches!(op, Ieq | Ine | Ilt | Ile | Igt | Ige | Feq | Fne | Flt | Fle | Fgt | Fge)
                && self.at(operands[0]).shape().lanes == 1;
        if !computes && !compares {
            return;
        }
        for operand in operands.iter_mut().rev() {
            if let Some(implicit) = self.implicit(*operand, computes, widens) {
                *operand = implicit;
                return;
            }
        }
    }

    /// A conversion without its constructor, or a literal as an `int`. If `may_splat`, one lane stands
    /// for a vector of equal lanes.
    fn implicit(
        &mut self,
        id: ExprId,
        may_splat: bool,
        converts: impl Fn(Scalar, Scalar) -> bool,
    ) -> Option<ExprId> {
        let expr = self.at(id);
        let (ty, to) = (expr.ty, expr.ty.shape()?.scalar);
        let inner = match expr.kind {
            Kind::Op(op @ (Op::Convert | Op::Bitcast)) => {
                let from = self.at(expr.operands[0]).shape().scalar;
                let keeps_value = op == Op::Convert || from.is_int() && to.is_int();
                (keeps_value && converts(from, to)).then_some(expr.operands[0])?
            }
            Kind::Literal(ref lanes) if widens(Scalar::I32, to) => {
                let is_splat = may_splat && lanes.iter().all(|&lane| lane == lanes[0]);
                let lanes = if is_splat { &lanes[..1] } else { lanes };
                let as_int = |&bits| Some(Scalar::I32.encode_int(small_whole_number(to, bits)?));
                let lanes: Constant = lanes.iter().map(as_int).collect::<Option<_>>()?;
                self.literal(Scalar::I32.by(lanes.len() as u8), lanes)
            }
            _ => return None,
        };
        Some(self.idiom(Idiom::Implicit, ty, &[inner]))
    }

    /// Makes each literal operand abstract, except for one operand that gives the others their type.
    fn abstract_operands(&mut self, op: Op, operands: &mut [ExprId]) {
        use Op::*;
        // The later operands of these have types of their own, which say nothing of the first's.
        let needs_first =
            matches!(op, Ishl | Ishr | BitfieldExtract | BitfieldInsert | Insert | Fldexp);
        let values = &mut operands[usize::from(op == Select)..];
        let is_computed = |&id: &ExprId| !needs_first && self.at(id).literal().is_none();
        let typed = values.iter().position(is_computed).unwrap_or(0);
        for (index, value) in values.iter_mut().enumerate() {
            if index != typed {
                self.assigned(value);
            }
        }
    }

    fn abstract_literal(&mut self, id: ExprId) -> Option<ExprId> {
        let expr = self.at(id);
        let is_number = expr.ty.shape()?.scalar != Scalar::Bool;
        let fits = is_number && is_plain(&self.program.module.types, expr.ty, expr.literal()?);
        fits.then(|| self.wrap(Idiom::Abstract, id))
    }
}
