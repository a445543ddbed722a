//! Unrolling loops whose trip count is known.
//!
//! The trip count comes from running the loop's counters. The copies go inside a loop that runs
//! once, so that every other exit stays a `break`. Tests whose outcome is known become constants,
//! and `dead-cf` then removes them, and that loop too if no other exit remains.

use std::mem::take;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::copy::Copier;
use super::dead_cf;
use super::edit::{MAX_DEPTH, append, break_when, leaving_jumps, run_once};
use crate::Fault;
use crate::ir::{
    BlockId, Builder, Construct, ConstructKind, Defs, Function, InstId, InstKind, Jump, Module,
    PhiSource, Region, Scalar, Src, Substitution, ValueId,
};
use crate::opt::ssa::{StandIn, pin_handles, repair_with_stand_ins};
use crate::opt::values::const_fold::lanes;
use crate::opt::{Builtin, Context};

/// The `unroll` pass.
pub const PASS: Builtin = Builtin {
    name: "unroll",
    summary: "Replaces a short counted loop by a copy of its body for each trip.",
    faults: &[LATER_EXIT, PHI_CHAIN],
    run,
};

const LATER_EXIT: Fault =
    Fault::new("unroll-later-exit", "Of two exits with equal counts, the later is chosen.");
const PHI_CHAIN: Fault = Fault::new(
    "unroll-phi-chain",
    "A header phi that another one feeds gets that one's next value, not its last.",
);

/// The most copies of one loop.
const MAX_COPIES: usize = 17;
/// The most instructions in all the copies of one loop.
const SIZE_BUDGET: usize = 600;
/// How many operations deep a counter's step or test may be.
const EXPRESSION_DEPTH: u32 = 5;

fn run(module: &mut Module, context: &mut Context) -> bool {
    let mut changed = false;
    for function in module.functions.values_mut() {
        let mut unrolled = false;
        // Each round takes the innermost loops, and may show the counts of others.
        while let plans = plan_function(function, context)
            && !plans.is_empty()
        {
            pin_handles(function, &mut module.variables);
            unroll_planned(function, &plans, context);
            unrolled = true;
        }
        if unrolled {
            dead_cf::fold_fully(function, &mut module.variables, &Context::default());
        }
        changed |= unrolled;
    }
    changed
}

/// A test that each trip makes, and that leaves the loop one way.
#[derive(Clone, Copy)]
struct Exit {
    /// The index of its `if` in the body; `None` for the loop's `break_if`.
    construct: Option<usize>,
    condition: Src,
    leaves_when: bool,
}

struct Plan {
    exits: Vec<Exit>,
    /// For each trip and each exit, the test's outcome if it is known.
    outcomes: Vec<SmallVec<[Option<bool>; 4]>>,
}

/// The plans for the innermost counted loops, by merge block.
type Plans = FxHashMap<BlockId, Plan>;

fn plan_function(function: &Function, context: &mut Context) -> Plans {
    let mut plans = Plans::default();
    if !function.body.constructs.is_empty() {
        let mut planner = Planner { function, defs: Defs::new(function), context };
        planner.region(&function.body, 0, &mut plans);
    }
    plans
}

struct Planner<'a> {
    function: &'a Function,
    defs: Defs,
    context: &'a mut Context,
}

/// The header phis whose bits are known in one trip.
type Counters = FxHashMap<ValueId, u64>;

