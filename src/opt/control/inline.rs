//! Replacing calls by the bodies of their callees.

use std::borrow::Cow;
use std::mem::{replace, take};

use rustc_hash::FxHashMap;

use super::copy::Copier;
use super::edit::{MAX_DEPTH, append, block_before_mut, depth};
use super::lower_returns::{give_one_exit, returns_early};
use crate::Fault;
use crate::ir::{
    BlockId, Builder, Cfg, ConstructKind, Deref, Direction, EntityRef, Function, FunctionId,
    InstId, InstKind, Jump, Module, Param, PrimaryMap, Region, SecondaryMap, Src, Substitution,
    TempId, Value, VarId, Variable,
};
use crate::opt::ssa::{pin_handles, repair};
use crate::opt::{Builtin, Context};

/// The `inline` pass.
pub const PASS: Builtin = Builtin {
    name: "inline",
    summary: "Replaces calls by their callees' bodies, and removes functions that nothing calls.",
    faults: &[COPY_BACK_ORDER, AGGREGATE_COPY_BACK, INITIALIZER_ONCE, SHARED_TEMPS],
    run,
};

const COPY_BACK_ORDER: Fault = Fault::new(
    "inline-copy-back-order",
    "Parameters are copied back right to left, which shows when arguments alias.",
);
const AGGREGATE_COPY_BACK: Fault = Fault::new(
    "inline-aggregate-copy-back",
    "An inout array or struct is taken for an in parameter, and never copied back.",
);
const INITIALIZER_ONCE: Fault = Fault::new(
    "inline-initializer-once",
    "A callee's local is initialized once, though the call is in a loop.",
);
const SHARED_TEMPS: Fault = Fault::new(
    "inline-shared-temps",
    "A callee's temp registers are not renumbered where the caller has ones of the same type.",
);

/// How many instructions the extra copies of one function may add.
const GROWTH_BUDGET: usize = 400;

fn run(module: &mut Module, context: &mut Context) -> bool {
    let (order, calls) = callees_first(module);
    let mut affordable = SecondaryMap::<FunctionId, bool>::new();
    let mut changed = false;
    for id in order {
        changed |= inline_into(module, id, context, &|_, callee| affordable[callee]);
        let function = &module.functions[id];
        let growth = calls[id].saturating_sub(1) * function.instruction_count();
        affordable[id] = growth <= GROWTH_BUDGET;
        if !affordable[id] {
            context.note(|| format!("kept {}: it would add {growth} instructions", function.name));
        }
    }
    let (kept, calls) = callees_first(module);
    if kept.len() < module.functions.len() {
        module.retain_functions(|id| calls[id] > 0);
        changed = true;
    }
    changed
}

/// Inlines one call of `caller`, and keeps the callee.
///
/// Declines, giving `false`, if constructs would nest too deeply or a `discard` would land in a
/// continuing part.
pub fn inline_call(module: &mut Module, caller: FunctionId, call: InstId) -> bool {
    inline_into(module, caller, &Context::default(), &|inst, _| inst == call)
}

/// The functions that the entry point reaches, each after its callees, and their call counts.
fn callees_first(module: &Module) -> (Vec<FunctionId>, SecondaryMap<FunctionId, usize>) {
    let mut calls = SecondaryMap::new();
    let mut entered = SecondaryMap::<FunctionId, bool>::new();
    let mut order = Vec::new();
    let mut stack = vec![(module.entry, false)];
    while let Some((id, finished)) = stack.pop() {
        if finished {
            order.push(id);
        } else if !replace(&mut entered[id], true) {
            stack.push((id, true));
            module.functions[id].for_each_inst(|_, _, inst| {
                if let InstKind::Call { callee, .. } = inst.kind {
                    calls[callee] += 1;
                    stack.push((callee, false));
                }
            });
        }
    }
    (order, calls)
}

