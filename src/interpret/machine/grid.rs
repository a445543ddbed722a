//! The invocations of a launch: how many there are, their order, and their ids.

use std::array::from_fn;

use crate::ir::SystemValue;
use crate::launch::Work;

/// The fragments of a quad.
pub const QUAD: u32 = 4;

/// All invocations of a launch.
#[derive(Clone, Copy)]
pub struct Grid {
    pub work: Work,
    /// The size of a workgroup; `[1, 1, 1]` unless the work is a dispatch.
    pub workgroup_size: [u32; 3],
    /// At most 128. Subgroups are runs of this many invocations within a workgroup.
    pub subgroup_size: u32,
    /// Whether those runs start from a workgroup's last invocation and go backward.
    pub is_reversed: bool,
}

/// Where one invocation is in its grid.
#[derive(Clone, Copy)]
pub struct Position {
    /// The invocation's index in the results. Compute invocations are numbered by workgroup and
    /// then within it, and fragments by pixel, always with x varying fastest.
    pub number: u32,
    /// Its index within its workgroup or quad.
    pub index: u32,
    /// Its workgroup, vertex or pixel.
    pub group: [u32; 3],
    /// Whether it is a fragment outside the target, which runs only to complete its quad.
    pub is_helper: bool,
}

/// The coordinates of item `index` in a box that is laid flat with x fastest.
fn unflatten(index: u32, [width, height, _]: [u32; 3]) -> [u32; 3] {
    [index % width, index / width % height, index / width / height]
}

impl Grid {
    /// The invocations of a workgroup or quad, saturating.
    pub fn group_size(&self) -> u32 {
        match self.work {
            Work::Fragments(_) => QUAD,
            _ => self.workgroup_size.into_iter().fold(1, u32::saturating_mul),
        }
    }

    /// How many invocations run, helpers included, saturating.
    pub fn invocations(&self) -> u32 {
        let groups = match self.work {
            Work::Fragments([width, height]) => [width.div_ceil(2), height.div_ceil(2), 1],
            work => work.extent(),
        };
        groups.into_iter().fold(self.group_size(), u32::saturating_mul)
    }

    /// The invocation that runs `order`th. Fragments run quad by quad.
    pub fn position(&self, order: u32) -> Position {
        let (group, index) = (order / self.group_size(), order % self.group_size());
        let Work::Fragments([width, height]) = self.work else {
            let (first, group) = (order - index, unflatten(group, self.work.extent()));
            let index = self.seat(index);
            return Position { number: first + index, index, group, is_helper: false };
        };
        let [x, y, _] = unflatten(group, [width.div_ceil(2), height.div_ceil(2), 1]);
        let (x, y) = (2 * x + index % 2, 2 * y + index / 2);
        let is_helper = x >= width || y >= height;
        Position { number: y * width + x, index, group: [x, y, 0], is_helper }
    }

    /// Turns an index within a workgroup into a place in the order of its subgroups, or back.
    fn seat(&self, index: u32) -> u32 {
        if self.is_reversed { self.group_size() - 1 - index } else { index }
    }

    /// The bits of a system value, padded to three lanes.
    pub fn system_value(&self, value: SystemValue, position: Position) -> [u32; 3] {
        let (size, group) = (self.workgroup_size, position.group);
        let local = unflatten(position.index, size);
        match value {
            SystemValue::LocalInvocationId => local,
            SystemValue::LocalInvocationIndex => [position.index; 3],
            SystemValue::GlobalInvocationId => from_fn(|i| group[i] * size[i] + local[i]),
            SystemValue::WorkgroupId => group,
            SystemValue::NumWorkgroups => self.work.extent(),
            SystemValue::SubgroupSize => [self.subgroup_size; 3],
            SystemValue::SubgroupInvocationId => {
                [self.seat(position.index) % self.subgroup_size; 3]
            }
            SystemValue::SubgroupId => [self.seat(position.index) / self.subgroup_size; 3],
            SystemValue::NumSubgroups => [self.group_size().div_ceil(self.subgroup_size); 3],
            SystemValue::VertexIndex => [position.number; 3],
            SystemValue::InstanceIndex => [0; 3],
            SystemValue::FragCoord => group.map(|pixel| (pixel as f32 + 0.5).to_bits()),
            SystemValue::FrontFacing => [1; 3],
        }
    }
}
