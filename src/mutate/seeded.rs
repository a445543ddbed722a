//! The cases of a campaign: generated from a seed, and then mutated.

use arbitrary::Unstructured;

use crate::choose::Choose;
use crate::generate::{self, Config};
use crate::ir::{Case, Feature, Module, Origin, Stage};

/// One case in this many stays as it was generated. The generator's programs use all that they
/// compute, and mutations wear that down.
const UNCHANGED: usize = 4;
/// A case gets up to one mutation for this many instructions.
const INSTRUCTIONS_PER_MUTATION: usize = 6;
/// Each mutation costs a run of the case, so a large case gets no more than this.
const MOST_MUTATIONS: usize = 32;
/// The size of the case from which code is spliced in.
const DONOR_SIZE: usize = 20;

/// The case that a campaign on an outside compiler makes of a seed: [`generate::from_seed`], usually
/// followed by many mutations.
pub fn from_seed(seed: u64, config: &Config) -> Case {
    let case = generate::from_seed(seed, config);
    let bytes = bytes(seed);
    let mut u = Unstructured::new(&bytes);
    if u.one_in(UNCHANGED) {
        return case;
    }
    let count = 1 + u.below((config.size / INSTRUCTIONS_PER_MUTATION).min(MOST_MUTATIONS));
    let donor = generate::from_seed(!seed, &Config { size: DONOR_SIZE, ..config.clone() });
    let mutated = super::repeatedly(&mut u, &case, Some(&donor), config, count);
    Case { origin: Origin::of_seed(seed), ..mutated.map_or(case, |mutated| mutated.case) }
}

/// Enough random bytes for the mutations of one case. They are not those that generate it.
pub fn bytes(seed: u64) -> Vec<u8> {
    generate::bytes(seed.rotate_left(32) ^ 0x5bd1_e995, Config::default().size)
}

/// A case that is mostly the work of mutations, which start from an empty program or a very small one.
///
/// Everything in such a case is close to everything else, so unusual things meet far more often than
/// in a large one. It suits a compiler whose time follows the size of its input.
pub(crate) fn grown(u: &mut Unstructured, config: &Config) -> Case {
    let seed = u.arbitrary().unwrap_or(0);
    let small = |size| Config { size: config.size.min(size), passes: Vec::new(), ..*config };
    let case = match u.below(5) {
        0 | 1 => {
            let compute = |width| Stage::Compute { workgroup_size: [width, 1, 1] };
            let stages = [compute(1), compute(1), compute(2), Stage::Fragment];
            let usable = stages.len() - usize::from(!config.profile.has(Feature::Fragment));
            Case::new(Module::new(stages[u.below(usable)]))
        }
        drawn => generate::from_seed(seed, &small([5, 10, 25][drawn - 2])),
    };
    let donor = u.one_in(4).then(|| generate::from_seed(!seed, &small(DONOR_SIZE)));
    let count = 6 + u.below(12);
    let mutated = super::repeatedly(u, &case, donor.as_ref(), &small(config.size), count);
    mutated.map_or(case, |mutated| mutated.case)
}
