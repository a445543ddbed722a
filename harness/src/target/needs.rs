//! Whether a case stays within a profile. One that was written for another target may not, and a
//! compiler is right to refuse it.

use shadersmith::ir::analysis::Usage;
use shadersmith::ir::{Case, Profile};

/// The first feature or operation that `case` uses and `profile` lacks.
pub fn lacking(case: &Case, profile: &Profile) -> Option<String> {
    let usage = Usage::of(&case.module);
    let feature = (usage.features() - profile.features).iter().map(|feature| feature.to_string());
    feature.chain((usage.ops() & profile.missing_ops).iter().map(|op| op.to_string())).next()
}
