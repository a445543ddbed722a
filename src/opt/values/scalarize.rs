//! Splits vector operations and phis into one for each lane.

use smallvec::SmallVec;

use crate::Fault;
use crate::ir::{Alu, Builder, FunctionId, InstKind, Module, Op, PhiSource, Shape, Src};
use crate::opt::{Builtin, Context, Run};

/// The `scalarize` pass.
pub const PASS: Builtin = Builtin {
    name: "scalarize",
    summary: "Splits vector operations, reductions and phis into scalar ones.",
    faults: &[SCALAR_OPERAND, EXACT, FOURTH_LANE],
    run: Run::EachFunction(run),
};

const SCALAR_OPERAND: Fault = Fault::new(
    "scalarize-scalar-operand",
    "An operand that all lanes share is indexed by lane, if it was picked from a vector.",
);
const EXACT: Fault =
    Fault::new("scalarize-exact", "The products that replace an exact `fscale` are plain.");
const FOURTH_LANE: Fault =
    Fault::new("scalarize-fourth-lane", "`any` and `all` leave out the fourth lane.");

type Scalars = SmallVec<[Src; 4]>;

fn run(module: &mut Module, id: FunctionId, context: &mut Context) -> bool {
    let function = &mut module.functions[id];
    let mut changed = false;
    function.rewrite(|cursor, id| {
        let inst = &cursor.function.insts[id];
        let Some(result) = inst.dest.and_then(|dest| dest.ty.shape()) else { return };
        cursor.function.insts[id].kind = match &inst.kind {
            InstKind::Phi(sources) if result.lanes > 1 => {
                split_phi(&sources.clone(), result, cursor)
            }
            InstKind::Alu(alu)
                if lanes(alu.operands[0]) > 1
                    && let Some(recipe) = recipe(alu.op) =>
            {
                split_operation(&alu.clone(), recipe, result, cursor, context)
            }
            _ => return,
        };
        changed = true;
    });
    changed
}

/// How many lanes an operand picks from a vector; 1 for any other operand.
fn lanes(src: Src) -> u8 {
    src.swizzle().map_or(1, |swizzle| swizzle.count())
}

/// Inserts a phi for each lane, and gives the operation that makes a vector of them.
fn split_phi(sources: &[PhiSource], result: Shape, builder: &mut Builder<'_>) -> InstKind {
    let mut scalars = Scalars::new();
    for lane in 0..result.lanes {
        let sources = sources.iter().map(|from| PhiSource { src: from.src.lane(lane), ..*from });
        scalars.push(builder.value(result.scalar, InstKind::Phi(sources.collect())).src());
    }
    InstKind::alu(Op::vector(result.lanes), &scalars)
}

/// Inserts an operation for each lane, and gives the step that combines them.
fn split_operation(
    alu: &Alu,
    (op, reduction): (Op, Option<Op>),
    result: Shape,
    builder: &mut Builder<'_>,
    context: &Context,
) -> InstKind {
    let exact = alu.exact && !(alu.op == Op::Fscale && context.planted(EXACT));
    let count = lanes(alu.operands[0]);
    let mut scalars = Scalars::new();
    for lane in 0..count {
        let is_by_lane = |src| lanes(src) > 1 || context.planted(SCALAR_OPERAND);
        let operands =
            alu.operands.iter().map(|&src| if is_by_lane(src) { src.lane(lane) } else { src });
        let part = Alu { op, exact, operands: operands.collect() };
        scalars.push(if op == Op::Mov {
            part.operands[0]
        } else {
            builder.value(result.scalar, InstKind::Alu(part)).src()
        });
    }
    if op == Op::Mov && context.planted(FOURTH_LANE) {
        scalars.truncate(3);
    }
    while let Some(op) = reduction
        && scalars.len() > 2
    {
        scalars[0] = builder.alu(op, result, &scalars[..2]).src();
        scalars.remove(1);
    }
    InstKind::alu(reduction.unwrap_or(Op::vector(count)), &scalars)
}

/// What to do to each lane, and then, for a reduction, what folds the lanes into one.
fn recipe(op: Op) -> Option<(Op, Option<Op>)> {
    match op {
        Op::Mov => None,
        Op::Any => Some((Op::Mov, Some(Op::Or))),
        Op::All => Some((Op::Mov, Some(Op::And))),
        Op::Fdot => Some((Op::Fmul, Some(Op::Fadd))),
        Op::Fscale => Some((Op::Fmul, None)),
        Op::BitfieldExtract | Op::BitfieldInsert => Some((op, None)),
        _ => op.is_lanewise().then_some((op, None)),
    }
}
