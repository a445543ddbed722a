//! Cases from bytes, and the short way to test a compiler with one.

use std::sync::LazyLock;

use arbitrary::{Arbitrary, Unstructured};

use crate::choose::Choose;
use crate::emit::{self, Interface};
use crate::generate::{self, Config};
use crate::ir::{Case, Feature, Origin, Profile};
use crate::{mutate, opt};

static PASS_NAMES: LazyLock<Vec<String>> =
    LazyLock::new(|| opt::passes().map(|pass| pass.name.into()).collect());

pub(super) fn optimizer_config(size: usize) -> Config {
    Config { profile: Profile::FULL, size, passes: PASS_NAMES.clone() }
}

/// Turns bytes into a case for the built-in optimizer. The bytes may come from libFuzzer, AFL++ or
/// a seed.
pub fn decode(bytes: &[u8], size: usize) -> Case {
    let mut u = Unstructured::new(bytes);
    // A case with `-O` takes about ten times as long, so only one case in 64 has it added to its passes.
    let to_fixed_point = u.arbitrary::<u8>().is_ok_and(|byte| byte >= 252);
    let mut case = generate::case(&mut u, &optimizer_config(size));
    if to_fixed_point {
        case.passes.push(opt::OPTIMIZE.into());
    }
    case
}

/// The case that is generated from a seed, for the built-in optimizer.
pub fn optimizer_case(seed: u64, size: usize) -> Case {
    let mut case = decode(&generate::bytes(seed, size), size);
    case.origin = Origin::of_seed(seed);
    case
}

/// The case that a campaign on the built-in optimizer makes of a seed. It is [`optimizer_case`], or a
/// mutant of that, or most often a small case that mutations have grown.
pub fn campaign_case(seed: u64, size: usize) -> Case {
    let (bytes, config) = (mutate::bytes(seed), optimizer_config(size));
    let mut u = Unstructured::new(&bytes);
    let mut case = match u.below(16) {
        0 | 1 => return optimizer_case(seed, size),
        2..=4 => optimizer_case(seed, size),
        5 => {
            let config = optimizer_config(size / 3);
            let case = optimizer_case(seed, config.size);
            mutate::repeatedly(&mut u, &case, None, &config, 6).map_or(case, |mutated| mutated.case)
        }
        _ => mutate::grown(&mut u, &config),
    };
    case.passes = every_pass(&mut u);
    Case { origin: Origin::of_seed(seed), ..case }
}

/// Every built-in pass, in a random order. A pass that changes the form of code takes away what
/// others look for, so those passes usually come last.
fn every_pass(u: &mut Unstructured) -> Vec<String> {
    let mut left = Vec::from_iter(opt::passes());
    let mut passes = Vec::from_iter((0..left.len()).map(|_| left.swap_remove(u.below(left.len()))));
    if !u.one_in(4) {
        passes.sort_by_key(|pass| opt::changes_form(pass));
    }
    passes.into_iter().map(|pass| pass.name.into()).collect()
}

/// A compute shader within [`Profile::BASELINE`]. [`generate::case`] takes other profiles.
///
/// If the thread panics before it makes its next case, this case is printed as `.shir`, with the
/// commands that reduce it. To that end, the first call wraps the process's panic hook.
impl<'a> Arbitrary<'a> for Case {
    fn arbitrary(u: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        let config = Config { profile: Profile::BASELINE, ..Config::default() };
        let case = generate::case(u, &config);
        super::fuzz::describe_on_panic(&case, || {
            "That is the case that was last made from a fuzzer's bytes. With the crashing input at PATH:\n  \
             shadersmith convert PATH -o case.shir    saves it\n  \
             shadersmith reduce PATH --target TARGET  shrinks it, given a preset or a target file for the compiler"
                .into()
        });
        Ok(case)
    }
}

impl Case {
    /// A valid case as SPIR-V for Vulkan 1.1. [`emit::spirv::emit`] has the options.
    pub fn to_spirv(&self) -> Vec<u32> {
        let features = Feature::VERSION_1 - Feature::VariablePointers - Feature::BufferAddresses;
        let profile = Profile::portable(features);
        emit::spirv::emit(self, &profile).expect("SPIR-V can express every valid case")
    }

    /// What to bind and launch, as bytes ready to upload.
    pub fn inputs(&self) -> Interface {
        Interface::new(self)
    }
}
