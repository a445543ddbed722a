//! A shader with everything needed to run it.

use std::collections::BTreeMap;

use super::{Module, Stage, Texture, VarId};

/// The bits of a run of lanes. A list shorter than its variable repeats, and an empty one is zeros.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lanes(pub Vec<u64>);

impl Lanes {
    /// The bits of lane `index`.
    pub fn get(&self, index: usize) -> u64 {
        index.checked_rem(self.0.len()).map_or(0, |index| self.0[index])
    }
}

/// What a case supplies for one variable.
#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    /// A uniform's, buffer's or stage input's lanes, laid flat. A vertex input has a run for each
    /// vertex; a fragment input is the same for every fragment.
    Lanes(Lanes),
    /// A sampler's or image's texture.
    Texture(Texture),
}

/// What a run leaves behind: the lanes of each output, storage buffer and image.
///
/// An output has a run of lanes for each invocation, in the order of [`Case::invocations`].
pub type Outputs = BTreeMap<VarId, Vec<u64>>;

/// Where a case came from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// The version of shadersmith that generated it.
    pub tool: Option<String>,
    /// The seed that generated it, in that version.
    pub seed: Option<u64>,
}

impl Origin {
    /// The origin of a case that this version generated from `seed`.
    pub fn of_seed(seed: u64) -> Self {
        Self { tool: Some(env!("CARGO_PKG_VERSION").into()), seed: Some(seed) }
    }
}

/// One self-contained test: a shader, its inputs, and what to compile it with.
#[derive(Clone, PartialEq)]
pub struct Case {
    /// The shader.
    pub module: Module,
    /// Workgroups along x, y and z; or `[vertices, 1, 1]`; or `[width, height, 1]`, both even.
    pub launch: [u32; 3],
    /// Whether code that has no [`Spelling`](super::Spelling) gets one from its position in the
    /// emitted module. That is what a `shir 1` file means, and only such a file sets it.
    pub derives_spellings: bool,
    /// The data of uniforms, buffers and stage inputs, which are zero without it, and the texture
    /// of every uniform sampler and image.
    pub data: BTreeMap<VarId, Input>,
    /// The passes to run: the built-in optimizer's, or the target's.
    pub passes: Vec<String>,
    /// The validator rule that it breaks on purpose, if it tests the validator.
    pub breaks: Option<String>,
    /// Where it came from.
    pub origin: Origin,
}

impl Case {
    /// A case with the smallest launch, and no data or passes.
    pub fn new(module: Module) -> Self {
        Self {
            launch: module.stage.smallest_launch(),
            module,
            derives_spellings: false,
            data: BTreeMap::new(),
            passes: Vec::new(),
            breaks: None,
            origin: Origin::default(),
        }
    }

    /// How many invocations run, saturating.
    ///
    /// They are numbered with x fastest: by workgroup and then within it, by vertex, or by pixel.
    pub fn invocations(&self) -> u32 {
        let group = match self.module.stage {
            Stage::Compute { workgroup_size } => workgroup_size,
            Stage::Vertex | Stage::Fragment => [1; 3],
        };
        self.launch.into_iter().chain(group).fold(1, u32::saturating_mul)
    }
}
