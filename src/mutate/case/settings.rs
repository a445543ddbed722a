//! Mutations of what a case holds besides its module.

use super::mutant::Mutant;
use crate::choose::Choose;
use crate::ir::{Input, Lanes, Stage};

/// The longest list of passes that a mutation makes.
const MOST_PASSES: usize = 32;

/// Adds, removes, replaces or moves one pass.
pub fn change_passes(mutant: &mut Mutant) -> Option<()> {
    let (count, config) = (mutant.case.passes.len(), mutant.config);
    let drawn = mutant.pick(&config.passes)?.clone();
    let position = mutant.below(count);
    let removes = count >= MOST_PASSES || (count > 0 && mutant.one_in(2));
    let removed = removes.then(|| mutant.case.passes.remove(position));
    let added = match mutant.below(3) {
        0 | 1 => Some(drawn),
        _ => removed.filter(|_| mutant.one_in(2)),
    };
    let position = mutant.below(mutant.case.passes.len() + 1);
    mutant.case.passes.splice(position..position, added);
    Some(())
}

/// Changes one lane of a uniform, buffer or stage input.
pub fn change_input(mutant: &mut Mutant) -> Option<()> {
    let var = mutant.pick(Vec::from_iter(mutant.case.data.keys().copied()))?;
    let Input::Lanes(Lanes(mut lanes)) = mutant.case.data[&var].clone() else { return None };
    let module = &mutant.case.module;
    let scalars = module.types.lane_types(module.variables[var].ty);
    let lane = mutant.pick(0..lanes.len())?;
    lanes[lane] = mutant.lane(scalars[lane.checked_rem(scalars.len())?]);
    mutant.case.data.insert(var, Input::Lanes(Lanes(lanes)));
    Some(())
}

/// Changes how many invocations run. With only one, no access is a race.
pub fn change_launch(mutant: &mut Mutant) -> Option<()> {
    let Stage::Compute { .. } = mutant.case.module.stage else { return None };
    let [group, groups] = [[1, 1], [1, 1], [2, 1], [1, 2], [4, 1]][mutant.below(5)];
    mutant.case.module.stage = Stage::Compute { workgroup_size: [group, 1, 1] };
    mutant.case.launch = [groups, 1, 1];
    Some(())
}
