//! How to launch a module, and what a run gives back.
//!
//! A [`Launch`] holds everything that a run takes besides the shader. The interpreter and the
//! runners of drivers take the same one, so their results can be compared. It is saved as JSON:
//!
//! ```json
//! {
//!   "format": 1,
//!   "work": { "dispatch": [4, 1, 1] },
//!   "resources": [{ "binding": 0, "kind": "storage-buffer", "data": [{ "u32": [1, 2, 3, 4] }] }]
//! }
//! ```

mod bindings;
mod case;
mod data;
mod declaration;
mod expected;
mod texture;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

pub use bindings::{Bindings, Unbound};
pub use data::Data;
pub use declaration::Declaration;
pub use expected::{Expectations, Expected};
use serde::{Deserialize, Serialize};
pub use texture::{Channel, Numeric, Sampler, TexelFormat, Texture, View};

use crate::ir::Scalar;

/// Everything that running a module takes besides the module.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Launch {
    /// The version of this format, which is [`Self::FORMAT`].
    pub format: u32,
    /// The name of the entry point.
    #[serde(default = "default_entry")]
    pub entry: String,
    /// What to dispatch or draw, which also gives the stage.
    pub work: Work,
    /// Buffers, textures and samplers. Several at one binding are the elements of an array, in order.
    #[serde(default)]
    pub resources: Vec<Resource>,
    /// The push constants, from offset 0.
    #[serde(default)]
    pub push_constants: Data,
    /// The device addresses to write into buffers and push constants before the run.
    #[serde(default)]
    pub addresses: Vec<Address>,
    /// The bytes of specialization constants, by `SpecId`. The others keep their defaults.
    #[serde(default)]
    pub specialization: BTreeMap<u32, Data>,
    /// A vertex or fragment shader's inputs.
    #[serde(default)]
    pub inputs: Vec<Attribute>,
    /// The outputs of a vertex or fragment shader that are read back.
    #[serde(default)]
    pub outputs: Vec<Attribute>,
    /// How many of a vertex shader's clip distances take effect. A vertex with a negative one
    /// leaves zero in every output.
    #[serde(default)]
    pub clip_distances: u32,
    /// How many of its cull distances take effect, in the same way.
    #[serde(default)]
    pub cull_distances: u32,
    /// Whether a fragment shader's depth is read back.
    #[serde(default)]
    pub depth: bool,
    /// The invocations in a subgroup. The interpreter takes this size; a device has its own.
    #[serde(default = "default_subgroup_size")]
    pub subgroup_size: u32,
}

fn default_entry() -> String {
    "main".into()
}

fn default_subgroup_size() -> u32 {
    8
}

/// The invocations to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Work {
    /// A compute shader, on this many workgroups along x, y and z.
    Dispatch([u32; 3]),
    /// A vertex shader, on this many vertices of one instance.
    Vertices(u32),
    /// A fragment shader, on a target of this width and height that is cleared to zero. One
    /// front-facing triangle at depth 0 covers it.
    Fragments([u32; 2]),
}

/// A buffer, texture or sampler.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Resource {
    /// What messages call it. It need not match the module.
    #[serde(default)]
    pub name: String,
    /// Its descriptor set.
    #[serde(default)]
    pub set: u32,
    /// Its binding; `None` for a buffer that is reached only through its [`Address`].
    pub binding: Option<u32>,
    /// What it is.
    pub kind: Kind,
    /// What it starts with. Texels are packed by level, then z or layer, y, x and sample.
    #[serde(default)]
    pub data: Data,
}

/// What a resource is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Kind {
    /// A uniform buffer.
    UniformBuffer,
    /// A storage buffer. It is read back.
    StorageBuffer,
    /// A sampled image or uniform texel buffer.
    Sampled {
        /// Its shape and format.
        texture: Texture,
        /// The sampler that goes with it, if the module wants one at the same binding.
        #[serde(default)]
        sampler: Sampler,
    },
    /// A storage image or storage texel buffer. It is read back.
    Storage(Texture),
    /// A sampler on its own.
    Sampler(Sampler),
    /// An input attachment, as large as the target.
    InputAttachment(Texture),
}

/// A place that is given the 64-bit device address of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Address {
    /// The index of the resource that the address is written into; `None` for the push constants.
    pub within: Option<usize>,
    /// The offset at which the address is written, in bytes.
    pub offset: u32,
    /// The index of the storage buffer that it points at.
    pub of: usize,
}

