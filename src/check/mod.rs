//! The oracles: they join generator, interpreter, passes and validator, and say what went wrong.
//!
//! A failure is never a false alarm, because a check first proves its case valid and free of
//! undefined behaviour. Such a case has one right answer, which the interpreter gives. Neither the
//! interpreter nor the validator shares any transformation or arithmetic with the passes.

mod case;
mod checker;
mod failure;
pub mod fuzz;
mod optimizer;
mod oracle;
mod panics;
pub mod stats;
mod text;
mod validator;

pub use case::{campaign_case, decode, optimizer_case};
pub use checker::{Checker, Error, Summary, Unusable};
pub use failure::{BadSignature, Failure, Kind, Phase, Signature};
pub use optimizer::Step;
pub use oracle::{Oracle, VerifyError};
pub use panics::catch_panics;
pub use validator::Breakable;

use crate::{Fault, opt, validate};

/// The target name of the built-in optimizer.
pub const OPTIMIZER: &str = "builtin";
/// The target name of the validator.
pub const VALIDATOR: &str = "validator";

/// Every fault that can be planted, with the pass that holds it.
pub fn faults() -> impl Iterator<Item = (&'static str, Fault)> {
    let in_passes =
        opt::passes().flat_map(|pass| pass.faults.iter().map(|&fault| (pass.name, fault)));
    in_passes.chain(validate::FAULTS.iter().map(|&fault| (VALIDATOR, fault)))
}

/// The built-in target that a fault is planted in: [`OPTIMIZER`] or [`VALIDATOR`].
pub fn target_of(fault: Fault) -> &'static str {
    if validate::FAULTS.contains(&fault) { VALIDATOR } else { OPTIMIZER }
}

/// The fault with this name.
pub fn find_fault(name: &str) -> Option<Fault> {
    faults().map(|(_, fault)| fault).find(|fault| fault.name == name)
}
