//! Replacing calls by the bodies of their callees.
//!
//! Parameters are variables that a call copies in and out, so inlining only spells those copies
//! out. With `fn f(in a, inout b)`, the call `f(1, &x)` becomes `a' = 1; b' = x; body; x = b'`, where
//! `a'` and `b'` are new locals of the caller. A callee that returns early is first given one exit.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::{Copier, Cursor, EarlyReturns, MAX_DEPTH, pin_handles, repair};
use crate::ir::analysis::{Nesting, depth, nesting, returns_early};
use crate::ir::{
    Cfg, Deref, Function, FunctionId, InstId, InstKind, Jump, Module, Region, SecondaryMap, Src,
    TempId, VarId, Variables,
};

/// A call that can be inlined.
pub struct CallSite<'a> {
    /// The call.
    pub inst: InstId,
    /// The function that holds it.
    pub caller: &'a Function,
    /// The function that it calls.
    pub callee: &'a Function,
    /// The id of that function.
    pub callee_id: FunctionId,
    /// The module's variables.
    pub variables: &'a Variables,
    nesting: Nesting,
}

/// The steps that inline one call.
#[derive(Debug)]
pub struct Inlining {
    /// The indices of the parameters that are copied back after the body, in order.
    pub copied_out: Vec<usize>,
    /// Whether locals get their initial values from stores, because the call may run repeatedly.
    pub resets_locals: bool,
    /// Maps each temp register of the callee to a temp register of the caller. `None` means that a
    /// new register is made.
    pub temps: SecondaryMap<TempId, Option<TempId>>,
}

impl CallSite<'_> {
    /// The steps that do what the call does.
    pub fn inlining(&self) -> Inlining {
        let params = &self.callee.params;
        Inlining {
            copied_out: (0..params.len()).filter(|&at| params[at].direction.copies_out()).collect(),
            resets_locals: self.nesting.in_loop,
            temps: SecondaryMap::new(),
        }
    }

    /// Whether the caller would stay valid: not too deep, and with no `discard` or `unreachable` in
    /// a continuing part.
    fn has_room(&self) -> bool {
        let ends =
            |block| matches!(self.callee.jump(block), Some(Jump::Discard | Jump::Unreachable));
        self.nesting.depth + depth(&self.callee.body) < MAX_DEPTH
            && !(self.nesting.in_continuing && self.callee.body.blocks().into_iter().any(ends))
    }
}

/// Inlines one call of `caller`, and keeps the callee. Gives `false`, and changes nothing, if
/// constructs would nest too deeply or a `discard` or `unreachable` would land in a continuing part.
pub fn inline_call(module: &mut Module, caller: FunctionId, call: InstId) -> bool {
    inline_calls(module, caller, |site| (site.inst == call).then(|| site.inlining()))
}

