//! Removing control flow that is never taken, always taken, or makes no difference.

use std::mem::take;

use rustc_hash::FxHashSet;
use smallvec::smallvec;

use crate::Fault;
use crate::ir::analysis::leaving_jumps;
use crate::ir::edit::{Cursor, Replacement, pin_handles, remove_unreachable, repair};
use crate::ir::{
    BlockId, Cfg, Construct, ConstructKind, Defs, Function, FunctionId, InstKind, Jump, Module,
    Region, SecondaryMap, Src, SwitchCase, ValueId, Variables,
};
use crate::opt::{Builtin, Context, Run};

/// The `dead-cf` pass.
pub const PASS: Builtin = Builtin {
    name: "dead-cf",
    summary: "Removes constant branches, unreachable code, idle constructs and one-trip loops.",
    faults: &[
        CONDITION_USE,
        EARLY_EXIT,
        FALLTHROUGH,
        CASE_VALUES,
        NEGATIVE_SELECTOR,
        TEMP_WRITE,
        PHI_USE,
    ],
    run: Run::EachFunction(run),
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
const CASE_VALUES: Fault = Fault::new(
    "dead-cf-case-values",
    "A constant selector is compared with only the first of a case's values.",
);
const NEGATIVE_SELECTOR: Fault = Fault::new(
    "dead-cf-negative-selector",
    "A constant selector with its top bit set is extended by its sign, and so matches no case.",
);
const TEMP_WRITE: Fault = Fault::new(
    "dead-cf-temp-write",
    "A construct whose only effect is a write to a temp register is removed.",
);
const PHI_USE: Fault = Fault::new(
    "dead-cf-phi-use",
    "A loop is removed though a phi further on reads one of its values.",
);

fn run(module: &mut Module, id: FunctionId, context: &mut Context) -> bool {
    let function = &mut module.functions[id];
    if function.body.constructs.is_empty() {
        return false;
    }
    fold_fully(function, &mut module.variables, context) | remove_idle(function, context)
}

/// Removes unreachable code, and constructs that have only one path through them.
pub(super) fn fold_fully(
    function: &mut Function,
    variables: &mut Variables,
    context: &Context,
) -> bool {
    let mut changed = false;
    // Folding a branch can make more code unreachable, and repair can make more conditions constant.
    while fold(function, context) {
        pin_handles(function, variables);
        repair(function);
        changed = true;
    }
    changed
}

fn fold(function: &mut Function, context: &Context) -> bool {
    let (cfg, defs) = (Cfg::new(function), Defs::new(function));
    let mut changed = remove_unreachable(function, &cfg);
    let folder = Folder { cfg, defs, context };
    let replaced = function.edit(|cursor| {
        cursor.rewrite_constructs(|cursor, Construct { kind, .. }| {
            changed |= folder.trim(cursor, kind);
            folder.only_path(cursor, kind)
        })
    });
    changed || replaced
}

struct Folder<'a> {
    /// The graph from before the folding. A block that is unreachable in this graph stays
    /// unreachable.
    cfg: Cfg,
    defs: Defs,
    context: &'a Context,
}

impl Folder<'_> {
    fn constant(&self, cursor: &Cursor<'_>, src: Src) -> Option<u64> {
        self.defs.scalar_constant(cursor.function, cursor.resolve(src))
    }

    /// Drops the parts of a switch or loop that do nothing, and says whether there were any.
    fn trim(&self, cursor: &mut Cursor<'_>, kind: &mut ConstructKind) -> bool {
        match kind {
            ConstructKind::Switch { selector, cases, default }
                if !cases.is_empty()
                    && let Some(bits) = self.constant(cursor, *selector) =>
            {
                self.select_case(cursor, bits as u32, take(cases), default);
                true
            }
            ConstructKind::Loop { body, continuing, break_if } => {
                let is_tested = self.cfg.is_reachable(continuing.exit());
                let never_breaks =
                    |src: &mut Src| !is_tested || self.constant(cursor, *src) == Some(0);
                let dropped_test = break_if.take_if(never_breaks).is_some();
                let ends_in_continue = cursor.function.jump(body.exit()) == Some(Jump::Continue);
                if ends_in_continue {
                    cursor.function.remove_jump(body.exit());
                }
                dropped_test || ends_in_continue
            }
            _ => false,
        }
    }

    /// Replaces `default` by the code that the switch runs for `selector`, fallthroughs included.
    fn select_case(
        &self,
        cursor: &mut Cursor<'_>,
        selector: u32,
        cases: Vec<SwitchCase>,
        default: &mut Region,
    ) {
        if selector >> 31 == 1 && self.context.planted(NEGATIVE_SELECTOR) {
            return;
        }
        let is_chosen = |case: &SwitchCase| {
            let position = case.values.iter().position(|&value| value == selector);
            position.is_some_and(|at| at == 0 || !self.context.planted(CASE_VALUES))
        };
        let mut cases = cases.into_iter().skip_while(|case| !is_chosen(case));
        let Some(SwitchCase { mut body, mut falls_through, .. }) = cases.next() else { return };
        while falls_through && let Some(next) = cases.next() {
            cursor.append(&mut body, next.body);
            falls_through = next.falls_through;
        }
        if falls_through && !self.context.planted(FALLTHROUGH) {
            cursor.append(&mut body, take(default));
        }
        *default = body;
    }

    /// If a construct always takes one path, exactly once, removes and gives the regions on that path.
    fn only_path(&self, cursor: &mut Cursor<'_>, kind: &mut ConstructKind) -> Option<Replacement> {
        let constant = kind.condition().and_then(|src| self.constant(cursor, src));
        let exit = kind.regions().next()?.exit();
        let last_jump = cursor.function.jump(exit);
        let runs_once = match kind {
            ConstructKind::If { then, otherwise, .. } => {
                return Some(smallvec![take(if constant? != 0 { then } else { otherwise })]);
            }
            ConstructKind::Switch { cases, .. } => cases.is_empty(),
            ConstructKind::Loop { .. } => last_jump.is_some() || constant == Some(1),
        };
        let is_early_exit = |(block, jump)| kind.catches(jump) && block != exit;
        if !runs_once
            || leaving_jumps(cursor.function, kind.regions().next()?).into_iter().any(is_early_exit)
        {
            return None;
        }
        if last_jump == Some(Jump::Break) {
            cursor.function.remove_jump(exit);
        }
        // A loop's continuing part runs only if its body does not end in a jump.
        let count = if last_jump.is_some() { 1 } else { 2 };
        Some(kind.regions_mut().take(count).map(take).collect())
    }
}

