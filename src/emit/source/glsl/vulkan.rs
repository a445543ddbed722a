//! The declarations that only Vulkan's GLSL has. Each comes with a plain one for OpenGL.

use super::{Glsl, textures};
use crate::emit::source::print::Writer;
use crate::emit::{Interface, SpecConstant};
use crate::ir::{Spelling, VarId};

/// Writes lines for Vulkan, and others for OpenGL.
pub fn by_api(w: &mut Writer<Glsl>, mut write: impl FnMut(&mut Writer<Glsl>, bool)) {
    write(w.put("\n#ifdef VULKAN"), true);
    write(w.put("\n#else"), false);
    w.put("\n#endif");
}

pub fn spec_constants(w: &mut Writer<Glsl>) {
    let constants = Vec::from_iter(w.program.interface.value_constants());
    if constants.is_empty() {
        return;
    }
    by_api(w, |w, is_vulkan| {
        for constant @ &SpecConstant { id, scalar, bits, .. } in &constants {
            w.line();
            if is_vulkan {
                w.show(format_args!("layout(constant_id = {id}) "));
            }
            w.put("const ").ty(scalar).put(" ").spec_constant(id).put(" = ");
            w.constant(scalar.into(), &[if is_vulkan { constant.default() } else { bits }])
                .put(";");
        }
    });
}

pub fn workgroup_size(w: &mut Writer<Glsl>, size: [u32; 3]) {
    let layout = |w: &mut Writer<Glsl>, suffix, numbers: [u32; 3]| {
        w.line().put("layout(").list(['x', 'y', 'z'].into_iter().zip(numbers), |w, (axis, n)| {
            w.show(format_args!("local_size_{axis}{suffix} = {n}"));
        });
        w.put(") in;");
    };
    let Some(constants) = w.program.interface.workgroup_constants() else {
        return layout(w, "", size);
    };
    by_api(w, |w, is_vulkan| {
        if is_vulkan {
            layout(w, "", constants.map(|constant| constant.default() as u32));
            layout(w, "_id", constants.map(|constant| constant.id));
        } else {
            layout(w, "", size);
        }
    });
}

/// Declares a resource. `finish` writes all of a declaration that follows `layout(binding = N`.
pub fn resource(
    w: &mut Writer<Glsl>,
    var: VarId,
    binding: usize,
    finish: fn(&mut Writer<Glsl>, VarId, usize),
) {
    let bound = |w: &mut Writer<Glsl>| {
        finish(w.line().put("layout(binding = ").number(binding), var, binding);
    };
    let spelling = w.variable(var).spelling;
    if spelling.contains(Spelling::PushConstant) {
        by_api(w, |w, is_vulkan| match is_vulkan {
            true => finish(w.line().put("layout(push_constant"), var, binding),
            false => bound(w),
        });
    } else if is_separate(w, var) {
        by_api(w, |w, is_vulkan| match is_vulkan {
            true => separate_sampler(w, var, binding),
            false => {
                bound(w);
                w.line().put("#define combined_").var(var).put(" ").var(var);
            }
        });
    } else {
        bound(w);
    }
}

/// Whether a sampler is declared in two parts. An array is not, as no macro could stand for it.
pub fn is_separate(w: &Writer<Glsl>, var: VarId) -> bool {
    let variable = w.variable(var);
    variable.spelling.contains(Spelling::SeparateSampler) && variable.descriptors.is_none()
}

/// Declares a texture, its sampler, and a macro that combines them.
fn separate_sampler(w: &mut Writer<Glsl>, var: VarId, binding: usize) {
    let sampler = w.sampler(var);
    w.line().put("layout(binding = ").number(binding).put(") uniform ");
    w.put(textures::prefix(sampler.scalar)).put("texture").dim(sampler.dim);
    w.put(" ").var(var).put(";");
    w.line().put("layout(binding = ").number(binding + Interface::SAMPLER_OFFSET as usize);
    w.put(if sampler.shadow { ") uniform samplerShadow" } else { ") uniform sampler" });
    w.put(" sampler_").var(var).put(";");
    w.line().put("#define combined_").var(var).put(" ");
    textures::handle_type(w, w.variable(var).ty);
    w.put("(").var(var).put(", sampler_").var(var).put(")");
}