/// Inlines the calls of `caller` for which `choose` gives steps, and says whether there were any.
///
/// A call is not offered if constructs would nest too deeply, or a `discard` or `unreachable` would
/// land in a continuing part.
pub fn inline_calls(
    module: &mut Module,
    caller: FunctionId,
    mut choose: impl FnMut(&CallSite<'_>) -> Option<Inlining>,
) -> bool {
    if !module.functions[caller].any_inst(|inst| matches!(inst.kind, InstKind::Call { .. })) {
        return false;
    }
    // Take the caller out of the module while it is edited. There is no recursion, so it is never
    // needed as a callee.
    let mut function = std::mem::replace(&mut module.functions[caller], Function::new(""));
    let Module { functions, variables, .. } = module;
    let nesting = nesting(&function);
    let mut changed = false;
    function.rewrite(|cursor, inst| {
        let InstKind::Call { callee: callee_id, .. } = cursor.function.insts[inst].kind else {
            return;
        };
        let (callee, nesting) = (&functions[callee_id], nesting[cursor.block]);
        let site =
            CallSite { inst, caller: cursor.function, callee, callee_id, variables, nesting };
        if site.has_room()
            && let Some(steps) = choose(&site)
        {
            Inliner { cursor, variables, locals: FxHashMap::default() }.run(inst, callee, steps);
            changed = true;
        }
    });
    // Inlining into a loop's header can split it. An unreachable continuing part is then dominated
    // only by the header's first half, so its uses of values from the second half need repair.
    if changed && has_block_without_predecessor(&function) {
        pin_handles(&mut function, variables);
        repair(&mut function);
    }
    functions[caller] = function;
    changed
}

fn has_block_without_predecessor(function: &Function) -> bool {
    let cfg = Cfg::new(function);
    cfg.order()[1..].iter().any(|&block| cfg.predecessors(block).is_empty())
}

/// Whether the only way back to the caller is from the last block.
fn has_one_exit(function: &Function) -> bool {
    let last_block_returns = match function.jump(function.body.exit()) {
        Some(jump) => matches!(jump, Jump::Return(_)),
        None => function.result.is_none(),
    };
    last_block_returns && !returns_early(function)
}

/// Inlines the call that is just after the cursor.
struct Inliner<'a, 'f> {
    cursor: &'a mut Cursor<'f>,
    variables: &'a mut Variables,
    /// The local of the caller that stands for each parameter and local of the callee.
    locals: FxHashMap<VarId, VarId>,
}

impl Inliner<'_, '_> {
    fn run(mut self, call: InstId, callee: &Function, mut steps: Inlining) {
        let call = &self.cursor.function.insts[call];
        let (dest, args) = (call.dest, call.kind.srcs());
        self.cursor.remove();
        let mut callee = Cow::Borrowed(callee);
        if !has_one_exit(&callee) {
            EarlyReturns::find(&callee).lower(callee.to_mut(), self.variables);
        }
        for var in callee.variables() {
            self.declare_local(var, steps.resets_locals);
        }
        for (id, &temp) in &callee.temps {
            steps.temps[id].get_or_insert_with(|| self.cursor.function.temps.push(temp));
        }

        for (param, &arg) in callee.params.iter().zip(&args) {
            if param.direction.copies_in() {
                let by_pointer = param.direction.takes_pointer(self.variables[param.var].ty);
                self.fill(self.locals[&param.var], arg, by_pointer);
            }
        }
        let body = self.copy_body(&callee, &steps.temps);
        if let (Some(Jump::Return(Some(result))), Some(dest)) =
            (self.cursor.function.remove_jump(body.exit()), dest)
        {
            self.cursor.replace(dest.id, result);
        }
        self.cursor.insert_region(body);
        for index in steps.copied_out {
            let local = self.locals[&callee.params[index].var];
            let from = self.cursor.var(local, &self.variables[local]).src();
            self.cursor.effect(InstKind::Copy { to: args[index], from });
        }
    }

    /// Gives the caller a local to stand for `var`. An initializer takes effect once for each call
    /// of the caller, so if `resets`, a store or copy takes its place.
    fn declare_local(&mut self, var: VarId, resets: bool) {
        let original = self.variables[var].clone();
        let local = self.variables.push(original.clone());
        self.cursor.function.locals.push(local);
        self.locals.insert(var, local);
        if let Some(lanes) = self.variables[local].initializer.take_if(|_| resets) {
            // An array or struct may not fit a register, so it is copied from a local that stays
            // unwritten.
            let by_pointer = original.ty.is_aggregate();
            let initial = if by_pointer {
                self.cursor.local(self.variables, original)
            } else {
                self.cursor.constant(original.ty, &lanes)
            };
            self.fill(local, initial.src(), by_pointer);
        }
    }

    /// Sets `local` from `source`, which is a pointer if `by_pointer`.
    fn fill(&mut self, local: VarId, source: Src, by_pointer: bool) {
        let to = self.cursor.var(local, &self.variables[local]);
        if by_pointer {
            self.cursor.effect(InstKind::Copy { to: to.src(), from: source });
        } else {
            self.cursor.store(to, source);
        }
    }

    fn copy_body(
        &mut self,
        callee: &Function,
        temps: &SecondaryMap<TempId, Option<TempId>>,
    ) -> Region {
        let caller = &mut *self.cursor.function;
        let body = Copier::default().region(Some(callee), caller, &callee.body);
        body.for_each_block(&mut |block| {
            for &id in &caller.blocks[block].insts {
                let kind = &mut caller.insts[id].kind;
                if let InstKind::Deref(Deref::Var(var)) = kind {
                    *var = *self.locals.get(var).unwrap_or(var);
                } else if let Some(access) = kind.temp_mut() {
                    access.temp = temps[access.temp].expect("each temp register was given one");
                }
            }
        });
        body
    }
}
