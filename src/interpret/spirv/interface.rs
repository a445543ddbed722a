//! What a lowered entry point takes from a launch, and where in its frame it leaves its outputs.

use rspirv::spirv::BuiltIn;
use rustc_hash::FxHashSet;

use super::types::{ImageType, TypeId};
use crate::interpret::lane::{Doubt, Lane};
use crate::interpret::machine::{Grid, Position};
use crate::ir::{Scalar, SystemValue};
use crate::launch::{Output, Work};
use crate::spirv::{Descriptor, Id};

/// What an output holds until it is written. It is poison, with bits that no other poison has.
pub const UNWRITTEN: Lane = Lane { bits: u64::MAX, ..Lane::POISON };

pub fn is_unwritten(lane: Lane) -> bool {
    lane.doubt == Doubt::Poison && lane.bits == UNWRITTEN.bits
}

pub struct Interface {
    pub workgroup_size: [u32; 3],
    pub bindings: Vec<Binding>,
    /// What each of the machine's buffers is.
    pub buffers: Vec<BufferSource>,
    /// The bytes of the narrowest scalar that is loaded from or stored to any buffer, up to 4.
    pub narrowest: u32,
    /// The variables that hold push constants, and their types.
    pub push_constants: Vec<(Id, TypeId)>,
    pub built_ins: Vec<BuiltInInput>,
    pub inputs: Vec<Component>,
    pub outputs: Vec<Component>,
    /// The slot of a fragment shader's `SampleMask` output.
    pub sample_mask: Option<u32>,
    /// The slots of the clip and cull distances that the launch enables.
    pub distances: Vec<u32>,
    /// Two slots that are given a fragment's pixel, for reading input attachments.
    pub pixel: u32,
    /// The pointers outside the `Function` class that reachable code uses, such as global variables.
    pub used: FxHashSet<Id>,
    pub uses_subgroups: bool,
}

/// A descriptor, or an array of them.
pub struct Binding {
    pub descriptor: Descriptor,
    pub count: u32,
    pub elements: Elements,
}

#[derive(Clone, Copy)]
pub enum Elements {
    /// Buffers that each hold a block of this type.
    Buffers(TypeId),
    /// Images of type `image`, or samplers if that is `None`. Their handles go in slots from `slot`
    /// on.
    Handles { slot: u32, image: Option<ImageType> },
}

#[derive(Clone, Copy)]
pub enum BufferSource {
    /// One of the launch's resources, as a physical pointer reaches it. These come first in the
    /// list of buffers, so that an address means the same in every module that runs on one launch.
    Resource(usize),
    /// An element of one of the interface's bindings.
    Descriptor {
        binding: usize,
        element: usize,
    },
    PushConstants,
    Shared {
        variable: Id,
        bytes: u32,
        is_zeroed: bool,
        is_block: bool,
    },
}

/// One scalar of a stage's inputs or outputs.
#[derive(Clone, Copy)]
pub struct Component {
    pub variable: Id,
    pub slot: u32,
    /// Its location, or the built-in output that it is part of.
    pub place: Output,
    /// Its index among the four components of `place`.
    pub index: u32,
    pub scalar: Scalar,
    pub is_interpolated: bool,
    pub is_relaxed: bool,
}

#[derive(Clone, Copy)]
pub struct BuiltInInput {
    pub built_in: BuiltIn,
    pub slot: u32,
    pub lanes: u32,
    pub scalar: Scalar,
}

impl Interface {
    /// The length of a runtime array of descriptors for which the launch has no resources.
    pub const UNBOUND_LENGTH: u32 = 4;

