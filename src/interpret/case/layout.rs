//! Where each variable lives.
//!
//! The machine's memory holds the storage buffers and images, then shared variables, then read-only
//! uniforms, and then the frames. A frame holds the invocation's own variables and temp registers,
//! then its SSA registers. Sizes saturate, and are checked before anything is allocated.

use std::ops::Range;

use crate::interpret::lane::Lane;
use crate::interpret::machine::{
    BoundTexture, Machine, Races, Texels, array_handle, decode, handle,
};
use crate::interpret::program::Slots;
use crate::ir::{
    Case, FunctionId, Input, List, Mode, Module, PrimaryMap, SecondaryMap, TempId, Texture, Type,
    Types, VarId,
};
use crate::launch;

/// A function's part of a frame, which each call resets.
pub(super) struct Locals {
    pub slots: Range<u32>,
    pub temps: PrimaryMap<TempId, u32>,
    pub result: u32,
}

pub(super) struct Layout {
    /// Each variable's first lane, in its frame if it is private. An image's texels follow its handle.
    pub variables: SecondaryMap<VarId, u32>,
    pub functions: PrimaryMap<FunctionId, Locals>,
    /// The lanes of the shared variables. Data races are possible only up to the end of this range.
    pub shared: Range<u32>,
    /// The lanes before the first frame.
    pub common: u32,
    /// The lanes of a frame before its SSA registers.
    pub private: u32,
}

/// Whether each invocation has its own variables of this mode.
pub(super) fn is_private(mode: Mode) -> bool {
    !matches!(mode, Mode::Uniform | Mode::Ubo | Mode::Ssbo | Mode::Shared)
}

/// The texture bound to a uniform sampler or image.
pub(super) fn texture(case: &Case, var: VarId) -> &Texture {
    match case.data.get(&var) {
        Some(Input::Texture(texture)) => texture,
        _ => unreachable!("a valid case binds a texture to every sampler and image"),
    }
}

/// The storage buffers and images.
pub(super) fn writable_uniforms(module: &Module) -> impl Iterator<Item = VarId> {
    module.list(List::Uniforms).iter().copied().filter(|&var| is_writable(module, var))
}

fn is_writable(module: &Module, var: VarId) -> bool {
    let variable = &module.variables[var];
    variable.mode == Mode::Ssbo || matches!(variable.ty, Type::Image(_))
}

impl Layout {
    pub fn new(case: &Case) -> Self {
        let module = &case.module;
        let mut variables = SecondaryMap::new();
        variables.resize(module.variables.len());
        let mut place = |slots: &mut Slots, var: VarId| {
            let variable = &module.variables[var];
            variables[var] = slots.take(module.types.lane_count(variable.ty));
            if let (Type::Image(_), Mode::Uniform) = (variable.ty, variable.mode) {
                slots.take(variable.texel_lanes(texture(case, var)));
            }
        };

        let mut common = Slots::default();
        for var in writable_uniforms(module) {
            place(&mut common, var);
        }
        let shared_start = common.0;
        for &var in module.list(List::Shared) {
            place(&mut common, var);
        }
        let shared = shared_start..common.0;
        for &var in module.list(List::Uniforms).iter().filter(|&&var| !is_writable(module, var)) {
            place(&mut common, var);
        }

        let mut frame = Slots::default();
        for var in module.listed().filter(|&var| is_private(module.variables[var].mode)) {
            place(&mut frame, var);
        }
        let functions = module.functions.values().map(|function| {
            let start = frame.0;
            for var in function.variables() {
                place(&mut frame, var);
            }
            let temps = function.temps.values().map(|temp| {
                frame.take(temp.length.unwrap_or(1).saturating_mul(temp.shape.lanes.into()))
            });
            let temps = temps.collect();
            let result = frame.take(function.result.map_or(0, |ty| module.types.lane_count(ty)));
            Locals { slots: start..frame.0, temps, result }
        });
        let functions = functions.collect();
        Self { variables, functions, shared, common: common.0, private: frame.0 }
    }

