//! Runs SPIR-V modules, with no driver.
//!
//! There are two ways to run one:
//!
//! - As the [`Reference`], a module is held to what the specifications promise. Each float carries an
//!   error bound, and undefined behaviour, or a branch that compilers may take either way, is an error.
//! - As a compiler's output, with [`run`] or [`Reference::verify`], it is run concretely, since a
//!   compiler may round, fuse and speculate. Only what SPIR-V calls undefined behaviour counts.
//!
//! ```
//! use shadersmith::interpret::spirv::make_up;
//! use shadersmith::spirv::Module;
//! # let case = shadersmith::generate::from_seed(1, &shadersmith::generate::Config {
//! #     profile: shadersmith::ir::Profile::BASELINE, size: 20, ..Default::default() });
//! # let words = case.to_spirv();
//! # fn optimize(words: &[u32]) -> Vec<u32> { words.to_vec() }
//!
//! let reference = make_up(&Module::from_words(&words)?, None, 0)?;
//! reference.verify(&Module::from_words(&optimize(&words))?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! `docs/spirv.md` lists what is supported.

mod bind;
mod contents;
mod error;
mod execute;
mod expected;
mod inputs;
mod interface;
mod lower;
mod reference;
mod stage;
mod types;

pub use error::{Error, Site};
use execute::execute;
pub(crate) use inputs::{Effort, search};
pub use inputs::{make_up, make_up_within};
use lower::Mode;
pub use reference::{CompareError, Reference, WrongValue};

use super::UndefinedKind;
use crate::launch::{Bindings, Launch, Readback};
use crate::spirv::Module;

/// The steps that a run may take when nothing says how many it needs: a few seconds' worth.
const DEFAULT_FUEL: u64 = 1 << 26;

/// The bits that are read back for an undefined value. No shader is likely to compute them.
const UNDEFINED_BITS: u64 = 0xa5a5_a5a5_a5a5_a5a5;

/// Runs a module concretely, as a driver would. An undefined value is read back as bytes of `0xa5`.
pub fn run(module: &Module, launch: &Launch, bindings: Bindings) -> Result<Readback, Error> {
    Ok(execute(module, launch, bindings, Mode::Concrete, DEFAULT_FUEL, &mut 0)?
        .readback(UNDEFINED_BITS))
}

/// An error that may name a wrong value.
pub(crate) trait Verdict: From<Error> + ToString {
    /// Records that the wrong value is an undefined one.
    fn mark_undefined(&mut self);
}

/// Runs a compiler's output concretely, and has `compare` judge its results. The program that was
/// compiled took `steps` steps.
///
/// The first run treats every undefined value as poison, which finds any use of one. But poison
/// spreads too far: a compiler may turn `false ? undef : false` into `false && undef`, which is right
/// whatever the undefined value is. So if poison may be what failed the run, the run is repeated twice
/// with real bits in place of poison, and the failure stands unless both of those runs are right.
pub(crate) fn verify_compiled<E: Verdict>(
    module: &Module,
    launch: &Launch,
    bindings: Bindings,
    steps: u64,
    compare: impl Fn(Readback) -> Result<(), E>,
) -> Result<(), E> {
    // A compiler may expand one instruction, such as a copy of an array, into very many, so a short
    // run gets 256 times its steps. Expansion averages out over a long run, which gets 16 times.
    let fuel = (1 << 23) + (256 * steps).min(DEFAULT_FUEL).max(16 * steps);
    let run = |mode| execute(module, launch, bindings, mode, fuel, &mut 0);
    let failure = match run(Mode::Concrete) {
        Ok(outcome) => match compare(outcome.readback(UNDEFINED_BITS)) {
            Err(mut wrong) if outcome.outputs.values().any(|contents| contents.has_poison()) => {
                // The wrong value is an undefined one if other bits for poison change the message.
                let other = compare(outcome.readback(!UNDEFINED_BITS));
                if other.err().is_none_or(|other| other.to_string() != wrong.to_string()) {
                    wrong.mark_undefined();
                }
                wrong
            }
            verdict => return verdict,
        },
        Err(error @ Error::Undefined { kind, .. }) if may_come_from_poison(kind) => error.into(),
        Err(error) => return Err(error.into()),
    };
    let is_right =
        |bits| run(Mode::Frozen(bits)).is_ok_and(|run| compare(run.readback(bits)).is_ok());
    if is_right(0) && is_right(UNDEFINED_BITS) { Ok(()) } else { Err(failure) }
}

fn may_come_from_poison(kind: UndefinedKind) -> bool {
    use UndefinedKind::*;
    matches!(kind, PoisonBranch | PoisonDivisor | PoisonIndex | PoisonTextureOperand | PoisonAtomic)
        || matches!(kind, BadPointer | DivisionOverflow | ConversionOverflow)
}
