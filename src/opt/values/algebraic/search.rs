//! Matches the left side of a rule against instructions.

use enumset::EnumSet;

use super::rule::{Expr, Lane, Rule};
use super::{FOURTH_LANE, INNER_EXACT};
use crate::ir::{Constant, Defs, Function, InstKind, Op, Property, Scalar, Src, Value};
use crate::opt::Context;

/// What the left side of a rule matched.
#[derive(Clone, Copy, Default)]
pub(super) struct Match {
    /// The operand that each of [`Expr::NAMES`] stands for.
    pub(super) names: [Option<Src>; Expr::NAMES.len()],
    /// Whether any of the operations is `exact`.
    pub(super) exact: bool,
}

pub(super) struct Search<'a> {
    pub(super) function: &'a Function,
    pub(super) defs: &'a Defs,
    pub(super) context: &'a Context,
}

/// Which way round to try each commutative operation: a bit for each, in the order they are met.
struct Swaps {
    bits: u32,
    met: u32,
}

/// The operations and constants among some operands. Comparing the kinds that a rule needs with the
/// kinds that an instruction has rejects most rules cheaply.
#[derive(Clone, Copy, Default)]
pub(super) struct OperandKinds {
    ops: EnumSet<Op>,
    has_constant: bool,
}

impl OperandKinds {
    /// The kinds of operand that an instruction must have for `rule` to match it.
    pub(super) fn needed_by(rule: &Rule) -> Self {
        let mut kinds = Self::default();
        let Expr::Op(_, operands) = rule.from else { return kinds };
        for operand in operands {
            match *operand {
                Expr::Op(op, _) => kinds.ops |= op,
                Expr::Name(name) => kinds.has_constant |= name >= Expr::FIRST_CONSTANT,
                Expr::Number(_) | Expr::Log2K => kinds.has_constant = true,
            }
        }
        kinds
    }

    pub(super) fn include(self, other: Self) -> bool {
        self.ops.is_superset(other.ops) && (self.has_constant || !other.has_constant)
    }
}

impl Search<'_> {
    pub(super) fn operand_kinds(&self, root: Value) -> OperandKinds {
        let mut kinds = OperandKinds::default();
        self.defs.kind(self.function, root.id).for_each_src(|src| {
            match self.defs.kind(self.function, src.value) {
                InstKind::Alu(alu) => kinds.ops |= alu.op,
                InstKind::Const(_) => kinds.has_constant = true,
                _ => {}
            }
        });
        kinds
    }

    /// Matches `rule` against the instruction that defines `root`.
    pub(super) fn find(&self, rule: &Rule, root: Value) -> Option<Match> {
        let (mut bits, mut most_met) = (0, 0);
        while bits < 1 << most_met {
            let (mut found, mut swaps) = (Match::default(), Swaps { bits, met: 0 });
            if self.matches(rule.from, root.src(), &mut found, &mut swaps)
                && rule.condition.is_none_or(|holds| self.lanes(&found, root).all(holds))
            {
                if found.exact && self.context.planted(INNER_EXACT) {
                    let kind = self.defs.kind(self.function, root.id);
                    found.exact = matches!(kind, InstKind::Alu(alu) if alu.exact);
                }
                return Some(found);
            }
            most_met = most_met.max(swaps.met);
            bits += 1;
        }
        None
    }

    fn matches(&self, expr: Expr, src: Src, found: &mut Match, swaps: &mut Swaps) -> bool {
        match (expr, self.defs.kind(self.function, src.value)) {
            (Expr::Name(name), kind) => {
                (name < Expr::FIRST_CONSTANT || matches!(kind, InstKind::Const(_)))
                    && *found.names[name].get_or_insert(src) == src
            }
            (Expr::Number(number), InstKind::Const(_)) => {
                let bits = number.bits(self.scalar(src));
                let is_skipped = |at| at == 3 && self.context.planted(FOURTH_LANE);
                let lanes = self.constant(Some(src));
                lanes.iter().enumerate().all(|(at, &lane)| lane == bits || is_skipped(at))
            }
            (Expr::Op(op, operands), InstKind::Alu(alu)) if alu.op == op => {
                // A swizzle of a lanewise result is the same swizzle of each operand.
                let lanewise = op.is_lanewise();
                if !lanewise && !self.reads_whole(src) {
                    return false;
                }
                found.exact |= alu.exact;
                let swapped = op.is(Property::Commutative) && swaps.take();
                operands.iter().enumerate().all(|(at, &operand)| {
                    let from = alu.operands[if swapped && at < 2 { 1 - at } else { at }];
                    let from = if lanewise { src.through(from) } else { from };
                    self.matches(operand, from, found, swaps)
                })
            }
            _ => false,
        }
    }

    fn reads_whole(&self, src: Src) -> bool {
        src == Value { id: src.value, ty: self.defs.value_type(src.value) }.src()
    }

    fn lanes(&self, found: &Match, root: Value) -> impl Iterator<Item = Lane> {
        let [a, .., j, k] = found.names;
        let result = self.scalar(root.src());
        let scalar = a.map_or(result, |a| self.scalar(a));
        let (j, k) = (self.constant(j), self.constant(k));
        let bits = |constant: &Constant, lane| constant.get(lane).copied().unwrap_or(0);
        (0..k.len().max(1)).map(move |at| Lane { scalar, result, j: bits(&j, at), k: bits(&k, at) })
    }

    pub(super) fn scalar(&self, src: Src) -> Scalar {
        let ty = self.defs.value_type(src.value).data();
        ty.and_then(|ty| ty.scalar()).expect("operations take scalars, vectors and matrices")
    }

    /// The lanes of a constant operand; none for anything else.
    pub(super) fn constant(&self, src: Option<Src>) -> Constant {
        src.and_then(|src| self.defs.constant(self.function, src)).unwrap_or_default()
    }
}

impl Swaps {
    fn take(&mut self) -> bool {
        self.met += 1;
        self.bits >> (self.met - 1) & 1 == 1
    }
}
