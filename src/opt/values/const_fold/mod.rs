//! Constant folding. The interpreter judges this pass, so the two share no arithmetic.

pub(in crate::opt) mod lanes;
mod vectors;

use smallvec::SmallVec;

use crate::Fault;
use crate::ir::{Alu, Constant, Defs, Function, FunctionId, InstKind, Module, Op, Scalar, Type};
use crate::opt::{Builtin, Context, Run};

/// The `const-fold` pass.
pub const PASS: Builtin = Builtin {
    name: "const-fold",
    summary: "Replaces operations on constants with their results.",
    faults: &[
        FIND_MSB,
        BOOL_FRACTION,
        DOT_LANES,
        FMA_TWICE,
        ROUND_TIES,
        STEP_EDGE,
        FIELD_SIGN,
        ORDERED_NE,
        UNORM_CLAMP,
    ],
    run: Run::EachFunction(run),
};

const FIND_MSB: Fault =
    Fault::new("const-fold-find-msb", "The search for the highest bit never looks at bit 0.");
const BOOL_FRACTION: Fault = Fault::new(
    "const-fold-bool-fraction",
    "A float is truncated on its way to bool, so a fraction becomes false.",
);
const DOT_LANES: Fault =
    Fault::new("const-fold-dot-lanes", "A dot product reads only as many lanes as its result has.");
const FMA_TWICE: Fault = Fault::new(
    "const-fold-fma-rounding",
    "An `f32` fma is computed in `f64`, and so is rounded twice.",
);
const ROUND_TIES: Fault =
    Fault::new("const-fold-round-ties", "`fround_even` rounds a tie away from zero.");
const STEP_EDGE: Fault = Fault::new("const-fold-step-edge", "`fstep` gives 0 at the edge itself.");
const FIELD_SIGN: Fault = Fault::new(
    "const-fold-field-sign",
    "A signed bit field with only its top bit set is not extended by its sign.",
);
const ORDERED_NE: Fault =
    Fault::new("const-fold-ordered-ne", "`fne` is false if an operand is NaN.");
const UNORM_CLAMP: Fault = Fault::new(
    "const-fold-unorm-clamp",
    "Packing an unsigned norm clamps to -1, as a signed one does, and not to 0.",
);

/// A constant operand.
#[derive(Clone, Debug)]
struct Literal {
    ty: Type,
    lanes: Constant,
}

impl Literal {
    fn scalar(&self) -> Scalar {
        self.ty.scalar().expect("a constant is a scalar, vector or matrix")
    }

    /// The bits of a lane. A scalar is the same in every lane.
    fn lane(&self, index: usize) -> u64 {
        self.lanes[index % self.lanes.len()]
    }
}

fn run(module: &mut Module, id: FunctionId, context: &mut Context) -> bool {
    let function = &mut module.functions[id];
    let defs = Defs::new(function);
    let mut changed = false;
    for block in function.blocks_in_order() {
        for &id in &function.blocks[block].insts {
            let inst = &function.insts[id];
            if let InstKind::Alu(alu) = &inst.kind
                && let Some(ty) = inst.dest.and_then(|dest| dest.ty.data())
                && let Some(lanes) = fold(function, &defs, alu, ty, context)
            {
                function.insts[id].kind = InstKind::Const(lanes);
                changed = true;
            }
        }
    }
    changed
}

/// The lanes of the result of `alu`, which has type `ty`. Gives `None` unless all operands are
/// constants and the operation is defined for them.
///
/// Floats are folded as if `exact`, which is one of the answers that plain arithmetic allows.
pub(super) fn fold(
    function: &Function,
    defs: &Defs,
    alu: &Alu,
    ty: Type,
    context: &Context,
) -> Option<Constant> {
    if !alu.operands.iter().all(|src| matches!(defs.kind(function, src.value), InstKind::Const(_)))
    {
        return None;
    }
    let literal = |&src| {
        Some(Literal { lanes: defs.constant(function, src)?, ty: defs.src_type(src).data()? })
    };
    let operands: SmallVec<[Literal; 4]> =
        alu.operands.iter().map(literal).collect::<Option<_>>()?;
    evaluate(alu.op, &operands, ty.scalar()?, context)
}

fn evaluate(op: Op, operands: &[Literal], target: Scalar, context: &Context) -> Option<Constant> {
    let by_lane = op.is_lanewise()
        || matches!(op, Op::BitfieldExtract | Op::BitfieldInsert | Op::Fscale | Op::MatScale);
    if !by_lane {
        return vectors::evaluate(op, operands, target, context);
    }
    let lane = |index| {
        let bits = std::array::from_fn(|at| operands.get(at).map_or(0, |from| from.lane(index)));
        lanes::evaluate(op, operands[0].scalar(), bits, target, context)
    };
    (0..operands[0].lanes.len()).map(lane).collect()
}
