//! What a case adds to its module: the launch, data and textures.

use super::variables::Owners;
use super::{Context, interface, limits, types};
use crate::ir::{
    Case, Dim, Format, Input, Lanes, List, Location, Mode, Stage, Texture, Type, VarId, Variable,
};

pub(super) fn check(cx: &Context, case: &Case, owners: &Owners) {
    cx.at(Location::Launch);
    let vertices = match (check_launch(cx, case), case.module.stage) {
        (Some(()), Stage::Vertex) => case.launch[0],
        (None, Stage::Vertex) => u32::MAX,
        _ => 1,
    };
    for (&id, input) in &case.data {
        cx.at(Location::Input(id));
        check_input(cx, owners, id, input, vertices);
    }
    for &id in case.module.list(List::Uniforms) {
        let Variable { mode, ty, .. } = case.module.variables[id];
        if mode == Mode::Uniform && ty.is_handle() {
            cx.at(Location::Variable(id));
            let bound = case.data.contains_key(&id);
            require!(cx, bound, DataKind, "{} has no texture", cx.variable_name(id));
        }
    }
}

fn check_launch(cx: &Context, case: &Case) -> Option<()> {
    let (launch @ [x, y, z], most) = (case.launch, limits::LAUNCH_SIZE);
    let in_range = launch.iter().all(|size| (1..=most).contains(size));
    require!(cx, in_range, LaunchSize, "each size of {launch:?} must be from 1 to {most}")?;
    match case.module.stage {
        Stage::Compute { workgroup_size } => {
            interface::is_valid_workgroup(workgroup_size).then_some(())?;
        }
        Stage::Vertex => {
            require!(cx, y == 1 && z == 1, LaunchSize, "vertices are counted along x only")?;
        }
        Stage::Fragment => {
            let quads = x % 2 == 0 && y % 2 == 0 && z == 1;
            require!(cx, quads, LaunchSize, "a target has even width and height, and depth 1")?;
        }
    }
    let most = limits::INVOCATIONS;
    require!(cx, case.invocations() <= most, LaunchSize, "more than {most} invocations would run")
}

fn check_input(
    cx: &Context,
    owners: &Owners,
    id: VarId,
    input: &Input,
    vertices: u32,
) -> Option<()> {
    let Some(variable) = cx.module.variables.get(id) else {
        return fail!(cx, IdRange, "there is no variable {id} to give data to");
    };
    // Data for an undeclared variable is ignored, since a pass may drop an unused uniform and leave
    // its data behind.
    owners[id]?;
    types::inspect(&cx.module.types, variable.ty).ok()?;
    let Variable { mode, ty, .. } = *variable;
    let supplied = matches!(mode, Mode::Uniform | Mode::Ubo | Mode::Ssbo | Mode::ShaderIn);
    require!(cx, supplied, DataKind, "a `{mode}` variable takes no data")?;
    match (input, ty) {
        (Input::Texture(texture), Type::Sampler(sampler)) => {
            let depth = texture.format == Format::D32f;
            let suits = texture.format.texel().scalar == sampler.scalar && depth == sampler.shadow;
            check_format(cx, texture, ty, suits)?;
            check_texture(cx, variable, texture, sampler.dim, sampler.dim.has_levels())
        }
        (Input::Texture(texture), Type::Image(image)) => {
            let format = texture.format;
            let suits = format.texel().scalar == image.scalar && format != Format::D32f;
            check_format(cx, texture, ty, suits)?;
            let own = variable.format.unwrap_or(format);
            require!(
                cx,
                own == format,
                ImageFormat,
                "the texture is `{format}`, its image `{own}`"
            )?;
            check_texture(cx, variable, texture, image.dim, false)
        }
        (Input::Texture(_), _) => fail!(cx, DataKind, "{} takes no texture", cx.show(ty)),
        (Input::Lanes(_), _) if ty.is_handle() => {
            fail!(cx, DataKind, "{} takes a texture", cx.show(ty))
        }
        (Input::Lanes(lanes), _) => {
            check_lanes(cx, lanes, ty, if mode == Mode::ShaderIn { vertices } else { 1 })
        }
    }
}

/// Checks the data for `runs` values of type `ty`.
fn check_lanes(cx: &Context, lanes: &Lanes, ty: Type, runs: u32) -> Option<()> {
    let run = cx.module.types.lane_count(ty);
    check_length(cx, lanes, run.saturating_mul(runs))?;
    // A vertex input has a value for each vertex. Any other variable has one.
    for value in lanes.0.chunks(run as usize) {
        cx.check_flat_bits(ty, value)?;
    }
    Some(())
}

fn check_length(cx: &Context, lanes: &Lanes, room: u32) -> Option<()> {
    let given = lanes.0.len();
    require!(cx, given <= room as usize, DataLength, "{given} lanes are given for {room}")
}

fn check_format(cx: &Context, texture: &Texture, ty: Type, suits: bool) -> Option<()> {
    require!(cx, suits, TextureFormat, "`{}` is no format for {}", texture.format, cx.show(ty))
}

fn check_texture(
    cx: &Context,
    variable: &Variable,
    texture: &Texture,
    dim: Dim,
    has_levels: bool,
) -> Option<()> {
    let Texture { size, levels, .. } = *texture;
    let (used, unused) = size.split_at(dim.sizes().into());
    let most = limits::TEXTURE_SIZE;
    let in_range = used.iter().all(|size| (1..=most).contains(size));
    require!(cx, in_range, TextureSize, "each size of {size:?} must be from 1 to {most}")?;
    let flat = unused.iter().all(|&size| size == 1);
    require!(cx, flat, TextureSize, "{size:?} must be 1 along the axes that `{dim}` lacks")?;
    let is_square = !dim.is_cube() || size[0] == size[1];
    require!(cx, is_square, TextureSize, "{size:?} must be square, as a cube's faces are")?;

    let longest = size[..dim.axes().into()].iter().max()?;
    let most = if has_levels { longest.ilog2() + 1 } else { 1 };
    let in_range = (1..=most).contains(&levels);
    require!(cx, in_range, TextureSize, "it has {levels} levels, but may have 1 to {most}")?;

    let (room, most) = (variable.texel_lanes(texture), limits::TEXTURE_LANES);
    require!(cx, room <= most, TextureSize, "it has {room} channels in all, over {most}")?;
    check_length(cx, &texture.texels, room);
    cx.check_bits(texture.format.channel(), texture.texels.0.iter().copied())
}
