//! Breaks the rules on launches, data and textures.

use strum::VariantArray;

use super::Stages::{All, Compute};
use super::textures::formats;
use super::{Breaker, Row};
use crate::ir::{
    Dim, Format, Input, Lanes, Mode, SamplerType, Scalar, Stage, Texture, Type, VarId, Variable,
};

pub(super) const ROWS: &[Row] = &[
    ("workgroup-size", Compute, workgroup_size),
    ("launch-size", All, launch_size),
    ("data-kind", All, data_kind),
    ("data-length", All, data_length),
    ("texture-format", All, texture_format),
    ("texture-size", All, texture_size),
];

impl Breaker<'_, '_> {
    /// A uniform sampler or image.
    pub fn seek_texture(&mut self) -> VarId {
        let is_bound =
            |variable: &Variable| variable.mode == Mode::Uniform && variable.ty.is_handle();
        self.seek_variable(is_bound, add_uniform_handle)
    }

    pub fn texture(&mut self, id: VarId) -> &mut Texture {
        match self.case.data.get_mut(&id) {
            Some(Input::Texture(texture)) => texture,
            _ => unreachable!("a valid case has a texture for each uniform handle"),
        }
    }
}

fn add_uniform_handle(b: &mut Breaker) -> VarId {
    let ty = b.handle_type();
    b.declare_handle(Mode::Uniform, ty)
}

fn dim(ty: Type) -> Dim {
    match ty {
        Type::Sampler(sampler) => sampler.dim,
        Type::Image(image) => image.dim,
        _ => unreachable!("a handle was sought"),
    }
}

fn workgroup_size(b: &mut Breaker) {
    let mut workgroup_size = [1; 3];
    let axis = b.below(3);
    match b.below(4) {
        0 => workgroup_size[axis] = 0,
        1 => workgroup_size[axis] = [1025, 1025, 65][axis],
        2 => workgroup_size = [41, 5, 5],
        // The product of these sizes wraps to zero in 32 bits, which a careless check would accept.
        _ => workgroup_size = [1 << 16, 1 << 16, 1],
    }
    b.module().stage = Stage::Compute { workgroup_size };
}

fn launch_size(b: &mut Breaker) {
    let axis = b.below(3);
    match (b.below(3), b.case.module.stage) {
        (0, _) => b.case.launch[axis] = 0,
        (1, _) => b.case.launch[axis] = 4097,
        (_, Stage::Vertex) => b.case.launch[axis.max(1)] = 2,
        (_, Stage::Fragment) if b.flip() => b.case.launch[axis] += 1,
        _ => b.case.launch = [256, 258, 1],
    }
}

fn data_kind(b: &mut Breaker) {
    let lanes = Input::Lanes(Lanes(vec![0]));
    let handle = b.seek_texture();
    match b.below(4) {
        0 => _ = b.case.data.remove(&handle),
        1 => _ = b.case.data.insert(handle, lanes),
        2 => {
            let (id, texture) = (b.variable_in(Mode::Ubo), b.texture(handle).clone());
            b.case.data.insert(id, Input::Texture(texture));
        }
        _ => {
            let mode = b.pick([Mode::ShaderOut, Mode::ShaderTemp, Mode::SystemValue]);
            let id = b.variable_in(mode);
            b.case.data.insert(id, lanes);
        }
    }
}

fn data_length(b: &mut Breaker) {
    if b.below(4) == 3 {
        let id = b.seek_texture();
        let variable = b.variable(id).clone();
        let texture = b.texture(id);
        return texture.texels.0.resize(variable.texel_lanes(texture) as usize + 1, 0);
    }
    let input = (!b.is_compute()).then_some(Mode::ShaderIn);
    let mode = b.pick([Mode::Ssbo, Mode::Ubo, Mode::Uniform].into_iter().chain(input));
    let id = b.variable_in(mode);
    let module = &b.case.module;
    let per_vertex = mode == Mode::ShaderIn && module.stage == Stage::Vertex;
    let runs = if per_vertex { b.case.launch[0] } else { 1 };
    let room = runs * module.types.lane_count(module.variables[id].ty);
    b.case.data.insert(id, Input::Lanes(Lanes(vec![0; room as usize + 1])));
}

fn texture_format(b: &mut Breaker) {
    // Changing an image that is in use would break a second rule, in the locals that hold it.
    let is_sampler = |variable: &Variable| {
        variable.mode == Mode::Uniform && matches!(variable.ty, Type::Sampler(_))
    };
    let id = b.seek_variable(is_sampler, add_uniform_handle);
    let suited: Vec<_> = formats(b.variable(id).ty).collect();
    let format = *b.pick(Format::VARIANTS.iter().filter(|format| !suited.contains(format)));
    let texture = b.texture(id);
    (texture.format, texture.texels) = (format, Lanes::default());
}

fn texture_size(b: &mut Breaker) {
    let way = b.below(5);
    let id = if way == 4 {
        let volume = SamplerType { dim: Dim::D3, scalar: Scalar::F32, shadow: false };
        b.declare_handle(Mode::Uniform, Type::Sampler(volume))
    } else {
        b.seek_texture()
    };
    let (ty, axis) = (b.variable(id).ty, b.below(3));
    let (dim, texture) = (dim(ty), b.texture(id));
    let has_levels = matches!(ty, Type::Sampler(_)) && dim.has_levels();
    let longest = texture.size[..dim.axes().into()].iter().fold(1, |a, &b| b.max(a));
    match way {
        0 => texture.size[axis] = 0,
        1 => texture.size[axis] = if axis < dim.sizes().into() { 257 } else { 2 },
        2 => texture.levels = 0,
        3 => texture.levels = if has_levels { longest.ilog2() + 2 } else { 2 },
        _ => texture.size = [256, 256, 17],
    }
}
