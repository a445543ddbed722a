//! The buffers of a kernel, which cannot choose their layout.

use super::{Interface, Layout};
use crate::ir::{Case, Packing};
use crate::launch::{Launch, Output, Readback};

/// What running a case's [kernel](super::spirv::kernel) takes: the resources of its [`Interface`],
/// in OpenCL's layout. Each is an argument of the kernel, in order.
#[derive(Clone, Debug)]
pub struct KernelInterface {
    usual: Interface,
    kernel: Interface,
}

impl KernelInterface {
    /// The interface of a valid case that a kernel can express.
    pub fn new(case: &Case) -> Self {
        let mut relaid = case.clone();
        for (var, _) in case.module.bindings() {
            relaid.module.variables[var].layout = Some(Layout::of(Packing::OpenCl));
        }
        Self { usual: Interface::new(case), kernel: Interface::new(&relaid) }
    }

    /// What to bind and launch.
    pub fn launch(&self) -> Launch {
        let mut launch = Launch::from(&self.kernel);
        launch.addresses.clear();
        launch.push_constants.clear();
        launch
    }

    /// Moves what a run of the launch gave back into the layout that the case's own [`Interface`]
    /// and its oracle expect. A buffer of the wrong length is left for them to refuse.
    pub fn to_usual_layout(&self, mut readback: Readback) -> Readback {
        let pairs = self.kernel.resources.iter().zip(&self.usual.resources);
        for (index, (kernel, usual)) in pairs.enumerate() {
            let bytes = readback.get_mut(&Output::Resource(index));
            let Some(bytes) = bytes.filter(|bytes| bytes.len() == kernel.bytes.len()) else {
                continue;
            };
            let mut moved = usual.bytes.clone();
            for (&(from, scalar), &(to, _)) in kernel.lanes.iter().zip(&usual.lanes) {
                let lane = &bytes[from as usize..][..scalar.bytes() as usize];
                moved[to as usize..][..lane.len()].copy_from_slice(lane);
            }
            *bytes = moved;
        }
        readback
    }
}
