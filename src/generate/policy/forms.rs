//! The spellings that only SPIR-V has: its version, and what a front end adds to the code.

use rand::seq::IndexedRandom;

use super::spelling::Speller;
use crate::ir::{Module, Profile, Spelling};

/// The versions of SPIR-V, each as often as it is listed. No spelling stands for 1.3. Versions 1.1
/// and 1.2 differ little from 1.0, and few front ends write them.
const VERSIONS: [Option<Spelling>; 12] = {
    use Spelling::*;
    let (v10, v14, v15, v16) = (Some(Spirv10), Some(Spirv14), Some(Spirv15), Some(Spirv16));
    [v10, v10, Some(Spirv11), Some(Spirv12), None, None, v14, v14, v15, v15, v16, v16]
};

impl Speller {
    pub(super) fn spell_forms(&mut self, module: &mut Module, profile: &Profile) {
        let version = VERSIONS.choose(&mut self.random).copied().flatten();
        module.spelling.extend(version.filter(|&version| profile.spellings().contains(version)));
    }
}
