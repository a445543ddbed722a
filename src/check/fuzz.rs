//! The bodies of the fuzz targets, shared by libFuzzer and AFL++.
//!
//! Each panics on a failure, after printing the case and how to reduce it. A fault is planted by
//! naming it in `SHADERSMITH_PLANT`.

use std::cell::RefCell;
use std::panic;
use std::sync::LazyLock;

use super::{Breakable, Checker, Error, decode, find_fault};
use crate::generate::Config;
use crate::ir::Case;
use crate::{Fault, text};

/// The environment variable that names a fault to plant.
pub const PLANT_VARIABLE: &str = "SHADERSMITH_PLANT";

/// What is being checked, kept for the panic hook: a fuzzer aborts before anything unwinds.
#[derive(Default)]
struct Current {
    case: Option<Case>,
    step: String,
}

thread_local! {
    static CURRENT: RefCell<Current> = RefCell::default();
}

static PLANTED: LazyLock<Option<Fault>> = LazyLock::new(|| {
    let name = std::env::var(PLANT_VARIABLE).ok().filter(|name| !name.is_empty());
    let fault = name.map(|name| {
        find_fault(&name).unwrap_or_else(|| panic!("{PLANT_VARIABLE}: there is no fault `{name}`"))
    });
    let fuzzers_hook = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        CURRENT.with_borrow(|current| describe(current, fault));
        fuzzers_hook(info);
    }));
    fault
});

fn describe(current: &Current, fault: Option<Fault>) {
    if let Some(case) = &current.case {
        let plant = fault.map_or(String::new(), |fault| format!(" --plant {}", fault.name));
        eprintln!("\n{}\nThe last step was `{}`.", text::print(case), current.step);
        eprintln!("To reduce the crashing input: shadersmith reduce{plant} PATH\n");
    }
}

fn note_step(step: &str) {
    CURRENT.with_borrow_mut(|current| step.clone_into(&mut current.step));
}

fn checker() -> Checker<'static> {
    Checker::default().with_fault(*PLANTED).with_observer(&note_step)
}

fn run<T>(case: Case, check: impl FnOnce(&Checker<'static>, &Case) -> Result<T, Error>) {
    CURRENT.with_borrow_mut(|current| current.case = Some(case.clone()));
    if let Err(error) = check(&checker(), &case) {
        panic!("{}", error.blame_generator());
    }
    CURRENT.take();
}

/// Generates a case and checks the built-in optimizer on it.
pub fn optimize(bytes: &[u8]) {
    run(decode(bytes, Config::default().size), Checker::check);
}

/// Generates a case, breaks one rule, and checks that the validator reports it.
pub fn validate(bytes: &[u8]) {
    run(Breakable::decode(bytes).broken(), Checker::check_broken);
}

/// Reads the bytes as `.shir` text; see [`Checker::check_text`].
pub fn parse(bytes: &[u8]) {
    if let Err(failure) = checker().check_text(bytes) {
        panic!("{failure}");
    }
}
