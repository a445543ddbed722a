//! Flattening small ifs: both arms run, and selects take the place of phis.

use std::mem::take;

use smallvec::{SmallVec, smallvec};

use crate::Fault;
use crate::ir::{
    BlockId, Builder, Composite, Construct, ConstructKind, Defs, Function, FunctionId, InstKind,
    Module, Op, Region, Scalar, Src, Swizzle, TextureOp, Types,
};
use crate::opt::{Builtin, Context, Run};

/// The `if-to-select` pass.
pub const PASS: Builtin = Builtin {
    name: "if-to-select",
    summary: "Runs both arms of a small, harmless if, and selects between their values.",
    faults: &[GUARDED_LOAD, GUARDED_DIVISION, GUARDED_FETCH, CONDITION_LANE],
    run: Run::EachFunction(run),
};

const GUARDED_LOAD: Fault = Fault::new(
    "select-guarded-load",
    "A load through a dynamic index loses the condition that guarded it.",
);
const GUARDED_DIVISION: Fault =
    Fault::new("select-guarded-division", "A division loses the condition that guarded it.");
const GUARDED_FETCH: Fault = Fault::new(
    "select-guarded-fetch",
    "A texel fetch loses the condition that kept it within its texture.",
);
const CONDITION_LANE: Fault = Fault::new(
    "select-condition-lane",
    "A condition that is a lane of a vector is read from lane x.",
);

/// The most operations and loads that the two arms may hold together, since all will then run.
const SPECULATION_BUDGET: usize = 16;

fn run(module: &mut Module, id: FunctionId, context: &mut Context) -> bool {
    let function = &mut module.functions[id];
    if function.body.constructs.is_empty() {
        return false;
    }
    let judge = Judge { types: &module.types, defs: Defs::new(function), context };
    function.edit(|cursor| {
        cursor.rewrite_constructs(|cursor, Construct { kind, merge, .. }| {
            let ConstructKind::If { condition, then, otherwise } = kind else { return None };
            let is_entered = cursor.function.jump(cursor.block).is_none();
            if !is_entered || !judge.can_flatten(cursor.function, [then, otherwise], *merge) {
                return None;
            }
            if condition.swizzle().is_some() && judge.context.planted(CONDITION_LANE) {
                *condition = Src::vector(condition.value, Swizzle::identity(1));
            }
            phis_to_selects(cursor.function, *merge, *condition, [then.entry, otherwise.entry]);
            Some(smallvec![take(then), take(otherwise)])
        })
    })
}

struct Judge<'a> {
    types: &'a Types,
    defs: Defs,
    context: &'a Context,
}

impl Judge<'_> {
    fn can_flatten(&self, function: &Function, arms: [&Region; 2], merge: BlockId) -> bool {
        let insts = || {
            let ids = arms.iter().flat_map(|arm| &function.blocks[arm.entry].insts);
            ids.map(|&id| &function.insts[id].kind)
        };
        let costs = |kind: &&InstKind| matches!(kind, InstKind::Alu(_) | InstKind::Load { .. });
        let mut merged = function.phis(merge).iter().filter_map(|&phi| function.insts[phi].dest);
        arms.iter().all(|arm| arm.constructs.is_empty())
            && insts().filter(costs).count() <= SPECULATION_BUDGET
            && insts().all(|kind| self.can_speculate(function, kind))
            && merged.all(|dest| {
                dest.ty.data().is_none_or(|ty| ty.shape().is_some() || ty.is_aggregate())
            })
    }

    fn can_speculate(&self, function: &Function, kind: &InstKind) -> bool {
        match *kind {
            InstKind::Alu(ref alu)
                if alu.op == Op::Idiv && self.context.planted(GUARDED_DIVISION) =>
            {
                true
            }
            InstKind::Load { pointer } if self.context.planted(GUARDED_LOAD) => {
                !self.defs.may_race(pointer) && self.defs.root(function, pointer.value).is_some()
            }
            InstKind::Texture(ref access)
                if access.op == TextureOp::Txf && self.context.planted(GUARDED_FETCH) =>
            {
                true
            }
            _ => self.defs.can_speculate(function, self.types, kind),
        }
    }
}

fn phis_to_selects(function: &mut Function, merge: BlockId, condition: Src, arms: [BlockId; 2]) {
    for phi in function.phis(merge).to_vec() {
        let inst = &function.insts[phi];
        let [then, otherwise] = arms.map(|arm| inst.kind.phi_source(arm).expect("no arm jumps"));
        function.insts[phi].kind = match inst.dest.and_then(|dest| dest.ty.shape()) {
            Some(shape) => {
                let conditions =
                    broadcast(Builder::at_end(function, arms[1]), condition, shape.lanes);
                InstKind::alu(Op::Select, &[conditions, then, otherwise])
            }
            None if inst.dest.is_some_and(|dest| dest.ty.data().is_some()) => {
                InstKind::Composite(Composite::Select { condition, then, otherwise })
            }
            None => InstKind::SelectPointer { condition, then, otherwise },
        };
    }
}

/// `condition` in each of `lanes` lanes.
fn broadcast(mut builder: Builder<'_>, condition: Src, lanes: u8) -> Src {
    if lanes == 1 || condition.swizzle().is_some() {
        return condition.swizzled(Swizzle::new((0..lanes).map(|_| 0)));
    }
    let copies = SmallVec::<[Src; 4]>::from_elem(condition, lanes.into());
    builder.alu(Op::vector(lanes), Scalar::Bool.by(lanes), &copies).src()
}
