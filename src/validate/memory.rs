//! Reads and writes of memory and of temp registers.

use super::body::Body;
use super::{Rule, limits};
use crate::ir::{
    AtomicOp, Location, Mask, Mode, Pointer, Scalar, Shape, Src, Temp, TempRef, Type, Value,
};

impl Body<'_> {
    pub fn check_load(&self, pointer: Src, dest: Option<&Value>) -> Option<()> {
        let pointer = self.expect_pointer(Rule::AccessType, "source", pointer)?;
        self.expect_result(Rule::AccessType, dest, pointer.pointee)
    }

    pub fn check_store(&self, to: Src, value: Src, mask: Mask) -> Option<()> {
        let &Pointer { mode, pointee } = self.expect_pointer(Rule::AccessType, "target", to)?;
        self.check_write(to, mode);
        self.expect(Rule::AccessType, "value", value, pointee)?;
        if let Type::Image(_) = pointee {
            self.check_image_copy(to, self.loaded_from(value)?);
        }
        self.check_mask(mask, pointee)
    }

    pub fn check_copy(&self, to: Src, from: Src) -> Option<()> {
        let source = self.expect_pointer(Rule::AccessType, "source", from);
        let target = self.expect_pointer(Rule::AccessType, "target", to)?;
        self.check_write(to, target.mode);
        self.expect(Rule::AccessType, "source", from, Pointer { mode: source?.mode, ..*target })?;
        if let Type::Image(_) = target.pointee {
            self.check_image_copy(to, from);
        }
        Some(())
    }

    /// Checks that the current instruction may write through `pointer`, which has this mode.
    pub fn check_write(&self, pointer: Src, mode: Mode) -> Option<()> {
        require!(self.cx, !mode.is_read_only(), ReadOnlyWrite, "`{mode}` storage is read-only")?;
        if let (Some(writes), Mode::FunctionTemp) = (&self.writes, mode) {
            writes.borrow_mut().push((pointer.value, self.cx.location()));
        }
        if mode.storage() == Mode::Ssbo { self.check_stage_writes("a buffer") } else { Some(()) }
    }

    pub fn check_stage_writes(&self, what: &str) -> Option<()> {
        let (cx, stage) = (self.cx, self.cx.module.stage);
        require!(cx, cx.is_compute(), StageWrite, "a {stage} shader cannot write {what}")
    }

    pub fn check_mask(&self, mask: Mask, ty: Type) -> Option<()> {
        let (cx, Mask(bits)) = (self.cx, mask);
        require!(cx, bits != 0, WriteMask, "the mask is empty")?;
        let fits = bits & !Mask::whole(ty).0 == 0;
        require!(cx, fits, WriteMask, "the mask names a lane that {} lacks", cx.show(ty))
    }

    /// The type of the integer that an atomic updates.
    pub fn check_atomic_place(&self, pointer: Src) -> Option<Scalar> {
        let cx = self.cx;
        let &Pointer { mode, pointee } =
            self.expect_pointer(Rule::AtomicOperands, "target", pointer)?;
        let is_common = matches!(mode.storage(), Mode::Ssbo | Mode::Shared);
        require!(cx, is_common, AtomicMode, "an atomic cannot update `{mode}` storage")
            .and_then(|()| self.check_write(pointer, mode));
        match pointee.shape() {
            Some(Shape { scalar: scalar @ (Scalar::I32 | Scalar::U32), lanes: 1 }) => Some(scalar),
            _ => fail!(cx, AtomicOperands, "an atomic cannot update {}", cx.show(pointee)),
        }
    }

    pub fn check_atomic_operands(
        &self,
        op: AtomicOp,
        scalar: Scalar,
        value: Src,
        comparand: Option<Src>,
        dest: Option<&Value>,
    ) -> Option<()> {
        let rule = Rule::AtomicOperands;
        self.expect(rule, "value", value, scalar);
        self.expect_result(rule, dest, scalar);
        match (comparand, op == AtomicOp::CompareExchange) {
            (Some(comparand), true) => self.expect(rule, "comparand", comparand, scalar),
            (Some(_), false) => fail!(self.cx, AtomicOperands, "`{op}` takes no comparand"),
            (None, true) => fail!(self.cx, AtomicOperands, "`{op}` needs a comparand"),
            (None, false) => Some(()),
        }
    }

    /// Checks the declarations of temp registers.
    pub fn check_temps(&self) {
        for (id, &Temp { shape, length }) in &self.function.temps {
            let (cx, most) = (self.cx, limits::TYPE_LANES);
            cx.at(Location::Temp(self.id, id));
            cx.check_type(shape.into());
            require!(cx, length != Some(0), TypeShape, "{id} is an array of no elements");
            let lanes = length.unwrap_or(1).saturating_mul(shape.lanes.into());
            require!(cx, lanes <= most, TypeLimit, "{id} has over {most} lanes");
        }
    }

    /// The shape of the temp register or element that is named.
    pub fn check_temp_ref(&self, TempRef { temp, offset, relative }: TempRef) -> Option<Shape> {
        let cx = self.cx;
        let Some(&Temp { shape, length }) = self.function.temps.get(temp) else {
            return fail!(cx, IdRange, "there is no temp register {temp}");
        };
        let exists = offset < length.unwrap_or(1).max(1);
        require!(cx, exists, TempIndex, "{temp} has no element {offset}");
        if let Some(relative) = relative {
            require!(cx, length.is_some(), TempIndex, "{temp} is no array, yet has an address");
            self.expect_index(Rule::TempIndex, "relative address", relative);
        }
        Some(shape)
    }
}