    /// An empty interface, for a launch with this many resources.
    pub fn new(resources: usize) -> Self {
        Self {
            workgroup_size: [1; 3],
            bindings: Vec::new(),
            buffers: (0..resources).map(BufferSource::Resource).collect(),
            narrowest: 4,
            push_constants: Vec::new(),
            built_ins: Vec::new(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            sample_mask: None,
            distances: Vec::new(),
            pixel: 0,
            used: FxHashSet::default(),
            uses_subgroups: false,
        }
    }

    /// Notes that a scalar is loaded from or stored to a buffer.
    pub fn note_in_buffer(&mut self, scalar: Scalar) {
        self.narrowest = self.narrowest.min(scalar.bytes());
    }
}

impl Component {
    /// The type that it has in a launch's attribute, where every lane has 32 bits.
    pub fn attribute_type(self) -> Scalar {
        match self.scalar {
            scalar if scalar.is_float() => Scalar::F32,
            scalar if scalar.is_signed() => Scalar::I32,
            _ => Scalar::U32,
        }
    }
}

impl BuiltInInput {
    /// Whether the interpreter can supply it.
    pub fn is_known(self) -> bool {
        let grid = Grid {
            work: Work::Vertices(1),
            workgroup_size: [1; 3],
            subgroup_size: 4,
            is_reversed: false,
        };
        self.lanes <= 4 && self.value(&grid, grid.position(0)).is_some()
    }

    /// The built-in's value in one invocation, padded to four lanes; `None` if it is not supported.
    pub fn value(self, grid: &Grid, position: Position) -> Option<[Lane; 4]> {
        let system = |value| {
            let [x, y, z] = grid.system_value(value, position);
            [x, y, z, 1f32.to_bits()]
        };
        let (size, own) = (grid.subgroup_size, position.index % grid.subgroup_size);
        let (everyone, below) = (u128::MAX >> (128 - size), (1u128 << own) - 1);
        let mask =
            |members: u128| [0, 32, 64, 96].map(|shift| ((members & everyone) >> shift) as u32);
        let words = match self.built_in {
            BuiltIn::LocalInvocationId => system(SystemValue::LocalInvocationId),
            BuiltIn::LocalInvocationIndex => system(SystemValue::LocalInvocationIndex),
            BuiltIn::GlobalInvocationId => system(SystemValue::GlobalInvocationId),
            BuiltIn::WorkgroupId => system(SystemValue::WorkgroupId),
            BuiltIn::NumWorkgroups => system(SystemValue::NumWorkgroups),
            BuiltIn::VertexIndex => system(SystemValue::VertexIndex),
            BuiltIn::InstanceIndex => system(SystemValue::InstanceIndex),
            BuiltIn::FrontFacing => system(SystemValue::FrontFacing),
            BuiltIn::FragCoord => {
                let [x, y, _, w] = system(SystemValue::FragCoord);
                [x, y, 0, w]
            }
            BuiltIn::HelperInvocation => [position.is_helper.into(); 4],
            BuiltIn::SampleMask => [(!position.is_helper).into(); 4],
            BuiltIn::SamplePosition => [0.5f32.to_bits(); 4],
            BuiltIn::SubgroupSize => system(SystemValue::SubgroupSize),
            BuiltIn::NumSubgroups => system(SystemValue::NumSubgroups),
            BuiltIn::SubgroupId => system(SystemValue::SubgroupId),
            BuiltIn::SubgroupLocalInvocationId => system(SystemValue::SubgroupInvocationId),
            BuiltIn::SubgroupEqMask => mask(1 << own),
            BuiltIn::SubgroupLtMask => mask(below),
            BuiltIn::SubgroupLeMask => mask(below | 1 << own),
            BuiltIn::SubgroupGeMask => mask(!below),
            BuiltIn::SubgroupGtMask => mask(!(below | 1 << own)),
            // A launch is one plain draw or dispatch, on one device, view, layer and sample.
            BuiltIn::BaseVertex | BuiltIn::BaseInstance | BuiltIn::DrawIndex => [0; 4],
            BuiltIn::DeviceIndex | BuiltIn::ViewIndex | BuiltIn::ShadingRateKHR => [0; 4],
            BuiltIn::PrimitiveId | BuiltIn::Layer | BuiltIn::ViewportIndex | BuiltIn::SampleId => {
                [0; 4]
            }
            // These are undefined: a launch draws no points, and writes no clip or cull distances.
            BuiltIn::PointCoord | BuiltIn::ClipDistance | BuiltIn::CullDistance => {
                return Some([Lane::POISON; 4]);
            }
            _ => return None,
        };
        Some(words.map(|word| Lane::new(u64::from(word) & self.scalar.mask())))
    }
}
