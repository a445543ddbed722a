//! Copy propagation: operands look through moves, and through vectors built from other registers.

use smallvec::SmallVec;

use super::each_function;
use crate::Fault;
use crate::ir::{Defs, Function, InstKind, Op, Src, Swizzle};
use crate::opt::{Builtin, Context};

/// The `copy-prop` pass.
pub const PASS: Builtin = Builtin {
    name: "copy-prop",
    summary: "Reads the source of a move, or of a vector's lane, in place of the copy.",
    faults: &[PHI_WIDTH, SWIZZLE_ORDER],
    run: |module, context| each_function(module, |function, _| run(function, context)),
};

const PHI_WIDTH: Fault = Fault::new(
    "copy-prop-phi-width",
    "A move of a vector's first lanes is taken for the whole vector where it feeds a phi.",
);
const SWIZZLE_ORDER: Fault = Fault::new(
    "copy-prop-swizzle-order",
    "Two swizzles of four lanes each are composed in the wrong order.",
);

fn run(function: &mut Function, context: &Context) -> bool {
    let defs = Defs::new(function);
    let mut changed = false;
    // In program order a copy's own operands are already rewritten, so chains stay short.
    let mut body = std::mem::take(&mut function.body);
    body.for_each_block(&mut |block| {
        for index in 0..function.blocks[block].insts.len() {
            let id = function.blocks[block].insts[index];
            let copies = Copies { function, defs: &defs, context };
            if let Some(kind) = copies.rewritten(&function.insts[id].kind) {
                function.insts[id].kind = kind;
                changed = true;
            }
        }
    });
    let copies = Copies { function, defs: &defs, context };
    body.for_each_condition_mut(&mut |condition| {
        let origin = copies.origin(*condition);
        changed |= std::mem::replace(condition, origin) != origin;
    });
    function.body = body;
    changed
}

struct Copies<'a> {
    function: &'a Function,
    defs: &'a Defs,
    context: &'a Context,
}

impl Copies<'_> {
    /// `kind` with its operands propagated, if any reads a copy.
    fn rewritten(&self, kind: &InstKind) -> Option<InstKind> {
        let mut reads_copy = false;
        kind.for_each_src(|src| reads_copy |= self.source(src).is_some());
        let mut kind = reads_copy.then(|| kind.clone())?;
        let widens = kind.is_phi() && self.context.planted(PHI_WIDTH);
        kind.for_each_src_mut(|src| {
            *src = self.origin(*src);
            if widens && src.swizzle().is_some_and(|lanes| lanes == Swizzle::identity(2)) {
                *src = self.function.insts[self.defs.inst(src.value)].dest.map_or(*src, Src::from);
            }
        });
        Some(kind)
    }

    fn origin(&self, src: Src) -> Src {
        std::iter::successors(Some(src), |&src| self.source(src)).last().unwrap_or(src)
    }

    /// The operand that `src` is a copy of.
    fn source(&self, src: Src) -> Option<Src> {
        let InstKind::Alu(alu) = self.defs.kind(self.function, src.value) else { return None };
        match (alu.op, &alu.operands[..]) {
            (Op::Mov, &[from]) => Some(match (from.swizzle(), src.swizzle()) {
                (Some(inner), Some(outer))
                    if self.context.planted(SWIZZLE_ORDER)
                        && inner.count() + outer.count() == 8 =>
                {
                    Src::vector(from.value, outer.then(inner))
                }
                _ => src.through(from),
            }),
            (Op::Vec2 | Op::Vec3 | Op::Vec4, lanes) => {
                let read = src.swizzle()?.lanes().map(|lane| lanes[usize::from(lane)]);
                gather(&read.collect::<SmallVec<[Src; 4]>>())
            }
            (Op::Extract, &[vector, index]) => {
                let lane = self.defs.constant(self.function, index)?[0];
                (lane < vector.swizzle()?.count().into()).then(|| vector.lane(lane as u8))
            }
            _ => None,
        }
    }
}

/// One operand that yields these scalars, if there is only one or all are lanes of one register.
pub(crate) fn gather(scalars: &[Src]) -> Option<Src> {
    let (&first, rest) = scalars.split_first()?;
    if rest.is_empty() {
        return Some(first);
    }
    let lanes = scalars.iter().filter_map(|src| Some(src.swizzle()?.lane(0)));
    (first.swizzle().is_some() && rest.iter().all(|src| src.value == first.value))
        .then(|| Src::vector(first.value, Swizzle::new(lanes)))
}