/// One location of a stage's inputs or outputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attribute {
    /// Its location.
    pub location: u32,
    /// The type of its components: `f32`, `i32` or `u32`.
    pub scalar: Scalar,
    /// How many components it has, from 1 to 4.
    pub lanes: u8,
    /// An input's values, packed: one for each vertex, or one for all fragments. An output has none.
    #[serde(default)]
    pub data: Data,
    /// How the shader declares a varying, if not as one plain variable.
    #[serde(default)]
    pub declared: Option<Declaration>,
}

/// Something that is read back after a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Output {
    /// The storage buffer or storage image with this index among the launch's resources.
    Resource(usize),
    /// The stage output at this location: four 32-bit lanes for each invocation, used or not.
    Location(u32),
    /// A vertex shader's position, as four floats for each vertex.
    Position,
    /// A fragment shader's depth, in the first of four floats for each fragment.
    Depth,
}

/// The bytes that a run left in each output.
///
/// A readback must hold every output of [`Launch::read_back`]. [`Output::Position`] and
/// [`Output::Depth`] are otherwise optional, since not every runner can read them, and are compared if present.
pub type Readback = BTreeMap<Output, Vec<u8>>;

/// Why a launch cannot be run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidLaunch(String);

impl Launch {
    /// The version of the format that this release writes and reads.
    pub const FORMAT: u32 = 1;

    /// The bytes that a stage output takes for each invocation.
    pub const PIXEL: usize = 16;

    /// The most addresses that a launch may have.
    pub const MAX_ADDRESSES: usize = 256;

    /// The number of locations for inputs, and for outputs.
    pub const LOCATIONS: u32 = 128;

    /// The most vertices or fragments in one launch.
    const MAX_PIXELS: u64 = 1 << 22;

    /// A launch of `main` with nothing bound.
    pub fn new(work: Work) -> Self {
        Self {
            format: Self::FORMAT,
            entry: default_entry(),
            work,
            resources: Vec::new(),
            push_constants: Data::default(),
            addresses: Vec::new(),
            specialization: BTreeMap::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            clip_distances: 0,
            cull_distances: 0,
            depth: false,
            subgroup_size: default_subgroup_size(),
        }
    }

    /// What to read back after a run, and how many bytes each holds.
    pub fn read_back(&self) -> impl Iterator<Item = (Output, usize)> {
        let resources = self.resources.iter().enumerate().filter(|(_, r)| r.kind.is_writable());
        let resources = resources.map(|(index, r)| (Output::Resource(index), r.data.len()));
        let target = self.work.count() as usize * Self::PIXEL;
        let locations = self.outputs.iter().map(|output| Output::Location(output.location));
        let targets = locations.chain(self.depth.then_some(Output::Depth));
        resources.chain(targets.map(move |output| (output, target)))
    }

    /// What messages call an output.
    pub fn describe(&self, output: Output) -> String {
        match output {
            Output::Resource(index) => match self.resources.get(index) {
                Some(resource) if resource.binding.is_some() => resource.to_string(),
                _ => format!("resource {index}"),
            },
            Output::Location(location) => format!("output location {location}"),
            Output::Position => "the position".into(),
            Output::Depth => "the depth".into(),
        }
    }

