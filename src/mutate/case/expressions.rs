//! New expressions, with no guards.
//!
//! A rewrite rule matches an operation that is applied to a related one, to literals, or to one
//! value twice. So an expression favours those, and its other leaves are often edges of their types.

use enumset::{EnumSet, enum_set};
use smallvec::SmallVec;

use super::mutant::Mutant;
use crate::choose::Choose;
use crate::generate::operations::{COMMON, HAS_EXACT_FORM, families, giving};
use crate::ir::edit::Point;
use crate::ir::{Alu, InstKind, Instance, Op, Property, Scalar, Src, Type};

const INTEGER_TESTS: EnumSet<Op> =
    enum_set!(Op::Ieq | Op::Ine | Op::Ilt | Op::Ile | Op::Igt | Op::Ige);

/// An expression that is being built.
struct Expression {
    /// An operand that is still to be made a leaf.
    unused: Option<(Src, Type)>,
    /// Its leaves and subtrees so far, to use again.
    parts: Vec<(Src, Type)>,
    /// How many in three of its float operations are `exact`.
    exact_thirds: usize,
    /// Whether all of its leaves are literals, so that a compiler can fold it.
    is_constant: bool,
}

/// Computes a few new things, and makes them matter.
pub fn add(mutant: &mut Mutant) -> Option<()> {
    let mut at = mutant.point()?;
    let mut values = Vec::new();
    for _ in 0..1 + mutant.below(3) {
        let all = EnumSet::all();
        let ops = [
            COMMON,
            COMMON,
            all,
            all.iter().filter(|op: &Op| !op.is(Property::Approximate)).collect(),
        ];
        let ops = ops[mutant.below(ops.len())] - mutant.config.profile.missing_ops;
        let op = mutant.pick(ops)?;
        let Some(instance) = mutant.instance(at, op, None) else { continue };
        let mut whole = mutant.start_expression(None);
        whole.is_constant = mutant.one_in(5);
        let depth = if whole.is_constant { 1 } else { [1, 2, 2, 2, 3][mutant.below(5)] };
        values.push(mutant.operation(&mut at, (op, instance), depth, &mut whole)?);
    }
    let defs = mutant.defs(at);
    for src in values {
        mutant.observe(&mut at, defs.value(src))?;
    }
    mutant.repair(at);
    Some(())
}

impl Mutant<'_, '_> {
    /// A `bool` to branch on. Often it compares a value with the first that its register had, which
    /// singles out one invocation or one iteration.
    pub(super) fn condition(&mut self, at: &mut Point) -> Option<Src> {
        if self.one_in(2)
            && let Some(value) = self
                .register(*at, |value| value.ty.shape().is_some_and(|shape| shape.scalar.is_int()))
            && let Some(first) = self.first_lanes(*at, value.src().lane(0))
        {
            let (scalar, op) = (value.ty.shape()?.scalar, self.pick(INTEGER_TESTS)?);
            return Some(self.build(at, |builder| {
                let first = builder.constant(scalar, &first).src();
                builder.alu(op, Scalar::Bool, &[value.src().lane(0), first]).src()
            }));
        }
        let depth = self.below(2);
        self.expression(at, Scalar::Bool.into(), depth, None)
    }

    /// Inserts operations up to `depth` deep, and gives their result. One of the leaves is usually
    /// `part`.
    pub(super) fn expression(
        &mut self,
        at: &mut Point,
        ty: Type,
        depth: usize,
        part: Option<(Src, Type)>,
    ) -> Option<Src> {
        let mut whole = self.start_expression(part);
        let depth = if ty.scalar().is_some() { depth } else { 0 };
        self.subtree(at, ty, depth, None, &mut whole)
    }

    fn start_expression(&mut self, unused: Option<(Src, Type)>) -> Expression {
        let exact_thirds = [0, 2, 3][self.below(3)];
        Expression { unused, parts: Vec::new(), exact_thirds, is_constant: false }
    }

