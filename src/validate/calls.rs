//! Functions' signatures, calls and returns, and the call graph.

use super::body::Body;
use super::{Context, Rule, faults, limits};
use crate::ir::{
    FunctionId, InstId, InstKind, Location, Module, Param, Pointer, SecondaryMap, Src, Types, Value,
};

/// An edge of the call graph.
#[derive(Clone, Copy)]
pub(super) struct Call {
    pub caller: FunctionId,
    pub inst: InstId,
    pub callee: FunctionId,
}

/// Adds the calls of a function that is known to be valid.
pub(super) fn collect(module: &Module, caller: FunctionId, calls: &mut Vec<Call>) {
    module.functions[caller].for_each_inst(|_, id, inst| {
        if let InstKind::Call { callee, .. } = inst.kind {
            calls.push(Call { caller, inst: id, callee });
        }
    });
}

pub(super) fn check_signature(cx: &Context, id: FunctionId) -> Option<()> {
    let function = &cx.module.functions[id];
    cx.at(Location::Function(id));
    if id == cx.module.entry {
        require!(cx, function.params.is_empty(), EntryPoint, "the entry point has parameters");
        require!(cx, function.result.is_none(), EntryPoint, "the entry point has a result");
    }
    let most = limits::PARAMETERS;
    require!(cx, function.params.len() <= most, FunctionSignature, "it has over {most} parameters");
    cx.check_returned_addresses(function);
    let result = function.result?;
    let is_value =
        !result.is_handle() && cx.module.types.lane_count(result) <= Types::REGISTER_LANES;
    require!(cx, is_value, FunctionSignature, "a function cannot return {}", cx.show(result))?;
    cx.check_type(result).map(drop)
}

impl Body<'_> {
    pub fn check_call(&self, id: FunctionId, args: &[Src], dest: Option<&Value>) -> Option<()> {
        let cx = self.cx;
        let Some(callee) = cx.module.functions.get(id) else {
            return fail!(cx, IdRange, "there is no function {id}");
        };
        require!(cx, id != cx.module.entry, EntryPoint, "the entry point cannot be called")?;
        let (given, needed) = (args.len(), callee.params.len());
        let name = || cx.function_name(id);
        if given != needed {
            report!(cx, CallSignature, "{} takes {needed} arguments, not {given}", name());
        } else {
            for (number, (&param, &arg)) in (1..).zip(callee.params.iter().zip(args)) {
                self.check_argument(number, param, arg);
            }
        }
        match (callee.result, dest) {
            (Some(result), Some(_)) => self.expect_result(Rule::CallSignature, dest, result),
            (Some(_), None) => fail!(cx, ResultPresence, "a call of {} needs a result", name()),
            (None, Some(_)) => {
                self.forget_type(dest);
                fail!(cx, ResultPresence, "{} yields no result", name())
            }
            (None, None) => Some(()),
        }
    }

    fn check_argument(&self, number: u32, param: Param, arg: Src) -> Option<()> {
        let (rule, ty) = (Rule::CallSignature, self.cx.module.variables[param.var].ty);
        let role = format_args!("argument for parameter {number}");
        if !param.direction.takes_pointer(ty) {
            return self.expect(rule, role, arg, ty);
        }
        let mode = self.expect_pointer(rule, role, arg)?.mode;
        if param.direction.copies_out() {
            self.check_write(arg, mode);
        }
        self.expect(rule, role, arg, Pointer { mode, pointee: ty })
    }

    pub fn check_return(&self, value: Option<Src>) -> Option<()> {
        match (self.function.result, value) {
            (Some(result), Some(value)) => self.expect(Rule::ReturnValue, "value", value, result),
            (Some(_), None) => fail!(self.cx, ReturnValue, "`return` needs a value"),
            (None, Some(_)) => fail!(self.cx, ReturnValue, "the function has no result"),
            (None, None) => Some(()),
        }
    }
}

#[derive(Clone, Copy, Default)]
enum Visit {
    #[default]
    New,
    /// On the search's stack.
    Open,
    /// Fully searched. Holds the length of the longest chain of calls that the function starts.
    Done(u32),
}

/// Looks for cycles and long chains. `calls` is sorted by caller.
///
/// The search keeps its own stack, since the depth is not known to be small yet.
pub(super) fn check_graph(cx: &Context, calls: &[Call]) {
    let module = cx.module;
    let calls_of = |function| {
        let first = calls.partition_point(|call| call.caller < function);
        &calls[first..calls.partition_point(|call| call.caller <= function)]
    };
    let mut visits = SecondaryMap::<FunctionId, Visit>::new();
    let mut stack = Vec::new();
    for root in calls.iter().map(|call| call.caller) {
        if let Visit::New = visits[root] {
            visits[root] = Visit::Open;
            stack.push((root, calls_of(root), 0));
        }
        while let Some((function, rest, depth)) = stack.last_mut() {
            let Some(&Call { caller, inst, callee }) = rest.first() else {
                visits[*function] = Visit::Done(*depth);
                stack.pop();
                continue;
            };
            cx.at(Location::Inst(caller, inst));
            match visits[callee] {
                // `check_call` has already reported calls of the entry point or of a bad id.
                _ if callee == module.entry || !module.functions.is_valid(callee) => {}
                Visit::New => {
                    visits[callee] = Visit::Open;
                    stack.push((callee, calls_of(callee), 0));
                    continue;
                }
                Visit::Open => {
                    let missed = callee != caller && cx.planted(faults::DIRECT_RECURSION);
                    require!(cx, missed, Recursion, "{} calls itself", cx.function_name(callee));
                }
                Visit::Done(below) => {
                    // Only the first call past the limit is reported, and not each of its callers.
                    let most = limits::CALL_DEPTH;
                    require!(cx, below != most, CallDepth, "calls nest over {most} deep");
                    *depth = (below + 1).max(*depth);
                }
            }
            *rest = &rest[1..];
        }
    }
}
