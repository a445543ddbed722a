//! How a shader declares a location that passes between the vertex and fragment stages.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::ir::Sampling;

/// The variables at one location. A runner's own shader declares the same ones, because an output
/// and an input match only if their components and types agree.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Declaration {
    /// The components that each variable takes, in order.
    pub variables: Vec<Range<u8>>,
    /// Whether they are members of the interface block.
    #[serde(default)]
    pub in_block: bool,
    /// Where they are interpolated. Mesa's OpenGL wants both stages to agree on it.
    #[serde(default)]
    pub sampling: Sampling,
}

impl Declaration {
    /// The name of the interface block in GLSL. OpenGL matches blocks, and their members, by name.
    pub const BLOCK_NAME: &str = "Varyings";

    /// The name in GLSL of the block's member that starts at this location and component.
    pub fn member_name(location: u32, component: u8) -> String {
        format!("at{location}_{component}")
    }

    /// Whether the variables are in order, and fit within `lanes` components without overlapping.
    pub(super) fn fits(&self, lanes: u8) -> bool {
        let ends = self.variables.iter().flat_map(|range| [range.start, range.end]);
        ends.chain([lanes]).is_sorted() && !self.variables.iter().any(Range::is_empty)
    }
}
