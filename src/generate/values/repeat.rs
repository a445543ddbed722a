//! Repeated and nearly repeated operations.

use enumset::EnumSet;
use smallvec::SmallVec;

use crate::generate::Generator;
use crate::generate::policy::operations;
use crate::ir::{InstKind, Op, Src, Swizzle, Type};

impl Generator<'_> {
    /// Repeats a recent operation, exactly or nearly, to invite a pass to merge the two.
    pub fn repeat(&mut self, ty: Type) -> Option<Src> {
        let original = self.recent_operation(ty.shape().is_none().then_some(ty))?;
        self.near_copy(original)
    }

    /// The operation that gave `original` again, mostly with one detail changed.
    pub fn near_copy(&mut self, original: Src) -> Option<Src> {
        let InstKind::Alu(alu) = self.definition(original) else {
            return None;
        };
        let (mut op, mut operands) = (alu.op, alu.operands.clone());
        let result = self.type_of(original);
        let changed = self.choose.below(operands.len());
        let operand_type = self.type_of(operands[changed]);
        match self.choose.below(10) {
            // The copy is the same, or has operands swapped, one operand changed, or another operation.
            0..=1 => {}
            2 if changed > 0 && self.type_of(operands[changed - 1]) == operand_type => {
                operands.swap(changed - 1, changed);
            }
            2..=7 if operands[changed].swizzle().is_some() => {
                operands[changed] = self.change_one_lane(operands[changed]);
            }
            2..=7 if self.is_literal(operands[changed]) => {
                operands[changed] = self.nearly(operands[changed]);
            }
            2..=7 => operands[changed] = self.leaf(operand_type),
            _ => op = self.sibling(op, &operands, result),
        }
        Some(self.guarded(op, result, &mut operands))
    }

    /// A recent operation's result. It has type `matrix`, or is any scalar or vector if that is
    /// `None`.
    fn recent_operation(&mut self, matrix: Option<Type>) -> Option<Src> {
        let skip = self.choose.below(6);
        let suits = |src: &Src| {
            let facts = self.facts(*src);
            matches!(self.definition(*src), InstKind::Alu(alu)
                if !matches!(alu.op, Op::Mov | Op::Convert | Op::Bitcast))
                && matrix.map_or(facts.ty.shape().is_some(), |ty| facts.ty == ty.into())
        };
        let recent = self.values.visible.iter().rev().take(16).map(|value| value.src());
        recent.filter(suits).take(skip + 1).last()
    }

    fn change_one_lane(&mut self, src: Src) -> Src {
        let (Some(old), Some(shape)) = (src.swizzle(), self.facts(src).ty.shape()) else {
            return src;
        };
        let changed = self.choose.below(old.count().into());
        let step = self.choose.between(1, u32::from(shape.lanes) - 1) as u8;
        let lanes = old.lanes().enumerate();
        let lanes =
            lanes.map(|(at, lane)| if at == changed { (lane + step) % shape.lanes } else { lane });
        Src::vector(src.value, Swizzle::new(lanes))
    }

    /// A constant that differs from a literal in one bit, which for a float is its sign.
    fn nearly(&mut self, literal: Src) -> Src {
        let ty = self.type_of(self.register(literal).src());
        let InstKind::Const(lanes) = self.definition(literal) else {
            return literal;
        };
        let (mut lanes, scalar) = (lanes.clone(), self.scalar(literal));
        let any = self.choose.below(scalar.bits() as usize) as u32;
        lanes[0] ^= 1 << if scalar.is_float() { scalar.bits() - 1 } else { any };
        Src { value: self.constant(ty, lanes).value, ..literal }
    }

    /// Another operation of `op`'s family that takes and gives the same types.
    fn sibling(&mut self, op: Op, operands: &[Src], result: Type) -> Op {
        let types: SmallVec<[_; 4]> =
            operands.iter().map(|&src| self.type_of(src).into()).collect();
        let related = operations::families(op).iter().copied().sum::<EnumSet<Op>>();
        let fits = |other: &Op| other.signature().check(&types, result.into()).is_ok();
        let siblings = ((related & self.policy.ops) - op).iter().filter(fits).collect();
        self.choose.member(siblings).unwrap_or(op)
    }
}
