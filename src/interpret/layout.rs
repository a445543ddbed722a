//! Where each variable lives.
//!
//! Memory is one run of lanes: the storage buffers and images, then shared variables, then read-only
//! uniforms, then a frame for each invocation in flight. A frame holds the invocation's own
//! variables and temp registers, then its SSA registers. Sizes saturate, and are checked before
//! anything is allocated.

use std::ops::Range;

use super::lane::Lane;
use crate::ir::{
    Case, FunctionId, Input, List, Mode, Module, PrimaryMap, SecondaryMap, TempId, Texture, Type,
    VarId,
};

/// Hands out consecutive slots.
#[derive(Clone, Copy, Default)]
pub(super) struct Slots(pub u32);

impl Slots {
    pub fn take(&mut self, lanes: u32) -> u32 {
        let start = self.0;
        self.0 = start.saturating_add(lanes);
        start
    }
}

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
    /// The shared variables. Nothing after them can be raced on.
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
            if let (Type::Image(image), Mode::Uniform) = (variable.ty, variable.mode) {
                slots.take(texture(case, var).lane_count(image.dim));
            }
        };

        let mut common = Slots::default();
        writable_uniforms(module).for_each(|var| place(&mut common, var));
        let shared_start = common.0;
        module.list(List::Shared).iter().for_each(|&var| place(&mut common, var));
        let shared = shared_start..common.0;
        let read_only = module.list(List::Uniforms).iter().filter(|&&v| !is_writable(module, v));
        read_only.for_each(|&var| place(&mut common, var));

        let mut frame = Slots::default();
        let private = module.listed().filter(|&var| is_private(module.variables[var].mode));
        private.for_each(|var| place(&mut frame, var));
        let functions = module.functions.values().map(|function| {
            let start = frame.0;
            function.variables().for_each(|var| place(&mut frame, var));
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
            (Type::Image(image), Mode::Uniform) => {
                start + 1..start + 1 + texture(case, var).lane_count(image.dim) as usize
            }
            (ty, _) => start..start + case.module.types.lane_count(ty) as usize,
        }
    }

    /// Puts the case's uniforms into memory. A handle is the number of its variable.
    pub fn load_uniforms(&self, case: &Case, memory: &mut [Lane]) {
        for &var in case.module.list(List::Uniforms) {
            match case.module.variables[var].ty {
                Type::Sampler(_) => {}
                _ => load_data(case, var, 0, &mut memory[self.contents(case, var)]),
            }
            if case.module.variables[var].ty.is_handle() {
                memory[self.variables[var] as usize] = Lane::new(var.as_u32().into());
            }
        }
    }

    /// How the variables of every frame start.
    pub fn blank_frame(&self, case: &Case) -> Vec<Lane> {
        let module = &case.module;
        let mut frame = vec![Lane::POISON; self.private as usize];
        for &var in module.list(List::Outputs) {
            frame[self.contents(case, var)].fill(Lane::new(0));
        }
        let locals = module.functions.values().flat_map(|function| &function.locals);
        for &var in module.list(List::Globals).iter().chain(locals) {
            if let Some(initializer) = &module.variables[var].initializer {
                let lanes = frame[self.contents(case, var)].iter_mut();
                lanes.zip(&**initializer).for_each(|(lane, &bits)| *lane = Lane::new(bits));
            }
        }
        frame
    }
}

/// Fills `lanes` with a variable's data, from lane `first` on.
pub(super) fn load_data(case: &Case, var: VarId, first: usize, lanes: &mut [Lane]) {
    match case.data.get(&var) {
        Some(Input::Lanes(data) | Input::Texture(Texture { texels: data, .. })) => {
            (first..).zip(lanes).for_each(|(index, lane)| *lane = Lane::new(data.get(index)));
        }
        None => lanes.fill(Lane::new(0)),
    }
}
