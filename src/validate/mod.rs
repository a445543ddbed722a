//! Says whether a module or case is valid. `docs/rules.md` lists the rules.
//!
//! A valid case is safe for the interpreter, every pass and every emitter to take without further
//! checks. The validator itself takes any value of the IR's types: it checks an id before it
//! follows it, and a depth before it recurses.
//!
//! One mistake gives one error. Once a register or variable has an error, its type counts as
//! unknown, and checks that need the type are skipped.

#[macro_use]
mod context;

mod address;
mod body;
mod calls;
mod composite;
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
use crate::ir::{Case, Changes, Kept, Location, Module};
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
    run(module, None, None, None)
}

/// Checks a case's module, launch and data, and gives every error.
pub fn case(case: &Case) -> Result<(), Vec<Error>> {
    case_with_fault(case, None)
}

/// Checks a case as [`case`] does, but with the mistake of `fault` if it is one of [`FAULTS`].
pub fn case_with_fault(case: &Case, fault: Option<Fault>) -> Result<(), Vec<Error>> {
    run(&case.module, Some(case), fault, None)
}

/// As [`module`], for a module that was valid before `changes`. It gives the same verdict sooner.
///
/// A function body's validity depends only on itself and the module's declarations. So while the
/// declarations stay the same, an unchanged function is still valid. In a changed function, some
/// instructions need no second type check: see `Body::is_still_valid`.
pub(crate) fn changes(module: &Module, changes: &Changes) -> Result<(), Vec<Error>> {
    // On failure the whole module is checked again, so that the errors match those of `module`.
    run(module, None, None, Some(changes)).or_else(|_| self::module(module))
}

fn run(
    module: &Module,
    case: Option<&Case>,
    fault: Option<Fault>,
    changes: Option<&Changes>,
) -> Result<(), Vec<Error>> {
    let cx = Context::new(module, case, fault);
    let same_declarations = changes.is_some_and(|changes| !changes.declarations);
    if (same_declarations || variables::ids_in_range(&cx)) && body::within_register_limit(&cx) {
        interface::check_workgroup(&cx);
        let owners = if same_declarations { variables::owners(&cx) } else { variables::check(&cx) };
        // The default for a function that `changes` does not list: all of its instructions count as
        // kept. Without `changes`, no instruction does, so everything is checked.
        let all_or_none = Kept::with_default(changes.is_some());
        let mut calls = Vec::new();
        for id in module.functions.keys() {
            let kept = changes.and_then(|changes| changes.functions.get(&id));
            if same_declarations && kept.is_none() {
                calls::collect(module, id, &mut calls);
            } else {
                calls::check_signature(&cx, id);
                body::check(&cx, &owners, id, kept.unwrap_or(&all_or_none), &mut calls);
            }
        }
        calls::check_graph(&cx, &calls);
        if let Some(case) = case {
            data::check(&cx, case, &owners);
        }
    }
    cx.finish()
}