/// Removes the constructs that nothing after them can observe.
///
/// That includes loops which might not end, since exceeding the interpreter's limit on steps is
/// undefined behaviour.
fn remove_idle(function: &mut Function, context: &Context) -> bool {
    let cfg = Cfg::new(function);
    let mut last_use = function.value_table::<u32>();
    let mut note_use = |block, src: Src| {
        last_use[src.value] = last_use[src.value].max(cfg.position(block));
    };
    function.for_each_inst(|block, _, inst| {
        if inst.kind.is_phi() && context.planted(PHI_USE) {
            return;
        }
        inst.kind.for_each_src(|src| note_use(block, src));
        if let InstKind::Phi(sources) = &inst.kind {
            for source in sources {
                note_use(source.block, source.src);
            }
        }
    });
    if !context.planted(CONDITION_USE) {
        function.for_each_condition(|_, block, src| note_use(block, src));
    }
    let mut search = IdleSearch { function, cfg, context, last_use, idle: FxHashSet::default() };
    search.region(&function.body);
    let idle = search.idle;
    let remove = |_: &mut Cursor<'_>, construct: &mut Construct| {
        idle.contains(&construct.merge).then(Replacement::new)
    };
    !idle.is_empty() && function.edit(|cursor| cursor.rewrite_constructs(remove))
}

/// All that the code around a region can observe of it.
#[derive(Clone, Copy, Default)]
struct Observable {
    has_effect: bool,
    breaks: bool,
    continues: bool,
    /// The position of the last block that reads one of its values.
    last_use: u32,
}

impl Observable {
    fn add(&mut self, other: Self) {
        self.has_effect |= other.has_effect;
        self.breaks |= other.breaks;
        self.continues |= other.continues;
        self.last_use = self.last_use.max(other.last_use);
    }
}

struct IdleSearch<'a> {
    function: &'a Function,
    cfg: Cfg,
    context: &'a Context,
    last_use: SecondaryMap<ValueId, u32>,
    /// The merge blocks of the idle constructs found so far.
    idle: FxHashSet<BlockId>,
}

impl IdleSearch<'_> {
    fn region(&mut self, region: &Region) -> Observable {
        let mut whole = self.block(region.entry);
        for Construct { kind, merge, .. } in &region.constructs {
            let mut inner = Observable::default();
            for region in kind.regions() {
                inner.add(self.region(region));
            }
            inner.breaks &= !kind.catches(Jump::Break);
            inner.continues &= !kind.catches(Jump::Continue);
            if self.is_idle(inner, *merge) {
                self.idle.insert(*merge);
            }
            whole.add(inner);
            whole.add(self.block(*merge));
        }
        whole
    }

    fn is_idle(&self, inner: Observable, merge: BlockId) -> bool {
        let leaves = inner.breaks || inner.continues && !self.context.planted(EARLY_EXIT);
        let yields =
            inner.last_use >= self.cfg.position(merge) || !self.function.phis(merge).is_empty();
        !(inner.has_effect || leaves || yields) && self.cfg.is_reachable(merge)
    }

    fn block(&self, block: BlockId) -> Observable {
        let mut observable = Observable::default();
        for &id in &self.function.blocks[block].insts {
            let inst = &self.function.insts[id];
            match inst.kind {
                InstKind::Jump(Jump::Break) => observable.breaks = true,
                InstKind::Jump(Jump::Continue) => observable.continues = true,
                InstKind::WriteTemp { .. } if self.context.planted(TEMP_WRITE) => {}
                ref kind => observable.has_effect |= kind.has_effect(),
            }
            if let Some(dest) = inst.dest {
                observable.last_use = observable.last_use.max(self.last_use[dest.id]);
            }
        }
        observable
    }
}