    /// A variable's lanes; an image's texels.
    pub fn contents(&self, case: &Case, var: VarId) -> Range<usize> {
        let start = self.variables[var] as usize;
        let variable = &case.module.variables[var];
        match (variable.ty, variable.mode) {
            (Type::Image(_), Mode::Uniform) => {
                start + 1..start + 1 + variable.texel_lanes(texture(case, var)) as usize
            }
            (ty, _) => start..start + case.module.types.lane_count(ty) as usize,
        }
    }

    /// Gives a new machine the case's uniforms, textures and initializers.
    pub fn load<'a>(&self, case: &'a Case, machine: &mut Machine<'a>) {
        let module = &case.module;
        for &var in module.list(List::Uniforms) {
            let contents = self.contents(case, var);
            let variable = &module.variables[var];
            let Some(dim) = variable.ty.dim() else {
                load_data(case, var, 0, &mut machine.memory[contents]);
                continue;
            };
            let (count, lanes) = (variable.descriptor_count(), texture(case, var).lane_count(dim));
            let (is_image, start) = (matches!(variable.ty, Type::Image(_)), contents.start);
            let Texture { format, size, levels, wrap, texels: ref data } = *texture(case, var);
            let texture = launch::Texture::of(dim, format, size, levels);
            if is_image {
                for (lane, channel) in contents.clone().zip(texture.format.channels().cycle()) {
                    machine.memory[lane] = decode(channel, data.get(lane - start));
                }
                machine.races.group(contents, format.texel().lanes);
            }
            let handle = array_handle(handle(machine.textures.len(), wrap), count);
            machine.memory[self.variables[var] as usize] = Lane::new(handle);
            for first in (0..count).map(|element| (element * lanes) as usize) {
                let texels = if is_image {
                    Texels::Memory(start + first)
                } else {
                    Texels::Lanes(data, first)
                };
                machine.textures.push(BoundTexture { texture, texels });
            }
        }
        for var in writable_uniforms(module).chain(module.list(List::Shared).iter().copied()) {
            let (lanes, ty) = (self.contents(case, var), module.variables[var].ty);
            group_vectors(&mut machine.races, lanes, ty, &module.types);
        }
        machine.blank_frame = self.blank_frame(case);
    }

    /// How the variables of every frame start.
    fn blank_frame(&self, case: &Case) -> Vec<Lane> {
        let module = &case.module;
        let mut frame = vec![Lane::POISON; self.private as usize];
        for &var in module.list(List::Outputs) {
            frame[self.contents(case, var)].fill(Lane::new(0));
        }
        let locals = module.functions.values().flat_map(|function| &function.locals);
        for &var in module.list(List::Globals).iter().chain(locals) {
            if let Some(initializer) = &module.variables[var].initializer {
                let lanes = frame[self.contents(case, var)].iter_mut();
                for (lane, &bits) in lanes.zip(&**initializer) {
                    *lane = Lane::new(bits);
                }
            }
        }
        frame
    }
}

/// Fills `lanes` with a variable's data, from lane `first` on.
pub(super) fn load_data(case: &Case, var: VarId, first: usize, lanes: &mut [Lane]) {
    match case.data.get(&var) {
        Some(Input::Lanes(data) | Input::Texture(Texture { texels: data, .. })) => {
            for (index, lane) in (first..).zip(lanes) {
                *lane = Lane::new(data.get(index));
            }
        }
        None => lanes.fill(Lane::new(0)),
    }
}

/// Makes the race detector treat each vector as one location, since WGSL lets a write to one lane
/// touch the whole vector. `lanes` holds any number of values of type `ty`.
fn group_vectors(races: &mut Races, lanes: Range<usize>, ty: Type, types: &Types) {
    match ty {
        Type::Shape(shape) => races.group(lanes, shape.lanes),
        Type::Matrix(matrix) => races.group(lanes, matrix.column.lanes),
        Type::Array(id) => group_vectors(races, lanes, types.array_parts(id).0, types),
        Type::Struct(id) => {
            for mut start in lanes.step_by(types.lane_count(ty) as usize) {
                for &member in types.members(id) {
                    let end = start + types.lane_count(member) as usize;
                    group_vectors(races, start..end, member, types);
                    start = end;
                }
            }
        }
        Type::Address(_) | Type::Sampler(_) | Type::Image(_) => {}
    }
}
