//! Choosing which variables are declared as plain words.

use super::Tree;
use super::analysis::ModuleInfo;
use crate::emit::Layout;
use crate::emit::source::tree::{Buffers, Storage};
use crate::ir::{Mode, Scalar, Stage, Type, Types};

impl Tree<'_> {
    pub fn choose_storage(&mut self, info: &ModuleInfo) {
        let (module, language) = (&self.program.module, self.language);
        for var in module.listed() {
            let variable = &module.variables[var];
            let is_buffer = matches!(variable.mode, Mode::Uniform | Mode::Ubo | Mode::Ssbo);
            let has_layout = match language.buffers {
                Buffers::Both => true,
                Buffers::Std430 => {
                    variable.buffer_layout() == Layout::Std430
                        || layouts_agree(&module.types, variable.ty)
                }
                Buffers::Neither => false,
            };
            // WGSL's words are atomics, which only a compute shader's storage buffers can hold.
            let is_compute = matches!(module.stage, Stage::Compute { .. });
            let takes_words = variable.mode == Mode::Ssbo && (is_compute || !language.atomic_types);
            self.program.storage[var] =
                if variable.ty.is_handle() || language.buffers == Buffers::Both {
                    Storage::Typed
                } else if is_buffer && !has_layout {
                    if takes_words { Storage::Words(Scalar::U32) } else { Storage::Rows }
                } else {
                    // A variable with atomics is declared as words, because the IR's atomics may be
                    // on a vector's lane, or share a place with plain accesses.
                    info.atomics[var].map_or(Storage::Typed, Storage::Words)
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