fn inline_into(
    module: &mut Module,
    caller: FunctionId,
    context: &Context,
    chosen: &dyn Fn(InstId, FunctionId) -> bool,
) -> bool {
    let mut function = replace(&mut module.functions[caller], Function::new(""));
    let mut body = take(&mut function.body);
    let mut inliner = Inliner {
        functions: &module.functions,
        variables: &mut module.variables,
        caller: &mut function,
        context,
        chosen,
        substitution: Substitution::default(),
        changed: false,
    };
    inliner.region(&mut body, Site::default());
    let Inliner { substitution, changed, .. } = inliner;
    function.body = body;
    function.substitute(&substitution);
    // A header dominates a continuing part that nothing reaches, but its later half does not.
    if changed && has_block_without_predecessor(&function) {
        pin_handles(&mut function, &mut module.variables);
        repair(&mut function);
    }
    module.functions[caller] = function;
    changed
}

fn has_block_without_predecessor(function: &Function) -> bool {
    let cfg = Cfg::new(function);
    cfg.order()[1..].iter().any(|&block| cfg.predecessors(block).is_empty())
}

/// What surrounds a call.
#[derive(Clone, Copy, Default)]
struct Site {
    depth: usize,
    in_loop: bool,
    in_continuing: bool,
}

impl Site {
    fn admits(self, callee: &Function) -> bool {
        let discards = |&block: &BlockId| callee.jump(block) == Some(Jump::Discard);
        self.depth + depth(&callee.body) < MAX_DEPTH
            && !(self.in_continuing && callee.body.blocks().iter().any(discards))
    }
}

struct Inliner<'a> {
    functions: &'a PrimaryMap<FunctionId, Function>,
    variables: &'a mut PrimaryMap<VarId, Variable>,
    caller: &'a mut Function,
    context: &'a Context,
    chosen: &'a dyn Fn(InstId, FunctionId) -> bool,
    substitution: Substitution,
    changed: bool,
}

