//! Leaving each function with no `return` but at its end.
//!
//! The body goes inside a loop that runs once, and each `return` becomes a `break`. Where that
//! only leaves an inner loop or switch, a flag tells the code after it to `break` again.

use std::mem::take;

use smallvec::smallvec;

use super::edit::{
    MAX_DEPTH, block_before_mut, break_when, catches, depth, push_jump, run_once, split_off_head,
};
use crate::Fault;
use crate::ir::{
    BlockId, Builder, Cfg, Construct, ConstructKind, Function, Jump, Module, PrimaryMap, Region,
    Scalar, VarId, Variable,
};
use crate::opt::ssa::{Slot, Slots, pin_handles, repair};
use crate::opt::{Builtin, Context};

/// The `lower-returns` pass.
pub const PASS: Builtin = Builtin {
    name: "lower-returns",
    summary: "Turns early returns into breaks, so that a function returns only at its end.",
    faults: &[LOOP_IN_IF, SWITCH_IN_LOOP],
    run,
};

const LOOP_IN_IF: Fault = Fault::new(
    "return-loop-in-if",
    "After a return from a loop inside an if, the code that follows still runs.",
);
const SWITCH_IN_LOOP: Fault = Fault::new(
    "return-switch-in-loop",
    "A return from a switch inside a loop leaves only the switch.",
);

fn run(module: &mut Module, context: &mut Context) -> bool {
    let mut changed = false;
    for function in module.functions.values_mut() {
        if returns_early(function) && depth(&function.body) < MAX_DEPTH {
            give_one_exit(function, &mut module.variables, context);
            changed = true;
        }
    }
    changed
}

pub(super) fn returns_early(function: &Function) -> bool {
    let mut found = false;
    function.body.for_each_block(&mut |block| {
        found |=
            matches!(function.jump(block), Some(Jump::Return(_))) && block != function.body.exit();
    });
    found
}

/// Rewrites `function` so that its last block holds its only `return`, and no other jump.
pub(super) fn give_one_exit(
    function: &mut Function,
    variables: &mut PrimaryMap<VarId, Variable>,
    context: &Context,
) {
    pin_handles(function, variables);
    let mut slots = Slots::default();
    let returned = slots.declare(Scalar::Bool, Some(smallvec![0]));
    let result = function.result.map(|ty| slots.declare(ty, None));
    let mut body = take(&mut function.body);
    let mut lowering = Lowering { function, context, slots, returned, result };
    lowering.region(&mut body, Parent::Function, false);

    let Lowering { mut slots, .. } = lowering;
    let (entry, merge) = (function.new_block(), function.new_block());
    let kind = run_once(function, body);
    function.body = Region { entry, constructs: vec![Construct::new(kind, merge)] };
    if let Some(result) = result {
        let value = slots.read(function, merge, result);
        push_jump(function, merge, Jump::Return(Some(value)));
    }
    slots.finish(function, &Cfg::new(function));
    repair(function);
}

#[derive(Clone, Copy, PartialEq)]
enum Parent {
    Function,
    If,
    Switch,
    Loop,
}

struct Lowering<'a> {
    function: &'a mut Function,
    context: &'a Context,
    slots: Slots,
    returned: Slot,
    result: Option<Slot>,
}

impl Lowering<'_> {
    /// Says whether the region held a return. If it is `nested` in a loop or switch, that return
    /// sets the flag.
    fn region(&mut self, region: &mut Region, parent: Parent, nested: bool) -> bool {
        let mut returns = self.block(region.entry, nested);
        for mut construct in take(&mut region.constructs) {
            let this = match construct.kind {
                ConstructKind::If { .. } => Parent::If,
                ConstructKind::Switch { .. } => Parent::Switch,
                ConstructKind::Loop { .. } => Parent::Loop,
            };
            let stops_break = catches(&construct.kind, Jump::Break);
            let mut inner = false;
            for arm in construct.kind.regions_mut() {
                inner |= self.region(arm, this, nested || stops_break);
            }
            let merge = construct.merge;
            region.constructs.push(construct);
            let forgotten = match (this, parent) {
                (Parent::Loop, Parent::If) => self.context.planted(LOOP_IN_IF),
                (Parent::Switch, Parent::Loop) => self.context.planted(SWITCH_IN_LOOP),
                _ => false,
            };
            if inner && stops_break && !forgotten {
                self.break_again(region);
            }
            returns |= inner | self.block(merge, nested);
        }
        returns
    }

    /// Puts `if returned { break }` right after the region's last construct.
    fn break_again(&mut self, region: &mut Region) {
        let merge = region.exit();
        let head = split_off_head(self.function, merge, self.function.phis(merge).len());
        *block_before_mut(region, region.constructs.len()) = head;
        let returned = self.slots.read(self.function, head, self.returned);
        region.constructs.push(Construct::new(break_when(self.function, returned), merge));
    }

    fn block(&mut self, block: BlockId, nested: bool) -> bool {
        let Some(Jump::Return(value)) = self.function.jump(block) else { return false };
        self.function.blocks[block].insts.pop();
        if let (Some(result), Some(value)) = (self.result, value) {
            self.slots.write(block, result, value);
        }
        if nested {
            let flag = Builder::at_end(self.function, block).constant(Scalar::Bool, &[1]);
            self.slots.write(block, self.returned, flag.src());
        }
        push_jump(self.function, block, Jump::Break);
        true
    }
}
