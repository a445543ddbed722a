//! Splits vector operations and phis into one for each lane.

use smallvec::SmallVec;

use super::each_function;
use crate::Fault;
use crate::ir::{Alu, Builder, Defs, Function, InstId, InstKind, Op, PhiSource, Shape, Src, Value};
use crate::opt::{Builtin, Context};

/// The `scalarize` pass.
pub const PASS: Builtin = Builtin {
    name: "scalarize",
    summary: "Splits vector operations, reductions and phis into scalar ones.",
    faults: &[SCALAR_OPERAND, EXACT],
    run: |module, context| each_function(module, |function, _| run(function, context)),
};

const SCALAR_OPERAND: Fault = Fault::new(
    "scalarize-scalar-operand",
    "An operand that all lanes share is indexed by lane, if it was picked from a vector.",
);
const EXACT: Fault =
    Fault::new("scalarize-exact", "The products that replace an exact `fscale` are plain.");

type Scalars = SmallVec<[Src; 4]>;

fn run(function: &mut Function, context: &Context) -> bool {
    let defs = Defs::new(function);
    let mut changed = false;
    for block in function.body.blocks() {
        let phis = function.phis(block).len();
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let mut splitter =
            Splitter { builder: Builder::at(function, block, 0), defs: &defs, context };
        // A split phi lives on as a vector of the new ones, which has to come after every phi.
        let vectors: Vec<InstId> =
            insts[..phis].iter().copied().filter(|&id| splitter.split_phi(id)).collect();
        changed |= !vectors.is_empty();
        for &id in vectors.iter().chain(&insts[phis..]) {
            if let Some(combined) = splitter.split_operation(id) {
                splitter.builder.function.insts[id].kind = combined;
                changed = true;
            }
            splitter.builder.place(id);
        }
    }
    changed
}

struct Splitter<'a> {
    builder: Builder<'a>,
    defs: &'a Defs,
    context: &'a Context,
}

impl Splitter<'_> {
    /// Places a phi, or else a phi for each of its lanes. Says whether it was split.
    fn split_phi(&mut self, id: InstId) -> bool {
        let inst = self.builder.function.insts[id].clone();
        let (InstKind::Phi(sources), Some(Shape { scalar, lanes: lanes @ 2.. })) =
            (inst.kind, inst.dest.and_then(|dest| dest.ty.shape()))
        else {
            self.builder.place(id);
            return false;
        };
        let phi = |lane| {
            let sources =
                sources.iter().map(|from| PhiSource { src: from.src.lane(lane), ..*from });
            self.builder.value(scalar, InstKind::Phi(sources.collect())).src()
        };
        let scalars: Scalars = (0..lanes).map(phi).collect();
        self.builder.function.insts[id].kind = InstKind::alu(Op::vector(lanes), &scalars);
        true
    }

    /// Inserts an operation's parts, and gives the step that combines them.
    fn split_operation(&mut self, id: InstId) -> Option<InstKind> {
        let inst = &self.builder.function.insts[id];
        let InstKind::Alu(alu) = &inst.kind else { return None };
        let result = inst.dest?.ty.shape()?;
        let lanes = Some(alu.operands[0].swizzle()?.count()).filter(|&lanes| lanes > 1)?;
        let (each, reduce) = recipe(alu.op)?;
        let alu = alu.clone();
        let mut scalars: Scalars = (0..lanes)
            .map(|lane| match each {
                Op::Mov => alu.operands[0].lane(lane),
                op => self.lane_of(&alu, op, lane, result).src(),
            })
            .collect();
        if let Some(op) = reduce {
            while scalars.len() > 2 {
                scalars[0] = self.builder.alu(op, result, &scalars[..2]).src();
                scalars.remove(1);
            }
        }
        Some(InstKind::alu(reduce.unwrap_or(Op::vector(lanes)), &scalars))
    }

    fn lane_of(&mut self, alu: &Alu, op: Op, lane: u8, result: Shape) -> Value {
        let by_lane =
            |src| self.defs.src_type(src).is_vector() || self.context.planted(SCALAR_OPERAND);
        let operands =
            alu.operands.iter().map(|&src| if by_lane(src) { src.lane(lane) } else { src });
        let exact = alu.exact && !(alu.op == Op::Fscale && self.context.planted(EXACT));
        let kind = InstKind::Alu(Alu { op, exact, operands: operands.collect() });
        self.builder.value(result.scalar, kind)
    }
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
