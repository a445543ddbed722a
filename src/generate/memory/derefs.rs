//! Appending derefs and casts.

use super::paths::Path;
use crate::generate::Generator;
use crate::generate::policy::Topic;
use crate::generate::policy::weights::*;
use crate::generate::values::Range;
use crate::ir::{Deref, InstKind, Mode, Pointer, Scalar, Src, Value, VarId};

impl Generator<'_> {
    fn deref(&mut self, ty: Pointer, deref: Deref) -> Value {
        // A pointer is uniform if every invocation finds the same data through it.
        let mut uniform = !matches!(ty.mode, Mode::ShaderIn | Mode::SystemValue);
        InstKind::Deref(deref).for_each_src(|src| uniform &= self.facts(src).uniform);
        self.define(ty, InstKind::Deref(deref), Range::UNKNOWN, uniform)
    }

    pub fn pointer_to(&mut self, var: VarId) -> Value {
        self.deref(self.case.module.variables[var].pointer(), Deref::Var(var))
    }

    pub(super) fn element_type(&self, pointer: Pointer) -> Pointer {
        let (pointee, _) =
            self.case.module.types.elements(pointer.pointee).expect("it has elements");
        Pointer { pointee, ..pointer }
    }

    pub fn element(&mut self, parent: Value, index: Src) -> Value {
        let ty = self.element_type(pointer_type(parent));
        self.deref(ty, Deref::Element { parent: parent.src(), index })
    }

    pub fn constant_element(&mut self, parent: Value, index: u32) -> Value {
        let index = self.int(Scalar::U32.by(1), index);
        self.element(parent, index)
    }

    pub fn field(&mut self, parent: Value, member: u32) -> Value {
        let Pointer { mode, pointee } = pointer_type(parent);
        let pointee = self.case.module.types.member(pointee, member).expect("the member exists");
        self.deref(Pointer { mode, pointee }, Deref::Field { parent: parent.src(), member })
    }

    pub fn cast(&mut self, parent: Value, ty: Pointer) -> Value {
        self.deref(ty, Deref::Cast { parent: parent.src() })
    }

    /// A mode that a pointer of `mode` may be cast to.
    pub fn cast_mode(&mut self, mode: Mode, written: bool) -> Mode {
        match (mode, written) {
            (Mode::Ssbo, true) => self.choose.one_of(&[Mode::Ssbo, Mode::Global, Mode::Global]),
            (Mode::Ssbo, false) => self.choose.one_of(&[Mode::Ssbo, Mode::Global, Mode::Constant]),
            _ => mode,
        }
    }

    /// Gives the deref of a path, now and then through a cast that may change the pointer's mode or
    /// the signedness of its integers.
    pub fn walk_and_cast(&mut self, path: &mut Path, written: bool) -> Value {
        let pointer = self.walk(path);
        let by_address = pointer_type(pointer).mode == Mode::Ssbo;
        if !self.topic_chance(Topic::Casts, if by_address { CAST_BUFFER } else { CAST_OTHER }) {
            return pointer;
        }
        let Pointer { mode, mut pointee } = pointer_type(pointer);
        if let Some(shape) = pointee.shape().filter(|shape| shape.scalar.is_int()) {
            let same_width =
                Scalar::INTS.iter().filter(|other| other.bits() == shape.scalar.bits());
            let scalar = self.choose.member(same_width.collect()).unwrap_or(shape.scalar);
            pointee = scalar.by(shape.lanes).into();
        }
        let mode = self.cast_mode(mode, written);
        self.cast(pointer, Pointer { mode, pointee })
    }
}

pub fn pointer_type(value: Value) -> Pointer {
    value.ty.pointer().expect("the value is a pointer")
}