impl Inliner<'_> {
    fn region(&mut self, region: &mut Region, site: Site) {
        let constructs = take(&mut region.constructs);
        self.last_block(region, site);
        for mut construct in constructs {
            let is_loop = matches!(construct.kind, ConstructKind::Loop { .. });
            for (index, inner) in construct.kind.regions_mut().enumerate() {
                let in_continuing = site.in_continuing || is_loop && index == 1;
                let in_loop = site.in_loop || is_loop;
                self.region(inner, Site { depth: site.depth + 1, in_loop, in_continuing });
            }
            region.constructs.push(construct);
            self.last_block(region, site);
        }
    }

    /// Inlines the chosen calls in the last block of `region`, which grows.
    fn last_block(&mut self, region: &mut Region, site: Site) {
        let block = region.exit();
        let calls = |&inst: &InstId| self.callee(inst, site).is_some();
        if !self.caller.blocks[block].insts.iter().any(calls) {
            return;
        }
        self.changed = true;
        *block_before_mut(region, region.constructs.len()) = self.caller.new_block();
        let mut pending = Vec::new();
        for inst in take(&mut self.caller.blocks[block].insts) {
            if let Some(callee) = self.callee(inst, site) {
                self.caller.blocks[region.exit()].insts.append(&mut pending);
                self.call(region, inst, callee, site);
            } else {
                pending.push(inst);
            }
        }
        self.caller.blocks[block].insts = pending;
        append(self.caller, region, Region::new(block), &mut self.substitution);
    }

    fn callee(&self, inst: InstId, site: Site) -> Option<FunctionId> {
        let InstKind::Call { callee, .. } = self.caller.insts[inst].kind else { return None };
        ((self.chosen)(inst, callee) && site.admits(&self.functions[callee])).then_some(callee)
    }

    /// Continues `region` with what `call` does.
    fn call(&mut self, region: &mut Region, call: InstId, callee: FunctionId, site: Site) {
        let mut callee = Cow::Borrowed(&self.functions[callee]);
        if !leaves_at_its_end(&callee) {
            give_one_exit(callee.to_mut(), self.variables, &Context::default());
        }
        let mut renamed = FxHashMap::default();
        for var in callee.variables() {
            renamed.insert(var, self.local(region.exit(), var, site));
        }
        let args = self.caller.insts[call].kind.srcs();
        let mut params: Vec<_> = (callee.params.iter().zip(args))
            .map(|(param, arg)| (Param { var: renamed[&param.var], ..*param }, arg))
            .collect();
        params.iter().for_each(|&(param, arg)| self.copy_in(region.exit(), param, arg));

        let body = self.copy_body(&callee, &renamed);
        if let Some(Jump::Return(result)) = self.caller.jump(body.exit()) {
            self.caller.blocks[body.exit()].insts.pop();
            if let (Some(dest), Some(result)) = (self.caller.insts[call].dest, result) {
                self.substitution.insert(dest.id, result);
            }
        }
        append(self.caller, region, body, &mut self.substitution);

        if self.context.planted(COPY_BACK_ORDER) {
            params.reverse();
        }
        params.iter().for_each(|&(param, arg)| self.copy_out(region.exit(), param, arg));
    }

    /// A local of the caller to stand for `var`, which starts afresh at the end of `block`.
    fn local(&mut self, block: BlockId, var: VarId, site: Site) -> VarId {
        let mut variable = self.variables[var].clone();
        let repeats = site.in_loop && !self.context.planted(INITIALIZER_ONCE);
        let initializer = variable.initializer.take_if(|_| repeats);
        let local = self.declare(variable);
        if let Some(lanes) = initializer {
            let ty = self.variables[var].ty;
            let start = if ty.is_aggregate() {
                let pristine = self.declare(self.variables[var].clone());
                self.pointer(block, pristine)
            } else {
                Builder::at_end(self.caller, block).constant(ty, &lanes)
            };
            self.copy_in(block, Param { var: local, direction: Direction::In }, start.src());
        }
        local
    }

    fn declare(&mut self, variable: Variable) -> VarId {
        let var = self.variables.push(variable);
        self.caller.locals.push(var);
        var
    }

    fn pointer(&mut self, block: BlockId, var: VarId) -> Value {
        Builder::at_end(self.caller, block).var(var, &self.variables[var])
    }

    fn copy_in(&mut self, block: BlockId, Param { var, direction }: Param, arg: Src) {
        if direction.copies_in() {
            let to = self.pointer(block, var);
            let mut builder = Builder::at_end(self.caller, block);
            if direction.copies_out() || self.variables[var].ty.is_aggregate() {
                builder.effect(InstKind::Copy { to: to.src(), from: arg });
            } else {
                builder.store(to, arg);
            }
        }
    }

    fn copy_out(&mut self, block: BlockId, Param { var, direction }: Param, arg: Src) {
        let looks_like_in = direction.copies_in() && self.variables[var].ty.is_aggregate();
        if direction.copies_out() && !(looks_like_in && self.context.planted(AGGREGATE_COPY_BACK)) {
            let from = self.pointer(block, var).src();
            Builder::at_end(self.caller, block).effect(InstKind::Copy { to: arg, from });
        }
    }

    fn copy_body(&mut self, callee: &Function, renamed: &FxHashMap<VarId, VarId>) -> Region {
        let temps = &mut self.caller.temps;
        let first_inst = self.caller.insts.len();
        let temps: Vec<TempId> = callee
            .temps
            .iter()
            .map(|(id, &temp)| {
                let shared = self.context.planted(SHARED_TEMPS) && temps.get(id) == Some(&temp);
                if shared { id } else { temps.push(temp) }
            })
            .collect();
        let body = Copier::default().region(Some(callee), self.caller, &callee.body);
        for inst in self.caller.insts.values_mut().skip(first_inst) {
            match &mut inst.kind {
                InstKind::Deref(Deref::Var(var)) => *var = *renamed.get(var).unwrap_or(var),
                InstKind::ReadTemp(place) | InstKind::WriteTemp { to: place, .. } => {
                    place.temp = temps[place.temp.index()];
                }
                _ => {}
            }
        }
        body
    }
}

/// Whether the only way back to the caller is from the last block.
fn leaves_at_its_end(function: &Function) -> bool {
    let ends_well = match function.jump(function.body.exit()) {
        Some(jump) => matches!(jump, Jump::Return(_)),
        None => function.result.is_none(),
    };
    ends_well && !returns_early(function)
}
