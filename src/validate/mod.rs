//! Says whether a module or case is valid. `docs/rules.md` lists the rules.
//!
//! A valid case is safe for the interpreter, every pass and every emitter to take without further
//! checks. The validator itself takes any value of the IR's types: it checks an id before it
//! follows it, and a depth before it recurses.
//!
//! One mistake gives one error. A register or variable that is already reported has no known
//! type, and checks that need its type are skipped.

#[macro_use]
mod context;

mod body;
mod calls;
mod const_in;
mod control;
mod data;
mod deref;
mod faults;
mod inst;
mod interface;
pub mod limits;
mod memory;
mod rule;
mod ssa;
mod texture;
mod types;
mod variables;

pub use faults::FAULTS;
pub use rule::Rule;

use crate::Fault;
use crate::ir::{Case, Changes, Location, Module};
use context::Context;

/// One broken rule.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{rule}: {message}")]
pub struct Error {
    /// The rule.
    pub rule: Rule,
    /// Where it is broken.
    pub location: Location,
    /// How it is broken.
    pub message: String,
    /// The definition of the SSA register that the message is about, if it mentions one.
    pub definition: Option<Location>,
}

/// Checks a module, and gives every error.
pub fn module(module: &Module) -> Result<(), Vec<Error>> {
    run(module, None, None)
}

/// Checks a case's module, launch and data, and gives every error.
pub fn case(case: &Case) -> Result<(), Vec<Error>> {
    case_with_fault(case, None)
}

/// Checks a case as [`case`] does, but with the mistake of `fault` if it is one of [`FAULTS`].
pub fn case_with_fault(case: &Case, fault: Option<Fault>) -> Result<(), Vec<Error>> {
    run(&case.module, Some(case), fault)
}

/// As [`module`], for one that was valid before `changes`.
///
/// A function's body is checked against the declarations alone. So while those stay the same, a
/// function that has not changed is still valid.
pub(crate) fn changes(module: &Module, changes: &Changes) -> Result<(), Vec<Error>> {
    if changes.declarations {
        return self::module(module);
    }
    let cx = Context::new(module, None, None);
    if body::within_register_limit(&cx) {
        let (owners, mut calls) = (variables::owners(&cx), Vec::new());
        for id in module.functions.keys() {
            if changes.functions.binary_search(&id).is_ok() {
                body::check(&cx, &owners, id, &mut calls);
            } else {
                calls::collect(module, id, &mut calls);
            }
        }
        calls::check_graph(&cx, &calls);
    }
    cx.finish()
}

fn run(module: &Module, case: Option<&Case>, fault: Option<Fault>) -> Result<(), Vec<Error>> {
    let cx = Context::new(module, case, fault);
    if variables::ids_in_range(&cx) && body::within_register_limit(&cx) {
        interface::check_workgroup(&cx);
        let owners = variables::check(&cx);
        let mut calls = Vec::new();
        for id in module.functions.keys() {
            calls::check_signature(&cx, id);
            body::check(&cx, &owners, id, &mut calls);
        }
        calls::check_graph(&cx, &calls);
        if let Some(case) = case {
            data::check(&cx, case, &owners);
        }
    }
    cx.finish()
}
