//! Which of a launch's resources each descriptor of a module stands for.

use serde::{Deserialize, Serialize};

use super::{Kind, Launch, View, Work};
use crate::emit::Interface;
use crate::spirv::{Descriptor, DescriptorType};

/// In an HLSL fragment shader, the first `u` registers belong to the render targets.
const TARGET_REGISTERS: u32 = 8;

/// How the descriptors of a SPIR-V module are matched with a launch's resources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Bindings {
    /// By their set and binding.
    #[default]
    Numbers,
    /// By debug names such as `u3` and `cb1_1`, since vkd3d numbers descriptors as it meets them.
    RegisterNames,
    /// By binding numbers that are those of HLSL's registers, as Slang and DXC give them.
    RegisterNumbers,
}

/// A descriptor for which a launch has no resource of the right kind.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the launch has no {wanted} for set {set}, binding {binding}")]
pub struct Unbound {
    set: u32,
    binding: u32,
    wanted: String,
}

impl Launch {
    /// The indices of the resources to bind to a descriptor: one, or each element of an array.
    ///
    /// A compiler may split a combined image and sampler, or see a buffer as a texel buffer of
    /// `r32ui` words, so a descriptor's type need not be the resource's own kind.
    pub fn resources_for(
        &self,
        descriptor: &Descriptor,
        bindings: Bindings,
    ) -> Result<Vec<usize>, Unbound> {
        let &Descriptor { set, binding, ty, .. } = descriptor;
        let at = |binding: Option<u32>| -> Vec<usize> {
            let fits = |&index: &usize| {
                let resource = &self.resources[index];
                (resource.set, resource.binding) == (set, binding)
                    && binding.is_some()
                    && ty.is_some_and(|ty| accepts(ty, resource.kind))
            };
            (0..self.resources.len()).filter(fits).collect()
        };
        let mut found = match bindings {
            Bindings::Numbers => at(Some(binding)),
            Bindings::RegisterNames => at(self.register(&descriptor.name)),
            Bindings::RegisterNumbers => {
                use DescriptorType::{StorageBuffer, StorageImage, StorageTexelBuffer};
                let is_u = matches!(ty, Some(StorageBuffer | StorageImage | StorageTexelBuffer));
                at(self.binding_of(binding, is_u))
            }
        };
        // WGSL has no combined samplers, so a case's sampler is declared apart from its texture.
        let is_sampler = ty == Some(DescriptorType::Sampler);
        let texture = binding.checked_sub(Interface::SAMPLER_OFFSET).filter(|_| is_sampler);
        if found.is_empty() {
            found = at(texture);
        }
        // A compiler may split an array of descriptors, and give its elements consecutive bindings.
        if found.is_empty() && bindings == Bindings::Numbers && !descriptor.is_array {
            let element = |binding: u32| {
                let mut firsts = self.resources.iter().filter_map(|resource| resource.binding);
                firsts.find_map(|first| {
                    let index = binding.checked_sub(first)? as usize;
                    at(Some(first)).get(index).copied()
                })
            };
            found.extend(element(binding).or_else(|| element(texture?)));
        }
        if found.is_empty() {
            let wanted = ty.map_or("resource".into(), |ty| format!("{ty:?}"));
            return Err(Unbound { set, binding, wanted });
        }
        if !descriptor.is_array {
            found.truncate(1);
        }
        Ok(found)
    }

    /// The binding that a name such as `t2` or `cb0_1` stands for.
    fn register(&self, name: &str) -> Option<u32> {
        let number: u32 = name.rsplit(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        self.binding_of(number, name.starts_with('u'))
    }

    /// The binding of the register with this number, which is a `u` register if `is_u`.
    fn binding_of(&self, number: u32, is_u: bool) -> Option<u32> {
        let follows_targets = matches!(self.work, Work::Fragments(_)) && is_u;
        number.checked_sub(if follows_targets { TARGET_REGISTERS } else { 0 })
    }
}

fn accepts(ty: DescriptorType, kind: Kind) -> bool {
    let is_buffer = matches!(kind, Kind::UniformBuffer | Kind::StorageBuffer);
    let has_texels = kind.texture().is_some_and(|texture| texture.view == View::Buffer);
    match ty {
        DescriptorType::Sampler => kind.sampler().is_some(),
        DescriptorType::CombinedImageSampler | DescriptorType::SampledImage => {
            matches!(kind, Kind::Sampled { .. }) && !has_texels
        }
        DescriptorType::StorageImage => matches!(kind, Kind::Storage(_)) && !has_texels,
        DescriptorType::UniformTexelBuffer => is_buffer || has_texels,
        DescriptorType::StorageTexelBuffer => (is_buffer || has_texels) && kind.is_writable(),
        DescriptorType::UniformBuffer | DescriptorType::StorageBuffer => is_buffer,
        DescriptorType::InputAttachment => matches!(kind, Kind::InputAttachment(_)),
    }
}
