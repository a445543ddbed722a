//! The stage, the launch and the passes of a case.

use super::choices::{Choices, when};
use super::weights::*;
use crate::ir::{Case, Feature, Module, Profile, Stage};

/// Draws a stage and a launch size, and gives a case with an empty module. Launches are small, since
/// a handful of invocations are enough to take branches both ways.
pub fn draw_launch(choose: &mut Choices, profile: &Profile) -> Case {
    let compute = |workgroup_size| Stage::Compute { workgroup_size };
    let (vertex, fragment) = (profile.has(Feature::Vertex), profile.has(Feature::Fragment));
    let (stage, launch) = choose.weighted(&[
        (4, (compute([1, 1, 1]), [1, 1, 1])),
        (12, (compute([1, 1, 1]), [4, 1, 1])),
        (28, (compute([4, 1, 1]), [1, 1, 1])),
        (10, (compute([2, 1, 1]), [2, 1, 1])),
        (6, (compute([2, 2, 1]), [1, 1, 1])),
        (6, (compute([5, 1, 1]), [1, 1, 1])),
        (6, (compute([3, 1, 1]), [2, 1, 1])),
        (3, (compute([8, 1, 1]), [1, 1, 1])),
        (3, (compute([2, 1, 2]), [1, 2, 1])),
        (when(vertex, 5), (Stage::Vertex, [4, 1, 1])),
        (when(vertex, 3), (Stage::Vertex, [5, 1, 1])),
        (when(fragment, 10), (Stage::Fragment, [2, 2, 1])),
        (when(fragment, 4), (Stage::Fragment, [4, 2, 1])),
    ]);
    Case { launch, ..Case::new(Module::new(stage)) }
}

/// Draws a list of passes from `names`: nine on average, in any order.
pub fn draw_passes(choose: &mut Choices, names: &[String]) -> Vec<String> {
    let mut passes: Vec<&String> = Vec::new();
    let count = choose.between(1, 8) + choose.between(0, 9);
    for _ in 0..when(!names.is_empty(), count) {
        let again = if choose.percent(REPEAT_PASS) { choose.any_of(&passes) } else { None };
        passes.push(again.unwrap_or_else(|| &names[choose.below(names.len())]));
    }
    passes.into_iter().cloned().collect()
}
