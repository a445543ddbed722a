//! The bodies of the fuzz targets, shared by libFuzzer and AFL++.
//!
//! Each target panics on a failure. Targets that generate a case first print it, with advice on
//! what to do next. A fault is planted by naming it in `SHADERSMITH_PLANT`.

use std::cell::RefCell;
use std::panic;
use std::sync::{LazyLock, Once};

use arbitrary::Unstructured;

use super::{Breakable, Checker, Error, Oracle, decode, find_fault};
use crate::generate::{self, Config};
use crate::interpret::spirv::{self, CompareError, Effort};
use crate::ir::{Case, Profile};
use crate::launch::Bindings;
use crate::spirv::Module;
use crate::{Fault, emit, text};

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
            if let Ok(Some(Current { case, step, advice })) = CURRENT.try_with(RefCell::take) {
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

fn run<T>(case: Case, check: impl FnOnce(&Checker<'static>, &Case) -> Result<T, Error>) {
    let checker = checker();
    describe_on_panic(&case, || {
        let plant = PLANTED.map_or(String::new(), |fault| format!(" --plant {}", fault.name));
        format!("To reduce the crashing input: shadersmith reduce{plant} PATH")
    });
    if let Err(error) = check(&checker, &case) {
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

const EVERY_FEATURE: Profile = Profile::portable(Profile::FULL.features);

/// The case that the [`emit`] target makes from a fuzzer's bytes. It may have any stage and
/// features.
pub fn emitted_case(bytes: &[u8]) -> Case {
    let config = Config { profile: EVERY_FEATURE, ..Config::default() };
    generate::case(&mut Unstructured::new(bytes), &config)
}

/// Generates a case, and checks that the SPIR-V that it is emitted as gives the results of its IR.
pub fn emit(bytes: &[u8]) {
    let case = emitted_case(bytes);
    describe_on_panic(&case, || {
        "To see its SPIR-V, save it as case.shir, and run: shadersmith convert case.shir -o case.spv".into()
    });
    let oracle = Oracle::new(&case).expect("a generated case is defined");
    let words =
        emit::spirv::emit(&case, &EVERY_FEATURE).expect("SPIR-V can express every valid case");
    let module = Module::from_words(&words).expect("the emitter writes whole modules");
    if let Err(error) = oracle.verify_spirv(&module, Bindings::Numbers) {
        panic!("the emitted SPIR-V does not mean what the IR does: {error}");
    }
    CURRENT.take();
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
