//! What a SPIR-V module needs, whichever tool wrote it.

use std::collections::BTreeMap;

use ash::vk::DescriptorType;
use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Decoration, Dim, Op, StorageClass, Word};
use shadersmith::emit::Interface;
use shadersmith::ir::Stage;

use crate::runner::protocol::{Bindings, Problem};

/// In an HLSL fragment shader, the first `u` registers belong to the targets.
const TARGET_REGISTERS: u32 = 8;

/// A descriptor that a module declares.
#[derive(Clone, Copy)]
pub struct Descriptor {
    pub ty: DescriptorType,
    /// Which of the interface's resources it stands for.
    pub resource: u32,
}

pub struct Reflection {
    /// The descriptors of set 0, by binding.
    pub descriptors: BTreeMap<u32, Descriptor>,
}

impl Reflection {
    pub fn new(module: &Module, bindings: Bindings, stage: Stage) -> Result<Self, Problem> {
        let mut descriptors = BTreeMap::<u32, Descriptor>::new();
        let variables =
            module.types_global_values.iter().filter(|i| i.class.opcode == Op::Variable);
        for variable in variables {
            let id = variable.result_id.unwrap_or_default();
            let Some(binding) = decoration(module, id, Decoration::Binding) else { continue };
            if decoration(module, id, Decoration::DescriptorSet) != Some(0) {
                return Err(unreadable("descriptor sets"));
            }
            let mut ty = descriptor_type(module, variable).ok_or(unreadable("descriptor types"))?;
            let resource = match bindings {
                Bindings::RegisterNames => {
                    register(module, id, stage).ok_or(unreadable("register names"))?
                }
                Bindings::Numbers if ty == DescriptorType::SAMPLER => {
                    binding.checked_sub(Interface::SAMPLER_OFFSET).unwrap_or(binding)
                }
                Bindings::Numbers => binding,
            };
            // An image and a sampler may share a binding, if it holds both.
            if descriptors.get(&binding).is_some_and(|other| other.ty != ty) {
                ty = DescriptorType::COMBINED_IMAGE_SAMPLER;
            }
            descriptors.insert(binding, Descriptor { ty, resource });
        }
        Ok(Self { descriptors })
    }
}

pub fn unreadable(what: &str) -> Problem {
    Problem::Unsupported(format!("the runner cannot follow the module's {what}"))
}

/// The value of a decoration on `id`; 0 for one that has no value.
fn decoration(module: &Module, id: Word, wanted: Decoration) -> Option<u32> {
    let prefix = [Operand::IdRef(id), Operand::Decoration(wanted)];
    module.annotations.iter().find_map(|inst| match inst.operands.strip_prefix(&prefix)? {
        [Operand::LiteralBit32(value)] => Some(*value),
        _ => Some(0),
    })
}

fn descriptor_type(module: &Module, variable: &Instruction) -> Option<DescriptorType> {
    let find = |id| module.types_global_values.iter().find(|inst| inst.result_id == Some(id));
    let [Operand::StorageClass(class), Operand::IdRef(id)] =
        find(variable.result_type?)?.operands[..]
    else {
        return None;
    };
    let pointee = find(id)?;
    Some(match pointee.class.opcode {
        Op::TypeSampler => DescriptorType::SAMPLER,
        Op::TypeSampledImage => DescriptorType::COMBINED_IMAGE_SAMPLER,
        Op::TypeImage => {
            let buffer = pointee.operands[1] == Operand::Dim(Dim::DimBuffer);
            let storage = pointee.operands[5] == Operand::LiteralBit32(2);
            match (buffer, storage) {
                (true, true) => DescriptorType::STORAGE_TEXEL_BUFFER,
                (true, false) => DescriptorType::UNIFORM_TEXEL_BUFFER,
                (false, true) => DescriptorType::STORAGE_IMAGE,
                (false, false) => DescriptorType::SAMPLED_IMAGE,
            }
        }
        Op::TypeStruct => {
            let old_style = decoration(module, id, Decoration::BufferBlock).is_some();
            match old_style || class == StorageClass::StorageBuffer {
                true => DescriptorType::STORAGE_BUFFER,
                false => DescriptorType::UNIFORM_BUFFER,
            }
        }
        _ => return None,
    })
}

/// The resource of a variable with a name such as `t2` or `cb0_1`.
fn register(module: &Module, id: Word, stage: Stage) -> Option<u32> {
    module.debug_names.iter().find_map(|inst| match &inst.operands[..] {
        [Operand::IdRef(named), Operand::LiteralString(name)] if *named == id => {
            let number: u32 = name.rsplit(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
            let after_targets = stage == Stage::Fragment && name.starts_with('u');
            number.checked_sub(if after_targets { TARGET_REGISTERS } else { 0 })
        }
        _ => None,
    })
}
