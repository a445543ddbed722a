//! Arrays of descriptors, and the choice of one element.

use rspirv::spirv::{Capability, Decoration, Op, StorageClass};

use super::function::FunctionWriter;
use super::globals::{Home, handle_type};
use super::writer::{Id, Writer, operands};
use crate::ir::{Dim, Mode, Src, Type, VarId, Variable};

/// A sampler or image that an instruction has chosen.
#[derive(Clone, Copy)]
pub(super) struct Handle {
    pub var: VarId,
    pub pointer: Id,
    pub value: Id,
    /// Whether invocations may have chosen different ones.
    pub is_non_uniform: bool,
}

/// The capabilities for indexing an array of this kind by a uniform index, and by any index.
fn capabilities(array: &Variable) -> [Capability; 2] {
    use Capability::*;
    match array.ty {
        Type::Sampler(ty) if ty.dim == Dim::Buffer => {
            [UniformTexelBufferArrayDynamicIndexing, UniformTexelBufferArrayNonUniformIndexing]
        }
        Type::Image(ty) if ty.dim == Dim::Buffer => {
            [StorageTexelBufferArrayDynamicIndexing, StorageTexelBufferArrayNonUniformIndexing]
        }
        Type::Sampler(_) => [SampledImageArrayDynamicIndexing, SampledImageArrayNonUniformIndexing],
        Type::Image(_) => [StorageImageArrayDynamicIndexing, StorageImageArrayNonUniformIndexing],
        _ if array.mode == Mode::Ssbo => {
            [StorageBufferArrayDynamicIndexing, StorageBufferArrayNonUniformIndexing]
        }
        _ => [UniformBufferArrayDynamicIndexing, UniformBufferArrayNonUniformIndexing],
    }
}

impl Writer<'_> {
    /// The type of a resource's variable, given the type of one of its descriptors.
    pub fn descriptors(&mut self, resource: &Variable, descriptor: Id) -> Id {
        let Some(count) = resource.descriptors else { return descriptor };
        let operands = operands![descriptor, self.index(count)];
        self.intern(Op::TypeArray, None, operands)
    }
}

impl FunctionWriter<'_, '_> {
    /// An index into an array of descriptors, and whether it may differ between invocations.
    pub fn descriptor_index(&mut self, var: VarId, index: Option<Src>) -> (Id, bool) {
        let array = &self.globals.module.variables[var];
        let literal = index.map_or(Some(0), |index| self.literal(index));
        let (None, Some(index)) = (literal, index) else {
            // An index that is out of range is in code that never runs.
            let at = literal.filter(|&at| at < array.descriptor_count()).unwrap_or(0);
            return (self.writer.index(at), false);
        };
        let ([dynamic, non_uniform], id) = (capabilities(array), self.src(index));
        self.writer.require(dynamic);
        if self.defs.is_invariant(self.function, index) {
            return (id, false);
        }
        self.writer.require(Capability::ShaderNonUniform);
        self.writer.require(non_uniform);
        // Front ends mark a copy of the index too, and some consumers look only at that.
        let copy = self.op(Op::CopyObject, self.shape(index), operands![id]);
        (self.mark(copy, true), true)
    }

    /// Decorates something that stands for a descriptor, if invocations may disagree on which.
    pub fn mark(&mut self, id: Id, is_non_uniform: bool) -> Id {
        if is_non_uniform {
            self.writer.decorate(id, Decoration::NonUniform, None);
        }
        id
    }

    /// The variable that a pointer to a handle points at, and its id.
    fn uniform(&self, pointer: Src) -> (VarId, Id) {
        let var = self.defs.root(self.function, pointer.value).expect("a handle has a variable");
        let Some(Home::Direct(id, _)) = self.globals.homes[var] else {
            unreachable!("handles in locals have been lowered");
        };
        (var, id)
    }

    /// Loads a handle. An array gives no id, because each use loads the element that it chooses.
    pub fn load_handle(&mut self, pointer: Src) -> Id {
        let (var, id) = self.uniform(pointer);
        let uniform = &self.globals.module.variables[var];
        if uniform.descriptors.is_some() {
            return Id::default();
        }
        let ty = handle_type(self.writer, uniform);
        self.typed(Op::Load, ty, operands![id])
    }

    /// The sampler or image that a handle stands for, or the element of it at `descriptor`.
    pub fn handle(&mut self, handle: Src, descriptor: Option<Src>) -> Handle {
        let pointer = self.defs.loaded_from(self.function, handle).expect("a handle is loaded");
        let (var, whole) = self.uniform(pointer);
        let uniform = &self.globals.module.variables[var];
        if uniform.descriptors.is_none() {
            return Handle { var, pointer: whole, value: self.src(handle), is_non_uniform: false };
        }
        let (index, is_non_uniform) = self.descriptor_index(var, descriptor);
        let ty = handle_type(self.writer, uniform);
        let pointer_type = self.writer.pointer(StorageClass::UniformConstant, ty);
        let pointer = self.typed(Op::AccessChain, pointer_type, operands![whole, index]);
        let value = self.typed(Op::Load, ty, operands![pointer]);
        let [pointer, value] = [pointer, value].map(|id| self.mark(id, is_non_uniform));
        Handle { var, pointer, value, is_non_uniform }
    }
}
