//! The ways of dividing a workgroup into subgroups that a case is run with.
//!
//! Vulkan promises neither a size nor which invocation gets which place. So a case is defined only
//! if its results are the same for every division. A few unlike ones stand for them all.

use crate::interpret::program::{Action, Program, SyncPoint};
use crate::ir::Module;

/// A size of subgroup, and whether the places are given out from the last invocation to the first.
pub(super) type Grouping = (u32, bool);

/// The grouping whose run is reported. A workgroup is as few subgroups as it can be.
pub(super) const WIDEST: Grouping = (128, false);

/// The groupings that must agree with [`WIDEST`], if the case can tell them apart.
pub(super) const OTHERS: [Grouping; 2] = [(1, false), (4, true)];

/// Whether anything in a module depends on the grouping.
pub(super) fn matter(module: &Module, program: &Program) -> bool {
    let is_subgroup = |action: &Action| matches!(action, Action::Sync(SyncPoint::Subgroup(_)));
    module.has_subgroup_values()
        || program.has_sync_points && program.steps.iter().any(|step| is_subgroup(&step.action))
}
