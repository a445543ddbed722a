//! Fuzz targets, shared by libFuzzer and AFL++.
//!
//! A [`Target`] takes cases as text, mutates them itself, and keeps the fuzzer's coverage to the code
//! under test. The functions here are the bodies of targets that take raw bytes.
//!
//! Each target panics on a failure. One that has a case first prints it, with advice on what to do
//! next. A fault is planted by naming it in `SHADERSMITH_PLANT`.

#[doc(hidden)]
pub mod afl;
#[doc(hidden)]
pub mod feedback;
mod known;
#[doc(hidden)]
pub mod libfuzzer;
mod mutator;
mod target;

use std::cell::RefCell;
use std::panic;
use std::sync::{LazyLock, Once};

use super::{Breakable, Checker, find_fault, panics};
use crate::interpret::spirv::{self, CompareError, Effort};
use crate::ir::Case;
use crate::spirv::Module;
use crate::{Fault, text};
pub use known::KNOWN_VARIABLE;
pub use target::{Compiled, Target};

/// The environment variable that names a fault to plant.
pub const PLANT_VARIABLE: &str = "SHADERSMITH_PLANT";

/// The case that a thread is checking, kept for the panic hook: a fuzzer aborts before anything unwinds.
struct Current {
    case: Case,
    /// The name of the checker's latest step on this case; empty if no step has begun.
    step: String,
    /// Gives the advice to print after the case, such as the command that reduces it.
    advice: fn() -> String,
}

thread_local! {
    static CURRENT: RefCell<Option<Current>> = RefCell::default();
}

static PLANTED: LazyLock<Option<Fault>> = LazyLock::new(|| {
    let name = std::env::var(PLANT_VARIABLE).ok().filter(|name| !name.is_empty())?;
    Some(
        find_fault(&name).unwrap_or_else(|| panic!("{PLANT_VARIABLE}: there is no fault `{name}`")),
    )
});

/// Has the next panic on this thread print a case and some advice, before the fuzzer's own hook runs.
pub(super) fn describe_on_panic(case: &Case, advice: fn() -> String) {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let fuzzers_hook = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            // The thread may be ending, with its locals already gone.
            if !panics::is_caught()
                && let Ok(Some(Current { case, step, advice })) = CURRENT.try_with(RefCell::take)
            {
                eprintln!("\n{}", text::print(&case));
                if !step.is_empty() {
                    eprintln!("The last step was `{step}`.");
                }
                eprintln!("{}\n", advice());
            }
            fuzzers_hook(info);
        }));
    });
    CURRENT.set(Some(Current { case: case.clone(), step: String::new(), advice }));
}

fn note_step(step: &str) {
    CURRENT.with_borrow_mut(|current| {
        if let Some(current) = current {
            step.clone_into(&mut current.step);
        }
    });
}

fn checker() -> Checker<'static> {
    Checker::default().with_fault(*PLANTED).with_observer(&note_step)
}

fn forget_case() {
    CURRENT.take();
}

fn how_to_reduce() -> String {
    let plant = PLANTED.map_or(String::new(), |fault| format!(" --plant {}", fault.name));
    format!("To reduce the crashing input: shadersmith reduce{plant} PATH")
}

/// Tests an input of [`Target::optimizer`].
pub fn optimize(bytes: &[u8]) {
    static TARGET: LazyLock<Target> = LazyLock::new(Target::optimizer);
    TARGET.test(bytes);
}

/// Tests an input of [`Target::emitter`].
pub fn emit(bytes: &[u8]) {
    static TARGET: LazyLock<Target> = LazyLock::new(Target::emitter);
    TARGET.test(bytes);
}

/// Generates a case, breaks one rule, and checks that the validator reports it.
pub fn validate(bytes: &[u8]) {
    let case = Breakable::decode(bytes).broken();
    describe_on_panic(&case, how_to_reduce);
    if let Err(error) = checker().check_broken(&case) {
        panic!("{}", error.blame_generator());
    }
    forget_case();
}

/// Reads the bytes as `.shir` text; see [`Checker::check_text`].
pub fn parse(bytes: &[u8]) {
    if let Err(failure) = checker().check_text(bytes) {
        panic!("{failure}");
    }
}

/// Reads the bytes as a SPIR-V module, which must be written back unchanged, and runs it on made-up
/// inputs. If the module is defined on those inputs, a concrete run must agree with the reference
/// run.
pub fn spirv(bytes: &[u8]) {
    let Ok(module) = Module::parse(bytes) else { return };
    assert!(module.to_bytes() == bytes, "the module is not written back as it was read");
    let Ok(reference) = spirv::search(&module, None, 0, Effort::QUICK) else { return };
    match reference.verify(&module) {
        Ok(()) | Err(CompareError::Compiled(spirv::Error::Unsupported { .. })) => {}
        Err(error) => panic!("the two ways to run the module disagree: {error}"),
    }
}
