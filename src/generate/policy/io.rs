//! Drawing how a stage's inputs and outputs are declared. None of it changes what a case computes.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::spelling::Speller;
use crate::ir::{
    Feature, Interpolation, Io, List, Mode, Module, Profile, Sampling, Scalar, Spelling, Stage,
    Variable,
};

/// The share of cases that pack variables into the components of locations.
const PACKING_CASES: f64 = 0.4;
/// How often a variable that shares no location leaves the first components of its own unused.
const UNUSED_COMPONENTS: f64 = 0.3;
/// The share of cases that have an interface block.
const BLOCK_CASES: f64 = 0.35;
/// How often a varying of such a case is in the block.
const IN_BLOCK: f64 = 0.8;
/// How often each spelling of the entry point or of an output is used, where it is a habit.
const USE: f64 = 0.7;

impl Speller {
    pub fn spell_io(&mut self, module: &mut Module, profile: &Profile) {
        use Spelling::*;
        let stage = module.stage;
        let options = match stage {
            Stage::Compute { .. } => InputStruct.into(),
            Stage::Vertex => {
                InputStruct | OutputStruct | ReturnedOutputs | PerVertexBlock | Invariant
            }
            Stage::Fragment => InputStruct | OutputStruct | ReturnedOutputs,
        };
        module
            .spelling
            .extend((options & self.habits).iter().filter(|_| self.random.random_bool(USE)));
        if matches!(stage, Stage::Compute { .. }) {
            return;
        }
        let packs = profile.has(Feature::Components) && self.random.random_bool(PACKING_CASES);
        let has_block = profile.has(Feature::IoBlocks) && self.random.random_bool(BLOCK_CASES);
        for list in [List::Inputs, List::Outputs] {
            let mut previous = None;
            for (var, _) in module.locations(list) {
                let variable = &mut module.variables[var];
                if stage.has_varyings_in(variable.mode) {
                    variable.io.in_block = has_block && self.random.random_bool(IN_BLOCK);
                    self.qualify_varying(variable, profile);
                }
                if packs {
                    previous = self.pack(variable, previous);
                }
            }
        }
    }

    fn qualify_varying(&mut self, variable: &mut Variable, profile: &Profile) {
        use Interpolation::*;
        let is_output = variable.mode == Mode::ShaderOut;
        if is_output && self.habits.contains(Spelling::Invariant) && self.random.random_bool(USE) {
            variable.spelling |= Spelling::Invariant;
        }
        // A vertex is drawn as a point, so its outputs reach the target unchanged whatever they say.
        let is_float = variable.ty.scalar() == Some(Scalar::F32);
        if is_output && is_float && profile.has(Feature::Interpolation) {
            variable.io.interpolation = self.any([Flat, Smooth, NoPerspective]);
        }
        let sampling = self.any([Sampling::Center, Sampling::Centroid, Sampling::Sample]);
        let io = Io { sampling, ..variable.io };
        if io.is_interpolated() && io.needs().is_subset(profile.features) {
            variable.io = io;
        }
    }

    /// Puts a variable after the previous one in its location, if it fits. `previous` has that
    /// one's lane type and qualifiers, with the first component after its own. Gives the same for
    /// this variable.
    fn pack(
        &mut self,
        variable: &mut Variable,
        previous: Option<(Scalar, Io)>,
    ) -> Option<(Scalar, Io)> {
        let shape = variable.ty.shape()?;
        let last = 4 - shape.lanes;
        // An input must stay interpolated or flat, since the program was made for that.
        let is_free = variable.mode == Mode::ShaderOut;
        match previous {
            Some((scalar, io))
                if scalar == shape.scalar
                    && io.component <= last
                    && (is_free || io.is_interpolated() == variable.io.is_interpolated()) =>
            {
                variable.io = Io { component: self.random.random_range(io.component..=last), ..io };
            }
            _ if self.random.random_bool(UNUSED_COMPONENTS) => {
                variable.io.component = self.random.random_range(0..=last);
            }
            _ => {}
        }
        Some((shape.scalar, Io { component: variable.io.component + shape.lanes, ..variable.io }))
    }

    fn any<T: Copy>(&mut self, options: [T; 3]) -> T {
        *options.choose(&mut self.random).expect("there are three")
    }
}
