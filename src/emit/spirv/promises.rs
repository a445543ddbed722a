//! The decorations that promise something of an operation: that it does not wrap, or that 16 bits
//! are enough for it.
//!
//! A broken promise is undefined behaviour, and a spelling must be harmless wherever a pass or the
//! reducer leaves it. So a spelling only asks for the decoration, which is added if the ranges of the
//! operands prove it for any input. In `(x & 255) + 1` the sum is at most 256, so it gets both.
//! The branches that lead to an operation count too, so `i + 1` cannot wrap where `i < n`.

use cranelift_entity::SecondaryMap;
use enumset::{EnumSet, enum_set};
use rspirv::spirv::Decoration;
use rustc_hash::FxHashMap;

use super::flavour::Flavour;
use super::function::FunctionWriter;
use super::version::Version;
use crate::ir::analysis::Range;
use crate::ir::{
    Alu, BlockId, Cfg, ConstructKind, Inst, InstKind, Op, Scalar, Spelling, Src, ValueId,
};

/// Operations whose range is known for any operands.
#[rustfmt::skip]
const TOTAL: EnumSet<Op> = enum_set!(
    Op::Mov | Op::Vec2 | Op::Vec3 | Op::Vec4 | Op::Select | Op::Convert | Op::Isign | Op::BitCount
);

/// The integers that `RelaxedPrecision` keeps. A compiler may extend the sign of either kind.
const SHORT_SIGNED: Range = Range::whole(i16::MIN as f64, i16::MAX as f64);

/// Two integers that a branch has compared. Wherever `arm` dominates, `less + gap <= more`.
#[derive(Clone, Copy)]
struct Order {
    arm: BlockId,
    less: Src,
    more: Src,
    gap: f64,
}

impl FunctionWriter<'_, '_> {
    /// Adds the decorations that the function's instructions ask for and can be given.
    pub fn make_promises(&mut self) {
        let asks = |inst: &Inst| !inst.spelling.is_disjoint(Spelling::NoWrap | Spelling::Relaxed);
        if !self.function.any_inst(asks) {
            return;
        }
        let mut ranges = SecondaryMap::<ValueId, Option<Range>>::new();
        let (cfg, orders) = (Cfg::new(self.function), self.orders());
        self.function.for_each_inst(|block, _, inst| {
            let Some(dest) = inst.dest else { return };
            let Some(scalar) = dest.ty.shape().map(|shape| shape.scalar) else { return };
            match &inst.kind {
                InstKind::Const(lanes) => {
                    let lanes = lanes.iter().map(|&bits| Range::of_bits(scalar, bits));
                    ranges[dest.id] = lanes.reduce(Range::union);
                }
                InstKind::Alu(alu) if is_followed(alu.op) => {
                    let anywhere = |src: Src| {
                        let unknown = || Range::UNKNOWN.fit(self.shape(src).scalar);
                        ranges[src.value].unwrap_or_else(unknown)
                    };
                    let range = |&src: &Src| {
                        let known = orders.get(&src).into_iter().flatten();
                        let here = known.filter(|order| cfg.dominates(order.arm, block));
                        here.fold(anywhere(src), |range, order| order.narrow(src, range, anywhere))
                    };
                    let Some(first) = self.defs.src_type(alu.operands[0]).shape() else { return };
                    let operands: Vec<_> = alu.operands.iter().map(range).collect();
                    if is_in_domain(alu.op, scalar, &operands) {
                        let result = Range::of_op(alu.op, first.into(), scalar, &operands);
                        ranges[dest.id] = Some(result);
                        self.promise(inst, alu, scalar, &[&operands[..], &[result]].concat());
                    }
                }
                _ => {}
            }
        });
    }

