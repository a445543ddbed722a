//! Correcting needless declarations in a compiler's output that would stop a case from running on
//! the device.
//!
//! The corrections change only declarations, never code, and only in a module compiled from a case.

use rspirv::spirv::{Capability, ImageFormat, Op};
use shadersmith::launch::Bindings;
use shadersmith::spirv::{Inst, Module, Operand};

use super::shader::Shader;
use super::support::Support;
use crate::runner::protocol::{Job, Problem};

/// The operand of `OpTypeImage` that names its format.
const FORMAT: usize = 6;

/// The module to give to the driver in place of a compiled case.
pub fn apply(module: &Module, job: &Job, support: &Support) -> Result<Module, Problem> {
    let mut insts = module.insts.clone();
    // naga declares this whenever a shader uses `f16`, but a case's inputs and outputs have 32 bits.
    if !support.has(Capability::StorageInputOutput16) {
        let unneeded = Capability::StorageInputOutput16 as u32;
        insts.retain(|inst| inst.op != Op::Capability || inst.word(0) != unneeded);
    }
    // HLSL does not name an image's format, so vkd3d-compiler and Slang guess one of 32 bits. Each
    // has an option to leave the format unknown, which this imitates.
    // Atomics need a known format, so a module that has them is left alone.
    let has_atomics = insts.iter().any(|inst| inst.op == Op::ImageTexelPointer);
    if job.bindings != Bindings::Numbers && !has_atomics {
        for ty in Shader::new(module, &job.launch)?.mismatched_image_types(job.bindings) {
            forget_format(&mut insts, ty);
        }
    }
    Ok(Module::new(module.header, insts))
}

fn forget_format(insts: &mut Vec<Inst>, ty: u32) {
    let Some(at) = insts.iter().position(|inst| inst.id == ty) else { return };
    insts[at].operands[FORMAT] = Operand::Literal(ImageFormat::Unknown as u32);
    // Image types must be unique, so if there are now two alike, the later is merged into the earlier.
    let is_alike = |&other: &usize| {
        insts[other].op == Op::TypeImage && insts[other].operands == insts[at].operands
    };
    if let [first, second] = (0..insts.len()).filter(is_alike).collect::<Vec<_>>()[..] {
        let (kept, removed) = (insts[first].id, insts.remove(second).id);
        for inst in insts.iter_mut() {
            inst.rename(|id| if id == removed { kept } else { id });
        }
    }
    for capability in
        [Capability::StorageImageReadWithoutFormat, Capability::StorageImageWriteWithoutFormat]
    {
        insts.insert(0, Inst::new(Op::Capability, 0, 0, &[Operand::Literal(capability as u32)]));
    }
}
