//! Fuses a product into the sum that uses it. That skips a rounding, so neither operation may be
//! `exact`, and the sum may not feed a `precise` variable.

use crate::Fault;
use crate::ir::analysis::Precise;
use crate::ir::{
    Alu, Builder, Defs, Function, FunctionId, InstId, InstKind, Module, Op, SecondaryMap, Src,
    ValueId,
};
use crate::opt::{Builtin, Context, Run};

/// The `fuse-fma` pass.
pub const PASS: Builtin = Builtin {
    name: "fuse-fma",
    summary: "Turns `a * b + c` into `ffma`, unless it is exact or feeds a precise variable.",
    faults: &[PRECISE, SWIZZLE, EXACT_DIFFERENCE],
    run: Run::EachFunction(run),
};

const PRECISE: Fault =
    Fault::new("fuse-fma-precise", "A sum that feeds a precise variable is fused.");
const SWIZZLE: Fault = Fault::new(
    "fuse-fma-swizzle",
    "The sum's swizzle of the product is dropped when it keeps the width.",
);
const EXACT_DIFFERENCE: Fault =
    Fault::new("fuse-fma-exact-difference", "An exact difference is fused with a plain product.");

fn run(module: &mut Module, id: FunctionId, context: &mut Context) -> bool {
    let function = &mut module.functions[id];
    if !function.any_inst(|inst| matches!(&inst.kind, InstKind::Alu(alu) if alu.op == Op::Fmul)) {
        return false;
    }
    let defs = Defs::new(function);
    let precise = Precise::new(&module.variables).feeders(function, &defs);
    let fuser = Fuser { precise, defs, context };
    let mut changed = false;
    function.rewrite(|cursor, id| {
        if let Some(fused) = fuser.fuse(cursor, id) {
            cursor.function.insts[id].kind = fused;
            changed = true;
        }
    });
    changed
}

struct Fuser<'a> {
    defs: Defs,
    precise: SecondaryMap<ValueId, bool>,
    context: &'a Context,
}

impl Fuser<'_> {
    /// What a sum or difference becomes. A difference gets a negation inserted before it.
    fn fuse(&self, builder: &mut Builder, id: InstId) -> Option<InstKind> {
        let inst = &builder.function.insts[id];
        let InstKind::Alu(Alu { op: op @ (Op::Fadd | Op::Fsub), exact, operands }) = &inst.kind
        else {
            return None;
        };
        if *exact && !(*op == Op::Fsub && self.context.planted(EXACT_DIFFERENCE)) {
            return None;
        }
        let dest = inst.dest?;
        if self.precise[dest.id] && !self.context.planted(PRECISE) {
            return None;
        }
        let (side, [a, b]) = (0..2)
            .find_map(|side| Some((side, self.factors(builder.function, operands[side])?)))?;
        let mut fused = [a, b, operands[1 - side]];
        if *op == Op::Fsub {
            let negated = &mut fused[if side == 0 { 2 } else { 0 }];
            *negated = builder.alu(Op::Fneg, dest.ty.data()?, &[*negated]).src();
        }
        Some(InstKind::alu(Op::Ffma, &fused))
    }

    /// The factors of `product`, if it is an `fmul` that is not `exact`. The `fmul` itself is kept,
    /// since it may have other uses.
    fn factors(&self, function: &Function, product: Src) -> Option<[Src; 2]> {
        let InstKind::Alu(Alu { op: Op::Fmul, exact: false, operands }) =
            self.defs.kind(function, product.value)
        else {
            return None;
        };
        let same_width = self.defs.src_type(product) == self.defs.value_type(product.value);
        let factors = [operands[0], operands[1]];
        if same_width && self.context.planted(SWIZZLE) {
            return Some(factors);
        }
        Some(factors.map(|factor| product.through(factor)))
    }
}
