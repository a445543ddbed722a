//! Which of a launch's resources go to each binding of a shader.

use std::collections::BTreeMap;

use rspirv::spirv::Op;
use shadersmith::launch::Bindings;
use shadersmith::spirv::{Descriptor, DescriptorType};

use super::shader::Shader;

/// One binding of a descriptor set.
pub struct Binding {
    pub ty: DescriptorType,
    /// The index of the resource for each element.
    pub resources: Vec<usize>,
    /// The variables that it serves.
    pub descriptors: Vec<Descriptor>,
}

impl Shader<'_> {
    /// What to bind, by set and binding; or else why the launch does not fit. A descriptor that the
    /// shader never uses may be left without anything.
    pub fn bindings(&self, numbering: Bindings) -> Result<BTreeMap<(u32, u32), Binding>, String> {
        let mut bindings = BTreeMap::new();
        for descriptor in self.module.descriptors(&self.annotations) {
            let resources = match self.launch.resources_for(&descriptor, numbering) {
                Ok(resources) => resources,
                Err(_) if !self.used_ids().contains(&descriptor.variable) => continue,
                Err(unbound) => return Err(unbound.to_string()),
            };
            let place @ (set, number) = (descriptor.set, descriptor.binding);
            let array = self.pointee(descriptor.variable).filter(|ty| ty.op == Op::TypeArray);
            let length = array.and_then(|array| self.constant(array.word(1))).unwrap_or(1);
            if resources.len() < length as usize {
                return Err(format!("set {set}, binding {number} needs {length} resources"));
            }
            let ty = descriptor.ty.expect("only a known type is given resources");
            let mut binding = Binding { ty, resources, descriptors: vec![descriptor] };
            if let Some(other) = bindings.remove(&place) {
                binding = share(binding, other)?;
            }
            bindings.insert(place, binding);
        }
        Ok(bindings)
    }
}

/// One binding for two variables. They may be aliases, or an image and its sampler.
fn share(first: Binding, second: Binding) -> Result<Binding, String> {
    use DescriptorType::{CombinedImageSampler, SampledImage, Sampler};
    let samples = |ty| matches!(ty, Sampler | SampledImage | CombinedImageSampler);
    let ty = if first.ty == second.ty {
        first.ty
    } else if samples(first.ty) && samples(second.ty) {
        CombinedImageSampler
    } else {
        return Err(format!("a {:?} and a {:?} share a binding", first.ty, second.ty));
    };
    let descriptors = [&first.descriptors[..], &second.descriptors].concat();
    // Keep the image's resources, which include a sampler, over a bare sampler's. Otherwise keep the
    // longer array, which covers the shorter.
    let fuller = std::cmp::max_by_key(first, second, |b| (b.ty != Sampler, b.resources.len()));
    Ok(Binding { ty, descriptors, ..fuller })
}
