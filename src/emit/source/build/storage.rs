//! Choosing which variables are declared with their own types, and which as plain words.

use super::Tree;
use super::analysis::ModuleInfo;
use crate::emit::Layout;
use crate::emit::source::tree::{Buffers, Storage};
use crate::ir::{Mode, Packing, Scalar, Spelling, Stage, Type, Types, Variable};

impl Tree<'_> {
    pub fn choose_storage(&mut self, info: &ModuleInfo) {
        let (module, language) = (&self.program.module, self.language);
        for var in module.listed() {
            let variable = &module.variables[var];
            let typed = match variable.is_buffer() {
                true => typed_buffer(language.buffers, &module.types, variable),
                false => Some(Storage::Typed),
            };
            // WGSL's words are atomics, which only a compute shader's storage buffers can hold.
            let is_compute = matches!(module.stage, Stage::Compute { .. });
            let takes_words = variable.mode == Mode::Ssbo && (is_compute || !language.atomic_types);
            self.program.storage[var] = match typed {
                Some(typed) if variable.ty.is_handle() || language.buffers == Buffers::Both => {
                    typed
                }
                // A variable with atomics is declared as words, because the IR's atomics may be on
                // a vector's lane, or share a place with plain accesses.
                Some(typed) => info.atomics[var].map_or(typed, Storage::Words),
                None if takes_words => Storage::Words(Scalar::U32),
                None => Storage::Rows,
            };
        }
    }
}

/// How a language declares a buffer with its own types, if it can give them the buffer's layout.
fn typed_buffer(buffers: Buffers, types: &Types, variable: &Variable) -> Option<Storage> {
    let (layout, ty) = (variable.buffer_layout(), variable.ty);
    let is_uniform = variable.mode != Mode::Ssbo;
    let is_spelled = variable.spelling.contains(Spelling::BlockMembers);
    let members = if let Type::Struct(id) = ty { types.members(id) } else { &[] };
    let by_members = if members.is_empty() { Storage::Typed } else { Storage::Members };
    match buffers {
        Buffers::Both if is_spelled || layout.member_padding > 0 => Some(by_members),
        Buffers::Both => Some(Storage::Typed),
        Buffers::Std430 => {
            // WGSL lays every type out as std430, and refuses a uniform that std140 would not allow.
            let is_natural = |&ty: &Type| {
                layout.agrees_with(Layout::Std430, types, ty)
                    && (!is_uniform || layout.agrees_with(Layout::Std140, types, ty))
            };
            let is_aligned = layout.packing == Packing::Std140
                || layout.packing == Packing::Std430 && !is_uniform;
            let is_placed = is_aligned && (is_spelled || layout.member_padding > 0);
            if is_placed && !members.is_empty() && members.iter().all(is_natural) {
                Some(Storage::Members)
            } else {
                is_natural(&ty).then_some(Storage::Typed)
            }
        }
        Buffers::Neither if !is_uniform => {
            let kinds = Spelling::StructuredBuffer | Spelling::ByteAddressBuffer;
            let is_structured = variable.spelling & kinds == Spelling::StructuredBuffer;
            (is_structured && fits_structured_buffer(layout, types, ty)).then_some(Storage::Typed)
        }
        Buffers::Neither => {
            let fits = is_spelled && fits_constant_buffer(layout, types, ty);
            fits.then_some(by_members)
        }
    }
}

/// Whether every compiler gives a `ty` this layout in a structured buffer. Direct3D packs it tightly,
/// and compilers for Vulkan use std430. They also differ on the order of a matrix there.
fn fits_structured_buffer(layout: Layout, types: &Types, ty: Type) -> bool {
    let misfits = |part: Type| {
        matches!(part, Type::Matrix(_)) || part.scalar().is_some_and(|scalar| scalar.bits() != 32)
    };
    !types.any_part(ty, &misfits)
        && [Layout::Scalar, Layout::Std430]
            .iter()
            .all(|&other| layout.agrees_with(other, types, ty))
}

/// Whether HLSL gives a `ty` this layout in a `cbuffer`, where `packoffset` places the outermost
/// members and the rules for registers place the rest.
fn fits_constant_buffer(layout: Layout, types: &Types, ty: Type) -> bool {
    const REGISTER: u32 = 16;
    let size = |ty| layout.size(types, ty);
    let misfits = |part| match part {
        Type::Shape(shape) => shape.scalar.bits() != 32,
        Type::Matrix(matrix) => {
            matrix.column.scalar.bits() != 32 || layout.matrix_stride(matrix) != REGISTER
        }
        Type::Array(id) => {
            let element = types.array_parts(id).0;
            layout.stride(types, element) != size(element).next_multiple_of(REGISTER)
        }
        Type::Struct(id) => {
            // Only an outermost member can say how its matrices are stored.
            let is_matrix = |ty| matches!(ty, Type::Matrix(_));
            if part != ty && types.any_part(part, &is_matrix) {
                return true;
            }
            let (mut end, mut follows_vector) = (0u32, true);
            for (&member, offset) in types.members(id).iter().zip(layout.offsets(types, id)) {
                let is_vector = member.shape().is_some();
                let fits_at = |at: u32| {
                    at.is_multiple_of(REGISTER)
                        || is_vector && at % REGISTER + size(member) <= REGISTER
                };
                let packed = if fits_at(end) { end } else { end.next_multiple_of(REGISTER) };
                // Compilers differ on whether a vector may share a register with the end of a
                // struct, array or matrix.
                let is_certain = follows_vector || !is_vector || size(member) == REGISTER;
                if !if part == ty { fits_at(offset) } else { is_certain && offset == packed } {
                    return true;
                }
                (end, follows_vector) = (offset + size(member), is_vector);
            }
            false
        }
        _ => true,
    };
    !types.any_part(ty, &misfits)
}
