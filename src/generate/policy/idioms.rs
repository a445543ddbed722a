//! The spellings that only source languages have.

use enumset::EnumSet;
use rand::seq::IndexedRandom;

use super::spelling::Speller;
use crate::ir::{Mode, Module, Spelling, Stage};

impl Speller {
    pub(super) fn spell_idioms(&mut self, module: &mut Module) {
        use Spelling::*;
        let of_bodies = Constants | Conditional | ShortCircuit | NestedEffects | Shadowing;
        let of_types = ImplicitConversions | AbstractLiterals | PointerLets;
        module.spelling |= self.habits & Aliases;
        for function in module.functions.values_mut() {
            // A case has few functions, so each follows all of these habits, and two can share a name.
            function.spelling |= self.habits & (of_bodies | of_types | Overloaded);
            let form = [Method, Template].choose(&mut self.random).copied();
            function.spelling |= self.some_of(form.into_iter().collect());
        }
        let is_compute = matches!(module.stage, Stage::Compute { .. });
        for variable in module.variables.values_mut() {
            let is_storage =
                variable.mode == Mode::Ssbo || variable.mode == Mode::ShaderOut && is_compute;
            variable.spelling |= if is_storage {
                self.one_of(StructuredBuffer, ByteAddressBuffer)
            } else if variable.initializer.is_some() {
                self.habits & Constants
            } else {
                EnumSet::empty()
            };
        }
    }
}