impl Planner<'_> {
    /// Gives the number of instructions in `region`.
    fn region(&mut self, region: &Region, depth: usize, plans: &mut Plans) -> usize {
        let mut total = self.function.blocks[region.entry].insts.len();
        for (index, Construct { kind, merge, .. }) in region.constructs.iter().enumerate() {
            let planned = plans.len();
            let size: usize = kind.regions().map(|r| self.region(r, depth + 1, plans)).sum();
            if plans.len() == planned && depth + 2 <= MAX_DEPTH {
                let plan = self.plan(kind, region.block_before(index), size);
                plans.extend(plan.map(|plan| (*merge, plan)));
            }
            total += 1 + size + self.function.blocks[*merge].insts.len();
        }
        total
    }

    fn plan(&mut self, kind: &ConstructKind, before: BlockId, size: usize) -> Option<Plan> {
        let ConstructKind::Loop { body, continuing, break_if } = kind else { return None };
        let function = self.function;
        if function.phis(body.entry).is_empty()
            || function.jump(body.exit()).is_some()
            || leaving_jumps(function, body).iter().any(|&(_, jump)| jump == Jump::Continue)
        {
            return None;
        }
        let exits = exits(function, body, *break_if);
        let mut counters = self.counters(body.entry, before, &Counters::default());
        let mut outcomes = Vec::new();
        while !counters.is_empty() && outcomes.len() < MAX_COPIES.min(SIZE_BUDGET / size) {
            let test = |exit: &Exit| self.evaluate(exit.condition, &counters, 0).map(|b| b != 0);
            let mut trip: SmallVec<_> = exits.iter().map(test).collect();
            let mut taken = (0..exits.len()).filter(|&i| trip[i] == Some(exits[i].leaves_when));
            let first = taken.next();
            if let (Some(first), Some(_)) = (first, taken.next())
                && self.context.planted(LATER_EXIT)
            {
                trip[first] = Some(!exits[first].leaves_when);
            }
            outcomes.push(trip);
            if first.is_some() {
                self.context.note(|| format!("made {} copies of a loop", outcomes.len()));
                return Some(Plan { exits, outcomes });
            }
            counters = self.counters(body.entry, continuing.exit(), &counters);
        }
        self.context.note(|| "kept a loop: no known count fits the budget".into());
        None
    }

    /// What the header's phis become when control comes from `predecessor`.
    fn counters(&self, header: BlockId, predecessor: BlockId, last: &Counters) -> Counters {
        let known = |&phi: &InstId| {
            let bits = self.evaluate(source(self.function, phi, predecessor)?, last, 0)?;
            Some((self.function.insts[phi].dest?.id, bits))
        };
        self.function.phis(header).iter().filter_map(known).collect()
    }

    /// The bits of a scalar that depends only on constants and counters.
    fn evaluate(&self, src: Src, counters: &Counters, depth: u32) -> Option<u64> {
        let target = self.defs.src_type(src).shape().filter(|shape| shape.lanes == 1)?.scalar;
        match self.defs.kind(self.function, src.value) {
            InstKind::Const(_) => Some(self.defs.constant(self.function, src)?[0]),
            InstKind::Alu(alu) if alu.op.is_lanewise() && depth < EXPRESSION_DEPTH => {
                let mut operands = [0; 4];
                for (bits, &operand) in operands.iter_mut().zip(&alu.operands) {
                    *bits = self.evaluate(operand, counters, depth + 1)?;
                }
                let scalar = self.defs.src_type(alu.operands[0]).shape()?.scalar;
                lanes::evaluate(alu.op, scalar, operands, target, &Context::default())
            }
            _ => counters.get(&src.value).copied(),
        }
    }
}

fn exits(function: &Function, body: &Region, break_if: Option<Src>) -> Vec<Exit> {
    let breaks = |arm: &Region| function.jump(arm.exit()) == Some(Jump::Break);
    let tests = body.constructs.iter().enumerate().filter_map(|(index, construct)| {
        let ConstructKind::If { condition, then, otherwise } = &construct.kind else { return None };
        let exit =
            Exit { construct: Some(index), condition: *condition, leaves_when: breaks(then) };
        (breaks(then) || breaks(otherwise)).then_some(exit)
    });
    let last = break_if.map(|condition| Exit { construct: None, condition, leaves_when: true });
    tests.chain(last).collect()
}

fn source(function: &Function, phi: InstId, predecessor: BlockId) -> Option<Src> {
    let InstKind::Phi(sources) = &function.insts[phi].kind else { return None };
    sources.iter().find(|source| source.block == predecessor).map(|source| source.src)
}

fn unroll_planned(function: &mut Function, plans: &Plans, context: &Context) {
    let mut body = take(&mut function.body);
    let mut unroller =
        Unroller { function, context, substitution: Substitution::default(), stand_ins: vec![] };
    body.for_each_region_mut(&mut |region| {
        let mut before = region.entry;
        for Construct { kind, merge, .. } in &mut region.constructs {
            if let (Some(plan), ConstructKind::Loop { body, continuing, .. }) =
                (plans.get(merge), &*kind)
            {
                *kind = unroller.unroll(&Loop { before, body, continuing, merge: *merge }, plan);
            }
            before = *merge;
        }
    });
    let Unroller { substitution, mut stand_ins, .. } = unroller;
    function.body = body;
    function.substitute(&substitution);
    stand_ins.iter_mut().for_each(|stand_in| stand_in.value = substitution.resolve(stand_in.value));
    repair_with_stand_ins(function, stand_ins);
}

