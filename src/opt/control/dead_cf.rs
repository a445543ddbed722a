//! Removing control flow that is never taken, always taken, or makes no difference.

use std::mem::take;

use smallvec::{SmallVec, smallvec};

use super::edit::{append, catches, leaving_jumps};
use crate::Fault;
use crate::ir::{
    BlockId, Cfg, Construct, ConstructKind, Defs, Function, InstKind, Jump, Module, PrimaryMap,
    Region, SecondaryMap, Src, Substitution, SwitchCase, ValueId, VarId, Variable,
};
use crate::opt::ssa::{pin_handles, repair};
use crate::opt::{Builtin, Context};

/// The `dead-cf` pass.
pub const PASS: Builtin = Builtin {
    name: "dead-cf",
    summary: "Removes constant branches, unreachable code, idle constructs and one-trip loops.",
    faults: &[CONDITION_USE, EARLY_EXIT, FALLTHROUGH],
    run,
};

const CONDITION_USE: Fault = Fault::new(
    "dead-cf-condition-use",
    "A loop is removed though a later condition reads one of its values.",
);
const EARLY_EXIT: Fault =
    Fault::new("dead-cf-early-exit", "A construct whose only effect is `continue` is removed.");
const FALLTHROUGH: Fault = Fault::new(
    "dead-cf-fallthrough",
    "With a constant selector, the last case does not fall through into the default.",
);

fn run(module: &mut Module, context: &mut Context) -> bool {
    let mut changed = false;
    for function in module.functions.values_mut().filter(|f| !f.body.constructs.is_empty()) {
        changed |= fold_fully(function, &mut module.variables, context);
        changed |= remove_idle(function, context);
    }
    changed
}

/// Removes unreachable code, and constructs that have only one path through them.
pub(super) fn fold_fully(
    function: &mut Function,
    variables: &mut PrimaryMap<VarId, Variable>,
    context: &Context,
) -> bool {
    let mut changed = false;
    while fold(function, context) {
        pin_handles(function, variables);
        repair(function);
        changed = true;
    }
    changed
}

/// One sweep, which may leave more code unreachable, and SSA in need of repair.
fn fold(function: &mut Function, context: &Context) -> bool {
    let cfg = &Cfg::new(function);
    let defs = Defs::new(function);
    let mut body = take(&mut function.body);
    let substitution = Substitution::default();
    let mut folder = Folder { function, cfg, defs, context, substitution, changed: false };
    folder.region(&mut body);
    let Folder { substitution, changed, .. } = folder;
    function.body = body;
    function.substitute(&substitution);
    changed
}

struct Folder<'a> {
    function: &'a mut Function,
    /// From before the sweep, which only makes more blocks unreachable.
    cfg: &'a Cfg,
    defs: Defs,
    context: &'a Context,
    substitution: Substitution,
    changed: bool,
}

impl Folder<'_> {
    fn region(&mut self, region: &mut Region) {
        self.clear_if_unreachable(region.entry);
        for mut construct in take(&mut region.constructs) {
            let before = region.exit();
            if !self.cfg.is_reachable(before) || self.function.jump(before).is_some() {
                self.changed = true;
                return;
            }
            construct.kind.regions_mut().for_each(|inner| self.region(inner));
            self.clear_if_unreachable(construct.merge);
            self.narrow(&mut construct.kind);
            let Some(path) = self.only_path(&mut construct.kind) else {
                region.constructs.push(construct);
                continue;
            };
            self.changed = true;
            for part in path.into_iter().chain([Region::new(construct.merge)]) {
                append(self.function, region, part, &mut self.substitution);
            }
        }
    }

    fn clear_if_unreachable(&mut self, block: BlockId) {
        if !self.cfg.is_reachable(block) {
            self.changed |= !take(&mut self.function.blocks[block].insts).is_empty();
        }
    }

    fn constant(&self, src: Src) -> Option<u64> {
        Some(self.defs.constant(self.function, self.substitution.resolve(src))?[0])
    }

    /// Drops the parts of a switch or loop that do nothing.
    fn narrow(&mut self, kind: &mut ConstructKind) {
        match kind {
            ConstructKind::If { .. } => {}
            ConstructKind::Switch { selector, cases, default } => {
                if let Some(bits) = self.constant(*selector).filter(|_| !cases.is_empty()) {
                    self.select_case(bits as u32, take(cases), default);
                    self.changed = true;
                }
            }
            ConstructKind::Loop { body, continuing, break_if } => {
                let tested = self.cfg.is_reachable(continuing.exit());
                let never = |src: &mut Src| !tested || self.constant(*src) == Some(0);
                self.changed |= break_if.take_if(never).is_some();
                if self.function.jump(body.exit()) == Some(Jump::Continue) {
                    self.function.blocks[body.exit()].insts.pop();
                    self.changed = true;
                }
            }
        }
    }

    /// Makes `default` all that the switch runs for `selector`.
    fn select_case(&mut self, selector: u32, cases: Vec<SwitchCase>, default: &mut Region) {
        let mut cases = cases.into_iter().skip_while(|case| !case.values.contains(&selector));
        let Some(mut run) = cases.next() else { return };
        let last = SwitchCase { values: Vec::new(), body: take(default), falls_through: false };
        for next in cases.chain((!self.context.planted(FALLTHROUGH)).then_some(last)) {
            if run.falls_through {
                append(self.function, &mut run.body, next.body, &mut self.substitution);
                run.falls_through = next.falls_through;
            }
        }
        *default = run.body;
    }

    /// Takes the regions out of a construct, if it always runs just those, once.
    fn only_path(&mut self, kind: &mut ConstructKind) -> Option<SmallVec<[Region; 2]>> {
        let constant = kind.condition().and_then(|src| self.constant(src));
        let exit = kind.regions().next()?.exit();
        let ends_in_jump = self.function.jump(exit).is_some();
        let once = match kind {
            ConstructKind::If { then, otherwise, .. } => {
                return Some(smallvec![take(if constant? != 0 { then } else { otherwise })]);
            }
            ConstructKind::Switch { cases, .. } => cases.is_empty(),
            ConstructKind::Loop { .. } => ends_in_jump || constant == Some(1),
        };
        let first = kind.regions().next().filter(|_| once)?;
        for (block, jump) in leaving_jumps(self.function, first) {
            if catches(kind, jump) && block != exit {
                return None;
            }
        }
        if self.function.jump(exit) == Some(Jump::Break) {
            self.function.blocks[exit].insts.pop();
        }
        Some(kind.regions_mut().take(if ends_in_jump { 1 } else { 2 }).map(take).collect())
    }
}

