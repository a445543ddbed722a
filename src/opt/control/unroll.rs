//! Unrolling loops whose trip count is known.
//!
//! The trip count is found by simulating the loop's counters. The copies go inside a loop that runs
//! once, so that each exit from the original loop can stay a `break`. Tests whose outcome is known
//! become constants, and `dead-cf` then removes them, and also the run-once loop if no other exit
//! remains. So `loop { i = phi(0, i + 1); if i == 1 { break }; work(i) }` first becomes
//! `once { if false { break }; work(0); if true { break }; work(1) }`, and then `work(0)`.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::dead_cf;
use crate::Fault;
use crate::ir::analysis::{Loop, leaving_jumps};
use crate::ir::edit::{Copier, Cursor, MAX_DEPTH, StandIn, pin_handles, repair_with_stand_ins};
use crate::ir::{
    BlockId, Builder, Construct, ConstructKind, Defs, Function, FunctionId, InstId, InstKind, Jump,
    Module, PhiSource, Region, Scalar, Src, ValueId,
};
use crate::opt::values::const_fold::lanes;
use crate::opt::{Builtin, Context, Run};

/// The `unroll` pass.
pub const PASS: Builtin = Builtin {
    name: "unroll",
    summary: "Replaces a short counted loop by a copy of its body for each trip.",
    faults: &[LATER_EXIT, PHI_CHAIN, UNSIGNED_COUNTER, UNKNOWN_BREAK_IF, CONSTANT_LANE],
    run: Run::EachFunction(run),
};

const LATER_EXIT: Fault =
    Fault::new("unroll-later-exit", "Of two exits with equal counts, the later is chosen.");
const PHI_CHAIN: Fault = Fault::new(
    "unroll-phi-chain",
    "A header phi that another one feeds gets that one's next value, not its last.",
);
const UNSIGNED_COUNTER: Fault =
    Fault::new("unroll-unsigned-counter", "A `u32` counter is simulated as an `i32`.");
const UNKNOWN_BREAK_IF: Fault = Fault::new(
    "unroll-unknown-break-if",
    "A `break_if` whose outcome is not known is taken never to leave the loop.",
);
const CONSTANT_LANE: Fault = Fault::new(
    "unroll-constant-lane",
    "A counter's start, step or bound that is a lane of a constant vector is read from lane x.",
);

/// The most copies of one loop.
const MAX_COPIES: usize = 17;
/// The most instructions in all the copies of one loop.
const SIZE_BUDGET: usize = 600;
/// How many operations deep a counter's step or test may be.
const EXPRESSION_DEPTH: u32 = 5;

fn run(module: &mut Module, id: FunctionId, context: &mut Context) -> bool {
    let function = &mut module.functions[id];
    let mut changed = false;
    // Each round unrolls the innermost counted loops, which may make other loops' trip counts
    // known.
    while let plans = plan_function(function, context)
        && !plans.is_empty()
    {
        pin_handles(function, &mut module.variables);
        unroll_planned(function, &plans, context);
        changed = true;
    }
    if changed {
        dead_cf::fold_fully(function, &mut module.variables, &Context::default());
    }
    changed
}