    /// Checks that its parts agree with each other. A launch that was read from a file needs this
    /// before a driver sees it; the interpreter checks for itself.
    pub fn validate(&self) -> Result<(), InvalidLaunch> {
        let invalid = |message: String| Err(InvalidLaunch(message));
        if self.format != Self::FORMAT {
            let (found, known) = (self.format, Self::FORMAT);
            return invalid(format!("its format is {found}, and this version reads only {known}"));
        }
        if !(1..=Self::MAX_PIXELS).contains(&self.work.count()) {
            return invalid(format!("`work` must come to between 1 and {}", Self::MAX_PIXELS));
        }
        if !self.subgroup_size.is_power_of_two() || !(4..=128).contains(&self.subgroup_size) {
            return invalid("`subgroup_size` must be a power of two from 4 to 128".into());
        }
        for resource in &self.resources {
            resource.validate().or_else(|why| invalid(format!("{resource} {why}")))?;
        }
        if self.addresses.len() > Self::MAX_ADDRESSES {
            return invalid(format!("it has more than {} addresses", Self::MAX_ADDRESSES));
        }
        for &Address { within, offset, of } in &self.addresses {
            let holder = match within {
                Some(index) => self.resources.get(index).map(|resource| &resource.data),
                None => Some(&self.push_constants),
            };
            if holder.is_none_or(|data| data.len() < offset as usize + 8) || offset % 8 != 0 {
                return invalid(format!("an address does not fit at offset {offset}"));
            }
            if self.resources.get(of).is_none_or(|target| target.kind != Kind::StorageBuffer) {
                return invalid(format!("resource {of} has an address, but is no storage buffer"));
            }
        }
        let distances = self.clip_distances.saturating_add(self.cull_distances);
        if distances > if matches!(self.work, Work::Vertices(_)) { 8 } else { 0 } {
            return invalid("only vertices have clip and cull distances, and at most 8".into());
        } else if self.depth && !matches!(self.work, Work::Fragments(_)) {
            return invalid("only fragments have a `depth`".into());
        }
        let values = if let Work::Vertices(count) = self.work { count as usize } else { 1 };
        for (attributes, values) in [(&self.inputs, values), (&self.outputs, 0)] {
            let mut taken = BTreeSet::new();
            for Attribute { location, scalar, lanes, data, declared } in attributes {
                let needed = values * usize::from(*lanes) * 4;
                if *location >= Self::LOCATIONS || !taken.insert(location) {
                    return invalid(format!("location {location} is given twice, or is too large"));
                } else if scalar.bits() != 32 || !(1..=4).contains(lanes) {
                    return invalid(format!("location {location} must have 1 to 4 32-bit lanes"));
                } else if declared.as_ref().is_some_and(|declared| !declared.fits(*lanes)) {
                    return invalid(format!("the variables of location {location} do not fit it"));
                } else if data.len() != needed {
                    let found = data.len();
                    return invalid(format!("location {location} has {found} bytes, not {needed}"));
                }
            }
        }
        Ok(())
    }
}

impl Work {
    /// Its workgroups, vertices or fragments along x, y and z.
    pub fn extent(self) -> [u32; 3] {
        match self {
            Self::Dispatch(groups) => groups,
            Self::Vertices(count) => [count, 1, 1],
            Self::Fragments([width, height]) => [width, height, 1],
        }
    }

    /// How many workgroups, vertices or fragments there are, saturating.
    pub fn count(self) -> u64 {
        self.extent().into_iter().map(u64::from).fold(1, u64::saturating_mul)
    }
}

impl Kind {
    /// Whether a shader can write to it, so that it is part of the results.
    pub fn is_writable(self) -> bool {
        matches!(self, Self::StorageBuffer | Self::Storage(_))
    }

    /// The texture, if it is one.
    pub fn texture(self) -> Option<Texture> {
        match self {
            Self::Sampled { texture, .. }
            | Self::Storage(texture)
            | Self::InputAttachment(texture) => Some(texture),
            Self::UniformBuffer | Self::StorageBuffer | Self::Sampler(_) => None,
        }
    }

    /// The sampler, if it has one.
    pub fn sampler(self) -> Option<Sampler> {
        match self {
            Self::Sampled { sampler, .. } | Self::Sampler(sampler) => Some(sampler),
            _ => None,
        }
    }
}

impl Resource {
    fn validate(&self) -> Result<(), String> {
        let found = self.data.len();
        match self.kind.texture() {
            Some(texture) => {
                texture.validate()?;
                let needed = texture.bytes();
                if found as u64 != needed {
                    return Err(format!("has {found} bytes, but its texture takes {needed}"));
                }
            }
            None if found == 0 && self.kind.sampler().is_none() => return Err("is empty".into()),
            None => {}
        }
        Ok(())
    }

    /// The size and bytes of each level of a valid texture, largest first. A buffer has none.
    pub fn levels(&self) -> Vec<([u32; 3], &[u8])> {
        let Some(texture) = self.kind.texture() else { return Vec::new() };
        let (mut levels, mut rest) = (Vec::new(), &self.data[..]);
        for level in 0..texture.levels {
            let length = texture.level_texels(level) * texture.format.bytes();
            let (bytes, smaller) = rest.split_at(length as usize);
            levels.push((texture.level_size(level), bytes));
            rest = smaller;
        }
        levels
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = match self.binding {
            Some(binding) => format!("set {}, binding {binding}", self.set),
            None => "a buffer with no binding".into(),
        };
        if self.name.is_empty() {
            f.write_str(&place)
        } else {
            write!(f, "{} ({place})", self.name)
        }
    }
}
