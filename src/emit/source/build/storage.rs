//! Choosing which variables are declared as plain words.

use super::Tree;
use super::analysis::Survey;
use crate::emit::Layout;
use crate::emit::source::tree::{Buffers, Storage};
use crate::ir::{Mode, Scalar, Type, Types};

impl Tree<'_> {
    pub fn choose_storage(&mut self, survey: &Survey) {
        let (module, language) = (&self.program.module, self.language);
        for var in module.listed() {
            let variable = &module.variables[var];
            let atomic = survey.atomics[var];
            self.program.storage[var] = match (variable.mode, language.buffers) {
                _ if variable.ty.is_handle() => Storage::Typed,
                (_, Buffers::Both) => Storage::Typed,
                (Mode::Uniform | Mode::Ubo, Buffers::Std430)
                    if layouts_agree(&module.types, variable.ty) =>
                {
                    Storage::Typed
                }
                (Mode::Uniform | Mode::Ubo, _) => Storage::Rows,
                (Mode::Ssbo, Buffers::Neither) => Storage::Words(Scalar::U32),
                // The IR's atomics may be on a vector's lane, or share a place with plain accesses.
                _ => atomic.map_or(Storage::Typed, Storage::Words),
            };
        }
    }
}

/// Whether std140 and std430 put every part of a type in the same place.
fn layouts_agree(types: &Types, ty: Type) -> bool {
    let differs = |part| match (part, types.elements(part)) {
        (Type::Shape(_), _) => false,
        (Type::Struct(id), _) => {
            Layout::Std140.offsets(types, id) != Layout::Std430.offsets(types, id)
        }
        (_, element) => element.is_some_and(|(element, _)| {
            Layout::Std140.stride(types, element) != Layout::Std430.stride(types, element)
        }),
    };
    !types.any_part(ty, &differs)
}