/// A test that every trip makes. The loop is left when `condition` equals `leaves_when`.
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
    if !Loop::all(function).is_empty() {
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
    /// Plans the loops in `region`, and gives the number of instructions in it.
    fn region(&mut self, region: &Region, depth: u32, plans: &mut Plans) -> usize {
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
            let bits =
                self.evaluate(self.function.insts[phi].kind.phi_source(predecessor)?, last, 0)?;
            Some((self.function.insts[phi].dest?.id, bits))
        };
        self.function.phis(header).iter().filter_map(known).collect()
    }

    /// The bits of a scalar that depends only on constants and counters.
    fn evaluate(&self, src: Src, counters: &Counters, depth: u32) -> Option<u64> {
        let target = self.defs.src_type(src).shape().filter(|shape| shape.lanes == 1)?.scalar;
        match self.defs.kind(self.function, src.value) {
            InstKind::Const(lanes) if self.context.planted(CONSTANT_LANE) => Some(lanes[0]),
            InstKind::Const(_) => self.defs.scalar_constant(self.function, src),
            InstKind::Alu(alu) if alu.op.is_lanewise() && depth < EXPRESSION_DEPTH => {
                let mut operands = [0; 4];
                for (bits, &operand) in operands.iter_mut().zip(&alu.operands) {
                    *bits = self.evaluate(operand, counters, depth + 1)?;
                }
                let scalar = match self.defs.src_type(alu.operands[0]).shape()?.scalar {
                    Scalar::U32 if self.context.planted(UNSIGNED_COUNTER) => Scalar::I32,
                    scalar => scalar,
                };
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

fn unroll_planned(function: &mut Function, plans: &Plans, context: &Context) {
    let mut stand_ins = Vec::new();
    function.edit(|cursor| {
        cursor.rewrite_constructs(|cursor, Construct { kind, merge, .. }| {
            let (plan, copier) = (plans.get(merge)?, Copier::default());
            let ConstructKind::Loop { body, continuing, .. } = kind else { return None };
            let (merge, stand_ins) = (*merge, &mut stand_ins);
            *kind = Unroller { body, continuing, merge, context, copier, stand_ins }
                .unroll(cursor, plan);
            None
        });
        for stand_in in &mut stand_ins {
            stand_in.value = cursor.resolve(stand_in.value);
        }
    });
    repair_with_stand_ins(function, stand_ins);
}

/// Copies one loop.
struct Unroller<'a> {
    body: &'a Region,
    continuing: &'a Region,
    merge: BlockId,
    context: &'a Context,
    copier: Copier,
    /// Which copy of each of the loop's registers the code after it sees, for each way out.
    stand_ins: &'a mut Vec<StandIn>,
}

impl Unroller<'_> {
    /// The construct that replaces the loop, which is just after the cursor.
    fn unroll(mut self, cursor: &mut Cursor<'_>, plan: &Plan) -> ConstructKind {
        let (before, latch) = (cursor.block, self.continuing.exit());
        let mut unrolled = Region::new(cursor.function.new_block());
        let mut builder = Builder::at_end(cursor.function, unrolled.entry);
        let truth = [0, 1].map(|bit| builder.constant(Scalar::Bool, &[bit]).src());
        let jumps = leaving_jumps(cursor.function, self.body);
        for (trip, outcomes) in plan.outcomes.iter().enumerate() {
            let function = &mut *cursor.function;
            let from = if trip == 0 { before } else { latch };
            let mut body = self.copy_body(function, from, unrolled.exit());
            let mut continuing = self.copier.region(None, function, self.continuing);
            for (exit, outcome) in plan.exits.iter().zip(outcomes) {
                let condition = outcome
                    .map_or(self.copier.src(exit.condition), |known| truth[usize::from(known)]);
                if let Some(index) = exit.construct {
                    *body.constructs[index].kind.condition_mut().expect("it is an `if`") =
                        condition;
                } else {
                    let is_dropped = outcome.is_none() && self.context.planted(UNKNOWN_BREAK_IF);
                    let test = function.break_when(if is_dropped { truth[0] } else { condition });
                    self.add_exit(
                        function,
                        latch,
                        test.regions().next().map_or(latch, Region::exit),
                    );
                    continuing.constructs.push(Construct::new(test, function.new_block()));
                }
            }
            for &(block, jump) in &jumps {
                if jump == Jump::Break {
                    self.add_exit(function, block, self.copier.block(block));
                }
            }
            cursor.append(&mut unrolled, body);
            cursor.append(&mut unrolled, continuing);
        }
        cursor.function.run_once(unrolled)
    }

    /// Copies the body for one trip. In the original loop, this trip is entered from block `from`.
    /// The copy is entered from block `after`.
    fn copy_body(&mut self, function: &mut Function, from: BlockId, after: BlockId) -> Region {
        let phis = function.phis(self.body.entry).iter();
        let sources: Vec<Src> =
            phis.filter_map(|&phi| function.insts[phi].kind.phi_source(from)).collect();
        // The phis act at once, so all their sources are looked up in the previous copy.
        let incoming: Vec<Src> = sources.iter().map(|&src| self.copier.src(src)).collect();
        let copy = self.copier.region(None, function, self.body);
        let mut earlier_phis = Vec::new();
        for (index, phi) in function.phis(copy.entry).to_vec().into_iter().enumerate() {
            let too_new = self.copier.src(sources[index]);
            let is_mistaken =
                self.context.planted(PHI_CHAIN) && earlier_phis.contains(&too_new.value);
            let src = if is_mistaken { too_new } else { incoming[index] };
            let inst = &mut function.insts[phi];
            inst.kind = InstKind::Phi(smallvec![PhiSource { block: after, src }]);
            earlier_phis.extend(inst.dest.map(|dest| dest.id));
        }
        copy
    }

    /// Records an exit from the latest copy at `block`, which corresponds to the original loop's
    /// exit at `original`. Adds the phi sources and stand-ins that the code after the loop needs.
    fn add_exit(&mut self, function: &mut Function, original: BlockId, block: BlockId) {
        for phi in function.phis(self.merge).to_vec() {
            let kind = &mut function.insts[phi].kind;
            if let (Some(src), InstKind::Phi(sources)) = (kind.phi_source(original), kind) {
                sources.push(PhiSource { block, src: self.copier.src(src) });
            }
        }
        let values = self.copier.values();
        self.stand_ins.extend(values.map(|(original, value)| StandIn { original, block, value }));
    }
}
