//! Declaring and binding the resources that a shader uses.

use std::collections::btree_map::{BTreeMap, Entry};

use rspirv::spirv::StorageClass;
use shadersmith::interpret::spirv::Reference;
use shadersmith::ir::{Scalar, Wrap};
use shadersmith::launch::{Bindings, Data, Kind, Output, Resource, Sampler, View};
use shadersmith::spirv::DescriptorType as Type;

use super::buffer::{self, Buffer};
use super::{Script, Subject, cannot};
use crate::export::{Error, Result};
use crate::runner::vulkan::{Binding, Shader};

const OTHER_LEVELS: &str = "Amber cannot fill the smaller levels of an image, so they differ where no result depends on them.";

/// Gives each texture the levels that Amber would upload, provided that no result depends on the
/// difference. Amber fills every level from the start of the first level's texels, and computes the
/// sizes of smaller levels rightly only in two dimensions, and only until a side is 1.
pub fn fit_levels(subject: &mut Subject) -> Result<()> {
    let mut launch = subject.launch.clone();
    for resource in &mut launch.resources {
        let (Kind::Sampled { texture, .. } | Kind::Storage(texture)) = &mut resource.kind else {
            continue;
        };
        let shortest = match texture.view {
            View::D2 => texture.size[0].min(texture.size[1]),
            View::D1 | View::D3 => 1,
            // These have one level, or are refused for their layers if the shader uses them.
            View::Buffer | View::D1Array | View::D2Array | View::Cube | View::CubeArray => continue,
        };
        texture.levels = texture.levels.min(shortest.ilog2() + 1);
        let length = |level| (texture.level_texels(level) * texture.format.bytes()) as usize;
        let levels: Vec<_> = (0..texture.levels).map(|n| &resource.data[..length(n)]).collect();
        resource.data = Data(levels.concat());
    }
    if launch != subject.launch {
        let [old, new] = [&subject.launch, &launch]
            .map(|launch| Reference::new(&subject.module, launch).ok().map(|run| run.expected()));
        if old.is_none() || old != new {
            return Err(cannot("give each level of an image its own texels"));
        }
        subject.launch = launch;
        subject.changes.push(OTHER_LEVELS);
    }
    Ok(())
}

/// Binds the descriptors and the push constants. Gives the buffers that the shader may write.
pub fn bind(
    script: &mut Script,
    subject: &Subject,
    shader: &Shader,
) -> Result<Vec<(Output, Buffer)>> {
    let (launch, mut declared, mut results) = (&subject.launch, BTreeMap::new(), BTreeMap::new());
    let used = shader.used_ids();
    for ((set, number), binding) in shader.bindings(Bindings::Numbers).map_err(Error::Module)? {
        let is_used = binding.descriptors.iter().any(|own| used.contains(&own.variable));
        // An unused descriptor is bound too where Amber can, since a bug may depend on the layout.
        match declare_all(script, subject, &binding, &mut declared) {
            Ok(what) => {
                script.pipeline.push(format!("BIND {what} DESCRIPTOR_SET {set} BINDING {number}"))
            }
            Err(error) if is_used => return Err(error),
            Err(_) => {}
        }
        if is_used && binding.descriptors.iter().any(|own| shader.may_write(own)) {
            for index in binding.resources {
                results.insert(Output::Resource(index), declared[&index].clone());
            }
        }
    }
    let mut classes = subject.module.globals().filter_map(|(_, inst)| inst.class());
    if !launch.push_constants.is_empty() && classes.any(|class| class == StorageClass::PushConstant)
    {
        let mut data = launch.push_constants.clone();
        data.resize(launch.push_constants.len().next_multiple_of(4), 0);
        let name = script.buffer("push_constants", guess(&data), &data, &[]).name;
        script.pipeline.push(format!("BIND BUFFER {name} AS push_constant"));
    }
    Ok(results.into_iter().collect())
}

/// Declares the resources of a binding that are not yet `declared`, and gives what follows `BIND`.
fn declare_all(
    script: &mut Script,
    subject: &Subject,
    &Binding { ty, ref resources, .. }: &Binding,
    declared: &mut BTreeMap<usize, Buffer>,
) -> Result<String> {
    let (launch, mut names) = (&subject.launch, Vec::new());
    for &index in resources.iter().filter(|_| ty != Type::Sampler) {
        let buffer = match declared.entry(index) {
            Entry::Vacant(entry) => entry.insert(declare(script, subject, index, ty)?),
            Entry::Occupied(entry) => entry.into_mut(),
        };
        names.push(buffer.name.clone());
    }
    let mut samplers = resources.iter().filter_map(|&at| launch.resources[at].kind.sampler());
    let role = match ty {
        Type::Sampler => {
            names.extend(samplers.map(|sampler| script.sampler(sampler)));
            String::new()
        }
        Type::CombinedImageSampler => {
            let first = samplers.next().unwrap_or_default();
            if samplers.any(|other| other != first) {
                return Err(cannot("give the images of one array different samplers"));
            }
            format!(" AS combined_image_sampler SAMPLER {}", script.sampler(first))
        }
        Type::SampledImage => " AS sampled_image".into(),
        Type::StorageImage => " AS storage_image".into(),
        Type::UniformTexelBuffer => " AS uniform_texel_buffer".into(),
        Type::StorageTexelBuffer => " AS storage_texel_buffer".into(),
        Type::UniformBuffer => " AS uniform".into(),
        Type::StorageBuffer => " AS storage".into(),
        Type::InputAttachment => return Err(cannot("bind an input attachment")),
    };
    let what = if ty == Type::Sampler { "SAMPLER" } else { "BUFFER" };
    let array = if names.len() > 1 { "_ARRAY" } else { "" };
    Ok(format!("{what}{array} {}{role}", names.join(" ")))
}

fn declare(script: &mut Script, subject: &Subject, index: usize, ty: Type) -> Result<Buffer> {
    let resource @ Resource { name, kind, data, .. } = &subject.launch.resources[index];
    if let Some(texture) = kind.texture() {
        return script.texture(name, texture, resource.levels()[0].1);
    }
    let expected = subject.values(Output::Resource(index));
    let scalar = match subject.scalars.get(index) {
        // Amber takes the format of a texel buffer from its type.
        _ if matches!(ty, Type::UniformTexelBuffer | Type::StorageTexelBuffer) => Some(Scalar::U32),
        Some(&scalar) => scalar,
        None if expected.is_empty() => guess(data),
        None => buffer::only(expected.iter().map(|value| value.scalar)),
    };
    Ok(script.buffer(name, scalar, data, expected))
}

/// The type of data that nothing else gives a type. A wrong guess is only harder to read.
fn guess(data: &Data) -> Option<Scalar> {
    data.looks_like_floats().then_some(Scalar::F32)
}

impl Script {
    /// The name of a sampler, which is declared the first time. Amber's samplers filter to the
    /// nearest texel and repeat, unless they say otherwise, and reach only two levels.
    fn sampler(&mut self, Sampler { wrap, compare }: Sampler) -> String {
        let (mut name, mut settings) = (format!("sampler.{wrap}"), "MAX_LOD 16.0".to_owned());
        if wrap == Wrap::Clamp {
            for axis in ['U', 'V', 'W'] {
                settings += &format!(" ADDRESS_MODE_{axis} clamp_to_edge");
            }
        }
        if compare {
            name += ".compare";
            settings += " COMPARE on COMPARE_OP less_or_equal";
        }
        if self.names.insert(name.clone()) {
            self.declarations.push(format!("SAMPLER {name} {settings}"));
        }
        name
    }
}