/// Removes the constructs that nothing after them can observe.
///
/// That includes loops which might not end, since running out of fuel is undefined.
fn remove_idle(function: &mut Function, context: &Context) -> bool {
    let cfg = &Cfg::new(function);
    let mut last_use = SecondaryMap::<ValueId, u32>::with_capacity(function.value_count as usize);
    let mut note = |src: Src, block| {
        last_use[src.value] = last_use[src.value].max(cfg.position(block));
    };
    function.for_each_inst(|block, _, inst| {
        inst.kind.for_each_src(|src| note(src, block));
        if let InstKind::Phi(sources) = &inst.kind {
            sources.iter().for_each(|source| note(source.src, source.block));
        }
    });
    function.body.for_each_construct(&mut |before, Construct { kind, .. }| {
        if let Some(condition) = kind.condition().filter(|_| !context.planted(CONDITION_USE)) {
            note(condition, kind.condition_block(before));
        }
    });
    let mut body = take(&mut function.body);
    let mut sweep = IdleSweep { function, cfg, context, last_use, changed: false };
    sweep.region(&mut body);
    let changed = sweep.changed;
    function.body = body;
    changed
}

/// How a piece of code shows from outside.
#[derive(Clone, Copy, Default)]
struct Traces {
    effect: bool,
    breaks: bool,
    continues: bool,
    /// The position of the last block that reads one of its values.
    last_use: u32,
}

impl Traces {
    fn add(&mut self, other: Self) {
        self.effect |= other.effect;
        self.breaks |= other.breaks;
        self.continues |= other.continues;
        self.last_use = self.last_use.max(other.last_use);
    }
}

struct IdleSweep<'a> {
    function: &'a mut Function,
    cfg: &'a Cfg,
    context: &'a Context,
    last_use: SecondaryMap<ValueId, u32>,
    changed: bool,
}

impl IdleSweep<'_> {
    fn region(&mut self, region: &mut Region) -> Traces {
        let mut traces = self.block(region.entry);
        for Construct { mut kind, merge, spelling } in take(&mut region.constructs) {
            let mut inner = Traces::default();
            kind.regions_mut().for_each(|region| inner.add(self.region(region)));
            inner.breaks &= !catches(&kind, Jump::Break);
            inner.continues &= !catches(&kind, Jump::Continue);
            traces.add(inner);
            traces.add(self.block(merge));
            if self.is_idle(inner, merge) {
                append(self.function, region, Region::new(merge), &mut Substitution::default());
                self.changed = true;
            } else {
                region.constructs.push(Construct { kind, merge, spelling });
            }
        }
        traces
    }

    fn is_idle(&self, inner: Traces, merge: BlockId) -> bool {
        let leaves = inner.breaks || inner.continues && !self.context.planted(EARLY_EXIT);
        let yields =
            inner.last_use >= self.cfg.position(merge) || !self.function.phis(merge).is_empty();
        !(inner.effect || leaves || yields) && self.cfg.is_reachable(merge)
    }

    fn block(&self, block: BlockId) -> Traces {
        let mut traces = Traces::default();
        for &id in &self.function.blocks[block].insts {
            let inst = &self.function.insts[id];
            match inst.kind {
                InstKind::Jump(Jump::Break) => traces.breaks = true,
                InstKind::Jump(Jump::Continue) => traces.continues = true,
                ref kind => traces.effect |= kind.has_effect(),
            }
            if let Some(dest) = inst.dest {
                traces.last_use = traces.last_use.max(self.last_use[dest.id]);
            }
        }
        traces
    }
}