    /// What the arms of each `if` know of each operand that its condition compares.
    fn orders(&self) -> FxHashMap<Src, Vec<Order>> {
        let mut orders = FxHashMap::<_, Vec<_>>::default();
        self.function.body.for_each_construct(&mut |_, construct| {
            let ConstructKind::If { condition, then, otherwise } = &construct.kind else { return };
            let InstKind::Alu(test) = self.defs.kind(self.function, condition.value) else {
                return;
            };
            let (a, b, gap) = match (test.op, &test.operands[..]) {
                _ if condition.swizzle().is_some() => return,
                (Op::Ilt, &[a, b]) | (Op::Igt, &[b, a]) => (a, b, 1.0),
                (Op::Ile, &[a, b]) | (Op::Ige, &[b, a]) => (a, b, 0.0),
                _ => return,
            };
            let holds = Order { arm: then.entry, less: a, more: b, gap };
            let fails = Order { arm: otherwise.entry, less: b, more: a, gap: 1.0 - gap };
            for src in [a, b] {
                orders.entry(src).or_default().extend([holds, fails]);
            }
        });
        orders
    }

    /// `ranges` are those of the operands and then the result.
    fn promise(&mut self, inst: &Inst, alu: &Alu, scalar: Scalar, ranges: &[Range]) {
        let id = inst.dest.map(|dest| self.values[dest.id]);
        // Code that no path reaches has been left out, and has no id.
        let Some(id) = id.filter(|id| id.0 != 0) else { return };
        // A specialization constant takes no such decorations.
        if self.writer.constants.contains(&id) {
            return;
        }
        // The range of a result that may wrap is that of its whole type.
        let cannot_wrap = ranges.last() != Some(&Range::ordinary(scalar));
        if inst.spelling.contains(Spelling::NoWrap)
            && Op::MAY_WRAP.contains(alu.op)
            && cannot_wrap
            && (self.writer.version >= Version::V1_4 || self.writer.flavour == Flavour::Kernel)
        {
            self.writer.require_extension("SPV_KHR_no_integer_wrap_decoration", Version::V1_4);
            let signed_max = (scalar.mask() >> 1) as f64;
            if ranges.iter().all(|range| range.hi <= signed_max) {
                self.writer.decorate(id, Decoration::NoSignedWrap, None);
            }
            if ranges.iter().all(|range| range.lo >= 0.0) && alu.op != Op::Ineg {
                self.writer.decorate(id, Decoration::NoUnsignedWrap, None);
            }
        }
        let is_short = |range: &Range| match scalar {
            Scalar::F32 => !range.fit(Scalar::F16).is_unknown(),
            _ => scalar.bits() == 32 && range.within(SHORT_SIGNED),
        };
        if inst.spelling.contains(Spelling::Relaxed)
            && Op::MAY_RELAX.contains(alu.op)
            && !alu.exact
            && ranges.iter().all(is_short)
        {
            self.writer.decorate(id, Decoration::RelaxedPrecision, None);
        }
    }
}

impl Order {
    /// Narrows the `range` of `src`, which is one of the two integers.
    fn narrow(self, src: Src, range: Range, range_of: impl Fn(Src) -> Range) -> Range {
        let narrowed = if src == self.less {
            Range { hi: range.hi.min(range_of(self.more).hi - self.gap), ..range }
        } else {
            Range { lo: range.lo.max(range_of(self.less).lo + self.gap), ..range }
        };
        // An empty range means that the arm never runs.
        if narrowed.lo <= narrowed.hi { narrowed } else { range }
    }
}

/// Whether the range of an operation's result is worked out.
fn is_followed(op: Op) -> bool {
    (TOTAL | Op::MAY_WRAP | Op::MAY_RELAX | Op::Ishr | Op::Idiv | Op::Irem | Op::Iclamp)
        .contains(op)
}

/// Whether a followed operation has a defined result for all operands in these ranges. One that has
/// none may yield any bits.
fn is_in_domain(op: Op, scalar: Scalar, operands: &[Range]) -> bool {
    match op {
        Op::Ishl | Op::Ishr => operands[1].is_below(scalar.bits()),
        Op::Idiv | Op::Irem => operands[1].lo >= 1.0,
        Op::Iclamp => operands[1].hi <= operands[2].lo,
        _ => true,
    }
}