struct Loop<'a> {
    before: BlockId,
    body: &'a Region,
    continuing: &'a Region,
    merge: BlockId,
}

struct Unroller<'a> {
    function: &'a mut Function,
    context: &'a Context,
    substitution: Substitution,
    stand_ins: Vec<StandIn>,
}

impl Unroller<'_> {
    fn unroll(&mut self, original: &Loop, plan: &Plan) -> ConstructKind {
        let mut unrolled = Region::new(self.function.new_block());
        let mut builder = Builder::at_end(self.function, unrolled.entry);
        let truth = [0, 1].map(|bit| builder.constant(Scalar::Bool, &[bit]).src());
        let jumps = leaving_jumps(self.function, original.body);
        let latch = original.continuing.exit();
        let mut copier = Copier::default();
        for (trip, outcomes) in plan.outcomes.iter().enumerate() {
            let from = if trip == 0 { original.before } else { latch };
            let mut body = self.copy_body(original.body, from, unrolled.exit(), &mut copier);
            let mut continuing = copier.region(None, self.function, original.continuing);
            for (exit, outcome) in plan.exits.iter().zip(outcomes) {
                let condition = outcome.map_or(copier.src(exit.condition), |o| truth[o as usize]);
                if let Some(index) = exit.construct {
                    body.constructs[index]
                        .kind
                        .condition_mut()
                        .into_iter()
                        .for_each(|c| *c = condition);
                } else {
                    let kind = break_when(self.function, condition);
                    let leaving = kind.regions().next().map_or(latch, Region::exit);
                    self.add_exit(original.merge, latch, leaving, &copier);
                    continuing.constructs.push(Construct::new(kind, self.function.new_block()));
                }
            }
            for &(block, _) in jumps.iter().filter(|&&(_, jump)| jump == Jump::Break) {
                self.add_exit(original.merge, block, copier.block(block), &copier);
            }
            append(self.function, &mut unrolled, body, &mut self.substitution);
            append(self.function, &mut unrolled, continuing, &mut self.substitution);
        }
        run_once(self.function, unrolled)
    }

    /// Copies the body for a trip that the original enters from `from`, and the copy from `after`.
    fn copy_body(
        &mut self,
        body: &Region,
        from: BlockId,
        after: BlockId,
        copier: &mut Copier,
    ) -> Region {
        let phis = self.function.phis(body.entry).iter();
        let sources: Vec<Src> = phis.filter_map(|&phi| source(self.function, phi, from)).collect();
        let incoming: Vec<Src> = sources.iter().map(|&src| copier.src(src)).collect();
        let copy = copier.region(None, self.function, body);
        let mut earlier = Vec::new();
        for (index, &phi) in
            self.function.blocks[copy.entry].insts[..sources.len()].iter().enumerate()
        {
            let next = copier.src(sources[index]);
            let hasty = self.context.planted(PHI_CHAIN) && earlier.contains(&next.value);
            let src = if hasty { next } else { incoming[index] };
            let inst = &mut self.function.insts[phi];
            inst.kind = InstKind::Phi(smallvec![PhiSource { block: after, src }]);
            earlier.extend(inst.dest.map(|dest| dest.id));
        }
        copy
    }

    /// Tells the code after the loop that the latest copy leaves from `block`, where the original
    /// leaves from `original`.
    fn add_exit(&mut self, merge: BlockId, original: BlockId, block: BlockId, copier: &Copier) {
        for phi in self.function.phis(merge).to_vec() {
            let copied = source(self.function, phi, original).map(|src| copier.src(src));
            if let InstKind::Phi(sources) = &mut self.function.insts[phi].kind {
                sources.extend(copied.map(|src| PhiSource { block, src }));
            }
        }
        let values = copier.values.iter();
        self.stand_ins.extend(values.map(|(&original, &value)| StandIn { original, block, value }));
    }
}