    fn subtree(
        &mut self,
        at: &mut Point,
        ty: Type,
        depth: usize,
        parent: Option<Op>,
        whole: &mut Expression,
    ) -> Option<Src> {
        let possible = giving(ty) - self.config.profile.missing_ops;
        let favoured = match (self.below(6), parent) {
            (0, Some(parent)) => parent.into(),
            (1 | 2, Some(parent)) => self.pick(families(parent)).copied().unwrap_or(COMMON),
            (5, _) => possible,
            _ => COMMON,
        };
        let op =
            self.pick(possible & favoured).or_else(|| self.pick(possible)).filter(|_| depth > 0);
        let src = match op.and_then(|op| Some((op, self.instance(*at, op, Some(ty))?))) {
            Some(operation) => self.operation(at, operation, depth, whole)?,
            None => self.leaf(at, ty, whole)?,
        };
        whole.parts.push((src, ty));
        Some(src)
    }

    /// The types for an operation, which the target has, and which give `result` if that is set.
    fn instance(&mut self, at: Point, op: Op, result: Option<Type>) -> Option<Instance> {
        let signature = op.signature();
        let lanes = [1, 1, 2, 3, 4, 4][self.below(6)].max(signature.min_count);
        let (scalar, target) =
            (self.scalar(at, signature.scalars)?, self.scalar(at, EnumSet::all())?);
        let free = Instance { scalar, target, counts: [lanes; 3] };
        let instance = match result {
            Some(ty) => signature.giving(ty, free)?,
            None => Some(free).filter(|&free| signature.allows(free))?,
        };
        let mut types = signature.operand_types(instance).chain([signature.result_type(instance)]);
        let has =
            |ty: Type| ty.scalar().is_some_and(|scalar| self.config.profile.has_scalar(scalar));
        types.all(has).then_some(instance)
    }

    /// Inserts an operation, one of whose operands goes on to the full depth.
    fn operation(
        &mut self,
        at: &mut Point,
        (op, instance): (Op, Instance),
        depth: usize,
        whole: &mut Expression,
    ) -> Option<Src> {
        let (signature, mut operands) = (op.signature(), SmallVec::<[Src; 4]>::new());
        let (ty, deepest) =
            (signature.result_type(instance), self.below(signature.arity() + 1).saturating_sub(1));
        for (index, operand) in signature.operand_types(instance).enumerate() {
            let is_bit_count = operand.scalar() == Some(Scalar::U32)
                && matches!(
                    (op, index),
                    (Op::Ishl | Op::Ishr, 1)
                        | (Op::BitfieldExtract, 1..)
                        | (Op::BitfieldInsert, 2..)
                );
            operands.push(if is_bit_count && !self.one_in(4) {
                self.bit_count(at, operand, instance.scalar)?
            } else {
                let depth = if index == deepest || self.one_in(6) { depth - 1 } else { 0 };
                self.subtree(at, operand, depth, Some(op), whole)?
            });
        }
        let has_floats = instance.scalar.is_float() || ty.scalar()?.is_float();
        let exact = has_floats && HAS_EXACT_FORM.contains(op) && self.below(3) < whole.exact_thirds;
        let value = self.add(at, Some(ty), InstKind::Alu(Alu { op, exact, operands }))?;
        if self.one_in(3) { self.fit(value, ty.into()) } else { Some(value.src()) }
    }

    /// A literal number of bits, within the width of a lane type. Most other numbers give poison.
    fn bit_count(&mut self, at: &mut Point, ty: Type, of: Scalar) -> Option<Src> {
        let (width, shape) = (u64::from(of.bits()), ty.shape()?);
        let any = self.below(width as usize) as u64;
        let count = [0, 0, 1, width / 2, width - 1, width, any, any][self.below(8)];
        Some(self.build(at, |builder| builder.splat(shape, count)).src())
    }

    fn leaf(&mut self, at: &mut Point, ty: Type, whole: &mut Expression) -> Option<Src> {
        let again = whole.parts.iter().filter(|&&(_, part)| part == ty).map(|&(src, _)| src);
        // An expression starts with something that a compiler cannot fold, and goes on with literals.
        let is_first = whole.parts.is_empty() && !self.one_in(6);
        match self.below(6) {
            _ if whole.is_constant => self.literal(at, ty),
            0..=3 if !is_first && ty.scalar().is_some() => self.literal(at, ty),
            4 if let Some(src) = self.pick(again) => Some(src),
            _ => match whole.unused.take_if(|&mut (_, unused)| unused == ty) {
                Some((src, _)) => Some(src),
                None if ty.scalar().is_some_and(|scalar| scalar != Scalar::Bool)
                    && self.one_in(2) =>
                {
                    Some(self.input(at, ty, None))
                }
                None => self.value(at, ty.into()),
            },
        }
    }
}
